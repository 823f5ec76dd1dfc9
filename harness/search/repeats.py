"""How often, and in which kinds of process, a cell is run."""

from collections.abc import Sequence

from harness.values.runs import Process, Run
from harness.verdicts import absence, confidence
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge

SPARE_SECONDS = 0.5  # what the search may spend on each release to notice a failure that comes and goes
MOST_SPARE_RUNS = 8
MOST_OTHER_SEEDS = 20
SLOW_SECONDS = 2.0  # beside which the teardown costs little
EDGE_SECONDS = 3.0  # and on each side of a transition
MOST_EDGE_RUNS_IN_A_MATRIX = 5
PLAIN_RUNS_FOR_A_RATE = 10
TIMED_RUNS = 5
INTERLEAVED_RUNS = 3
WEIGHED_RUNS = 3


def fitting(cell: Judged, seconds: float, *, least: int, most: int) -> int:
    """As the first run was, unless any has met the time limit."""
    first = next((run for run in cell.runs if run.outcome.limit == "time"), cell.runs[0]).outcome
    return max(least, min(most, int(seconds / max(first.seconds + first.import_seconds, 1e-3))))


def up_to(count: int, evidence: Evidence, cell: Judged, process: Process | None = None) -> list[Run]:
    return evidence.missing(cell.column.environment, cell.mode, count, process=process)


def for_cell(evidence: Evidence, cell: Judged, rate: float | None, *, thorough: bool) -> list[Run]:
    """The runs to make before this cell's verdict steers the search. `rate` is that of a flaky failure in its row."""
    if not cell.decided:
        return _other_seeds(evidence, cell) if thorough else []
    if evidence.question.slower_than:
        return up_to(TIMED_RUNS, evidence, cell)
    if evidence.question.larger_than:
        return up_to(1, evidence, cell)
    count = 1
    if rate is not None and evidence.process == "plain":  # slow, so only the edges get the full number
        count = PLAIN_RUNS_FOR_A_RATE if cell.bad else min(PLAIN_RUNS_FOR_A_RATE, confidence.runs_to_see(rate))
    elif rate is not None:
        count = confidence.RUNS_FOR_A_RATE if cell.bad else confidence.runs_needed(rate)
    elif thorough:
        count = fitting(cell, SPARE_SECONDS, least=_least_seeds(evidence, cell), most=MOST_SPARE_RUNS)
    is_enough = count == 1 and any(run.run.process == "whole" for run in cell.runs)
    runs = [] if is_enough else up_to(count, evidence, cell)
    is_checked = thorough or cell.column.release == evidence.question.repro.header.bad
    if is_checked and _wants_teardown(evidence, cell):
        runs += up_to(1, evidence, cell, "whole")
    return runs


def _least_seeds(evidence: Evidence, cell: Judged) -> int:
    """On a busy machine no repeat may fit, and a check on random inputs would rest on one draw."""
    is_quick = cell.shown.outcome.seconds < SLOW_SECONDS
    return 2 if _draws_at_our_seed(evidence) and evidence.traits.checks and is_quick and not cell.bad else 1


def _draws_at_our_seed(evidence: Evidence) -> bool:
    return evidence.traits.uses_random and not evidence.traits.seeds


def _other_seeds(evidence: Evidence, cell: Judged) -> list[Run]:
    """A check on the way to the bug may hold for only some random inputs, as a tight tolerance does."""
    raised = cell.shown.outcome.raised
    if not (_draws_at_our_seed(evidence) and cell.other_failure and raised and absence.by_own_check(raised)):
        return []
    return up_to(fitting(cell, EDGE_SECONDS, least=1, most=MOST_OTHER_SEEDS), evidence, cell)


def first_process(evidence: Evidence, cells: Sequence[Judged], *, thorough: bool) -> Process:
    """A slow script that will need a run with torch's teardown anyway starts with that one, and is spared the other."""
    slow = (cell for cell in cells if cell.shown.outcome.seconds > SLOW_SECONDS)
    if thorough and evidence.process == "quick" and any(_wants_teardown(evidence, cell) for cell in slow):
        return "whole"
    return evidence.process


def _wants_teardown(evidence: Evidence, cell: Judged) -> bool:
    """A clean run in a fork, of a bug that may come at exit."""
    symptom = evidence.question.symptom
    may_be_at_exit = symptom is None or symptom.kind in ("crash", "hang", "warning")
    return may_be_at_exit and cell.shown.clean and not cell.shown.outcome.import_seconds


def for_edge(evidence: Evidence, edge: Edge, rate: float | None, *, careful: bool, thorough: bool) -> list[Run]:
    """The repeats of both sides of a transition."""
    if evidence.question.slower_than:
        behind = min(edge, key=lambda cell: len(cell.runs))
        return up_to(TIMED_RUNS + INTERLEAVED_RUNS, evidence, behind)[:1]
    if evidence.question.larger_than:
        return [run for cell in edge for run in up_to(WEIGHED_RUNS, evidence, cell)]
    most = 2  # a matrix of a few far-apart releases only brackets a change
    if careful:
        most = confidence.RUNS_FOR_A_RATE if thorough else MOST_EDGE_RUNS_IN_A_MATRIX
    runs = []
    for cell in edge:
        is_confirmed = careful and evidence.question.symptom and evidence.process != "plain"  # by a plain run
        count = fitting(cell, EDGE_SECONDS, least=1 if cell.shown.outcome.limit or is_confirmed else 2, most=most)
        if rate is not None and evidence.process == "plain" and not cell.bad:
            count = min(confidence.RUNS_FOR_A_RATE, confidence.runs_to_see(rate))
        runs += up_to(count, evidence, cell)
    return runs
