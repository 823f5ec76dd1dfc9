"""A line that starts a script: with `python`, with torchrun, or with the launcher before it."""

import re
import shlex

from msgspec import Struct

from harness.repro.wording import sets_code_aside

MOST_RANKS = 16
_LINE = re.compile(
    r"""\b(torchrun|torch\.distributed\.(?:run|launch))((?: +[^\s`"]+){0,30}?) +([\w./-]+\.py)\b([^`\n]{0,500})"""
)
_PROSE_OPTION = re.compile(r"\btorchrun\b[^`\n]{0,200}?--nproc[-_]per[-_]node[= ]\w+")
_PYTHON_LINE = re.compile(r"[\s$>`#]*(?:\w+=\S+ +)*python[\d.]* +[\w./-]+\.py +([^`\n]{1,500})")


class Launch(Struct, frozen=True):
    ranks: int
    args: tuple[str, ...] = ()  # "{rank}" in one stands for each process's own


def launch_of(launcher: str, options: str, args: tuple[str, ...] = ()) -> Launch:
    """All the ranks of all the nodes run on this machine. "gpu", "auto" and a shell's variable count as two."""

    def number(option: str) -> int:
        found = re.search(rf"--{option}[= ]+(\S+)", options)
        return 1 if found is None else int(digits[0]) if (digits := re.match(r"\d{1,4}", found[1])) else 2

    passes_rank = launcher.endswith("launch") and not re.search(r"--use[-_]env", options)
    return Launch(number("nproc(?:[-_]per[-_]node)?") * number("nnodes"), ("--local_rank={rank}",) * passes_rank + args)


def launch_in(text: str) -> Launch | None:
    """The first such line of a report, or of a script's comments."""
    text = re.sub(r"\\\n[#\s]*", " ", text)
    for found in _LINE.finditer(text):
        if not found[2] or found[2].lstrip().startswith("-"):
            return launch_of(found[1], found[2], _arguments(found[4]))
    mention = _PROSE_OPTION.search(text)
    return launch_of("torchrun", mention[0]) if mention else None


def arguments_in(text: str) -> tuple[str, ...]:
    """Those of the first line that runs a file with `python`, and is not given as a contrast or a remedy."""
    lead_in = ""
    for line in text.split("\n"):
        if found := _PYTHON_LINE.match(line):
            if not (sets_code_aside(lead_in) or sets_code_aside(line)) and (words := _words(found[1])):
                return words
        elif line.strip() and not line.lstrip().startswith("```"):
            lead_in = line
    return ()


def _arguments(rest: str) -> tuple[str, ...]:
    """Only if they begin with an option: otherwise the sentence has gone on."""
    return _words(rest) if rest.lstrip().startswith("-") else ()


def _words(rest: str) -> tuple[str, ...]:
    """Up to a comment, a redirection or the next command."""
    try:
        return tuple(shlex.split(re.split(r"(?:^|\s)(?:#|\d?>|\||&)", rest)[0]))
    except ValueError:
        return ()
