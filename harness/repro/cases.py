"""A report of several calls that each crash, or each lack an error. A check for the first must not hide the rest."""

import ast
import re

from harness.repro.syntax import dotted, last_line, line_ranges, parse_any, suppressing
from harness.values.repro import Symptom

_SEVERAL = re.compile(
    r"(?i)\b(both|all|each|either|any) of (the following|these)\b|\b(input|case|example) ?#? ?2\b"
    r"|\balso (crash|segfault|abort)"
)


def with_every_case(script: str, report: str, symptom: Symptom | None, changes: list[str]) -> str:
    kind = symptom.kind if symptom else None
    is_of_whole_scripts = len(re.findall(r"(?m)^import torch\s*$", script)) > 1
    if not ((kind == "crash" and _SEVERAL.search(report)) or (kind == "no error" and is_of_whole_scripts)):
        return script
    tree, needs_stand_ins = parse_any(script)
    cases = [node for node in tree.body if _is_a_case(node)]
    alone = [node for node in cases[:-1] if node.col_offset == 0 and last_line(node) < cases[-1].lineno]
    if not alone or needs_stand_ins:
        return script
    where = line_ranges(node.lineno for node in alone)
    fault = "crash" if kind == "crash" else "lack one"
    changes.append(f"The script goes on after an error at {where}, since the report has several calls that {fault}.")
    return suppressing(script, alone, "Exception")


def _is_a_case(statement: ast.stmt) -> bool:
    """A call of torch's whose result is not used, and that is no setting."""
    match statement:
        case ast.Expr(value=ast.Call(func=function)):
            name = dotted(function.func if isinstance(function, ast.Call) else function)
            return name.startswith(("torch.", "nn.", "F.")) and not re.search(r"\.(set_|use_|manual_seed)", name)
    return False
