"""Builds a thin environment: the wheel's members arrive while its dependencies are installed."""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from packaging.requirements import Requirement

from harness import concurrency
from harness.concurrency import raise_if_set
from harness.environments.entries import CacheEntry, Contents
from harness.environments.installer import Index, Pin
from harness.environments.plain import BaseVenv
from harness.environments.reservations import Reservation
from harness.environments.sizes import BLOCK
from harness.environments.thin import holes, packages, selection
from harness.environments.thin.finishing import install_stand_ins
from harness.environments.transfer import Meter
from harness.environments.wheel import Member, Wheel, room_for, spans_of
from harness.values.builds import Build, Kind

LARGE = 32 << 20  # a member that gets a thread of its own, since one deflated stream can't be split
MOST_LARGE = 2


class Gain(Struct, frozen=True):
    parts: tuple[str, ...] = ()  # to keep, beyond what the kind has
    donor: Path | None = None  # the site of an environment of this build and kind, whose files need not be fetched


def install_thin(
    build: Build, kind: Kind, index: Index, entry: CacheEntry, reservation: Reservation, gain: Gain
) -> Contents:
    package = build.package
    reservation.step("reading the wheel")
    wheel = Wheel(package.filename, package.url, package.size, reservation.stop)
    requirements = wheel.requirements()
    kept = [member for member in wheel.members if selection.is_kept(_place(member), kind, gain.parts)]
    reservation.reserve(entry, room_for(kept))
    site = entry.path / "lib" / f"python{package.python}" / "site-packages"
    for folder in {"torch/lib", *(os.path.dirname(_place(member)) for member in kept)}:
        (site / folder).mkdir(parents=True, exist_ok=True)

    prepared: list[tuple[BaseVenv, list[Pin], list[CacheEntry]]] = []

    def prepare() -> None:
        base_venv = BaseVenv(build, index, entry, reservation)
        pins = base_venv.resolve([wanted for wanted in requirements if not selection.gpu_module(wanted.name)])
        prepared.append((base_venv, pins, packages.provide(pins, base_venv, reservation)))

    def unpack() -> None:
        lanes = _lanes([member for member in kept if not (gain.donor and _link(_place(member), gain.donor, site))])
        meter = Meter(reservation.step, sum(end - start for lane in lanes for start, end in spans_of(lane)))
        concurrency.together(
            [partial(_unpack, wheel, lane, site, kind, meter, reservation) for lane in lanes], reservation.stop
        )
        reservation.step("installing")
        _install_stand_ins(wheel, requirements, kept, site, partial(reservation.reserve, entry))

    concurrency.together([prepare, unpack], reservation.stop)
    base_venv, pins, shared = prepared[0]
    reservation.reserve(entry, 4 * BLOCK * len(shared))
    packages.link(shared, site)
    return base_venv.contents(kind, pins, shared, gain.parts)


def _link(place: str, donor: Path, site: Path) -> bool:
    try:
        os.link(donor / place, site / place)
    except OSError:  # it is one of the new files, or the file system has no hard links
        return False
    return True


def _place(member: Member) -> str:
    """Where a member goes, relative to site-packages."""
    return re.sub(r"^[^/]+\.data/(purelib|platlib)/", "", member.name)


def _lanes(members: Sequence[Member]) -> list[list[Member]]:
    largest = sorted(members, key=lambda member: -member.packed)[:MOST_LARGE]
    large = [member for member in largest if member.packed >= LARGE]
    return [*([member] for member in large), [member for member in members if member not in large]]


def _unpack(
    wheel: Wheel, members: Sequence[Member], site: Path, kind: Kind, meter: Meter, reservation: Reservation
) -> None:
    for member, blocks in wheel.stream(members, meter):
        path = f"{site}/{_place(member)}"
        mode = 0o777 if member.executable or "/bin/" in member.name else 0o666
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode), "wb") as file:
            for block in blocks:
                raise_if_set(reservation.stop)
                file.write(block)
        if member.size >= holes.SMALLEST and selection.is_library(path):
            holes.punch(Path(path), kind)


def _install_stand_ins(
    wheel: Wheel,
    requirements: Sequence[Requirement],
    members: Sequence[Member],
    site: Path,
    reserve: Callable[[int], None],
) -> None:
    places = [_place(member) for member in wheel.members]
    kept = set(map(_place, members))
    dropped = [place for place in places if place not in kept]
    parts = sorted({part for place in dropped if (part := selection.unused_part(place))})
    libraries = {
        os.path.basename(place): selection.least_kind(place) for place in dropped if not selection.unused_part(place)
    }
    modules = {module for wanted in requirements if (module := selection.gpu_module(wanted.name))}
    install_stand_ins(
        site,
        [site / place for place in sorted(kept) if selection.is_library(place)],
        site / "torch" / "lib",
        left_out=libraries,
        paths=parts,
        modules=sorted(modules | {part for part in parts if "/" not in part}),
        reserve=reserve,
    )
