"""A cell as a criterion returns it, and how one is chosen where a column was run on several devices."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from harness.values.axis import Axis, Column
from harness.values.devices import KERNELS, DeviceMode
from harness.values.results import BAD, DECIDED, Verdict
from harness.verdicts.caught import View, as_it_ran
from harness.verdicts.evidence import Evidence
from harness.verdicts.failures import Failure
from harness.verdicts.readings import Reading


class Result(Struct, frozen=True):
    """What a criterion makes of one run."""

    verdict: Verdict
    reason: str | None = None
    failure: Failure | None = None
    other: bool = False  # it is undecided because something else happens


class Judged(Struct, frozen=True):
    """A cell, with what later steps need to know about it."""

    column: Column
    runs: list[Reading]
    shown: Reading
    verdict: Verdict
    reason: str | None = None
    failures: list[Failure] = []  # one for each run that failed in the way being hunted
    output: int = 0  # equal along a stretch of releases that print the same
    cost: float | None = None  # its time or memory, where a rise in that is hunted
    other_failure: bool = False
    hunted: bool = False  # any failure here is the report's one symptom, however it is worded

    @property
    def python(self) -> str | None:
        """Such as "3.7", if it ran."""
        info = self.shown.observation.info
        return ".".join(info.python.split(".")[:2]) if info else None

    @property
    def position(self) -> int:
        return self.column.position

    @property
    def mode(self) -> DeviceMode:
        return self.shown.run.mode

    @property
    def decided(self) -> bool:
        return self.verdict in DECIDED

    @property
    def bad(self) -> bool:
        return self.verdict in BAD

    @property
    def crashes(self) -> bool:
        """In any run. A fault in memory may let the others go on to an ordinary error."""
        return any(failure.is_crash for failure in self.failures)


def judge_columns(
    evidence: Evidence,
    axis: Axis,
    judge: Callable[[int, Reading], Result],
    *,
    hunting: bool = False,
    view: View = as_it_ran,
) -> list[Judged]:
    """A cell for each column that was run or tried, from the first device that decides it."""
    cells = []
    for column in axis.columns:
        by_mode = ([*map(view, evidence.runs(column.environment, mode))] for mode in evidence.modes)
        tried = [replace(_cell(column, runs, judge), hunted=hunting) for runs in by_mode if runs]
        if tried:
            cells.append(next((cell for cell in tried if cell.decided), None) or _most_telling(tried))
    return cells


def _cell(column: Column, runs: list[Reading], judge: Callable[[int, Reading], Result]) -> Judged:
    results = [
        (run, Result(run.undecided, run.reason) if run.undecided else judge(column.position, run)) for run in runs
    ]
    failed = [(run, result.failure) for run, result in results if result.failure]
    failed.sort(key=lambda each: not each[1].is_crash)
    passed = [(run, result) for run, result in results if result.verdict == "pass"]
    clean = passed or [(run, result) for run, result in results if run.clean and not result.failure]
    if failed:
        reason = f"{len(failed)} of {len(runs)} runs failed" if clean else None
        return Judged(column, runs, failed[0][0], "flaky" if clean else "fail", reason, [f for _, f in failed])
    # An error that only some runs raise, as with random inputs, is not what the release does in the bug's place.
    shown, result = next((each for each in passed if not each[1].reason), (clean or results)[0])
    return Judged(column, runs, shown, result.verdict, result.reason, other_failure=result.other)


def _most_telling(tried: list[Judged]) -> Judged:
    """Of undecided attempts: one that says more than "can't tell", else the best that ran, with the others' reasons."""
    best = max(tried, key=lambda cell: (cell.verdict != "inconclusive", cell.shown.ran, cell.mode == KERNELS))
    if best.verdict != "inconclusive":
        return best
    not_run = [cell.reason for cell in tried if cell is not best and not cell.shown.ran]
    return replace(best, reason="; ".join(filter(None, dict.fromkeys([best.reason, *not_run]))))
