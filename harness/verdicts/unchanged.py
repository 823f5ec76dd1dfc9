"""A history in which nothing fails and no output changes, in words."""

import itertools

from harness.verdicts import digits, story
from harness.verdicts.cells import Judged
from harness.verdicts.criteria.output import printed, repeats_exactly
from harness.verdicts.differences import changes_of_lines
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History
from harness.verdicts.printing import quote_output
from harness.verdicts.story import listed, name, where

_MOST_QUOTED = 3  # changes of rounding


def in_words(evidence: Evidence, history: History) -> str:
    """A script that only prints may show its bug everywhere, and one that neither prints nor checks may hide it."""
    extent, question = story.extent(history), evidence.question
    if question.ratio:
        cost = "memory" if question.larger_than else "time"
        return (
            f"No step of {question.ratio:g} times in {cost} was found on {extent}."
            " If it takes too much, it always did, or the rise was smaller."
        )
    if evidence.traits.expects_error and not history.hunting:
        return f"Nothing changes: the error that it expects is raised on {extent}. If that is the bug, all have it."
    if question.repro.topic == "error" and not history.hunting:
        return f"The report has a traceback, but it runs to its end on {extent}."
    where_seen = [name(cell.column) for cell in history.releases if cell.position == history.reported]
    even = "".join(f", even on {release}, where it was reported" for release in where_seen)
    if evidence.traits.checks and (even or evidence.traits.catches) and not history.hunting:
        return (
            f"Its checks hold on {extent}{even}. If they assert what is wrong, all of those have the bug."
            " If they assert what is right, it was never reproduced."
        )
    if history.hunting or evidence.traits.checks:
        return f"Never reproduced: it passes on {extent}."
    if is_all_noise(evidence, history):
        timed = " --slower-than RATIO compares times." if evidence.traits.reads_clock else ""
        return f"It runs to its end on {extent}. What it prints varies between runs, and could not be compared.{timed}"
    if len(history.releases) == 1 and len(history.cells) > 1:
        return f"It runs to its end on {name(history.releases[0].column)}, the only release decided."
    if rounded := _changes_of_rounding(evidence, history):
        if question.repro.about_rounding:
            return f"Its last digits, which the report is about, change {rounded}. The rest is the same on {extent}."
        output = quote_output(printed(evidence, history.releases[-1]).text)
        return f"Nothing changes beyond rounding on {extent}. It prints {output}. Its last digits change {rounded}."
    if text := printed(evidence, history.releases[-1]).text:
        first = history.releases[0]
        is_new = any(cell.position < first.position and cell.shown.failure for cell in history.cells)
        since = f"it has been since {name(first.column)}, the first to accept the script" if is_new else "it always was"
        if not is_new and history.axis.begins_after(question.reported_release):
            since = f"it has been since {name(first.column)} at least"
        same = f"Nothing changes: it has the same output on {extent}. It prints {quote_output(text)}."
        same += _at_another_seed(evidence, history.releases[-1])
        return f"{same} If that output is wrong, {since}. If it is right, the script does not show the bug{even}."
    return f"It runs to its end on {extent}. It prints and checks nothing, so only an error would have shown."


def _at_another_seed(evidence: Evidence, cell: Judged) -> str:
    """A comparison that holds for one draw may be the reported one for the next."""
    shown, others = printed(evidence, cell), (printed(evidence, cell, run) for run in cell.runs)
    other = next((each for each in others if digits.differ_only_in_truth(shown.lines, each.lines)), None)
    return f" At another seed it prints {quote_output(other.text)}." if other else ""


def _changes_of_rounding(evidence: Evidence, history: History) -> str:
    """Only where each release repeats its digits exactly."""
    if not all(repeats_exactly(evidence, cell) for cell in history.releases):
        return ""
    told = [
        f"{where(*pair)} (from {found[0]} to {found[1]})"
        for pair in itertools.pairwise(history.releases)
        if (found := digits.first_difference(*(printed(evidence, cell).lines for cell in pair)))
    ]
    earlier, latest = told[:-_MOST_QUOTED], told[-_MOST_QUOTED:]
    if len(earlier) > 1:
        earlier = [f"at {len(earlier)} earlier releases"]
    return listed(earlier + latest) if told else ""


def where_it_passes(evidence: Evidence, history: History) -> str:
    """An error that goes away could be taken for the fix of a bug that is in the output."""
    if evidence.question.repro.topic == "sanitizer":
        return ""
    passing = [cell for cell in history.releases if cell.verdict == "pass"]
    if not passing[1:] or not printed(evidence, passing[-1]).lines or is_all_noise(evidence, history):
        return ""
    if changes_of_lines(evidence, history):
        return ""
    span = f"{name(passing[0].column)} to {name(passing[-1].column)}"
    is_one_draw = evidence.traits.uses_random and not evidence.traits.seeds
    return (
        f"Where it runs to its end ({span}), no change of output was found: if it is wrong, it is so on all of those."
        f" It prints {quote_output(passing[-1].shown.outcome.stdout)}."
    ) + " That is for one draw of its random inputs, and the bug may need another." * is_one_draw


def is_all_noise(evidence: Evidence, history: History) -> bool:
    return bool(history.noise and history.noise.hides_all_of(printed(evidence, history.releases[-1])))
