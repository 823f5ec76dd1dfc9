"""Where the columns are another package's releases, they are drawn as builds that bear those names."""

from msgspec.structs import replace

from harness.values.builds import Build
from harness.values.results import Cell, Report, Row, Transition


def relabelled(report: Report) -> Report:
    if report.varied is None:
        return report
    held = report.varied.build

    def build(release: str) -> Build:
        return Build(release, release, "pypi", held.package)

    def cell(own: Cell) -> Cell:
        return replace(own, build=build(own.version))

    def edges(own: tuple[Transition, ...]) -> tuple[Transition, ...]:
        return tuple(replace(edge, before=cell(edge.before), after=cell(edge.after)) for edge in own)

    def row(own: Row) -> Row:
        changes = {"transitions": edges(own.transitions), "other_changes": edges(own.other_changes)}
        return replace(own, cells=tuple(map(cell, own.cells)), **changes)

    return replace(report, builds=tuple(map(build, report.varied.releases)), rows=tuple(map(row, report.rows)))
