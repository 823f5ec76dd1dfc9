"""A history that is known to be of one bug, and so is told as "introduced" and "fixed"."""

import itertools
from collections.abc import Sequence

from harness.verdicts import doubts, luck, rewording, tolerance
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History, kind_of
from harness.verdicts.story import listed, name, where


def in_words(evidence: Evidence, history: History, edges: Sequence[Edge]) -> str:
    oldest = _oldest_to_date_by(evidence, history)
    if _is_one_of_several_lines(evidence, history):
        steps = [f"already shows in {name(oldest.column)}"] if oldest.bad else []
        for edge in edges:
            steps.append(f"{'appears' if edge[1].bad else 'goes'} {where(*edge)}{_instead(history, edge)}")
        what = "Part of the" if rewording.start_of_the_whole_output(evidence, history) else "The"
        return f"{what} reported output {listed(steps)}. Check that the line that differs is the one that is wrong."
    is_dated = oldest.bad and not doubts.before_the_name_came(history)
    steps = [f"already there in {name(oldest.column)}"] if is_dated else []
    steps += [_step(evidence, history, edge) for edge in edges]
    question = evidence.question
    what = "rise in memory" if question.larger_than else "slowdown" if question.slower_than else "failure"
    return f"The {what}{', that two of its results differ,' * history.compares_results} was {listed(steps)}."


def fails(evidence: Evidence, history: History) -> str:
    """Pasted lines may only show how something works, so printing them is not called failing."""
    if evidence.question.symptom and evidence.question.symptom.kind == "no error":
        return "lacks the error"
    if history.hunting and evidence.question.repro.about_wording and rewording.edges(evidence, history):
        return "raises an error"  # which is as it should be
    if _is_one_of_several_lines(evidence, history):
        return "prints the reported lines"
    return "prints the reported output" if _has_only_the_reporters_word(evidence, history) else "fails"


def _is_one_of_several_lines(evidence: Evidence, history: History) -> bool:
    """The report pastes several lines and not the right ones, so a change in any may be beside its point."""
    symptom = evidence.question.symptom
    return symptom is not None and "\n" in symptom.text and _has_only_the_reporters_word(evidence, history)


def _has_only_the_reporters_word(evidence: Evidence, history: History) -> bool:
    """Nothing else says that the pasted output is wrong."""
    symptom = evidence.question.symptom
    return bool(symptom and symptom.kind == "output" and not symptom.expected) and not history.compares_results


def _step(evidence: Evidence, history: History, edge: Edge) -> str:
    if edge == doubts.crash_after_a_refusal(evidence, history):
        return f"first reached {where(*edge)}{_instead(history, edge)}"
    by_rounding = tolerance.is_only_rounding(evidence, edge)
    may_be_older = doubts.may_pass_by_chance(history, edge[0]) or doubts.may_have_been_silent(evidence, history, edge)
    if may_be_older or (by_rounding and edge[1].bad):
        return f"first seen {where(*edge)}"
    is_unsure = by_rounding or luck.may_be_only_hidden(*edge) or doubts.may_pass_by_chance(history, edge[1])
    if is_unsure or (not edge[1].bad and doubts.comes_with_a_new_default(evidence, edge)):
        return f"no longer seen {where(*edge, 'from')}"
    if doubts.ends_in_a_third_output(evidence, history, edge):
        return f"changed {where(*edge)}{_instead(history, edge)}"
    return f"{kind_of(*edge)} {where(*edge)}{_instead(history, edge)}"


def _oldest_to_date_by(evidence: Evidence, history: History) -> Judged:
    """An error in quite other words is too little to say that the bug was already there."""
    loose = rewording.loosely_before(evidence, history)
    failing = itertools.takewhile(lambda cell: cell.bad, history.releases)
    return next((cell for cell in failing if cell not in loose), history.releases[0])


def _instead(history: History, edge: Edge) -> str:
    """A pass is not always a clean run: it may be a proper error, or only another output."""
    good = next((cell for cell in edge if not cell.bad), None)
    if good is None or not good.reason or not history.hunting or good.cost:
        return ""
    return f" ({'where' if good is edge[1] else 'before which'} {good.reason.rstrip('.')})"
