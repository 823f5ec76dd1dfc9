"""The start and the end of a long deflate stream, fetched and inflated without its middle."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import IO, NamedTuple

from harness.environments import deflate
from harness.environments.deflate import FILLS, WINDOW, Bytes, Entry

Fetch = Callable[[int, int], Iterable[Bytes]]  # the stream's bytes from one offset to another

LEAST_STEP = 1 << 18
MOST_STEP_BACK = 8 << 20
LONGEST_SEARCH = 1 << 20  # for the start of a block
MOST_OF_THE_STREAM = 2 / 3  # beyond which an end is not worth having by itself
_READ = 1 << 18


class DoubtError(ValueError):
    """The bytes can't be vouched for without the rest of the stream."""


class _Mark(NamedTuple):
    entry: Entry
    offset: int  # of the first byte that it gives, counted back from the size of the whole


def start_of(fetch: Fetch, packed: int, wanted: int) -> Iterator[bytes]:
    """The first `wanted` bytes. Nothing says where they end in the stream, so the requests shrink on the way."""
    given = 0

    def pieces() -> Iterator[Bytes]:
        at = 0
        while at < packed:
            end = min(packed, at + max(LEAST_STEP, (wanted - given) // 7))  # code seldom packs tighter than that
            yield from fetch(at, end)
            at = end

    for block in deflate.inflate(pieces()):
        yield block[: wanted - given]
        given += len(block)
        if given >= wanted:
            return
    raise DoubtError("the stream is too short")


def end_of(fetch: Fetch, packed: int, size: int, offset: int, scratch: IO[bytes]) -> Iterator[bytes]:
    """The bytes from `offset` on, of a stream of `packed` bytes that gives `size`. Read them to their end."""
    end = _End(fetch, packed, size, scratch)
    while not end.vouches_for(offset):
        end.grow_towards(offset)
    return end.inflated(offset)


class _End:
    """Grows backwards, with an entry at each step. What was fetched lies in `scratch`, at its offset in the stream."""

    def __init__(self, fetch: Fetch, packed: int, size: int, scratch: IO[bytes]) -> None:
        self._fetch, self._packed, self._size, self._scratch = fetch, packed, size, scratch
        self._start = packed
        self._marks = [_Mark(Entry(packed, 0), size)]
        self._ratio = 0.1  # packed to unpacked, in the last step

    def vouches_for(self, offset: int) -> bool:
        """Whether a whole window's worth from `offset` is known, and so all that follows it.

        The last entry but one must give the same after two made-up windows. In case that entry only looks like a
        block, and falls into step later, the last one must give the same too.
        """
        if len(self._marks) < 2 or self._marks[-2].offset > offset:
            return False
        later, earlier = self._marks[-2:]
        tries = (later, FILLS[0]), (later, FILLS[1]), (earlier, FILLS[0])
        return len({self._window_at(offset, mark, fill) for mark, fill in tries}) == 1

    def grow_towards(self, offset: int) -> None:
        last = self._marks[-1]
        step = int(abs(last.offset - offset) * self._ratio / 3)
        start = self._start - min(max(step, LEAST_STEP), MOST_STEP_BACK)
        if self._packed - start > self._packed * MOST_OF_THE_STREAM:
            raise DoubtError("most of the stream would be needed")
        self._scratch.seek(start)
        self._scratch.writelines(self._fetch(start, self._start))
        self._scratch.flush()
        self._start = start
        searched = min(last.entry.byte - start, LONGEST_SEARCH)
        found = deflate.find_entry(b"".join(self._read(start, start + searched + deflate.TRIAL)))
        if found:
            entry = Entry(start + found.byte, found.bit)
            # Fed up to the byte in which a block starts, the inflater gives just what comes before that block.
            between = self._read(entry.byte, last.entry.byte + 1)
            given = sum(map(len, deflate.inflate_from(entry.bit, between, FILLS[0])))
            self._marks.append(_Mark(entry, last.offset - given))
            self._ratio = (last.entry.byte - entry.byte) / max(given, 1)
        elif searched == LONGEST_SEARCH:
            raise DoubtError("no block was found")

    def inflated(self, offset: int) -> Iterator[bytes]:
        given = 0
        for block in self._from(offset, self._marks[-2], FILLS[0]):
            given += len(block)
            if offset + given > self._size:
                break
            yield block
        if offset + given != self._size:
            raise DoubtError("the stream's parts do not add up")

    def _window_at(self, offset: int, mark: _Mark, fill: int) -> bytes:
        window = b""
        for block in self._from(offset, mark, fill):
            window += block[: WINDOW - len(window)]
            if len(window) == WINDOW:
                break
        return window

    def _from(self, offset: int, mark: _Mark, fill: int) -> Iterator[bytes]:
        at = mark.offset
        for block in deflate.inflate_from(mark.entry.bit, self._read(mark.entry.byte, self._packed), fill, ends=True):
            yield block[max(0, offset - at) :]
            at += len(block)

    def _read(self, start: int, end: int) -> Iterator[bytes]:
        end = min(end, self._packed)
        for at in range(start, end, _READ):
            yield os.pread(self._scratch.fileno(), min(_READ, end - at), at)
