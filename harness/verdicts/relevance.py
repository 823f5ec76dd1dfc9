"""Why what was run may not be the report's bug: another release, machine or build, or no code at all."""

import re

from harness.knowledge.messages import INTERNAL_ASSERT
from harness.verdicts import docstrings, other_errors, reporter, rewording, undecided, unsteady
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History
from harness.verdicts.story import name, span


def shows_where_it_worked(evidence: Evidence, history: History) -> str:
    """The surest sign that what was read as the symptom is only context."""
    good = evidence.question.good_release
    if not evidence.question.symptom or history.axis.position(good) not in history.bad_positions:
        return ""
    return f"The symptom also shows on {good}, which is said to work, so what follows may not be the reported bug. "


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
    # A nightly does not descend from the patch releases before it, and may lack their fixes.
    earlier = (cell.position for cell in history.releases if failing[-1] < cell.position <= min(reported))
    if any(history.reported is not None or history.axis.opens_series(position) for position in earlier):
        if evidence.question.symptom and evidence.question.symptom.kind == "no error":
            return " The reported release has that error already, so it may be the bug itself, and that fix its start."
        return (
            " It goes before the reported release, so it is another bug, or the reported one needs more than was run."
        )
    if failing[0] > max(reported):
        return " It first shows here after the reported release, so that is misnamed or the bug began earlier."
    return ""


def is_beside_the_output(evidence: Evidence, history: History) -> bool:
    """The report is of what the script prints, so a crash or a hang on some releases is not its bug."""
    return evidence.question.repro.topic == "output" and not (history.hunting or evidence.question.good_release)


def fixed_only_here(evidence: Evidence, history: History) -> str:
    """With no release to tie them, a failure that has ended here may be another than that of the reporter's system."""
    systems = reporter.other_system(evidence)
    if not (systems and history.has_gone) or evidence.question.reported_release:
        return ""
    if is_beside_the_output(evidence, history):
        return ""
    last = max((cell for cell in history.releases if cell.bad), key=lambda cell: cell.position)
    return (
        f"The reporter had {systems[0]} and names no release. If theirs was later than {name(last.column)}, their bug"
        f" did not show on {evidence.question.devices.cpu}, and what follows is another."
    )


def stopped_at_a_limit(evidence: Evidence, history: History) -> str:
    """Where that is so of the reported release or the newest, what the others do may be beside the point."""
    ran = [cell for cell in history.cells if cell.shown.ran]
    stopped = [cell for cell in ran if cell.shown.undecided and cell.shown.outcome.limit]
    telling = {*history.axis.around(evidence.question.reported_release), *(cell.position for cell in ran[-1:])}
    if not history.releases or telling.isdisjoint(cell.position for cell in stopped):
        return ""
    return f"On {span(stopped)}, {(stopped[-1].reason or '').rstrip('.')}: that may be the bug."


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
        or unsteady.releases(evidence, history)
        or not history.axis.begins_after(question.reported_release)
    ):
        return ""
    oldest = history.axis.releases[0]
    other = ", and the failure here may be another" if history.seen else ""
    return f"The report is of {question.reported_release}, which was not run: its bug may be gone by {oldest}{other}."


def may_need_a_debug_build(evidence: Evidence, history: History) -> str:
    symptom = evidence.question.symptom
    if symptom is None or history.seen or history.broken or not INTERNAL_ASSERT.found_in(symptom.text):
        return ""
    if undecided.is_of_a_wheel(evidence, history):
        return ""
    got_somewhere = any(cell.shown.clean or cell.decided or cell.other_failure for cell in history.cells)
    if not got_somewhere or undecided.out_of_memory(history):
        return ""  # no release got so far as to make it
    return "Some internal asserts are made only by a debug build, which no wheel is, so the bug may be there unseen."


def may_need_their_processor(evidence: Evidence, history: History) -> str:
    symptom = evidence.question.symptom
    if (
        not (symptom and symptom.kind == "crash" and re.search("(?i)illegal instr|SIGILL", symptom.text))
        or history.seen
    ):
        return ""
    return (
        "An illegal instruction is as a rule one that the processor lacks, so any release may have the bug on theirs."
    )


def may_need_a_sanitizer(evidence: Evidence, history: History) -> bool:
    """A build with one stops at faults that a wheel runs past, and is often made without the wheel's libraries."""
    symptom = evidence.question.symptom
    is_its_fault = symptom.kind == "crash" if symptom else not history.hunting
    crashes = any(cell.crashes for cell in history.releases)
    return evidence.question.repro.topic == "sanitizer" and is_its_fault and not crashes


def maybe_in_the_docs(evidence: Evidence, history: History) -> str:
    """Where torch and its documentation disagree, either may be what was mended."""
    repro = evidence.question.repro
    if not repro.about_docs or repro.faults_docs or not _has_no_fix(history):
        return ""
    symptom = evidence.question.symptom
    if (symptom and symptom.kind == "crash") or any(cell.crashes for cell in history.releases):
        return ""  # no words excuse that
    if other_errors.ends_in_a_check(history):
        return ""  # torch has come to do as they say
    read = docstrings.in_words(evidence, history)
    return read or "The report cites the documentation: a fix made there would not have shown."


def in_the_docs(evidence: Evidence, history: History) -> str:
    """For a report that faults the documentation. With no passage to follow, torch may have come to do as it says."""
    if not evidence.question.repro.faults_docs:
        return ""
    if read := docstrings.in_words(evidence, history):
        return f"The report faults the documentation. {read}"
    is_stopped = not (history.releases or history.broken) and any(cell.shown.failure for cell in history.cells)
    if not (is_stopped or _has_no_fix(history)):
        return ""
    return "No answer: the report's bug is in the documentation, and it quotes no docstring that was read."


def _has_no_fix(history: History) -> bool:
    return bool(history.releases) and not history.broken and not history.has_gone
