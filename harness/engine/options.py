"""All that a user can ask for, whether on the command line or from Python."""

from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from harness.values.repro import DeviceChoice


class Options(Struct, frozen=True, kw_only=True):
    base: Path = field(default_factory=Path.cwd)  # what relative paths are relative to
    out: Path = Path("reports")
    # Which builds
    oldest: str | None = None
    newest: str | None = None
    versions: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    cuda: tuple[str, ...] = ()
    nightly: bool = False
    pythons: tuple[str, ...] = ()
    index_url: str | None = None
    torch_index_url: str | None = None
    find_links: tuple[str, ...] = ()
    package: str | None = None  # whose releases to compare, in place of torch's
    torch: str | None = None  # the one build of `run`, or the one that is held still
    # What counts as the failure
    bad: str | None = None
    good: str | None = None
    expect: str | None = None
    expect_error: bool | str = False
    expect_output: str | None = None
    slower_than: float | None = None
    larger_than: float | None = None
    measure: Literal["time", "printed"] | None = None
    # How to run
    device: DeviceChoice = "auto"
    timeout: float | None = None
    packages: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    ranks: int | None = None
    command: str | None = None
    keep: Path | None = None  # where runs put the files that they write
    full: bool = False
    sandbox: bool = False
    sanitize: bool = False
    scheduler: str | None = None
    cache_size: int | None = None
    # Causes
    explain: bool = False  # look for each transition's cause however long it takes
    git: Path | None = None  # a clone in which to find the commits

    @property
    def out_dir(self) -> Path:
        return self.base / self.out.expanduser()
