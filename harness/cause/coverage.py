"""The compiled functions that one side ran, as `inside/cover.py` wrote them down."""

import array
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import msgspec

from harness.cause.machine_code import Features, Library
from harness.cause.names import source_name
from harness.values.observation import Outcome


class Coverage:
    def __init__(self, libraries: Mapping[str, Library], outcome: Outcome) -> None:
        self._libraries = libraries
        self.ran: dict[str, list[str]] = defaultdict(list)  # symbols, by their name in the source
        self.stack: list[str] = []  # at a crash or a hang, innermost first
        bases = msgspec.json.decode(outcome.probed.get("bases", b"[]"), type=list[tuple[str, int]])
        hits, start = outcome.probed.get("hits", b""), 0
        for name, _ in bases:
            symbols = libraries[name].symbols.names
            for hit in re.finditer(b"\x01", hits[start : start + len(symbols)]):
                self.ran[source_name(symbols[hit.start()])].append(symbols[hit.start()])
            start += len(symbols)
        for address in array.array("Q", outcome.probed.get("stack", b"")):
            for name, base in bases:
                if (index := libraries[name].holding(address - base - 1)) is not None:
                    self.stack.append(source_name(libraries[name].symbols.names[index]))

    def features(self, symbols: Iterable[str]) -> Features:
        """Of those that this build has, whether or not they ran here, with the parts that were moved out as cold."""
        features = Features()
        for symbol in sorted({name + part for name in symbols for part in ("", ".cold")}):
            for library in self._libraries.values():
                if (index := library.by_name.get(symbol)) is not None:
                    library.add_features(index, features)
                    break
        return features

    def object_file(self, name: str) -> str | None:
        """The name of the source file in which a function that ran was compiled, if it is local to that file."""
        for library in self._libraries.values():
            for symbol in self.ran.get(name, ()):
                index = library.by_name.get(symbol)
                if index is not None and library.symbols.files[index]:
                    return re.sub(r"(?<=\.cpp)\.\w+\.cpp$", "", library.symbols.files[index])
        return None
