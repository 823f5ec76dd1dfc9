"""Names that a report's code leaves undefined, and that its words or the code around them supply."""

import ast
import difflib
import re
from collections import Counter
from collections.abc import Iterator

from harness.repro import statements
from harness.repro.names import insert, unknown, usual_imports
from harness.repro.syntax import dotted, parse_any, rewritable, rewrite

_ACCELERATOR = re.compile(r"(?i)cuda|cudnn|cublas|triton|nvidia|rocm|\b(gpus?|mps|xpu|xla|tpu|hip|meta|[ahv]100)\b")
# From here on a report describes its machine, and names CUDA whatever the bug.
_MACHINE = re.compile(r"(?im)^[^\w\n]*(Collecting environment information|PyTorch version\b.*:)")
_OPTIMIZER = re.compile(r"(torch\.)?optim\.[A-Z]\w+|Adam|AdamW|SGD")
_SCHEDULER = re.compile(r"([\w.]+\.)?(\w+LR|CosineAnnealingWarmRestarts|ReduceLROnPlateau)")
_MUCH_ALIKE = 0.75
_MOST_TYPOS = 10  # with more undefined names, the code is a fragment
_FULL_NAME = re.compile(r"(?<![\w./])((?:torch|functorch)(?:\.[a-z_]\w*){0,6})\.(\w+)\b(?!\.\w)")


def with_device(script: str, report: str, changes: list[str]) -> str:
    """Code cut from a test often lacks its `device`. That is the CPU, where the report speaks of no other."""
    if "device" not in script:  # most scripts, which are spared another pass of pyflakes
        return script
    tree, needs_stand_ins = parse_any(script)
    uses = set() if needs_stand_ins else {use for use in unknown(tree) if use.id == "device"}
    if not uses:
        return script
    arguments = {
        argument.value if isinstance(argument, ast.keyword) else argument
        for call in ast.walk(tree)
        if isinstance(call, ast.Call)
        for argument in (*call.args, *call.keywords)
    }
    is_on_the_cpu = re.search(r"""device ?= ?["']cpu""", script)  # then other devices in the words are contrasts
    own_words = "" if is_on_the_cpu else _MACHINE.split(report, maxsplit=1)[0]
    if not uses <= arguments or _ACCELERATOR.search(own_words + script):
        return script
    changes.append('Added device = "cpu", since the code does not define it and the report names no other device.')
    return insert(script, 'device = "cpu"', changes)


def with_parameters(script: str, changes: list[str]) -> str:
    """A report on an optimizer or a scheduler often leaves out the model. Any will do if nothing else uses it."""
    tree, needs_stand_ins = parse_any(script)
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    given = [call.args[0] for call in calls if call.args and _OPTIMIZER.fullmatch(dotted(call.func))]
    if needs_stand_ins or not given:  # most are spared a pass of pyflakes
        return script
    uses = Counter(use.id for use in unknown(tree))
    names = [ast.unparse(node).removesuffix(".parameters()") for node in given]
    only_given = {name for name, count in Counter(names).items() if uses[name] == count}
    lacking = [node for node, name in zip(given, names, strict=True) if name in only_given]
    changes += [f"Gave the optimizer one parameter for the undefined {ast.unparse(node)}." for node in lacking]
    return rewrite(script, lacking, lambda *_: "[torch.nn.Parameter(torch.ones(1))]")


def with_optimizer(script: str, changes: list[str]) -> str:
    """A report on a scheduler may leave out even that. Its rate is made up, so no pasted output would match."""
    tree, needs_stand_ins = parse_any(script)
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    given = {dotted(call.args[0]) for call in calls if call.args and _SCHEDULER.fullmatch(dotted(call.func))}
    lacking = given & {use.id for use in unknown(tree)} if given and not needs_stand_ins else set()
    for name in sorted(lacking):
        changes.append(f"Made the undefined {name} an SGD with one parameter and lr=0.1, for the scheduler.")
        script = insert(script, f"{name} = torch.optim.SGD([torch.nn.Parameter(torch.ones(1))], lr=0.1)", changes)
    return script


def with_named_imports(script: str, report: str, changes: list[str]) -> str:
    """An undefined name that is only ever called is the function that the report spells out, as in `functorch.grad`."""
    homes: dict[str, set[str]] = {}
    for module, name in _FULL_NAME.findall(report):
        homes.setdefault(name, set()).add(module)
    tree, needs_stand_ins = parse_any(script)
    callees = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    if needs_stand_ins or homes.keys().isdisjoint(map(dotted, callees)):  # most are spared a pass of pyflakes
        return script
    uses = unknown(tree)
    called = {use.id for use in uses} - {use.id for use in uses if use not in callees}
    # The usual import of these is torch.func, which came later.
    called |= {name for name in usual_imports(tree) if "functorch" in homes.get(name, ())}
    imports = [f"from {min(homes[name])} import {name}" for name in sorted(called) if len(homes.get(name, ())) == 1]
    if not imports:
        return script
    changes.append(f"Added {'; '.join(imports)}, as the report names it.")
    return insert(script, "; ".join(imports), changes)


def with_meant_variables(script: str, changes: list[str]) -> str:
    """An undefined name stands for the one variable that is spelt most like it, was set before, and is never read."""
    tree, needs_stand_ins = parse_any(script)
    unread = statements.never_read(tree)
    if needs_stand_ins or not unread:  # many are spared a pass of pyflakes
        return script
    stores = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in unread]
    uses = set(unknown(tree)).intersection(rewritable(tree))
    if len(uses) > _MOST_TYPOS:
        return script
    meant = {}
    for use in uses:
        if name := _most_like(use.id, {node.id for node in stores if node.lineno < use.lineno}):
            meant[use] = name
    changes += sorted({f"Put {name} for the undefined {use.id}, as a likely typo." for use, name in meant.items()})
    return rewrite(script, list(meant), lambda use, _: meant[use])


def _most_like(typo: str, names: set[str]) -> str:
    """Nothing for a tie. `input_2` is another variable than `input_1`, however alike they are."""
    ratios = {name: difflib.SequenceMatcher(None, typo, name).ratio() for name in names}
    highest = max([_MUCH_ALIKE, *ratios.values()])
    best = [name for name, ratio in ratios.items() if ratio == highest]
    return best[0] if len(best) == 1 and re.findall(r"\d+", best[0]) == re.findall(r"\d+", typo) else ""


def with_own_superclass(script: str, changes: list[str]) -> str:
    """A class that was renamed for the report, or cut out of another, may keep its old name in `super(Old, self)`."""
    tree, needs_stand_ins = parse_any(script)
    classes = (node for node in tree.body if isinstance(node, ast.ClassDef))
    named = {first: node.name for node in classes for first in _given_to_super(node)}
    named = {first: name for first, name in named.items() if dotted(first) != name}
    missing = set(unknown(tree)) if named and not needs_stand_ins else set()
    stale = [first for first in named if not missing.isdisjoint(ast.walk(first))]
    changes += [f"Put {named[first]} for the undefined {dotted(first)} in super()." for first in stale]
    return rewrite(script, stale, lambda first, _: named[first])


def _given_to_super(node: ast.ClassDef) -> Iterator[ast.expr]:
    """Nothing for a class that holds another, where either may be meant."""
    inner = list(ast.walk(node))[1:]
    if not any(isinstance(each, ast.ClassDef) for each in inner):
        supers = (each for each in inner if isinstance(each, ast.Call) and dotted(each.func) == "super")
        yield from (call.args[0] for call in supers if len(call.args) == 2)
