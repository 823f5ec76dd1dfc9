"""The way that a report writes something may hide the releases before or after it, where another means the same."""

import ast
import math
import re
from collections import Counter

from harness.repro.names import late_modules
from harness.repro.reach import never_called
from harness.repro.statements import values_assigned
from harness.repro.syntax import dotted, line_ranges, parse_any, rewritable, rewrite, suppressing
from harness.repro.traits import compiles_in
from harness.values.repro import Symptom

_PLAIN = {"torch.inf": "float('inf')", "torch.nan": "float('nan')", "torch.pi": repr(math.pi)}
# What Python or NumPy has since dropped, and what it stood for.
_DROPPED = {
    **{f"np.{name}": name for name in ("int", "float", "complex", "str", "object")},
    **{f"collections.{name}": f"collections.abc.{name}" for name in ("Iterable", "Mapping", "Sequence", "Callable")},
    "np.Inf": "np.inf",
    "np.NaN": "np.nan",
    "np.product": "np.prod",
    "from fractions import gcd": "from math import gcd",
}
_READS_THE_SOURCE = ("jit", "onnx")
_ONCE_NOT_NONE = ("layout", "memory_format")
_IN_EVERY_RELEASE = ("nn", "optim", "autograd", "Tensor", "Variable", "functional", "F", "DataLoader", "Dataset")
_ABOUT_IMPORTING = re.compile(r"(?i)ImportError|ModuleNotFound|\bimport(s|ing|ed)\b|(not|n't|to) import\b")


def with_plain_constants(script: str, symptom: Symptom | None, changes: list[str]) -> str:
    """These came in 1.10. The spelling may matter to a compiler, or where the bug is that the name is missing."""
    tree, needs_stand_ins = parse_any(script)
    uses = [node for node in _attributes_read(tree) if dotted(node) in _PLAIN]
    if not uses or needs_stand_ins or compiles_in(script) or any(word in script for word in _READS_THE_SOURCE):
        return script
    if symptom and symptom.text.startswith("AttributeError"):
        return script
    names = ", ".join(sorted(set(map(dotted, uses))))
    changes.append(f"Wrote {names} as plain numbers, so that releases before 1.10 can run the script.")
    return rewrite(script, uses, lambda node, _: _PLAIN[dotted(node)])


def with_lasting_names(script: str, symptom: Symptom | None, changes: list[str]) -> str:
    """Newer releases run on a Python and a NumPy that lack some names of the reporter's."""
    tree, needs_stand_ins = parse_any(script)
    imports = (node for node in tree.body if isinstance(node, ast.ImportFrom))
    uses: list[ast.stmt | ast.expr] = [node for node in _attributes_read(tree) if dotted(node) in _DROPPED]
    uses += [node for node in imports if ast.unparse(node) in _DROPPED]
    if not uses or needs_stand_ins or (symptom and symptom.text.startswith(("AttributeError", "ImportError"))):
        return script
    changes += [
        f"Wrote {_DROPPED[old]} for {old}, which newer releases of Python or NumPy lack."
        for old in dict.fromkeys(map(ast.unparse, uses))
    ]
    return rewrite(script, uses, lambda node, _: _DROPPED[ast.unparse(node)])


def _attributes_read(tree: ast.Module) -> list[ast.Attribute]:
    return [node for node in rewritable(tree) if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)]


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


def without_empty_options(script: str, symptom: Symptom | None, changes: list[str]) -> str:
    """Older releases refuse None for these, which means no more than leaving them out."""
    tree, needs_stand_ins = parse_any(script)
    nones = {"None", *(name for name, values in values_assigned(tree).items() if values == {"None"})}
    simple = [] if any(hasattr(node, "body") for node in tree.body) else rewritable(tree)  # no name is bound elsewhere
    options = (node for node in simple if isinstance(node, ast.keyword) and node.arg in _ONCE_NOT_NONE)
    empty = [option for option in options if ast.unparse(option.value) in nones]
    if not empty or needs_stand_ins or (symptom and "None" in symptom.text):
        return script
    changes.append(f"Left out {empty[0].arg}=None, so that older releases can run the script.")
    return rewrite(script, empty, lambda *_: "**{}")


def with_late_modules(script: str, symptom: Symptom | None, changes: list[str]) -> str:
    tree, needs_stand_ins = parse_any(script)
    late = [module for module in late_modules(tree) if not re.search(f"(import|from) {module}", script)]
    imports = [node for node in tree.body if isinstance(node, ast.Import) and ast.unparse(node) == "import torch"]
    if not (late and imports) or needs_stand_ins or (symptom and "has no attribute" in symptom.text):
        return script
    changes.append(f"Imported {' and '.join(late)}, which older releases do not load with torch.")
    return rewrite(script, imports[:1], lambda _, text: ", ".join([text, *late]))


def with_optional_imports(script: str, report: str, changes: list[str]) -> str:
    """A part of torch that is imported and never used need not be there, unless the report is about importing."""
    tree, needs_stand_ins = parse_any(script)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    starts = Counter(node.lineno for node in tree.body)
    idle = [node for node in tree.body if _is_unused_import(node, used) and starts[node.lineno] == 1]
    if not idle or needs_stand_ins or "torch" not in used or never_called(tree) or _ABOUT_IMPORTING.search(report):
        return script
    changes.append(f"The unused import at {line_ranges(node.lineno for node in idle)} may fail, on an older release.")
    return suppressing(script, idle, "ImportError")


def _is_unused_import(statement: ast.stmt, used: set[str]) -> bool:
    match statement:
        case ast.ImportFrom(module=str(module), names=aliases) if module.partition(".")[0] in ("torch", "functorch"):
            return (used | {"*", *_IN_EVERY_RELEASE}).isdisjoint(alias.asname or alias.name for alias in aliases)
    return False
