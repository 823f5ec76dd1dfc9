"""Two printed results that ought to agree. A report shows them to differ, and its fix prints them alike."""

import itertools
import re
from collections.abc import Sequence

from harness.verdicts.printing import NUMBER, Line, lines_of, same_tokens

_MOST_LINES = 40
_TELLING_VALUES = 2  # single numbers may agree by chance

Pair = tuple[int, int]  # the indices of two lines


def pairs_made_alike(pasted: Sequence[Line], wrong: str, fixed: str) -> list[Pair]:
    """The lines that the report pastes and that differ in `wrong`, where they are the same in `fixed`."""
    before, after = _values(wrong), _values(fixed)
    if len(before) != len(after) or len(before) > _MOST_LINES:
        return []
    reported = [_values_in(line) for line in pasted]
    shown = [at for at, line in enumerate(before) if any(same_tokens(line, each) for each in reported)]
    return [
        (one, other)
        for one, other in itertools.combinations(shown, 2)
        if len(after[one]) >= _TELLING_VALUES
        and same_tokens(after[one], after[other])
        and not same_tokens(before[one], before[other])
    ]


def first_two_if_unlike(output: str) -> list[Pair]:
    """Where it is one whole result to a line."""
    lines = _values(output)
    are_whole = all(line.count("[") == line.count("]") for line in lines_of(output))
    is_one_to_a_line = are_whole and len(set(map(len, lines))) == 1
    return [(0, 1)] if is_one_to_a_line and lines[1:] and not same_tokens(*lines[:2]) else []


def all_differ(pairs: Sequence[Pair], output: str, *, like: str) -> bool:
    """Only an output with as many lines as `like` has the same results in the same places."""
    lines = _values(output)
    if len(lines) != len(lines_of(like)):
        return False
    return not any(same_tokens(lines[a], lines[b]) for a, b in pairs)


def come_to_agree(one: Sequence[Line], other: Sequence[Line]) -> bool:
    """Whether two results that differ in `one` are the same in `other`, where they are the only two that are printed.

    A single number tells enough here if it has decimals, and is not a round one.
    """
    before, after = ([values for line in lines if (values := _values_in(line))] for lines in (one, other))
    if not len(before) == len(after) == 2:
        return False
    is_telling = len(after[0]) >= _TELLING_VALUES or re.search(r"\.\d*[1-9]", after[0][0]) is not None
    return is_telling and same_tokens(*after) and not same_tokens(*before)


def joining(one: Sequence[Line], other: Sequence[Line]) -> set[int]:
    """The indices of the lines whose result comes to be the same as another, which itself stays as it was."""
    if len(one) > _MOST_LINES:
        return set()
    pairs = [(_values_in(old), _values_in(new)) for old, new in zip(one, other, strict=False)]
    steady = [new for old, new in pairs if same_tokens(old, new)]
    moved = {index: new for index, (old, new) in enumerate(pairs) if not same_tokens(old, new)}
    return {
        index for index, new in moved.items() if _is_precise(new) and any(same_tokens(new, each) for each in steady)
    }


def _is_precise(values: Line) -> bool:
    """Round numbers may agree by chance."""
    return any(re.search(r"\.\d+[1-9]", value) for value in values)


def _values(output: str) -> list[Line]:
    return [_values_in(line) for line in lines_of(output)]


def _values_in(line: Line) -> Line:
    """Without the True of `requires_grad=True`, which is no result."""
    tokens = line[: line.index("requires_grad")] if "requires_grad" in line else line
    return tuple(token for token in tokens if NUMBER.fullmatch(token) or token in ("nan", "inf", "True", "False"))
