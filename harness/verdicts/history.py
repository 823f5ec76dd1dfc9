"""A row's cells, from the criterion that fits it, and then release by release."""

import itertools

from msgspec import Struct

from harness.values.axis import Axis
from harness.values.results import Change
from harness.verdicts import absence, luck
from harness.verdicts.cells import Judged
from harness.verdicts.criteria import cost, output
from harness.verdicts.criteria.failure import ByFailure
from harness.verdicts.criteria.symptom import by_symptom
from harness.verdicts.evidence import Evidence
from harness.verdicts.failures import same_failure
from harness.verdicts.mistakes import may_be_past_the_symptom, mistake_in
from harness.verdicts.noise import Noise

MOST_SLOW_RELEASES = 2
MOST_OUT_OF_MEMORY = 5

Edge = tuple[Judged, Judged]


class History(Struct, frozen=True, kw_only=True):
    axis: Axis
    cells: list[Judged]  # every column that was run or tried
    releases: list[Judged]  # the one cell that speaks for each decided release
    launch_decides: bool
    hunting: bool  # the user or the report said which bug it is
    noise: Noise | None  # where outputs are compared
    broken: str | None  # what is wrong with the script itself
    reported: int | None  # the position of the release on which the bug was seen
    compares_results: bool = False  # the symptom is that two printed results differ
    wrong_here: str = ""  # the output that is followed in place of the pasted one

    @property
    def by_output(self) -> bool:
        return self.noise is not None

    @property
    def edges(self) -> list[Edge]:
        return [(before, after) for before, after in itertools.pairwise(self.releases) if differ(before, after)]

    @property
    def seen(self) -> bool:
        return any(cell.bad for cell in self.releases)

    @property
    def has_gone(self) -> bool:
        """The failure showed, and the newest release decided is without it."""
        return self.seen and not self.releases[-1].bad

    @property
    def bad_positions(self) -> set[int]:
        return {cell.position for cell in self.releases if cell.bad}

    @property
    def before_the_decided(self) -> Judged | None:
        """The last cell before the first decided release, of which there must be one."""
        return next((cell for cell in reversed(self.cells) if cell.position < self.releases[0].position), None)

    @property
    def runs_where_reported(self) -> bool:
        return _runs_at(self.reported, self.releases)

    @property
    def too_slow_to_search(self) -> bool:
        """Each release that is too slow for the limit costs three times the limit, and decides nothing."""
        return sum(cell.shown.too_slow and not cell.decided for cell in self.cells) >= MOST_SLOW_RELEASES

    @property
    def too_large_to_search(self) -> bool:
        """The releases are tried far apart, so it is the script that needs more memory than there is."""
        stopped = sum(cell.shown.outcome.limit == "memory" and not cell.decided for cell in self.cells)
        return stopped >= MOST_OUT_OF_MEMORY and not any(cell.shown.clean for cell in self.cells)

    @property
    def hangs_instead(self) -> bool:
        """Each release that hangs in place of the symptom costs the whole limit, and decides nothing."""
        hung = (cell for cell in self.cells if cell.shown.failure and cell.shown.failure.kind == "hang")
        return sum(not cell.decided for cell in hung) >= MOST_SLOW_RELEASES


def _runs_at(position: int | None, cells: list[Judged]) -> bool:
    return any(cell.position == position and cell.verdict == "pass" for cell in cells)


def differ(before: Judged, after: Judged) -> bool:
    if before.bad != after.bad:
        return True
    if before.hunted and after.hunted:
        return False
    # Undefined behaviour shows in many ways, but an error that is raised in every run is not one of them.
    if "flaky" in (before.verdict, after.verdict) and not (_always_refuses(before) or _always_refuses(after)):
        return False
    if before.output != after.output and all(failure.kind == "output" for failure in before.failures + after.failures):
        return True
    if before.bad and after.shown.removed and not before.shown.removed:
        return True
    if before.crashes != after.crashes:
        return True
    pairs = itertools.product(set(before.failures), set(after.failures))
    return before.bad and not any(same_failure(a, b) and a.is_crash == b.is_crash for a, b in pairs)


def _always_refuses(cell: Judged) -> bool:
    first = cell.failures[0]
    steady = cell.verdict == "fail" and all(same_failure(first, failure) for failure in cell.failures)
    return steady and not is_plainly_a_bug(cell)


def is_plainly_a_bug(cell: Judged) -> bool:
    """An ordinary exception may as well be a check that was added. A crash, a hang or a failed assert may not."""
    failure = cell.failures[0]
    return failure.raised is None or failure.is_crash or absence.by_own_check(failure.raised)


def kind_of(before: Judged, after: Judged) -> Change:
    if before.bad == after.bad:
        return "changed"
    return "introduced" if after.bad else "fixed"


def judge(evidence: Evidence, axis: Axis, *, any_change: bool = False) -> History:
    """With `any_change`, it sets aside all that says which bug to follow."""
    question, noise, compares_results, wrong_here = evidence.question, None, False, ""
    reported = axis.position(question.reported_release)
    if question.symptom and not any_change:
        criterion = by_symptom(evidence, axis, question.symptom)
        cells, hunting, launch_decides = criterion.cells(), True, criterion.launch_decides
        compares_results, wrong_here = criterion.compares_results, criterion.wrong_here
    else:
        by_failure = ByFailure(evidence, axis, any_failure=any_change)
        cells, hunting, launch_decides = by_failure.cells(), by_failure.hunting, by_failure.launch_decides
        # A failure that the reporter met is how the script shows their bug, and one that they did not meet is not.
        met = question.repro.topic != "output" and any(cell.position == reported and cell.bad for cell in cells)
        ran_for_them = [_runs_at(position, cells) for position in axis.around(question.reported_release)]
        is_incidental = question.repro.topic == "output" or (bool(ran_for_them) and all(ran_for_them))
        by_failing = met or (by_failure.regressed and not is_incidental)
        if question.ratio:
            cells = cost.cells(evidence, cells, question.ratio)
        elif not hunting and question.repro.topic != "error" and output.applies(evidence, cells, by_failing=by_failing):
            noise = output.noise_in(evidence, cells)
            cells = output.cells(evidence, axis, cells, noise, None if any_change else question.good_release)
    cells = luck.without_other_forms(luck.without_lucky_passes(evidence, cells))
    by_release = itertools.groupby((cell for cell in cells if cell.decided), lambda cell: cell.position)
    # A release that was only given as bad says nothing of whether what stops the script there is the bug.
    named = bool(question.symptom or question.pattern) and not any_change
    excused = any(cell.bad and (named or not cell.shown.lack) for cell in cells) and hunting
    if question.symptom and may_be_past_the_symptom(question.symptom, cells):
        excused = True
    return History(
        axis=axis,
        cells=cells,
        releases=[max(same_release, key=lambda cell: cell.bad) for _, same_release in by_release],
        launch_decides=launch_decides,
        hunting=hunting,
        noise=noise,
        reported=reported,
        compares_results=compares_results,
        wrong_here=wrong_here,
        broken=None if excused else mistake_in(cells, axis),
    )
