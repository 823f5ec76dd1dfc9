"""Files and parts of files, fetched ahead of their use and in bounded memory."""

import hashlib
import itertools
import mmap
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from harness import net
from harness.concurrency import Feed
from harness.environments.link import LINK, Meter
from harness.errors import SetupError
from harness.values.builds import Package

Span = tuple[int, int]  # start, end

PIECE = 6 << 20  # bytes in one request
WINDOW = 4  # requests in flight for one reader


class WrongBytesError(SetupError):
    """What arrived is not what was promised. The fault may be a transient one."""


def length(url: str, known: int | None, stop: threading.Event) -> int:
    if known is None:
        (known,) = Feed(lambda: [net.size_of(url, stop)], stop)
    return known


def fetch(url: str, spans: Sequence[Span], stop: threading.Event, meter: Meter | None = None) -> Iterator[memoryview]:
    """The bytes of the spans, in order, from requests made in parallel."""

    def receive(piece: Span) -> Iterator[memoryview]:
        # malloc would keep the freed pieces, in a pool for each thread. A mapping goes back to the system at once.
        buffer = mmap.mmap(-1, piece[1] - piece[0], flags=mmap.MAP_PRIVATE)
        for block in _measured(url, piece, stop, meter):
            buffer.write(block)
        if meter:
            meter.add(len(buffer))
        yield memoryview(buffer)

    def request(piece: Span) -> Feed[memoryview]:
        return Feed(lambda: receive(piece), stop)

    pieces = ((at, min(at + PIECE, end)) for start, end in spans for at in range(start, end, PIECE))
    window = deque(map(request, itertools.islice(pieces, WINDOW)))
    while window:
        (data,) = window.popleft()
        window.extend(map(request, itertools.islice(pieces, 1)))
        yield data


def download(package: Package, size: int, target: Path, meter: Meter, stop: threading.Event) -> None:
    """Saves a whole file, and checks it against the index's size and hash."""
    digest = hashlib.sha256()
    with target.open("wb") as file:
        for block in Feed(lambda: _gathered(_measured(package.url, None, stop, meter)), stop, depth=8):
            if file.tell() + len(block) > size:
                raise WrongBytesError(f"{package.filename} is longer than the index says.")
            digest.update(block)
            file.write(block)
            meter.add(len(block))
    if package.sha256 and digest.hexdigest() != package.sha256.lower():
        raise WrongBytesError(f"{package.filename} does not have the SHA-256 that the index gives for it.")


def _measured(url: str, span: Span | None, stop: threading.Event, meter: Meter | None) -> Iterator[bytes]:
    if url.startswith("file:"):
        yield from net.stream(url, span, stop)
        return
    with LINK.request(meter, stop):
        for block in net.stream(url, span, stop):
            LINK.received(len(block))
            yield block


def _gathered(blocks: Iterable[bytes]) -> Iterator[bytearray]:
    gathered = bytearray()
    for block in blocks:
        gathered += block
        if len(gathered) >= net.BLOCK:
            yield gathered
            gathered = bytearray()
    yield gathered
