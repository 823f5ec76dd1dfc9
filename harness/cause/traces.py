"""What `inside/trace.py` saw a run do."""

import contextlib
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from harness.values.observation import Outcome
from harness.verdicts.failures import without_incidentals


class Trace(Struct, frozen=True):
    calls: tuple[tuple[str, int], ...] = ()  # the subject's functions that were entered: a module and a line
    imported: tuple[str, ...] = ()  # the subject's modules
    preloaded: frozenset[str] = frozenset()  # those that were imported before the run began
    libraries: tuple[str, ...] = ()  # the names of the shared libraries that were loaded
    lines: frozenset[tuple[str, int]] = frozenset()  # those of the user's own files that ran
    exceptions: frozenset[str] = frozenset()  # those that passed through the user's code, caught or not

    def follows(self, other: "Trace", *, same_python: bool) -> bool:
        """Whether the user's code went wherever it did in `other`. Pythons differ on which lines they report."""
        return self.exceptions == other.exceptions and (other.lines <= self.lines or not same_python)


def trace_of(outcome: Outcome) -> Trace:
    found: dict[str, list[Any]] = {"call": [], "import": [], "preloaded": [], "library": [], "line": [], "error": []}
    for kind, *values in records(outcome.probed.get("trace", b"")):
        found[kind].append(tuple(values) if values[1:] else values[0])
    return Trace(
        calls=tuple(dict.fromkeys(found["call"])),
        imported=tuple(dict.fromkeys([*found["preloaded"], *found["import"]])),
        preloaded=frozenset(found["preloaded"]),
        libraries=tuple(dict.fromkeys(found["library"])),
        lines=frozenset(found["line"]),
        exceptions=frozenset(map(without_incidentals, found["error"])),
    )


def records(log: bytes) -> Iterator[Any]:
    """The lines of JSON that are whole: a crash may cut one short."""
    for line in log.splitlines():
        with contextlib.suppress(msgspec.DecodeError):
            yield msgspec.json.decode(line)
