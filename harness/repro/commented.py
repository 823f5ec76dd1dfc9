"""A failing line that the reporter has commented out, so that the rest can be seen to work."""

import ast
import re

from harness.repro import names, statements, wording
from harness.repro.report import Report
from harness.repro.syntax import comment_of, indent_of, line_ranges, try_parse

_MOST_LINES = 20
_FAILS = re.compile(r"(?i)\b(fails?|crash(es)?|segfaults?|raises|throws|breaks)\b|error\b")
_DECORATOR = re.compile(r"( *)# ?(@(?:torch\.)?(?:jit\.script|compile)\b.*)")
_COMPILERS = re.compile(r"(?i)\bjit\b|torchscript|\bcompile|dynamo|inductor")


def restore_decorators(report: Report, changes: list[str]) -> None:
    """Where the title is of a compiler that the code would otherwise never use."""
    commented = {index: found for index, line in enumerate(report.code) if (found := _DECORATOR.fullmatch(line))}
    running = "\n".join(line.partition("#")[0] for line in report.code)
    if not (commented and _COMPILERS.search(report.headline)) or _COMPILERS.search(running):
        return
    restored = [
        commented[index].expand(r"\1\2") if index in commented else line for index, line in enumerate(report.code)
    ]
    if try_parse("\n".join(restored)):
        report.code = restored
        changes.append(f"Uncommented {line_ranges(index + 1 for index in commented)}, which the title is about.")


def restore_failing_lines(report: Report, changes: list[str]) -> None:
    """Only where nothing that runs is said to fail: by a comment, or by a pasted traceback that quotes it.

    Only after the code that runs, since an earlier line might keep that from the bug.
    """
    code = report.code
    end = max((index for index, line in enumerate(code) if line.strip()[:1] not in ("", "#")), default=0)
    commented = {index: statement for index in range(end, len(code)) if (statement := _statement_in(code[index]))}
    remarks = {index for index, line in enumerate(code) if _tells_of_failure(line, commented.get(index))}
    lead_ins = {index for index in remarks if code[index].lstrip().startswith("#")}
    failing: dict[int, str] = {}
    for index, statement in commented.items():
        if index in remarks or index - 1 in failing or index - 1 in lead_ins:
            failing[index] = indent_of(code[index]) + statement
    is_explained = remarks == lead_ins and all(index in failing or index + 1 in failing for index in remarks)
    if not (0 < len(failing) <= _MOST_LINES and is_explained) or _is_quoted(report):
        return
    restored = [failing.get(index, line) for index, line in enumerate(code)]
    tree = try_parse("\n".join(restored))
    if tree and not names.unknown(tree):
        report.code = restored
        where = line_ranges(index + 1 for index in failing)
        changes.append(f"Uncommented {where}, which the report gives as what fails.")


def _statement_in(line: str) -> str:
    """The call or the assignment of one that a line of comment holds."""
    text = line.strip().removeprefix("#").strip() if line.lstrip().startswith("#") else ""
    match tree.body if "(" in text and (tree := try_parse(text)) else None:
        case [ast.Expr(value=ast.Call()) | ast.Assign(value=ast.Call()) as statement]:
            return "" if statements.operation(statement) in ("", "tensor", "Size", "array") else text
    return ""


def _tells_of_failure(line: str, statement: str | None) -> bool:
    remark = comment_of(statement or line)
    return any(wording.claims(_FAILS, remark)) and wording.stance(remark) != "contrast"


def _is_quoted(report: Report) -> bool:
    running = {line.strip() for line in report.code if "(" in line and not line.lstrip().startswith("#")}
    pasted = (report.lines[index] for index in report.verbatim - report.left_out if not report.code[index].strip())
    return any(re.sub(r"^-+> \d+ ", "", line.strip()) in running for line in pasted)
