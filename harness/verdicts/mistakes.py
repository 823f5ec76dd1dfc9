"""The script's own mistakes, which no release of torch is to blame for."""

import itertools

from harness.knowledge import messages
from harness.values.axis import Axis
from harness.values.repro import Symptom
from harness.verdicts import absence
from harness.verdicts.cells import Judged
from harness.verdicts.failures import Failure, same_failure, without_incidentals
from harness.verdicts.readings import Reading

RELEASES_TO_CALL_A_TYPO = 5


def mistake_in(cells: list[Judged], axis: Axis) -> str | None:
    """What is wrong with the script or its set-up, once enough releases agree on it and none gets past it."""
    ran = [cell.shown for cell in cells if cell.shown.ran]
    failures = [run.failure for run in ran if run.failure]
    tried = {cell.column.id for cell in cells}
    if not ran or len(failures) < len(ran) or axis.columns[-1].id not in tried:
        return None
    for run in reversed(ran):
        if run.failure and run.lack:
            stop = run.failure
            if not any(_gets_past(other, stop) for other in ran):
                return f"{_located(stop)}. {run.lack.advice}"
    return _located(failures[-1]) if _is_typo(failures, tried, axis) else None


def _gets_past(run: Reading, stop: Failure) -> bool:
    if run.lack or run.failure is None:
        return not run.lack
    return stop.stops_before(run.failure) if run.absent else not run.failure.stops_before(stop)


def may_be_past_the_symptom(symptom: Symptom, cells: list[Judged]) -> bool:
    """Whether what some release lacks may be only what the script meets once the bug is out of its way."""
    errors = [cell.shown.outcome.raised for cell in cells if cell.shown.outcome.raised]
    if symptom.kind == "crash":  # a check that the folder to save into is there
        return any(messages.MISSING_FOLDER.found_in(raised.message) for raised in errors)
    return symptom.kind == "exception" and any(map(absence.is_undefined_name, errors))


def _is_typo(failures: list[Failure], tried: set[str], axis: Axis) -> bool:
    """A name that torch lacks may have come and gone, so it is looked for all along the history."""
    indexes = [index for index, column in enumerate(axis.columns) if column.id in tried]
    widest = max(high - low for low, high in itertools.pairwise([-1, *indexes, len(axis.columns)]))
    return (
        len(failures) >= RELEASES_TO_CALL_A_TYPO
        and widest <= max(1, len(axis.columns) / 3)
        and axis.columns[0].id in tried
        and all(f.raised and absence.lacks_name(f.raised) and same_failure(f, failures[-1]) for f in failures)
    )


def _located(failure: Failure) -> str:
    if failure.kind == "exit":
        last_words = failure.text.strip().rpartition("\n")[2]
        return f"{failure.signature} ({without_incidentals(last_words)})"
    return f"{failure.signature} (line {failure.line})"
