"""Reads the few tables of a 64-bit little-endian ELF file that say what it needs, gives and could do without."""

import contextlib
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

MAGIC = b"\x7fELF\x02\x01"
HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
SEGMENT = struct.Struct("<IIQQQQQQ")
SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
DYNAMIC = struct.Struct("<qQ")
_VERSION_FILE = struct.Struct("<HHIII")
_VERSION = struct.Struct("<IHHII")

PT_GNU_EH_FRAME, PT_GNU_STACK = 0x6474E550, 0x6474E551
DT_NEEDED = 1
STB_GLOBAL, STT_OBJECT, STT_FUNC = 1, 1, 2
SHF_ALLOC = 2
SHT_NOBITS = 8
_SHT_DYNAMIC, _SHT_DYNSYM, _SHT_VERNEED, _SHT_VERSYM = 6, 11, 0x6FFFFFFE, 0x6FFFFFFF


class MalformedError(ValueError):
    """The file is not ELF, or a table points outside it."""


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    offset: int
    size: int
    link: int


class Import(NamedTuple):
    name: str
    is_data: bool = False
    version: str | None = None
    library: str | None = None  # known only where the symbol has a version


class Linkage(NamedTuple):
    needed: tuple[str, ...]
    versions: frozenset[tuple[str, str]]  # library, version: the loader checks these even if no symbol has them
    imports: tuple[Import, ...]  # without the weak ones, which may stay unresolved
    exports: frozenset[str]


class Elf:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._size = os.fstat(file.fileno()).st_size
        header = self.unpack(HEADER, 0)
        if not header[0].startswith(MAGIC):
            raise MalformedError("not a 64-bit little-endian ELF file")
        self._segments_at, self.sections_at = header[5:7]
        self._segment_count, _, self._section_count, self._names_index = header[10:]

    def require(self, offset: int, size: int) -> None:
        if offset + size > self._size:
            raise MalformedError("a table lies outside the file")

    def read(self, offset: int, size: int) -> bytes:
        self.require(offset, size)
        return os.pread(self._file.fileno(), size, offset)

    def unpack(self, layout: struct.Struct, offset: int) -> tuple[Any, ...]:
        return layout.unpack(self.read(offset, layout.size))

    def wants_stack(self) -> bool:
        return any(kind == PT_GNU_STACK and flags & 1 for kind, flags, *_ in self.segments())

    def unwind_table_at(self) -> int:
        """The offset of `.eh_frame_hdr`, from the table of segments, or 0."""
        return next((offset for kind, _, offset, *_ in self.segments() if kind == PT_GNU_EH_FRAME), 0)

    def sections(self) -> list[Section]:
        rows = list(self._table(SECTION, self.sections_at, self._section_count * SECTION.size))
        if self._names_index >= len(rows):
            return []
        names = self.read(*rows[self._names_index][4:6])
        return [Section(_text(names, row[0]), row[1], row[2], *row[4:7]) for row in rows]

    def linkage(self) -> Linkage:
        sections = self.sections()
        found = {section.type: section for section in sections}
        symbols, dynamic = found.get(_SHT_DYNSYM), found.get(_SHT_DYNAMIC)
        if not symbols or not dynamic or symbols.link >= len(sections):
            return Linkage((), frozenset(), (), frozenset())
        strings = self.read(sections[symbols.link].offset, sections[symbols.link].size)
        entries = self._table(DYNAMIC, dynamic.offset, dynamic.size)
        needed = tuple(_text(strings, value) for tag, value in entries if tag == DT_NEEDED)
        versions = dict(self._versions(found[_SHT_VERNEED], strings)) if _SHT_VERNEED in found else {}
        numbers = self.read(found[_SHT_VERSYM].offset, found[_SHT_VERSYM].size) if _SHT_VERSYM in found else b""
        imports, exports = [], set()
        text = strings.decode("latin-1")  # once, since there may be 80,000 exports
        for at, (name, info, _, section, _, _) in enumerate(self._table(SYMBOL, symbols.offset, symbols.size)):
            if section:
                exports.add(text[name : text.find("\0", name)])
            elif info >> 4 == STB_GLOBAL:
                number = int.from_bytes(numbers[2 * at : 2 * at + 2], "little") & 0x7FFF
                library, version = versions.get(number, (None, None))
                imports.append(Import(_text(strings, name), info & 15 == STT_OBJECT, version, library))
        return Linkage(needed, frozenset(versions.values()), tuple(imports), frozenset(exports))

    def segments(self) -> Iterator[tuple[Any, ...]]:
        return self._table(SEGMENT, self._segments_at, self._segment_count * SEGMENT.size)

    def _versions(self, section: Section, strings: bytes) -> Iterator[tuple[int, tuple[str, str]]]:
        file_at = section.offset
        while True:
            _, count, library, first, next_file = self.unpack(_VERSION_FILE, file_at)
            version_at = file_at + first
            for _ in range(count):
                _, _, number, name, next_version = self.unpack(_VERSION, version_at)
                yield number & 0x7FFF, (_text(strings, library), _text(strings, name))
                if not next_version:
                    break
                version_at += next_version
            if not next_file:
                return
            file_at += next_file

    def _table(self, layout: struct.Struct, offset: int, size: int) -> Iterator[tuple[Any, ...]]:
        return layout.iter_unpack(self.read(offset, size - size % layout.size))


@contextlib.contextmanager
def opened(path: Path) -> Iterator[Elf]:
    with path.open("rb") as file:
        yield Elf(file)


def wants_stack(path: Path) -> bool:
    """Whether a file is a library that asks for an executable stack."""
    with contextlib.suppress(MalformedError, IsADirectoryError), opened(path) as file:
        return file.wants_stack()
    return False


def _text(strings: bytes, offset: int) -> str:
    return strings[offset : strings.find(0, offset)].decode("latin-1")
