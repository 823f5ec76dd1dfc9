"""The releases on which a whole suite is run, to learn which of its tests are worth a search of their own."""

from collections.abc import Collection

from harness.search.goal import Goal
from harness.search.order import spread
from harness.values.axis import Column
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History

FEW = 5  # so few releases all get the whole suite
MOST_FRUITLESS = 4  # releases to try while the suite runs on none


def next_surveys(evidence: Evidence, history: History, goal: Goal, also: Collection[int]) -> list[Column]:
    """The hints and the positions in `also`; then the oldest and the newest release that run any test.

    While every test ends alike on all of those, the x.y.0 releases between them follow.
    """
    question, axis = evidence.question, history.axis
    tried = {cell.position for cell in history.cells}
    columns = list({column.position: column for column in reversed(goal.columns)}.values())[::-1]
    unrun = [column for column in columns if column.position not in tried]
    if goal.every_release or len(columns) <= FEW:
        return unrun[::-1]
    named = {columns[-1].position, *also, *axis.around(question.reported_release), *axis.around(question.good)}
    if first := [column for column in unrun if column.position in named]:
        return first
    landmarks = [column for column in columns if axis.opens_series(column.position) or column is columns[0]]
    landmarks = landmarks if landmarks[1:] else columns
    if not history.releases:
        newest_first = [column for column in landmarks[::-3] if column in unrun]
        return newest_first[:1] if sum(cell.shown.ran for cell in history.cells) < MOST_FRUITLESS else []
    oldest, newest = history.releases[0].position, history.releases[-1].position
    floor = max((position for position in tried if position < oldest), default=-1)
    ceiling = min((position for position in tried if position > newest), default=newest)
    older = [column for column in landmarks if floor < column.position < oldest]
    newer = [column for column in landmarks if newest < column.position < ceiling]
    if older or newer:
        return (older[:1] if floor < 0 else older[len(older) // 2 :][:1]) + newer[len(newer) // 2 :][:1]
    if len({_failing(cell) for cell in history.releases}) > 1:
        return []
    between = [column for column in landmarks if oldest <= column.position < newest]
    return [between[index] for index in spread(range(len(between))) if between[index] in unrun][:2]


def _failing(cell: Judged) -> frozenset[str]:
    return frozenset(node.id for node in cell.shown.outcome.tests or () if node.state in ("failed", "running"))
