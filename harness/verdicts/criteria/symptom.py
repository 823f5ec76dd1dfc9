"""A cell fails where the symptom of the report shows, and passes where the script got past the place of it."""

import itertools
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from harness.knowledge import messages
from harness.values.axis import Axis
from harness.values.observation import Raised
from harness.values.repro import Symptom
from harness.verdicts import absence, caught, devices, matching, side_by_side
from harness.verdicts.cells import Judged, Result, judge_columns
from harness.verdicts.evidence import Evidence
from harness.verdicts.failures import Failure, same_failure, without_incidentals
from harness.verdicts.printing import Line, lines_of, quote, warnings_in
from harness.verdicts.readings import Reading

_LONGEST_OUTPUT = 150  # characters, in a reason
_RAISE_FOR_OTHERS = ("torch/_dynamo/exc.py", "torch/_dynamo/eval_frame.py")  # every graph break ends in one of these


class BySymptom:
    """What is common to every kind of symptom. `examples` are the runs that are most like the report."""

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

    def _has_every_word(self, run: Reading) -> bool:
        """Of the reported message. A script may go on to provoke one that is only much like it."""
        return True

    def _shows(self, position: int, run: Reading) -> bool:
        return self._likeness(run) >= matching.ALIKE

    def _without_symptom(self, run: Reading) -> Result:
        """For a run that reached its end."""
        return Result("pass")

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
        return [(position, run) for position, run in examples if self._has_every_word(run)] or examples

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
            return Result("inconclusive", blind) if blind else self._without_symptom(run)
        if self._failures and all(example.stops_before(failure) for example in self._failures):
            if self._likeness(run) >= matching.ALIKE and self._has_every_word(run):
                return Result("inconclusive", f"the reported error comes later, at line {failure.line}", other=True)
            return Result("pass", f"it gets past the reported failure, and then: {failure.signature}")
        if run.removed and self._after_symptom(position):
            return Result("unsupported", f"it has removed what the script uses: {failure.signature}")
        if not run.lack and not run.removed and self._is_cure(position, run, failure):
            return Result("pass", f"it raises {failure.signature}")
        if run.absent and not self._after_symptom(position):
            return Result("unsupported", failure.signature)
        if self._stops_early(failure):
            return Result("inconclusive", f"it stops earlier, at line {failure.line}: {failure.signature}", other=True)
        return Result("inconclusive", f"it fails in another way than the reported one: {failure.signature}", other=True)

    def _comes_after_it(self, failure: Failure) -> bool:
        """Whether the runs that print or warn as reported go on to this same failure, so that it is no cure."""
        return self._symptom.kind in ("output", "warning") and _any_same(failure, self._failures)

    @property
    def compares_results(self) -> bool:
        """Whether the symptom is that two printed results differ."""
        return False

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
        proper = failure.raised is not None and not failure.is_crash and not absence.by_own_check(failure.raised)
        return proper and not self._stops_early(failure) and (not run.absent or self._after_symptom(position))


class _Exception(BySymptom):
    def _likeness_of_error(self, raised: Raised) -> float:
        return matching.exception_likeness(self._symptom.text, raised)

    def _has_every_word(self, run: Reading) -> bool:
        return run.failure is None or matching.says_the_same(self._symptom.text, run.failure.text)

    def _likeness(self, run: Reading) -> float:
        errors = [each.raised for each in run.outcome.caught]
        errors += [run.failure.raised] if run.failure and run.failure.raised else []
        best = max(map(self._likeness_of_error, errors), default=0.0)
        if best >= matching.ALIKE or (run.failure and run.failure.raised):
            return best
        # The script may catch it and print it, and C++ may print it before it aborts.
        said = f"{run.outcome.stdout}\n{run.outcome.stderr}" if self._evidence.traits.catches or run.failure else ""
        return matching.likeness(matching.split_type(self._symptom.text)[1], said)

    def _shows(self, position: int, run: Reading) -> bool:
        failure = run.failure
        if not self._examples or (run.absent and self._is_not_there_yet(position)):
            return False
        if failure is None or failure.raised is None or not self._failures:
            return super()._shows(position, run) or _any_same(failure, self._failures)
        return any(self._is_rewording(run, failure, example) for example in self._failures)

    def _is_not_there_yet(self, position: int) -> bool:
        """The same missing name is the bug where it was lost, and nothing before it first came."""
        return position < self._first_clean_if_lost

    @cached_property
    def _first_clean_if_lost(self) -> int:
        """The first that runs clean, if the report is of a later one that lost the name. Otherwise -1."""
        first_clean = min((at for at, run in self._runs if run.clean), default=-1)
        lost_since = any(at > first_clean and self._likeness(run) >= matching.ALIKE for at, run in self._runs)
        return first_clean if lost_since and all(at > first_clean for at in self._reported) else -1

    def _is_rewording(self, run: Reading, failure: Failure, example: Failure) -> bool:
        if failure.finding or not (failure.raised and example.raised):
            return same_failure(failure, example)
        if failure.line != example.line or failure.is_crash != example.is_crash:
            return False
        if matching.lack_other_names(example.raised.message, failure.raised.message):
            return False
        if example.raised.types[0] == failure.raised.types[0] and matching.wrap_other_errors(
            example.raised, failure.raised
        ):
            return False
        if matching.differ_in_script(example.raised, failure.raised):
            return False
        likeness = matching.likeness(example.raised.message.strip(), failure.raised.message)
        if max(likeness, self._likeness(run)) >= matching.ALIKE:
            return True
        if matching.have_one_cause(example.raised, failure.raised):
            return True
        if not same_failure(failure, example) or (run.absent and not any(r.absent for _, r in self._examples)):
            return False
        last, theirs = failure.raised.frames[-1], example.raised.frames[-1]
        same_raise = failure.raised.deliberate and (last.file, last.function) == (theirs.file, theirs.function)
        same_raise &= last.file not in _RAISE_FOR_OTHERS
        return likeness >= matching.RELATED or same_raise or failure.is_crash

    def _is_cure(self, position: int, run: Reading, failure: Failure) -> bool:
        if self._is_the_one_wanted(failure) and self._after_symptom(position):
            return True
        if re.search(r"(?i)unsupported|not (yet )?(supported|implemented)", failure.signature):
            return False  # the report wants it to work, and it still doesn't
        internal = bool(self._failures) and all(example.is_crash for example in self._failures)
        accident = any(example.raised and absence.is_accident(example.raised) for example in self._failures)
        on_purpose = failure.raised is not None and failure.raised.deliberate and self._after_symptom(position)
        return (internal or (accident and on_purpose)) and self._is_new_check(position, run, failure)

    def _is_the_one_wanted(self, failure: Failure) -> bool:
        wanted = matching.split_type(self._symptom.expected)[1]
        return matching.likeness(wanted, failure.text) >= matching.ALIKE and not self._stops_early(failure)


class _Crash(BySymptom):
    """A crash or a hang, at the place where the reported release has it."""

    def _likeness(self, run: Reading) -> float:
        failure = run.failure
        if failure is None or self._symptom.kind == "hang":
            return float(failure is not None and failure.kind == "hang")
        return float(failure.kind in ("signal", "finding") or messages.CHILD_CRASHED.found_in(failure.text))

    def _shows(self, position: int, run: Reading) -> bool:
        failure = run.failure
        if failure is None or not self._likeness(run):
            return False
        # Damaged memory may bring a process down at any later line.
        return not self._stops_early(failure)

    def _is_cure(self, position: int, run: Reading, failure: Failure) -> bool:
        if any(
            example.kind == "hang" and example.raised and example.line == failure.line for example in self._failures
        ):
            return True  # the same exception, without the hang at exit
        return bool(self._failures) and self._is_new_check(position, run, failure)


class _NoError(BySymptom):
    def _likeness(self, run: Reading) -> float:
        return float(run.clean and run.fidelity != "launch")

    def _shows(self, position: int, run: Reading) -> bool:
        return bool(
            self._likeness(run) or (run.failure and run.failure.is_crash and not self._stops_early(run.failure))
        )

    def _without_symptom(self, run: Reading) -> Result:
        return Result("inconclusive", "no error was raised, but one may come from a kernel that was not run")

    def _as_failure(self, run: Reading) -> Failure:
        return run.failure or Failure("output", "no error is raised")

    def _is_cure(self, position: int, run: Reading, failure: Failure) -> bool:
        wanted = self._evidence.question.repro.header.expect_error
        if isinstance(wanted, str):
            return re.search(wanted, failure.text) is not None
        return self._is_new_check(position, run, failure)


class _Warning(BySymptom):
    def _likeness(self, run: Reading) -> float:
        kind, message = matching.split_type(self._symptom.text)
        shown = re.findall(messages.WARNING_LINE.pattern, run.outcome.stderr)
        if not message:
            return float(any(warning.startswith(kind) for warning in warnings_in(run.outcome.stderr)))
        return matching.likeness(message, "\n".join([*shown, run.outcome.stdout]))

    def _as_failure(self, run: Reading) -> Failure:
        return Failure("output", without_incidentals(self._symptom.text))


class _Output(BySymptom):
    @cached_property
    def _wrong(self) -> tuple[Sequence[Line], matching.Same]:
        """The wrong output and how to compare it: the strictest reading of the report that any run meets."""
        pasted = lines_of(self._symptom.text)
        without_repeats = [line for line, _ in itertools.groupby(pasted)]  # two comments may tell of one print
        readings: list[tuple[Sequence[Line], matching.Same]] = [
            (pasted, matching.same_value),
            (pasted, matching.near_value),
            (pasted, matching.same_in_any_brackets),
            (without_repeats, matching.same_value),
        ]
        if self._evidence.traits.uses_random:
            readings.append((matching.beyond_chance(pasted), matching.same_value))
        runs = [run for position, run in self._runs if position in self._reported] or [run for _, run in self._runs]
        met = (
            (lines, same)
            for lines, same in readings
            for run in runs
            if matching.times_printed(lines, run.outcome.stdout, same)
        )
        return next(met, readings[0])

    def _times_wrong(self, run: Reading) -> int:
        lines, same = self._wrong
        return matching.times_printed(lines, run.outcome.stdout, same)

    def _prints_expected(self, run: Reading) -> bool:
        return bool(matching.times_printed(lines_of(self._symptom.expected), run.outcome.stdout, self._as_expected))

    @cached_property
    def _as_expected(self) -> matching.Same:
        """Rounding is allowed for, unless it is all that tells the wrong output from the right one."""
        close = matching.times_printed(lines_of(self._symptom.expected), self._symptom.text, matching.near_value)
        return matching.same_value if close else matching.near_value

    def _likeness(self, run: Reading) -> float:
        if not self._symptom.text:
            return float(run.clean and run.fidelity != "launch" and not self._prints_expected(run))
        return float(self._times_wrong(run) > 0)

    def _shows(self, position: int, run: Reading) -> bool:
        if not self._symptom.text:
            return bool(self._likeness(run))
        return self._prints_as_reported(position, run) or self._results_differ(run)

    def _prints_as_reported(self, position: int, run: Reading) -> bool:
        return self._times_wrong(run) >= self._times_reported or self._prints_what_the_fix_changed(position, run)

    def _results_differ(self, run: Reading) -> bool:
        fixed = self._first_without_it
        return bool(fixed and side_by_side.all_differ(self._pairs, run.outcome.stdout, like=fixed.outcome.stdout))

    @cached_property
    def _pairs(self) -> list[side_by_side.Pair]:
        fixed = self._first_without_it
        if fixed is None or self._symptom.expected:
            return []
        return side_by_side.pairs_made_alike(self._wrong[0], self._examples[-1][1].outcome.stdout, fixed.outcome.stdout)

    @property
    def compares_results(self) -> bool:
        return bool(self._pairs)

    @cached_property
    def _first_without_it(self) -> Reading | None:
        """After the report."""
        last = max((at for at, _ in self._examples), default=None)
        later = (run for at, run in self._runs if last is not None and at > last and run.clean)
        return next((run for run in later if not self._times_wrong(run)), None)

    @cached_property
    def _times_reported(self) -> int:
        """Where a right answer beside it reads the same, as in two lines of "False", it is the count that tells."""
        return min((self._times_wrong(example) for at, example in self._examples if at in self._reported), default=1)

    @cached_property
    def _changed_by_the_fix(self) -> list[Line]:
        """Of several pasted lines, some are only context. The first later release to differ tells which."""
        lines, same = self._wrong
        fixed = self._first_without_it
        return [line for line in lines if fixed and not matching.times_printed([line], fixed.outcome.stdout, same)]

    def _prints_what_the_fix_changed(self, position: int, run: Reading) -> bool:
        is_earlier = all(position < at for at, _ in self._examples)
        return is_earlier and matching.times_printed(self._changed_by_the_fix, run.outcome.stdout, self._wrong[1]) > 0

    def _prints_part_of_it(self, run: Reading) -> bool:
        return any(
            matching.times_printed([line], run.outcome.stdout, self._wrong[1]) for line in self._changed_by_the_fix
        )

    def _as_failure(self, run: Reading) -> Failure:
        is_as_pasted = self._times_wrong(run) or not self._results_differ(run)
        shown = self._symptom.text if is_as_pasted else run.outcome.stdout
        text, expected = (" ".join(part.split())[:120] for part in (shown, self._symptom.expected))
        return Failure("output", f"it prints {text}" if text else f"it does not print {expected}")

    def _without_symptom(self, run: Reading) -> Result:
        prints = f"it prints {self._in_its_place(run)}"
        if self._symptom.expected and self._prints_expected(run):
            return Result("pass", prints)
        if not self._showing:
            return Result("inconclusive", f"{prints}, and no release was seen to print what was reported", other=True)
        if self._symptom.expected:
            return Result("inconclusive", f"{prints}: neither what was reported nor what was expected", other=True)
        if self._prints_part_of_it(run):
            return Result("inconclusive", f"{prints}: only part of what was reported", other=True)
        if matching.times_printed(self._wrong[0], run.outcome.stdout, matching.near_value) > self._times_wrong(run):
            return Result("inconclusive", f"{prints}, which differs from the report only by rounding", other=True)
        return Result("pass", prints)

    def _in_its_place(self, run: Reading) -> str:
        """All that it prints or, if that is long, what stands where the reported lines did."""
        whole = " ".join(run.outcome.stdout.split())
        if len(whole) <= _LONGEST_OUTPUT:
            return whole or "nothing"
        seed = run.run.repeat, run.run.process
        at_this_seed = [example for _, example in self._examples if (example.run.repeat, example.run.process) == seed]
        for example in at_this_seed[-1:]:
            if found := matching.replacement(self._wrong[0], example.outcome.stdout, run.outcome.stdout):
                return f"{quote(found[1])} in place of {quote(found[0])}"
        return f"{whole[:_LONGEST_OUTPUT]}…"

    def _is_cure(self, position: int, run: Reading, failure: Failure) -> bool:
        return self._after_symptom(position) and self._is_new_check(position, run, failure)


def _any_same(failure: Failure | None, others: Iterable[Failure]) -> bool:
    return failure is not None and any(same_failure(failure, other) for other in others)


_KINDS = {
    "exception": _Exception,
    "crash": _Crash,
    "hang": _Crash,
    "no error": _NoError,
    "warning": _Warning,
    "output": _Output,
}


def by_symptom(evidence: Evidence, axis: Axis, symptom: Symptom) -> BySymptom:
    return _KINDS[symptom.kind](evidence, axis, symptom).through_handlers()
