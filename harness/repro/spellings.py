"""A newer way to write something in a report would hide every release before it. An older one means the same."""

import ast
import math

from harness.repro.syntax import dotted, parse_any, rewrite
from harness.repro.traits import compiles_in
from harness.values.repro import Symptom

_PLAIN = {"torch.inf": "float('inf')", "torch.nan": "float('nan')", "torch.pi": repr(math.pi)}
_READS_THE_SOURCE = ("jit", "onnx")


def with_plain_constants(script: str, symptom: Symptom | None, changes: list[str]) -> str:
    """These came in 1.10. The spelling may matter to a compiler, or where the bug is that the name is missing."""
    tree, needs_stand_ins = parse_any(script)
    # Before Python 3.12, what is inside an f-string has no true position.
    in_strings = {inner for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
    reads = (node for node in ast.walk(tree) if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load))
    uses = [node for node in reads if dotted(node) in _PLAIN and node not in in_strings]
    if not uses or needs_stand_ins or compiles_in(script) or any(word in script for word in _READS_THE_SOURCE):
        return script
    if symptom and symptom.text.startswith("AttributeError"):
        return script
    names = ", ".join(sorted(set(map(dotted, uses))))
    changes.append(f"Wrote {names} as plain numbers, so that releases before 1.10 can run the script.")
    return rewrite(script, uses, lambda node, _: _PLAIN[dotted(node)])


def with_self_by_position(script: str, symptom: Symptom | None, changes: list[str]) -> str:
    """Before 2.3, `torch.ops.aten.f(self=x)` clashes with the `self` of the object that stands for the operator."""
    tree, needs_stand_ins = parse_any(script)
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and not node.args and node.keywords)
    firsts = (call.keywords[0] for call in calls if dotted(call.func).startswith("torch.ops.aten."))
    named = [keyword for keyword in firsts if keyword.arg == "self" and isinstance(keyword.value, ast.Name)]
    if not named or needs_stand_ins or compiles_in(script) or (symptom and "'self'" in symptom.text):
        return script
    changes.append("Gave operators their `self` by position, so that releases before 2.3 can run the script.")
    return rewrite(script, named, lambda keyword, _: dotted(keyword.value))
