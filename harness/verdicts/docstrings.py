"""The history of the docstrings that a report cites."""

import itertools
import re
from collections.abc import Sequence

from harness.values.axis import Column
from harness.values.repro import CitedDocs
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


class _Docstring:
    """One name's, on each release on which it has been read."""

    def __init__(self, evidence: Evidence, history: History, name: str) -> None:
        self._name, self._report = name, _cited(evidence).report
        line = re.compile(rf"(?m)^docstring {re.escape(name)} (.*)$")
        self._texts = [
            (column, found[1])
            for column in history.axis.columns
            for run in evidence.runs(_reading(evidence, column), evidence.modes[0], "quick")
            if (found := line.search(run.outcome.stdout))
        ]
        self._quoting = [column for column, text in self._texts if passages.quoted(text, self._report)]

    def changes(self) -> list[tuple[Column, Column, str]]:
        """The last few in what the report quotes or, with no quotation, in the arguments that it names."""
        find = passages.quoted if self._quoting else passages.on_its_arguments
        return [
            (before, after, change)
            for (before, old), (after, new) in itertools.pairwise(self._texts)
            if (change := passages.first_change(old, new, find(old, self._report)))
        ][-_MOST_TOLD:]

    def in_words(self) -> str:
        if changes := self.changes():
            told = story.listed([f"{story.between(before, after)} ({change})" for before, after, change in changes])
            where = "Where the report quotes it" if self._quoting else "For the arguments that the report names"
            newest = self._texts[-1][0]
            since = "" if changes[-1][1] == newest else f" That part is unchanged from there to {story.name(newest)}."
            return f"{where}, the docstring of {self._name} changed {told}.{since}"
        if not self._quoting:
            return ""
        span = " to ".join(dict.fromkeys(map(story.name, (self._quoting[0], self._quoting[-1]))))
        return (
            f"What the report quotes from the docstring of {self._name} is unchanged on {span},"
            " though a note elsewhere may have put it right."
        )


def pending(evidence: Evidence, history: History) -> list[Run]:
    """On each release that the script has run on, while torch is still imported there."""
    quick = (cell for cell in history.cells if cell.shown.ran and cell.shown.outcome.seconds < _MOST_SECONDS)
    return [run for cell in quick for run in _missing(evidence, cell.column)] if _cited(evidence).names else []


def narrowing(evidence: Evidence, history: History, columns: Sequence[Column]) -> list[Run]:
    """Halves the releases between the two sides of a change, unless the script has shown a fix."""
    if history.has_gone and not evidence.question.repro.faults_docs:
        return []
    for before, after, _ in (change for each in _docstrings(evidence, history) for change in each.changes()):
        between = (column for column in columns if before.position < column.position < after.position)
        if unread := [run for column in between for run in _missing(evidence, column)]:
            return [unread[len(unread) // 2]]
    return []


def in_words(evidence: Evidence, history: History) -> str:
    return " ".join(filter(None, (each.in_words() for each in _docstrings(evidence, history))))


def _docstrings(evidence: Evidence, history: History) -> list[_Docstring]:
    return [_Docstring(evidence, history, name) for name in _cited(evidence).names]


def _cited(evidence: Evidence) -> CitedDocs:
    question = evidence.question
    is_of_another_kind = question.varied or question.ratio or question.repro.variant
    return CitedDocs() if is_of_another_kind else question.repro.cited_docs


def _missing(evidence: Evidence, column: Column) -> list[Run]:
    return evidence.missing(_reading(evidence, column), evidence.modes[0], process="quick")


def _reading(evidence: Evidence, column: Column) -> EnvironmentSpec:
    """It prints the docstrings before the script runs."""
    return column.environment.with_patch(Patch("torch", _READER.format(names=_cited(evidence).names, longest=_LONGEST)))
