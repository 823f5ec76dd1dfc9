"""Symptoms in how a run ends: an exception, a crash or a hang, or no error where one is due."""

import re
from functools import cached_property

from harness.knowledge import messages
from harness.values.observation import Raised
from harness.verdicts import absence, matching, shortage
from harness.verdicts.cells import Result
from harness.verdicts.criteria.symptom.base import BySymptom, any_same
from harness.verdicts.failures import COMPILED_CALL, Failure, place_of, same_failure
from harness.verdicts.readings import Reading

_FAILED_COMPARISON = re.compile(r"AssertionError: .*\bare not (close|equal)!")  # as torch.testing words it
_RAISE_FOR_OTHERS = ("torch/_dynamo/exc.py", COMPILED_CALL)  # every graph break ends in one of these


class ByException(BySymptom):
    def _likeness_of_error(self, raised: Raised) -> float:
        if absence.lacks_name(raised) and self._has_a_likelier_error:
            return 0.0
        if self._is_at_another_line(raised):
            return 0.0
        if messages.INTERNAL_ASSERT.found_in(self._symptom.text) and not messages.INTERNAL_ASSERT.found_in(
            raised.message
        ):
            return 0.0  # a proper error may keep the assert's own words
        # A script that is cut down from a failing test makes the same check in its own words.
        is_the_check = _FAILED_COMPARISON.match(self._symptom.text) and absence.by_own_check(raised)
        return max(matching.exception_likeness(self._symptom.text, raised), matching.ALIKE if is_the_check else 0)

    def _is_at_another_line(self, raised: Raised) -> bool:
        """A traceback that is cut short has no message, and still tells which function's call raises."""
        call = re.search(r"(?!print\()(?<![\w.])[\w.]+\(", self._evidence.question.repro.failing_code)
        return bool(call and not matching.split_type(self._symptom.text)[1] and self._is_apart_from(call[0], raised))

    def _is_apart_from(self, code: str, raised: Raised) -> bool:
        """Whether the script has that code, and the error comes from no line with it."""
        script = self._evidence.question.repro.script.split("\n")
        lines = {number for number, line in enumerate(script, 1) if code in line}
        return bool(lines) and lines.isdisjoint(place_of(raised))

    @cached_property
    def _has_a_likelier_error(self) -> bool:
        """Only a class was reported, and some release raises it for more than a name that the script uses."""
        kind, message = matching.split_type(self._symptom.text)
        errors = (run.outcome.raised for _, run in self._runs if run.outcome.raised)
        return not message and any(kind in raised.types and not absence.lacks_name(raised) for raised in errors)

    def _is_exact(self, run: Reading) -> bool:
        """A script may provoke an error that is only much like the reported one, or the same at a call that worked."""
        failure, reported = run.failure, self._evidence.question.repro.failing_code
        if reported and failure and failure.raised and self._is_apart_from(reported, failure.raised):
            return False
        return failure is None or matching.says_the_same(self._symptom.text, failure.text)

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
            return super()._shows(position, run) or any_same(failure, self._failures)
        is_later = position > self._examples[0][0]
        return any(
            self._is_rewording(run, failure, example) or (is_later and _both_refuse_the_call(failure, example))
            for example in self._failures
        )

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
        if absence.by_a_comparison(failure.raised) and absence.by_a_comparison(example.raised):
            return True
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

    def _is_cured(self, position: int, run: Reading) -> bool:
        """An undefined name stops every release that gets so far, so the reported error on its line came sooner."""
        failure = run.failure
        if failure and failure.raised and absence.is_undefined_name(failure.raised):
            return any(example.place == failure.place for example in self._failures)
        return super()._is_cured(position, run)

    def _is_cure(self, position: int, run: Reading, failure: Failure) -> bool:
        if (self._is_the_one_wanted(failure) and self._after_symptom(position)) or self._is_on_both_sides(run, failure):
            return True
        if self._evidence.question.repro.about_wording and self._after_symptom(position):
            is_there = any(example.place == failure.place for example in self._failures)
            return is_there and self._is_new_check(position, run, failure)
        if re.search(r"(?i)unsupported|not (yet )?(supported|implemented)", failure.signature):
            return False  # the report wants it to work, and it still doesn't
        internal = bool(self._failures) and all(example.is_crash for example in self._failures)
        accident = any(example.raised and absence.is_accident(example.raised) for example in self._failures)
        on_purpose = failure.raised is not None and failure.raised.deliberate and self._after_symptom(position)
        return (internal or (accident and on_purpose)) and self._is_new_check(position, run, failure)

    def _is_on_both_sides(self, run: Reading, failure: Failure) -> bool:
        """In a script that never gets to its end, an error that the reported one interrupts is the script's own."""
        if run.absent or self._stops_early(failure) or failure.is_crash:
            return False
        before, after = self._failures_around_it
        return _has_its_like(failure, before) and _has_its_like(failure, after)

    @cached_property
    def _failures_around_it(self) -> tuple[set[Failure], set[Failure]]:
        """Those before the symptom's first release and those after its last, unless some run gets to the end."""
        if not self._showing or any(run.clean for _, run in self._runs):
            return set(), set()
        first, last = self._showing[0][0], self._showing[-1][0]
        before = {run.failure for at, run in self._runs if run.failure and at < first}
        return before, {run.failure for at, run in self._runs if run.failure and at > last}

    def _is_the_one_wanted(self, failure: Failure) -> bool:
        wanted = matching.split_type(self._symptom.expected)[1]
        return matching.likeness(wanted, failure.text) >= matching.ALIKE and not self._stops_early(failure)


def _has_its_like(failure: Failure, others: set[Failure]) -> bool:
    same = (other for other in others if same_failure(other, failure))
    return any(matching.likeness(failure.signature, other.signature) >= matching.ALIKE for other in same)


def _both_refuse_the_call(one: Failure, other: Failure) -> bool:
    """torch's parser of arguments words its refusal in quite another way as a function gains or loses overloads."""
    return one.line == other.line and all(
        each.raised and "TypeError" in each.raised.types and messages.BAD_CALL.found_in(each.raised.message)
        for each in (one, other)
    )


class ByCrash(BySymptom):
    """A crash or a hang, at the place where the reported release has it."""

    def _likeness(self, run: Reading) -> float:
        failure = run.failure
        if failure is None or self._symptom.kind == "hang":
            return float(failure is not None and failure.kind == "hang")
        return float(failure.kind in ("signal", "finding") or messages.CHILD_CRASHED.found_in(failure.text))

    def _shows(self, position: int, run: Reading) -> bool:
        failure = run.failure
        if failure is None:
            return False
        # Damaged memory may bring a process down at any later line, or hang it.
        is_a_stuck_crash = failure.kind == "hang" and bool(self._examples)
        return bool(self._likeness(run) or is_a_stuck_crash) and not self._stops_early(failure)

    def _may_be_luck(self, position: int) -> str:
        if position not in self._unchecked:
            return ""
        return "the script runs to its end, but a fault in memory need not crash, and a check for it came later"

    @cached_property
    def _unchecked(self) -> range:
        """From the last crash to a new check, if the reported release lies between and ran to its end here."""
        if not self._showing or self._symptom.kind != "crash" or len(self._reported) != 1:
            return range(0)
        last = self._showing[-1][0]
        checks = (at for at, run in self._runs if at > last and self._is_cured(at, run))
        between = range(last + 1, min(checks, default=0))
        return between if self._reported[0] in between else range(0)

    def _is_cure(self, position: int, run: Reading, failure: Failure) -> bool:
        at_exit = (example for example in self._failures if example.raised and example.kind in ("hang", "signal"))
        if any(example.line == failure.line for example in at_exit):
            return True  # the same exception, without the hang or the crash at exit
        return bool(self._failures) and self._is_new_check(position, run, failure)


class ByShortage(BySymptom):
    def _likeness(self, run: Reading) -> float:
        return float(run.failure is not None and run.failure.signature == shortage.SIGNATURE)

    def _is_cure(self, position: int, run: Reading, failure: Failure) -> bool:
        return self._after_symptom(position) and self._is_new_check(position, run, failure)


class ByMissingError(BySymptom):
    def _likeness(self, run: Reading) -> float:
        return float(run.clean and run.fidelity != "launch")

    def _shows(self, position: int, run: Reading) -> bool:
        return bool(
            self._likeness(run) or (run.failure and run.failure.is_crash and not self._stops_early(run.failure))
        )

    def _without_symptom(self, position: int, run: Reading) -> Result:
        return Result("inconclusive", "no error was raised, but one may come from a kernel that was not run")

    def _as_failure(self, run: Reading) -> Failure:
        return run.failure or Failure("output", "no error is raised")

    def _is_cure(self, position: int, run: Reading, failure: Failure) -> bool:
        wanted = self._evidence.question.repro.header.expect_error
        if isinstance(wanted, str):
            return re.search(wanted, failure.text) is not None
        return self._is_new_check(position, run, failure)
