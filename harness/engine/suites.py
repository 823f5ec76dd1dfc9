"""A project's tests: the whole suite on a few releases, and then a search for each test that fails on one of them."""

from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from harness.engine.grouping import shares
from harness.engine.observer import Observer
from harness.engine.row_search import RowSearch
from harness.repro.project import one_test
from harness.repro.traits import workload_of
from harness.search.goal import Goal
from harness.search.surveys import next_surveys
from harness.store import Store
from harness.values.axis import Axis
from harness.values.runs import Run
from harness.verdicts import suites
from harness.verdicts.evidence import Evidence
from harness.verdicts.pytest_runs import file_of, tests_in
from harness.verdicts.readings import read
from harness.verdicts.rows import row


class Survey(RowSearch):
    def __init__(self, evidence: Evidence, axis: Axis, goal: Goal) -> None:
        super().__init__(evidence, axis, goal)
        self.also: set[int] = set()

    def wants(self, cached: Collection[str]) -> list[Run]:
        columns = next_surveys(self.evidence, self.history, self.goal, self.also)
        return [run for column in columns for run in self.evidence.missing(column.environment, self.evidence.modes[0])]


def search_suite(
    survey: Survey, observer: Observer, store: Store, search: Callable[[Sequence[RowSearch]], None]
) -> list[RowSearch]:
    """Returns the tests' searches, finished. The release that they point to for a pin gets the whole suite too."""
    while True:
        search([survey])
        tests = [_search_of(test, survey, observer, store) for test in _failing(survey)]
        tests = [test for test in tests if _is_in_question(test) or len(tests) == 1][: suites.MOST_TESTS]
        if tests:
            search(tests)
        rows = [row(test.evidence, survey.axis) for test in tests]
        pin = suites.pinned(rows, survey.goal.columns, survey.axis)
        if pin is None or pin.position in {*survey.also, *(cell.position for cell in survey.history.cells)}:
            return tests
        survey.also.add(pin.position)


def _failing(survey: Survey) -> list[str]:
    """Those that fail on the newest releases first. A suite's only test is always wanted."""
    outcomes = [cell.shown.outcome for cell in reversed(survey.history.cells)]
    known = list(dict.fromkeys(test for outcome in outcomes for test in tests_in(outcome)))
    files = {file_of(test) for test in known if "::" in test}
    known = [test for test in known if test not in files]
    failed = []
    for outcome in outcomes:
        nodes = {node.id for node in outcome.tests or () if node.state in ("failed", "running")}
        folders = tuple(f"{node}/".lstrip("/") for node in nodes if "::" not in node)
        failed += [test for test in known if test in nodes or f"{file_of(test)}/".startswith(folders)]
    return known if len(known) == 1 else list(dict.fromkeys(failed))


def _search_of(test: str, survey: Survey, observer: Observer, store: Store) -> RowSearch:
    """It starts from the test's share of each run of the whole suite."""
    question = replace(survey.evidence.question, repro=one_test(survey.evidence.question.repro, test))
    workload = workload_of(question.repro, sandbox=question.sandbox)
    evidence = Evidence(question, workload, observer.stored(workload))
    for cell in survey.history.cells:
        made = shares(cell.shown.observation, evidence.missing(cell.column.environment, cell.mode, process="quick"))
        store.add(made)
        for observation in made:
            evidence.add(read(observation, workload.traits))
    return RowSearch(evidence, survey.axis, replace(survey.goal, landmarks_only=len(survey.history.cells) > 1))


def _is_in_question(test: RowSearch) -> bool:
    """Not if it passes on the newer releases, and the older ones only lack what it uses."""
    history = test.history
    untold = any(cell.shown.failure for cell in history.cells) and not history.releases
    return history.seen or untold or test.evidence.modes[0].device != "cpu"
