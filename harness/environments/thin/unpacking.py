"""Fetches a wheel's members into a thin environment, in several lanes at once."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO

from harness import concurrency
from harness.concurrency import raise_if_set
from harness.environments.link import Meter
from harness.environments.thin import holes, selection, skipping
from harness.environments.wheel import Member, Wheel, spans_of
from harness.values.builds import Kind

LARGE = 32 << 20  # a member that gets a thread of its own, since one deflated stream can't be split
MOST_LARGE = 2
SMALL = 1 << 20


def place_of(member: Member) -> str:
    """Where a member goes, relative to site-packages."""
    return re.sub(r"^[^/]+\.data/(purelib|platlib)/", "", member.name)


class Unpacking:
    """`download` is about how many bytes it will fetch. With `ptx`, every member is fetched whole."""

    def __init__(self, wheel: Wheel, members: Sequence[Member], kind: Kind, *, ptx: bool) -> None:
        self._wheel, self._kind = wheel, kind
        self._in_part = [] if ptx else [member for member in members if skipping.is_worth_trying(member)]
        self._lanes = _lanes([member for member in members if member not in self._in_part])
        self.has_sources = threading.Event()  # set once the Python files are written
        whole = sum(end - start for lane in self._lanes for start, end in spans_of(lane))
        self.download = whole + sum(map(skipping.likely_download, self._in_part))

    def run(self, site: Path, scratch: Path, meter: Meter, stop: threading.Event) -> None:
        jobs: list[Callable[[], None]] = [partial(self._whole, lane, site, meter, stop) for lane in self._lanes[1:]]
        jobs.append(partial(self._sources, site, meter, stop))
        jobs.append(partial(self._without_gpu_code, site, scratch, meter, stop))
        concurrency.together(jobs, stop)

    def _sources(self, site: Path, meter: Meter, stop: threading.Event) -> None:
        self._whole(self._lanes[0], site, meter, stop)
        self.has_sources.set()

    def _whole(self, members: Sequence[Member], site: Path, meter: Meter, stop: threading.Event) -> None:
        for member, blocks in self._wheel.stream(members, meter):
            with _created(member, site) as file:
                for block in blocks:
                    raise_if_set(stop)
                    file.write(block)
            if member.size >= holes.SMALLEST and selection.is_library(member.name):
                holes.punch(site / place_of(member), self._kind)

    def _without_gpu_code(self, site: Path, scratch: Path, meter: Meter, stop: threading.Event) -> None:
        for member in self._in_part:
            with _created(member, site) as file:
                is_sure = skipping.unpack(member, self._wheel.packed_bytes(member, meter), file, scratch)
            if is_sure:
                holes.punch(site / place_of(member), self._kind, has_gpu_code=False)
            else:
                meter.expect(member.packed)
                self._whole([member], site, meter, stop)


def _lanes(members: Sequence[Member]) -> list[list[Member]]:
    """The small files first, and Python's among them; then each large member by itself; then the other libraries."""
    others = [member for member in members if member.packed >= SMALL and not member.name.endswith(".py")]
    largest = sorted(others, key=lambda member: -member.packed)[:MOST_LARGE]
    large = [member for member in largest if member.packed >= LARGE]
    small = [member for member in members if member not in others]
    return [small, *([member] for member in large), [member for member in others if member not in large]]


def _created(member: Member, site: Path) -> BinaryIO:
    mode = 0o777 if member.executable or "/bin/" in member.name else 0o666
    return open(os.open(f"{site}/{place_of(member)}", os.O_RDWR | os.O_CREAT | os.O_TRUNC, mode), "wb")
