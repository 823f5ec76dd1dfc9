"""The report as a comment to paste into GitHub."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from harness.report import causes, layout, usable, words
from harness.report.layout import Column, Range
from harness.report.publishable import first_failure, shorten
from harness.values.causes import Cause
from harness.values.results import Report, Row, Transition
from harness.verdicts.commands import PASTED_NAME

LIMIT = 65_536  # GitHub's, in characters. Counting bytes keeps within it however they are counted
_BLOCK_LIMITS = (20_000, 6_000, 2_000, 800)  # tried in turn, until the whole fits
_LONGEST_LINE = 600
_MOST_OPEN_LINES = 30  # of the answer, the table and the script together. Beyond that, the script is folded
_MOST_OPEN_RESULTS = 6
_MOST_OPEN_TRANSITIONS = 3
_MADE_BY = "Made by torch-bisect; `pip install .` in a clone of it gives the command."
_HEADER = re.compile(r"(?ms)^[ \t]*#[ \t]*///[ \t]*script[ \t]*$.*?^[ \t]*#[ \t]*///[ \t]*$")

# GitHub links these even after a backslash, so they go in code spans.
_LINKED = re.compile(r"@|#\d|GH-\d|://|www\.|:\w+:", re.IGNORECASE)
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$#]|(?<![^\W_])_|_(?![^\W_])")
_LIST_MARKER = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)](?= |$))")


def render(report: Report, caption: str) -> str:
    shown = layout.columns(report)
    opening = [f"## {_prose(words.title(report))}"]
    extent = f"{_prose(f'{words.summary(report)} {caption}')} {_MADE_BY}"
    families = sorted(layout.families(report.rows), key=lambda rows: not rows[0].repro.is_suite)
    for limit in _BLOCK_LIMITS:
        sections = (_Section(rows, shown, report.subject, limit, alone=len(families) == 1) for rows in families)
        blocks = (block for section in sections for block in section.blocks())
        kept, whole = _fitting(opening, chain(blocks, [extent]) if len(families) == 1 else chain([extent], blocks))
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


class _Section:
    """One repro and its variants: a few lines to read, and the rest folded."""

    def __init__(self, rows: Sequence[Row], shown: Sequence[Column], subject: str, limit: int, *, alone: bool) -> None:
        self._row, *self._variants = rows
        self._shown, self._subject, self._limit, self._alone = shown, subject, limit, alone

    def blocks(self) -> Iterator[str]:
        row = self._row
        if not self._alone:
            title = row.repro.header.title
            yield f"### {_code(row.repro.label)}" + (f": {_prose(title)}" if title else "")
        opening = [_bullets(self._headlines())]
        if results := layout.results(row, self._shown):
            table = _table(results, self._subject)
            opening.append(table if len(results) <= _MOST_OPEN_RESULTS else _details("Each release", table))
        yield from opening
        if script := _bare(row.repro.script):
            block = _fenced(script, "python", self._limit)
            fits = "\n\n".join([*opening, block]).count("\n") < _MOST_OPEN_LINES
            yield block if fits and self._alone else _details("Script", block)
        if row.pasted_command:
            saved = f"save the script as `{PASTED_NAME}`{' beside its input files' if row.repro.files else ''}"
            yield f"To repeat this, {saved} and run {self._command(row.pasted_command)}"
        elif row.command:
            yield f"To repeat this, run {self._command(row.command)}"
        yield _details("Notes, output and evidence", "\n\n".join(filter(None, self._evidence())))

    def _command(self, command: str) -> str:
        """A line end can only be within single quotes, where bash has another way to spell it."""
        return _span(shorten(command, self._limit).replace("\n", r"'$'\n''"))

    def _headlines(self) -> Iterator[str]:
        row = self._row
        if row.symptom:
            yield f"**Symptom:** {_prose(row.symptom.words)}"
        yield f"**Answer:** {_prose(row.answer)}"
        yield from (_transition(row, edge) for edge in row.transitions[-_MOST_OPEN_TRANSITIONS:])
        yield from (f"**Disagreement:** {_prose(text)}" for text in row.disagreements)
        for variant in self._variants:
            yield f"Variant {_code(variant.repro.variant or '')}: {_prose(words.in_brief(variant))}"

    def _remarks(self) -> Iterator[str]:
        row, header = self._row, self._row.repro.header
        yield from (_transition(row, edge) for edge in row.transitions[:-_MOST_OPEN_TRANSITIONS])
        passing = usable.passing(row, self._shown)
        if specifiers := usable.specifiers(usable.releases(self._shown), passing, self._subject):
            simulated = " (simulated)" if words.is_simulated(row) else ""
            yield f"Seen to pass{simulated}: {' or '.join(map(_code, specifiers))}"
        yield from (f"*Reported, not measured.* {_prose(claim)}" for claim in row.reported)
        yield from map(_prose, filter(None, [*row.notes, header.note]))
        yield from (f"Changed in the script: {_prose(change)}" for change in row.repro.changes)
        links = dict.fromkeys([*header.links, *(claim.link for claim in header.reported if claim.link)])
        yield from (f"<{link}>" if words.is_link(link) else _code(link) for link in links)

    def _evidence(self) -> Iterator[str]:
        row, limit = self._row, self._limit
        yield _bullets(self._remarks())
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
                yield f"{heading}, the change of output:\n\n{_fenced(edge.diff, 'diff', limit)}"
            if edge.cause and (edge.cause.found or edge.cause.complete):
                yield f"{heading}, the cause:"
                yield from _cause(row, edge, edge.cause, limit)
        if row.collect_env:
            yield f"`collect_env` of the first bad build:\n\n{_fenced(row.collect_env, 'text', limit)}"


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def _bare(script: str) -> str:
    """Without its header, and without the blank lines that stand for a report's prose."""
    return re.sub(r"\n{4,}", "\n\n", _HEADER.sub("", script, count=1)).strip("\n")


def _table(results: Sequence[Sequence[Range]], subject: str) -> str:
    lines = [_table_line(_prose(subject), "Result", "Device", "Detail"), "|---|---|---|---|"]
    for spans in results:
        cell = spans[0].cells[0]
        result = f"**{cell.verdict}**" if cell.signature else cell.verdict
        reason = Range((), tuple(each for span in spans for each in span.cells)).reason
        detail = " ".join(filter(None, [_code(cell.signature or ""), _prose(reason)]))
        lines.append(_table_line(_prose(", ".join(span.label for span in spans)), result, words.device(cell), detail))
    return "\n".join(lines)


def _table_line(*cells: str) -> str:
    return "| " + " | ".join(re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in cells) + " |"


def _transition(row: Row, edge: Transition) -> str:
    parts = [f"**{_prose(words.transition(edge))}**"]
    if link := words.comparison(edge):
        parts.append(f"([commits since {_prose(edge.before.build.id)}]({link}))")
    sentences = [
        *causes.summary(row, edge, brief=True),
        f"Not decided: {', '.join(edge.undecided_between)}" if edge.undecided_between else "",
        edge.remark or "",
        words.versions(edge, row.repro.dependencies),
        words.blame(edge),
        words.nightly_remark(edge),
    ]
    return ". ".join([" ".join(parts), *(_prose(text.rstrip(".")) for text in sentences if text)]) + "."


def _cause(row: Row, edge: Transition, cause: Cause, limit: int) -> Iterator[str]:
    links = (f"[History of {_prose(path)}]({link})" for path, link in causes.histories(edge).items())
    evidence = [cause.operator.evidence] if cause.operator else []
    yield _bullets(chain(map(_prose, [*evidence, *causes.particulars(row, edge)]), links))
    if cause.proof:
        yield _fenced(cause.proof.patch, "diff", limit)
    if cause.operator and cause.operator.script:
        yield _fenced(cause.operator.script, "python", limit // 4)


def _details(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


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
    return _span(_one_line(text))


def _span(text: str) -> str:
    ticks, pad = _ticks(text, 1), " " if "`" in text else ""
    return text and f"{ticks}{pad}{text}{pad}{ticks}"


def _prose(text: str) -> str:
    """One line in which nothing is markup, a mention or a reference."""
    return _LIST_MARKER.sub(r"\1\\\2", " ".join(map(_word, _one_line(text).split())))


def _word(word: str) -> str:
    bare = word.rstrip(".,;")
    if _LINKED.search(bare):
        return _code(bare) + word[len(bare) :]
    return _code(word) if _LINKED.search(word) else _MARKUP.sub(r"\\\g<0>", word)
