"""A report of several calls that each crash. A check that is added for the first must not hide the rest."""

import ast
import re

from harness.repro.syntax import dotted, last_line, line_ranges, parse_any, suppressing
from harness.values.repro import Symptom

_SEVERAL = re.compile(
    r"(?i)\b(both|all|each|either|any) of (the following|these)\b|\b(input|case|example) ?#? ?2\b"
    r"|\balso (crash|segfault|abort)"
)


def with_every_crash(script: str, report: str, symptom: Symptom | None, changes: list[str]) -> str:
    if symptom is None or symptom.kind != "crash" or not _SEVERAL.search(report):
        return script
    tree, needs_stand_ins = parse_any(script)
    cases = [node for node in tree.body if _is_a_case(node)]
    alone = [node for node in cases[:-1] if node.col_offset == 0 and last_line(node) < cases[-1].lineno]
    if not alone or needs_stand_ins:
        return script
    where = line_ranges(node.lineno for node in alone)
    changes.append(f"The script goes on after an error at {where}, since the report has several calls that crash.")
    return suppressing(script, alone, "Exception")


def _is_a_case(statement: ast.stmt) -> bool:
    """A call of torch's whose result is not used, and that is no setting."""
    match statement:
        case ast.Expr(value=ast.Call(func=function)):
            name = dotted(function.func if isinstance(function, ast.Call) else function)
            return name.startswith(("torch.", "nn.", "F.")) and not re.search(r"\.(set_|use_|manual_seed)", name)
    return False
