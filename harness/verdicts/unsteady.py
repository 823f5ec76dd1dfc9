"""The few releases whose output varies between runs at one seed, in words. That is how uninitialised memory shows."""

import itertools

from harness.verdicts.cells import Judged
from harness.verdicts.criteria.output import is_steady, printed, unsteady_few
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History
from harness.verdicts.printing import Line, same_lines
from harness.verdicts.story import listed, name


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
    few = listed([name(cell.column) for cell in unsteady])
    told = f"Its output varies between runs on {few}, unlike most releases: that may be the bug."
    earlier = [cell for cell in reversed(history.cells) if cell.position < unsteady[0].position]
    later = [cell for cell in history.cells if cell.position > unsteady[-1].position]
    outputs = [printed(evidence, cell).lines for cell in history.cells if cell.shown.clean]
    before, after = (_while_unlike_the_rest(evidence, outputs, cells) for cells in (earlier, later))
    if odd := [name(cell.column) for cell in [*reversed(before), *after]]:
        told += f" It may be on {listed(odd)} too, whose output no other release has: garbage need not vary."
    last = [*unsteady, *after][-1]
    steady = [cell for cell in history.releases if is_steady(evidence, cell)]
    if any(unsteady[0].position < cell.position < unsteady[-1].position for cell in steady):
        return f"{told} Releases between those were steady too, so a steady one after them shows no fix."
    again = (cell for cell in steady if cell.position == last.position + 1)
    return told + "".join(f" It is steady again in {name(cell.column)}." for cell in again)


def _while_unlike_the_rest(evidence: Evidence, outputs: list[tuple[Line, ...]], cells: list[Judged]) -> list[Judged]:
    def is_unlike(cell: Judged) -> bool:
        own = printed(evidence, cell).lines
        return cell.shown.clean and sum(same_lines(own, output) for output in outputs) == 1

    return list(itertools.takewhile(is_unlike, cells))
