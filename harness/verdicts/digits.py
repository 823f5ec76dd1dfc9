"""Differences in the last digits. As a rule they are only rounding, but a report of lost precision is about them."""

import itertools
import math
from collections.abc import Sequence

from harness.verdicts.printing import Line, is_decimal, rounding, same_token

_MOST_NUMBERS = 6  # among more, two may be close by chance
_BARELY, _OF_ONE_SIZE = 0.01, 0.5  # relative differences
_FAR_SMALLER = 100
A_LITTLE = 0.25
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
    """Whether a few results, of which two are of one size and still plainly disagree, have all barely moved."""
    before, after = _decimals(pasted), _decimals(printed)
    if len(before) != len(after) or len(before) > _MOST_NUMBERS or before == after:
        return False
    disagree = any(
        math.isclose(one, other, rel_tol=_OF_ONE_SIZE) and not math.isclose(one, other, rel_tol=2 * _BARELY)
        for one, other in itertools.combinations(before, 2)
    )
    return disagree and all(math.isclose(*pair, rel_tol=_BARELY) for pair in zip(before, after, strict=True))


def keep_their_size(these: Sequence[Line], those: Sequence[Line]) -> bool:
    """Whether only decimals differ, and none by much."""
    old, new = list(itertools.chain(*these)), list(itertools.chain(*those))
    moved = [pair for pair in zip(old, new, strict=False) if not same_token(*pair)]
    return len(old) == len(new) and all(
        all(map(is_decimal, pair)) and math.isclose(*map(float, pair), rel_tol=A_LITTLE) for pair in moved
    )


def differ_only_in_truth(these: Sequence[Line], those: Sequence[Line]) -> bool:
    pairs = itertools.zip_longest(itertools.chain(*these), itertools.chain(*those), fillvalue="")
    return {frozenset(pair) for pair in pairs if not same_token(*pair)} == {frozenset(("True", "False"))}


def _decimals(lines: Sequence[Line]) -> list[float]:
    return [float(token) for line in lines for token in line if is_decimal(token)]


def has_residues(lines: Sequence[Line]) -> bool:
    """Whether a number is next to zero and shown in full, as what rounding leaves of a zero is: -2.9802e-08."""
    return any(_is_near_zero(token) and float(token) != 0 and rounding(token) for line in lines for token in line)


def shrink(pasted: Sequence[Line], printed: Sequence[Line]) -> bool:
    """Whether the largest residue has become far smaller than another order of the sums would make it."""
    before, after = (
        max((abs(value) for value in _decimals(lines) if abs(value) < _NEAR_ZERO), default=0)
        for lines in (pasted, printed)
    )
    return before > _FAR_SMALLER * after


def has_residues_by_the_way(lines: Sequence[Line]) -> bool:
    """A report builds up to what is wrong. If that is plain numbers or a `False`, the residues are not its point."""
    ends_plainly = any(_decimals(lines[-1:])) or any("False" in line for line in lines[-1:])
    return has_residues(lines) and not has_residues(lines[-1:]) and ends_plainly


def same_but_for_residues(one: str, other: str) -> bool:
    return same_token(one, other) or (_is_near_zero(one) and _is_near_zero(other))


def _is_near_zero(token: str) -> bool:
    return is_decimal(token) and abs(float(token)) < _NEAR_ZERO


def first_difference(these: Sequence[Line], those: Sequence[Line]) -> tuple[str, str] | None:
    """For two outputs that are the same but for rounding."""
    pairs = zip(itertools.chain(*these), itertools.chain(*those), strict=False)
    return next((pair for pair in pairs if same_token(*pair) and _show_other_digits(*pair)), None)


def _show_other_digits(one: str, other: str) -> bool:
    """torch prints `1.` for exactly 1, and `1.0000` for what only rounds to it."""
    return not same_digits(one, other) or other == f"{one}0000" or one == f"{other}0000"


def differ_only_in_residues(these: Sequence[Line], those: Sequence[Line]) -> bool:
    old, new = list(itertools.chain(*these)), list(itertools.chain(*those))
    return len(old) == len(new) and has_residues([*these, *those]) and all(map(same_but_for_residues, old, new))
