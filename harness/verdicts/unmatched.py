"""A pasted output that no release prints: why that rules nothing out, and what is printed in its place."""

import itertools
import re

from harness.verdicts import matching, reporter, story
from harness.verdicts.cells import Judged
from harness.verdicts.criteria.output import unsteady_among
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History
from harness.verdicts.printing import NUMBER, Line, lines_of, quote, quote_output, same_lines

_LONGEST_OUTPUT = 200  # characters
_MOST_CHANGES = 3


def is_unmatched_output(evidence: Evidence, history: History) -> bool:
    """Whether the script ran to its end, but never printed the wrong output or the right one."""
    symptom = evidence.question.symptom
    if symptom is None or symptom.kind != "output" or history.seen:
        return False
    finished = [cell for cell in history.cells if cell.shown.clean]
    return bool(finished) and not any(cell.decided for cell in finished)


def not_ruled_out(evidence: Evidence, history: History) -> str:
    if not is_unmatched_output(evidence, history):
        return ""
    unsteady, compared = unsteady_among(evidence, history.cells)
    if 2 * len(unsteady) > compared > 1 and not _is_no_chance_value(evidence):
        span = f"{story.name(unsteady[0].column)} to {story.name(unsteady[-1].column)}"
        return (
            f" No run could repeat the paste: at one seed, its output differs from run to run on {len(unsteady)} of the"
            f" {compared} releases compared ({span}), as uninitialised memory does. If that is the bug, those have it."
        )
    if _varies_between_runs(history):
        if _is_no_chance_value(evidence):
            return " Its output differs from run to run, and no run printed that."
        return (
            " That does not rule the bug out: its output differs from run to run, so none would repeat the pasted one."
            " Make the script assert what is wrong."
        )
    if changes := changes_in_its_place(evidence, history):
        return _in_its_place(changes)
    if reporter.other_system(evidence):
        return (
            f"{_printed_instead(history)} That does not rule the bug out: the paste may be from other code than was"
            " posted, or need the reporter's kind of machine."
        )
    if evidence.question.symptom and evidence.question.symptom.expected:
        return f" None of them prints the expected output either, so all may have the bug.{_newest_output(history)}"
    why = "a pasted output may be shortened or from another script: make the script assert what is wrong."
    if evidence.traits.uses_random and not _is_no_chance_value(evidence):
        return (
            f"{_printed_instead(history) or _newest_output(history)} That does not rule the bug out: the script draws"
            " random numbers, and the reporter's may have been others. Make it assert what is wrong."
        )
    if instead := _printed_instead(history):
        return f"{instead} If that is right, none of them has the bug. If it is not, {why}"
    return f"{_newest_output(history)} That does not rule the bug out, since {why}"


def changes_in_its_place(evidence: Evidence, history: History) -> list[tuple[Edge, str, str]]:
    """Where all of a paste is printed but one line's numbers: each change of those, with the line before and after."""
    symptom = evidence.question.symptom
    if not (symptom and is_unmatched_output(evidence, history)) or symptom.expected or evidence.traits.uses_random:
        return []
    finished = [cell for cell in history.cells if cell.shown.clean]
    pasted, outputs = lines_of(symptom.text), {cell.shown.outcome.stdout for cell in finished}
    unprinted = (line for line in pasted if not any(matching.times_printed([line], output) for output in outputs))
    missing = list(itertools.islice(unprinted, 2))
    if len(missing) != 1 or len(pasted) == 1 or unsteady_among(evidence, finished)[0]:
        return []
    told = [(cell, _with_other_numbers(missing[0], pasted, cell)) for cell in finished]
    pairs = itertools.pairwise((cell, line) for cell, line in told if line)
    return [
        ((before, after), old, new)
        for (before, old), (after, new) in pairs
        if not same_lines(lines_of(old), lines_of(new))
    ]


def _with_other_numbers(missing: Line, pasted: tuple[Line, ...], cell: Judged) -> str:
    """The printed line that has the missing one's words, if only one does that is not itself in the paste."""
    known, wanted = set(pasted), _words(missing)
    others = (line for line in cell.shown.outcome.stdout.splitlines() if not known.issuperset(lines_of(line)))
    alike = [line for line in others if _words(lines_of(line)[0]) == wanted]
    return alike[0] if len(alike) == 1 else ""


def _words(line: Line) -> list[str]:
    return [token for token in line if not NUMBER.fullmatch(token)]


def _in_its_place(changes: list[tuple[Edge, str, str]]) -> str:
    quoted = changes[-_MOST_CHANGES:]
    (last_of_the_old, _), old, _ = quoted[0]
    steps = [f"{quote(old)} up to {story.name(last_of_the_old.column)}"]
    steps += [f"{quote(new)} {story.where(*edge, 'from')}" for edge, _, new in quoted]
    return (
        " Only one pasted line shows nowhere, and a wrong value may depend on the machine. In its place the script"
        f" prints {story.listed(steps)}. If the last is right, that change is the fix."
    )


def _is_no_chance_value(evidence: Evidence) -> bool:
    """A paste of only zeros, nan or inf is what the bug gives for any random input."""
    symptom = evidence.question.symptom
    return bool(symptom and symptom.text and not re.search(r"(?<![\w.])[\d.]*[1-9]", symptom.text))


def _varies_between_runs(history: History) -> bool:
    """On each release that ran it more than once."""
    outputs = ([run.outcome.stdout for run in cell.runs if run.clean] for cell in history.cells)
    varies = [len(set(each)) > 1 for each in outputs if each[1:]]
    return bool(varies) and all(varies)


def _printed_instead(history: History) -> str:
    """Where every release prints the same few words, the reader can judge them."""
    finished = [cell for cell in history.cells if cell.shown.clean]
    outputs = {" ".join(cell.shown.outcome.stdout.split()) for cell in finished}
    output = outputs.pop()
    if outputs or not finished[1:] or not 0 < len(output) <= _LONGEST_OUTPUT:
        return ""
    return f" From {story.name(finished[0].column)} to {story.name(finished[-1].column)}, each prints `{output}`."


def _newest_output(history: History) -> str:
    """The reported release's own has been quoted already."""
    newest = [cell for cell in history.cells if cell.shown.clean][-1]
    output = quote_output(newest.shown.outcome.stdout)
    return "" if history.reported == newest.position else f" {story.name(newest.column)} prints {output}."
