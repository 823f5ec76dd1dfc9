"""Which parts of a script are sure to run. A script is refused only for a fault in those."""

import ast
from collections import defaultdict
from collections.abc import Iterable

from harness.repro.syntax import dotted

Function = ast.FunctionDef | ast.AsyncFunctionDef
_CALLED_BY_OTHERS = ("__init__", "__call__", "__getitem__", "__len__", "forward", "setUp")


def sure_to_run(tree: ast.Module) -> list[ast.AST]:
    """The nodes outside every branch and handled `try`, in the module and in the functions that it names."""
    found: list[ast.AST] = []
    named: set[str] = set()
    waiting: dict[str, list[ast.AST]] = defaultdict(list)  # bodies, by the name whose use would run them
    pending: list[ast.AST] = [tree]

    def when_named(name: str, body: Iterable[ast.AST]) -> None:
        (pending if name in named else waiting[name]).extend(body)

    while pending:
        node = pending.pop()
        found.append(node)
        if isinstance(node, ast.Name | ast.Attribute):
            name = node.id if isinstance(node, ast.Name) else node.attr
            named.add(name)
            pending += waiting.pop(name, [])
        if isinstance(node, Function):
            if node.name.startswith("test_") and not node.decorator_list:
                named.add(node.name)
            when_named(node.name, node.body)
        if isinstance(node, ast.ClassDef):
            for method in node.body:
                if isinstance(method, Function) and method.name in _CALLED_BY_OTHERS:
                    when_named(node.name, method.body)
        pending += _unconditional_children(node)
    return found


def _unconditional_children(node: ast.AST) -> Iterable[ast.AST]:
    match node:
        case ast.If(test=ast.Compare(left=ast.Name(id="__name__"), ops=[ast.Eq()])):
            return node.body
        case ast.If() | ast.IfExp() | ast.While() | ast.Assert():
            return [node.test]
        case ast.BoolOp():
            return node.values[:1]
        case ast.Try():
            return node.finalbody if node.handlers else node.body + node.finalbody
        case ast.With() if any(_expects_errors(item.context_expr) for item in node.items):
            return node.items
        case ast.Match():
            return [node.subject]
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return [*node.decorator_list, *node.args.defaults]
        case ast.AnnAssign():
            return [node.value] if node.value else []
        case ast.Lambda():
            return []
    return [] if hasattr(node, "handlers") else ast.iter_child_nodes(node)


def _expects_errors(manager: ast.expr) -> bool:
    name = dotted(manager.func).lower() if isinstance(manager, ast.Call) else ""
    return "raises" in name or "suppress" in name


def never_called(tree: ast.Module) -> list[str]:
    """The functions and classes of a script that only imports and defines plain ones."""
    defined = [node for node in tree.body if isinstance(node, Function | ast.ClassDef) and not node.decorator_list]
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    return [node.name for node in defined] if len(defined) + len(imports) == len(tree.body) else []


def compiled_in_vain(tree: ast.Module) -> tuple[str, str] | None:
    """The names of the result and of the original, where a script ends in `result = torch.compile(original)`."""
    match tree.body[-1:]:
        case [ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(func=maker, args=[original, *_]))]:
            return (name, ast.unparse(original)) if dotted(maker) == "torch.compile" else None
    return None


def never_ends(tree: ast.Module) -> bool:
    """Whether an endless loop is sure to run, and only an error can end it."""
    endless = filter(_is_endless, sure_to_run(tree))
    return any(not any(map(_is_a_way_out, ast.walk(loop))) for loop in endless)


def _is_endless(node: ast.AST) -> bool:
    match node:
        case ast.While(test=ast.Constant(value=condition)):
            return bool(condition)
        case ast.For(iter=ast.Call(func=function)):
            return dotted(function).removeprefix("itertools.") in ("count", "cycle")
    return False


def _is_a_way_out(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return dotted(node.func).endswith(("exit", "quit"))
    return isinstance(node, ast.Break | ast.Return | ast.Yield | ast.YieldFrom)
