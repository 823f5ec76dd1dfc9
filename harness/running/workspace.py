"""A run's working folder: what is put there, and what the script leaves."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from harness.errors import SetupError
from harness.values.repro import ADDED, Project

_CACHES = {"__pycache__", ".pytest_cache", ".hypothesis"}

Stamps = dict[Path, tuple[int, int]]


def write_inputs(work: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        path = work / name
        if not path.resolve().is_relative_to(work):
            raise SetupError(f"the input {name!r} lies outside the script's folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        if name.endswith("/"):
            path.mkdir(exist_ok=True)
        else:
            path.unlink(missing_ok=True)  # it may be linked to a file that other runs read
            path.write_bytes(content)


def write_script(work: Path, script: str, entry: str) -> Path:
    """In the place of the project's file `entry`, or else under a name that no input has."""
    name = entry or "repro.py"
    while not entry and (work / name).exists():
        name = name.replace(".", "_.")
    write_inputs(work, {name: script.encode()})
    return work / name


def import_paths(work: Path, project: Project | None) -> list[str]:
    paths = (work / name for name in (*(project.import_paths if project else ()), ADDED))
    return [str(path) for path in paths if path.exists()]


def survey(work: Path) -> Stamps:
    found = {}
    for parent, folders, names in os.walk(work):
        folders[:] = [name for name in folders if name not in _CACHES]
        for path in (Path(parent, name) for name in names):
            if path.is_file() and not path.is_symlink():
                status = path.stat()
                found[path.relative_to(work)] = status.st_size, status.st_mtime_ns
    return found


def keep_written(work: Path, inputs: Stamps, target: Path) -> None:
    for name, stamp in survey(work).items():
        if inputs.get(name) != stamp:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(work / name, target / name)
