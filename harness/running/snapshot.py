"""A project's files as they were when it was asked about, from which each run gets a tree of its own."""

import os
import shutil
import tempfile
import threading
from pathlib import Path

from harness.errors import SetupError
from harness.repro.project.tree import Tree, read_tree
from harness.values.repro import Project


class Snapshot:
    """Small files are copied for each run. The rest are hard links to one copy, until a run is seen to write there."""

    def __init__(self, tree: Tree, folder: Path) -> None:
        self._tree, self._folder = tree, folder
        self._lock = threading.Lock()
        self.repairs = 0
        _make_folders(tree, folder)
        for name in tree.files:
            shutil.copy2(tree.root / name, folder / name)
        self._linked = {name: self._stamp(name) for name in tree.files if name not in tree.small}

    def lay_out(self, work: Path) -> None:
        with self._lock:
            _make_folders(self._tree, work)
            for name in self._tree.files:
                (os.link if name in self._linked else shutil.copy2)(self._folder / name, work / name)
            for name, target in self._tree.links.items():
                (work / name).symlink_to(target)

    def is_as_it_was(self, repairs: int) -> bool:
        """Whether no run has written to a linked file since `self.repairs` had this value. One that has is mended."""
        with self._lock:
            for name in [name for name, stamp in self._linked.items() if self._stamp(name) != stamp]:
                (self._folder / name).unlink()
                shutil.copy2(self._tree.root / name, self._folder / name)
                del self._linked[name]
                self.repairs += 1
            return self.repairs == repairs

    def _stamp(self, name: str) -> tuple[int, int]:
        status = os.stat(self._folder / name)
        return status.st_size, status.st_mtime_ns


class Snapshots:
    """Takes each project's snapshot when it is first needed."""

    def __init__(self) -> None:
        self._taken: dict[str, Snapshot] = {}
        self._folders: list[tempfile.TemporaryDirectory[str]] = []
        self._lock = threading.Lock()

    def of(self, project: Project) -> Snapshot:
        with self._lock:
            if project.digest not in self._taken:
                try:
                    self._taken[project.digest] = self._take(project)
                except OSError as error:
                    raise SetupError(f"the project can't be copied: {error.strerror}. TMPDIR moves the copy") from error
            return self._taken[project.digest]

    def close(self) -> None:
        self._taken.clear()
        while self._folders:
            self._folders.pop().cleanup()

    def _take(self, project: Project) -> Snapshot:
        if not os.path.isdir(project.root):
            raise SetupError(
                "the project's folder is not on this machine. A cluster's workers need it at the same path"
            )
        tree = read_tree(Path(project.root), project.left_out)
        if tree.digest != project.digest:
            raise SetupError("the project's files changed after the command began. Run it again")
        self._folders.append(tempfile.TemporaryDirectory(prefix="torch-bisect-project-"))
        return Snapshot(tree, Path(self._folders[-1].name))


def _make_folders(tree: Tree, target: Path) -> None:
    for name in tree.folders:
        (target / name).mkdir(parents=True, exist_ok=True)
