"""What the releases that decide nothing did, in words. It is often the best clue that there is."""

import itertools
from collections import Counter

from harness.knowledge.messages import INTERNAL_ASSERT
from harness.verdicts import shortage
from harness.verdicts.absence import OF_OPERATORS, by_an_operator, by_own_check
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.failures import same_failure
from harness.verdicts.history import Edge, History
from harness.verdicts.matching import ALIKE, likeness
from harness.verdicts.readings import CANNOT_BE_IMPORTED
from harness.verdicts.story import listed, name, where

_MUCH_LONGER = 5  # times as long as it took to fail


def no_release_decided(history: History) -> str:
    if stopped := _newest_that_stop_alike(history):
        first, last = name(stopped[0].column), name(stopped[-1].column)
        span = f"each release tried from {first} to {last}" if stopped[1:] else last
        fails = f"On {span} it fails with {_signature(stopped[-1])}."
        for before, after in last_change_of_other_errors(history):
            fails += (
                f" On {name(before.column)} it fails with {_signature(before)}."
                f" If that is the bug in another form, the change {where(before, after)} may be its fix."
            )
        if history.hunting:
            return f"No answer: no release tried ends as reported, or runs the script to its end. {fails}"
        return f"No release tried runs the script to its end. {fails} Check that this is the bug, and not a slip."
    if (too_large := out_of_memory(history))[1:]:
        first, last = name(too_large[0].column), name(too_large[-1].column)
        return (
            f"No answer, unless this is the bug: it runs out of memory on each of the {len(too_large)} releases tried"
            f" from {first} to {last}. On the last, {(too_large[-1].reason or '').rstrip('.')}."
        )
    commonest = Counter((cell.verdict, cell.reason) for cell in history.cells).most_common(1)
    why = "".join(f" ({verdict}: {reason})" for (verdict, reason), _ in commonest)
    return f"No answer: no release could be decided{why}."


def always_refused(evidence: Evidence, history: History) -> str:
    """Where the script ends in some error wherever it runs, and a proper error is what the report wants."""
    symptom, stopped = evidence.question.symptom, _newest_that_stop_alike(history)
    failure = stopped[-1].shown.failure if stopped else None
    if not (symptom and failure and failure.raised) or stopped[-1].shown.removed:
        return ""
    if failure.is_crash or failure.is_mishap or by_own_check(failure.raised):
        return ""
    first, last = name(stopped[0].column), name(stopped[-1].column)
    raises = f"From {first} to {last}, line {failure.line} raises {_signature(stopped[-1])}."
    if symptom.kind == "no error":
        return f"No release tried accepts the script. {raises} If the report asks for that error, none has the bug."
    is_a_check = failure.raised.types[0] in OF_OPERATORS and not failure.is_before(evidence.traits.last_step)
    is_no_debug_assert = is_of_a_wheel(evidence, history) or likeness(failure.raised.message, symptom.text) >= ALIKE
    is_ruled_out = symptom.kind == "crash" or (INTERNAL_ASSERT.found_in(symptom.text) and is_no_debug_assert)
    if not (is_ruled_out and is_a_check) or last_change_of_other_errors(history):
        return ""
    if evidence.question.repro.topic == "sanitizer":
        return f"No release tried fails as reported. {raises}"
    earlier = [cell for cell in history.cells if cell.position < stopped[0].position and cell.shown.failure]
    before = "".join(f" {name(cell.column)} can't tell, since it raises {_signature(cell)}." for cell in earlier[-1:])
    return (
        f"No release tried fails as reported. {raises} That is a proper error at the script's last step, so those"
        f" do not have the bug, unless it refuses something else than what the report is about.{before}"
    )


def is_of_a_wheel(evidence: Evidence, history: History) -> bool:
    """Whether the report is of a release or a nightly. A build from source has a version of its own."""
    return history.reported is not None or ".dev" in (evidence.question.reported_release or "")


def out_of_memory(history: History) -> list[Judged]:
    """The newest releases that have what the script uses, for as long as each runs out of it."""
    ran = [cell for cell in history.cells if cell.shown.ran and cell.verdict != "unsupported"]
    return [*itertools.takewhile(lambda cell: shortage.ran_out(cell.shown.outcome), reversed(ran))][::-1]


def _newest_that_stop_alike(history: History) -> list[Judged]:
    """Where every run failed. The oldest releases mostly lack what the script uses, which is no news."""
    cells = [cell for cell in _up_to_a_removal(history) if not _is_a_broken_import(cell)]
    newest = cells[-1].shown.failure if cells else None
    if newest is None or not all(cell.shown.failure or cell.verdict == "unsupported" for cell in cells):
        return []

    def is_alike(cell: Judged) -> bool:
        failure = cell.shown.failure
        if failure is None or not same_failure(failure, newest):
            return False
        return failure.signature == newest.signature or likeness(failure.signature, newest.signature) >= ALIKE

    return [*itertools.takewhile(is_alike, reversed(cells))][::-1]


def _is_a_broken_import(cell: Judged) -> bool:
    return CANNOT_BE_IMPORTED in (cell.reason or "")


def _up_to_a_removal(history: History) -> list[Judged]:
    """What the newest releases no longer have is no news, where earlier ones fail in their own way."""
    kept = [*itertools.dropwhile(lambda cell: cell.shown.removed, reversed(history.cells))][::-1]
    return kept if kept and kept[-1].shown.failure else history.cells


def last_change_of_other_errors(history: History) -> list[Edge]:
    """Where every release raises something else than the symptom, and the newest error came after the report."""
    stopped = [] if history.releases or not history.hunting else _newest_that_stop_alike(history)
    earlier = [cell for cell in history.cells if stopped and cell.position < stopped[0].position]
    if not earlier:
        return []
    before, after = earlier[-1], stopped[0]
    is_after_the_report = history.reported is None or history.reported < after.position
    of_set_up = any(cell.shown.outcome.raised and "OSError" in cell.shown.outcome.raised.types for cell in stopped)
    return [(before, after)] if before.other_failure and is_after_the_report and not of_set_up else []


def only_a_removal(history: History) -> str:
    """Where the releases that have what the script uses can't tell, its loss is not their history."""
    if history.hunting or not history.releases or not all(cell.shown.removed for cell in history.releases):
        return ""
    first = history.releases[0]
    earlier = (cell for cell in history.cells if cell.position < first.position and cell.shown.ran)
    blind = [cell for cell in earlier if cell.verdict == "inconclusive"]
    if not blind:
        return ""
    return (
        f"No answer: {name(blind[-1].column)} can't tell, since {(blind[-1].reason or '').rstrip('.')}."
        f" {name(first.column)} has removed what the script uses ({_signature(first)})."
    )


def raised(history: History) -> str:
    stopped = [cell for cell in history.cells if not cell.decided and cell.shown.failure]
    if not stopped:
        return ""
    others = f" It stops on {len(stopped) - 1} more, too." if stopped[1:] else ""
    return f" Undecided: {name(stopped[-1].column)}, where it fails with {_signature(stopped[-1])}.{others}"


def too_old(history: History) -> str:
    """For a bug on the first release that has what the script uses. That may be only the script's way to the bug."""
    first, before = history.releases[0], history.before_the_decided
    if not (first.bad and before and before.verdict == "unsupported" and before.shown.failure):
        return ""
    error = before.shown.failure.raised
    is_at_the_crash = first.crashes and not before.shown.failure.stops_before(first.failures[0])
    if is_at_the_crash and error and by_an_operator(error) and not before.shown.removed:
        return (
            f" {name(before.column)} refuses the script ({_signature(before)}), so with these inputs the bug began"
            f" {where(before, first)}."
        )
    return f" {name(before.column)} can't run the script ({_signature(before)})."


def before_all_that_ran(evidence: Evidence, history: History) -> str:
    """For a symptom that shows nowhere. A release that only lacks a name or a keyword can't have had the bug."""
    if not history.releases or history.reported is not None:
        return ""
    before = history.before_the_decided
    error = before.shown.outcome.raised if before else None
    if before is None or error is None or before.shown.removed:
        return ""
    symptom, failure = evidence.question.symptom, before.shown.failure
    is_at_the_end = failure and not failure.is_before(evidence.traits.last_step)
    fails_again = any(cell.other_failure and cell.position > history.releases[0].position for cell in history.cells)
    if symptom and symptom.kind == "exception" and is_at_the_end and not fails_again:
        return (
            f" On {name(before.column)} that error comes from the script's last step. If it is the bug in other words,"
            f" it was fixed {where(before, history.releases[0])}."
        )
    return f" The bug may be on {name(before.column)} or earlier, which can't run the script."


def outlasted(history: History) -> str:
    """A loop that runs until the bug shows has no end where the bug is not."""
    failing = [cell for cell in history.releases if cell.bad and not cell.shown.outcome.limit]
    if not failing:
        return ""
    took = max(cell.shown.outcome.seconds for cell in failing)
    slow = [cell for cell in history.cells if cell.shown.too_slow and not cell.decided]
    slow = [cell for cell in slow if cell.shown.outcome.seconds > _MUCH_LONGER * took]
    if not slow:
        return ""
    lasted = min(cell.shown.outcome.seconds for cell in slow)
    return (
        f" Where it fails, it does so within {max(took, 1):.0f} s. On {listed([name(cell.column) for cell in slow])}"
        f" it had not failed when it was stopped after {lasted:.0f} s, so the bug may not be there."
    )


def _signature(cell: Judged) -> str:
    assert cell.shown.failure
    return cell.shown.failure.signature.rstrip(".")
