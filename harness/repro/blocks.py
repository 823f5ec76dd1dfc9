"""The blocks of code in an issue, and which of them belong to its repro."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass

from harness.repro import names
from harness.repro.pasted import is_pasted_value
from harness.repro.reach import Function
from harness.repro.statements import prints
from harness.repro.syntax import line_ranges, try_parse
from harness.repro.wording import USES_TORCH, stance

IMPORTS_TORCH = re.compile(r"(?m)^[^\w\n]*(import ([\w.]+, *)*|from )torch\b")
USES_GPU = re.compile(r"""["']cuda\b|\.cuda\(""")
_DEVICE = re.compile(r"(?i)\b(cpu|gpu|cuda|but|however|whereas|while)\b")


@dataclass(eq=False)
class Block:
    numbers: list[int]  # the index in the document of each line
    lines: list[str]
    fenced: bool = True
    aside: bool = False  # under a heading such as "Workaround" or "Versions", or introduced as a contrast
    raises: bool = False  # an aside that ends in a correct error
    is_output: bool = False  # it is introduced as what a run printed
    is_text: bool = False  # it is labelled so, beside blocks that are labelled as Python, and does not parse
    is_foreign: bool = False  # a program in C++, whose results are not the script's
    is_command: bool = False  # it was given to `python -c`
    lead_in: str = ""  # the heading or the sentence before it

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def choose(blocks: list[Block], changes: list[str]) -> set[Block]:
    """Leaves out the blocks that only illustrate: remedies, quoted source, and fragments that can't run.

    A faulty block that belongs to the repro is kept, so that its fault is reported.
    """
    main = _without_asides(blocks) if has_main(blocks) else list(blocks)
    while len(main) > 1 and _only_shows_values(main[-1]):
        main.pop()
    main = [block for block in main if not _repeats_on_a_gpu(block, main[0])]
    anywhere = {name for block in main for name in _defined(block)}
    earlier: set[str] = set()
    chosen: list[Block] = []
    for block in main:
        if _can_run(block, earlier, anywhere) or _belongs(block, earlier - _only_sizes(block, chosen)):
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


def _repeats_on_a_gpu(block: Block, first: Block) -> bool:
    """A second whole script that needs a GPU, where nothing sets it against the first."""
    scripts = [try_parse(each.text) if IMPORTS_TORCH.search(each.text) else None for each in (first, block)]
    if not all(tree and not names.unknown(tree) and prints(tree) for tree in scripts):
        return False
    is_compared = _DEVICE.search(f"{first.lead_in} {block.lead_in}") or stance(block.lead_in) != "neutral"
    return bool(USES_GPU.search(block.text) and not USES_GPU.search(first.text) and not is_compared)


def _without_asides(blocks: list[Block]) -> list[Block]:
    """An aside stays only if later code needs what it defines."""
    defined: set[str] = set()
    providers: dict[str, Block] = {}
    needs: dict[Block, set[Block]] = {}
    for block in blocks:
        tree = try_parse(block.text)
        missing = {use.id for use in names.unknown(tree)} - defined if tree and providers else set()
        needs[block] = {providers[name] for name in missing if name in providers}
        if block.aside:
            providers |= dict.fromkeys(_defined(block), block)
        else:
            defined |= _defined(block)
    needed: set[Block] = set()
    for block in reversed(blocks):
        if not block.aside or block in needed:
            needed |= {block, *needs[block]}
    return [block for block in blocks if block in needed]


def has_main(blocks: Iterable[Block]) -> bool:
    """Whether any that is no aside does something."""
    return any(not block.aside and _acts(block) and not _only_shows_values(block) for block in blocks)


def _acts(block: Block) -> bool:
    """Whether a block calls anything, or has tests that will be called. A command may be only an import."""
    return (
        block.is_command
        or re.search(r"(?m)^[ \t]*def test|^(?!def |class )[^\s#].*\(|^(if|for|with|try)\b", block.text) is not None
    )


def is_inert(block: Block) -> bool:
    """Whether it neither calls nor binds anything, as is so of output that happens to parse."""
    tree = try_parse(block.text)
    if tree is None or not all(isinstance(node, ast.Expr) for node in tree.body):
        return False
    return all(is_pasted_value(node) for node in ast.walk(tree) if isinstance(node, ast.Call))


def _only_shows_values(block: Block) -> bool:
    tree = try_parse(block.text)
    return tree is not None and all(isinstance(node, ast.Assign) and is_pasted_value(node.value) for node in tree.body)


def _defined(block: Block) -> set[str]:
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


def _can_run(block: Block, earlier: set[str], anywhere: set[str]) -> bool:
    tree = try_parse(block.text)
    if tree is None or _is_quoted_source(block):
        return False
    deferred = {inner for node in ast.walk(tree) if isinstance(node, Function) for inner in ast.walk(node)}
    return all(use.id in (anywhere if use in deferred else earlier) for use in names.unknown(tree))


def _is_quoted_source(block: Block) -> bool:
    text = block.text
    stray_self = re.search(r"\bself\b(?!\.assert)", text) and not re.search(r"(?m)^[ \t]*class ", text)
    stray_return = re.search(r"(?m)^[ \t]*return\b", text) and not re.search(r"\bdef ", text)
    says_so = re.search(r"(?m)^from \.|\A\s*#.*\btorch/[\w/]+\.py\b", text)
    return bool(stray_self or stray_return or says_so) and not IMPORTS_TORCH.search(text)


def _only_sizes(block: Block, earlier: list[Block]) -> set[str]:
    """The plain numbers that a block without torch shares with the repro, as a formula does."""
    if USES_TORCH.search(block.text):
        return set()
    return {name for each in earlier for name in re.findall(r"(?m)^(\w+) ?= ?-?\d[\d.]*\s*(?:#|$)", each.text)}


def _belongs(block: Block, earlier: set[str]) -> bool:
    """Whether a block is a script of its own, or works on the variables of the blocks before it."""
    variables = earlier - {"torch", "nn", "F", "np"}
    works_on_them = _acts(block) and variables.intersection(re.findall(r"(?<![\w.])\w+\b(?! ?=[^=])", block.text))
    return bool(IMPORTS_TORCH.search(block.text) or (works_on_them and not _is_quoted_source(block)))
