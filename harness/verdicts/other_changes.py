"""The changes along a row that are not those of the symptom that it follows."""

from harness.verdicts import (
    answers,
    differences,
    doubts,
    lookalikes,
    matching,
    other_errors,
    rewording,
    story,
    streams,
    symptom_words,
    unmatched,
)
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History, differ
from harness.verdicts.owners import Attribution
from harness.verdicts.printing import lines_of, quote
from harness.verdicts.reporter import at_the_report

_MOST_TOLD = 3


def edges(history: History, anything: History) -> list[Edge]:
    if anything is history or anything.broken:
        return []
    own = {cell.position: cell for cell in history.releases}

    def is_own(before: Judged, after: Judged) -> bool:
        one, other = own.get(before.position), own.get(after.position)
        if one is None or other is None:
            return False
        return differ(one, other) or all(cell.bad for cell in (one, other, before, after))

    # One run of each side can't tell a change of output from noise.
    repeated = (edge for edge in anything.edges if edge[0].bad or edge[1].bad or all(cell.runs[1:] for cell in edge))
    return [edge for edge in repeated if not is_own(*edge)]


def in_words(evidence: Evidence, history: History, anything: History, others: answers.Attributed) -> str:
    """`history` is the symptom's, and `anything` is that of the same runs when any change counts."""
    others = _not_yet_told(evidence, history, others)
    if not others:
        return ""
    told = "; ".join(_phrases(evidence, history, anything, others[-_MOST_TOLD:]))
    more = f"; and {len(others) - _MOST_TOLD} more" if others[_MOST_TOLD:] else ""
    only_removals = all(story.is_removal(anything, after) for (_, after), _ in others)
    is_open = _may_be_the_bugs(evidence, history, anything, others) and not only_removals
    whose = "which may be this bug's" if is_open else "not of this symptom"
    by_seed = is_open and any(streams.may_differ(evidence, anything, edge) for edge, _ in others[-_MOST_TOLD:])
    doubt = f" {streams.in_words('a change of it')}" if by_seed else ""
    return f"Other changes, {whose}: {told}{more}.{doubt}"


def _not_yet_told(evidence: Evidence, history: History, others: answers.Attributed) -> answers.Attributed:
    """The answer itself tells where the bug shows, what follows its last release, and of other errors from its line."""
    last = history.releases[-1].position if history.releases and history.releases[-1].bad else -1
    others = [(edge, found) for edge, found in others if edge[0].position != last or not edge[1].bad]
    others = [(edge, found) for edge, found in others if not _is_only_the_bug(history, edge)]
    dated = rewording.start_of_the_whole_output(evidence, history) + other_errors.lost_check(history)
    told = {after.position for _, after in dated + differences.in_place_of_the_error(evidence, history)}
    told |= {after.position for (_, after), _, _ in unmatched.changes_in_its_place(evidence, history)}
    others = [(edge, found) for edge, found in others if edge[1].position not in told or not found.may_be_own]
    in_doubt = {cell.position for stretch in lookalikes.stretches(history) for cell in stretch}
    return [(edge, found) for edge, found in others if in_doubt.isdisjoint(cell.position for cell in edge)]


def _is_only_the_bug(history: History, edge: Edge) -> bool:
    failing = {cell.position for cell in edge if cell.bad}
    return bool(failing) and failing <= history.bad_positions


def _phrases(evidence: Evidence, history: History, anything: History, others: answers.Attributed) -> list[str]:
    """Where the bug itself is one side of a change, only the other side is news. A failure that ends is told once."""
    has_bug = history.bad_positions
    phrases: list[str] = []
    began: Judged | None = None  # the first release of the failure that the last phrase tells of
    is_dated = True  # that beginning
    for (before, after), found in others:
        does, last = story.behaviour(anything, before), story.name(before.column)
        gives_way = before.bad and after.position in has_bug
        ends = gives_way or (before.bad and not after.bad)
        if ends and began and story.behaviour(anything, began) == does and (gives_way or found.may_be_own):
            span = f"in {last}" if began is before else f"from {story.name(began.column)} to {last}"
            phrases[-1] = f"it {does} {span}{'' if is_dated else ' at least'}"
        elif gives_way:
            is_the_first = before is anything.releases[0] and anything.before_the_decided
            phrases.append(f"it {does} {'in' if is_the_first else 'up to'} {last}")
        else:
            phrases.append(_change(evidence, history, anything, (before, after), found))
        began = after if after.bad and not ends and found.may_be_own else None
        is_dated = story.is_dated(before, after)
    return phrases


def _change(evidence: Evidence, history: History, anything: History, edge: Edge, found: Attribution) -> str:
    through = "" if found.may_be_own else f" (through {found.owner})"
    if _is_of_warnings(evidence, anything, edge):
        return f"its warnings change {story.where(*edge)}{through}"
    if lost := _pasted_line_lost(evidence, history, edge):
        return f"it prints {quote(lost[1])} in place of the pasted {quote(lost[0])} {story.where(*edge, 'from')}"
    change = f"it {story.change(anything, *edge).partition('; ')[0]}{through}"
    is_of_output = not any(cell.bad for cell in edge)
    may_be_known = not history.seen and symptom_words.is_in_the_output(evidence)  # to the reader
    if is_of_output and (may_be_known or differences.only_became_booleans(evidence, edge)):
        return change + differences.first_difference(evidence, anything, edge)
    return change


def _pasted_line_lost(evidence: Evidence, history: History, edge: Edge) -> tuple[str, str] | None:
    """After the fix. A report may paste the lines of two bugs."""
    symptom = evidence.question.symptom
    if not (symptom and symptom.kind == "output" and history.seen) or edge[0].position <= max(history.bad_positions):
        return None
    before, after = (cell.shown.outcome.stdout for cell in edge)
    return None if any(cell.bad for cell in edge) else matching.replacement(lines_of(symptom.text), before, after)


def _may_be_the_bugs(evidence: Evidence, history: History, anything: History, others: answers.Attributed) -> bool:
    if not (history.releases or unmatched.is_unmatched_output(evidence, history)):
        return True
    if not history.seen and other_errors.check_for_an_unseen_crash(evidence, history):
        return True
    if not history.seen and any(cell.shown.failure for cell in at_the_report(evidence, history)):
        return True  # on another machine, one fault may end in another way
    if _leads_to_the_crash(evidence, history, others):
        return True
    symptom = evidence.question.symptom
    if symptom is None or symptom.kind != "output":
        return _may_be_another_form(evidence, history, others)
    changes = [edge for edge, _ in others if not _is_of_warnings(evidence, anything, edge)]
    changes = [edge for edge in changes if not differences.only_became_booleans(evidence, edge)]
    if not history.seen:
        return bool(changes)  # or give other values
    if symptom.expected or history.compares_results:
        return any(_pasted_line_lost(evidence, history, edge) for edge in changes)
    # Nothing says what is right, so any later output may be.
    without = (edge for edge in changes if edge[1].position not in history.bad_positions)
    return any(not before.bad and not after.bad for before, after in without)


def _may_be_another_form(evidence: Evidence, history: History, others: answers.Attributed) -> bool:
    """A wild size beside a crash, or an error that comes and goes where a nightly's shows on no release."""
    symptom = evidence.question.symptom
    if symptom and symptom.kind == "crash":
        return any(failure.is_mishap for edge, _ in others for cell in edge for failure in cell.failures)
    if not (symptom and symptom.kind == "exception") or history.seen or history.reported is not None:
        return False
    return any(before.shown.clean and after.bad and not after.shown.removed for (before, after), _ in others)


def _leads_to_the_crash(evidence: Evidence, history: History, others: answers.Attributed) -> bool:
    """The error right before a crash came after a clean run, so it may be that crash in other words."""
    crash = doubts.crash_after_a_refusal(evidence, history)
    earlier = (edge for edge, _ in others if crash and edge[1].position <= crash[0].position)
    return any(before.shown.clean and after.bad for before, after in earlier)


def _is_of_warnings(evidence: Evidence, anything: History, edge: Edge) -> bool:
    return not any(cell.bad for cell in edge) and differences.only_warnings_differ(evidence, anything, edge)
