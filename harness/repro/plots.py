"""A report may show its bug only in a figure, which no run can compare. The numbers that it plots can be."""

import ast
import re

from harness.repro.report import Report
from harness.repro.syntax import dotted, line_ranges, rewrite, try_parse
from harness.repro.topic import has_picture, tells_of_failure

_OF_DATA = {"plot", "scatter", "step", "bar", "hist", "imshow", "matshow", "semilogx", "semilogy", "loglog"}
_DECILES = "*map('{:.3g}'.format, numpy.percentile(%s, range(0, 101, 10)))"
_NAMES_THE_LIBRARY = re.compile(r"(?i)matplotlib|pyplot|\bplt\b")


def print_plots(report: Report, changes: list[str]) -> None:
    """Only where pyplot does nothing but draw, and has no part in the bug. Then it need not be installed either."""
    script = "\n".join(report.code)
    tree = try_parse(script) if "plt." in script else None
    if tree is None or _may_fail_in_plotting(report):
        return
    nodes = list(ast.walk(tree))
    drawing = [node for node in nodes if isinstance(node, ast.Expr) and _pyplot_function(node)]
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == "plt"]
    plots = [node for node in drawing if _pyplot_function(node) in _OF_DATA and _data(node)]
    if not plots or len(uses) > len(drawing):
        return
    imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) and _binds_only_plt(node)]
    printing: dict[ast.stmt, str] = {node: f"print({_data(node)})" for node in plots}
    report.code = rewrite(script, [*drawing, *imports], lambda node, _: printing.get(node, "pass")).split("\n")
    changes.append(f"The values plotted at {line_ranges(node.lineno for node in plots)} are printed, and not drawn.")


def _may_fail_in_plotting(report: Report) -> bool:
    """A picture is most likely of the figure, so the reporter's script got that far."""
    words = (line for line, code in zip(report.lines, report.code, strict=False) if not code.strip())
    return any(map(_NAMES_THE_LIBRARY.search, words)) or (tells_of_failure(report) and not has_picture(report))


def _pyplot_function(statement: ast.Expr) -> str:
    match statement.value:
        case ast.Call(func=ast.Attribute(value=owner, attr=name)) if dotted(owner) == "plt":
            return name
    return ""


def _data(statement: ast.Expr) -> str:
    """Its positional arguments, without a format such as "r--". A histogram is of too many values to print."""
    assert isinstance(statement.value, ast.Call)
    data = [each for each in statement.value.args if not isinstance(each, ast.Constant)]
    if _pyplot_function(statement) != "hist" or not data:
        return ", ".join(map(ast.unparse, data))
    samples = data[0].elts if isinstance(data[0], ast.List | ast.Tuple) else data[:1]
    return ", ".join(_DECILES % ast.unparse(each) for each in samples)


def _binds_only_plt(statement: ast.Import | ast.ImportFrom) -> bool:
    return [alias.asname for alias in statement.names] == ["plt"]
