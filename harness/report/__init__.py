"""HTML, Markdown, an image and JSON, all drawn from one model."""

import os
from collections.abc import Iterator
from pathlib import Path

from harness.errors import SetupError
from harness.report import causes, data
from harness.report.publishable import ROOM, publishable
from harness.report.relabel import relabelled
from harness.values.results import Report

__all__ = ["as_json", "write"]

_LARGEST_PAGE = 24_000_000  # GitHub takes attachments of up to 25 MB
_LEAST_ROOM = 100_000


def as_json(report: Report, *, caption: str | None = None) -> str:
    return data.render(*publishable(report, caption))


def write(report: Report, out: Path, stem: str = "matrix", *, caption: str | None = None) -> list[Path]:
    """Writes STEM.html, .md, .png and .json, and returns them in that order. `caption` says how they were made."""
    from harness.report import image, markdown, page  # Jinja2, Pygments and Pillow are slow to import

    drawn = relabelled(report)
    shown = publishable(drawn, caption)
    html, room = page.render(*shown).encode(), ROOM
    while len(html) > _LARGEST_PAGE and room > _LEAST_ROOM:
        room //= 8
        html = page.render(*publishable(drawn, caption, room)).encode()
    contents = {
        out / f"{stem}.html": html,
        out / f"{stem}.md": markdown.render(*shown).encode(),
        out / f"{stem}.png": image.render(*shown),
        out / f"{stem}.json": (as_json(report, caption=caption) if report.varied else data.render(*shown)).encode(),
    }
    beside = {out / name: text.encode(errors="backslashreplace") for name, text in _beside(report, shown[0])}
    try:
        out.mkdir(parents=True, exist_ok=True)
        _replace_all(contents | beside)
    except OSError as error:
        raise SetupError(f"Can't write the report in {out}: {error.strerror}.") from error
    return list(contents)


def _beside(report: Report, shown: Report) -> Iterator[tuple[str, str]]:
    """The causes' files: named as the report names them, but whole, since they are to be run."""
    for row, published in zip(report.rows, shown.rows, strict=True):
        for edge, its in zip(row.transitions, published.transitions, strict=True):
            if edge.cause:
                yield from causes.files(causes.file_names(published, its), edge.cause).items()


def _replace_all(contents: dict[Path, bytes]) -> None:
    """No file takes its name until all are whole, so a full disk leaves the last report as it was."""
    drafts = {path: path.with_name(f".{path.name}.{os.getpid()}") for path in contents}
    try:
        for path, draft in drafts.items():
            draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
