"""The script in the body of an issue: its blocks of code, joined in order."""

import itertools
import re
import sys
from collections.abc import Iterator
from dataclasses import replace

from markdown_it import MarkdownIt

from harness.repro import announced
from harness.repro.blocks import IMPORTS_TORCH, Block, choose, has_main, is_inert
from harness.repro.diffs import added_lines, adds_a_test
from harness.repro.edits import first_edit
from harness.repro.interactive import echo_last
from harness.repro.mending import (
    PYTHON_DASH_C,
    code_in_prose,
    code_in_steps,
    given_to_python,
    values_in_prose,
    with_python_prompts,
    without_preamble,
    without_slips,
)
from harness.repro.pasted import OUTPUT_BEGINS, VALUE, is_prose, looks_like_code, sift
from harness.repro.printed import DEBUGGER_PROMPT, ERROR_NAME, SCRIPT_MARKER
from harness.repro.report import Report
from harness.repro.syntax import line_ranges, try_parse
from harness.repro.terminals import separate
from harness.repro.told_calls import add_told_calls
from harness.repro.transcript import from_transcript, is_transcript, without_debugger
from harness.repro.wording import LONGEST, is_remedy, sentences, sets_code_aside

# Any other label may be on Python: people mark it as shell, console, text or whatever highlights well.
_OTHER_LANGUAGES = re.compile(r"c|cc|cpp|c\+\+|cu|cuda|cmake|diff|patch|dockerfile|json|ya?ml|toml|ini|mlir|llvm|asm")
_ASIDE_HEADING = re.compile(
    r"(?i)\W*(versions?|environment|system info\w*|error logs?|expected\b.*|expect(ations?)?"
    r"|(\w+ )?alternatives?|(root )?cause|analysis)\W*$"
)
_CODE_AFTER_FENCE = re.compile(r"(\s*`{3,}(?:py\w* +)?) *((?:import |from |>>> |[\w.]+(?:\(| ?= ?))[^`]*)")
_FENCE_AFTER_TEXT = re.compile(r"([^`]*[^`\s>*.-]) *(`{3,}\w*)\s*")
_QUOTED_CODE = re.compile(r"^> ?(?=(\w+ ?= ?)?(torch|nn|F)\.(?!Size|return_types)[\w.]+\()")
_INLINE_MARKS = re.compile(r"^(\s*)(?:`+(?:python\b ?)?|<pre>|<code>)+|(?:`+|</pre>|</code>|<br>)+\s*$")
# It opens in the middle of a frame, of Python's or of IPython's.
_CUT_TRACEBACK = re.compile(r'\s* [^\n]+\n( +[~^]+\s*\n| +File ".*", line \d)|\s*(\d+ .*\n *){0,5}-+> +\d+ \D')
_END_OF_A_TRACEBACK = re.compile(rf" +\S.*\n{ERROR_NAME}: ")  # its last line of code, which is not the script's
_CPP_PROGRAM = re.compile(r"\A\s*#include\b(?s:.*)\bint main\(")


def from_markdown(lines: list[str], changes: list[str]) -> Report:
    text = re.sub(r"(?ms)^ *<!--.*?(-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), "\n".join(lines))
    lines = text.split("\n")
    report = Report(list(lines), [""] * len(lines))
    marked = _blocks(lines)
    report.pastes_output = any(block.is_output and not block.is_foreign for block in marked)
    for block in marked:
        report.verbatim.update(block.numbers)
        if block.is_foreign:
            report.asides.update(block.numbers)
            report.left_out.update(block.numbers)
        for number, line in zip(block.numbers, block.lines, strict=True):
            report.lines[number] = line
    blocks = _with_edit(_with_code(marked, changes), report, changes)
    has_fences = any(block.fenced for block in blocks)
    steps = code_in_steps(lines, report.verbatim, alone=has_fences)
    if has_fences:
        items = [Block([number], [code]) for number, code in steps.items()]
        if not has_main(blocks + items):
            items += _paragraphs_of_code(lines, report.verbatim)
        blocks = sorted(blocks + items, key=lambda block: block.numbers[0])
    else:
        blocks = _as_plain_text(lines, marked, steps, changes)
    if not blocks and (mentions := code_in_prose(lines, report.verbatim)):
        blocks = [Block(list(mentions), list(mentions.values()), fenced=False)]
        changes.append(f"Took the code out of the text at {line_ranges(number + 1 for number in mentions)}.")
        report.in_prose.update(mentions)
    chosen = choose(_without_modules(blocks, report, changes), changes)
    _place(blocks, chosen, report)
    _add_values_from_prose(lines, report, changes)
    add_told_calls(report, changes)
    separate([(block.numbers, block.lead_in) for block in blocks if block in chosen and block.fenced], report, changes)
    if taken := [number + 1 for number in steps if report.code[number]]:
        changes.append(f"Took the code out of the steps at {line_ranges(taken)}.")
    return report


def _as_plain_text(lines: list[str], marked: list[Block], steps: dict[int, str], changes: list[str]) -> list[Block]:
    """Where no fence holds code, Markdown's idea of a block is no guide to where the code begins and ends."""
    tracebacks = (block for block in marked if block.fenced and _CUT_TRACEBACK.match(block.text))
    pasted = {number for block in tracebacks for number in block.numbers}
    bare = [
        "" if number in pasted else steps.get(number) or _without_marks(line)
        for number, line in enumerate(announced.without_output(lines))
    ]
    blocks = _with_code([Block(list(range(len(bare))), bare, fenced=False)], changes)
    return [replace(block, lines=without_slips(without_preamble(block.lines, changes), changes)) for block in blocks]


def _add_values_from_prose(lines: list[str], report: Report, changes: list[str]) -> None:
    for number, code in values_in_prose(lines, report.verbatim, report.code).items():
        report.code[number] = code
        report.in_prose.add(number)
        changes.append(f"Took {code} from the text at line {number + 1}, since the code does not define it.")


def _with_edit(blocks: list[Block], report: Report, changes: list[str]) -> list[Block]:
    """Only where the report's one script is said to work. Otherwise the edit may as well be a remedy."""
    edit = first_edit(report.lines)
    scripts = [block for block in blocks if edit and block.numbers[0] not in edit.lines]
    if edit is None or len(scripts) != 1 or not scripts[0].aside or scripts[0].numbers[0] > edit.lines.start:
        return blocks
    edited = edit.applied_to(scripts[0].lines)
    if edited is None or not try_parse("\n".join(edited)):
        return blocks
    report.asides.update(scripts[0].numbers)  # so that its result before the edit is not taken for the symptom
    report.edit = edit.lines
    changes.append(f"Changed {edit.old} to {edit.new}, as line {edit.lines.start + 1} says of code that works.")
    return [replace(scripts[0], lines=edited)]


def _without_modules(blocks: list[Block], report: Report, changes: list[str]) -> list[Block]:
    """A block that is named as a file, and that another imports by that name, is a file beside the script."""
    imported = {name for block in blocks for name in _imported(block)}
    wanted = imported - sys.stdlib_module_names - {"torch", "numpy", "repro"}
    rest = []
    for block in blocks:
        opening = block.text.strip().partition("\n")[0]
        label = opening if opening.startswith("#") and ".py" in opening else block.lead_in
        name = "".join(re.findall(r"(?<![\w/.])([A-Za-z]\w*)\.py\b", label)[-1:])
        if name in wanted and name not in report.modules and name not in _imported(block) and try_parse(block.text):
            report.modules[name] = f"{block.text}\n"
            changes.append(f"Saved the code at {line_ranges(number + 1 for number in block.numbers)} as {name}.py.")
        else:
            rest.append(block)
    return rest


def _imported(block: Block) -> set[str]:
    return set(re.findall(r"(?m)^ *(?:import|from) (\w+)", block.text))


def _place(blocks: list[Block], chosen: set[Block], report: Report) -> None:
    marks_asides = has_main(chosen)
    for block in blocks:
        numbers = [number for number, line in zip(block.numbers, block.lines, strict=True) if line.strip()]
        if block.aside and marks_asides:
            report.asides.update(numbers)
            report.ends_in_error.update(numbers[-1:] if block.raises else [])
        if block in chosen:
            for number, line in zip(block.numbers, block.lines, strict=True):
                report.code[number] = line or report.code[number]
        elif block.aside or not is_inert(block):
            report.left_out.update(numbers)


def _paragraphs_of_code(lines: list[str], verbatim: set[int]) -> Iterator[Block]:
    """Where the fences only define things, the calls may have slipped outside them."""
    text = ["" if number in verbatim or line.lstrip().startswith("```") else line for number, line in enumerate(lines)]
    for is_text, group in itertools.groupby(range(len(text)), lambda number: bool(text[number].strip())):
        numbers = list(group)
        paragraph = [text[number] for number in numbers]
        if is_text and looks_like_code(paragraph[0]) and try_parse("\n".join(paragraph)):
            yield Block(numbers, paragraph)


def _without_marks(line: str) -> str:
    """A heading is not code, and neither is a sentence that only opens with some."""
    bare = _INLINE_MARKS.sub(lambda marks: marks[1] or "", _QUOTED_CODE.sub("", line))
    return "" if re.match(r"#{2,} ", line) or (line.lstrip().startswith("`") and "`" in bare) else bare


def _blocks(lines: list[str]) -> list[Block]:
    pieces: list[tuple[int, str]] = []
    for number, line in enumerate(lines):
        # A fence that shares its line with code is no fence to Markdown, though it was meant as one.
        glued = _CODE_AFTER_FENCE.fullmatch(line) or _FENCE_AFTER_TEXT.fullmatch(line)
        pieces += [(number, piece) for piece in (glued.groups() if glued else [line])]
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse("\n".join(line for _, line in pieces))
    blocks: list[Block] = []
    heading = lead_in = ""
    labels_python = any(token.info.strip().startswith("py") for token in tokens)
    for previous, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "inline":
            if blocks and not lead_in and _is_approval(token.content):
                blocks[-1].aside = True
            lead_in = " ".join(sentences(token.content[-LONGEST:].replace("\n", " "))[-1:])
            if previous and previous.type == "heading_open":
                heading = token.content[:LONGEST]
        elif token.type in ("fence", "code_block") and token.map:
            fenced = token.type == "fence"
            is_other = _OTHER_LANGUAGES.fullmatch(token.info.strip().lower())
            is_foreign = bool(blocks and _CPP_PROGRAM.search(token.content))
            if adds_a_test(token.content) or is_foreign or not is_other:
                content = token.content.removesuffix("\n").split("\n")
                start = token.map[0] + fenced
                numbers = [number for number, _ in pieces[start : start + len(content)]]
                aside = _heads_an_aside(heading, token.content) or _introduces_an_aside(lead_in, token.content)
                raises = re.search(r"(?i)\b(raises|throws|rejected|refused)\b", lead_in)
                block = Block(numbers, content[: len(numbers)], fenced, bool(aside), bool(aside and raises))
                block.is_output = announced.is_labelled_output(blocks, lead_in, token.content)
                block.is_output |= announced.is_printed_by(blocks, token.content)
                block.is_text = labels_python and token.info.strip() in ("text", "txt") and not try_parse(block.text)
                block.is_output |= is_foreign or bool(blocks and _END_OF_A_TRACEBACK.match(token.content))
                block.lead_in, block.is_foreign = lead_in, is_foreign
                blocks.append(block)
            lead_in = ""
    return blocks


def _heads_an_aside(heading: str, code: str) -> bool:
    is_afterthought = re.fullmatch(r"(?i)\W*additional context\W*", heading) and not IMPORTS_TORCH.search(code)
    return bool(_ASIDE_HEADING.match(heading) or is_remedy(heading) or is_afterthought)


def _introduces_an_aside(sentence: str, code: str) -> bool:
    return sets_code_aside(sentence, code) or announced.EXPECTED_LABEL.fullmatch(sentence) is not None


def _is_approval(paragraph: str) -> bool:
    """Whether the words after a block go on to say that it works."""
    found = re.match(r"(?i:(?:the|this) (?:code |snippet )?above )?(?:works|runs|is fine)\b[^.,;]{0,60}", paragraph)
    return found is not None and sets_code_aside(found[0])


def _with_code(blocks: list[Block], changes: list[str]) -> list[Block]:
    """The blocks that hold code, with only their code."""
    found: list[Block] = []
    known: set[str] = set()
    follows_code = False
    for block in blocks:
        opening = block.text.strip().partition("\n")[0]
        if block.fenced and DEBUGGER_PROMPT.match(opening):  # it is the repro only where there is no other
            block = replace(block, lines=without_debugger(block.lines), aside=True)
        code = replace(block, lines=_code(block, opening, changes, known))
        code.is_command = bool(PYTHON_DASH_C.search(block.text))
        has_code = any(line.strip() and not line.lstrip().startswith("#") for line in code.lines)
        if has_code:
            found.append(code)
        elif follows_code and VALUE.match(opening):
            found[-1].lines = echo_last(found[-1].lines)
        follows_code = has_code
    return found


def _code(block: Block, opening: str, changes: list[str], known: set[str]) -> list[str]:
    text = block.text
    if adds_a_test(text):
        changes.append(f"Took the lines that the patch at line {block.numbers[0] + 1} adds.")
        return added_lines(block.lines)
    first = next((line.strip() for line in block.lines if line.strip()[:1] not in ("", "#")), "")
    signs = ("$", ">", ">>") if block.fenced and first.startswith(">") else ("$",)
    prompted = block.lines if is_transcript(block.lines) else with_python_prompts(block.lines, signs, changes)
    if is_transcript(prompted):
        return from_transcript(prompted, changes, known)
    if IMPORTS_TORCH.search(given := given_to_python(text)) and not try_parse(text):
        code = [""] * PYTHON_DASH_C.split(text)[0].count("\n") + given.split("\n")
        return (code + [""] * len(block.lines))[: len(block.lines)]
    quotes_source = SCRIPT_MARKER in text and is_prose(opening)
    opens_as_output = block.is_output or quotes_source or OUTPUT_BEGINS.match(opening) or _CUT_TRACEBACK.match(text)
    is_output = block.fenced and (opens_as_output or block.is_text) and not IMPORTS_TORCH.search(text)
    code = [] if is_output else sift(without_slips(block.lines, changes), changes, known)
    is_code = [bool(kept) for kept, line in zip(code, block.lines, strict=False) if line.strip()]
    # In a log, the odd line happens to be valid Python.
    is_log = block.fenced and is_code[:1] == [False] and 2 * sum(is_code) <= len(is_code)
    if not is_log or IMPORTS_TORCH.search("\n".join(code)):
        return code or [""] * len(block.lines)
    if numbers := [number + 1 for number, line in zip(block.numbers, code, strict=False) if "(" in line]:
        changes.append(f"Left out {line_ranges(numbers)}: like code, but in the middle of output.")
    return [""] * len(block.lines)
