"""A row's answer, in words."""

import itertools
from collections.abc import Sequence

from msgspec.structs import replace

from harness.values.results import Status
from harness.verdicts import digits, doubts, luck, other_errors, rewording, story, undecided, unsteady
from harness.verdicts.cells import Judged
from harness.verdicts.criteria.output import ignored, printed, repeats_exactly
from harness.verdicts.differences import (
    across_failures,
    changes_an_agreement,
    changes_of_lines,
    first_difference,
    hardly_moves,
    only_reordered,
    only_warnings_differ,
    other_output_for_the_error,
    unchanged_since_the_report,
    warning_that_differs,
)
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History, kind_of
from harness.verdicts.owners import Attribution
from harness.verdicts.printing import quote_output
from harness.verdicts.story import listed, name, where

_MOST_QUOTED = 3  # changes of output

Attributed = Sequence[tuple[Edge, Attribution]]


def status(history: History) -> Status:
    releases = history.releases
    if history.broken:
        return "broken"
    if not releases:
        return "undecided"
    if not history.seen:
        return "changed" if history.edges else "never"
    if not releases[-1].bad:
        return "fixed"
    return "always" if all(cell.bad for cell in releases) else "regression"


def answer(evidence: Evidence, history: History, edges: Attributed) -> str:
    state = status(history)
    if state == "broken":
        tried = ", ".join(cell.column.id for cell in history.cells if cell.shown.ran)
        return f"The script itself is broken: {history.broken}. No release tried gets past it ({tried})."
    if state == "undecided":
        if refused := undecided.always_refused(evidence, history):
            return refused + doubts.unrun_release(evidence, history)
        return undecided.no_release_decided(history)
    if state == "never":
        is_unsteady = unsteady.releases(evidence, history)
        text = f"Nothing else changes on {_extent(history)}." if is_unsteady else _nothing_changes(evidence, history)
        text += _where_else(evidence, history)
        text += undecided.raised(history)
    elif not edges:
        text = _always(evidence, history) + other_errors.beside(history) + other_errors.reworded(evidence, history)
        text += other_output_for_the_error(evidence, history) or doubts.maybe_intended(evidence, history)
    elif not edges[1:] and story.is_removal(history, edges[0][0][1]) and edges[0][1].may_be_own:
        text = _same_until_removed(evidence, history, edges[0][0])
    else:
        text = (
            changes(evidence, history, edges) + other_errors.beside(history) + other_errors.reworded(evidence, history)
        )
    text += other_errors.in_other_words_before(evidence, history) + doubts.maybe_older(evidence, history)
    text += doubts.only_partly_before(evidence, history) + doubts.other_values(evidence, history)
    text += doubts.maybe_wrong_before(evidence, history) + doubts.maybe_only_rounding(evidence, history)
    text += doubts.maybe_no_fix(evidence, history) + other_errors.of_one_class(evidence, history)
    text += doubts.before_the_name_came(history) + undecided.too_old(history) + other_errors.before_the_crash(history)
    if varying := unsteady.in_words(evidence, history):
        text = f"{varying} {text}"
    elif history.noise and not _is_all_noise(evidence, history) and ignored(evidence, history.releases, history.noise):
        text += " Part of its output varies between runs, and a change there would not have shown."
    if flaky := [cell for cell in history.cells if cell.verdict == "flaky"]:
        text += (
            f" It is flaky: {len(flaky[-1].failures)} of {len(flaky[-1].runs)} runs failed on {flaky[-1].column.id}."
        )
        text += doubts.maybe_lucky(history) + doubts.maybe_hidden(history)
    return text


def for_the_rest(evidence: Evidence, history: History, edges: Attributed) -> str:
    """For the later releases alone, whose one output says nothing of what the earlier ones print."""
    if status(history) == "never" and history.by_output:
        return f"Nothing changes on {_extent(history)}."
    return answer(evidence, history, edges)


def _always(evidence: Evidence, history: History) -> str:
    if story.is_directed(history):
        last = history.releases[-1]
        if not history.hunting:
            return f"It fails on {_extent(history)}. On {name(last.column)} it {story.behaviour(history, last)}."
        if any(cell.position > last.position and cell.other_failure for cell in history.cells):
            return f"It {_fails(evidence, history)} up to {name(last.column)}, on {_extent(history)}."
        return f"It {_fails(evidence, history)} on {_extent(history)}."
    ways, newest = {story.behaviour(history, cell) for cell in history.releases}, history.releases[-1]
    does = _fails(evidence, history) if len(ways) > 1 else ways.pop()
    error = newest.failures[0].signature.rstrip(".")
    doubt = "Check that this is the bug, and not a slip in the script."
    return f"It {does} on {_extent(history)}. On {name(newest.column)}: {error}. {doubt}"


def _same_until_removed(evidence: Evidence, history: History, edge: Edge) -> str:
    """What the earlier releases do is what was asked about, and the removal only ends that history."""
    earlier = replace(history, releases=[cell for cell in history.releases if cell.position < edge[1].position])
    if earlier.seen:
        same = _always(evidence, earlier)
    else:
        same = _nothing_changes(evidence, earlier) + _where_else(evidence, earlier)
    return f"{same} It {story.behaviour(history, edge[1])} {where(*edge, 'from')}."


def _where_else(evidence: Evidence, history: History) -> str:
    """Where a bug that no run has shown may be all the same."""
    return doubts.unrun_release(evidence, history) + doubts.may_need_their_system(evidence)


def changes(evidence: Evidence, history: History, edges: Attributed) -> str:
    """torch's own first, and then those of other packages."""
    own = [edge for edge, found in edges if found.may_be_own]
    of_output = [edge for edge in own if not edge[0].bad and not edge[1].bad]
    of_failure = [edge for edge in own if edge[0].bad or edge[1].bad]
    sentences, closing = [], []
    if of_failure and story.is_directed(history):
        sentences.append(_directed(evidence, history, of_failure))
    else:
        is_of_an_error = of_failure and evidence.question.repro.topic != "output"
        reported = _where_reported(history) if is_of_an_error else []
        sentences += reported + [f"It {words}." for words in story.changes(history, of_failure)]
        if of_failure and story.is_removal(history, of_failure[-1][1]):
            closing.append(sentences.pop())  # it only ends the history, so the changes of output come first
        closing += (
            other_errors.new_check(history) if reported else other_errors.which_errors(evidence, history, of_failure)
        )
    of_warnings = [edge for edge in of_output if only_warnings_differ(evidence, history, edge)]
    of_lines = [edge for edge in of_output if edge not in of_warnings] + across_failures(evidence, history)
    if of_lines := sorted(of_lines, key=lambda edge: edge[1].position):
        sentence = f"The output changed {listed(_with_quotes(evidence, history, of_lines))}."
        sentence += (
            unchanged_since_the_report(evidence, history, of_lines[-1])
            or only_reordered(evidence, of_lines[-1])
            or hardly_moves(evidence, of_lines[-1])
        )
        comes_first = history.runs_where_reported or evidence.question.repro.topic == "output"
        sentences.insert(0 if comes_first else len(sentences), sentence)
    elif history.noise and (same := _prints_the_same(evidence, history)):
        sentences.insert(0 if history.runs_where_reported else len(sentences), same)
    if of_warnings:
        told = [where(*edge) + warning_that_differs(evidence, edge) for edge in of_warnings]
        sentences.append(f"Only its warnings changed {listed(told)}.")
        if of_warnings == own and not (evidence.traits.prints or evidence.traits.checks):
            sentences.append("It prints and checks nothing, so a bug that raises no error would not have shown.")
    sentences += closing
    for edge, found in edges:
        if found.owner is None and found.differs:
            sentences.append(f"The change {where(*edge)} may not be {found.subject}'s: {story.versions(edge, found)}.")
        elif found.owner == "python" and "python" in found.differs and evidence.traits.compiles:
            # Dynamo reads each Python's bytecode with code of its own, so the fault is most likely torch's.
            sentences.append(
                f"With the change of Python, it {story.change(history, *edge)}: {story.versions(edge, found)}."
                " The fault may still be in torch's compiler for that Python."
            )
        elif found.owner in found.differs:
            change = story.change(history, *edge)
            sentences.append(
                f"Through {found.owner} and not {found.subject}, it {change}: {story.versions(edge, found)}."
            )
    newest = history.releases[-1]
    last_edge, last = edges[-1]
    is_torchs = (of_failure and last_edge in own) or (last.owner == "python" and evidence.traits.compiles)
    if newest.bad and is_torchs and story.is_directed(history):
        sentences.append(f"It still {_fails(evidence, history)} on {name(newest.column)}, the newest release decided.")
    return " ".join(sentences)


def _with_quotes(evidence: Evidence, history: History, edges: list[Edge]) -> list[str]:
    telling = [edge for edge in edges if changes_an_agreement(evidence, history, edge)]
    quoted = edges[-_MOST_QUOTED:] + telling[-_MOST_QUOTED:]
    return [where(*edge) + (first_difference(evidence, history, edge) if edge in quoted else "") for edge in edges]


def _prints_the_same(evidence: Evidence, history: History) -> str:
    """An error that goes away could be taken for the fix of a bug that is in the output."""
    if evidence.question.repro.topic == "sanitizer":
        return ""
    passing = [cell for cell in history.releases if cell.verdict == "pass"]
    if not passing[1:] or not printed(evidence, passing[-1]).lines or _is_all_noise(evidence, history):
        return ""
    if changes_of_lines(evidence, history):
        return ""
    span = f"{name(passing[0].column)} to {name(passing[-1].column)}"
    return (
        f"Where it runs to its end ({span}), no change of output was found: if it is wrong, it is so on all of those."
        f" It prints {quote_output(passing[-1].shown.outcome.stdout)}."
    )


def _where_reported(history: History) -> list[str]:
    """Of several failures, this is the one that the report is about."""
    return [
        f"On {name(cell.column)}, where it was reported, it fails with {cell.failures[0].signature.rstrip('.')}."
        for cell in history.releases
        if cell.position == history.reported and cell.bad
    ]


def _is_one_of_several_lines(evidence: Evidence, history: History) -> bool:
    """The report pastes several lines and not the right ones, so a change in any may be beside its point."""
    symptom = evidence.question.symptom
    is_several = bool(symptom and symptom.kind == "output" and "\n" in symptom.text and not symptom.expected)
    return is_several and not history.compares_results


def _fails(evidence: Evidence, history: History) -> str:
    """Pasted lines may only show how something works, so printing them is not called failing."""
    if evidence.question.symptom and evidence.question.symptom.kind == "no error":
        return "lacks the error"
    if history.hunting and evidence.question.repro.about_wording and rewording.edges(evidence, history):
        return "raises an error"  # which is as it should be
    return "prints the reported lines" if _is_one_of_several_lines(evidence, history) else "fails"


def _directed(evidence: Evidence, history: History, edges: Sequence[Edge]) -> str:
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


def _step(evidence: Evidence, history: History, edge: Edge) -> str:
    if edge == doubts.crash_after_a_refusal(evidence, history):
        return f"first reached {where(*edge)}{_instead(history, edge)}"
    if doubts.may_pass_by_chance(history, edge[0]):
        return f"first seen {where(*edge)}"
    is_unsure = luck.may_be_only_hidden(*edge) or doubts.may_pass_by_chance(history, edge[1])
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


def _extent(history: History) -> str:
    releases = history.releases
    every = "tried" if len(releases) == len({cell.position for cell in history.cells}) else "decided"
    return f"every release {every} ({story.span(releases)})"


def _nothing_changes(evidence: Evidence, history: History) -> str:
    """A script that only prints may show its bug everywhere, and one that neither prints nor checks may hide it."""
    extent, question = _extent(history), evidence.question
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
    if _is_all_noise(evidence, history):
        timed = " --slower-than RATIO compares times." if evidence.traits.reads_clock else ""
        return f"It runs to its end on {extent}. What it prints varies between runs, and could not be compared.{timed}"
    if len(history.releases) == 1 and len(history.cells) > 1:
        return f"It runs to its end on {name(history.releases[0].column)}, the only release decided."
    if rounded := _changes_of_rounding(evidence, history):
        return f"Nothing changes beyond rounding on {extent}. Its last digits change {rounded}."
    if text := printed(evidence, history.releases[-1]).text:
        first = history.releases[0]
        is_new = any(cell.position < first.position and cell.shown.failure for cell in history.cells)
        since = f"it has been since {name(first.column)}, the first to accept the script" if is_new else "it always was"
        if not is_new and history.axis.begins_after(question.reported_release):
            since = f"it has been since {name(first.column)} at least"
        same = f"Nothing changes: it has the same output on {extent}. It prints {quote_output(text)}."
        return f"{same} If that output is wrong, {since}. If it is right, the script does not show the bug{even}."
    return f"It runs to its end on {extent}. It prints and checks nothing, so only an error would have shown."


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


def _is_all_noise(evidence: Evidence, history: History) -> bool:
    return bool(history.noise and history.noise.hides_all_of(printed(evidence, history.releases[-1])))
