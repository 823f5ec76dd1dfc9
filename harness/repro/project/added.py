"""What `--with` names: requirements, files of them, and packages in a folder or a wheel."""

import zipfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from harness.errors import UsageError
from harness.repro.inputs import MAX_BYTES
from harness.repro.project import metadata
from harness.repro.project.dependencies import around_torch
from harness.repro.project.requirement_files import included_file, is_path, read_requirements
from harness.repro.project.tree import read_tree
from harness.values.repro import ADDED


@dataclass
class Added:
    requirements: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)  # under ADDED

    @property
    def modules(self) -> set[str]:
        return {PurePosixPath(name).parts[1].partition(".")[0] for name in self.files}


def from_options(texts: Iterable[str], base: Path, changes: list[str]) -> Added:
    added = Added()
    for text in texts:
        name = included_file(text) or (text if text.endswith(".txt") else None)
        if name:
            add_listed(added, read_requirements(base / Path(name).expanduser(), changes), "", changes)
        elif is_path(text):
            add_listed(added, [base / Path(text).expanduser()], "", changes)
        else:
            added.requirements.append(text)
    return added


def add_listed(added: Added, listed: Iterable[str | Path], own_name: str, changes: list[str]) -> None:
    """A package at a path is copied, not built: its Python files are used as they are."""
    texts = []
    for item in listed:
        if isinstance(item, str):
            texts.append(item)
            continue
        described, files = _from_folder(item) if item.is_dir() else _from_wheel(item)
        added.files |= {f"{ADDED}/{name}": content for name, content in files.items()}
        texts += described.dependencies
    added.requirements += around_torch(texts, own_name, changes)


def _from_folder(folder: Path) -> tuple[metadata.Metadata, dict[str, bytes]]:
    folder = folder.resolve()
    described, names = metadata.read_metadata(folder), read_tree(folder).files
    if (folder / "__init__.py").is_file():  # the package itself, and not its project
        places = {f"{folder.name}/{name}": name for name in names}
    else:
        root = PurePosixPath(metadata.import_roots(folder)[0])
        inside = {
            str(path.relative_to(root)): str(path) for path in map(PurePosixPath, names) if path.is_relative_to(root)
        }
        places = {place: name for place, name in inside.items() if _is_importable(place, inside)}
    if not places:
        raise UsageError(f"there is no Python package in {folder.name}/")
    _check_size(folder, sum((folder / name).stat().st_size for name in places.values()))
    return described, metadata.dist_info(described) | {
        place: (folder / name).read_bytes() for place, name in places.items()
    }


def _is_importable(place: str, all_places: dict[str, str]) -> bool:
    top, _, rest = place.partition("/")
    if rest:
        return f"{top}/__init__.py" in all_places and top not in ("test", "tests")
    return top.endswith(".py") and top not in ("setup.py", "conftest.py", "noxfile.py")


def _from_wheel(path: Path) -> tuple[metadata.Metadata, dict[str, bytes]]:
    if not path.exists():
        raise UsageError(f"there is no package at {path.name}")
    if not path.name.endswith("-none-any.whl"):
        raise UsageError(f"{path.name} is not a folder or a pure Python wheel. --find-links takes other wheels")
    try:
        with zipfile.ZipFile(path) as wheel:
            _check_size(path, sum(member.file_size for member in wheel.infolist()))
            files = {member.filename: wheel.read(member) for member in wheel.infolist() if not member.is_dir()}
    except zipfile.BadZipFile:
        raise UsageError(f"{path.name} is damaged") from None
    said = next((text for name, text in files.items() if name.endswith(".dist-info/METADATA")), b"")
    return metadata.from_core_metadata(said.decode(errors="replace")), files


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UsageError(f"the package at {path.name} is larger than the limit of {MAX_BYTES >> 20} MB")
