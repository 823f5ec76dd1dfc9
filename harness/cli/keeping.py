"""`run --keep`: the files that a run wrote, moved to the user's folder without losing any that are there."""

import contextlib
import filecmp
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from harness.engine.options import Options
from harness.errors import UsageError
from harness.progress import Progress


@contextlib.contextmanager
def keeping(options: Options, progress: Progress) -> Iterator[Path | None]:
    """The folder for the run to fill."""
    if options.keep is None:
        yield None
        return
    target = options.base / options.keep.expanduser()
    if options.scheduler:
        raise UsageError("--keep is for a run on this machine, and not with --scheduler.")
    if target.exists() and not target.is_dir():
        raise UsageError(f"--keep needs a folder, and {options.keep} is a file.")
    with tempfile.TemporaryDirectory(prefix="torch-bisect-kept-") as folder:
        yield Path(folder)
        names = sorted(path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file())
        for name in names:
            if (target / name).exists() and not filecmp.cmp(target / name, folder / name, shallow=False):
                raise UsageError(f"{options.keep / name} exists, and was left as it is. Choose another folder.")
        for name in names:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / name, target / name)
        progress.notice(
            f"Kept in {options.keep}: {', '.join(map(str, names[:10])) or 'nothing, since it wrote no file'}."
        )
