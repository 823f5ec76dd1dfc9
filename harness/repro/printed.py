"""Recognises what Python prints: values, the last line of a traceback, warnings, and a shell's word of a crash."""

import ast
import re
from collections.abc import Iterator

from harness.knowledge.messages import LOG_STAMP, ODD_ERROR_NAME
from harness.repro.syntax import dotted
from harness.repro.wording import CRASH

ERROR_NAME = r"(?:[a-z_]\w*\.){0,6}(?:_?[A-Z]\w*)?(?:Error|Exception)"
CHAINED = re.compile(r"During handling of the above|The above exception was the direct cause")
# The head of a frame: Python's, and then those of IPython's several versions.
FRAME = re.compile(
    r'File ".*", line \d|(<ipython-input-[\w-]+>|\S*[/\\]\w+\.py) in [\w<]|Cell In ?\[\d+\], line \d'
    r"|(File \S+:\d+|Input In \[\d+\]), in [\w<]"
)
TRACEBACK = re.compile(rf"Traceback \(most recent|^(?:{FRAME.pattern})")
IPYTHON_PROMPT = r"(?:In ?|n )\[[\d *]*\]:"  # a selection often misses the first letter
DEBUGGER_PROMPT = re.compile(r"\s*(\(Pdb\+*\)|ipdb>)(?= |$)")
SCRIPT_MARKER = "<--- HERE"  # under the source that TorchScript quotes in an error

_PREFIX = re.compile(
    rf"^(?:\[rank\d+\]: ?|E {{3,}}|(?:>+|[-=]+>) ?|: |\*{{3}} (?=\w+: )|Out ?\[\d+\]: ?|E{LOG_STAMP})+"
)
_EXCEPTION = re.compile(
    rf"{ERROR_NAME}(?::(?: |$)|$)|{ODD_ERROR_NAME}:(?: |$)|(?:[a-z_]+\.){{1,6}}[A-Z]\w+(?<!Warning): |StopIteration\b"
)
_LAST_OF_TRACEBACK = re.compile(r"(?:\w+\.)*[A-Z][a-z]+[A-Z]?\w*(?:: |:?$)")
_WARNING = re.compile(r"(?:^|:\d+: |\] )(\w+Warning: \S.*|Warning: \S.*)")
_CRASH_LINE = re.compile(
    r"Aborted\b|Abort trap|terminate called|Fatal Python error|(free|malloc)\(\): |.{0,60}\d +(abort|Aborted)\b"
    r"|\S+\(\d+,0x\w+\) malloc: |libc\+\+abi\S*: terminating|\S+:\d+: .*: Assertion [`'].*' failed"
    r"|Process finished with exit code (13[4569]\b|-\d+ \(0xC0)"  # PyCharm's, for a signal or a fault on Windows
)
_OPEN_A_CRASH = ("terminate called", "libc++abi", "Process finished")
_SIGNALS = {
    "Segmentation fault": r"(?i)seg|access violation|0xC0000005",
    "Floating point exception": r"(?i)floating|FPE|0xC0000094",
    "Bus error": r"(?i)bus",
    "Illegal instruction": r"(?i)illegal|SIGILL",
    "Aborted": r"(?i)abort|ABRT|\bIOT\b|terminat(e called|ing)|free|malloc",
}
# What follows "torch." in a repr: a class, a dtype, a layout and the like, and never a function's bare name.
_IN_TORCH = (
    r"[\w.]*\b[A-Z]\w*|[\w.]+(?=\()|return_types\.\w+|(?:q?u?int|b?float|complex|bits)(?:\d\w*)?"
    r"|c?half|c?double|cfloat|bool|long|short|inf|nan"
    r"|strided|jagged|_mkldnn|sparse_\w{3}|\w+_format|channels_last\w*|per_\w+"
)
_REPR_WORDS = re.compile(
    rf"""(?x)\b\w+=(?:<\w+>|[\w.]+|'[^']*')? | <class\ '[\w.]+'> | \btorch\.(?:{_IN_TORCH})\b
    | \b(?:cuda|cpu|meta)(?::\d)?(?=')
    | \b(?:tensor|array|device|nested_tensor|np\.\w+)(?=\() | \b(?:nan|[iI]nf|True|False|None)j?\b
    | \d[\d.]*(?:e[-+]?\d+)?j?"""
)
_CALL = re.compile(r"\btorch\.(?!device\(|tensor\()[a-z_]+\(")
_REPR_OPENS = re.compile(r"\b(?:tensor|torch\.Size|array)\(")
_WORD = re.compile(r"[^\W\d]+")


def without_prefix(line: str) -> str:
    """The line without what a launcher, pytest, IPython, pdb, Org mode, torch's log or a quotation put before it."""
    return _PREFIX.sub("", line.strip())


def as_in_a_traceback(line: str) -> str:
    """For an error printed as `got ValueError('no such size')`, by PyCharm, or by VS Code (its message comes next)."""
    if found := re.match(rf"\{{({ERROR_NAME})\}}", line):
        return f"{found[1]}: {line[found.end() :]}"
    if found := re.match(rf"Exception has occurred: ({ERROR_NAME}|{ODD_ERROR_NAME})\b", line):
        return f"{found[1]}:"
    found = re.match(rf"""(?:[\w:]+ ){{0,3}}({ERROR_NAME})\((['"])(.+?)(?:\\n|\2,?\)|$)""", line)
    return f"{found[1]}: {found[3]}" if found and not line.startswith(("raise ", "return ")) else line


def is_exception(text: str, ends_a_traceback: bool) -> bool:
    if ends_a_traceback and _LAST_OF_TRACEBACK.match(text) and not _WARNING.match(text):
        return ": " in text or bool(re.fullmatch(r"[\w.]*[a-z][A-Z]\w+:?", text))
    if "ASSERT FAILED at" in text and "please report a bug" in text and not re.search(r"`|Error: ", text):
        return True  # its class was cut off
    return bool(_EXCEPTION.match(text)) and text.rstrip(":") not in ("Error", "Exception")


def raise_in_heading(text: str) -> list[str]:
    """IPython names the error above its traceback, which tells as much as a quoted `raise`."""
    found = re.match(rf"({ERROR_NAME}|{ODD_ERROR_NAME}) +Traceback", text)
    return [f"raise {found[1]}"] if found else []


def raised_by(quoted: list[str]) -> str:
    """The class of error that a traceback with these lines of code ends in: the outermost `raise` has the last word."""
    for line in quoted:
        if found := re.match(rf"raise ({ERROR_NAME}|{ODD_ERROR_NAME})\b", line):
            return found[1]
    return "AssertionError" if quoted and quoted[-1].startswith("assert ") else ""


def warning_in(text: str) -> str:
    found = _WARNING.search(text)
    return re.sub(r" *\((Triggered internally|function ).*", "", found[1]) if found else ""


def is_crash(text: str) -> bool:
    return bool(CRASH.search(text) or _CRASH_LINE.match(text))


def is_no_sentence(crash: str) -> bool:
    """Whether a line that tells of a crash is the machine's own, even outside a block."""
    return len(crash.split()) <= 2 or "(core" in crash or crash.startswith(_OPEN_A_CRASH)


def crash_name(words: str) -> str:
    words = re.sub(r"\S+\.py\b", "", words)  # a shell repeats the command, and a script may be named for any crash
    return next((name for name, pattern in _SIGNALS.items() if re.search(pattern, words)), "Crash")


def words_of_strings(tree: ast.Module) -> set[str]:
    """The words that a script could print of its own."""
    strings = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return set(_WORD.findall(" ".join(strings)))


def labels_printed(tree: ast.Module) -> set[str]:
    """The texts such as "Result:" with which the script's prints begin."""
    firsts = (
        node.args[0].values[:1] if isinstance(node.args[0], ast.JoinedStr) else node.args[:1]
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and dotted(node.func) == "print" and node.args
    )
    texts = (str(node.value).strip() for first in firsts for node in first if isinstance(node, ast.Constant))
    return {text for text in texts if text.endswith(":")}


def is_value(text: str, words: set[str]) -> bool:
    """Whether a line is made only of reprs, and of these words."""
    rest, values = _REPR_WORDS.subn(" ", text)
    if _CALL.search(text) and "torch" not in words:  # a sum that is worked out by hand
        return False
    if re.match(r"\w+ ?= ?torch\.tensor\(", text):  # code
        return False
    if re.search(r"\d\.\d+\.\d|^\d+[.)] |0x[\da-f]{6}|[~≈] ?\d", text) or not words.issuperset(_WORD.findall(rest)):
        return False
    return values > 0 or text in ("[]", "()", "{}", "...,") or (text[:1] in "'\"[(" and bool(_WORD.search(rest)))


def values_in(phrase: str) -> Iterator[tuple[int, int]]:
    """Where a comment or a sentence spells out values: each repr, and a plain literal that ends a clause."""
    position = 0
    opening = re.compile(
        rf"(?<![\w.])(?:{_REPR_OPENS.pattern}|[(\[]|(?:-?(?:\d[\d.]*(?:e-?\d+)?|inf)|nan|True|False|None|torch\.[a-z]+\d*)"
        r"(?=`|$|[,;] | +(?:instead|but|rather|\(|#)))"
    )
    while found := opening.search(phrase, position):
        position = _closing(phrase, found.end()) if found[0].endswith(("(", "[")) else found.end()
        if position > len(phrase):
            return
        if is_value(phrase[found.start() : position], set()):
            yield found.start(), position


def _closing(text: str, start: int) -> int:
    depth = 1
    for index in range(start, len(text)):
        depth += (text[index] in "([") - (text[index] in ")]")
        if not depth:
            return index + 1
    return len(text) + 1


def form(value: str) -> tuple[str, ...]:
    """What two prints of one expression have in common, whatever the value."""
    plain = re.sub(r"\b(nan|inf|True|False)\b|\de[-+]?\d|(?<=torch\.)[a-z]+\d*|, dtype=[\w.]+", "", value)
    return (value[:1] if value[:1] in "([" else "", *_WORD.findall(plain))


def whole_values(pasted: str) -> list[str]:
    """Its lines, with those of one tensor together."""
    values: list[list[str]] = []
    depth = 0
    for line in pasted.split("\n"):
        if depth <= 0:
            values.append([])
        values[-1].append(line)
        depth += line.count("(") - line.count(")")
    return ["\n".join(value) for value in values]
