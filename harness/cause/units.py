"""A Python file as the units that can be grafted: functions, methods, classes' headings and other statements."""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from harness.trees import tree_of

Kind = Literal["function", "class", "import", "statement"]
Span = tuple[int, int]  # of lines, as a slice

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_ASYNC_NAME = re.compile(r"\basync\b(?!\s+(?:def|for|with)\b)")  # `cuda(async=True)` was legal before Python 3.7
_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # `splitlines` also splits at a form feed, and Python doesn't
_LONGEST_NAME = 80


class Unit:
    """All the statements of one scope that have one name, such as a property's getter and setter."""

    def __init__(self, name: str, kind: Kind, owner: str) -> None:
        self.name, self.kind = name, kind
        self.owner = owner  # the class that it is in, if any
        self.nodes: list[ast.stmt] = []

    @property
    def spans(self) -> list[Span]:
        return [(_first_line(node) - 1, node.end_lineno or node.lineno) for node in self.nodes]

    @property
    def indent(self) -> int:
        return self.nodes[0].col_offset

    @cached_property
    def binds(self) -> frozenset[str]:
        if self.kind == "import":
            return frozenset([self.name.rpartition(" ")[2].partition(".")[0]])
        return frozenset(name for node in self.nodes for name in _bound(node))

    @property
    def bases(self) -> list[str]:
        return [ast.unparse(base) for node in self.nodes if isinstance(node, ast.ClassDef) for base in node.bases]

    @cached_property
    def essence(self) -> object:
        """Equal for two units that differ only in docstrings, comments, annotations and layout."""
        return _essence(list(self.own_nodes))

    @property
    def own_nodes(self) -> Iterator[ast.AST]:
        """For a class, only its heading: its members are units too."""
        for node in self.nodes:
            if isinstance(node, ast.ClassDef) and self.kind == "class":
                yield from (*node.decorator_list, *node.bases, *node.keywords)
            else:
                yield node


class SourceFile:
    """One that can't be parsed has no units."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = lines_of(text)
        self.units: dict[str, Unit] = {}
        self.start = 0  # the first line after the docstring
        try:
            body = tree_of(_ASYNC_NAME.sub("asynk", text)).body
        except (SyntaxError, ValueError):
            return
        if body and _is_inert(body[0]):
            self.start = body[0].end_lineno or 0
        self._collect(body, "")

    def _collect(self, body: Iterable[ast.stmt], owner: str) -> None:
        prefix = f"{owner}." if owner else ""
        for statement in body:
            for name, kind, node in _named(statement):
                self.units.setdefault(prefix + name, Unit(prefix + name, kind, owner)).nodes.append(node)
                if kind == "class" and isinstance(node, ast.ClassDef):
                    self._collect(node.body, prefix + name)

    def unit_at(self, line: int) -> Unit | None:
        """The innermost."""
        holding = (unit for unit in self.units.values() if any(start < line <= end for start, end in unit.spans))
        return max(holding, key=lambda unit: len(unit.owner), default=None)

    def binders(self, name: str) -> list[Unit]:
        """The units that give the module this global name."""
        return self._binders.get(name, [])

    @cached_property
    def _binders(self) -> dict[str, list[Unit]]:
        found: dict[str, list[Unit]] = {}
        for unit in self.units.values():
            for name in () if unit.owner else unit.binds:
                found.setdefault(name, []).append(unit)
        return found

    def heading(self, unit: Unit) -> Span:
        """Of a class: up to its first statement."""
        node = unit.nodes[0]
        assert isinstance(node, ast.ClassDef)
        return unit.spans[0][0], _first_line(node.body[0]) - 1


def lines_of(text: str) -> list[str]:
    return _LINE.findall(text)


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def attributes_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.attr for node in nodes for part in ast.walk(node) if isinstance(part, ast.Attribute)}


def dotted_names_in(nodes: Iterable[ast.AST]) -> set[str]:
    parts = (part for node in nodes for part in ast.walk(node) if isinstance(part, ast.Attribute))
    return set(filter(None, map(_dotted, parts)))


def _dotted(node: ast.expr) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = _dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _named(node: ast.stmt) -> Iterator[tuple[str, Kind, ast.stmt]]:
    if isinstance(node, _Function):
        yield node.name, "function", node
    elif isinstance(node, ast.ClassDef):
        yield node.name, "class" if node.body[0].lineno > node.lineno else "statement", node
    elif isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:
            alone = (
                ast.Import([alias])
                if isinstance(node, ast.Import)
                else ast.ImportFrom(node.module, [alias], node.level)
            )
            name = alias.asname or alias.name
            yield ast.unparse(alone) if name == "*" else f"import {name}", "import", ast.copy_location(alone, node)
    elif isinstance(node, ast.Assign | ast.AnnAssign):
        yield ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target), "statement", node
    elif isinstance(node, ast.Try):
        yield f"try: {', '.join(sorted(_bound(node)))}"[:_LONGEST_NAME], "statement", node
    elif not _is_inert(node):
        yield ast.unparse(node).partition("\n")[0][:_LONGEST_NAME], "statement", node


def _bound(node: ast.AST) -> set[str]:
    if isinstance(node, _Function | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.alias):
        return {(node.asname or node.name).partition(".")[0]}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    if isinstance(node, ast.comprehension | ast.Lambda):
        return set()
    return {name for child in ast.iter_child_nodes(node) for name in _bound(child)}


def _first_line(node: ast.stmt) -> int:
    return min(int(part.lineno) for part in (node, *getattr(node, "decorator_list", ())))


def _is_inert(node: object) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _essence(value: object) -> object:
    if isinstance(value, list):
        return [_essence(item) for item in value if not _is_inert(item)]
    if isinstance(value, ast.AnnAssign) and value.value:
        return _essence(ast.Assign([value.target], value.value))
    if not isinstance(value, ast.AST):
        return repr(value)
    ignored = ("annotation", "returns", "type_comment", "kind")
    return type(value), [_essence(getattr(value, name, None)) for name in value._fields if name not in ignored]
