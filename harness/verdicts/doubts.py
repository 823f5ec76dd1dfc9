"""What an answer adds to a history, so that it is not taken for more than was measured."""

import itertools
from collections.abc import Sequence

from harness.values.results import DECIDED, Cell
from harness.verdicts import absence, confidence, lookalikes, luck, matching, reporter, rewording, story
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History
from harness.verdicts.printing import quote
from harness.verdicts.story import listed, name, where

_MOST_QUOTED = 3  # errors, or outputs


def beside(history: History) -> str:
    """What the undecided releases next to the bug do: raise at its line, or keep the newest from saying anything."""
    newest, stretches = history.releases[-1], lookalikes.stretches(history)
    sentences = [lookalikes.in_words(history, stretch) for stretch in stretches]
    after = [cell for cell in history.cells if cell.position > newest.position] if newest.bad else []
    otherwise = [cell for cell in after if cell.shown.clean and cell.other_failure]
    told = [next(cells) for _, cells in itertools.groupby(otherwise, lambda cell: cell.reason)][:_MOST_QUOTED]
    told += [cell for cell in after if cell.shown.failure][:1]
    for cell in sorted(told, key=lambda cell: cell.position):
        reason = (cell.reason or "").rstrip(".")
        if any(cell is stretch[0] for stretch in stretches):
            continue
        if _is_refusal(newest, cell):
            sentences.append(f"From {name(cell.column)} {reason}. If torch is right to refuse that, it is the fix.")
        else:
            sentences.append(f"{name(cell.column)} can't tell, since {reason}.")
    return "".join(f" {sentence}" for sentence in sentences)


def _is_refusal(last_bad: Judged, cell: Judged) -> bool:
    """A check on the way to where the release before it had the bug."""
    return cell.other_failure and cell.position == last_bad.position + 1 and _is_a_check(cell)


def _is_a_check(cell: Judged) -> bool:
    """It ends in an error that torch raises on purpose."""
    failure = cell.shown.failure
    if not (failure and failure.raised):
        return False
    on_purpose = failure.raised.deliberate or absence.by_an_operator(failure.raised)
    return on_purpose and not (failure.is_crash or cell.shown.absent or absence.by_own_check(failure.raised))


def maybe_intended(evidence: Evidence, history: History) -> str:
    """For a symptom that every release shows. Only the reporter's word says that it is wrong, unless it is a crash."""
    symptom = evidence.question.symptom
    if symptom is None or symptom.kind in ("crash", "hang") or not history.releases[1:]:
        return ""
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


def maybe_in_the_docs(evidence: Evidence, history: History) -> str:
    """Where torch and its documentation disagree, either may be what was mended."""
    is_fixed = history.seen and not history.releases[-1].bad
    if not (evidence.question.repro.about_docs and history.releases) or history.broken or is_fixed:
        return ""
    return "The report cites the documentation, which no run reads: a fix made there would not have shown."


def before_the_name_came(history: History) -> str:
    """A name that is reported missing is missing on every release from before its feature, too."""
    oldest = history.releases[0]
    raised = oldest.failures[0].raised if oldest.bad else None
    if not (history.hunting and history.edges and raised and absence.lacks_name(raised)):
        return ""
    if history.reported is not None and history.reported <= oldest.position:
        return ""
    return " A release from before that feature lacks the name too, so the bug may have begun later."


def reworded(evidence: Evidence, history: History) -> str:
    if not history.hunting:
        return "".join(_another_error(history, edge) for edge in rewording.edges(evidence, history))
    if moved := rewording.last_change_of_line(evidence, history):
        return _at_another_line(moved[0])
    newest = history.releases[-1]
    if not rewording.is_reworded(evidence, newest):
        return ""
    edges = rewording.edges(evidence, history)
    if not edges:
        return (
            f" On {name(newest.column)} the message is another: {newest.failures[0].signature.rstrip('.')}."
            " If the wording is the bug, give it to --expect."
        )
    told = [f"{where(*edge, 'from')}: {edge[1].failures[0].signature.rstrip('.')}" for edge in edges]
    if newest.failures[0].signature != edges[-1][1].failures[0].signature:
        told.append(f"on {name(newest.column)}: {newest.failures[0].signature.rstrip('.')}")
    which = "one of these" if told[1:] else "that"
    return f" The message is another {'; and another '.join(told)}. If the wording is the bug, {which} may be its fix."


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
    return f"{told} The change {where(*edge)} may be only a rewording, or else a check that fixed that error."


def in_other_words_before(evidence: Evidence, history: History) -> str:
    loose = rewording.loosely_before(evidence, history)
    if not loose:
        return ""
    return (
        f" Up to {name(loose[-1].column)} the error is worded otherwise"
        f" ({loose[-1].failures[0].signature.rstrip('.')}): if that is another bug, this one began later."
    )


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


def maybe_older(evidence: Evidence, history: History) -> str:
    edge = crash_after_a_refusal(evidence, history)
    if edge is None:
        return ""
    return f" {name(edge[0].column)} may refuse something else in it: with other inputs the bug may be older."


def only_partly_before(evidence: Evidence, history: History) -> str:
    return "".join(
        f" All the pasted lines appear only {where(before, after, 'from')}, and on {name(before.column)}"
        f" {before.failures[0].signature}. If the bug is that the lines disagree, it began there."
        for before, after in rewording.start_of_the_whole_output(evidence, history)
    )


def other_values(history: History) -> str:
    if not history.wrong_here:
        return ""
    return (
        " No release tried prints the pasted values, so what the reported one prints in place of the expected output"
        f" was followed: {quote(history.wrong_here)}."
    )


def only_a_class(evidence: Evidence) -> str:
    """For an error that shows on other releases than the reported one."""
    if not rewording.names_only_a_class(evidence):
        return ""
    return " Only the error's class was reported, so this may be another bug, or the check that fixed the reported one."


def apart_from_the_report(evidence: Evidence, history: History) -> str:
    """For a symptom that shows on other releases than the reported one. Those can't bound the reported bug."""
    reported = history.axis.around(evidence.question.reported_release)
    failing = sorted(history.bad_positions)
    if not (reported and failing):
        return ""
    if any(failing[-1] < cell.position <= min(reported) for cell in history.releases):
        return (
            " It goes before the reported release, so it is another bug, or the reported one needs more than was run."
        )
    if failing[0] > max(reported):
        return " It first shows here after the reported release, so that is misnamed or the bug began earlier."
    return ""


def maybe_lucky(history: History) -> str:
    rate = confidence.failure_rate(history.cells) or 1
    passing = (cell for edge in history.edges for cell in edge if not cell.bad)
    few = [name(cell.column) for cell in passing if confidence.confidence(rate, len(cell.runs)) < confidence.CONFIDENCE]
    if not few:
        return ""
    return f" At that rate {listed(list(dict.fromkeys(few)))} may have passed by chance, so the history is not sure."


def maybe_hidden(history: History) -> str:
    """A crash that came and went, and then stops with no error in its place."""
    ends = (after for before, after in history.edges if luck.may_be_only_hidden(before, after))
    return "".join(
        f" A fault in memory need not crash, and {name(cell.column)} raises no error for it: it may be only hidden."
        for cell in ends
    )


def which_errors(evidence: Evidence, history: History, edges: Sequence[Edge]) -> list[str]:
    """Nothing ties these to the user's bug, and the name of a class is too little to tell by."""
    untold = (edge for edge in edges if not story.keeps_from_the_check(history, *edge))
    failing = (cell for edge in untold for cell in edge if cell.bad and not story.is_removal(history, cell))
    errors = {cell.failures[0].signature.rstrip(".:"): name(cell.column) for cell in failing if cell.failures[0].raised}
    told = [f"on {release}, {error}" for error, release in list(errors.items())[-_MOST_QUOTED:]]
    doubt = "Check that the error is the bug's"
    if evidence.question.repro.topic == "output":
        doubt = "The report speaks of no error, so this may be another bug"
    if told and (check := _check_after_the_report(history, edges)):
        doubt = f"If torch is right to refuse the script, {name(check.column)} has the fix, and if not, another bug"
    return [f"{doubt}: {'; '.join(told)}."] if told else []


def new_check(history: History) -> list[str]:
    """An error on purpose that has taken the place of the reported release's own, and stays."""
    later = [edge for edge in history.edges if history.reported is not None and edge[1].position > history.reported]
    if len(later) != 1 or not (later[0][1].bad and _is_a_check(later[0][1])):
        return []
    error = later[0][1].failures[0].signature.rstrip(".")
    return [f"The new error is {error}. If torch is right to refuse the script so, that is the fix."]


def _check_after_the_report(history: History, edges: Sequence[Edge]) -> Judged | None:
    """The release from which torch refuses a script that ran to its end for the reporter, if it still does."""
    refusing = [*itertools.takewhile(lambda cell: cell.bad and _is_a_check(cell), reversed(history.releases))]
    if not (refusing and history.runs_where_reported):
        return None
    return next((after for before, after in edges if after is refusing[-1] and not before.bad), None)


def stopped_at_a_limit(evidence: Evidence, history: History) -> str:
    """Where that is so of the reported release or the newest, what the others do may be beside the point."""
    ran = [cell for cell in history.cells if cell.shown.ran]
    stopped = [cell for cell in ran if cell.shown.undecided and cell.shown.outcome.limit]
    telling = {*history.axis.around(evidence.question.reported_release), *(cell.position for cell in ran[-1:])}
    if not history.releases or telling.isdisjoint(cell.position for cell in stopped):
        return ""
    first, last = name(stopped[0].column), name(stopped[-1].column)
    which = f"{len(stopped)} releases from {first} to {last}" if stopped[1:] else first
    return f"On {which}, {(stopped[-1].reason or '').rstrip('.')}: that may be the bug."


def may_need_their_system(evidence: Evidence) -> str:
    return "".join(f" The reporter had {system}, which it may need." for system in reporter.other_system(evidence))


def unrun_release(evidence: Evidence, history: History) -> str:
    """For a bug that has not shown, where the build that it was seen on is not among those that were run."""
    question, reported = evidence.question, evidence.question.reported_release
    if reported is None:
        has_failed = question.symptom or question.repro.topic == "error"
        unnamed = " No release is named, so it may have been seen on a nightly, or on one that is older than these."
        return unnamed if has_failed else ""
    is_run = any(cell.position == history.reported for cell in history.cells)
    if is_run or question.varied or history.axis.begins_after(reported):
        return ""
    return f" The report is of {reported}, which was not run: a bug that only it had would not have shown."


def before_the_oldest(evidence: Evidence, history: History) -> str:
    """Unless its symptom has shown, nothing ties what these releases do to the bug of an older one."""
    question = evidence.question
    if (
        question.varied
        or (history.hunting and history.seen)
        or not history.axis.begins_after(question.reported_release)
    ):
        return ""
    oldest = history.axis.releases[0]
    other = ", and the failure here may be another" if history.seen else ""
    return f"The report is of {question.reported_release}, which was not run: its bug may be gone by {oldest}{other}."


def fidelity(cells: Sequence[Cell]) -> str:
    cells = [cell for cell in cells if cell.verdict in DECIDED] or cells
    simulated = {cell.fidelity for cell in cells if cell.device == "simulated" and cell.outcome}
    if not simulated:
        return ""
    how = {"launch": "launches checked, no kernel run", "kernels": "kernels run from their PTX"}
    extent = "Partly measured" if any(cell.device == "cuda" for cell in cells) else "Measured"
    detail = how[simulated.pop()] if len(simulated) == 1 else "kernels run on some builds, launches checked on the rest"
    return f"{extent} on a simulated CUDA device ({detail}), not on a GPU."
