"""Other errors from the very line of the bug. Beside it, they may be the bug itself in other words."""

import itertools

from harness.verdicts.cells import Judged
from harness.verdicts.history import History
from harness.verdicts.story import name, where


def stretches(history: History) -> list[list[Judged]]:
    """Each unbroken run of such cells that comes right before the bug, or right after it."""
    places = {failure.place for cell in history.releases for failure in cell.failures if failure.place}

    def is_alike(cell: Judged) -> bool:
        failure = cell.shown.failure
        return bool(cell.other_failure and failure and failure.raised and failure.place in places)

    ran = (cell for cell in history.cells if cell.shown.ran)
    groups = [list(cells) for _, cells in itertools.groupby(ran, is_alike)]
    return [
        group
        for index, group in enumerate(groups)
        if is_alike(group[0])
        and ((index > 0 and groups[index - 1][-1].bad) or (index + 1 < len(groups) and groups[index + 1][0].bad))
    ]


def in_words(history: History, stretch: list[Judged]) -> str:
    newest, first, last = history.releases[-1], stretch[0], stretch[-1]
    if newest.bad and first.position > newest.position:
        return (
            f"The reported error is gone {where(newest, first, 'from')}, where the same line raises"
            f" {_error(first)}. That may be the fix, or the bug in another form."
        )
    span = f"On {name(first.column)}" if first is last else f"From {name(first.column)} to {name(last.column)}"
    return f"{span} the same line raises another error ({_error(last)}), which may be this bug in another form."


def _error(cell: Judged) -> str:
    assert cell.shown.failure
    return cell.shown.failure.signature.rstrip(".")
