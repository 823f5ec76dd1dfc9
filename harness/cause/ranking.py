"""Ranks the compiled functions that ran and that differ between two builds."""

import re
import statistics
from collections import Counter

from msgspec import Struct

from harness.cause.coverage import Coverage
from harness.cause.machine_code import Features
from harness.values.causes import Cause, Function

SHOWN = 3
_FEW = 3
_MOST_MARKS = 3  # that are told of one function
# Where operators are written; autograd's generated wrappers; and the rest of what lies between them and Python.
_OPERATORS = re.compile(r"at::(native|meta)::|torch::(autograd::generated|utils|jit)::|TH(?!P)|caffe2::")
_WRAPPERS = re.compile(r"torch::autograd::VariableType::")
_PLUMBING = re.compile(
    r"(std|c10|pybind11|__gnu_cxx)::|at::(_ops|redispatch|impl|detail|internal|vec\w*|Tensor(Base)?)::|at::\w+$|"
    r"at::\w*Type\w*::|torch::(PythonArg|FunctionParameter|FunctionSignature|autograd::THP)|THP|_|mem|str|operator"
)
# Strings that come and go with inlining and with a build's flags: signatures, and the checks of containers.
_NOT_ITS_OWN = re.compile(
    r"\[with |\w::\w+.*\)( const| -> .*)?$|^[,.:]|std::|basic_string|vector::|intrusive_ptr|refcount|_saved|this->"
)
_CHECK = re.compile(r"Expected (.*) to be true, but got false.*|(.*?) (?:INTERNAL )?ASSERT FAILED.*")
_ENOUGH_TO_DOUBT = 30  # functions that differ
_COMMON_WORDS = {"torch", "tensor", "import", "assert", "aten", "native", "functional", "print", "cpu", "self"}


class Hints(Struct, frozen=True):
    labels: tuple[str, str]
    words: str  # the operator's name, or else the script
    messages: str = ""  # of the exceptions that either side raised
    isolated: bool = False  # only one operator's functions were watched
    by_values: bool = False  # and it returns other values, for which checks and wrappers are seldom to blame


class _Change(Struct, frozen=True):
    name: str
    sides: tuple[Features, Features]
    ran: tuple[bool, bool]
    lost: frozenset[str]  # marks: "calls NAME" and "says TEXT"
    gained: frozenset[str]
    kept: frozenset[str]

    @property
    def in_both(self) -> bool:
        return all(side.opcodes for side in self.sides)

    @property
    def rewritten(self) -> float:
        """The share of its instructions that came or went."""
        old, new = (side.opcodes for side in self.sides)
        return ((old - new).total() + (new - old).total()) / (old.total() + new.total() or 1)


def rank(before: Coverage, after: Coverage, hints: Hints) -> Cause:
    names = (name for name in sorted({*before.ran, *after.ran}) if not name.startswith(("std::", "__gnu_cxx::")))
    compared = [_compared(name, before, after) for name in names]
    changes = [change for change in compared if change.lost or change.gained or change.rewritten]
    usage = Counter(mark for change in changes for mark in change.lost | change.gained)
    usage.update(mark for change in compared for mark in change.kept if not mark.startswith("calls"))  # a macro's words
    usual = statistics.median([change.rewritten for change in changes if change.in_both] or [0])
    wanted = _words(hints.words) - _COMMON_WORDS
    stack = list(dict.fromkeys(name for name in (*before.stack, *after.stack) if not _PLUMBING.match(name)))
    weights = (_OPERATORS, 3), (_WRAPPERS, 0.3 if hints.by_values else 1.5), (_PLUMBING, 0.2)

    def score(change: _Change) -> float:
        """A change that few others share, in an operator's own code, near the crash, and named like the operator."""
        marks = (
            mark for mark in sorted(change.lost | change.gained) if mark.startswith("calls") or not hints.by_values
        )
        rare = min(3.0, sum(1 / usage[mark] ** 2 for mark in marks))
        beyond_usual = min(1.0, 5 * max(0.0, change.rewritten - usual))
        factors = (
            0.2 + rare + beyond_usual,
            next((weight for place, weight in weights if place.match(change.name)), 1),
            1 + 2 * min(2, len(wanted & _words(change.name))),
            2 if all(change.ran) else 1,
            2 if change.in_both else 1,
            1 + 4 / (1 + stack.index(change.name)) if change.name in stack else 1,
            4 if _says(change.lost | change.gained, hints, usage) else 1,
            4 if _says(change.kept | change.lost | change.gained, hints, usage) else 1,
        )
        return statistics.geometric_mean(factors)

    best = sorted(changes, key=lambda change: (_is_quoted(change, hints), score(change)), reverse=True)[:SHOWN]
    functions = tuple(
        Function(
            change.name,
            _file(change, after.object_file(change.name) or before.object_file(change.name)),
            _evidence(change, usage, hints, on_stack=change.name in stack),
        )
        for change in best
    )
    pointed = hints.isolated or stack or any(_says(one.kept | one.lost | one.gained, hints, usage) for one in best)
    if pointed or len(changes) < _ENOUGH_TO_DOUBT:
        return Cause(functions)
    doubt = f"{len(changes)} functions ran and differ, and no operator, crash or message singles one out"
    return Cause(functions, notes=(f"This ranking is weak: {doubt}.",))


def _compared(name: str, before: Coverage, after: Coverage) -> _Change:
    symbols = {*before.ran.get(name, ()), *after.ran.get(name, ())}
    old, new = before.features(symbols), after.features(symbols)
    was, now = _marks(old, name), _marks(new, name)
    return _Change(name, (old, new), (name in before.ran, name in after.ran), was - now, now - was, was & now)


def _marks(features: Features, name: str) -> frozenset[str]:
    """Whether a small helper is called or inlined is the compiler's choice, so those calls are left out."""
    calls = (
        callee for callee in features.calls if callee != name and not re.match(r"(std|c10|__\w+)::|[^:]*$", callee)
    )
    old_style = (callee for callee in features.calls if callee != name and callee.startswith("TH"))
    texts = (text for text in features.says if " " in text and not _NOT_ITS_OWN.search(text))
    return frozenset([*(f"calls {callee}" for callee in (*calls, *old_style)), *map(_saying, texts)])


def _saying(text: str) -> str:
    """torch's macros word a failed condition in several ways."""
    check = _CHECK.fullmatch(text)
    return f'tests "{check[1] or check[2]}"' if check else f'says "{text}"'


def _says(marks: frozenset[str], hints: Hints, usage: Counter[str]) -> bool:
    """Whether the error's message is among these, and few other functions could have raised it."""
    return any(_is_in(mark, hints.messages) and usage[mark] <= _FEW for mark in marks)


def _is_quoted(change: _Change, hints: Hints) -> bool:
    """A kernel that lacks a dtype gives a name of its own in the error: `"add_cpu" not implemented for 'Half'`."""
    return any(f'"{text}" not implemented' in hints.messages for side in change.sides for text in side.says)


def _is_in(mark: str, messages: str) -> bool:
    return len(mark) > 20 and mark.endswith('"') and mark.partition('"')[2][:-1] in messages


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text).lower()))


def _file(change: _Change, object_file: str | None) -> str | None:
    """A function's checks also name the headers, and the other files, of what was inlined in it."""
    named = [path for path, _ in (change.sides[1].files + change.sides[0].files).most_common()]
    own = (path for path in named if path.endswith(f"/{object_file}" if object_file else (".cpp", ".cu", ".cc")))
    return next(own, object_file)


def _evidence(change: _Change, usage: Counter[str], hints: Hints, *, on_stack: bool) -> str:
    told = ["It is on the stack at the failure."] if on_stack else []
    if _says(change.kept, hints, usage) or _is_quoted(change, hints):
        told.append("It holds the error's message.")
    only = hints.labels[change.ran[1]]
    if not all(change.ran):
        told.append(f"It runs only on {only}.")
    marks = sorted(
        change.lost | change.gained,
        key=lambda mark: (not _is_in(mark, hints.messages), usage[mark], not mark.startswith("says"), mark),
    )[:_MOST_MARKS]
    for label, side in zip(hints.labels, (change.lost, change.gained), strict=True):
        if own := [mark for mark in marks if mark in side]:
            told.append(f"{'Only on ' + label + ' it' if change.in_both else 'It'} {' and '.join(own)}.")
    if not marks and change.in_both:
        told.append(f"{max(change.rewritten, 0.01):.0%} of its instructions differ.")
    return " ".join(told)
