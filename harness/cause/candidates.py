"""The units worth grafting, the likeliest first: those that a script reached and that differ between two sides."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from harness.cause.grafts import Grafter, Place, Tree
from harness.cause.traces import Trace
from harness.cause.units import Unit, attributes_in, names_in
from harness.values.observation import Raised

MOST_IMPORTED_FILES = 60  # that differ, for all their changes to be tried: a patch release, or a small package


def reached(tree: Tree, trace: Trace) -> list[Place]:
    """In the order in which they were first entered."""
    places = (_place(tree, tree.path_of(module), line) for module, line in trace.calls)
    return list(dict.fromkeys(filter(None, places)))


def on_the_stack(tree: Tree, raised: Raised | None) -> list[Place]:
    """Innermost first, and the exception that was being handled before the one that it led to."""
    if raised is None:
        return []
    frames = (frame for frame in reversed(raised.frames) if frame.file.endswith(".py"))
    places = (_place(tree, re.sub(r".*/site-packages/", "", frame.file), frame.line) for frame in frames)
    return [*on_the_stack(tree, raised.during), *filter(None, places)]


def rounds(
    grafter: Grafter, entered: Sequence[Place], stack: Sequence[Place], imported: Iterable[str], words: str
) -> Iterator[list[Place]]:
    """Ever wider sets of candidates. `words` are the script's and its error's, which the cause often shares."""
    files = [path for path in dict.fromkeys(path for path, _ in (*stack, *entered)) if _both_differ(grafter, path)]
    touched = [place for place in dict.fromkeys([*stack, *reversed(entered)]) if place[0] in files]
    functions = [place for place in touched if _is_candidate(grafter, place)]
    ordered = _likeliest_first(grafter, [*functions, *_supporting(grafter, touched)], stack, words)
    yield ordered
    ordered = _widened(grafter, ordered, files)
    yield ordered
    paths = filter(None, map(grafter.host.path_of, imported))
    others = [path for path in paths if path not in files and _both_differ(grafter, path)]
    if len(others) <= MOST_IMPORTED_FILES:
        yield _widened(grafter, ordered, others)


def _place(tree: Tree, path: str | None, line: int) -> Place | None:
    unit = tree.file(path).unit_at(line) if path else None
    return (path, unit.name) if path and unit else None


def _both_differ(grafter: Grafter, path: str) -> bool:
    texts = grafter.host.text(path), grafter.donor.text(path)
    return None not in texts and texts[0] != texts[1] and not re.search(r"(^|/)_?version\.py$", path)


def _is_candidate(grafter: Grafter, place: Place) -> bool:
    """A unit that only one side has counts if it acts without being named. Any other comes with what names it."""
    mine, theirs = grafter.host.unit(place), grafter.donor.unit(place)
    if mine and theirs:
        return "__version__" not in mine.binds and grafter.differs(place)
    unit = mine or theirs
    if unit is None or unit.kind in ("import", "class"):
        return False
    if unit.owner:
        in_both = all(tree.unit((place[0], unit.owner)) for tree in (grafter.host, grafter.donor))
        return in_both and (unit is theirs or _overrides(unit))
    is_registered = unit is theirs and bool(getattr(unit.nodes[0], "decorator_list", None))
    return is_registered or not unit.binds or unit.name.startswith("for ")


def _overrides(unit: Unit) -> bool:
    return any(name.startswith("__") for name in unit.binds) or (
        "super" in names_in(unit.nodes) and bool(unit.binds & attributes_in(unit.nodes))
    )


def _all_in(grafter: Grafter, path: str) -> Iterator[tuple[Place, Unit]]:
    units = grafter.host.file(path).units | grafter.donor.file(path).units
    return (((path, name), unit) for name, unit in units.items())


def _supporting(grafter: Grafter, touched: Sequence[Place]) -> Iterator[Place]:
    """What ran at import and made something that the reached functions use: a constant, a table, their class."""
    for path in dict.fromkeys(path for path, _ in touched):
        trees = grafter.host, grafter.donor
        units = [unit for place in touched if place[0] == path for tree in trees if (unit := tree.unit(place))]
        nodes = [node for unit in units for node in unit.own_nodes]
        used = names_in(nodes) | attributes_in(nodes) | {unit.owner for unit in units}
        for place, unit in _all_in(grafter, path):
            if unit.kind == "function":
                continue
            makes = unit.binds | (names_in(unit.nodes) if unit.name not in unit.binds else set())
            if makes & used and place not in touched and _is_candidate(grafter, place):
                yield place


def _widened(grafter: Grafter, known: list[Place], files: Iterable[str]) -> list[Place]:
    more = (place for path in files for place, _ in _all_in(grafter, path))
    return [*known, *(place for place in more if place not in known and _is_candidate(grafter, place))]


def _likeliest_first(grafter: Grafter, places: list[Place], stack: Sequence[Place], words: str) -> list[Place]:
    wanted = _words(words)
    shared = {place: (_changed_words(grafter, place) | _words(place[1])) & wanted for place in places}
    usage = Counter(word for found in shared.values() for word in found)

    def likelihood(place: Place) -> float:
        depth = 1 + 2 / (1 + stack.index(place)) if place in stack else 0
        return depth + sum(1 / usage[word] for word in sorted(shared[place]))

    return sorted(places, key=likelihood, reverse=True)


def _changed_words(grafter: Grafter, place: Place) -> set[str]:
    sides = []
    for tree in grafter.host, grafter.donor:
        unit = tree.unit(place)
        sides.append(_words(repr(unit.essence)) if unit else set())
    return sides[0] ^ sides[1]


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{4,}", re.sub(r"<class '[\w.]+'>|(?<=[a-z])(?=[A-Z])", " ", text).lower()))
