"""The script in the body of an issue: its blocks of code, joined in order."""

import ast
import itertools
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

from markdown_it import MarkdownIt

from harness.repro import names
from harness.repro.diffs import added_lines, adds_a_test
from harness.repro.edits import first_edit
from harness.repro.interactive import echo_last
from harness.repro.mending import code_in_prose, step_code, values_in_prose, with_python_prompts, without_slips
from harness.repro.pasted import BARE_TENSOR, OUTPUT_BEGINS, VALUE, is_pasted_value, is_prose, looks_like_code, sift
from harness.repro.printed import SCRIPT_MARKER
from harness.repro.reach import Function
from harness.repro.report import Report
from harness.repro.statements import prints
from harness.repro.syntax import line_ranges, try_parse
from harness.repro.terminals import separate
from harness.repro.transcript import from_transcript, is_transcript
from harness.repro.wording import LONGEST, is_remedy, sentences, sets_code_aside, stance

# Any other label may be on Python: people mark it as shell, console, text or whatever highlights well.
_OTHER_LANGUAGES = re.compile(r"c|cc|cpp|c\+\+|cu|cuda|cmake|diff|patch|dockerfile|json|ya?ml|toml|ini|mlir|llvm|asm")
_ASIDE_HEADING = re.compile(
    r"(?i)\W*(versions?|environment|system info\w*|error logs?|expected\b.*"
    r"|(\w+ )?alternatives?|(root )?cause|analysis)\W*$"
)
_CODE_AFTER_FENCE = re.compile(r"(\s*`{3,}(?:py\w* +)?) *((?:import |from |>>> |[\w.]+(?:\(| ?= ?))[^`]*)")
_FENCE_AFTER_TEXT = re.compile(r"([^`]*[^`\s>*.-]) *(`{3,}\w*)\s*")
_INLINE_MARKS = re.compile(r"^(\s*)(?:`+(?:python\b ?)?|<pre>|<code>)+|(?:`+|</pre>|</code>|<br>)+\s*$")
_PYTHON_DASH_C = re.compile(r"""(?s)\bpython[\d.]* (?:-\w+ )*-c ((?:"(?:\\.|[^"\\])*"|'[^']*')+)""")
_MOST_LOOKED_BACK = 5  # blocks
_OUTPUT_LABEL = re.compile(r"(?i)\W*(\w+ )?(outputs?|results?|prints)( is)?\W*")
_LOG_HEADING = re.compile(r"(?i)\W*(error logs?|versions?|environment)\W*")
_EXPECTED_LABEL = re.compile(r"(?i)\W*(expected( \w+)?|(correct|desired) (results?|outputs?|behaviou?r))\W*")
# It opens in the middle of a frame.
_CUT_TRACEBACK = re.compile(r'\s* [^\n]+\n( +[~^]+\s*\n| +File ".*", line \d)')
_CPP_PROGRAM = re.compile(r"\A\s*#include\b(?s:.*)\bint main\(")
_USES_GPU = re.compile(r"""["']cuda\b|\.cuda\(""")
_DEVICE = re.compile(r"(?i)\b(cpu|gpu|cuda|but|however|whereas|while)\b")
_IMPORTS_TORCH = re.compile(r"(?m)^\W*(import|from) torch\b")


@dataclass(eq=False)
class _Block:
    numbers: list[int]  # the index in the document of each line
    lines: list[str]
    fenced: bool = True
    aside: bool = False  # under a heading such as "Workaround" or "Versions", or introduced as a contrast
    raises: bool = False  # an aside that ends in a correct error
    is_output: bool = False  # it is introduced as what a run printed
    is_foreign: bool = False  # a program in C++, whose results are not the script's
    is_command: bool = False  # it was given to `python -c`
    lead_in: str = ""  # the heading or the sentence before it

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def from_markdown(lines: list[str], changes: list[str]) -> Report:
    text = re.sub(r"(?ms)^ *<!--.*?(-->|\Z)", lambda comment: "\n" * comment[0].count("\n"), "\n".join(lines))
    lines = text.split("\n")
    report = Report(list(lines), [""] * len(lines))
    marked = _blocks(lines)
    for block in marked:
        report.verbatim.update(block.numbers)
        if block.is_foreign:
            report.asides.update(block.numbers)
            report.left_out.update(block.numbers)
        for number, line in zip(block.numbers, block.lines, strict=True):
            report.lines[number] = line
    blocks = _with_edit(_with_code(marked, changes), report, changes)
    has_fences = any(block.fenced for block in blocks)
    steps = {
        number: code
        for number, line in enumerate(lines)
        if number not in report.verbatim and (code := step_code(line, alone=has_fences))
    }
    if has_fences:
        items = [_Block([number], [code]) for number, code in steps.items()]
        if not any(_acts(block) for block in blocks + items if not block.aside):
            items += _paragraphs_of_code(lines, report.verbatim)
        blocks = sorted(blocks + items, key=lambda block: block.numbers[0])
    else:
        # Without fences, Markdown's idea of a block is no guide to where the code begins and ends.
        bare = [steps.get(number) or _without_marks(line) for number, line in enumerate(_without_output(lines))]
        blocks = _with_code([_Block(list(range(len(bare))), bare, fenced=False)], changes)
    if not blocks and (mentions := code_in_prose(lines, report.verbatim)):
        blocks = [_Block(list(mentions), list(mentions.values()), fenced=False)]
        changes.append(f"Took the code out of the text at {line_ranges(number + 1 for number in mentions)}.")
        report.in_prose.update(mentions)
    chosen = _choose(_without_modules(blocks, report, changes), changes)
    _place(blocks, chosen, report)
    _add_values_from_prose(lines, report, changes)
    separate([(block.numbers, block.lead_in) for block in blocks if block in chosen and block.fenced], report, changes)
    if taken := [number + 1 for number in steps if report.code[number]]:
        changes.append(f"Took the code out of the steps at {line_ranges(taken)}.")
    return report


def _add_values_from_prose(lines: list[str], report: Report, changes: list[str]) -> None:
    for number, code in values_in_prose(lines, report.verbatim, report.code).items():
        report.code[number] = code
        report.in_prose.add(number)
        changes.append(f"Took {code} from the text at line {number + 1}, since the code does not define it.")


def _with_edit(blocks: list[_Block], report: Report, changes: list[str]) -> list[_Block]:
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


def _without_modules(blocks: list[_Block], report: Report, changes: list[str]) -> list[_Block]:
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


def _imported(block: _Block) -> set[str]:
    return set(re.findall(r"(?m)^ *(?:import|from) (\w+)", block.text))


def _place(blocks: list[_Block], chosen: set[_Block], report: Report) -> None:
    has_main = not all(block.aside for block in chosen)
    for block in blocks:
        numbers = [number for number, line in zip(block.numbers, block.lines, strict=True) if line.strip()]
        if block.aside and has_main:
            report.asides.update(numbers)
            report.ends_in_error.update(numbers[-1:] if block.raises else [])
        if block in chosen:
            for number, line in zip(block.numbers, block.lines, strict=True):
                report.code[number] = line or report.code[number]
        elif block.aside or not _is_inert(block):
            report.left_out.update(numbers)


def _paragraphs_of_code(lines: list[str], verbatim: set[int]) -> Iterator[_Block]:
    """Where the fences only define things, the calls may have slipped outside them."""
    text = ["" if number in verbatim or line.lstrip().startswith("```") else line for number, line in enumerate(lines)]
    for is_text, group in itertools.groupby(range(len(text)), lambda number: bool(text[number].strip())):
        numbers = list(group)
        paragraph = [text[number] for number in numbers]
        if is_text and looks_like_code(paragraph[0]) and try_parse("\n".join(paragraph)):
            yield _Block(numbers, paragraph)


def _without_output(lines: list[str]) -> Iterator[str]:
    """Blanks all that stands under a heading such as "Output", "Error logs" or "Expected behavior"."""
    is_output = has_script = False
    for line in lines:
        if re.match(r"#{2,} ", line):
            is_output = any(heading.fullmatch(line) for heading in (_OUTPUT_LABEL, _LOG_HEADING, _EXPECTED_LABEL))
        if not has_script and line.startswith(("import torch", "from torch")):
            is_output = False  # the report's only code was pasted into the wrong field of the form
        has_script = has_script or (not is_output and looks_like_code(line.strip()))
        yield "" if is_output else line


def _without_marks(line: str) -> str:
    """A heading is not code, and neither is a sentence that only opens with some."""
    bare = _INLINE_MARKS.sub(lambda marks: marks[1] or "", line)
    return "" if re.match(r"#{2,} ", line) or (line.lstrip().startswith("`") and "`" in bare) else bare


def _blocks(lines: list[str]) -> list[_Block]:
    pieces: list[tuple[int, str]] = []
    for number, line in enumerate(lines):
        # A fence that shares its line with code is no fence to Markdown, though it was meant as one.
        glued = _CODE_AFTER_FENCE.fullmatch(line) or _FENCE_AFTER_TEXT.fullmatch(line)
        pieces += [(number, piece) for piece in (glued.groups() if glued else [line])]
    tokens = MarkdownIt("commonmark", {"html": False}).disable("inline").parse("\n".join(line for _, line in pieces))
    blocks: list[_Block] = []
    heading = lead_in = ""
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
                block = _Block(numbers, content[: len(numbers)], fenced, bool(aside), bool(aside and raises))
                block.is_output = _is_labelled_output(blocks, lead_in, token.content)
                block.is_output |= _is_printed_by(blocks, token.content)
                block.is_output |= is_foreign
                block.lead_in, block.is_foreign = lead_in, is_foreign
                blocks.append(block)
            lead_in = ""
    return blocks


def _is_labelled_output(earlier: list[_Block], lead_in: str, text: str) -> bool:
    """Under "Output", a call that parses may still be the code that gives it."""
    may_be_code = "(" in text and not BARE_TENSOR.search(text) and try_parse(text)
    return bool(earlier and _OUTPUT_LABEL.fullmatch(lead_in)) and not may_be_code


def _is_printed_by(earlier: list[_Block], text: str) -> bool:
    """It opens with two words that a print begins with, the one word of a print, or what f"{total=}" prints."""
    name, words = re.match(r"([^\s=]{1,80})=", text), re.match(r"\w+:? \w+", text)
    marks = [f"{{{name[1]}="] if name else []
    if word := re.match(r"(\w+) *\n", text):
        marks += [f'print("{word[1]}")', f"print('{word[1]}')"]
    if words and not try_parse(text):
        marks += [f"print({opening}{words[0]}" for opening in ('"', "'", 'f"', "f'")]
    return any(mark in block.text for mark in marks for block in earlier[-_MOST_LOOKED_BACK:])


def _heads_an_aside(heading: str, code: str) -> bool:
    is_afterthought = re.fullmatch(r"(?i)\W*additional context\W*", heading) and not _IMPORTS_TORCH.search(code)
    return bool(_ASIDE_HEADING.match(heading) or is_remedy(heading) or is_afterthought)


def _introduces_an_aside(sentence: str, code: str) -> bool:
    return sets_code_aside(sentence, code) or _EXPECTED_LABEL.fullmatch(sentence) is not None


def _is_approval(paragraph: str) -> bool:
    """Whether the words after a block go on to say that it works."""
    found = re.match(r"(?i:(?:the|this) (?:code |snippet )?above )?(?:works|runs|is fine)\b[^.,;]{0,60}", paragraph)
    return found is not None and sets_code_aside(found[0])


def _with_code(blocks: list[_Block], changes: list[str]) -> list[_Block]:
    """The blocks that hold code, with only their code."""
    found: list[_Block] = []
    known: set[str] = set()
    follows_code = False
    for block in blocks:
        opening = block.text.strip().partition("\n")[0]
        code = replace(block, lines=_code(block, opening, changes, known))
        code.is_command = bool(_PYTHON_DASH_C.search(block.text))
        has_code = any(line.strip() and not line.lstrip().startswith("#") for line in code.lines)
        if has_code:
            found.append(code)
        elif follows_code and VALUE.match(opening):
            found[-1].lines = echo_last(found[-1].lines)
        follows_code = has_code
    return found


def _code(block: _Block, opening: str, changes: list[str], known: set[str]) -> list[str]:
    text = block.text
    if adds_a_test(text):
        changes.append(f"Took the lines that the patch at line {block.numbers[0] + 1} adds.")
        return added_lines(block.lines)
    signs = ("$", ">", ">>") if block.fenced and opening.startswith(">") else ("$",)
    prompted = block.lines if is_transcript(block.lines) else with_python_prompts(block.lines, signs, changes)
    if is_transcript(prompted):
        return from_transcript(prompted, changes, known)
    command = _PYTHON_DASH_C.search(text)
    if command and _IMPORTS_TORCH.search(command[1]) and "__version__" not in command[1] and not try_parse(text):
        code = [""] * text.count("\n", 0, command.start()) + shlex.split(command[1])[0].split("\n")
        return (code + [""] * len(block.lines))[: len(block.lines)]
    quotes_source = SCRIPT_MARKER in text and is_prose(opening)
    opens_as_output = block.is_output or quotes_source or OUTPUT_BEGINS.match(opening) or _CUT_TRACEBACK.match(text)
    is_output = block.fenced and opens_as_output and not _IMPORTS_TORCH.search(text)
    code = [] if is_output else sift(without_slips(block.lines, changes), changes, known)
    is_code = [bool(kept) for kept, line in zip(code, block.lines, strict=False) if line.strip()]
    # In a log, the odd line happens to be valid Python.
    is_log = block.fenced and is_code[:1] == [False] and 2 * sum(is_code) <= len(is_code)
    if not is_log or _IMPORTS_TORCH.search("\n".join(code)):
        return code or [""] * len(block.lines)
    if numbers := [number + 1 for number, line in zip(block.numbers, code, strict=False) if "(" in line]:
        changes.append(f"Left out {line_ranges(numbers)}: like code, but in the middle of output.")
    return [""] * len(block.lines)


def _choose(blocks: list[_Block], changes: list[str]) -> set[_Block]:
    """Leaves out the blocks that only illustrate: remedies, quoted source, and fragments that can't run.

    A faulty block that belongs to the repro is kept, so that its fault is reported.
    """
    main = _without_asides(blocks) if any(not block.aside and _acts(block) for block in blocks) else list(blocks)
    while len(main) > 1 and _only_shows_values(main[-1]):
        main.pop()
    main = [block for block in main if not _repeats_on_a_gpu(block, main[0])]
    anywhere = {name for block in main for name in _defined(block)}
    earlier: set[str] = set()
    chosen = []
    for block in main:
        if _can_run(block, earlier, anywhere) or _belongs(block, earlier):
            chosen.append(block)
            earlier |= _defined(block)
    kept = set(chosen if any(map(_acts, chosen)) else main)
    for block in blocks:
        if block not in kept:
            where = line_ranges(range(block.numbers[0] + 1, block.numbers[-1] + 2))
            why = (
                "is given as a contrast, a remedy or a note" if block.aside else "doesn't seem to be part of the repro"
            )
            changes.append(f"Left out the code at {where}, which {why}.")
    return kept


def _repeats_on_a_gpu(block: _Block, first: _Block) -> bool:
    """A second whole script that needs a GPU, where nothing sets it against the first."""
    scripts = [try_parse(each.text) if _IMPORTS_TORCH.search(each.text) else None for each in (first, block)]
    if not all(tree and not names.unknown(tree) and prints(tree) for tree in scripts):
        return False
    is_compared = _DEVICE.search(f"{first.lead_in} {block.lead_in}") or stance(block.lead_in) != "neutral"
    return bool(_USES_GPU.search(block.text) and not _USES_GPU.search(first.text) and not is_compared)


def _without_asides(blocks: list[_Block]) -> list[_Block]:
    """An aside stays only if later code needs what it defines."""
    defined: set[str] = set()
    providers: dict[str, _Block] = {}
    needs: dict[_Block, set[_Block]] = {}
    for block in blocks:
        tree = try_parse(block.text)
        missing = {use.id for use in names.unknown(tree)} - defined if tree and providers else set()
        needs[block] = {providers[name] for name in missing if name in providers}
        if block.aside:
            providers |= dict.fromkeys(_defined(block), block)
        else:
            defined |= _defined(block)
    needed: set[_Block] = set()
    for block in reversed(blocks):
        if not block.aside or block in needed:
            needed |= {block, *needs[block]}
    return [block for block in blocks if block in needed]


def _acts(block: _Block) -> bool:
    """Whether a block calls anything, or has tests that will be called. A command may be only an import."""
    return (
        block.is_command
        or re.search(r"(?m)^\s*def test|^(?!def |class )[^\s#].*\(|^(if|for|with|try)\b", block.text) is not None
    )


def _is_inert(block: _Block) -> bool:
    """Whether it neither calls nor binds anything, as is so of output that happens to parse."""
    tree = try_parse(block.text)
    if tree is None or not all(isinstance(node, ast.Expr) for node in tree.body):
        return False
    return all(is_pasted_value(node) for node in ast.walk(tree) if isinstance(node, ast.Call))


def _only_shows_values(block: _Block) -> bool:
    tree = try_parse(block.text)
    return tree is not None and all(isinstance(node, ast.Assign) and is_pasted_value(node.value) for node in tree.body)


def _defined(block: _Block) -> set[str]:
    """The global names that a block binds."""
    found = set()
    tree = try_parse(block.text)
    pending: list[ast.AST] = [tree] if tree else []
    while pending:
        node = pending.pop()
        if isinstance(node, Function | ast.ClassDef):
            found.add(node.name)
            continue
        if isinstance(node, ast.alias):
            found.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            found.add(node.id)
        pending += ast.iter_child_nodes(node)
    return found


def _can_run(block: _Block, earlier: set[str], anywhere: set[str]) -> bool:
    tree = try_parse(block.text)
    if tree is None or _is_quoted_source(block):
        return False
    deferred = {inner for node in ast.walk(tree) if isinstance(node, Function) for inner in ast.walk(node)}
    return all(use.id in (anywhere if use in deferred else earlier) for use in names.unknown(tree))


def _is_quoted_source(block: _Block) -> bool:
    text = block.text
    stray_self = re.search(r"\bself\b(?!\.assert)", text) and not re.search(r"(?m)^\s*class ", text)
    stray_return = re.search(r"(?m)^\s*return\b", text) and not re.search(r"\bdef ", text)
    says_so = re.search(r"(?m)^from \.|\A\s*#.*\btorch/[\w/]+\.py\b", text)
    return bool(stray_self or stray_return or says_so) and not _IMPORTS_TORCH.search(text)


def _belongs(block: _Block, earlier: set[str]) -> bool:
    """Whether a block is a script of its own, or works on the variables of the blocks before it."""
    variables = earlier - {"torch", "nn", "F", "np"}
    works_on_them = _acts(block) and variables.intersection(re.findall(r"(?<![\w.])\w+\b(?! ?=[^=])", block.text))
    return bool(_IMPORTS_TORCH.search(block.text) or (works_on_them and not _is_quoted_source(block)))
