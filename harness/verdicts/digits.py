"""Differences in the last digits. As a rule they are only rounding, but a report of lost precision is about them."""

import itertools
import math
from collections.abc import Sequence

from harness.verdicts.printing import Line, is_decimal, rounding, same_token

_MOST_NUMBERS = 6  # among more, two may be close by chance
_BARELY, _OF_ONE_SIZE = 0.01, 0.5  # relative differences
_NEAR_ZERO = 1e-4  # single precision leaves up to this much where numbers near 1 cancel


def same_digits(one: str, other: str) -> bool:
    """To the last place that both show."""
    if not (is_decimal(one) and is_decimal(other)):
        return one == other
    return abs(float(one) - float(other)) <= max(rounding(one), rounding(other)) / 2


def show_imprecision(lines: Sequence[Line]) -> bool:
    """Whether one of a few numbers just misses another, or a whole number that is not zero: 1.0001."""
    numbers = {token for line in lines for token in line if is_decimal(token) and 0.5 < abs(float(token)) < 1e15}
    if len(numbers) > _MOST_NUMBERS:
        return False
    pairs = [
        *itertools.combinations(numbers, 2),
        *((number, f"{float(number):.0f}.") for number in numbers if _is_small(number)),
    ]
    return any(same_token(*pair) and not same_digits(*pair) for pair in pairs)


def _is_small(number: str) -> bool:
    """Any large number is within rounding of a whole one."""
    return abs(float(number)) < 100


def stays_off(pasted: Sequence[Line], printed: Sequence[Line]) -> bool:
    """Whether the one number that changed has barely moved, and still misses one of its size that stands beside it."""
    before, after = (
        {float(each) for line in lines for each in line if is_decimal(each)} for lines in (pasted, printed)
    )
    gone, came = before - after, after - before
    if len(before) > _MOST_NUMBERS or len(gone) != 1 or len(came) != 1:
        return False
    old, new = gone.pop(), came.pop()
    beside = [number for number in before & after if math.isclose(number, old, rel_tol=_OF_ONE_SIZE)]
    is_nearest = bool(beside) and all(abs(new - old) < abs(new - number) for number in beside)
    return is_nearest and math.isclose(old, new, rel_tol=_BARELY)


def has_residues(lines: Sequence[Line]) -> bool:
    """Whether a number is next to zero and shown in full, as what rounding leaves of a zero is: -2.9802e-08."""
    return any(_is_near_zero(token) and float(token) != 0 and rounding(token) for line in lines for token in line)


def same_but_for_residues(one: str, other: str) -> bool:
    return same_token(one, other) or (_is_near_zero(one) and _is_near_zero(other))


def _is_near_zero(token: str) -> bool:
    return is_decimal(token) and abs(float(token)) < _NEAR_ZERO


def first_difference(these: Sequence[Line], those: Sequence[Line]) -> tuple[str, str] | None:
    """For two outputs that are the same but for rounding."""
    pairs = zip(itertools.chain(*these), itertools.chain(*those), strict=False)
    return next((pair for pair in pairs if same_token(*pair) and not same_digits(*pair)), None)
