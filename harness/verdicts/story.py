"""What happens on each side of a change, in words that claim no more than is known."""

from collections.abc import Sequence

from harness.values.axis import Column
from harness.verdicts import absence
from harness.verdicts.cells import Judged
from harness.verdicts.history import Edge, History, is_plainly_a_bug
from harness.verdicts.owners import Attribution

_SOURCES = {"conda-forge": "conda-forge's build", "local": "a local build", "folder": "a wheel from a folder"}


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def name(column: Column) -> str:
    source = column.build.source if column.id == column.build.id else ""
    return f"{column.release} ({_SOURCES[source]})" if source in _SOURCES else column.id


def span(cells: Sequence[Judged]) -> str:
    """Such as "6 releases from 1.0.0 to 1.4.0", or the name of the only one."""
    first, last = name(cells[0].column), name(cells[-1].column)
    return f"{len(cells)} releases from {first} to {last}" if cells[1:] else first


def extent(history: History) -> str:
    releases = history.releases
    every = "tried" if len(releases) == len({cell.position for cell in history.cells}) else "decided"
    return f"every release {every} ({span(releases)})"


def where(before: Judged, after: Judged, word: str = "in") -> str:
    return between(before.column, after.column, word)


def between(before: Column, after: Column, word: str = "in") -> str:
    first, second = name(before), name(after)
    if after.position > before.position + 1:
        return f"after {first} and by {second}"
    if before.build == after.build:
        return f"{word} {second}"
    if before.build.source in _SOURCES:
        return f"{word} {second}, against {first}"
    # Another packager's build may differ for reasons of its own, so it bounds the change but doesn't date it.
    return f"by {second}" if after.build.source in _SOURCES else f"{word} {second}"


def is_dated(before: Judged, after: Judged) -> bool:
    """Whether the change is known to have come with `after`: no release lies between, and torch's team built both."""
    is_official = all(cell.column.build.source not in _SOURCES for cell in (before, after))
    return after.position == before.position + 1 and is_official


def is_directed(history: History) -> bool:
    return history.hunting or _are_plainly_bugs(history, history.releases)


def _are_plainly_bugs(history: History, cells: Sequence[Judged]) -> bool:
    """If the script's check held where the bug was seen, its failure elsewhere may as well be the fix."""
    held = history.runs_where_reported
    return all(is_plainly_a_bug(cell) and not (held and fails_own_check(cell)) for cell in cells if cell.bad)


def fails_own_check(cell: Judged) -> bool:
    raised = cell.failures[0].raised
    return raised is not None and absence.by_own_check(raised)


def is_removal(history: History, cell: Judged) -> bool:
    """The script fails here only because something that it names is gone. An earlier release must have got so far."""
    if history.hunting or not (cell.bad and cell.shown.removed):
        return False
    earlier = (each for each in history.releases if each.position < cell.position and not each.shown.removed)
    return any(not (each.bad and each.failures[0].stops_before(cell.failures[0])) for each in earlier)


def behaviour(history: History, cell: Judged) -> str:
    """To follow "it"."""
    if not cell.bad:
        return "is accepted" if cell.decided else f"is {cell.verdict}"
    failure = cell.failures[0]
    if is_removal(history, cell):
        return f"uses something that was removed ({failure.signature})"
    if fails_own_check(cell):
        return "fails its own check"
    if failure.kind == "exception" and failure.is_crash:
        return "fails an internal assert"
    if failure.raised:
        return f"raises {failure.raised.types[0]}"
    ways = {"hang": "hangs", "signal": f"crashes with {failure.signature}", "output": "prints something else"}
    return ways.get(failure.kind, f"fails with {failure.signature}")


def change(history: History, before: Judged, after: Judged) -> str:
    """Such as "raises IndexError from 2.14.0; accepted before"."""
    when = where(before, after, "from")
    if not before.bad and not after.bad:
        return f"prints something else {when}"
    now, then = behaviour(history, after), behaviour(history, before)
    if not after.bad:
        return f"{then} up to {name(before.column)}; accepted {when}"
    if keeps_from_the_check(history, before, after):
        stop = after.failures[0]
        return (
            f"{then} up to {name(before.column)}. That check is not reached {when}, so later releases may have the bug"
            f" too: it stops at line {stop.line} with {stop.signature.rstrip('.')}"
        )
    if now == then:
        return f"{now} at another place {when}"
    return f"{now} {when}; " + (f"before, it {then}" if before.bad else "accepted before")


def keeps_from_the_check(history: History, before: Judged, after: Judged) -> bool:
    """Whether the script failed its own check, and now meets another error on the way to it."""
    if not (before.bad and after.bad and fails_own_check(before)):
        return False
    is_another_error = not (fails_own_check(after) or is_removal(history, after))
    return is_another_error and after.failures[0].stops_before(before.failures[0])


def changes(history: History, edges: Sequence[Edge]) -> list[str]:
    """As `change`, but a failure that comes and then goes is told once."""
    told: list[str] = []
    for earlier, (before, after) in zip([None, *edges], edges, strict=False):
        came = earlier and not earlier[0].bad and behaviour(history, earlier[1]) == behaviour(history, before)
        if came and not after.bad and after.position == before.position + 1:
            told[-1] += f", and accepted again {where(before, after, 'from')}"
        else:
            told.append(change(history, before, after))
    return told


def summary(history: History, edge: Edge, found: Attribution) -> str | None:
    """A heading for a change that "Introduced" or "Fixed" would misname."""
    after = edge[1]
    if not found.may_be_own:
        return f"Changed by {found.owner}"
    if is_removal(history, after):
        return "Removal"
    if history.hunting or _are_plainly_bugs(history, edge):
        return None
    return "Accepted" if not after.bad else behaviour(history, after)[:1].upper() + behaviour(history, after)[1:]


def versions(edge: Edge, found: Attribution) -> str:
    before, after = (cell.column.id for cell in edge)
    names = [found.owner] if found.owner in found.differs else list(found.differs)
    old, new = (listed([f"{each} {found.differs[each][side]}" for each in names]) for side in (0, 1))
    return f"{before} ran with {old}, and {after} with {new}"
