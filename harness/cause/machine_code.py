"""What a compiled function calls and says, which outlasts a change of compiler, read from its x86-64 code."""

import bisect
import functools
import re
import struct
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from harness.cause.names import source_name
from harness.environments import elf
from harness.environments.symbols import Symbols

_RELOCATION = struct.Struct("<QQq")
_SHT_RELA, _PT_LOAD, _JUMP_SLOT = 4, 1, 7
_RELATIVE = re.compile(r"rip ([+-]) (0x\w+)")
_TEXT = re.compile(rb"[ -~\n]{6,}(?=\0)")
_SOURCE = re.compile(r"(?:^|[\s\"/])((?:aten|torch|c10|caffe2)/[\w/.-]+\.(?:cpp|cc|cu|cuh|c|h))\b")
_PADDING = ("nop", "endbr64", "int3")
_LONGEST_TEXT = 300


class Features(Struct):
    calls: set[str] = set()
    says: set[str] = set()
    files: Counter[str] = field(default_factory=Counter)  # the source files that its checks name
    opcodes: Counter[str] = field(default_factory=Counter)


class Library:
    """`file` stays open for as long as this is used."""

    def __init__(self, file: elf.Elf, symbols: Symbols) -> None:
        self._file, self.symbols = file, symbols
        self._sections = file.sections()
        self._loads = [segment[2:6] for segment in file.segments() if segment[0] == _PT_LOAD]
        self._callee = functools.cache(self._find_callee)

    @functools.cached_property
    def by_name(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.symbols.names)}

    def holding(self, address: int) -> int | None:
        """The index of the function that has this address in it."""
        index = bisect.bisect_right(self.symbols.addresses, address) - 1
        return index if index >= 0 and address < self.symbols.addresses[index] + self.symbols.sizes[index] else None

    def add_features(self, index: int, features: Features) -> None:
        start, size = self.symbols.addresses[index], self.symbols.sizes[index]
        for address, length, opcode, operands in self._instructions(start, size):
            if opcode not in _PADDING:
                features.opcodes[opcode] += 1
            if opcode in ("call", "jmp") and operands.startswith("0x"):
                target = int(operands, 16)
                if not start <= target < start + size and (callee := self._callee(target)):
                    features.calls.add(callee)
            elif opcode == "lea" and (found := _RELATIVE.search(operands)):
                self._add_text(address + length + int(found[1] + found[2], 16), features)

    def _add_text(self, address: int, features: Features) -> None:
        if found := _TEXT.match(self._read(address, _LONGEST_TEXT) + b"\0"):
            text = found[0].decode()
            features.files.update(_SOURCE.findall(text))
            text = " ".join(re.sub(r"\S*/\S+\.\w+\S*", "", text).split())
            if text:
                features.says.add(text)

    def _find_callee(self, address: int) -> str | None:
        index = self.holding(address)
        if index is not None:
            return source_name(self.symbols.names[index])
        for at, length, opcode, operands in list(self._instructions(address, 16))[:2]:
            if opcode.endswith("jmp") and (found := _RELATIVE.search(operands)):
                number = self._slots.get(at + length + int(found[1] + found[2], 16))
                return None if number is None else source_name(self._imported_name(number))
        return None

    @functools.cached_property
    def _slots(self) -> dict[int, int]:
        """For each slot through which an exported function is called, the number of its dynamic symbol."""
        tables = (section for section in self._sections if section.type == _SHT_RELA and section.name == ".rela.plt")
        rows = (row for table in tables for row in _RELOCATION.iter_unpack(self._file.read(table.offset, table.size)))
        return {slot: info >> 32 for slot, info, _ in rows if info & 0xFFFFFFFF == _JUMP_SLOT}

    def _imported_name(self, number: int) -> str:
        table = next(section for section in self._sections if section.name == ".dynsym")
        strings = self._sections[table.link]
        start = self._file.unpack(elf.SYMBOL, table.offset + number * elf.SYMBOL.size)[0]
        text = self._file.read(strings.offset + start, min(4096, strings.size - start))
        return text.partition(b"\0")[0].decode("latin-1")

    def _instructions(self, address: int, size: int) -> Iterator[tuple[int, int, str, str]]:
        found: Iterator[tuple[int, int, str, str]] = _disassembler().disasm_lite(self._read(address, size), address)
        return found

    def _read(self, address: int, size: int) -> bytes:
        for offset, start, _, length in self._loads:
            if start <= address < start + length:
                return self._file.read(offset + address - start, min(size, start + length - address))
        return b""


@functools.cache
def _disassembler() -> Any:
    import capstone

    return capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
