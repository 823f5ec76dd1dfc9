"""Finds a few candidates that flip a run, among many of which some break it."""

from collections.abc import Callable, Sequence
from typing import Literal

from harness.cause.grafts import Place

# flipped: the host behaves as the donor. unchanged: as itself. broken: as neither
Effect = Literal["flipped", "unchanged", "broken"]
Trial = Callable[[Sequence[Place]], Effect]


def flipping(candidates: Sequence[Place], trial: Trial, tries: int) -> tuple[list[Place], bool]:
    """Some candidates that flip the run, or none; and whether all were grafted together without breaking it.

    A group that breaks the run is split. One that changes nothing stays in, since another may need it.
    """
    waiting = [list(candidates)] if candidates else []
    harmless: list[Place] = []
    for _ in range(tries):
        if not waiting:
            break
        group = waiting.pop(0)
        effect = trial([*group, *harmless])
        if effect == "flipped":
            return [*group, *harmless], True
        if effect == "unchanged":
            harmless += group
        elif len(group) > 1:
            waiting[:0] = _split(group)
    return [], len(harmless) == len(candidates)


def _split(group: list[Place]) -> list[list[Place]]:
    """The likeliest alone, and then by file for as long as there are several: a file's changes go together."""
    files = list(dict.fromkeys(path for path, _ in group))
    if len(files) == 1:
        middle = (len(group) + 1) // 2
        parts = [group[:1], group[1:middle], group[middle:]]
    else:
        middle = (len(files) + 1) // 2
        chosen = files[:1], files[1:middle], files[middle:]
        parts = [[place for place in group if place[0] in some] for some in chosen]
    return [part for part in parts if part]


def fewest(places: Sequence[Place], trial: Trial) -> list[Place]:
    """Of those that flip a run, some that do and of which none can be left out. It prefers the earlier ones."""
    kept = list(places)
    length = 1
    while length < len(kept):
        if trial(kept[:length]) == "flipped":
            kept = kept[:length]
        length *= 4
    size = len(kept) // 2
    while size:
        before = len(kept)
        for end in range(before, 0, -size):
            rest = kept[: max(0, end - size)] + kept[end:]
            if rest and trial(rest) == "flipped":
                kept = rest
        if size > 1 or len(kept) == before:
            size //= 2
    return kept


def without_carriers(
    places: Sequence[Place], with_needs: Callable[[Sequence[Place]], list[Place]], trial: Trial
) -> list[Place]:
    """A function may flip a run only by what it brings, such as a name that was removed. That is then the cause."""
    kept = list(places)
    for place in places:
        brought = with_needs([place])[1:]
        rest = list(dict.fromkeys([*(other for other in kept if other != place), *brought]))
        if brought and place in kept and place not in with_needs(rest) and trial(rest) == "flipped":
            kept = fewest(rest, trial)
    return kept
