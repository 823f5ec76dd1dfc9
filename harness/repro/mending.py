"""Undoes what forums and habits do to code: curly quotes, HTML entities, shell prompts, and code among words."""

import ast
import html
import itertools
import re
import shlex
from collections.abc import Container

from harness.repro import names
from harness.repro.interactive import echo_last
from harness.repro.pasted import OUTPUT_BEGINS, VALUE, looks_like_code
from harness.repro.syntax import dedent, line_ranges, try_parse
from harness.repro.wording import USES_TORCH

NARROWEST_TERMINAL = 79
MOST_SPANS = 20  # of inline code, in a script that is put together from sentences

PYTHON_DASH_C = re.compile(r"""(?s)\bpython[\d.]* (?:-\w+ )*-c ((?:"(?:\\.|[^"\\])*"|'[^']*')+)""")

_STRING_OR_CURLY = re.compile(r"""(?<![“‘])"[^"\n“”]*"|(?<!\w)[rbf]?'[^'\n‘’]*'|([“”„‘’])""")  # noqa: RUF001
_STRING_OR_ENTITY = re.compile(r""""[^"\n]*"|(?<!\w)[rbf]?'[^'\n]*'|(&(?:gt|lt|amp|quot|apos|nbsp|#\d{2,3}|#x\w\w);)""")
_QUOTES_FOR_A_FENCE = re.compile(r"(?ms)^[ \t]*'''[Pp]y(?:thon)?[ \t#]*(\n(?:(?!''').)*)'''[ \t]*$")
_TOO_FEW_BACKTICKS = re.compile(r"(?m)^(``?) *(\n[^`]+\n)\1 *$")
_ABOUT_THE_BUILD = re.compile(r"torch\.(__\w+__|version\.|backends\.|cuda\.)")
_OTHER_PROMPT = re.compile(r"(\s*)(\$|>>?) (.*)")
_STEP = re.compile(r"\s*(?:\d{1,2}[.)]|(?P<bullet>[-*+])) +(?P<rest>\S.*)")
SPAN = re.compile(r"`+([^`]+)`+")
_PLAIN_ASSIGNMENT = re.compile(r" *([A-Za-z_]\w*) ?= ?([^=\s][^;#]{0,200}?) *")
_LABELLED = re.compile(r"^\W*\w+(?: \w+)?: +((?:torch|nn|F)\..*)")
_BACKTICKS = re.compile(r"^( *)`+|`{1,3} *$")
_BOLD_LINE = re.compile(r"^( *)\*\*(\w.*)\*\*$")
_EQUATION = re.compile(r"^([\w.]+\([^#]*\)) = ((?:tensor)?[-\d(\[][^#]*?) *(?:#|$)")
_OLD_PRINT = re.compile(r"""^( *)print +((?=[\w"'])(?:"[^"]*"|'[^']*'|[^#"'])*)""")
_INSTRUCTION = re.compile(
    r"(?i)((then|now|and|first|finally),? )?(run|call|do|execute|type|try|create|make|define|set)"
)


def plain_characters(line: str) -> str:
    """The line with straight quotes and no entities, but for what its strings hold."""

    def unescape(found: re.Match[str]) -> str:
        character = html.unescape(found[1] or "").replace("\xa0", " ")
        return character if character and character.isprintable() else found[0]

    def straighten(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        return '"' if found[1] in "“”„" else "'"

    return _STRING_OR_CURLY.sub(straighten, _STRING_OR_ENTITY.sub(unescape, line))


def with_true_fences(lines: list[str], changes: list[str]) -> list[str]:
    """For quotes or lone backticks that were typed for a fence. Only a language's name tells quotes from a string."""
    text, count = _QUOTES_FOR_A_FENCE.subn(r"```python\1```", "\n".join(lines))
    if count:
        changes.append("Took the quotes around a block of Python for a fence.")
    if "```" not in text:
        text = _TOO_FEW_BACKTICKS.sub(r"```\2```", text)
    return text.split("\n")


def with_python_prompts(lines: list[str], signs: tuple[str, ...], changes: list[str]) -> list[str]:
    """The lines with `>>>` where one of these signs stands before Python."""
    mended = list(lines)
    known: set[str] = set()
    for index, line in enumerate(lines):
        prompt = _OTHER_PROMPT.fullmatch(line)
        if prompt and prompt[2] in signs and _is_typed_python(prompt[3], known):
            mended[index] = f"{prompt[1]}>>> {prompt[3]}"
            known.update(re.findall(r"\w+", prompt[3]))
            changes.append(f"Took '{prompt[2]}' before Python for a prompt.")
    return mended


def _is_typed_python(text: str, known: set[str]) -> bool:
    if re.match(r"[A-Z_\d]+=\S|for \w+ in .*; do|if \[", text) or VALUE.match(text):
        return False
    uses_known = known.intersection(re.findall(r"\w+", text)[:1]) and (try_parse(text.strip()) or text[0] == " ")
    return looks_like_code(text.strip()) or bool(uses_known)


def code_in_steps(lines: list[str], verbatim: Container[int], *, alone: bool) -> dict[int, str]:
    """By line, the code in the items of lists. An item may go on below with another statement in backticks."""
    steps: dict[int, str] = {}
    for number, line in enumerate(lines):
        if number in verbatim:
            continue
        span = SPAN.fullmatch(line.strip())
        if span and number - 1 in steps and try_parse(steps[number - 1]) and looks_like_code(span[1]):
            steps[number] = span[1]
        elif code := _step_code(line, alone=alone):
            steps[number] = code
    return steps


def _step_code(line: str, *, alone: bool) -> str:
    """The code in an item of a list, or nothing. With `alone`, only if the item is that code and no more."""
    step = _STEP.fullmatch(line.rstrip())
    if step is None:
        return ""
    rest, comment = _split_comment(step["rest"])
    spans = [given_to_python(span) or span for span in SPAN.findall(rest)]
    spans = [span for span in spans if looks_like_code(span.strip())]
    words = SPAN.sub("", rest).strip(" .,;:")
    if step["bullet"] and (alone or words):
        return ""
    if "`" not in rest:
        goes_on = not alone and rest.endswith((",", "(", "["))  # on the lines below, which are read with it
        return rest + comment if looks_like_code(rest) and (goes_on or try_parse(rest)) else ""
    introduced = rest.startswith("`") or _INSTRUCTION.match(rest) or re.match(r"[^`]*: *`", rest)
    is_statement = any(re.match(r"(import|from) |[\w, ]+ = |print\(", span) for span in spans)
    if words and not (_INSTRUCTION.match(rest) if alone else introduced or is_statement):
        return ""
    return "; ".join(spans) + comment if spans else ""


def _split_comment(step: str) -> tuple[str, str]:
    """A `#` inside backticks is a part of what they hold."""
    before, mark, comment = step.partition(" # ")
    return (step, "") if before.count("`") % 2 else (before.rstrip(), mark + comment)


def given_to_python(text: str) -> str:
    """The code that a command gives to `python -c`. Nothing if it only asks for the release."""
    command = PYTHON_DASH_C.search(text)
    code = shlex.split(command[1])[0] if command else ""
    only_asks = "__version__" in code and all(map(_ABOUT_THE_BUILD.match, re.findall(r"\btorch\.[\w.]+", code)))
    return "" if only_asks else code


def code_in_prose(lines: list[str], verbatim: Container[int]) -> dict[int, str]:
    """By line, the code in backticks or after a label that can run as it stands, for a report that has no other."""
    found: dict[int, str] = {}
    script = ""
    for number, line in enumerate(lines):
        spans = [] if number in verbatim or line.startswith("#") else SPAN.findall(line) or _LABELLED.findall(line)
        for span in map(str.strip, spans[:MOST_SPANS]):
            tree = try_parse(span) if span not in script.split("\n") and script.count("\n") < MOST_SPANS else None
            if tree and _is_whole(tree, stands_alone=SPAN.fullmatch(line.strip()) is not None):
                joined = try_parse(f"{script}{span}\n")
                if joined and not names.unknown(joined):
                    script += f"{span}\n"
                    found[number] = "; ".join(filter(None, [found.get(number), *echo_last([span])]))
    return found if USES_TORCH.search(script) else {}


def values_in_prose(lines: list[str], verbatim: Container[int], code: list[str]) -> dict[int, str]:
    """By line, each `name = value` in backticks that the code lacks. It must come first, and be the name's only one."""
    given: dict[str, dict[str, int]] = {}
    for number, line in enumerate(lines):
        for span in [] if number in verbatim or code[number] else SPAN.findall(line):
            if found := _PLAIN_ASSIGNMENT.fullmatch(span):
                given.setdefault(found[1], {}).setdefault(f"{found[1]} = {found[2]}", number)
    tree = try_parse("\n".join(code)) if given else None  # most reports are spared a pass of pyflakes
    if tree is None:
        return {}
    first_uses = {use.id: use.lineno - 1 for use in reversed(names.unknown(tree))}
    taken: dict[int, str] = {}
    for name, values in given.items():
        statement, number = next(iter(values.items()))
        is_wanted = name in first_uses and number < first_uses[name] and len(values) == 1
        if is_wanted and (parsed := try_parse(statement)) and not names.unknown(parsed):
            taken[number] = "; ".join(filter(None, [taken.get(number), statement]))
    return taken


def _is_whole(tree: ast.Module, *, stands_alone: bool) -> bool:
    """In a sentence, `torch.median()` and `torch.eye(...)` only name a function."""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    is_simple = not any(hasattr(node, "body") for node in tree.body)
    is_elided = any(isinstance(node, ast.Constant) and node.value is ... for call in calls for node in call.args)
    return is_simple and not is_elided and any(stands_alone or call.args or call.keywords for call in calls)


def without_preamble(code: list[str], changes: list[str]) -> list[str]:
    """A formula in prose can look like code. It is none of a whole script that only begins below it, at its imports."""
    start = next((index for index, line in enumerate(code) if line.startswith(("import ", "from "))), 0)
    preamble = {index: line for index, line in enumerate(code[:start]) if line.partition("#")[0].strip()}
    above = "\n".join(preamble.values())
    if try_parse(above) or USES_TORCH.search(above):
        return code
    script = try_parse("\n".join(code[start:]))
    if script is None or names.unknown(script):
        return code
    numbers = line_ranges(index + 1 for index in preamble)
    changes.append(f"Left out {numbers}: like code, but not Python, and above a script that is whole without it.")
    return ["" if index in preamble else line for index, line in enumerate(code)]


def without_slips(lines: list[str], changes: list[str]) -> list[str]:
    """Mends a block where one or two kinds of slip are all that keeps it from parsing."""
    if try_parse("\n".join(dedent(lines))):
        return lines
    once = _mendings(lines)
    singles = (([change], mended) for change, mended in once.items())
    pairs = (([first, second], mended) for first in once for second, mended in _mendings(once[first]).items())
    for made, mended in itertools.chain(singles, pairs):
        if try_parse("\n".join(dedent(mended))):
            changes += made
            return mended
    return lines


def _mendings(lines: list[str]) -> dict[str, list[str]]:
    """Each that would change the lines, by the words for it."""
    mendings = {
        "Removed a stray space before a line of code.": [re.sub(r"^ (?=\S)", "", line) for line in lines],
        "Removed the indentation that every line but the first had.": lines[:1] + dedent(lines[1:]),
        "Removed indentation that no statement calls for.": _flush_left(lines),
        "Removed Markdown's marks from a line of code.": [_without_emphasis(line) for line in lines],
        "Took `call = value` for a call and what it gives.": [
            _EQUATION.sub(r"\1  # gives \2 ", line) for line in lines
        ],
        "Closed the bracket that the last line leaves open.": _with_last_bracket(lines),
        "Closed the string of output that the block leaves open.": _with_last_quotes(lines),
        "Joined a line that the terminal had broken.": with_whole_words(lines),
        "Put brackets into Python 2's print.": [_OLD_PRINT.sub(r"\1print(\2)", line) for line in lines],
    }
    return {change: mended for change, mended in mendings.items() if mended != lines}


def with_whole_words(lines: list[str]) -> list[str]:
    """A terminal breaks a long call at its edge, even within a word. Two words in a row are never Python there."""
    joined = list(lines)
    for index, (line, below) in reversed(list(enumerate(itertools.pairwise(lines)))):
        is_open = len(line) >= NARROWEST_TERMINAL and line.count("(") > line.count(")") and "#" not in line
        if is_open and re.fullmatch(r"\w\w", line[-1] + below[:1]):
            joined[index : index + 2] = line + joined[index + 1], ""
    return joined


def _without_emphasis(line: str) -> str:
    """A fence may be a backtick short, and a reporter may set the failing line in bold."""
    return _BOLD_LINE.sub(r"\1\2", _BACKTICKS.sub(r"\1", line))


def _flush_left(lines: list[str]) -> list[str]:
    """Only where no line opens a body or a long string, so that indentation can mean nothing."""
    opens = any(line.partition("#")[0].rstrip().endswith(":") or '"""' in line or "'''" in line for line in lines)
    return lines if opens else [line.lstrip() for line in lines]


def _with_last_bracket(lines: list[str]) -> list[str]:
    """Only a call on one line that ends in a bracket: any other may have lost more than that."""
    last = max((index for index, line in enumerate(lines) if line.strip()), default=0)
    line = lines[last].rstrip()
    if not (line.endswith((")", "]")) and try_parse(f"{line.strip()})")):
        return lines
    return [*lines[:last], f"{line})", *lines[last + 1 :]]


def _with_last_quotes(lines: list[str]) -> list[str]:
    """Only where the string opens on output: any other may hold code."""
    _, *strings = re.split(r"""(?m)^ *("{3}|'{3})""", "\n".join(lines))
    held = strings[-1].strip() if strings else ""
    if not (OUTPUT_BEGINS.match(held) or VALUE.match(held)):
        return lines
    return [*lines[:-1], f"{lines[-1]} {strings[-2]}"]
