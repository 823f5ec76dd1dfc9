"""What the REPL and IPython do that a script doesn't: print bare expressions, and run magics."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator

from harness.errors import UsageError
from harness.repro.reach import Function
from harness.repro.statements import operation
from harness.repro.syntax import dotted, indent_of, rewrite, try_parse

# These show nothing, or only what differs between releases for reasons of its own, such as a module's repr.
_NOT_WORTH_SHOWING = re.compile(
    r"print|pprint|display(hook)?|help|plt\..*|torch\.(__version__|version\..*|set_\w+)"
    r"|.*\.(backward|step|zero_grad|synchronize|eval|train|load_state_dict|manual_seed\w*|register_\w+)"
)
_ASKS_FOR_A_GRADIENT = re.compile(r"requires_grad=True|\.requires_grad_\((True)?\)|\bParameter\(")
_MAGIC = re.compile(r"\s*(%%?|!)([A-Za-z_./][\w./-]*)\s*(.*)")
_HELP = re.compile(r"\s*(\?{1,2}[\w.]+|[\w.]+\?{1,2})\s*")
_TIMERS = ("time", "timeit", "prun", "memit", "capture")
_TIMER_OPTIONS = re.compile(r"((-[nrp] ?\d+|-[oqtc])(\s+|$))*")


def echo(lines: list[str], choose: Callable[[ast.Module], list[ast.stmt]]) -> list[str]:
    """Makes the bare expressions among the chosen statements print as the REPL would: their repr, unless None."""
    tree = try_parse("\n".join(lines))
    return echo_each(lines, [node for node in (choose(tree) if tree else []) if isinstance(node, ast.Expr)])


def echo_each(lines: list[str], statements: Iterable[ast.stmt]) -> list[str]:
    """Makes these statements print their values: a bare expression's, or that which is given to a name."""

    def printing(node: ast.stmt, text: str) -> str:
        if not isinstance(node, ast.Expr):
            return f"{text}; displayhook({name_assigned(node)})"
        return f"displayhook(({text}))" if isinstance(node.value, ast.Tuple) else f"displayhook({text})"

    shown = [node for node in statements if name_assigned(node) or (isinstance(node, ast.Expr) and worth_showing(node))]
    return rewrite("\n".join(lines), shown, printing).split("\n")


def echo_all(lines: list[str]) -> list[str]:
    """As Python's REPL: every bare expression outside functions and classes."""

    def statements(node: ast.AST) -> Iterator[ast.stmt]:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.Expr):
                yield child
            elif not isinstance(child, Function | ast.ClassDef | ast.expr):
                yield from statements(child)

    return echo(lines, lambda tree: list(statements(tree)))


def echo_last(lines: list[str]) -> list[str]:
    """As IPython: the last statement, unless a semicolon follows it."""

    def last(tree: ast.Module) -> list[ast.stmt]:
        return [
            node
            for node in tree.body[-1:]
            if not lines[(node.end_lineno or 1) - 1].encode()[node.end_col_offset :].lstrip().startswith(b";")
        ]

    return echo(lines, last)


def echo_result(lines: list[str]) -> list[str]:
    """The last statement's value, even if it is given to a name, and that of each call like it."""
    body = tree.body if (tree := try_parse("\n".join(lines))) else []
    tried = {operation(node) for node in body[-1:]} - {"", "tensor"}
    return echo_each(lines, [node for node in body if node is body[-1] or operation(node) in tried])


def echo_gradients(lines: list[str]) -> list[str]:
    """After the last `backward()`, the gradient of each variable that was made to have one."""
    body = tree.body if (tree := try_parse("\n".join(lines))) else []
    last = [node for node in body if isinstance(node, ast.Expr) and operation(node) == "backward"][-1:]
    before = (node for node in body if last and node.lineno < last[0].lineno)
    leaves = dict.fromkeys(name_assigned(node) for node in before if _ASKS_FOR_A_GRADIENT.search(ast.unparse(node)))
    prints = "".join(f"; displayhook(getattr({name}, 'grad', None))" for name in leaves if name)
    return rewrite("\n".join(lines), last, lambda _, text: text + prints).split("\n")


def echo_sizes(lines: list[str]) -> list[str]:
    """Where a call's result is shown and is a tensor, shows only its size."""
    body = tree.body if (tree := try_parse("\n".join(lines))) else []
    calls = (node.value for node in body if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
    shown = [each for call in calls if dotted(call.func) == "displayhook" for each in call.args]
    size_of = "(lambda result: getattr(result, 'shape', result))"
    results = [each for each in shown if isinstance(each, ast.Call)]
    return rewrite("\n".join(lines), results, lambda _, text: f"{size_of}({text})").split("\n")


def name_assigned(statement: ast.stmt) -> str:
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return ""


def worth_showing(statement: ast.Expr) -> bool:
    value = statement.value
    name = dotted(value.func if isinstance(value, ast.Call) else value)
    return not isinstance(value, ast.Constant) and not _NOT_WORTH_SHOWING.fullmatch(name)


def is_magic(line: str) -> bool:
    return bool(_MAGIC.fullmatch(line) or _HELP.fullmatch(line))


def without_magics(cell: list[str], changes: list[str]) -> list[str]:
    """One cell as plain Python, line for line."""
    if try_parse("\n".join(cell)):
        return cell
    opening = _MAGIC.fullmatch(next((line for line in cell if line.strip()), ""))
    if opening and opening[1] == "%%" and opening[2] not in _TIMERS:
        changes.append(f"Left out a %%{opening[2]} cell.")
        return [""] * len(cell)
    return [plain_line(line, changes) if is_magic(line) else line for line in cell]


def plain_line(line: str, changes: list[str]) -> str:
    """The Python that stands for a magic, a shell escape or a request for help."""
    indent = indent_of(line)
    magic = _MAGIC.fullmatch(line)
    sign, name, rest = magic.groups() if magic else ("", "", "")
    timed = _TIMER_OPTIONS.sub("", rest, count=1)
    if sign != "!" and name in _TIMERS and timed and name != "capture":
        changes.append(f"The code under {sign}{name} runs once, and is not timed.")
        return indent + timed
    if (sign, name) in (("%", "env"), ("%", "set_env")) and (setting := re.fullmatch(r"(\w+)[= ]\s*(.*)", rest)):
        changes.append(f"Replaced %{name} with an assignment to os.environ.")
        return f"{indent}os.environ[{setting[1]!r}] = {setting[2].strip()!r}"
    if (sign, name) == ("%", "run"):
        raise UsageError(f"'{line.strip()}' runs another file; give that file, or import it")
    changes.append(f"Left out '{line.strip()[:60]}', which is not Python.")
    return f"{indent}pass" if indent else ""
