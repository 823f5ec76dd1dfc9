"""The report as a comment to paste into GitHub."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from harness.report import causes, layout, usable, words
from harness.report.layout import Column, Range
from harness.report.publishable import first_failure, shorten
from harness.values.causes import Cause
from harness.values.results import Report, Row, Transition

LIMIT = 65_536  # GitHub's, in characters. Counting bytes keeps within it however they are counted
_BLOCK_LIMITS = (20_000, 6_000, 2_000, 800)  # tried in turn, until the whole fits
_LONGEST_LINE = 600

# GitHub links these even after a backslash, so they go in code spans.
_LINKED = re.compile(r"@|#\d|GH-\d|://|www\.|:\w+:", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARKER = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")


def render(report: Report, caption: str) -> str:
    shown = layout.columns(report)
    opening = [f"## {_prose(words.title(report))}"]
    extent = _prose(f"{words.summary(report)} {caption}")
    alone = len(words.parents(report)) == 1
    for limit in _BLOCK_LIMITS:
        blocks = (block for row in report.rows for block in _row(row, shown, limit, alone=alone))
        kept, whole = _fitting(opening, chain(blocks, [extent]) if alone else chain([extent], blocks))
        if whole:
            return "\n\n".join(kept) + "\n"
    return _answers_only(report, [*opening, extent])


def _fitting(opening: list[str], blocks: Iterator[str], room: int = LIMIT) -> tuple[list[str], bool]:
    """As many blocks as fit, and whether that is all of them."""
    kept = list(opening)
    room -= sum(len(block.encode()) + 2 for block in opening)
    for block in blocks:
        room -= len(block.encode()) + 2
        if room < 0:
            return kept, False
        kept.append(block)
    return kept, True


def _answers_only(report: Report, opening: list[str]) -> str:
    notice = "Only the answers fit in a comment. `torch-bisect report REPRO` writes all about one repro."
    opening = ["\n\n".join([*opening, notice, "| Repro | Answer |\n|---|---|"])]
    lines = (_table_line(_code(row.repro.label), _answer(row)) for row in report.rows)
    kept, whole = _fitting(opening, lines, LIMIT - 100)
    if not whole:
        kept.append(f"\nLeft out for want of room: {words.count(len(report.rows) - len(kept) + 1, 'row')}.")
    return "\n".join(kept) + "\n"


def _answer(row: Row) -> str:
    reported = [f"Reported upstream, not measured: {words.claims(row.repro.header.reported)}."]
    return " ".join(map(_prose, [row.answer, *(reported if row.reported else ())]))


def _row(row: Row, shown: Sequence[Column], limit: int, *, alone: bool) -> Iterator[str]:
    header, is_variant = row.repro.header, bool(row.repro.variant)
    if is_variant:
        yield f"#### Variant {_code(row.repro.label)}"
    elif not alone:
        yield f"### {_code(row.repro.label)}" + (f": {_prose(header.title)}" if header.title else "")
    if row.symptom and not is_variant:
        yield f"**Symptom:** {_prose(row.symptom.words)}"
    yield _prose(row.answer)
    yield _table(layout.ranges(row, shown))
    if remarks := list(_remarks(row, shown)):
        yield "\n".join(f"- {remark}" for remark in remarks)
    if is_variant:
        return
    yield from _evidence(row, limit, alone=alone)
    if row.command:
        yield f"To repeat this:\n\n{_fenced(row.command, 'sh', limit)}"


def _table(found: Sequence[Range]) -> str:
    lines = ["| torch | Result | Device | Detail |", "|---|---|---|---|"]
    for span in found:
        if not span.cells:
            lines.append(_table_line(_prose(span.label), "*not run*", "", ""))
            continue
        cell = span.cells[0]
        result = f"**{cell.verdict}**" if cell.signature else cell.verdict
        detail = [_code(cell.signature or ""), _prose(span.reason)]
        lines.append(_table_line(_prose(span.label), result, words.device(cell), " ".join(filter(None, detail))))
    return "\n".join(lines)


def _table_line(*cells: str) -> str:
    return "| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in cells) + " |"


def _remarks(row: Row, shown: Sequence[Column]) -> Iterator[str]:
    for edge in row.transitions:
        yield "\n  - ".join([_transition(edge), *map(_prose, causes.summary(row, edge))])
    if specifiers := usable.specifiers(usable.releases(shown), usable.passing(row, shown)):
        yield f"Seen to pass{' (simulated)' if words.is_simulated(row) else ''}: {' or '.join(map(_code, specifiers))}"
    yield from (f"*Reported, not measured.* {_prose(claim)}" for claim in row.reported)
    yield from (f"**Disagreement:** {_prose(text)}" for text in row.disagreements)
    yield from map(_prose, row.notes)
    if not row.repro.variant:
        header = row.repro.header
        yield from map(_prose, filter(None, [header.note]))
        yield from (f"Changed in the script: {_prose(change)}" for change in row.repro.changes)
        links = dict.fromkeys([*header.links, *(claim.link for claim in header.reported if claim.link)])
        yield from (f"<{link}>" if words.is_link(link) else _code(link) for link in links)


def _transition(edge: Transition) -> str:
    parts = [f"**{_prose(words.transition(edge))}**"]
    if link := words.comparison(edge):
        parts.append(f"([commits since {_prose(edge.before.build.id)}]({link}))")
    sentences = [
        f"Not decided: {', '.join(edge.undecided_between)}" if edge.undecided_between else "",
        edge.remark or "",
        words.ownership(edge),
        words.nightly_remark(edge),
    ]
    return ". ".join([" ".join(parts), *(_prose(text.rstrip(".")) for text in sentences if text)]) + "."


def _evidence(row: Row, limit: int, *, alone: bool) -> Iterator[str]:
    yield _details("Script", _fenced(row.repro.script, "python", limit), is_open=alone)
    if failure := first_failure(row):
        build = _prose(failure.build.id)
        if failure.findings:
            yield f"Seen on {build} ({words.device(failure)}):"
            yield _fenced(words.findings(failure.findings), "text", limit)
        if output := words.output(failure):
            yield f"Output on {build}:\n\n{_fenced(output, 'text', limit)}"
    for edge in row.transitions:
        heading = _prose(words.transition(edge))
        if edge.diff:
            yield _details("Change of output", f"{heading}:\n\n{_fenced(edge.diff, 'diff', limit)}")
        if edge.cause and (edge.cause.found or edge.cause.complete):
            yield _details("Cause", "\n\n".join([f"{heading}:", *_cause(row, edge, edge.cause, limit)]))
    if row.collect_env:
        yield _details("collect_env of the first bad build", _fenced(row.collect_env, "text", limit))


def _cause(row: Row, edge: Transition, cause: Cause, limit: int) -> Iterator[str]:
    links = (f"[History of {_prose(path)}]({link})" for path, link in causes.histories(edge).items())
    yield "\n".join(f"- {text}" for text in chain(map(_prose, causes.particulars(row, edge)), links))
    if cause.proof:
        yield _fenced(cause.proof.patch, "diff", limit)
    if cause.operator and cause.operator.script:
        yield _fenced(cause.operator.script, "python", limit // 4)


def _details(summary: str, body: str, *, is_open: bool = False) -> str:
    return f"<details{' open' if is_open else ''}><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _ticks(text: str, least: int) -> str:
    """A run of backticks longer than any in the text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _fenced(text: str, language: str, limit: int) -> str:
    text = shorten(text.rstrip(), limit)
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def _one_line(text: str) -> str:
    return " ".join(shorten(text, _LONGEST_LINE).split())


def _code(text: str) -> str:
    text = _one_line(text)
    ticks, pad = _ticks(text, 1), " " if "`" in text else ""
    return text and f"{ticks}{pad}{text}{pad}{ticks}"


def _prose(text: str) -> str:
    """One line in which nothing is markup, a mention or a reference."""
    escaped = (
        _code(word) if _LINKED.search(word) else _MARKUP.sub(r"\\\g<0>", word) for word in _one_line(text).split()
    )
    return _LIST_MARKER.sub(r"\1\\\2", " ".join(escaped))
