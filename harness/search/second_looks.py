"""The releases that are still worth running once every known transition is pinned down."""

import itertools
from collections.abc import Collection, Iterable

from harness.search.repeats import SLOW_SECONDS
from harness.values.axis import Column
from harness.verdicts import lookalikes, rewording, undecided, unsteady
from harness.verdicts.criteria.output import printed
from harness.verdicts.differences import in_place_of_the_error
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History
from harness.verdicts.printing import same_lines
from harness.verdicts.unmatched import is_unmatched_output

Releases = list[list[Column]]  # the columns of each release that was asked for


def next_columns(evidence: Evidence, history: History, releases: Releases) -> list[Column]:
    if history.too_slow_to_search:
        return _beside_the_unsteady(evidence, history, releases)
    unrun = _unrun(history, releases)
    landmarks = _landmarks(history, unrun)
    return (
        _for_the_reported_words(evidence, history, landmarks)
        or _between_other_outputs(evidence, history, landmarks)
        or _before_the_report(evidence, history, landmarks)
        or _dating_the_words(evidence, history, unrun)
        or _beside_the_unsteady(evidence, history, releases)
    )


def without_the_symptom(evidence: Evidence, history: History, anything: History, releases: Releases) -> list[Column]:
    """Where it shows nowhere. `anything` is the history of the same runs when any change counts."""
    if is_unmatched_output(evidence, history):
        return _beside_the_unsteady(evidence, anything, releases)
    return _middle(undecided.last_change_of_other_errors(history), _unrun(history, releases))


def at_hand(evidence: Evidence, history: History, releases: Releases, cached: Collection[str]) -> list[Column]:
    """A fix that was undone is invisible to halving, so the other x.y.0 releases are run where that costs seconds.

    All must be cached: `cached` also holds what is being fetched on a guess, which is not worth waiting for.
    """
    question = evidence.question
    is_dear = any(cell.verdict == "flaky" or cell.shown.outcome.seconds > SLOW_SECONDS for cell in history.cells)
    if not (question.symptom and history.seen) or question.ratio or evidence.traits.compiles or is_dear:
        return []
    landmarks = _new_enough(history, _landmarks(history, _unrun(history, releases)))
    columns = list(itertools.chain.from_iterable(landmarks))
    return columns if all(column.build.id in cached for column in columns) else []


def _unrun(history: History, releases: Releases) -> Releases:
    tried = {cell.position for cell in history.cells}
    return [columns for columns in releases if columns[0].position not in tried]


def _landmarks(history: History, releases: Releases) -> Releases:
    return [columns for columns in releases if history.axis.opens_series(columns[0].position)]


def _new_enough(history: History, releases: Releases) -> Releases:
    """Those after the last that was tried before any could be decided."""
    too_old = before.position if (before := history.before_the_decided) else -1
    return [columns for columns in releases if columns[0].position > too_old]


def _for_the_reported_words(evidence: Evidence, history: History, landmarks: Releases) -> list[Column]:
    """An error that is only like the reported one may be an earlier bug, so its fix doesn't end the search."""
    if rewording.is_tied_only_by_class(evidence, history):  # or a later one
        return next(iter(_new_enough(history, landmarks)), [])
    if not rewording.is_only_alike(evidence, history):
        return []
    return next((columns for columns in landmarks if columns[0].position > max(history.bad_positions)), [])


def _between_other_outputs(evidence: Evidence, history: History, landmarks: Releases) -> list[Column]:
    """Two releases that finish, and print two other things, may have the reported output between them."""
    symptom, traits = evidence.question.symptom, evidence.traits
    if symptom is None or symptom.kind != "output" or traits.reads_clock or traits.compiles:
        return []
    finished = (cell for cell in history.cells if cell.decided or cell.shown.clean)
    passing = (pair for pair in itertools.pairwise(finished) if not any(cell.bad for cell in pair))
    unlike = (pair for pair in passing if not same_lines(*(printed(evidence, cell).lines for cell in pair)))
    return _middle(unlike, landmarks)


def _before_the_report(evidence: Evidence, history: History, landmarks: Releases) -> list[Column]:
    """A report often follows a change, which halving misses if the output has gone back to that of older releases."""
    reported = history.axis.around(evidence.question.reported_release)
    if not (history.by_output and reported):
        return []
    series = [position for position in range(min(reported) + 1) if history.axis.opens_series(position)]
    return next((columns for columns in landmarks if columns[0].position in series[-2:-1]), [])


def _dating_the_words(evidence: Evidence, history: History, unrun: Releases) -> list[Column]:
    """Halves the releases in which the symptom's words changed, or what is printed with it."""
    of_errors = rewording.edges(evidence, history) + lookalikes.last_rewording(history)
    of_output = rewording.start_of_the_whole_output(evidence, history) + in_place_of_the_error(evidence, history)
    return _middle(of_errors + of_output, unrun)


def _middle(gaps: Iterable[Edge], unrun: Releases) -> list[Column]:
    """Of the first gap that has a release left."""
    for before, after in gaps:
        if between := [columns for columns in unrun if before.position < columns[0].position < after.position]:
            return between[len(between) // 2]
    return []


def _beside_the_unsteady(evidence: Evidence, history: History, releases: Releases) -> list[Column]:
    """Finds the ends of the few releases whose output varies between runs."""
    beside = unsteady.positions_beside(unsteady.releases(evidence, history))
    return [column for columns in releases for column in columns if column.position in beside]
