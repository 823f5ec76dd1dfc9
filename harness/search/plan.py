"""All the runs that one row wants now."""

import itertools
from collections.abc import Collection

from msgspec.structs import replace

from harness.search import controls, devices, repeats, second_looks
from harness.search.goal import Goal
from harness.search.order import Known, SearchHints, likely_after, narrowing, next_releases
from harness.search.second_looks import Releases
from harness.values.axis import Axis, Column
from harness.values.builds import Build
from harness.values.runs import Run
from harness.verdicts import absence, confidence, docstrings, owners, story
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History, differ, is_plainly_a_bug, judge
from harness.verdicts.other_errors import ends_in_a_check
from harness.verdicts.reporter import at_the_report
from harness.verdicts.symptom_words import is_in_the_output


def plan(evidence: Evidence, history: History, goal: Goal, cached: Collection[str] = ()) -> list[Run]:
    """Best first. None left means that the row is answered. `cached` holds the ids of builds that need no download."""
    goal = goal.on(history.axis)
    runs = [] if history.broken else _for_the_script(evidence, history, goal, cached)
    return runs + docstrings.pending(evidence, history) or docstrings.narrowing(evidence, history, goal.columns)


def _for_the_script(evidence: Evidence, history: History, goal: Goal, cached: Collection[str]) -> list[Run]:
    question = evidence.question
    lost = bool(question.symptom) and not history.seen
    if lost and at_the_report(evidence, history):
        if runs := controls.for_absence(evidence, history):
            return runs
        goal = replace(goal, landmarks_only=True)
    if lost and (history.axis.begins_after(question.reported_release) or question.repro.missing_step):
        goal = replace(goal, landmarks_only=True)  # a patch release won't be the one to have it
    if evidence.traits.compiles and (lost or not question.symptom):  # each run builds its kernels anew
        goal = replace(goal, landmarks_only=True)
    gives_up = lost and history.hangs_instead and not goal.every_release
    if not gives_up and (runs := _search(evidence, history, goal, cached)):
        return runs
    if lost and (runs := controls.for_absence(evidence, history) or controls.for_steadiness(evidence, history)):
        return runs
    if lost:  # what else changes is then all that there is to tell
        anything = judge(evidence, history.axis, any_change=True)
        if (anything.seen or is_in_the_output(evidence)) and (runs := _search(evidence, anything, goal, cached)):
            return runs
        columns = second_looks.without_the_symptom(evidence, history, anything, _releases(evidence, goal))
        return devices.first_runs(evidence, history, columns) or controls.beside_the_unsteady(evidence, anything)
    releases = _releases(evidence, goal)
    columns = second_looks.next_columns(evidence, history, releases)
    columns = columns or second_looks.at_hand(evidence, history, releases, cached)
    if runs := devices.first_runs(evidence, history, columns) or controls.beside_the_unsteady(evidence, history):
        return runs
    for edge in history.edges if goal.thorough else ():
        if axis := owners.held_still(evidence.workload, history, edge, owners.attribute(evidence, history, edge)):
            return _search(evidence, judge(evidence, axis), replace(goal.on(axis), landmarks_only=True), cached)
    return []


def follow(evidence: Evidence, history: History, parent: History, goal: Goal) -> list[Run]:
    """A variant is not searched: it runs wherever the script that it varies has run."""
    columns = [cell.column for cell in parent.cells if cell.verdict != "error"]
    runs = controls.at_once(evidence, history) or _finishing(evidence, history, goal)
    return runs + devices.first_runs(evidence, history, columns) or controls.for_failure(evidence, history)


def for_one_column(evidence: Evidence, axis: Axis, column: Column) -> list[Run]:
    """One run that decides it, and a plain one to bear out a failure."""
    history = judge(evidence, axis)
    failed = (cell for cell in history.cells if cell.column == column and cell.bad)
    confirming = [run for cell in failed for run in repeats.up_to(1, evidence, cell, "plain")]
    return devices.first_runs(evidence, history, [column]) or confirming


def _search(evidence: Evidence, history: History, goal: Goal, cached: Collection[str]) -> list[Run]:
    if history.broken:
        return []
    if doubts := controls.at_once(evidence, history):
        return doubts
    unfinished = _finishing(evidence, history, goal)
    if unfinished and not goal.every_release and any(cell.verdict == "flaky" for cell in history.cells):
        return unfinished  # a pass is not to be trusted yet
    releases = _releases(evidence, goal)
    known = _known(history, releases)
    chosen = _choose(evidence, goal, releases, known, _hints(evidence, history, goal, cached))
    if (history.too_slow_to_search or history.too_large_to_search) and not goal.every_release:
        chosen = []
    tried = {cell.column.id for cell in history.cells}
    tried |= {variant.id for variant in goal.for_gpu.values()}  # one may have just taken an unfit one's place
    started = [
        index
        for index, columns in enumerate(releases)
        if known[index] and (goal.every_release or any(column.id in tried for column in columns))
    ]
    columns = [column for index in dict.fromkeys(started + chosen) for column in releases[index]]
    process = repeats.first_process(evidence, history.cells, thorough=goal.thorough)
    runs = unfinished + devices.first_runs(evidence, history, columns, process)
    return runs or devices.stand_in_runs(evidence, history, goal) or controls.for_failure(evidence, history)


def _finishing(evidence: Evidence, history: History, goal: Goal) -> list[Run]:
    """Repeats of each cell, and then the repeats and the controls of each transition that is pinned down."""
    rate = confidence.failure_rate(history.cells)
    runs = [run for cell in history.cells for run in repeats.for_cell(evidence, cell, rate, thorough=goal.thorough)]
    if runs and evidence.question.ratio:
        return runs
    asked = {column.position for column in goal.columns}
    unrun = asked - {cell.position for cell in history.cells}
    for edge in history.edges:
        between = range(edge[0].position + 1, edge[1].position)
        if unrun.isdisjoint(between):
            careful = goal.thorough or asked.issuperset(between)
            confirming = repeats.for_edge(evidence, edge, rate, careful=careful, thorough=goal.thorough)
            confirming += controls.for_edge(evidence, history, edge, careful=careful)
            runs += confirming or (controls.for_owner(evidence, history, edge) if careful else [])
    return list({run.id: run for run in runs}.values())


def likely_next(evidence: Evidence, history: History, goal: Goal, running: Build) -> list[Build]:
    """The builds that the search would want if `running` passed, and if it failed."""
    releases = _releases(evidence, goal)
    known, hints = _known(history, releases), _hints(evidence, history, goal, ())
    here = next((index for index, columns in enumerate(releases) if any(c.build == running for c in columns)), None)
    if here is None or known[here]:
        return []
    return [releases[index][0].build for index in likely_after(here, known, hints)]


def _choose(
    evidence: Evidence, goal: Goal, releases: Releases, known: list[Known | None], hints: SearchHints
) -> list[int]:
    if not goal.every_release and not devices.searches_kernels(evidence):
        return next_releases(known, hints)
    # Newest first, release by release, so that each environment is needed once.
    rest = [index for index in reversed(range(len(known))) if known[index] is None]
    required = {index for index in rest if goal.every_release and not _is_nightly(releases[index])}
    if goal.thorough:
        return next_releases(known, hints) + [n for n in rest if n in required or n not in hints.optional]
    return [n for n in rest if n in required or n in hints.first_tries] or narrowing(known, hints)


def _is_nightly(columns: list[Column]) -> bool:
    return columns[0].build.source == "nightly"


def _releases(evidence: Evidence, goal: Goal) -> Releases:
    by_release = itertools.groupby(devices.columns_for(evidence, goal), lambda column: column.position)
    return [list({column.id: column for column in columns}.values()) for _, columns in by_release]


def _known(history: History, releases: Releases) -> list[Known | None]:
    known = {
        cell.position: Known("unsupported" if cell.verdict == "unsupported" else "undecided") for cell in history.cells
    }
    group = 0
    for before, cell in zip([None, *history.releases], history.releases, strict=False):
        if before and differ(before, cell):
            group += 1
        known[cell.position] = Known("bad" if cell.bad else "good", group)
    return [known.get(columns[0].position) for columns in releases]


def _hints(evidence: Evidence, history: History, goal: Goal, cached: Collection[str]) -> SearchHints:
    question, axis = evidence.question, history.axis
    releases = _releases(evidence, goal)
    indexes = {columns[0].position: index for index, columns in enumerate(releases)}
    nightlies = [index for index, columns in enumerate(releases) if _is_nightly(columns)]
    hinted = *axis.around(question.reported_release), *axis.around(question.good_release)
    optional = {*nightlies, *devices.not_worth_running(evidence, releases)}
    spared = (*_among_stops(history), *_before_a_name_came(history))
    optional.update(indexes[position] for position in spared if position in indexes)
    if goal.landmarks_only and not goal.every_release and not history.edges:
        optional.update(index for position, index in indexes.items() if not axis.opens_series(position))
        optional -= {0, len(releases) - 1} - set(nightlies)
    return SearchHints(
        minors=frozenset(index for position, index in indexes.items() if axis.opens_series(position)),
        first_tries=(*(indexes[position] for position in hinted if position in indexes), *nightlies[-1:]),
        optional=frozenset(optional if len(optional) < len(releases) else range(len(releases) - 1)),
        cached=frozenset(index for index, columns in enumerate(releases) if columns[0].build.id in cached),
        incidental=frozenset(indexes[c.position] for c in _incidental(evidence, history) if c.position in indexes),
        one_bug=history.hunting,
        passing_may_be_the_bug=not history.hunting and (history.runs_where_reported or _may_end_in_the_fix(history)),
    )


def _may_end_in_the_fix(history: History) -> bool:
    """With no release reported, an error that torch has come to raise on purpose may be the fix."""
    return history.reported is None and ends_in_a_check(history)


def _incidental(evidence: Evidence, history: History) -> list[Judged]:
    """The failures that most scripts meet for no reason of interest: before they first work, and after a removal.

    The one on the release where the bug was reported is of interest. Until the script is seen to work, an ordinary
    error anywhere else may as well be the fix of a crash.
    """
    if history.hunting:
        return []
    reported = history.axis.position(evidence.question.reported_release)
    never = -1 if at_the_report(evidence, history) else len(history.axis.releases)
    first_pass = min((cell.position for cell in history.releases if not cell.bad), default=never)
    return [
        cell
        for cell in history.releases
        if cell.bad and cell.position != reported
        if story.is_removal(history, cell) or (cell.position < first_pass and not is_plainly_a_bug(cell))
    ]


def _among_stops(history: History) -> list[int]:
    """The patch releases between two releases that both stop the script for some other reason than the bug."""
    stopped = {cell.position for cell in history.cells if cell.shown.failure or cell.shown.outcome.limit}
    stopped -= {cell.position for cell in history.releases}
    run = sorted({cell.position for cell in history.cells})
    spans = (range(low + 1, high) for low, high in itertools.pairwise(run) if {low, high} <= stopped)
    return [position for span in spans for position in span if not history.axis.opens_series(position)]


def _before_a_name_came(history: History) -> range:
    """The releases between two that lack a name which the script uses, once a later one has been seen to have it."""
    first = next((cell.position for cell in history.cells if cell.decided or cell.shown.clean), -1)
    earlier = [cell for cell in history.cells if cell.position < first]
    lacking = [cell.position for cell in itertools.takewhile(_lacks_a_name, earlier)]
    return range(lacking[0] + 1, lacking[-1]) if lacking else range(0)


def _lacks_a_name(cell: Judged) -> bool:
    raised = cell.shown.outcome.raised
    return cell.verdict == "unsupported" and raised is not None and absence.lacks_name(raised)
