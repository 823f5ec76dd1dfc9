"""What is common to every kind of symptom."""

from collections.abc import Iterable
from functools import cached_property

from harness.values.axis import Axis
from harness.values.observation import Raised
from harness.values.repro import Symptom
from harness.verdicts import absence, caught, devices, matching
from harness.verdicts.cells import Judged, Result, judge_columns
from harness.verdicts.evidence import Evidence
from harness.verdicts.failures import Failure, same_failure, without_incidentals
from harness.verdicts.readings import Reading


class BySymptom:
    """Judges the cells of a row. `examples` are the runs that are most like the report."""

    def __init__(self, evidence: Evidence, axis: Axis, symptom: Symptom, view: caught.View = caught.as_it_ran) -> None:
        self._evidence, self._axis, self._symptom, self._view = evidence, axis, symptom, view
        self._reported = axis.around(evidence.question.reported_release)
        viewed = ((position, view(run)) for position, run in evidence.along(axis))
        self._runs = [(position, run) for position, run in viewed if not run.undecided]

    def through_handlers(self) -> "BySymptom":
        """The same criterion, for which an error that the script catches is a failure like any other."""
        if not (self._examples and any(run.outcome.caught for _, run in self._runs)):
            return self
        model = min((run for _, run in self._examples), key=lambda run: len(run.outcome.caught))
        view = caught.beside(model, self._likeness_of_error, self._evidence.traits)
        return type(self)(self._evidence, self._axis, self._symptom, view)

    def _likeness_of_error(self, raised: Raised) -> float:
        return 0.0

    def _likeness(self, run: Reading) -> float:
        """How well a run matches the report by itself, from 0 to 1."""
        raise NotImplementedError

    def _is_exact(self, run: Reading) -> bool:
        """Among runs that are like the report, whether this one can stand for it."""
        return True

    def _shows(self, position: int, run: Reading) -> bool:
        return self._likeness(run) >= matching.ALIKE

    def _without_symptom(self, position: int, run: Reading) -> Result:
        """For a run that reached its end."""
        return Result("pass")

    def _may_be_luck(self, position: int) -> str:
        """Why a run that reached its end here may have the bug all the same."""
        return ""

    def _is_cure(self, position: int, run: Reading, failure: Failure) -> bool:
        """Whether this other failure is what the script ought to get in place of the symptom."""
        return False

    @cached_property
    def _examples(self) -> list[tuple[int, Reading]]:
        scored = [(self._likeness(run), position, run) for position, run in self._runs]
        alike = [entry for entry in scored if entry[0] >= matching.ALIKE]
        alike = [entry for entry in alike if entry[1] in self._reported] or alike
        best = max((score for score, _, _ in alike), default=0)
        examples = [(position, run) for score, position, run in alike if score == best]
        return [(position, run) for position, run in examples if self._is_exact(run)] or examples

    @cached_property
    def _failures(self) -> set[Failure]:
        return {run.failure for _, run in self._examples if run.failure}

    @cached_property
    def _showing(self) -> list[tuple[int, Reading]]:
        return [(position, run) for position, run in self._runs if self._shows(position, run)]

    @cached_property
    def launch_decides(self) -> bool:
        return devices.launch_decides(self._evidence.question, [run for _, run in self._showing if run.failure])

    def _after_symptom(self, position: int) -> bool:
        return bool(self._showing) and position > self._showing[0][0]

    def cells(self) -> list[Judged]:
        return judge_columns(self._evidence, self._axis, self._result, hunting=True, view=self._view)

    def _result(self, position: int, run: Reading) -> Result:
        failure = run.failure
        if self._shows(position, run):
            return Result("fail", failure=self._as_failure(run))
        if failure is None or self._comes_after_it(failure):
            blind = devices.blind_spot(self._evidence.question, run, launch_decides=self.launch_decides)
            doubt = blind or self._may_be_luck(position)
            return Result("inconclusive", doubt) if doubt else self._without_symptom(position, run)
        is_past_it = bool(self._failures) and all(example.stops_before(failure) for example in self._failures)
        if is_past_it and not (self._symptom.kind == "crash" and failure.is_mishap):
            if self._likeness(run) >= matching.ALIKE and self._is_exact(run):
                return Result("inconclusive", f"the reported error comes later, at line {failure.line}", other=True)
            past = "does not crash" if self._symptom.kind == "crash" else "gets past the reported failure"
            return Result("pass", f"it {past}, and then: {failure.signature}")
        if run.removed and self._after_symptom(position):
            return Result("unsupported", f"it has removed what the script uses: {failure.signature}")
        if self._is_cured(position, run):
            return Result("pass", f"it raises {failure.signature}")
        if run.absent and not self._after_symptom(position):
            return Result("unsupported", failure.signature)
        if self._stops_early(failure):
            return Result("inconclusive", f"it stops earlier, at line {failure.line}: {failure.signature}", other=True)
        return Result("inconclusive", f"it fails in another way than the reported one: {failure.signature}", other=True)

    def _is_cured(self, position: int, run: Reading) -> bool:
        """A want of set-up is never the cure, and neither is a removal."""
        if run.failure is None or run.lack or run.removed:
            return False
        return self._is_cure(position, run, run.failure)

    def _comes_after_it(self, failure: Failure) -> bool:
        """Whether the runs that print or warn as reported go on to this same failure, so that it is no cure."""
        return self._symptom.kind in ("output", "warning") and any_same(failure, self._failures)

    @property
    def compares_results(self) -> bool:
        """Whether the symptom is that two printed results differ."""
        return False

    @property
    def wrong_here(self) -> str:
        """The output that is followed in place of a pasted one which no release prints."""
        return ""

    def _as_failure(self, run: Reading) -> Failure:
        return run.failure or Failure("output", without_incidentals(self._symptom.text))

    def _stops_early(self, failure: Failure) -> bool:
        """Where the symptom comes from calling an object, making that object is part of the same step."""
        traits = self._evidence.traits
        places = [example.place for example in self._failures] or [traits.last_step]
        makers = {line for place in places if place for line in traits.made_at.get(place[-1], ())}
        return all(failure.is_before(place) for place in places) and failure.line not in makers

    def _is_new_check(self, position: int, run: Reading, failure: Failure) -> bool:
        """A proper error where the symptom would have been. Before the symptom, a missing feature looks the same."""
        raised = failure.raised
        if raised is None or failure.is_crash or absence.by_own_check(raised):
            return False
        is_a_refusal = not run.absent or self._after_symptom(position) or failure.signature in self._later_errors
        return not failure.is_mishap and not self._stops_early(failure) and is_a_refusal

    @cached_property
    def _later_errors(self) -> set[str]:
        """Where one of these also comes before the symptom, it is the check that was lost and then put back."""
        later = (run for position, run in self._runs if self._after_symptom(position) and not run.removed)
        return {run.failure.signature for run in later if run.failure}


def any_same(failure: Failure | None, others: Iterable[Failure]) -> bool:
    return failure is not None and any(same_failure(failure, other) for other in others)
