"""Other errors from the very line of the bug. Beside it, they may be the bug itself in other words."""

import itertools
import re

from harness.verdicts.cells import Judged
from harness.verdicts.history import Edge, History
from harness.verdicts.story import name, where


def stretches(history: History) -> list[list[Judged]]:
    """Each unbroken run of such cells that comes right before the bug, or right after it."""
    places = {failure.place for cell in history.releases for failure in cell.failures if failure.place}

    def is_alike(cell: Judged) -> bool:
        failure = cell.shown.failure
        if not (cell.other_failure and failure and failure.place in places):
            return False
        is_earlier = any(cell.position < position for position in history.bad_positions)
        return failure.raised is not None or (failure.kind == "signal" and is_earlier)

    ran = (cell for cell in history.cells if cell.shown.ran)
    groups = [list(cells) for _, cells in itertools.groupby(ran, is_alike)]
    return [
        group
        for index, group in enumerate(groups)
        if is_alike(group[0])
        and ((index > 0 and groups[index - 1][-1].bad) or (index + 1 < len(groups) and groups[index + 1][0].bad))
    ]


def last_rewording(history: History) -> list[Edge]:
    """Among the errors that have taken the bug's place. For a report about a message, this may be the real fix."""
    closing = (stretch for stretch in stretches(history) if _ends_the_bug(history, stretch))
    pairs = (pair for stretch in closing for pair in itertools.pairwise(stretch))
    return [(before, after) for before, after in pairs if _error(before) != _error(after)][-1:]


def _ends_the_bug(history: History, stretch: list[Judged]) -> bool:
    newest = history.releases[-1]
    return newest.bad and stretch[0].position > newest.position


def in_words(history: History, stretch: list[Judged]) -> str:
    first, last = stretch[0], stretch[-1]
    if _ends_the_bug(history, stretch):
        later = "".join(f"; and {where(*edge, 'from')}, {_error(edge[1])}" for edge in last_rewording(history))
        meaning = f"{'Either' if later else 'That'} may be the fix, or the bug in another form."
        if re.search(r"not (yet )?(supported|implemented)", _error(last)):
            meaning = (
                f"So it still does not work on {name(last.column)}: unless a plain refusal was wanted, it is not fixed."
            )
        return (
            f"The reported error is gone {where(history.releases[-1], first, 'from')}, where the same line raises"
            f" {_error(first)}{later}. {meaning}"
        )
    span = f"On {name(first.column)}" if first is last else f"From {name(first.column)} to {name(last.column)}"
    does = " or ".join(dict.fromkeys(map(_does, stretch)))
    return f"{span} the same line {does} ({_error(last)}), which may be this bug in another form."


def _does(cell: Judged) -> str:
    return "raises another error" if cell.shown.failure and cell.shown.failure.raised else "crashes"


def _error(cell: Judged) -> str:
    assert cell.shown.failure
    return cell.shown.failure.signature.rstrip(".")
