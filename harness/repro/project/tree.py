"""The files of a project that its runs see."""

import hashlib
import os
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct
from pathspec import GitIgnoreSpec

from harness.errors import UsageError

MOST_FILES = 200_000
MOST_BYTES = 20 * 10**9
SMALL_FILES = 2000  # beside the Python sources
SMALL_BYTES = 16 << 20
_NEVER = {".git", ".hg", ".nox", ".tox", ".store", "__pycache__", "node_modules"}
_CACHES = (".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis")

_Rules = list[tuple[str, GitIgnoreSpec]]  # each with the folder of its file, outermost first


class Tree(Struct, frozen=True):
    """Names are relative to the root."""

    root: Path
    folders: list[str]
    files: list[str]
    links: dict[str, str]  # links to folders, which stay links
    small: frozenset[str]  # the files that are known by their content, and not by their size and time
    ignored: list[str]  # at the top
    digest: str


def read_tree(root: Path, left_out: Collection[str] = ()) -> Tree:
    """Without what a `.gitignore` in it excludes, virtual environments, and tools' caches."""
    folders, links, ignored = [], {}, []
    statuses: dict[str, os.stat_result] = {}
    pending: list[tuple[str, _Rules]] = [("", [])]
    while pending:
        folder, rules = pending.pop()
        rules = rules + _rules_in(root, folder)
        for entry in sorted(os.scandir(root / folder), key=lambda entry: entry.name):
            name = folder + entry.name
            if name in left_out or _is_a_tools(entry):
                continue
            if _is_ignored(name + "/" * entry.is_dir(), rules):
                ignored += [] if folder else [name]
            elif entry.is_file():
                statuses[name] = entry.stat()
            elif entry.is_dir() and entry.is_symlink():
                links[name] = _target(root, name)
            elif entry.is_dir():
                folders.append(name)
                pending.append((f"{name}/", rules))
        if len(statuses) + len(folders) > MOST_FILES:
            raise _too_large(root, f"{MOST_FILES:,} files")
    if sum(status.st_size for status in statuses.values()) > MOST_BYTES:
        raise _too_large(root, f"{MOST_BYTES // 10**9} GB")
    small = _small(statuses)
    digest = hashlib.sha256(repr((sorted(folders), sorted(links.items()))).encode())
    for name, status in sorted(statuses.items()):
        content = hashlib.sha256((root / name).read_bytes()).digest() if name in small else status.st_mtime_ns
        digest.update(ascii((name, status.st_size, content)).encode())
    return Tree(root, folders, sorted(statuses), links, small, ignored, digest.hexdigest()[:32])


def _rules_in(root: Path, folder: str) -> _Rules:
    path = root / folder / ".gitignore"
    if not path.is_file():
        return []
    try:
        return [(folder, GitIgnoreSpec.from_lines(path.read_text("utf-8-sig").splitlines()))]
    except ValueError as error:
        raise UsageError(f"{folder}.gitignore is not UTF-8 text, or has a faulty pattern ({error})") from None


def _is_ignored(name: str, rules: _Rules) -> bool:
    """The innermost file that has a word on it decides."""
    words = (spec.check_file(name.removeprefix(folder)).include for folder, spec in reversed(rules))
    return next((word for word in words if word is not None), False)


def _is_a_tools(entry: os.DirEntry[str]) -> bool:
    if entry.name in _NEVER or entry.name in _CACHES:
        return True
    return entry.is_dir() and any(os.path.exists(f"{entry.path}/{mark}") for mark in ("pyvenv.cfg", "conda-meta"))


def _target(root: Path, link: str) -> str:
    """Relative if it is in the project, so that the copy of the link leads into the copy."""
    target = (root / link).resolve()
    return os.path.relpath(target, (root / link).parent) if target.is_relative_to(root) else str(target)


def _small(statuses: dict[str, os.stat_result]) -> frozenset[str]:
    small = {name for name in statuses if name.endswith(".py")}
    room = SMALL_BYTES
    for size, name in sorted((statuses[name].st_size, name) for name in statuses.keys() - small)[:SMALL_FILES]:
        if (room := room - size) >= 0:
            small.add(name)
    return frozenset(small)


def _too_large(root: Path, limit: str) -> UsageError:
    return UsageError(f"the project in {root.name}/ has more than {limit}. List what it doesn't need in .gitignore")
