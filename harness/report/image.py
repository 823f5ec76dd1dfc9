"""The matrix as a PNG, drawn without a browser."""

import io
import textwrap
from collections.abc import Sequence

from msgspec.structs import replace
from PIL import Image

from harness.report import layout, words
from harness.report.canvas import INK, MUTED, REPORTED, RULE, Canvas
from harness.report.layout import Column
from harness.report.marks import MARKS
from harness.values.results import Report, Row

MOST_ROWS = 120  # a taller image can't be read where it is pasted
_MOST_ANSWERS = 3

_MARGIN = 32
_STEP = 26  # of a column
_ROW = 31
_LINE = 28
_LEAST_WIDTH = 1180
_WIDEST_NAME = 430
_TAG = "simulated"
_LARGE, _NORMAL, _SMALL = 30, 19, 15


def render(report: Report, caption: str) -> bytes:
    report = replace(report, rows=tuple(report.rows[index] for index in layout.reading_order(report.rows)))
    drawing = _Drawing(report)
    drawing.heading()
    drawing.header()
    for row in report.rows[:MOST_ROWS]:
        drawing.row(row)
    drawing.legend()
    drawing.footer(caption)
    file = io.BytesIO()
    drawing.finished().save(file, "PNG", compress_level=3)
    return file.getvalue()


def _name(row: Row) -> str:
    return f"      {row.repro.variant}" if row.repro.variant else row.repro.name


class _Drawing:
    """Draws from the top down; `y` is where the next part goes."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.columns: Sequence[Column] = layout.columns(report)
        self.canvas = Canvas()
        self.tag_width = self.canvas.width_of(_TAG, _SMALL) + 12
        widths = [self.canvas.width_of(_name(row), _NORMAL) + self._tag_room(row) for row in report.rows[:MOST_ROWS]]
        self.left = _MARGIN + min(max([80, *widths]), _WIDEST_NAME) + 18
        self.right = self.left + _STEP * len(self.columns)
        self.width = max(self.right + _MARGIN, _LEAST_WIDTH)
        self.y = _MARGIN - 6

    def heading(self) -> None:
        self._paragraph(words.title(self.report), _LARGE, INK, most_lines=2)
        self.y += 4
        rows = words.parents(self.report)
        for row in rows if len(rows) <= _MOST_ANSWERS else ():
            self._paragraph(row.answer if len(rows) == 1 else f"{row.repro.name}: {row.answer}", _NORMAL, INK)
        self._paragraph(words.summary(self.report), _NORMAL, MUTED)
        self.y += 14

    def header(self) -> None:
        years = [str(column.build.released.year) if column.build.released else "" for column in self.columns]
        self._band("Released", years)
        self._band("CUDA", [column.cuda for column in self.columns])
        labels = [self.canvas.fitted(column.build.id, _NORMAL - 2, 220) for column in self.columns]
        self.y += max([24, *(self.canvas.width_of(label, _NORMAL - 2) for label in labels)]) + 8
        self.canvas.text(_MARGIN, self.y - 20, self.report.subject, _SMALL, MUTED)
        for index, (column, label) in enumerate(zip(self.columns, labels, strict=True)):
            colour = INK if column.opens_minor else MUTED
            self.canvas.upright_text(self.left + index * _STEP + 2, self.y, label, _NORMAL - 2, colour)
        self.y += 8
        self.canvas.box(_MARGIN, self.y, self.right - _MARGIN, 1, RULE)
        self.y += 1

    def row(self, row: Row) -> None:
        room = self.left - _MARGIN - 18 - self._tag_room(row)
        name = self.canvas.fitted(_name(row), _NORMAL, room)
        self.canvas.text(_MARGIN, self.y + 4, name, _NORMAL, MUTED if row.repro.variant else INK)
        if words.is_simulated(row):
            self.canvas.text(self.left - self.tag_width, self.y + 8, _TAG, _SMALL, MUTED)
        cells = layout.cells_by_build(row)
        edges = layout.transitions_by_build(row)
        placed, elsewhere = layout.place_claims(row, self.columns)
        for index, column in enumerate(self.columns):
            x, build = self.left + index * _STEP, column.build.id
            if cell := cells.get(build):
                self.canvas.mark(x + 2, self.y + 5, cell.verdict, cell.fidelity)
            else:
                self.canvas.not_run(x + 2, self.y + 5)
            for edge in edges.get(build, ()):
                self.canvas.edge(x, self.y + 1, edge.kind, vague=bool(edge.undecided_between))
            if build in placed:
                self.canvas.diamond(x - 6, self.y + _ROW - 13)
        self.y += _ROW
        if elsewhere:
            self.canvas.diamond(self.left + 4, self.y + 5)
            line = f"Reported, not measured: {words.claims(elsewhere)}"
            line = self.canvas.fitted(line, _SMALL + 1, self.width - self.left - _MARGIN - 24)
            self.canvas.text(self.left + 24, self.y + 1, line, _SMALL + 1, REPORTED)
            self.y += 25

    def legend(self) -> None:
        self.canvas.box(_MARGIN, self.y + 2, self.right - _MARGIN, 1, RULE)
        self.y += 20
        x = _MARGIN
        for verdict, mark in MARKS.items():
            self.canvas.mark(x, self.y, verdict, "real")
            x = self._key(x + 30, mark.meaning)
        self.canvas.not_run(x, self.y)
        self._key(x + 30, "not run")
        x, self.y = _MARGIN, self.y + _ROW
        for fidelity, meaning in words.FIDELITIES.items():
            self.canvas.mark(x, self.y, "pass", fidelity)
            self.canvas.mark(x + _STEP, self.y, "fail", fidelity)
            x = self._key(x + _STEP + 30, meaning)
        x, self.y = _MARGIN + 6, self.y + _ROW
        for kind in ("introduced", "fixed", "changed"):
            self.canvas.edge(x, self.y - 3, kind)
            x = self._key(x + 14, kind)
        self.canvas.edge(x, self.y - 3, "introduced", vague=True)
        x = self._key(x + 14, "here or in the gap before")
        self.canvas.diamond(x, self.y + 5)
        self._key(x + 22, "reported upstream, not measured")
        self.y += _ROW + 6

    def footer(self, caption: str) -> None:
        if len(self.report.rows) > MOST_ROWS:
            notice = f"The first {MOST_ROWS} of {len(self.report.rows):,} rows. The HTML page has them all."
            self._paragraph(notice, _NORMAL, INK)
        self._paragraph(caption, _SMALL, MUTED)

    def finished(self) -> Image.Image:
        return self.canvas.painted(self.width, self.y + _MARGIN // 2)

    def _tag_room(self, row: Row) -> int:
        return self.tag_width if words.is_simulated(row) else 0

    def _key(self, x: int, meaning: str) -> int:
        """Writes a legend's words, and returns where the next entry starts."""
        self.canvas.text(x, self.y + 1, meaning, _SMALL + 1, INK)
        return x + self.canvas.width_of(meaning, _SMALL + 1) + 28

    def _band(self, name: str, values: list[str]) -> None:
        if not any(values):
            return
        self.canvas.text(_MARGIN, self.y, name, _SMALL, MUTED)
        x = self.left
        for value, length in layout.spans(values):
            size = _SMALL if length > 1 else _SMALL - 4
            self.canvas.box(x, self.y, 1, 20, RULE)
            self.canvas.text(
                x + 2, self.y + _SMALL - size, self.canvas.fitted(value, size, length * _STEP), size, MUTED
            )
            x += length * _STEP
        self.y += 24

    def _paragraph(self, text: str, size: int, colour: str, most_lines: int = 4) -> None:
        room = self.width - 2 * _MARGIN
        for line in textwrap.wrap(text, int(room / (size * 0.53)), max_lines=most_lines, placeholder=" ..."):
            self.canvas.text(_MARGIN, self.y, self.canvas.fitted(line, size, room), size, colour)
            self.y += size * _LINE // _NORMAL
