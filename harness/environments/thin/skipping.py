"""Unpacks a library without fetching its GPU code, which becomes a hole.

The linker puts that code just before the unwind tables, and the file's first bytes say where those are. So the end
of the library is fetched first. It has the table of sections, which says how much of the start is needed.
"""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

from harness.environments import elf
from harness.environments.deflate import DeflateError
from harness.environments.stream_ends import DoubtError, Fetch, end_of, start_of
from harness.environments.thin import selection
from harness.environments.wheel import Member

SMALLEST = 7_000_000  # packed bytes, under which the extra requests cost more than they save
_HEADERS = 4096  # holds the file's header and its table of segments
_LEAD = 1 << 17  # room for the small sections that may lie between the GPU code and the unwind tables

# The names of modules lie between the other two, and only NVIDIA's linker reads them.
GPU_SECTIONS = (".nv_fatbin", "__nv_module_id", "__nv_relfatbin")
# How these sections begin. Damage to a stream usually changes its length, and so moves them.
_LANDMARKS = {
    ".nv_fatbin": b"\x50\xed\x55\xba",
    ".eh_frame_hdr": b"\x01\x1b\x03\x3b",
    ".nvFatBinSegment": b"\xb1\x43\x62\x46",
}


def is_worth_trying(member: Member) -> bool:
    """Up to torch 1.4, one library had the code for both devices."""
    for_gpu = selection.least_kind(member.name) == "thin-cuda" or member.name.endswith("/libtorch.so")
    return for_gpu and member.is_deflated and member.packed >= SMALLEST


def likely_download(member: Member) -> int:
    """A rough figure. GPU code is packed already, so what deflate saves is mostly saved on the rest."""
    return min(member.packed, max(0, member.size - member.packed) // 5)


def unpack(member: Member, fetch: Fetch, file: BinaryIO, scratch: Path) -> bool:
    """Writes the library into an empty file. False on any doubt, and what was written is then of no use."""
    try:
        file.truncate(member.size)
        _write(file, 0, start_of(fetch, member.packed, _HEADERS))
        library = elf.Elf(file)
        resume = library.unwind_table_at() - _LEAD
        if not _HEADERS < resume < library.sections_at:
            raise DoubtError("the tables are not after the GPU code")
        with tempfile.TemporaryFile(dir=scratch) as packed:
            _write(file, resume, end_of(fetch, member.packed, member.size, resume, packed))
        sections = library.sections()
        _write(file, 0, start_of(fetch, member.packed, _needed_start(sections, resume)))
        _check_landmarks(library, sections)
    except (DoubtError, DeflateError, elf.MalformedError):
        return False
    return True


def _write(file: BinaryIO, offset: int, blocks: Iterable[bytes]) -> None:
    file.seek(offset)
    file.writelines(blocks)
    file.flush()


def _needed_start(sections: Sequence[elf.Section], resume: int) -> int:
    """How much of the start must be had, so that nothing but GPU code is missing before `resume`."""
    code = next((section for section in sections if section.name == ".nv_fatbin"), None)
    if code is None:
        raise DoubtError("it has no GPU code")
    needed = code.offset + len(_LANDMARKS[code.name])
    for section in sections:
        missing = section.offset < resume and section.offset + section.size > needed
        if missing and section.type != elf.SHT_NOBITS and section.name not in GPU_SECTIONS:
            raise DoubtError(f"{section.name} lies among the GPU code")
    return needed


def _check_landmarks(library: elf.Elf, sections: Sequence[elf.Section]) -> None:
    found = {section.name: library.read(section.offset, 4) for section in sections if section.name in _LANDMARKS}
    if found != _LANDMARKS:
        raise DoubtError("a section is not where the table says")
