"""Sessions of Python's REPL, its debugger and IPython, as scripts."""

import ast
import re
from dataclasses import dataclass, field

from harness.repro.interactive import echo_all, echo_last, without_magics
from harness.repro.mending import NARROWEST_TERMINAL, with_whole_words
from harness.repro.pasted import OUTPUT_BEGINS, VALUE, is_pasted_value, sift
from harness.repro.printed import DEBUGGER_PROMPT, IPYTHON_PROMPT, whole_values
from harness.repro.syntax import dedent, indent_of, try_parse, without_docstrings

_PROMPT = re.compile(rf"\s*(?:>>>(?!>)|(?P<ipython>{IPYTHON_PROMPT})) ?")
_CONTINUATION = re.compile(r"\s*\.{3,}(?:: ?| |$|(?=\t))")
_GOES_ON = re.compile(r"(else|elif|except|finally)\b|[)\]}]|$")
_DEBUGGER_COMMAND = re.compile(
    r"([a-dhlnqrsuw]|args|break|bt|cont(inue)?|down|help|list|ll|next|return|step|until|up|where)( +[\w./:, ]*)?"
)
_TYPING_MISTAKE = re.compile(r"\s*(SyntaxError|IndentationError|NameError: name '(?P<name>\w+)')")


@dataclass
class _Entry:
    """What was typed at one prompt, and what came back."""

    ipython: bool
    width: int
    source: list[str]
    output: list[str] = field(default_factory=list)


def is_transcript(lines: list[str]) -> bool:
    """Whether code is typed at prompts here. Some people write `>>>` before output, as an arrow."""
    outside_docstrings = without_docstrings("\n".join(lines)).split("\n")
    prompts = filter(None, map(_PROMPT.match, outside_docstrings))
    return any(prompt["ipython"] or not _is_output(prompt.string[prompt.end() :].strip()) for prompt in prompts)


def without_debugger(lines: list[str]) -> list[str]:
    """The lines with `>>>` for a debugger's prompts, and without its own commands."""
    plain = list(lines)
    for index, line in enumerate(lines):
        if prompt := DEBUGGER_PROMPT.match(line):
            typed = line[prompt.end() :].strip()
            plain[index] = ">>> " + ("" if _DEBUGGER_COMMAND.fullmatch(typed) else re.sub(r"^(pp? +|!)", "", typed))
    return plain


def _is_output(text: str) -> bool:
    match tree.body if (tree := try_parse(text)) else None:
        case [ast.Expr(value=value)] if is_pasted_value(value):
            return True
    return not text or bool(OUTPUT_BEGINS.match(text) or (tree is None and VALUE.match(text)))


def from_transcript(lines: list[str], changes: list[str], known: set[str]) -> list[str]:
    """The same lines without their prompts, blank where they held output."""
    start = next(index for index, line in enumerate(lines) if _PROMPT.match(line))
    script = sift(lines[:start], changes, known) if start else []
    entries = _entries(lines[start:])
    for entry in entries:
        if entry is not entries[-1] and _was_mistyped(entry):
            changes.append(f"Left out '{entry.source[0].strip()[:60]}', which the session shows to be mistyped.")
            code = []
        elif (name := "".join(entry.source).strip()) not in known and (tensor := _tensor_shown(entry)):
            changes.append(f"Gave {name} the value that the session prints for it, since no code defines it.")
            code = [f"{name} = {tensor}; displayhook({name})"]
        else:
            code = _code(entry, changes, known)
        script += code + [""] * (len(entry.source) + len(entry.output) - len(code))
        known.update(re.findall(r"\w+", " ".join(code)))
    return script


def _entries(lines: list[str]) -> list[_Entry]:
    entries: list[_Entry] = []
    for line in lines:
        open_entry = entries[-1] if entries and not entries[-1].output else None
        if prompt := _PROMPT.match(line):
            text = line[prompt.end() :]
            if open_entry and not prompt["ipython"] and _continues(open_entry.source, text):
                open_entry.source.append(text)
            else:
                entries.append(_Entry(bool(prompt["ipython"]), prompt.end(), [text]))
        elif open_entry and (dots := _CONTINUATION.match(line)):
            open_entry.source.append(line[dots.end() :])
        elif open_entry and open_entry.ipython and line.startswith(" " * open_entry.width):
            open_entry.source.append(line[open_entry.width :])
        else:
            entries[-1].output.append(line)
    return entries


def _continues(source: list[str], text: str) -> bool:
    """PyTorch's docs, and those who copy them, put `>>>` before every line of a block."""
    deeper = len(indent_of(text)) > len(indent_of(source[0]))
    return bool(source[0].strip()) and (deeper or source[-1].startswith("@") or bool(_GOES_ON.match(text.strip())))


def _was_mistyped(entry: _Entry) -> bool:
    """A session goes on after a slip of the fingers, where a script would stop."""
    mistakes = filter(None, map(_TYPING_MISTAKE.match, entry.output))
    words = re.findall(r"\w+", " ".join(entry.source))
    return any(mistake["name"] is None or mistake["name"] in words for mistake in mistakes)


def _tensor_shown(entry: _Entry) -> str:
    """For an entry that is only a name: its tensor, if the repr is code that makes the same one."""
    shown = re.sub(r"^Out ?\[\d+\]:", "", "\n".join(entry.output).strip()).strip()
    tensor = " ".join(whole_values(shown)[0].split())
    is_whole = tensor.startswith("tensor(") and "..." not in tensor and try_parse(tensor)
    is_plain = {"dtype", "requires_grad"}.issuperset(re.findall(r"(\w+)=", tensor))
    return tensor if is_whole and is_plain and "".join(entry.source).strip().isidentifier() else ""


def _code(entry: _Entry, changes: list[str], known: set[str]) -> list[str]:
    source = without_magics(dedent(_unwrapped(entry, changes)), changes)
    text = "\n".join(source).strip()
    if re.fullmatch(r"(exit|quit)(\(\))?", text) or (len(source) == 1 and text and _is_output(text)):
        return []
    if try_parse(text) is None or (entry.ipython and not entry.source[0].strip()):
        # Its other lines were pasted without their prompts.
        typed = with_whole_words(source + entry.output)
        changes += ["Joined a line that the terminal had broken."] * (typed != source + entry.output)
        source = sift(typed, changes, known, strict=not any(entry.output))
    output = "\n".join(entry.output)
    if "Traceback" in output and not re.search(r"repr|_str|format", output):
        # The report is about the exception. Printing the value would only read back what a simulator never computed.
        return source
    return echo_last(source) if entry.ipython else echo_all(source)


def _unwrapped(entry: _Entry, changes: list[str]) -> list[str]:
    """IPython breaks a line at the terminal's edge, even within a word, and puts a prompt before the rest."""
    widest = max(map(len, entry.source))
    if not entry.ipython or widest + entry.width < NARROWEST_TERMINAL or try_parse("\n".join(dedent(entry.source))):
        return entry.source
    lines = list(entry.source)
    for index in reversed(range(len(lines) - 1)):
        if len(entry.source[index]) == widest:
            lines[index : index + 2] = lines[index] + lines[index + 1], ""
    if not try_parse("\n".join(dedent(lines))):
        return entry.source
    changes.append("Joined a line that the terminal had broken.")
    return lines
