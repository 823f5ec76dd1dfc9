"""What an answer adds to a history, so that it is not taken for more than was measured."""

import re
from collections.abc import Sequence

from harness.knowledge.defaults import NEW_DEFAULTS, NewDefault
from harness.values.results import DECIDED, Cell
from harness.verdicts import absence, confidence, luck, matching, rewording, shortage
from harness.verdicts.cells import Judged
from harness.verdicts.criteria.output import printed
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History
from harness.verdicts.printing import quote, same_lines
from harness.verdicts.story import listed, name, where


def maybe_intended(evidence: Evidence, history: History) -> str:
    """For a symptom that every release shows. Only the reporter's word says that it is wrong, unless it is a crash."""
    symptom = evidence.question.symptom
    if symptom is None or symptom.kind in ("crash", "hang") or not history.releases[1:]:
        return ""
    if shortage.is_the_symptom(symptom):
        return " A run has half of this machine's memory. With more, some of those may get through."
    if any(cell.other_failure and cell.position > history.releases[0].position for cell in history.cells):
        return ""  # that may be the fix
    if rewording.edges(evidence, history):
        return ""  # and so may a new message
    failures = [failure for cell in history.releases for failure in cell.failures]
    if any(failure.is_crash or (failure.raised and absence.is_accident(failure.raised)) for failure in failures):
        return ""
    if all(failure.raised and absence.lacks_name(failure.raised) for failure in failures):
        return " No release tried has that name there, so the script may be at fault."
    return " None of those does otherwise, so it is either their common bug or how torch is meant to work."


def comes_with_a_new_default(evidence: Evidence, edge: Edge) -> bool:
    return bool(_defaults_new_at(evidence, [edge]))


def new_defaults(evidence: Evidence, history: History) -> str:
    """For a change in the very release that gave one of the script's calls another default."""
    return " ".join(
        f"In {new.release} {function} got another default, so the change there may be only that:"
        f" give it {new.keyword}={new.old} to follow the old way."
        for function, new in _defaults_new_at(evidence, history.edges)
    )


def _defaults_new_at(evidence: Evidence, edges: Sequence[Edge]) -> list[tuple[str, NewDefault]]:
    changed = {after.column.release for _, after in edges}
    defaults = ((function, NEW_DEFAULTS[function]) for function in sorted(evidence.traits.left_to_default))
    return [(function, new) for function, new in defaults if new.release in changed and not evidence.question.varied]


def before_the_name_came(history: History) -> str:
    """A name that is reported missing is missing on every release from before its feature, too."""
    oldest = history.releases[0]
    raised = oldest.failures[0].raised if oldest.bad else None
    if not (history.hunting and history.edges and raised and absence.lacks_name(raised)):
        return ""
    if history.reported is not None and history.reported <= oldest.position:
        return ""
    return " Its start can't be dated: a release from before that feature lacks the name too."


def crash_after_a_refusal(evidence: Evidence, history: History) -> Edge | None:
    """The refusal may be of something else in the script than what crashes, unless the same check comes back."""
    symptom = evidence.question.symptom
    first = next((edge for edge in history.edges[:1] if edge[1].bad), None)
    if not (symptom and first and (refusal := first[0].shown.failure)):
        return None
    if symptom.kind != "crash" and not (symptom.kind == "exception" and first[1].failures[0].is_crash):
        return None
    later = (cell.shown.failure for cell in history.releases if cell.position > first[1].position and not cell.bad)
    is_back = any(failure and matching.likeness(refusal.text, failure.text) >= matching.ALIKE for failure in later)
    return None if is_back else first


def may_have_been_silent(evidence: Evidence, history: History, edge: Edge) -> bool:
    """The bug begins as a mishap in C++, and nothing vouches for the result of the release before."""
    before, after = edge
    is_first = before is history.edges[0][0] and not evidence.question.good_release
    return is_first and luck.runs_unchecked(before) and any(failure.is_mishap for failure in after.failures)


def maybe_older(evidence: Evidence, history: History) -> str:
    if edge := crash_after_a_refusal(evidence, history):
        return f" {name(edge[0].column)} may refuse something else in it: with other inputs the bug may be older."
    if not (evidence.question.symptom and history.edges) or evidence.question.good_release:
        return ""
    before, after = history.edges[0]
    if may_have_been_silent(evidence, history, (before, after)):
        return (
            f" The reported error comes of a wild size, which {name(before.column)} and earlier may have let through."
        )
    if not (luck.runs_unchecked(before) and any(failure.is_fault_in_memory for failure in after.failures)):
        return ""
    return (
        f" A fault in memory need not crash, so with other inputs {name(before.column)} and earlier may have the bug"
        " too."
    )


def maybe_wrong_before(evidence: Evidence, history: History) -> str:
    """A wrong output may have taken the place of another. One that is expected, or that comes back, is right."""
    symptom = evidence.question.symptom
    if not (symptom and symptom.kind == "output" and history.edges) or symptom.expected or history.compares_results:
        return ""
    before, after = history.edges[0]
    later = (cell for cell in history.releases if cell.position > after.position and not cell.bad)
    if before.bad or not before.shown.clean or any(cell.reason == before.reason for cell in later):
        return ""
    return f" Nothing says that the output of {name(before.column)} is right: if it is not, the bug is older."


def ends_in_a_third_output(evidence: Evidence, history: History, edge: Edge) -> bool:
    """The wrong output gives way to one that is neither expected nor that of the release before the bug."""
    symptom, after = evidence.question.symptom, edge[1]
    if not (symptom and symptom.kind == "output" and after.shown.clean) or symptom.expected or history.compares_results:
        return False
    if re.search(r"\b(nan|inf)\b", symptom.text) or evidence.traits.uses_random:
        return False  # the first needs no right value to compare with, and the second has none
    starts = (before for before, first in history.edges if first.bad and first.position < after.position)
    earlier = [cell for cell in starts if cell.shown.clean]
    if (
        after.bad
        or not earlier
        or any(" in place of " in (cell.reason or "") and cell.reason == after.reason for cell in earlier)
    ):
        return False
    new = printed(evidence, after).lines
    return not any(same_lines(printed(evidence, cell).lines, new) for cell in earlier)


def maybe_no_fix(evidence: Evidence, history: History) -> str:
    return "".join(
        f" {name(edge[1].column)} does not go back to the older output, so it has a fix only if its own is right."
        for edge in history.edges[-1:]
        if ends_in_a_third_output(evidence, history, edge)
    )


def only_partly_before(evidence: Evidence, history: History) -> str:
    return "".join(
        f" All the pasted lines appear only {where(before, after, 'from')}, and on {name(before.column)}"
        f" {before.failures[0].signature}. If the bug is that the lines disagree, it began there."
        for before, after in rewording.start_of_the_whole_output(evidence, history)
    )


def other_values(evidence: Evidence, history: History) -> str:
    if not history.wrong_here:
        return ""
    if evidence.question.symptom and not evidence.question.symptom.text:
        return " The reported release prints what the report gives as expected, so that was taken for the wrong output."
    return (
        " No release tried prints the pasted values, so what the reported one prints in place of the expected output"
        f" was followed: {quote(history.wrong_here)}."
    )


def may_pass_by_chance(history: History, cell: Judged) -> bool:
    """It had too few runs for the rate of the row's flaky failure."""
    rate = confidence.failure_rate(history.cells) or 1
    return not cell.bad and cell.shown.clean and confidence.confidence(rate, len(cell.runs)) < confidence.CONFIDENCE


def maybe_lucky(history: History) -> str:
    few = [name(cell.column) for edge in history.edges for cell in edge if may_pass_by_chance(history, cell)]
    if not few:
        return ""
    return f" At that rate {listed(list(dict.fromkeys(few)))} may have passed by chance, so the history is not sure."


def maybe_hidden(history: History) -> str:
    """A crash that came and went, and then stops with no new error in its place."""
    ends = (after for before, after in history.edges if luck.may_be_only_hidden(before, after))
    return "".join(
        f" A fault in memory need not crash, and {name(cell.column)} raises no{' new' if cell.reason else ''} error"
        " for it: it may be only hidden."
        for cell in ends
    )


def fidelity(cells: Sequence[Cell]) -> str:
    cells = [cell for cell in cells if cell.verdict in DECIDED] or cells
    simulated = {cell.fidelity for cell in cells if cell.device == "simulated" and cell.outcome}
    if not simulated:
        return ""
    how = {"launch": "launches checked, no kernel run", "kernels": "kernels run from their PTX"}
    extent = "Partly measured" if any(cell.device == "cuda" for cell in cells) else "Measured"
    detail = how[simulated.pop()] if len(simulated) == 1 else "kernels run on some builds, launches checked on the rest"
    return f"{extent} on a simulated CUDA device ({detail}), not on a GPU."
