"""Where the symptom stays and its words change. For a report about the words themselves, that bounds the bug."""

import builtins
import itertools

from harness.verdicts import absence, matching
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.failures import printing_of
from harness.verdicts.history import Edge, History

_MOST_DATED = 3  # each costs a few more releases


def is_reworded(evidence: Evidence, cell: Judged) -> bool:
    symptom = evidence.question.symptom
    raised = cell.failures[0].raised if cell.failures else None
    if not (symptom and symptom.kind == "exception" and raised) or absence.by_a_comparison(raised):
        return False
    kind = matching.split_type(symptom.text)[0]
    is_other_class = hasattr(builtins, kind) and kind not in raised.types and kind not in cell.failures[0].signature
    return is_other_class or not matching.says_the_same(symptom.text, raised.message)


def is_only_alike(evidence: Evidence, history: History) -> bool:
    """The error has come and gone, and neither its words nor its release are those of the report."""
    failing = [cell for cell in history.releases if cell.bad]
    if not failing or history.releases[-1].bad or evidence.question.reported_release:
        return False
    return all(is_reworded(evidence, cell) for cell in failing)


def edges(evidence: Evidence, history: History) -> list[Edge]:
    """Among the newest releases, which all fail: where the reported words go, and the next changes of them."""
    if not history.hunting:
        return _last_change_of_error(history)
    if moved := last_change_of_line(evidence, history):
        return moved
    return _loss_of_the_words(evidence, history) or _any_change_of_words(evidence, history)


def _any_change_of_words(evidence: Evidence, history: History) -> list[Edge]:
    """A message may be mended with all its words kept: it gains some, or has its blanks filled in."""
    if not evidence.question.repro.about_wording:
        return []
    failing = [*itertools.takewhile(lambda cell: cell.bad, reversed(history.releases))][::-1]
    reported = _first_most_like_it(evidence, failing) if history.reported is None else history.reported
    since = [cell for cell in failing if cell.position >= reported]
    changed = (pair for pair in itertools.pairwise(since) if len({cell.failures[0].signature for cell in pair}) > 1)
    return list(changed)[-_MOST_DATED:]


def _first_most_like_it(evidence: Evidence, failing: list[Judged]) -> int:
    """Its position. What changed before the reported words came is no fix of them."""
    pasted = evidence.question.symptom.text if evidence.question.symptom else ""
    errors = {cell.position: error for cell in failing if (error := cell.failures[0].raised)}
    return max(errors, key=lambda position: matching.exception_likeness(pasted, errors[position]), default=0)


def _loss_of_the_words(evidence: Evidence, history: History) -> list[Edge]:
    later: list[Edge] = []
    for before, after in reversed(list(itertools.pairwise(history.releases))):
        if not (before.bad and is_reworded(evidence, after)):
            return []
        if not is_reworded(evidence, before):
            return [(before, after), *later][:_MOST_DATED]
        if before.failures[0].signature != after.failures[0].signature:
            later.insert(0, (before, after))
    return []


def start_of_the_whole_output(evidence: Evidence, history: History) -> list[Edge]:
    """Releases before it fail for printing the lines that the fix changed, though not the other pasted ones."""
    symptom = evidence.question.symptom
    if symptom is None or symptom.kind != "output" or history.compares_results or history.wrong_here:
        return []

    def is_whole(cell: Judged) -> bool:
        return cell.failures[0] == printing_of(symptom.text)

    failing = (pair for pair in itertools.pairwise(history.releases) if all(cell.bad for cell in pair))
    return [(before, after) for before, after in failing if is_whole(after) and not is_whole(before)][-1:]


def names_only_a_class(evidence: Evidence) -> bool:
    symptom = evidence.question.symptom
    return symptom is not None and symptom.kind == "exception" and not matching.split_type(symptom.text)[1]


def is_tied_only_by_class(evidence: Evidence, history: History) -> bool:
    """An error of the reported class has come and gone, and the report names neither its words nor a release."""
    return history.has_gone and names_only_a_class(evidence) and not evidence.question.reported_release


def last_change_of_line(evidence: Evidence, history: History) -> list[Edge]:
    """A class alone can't tell the bug from a new check at another statement."""
    if not names_only_a_class(evidence):
        return []
    failing = [*itertools.takewhile(lambda cell: cell.bad, reversed(history.releases))][::-1]
    return [pair for pair in itertools.pairwise(failing) if pair[0].failures[0].line != pair[1].failures[0].line][-1:]


def _last_change_of_error(history: History) -> list[Edge]:
    """With no symptom, all errors of one class from one line are one failure, however unlike their messages."""
    since = history.edges[-1][1].position if history.edges else 0
    newest = [cell for cell in history.releases if cell.position >= since]
    errors = [cell.failures[0].raised if cell.bad and not (since and cell.shown.removed) else None for cell in newest]
    if not all(errors):
        return []
    unlike = [
        edge
        for edge, (old, new) in zip(itertools.pairwise(newest), itertools.pairwise(errors), strict=True)
        if old and new and any(map(str.isalpha, old.message))
        if matching.likeness(old.message, new.message.strip().partition("\n")[0]) < matching.ALIKE
    ]
    return unlike[-1:]


def loosely_before(evidence: Evidence, history: History) -> list[Judged]:
    """The oldest that fail, while their message has little of the reported one, or just differs if that is the bug."""
    symptom = evidence.question.symptom
    if symptom is None:
        return []

    def is_loose(cell: Judged) -> bool:
        raised = cell.failures[0].raised
        if raised is None or not is_reworded(evidence, cell):
            return False
        if evidence.question.repro.about_wording:
            return True
        if matching.refuse_alike(symptom.text, raised.message):
            return False
        return matching.exception_likeness(symptom.text, raised) < matching.ALIKE

    failing = [cell for cell in history.releases if cell.bad]
    loose = list(itertools.takewhile(is_loose, failing))
    return loose if len(loose) < len(failing) else []
