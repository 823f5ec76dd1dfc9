"""Parsing and editing Python, including syntax newer than the interpreter that runs the harness."""

import ast
import re
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TypeVar

from harness.errors import UsageError
from harness.trees import check_compiles, tree_of

Python = tuple[int, int]
Node = TypeVar("Node", bound=ast.stmt | ast.expr | ast.keyword)

_FIELD = re.compile(r"\{[^{}]*\}")
_F_STRING = re.compile(r"""(?i)\b(?:r?f|fr)(["'])(?:\{\{|\{[^{}]*\}|(?!\1)[^{])*\1""")


def _empty_fields(string: re.Match[str]) -> str:
    return _FIELD.sub(lambda field: "{0" + " " * (len(field[0].encode()) - 3) + "}", string[0])


def _blank(found: re.Match[str]) -> str:
    return found[1] + " " * len(found[2].encode())


# Newer syntax, and an older spelling of the same width that lets the rest of the script be analysed.
_STAND_INS: tuple[tuple[Python, re.Pattern[str], Callable[[re.Match[str]], str]], ...] = (
    ((3, 11), re.compile(r"^(\s*except\s*)(\*)"), _blank),
    ((3, 12), re.compile(r"^(\s*(?:async def|def|class) \w+)(\[.+?\])(?=[(:])"), _blank),
    ((3, 12), re.compile(r"^(\s*)type (\w+)(\[.+?\])?(?= *=)"), lambda m: (m[1] + m[2]).ljust(len(m[0]))),
    ((3, 12), _F_STRING, lambda string: _empty_fields(string) if reuses_quotes(string[0]) else string[0]),
    ((3, 14), re.compile(r"""(?<![\w"'\\])t(?=["'])"""), lambda _: "f"),
)


def reuses_quotes(f_string: str) -> bool:
    """Whether a field of this one-line f-string holds the string's own quote, or a backslash."""
    quote = f_string[-1]
    fields = "".join(_FIELD.findall(f_string.replace("{{", "")))
    return "\\" in fields or (quote in fields and not f_string.endswith(quote * 3))


@lru_cache(maxsize=8)
def parse_any(source: str) -> tuple[ast.Module, Python | None]:
    """The tree and, if this interpreter could only read it with stand-ins, the Python that it needs.

    Trees are shared between callers, so none may be changed.
    """
    needs: list[Python] = []
    stand_ins = [entry for entry in _STAND_INS if entry[0] > sys.version_info[:2]]
    while True:
        try:
            return tree_of(source), max(needs, default=None)
        except (ValueError, RecursionError, MemoryError) as error:
            raise SyntaxError(f"Python can't parse this ({str(error) or 'too deeply nested'})") from error
        except SyntaxError as error:
            lines = source.split("\n")
            line = "".join(lines[(error.lineno or 1) - 1 :][:1])
            fitting = next((entry for entry in stand_ins if entry[1].sub(entry[2], line) != line), None)
            if fitting is None:
                raise
            stand_ins.remove(fitting)
            python, pattern, stand_in = fitting
            needs.append(python)
            source = "\n".join(pattern.sub(stand_in, line) for line in lines)


def try_parse(source: str) -> ast.Module | None:
    try:
        return parse_any(source)[0]
    except SyntaxError:
        return None


def parse(source: str) -> ast.Module:
    """The tree of a script that compiles, or a UsageError with the line."""
    try:
        tree, _ = parse_any(source)
        check_compiles(tree)
    except SyntaxError as error:
        raise at_line(source, error.lineno or 1, f"{type(error).__name__}: {error.msg}") from None
    except RecursionError:
        raise UsageError("an expression is nested too deeply for Python to compile") from None
    return tree


def repair(text: str, changes: list[str]) -> str:
    """Undoes what pasting does to code that can't be seen in an editor. Text that parses is left as it is."""
    repaired = re.sub(r"[\u200b\u2060\ufeff\x1a]|\x1b\[[\d;]*m", "", text)
    repaired = re.sub(r"[\xa0\u2000-\u200a\u202f\u3000]", " ", repaired)
    repaired = re.sub(r"(?m)\\[ \t]+$", r"\\", repaired)
    if repaired == text or try_parse(text):
        return text
    changes.append("Cleaned up non-breaking spaces, invisible characters, colour codes or spaces after backslashes.")
    return repaired


def without_docstrings(text: str) -> str:
    return re.sub(r"(?s)(\"{3}|'{3}).*?\1", "", text)


def at_line(source: str, line: int, problem: str) -> UsageError:
    quoted = "".join(source.split("\n")[line - 1 : line]).strip()
    return UsageError(f"line {line}: {problem}\n    {printable(quoted[:120])}".rstrip())


def printable(text: str) -> str:
    """The text with escapes for the characters that could hide or reorder it on a terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else c.encode("unicode_escape").decode() for c in text)


def rewrite(source: str, nodes: Iterable[Node], change: Callable[[Node, str], str]) -> str:
    """Replaces the text of statements or expressions that don't overlap. Later lines keep their numbers."""
    data = source.encode()
    starts = [0, *(found.end() for found in re.finditer(b"\n", data))]
    pieces, done = [], 0
    for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
        start = starts[node.lineno - 1] + node.col_offset
        end = starts[last_line(node) - 1] + (node.end_col_offset or 0)
        old = data[start:end].decode()
        new = change(node, old)
        pieces += [data[done:start].decode(), new, "\n" * (old.count("\n") - new.count("\n"))]
        done = end
    return "".join(pieces) + data[done:].decode()


def suppressing(source: str, statements: Iterable[ast.stmt], error: str) -> str:
    """Lets the script go on where one of these statements raises `error`, with no new line and no new name."""
    return rewrite(source, statements, lambda _, text: f'with __import__("contextlib").suppress({error}): {text}')


def rewritable(tree: ast.Module) -> list[ast.AST]:
    """The nodes outside f-strings. Before Python 3.12, what is inside one has no true position."""
    in_strings = {inner for node in ast.walk(tree) if isinstance(node, ast.JoinedStr) for inner in ast.walk(node)}
    return [node for node in ast.walk(tree) if node not in in_strings]


def first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def last_line(node: ast.stmt | ast.expr | ast.keyword) -> int:
    return node.end_lineno or node.lineno


def dotted(node: ast.AST) -> str:
    """`a.b.c` for a chain of attributes. It starts with a dot if the chain doesn't start with a name."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id if isinstance(node, ast.Name) else "", *reversed(parts)])


def comment_of(line: str) -> str:
    """The words of the comment that ends a line of code."""
    lexemes = re.finditer(r""""(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|#+(.*)""", line)
    return next((found[1].strip() for found in lexemes if found[1] is not None), "")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def dedent(lines: list[str]) -> list[str]:
    """Removes the first statement's indentation from every line that has it."""
    margin = next((indent_of(line) for line in lines if line.strip() and not line.lstrip().startswith("#")), "")
    return [line.removeprefix(margin) for line in lines]


def line_ranges(numbers: Iterable[int]) -> str:
    """Such as "line 3" or "lines 3-5, 9"."""
    runs: list[list[int]] = []
    for number in sorted(set(numbers)):
        if runs and number == runs[-1][-1] + 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    words = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    noun = "line" if len(runs) == 1 and len(runs[0]) == 1 else "lines"
    return f"{noun} {', '.join(words[:8])}{' and more' if len(words) > 8 else ''}"
