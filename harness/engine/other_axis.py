"""Which releases of another package, or of Python, a command is about."""

import contextlib
from collections.abc import Sequence

from packaging.utils import InvalidName, canonicalize_name
from packaging.version import InvalidVersion, Version

from harness.catalog.other_packages import releases_of
from harness.engine.options import Options
from harness.errors import UsageError
from harness.progress import Progress
from harness.values.axis import Varied
from harness.values.builds import Build


def choose_releases(options: Options, build: Build, progress: Progress) -> tuple[Varied, tuple[str, ...]]:
    """The axis, which has the releases between the chosen ones too; and those that are to be run."""
    try:
        name = canonicalize_name(options.package or "", validate=True)
    except InvalidName:
        raise UsageError(f"--package takes a name, such as numpy or python, and not {options.package!r}.") from None
    if name == "python":
        listed = fitting = [package.python for package in build.packages]
    else:
        listed, fitting = releases_of(name, build.package.python, options.index_url, progress)
    named = {find_release(name, listed, text) for text in options.versions}
    oldest, newest = (
        Version(find_release(name, listed, text)) if text else None for text in (options.oldest, options.newest)
    )
    chosen = [release for release in listed if release in (named or fitting)]
    chosen = [each for each in chosen if (oldest or Version(each)) <= Version(each) <= (newest or Version(each))]
    if not chosen:
        raise UsageError(
            f"No release of {name} is left that fits Python {build.package.python}, which {build.id} uses."
        )
    between = listed[listed.index(chosen[0]) : listed.index(chosen[-1]) + 1]
    return Varied(name, build, tuple(between)), tuple(chosen)


def find_release(package: str, releases: Sequence[str], text: str) -> str:
    with contextlib.suppress(InvalidVersion):
        for release in releases:
            if Version(release) == Version(text):
                return release
    raise UsageError(f"There is no release {text} of {package} here. They run from {releases[0]} to {releases[-1]}.")
