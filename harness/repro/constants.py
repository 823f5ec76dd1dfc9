"""`torch.inf`, `torch.nan` and `torch.pi` came in 1.10. A report that uses one would hide every release before that."""

import ast
import math

from harness.repro.syntax import dotted, parse_any, rewrite
from harness.repro.traits import compiles_in
from harness.values.repro import Symptom

_PLAIN = {"torch.inf": "float('inf')", "torch.nan": "float('nan')", "torch.pi": repr(math.pi)}
_READS_THE_SOURCE = ("jit", "onnx")


def with_plain_constants(script: str, symptom: Symptom | None, changes: list[str]) -> str:
    """Unless the spelling may matter: to a compiler, or because the bug is that the name is missing."""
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
