"""What the search and the verdicts need to know of a script, read once from its syntax tree."""

import ast
import functools
import itertools
import re
import sys

from msgspec.structs import replace

from harness.knowledge.releases import NEWEST_PYTHON_TO_COMPILE
from harness.repro.defaults import left_to_default
from harness.repro.gpu_checks import stops_with
from harness.repro.packages import imported
from harness.repro.reach import compiled_in_vain, never_called, never_ends
from harness.repro.statements import statement_starts
from harness.repro.syntax import dotted, first_line, try_parse
from harness.values.repro import Repro
from harness.values.runs import Traits, Workload

COMPILING_SECONDS = 300.0  # the time limit of a script that compiles, unless it has its own

_CHECK = re.compile(r"assert_\w+|assert[A-Z]\w*")
_PRINTERS = {"print", "pprint", "display", "displayhook"}
_CLOCK = re.compile(
    r"(perf_counter|monotonic|process_time|time)(_ns)?|timeit|Timer|default_timer|elapsed_time|key_averages"
)
_LOGGERS = {"logging", "loguru", "traceback"}
_RUN_OTHER_CODE = {"importlib", "os", "pickle", "runpy", "subprocess"}
_WITHOUT_TORCH = sys.stdlib_module_names - _RUN_OTHER_CODE
_NO_VALUE = re.compile(r"\b(shape|size|stride|len|dim|d?type|device|data_ptr)\b")
_HASHING = {"set", "frozenset", "hash"}
_RANDOM = re.compile(r"\b(rand|nn\.[A-Z])|(normal|uniform|bernoulli|multinomial|sample|dropout|RandomSampler)_?$")
_COMPILER = re.compile(
    r"\btorch\.(compile\b|export\b|_export\b|_dynamo|_inductor)|\bflex_attention\b|\bdynamo_export\b|\bdynamo=True"
    r"|\bfrom torch import .*\bcompile\b|(?<!\bre)\.compile\((\)|backend|fullgraph|mode|dynamic)|\bcpp_extension\b"
)
_ONLY_SHOW = {
    *_PRINTERS,
    "len",
    "list",
    "repr",
    "str",
    "tuple",
    "type",
    "format",
    "item",
    "tolist",
    "size",
    "dim",
    "numel",
}


def workload_of(repro: Repro, *, sandbox: bool = False) -> Workload:
    header, traits = repro.header, _traits(repro)
    return Workload(
        repro.script,
        name=repro.label,
        traits=traits,
        files=repro.files,
        dependencies=repro.dependencies,
        args=header.args,
        env=header.env,
        timeout=header.timeout,
        sandbox=sandbox,
        min_python=repro.min_python,
        max_python=repro.max_python,
        max_pythons=NEWEST_PYTHON_TO_COMPILE if traits.compiles else {},
        ranks=header.ranks,
        project=repro.project,
    )


def _traits(repro: Repro) -> Traits:
    traits, project = traits_of(repro.script), repro.project
    if project and project.pytest:  # the rest of a test's file says nothing about that test
        traits = Traits(
            checks=True, keywords=traits.keywords, modules=traits.modules, statement_starts=traits.statement_starts
        )
    elif project and not project.entry:
        traits = Traits(prints=True, runs_command=True)
    modules = (data.decode(errors="replace") for name, data in repro.files.items() if name.endswith(".py"))
    compiles = traits.compiles or bool(project and project.compiles) or any(map(compiles_in, modules))
    on_several_gpus = (repro.header.ranks or 1) > 1 and traits.names_gpu_backend and not traits.looks_for_gpu
    return replace(traits, compiles=compiles, insists_on_gpus=traits.insists_on_gpus or on_several_gpus)


def compiles_in(source: str) -> bool:
    return _COMPILER.search(source) is not None


@functools.lru_cache(maxsize=1024)
def traits_of(script: str) -> Traits:
    tree = try_parse(script)
    if tree is None:
        return Traits()
    nodes = list(ast.walk(tree))
    called = {_called(node) for node in nodes if isinstance(node, ast.Call)}
    names = {dotted(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute)}
    prose = {node.value for node in nodes if isinstance(node, ast.Expr)}  # docstrings
    strings = {n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str) and n not in prose}
    modules = {module.partition(".")[0] for node in nodes for module in imported(node)}
    if any(name.endswith(("numpy", "__array__")) for name in names):
        modules.add("numpy")
    starts, uses_random = statement_starts(tree), any(map(_RANDOM.search, names))
    return Traits(
        checks=any(isinstance(node, ast.Assert | ast.Raise) for node in nodes) or any(map(_CHECK.fullmatch, called)),
        expects_error=any(name == "raises" or name.startswith("assertRaises") for name in called),
        catches=any(isinstance(node, ast.ExceptHandler) for node in nodes),
        idle=_idle(tree, modules),
        never_ends=never_ends(tree),
        prints=bool(called & _PRINTERS),
        reads_clock=any(map(_CLOCK.fullmatch, called)),
        keywords=frozenset(node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg),
        left_to_default=frozenset(left_to_default(nodes).values()),
        mentions_cuda=any("cuda" in text for text in names | strings),
        names_cuda_device=any(re.fullmatch(r"cuda(:\d+)?", text) for text in strings),
        looks_for_gpu=any(name.endswith("cuda.is_available") for name in names),
        insists_on_gpu=stops_with(tree, gpus=0),
        insists_on_gpus=stops_with(tree, gpus=1),
        logs=bool(modules & _LOGGERS) or any(name.endswith("stderr") for name in names),
        reads_cuda_version=any(name.endswith("version.cuda") for name in names),
        compiles=compiles_in(script),
        names_gpu_backend=any(re.fullmatch(r"nccl|cuda(:\d*)?", text) for text in strings),
        uses_random=uses_random,
        seeds="manual_seed" in called,
        uses_hashes=bool(called & _HASHING) or any(isinstance(node, ast.Set | ast.SetComp) for node in nodes),
        modules=frozenset(modules),
        absolute_paths=frozenset(text for text in strings if text.startswith("/")),
        argument_lines=_lines_with(nodes, "argv"),
        variable_lines=_lines_with(nodes, "environ", "getenv", *_set_from_the_environment(nodes)),
        statement_starts=starts,
        made_at={starts.get(line, line): makers for line, makers in _made_at(nodes).items()},
        last_step=_last_step(tree.body, tree.body),
        only_numpy=modules - _WITHOUT_TORCH == {"numpy"},
        compares_floats=(uses_random or any(map(_is_a_fraction, nodes))) and any(map(_compares_values, nodes)),
        measures_size=any(name.endswith(("getsizeof", "getsize", "st_size")) for name in names),
    )


def _is_a_fraction(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, float) and not node.value.is_integer()


def _compares_values(node: ast.AST) -> bool:
    match node:
        case ast.Call():
            return _called(node) in ("equal", "eq", "array_equal")
        case ast.Compare(ops=[ast.Eq()], comparators=[other]):
            return not isinstance(other, ast.Constant) and not _NO_VALUE.search(ast.unparse(node))
    return False


def _called(call: ast.Call) -> str:
    return dotted(call.func).rpartition(".")[2]


def _lines_with(nodes: list[ast.AST], *names: str) -> frozenset[int]:
    uses = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute))
    return frozenset(node.lineno for node in uses if dotted(node).rpartition(".")[2] in names)


def _set_from_the_environment(nodes: list[ast.AST]) -> list[str]:
    """The names that are None when a variable is not set."""
    return [
        dotted(node.targets[0])
        for node in nodes
        if isinstance(node, ast.Assign)
        and isinstance(node.value, ast.Call)
        and len(node.value.args) == 1
        and dotted(node.value.func).endswith(("environ.get", "getenv"))
    ]


def _made_at(nodes: list[ast.AST]) -> dict[int, tuple[int, ...]]:
    decorated = (node for node in nodes if isinstance(node, ast.FunctionDef) and node.decorator_list)
    made = {node.name: tuple(range(first_line(node), node.lineno + 1)) for node in decorated}
    found = {}
    for node in sorted((n for n in nodes if isinstance(n, ast.Assign | ast.Call)), key=lambda node: node.lineno):
        if isinstance(node, ast.Assign):
            made[dotted(node.targets[0])] = (node.lineno,)
        elif dotted(node.func) in made:
            found[node.lineno] = made[dotted(node.func)]
    return found


def _last_step(block: list[ast.stmt], module: list[ast.stmt]) -> tuple[int, ...]:
    """The last statement that does more than show a result, or the first of a run of repeats of it."""
    last = next(filter(_works, reversed(block)), None)
    match last:
        case None:
            return ()
        case ast.If() | ast.With():
            return _last_step(last.body, module) or (last.lineno,)
        case ast.Expr(value=ast.Call(func=ast.Name(id=name))) if block is module or len(block) == 1:
            for function in module:
                if isinstance(function, ast.FunctionDef) and function.name == name and function.body is not block:
                    return last.lineno, *_last_step(function.body, [])
    work = _work_in(last)
    repeats = itertools.takewhile(lambda each: _work_in(each) == work, filter(_works, reversed(block)))
    return (min(each.lineno for each in repeats),)


def _work_in(statement: ast.stmt) -> str:
    """Equal for two statements that make the same call, as a function or a method, whatever becomes of the result."""
    node: ast.AST = statement
    if isinstance(statement, ast.Expr | ast.Assign):
        node = statement.value
    while isinstance(node, ast.Call) and _called(node) in _PRINTERS and len(node.args) == 1:
        node = node.args[0]
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        receiver = [] if dotted(node.func.value) == "torch" else [node.func.value]
        return " ".join([node.func.attr, *map(ast.dump, [*receiver, *node.args, *node.keywords])])
    return ast.dump(node)


def _works(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return False
    return any(
        isinstance(node, ast.BinOp | ast.AugAssign | ast.Subscript)
        or (isinstance(node, ast.Call) and _called(node) not in _ONLY_SHOW)
        for node in ast.walk(statement)
    )


def _idle(tree: ast.Module, modules: set[str]) -> str:
    if unused := never_called(tree):
        return f"defines {unused[-1]}() and never calls it"
    if names := compiled_in_vain(tree):
        return f"compiles {names[1]} and never calls the result"
    return "never imports torch" if modules and modules <= _WITHOUT_TORCH else ""
