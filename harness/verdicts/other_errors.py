"""The errors beside a bug, or in its place, in words. Each may be its fix, or the bug in another form."""

import itertools
from collections.abc import Iterator, Sequence

from harness.verdicts import absence, lookalikes, rewording, story
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History
from harness.verdicts.story import name, where

_MOST_QUOTED = 3  # errors


def beside(history: History) -> str:
    """What the undecided releases next to the bug do: raise at its line, print otherwise, or stop after its last."""
    newest, stretches = history.releases[-1], lookalikes.stretches(history)
    sentences = [lookalikes.in_words(history, stretch) for stretch in stretches]
    sentences += _inside_changes(history, {cell.position for stretch in stretches for cell in stretch})
    later = [cell for cell in history.cells if cell.position > newest.position]
    after = later if newest.bad else []
    otherwise = [cell for cell in later if _prints_otherwise(cell)]
    told = [next(cells) for _, cells in itertools.groupby(otherwise, lambda cell: cell.reason)][:_MOST_QUOTED]
    told += [cell for cell in after if cell.shown.failure][:1]
    told = told or [cell for cell in after if cell.shown.ran and cell.reason][:1]
    told += [cell for cell in history.cells if cell.position < newest.position and _prints_otherwise(cell)][-1:]
    for cell in sorted(told, key=lambda cell: cell.position):
        reason = (cell.reason or "").rstrip(".")
        if any(cell is stretch[0] for stretch in stretches):
            continue
        if _is_refusal(newest, cell):
            sentences.append(f"From {name(cell.column)} {reason}. {_as_a_fix(history, cell)}")
        else:
            sentences.append(f"{name(cell.column)} can't tell, since {reason}.{_likewise(history, cell)}")
    return "".join(f" {sentence}" for sentence in sentences)


def _as_a_fix(history: History, refusing: Judged) -> str:
    if history.reported is not None and history.reported >= refusing.position:
        return "That is no fix: the report is of a release since, and the reporter's build did not refuse it."
    return "If torch is right to refuse that, it is the fix."


def _likewise(history: History, cell: Judged) -> str:
    """How far the releases that print the same as this one reach, on the side away from the bug."""
    is_later = cell.position > history.releases[-1].position
    cells = history.cells if is_later else history.cells[::-1]
    beyond = cells[cells.index(cell) + 1 :]
    alike = [*itertools.takewhile(lambda each: _prints_otherwise(each) and each.reason == cell.reason, beyond)]
    return f" It is the same {'up' if is_later else 'back'} to {name(alike[-1].column)}." if alike else ""


def _prints_otherwise(cell: Judged) -> bool:
    return cell.shown.clean and cell.other_failure


def _inside_changes(history: History, told: set[int]) -> Iterator[str]:
    """Why a change is given as a range, where an error keeps the releases within it from telling."""
    for before, after in history.edges:
        between = (cell for cell in history.cells if before.position < cell.position < after.position)
        stopped = [cell for cell in between if _is_stopped(cell) and cell.position not in told]
        for cell in stopped[-1:]:
            yield f"{name(cell.column)} can't tell ({(cell.reason or '').rstrip('.')})."


def _is_stopped(cell: Judged) -> bool:
    return bool(cell.reason) and cell.shown.ran and not cell.shown.clean


def check_for_an_unseen_crash(evidence: Evidence, history: History) -> str:
    """The reported crash shows nowhere, and the newest releases refuse what the reported one ran to its end."""
    symptom = evidence.question.symptom
    ran = [cell for cell in history.cells if cell.shown.ran]
    refusing = [*itertools.takewhile(is_a_check, reversed(ran))][::-1]
    reported = history.axis.around(evidence.question.reported_release)
    if not (symptom and symptom.kind == "crash" and refusing and reported and history.releases):
        return ""
    last = history.releases[-1]
    if not (last.shown.clean and min(reported) <= last.position < refusing[0].position):
        return ""
    return (
        f" A fault in memory need not crash, and torch refuses the script {where(last, refusing[0], 'from')}:"
        " that check may be the fix."
    )


def lost_check(history: History) -> list[Edge]:
    """The oldest release decided crashes, and the one before it refuses the script at an earlier line."""
    if not (history.hunting and history.releases and history.releases[0].crashes):
        return []
    before, first = history.before_the_decided, history.releases[0]
    if not (before and before.other_failure and before.shown.failure and is_a_check(before)):
        return []
    return [(before, first)] if before.shown.failure.stops_before(first.failures[0]) else []


def before_the_crash(history: History) -> str:
    return "".join(
        f" On {name(before.column)} {(before.reason or '').rstrip('.')}. If torch is right to refuse that, the bug"
        f" began {where(before, first)}, with the loss of that check."
        for before, first in lost_check(history)
    )


def _is_refusal(last_bad: Judged, cell: Judged) -> bool:
    """A check on the way to where the release before it had the bug."""
    return cell.other_failure and cell.position == last_bad.position + 1 and is_a_check(cell)


def is_a_check(cell: Judged) -> bool:
    """It ends in an error that torch raises on purpose. After a release that took the case, its lack is one."""
    failure = cell.shown.failure
    if not (failure and failure.raised):
        return False
    raised = failure.raised
    on_purpose = raised.deliberate or absence.by_an_operator(raised) or absence.by_torchscript(raised)
    return on_purpose and not (failure.is_crash or cell.shown.removed or absence.by_own_check(raised))


def reworded(evidence: Evidence, history: History) -> str:
    if not history.hunting:
        return "".join(_another_error(history, edge) for edge in rewording.edges(evidence, history))
    if moved := rewording.last_change_of_line(evidence, history):
        return _at_another_line(moved[0])
    newest, edges = history.releases[-1], rewording.edges(evidence, history)
    if not (edges or rewording.is_reworded(evidence, newest)):
        return ""
    if not edges:
        return (
            f" On {name(newest.column)} the message is another: {newest.failures[0].signature.rstrip('.')}."
            " If the wording is the bug, give it to --expect."
        )
    told = [f"{where(*edge, 'from')}: {edge[1].failures[0].signature.rstrip('.')}" for edge in edges]
    if newest.failures[0].signature != edges[-1][1].failures[0].signature:
        told.append(f"on {name(newest.column)}: {newest.failures[0].signature.rstrip('.')}")
    which = "one of these" if told[1:] else "that"
    why = (
        "The report is about the wording, so" if evidence.question.repro.about_wording else "If the wording is the bug,"
    )
    return f" The message is another {'; and another '.join(told)}. {why} {which} may be its fix."


def _at_another_line(edge: Edge) -> str:
    old, new = (cell.failures[0] for cell in edge)
    return (
        f" Only the error's class was reported, and {where(*edge, 'from')} it is raised at line {new.line}"
        f" ({new.signature.rstrip('.')}), not at line {old.line} ({old.signature.rstrip('.')})."
        " If the older one is the bug, it ends there."
    )


def _another_error(history: History, edge: Edge) -> str:
    before, after = edge
    told = f" On {name(before.column)} the error is another: {before.failures[0].signature.rstrip('.,')}."
    if history.reported is not None and history.reported >= after.position:
        return f"{told} It changes {where(*edge)}."
    if all(cell.failures[0].signature.startswith("Unsupported:") for cell in edge):
        return f"{told} The graph breaks on both sides of the change {where(*edge)}, which may be only a rewording."
    if history.edges:  # or else the answer opens with the new one
        told += f" On {name(after.column)} it is {after.failures[0].signature.rstrip('.')}."
    return f"{told} The change {where(*edge)} may be only a rewording, or else a check that fixed that error."


def of_one_class(evidence: Evidence, history: History) -> str:
    if not rewording.is_tied_only_by_class(evidence, history):
        return ""
    errors = {cell.failures[0].signature.rstrip("."): name(cell.column) for cell in history.releases if cell.bad}
    return f" Only the error's class was reported, so check which is the bug's: {_last_few(errors)}."


def _last_few(release_of_error: dict[str, str]) -> str:
    return "; ".join(f"on {release}, {error}" for error, release in list(release_of_error.items())[-_MOST_QUOTED:])


def in_other_words_before(evidence: Evidence, history: History) -> str:
    loose = rewording.loosely_before(evidence, history)
    if not loose:
        return ""
    is_exact = any(cell.position == loose[-1].position + 1 for cell in history.releases)
    return (
        f" Up to {name(loose[-1].column)}{'' if is_exact else ' at least'} the error is worded otherwise"
        f" ({loose[-1].failures[0].signature.rstrip('.')}): if that is another bug, this one began later."
    )


def which_errors(evidence: Evidence, history: History, edges: Sequence[Edge]) -> list[str]:
    """Nothing ties these to the user's bug, and the name of a class is too little to tell by."""
    untold = (edge for edge in edges if not story.keeps_from_the_check(history, *edge))
    failing = (cell for edge in untold for cell in edge if cell.bad and not story.is_removal(history, cell))
    errors = {cell.failures[0].signature.rstrip(".:"): name(cell.column) for cell in failing if cell.failures[0].raised}
    if not errors:
        return []
    doubt = "Check that the error is the bug's"
    if evidence.question.repro.topic == "output":
        doubt = "The report speaks of no error, so this may be another bug"
    if check := _check_after_the_report(evidence, history, edges):
        doubt = f"If torch is right to refuse the script, {name(check.column)} has the fix, and if not, another bug"
    elif len(errors) == 1 and _is_a_crash_turned_check(edges[-1]):
        doubt = "A check in a crash's place is most likely its fix"
    elif _is_an_earlier_check(edges[-1]):
        doubt = f"If torch is right to refuse the script at an earlier line, {name(edges[-1][1].column)} has the fix"
    elif _all_end_before_the_report(history, edges):
        doubt = "That error is gone by the reported release, so it is not the bug, unless the report wants it back"
    return [f"{doubt}: {_last_few(errors)}."]


def _all_end_before_the_report(history: History, edges: Sequence[Edge]) -> bool:
    later = (after for _, after in edges if after.position > (history.reported or 0))
    return history.runs_where_reported and all(story.is_removal(history, cell) for cell in later)


def _is_a_crash_turned_check(edge: Edge) -> bool:
    before, after = edge
    return before.bad and before.failures[0].kind == "signal" and is_a_check(after)


def _is_an_earlier_check(edge: Edge) -> bool:
    before, after = edge
    return before.bad and after.bad and is_a_check(after) and after.failures[0].stops_before(before.failures[0])


def new_check(history: History) -> list[str]:
    """An error on purpose that has taken the place of the reported release's own, and stays."""
    later = [edge for edge in history.edges if history.reported is not None and edge[1].position > history.reported]
    if len(later) != 1 or not (later[0][1].bad and is_a_check(later[0][1])):
        return []
    error = later[0][1].failures[0].signature.rstrip(".")
    return [f"The new error is {error}. If torch is right to refuse the script so, that is the fix."]


def _check_after_the_report(evidence: Evidence, history: History, edges: Sequence[Edge]) -> Judged | None:
    """The release from which torch refuses a script that ran to its end for the reporter, if it still does."""
    refusing = [*itertools.takewhile(lambda cell: cell.bad and is_a_check(cell), reversed(history.releases))]
    question = evidence.question
    ran_for_them = history.runs_where_reported or (question.repro.topic == "output" and not question.reported_release)
    if not (refusing and ran_for_them):
        return None
    return next((after for before, after in edges if after is refusing[-1] and not before.bad), None)


def ends_in_a_check(history: History) -> bool:
    """With no symptom, the last change is that torch comes to refuse the script on purpose."""
    return not history.hunting and any(not before.bad and is_a_check(after) for before, after in history.edges[-1:])
