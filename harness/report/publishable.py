"""The one gate between the model and the outputs: every string is bounded, redacted and made plain here."""

from collections.abc import Iterable
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import astuple, replace

from harness.report.redact import Redactor, terminal_safe
from harness.values.builds import Build
from harness.values.causes import Operator, Proof
from harness.values.observation import Event, Outcome
from harness.values.results import Cell, Report, Row

T = TypeVar("T")

ROOM = 5_000_000  # characters of output in one report
LONGEST_OUTPUT = 20_000
LONGEST_TEXT = 100_000
_SHORTEST_OUTPUT = 100
_SHORTEST_TEXT = 1_000
_OVERLAP = 200  # redaction sees this far past a cut, so that a secret which straddles it is still recognised

# Fields whose values are words of ours, which a user or a host may happen to share.
_FIXED_FIELDS = frozenset(
    {"verdict", "status", "device", "fidelity", "kind", "source", "event", "limit", "version", "owner"}
)


def shorten(text: str, limit: int) -> str:
    """About `limit` characters from the text's start and end, and a line that says how many were cut."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return _joined(text[:head], len(text) - limit, text[head - limit :])


def publishable(report: Report, caption: str | None, room: int = ROOM) -> tuple[Report, str]:
    """The report and its caption, as they may be shown."""
    gate = _Gate(report, room)
    return gate.clean(report), gate.clean(caption or "")


def first_failure(row: Row) -> Cell | None:
    return next((cell for cell in row.cells if cell.bad), None)


def _joined(head: str, cut: int, tail: str) -> str:
    return f"{head}\n[… {cut:,} characters cut …]\n{tail}"


def _fair_share(outcomes: Iterable[Outcome], room: int) -> int:
    """The longest that any one output may be, if all the distinct ones are to fit the room."""
    lengths = sorted(map(len, {text for outcome in outcomes for text in (outcome.stdout, outcome.stderr)}))
    for index, length in enumerate(lengths):
        share = room // (len(lengths) - index)
        if length > share:
            return min(max(share, _SHORTEST_OUTPUT), LONGEST_OUTPUT)
        room -= length
    return LONGEST_OUTPUT


def _telling_cells(row: Row) -> list[Cell | None]:
    return [first_failure(row), *(cell for edge in row.transitions for cell in (edge.before, edge.after))]


class _Gate:
    """Walks a report, so that a field which is added to the model later is covered too."""

    def __init__(self, report: Report, room: int) -> None:
        cells = [cell for row in report.rows for cell in row.cells]
        builds = [*report.builds, *(cell.build for cell in cells)]
        variables = (pair for row in report.rows for pair in row.repro.header.env.items())
        self._redact = Redactor((package.url for build in builds for package in build.packages), variables)
        telling = [cell.outcome for row in report.rows for cell in _telling_cells(row) if cell and cell.outcome]
        self._telling = {id(outcome) for outcome in telling}
        self._telling_limit = _fair_share(telling, room // 3)
        self._output_limit = _fair_share((cell.outcome for cell in cells if cell.outcome), room * 2 // 3)
        self._text_limit = min(max(room // (len(report.rows) + 1), _SHORTEST_TEXT), LONGEST_TEXT)
        self._texts: dict[tuple[str, int], str] = {}
        self._builds: dict[Build, Build] = {}

    def clean(self, value: T) -> T:
        return cast(T, self._walk(value))

    def _walk(self, value: Any) -> Any:
        if not value:
            return value
        kind = type(value)
        if kind is str:
            return self._text(value, self._text_limit)
        if kind is tuple:
            return tuple(map(self._walk, value))
        if kind is dict:
            return {self._walk(key): self._walk(item) for key, item in sorted(value.items())}
        if kind is Outcome:
            return self._outcome(value)
        if kind is Proof:  # the whole of each is in its own file
            value = replace(value, patch=shorten(value.patch, self._text_limit // 10), stopgap=value.stopgap and "…")
        if kind is Operator and value.script:
            value = replace(value, script=shorten(value.script, self._text_limit // 10))
        if kind is Build:
            return self._build(value)
        return self._fields(value) if isinstance(value, Struct) else value

    def _fields(self, value: Struct) -> Any:
        fields = zip(value.__struct_fields__, astuple(value), strict=True)
        fixed = () if type(value) is Event else _FIXED_FIELDS  # a script can write its own events
        return type(value)(*[item if name in fixed else self._walk(item) for name, item in fields])

    def _build(self, build: Build) -> Build:
        if build not in self._builds:
            self._builds[build] = self._fields(
                replace(build, package=replace(build.package, url=""), newer=(), older=())
            )
        return self._builds[build]

    def _outcome(self, outcome: Outcome) -> Outcome:
        limit = self._telling_limit if id(outcome) in self._telling else self._output_limit
        stdout, stderr = self._text(outcome.stdout, limit), self._text(outcome.stderr, limit)
        return Outcome(code=outcome.code, limit=outcome.limit, seconds=outcome.seconds, stdout=stdout, stderr=stderr)

    def _text(self, text: str, limit: int) -> str:
        known = self._texts.get((text, limit))
        if known is None:
            known = self._texts[text, limit] = self._bounded(text, limit)
        return known

    def _bounded(self, text: str, limit: int) -> str:
        if len(text) <= limit + _OVERLAP:
            return self._redact(terminal_safe(text))
        kept = limit // 3
        head = self._redact(terminal_safe(text[: kept + _OVERLAP]))[:-_OVERLAP]
        tail = self._redact(terminal_safe(text[kept - limit - _OVERLAP :]))[_OVERLAP:]
        return _joined(head, len(text) - limit, tail)
