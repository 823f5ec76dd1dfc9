"""Libraries that are fetched without their GPU code."""

import mmap
import random
import struct
import threading

import pytest

from harness import catalog
from harness.environments import elf
from harness.environments.link import Meter
from harness.environments.thin import skipping
from harness.environments.wheel import Wheel
from harness.progress import Progress
from tests.support import wheels

NAME = "torch/lib/libtorch_cuda.so"
CHANCE = random.Random(0)
PTX = CHANCE.randbytes(3 << 20)
SECTIONS = {
    ".text": bytes(CHANCE.choices(range(16), k=100_000)),
    ".nv_fatbin": struct.pack("<IHHQHHIQ", 0xBA55ED50, 1, 16, 16 + len(PTX), 1, 257, 16, len(PTX)) + PTX,
    "__nv_relfatbin": bytes(1000),
    ".eh_frame_hdr": b"\1\x1b\3\x3b" + bytes(CHANCE.choices(range(16), k=100_000)),
    ".nvFatBinSegment": b"\xb1\x43\x62\x46",
}


@pytest.fixture(autouse=True)
def small_libraries_count(monkeypatch):
    monkeypatch.setattr(skipping, "SMALLEST", 1 << 20)


def library(sections):
    sections = {**sections, ".shstrtab": b""}
    names = sections[".shstrtab"] = b"".join(b"\0" + name.encode() for name in sections) + b"\0"
    at, rows, unwind = elf.HEADER.size + elf.SEGMENT.size, [], 0
    for name, content in sections.items():
        rows.append(elf.SECTION.pack(names.index(name.encode()), 1, 0, 0, at, len(content), 0, 0, 8, 0))
        unwind = at if name == ".eh_frame_hdr" else unwind
        at += len(content)
    header = elf.HEADER.pack(elf.MAGIC, 3, 62, 1, 0, 64, at, 0, 64, 56, 1, 64, len(rows), len(rows) - 1)
    segment = elf.SEGMENT.pack(elf.PT_GNU_EH_FRAME, 4, unwind, 0, 0, 0, 0, 4)
    return b"".join([header, segment, *sections.values(), *rows])


def sections_of(path):
    with elf.opened(path) as file:
        return {section.name: file.read(section.offset, section.size) for section in file.sections()}


def test_gpu_code_is_fetched_only_for_its_ptx_and_then_nothing_else_is(index, environments):
    files = {NAME: library(SECTIONS), "torch/other.bin": CHANCE.randbytes(1 << 20)}
    build = index.add_torch("2.0.0", files=files)
    with environments.lease(build, "thin-cuda") as environment:
        found = sections_of(environment.site / NAME)
        assert [name for name in SECTIONS if found[name] != SECTIONS[name]] == [".nv_fatbin"]
        assert (environment.site / NAME).stat().st_blocks * 512 < len(PTX) / 4
    assert index.bytes_sent < len(PTX)
    index.bytes_sent = 0
    with environments.lease(build, "thin-cuda", ptx=True) as environment:
        assert {name: (environment.site / name).read_bytes() for name in files} == files
    assert index.bytes_sent < len(PTX) + (1 << 19)
    index.requests.clear()
    for ptx in False, True:
        with environments.lease(build, "thin-cuda", ptx=ptx) as again:
            assert (again.root, index.requests) == (environment.root, [])


@pytest.mark.parametrize(
    "content",
    [
        pytest.param(PTX, id="not ELF"),
        pytest.param(library({".text": PTX, ".eh_frame_hdr": SECTIONS[".eh_frame_hdr"]}), id="no GPU code"),
        pytest.param(library({".nv_fatbin": SECTIONS[".nv_fatbin"]}), id="no unwind table"),
        pytest.param(library({".eh_frame_hdr": bytes(1 << 18)} | {".text": PTX}), id="tables first"),
        pytest.param(library(SECTIONS | {".nvFatBinSegment": b"\0\xb1\x43\x62\x46"}), id="moved by a byte"),
        pytest.param(
            library(SECTIONS | {"__nv_relfatbin": PTX[: 1 << 18]}).replace(b"__nv_rel", b".our_own"), id="data"
        ),
    ],
)
def test_any_doubt_gives_the_whole_member(index, environments, content):
    with environments.lease(index.add_torch("2.0.0", files={NAME: content}), "thin-cuda") as environment:
        assert (environment.site / NAME).read_bytes() == content


@pytest.mark.parametrize("at", [20_000, -20_000])
def test_a_damaged_stretch_before_or_after_the_gpu_code_is_noticed(tmp_path, at):
    path = wheels.torch_wheel(tmp_path, "2.0.0", files={NAME: library(SECTIONS)})
    wheel = Wheel(path.name, path.as_uri(), None, threading.Event())
    [member] = filter(skipping.is_worth_trying, wheel.members)
    with path.open("r+b") as file:
        file.seek(member.span[0] + at % member.packed)
        file.write(random.Random(at).randbytes(5000))
    with (tmp_path / "library").open("w+b") as file:
        assert not skipping.unpack(member, wheel.packed_bytes(member, Meter(lambda *_: None, 0)), file, tmp_path)


def assert_same_as_whole(wheel, member, folder):
    """The whole member passes its CRC check. Only one stretch, inside the GPU code, may differ from it."""
    path = folder / "library"
    with path.open("w+b") as file:
        assert skipping.unpack(member, wheel.packed_bytes(member, Meter(lambda *_: None, 0)), file, folder)
        code = [section for section in elf.Elf(file).sections() if section.name in skipping.GPU_SECTIONS]
        code = [section for section in code if section.offset >= next(s.offset for s in code if s.name == ".nv_fatbin")]
        start, end, at = code[0].offset, code[-1].offset + code[-1].size, 0
        with mmap.mmap(file.fileno(), 0) as ours:
            for _, blocks in wheel.stream([member]):
                for block in blocks:
                    before, after = max(0, start - at), max(0, end - at)
                    assert block[:before] == ours[at : at + min(before, len(block))]
                    assert block[after:] == ours[at + after : at + len(block)]
                    at += len(block)
            assert at == len(ours)
    path.unlink()


def test_a_small_wheel_agrees_with_its_whole_member(tmp_path):
    path = wheels.torch_wheel(tmp_path, "2.0.0", files={NAME: library(SECTIONS)})
    wheel = Wheel(path.name, path.as_uri(), None, threading.Event())
    [member] = filter(skipping.is_worth_trying, wheel.members)
    assert_same_as_whole(wheel, member, tmp_path)


@pytest.mark.real
@pytest.mark.exhaustive
def test_every_release_agrees_with_its_whole_members(tmp_path, monkeypatch):
    monkeypatch.undo()
    for build in catalog.load(catalog.Selection(), Progress()).builds:
        wheel = Wheel(build.package.filename, build.package.url, build.package.size, threading.Event())
        members = list(filter(skipping.is_worth_trying, wheel.members))
        assert members, build.id
        for member in members:
            print(build.id, member.name, flush=True)
            assert_same_as_whole(wheel, member, tmp_path)
