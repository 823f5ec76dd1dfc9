"""The wrong output that a report shows, and the right one."""

import ast
import itertools
import re
from collections import Counter

from harness.repro import printed, statements
from harness.repro.evidence import Evidence, Shown
from harness.repro.interactive import name_assigned, worth_showing
from harness.repro.report import Report
from harness.repro.syntax import dotted, last_line
from harness.values.repro import Symptom

MAX_LINES = 200

_RANDOM = re.compile(
    r"\b(rand\w*|empty(_like|_strided)?|normal_?|uniform_?|bernoulli_?|multinomial|gumbel_softmax|r?sample|[dD]ropout\w*"
    r"|Linear|Conv\w+|LSTM\w*|GRU\w*|RNN\w*|Embedding\w*|Transformer\w*|MultiheadAttention|\w*RandomSampler|shuffle|choices?"
    r"|time|perf_counter)$"
)
_UNMISTAKABLE = re.compile(r"\(*(tensor|torch\.Size)\(|[-\[]|torch\.|(True|False|nan|-?inf)$")
_GIVE_PLAIN_VALUES = ("item", "tolist", "stride", "len", "tuple", "equal", "allclose")
_MARKED_AS_RAISING = re.compile(r"(?i)\s*[^#\s][^#]*# *(error|raises|throws)\b(?! *[=:] *[-\d])")
_MAKES_AN_INPUT = re.compile(r"|\w*[tT]ensor|(ones|zeros|full|empty|rand)\w*|arange|eye|view|reshape|to|float|double")
_OF_SIZES = re.compile(r"(?i)(^|_)(shape|size)s?$")
_SIGN_OF_A_BUG = re.compile(r"\b(nan|inf|False|None)\b")


def wrong_output(report: Report, tree: ast.Module, evidence: Evidence) -> tuple[Symptom | None, list[ast.stmt]]:
    """The symptom, and the statements whose values must print for it to show."""
    if any(map(_MARKED_AS_RAISING.match, report.code)) and not statements.catches_errors(tree):
        return None, []  # the script stops there, so the values that the report gives are from other runs
    at = statements.by_line(tree)
    prints = statements.prints(tree)
    values = [each for each in evidence.shown if each.kind == "value"]
    own = [each for each in values if _comes_from(each, at, prints)]
    of_numpy = statements.of_numpy_alone(tree)
    seen = [each for each in own if each.stance in ("actual", "neutral")]
    torchs = [each for each in seen if not (each.is_direct and at.get(each.owner or 0) in of_numpy)]
    wrong = _one_account(torchs or seen)
    typed = {_as_typed(report.lines[index]) for index in at}
    retyped = {index for index in report.asides - at.keys() if _as_typed(report.lines[index]) in typed}
    wanted = [each for each in values if each.stance == "expected"]
    right = _one_account([each for each in wanted if each.owner in retyped or _comes_from(each, at, prints)])
    silent = [
        at[each.owner]
        for each in wrong or right
        if each.owner in at and (each.is_direct or not prints) and not statements.prints(at[each.owner])
        if _is_bare(at[each.owner]) or (not prints and _is_a_result_with_its_value(at[each.owner], each))
    ]
    if wrong:  # a comment between two comparisons may be about either
        silent += [node for node in tree.body if isinstance(node, ast.Expr) and isinstance(node.value, ast.Compare)]
        silent += _ends_of_cells(report, tree)
    if not prints and any(not each.is_direct for each in wrong):  # it may be the value of any call like the last
        tried = set(map(statements.operation, silent)) - {""}
        silent += [node for node in tree.body if _is_bare(node) and statements.operation(node) in tried]
    silent = [node for node in silent if node not in of_numpy] or silent
    lines = [each.text for each in wrong][:MAX_LINES]
    if lines[1:] and _is_cut(lines) and lines[-1][-1].isdigit():  # its last number may have lost digits
        lines.pop()
    lines = [line for line in lines if not line.startswith(("array(", "np."))] if _has_whole(lines) else lines
    expected = _in_the_same_form([each.text for each in right][:MAX_LINES], lines)
    if _is_left_to_chance(tree):
        lines, expected = _repeatable(lines), expected if _repeatable(expected) == expected else []
    if sum(evidence.unread[run] for run in {each.run for each in wrong}) > len(wrong):
        return None, silent  # what is wrong is more likely among the other lines
    if _breaks_off_early(wrong, tree, report) or _lead_to_a_lost_error(wrong, evidence):
        return None, silent
    if lines and Counter(lines) < Counter(each.text for each in right):
        return None, silent  # the line that differs from the expected ones was not read
    if not lines and (wrong or not expected):
        return None, silent
    return Symptom("output", "\n".join(lines), "\n".join(expected)), silent


def _as_typed(line: str) -> str:
    return re.sub(rf"^\s*{printed.IPYTHON_PROMPT}|\W", "", line)


def gives_only_sizes(output: Symptom | None, tree: ast.Module) -> bool:
    """Whether the report gives the sizes of results where its code asks for none."""
    lines = (output.text or output.expected).split("\n") if output else [""]
    asks = any(isinstance(node, ast.Attribute) and _OF_SIZES.search(node.attr) for node in ast.walk(tree))
    return all(line.startswith("torch.Size(") for line in lines) and not asks


def _breaks_off_early(values: list[Shown], tree: ast.Module, report: Report) -> bool:
    """A paste that ends in the middle of a value or a block, with prints still to come, may lack the wrong line."""
    lines = [each.text for each in values]
    is_left_open = any(each.source == "pasted" and each.block == _fence_left_open(report) for each in values[-1:])
    if not (is_left_open or _is_cut(lines)):
        return False
    simple = (node for node in ast.walk(tree) if isinstance(node, ast.Expr))
    of_values = (node for node in simple if statements.prints(node) and not _prints_a_label(node))
    has_too_few = len(printed.whole_values("\n".join(lines))) < len(list(of_values))
    return has_too_few or _lacks_a_label(tree, report)


def _lacks_a_label(tree: ast.Module, report: Report) -> bool:
    """Of those that the script prints, the first is pasted and the last is not."""
    prints = [node for node in tree.body if statements.prints(node) and _prints_a_label(node)]
    labels = [str(each.value).strip() for node in prints for each in ast.walk(node) if isinstance(each, ast.Constant)]
    pasted = "\n".join(line for line, code in zip(report.lines, report.code, strict=False) if not code.strip())
    return bool(labels) and labels[0] in pasted and labels[-1] not in pasted


def _is_cut(lines: list[str]) -> bool:
    text = "".join(lines)
    return sum(map(text.count, "([")) > sum(map(text.count, ")]"))


def _lead_to_a_lost_error(values: list[Shown], evidence: Evidence) -> bool:
    """What is printed or noted on the way to a traceback is not the bug, even where the paste ends before the error."""
    cut_short = evidence.with_traceback - {each.block for each in evidence.shown if each.kind == "exception"}
    are_notes = all(each.source == "comment" and each.stance == "neutral" for each in values)
    return any(each.block in cut_short for each in values) or bool(values and are_notes and cut_short)


def _fence_left_open(report: Report) -> int | None:
    """The line that opens the last block, if the report ends inside it."""
    outside = (index for index, line in enumerate(report.lines) if line.strip() and index not in report.verbatim)
    last = max(outside, default=0)
    is_open = report.lines[last].lstrip().startswith("```") and last + 1 in report.verbatim
    return last if is_open else None


def _prints_a_label(statement: ast.stmt) -> bool:
    call = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(call, ast.Call) and all(isinstance(each, ast.Constant) for each in call.args)


def _comes_from(value: Shown, at: dict[int, ast.stmt], prints: bool) -> bool:
    """Whether the code that is run prints this, or can be made to."""
    statement = None if value.owner is None else at.get(value.owner)
    is_plain = statement is not None and statements.operation(statement) in _GIVE_PLAIN_VALUES
    if value.source == "prose" and not (is_plain or value.text.startswith(("tensor(", "torch.Size("))):
        return False
    if value.owner is None:
        return prints
    if statement is None:
        return False
    if statements.prints(statement):
        return not value.is_direct or "__version__" not in ast.dump(statement)
    if prints and not (value.is_direct and value.source == "comment") and not _is_bare(statement):
        return True
    if not prints and _is_a_result_with_its_value(statement, value):
        return True
    # After a bare call, a comment such as `# (2, 3)` is more often a note of the shape.
    asks_for_it = isinstance(statement, ast.Expr) and not isinstance(statement.value, ast.Call)
    is_clear = value.source != "comment" or is_plain or asks_for_it or bool(_UNMISTAKABLE.match(value.text))
    return is_clear and (_is_bare(statement) or (prints and not value.is_direct))


def _is_a_result_with_its_value(statement: ast.stmt, value: Shown) -> bool:
    """As in `out = torch.f(x)  # tensor([nan])`. After code that only makes an input, the comment is a note."""
    is_its_own = value.source == "comment" and value.is_direct and value.text.startswith("tensor(")
    is_a_result = not _MAKES_AN_INPUT.fullmatch(statements.operation(statement))
    return is_its_own and is_a_result and statement.col_offset == 0 and bool(name_assigned(statement))


def _ends_of_cells(report: Report, tree: ast.Module) -> list[ast.stmt]:
    """An editor shows the value of the last statement before each `# %%`."""
    return [
        node
        for node, after in itertools.pairwise(tree.body)
        if _is_bare(node) and any(line.startswith("# %%") for line in report.code[last_line(node) : after.lineno - 1])
    ]


def _is_bare(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and worth_showing(statement)


def _one_account(values: list[Shown]) -> list[Shown]:
    """A report often gives a value twice. This takes the most literal telling, and one run of lines per statement."""
    for source in ("pasted", "comment", "prose"):
        told = [each for each in values if each.source == source]
        told = [each for each in told if each.owner is not None] or told
        if told and source == "comment":
            return told
        if told:
            return _first_runs(told)[: 1 if source == "prose" else None]
    return []


def _first_runs(values: list[Shown]) -> list[Shown]:
    runs: dict[int | None, dict[int, list[Shown]]] = {}
    for each in values:
        runs.setdefault(each.owner, {}).setdefault(each.run, []).append(each)
    chosen = []
    for own in runs.values():
        first, *later = sorted(own.values(), key=lambda run: not (run[0].is_direct or run[0].stance == "actual"))
        rivals = [run for run in later if run[0].stance == first[0].stance == "neutral" and not first[0].is_direct]
        texts = [each.text for each in first]
        if any(printed.form(run[0].text) == printed.form(texts[0]) and run[0].text != texts[0] for run in rivals):
            return []  # two outputs, and nothing says which is the wrong one
        chosen += first
    return chosen


def _has_whole(lines: list[str]) -> bool:
    """Whether there is torch's own output, and each of NumPy's is on one line and so can be left out."""
    of_numpy = [line for line in lines if line.startswith(("array(", "np."))]
    return len(of_numpy) < len(lines) and all(line.endswith(")") for line in of_numpy)


def _in_the_same_form(expected: list[str], wrong: list[str]) -> list[str]:
    """The expected lines, if the script could print just those."""
    if not wrong:
        return expected if expected and expected[0].startswith(("tensor(", "torch.Size(")) else []
    forms = set(map(printed.form, wrong))
    fits = all(printed.form(line) in forms for line in expected) and len(expected) <= len(wrong)
    return expected if fits and not set(expected) <= set(wrong) else []


def _is_left_to_chance(tree: ast.Module) -> bool:
    idle = _only_for_an_optimizer(tree)
    names = [name for node in tree.body if name_assigned(node) not in idle for name in statements.calls(node)]
    own = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.ClassDef) and _is_plain(node)}
    return any(map(_RANDOM.search, set(names) - own)) and not any("seed" in name for name in names)


def _only_for_an_optimizer(tree: ast.Module) -> set[str]:
    """The layers and parameters whose values never show. A report on a scheduler needs one."""
    nodes = list(ast.walk(tree))
    uses = Counter(node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
    optimizers = (node for node in nodes if isinstance(node, ast.Call) and "optim" in dotted(node.func))
    firsts = (each for node in optimizers if "scheduler" not in dotted(node.func) for each in node.args[:1])
    given = Counter(name for first in firsts for name in statements.names(first, ast.Load))
    return {name for name, count in given.items() if uses[name] == count}


def _is_plain(node: ast.FunctionDef | ast.ClassDef) -> bool:
    """Whether it inherits no random weights, so that all it draws is in its own body."""
    return not any(_RANDOM.search(dotted(base)) for base in getattr(node, "bases", ()))


def _repeatable(lines: list[str]) -> list[str]:
    """The lines that another draw would print too, if they could be what is wrong."""

    def is_steady(line: str) -> bool:
        numbers = re.findall(r"(?<![\w:.])\d[\d.]*", line)
        is_a_count = "tensor(" not in line and "." not in "".join(numbers)
        return is_a_count or not "".join(numbers).strip("0.")

    steady = list(filter(is_steady, lines))
    if steady == lines:
        return steady
    # A report builds up to what is wrong. If that is a chance value, the steady lines before it are only context.
    reaches_the_point = is_steady(lines[-1]) or _SIGN_OF_A_BUG.search(lines[-1])
    return steady if reaches_the_point and any(map(_SIGN_OF_A_BUG.search, steady)) else []
