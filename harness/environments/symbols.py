"""The functions that a library's symbol table lists. A thin environment has given that table's disk back."""

import contextlib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from harness.concurrency import raise_if_set
from harness.environments import elf
from harness.environments.deflate import DeflateError
from harness.environments.entries import CacheEntry, Contents
from harness.environments.link import Meter
from harness.environments.reservations import Reservation, entry_key
from harness.environments.stream_ends import DoubtError, end_of
from harness.environments.wheel import Wheel
from harness.errors import SetupError
from harness.values.builds import Environment

_SHT_SYMTAB, _SHT_DYNSYM, _STT_FILE = 2, 11, 4
_PAGE = 4096
_FETCHED_WHOLE = 16 << 20
# Most of torch's library is MKL, oneDNN and the like, which would only be ranked as noise.
_TORCHS_OWN = re.compile(rb"2at\d|5torch|^_ZN?K?3c10|^(_ZL?\d+)?TH|^_ZN6caffe2.*Embedding")


class Symbols(Struct, frozen=True):
    """Four columns, by address."""

    addresses: list[int]
    sizes: list[int]
    names: list[str]  # mangled
    files: list[str]  # the name of a local function's source file, or ""


def symbols_of(environment: Environment, library: Path, reservation: Reservation) -> Symbols:
    """From the library itself or, if it is thin, from its wheel by way of the cache."""
    of_torch = library.is_relative_to(environment.site / "torch")
    with elf.opened(library) as file:
        sections = file.sections()
        tables = [section for kind in (_SHT_SYMTAB, _SHT_DYNSYM) for section in sections if section.type == kind]
        if not tables:
            return Symbols([], [], [], [])
        wanted = tables[0], sections[tables[0].link]
        if not any(_is_hollow(file, section) for section in wanted):
            table, names = (file.read(section.offset, section.size) for section in wanted)
            return _functions(table, names, of_torch=of_torch)
    if not of_torch or environment.build.source == "conda-forge":
        raise SetupError(f"{library.name} has lost its symbols to the thin environment. --full keeps them.")

    def fetch(entry: CacheEntry) -> Contents:
        import zstandard

        member = str(library.relative_to(environment.site))
        table, names = _from_wheel(environment, member, wanted, entry, reservation)
        packed = zstandard.compress(msgspec.msgpack.encode(_functions(table, names, of_torch=True)))
        reservation.reserve(entry, len(packed))
        (entry.path / "symbols").write_bytes(packed)
        return Contents(environment.build.id, "symbols")

    entry, _ = reservation.obtain(
        entry_key(f"symbols-{environment.build.id}", environment.build.identity, library.name), fetch
    )
    return _unpacked(entry.path / "symbols")


def _unpacked(path: Path) -> Symbols:
    import zstandard

    return msgspec.msgpack.decode(zstandard.decompress(path.read_bytes()), type=Symbols)


def _is_hollow(file: elf.Elf, section: elf.Section) -> bool:
    return section.size > 2 * _PAGE and not any(file.read(section.offset + section.size // 2, 256))


def _from_wheel(
    environment: Environment, name: str, sections: Sequence[elf.Section], entry: CacheEntry, reservation: Reservation
) -> list[bytes]:
    """The tables lie near the library's end, which can mostly be had without the rest."""
    package = environment.build.package
    wheel = Wheel(package.filename, package.url, package.size, reservation.stop)
    member = next((member for member in wheel.members if f"/{member.name}".endswith(f"/{name}")), None)
    if member is None:
        raise SetupError(f"{package.filename} has no {name}.")
    reservation.step("fetching symbols")
    start = min(section.offset for section in sections)
    if member.is_deflated and member.packed > _FETCHED_WHOLE:
        reservation.reserve(entry, min(member.packed, member.size - start + _FETCHED_WHOLE))
        fetch = wheel.packed_bytes(member, Meter(lambda *_: None, 0))
        with contextlib.suppress(DoubtError, DeflateError), (entry.scratch / "end").open("w+b") as scratch:
            return _cut_out(end_of(fetch, member.packed, member.size, start, scratch), start, sections, reservation)
    streamed = wheel.stream([member], Meter(reservation.step, member.packed))
    return next(_cut_out(blocks, 0, sections, reservation) for _, blocks in streamed)


def _cut_out(
    blocks: Iterable[bytes], at: int, sections: Sequence[elf.Section], reservation: Reservation
) -> list[bytes]:
    """`at` is the offset of the first block."""
    kept: list[list[bytes]] = [[] for _ in sections]
    for block in blocks:
        raise_if_set(reservation.stop)
        for pieces, section in zip(kept, sections, strict=True):
            pieces.append(block[max(0, section.offset - at) : max(0, section.offset + section.size - at)])
        at += len(block)
    return [b"".join(pieces) for pieces in kept]


def _functions(table: bytes, strings: bytes, *, of_torch: bool) -> Symbols:
    found: dict[int, tuple[int, str, str]] = {}
    file = ""
    for start, info, _, section, address, size in elf.SYMBOL.iter_unpack(table):
        if info & 15 == _STT_FILE:
            file = strings[start : strings.find(0, start)].decode("latin-1")
        elif info & 15 == elf.STT_FUNC and section and size and address not in found:
            name = strings[start : strings.find(0, start)]
            if not of_torch or _TORCHS_OWN.search(name):
                found[address] = size, name.decode("latin-1"), "" if info >> 4 else file
    addresses = sorted(found)
    rows = [found[address] for address in addresses]
    return Symbols(addresses, [row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows])
