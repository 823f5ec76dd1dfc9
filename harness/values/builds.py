"""A build of torch, and that build made runnable."""

from datetime import date
from pathlib import Path
from typing import Literal

from msgspec import Struct

Source = Literal["pypi", "pytorch", "nightly", "folder", "conda-forge", "local"]

# From least to most complete. Each kind can do all that the ones before it can.
#   thin:      the wheel's CPU code; stand-ins for its GPU libraries and NVIDIA's
#   thin-cuda: the wheel's CPU and GPU code; stand-ins for NVIDIA's libraries
#   full:      a plain install, or an environment of the user's
Kind = Literal["thin", "thin-cuda", "full"]
KINDS: tuple[Kind, ...] = ("thin", "thin-cuda", "full")

IN_EVERY_ENVIRONMENT = ("numpy", "setuptools")  # whether or not the wheel asks for them


class Package(Struct, frozen=True):
    """One wheel or conda package. For a local build, `url` is the path of its interpreter."""

    filename: str
    python: str  # "3.7"
    url: str  # never holds credentials, and is never rendered
    sha256: str | None = None
    size: int | None = None


class Build(Struct, frozen=True):
    """One release of torch, as one source built it."""

    id: str  # unique and typeable: "1.4.0", "2.1.0+cu118", "conda-forge/1.6.0", "local/2.6.0a0"
    version: str  # PEP 440, without a local part
    source: Source
    package: Package
    variant: str | None = None  # "cu101", "cpu"; None where the index doesn't say
    released: date | None = None
    newer: tuple[Package, ...] = ()  # the same build for newer interpreters, oldest first
    older: tuple[Package, ...] = ()  # and for older ones

    @property
    def identity(self) -> str:
        """What tells this build's bytes from any other's."""
        return self.package.sha256 or self.package.url

    @property
    def packages(self) -> tuple[Package, ...]:
        """Oldest interpreter first."""
        return (*self.older, self.package, *self.newer)


class Environment(Struct, frozen=True):
    """A build that is installed. Whether it works is for a device's smoke test to say."""

    build: Build
    kind: Kind
    root: Path
    python: Path
    site: Path  # the folder that holds `torch/`
    python_version: str  # "3.7.16"
    packages: dict[str, str]  # all that is installed beside torch, by name
    variables: dict[str, str] = {}  # what a process in it needs in its environment
    reads: tuple[Path, ...] = ()  # folders outside `root` that it reads: its interpreter, extra packages
    parts: tuple[str, ...] = ()  # what a thin one has gained of the wheel: "torch/include"
    without_ptx: bool = False  # its GPU libraries have holes for all their kernels, so none can be run
