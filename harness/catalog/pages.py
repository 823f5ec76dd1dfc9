"""The files that an index, a page of links or a folder lists."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from harness import net
from harness.catalog.saved import write_whole
from harness.catalog.wheels import File
from harness.errors import SetupError
from harness.paths import cache_dir

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


def remote_files(url: str, what: str, attempts: int | None, project: str = "torch") -> list[File]:
    """What a page in either form of the simple API lists, without the yanked files. `what` names it in errors."""
    from pypi_simple import ACCEPT_JSON_PREFERRED, ProjectPage, UnsupportedRepoVersionError

    try:
        response = net.get(url, {"Accept": ACCEPT_JSON_PREFERRED}, attempts=attempts)
    except net.NetworkError as error:
        raise SetupError(f"Could not reach {what} ({str(error).rstrip('.')}).") from error
    if not response.is_success:
        raise SetupError(f"Could not list {project} on {what}: HTTP {response.status_code}.")
    base = str(response.url)
    try:
        if "json" in response.headers.get("Content-Type", ""):
            page = ProjectPage.from_json_data(response.json(), base)
        else:
            page = ProjectPage.from_html(project, response.text, base)
        return [file for file in _files(page.packages) if file.url.startswith(("http://", "https://"))]
    except (ValueError, UnsupportedRepoVersionError) as error:
        raise SetupError(f"The page of {what} is not in a form of the simple API that is understood here.") from error


def local_files(path: Path) -> list[File]:
    """What a page on disk links to, the wheels of torch in a folder, or one wheel."""
    try:
        if path.is_file() and path.suffix != ".whl":
            from pypi_simple import ProjectPage

            return _files(ProjectPage.from_html("torch", path.read_bytes(), path.as_uri()).packages)
        wheels = sorted(path.glob("torch-*.whl")) if path.is_dir() else [path]
        return [File(wheel.name, wheel.as_uri(), _digest(wheel), wheel.stat().st_size) for wheel in wheels]
    except (OSError, ValueError) as error:
        raise SetupError(f"Could not list the wheels in {path}: {error}.") from error


def _files(packages: Iterable["DistributionPackage"]) -> list[File]:
    return [
        File(
            filename=_filename(package),
            url=net.without_credentials(package.url),
            sha256=digest
            if re.fullmatch("[0-9a-f]{64}", digest := package.digests.get("sha256", "").lower())
            else None,
            size=package.size,
            uploaded=package.upload_time.date() if package.upload_time else None,
            requires_python=package.requires_python,
        )
        for package in packages
        if not package.is_yanked
    ]


def _filename(package: "DistributionPackage") -> str:
    """The link's target names the file, since a link's text may be anything."""
    target = unquote(urlsplit(package.url).path)
    return (target if target.endswith(".whl") else package.filename).rpartition("/")[2]


def _digest(wheel: Path) -> str:
    """A wheel that is built again keeps its name, so only its hash tells. Each state of the file is hashed once."""
    status = wheel.stat()
    state = repr((wheel, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    note = cache_dir() / "catalog" / f"digest-{hashlib.sha256(state.encode()).hexdigest()[:32]}"
    if note.is_file():
        return note.read_text()
    digest = hashlib.sha256()
    for block in net.stream(wheel.as_uri()):
        digest.update(block)
    write_whole(note, digest.hexdigest().encode())
    return digest.hexdigest()
