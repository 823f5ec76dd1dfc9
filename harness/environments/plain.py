"""What every environment of a wheel starts from, and the plain install that makes a full one."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from packaging.requirements import Requirement

from harness import concurrency
from harness.environments import elf, interpreters, transfer
from harness.environments.entries import CacheEntry, Contents
from harness.environments.installer import Index, Installer, NoSolutionError, Pin
from harness.environments.link import LINK
from harness.environments.reservations import Reservation
from harness.environments.sizes import format_size
from harness.environments.wheel import Wheel, room_for
from harness.errors import SetupError
from harness.knowledge.releases import NEEDS_NUMPY_1
from harness.values.builds import IN_EVERY_ENVIRONMENT, Build, Environment, Kind

GRACE = timedelta(days=60)  # a dependency's fixes for a release come soon after it
SIZED_AT_ONCE = 16


def cutoff(build: Build) -> date | None:
    """The last day on which a dependency of this build may have been uploaded."""
    return build.released + GRACE if build.released else None


def room_for_all(installer: Installer, pins: Sequence[Pin], reservation: Reservation) -> int:
    jobs: list[Callable[[], int]] = [partial(installer.room_for, pin) for pin in pins]
    batches = (jobs[at : at + SIZED_AT_ONCE] for at in range(0, len(jobs), SIZED_AT_ONCE))
    return sum(sum(concurrency.together(batch, reservation.stop)) for batch in batches)


def installing(pins: Sequence[Pin]) -> str:
    """The step in which uv fetches these. Not every index gives sizes."""
    size = sum(max((archive.size or 0 for archive in pin.archives), default=0) for pin in pins)
    packages = "1 package" if len(pins) == 1 else f"{len(pins)} packages"
    return f"installing {packages}" + (f" of {format_size(size)}" if size else "")


class BaseVenv:
    """An empty virtual environment for a build, and the means to fill it."""

    def __init__(self, build: Build, index: Index, entry: CacheEntry, reservation: Reservation) -> None:
        self.build = build
        self.interpreter = interpreters.provide(build.package.python, reservation)
        self.python, self.site = interpreters.create_venv(self.interpreter, entry, reservation)
        self.installer = Installer(index, self.python, entry, reservation)
        self._entry = entry

    def resolve(self, requirements: Sequence[Requirement]) -> list[Pin]:
        """The wheel's dependencies, numpy and setuptools, as of the release where the index gives dates."""
        old = self.build.version in NEEDS_NUMPY_1
        wanted = [*map(str, requirements), *IN_EVERY_ENVIRONMENT]
        if old:
            wanted.append("numpy<2")
        if until := cutoff(self.build):
            try:
                return self.installer.resolve(wanted, until)
            except NoSolutionError:
                pass  # uv sets aside every file that has no upload time
        try:
            return self.installer.resolve(wanted, None, ["setuptools<70"] if old else [])
        except NoSolutionError as error:
            raise SetupError(f"The index does not have what torch {self.build.id} depends on. {error}") from error

    def contents(
        self,
        kind: Kind,
        pins: Sequence[Pin],
        shared: Sequence[CacheEntry] = (),
        parts: tuple[str, ...] = (),
        *,
        without_ptx: bool = False,
    ) -> Contents:
        libraries = (self.site / "torch" / "lib").glob("*.so*")
        # From 2.41, glibc refuses to load a library that asks for an executable stack.
        tunables = {"GLIBC_TUNABLES": "glibc.rtld.execstack=2"} if any(map(elf.wants_stack, libraries)) else {}
        environment = Environment(
            build=self.build,
            kind=kind,
            root=self._entry.path,
            python=self.python,
            site=self.site,
            python_version=self.interpreter.version,
            packages={pin.name: pin.version for pin in pins},
            variables=tunables,
            reads=(self.interpreter.prefix, *(entry.path for entry in shared)),
            parts=parts,
            without_ptx=without_ptx,
        )
        needs = (*self.interpreter.needs, *(entry.name for entry in shared))
        return Contents(self.build.id, kind, environment, needs, (str(self.interpreter.executable),))


def install_full(build: Build, index: Index, entry: CacheEntry, reservation: Reservation) -> Contents:
    base_venv = BaseVenv(build, index, entry, reservation)
    package = build.package
    size = transfer.length(package.url, package.size, reservation.stop)
    reservation.reserve(entry, size)
    saved = entry.scratch / Path(package.filename).name
    with LINK.download(size, reservation.step) as meter:
        transfer.download(package, size, saved, meter, reservation.stop)
    wheel = Wheel(package.filename, saved.as_uri(), None, reservation.stop)
    reservation.reserve(entry, room_for(wheel.members))  # uv unpacks a local wheel as soon as it resolves it
    reservation.step("resolving")
    # The wheel itself takes part, since triton once depended on torch in its turn.
    pins = [pin for pin in base_venv.resolve([Requirement(f"torch @ {saved.as_uri()}")]) if pin.name != "torch"]
    reservation.reserve(entry, room_for_all(base_venv.installer, pins, reservation))
    reservation.step(installing(pins))
    base_venv.installer.install([saved, *pins])
    return base_venv.contents("full", pins)
