"""The releases on which repros pass, as a pip specifier."""

import re
from collections.abc import Collection, Mapping, Sequence

from harness.report.layout import Column, is_published, transitions_so_far
from harness.values.results import Row

WIDEST_GAP = 4  # releases that one specifier steps over with `!=`. pip has no "or", so a wider gap takes a second one


def releases(shown: Sequence[Column]) -> list[list[str]]:
    """The releases, in stretches. A new stretch starts where the numbering shows that a release has no column."""
    stretches: list[list[str]] = []
    for version in (column.build.version for column in shown if not column.extra):
        if not stretches or not _follows(stretches[-1][-1], version):
            stretches.append([])
        stretches[-1].append(version)
    return stretches


def output_changes(row: Row) -> bool:
    """Whether releases that pass differ in what they print."""
    return any(edge.kind == "changed" and not edge.after.bad for edge in row.transitions)


def passing(row: Row, shown: Sequence[Column]) -> dict[str, int]:
    """The releases whose usual build was run and passed, and of which no other published build failed.

    Each has a number for its behaviour. Where the output changes, it may have done so during a failure too, so every
    transition then starts another behaviour.
    """
    usual = {column.build.id for column in shown if not column.extra}
    failed = {cell.version for cell in row.cells if cell.bad and is_published(cell.build)}
    behaviours = transitions_so_far(row, shown) if output_changes(row) else {}
    return {
        cell.version: behaviours.get(cell.build.id, 0)
        for cell in row.cells
        if cell.verdict == "pass" and cell.build.id in usual and cell.version not in failed
    }


def passing_all(each: Sequence[Mapping[str, int]]) -> dict[str, tuple[int, ...]]:
    """The releases that pass every row, given each row's `passing`, with their behaviours in all of them."""
    shared = [version for version in (each[0] if each else ()) if all(version in good for good in each)]
    return {version: tuple(good[version] for good in each) for version in shared}


def specifiers(stretches: Sequence[Sequence[str]], good: Mapping[str, object], subject: str = "torch") -> list[str]:
    """Specifiers that together admit the good releases and no other, newest first, each within one behaviour.

    usable.js has its twin.
    """
    groups: list[list[str]] = []
    for stretch in stretches:
        previous = None
        for index, version in enumerate(stretch):
            if version not in good:
                continue
            if previous is None or index - previous > WIDEST_GAP + 1 or good[version] != good[stretch[previous]]:
                groups.append([version])
            else:
                groups[-1] += stretch[previous + 1 : index + 1]
            previous = index
    return [subject + _specifier(group, good) for group in reversed(groups)]


def _specifier(group: Sequence[str], good: Collection[str]) -> str:
    if len(group) == 1:
        return f"=={group[0]}"
    return f">={group[0]},<={group[-1]}" + "".join(f",!={version}" for version in group if version not in good)


def _follows(older: str, newer: str) -> bool:
    (major, minor, patch), after = _numbers(older), _numbers(newer)
    return after in ((major, minor, patch), (major, minor, patch + 1), (major, minor + 1, 0), (major + 1, 0, 0))


def _numbers(version: str) -> tuple[int, ...]:
    return (*map(int, re.findall(r"\d+", version)), 0, 0)[:3]
