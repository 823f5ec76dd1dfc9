"""A script's simple statements, by the lines that they are on."""

import ast
import builtins
import itertools

from harness.repro.syntax import dotted, first_line, last_line

_SHOWING = ("print", "pprint", "display", "displayhook")


def by_line(tree: ast.Module) -> dict[int, ast.stmt]:
    """For the index of each line, the last statement on it that holds no other."""
    simple = (node for node in ast.walk(tree) if isinstance(node, ast.stmt) and not hasattr(node, "body"))
    return {index: node for node in simple for index in range(node.lineno - 1, last_line(node))}


def statement_starts(tree: ast.Module) -> dict[int, int]:
    """For each later line of a simple statement, or of the head of a compound one, the number of its first."""
    starts = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt) and not isinstance(node, ast.Match):
            body = getattr(node, "body", None)
            end = first_line(body[0]) if body else last_line(node) + 1
            starts.update(dict.fromkeys(range(first_line(node) + 1, end), first_line(node)))
    return starts


def calls(node: ast.AST) -> list[str]:
    """The dotted names of what it calls, outermost first."""
    return [dotted(inner.func) for inner in ast.walk(node) if isinstance(inner, ast.Call)]


def never_read(tree: ast.Module) -> set[str]:
    """The variables that are only set."""
    return names(tree, ast.Store) - names(tree, ast.Load)


def prints(node: ast.AST) -> bool:
    return any(name.rpartition(".")[2] in _SHOWING for name in calls(node))


def operation(statement: ast.stmt) -> str:
    """What a statement tries out: the name of its outermost call, or the kind of its operator."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and dotted(node.func) not in ("", *_SHOWING):
            return dotted(node.func).rpartition(".")[2].rstrip("_")
        if isinstance(node, ast.BinOp | ast.Subscript):
            return type(getattr(node, "op", node)).__name__
    return ""


def tries_numpy(statement: ast.stmt) -> bool:
    """Whether its outermost call is NumPy's, whatever that is given."""
    tried = (name for name in calls(statement) if name not in ("", *_SHOWING))
    return next(tried, "").startswith(("np.", "numpy."))


def of_numpy_alone(tree: ast.Module) -> set[ast.stmt]:
    """The top-level statements that use only NumPy, and arrays that nothing else has had its hands on."""
    found = set()
    arrays: set[str] = set()
    in_bodies = {name for node in tree.body if hasattr(node, "body") for name in names(node, ast.Load)}
    of_python = {*_SHOWING, *vars(builtins)} - names(tree, ast.Store)  # many a tensor is called `input`
    for node in tree.body:
        used, assigned = names(node, ast.Load) - of_python, names(node, ast.Store)
        if used and used <= arrays | {"np", "numpy"} and not hasattr(node, "body"):
            found.add(node)
            arrays |= assigned - in_bodies
        else:
            arrays -= used | assigned
    return found


def names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)}


def handlers(tree: ast.Module) -> list[ast.ExceptHandler]:
    """The `except` clauses that would swallow an error from torch."""
    found = (node for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler))
    return [
        node
        for node in found
        if not (node.type and dotted(node.type) in ("ImportError", "ModuleNotFoundError"))
        and not isinstance(node.body[-1], ast.Raise)
    ]


def catches_errors(tree: ast.Module) -> bool:
    return bool(handlers(tree)) or any("raises" in name.lower() or "suppress" in name for name in calls(tree))


def lines_of_remarks(tree: ast.Module) -> set[int]:
    """The indices of the lines of strings that stand after a statement, where they serve as comments."""
    bodies = [body for node in ast.walk(tree) if isinstance(body := getattr(node, "body", None), list)]
    return {
        index
        for body in bodies
        for before, node in itertools.pairwise(body)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
        if node.lineno > last_line(before)
        for index in range(node.lineno - 1, last_line(node))
    }


def values_assigned(tree: ast.Module) -> dict[str, set[str]]:
    """For each name that the top level assigns to, the code of its values, without spaces."""
    values: dict[str, set[str]] = {}
    for node in tree.body:
        if isinstance(node, ast.Assign):
            values.setdefault(dotted(node.targets[0]), set()).add(ast.unparse(node.value).replace(" ", ""))
    return values
