"""A row's answer, in words."""

from collections.abc import Sequence

from msgspec.structs import replace

from harness.values.results import Status
from harness.verdicts import directed, doubts, other_errors, relevance, story, tolerance, unchanged, undecided, unsteady
from harness.verdicts.criteria.output import ignored
from harness.verdicts.differences import (
    across_failures,
    changes_an_agreement,
    first_difference,
    hardly_moves,
    only_reordered,
    only_residues_move,
    only_warnings_differ,
    other_output_for_the_error,
    unchanged_since_the_report,
    warning_that_differs,
)
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History
from harness.verdicts.owners import Attribution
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
            return refused + relevance.unrun_release(evidence, history)
        return undecided.no_release_decided(history)
    text = _history(evidence, history, edges) + _doubts(evidence, history)
    if varying := unsteady.in_words(evidence, history):
        return f"{varying} {text}{_flakiness(history)}"
    return text + _part_not_compared(evidence, history) + _flakiness(history)


def _history(evidence: Evidence, history: History, edges: Attributed) -> str:
    if status(history) == "never":
        if unsteady.releases(evidence, history):
            same = f"Nothing else changes on {story.extent(history)}."
        else:
            same = unchanged.in_words(evidence, history)
        return same + _where_else(evidence, history) + undecided.raised(history)
    if len(edges) == 1 and story.is_removal(history, edges[0][0][1]) and edges[0][1].may_be_own:
        return _same_until_removed(evidence, history, edges[0][0])
    errors = other_errors.beside(history) + other_errors.reworded(evidence, history)
    if edges:
        return changes(evidence, history, edges) + errors
    doubt = other_output_for_the_error(evidence, history) or doubts.maybe_intended(evidence, history)
    return _always(evidence, history) + errors + doubt


def _doubts(evidence: Evidence, history: History) -> str:
    sentences = [
        other_errors.in_other_words_before(evidence, history),
        doubts.maybe_older(evidence, history),
        doubts.only_partly_before(evidence, history),
        doubts.other_values(evidence, history),
        doubts.maybe_wrong_before(evidence, history),
        tolerance.in_words(evidence, history),
        doubts.maybe_no_fix(evidence, history),
        other_errors.of_one_class(evidence, history),
        doubts.before_the_name_came(history),
        undecided.too_old(history),
        other_errors.before_the_crash(history),
    ]
    return "".join(sentences)


def _part_not_compared(evidence: Evidence, history: History) -> str:
    if unchanged.is_all_noise(evidence, history) or not ignored(evidence, history.releases, history.noise):
        return ""
    return " Part of its output varies between runs, and a change there would not have shown."


def _flakiness(history: History) -> str:
    flaky = next((cell for cell in reversed(history.cells) if cell.verdict == "flaky"), None)
    if flaky is None:
        return ""
    rate = f" It is flaky: {len(flaky.failures)} of {len(flaky.runs)} runs failed on {flaky.column.id}."
    return rate + doubts.maybe_lucky(history) + doubts.maybe_hidden(history)


def for_the_rest(evidence: Evidence, history: History, edges: Attributed) -> str:
    """For the later releases alone, whose one output says nothing of what the earlier ones print."""
    if status(history) == "never" and history.by_output:
        return f"Nothing changes on {story.extent(history)}."
    return answer(evidence, history, edges)


def _always(evidence: Evidence, history: History) -> str:
    if story.is_directed(history):
        last = history.releases[-1]
        if not history.hunting:
            return f"It fails on {story.extent(history)}. On {name(last.column)} it {story.behaviour(history, last)}."
        if any(cell.position > last.position and cell.other_failure for cell in history.cells):
            return f"It {directed.fails(evidence, history)} up to {name(last.column)}, on {story.extent(history)}."
        return f"It {directed.fails(evidence, history)} on {story.extent(history)}."
    ways, newest = {story.behaviour(history, cell) for cell in history.releases}, history.releases[-1]
    does = directed.fails(evidence, history) if len(ways) > 1 else ways.pop()
    error = newest.failures[0].signature.rstrip(".")
    doubt = "Check that this is the bug, and not a slip in the script."
    return f"It {does} on {story.extent(history)}. On {name(newest.column)}: {error}. {doubt}"


def _same_until_removed(evidence: Evidence, history: History, edge: Edge) -> str:
    """What the earlier releases do is what was asked about, and the removal only ends that history."""
    earlier = replace(history, releases=[cell for cell in history.releases if cell.position < edge[1].position])
    if earlier.seen:
        same = _always(evidence, earlier)
    else:
        same = unchanged.in_words(evidence, earlier) + _where_else(evidence, earlier)
    return f"{same} It {story.behaviour(history, edge[1])} {where(*edge, 'from')}."


def _where_else(evidence: Evidence, history: History) -> str:
    """Where a bug that no run has shown may be all the same."""
    return relevance.unrun_release(evidence, history) + relevance.may_need_their_system(evidence)


def changes(evidence: Evidence, history: History, edges: Attributed) -> str:
    """torch's own first, and then those of other packages."""
    own = [edge for edge, found in edges if found.may_be_own]
    of_output = [edge for edge in own if not edge[0].bad and not edge[1].bad]
    of_failure = [edge for edge in own if edge[0].bad or edge[1].bad]
    sentences, closing = [], []
    if of_failure and story.is_directed(history) and not relevance.is_beside_the_output(evidence, history):
        sentences.append(directed.in_words(evidence, history, of_failure))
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
    comes_first = history.runs_where_reported or evidence.question.repro.topic == "output"
    place_of_output = 0 if comes_first else len(sentences)
    if of_lines := sorted(of_lines, key=lambda edge: edge[1].position):
        sentence = only_residues_move(evidence, of_lines)
        sentence += f"The output changed {listed(_with_quotes(evidence, history, of_lines))}."
        sentence += (
            unchanged_since_the_report(evidence, history, of_lines[-1])
            or only_reordered(evidence, of_lines[-1])
            or hardly_moves(evidence, of_lines[-1])
        )
        sentences.insert(place_of_output, sentence)
    elif history.noise and (same := unchanged.where_it_passes(evidence, history)):
        sentences.insert(place_of_output, same)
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
        sentences.append(
            f"It still {directed.fails(evidence, history)} on {name(newest.column)}, the newest release decided."
        )
    return " ".join(sentences)


def _with_quotes(evidence: Evidence, history: History, edges: list[Edge]) -> list[str]:
    telling = [edge for edge in edges if changes_an_agreement(evidence, history, edge)]
    quoted = edges[-_MOST_QUOTED:] + telling[-_MOST_QUOTED:]
    return [where(*edge) + (first_difference(evidence, history, edge) if edge in quoted else "") for edge in edges]


def _where_reported(history: History) -> list[str]:
    """Of several failures, this is the one that the report is about."""
    return [
        f"On {name(cell.column)}, where it was reported, it fails with {cell.failures[0].signature.rstrip('.')}."
        for cell in history.releases
        if cell.position == history.reported and cell.bad
    ]
