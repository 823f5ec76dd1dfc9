"""A fault in memory need not crash. Whether it does may turn on where other packages happen to lie in memory."""

import itertools

from msgspec.structs import replace

from harness.verdicts import matching
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.readings import Reading


def crashes_by_chance(cell: Judged) -> bool:
    return cell.verdict == "flaky" and all(failure.kind == "signal" for failure in cell.failures)


def faults_now_and_then(cell: Judged) -> bool:
    """Whether the other runs end well or in an ordinary error."""
    return 0 < sum(failure.is_fault_in_memory for failure in cell.failures) < len(cell.runs)


def runs_unchecked(cell: Judged) -> bool:
    """It passes, and no error of torch's has taken the crash's place."""
    return cell.verdict == "pass" and cell.shown.clean and not cell.reason


def may_be_only_hidden(before: Judged, after: Judged) -> bool:
    return (crashes_by_chance(before) and runs_unchecked(after)) or _has_no_new_error(before, after)


def _has_no_new_error(before: Judged, after: Judged) -> bool:
    """Random inputs may be refused in most runs, and get as far as the crash in only a few."""
    refusals = {run.failure.signature for run in before.runs if run.failure and not run.failure.is_crash}
    error = after.shown.failure
    if not (before.crashes and after.verdict == "pass" and error):
        return False
    return any(matching.likeness(refusal, error.signature) >= matching.ALIKE for refusal in refusals)


def without_lucky_passes(evidence: Evidence, cells: list[Judged]) -> list[Judged]:
    """If a control crashes on a release that passed, the passes of its whole stretch prove nothing."""
    if evidence.question.varied or not any(map(crashes_by_chance, cells)):
        return cells
    reasons: dict[str, str] = {}
    for unchecked, group in itertools.groupby((cell for cell in cells if cell.decided), runs_unchecked):
        if not unchecked:
            continue
        stretch = list(group)
        if witness := next((cell for cell in stretch if _crashes_in_a_control(evidence, cell)), None):
            reason = (
                f"a fault in memory need not crash, and {witness.column.id} does crash"
                " with other versions of Python or of the packages beside it"
            )
            reasons |= {cell.column.id: reason for cell in stretch}
    return [
        replace(cell, verdict="inconclusive", reason=reasons[cell.column.id], other_failure=True)
        if cell.column.id in reasons
        else cell
        for cell in cells
    ]


def without_other_forms(cells: list[Judged]) -> list[Judged]:
    """Where a flaky error takes several forms at one line, a release that has only the others has not passed."""
    flaky = [cell for cell in cells if cell.verdict == "flaky" and cell.hunted]
    lines = {failure.line for cell in flaky for failure in cell.failures if failure.raised and failure.line}
    if not any(len(_failing_at(lines, cell)) > len(cell.failures) for cell in flaky):
        return cells
    return [_unless_it_fails_otherwise(cell, lines) for cell in cells]


def _unless_it_fails_otherwise(cell: Judged, lines: set[int]) -> Judged:
    """An error in every run is no luck, and may be the fix."""
    failing = _failing_at(lines, cell)
    if cell.verdict != "pass" or not failing or not cell.shown.clean:
        return cell
    reason = f"{len(failing)} of {len(cell.runs)} runs fail in another way at the line of the reported failure"
    return replace(cell, verdict="inconclusive", reason=reason, shown=failing[0], other_failure=True)


def _failing_at(lines: set[int], cell: Judged) -> list[Reading]:
    return [run for run in cell.runs if run.failure and run.failure.line in lines]


def _crashes_in_a_control(evidence: Evidence, cell: Judged) -> bool:
    """Only now and then: a package that crashes every run may well be the cause."""
    for runs in evidence.by_environment(cell.column.build, cell.mode):
        crashes = [run for run in runs if run.failure and run.failure.kind == "signal"]
        if crashes and any(run.clean for run in runs) and _versions(crashes[0]) != _versions(cell.shown):
            return True
    return False


def _versions(run: Reading) -> tuple[str, dict[str, str]] | None:
    """A graft is another environment too, but has the same."""
    info = run.observation.info
    return (info.python, info.packages) if info else None
