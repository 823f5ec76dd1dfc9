"""Gives back the disk under those parts of a library that no run reads. Every offset in the file stays as it was."""

import contextlib
import mmap
import struct
from collections.abc import Iterator
from pathlib import Path

from harness.environments import elf
from harness.environments.transfer import Span
from harness.values.builds import Kind

SMALLEST = 4 * mmap.PAGESIZE

_FATBIN_SECTIONS = (".nv_fatbin", "__nv_relfatbin")
_FATBIN = struct.Struct("<IHHQ")  # magic, version, size of this header, size of the entries
_FATBIN_MAGIC = 0xBA55ED50
_ENTRY = struct.Struct("<HHIQ")  # kind, version, size of this header, size of the code
_PTX = 1


def punch(path: Path, kind: Kind, *, has_gpu_code: bool = True) -> None:
    """Without `has_gpu_code`, that code was never written, and its headers are not there to be read."""
    with contextlib.suppress(elf.MalformedError), elf.opened(path) as library:
        spans = list(unread(library, kind, has_gpu_code=has_gpu_code))
        spans = [(start + -start % mmap.PAGESIZE, end - end % mmap.PAGESIZE) for start, end in spans]
        spans = [(start, end) for start, end in spans if end - start >= SMALLEST]
        # A file system that has no holes refuses, and the file stays whole.
        with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped, contextlib.suppress(OSError, ValueError):
            for start, end in spans:
                mapped.madvise(mmap.MADV_REMOVE, start, end - start)


def unread(library: elf.Elf, kind: Kind, *, has_gpu_code: bool = True) -> Iterator[Span]:
    """Debug information and machine code for GPUs; and in plain thin, the symbol table and the PTX too."""
    for section in library.sections():
        if section.type == elf.SHT_NOBITS:  # it has a size, but the bytes at its offset are another section's
            continue
        library.require(section.offset, section.size)
        if section.name in _FATBIN_SECTIONS and has_gpu_code:
            yield from _device_code(library, section, keep_ptx=kind != "thin")
        elif not section.flags & elf.SHF_ALLOC and (
            section.name.startswith(".debug") or (kind == "thin" and section.name in (".symtab", ".strtab"))
        ):
            yield section.offset, section.offset + section.size


def _device_code(library: elf.Elf, section: elf.Section, keep_ptx: bool) -> Iterator[Span]:
    """The code in each entry of each fat binary, without the headers. It stops at anything that it does not know."""
    at, end = section.offset, section.offset + section.size
    while at + _FATBIN.size <= end:
        magic, _, header_size, size = library.unpack(_FATBIN, at)
        if magic == 0:
            at += 8  # padding
            continue
        fatbin_end = at + header_size + size
        if magic != _FATBIN_MAGIC or header_size < _FATBIN.size or fatbin_end > end:
            return
        at += header_size
        while at < fatbin_end:
            entry_kind, _, header_size, size = library.unpack(_ENTRY, at)
            code, at = at + header_size, at + header_size + size
            if header_size < _ENTRY.size or at > fatbin_end:
                return
            if not (keep_ptx and entry_kind == _PTX):
                yield code, at
        at += -at % 8
