"""The report as one HTML page."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup
from msgspec.structs import replace

from harness.report import causes, layout, usable, words
from harness.report.cell_data import cell_data
from harness.report.highlight import highlighted, highlighted_diff
from harness.report.marks import GRID, MARKS, STROKE_WIDTH, Mark
from harness.values.repro import UpstreamReport
from harness.values.results import Report, Row

_TEMPLATES = Path(__file__).with_name("templates")
_STYLES = ("page.css", "matrix.css", "print.css")
_SCRIPTS = ("page.js", "copy.js", "matrix.js", "filters.js", "usable.js", "cell.js", "view.js", "links.js", "start.js")
_MOST_ROOMY_COLUMNS = 10  # so few have room for level labels
_ROOMY_COLUMN, _NARROW_COLUMN, _NAMES_AND_MARGINS = 96, 18, 270  # pixels
_FEW_REPROS = 3  # with more, the matrix comes before the answers and no row starts ticked
_MOST_EAGER_ROWS = 100  # with more, the browser lays out only what is near the screen
_PULL_REQUEST = re.compile(r"(?:pull request|PR) #?([0-9]+)", re.IGNORECASE)


def render(report: Report, caption: str) -> str:
    order, anchors = layout.reading_order(report.rows), _anchors(report.rows)
    report = replace(report, rows=tuple(report.rows[index] for index in order))
    shown = layout.columns(report)
    stretches = usable.releases(shown)
    passing = [usable.passing(row, shown) for row in report.rows]
    chosen = [good for row, good in zip(report.rows, passing, strict=True) if not row.repro.variant]
    roomy = len(shown) <= _MOST_ROOMY_COLUMNS
    script = _joined(_SCRIPTS)
    return _template().render(
        report=report,
        caption=caption,
        columns=shown,
        rows=[(row, anchors[index]) for row, index in zip(report.rows, order, strict=True)],
        roomy=roomy,
        few=len(chosen) <= _FEW_REPROS,
        lazy=len(report.rows) > _MOST_EAGER_ROWS,
        any_simulated=any(map(words.is_simulated, words.parents(report))),
        any_output_changes=any(map(usable.output_changes, report.rows)),
        fitting_width=_NAMES_AND_MARGINS + len(shown) * (_ROOMY_COLUMN if roomy else _NARROW_COLUMN),
        specifiers=usable.specifiers(stretches, usable.passing_all(chosen), report.subject),
        data={
            **cell_data(report, shown),
            "releases": stretches,
            "widestGap": usable.WIDEST_GAP,
            "passing": passing,
            "subject": report.subject,
        },
        style=Markup(_joined(_STYLES) + _mark_styles()),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _joined(names: tuple[str, ...]) -> str:
    return "\n".join((_TEMPLATES / name).read_text(encoding="utf-8") for name in names)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # the optimiser takes longer than it saves
    )
    environment.globals.update(causes=causes, layout=layout, words=words, marks=MARKS, claim_address=_claim_address)
    environment.filters.update(
        slug=_slug, breakable=_breakable, highlighted=highlighted, highlighted_diff=highlighted_diff
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template("page.html")


@cache
def _slug(name: str) -> str:
    """Fit for an id and a link, and free of the signs that join the parts of one."""
    return quote(name, safe="+/[]").replace("~", "%7E")


def _breakable(name: str) -> Markup:
    """The name, free to wrap after each underscore."""
    return Markup("_<wbr>").join(name.split("_"))


def _claim_address(claim: UpstreamReport) -> str:
    """The claim's own link or, if it has none, that of the pull request which it names."""
    if claim.link:
        return claim.link if words.is_link(claim.link) else ""
    match = _PULL_REQUEST.fullmatch(claim.by or "")
    return f"https://github.com/pytorch/pytorch/pull/{match[1]}" if match else ""


def _anchors(rows: tuple[Row, ...]) -> list[str]:
    """Each row's name, numbered where two share one. The page's own ids start with "~", which these can't."""
    seen: dict[str, int] = {}
    anchors = []
    for row in rows:
        slug = _slug(row.repro.label)
        seen[slug] = seen.get(slug, 0) + 1
        anchors.append(slug if seen[slug] == 1 else f"{slug}~{seen[slug]}")
    return anchors


def _mark_styles() -> str:
    light = "".join(
        f".{verdict}{{--ink:{mark.ink};--tint:{mark.tint};--glyph:url('{_glyph(mark)}')}}\n"
        for verdict, mark in MARKS.items()
    )
    dark = "".join(f".{verdict}{{--ink:{mark.dark_ink};--tint:{mark.dark_tint}}}" for verdict, mark in MARKS.items())
    return f"{light}@media screen and (prefers-color-scheme:dark){{{dark}}}\n"


def _glyph(mark: Mark) -> str:
    path = "".join("M" + " ".join(f"{x} {y}" for x, y in stroke) for stroke in mark.strokes)
    drawing = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {GRID} {GRID}"><path d="{path}" fill="none" '
        f'stroke="#000" stroke-width="{STROKE_WIDTH}" stroke-linecap="round" stroke-linejoin="round"/></svg>'
    )
    return f"data:image/svg+xml;base64,{base64.b64encode(drawing.encode()).decode()}"
