"""The rows of a project's tests, and the row that sums them up."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.values.axis import Axis, Column, Varied
from harness.values.results import DECIDED, Cell, Row, Status
from harness.verdicts import pins
from harness.verdicts.notes import ranges
from harness.verdicts.pytest_runs import tests_in
from harness.verdicts.story import listed

MOST_TESTS = 200  # that get a search of their own
_MOST_NAMED = 3


def usable(tests: Sequence[Row], columns: Sequence[Column], axis: Axis) -> list[Column]:
    """The newest stretch of these columns on which every test that changes passes, or lies between two passes."""
    stretch: list[Column] = []
    for column in reversed(columns):
        if all(_passes(test, column, axis) for test in tests if test.transitions):
            stretch.insert(0, column)
        elif stretch:
            break
    return stretch


def _passes(test: Row, column: Column, axis: Axis) -> bool:
    def place(cell: Cell) -> int:
        return axis.place(cell.version)

    below = [cell for cell in test.cells if place(cell) <= column.position][-1:]
    above = [cell for cell in test.cells if place(cell) >= column.position][:1]
    return all(cell.verdict == "pass" for cell in below + above)


def pinned(tests: Sequence[Row], columns: Sequence[Column], axis: Axis) -> Column | None:
    """The release to name: the first of the usable ones if they run to the newest, and otherwise the last."""
    stretch = usable(tests, columns, axis) if any(test.transitions for test in tests) else []
    if not stretch:
        return None
    return stretch[0] if stretch[-1] == columns[-1] else stretch[-1]


def with_suites(rows: Sequence[Row], axis: Axis, varied: Varied | None) -> list[Row]:
    """The rows, with each suite and its tests replaced by those worth showing."""
    shown: list[Row] = []
    for row in rows:
        project = row.repro.project
        if project is None or not project.pytest:
            shown.append(row)
        elif project.is_suite:
            tests = [other for other in rows if _is_test_of(other, row)]
            shown += _summed_up(row, tests, axis, varied.package if varied else "torch")
    return shown


def _is_test_of(test: Row, suite: Row) -> bool:
    own, whole = test.repro.project, suite.repro.project
    if not (own and whole and own.is_one_test and test.repro.header == suite.repro.header):
        return False
    seen = (name for cell in suite.cells if cell.outcome for name in tests_in(cell.outcome))
    return replace(own, entry="", tests=(), selection=whole.selection) == whole and own.tests[0] in seen


def _summed_up(suite: Row, tests: Sequence[Row], axis: Axis, subject: str) -> list[Row]:
    """The tests that change, and then the suite. A suite of one test is only that test."""
    ran = [cell for cell in suite.cells if cell.verdict in DECIDED and cell.outcome]
    known = {test for cell in ran if cell.outcome for test in tests_in(cell.outcome) if "::" in test}
    pin = _pin(suite, tests, axis, subject)
    if len(tests) == 1 and len(known) <= 1:
        return [replace(tests[0], answer=f"{tests[0].answer} {pin}".strip())]
    plain = replace(suite, transitions=(), other_changes=(), symptom=None, directed=True, excused=False, notes=())
    if not ran:
        return [plain]
    changing = [test for test in tests if test.transitions]
    failing = [test for test in tests if not test.transitions and any(cell.bad for cell in test.cells)]
    where = ranges({cell.version for cell in ran}, axis.releases)
    too_many = len(tests) >= MOST_TESTS
    why_left_out = "Not searched, for their number" if too_many else "Failing only where torch lacks what it uses"
    sentences = [
        f"Of {len(known)} tests, {len(changing) or 'none'} {'change' if changing[1:] else 'changes'}.",
        _named("Failing wherever it could be run", [test.repro.name for test in failing]),
        _named(why_left_out, _left_out(ran, tests)),
        f"The whole suite ran on {where}.{_beyond(suite, ran[-1])}",
        pin,
    ]
    notes = [f"A test that passes on {where} was not tried on the other releases."]
    partly = len(suite.cells) < len(axis.columns)
    answer = " ".join(filter(None, sentences))
    return [*changing, replace(plain, status=_status(changing, failing), answer=answer, notes=tuple(notes * partly))]


def _pin(suite: Row, tests: Sequence[Row], axis: Axis, subject: str) -> str:
    """Only a release on which the whole suite was run."""
    seen = {cell.version for cell in suite.cells if cell.verdict in DECIDED}
    columns = [column for column in axis.columns if column.release in seen]
    if column := pinned(tests, columns, axis):
        is_open = usable(tests, columns, axis)[-1] == columns[-1]
        return (pins.at_least if is_open else pins.exactly)(subject, column.release)
    return "No release that was tried passes them all." if sum(bool(test.transitions) for test in tests) > 1 else ""


def _left_out(ran: Sequence[Cell], tests: Sequence[Row]) -> list[str]:
    searched = {test.repro.project.tests[0] for test in tests if test.repro.project}
    nodes = (node for cell in ran if cell.outcome for node in cell.outcome.tests or ())
    return sorted({node.id for node in nodes if node.state in ("failed", "running") and "::" in node.id} - searched)


def _beyond(suite: Row, newest: Cell) -> str:
    later = suite.cells[suite.cells.index(newest) + 1 :]
    return f" It could not on {later[0].version}: {(later[0].reason or '').rstrip('.')}." if later else ""


def _named(heading: str, names: Sequence[str]) -> str:
    more = [f"{len(names) - _MOST_NAMED} more"] if len(names) > _MOST_NAMED else []
    return f"{heading}: {listed([*names[:_MOST_NAMED], *more])}." if names else ""


def _status(changing: Sequence[Row], failing: Sequence[Row]) -> Status:
    if any(test.status in ("regression", "always") for test in changing):
        return "regression"
    return "fixed" if changing else "always" if failing else "never"
