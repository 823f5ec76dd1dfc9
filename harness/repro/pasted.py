"""Tells code from the prose, commands and output that are pasted around it.

A line that looks like code is kept even if it doesn't parse, so that a typo is reported and not silently left out.
"""

import ast
import keyword
import re
from typing import Literal

from harness.repro import statements
from harness.repro.interactive import echo, is_magic, plain_line
from harness.repro.printed import FRAME
from harness.repro.syntax import dedent, dotted, first_line, indent_of, last_line, try_parse

Kind = Literal["code", "value", "text", "unknown", "unclosed"]

OUTPUT_BEGINS = re.compile(
    rf"(>+\ ?)?((?-x:{FRAME.pattern})"
    r""" | Traceback\ \(most | -{20,} | \w+\s+Traceback\ \(
    | [\w.]*(Error|Exception|Warning|Interrupt)(:\s|:$|$) | \S+:\d+:\ \w*Warning: | /\S+:\d+:\s | Out\[\d+\]:
    | Segmentation\ fault | Aborted | Floating\ point\ exception | Fatal\ Python\ error | terminate\ called
    | graph\((%|\):$) | Collecting\ environment\ information | PyTorch\ version:
    | (?i:(expected\ |actual\ )?(outputs?|results?)):$ | \S*\s?\S*[$%]\ (\w+=\S*\ )*(python|pytest|torchrun)
    | [^#'"]{0,80}(~/|[^\x00-\x7f])[^#'"]{0,80}\ (python3?|pytest|mypy)\ \S+\.py$)""",  # under a themed prompt
    re.VERBOSE,
)
VALUE = re.compile(
    r"""[(\[]*(tensor|array|device|torch\.Size|torch\.return_types\.\w+|nested_tensor)\( | Parameter\ containing: | <\w
    | ([-+]?(\d[\d.e+-]*|inf|nan) | True | False | None | torch\.(b?float|u?int|complex)\d+ | torch\.bool)$""",
    re.VERBOSE,
)
BARE_TENSOR = re.compile(r"(?<![\w.])tensor\(")  # as torch prints one, where code has `torch.tensor(`
_NAMED_VALUE = re.compile(r"\w+ ?= ?(tensor|array)\(\[+ *[-\d]")
_CODE_RESUMES = re.compile(r"(import|from) [\w.]+( import | as |,|;|\s*$)|```py|\S*\s?\$ cat ")
_CODE_RESUMES_AFTER_GAP = re.compile(r"(def|class) \w+.*:|[\w, ]+ = .*\b(torch|nn|F)\.")
_CALLS_TORCH = re.compile(r"torch\.[\w.]+\(.*\)$")
_SHELL = re.compile(
    r"\S*\s?\$ |(\w+=\S* +)*(sudo|pip3?|conda|python[\d.]*|pytest|torchrun|wget|curl|git|export|cd|gdb|uv) +[\w./<-]"
)
_LABEL = re.compile(r"[A-Z][\w ()/.-]*:(\s|$)|[A-Z][a-z]+ \(")
_LIKE_CODE = re.compile(
    r"(import|from|def|class|for|while|if|elif|else|try|except|finally|with|async|assert|return|raise|del|print)\b"
    r"|(match|case) .*:$|@[\w.]+\s*([(#]|$)|[A-Za-z_][\w.]*[(\[]|[A-Za-z_*][\w.,* ]*(: ?[\w.\[\], ]+)?[-+/@|&]?=(?!=)"
)
_SETTING_IN_WORDS = re.compile(r"[A-Z]\w* [a-z][\w ,]*=[\w.]+ [a-z][\w ,.!?]*")  # "Sort with stable=True is slow"
_KEYWORD_AND_WORDS = re.compile(r"(for|with) [a-zA-Z][a-zA-Z -]*:")  # "for example:"
_SHOWS_A_VALUE = re.compile(r"#\s*([-=]+>|>>>|(?i:returns?|gives|outputs?|prints?)\b|tensor\(|torch\.Size|True|False)")
_LEXEME = re.compile(r"""#.*|"{3}|'{3}|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[][(){}]|\\$""")
_WORD = re.compile(r"[^\W\d]\w*")


def sift(lines: list[str], changes: list[str], known: set[str], *, strict: bool = False) -> list[str]:
    """The same lines, dedented, and blank where they are not code. `known` gathers the words seen in code.

    With `strict`, a line is left out only if it is recognised as something else.
    """
    kept = [""] * len(lines)
    certain = _certain(lines)
    shown: set[int] = set()  # the last lines of statements whose value was pasted
    margin: str | None = None
    output_indent: int | None = None  # set while in output
    last_code = index = 0
    interrupted = False  # by something that is not code, since the last statement
    while index < len(lines):
        line, end = lines[index], index + 1
        text, indent = line.strip(), indent_of(line)
        dedented = line.removeprefix(indent if margin is None else margin)
        if index in certain or (len(indent) <= (output_indent or 0) and _code_resumes(lines, index)):
            output_indent = None
        elif output_indent is None and OUTPUT_BEGINS.match(text) and not text.startswith("#"):
            output_indent, margin = len(indent), None
        if not text or output_indent is not None:
            pass
        elif text.startswith("#"):
            kept[index] = dedented
            shown |= {last_code} if _SHOWS_A_VALUE.match(text) and index == last_code else set()
        elif is_magic(line) and not text.endswith("?"):
            kept[index] = plain_line(dedented, changes)
        else:
            kind: Kind
            kind, end = ("code", certain[index]) if index in certain else _classify(lines, index, known)
            in_a_body = margin is not None and len(indent) > len(margin) and not interrupted
            if kind == "unclosed":
                kept[index] = dedented  # enough to show the fault
            elif (
                kind == "code"
                or (kind == "unknown" and strict)
                or (in_a_body and _fits_a_body(kind, text, kept[last_code - 1]))
            ):
                if margin is None or (len(indent) < len(margin) and interrupted):
                    margin = indent
                kept[index:end] = [each.removeprefix(margin) for each in lines[index:end]]
                known.update(_WORD.findall(" ".join(kept[index:end])))
                last_code, interrupted = end, False
                shown |= {end} if _SHOWS_A_VALUE.search(lines[end - 1]) else set()
            else:
                interrupted = True
                if kind == "value":
                    shown.add(last_code)
                elif not in_a_body:
                    margin = None  # the code after a paragraph may be indented differently
        index = end
    return echo(kept, lambda tree: [node for node in tree.body if last_line(node) in shown])


def looks_like_code(text: str) -> bool:
    return bool(_LIKE_CODE.match(text)) and not (VALUE.match(text) or _SHELL.match(text) or is_prose(text))


def _certain(lines: list[str]) -> dict[int, int]:
    """If all of it parses, where each statement that can't be mistaken for output begins and ends."""
    tree = try_parse("\n".join(dedent(lines)))
    return {
        first_line(node) - 1: last_line(node)
        for node in (tree.body if tree else [])
        if not isinstance(node, ast.Expr | ast.AnnAssign)
    }


def _fits_a_body(kind: Kind, text: str, previous: str) -> bool:
    """Whether an indented line right after code belongs to it: a placeholder, a docstring, a field or a typo."""
    return (
        kind == "unknown" or previous.rstrip().endswith(":") or re.match(r"""\.\.\.$|["']|\w+: \w""", text) is not None
    )


def _code_resumes(lines: list[str], index: int) -> bool:
    text, before = lines[index].strip(), lines[index - 1].strip()
    lead_in = before or lines[max(0, index - 2)].strip()
    is_introduced = lead_in.endswith(":") and is_prose(lead_in) and _CALLS_TORCH.match(text) and not VALUE.match(text)
    return bool(_CODE_RESUMES.match(text) or is_introduced or (not before and _CODE_RESUMES_AFTER_GAP.match(text)))


def _classify(lines: list[str], index: int, known: set[str]) -> tuple[Kind, int]:
    """What begins at this line, and the index of the line after it."""
    text = re.sub(r"^(>+|[-=]+>) ?", "", lines[index].strip())
    is_quoted = text != lines[index].strip()
    is_value = bool(VALUE.match(re.sub(r"^\w+ = (?=tensor\()", "", text) if is_quoted else text))
    like_code = bool(_LIKE_CODE.match(text)) and not is_value
    if _SHELL.match(text) or (is_prose(text) and not is_value and not re.match(r"assert \w+[.(\[]", text)):
        return "text", index + 1
    if text.endswith("\\") and not like_code:  # Markdown's line break
        return "text", index + 1
    end = _end_of_statement(lines, index, across_gaps=like_code)
    if end is None:
        is_cut_paste = not any(map(str.strip, lines[:index])) and _NAMED_VALUE.match(text)
        return "value" if is_cut_paste else "unclosed", len(lines)
    tree = try_parse("\n".join(lines[index:end]).strip())
    if tree is not None and tree.body:
        statement = tree.body[0]
        is_docstring = text.lstrip("rR").startswith(('"""', "'''"))
        if isinstance(statement, ast.Expr) and is_pasted_value(statement.value) and not is_docstring:
            return "value", end
        return ("text" if _only_mentions(statement, text, known) else "code"), end
    has_a_repr = BARE_TENSOR.search(text) and "torch." not in text.partition("tensor(")[0]
    if is_value or has_a_repr or re.match(r"[(\[]+\s*[-+.\d]", text):
        return "value", end
    if _LABEL.match(text) or re.search(r"grad_fn=<|\.\.\.,|^\w+\(\s*\(\w+\): ", " ".join(lines[index:end]).strip()):
        return "text", end
    used = re.findall(r"(?<![\w./])(\w+)(?:\.\w+)*[(\[]", text)
    return ("code" if like_code or known.intersection(used) else "unknown"), end


def _only_mentions(statement: ast.stmt, text: str, known: set[str]) -> bool:
    """Whether words that happen to parse, such as `OS: Linux` or `cc @someone`, are only words."""
    if isinstance(statement, ast.AnnAssign):
        return statement.value is None
    if not isinstance(statement, ast.Expr):
        return False
    nodes = list(ast.walk(statement))
    names = {node.id for node in nodes if isinstance(node, ast.Name)}
    calls = any(isinstance(node, ast.Call | ast.Yield | ast.Await) and not is_pasted_value(node) for node in nodes)
    calls_no_name = all(called.startswith(".") for called in statements.calls(statement))
    is_a_formula = isinstance(statement.value, ast.BinOp) and calls_no_name
    return not names <= known and (not calls or is_a_formula or bool(_LABEL.match(text)))


def is_pasted_value(node: ast.expr) -> bool:
    """Whether an expression is how Python would print a value: literals, and reprs of tensors and arrays."""
    match node:
        case ast.Call():
            return bool(VALUE.match(f"{dotted(node.func)}(")) and all(map(is_pasted_value, node.args))
        case ast.Tuple() | ast.List() | ast.Set():
            return all(map(is_pasted_value, node.elts))
        case ast.Dict():
            return all(map(is_pasted_value, node.values))
        case ast.Subscript(value=ast.Constant(value=int() | float())):  # what `print(3, [1, 2])` prints
            return is_pasted_value(node.slice)
        case ast.UnaryOp():
            return is_pasted_value(node.operand)
        case ast.BinOp(right=ast.Constant(value=complex())):
            return is_pasted_value(node.left)
    return isinstance(node, ast.Constant) or bool(VALUE.match(dotted(node)))


def is_prose(text: str) -> bool:
    """Three plain words in a row outside strings and brackets, or two pairs, or a setting among words."""
    depth, outside, done = 0, "", 0
    for lexeme in _LEXEME.finditer(text):
        outside += (text[done : lexeme.start()] if depth <= 0 else "") + " . "
        depth += (lexeme[0] in "([{") - (lexeme[0] in ")]}")
        done = lexeme.end()
        if lexeme[0] in ('"""', "'''"):
            depth = len(text)
    outside += text[done:] if depth <= 0 else ""
    words = (word.rstrip(".:!?") for word in outside.split())
    plain = "".join("w" if word.isidentifier() and not keyword.iskeyword(word) else " " for word in words)
    is_a_lead_in = _KEYWORD_AND_WORDS.fullmatch(text) is not None and not try_parse(f"{text} pass")
    return "www" in plain or plain.count("ww") > 1 or is_a_lead_in or _SETTING_IN_WORDS.fullmatch(text) is not None


def _end_of_statement(lines: list[str], index: int, across_gaps: bool) -> int | None:
    """The index after the line on which every bracket and string opened at `index` has been closed."""
    depth = 0
    quotes = ""
    for number in range(index, len(lines)):
        line, position, continued = lines[number], 0, False
        if not (line.strip() or quotes or across_gaps):
            return number
        while found := (re.compile(rf"\\.|{quotes}") if quotes else _LEXEME).search(line, position):
            position, lexeme = found.end(), found[0]
            if lexeme in ('"""', "'''"):
                quotes = "" if quotes else lexeme
            elif not quotes:
                depth += (lexeme in "([{") - (lexeme in ")]}")
                continued = lexeme == "\\"
        if depth <= 0 and not quotes and not continued:
            return number + 1
    return None if across_gaps or quotes else len(lines)
