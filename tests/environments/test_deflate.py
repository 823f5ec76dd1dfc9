"""Streams entered in the middle, against the bytes that went into them."""

import contextlib
import random
import tempfile
import zlib

import pytest

from harness.environments import deflate, stream_ends
from harness.environments.deflate import FILLS, DeflateError
from harness.environments.stream_ends import DoubtError, end_of, start_of

LEVELS = {"stored": (0, zlib.Z_DEFAULT_STRATEGY), "fixed": (6, zlib.Z_FIXED), "dynamic": (6, zlib.Z_DEFAULT_STRATEGY)}


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(deflate, "TRIAL", 4096)
    monkeypatch.setattr(stream_ends, "LEAST_STEP", 8192)


def code(chance, size):
    """Words that recur for a while, so that a byte is copied far but not for ever."""
    words, text = [chance.randbytes(8)], bytearray()
    while len(text) < size:
        if chance.random() < 0.3:
            words = [*words[-50:], bytes(chance.choices(range(64), k=chance.randint(3, 40)))]
        text += chance.choice(words)
    return bytes(text[:size])


def stream_of(parts):
    """One stream from (type of block, bytes). Each part may copy from those before it."""
    packed = plain = b""
    for name, part in parts:
        level, strategy = LEVELS[name]
        packer = zlib.compressobj(level, wbits=-15, memLevel=4, strategy=strategy, zdict=plain[-deflate.WINDOW :])
        packed += packer.compress(part) + packer.flush(zlib.Z_SYNC_FLUSH)
        plain += part
    return packed + zlib.compressobj(wbits=-15).flush(), plain


def ending(packed, size, offset, asked=None):
    def fetch(start, end):
        if asked is not None:
            asked.append(end - start)
        return [packed[start:end]]

    with tempfile.TemporaryFile() as scratch:
        return b"".join(end_of(fetch, len(packed), size, offset, scratch))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("types", ["stored", "dynamic", "stored fixed", "fixed dynamic", "stored fixed dynamic"])
def test_both_ends_are_right_and_the_middle_is_not_fetched(types, seed):
    chance, names = random.Random(seed), types.split()
    parts = [(names[n % len(names)], code(chance, chance.randint(2_000, 20_000))) for n in range(20)]
    packed, plain = stream_of([parts[0], ("stored", chance.randbytes(1 << 20)), *parts])
    offset, asked = len(plain) - chance.randint(1, 100_000), []
    assert ending(packed, len(plain), offset, asked) == plain[offset:]
    assert sum(asked) < len(packed) / 4
    wanted = chance.randint(1, 50_000)
    assert b"".join(start_of(lambda start, end: [packed[start:end]], len(packed), wanted)) == plain[:wanted]


def test_a_block_is_entered_at_every_bit():
    packed, plain = stream_of([("dynamic", code(random.Random(0), 300_000))])
    bits, at = set(), 0
    while entry := deflate.find_entry(packed[at:]):
        at += entry.byte
        one, other = (b"".join(deflate.inflate_from(entry.bit, [packed[at:]], fill, ends=True)) for fill in FILLS)
        truth = plain[-len(one) :]
        assert all(a == true or (a, b) == FILLS for a, b, true in zip(one[:9999], other, truth, strict=False))
        bits.add(entry.bit)
        at += 1
    assert bits == set(range(8))


def test_fixed_blocks_alone_give_no_entry():
    packed, plain = stream_of([("fixed", code(random.Random(0), 150_000))])
    with pytest.raises(DoubtError):
        ending(packed, len(plain), len(plain) - 40_000)


def test_a_byte_that_is_copied_from_the_start_to_the_end_is_never_made_up():
    chance = random.Random(0)
    text = b"".join(code(chance, 2000) + b"the same phrase, again and again" for _ in range(200))
    packed, plain = stream_of([("dynamic", text)])
    with pytest.raises(DoubtError):
        ending(packed, len(plain), len(plain) - 40_000)


@pytest.mark.parametrize("seed", range(8))
def test_an_entry_that_only_looks_like_one_and_falls_into_step_is_found_out(seed):
    """The blocks of a stream that is stored in ours lead on to our next block, but leave another window."""
    chance = random.Random(seed)
    inner = stream_of([("dynamic", bytes(chance.choices(range(64), k=10_000)))])[0][:-2]
    text = b"".join(code(chance, 2000) + inner[-100:] for _ in range(30))
    packed, plain = stream_of([("stored", chance.randbytes(1 << 20)), ("stored", inner), ("dynamic", text)])
    with contextlib.suppress(DoubtError):
        assert ending(packed, len(plain), len(plain) - 50_000) == plain[-50_000:]


@pytest.mark.parametrize("change", [lambda packed: packed + b"\0", lambda packed: packed[:-2]])
def test_the_stream_must_end_exactly_where_the_member_does(change):
    packed, plain = stream_of([("dynamic", code(random.Random(0), 600_000))])
    assert ending(packed, len(plain), len(plain) - 40_000) == plain[-40_000:]
    with pytest.raises((DoubtError, DeflateError)):
        ending(change(packed), len(plain), len(plain) - 40_000)
