"""Which release to try next. Releases are positions, oldest first."""

import itertools
from collections import deque
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

LONG_LIVED = 3  # failing releases
FEW = 7  # releases, among which halving comes to the oldest in three steps anyway


class Known(Struct, frozen=True):
    state: Literal["good", "bad", "unsupported", "undecided"]
    group: int = 0  # decided releases with a transition between them are in different groups


class SearchHints(Struct, frozen=True):
    minors: frozenset[int] = frozenset()  # the x.y.0 releases
    first_tries: tuple[int, ...] = ()
    optional: frozenset[int] = frozenset()  # tried only as a hint or to narrow a transition: nightlies
    cached: frozenset[int] = frozenset()
    incidental: frozenset[int] = frozenset()  # failures that may not be the one that the script is about
    one_bug: bool = False  # it is known which bug is meant, so any release that shows it will do to start from
    passing_may_be_the_bug: bool = False  # so a later failure leaves open whether the script always ran like that


def next_releases(known: Sequence[Known | None], hints: SearchHints) -> list[int]:
    """The releases worth running now, best first. None left means that the question is answered.

    First find a failure: at a hint, the newest release, the x.y.0 releases, then the rest. Then close in on every
    transition that the runs so far imply.
    """
    ordinary = [position for position in range(len(known)) if position not in hints.optional]
    first = [position for position in dict.fromkeys([*hints.first_tries, *ordinary[-1:]]) if known[position] is None]
    if any(position in hints.first_tries for position in first):
        return first
    states = {entry.state for entry in known if entry}
    edges = narrowing(known, hints)
    landmarks = [position for position in ordinary if position in hints.minors or position == ordinary[0]]
    if "bad" in states:
        scan = _still_to_scan([*hints.first_tries, *ordinary[-1:], *spread(landmarks)], known, hints)
        oldest = _towards_the_oldest(known, hints) if hints.passing_may_be_the_bug else []
        return list(dict.fromkeys(first + edges + scan + _open_ends(known, hints) + oldest))
    outputs_differ = len({entry.group for entry in known if entry and entry.state == "good"}) > 1
    if outputs_differ and hints.first_tries:
        return list(dict.fromkeys(first + edges + _towards_the_oldest(known, hints)))
    if scan := first + _scan(landmarks, known, hints):
        return list(dict.fromkeys(scan))
    return edges if outputs_differ else _scan(ordinary, known, hints)


def likely_after(running: int, known: Sequence[Known | None], hints: SearchHints) -> list[int]:
    """The releases that would come next if `running` passed, and if it failed."""
    is_halving = not hints.first_tries and running in narrowing(known, hints)
    sides = (filter(_is_decided, side) for side in (reversed(known[:running]), known[running + 1 :]))
    neighbours = [next(side, None) for side in sides]
    choices = []
    for new in Known("good"), Known("bad"):
        result = next((entry for entry in neighbours if entry and entry.state == new.state), new)
        choice = next_releases([*known[:running], result, *known[running + 1 :]], hints)[:1]
        if not choice and new.state == "good" and not is_halving:
            return []  # a last look, which seldom finds anything
        choices += choice
    return list(dict.fromkeys(choices))


def _still_to_scan(order: Sequence[int], known: Sequence[Known | None], hints: SearchHints) -> list[int]:
    """The scan goes on to its own first failure of interest, so that what else was run can't decide which is found."""
    if hints.one_bug:
        return []
    ahead = itertools.takewhile(lambda position: not _is_bad(known[position]) or position in hints.incidental, order)
    passes = [position for position, entry in enumerate(known) if entry and entry.state == "good"]
    too_old = max((position for position in hints.incidental if position < min(passes, default=0)), default=-1)
    return [position for position in ahead if known[position] is None and position > too_old]


def narrowing(known: Sequence[Known | None], hints: SearchHints) -> list[int]:
    """One release from each gap between two decided releases that differ."""
    decided = [(position, entry) for position, entry in enumerate(known) if entry and entry.state in ("good", "bad")]
    gaps = ((low, high) for (low, one), (high, other) in itertools.pairwise(decided) if one != other)
    return [choice for low, high in gaps for choice in _pick(low, high, known, hints)]


def _open_ends(known: Sequence[Known | None], hints: SearchHints) -> list[int]:
    """Where a failure runs up to the oldest or the newest decided release, look beyond it."""
    decided = [
        (position, entry.state) for position, entry in enumerate(known) if entry and entry.state in ("good", "bad")
    ]
    choices = []
    (oldest, oldest_state), (newest, newest_state) = decided[0], decided[-1]
    if oldest_state == "bad":
        too_old = (p for p, entry in enumerate(known[:oldest]) if entry and entry.state == "unsupported")
        low = max(too_old, default=-1)
        # Halving comes first, since a pass spares the oldest release. With no pass in sight, it may never have worked.
        to_oldest = low < 0 and sum(state == "bad" for _, state in decided) >= LONG_LIVED
        choices += _pick(low, oldest, known, hints, open_end=True, to_oldest=to_oldest)
    if newest_state == "bad":
        choices += _pick(newest, len(known), known, hints, open_end=True)
    return choices


def _towards_the_oldest(known: Sequence[Known | None], hints: SearchHints) -> list[int]:
    """The oldest release or, where that lacks what the script uses, the way to the first that has it."""
    first_decided = next(position for position, entry in enumerate(known) if _is_decided(entry))
    below = [position for position in range(first_decided) if position not in hints.optional]
    if below and known[below[0]] is None:
        return below[:1]
    too_old = [position for position, entry in enumerate(known[:first_decided]) if entry]
    return _pick(too_old[-1], first_decided, known, hints, open_end=True) if too_old else []


def _pick(
    low: int,
    high: int,
    known: Sequence[Known | None],
    hints: SearchHints,
    *,
    open_end: bool = False,
    to_oldest: bool = False,
) -> list[int]:
    unrun = [position for position in range(low + 1, high) if known[position] is None]
    candidates = [position for position in unrun if position not in hints.optional] or ([] if open_end else unrun)
    if not candidates:
        return []
    # Most reported bugs live for one minor release, so look just outside the reported one before halving.
    if low in hints.first_tries and _is_bad(known[low]):
        outside = min((minor for minor in hints.minors if minor > low), default=-1)
        if outside in candidates:
            return [outside]
    if high in hints.first_tries and _is_bad(known[high]):
        outside = max((minor for minor in hints.minors if minor <= high), default=0) - 1
        if outside in candidates:
            return [outside]
    if to_oldest and candidates[0] == 0 and len(candidates) > FEW:
        return [0]
    middle = (len(candidates) - 1) / 2
    near = [index for index, position in enumerate(candidates) if position in hints.cached]
    near = [index for index in near if abs(index - middle) <= len(candidates) / 3]
    return [candidates[min(near or range(len(candidates)), key=lambda index: abs(index - middle))]]


def _is_decided(entry: Known | None) -> bool:
    return entry is not None and entry.state in ("good", "bad")


def _is_bad(entry: Known | None) -> bool:
    return entry is not None and entry.state == "bad"


def _scan(positions: Sequence[int], known: Sequence[Known | None], hints: SearchHints) -> list[int]:
    unrun = [position for position in spread(positions) if known[position] is None]
    return sorted(unrun, key=lambda position: position not in hints.cached) if hints.one_bug else unrun


def _halving(positions: Sequence[int]) -> int:
    """Of all but the first, the index of the one nearest the middle. Some series have more releases than others."""
    centre = (positions[0] + positions[-1]) / 2
    return min(reversed(range(len(positions) - 1)), key=lambda index: abs(positions[index + 1] - centre))


def spread(positions: Sequence[int]) -> list[int]:
    """Ever more finely spread, so that a long-lived failure shows early."""
    order: list[int] = []
    spans = deque([positions[1:]])
    while spans:
        if span := spans.popleft():
            middle = len(span) // 2 if order else _halving(positions)
            order.append(span[middle])
            spans += span[middle + 1 :], span[:middle]
    order[1:1] = positions[:1]
    return order
