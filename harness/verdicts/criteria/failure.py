"""A cell fails where the script does. That depends on the row: the same run may be `unsupported` or the bug itself."""

import re

from harness.values.axis import Axis
from harness.verdicts import absence, devices, matching
from harness.verdicts.cells import Judged, Result, judge_columns
from harness.verdicts.evidence import Evidence
from harness.verdicts.failures import Failure, same_failure, signature_of
from harness.verdicts.readings import Reading


class ByFailure:
    def __init__(self, evidence: Evidence, axis: Axis, *, any_failure: bool = False) -> None:
        self._evidence, self._axis, self._question = evidence, axis, evidence.question
        runs, end = list(evidence.along(axis)), len(axis.releases)
        failed = [(position, run, run.failure) for position, run in runs if run.failure]
        self._reported_at = axis.position(self._question.repro.header.bad)
        self._catching = {each.handler for at, run in runs if at == self._reported_at for each in run.outcome.caught}
        working = (position for position, run in runs if run.clean and not self._caught_as_missing(position, run))
        self._first_clean = min(working, default=end)
        # A script that never works, but once got far enough to fail, has since lost what it needs.
        present = [position for position, run, _ in failed if not run.absent]
        self._removed_after = present[-1] if present and self._first_clean == end else end
        # The reporter had what the script uses, so what looks like a missing feature on that release is the bug.
        self._reported = {failure for position, _, failure in failed if position == self._reported_at}
        self._picked: set[Failure] = set()
        self._pattern = pattern = None if any_failure else self._question.pattern
        if pattern:
            self._picked = {failure for _, _, failure in failed if re.search(pattern, failure.text)}
        elif not any_failure and (bad := axis.position(self._question.bad)) is not None:
            self._picked = {failure for position, _, failure in failed if position == bad}
        self.hunting = bool(pattern or self._picked)
        self._first_picked = min((position for position, _, failure in failed if failure in self._picked), default=end)
        since_working = [(run, failure) for position, run, failure in failed if position > self._first_clean]
        self._hunted_once_working = any(self._hunted(failure) for _, failure in since_working)
        self.regressed = any(not run.absent and not run.removed for run, _ in since_working)
        counted = [run for position, run, _ in failed if self._counts(position, run)]
        self.launch_decides = devices.launch_decides(self._question, counted)

    def cells(self) -> list[Judged]:
        return judge_columns(self._evidence, self._axis, self._result)

    def _hunted(self, failure: Failure) -> bool:
        if not self.hunting or failure in self._picked:
            return True
        if self._pattern and not failure.finding:  # a regex is the way to tell two messages of one line apart
            return False
        return any(same_failure(failure, picked) for picked in self._picked)

    def _not_there_yet(self, position: int, run: Reading) -> bool:
        assert run.failure
        if not run.absent or position > self._first_clean:
            return False
        if self._is_as_reported(position, run.failure):
            return False
        if self.hunting and self._hunted(run.failure):
            return self._hunted_once_working
        return position <= self._removed_after

    def _is_as_reported(self, position: int, failure: Failure) -> bool:
        """Later releases may word it anew. On an earlier one, other words may mean that the feature is not there."""
        is_later = self._reported_at is not None and position > self._reported_at
        return any(
            failure.signature == theirs.signature or (is_later and _is_rewording(failure, theirs))
            for theirs in self._reported
        )

    def _caught_as_missing(self, position: int, run: Reading) -> str:
        """A script that catches everything runs to its end on a release that lacks what the reporter's had."""
        if self._reported_at is None or position >= self._reported_at:
            return ""
        errors = (each.raised for each in run.outcome.caught if each.handler not in self._catching)
        missing = next(filter(absence.lacks_name, errors), None)
        return signature_of(missing) if missing else ""

    def _counts(self, position: int, run: Reading) -> bool:
        return bool(run.failure and not self._not_there_yet(position, run) and self._hunted(run.failure))

    def _result(self, position: int, run: Reading) -> Result:
        failure = run.failure
        if failure is None and (missing := self._caught_as_missing(position, run)):
            return Result("unsupported", f"the script catches {missing}")
        if failure is None:
            blind = devices.blind_spot(self._question, run, launch_decides=self.launch_decides)
            return Result("inconclusive" if blind else "pass", blind)
        if self._counts(position, run):
            return Result("fail", failure=failure)
        if self._is_new_check(position, run, failure):
            return Result("pass", f"it raises {failure.signature}")
        if self._not_there_yet(position, run):
            return Result("unsupported", failure.signature)
        if run.removed:
            return Result("unsupported", f"it has removed what the script uses: {failure.signature}")
        reason = f"it fails in another way than the one being hunted: {failure.signature}"
        return Result("inconclusive", reason, other=True)

    def _is_new_check(self, position: int, run: Reading, failure: Failure) -> bool:
        """A crash or a hang that became a proper error, at the same line, is fixed."""
        cured = [picked for picked in self._picked if picked.kind in ("signal", "hang") and picked.line == failure.line]
        proper = failure.raised is not None and not failure.is_crash and not absence.by_own_check(failure.raised)
        return bool(cured) and position > self._first_picked and proper and not run.removed


def _is_rewording(one: Failure, other: Failure) -> bool:
    return same_failure(one, other) and not matching.lack_other_names(one.signature, other.signature)
