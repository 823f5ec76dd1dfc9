"""The call that shows the bug, where a report's code only makes its inputs and a sentence below has the call."""

import ast

from harness.repro import names, statements, wording
from harness.repro.interactive import echo_last
from harness.repro.mending import SPAN
from harness.repro.report import Report
from harness.repro.syntax import try_parse

_MOST_CALLS = 20


def add_told_calls(report: Report, changes: list[str]) -> None:
    """Each must read a variable that the code sets and never reads, and be said to fail or to give something."""
    end = max((index for index, line in enumerate(report.code) if line.strip()), default=0)
    below = (index for index in range(end + 1, len(report.lines)) if index not in report.verbatim)
    told = [(index, call) for index in below for call in _calls_with_an_outcome(report.lines[index][: wording.LONGEST])]
    script = "\n".join(report.code)
    tree = try_parse(script) if 0 < len(told) <= _MOST_CALLS else None
    if tree is None:
        return
    unread = statements.never_read(tree)
    for index, call in told:
        if _completes(script, call, unread):
            report.code[index] = "; ".join(filter(None, [report.code[index], *echo_last([call])]))
            report.in_prose.add(index)
            changes.append(f"Took {call} from the text at line {index + 1}, since the code only makes its inputs.")


def _calls_with_an_outcome(line: str) -> list[str]:
    """Not those that are given as a contrast, a remedy or a wish."""
    spans = SPAN.findall(line)
    if not spans:
        return []
    calls: list[str] = []
    for sentence in wording.sentences(SPAN.sub("`", line)):
        for clause in wording.clauses(sentence):
            own, spans = spans[: clause.count("`")], spans[clause.count("`") :]
            has_an_outcome = any(each.search(clause) for each in (wording.ANY_FAILURE, wording.CRASH, wording.GIVES))
            is_the_bugs = wording.stance(clause) in ("actual", "neutral") and not wording.is_remedy(sentence)
            if is_the_bugs and has_an_outcome:
                calls += [span.strip() for span in own[:1] if span.endswith(")")]
    return calls


def _completes(script: str, call: str, unread: set[str]) -> bool:
    step = try_parse(call)
    if step is None or unread.isdisjoint(statements.names(step, ast.Load)) or call in script or "..." in call:
        return False
    whole = try_parse(f"{script}\n{call}")
    return whole is not None and not names.unknown(whole)
