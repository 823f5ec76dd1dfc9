"""Tells by the words around a block, or by the code before it, that it is what a run printed."""

import re
from collections.abc import Iterator

from harness.repro.blocks import Block
from harness.repro.pasted import BARE_TENSOR, looks_like_code
from harness.repro.syntax import try_parse

_MOST_LOOKED_BACK = 5  # blocks
_PRINTED_LABEL = re.compile(r"""print\(f?["']([^"'{%\n]{3,80}[:=])""")
_OUTPUT_LABEL = re.compile(r"(?i)\W*(\w+ )?(outputs?|results?|prints)( is)?\W*")
_ANNOUNCES_OUTPUT = re.compile(
    r"(?i)\W*((here|this|below) (is|are)|I (get|got)) (\w+ ){1,2}(outputs?|results?)\W*"
    r"|\W*(the |its )?(\w+ )?(outputs?|results?)( is| are)?( as follows| below| like this| looks? like( this)?)?\W*"
)
_OUTPUT_HEADING = re.compile(rf"{_OUTPUT_LABEL.pattern}((for|of|on|from|with) [\w .]+\W*)?")
_LOG_HEADING = re.compile(r"(?i)\W*(error logs?|versions?|environment)\W*")
EXPECTED_LABEL = re.compile(r"(?i)\W*(expected( \w+)?|(correct|desired) (results?|outputs?|behaviou?r))\W*")


def without_output(lines: list[str]) -> Iterator[str]:
    """Blanks all that stands under a heading such as "Output", "Error logs" or "Expected behavior"."""
    is_output = has_script = False
    for line in lines:
        if re.match(r"#{2,} ", line):
            is_output = any(heading.fullmatch(line) for heading in (_OUTPUT_HEADING, _LOG_HEADING, EXPECTED_LABEL))
        if not has_script and line.startswith(("import torch", "from torch")):
            is_output = False  # the report's only code was pasted into the wrong field of the form
        has_script = has_script or (not is_output and looks_like_code(line.strip()))
        yield "" if is_output else line


def is_labelled_output(earlier: list[Block], lead_in: str, text: str) -> bool:
    """Under "Output", a call that parses may still be the code that gives it, unless the block before does that."""
    if not earlier:
        return False
    if not _OUTPUT_LABEL.fullmatch(lead_in):
        return bool("print(" in earlier[-1].text and _ANNOUNCES_OUTPUT.fullmatch(lead_in) and not try_parse(text))
    follows_a_print = "print(" in earlier[-1].text and "print(" not in text
    return follows_a_print or not ("(" in text and not BARE_TENSOR.search(text) and try_parse(text))


def is_printed_by(earlier: list[Block], text: str) -> bool:
    """It opens with a print's label, its first two words or its one word, or with what f"{total=}" prints."""
    name, words = re.match(r"([^\s=]{1,80})=", text), re.match(r"\w+:? \w+", text)
    marks = [f"{{{name[1]}="] if name else []
    if word := re.match(r"(\w+) *\n", text):
        marks += [f'print("{word[1]}")', f"print('{word[1]}')"]
    if words and not try_parse(text):
        marks += [f"print({opening}{words[0]}" for opening in ('"', "'", 'f"', "f'")]
    code = "\n".join(block.text for block in earlier[-_MOST_LOOKED_BACK:])
    has_a_label = text.startswith(tuple(_PRINTED_LABEL.findall(code))) and not try_parse(text)
    return has_a_label or any(mark in code for mark in marks)
