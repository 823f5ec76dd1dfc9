"""The history of the docstrings that a report cites."""

import itertools
import re
from collections.abc import Sequence

from harness.values.axis import Column
from harness.values.runs import EnvironmentSpec, Patch, Run
from harness.verdicts import passages, story
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History

_MOST_TOLD = 3  # changes
_MOST_SECONDS = 10.0  # of a run that is repeated to read them
_LONGEST = 7_000  # characters of each docstring, so that all fit in what is kept of an output
_READER = """
def _print_docstrings(names):
    import functools, importlib, os, sys
    def inside(owner, name):
        return getattr(owner, name, None) or importlib.import_module(owner.__name__ + "." + name)
    for name in names:
        try:
            text = functools.reduce(inside, name.split(".")[1:], sys.modules["torch"]).__doc__
        except (AttributeError, ImportError):
            continue
        if isinstance(text, str):
            os.write(1, "docstring {{}} {{}}\\n".format(name, " ".join(text.split())[:{longest}]).encode())
_print_docstrings({names!r})
"""

Docstring = tuple[Column, str]


def pending(evidence: Evidence, history: History) -> list[Run]:
    """On each release that the script has run on, while torch is still imported there."""
    quick = (cell for cell in history.cells if cell.shown.ran and cell.shown.outcome.seconds < _MOST_SECONDS)
    return [run for cell in quick for run in _missing(evidence, cell.column)] if _names(evidence) else []


def narrowing(evidence: Evidence, history: History, columns: Sequence[Column]) -> list[Run]:
    """Halves the releases in which a quoted passage changes."""
    for name in _names(evidence) if _may_hold_the_fix(evidence, history) else ():
        for before, after, _ in _changes(evidence, _read(evidence, history, name)):
            between = (column for column in columns if before.position < column.position < after.position)
            if unread := [run for column in between for run in _missing(evidence, column)]:
                return [unread[len(unread) // 2]]
    return []


def where_quoted(evidence: Evidence, history: History) -> str:
    """What became of the passages that the report quotes."""
    told = (_of_one(evidence, name, _read(evidence, history, name)) for name in _names(evidence))
    return " ".join(filter(None, told))


def last_changed(evidence: Evidence, history: History) -> str:
    """For a report that quotes none of them."""
    sentences = []
    for name in _names(evidence):
        read = _read(evidence, history, name)[::-1]
        same = [column for column, text in read if passages.same_words(text, read[0][1])]
        if same[1:]:
            sentences.append(f"The docstring of {name} is the same on {_span(same[::-1])}.")
    return " ".join(sentences)


def _of_one(evidence: Evidence, name: str, read: list[Docstring]) -> str:
    quoting = [column for column, text in read if passages.is_quoted(text, _report(evidence))]
    if not quoting:
        return ""
    changes = _changes(evidence, read)
    if not changes:
        return (
            f"What the report quotes from the docstring of {name} is unchanged on {_span(quoting)},"
            " though a note elsewhere may have put it right."
        )
    told = [f"{story.between(before, after)} ({change})" for before, after, change in changes[-_MOST_TOLD:]]
    since = f" It is unchanged from there to {story.name(read[-1][0])}." if changes[-1][1] != read[-1][0] else ""
    return f"Where the report quotes it, the docstring of {name} changed {story.listed(told)}.{since}"


def _span(columns: list[Column]) -> str:
    return " to ".join(dict.fromkeys(map(story.name, (columns[0], columns[-1]))))


def _changes(evidence: Evidence, read: list[Docstring]) -> list[tuple[Column, Column, str]]:
    return [
        (before, after, change)
        for (before, old), (after, new) in itertools.pairwise(read)
        if (change := passages.change_where_quoted(old, new, _report(evidence)))
    ]


def _read(evidence: Evidence, history: History, name: str) -> list[Docstring]:
    """On each release that has it, oldest first."""
    line = re.compile(rf"(?m)^docstring {re.escape(name)} (.*)$")
    return [
        (column, found[1])
        for column in history.axis.columns
        for run in evidence.runs(_reading(evidence, column), evidence.modes[0], "quick")
        if (found := line.search(run.outcome.stdout))
    ]


def _may_hold_the_fix(evidence: Evidence, history: History) -> bool:
    return evidence.question.repro.faults_docs or not history.has_gone


def _names(evidence: Evidence) -> tuple[str, ...]:
    question = evidence.question
    cited = question.repro.cited_docs
    return cited.names if cited and not (question.varied or question.ratio or question.repro.variant) else ()


def _report(evidence: Evidence) -> str:
    cited = evidence.question.repro.cited_docs
    return cited.report if cited else ""


def _missing(evidence: Evidence, column: Column) -> list[Run]:
    return evidence.missing(_reading(evidence, column), evidence.modes[0], process="quick")


def _reading(evidence: Evidence, column: Column) -> EnvironmentSpec:
    """It prints the docstrings before the script runs."""
    return column.environment.with_patch(Patch("torch", _READER.format(names=_names(evidence), longest=_LONGEST)))
