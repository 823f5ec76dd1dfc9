"""Deflate streams (RFC 1951), inflated from their start or from a block in the middle. Pure.

A block may copy from the 32 KiB before it. Whoever enters in the middle does not have those, and makes them up. A byte
that comes out the same from two different made-up windows does not depend on them.
"""

import itertools
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Bytes = bytes | memoryview

WINDOW = 1 << 15
FILLS = 0xAA, 0xFF  # for made-up windows. In a fixed block, each byte from 0x90 up has a code of nine bits
TRIAL = 1 << 17  # bytes that must inflate without a fault before an entry is believed
MOST_OUTPUT = 1 << 20  # at once

_STORED, _FIXED, _DYNAMIC = 0b000, 0b010, 0b100  # the first three bits of a block that is not the last
# The share of all codes, in 128ths, that four code lengths of three bits each take.
_SHARES = [sum(128 >> length for at in (0, 3, 6, 9) if (length := four >> at & 7)) for four in range(1 << 12)]


class DeflateError(ValueError):
    """The bytes are not a deflate stream, or it does not end where it should."""


class Entry(NamedTuple):
    """Where a block starts."""

    byte: int
    bit: int


def inflate(packed: Iterable[Bytes]) -> Iterator[bytes]:
    """What a stream gives from its start, as far as it is fed."""
    from isal import igzip_lib

    inflater = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_DEFLATE)
    try:
        for block in packed:
            yield inflater.decompress(block, MOST_OUTPUT)
            while not inflater.needs_input and not inflater.eof:
                yield inflater.decompress(b"", MOST_OUTPUT)
    except (igzip_lib.IsalError, EOFError) as error:  # type: ignore[misc]
        raise DeflateError(str(error)) from error


def inflate_from(bit: int, packed: Iterable[bytes], fill: int, *, ends: bool = False) -> Iterator[bytes]:
    """What a stream gives from the block at `bit` of the first byte, after a window of `fill`.

    The stream must not end before the last byte, and if `ends`, must end in it.
    """
    blocks = iter(packed)
    first = next(blocks)
    lead_in, made_up = _lead_in(first[0], bit, fill)
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)  # stricter than ISA-L, and it holds no output back
    try:
        for block in itertools.chain([lead_in, first[1:]], blocks):
            while output := inflater.decompress(block, MOST_OUTPUT):
                yield output[made_up:]
                block, made_up = inflater.unconsumed_tail, 0
            if inflater.unused_data:
                raise DeflateError("the stream ends early")
    except zlib.error as error:
        raise DeflateError(str(error)) from error
    if ends and not inflater.eof:
        raise DeflateError("the stream does not end")


def find_entry(data: bytes) -> Entry | None:
    """The first stored or dynamic block from which the next TRIAL bytes inflate. A fixed block has no tell."""
    for byte in range(len(data) - TRIAL):
        word = int.from_bytes(data[byte : byte + 11], "little")
        for bit in range(8):
            if word >> bit & 7 == _DYNAMIC and _is_dynamic_header(word >> bit) and _inflates(data, byte, bit):
                return Entry(byte, bit)
        # A stored block's header is padded with zeros, so wherever it starts, the byte's last three bits will do.
        if word >> 5 & 7 == _STORED and (word >> 8 ^ word >> 24) & 0xFFFF == 0xFFFF and _inflates(data, byte, 5):
            return Entry(byte, 5)
    return None


def _is_dynamic_header(bits: int) -> bool:
    """Whether its counts are in range, and the lengths of its first code make a complete code."""
    if bits >> 3 & 31 > 29 or bits >> 8 & 31 > 29:
        return False
    count = 4 + (bits >> 13 & 15)
    lengths = bits >> 17 & (1 << 3 * count) - 1
    share = 0
    while lengths and share <= 128:
        share += _SHARES[lengths & 0xFFF]
        lengths >>= 12
    return share == 128


def _inflates(data: bytes, byte: int, bit: int) -> bool:
    try:
        for _ in inflate_from(bit, [data[byte : byte + TRIAL]], FILLS[0]):
            pass
    except DeflateError:
        return False
    return True


def _lead_in(first_byte: int, bit: int, fill: int) -> tuple[bytes, int]:
    """Blocks that give a window of `fill` and end at `bit` of the first byte, and how many bytes they give.

    Shifting the stream instead would move its stored blocks off the bounds of bytes.
    """
    window = struct.pack("<BHH", _STORED, WINDOW, WINDOW ^ 0xFFFF) + bytes([fill]) * WINDOW
    literals = (bit - 10) % 8  # a fixed block takes ten bits, and nine more for each
    code = int(f"{0x100 + fill:09b}"[::-1], 2)
    fixed = _FIXED | sum(code << 3 + 9 * index for index in range(literals))
    length = 10 + 9 * literals
    joined = fixed | first_byte >> bit << length
    return window + joined.to_bytes(length // 8 + 1, "little"), WINDOW + literals
