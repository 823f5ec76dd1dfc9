"""Symptoms in what a run prints: a warning, or a wrong output."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from harness.knowledge import messages
from harness.knowledge.releases import WITHOUT_BOOLEANS
from harness.values.repro import Symptom
from harness.verdicts import digits, matching, side_by_side
from harness.verdicts.cells import Result
from harness.verdicts.criteria.symptom.base import BySymptom
from harness.verdicts.failures import Failure, printing_of, without_incidentals
from harness.verdicts.printing import Line, lines_of, quote, warnings_in
from harness.verdicts.readings import Reading

# (3,) for a size, +inf, torch.nan, torch.tensor(1), bold
_ONLY_RETYPED = re.compile(r", *(?=\))|(\+|torch\.)(?=(inf|nan|tensor)\b)|\*\*")
_END_OF_A_TENSOR = re.compile(r"(?<=[\]\d.])\)$", re.MULTILINE)  # where torch may go on with a dtype or a grad_fn
_LISTED = re.compile(r"(?<=\w), +(?=[-\w][-\w., ]*$)", re.MULTILINE)  # as in `1, 2, 3` for what a loop prints
_LARGEST_FLOAT = re.compile(r"(?<![\d.])(3\.4028\d*e\+38|1\.797[67]\d*e\+308)")
_LONE_NAN = re.compile(r"tensor\(\[*nan\]*\)")  # retyped, it may have gained or lost its brackets
_LONGEST_OUTPUT = 150  # characters, in a reason


class ByWarning(BySymptom):
    def _likeness(self, run: Reading) -> float:
        kind, message = matching.split_type(self._symptom.text)
        shown = re.findall(messages.WARNING_LINE.pattern, run.outcome.stderr)
        if not message:
            return float(any(warning.startswith(kind) for warning in warnings_in(run.outcome.stderr)))
        return matching.likeness(message, "\n".join([*shown, run.outcome.stdout]))

    def _as_failure(self, run: Reading) -> Failure:
        return Failure("output", without_incidentals(self._symptom.text))


class ByOutput(BySymptom):
    def turned_round(self) -> "ByOutput | None":
        """Reporters often paste what they got under "Expected behavior". Then their release prints it, until a fix."""
        if self._symptom.text or self._evidence.question.repro.header.expect_output or len(self._reported) != 1:
            return None
        since = [(at, run) for at, run in self._runs if at >= self._reported[0] and run.clean]
        printing = {at for at, run in since if self._prints_expected(run)}
        if self._reported[0] not in printing or all(at in printing for at, _ in since):
            return None
        return ByOutput(self._evidence, self._axis, Symptom("output", self._symptom.expected))

    @cached_property
    def _wrong(self) -> tuple[Sequence[Line], matching.Same]:
        """The wrong output and how to compare it: the strictest reading of the report that any run meets."""
        if self.wrong_here:
            return lines_of(self.wrong_here), matching.same_value
        reported = [run for position, run in self._runs if position in self._reported]
        others = [] if any(run.clean for run in reported) else [run for _, run in self._runs]
        return self._reading_met_by(reported) or self._reading_met_by(others) or next(self._readings())

    def _reading_met_by(self, runs: list[Reading]) -> tuple[Sequence[Line], matching.Same] | None:
        outputs = dict.fromkeys(run.outcome.stdout for run in runs)
        met = (
            (lines, same)
            for lines, same in self._readings()
            if any(matching.times_printed(lines, output, same) for output in outputs)
        )
        return next(met, None)

    @cached_property
    def wrong_here(self) -> str:
        """Wrong values may turn on the machine, as with its number of threads. The right ones are the same on all."""
        if self._symptom != self._evidence.question.symptom:  # turned round
            return self._symptom.text
        clean = [(position, run) for position, run in self._runs if run.clean]
        wrong = [run for position, run in clean if position in self._reported and not self._prints_expected(run)]
        if not (self._symptom.text and self._symptom.expected and wrong):
            return ""
        is_known_wrong = any(self._prints_expected(run) for _, run in clean) or self._has_a_wrong_value(wrong[0])
        if not is_known_wrong or self._reading_met_by([run for _, run in self._runs]):
            return ""
        return wrong[0].outcome.stdout

    def _has_a_wrong_value(self, run: Reading) -> bool:
        """It prints one of the pasted tensors, in whose place the report expects another."""
        pasted, expected = lines_of(self._symptom.text), self._symptom.expected
        tensors = [line for line in pasted if line[0] == "tensor" and line[-1] == ")"]
        wrong = (line for line in tensors if not matching.times_printed([line], expected, matching.near_value))
        is_paired = len(pasted) == len(lines_of(expected))
        return is_paired and any(matching.times_printed([line], run.outcome.stdout) for line in wrong)

    def _readings(self) -> Iterator[tuple[Sequence[Line], matching.Same]]:
        """The strictest first, except that a size is never held to the byte, nor a residue that is beside the point."""
        pasted = lines_of(self._symptom.text)
        without_repeats = [line for line, _ in itertools.groupby(pasted)]  # two comments may tell of one print
        if findings := self._findings_on_random_values(pasted):
            yield findings, matching.same_value
        if self._evidence.traits.measures_size:
            yield pasted, matching.near_size
        if self._is_about_digits:
            yield pasted, digits.same_digits
            yield without_repeats, digits.same_digits
        else:
            if digits.has_residues_by_the_way(pasted) and not self._evidence.question.repro.about_rounding:
                yield pasted, digits.same_but_for_residues
            yield pasted, matching.same_value
            yield pasted, matching.near_value
            yield pasted, matching.same_as_retyped
            yield lines_of(_ONLY_RETYPED.sub("", self._symptom.text)), matching.same_as_retyped
            yield without_repeats, matching.same_value
            yield lines_of(_LISTED.sub("\n", self._symptom.text)), matching.same_value
            if not self._symptom.expected:
                yield lines_of(_END_OF_A_TENSOR.sub("", self._symptom.text)), matching.same_value
        if self._evidence.traits.uses_random or _LONE_NAN.fullmatch(self._symptom.text):
            yield matching.beyond_chance(pasted), matching.same_value

    def _findings_on_random_values(self, pasted: Sequence[Line]) -> list[Line]:
        """Even with a seed the values change with the random stream. That the script finds two to differ does not."""
        traits, findings = self._evidence.traits, matching.findings_in(pasted)
        compares = traits.compares_floats or "allclose" in self._evidence.question.repro.script
        return findings if traits.uses_random and compares and any("False" in line for line in findings) else []

    @cached_property
    def _is_about_digits(self) -> bool:
        return digits.show_imprecision(lines_of(f"{self._symptom.text}\n{self._symptom.expected}"))

    @cached_property
    def _is_about_residues(self) -> bool:
        """Exact zeros are expected in their place, so any other residues are the same bug."""
        pasted, expected = lines_of(self._symptom.text), self._symptom.expected
        are_wanted_gone = digits.has_residues(pasted) and not digits.has_residues(lines_of(expected))
        return are_wanted_gone and matching.times_printed(pasted, expected, digits.same_but_for_residues) > 0

    def _times_wrong(self, run: Reading) -> int:
        lines, same = self._wrong
        if self._is_about_residues and digits.has_residues(lines_of(run.outcome.stdout)):
            same = digits.same_but_for_residues
        elif run.run.environment in self._without_booleans:
            same = matching.or_as_bytes(same)
        return matching.times_printed(lines, run.outcome.stdout, same)

    @cached_property
    def _without_booleans(self) -> set[str]:
        """The identities of the environments."""
        old = (column for column in self._axis.columns if column.build.version in WITHOUT_BOOLEANS)
        return {column.environment.identity for column in old}

    def _prints_expected(self, run: Reading) -> bool:
        readings = {self._symptom.expected, matching.with_booleans(self._symptom.expected)}
        return any(matching.times_printed(lines_of(each), run.outcome.stdout, self._as_expected) for each in readings)

    @cached_property
    def _as_expected(self) -> matching.Same:
        """Rounding is allowed for, unless it is all that tells the wrong output from the right one."""
        if self._is_about_digits:
            return digits.same_digits
        close = matching.times_printed(lines_of(self._symptom.expected), self._symptom.text, matching.near_value)
        return matching.same_value if close else matching.near_value

    def _likeness(self, run: Reading) -> float:
        if not self._symptom.text:
            return float(run.clean and run.fidelity != "launch" and not self._prints_expected(run))
        return float(self._times_wrong(run) > 0)

    def _is_exact(self, run: Reading) -> bool:
        """One that stops may have printed only the lines before the wrong one."""
        return run.failure is None

    def _shows(self, position: int, run: Reading) -> bool:
        if not self._symptom.text:
            return bool(self._likeness(run))
        return self._prints_as_reported(run) or self._results_differ(run)

    def _prints_as_reported(self, run: Reading) -> bool:
        return self._times_wrong(run) >= self._times_reported or self._prints_what_the_fix_changed(run)

    def _results_differ(self, run: Reading) -> bool:
        if not self._pairs:
            return False
        return side_by_side.all_differ(self._pairs, run.outcome.stdout, like=self._examples[-1][1].outcome.stdout)

    @cached_property
    def _pairs(self) -> list[side_by_side.Pair]:
        if not self._examples or self._symptom.expected:
            return []
        wrong, fixed = self._examples[-1][1].outcome.stdout, self._first_without_it
        repro = self._evidence.question.repro
        if repro.about_variation and repro.script.count("print(") == 1:  # so each line is the same work, done again
            return side_by_side.first_two_if_unlike(wrong)
        return side_by_side.pairs_made_alike(self._wrong[0], wrong, fixed.outcome.stdout) if fixed else []

    @property
    def compares_results(self) -> bool:
        """Not where they also agree on a wrong value."""
        showing = (run for _, run in self._showing)
        return bool(self._pairs) and all(self._results_differ(run) or self._times_wrong(run) for run in showing)

    @cached_property
    def _first_without_it(self) -> Reading | None:
        """After the report."""
        last = max((at for at, _ in self._examples), default=None)
        later = (run for at, run in self._runs if last is not None and at > last and run.clean)
        return next((run for run in later if not self._times_wrong(run)), None)

    @cached_property
    def _times_reported(self) -> int:
        """Where a right answer beside it reads the same, as in two lines of "False", it is the count that tells."""
        counts = [self._times_wrong(example) for at, example in self._examples if at in self._reported]
        return min(counts) if counts else max((self._times_wrong(example) for _, example in self._examples), default=1)

    @cached_property
    def _changed_by_the_fix(self) -> list[Line]:
        """Of several pasted lines, some are only context. The first later release to differ tells which."""
        lines, same = self._wrong
        fixed = self._first_without_it
        return [line for line in lines if fixed and not matching.times_printed([line], fixed.outcome.stdout, same)]

    def _prints_what_the_fix_changed(self, run: Reading) -> bool:
        return matching.times_printed(self._changed_by_the_fix, run.outcome.stdout, self._wrong[1]) > 0

    def _prints_part_of_it(self, run: Reading) -> bool:
        if self._times_wrong(run) and all(at not in self._reported for at, _ in self._examples):
            return True  # less often than another release does, and nothing says how often is wrong
        return any(
            matching.times_printed([line], run.outcome.stdout, self._wrong[1]) for line in self._changed_by_the_fix
        )

    def _as_failure(self, run: Reading) -> Failure:
        is_as_pasted = not self._symptom.text or (self._times_wrong(run) and not self.wrong_here)
        shown = self._symptom.text if is_as_pasted else run.outcome.stdout
        return printing_of(shown) if shown.strip() else printing_of(self._symptom.expected, "does not print")

    def _without_symptom(self, position: int, run: Reading) -> Result:
        prints = f"it prints {self._in_its_place(run)}"
        if self._symptom.expected and self._prints_expected(run):
            return Result("pass", prints)
        if not self._showing:
            return Result("inconclusive", f"{prints}, which is not what was reported", other=True)
        if self._symptom.expected:
            return Result("inconclusive", f"{prints}: neither what was reported nor what was expected", other=True)
        if self._prints_part_of_it(run):
            return Result("inconclusive", f"{prints}: only part of what was reported", other=True)
        if self._differs_by_rounding(run):
            return Result("inconclusive", f"{prints}, which differs from the report only by rounding", other=True)
        if digits.stays_off(self._wrong[0], lines_of(run.outcome.stdout)):
            return Result("inconclusive", f"{prints}: within 1% of the report, so hardly a fix", other=True)
        if not self._after_symptom(position) and self._has_the_largest_for_inf(run):  # later, it may be the fix
            return Result("inconclusive", f"{prints}, which may be the reported inf in another form", other=True)
        if not self._after_symptom(position) and self._has_another_nan(run):
            return Result("inconclusive", f"{prints}, which has a nan too", other=True)
        has_other_residues = self._has_other_residues(run)
        if has_other_residues and digits.has_residues(self._wrong[0]):
            return Result("inconclusive", f"{prints}: if those should be zero, the bug is still there", other=True)
        if has_other_residues and self._evidence.traits.uses_random:  # so an exact zero may be chance
            return Result("inconclusive", f"{prints}, which may be the reported zeros but for rounding", other=True)
        return Result("pass", prints)

    def _has_another_nan(self, run: Reading) -> bool:
        """Where the paste has one, and beyond those in the pasted lines that it prints, such as an input's."""
        (lines, same), output = self._wrong, run.outcome.stdout
        with_nan = [line for line in lines if "nan" in line]
        kept = sum(line.count("nan") for line in with_nan if matching.times_printed([line], output, same))
        return bool(with_nan) and sum(line.count("nan") for line in lines_of(output)) > kept

    def _has_the_largest_for_inf(self, run: Reading) -> bool:
        """A kernel may use either for "nothing found"."""
        lines, same = self._wrong
        as_inf = _LARGEST_FLOAT.sub("inf", run.outcome.stdout)
        return matching.times_printed(lines, as_inf, same) > self._times_wrong(run)

    def _has_other_residues(self, run: Reading) -> bool:
        """What rounding leaves of a zero moves with the order of the sums, which fixes nothing."""
        pasted, output = self._wrong[0], run.outcome.stdout
        if not digits.has_residues(lines_of(output)) or digits.shrink(pasted, lines_of(output)):
            return False
        return matching.times_printed(pasted, output, digits.same_but_for_residues) > self._times_wrong(run)

    def _differs_by_rounding(self, run: Reading) -> bool:
        if self._is_about_digits:
            return digits.show_imprecision(lines_of(run.outcome.stdout))
        return matching.times_printed(self._wrong[0], run.outcome.stdout, matching.near_value) > self._times_wrong(run)

    def _in_its_place(self, run: Reading) -> str:
        """All that it prints or, if that is long, what stands where the reported lines did."""
        whole = " ".join(run.outcome.stdout.split())
        if len(whole) <= _LONGEST_OUTPUT:
            return whole or "nothing"
        seed = run.run.repeat, run.run.process
        at_this_seed = [example for _, example in self._examples if (example.run.repeat, example.run.process) == seed]
        for example in at_this_seed[-1:]:
            pasted = self._changed_by_the_fix or self._wrong[0]
            if found := matching.replacement(pasted, example.outcome.stdout, run.outcome.stdout):
                return f"{quote(found[1])} in place of {quote(found[0])}"
        return f"{whole[:_LONGEST_OUTPUT]}…"

    def _is_cure(self, position: int, run: Reading, failure: Failure) -> bool:
        return self._after_symptom(position) and self._is_new_check(position, run, failure)
