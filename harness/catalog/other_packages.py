"""The releases of a package other than torch."""

import contextlib
from collections import defaultdict

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import compatible_tags, cpython_tags
from packaging.utils import InvalidSdistFilename, InvalidWheelFilename, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from harness import net
from harness.catalog import pages
from harness.catalog.wheels import File
from harness.errors import UsageError
from harness.network.settings import configured_index
from harness.progress import Progress
from harness.values.runs import python_number


def releases_of(name: str, python: str, index_url: str | None, progress: Progress) -> tuple[list[str], list[str]]:
    """All final releases, oldest first; and those that need no compiler on this Python."""
    progress.step("catalog", f"listing the releases of {name}")
    address = net.without_credentials(index_url or configured_index()).rstrip("/")
    try:
        files = pages.remote_files(f"{address}/{name}/", "the index", None, name)
    finally:
        progress.finished("catalog")
    by_release: dict[Version, list[File]] = defaultdict(list)
    for file in files:
        with contextlib.suppress(InvalidWheelFilename, InvalidSdistFilename):
            parse = parse_wheel_filename if file.filename.endswith(".whl") else parse_sdist_filename
            by_release[parse(file.filename)[1]].append(file)
    final = sorted(release for release in by_release if not release.is_prerelease and not release.local)
    if not final:
        raise UsageError(f"The index has no release of {name}.")
    number = python_number(python)
    abis = [f"cp{number[0]}{number[1]}{'m' * (number < (3, 8))}"]
    tags = {*cpython_tags(number, abis), *compatible_tags(number)}
    wheels = {
        file: parse_wheel_filename(file.filename)[3]
        for each in final
        for file in by_release[each]
        if file.filename.endswith(".whl")
    }
    is_pure = all(tag.platform == "any" for own in wheels.values() for tag in own)

    def fits(file: File) -> bool:
        return _allows(file.requires_python, python) and (bool(wheels[file] & tags) if file in wheels else is_pure)

    return list(map(str, final)), [str(release) for release in final if any(map(fits, by_release[release]))]


def _allows(requires_python: str | None, python: str) -> bool:
    with contextlib.suppress(InvalidSpecifier):
        return f"{python}.99" in SpecifierSet(requires_python or "")
    return True
