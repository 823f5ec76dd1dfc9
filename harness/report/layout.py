"""How a report falls into columns and ranges, the same in every output."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, count, groupby
from typing import NamedTuple

from harness.values.builds import Build
from harness.values.repro import UpstreamReport
from harness.values.results import Cell, Report, Row, Transition

_CUDA_VARIANT = re.compile(r"cu(\d+)(\d)")


class Column(NamedTuple):
    build: Build
    cuda: str  # "10.1", "cpu", or "" where neither the index nor a run has said
    commit: str
    opens_minor: bool  # it is the first column of a minor version
    extra: bool  # it stands beside the release that `pip install` gets, or is no release


class Range(NamedTuple):
    """Neighbouring builds with one result and no transition among them. It has no cells if they were not run."""

    builds: tuple[Build, ...]
    cells: tuple[Cell, ...]

    @property
    def label(self) -> str:
        first, last = self.builds[0].id, self.builds[-1].id
        return first if first == last else f"{first} to {last}"

    @property
    def reason(self) -> str:
        """The cells' reason; where they differ, the first one and whose it is."""
        explained = [cell for cell in self.cells if cell.reason]
        if not explained:
            return ""
        first = explained[0]
        shared = all(cell.reason == first.reason for cell in self.cells)
        return f"{first.reason}" if shared else f"On {first.build.id}: {first.reason}"


def is_published(build: Build) -> bool:
    """Whether it is a release that a pip specifier can name."""
    return build.source in ("pypi", "pytorch", "folder")


def columns(report: Report) -> list[Column]:
    facts: dict[str, dict[str, str]] = {}
    for row in report.rows:
        for cell in row.cells:
            if cell.info:
                facts.setdefault(cell.build.id, {}).update(cell.info.facts)
    usual: dict[str, str] = {}
    for build in sorted(filter(is_published, report.builds), key=lambda build: build.source != "pypi"):
        usual.setdefault(build.version, build.id)
    found = []
    for _, builds in groupby(report.builds, key=lambda build: build.version.split(".")[:2]):
        for index, build in enumerate(builds):
            known = facts.get(build.id, {})
            extra = usual.get(build.version) != build.id
            found.append(Column(build, _cuda(build, known), known.get("git", ""), index == 0, extra))
    return found


def spans(values: Iterable[str]) -> list[tuple[str, int]]:
    """Each run of equal values, with its length."""
    return [(value, len(list(run))) for value, run in groupby(values)]


def reading_order(rows: Sequence[Row]) -> list[int]:
    """The rows' indexes, with the repros that are still broken first. Variants stay under their parent."""
    numbers = count()
    indexes = [[next(numbers) for _ in family] for family in families(rows)]
    indexes.sort(key=lambda family: not rows[family[0]].still_broken)
    return [index for family in indexes for index in family]


def cells_by_build(row: Row) -> dict[str, Cell]:
    return {cell.build.id: cell for cell in row.cells}


def transitions_by_build(row: Row) -> dict[str, list[Transition]]:
    """The row's transitions, by the build at which each is marked."""
    found: dict[str, list[Transition]] = {}
    for transition in row.transitions:
        found.setdefault(transition.after.build.id, []).append(transition)
    return found


def transitions_so_far(row: Row, shown: Sequence[Column]) -> dict[str, int]:
    """For each build, how many of the row's transitions lie before it. Builds that differ in this are kept apart."""
    edges = transitions_by_build(row)
    builds = [column.build.id for column in shown]
    return dict(zip(builds, accumulate(len(edges.get(build, ())) for build in builds), strict=True))


def ranges(row: Row, shown: Sequence[Column]) -> list[Range]:
    """The row from oldest to newest. The extra builds that were run come last, each a range of its own."""
    cells, crossed = cells_by_build(row), transitions_so_far(row, shown)

    def result(column: Column) -> object:
        build = column.build.id
        cell = cells.get(build)
        apart = build if column.extra else crossed[build]
        return cell and (cell.verdict, cell.signature, cell.fidelity, cell.device, apart)

    listed = [column for column in shown if not column.extra or column.build.id in cells]
    found = []
    for _, run in groupby(sorted(listed, key=lambda column: column.extra), key=result):
        builds = tuple(column.build for column in run)
        found.append(Range(builds, tuple(cells[build.id] for build in builds if build.id in cells)))
    return found


def results(row: Row, shown: Sequence[Column]) -> list[list[Range]]:
    """The ranges that were run, grouped where only releases that were not run lie between equal results."""
    crossed = transitions_so_far(row, shown)
    extra = {column.build.id for column in shown if column.extra}

    def result(span: Range) -> object:
        cell, build = span.cells[0], span.builds[0].id
        return cell.verdict, cell.signature, cell.fidelity, cell.device, build if build in extra else crossed[build]

    return [list(spans) for _, spans in groupby((span for span in ranges(row, shown) if span.cells), key=result)]


def families(rows: Sequence[Row]) -> list[list[Row]]:
    """Each repro's row, with those of its variants."""
    found: list[list[Row]] = []
    for row in rows:
        if not (row.repro.variant and found):
            found.append([])
        found[-1].append(row)
    return found


def place_claims(row: Row, shown: Sequence[Column]) -> tuple[dict[str, list[UpstreamReport]], list[UpstreamReport]]:
    """What upstream says: by the build where it can be marked, and the claims about releases that have no column."""
    placed: dict[str, list[UpstreamReport]] = {}
    elsewhere = []
    for claim in () if row.repro.variant else row.repro.header.reported:
        names = (claim.release, f"{claim.release}.0")
        build = next((column.build for column in shown if not column.extra and column.build.version in names), None)
        if build:
            placed.setdefault(build.id, []).append(claim)
        else:
            elsewhere.append(claim)
    return placed, elsewhere if any(claim.release or claim.after for claim in elsewhere) else []


def _cuda(build: Build, facts: dict[str, str]) -> str:
    if not build.variant:
        return ".".join(facts.get("cuda", "").split(".")[:2])
    match = _CUDA_VARIANT.fullmatch(build.variant)
    return f"{match[1]}.{match[2]}" if match else build.variant
