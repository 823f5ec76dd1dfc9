"""Code that only shows what another framework gives, in a report of values that differ from that one's."""

import ast

from harness.repro import statements
from harness.repro.interactive import name_assigned
from harness.repro.packages import imported
from harness.repro.report import Report
from harness.repro.syntax import last_line, line_ranges, parse
from harness.repro.topic import tells_of_failure

_PEERS = {"tensorflow", "keras", "paddle", "mindspore", "mxnet", "oneflow", "cupy"}
_OF_TORCH = {"torch", "nn", "F"}


def leave_out_peers(report: Report, changes: list[str]) -> None:
    """An error or a crash may come of using the two together, so a report of one is left whole."""
    tree = parse("\n".join(report.code))
    theirs = _needing_a_peer(tree)
    rest = [node for node in tree.body if node not in theirs]
    if not theirs or tells_of_failure(report) or not all(map(_can_go, theirs)) or not any(map(_prints_a_value, rest)):
        return
    indices = {index for node in theirs for index in range(node.lineno - 1, last_line(node))}
    if any(node.lineno - 1 in indices or last_line(node) - 1 in indices for node in rest):
        return
    for index in indices:
        report.code[index] = ""
    report.left_out.update(indices)
    where = line_ranges(index + 1 for index in sorted(indices))
    changes.append(f"Left out the code at {where}, which only compares with another framework. --with keeps it.")


def _needing_a_peer(tree: ast.Module) -> set[ast.stmt]:
    found = set()
    theirs: set[str] = set()
    for node in tree.body:
        if not _PEERS.isdisjoint(_packages(node)) or not theirs.isdisjoint(statements.names(node, ast.Load)):
            found.add(node)
            theirs |= _bound(node)
        else:
            theirs -= _bound(node)
    return found


def _packages(node: ast.stmt) -> set[str]:
    return {module.partition(".")[0] for module in imported(node)}


def _bound(node: ast.stmt) -> set[str]:
    aliases = node.names if isinstance(node, ast.Import | ast.ImportFrom) else []
    return statements.names(node, ast.Store) | {alias.asname or alias.name.partition(".")[0] for alias in aliases}


def _can_go(node: ast.stmt) -> bool:
    """It leaves nothing behind but names, and gives torch nothing of the peer's."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        return _packages(node) <= _PEERS
    is_plain = bool(name_assigned(node)) or (isinstance(node, ast.Expr) and statements.prints(node))
    return is_plain and _OF_TORCH.isdisjoint(statements.names(node, ast.Load))


def _prints_a_value(node: ast.stmt) -> bool:
    return statements.prints(node) and bool(statements.names(node, ast.Load) - {"print"})
