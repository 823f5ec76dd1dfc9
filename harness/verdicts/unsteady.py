"""The few releases whose output varies between runs at one seed, in words. That is how uninitialised memory shows."""

import itertools

from harness.verdicts.cells import Judged
from harness.verdicts.criteria.output import is_steady, printed, unsteady_few
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History
from harness.verdicts.printing import Line, same_lines
from harness.verdicts.story import listed, name, span

_MOST_NAMED = 5  # releases


def releases(evidence: Evidence, history: History) -> list[Judged]:
    return unsteady_few(evidence, history.releases) if history.noise else []


def positions_beside(cells: list[Judged]) -> set[int]:
    return {cell.position + step for cell in cells for step in (-1, 1)}


def has_the_reported(evidence: Evidence, history: History) -> bool:
    return any(cell.position == history.reported for cell in releases(evidence, history))


def in_words(evidence: Evidence, history: History) -> str:
    unsteady = releases(evidence, history)
    if not unsteady:
        return ""
    which = span(unsteady) if unsteady[_MOST_NAMED:] else listed([name(cell.column) for cell in unsteady])
    why = "as the report says" if evidence.question.repro.about_variation else "unlike most releases"
    told = f"Its output varies between runs on {which}, {why}: that may be the bug."
    earlier = [cell for cell in reversed(history.cells) if cell.position < unsteady[0].position]
    later = [cell for cell in history.cells if cell.position > unsteady[-1].position]
    outputs = [printed(evidence, cell).lines for cell in history.cells if cell.shown.clean]
    before, after = (_while_unlike_the_rest(evidence, outputs, cells) for cells in (earlier, later))
    if odd := [name(cell.column) for cell in [*reversed(before), *after]]:
        told += f" It may be on {listed(odd)} too, whose output no other release has: garbage need not vary."
    if _may_be_steady_by_chance(history, unsteady):
        return f"{told} Releases between those were steady too, so a steady one after them shows no fix."
    last = [*unsteady, *after][-1]
    steady = next((cell for cell in history.releases if cell.position == last.position + 1), None)
    if steady and is_steady(evidence, steady):
        told += f" It is steady again in {name(steady.column)}."
    return told


def _may_be_steady_by_chance(history: History, unsteady: list[Judged]) -> bool:
    """Whether the releases after the last that varies are no more than those between two that do."""
    places = [history.releases.index(cell) for cell in unsteady]
    longest_gap = max((later - earlier - 1 for earlier, later in itertools.pairwise(places)), default=0)
    return 0 < len(history.releases[places[-1] + 1 :]) <= longest_gap


def _while_unlike_the_rest(evidence: Evidence, outputs: list[tuple[Line, ...]], cells: list[Judged]) -> list[Judged]:
    def is_unlike(cell: Judged) -> bool:
        own = printed(evidence, cell).lines
        return cell.shown.clean and sum(same_lines(own, output) for output in outputs) == 1

    return list(itertools.takewhile(is_unlike, cells))
