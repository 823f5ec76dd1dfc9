"""What a run printed and warned, as tokens, without what is only formatting."""

import difflib
import functools
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal

from msgspec import Struct

from harness.knowledge import messages
from harness.values.observation import EnvironmentInfo, Outcome
from harness.values.runs import Traits
from harness.verdicts.failures import without_incidentals

RELATIVE_TOLERANCE = 1e-4
ABSOLUTE_TOLERANCE = 1e-6
_MOST_DIFF_LINES = 60
_LONGEST_QUOTE = 100
_FORMATTING = (
    (re.compile(r"grad_fn=<[^>]*>+"), "grad_fn"),
    (re.compile(r"<\w+Backward\w* object"), "<Backward object"),
    (re.compile(r"\b0x[0-9a-fA-F]+\b|(?<![.\w])\d{14,15}\b(?!\.)"), "ADDRESS"),
    (re.compile(r"(<scratch>|/proc/\d+/cwd/\d+)/tmp/[\w.-]+"), "TEMPORARY"),
    (re.compile(r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"), "UUID"),
    (re.compile(r"(\b\d{4}-\d\d-\d\d[ T_])?\b\d\d:\d\d:\d\d([.,]\d+)?\b"), "CLOCK"),
    (re.compile(r"(?<=\.py):\d+|(?<=\.cpp):\d+|(?<=\.py\", line) \d+"), ""),
    (re.compile(r"(?<!\w)\((-?[\w.]+ ?[-+] ?[\w.]+j)\)"), r"\1"),  # a complex number, up to 1.5
    (re.compile(r"(?<=[\d.])\+(?=-0\.0*j)"), ""),  # its negative zero, up to 1.9
    (re.compile(r"torch\.return_types\.\w+|\b\w+=(?=tensor\()"), ""),
)
_NUMPY_SCALAR = re.compile(r"\bnp\.(?:float|u?int|complex)\d+\(([^()]*)\)|\bnp\.(True|False)_")  # from NumPy 2
_SET_OF_STRINGS = re.compile(r"\{('[^'{}]*'(?:, '[^'{}]*')+)\}")
NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?")
_TOKEN = re.compile(rf"[^\W\d]\w*|{NUMBER.pattern}|\S")

Line = tuple[str, ...]


class Printed(Struct, frozen=True):
    lines: tuple[Line, ...]  # the tokens of each line that has any
    warnings: tuple[str, ...]  # each as often as it was shown
    text: str  # for a diff

    def line(self, index: int) -> str:
        """One of `lines`, as it was printed."""
        if index >= len(self.lines):
            return ""
        return [line for line in self.text.splitlines() if line.strip()][index]


def quote_difference(one: str, other: str) -> tuple[str, str]:
    """Two lines, without so much of a long common start that where they part would be cut off."""
    one, other = " ".join(one.split()), " ".join(other.split())
    common = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))
    if common < _LONGEST_QUOTE:
        return quote(one), quote(other)
    start = common - _LONGEST_QUOTE // 2
    return quote(f"…{one[start:]}"), quote(f"…{other[start:]}")


def quote(text: str) -> str:
    line = " ".join(text.split())
    return f"`{line[:_LONGEST_QUOTE]}{'…' * (len(line) > _LONGEST_QUOTE)}`" if line else "nothing"


def quote_output(text: str) -> str:
    """All that a run printed or, if that is long, its two ends: a script builds up to what is wrong."""
    whole = " ".join(text.split())
    if len(whole) <= 3 * _LONGEST_QUOTE:
        return f"`{whole}`" if whole else "nothing"
    return f"`{whole[:_LONGEST_QUOTE]} … {whole[-2 * _LONGEST_QUOTE :]}`"


def printed(outcome: Outcome, info: EnvironmentInfo | None, version: str, traits: Traits) -> Printed:
    own = "\n".join([outcome.stdout, *(_logged(outcome.stderr) if traits.logs else ())])
    text = re.sub(rf"(?<![\d.]){re.escape(version)}(\.post\d+)?(\+[\w.]+)?(?![\d.]\d)", "VERSION", own)
    if info:
        for about_build in filter(None, (info.python, info.facts.get("git"), info.packages.get("numpy"))):
            text = re.sub(rf"(?<![\w.]){re.escape(about_build)}(?!\w)", "VERSION", text)
        if traits.reads_cuda_version and (cuda := info.facts.get("cuda")):  # or 13.0 is only 6 + 7
            text = re.sub(rf"(?<![\w.]){re.escape(cuda)}(?![\w.])", "VERSION", text)
    warnings = warnings_in(outcome.stderr)
    return Printed(_tokens(text), warnings, "\n".join([*filter(None, own.splitlines()), *warnings]))


@functools.lru_cache(maxsize=512)
def lines_of(text: str) -> tuple[Line, ...]:
    """For matching a paste, which may be from either NumPy. Between two runs, how it prints a scalar is a change."""
    return _tokens(_NUMPY_SCALAR.sub(r"\1\2", text))


@functools.lru_cache(maxsize=512)
def _tokens(text: str) -> tuple[Line, ...]:
    for pattern, replacement in _FORMATTING:
        text = pattern.sub(replacement, text)
    text = _SET_OF_STRINGS.sub(lambda found: "{" + ", ".join(sorted(found[1].split(", "))) + "}", text)
    return tuple(tokens for line in text.splitlines() if (tokens := tuple(_TOKEN.findall(line))))


@functools.lru_cache(maxsize=512)
def warnings_in(stderr: str) -> tuple[str, ...]:
    shown = re.findall(messages.WARNING_LINE.pattern, stderr)
    about_script = (warning for warning in shown if not messages.ABOUT_THE_MACHINE.found_in(warning))
    return tuple(sorted(without_incidentals(re.sub(messages.WARNING_ORIGIN.pattern, "", w)) for w in about_script))


def _logged(stderr: str) -> list[str]:
    """Standard error without warnings, the source lines and frames that Python indents, and progress bars."""
    return [
        line
        for line in stderr.split("\n")
        if not (line.startswith("  ") or "\r" in line)
        and not (messages.WARNING_LINE.found_in(line) or messages.ABOUT_THE_MACHINE.found_in(line))
    ]


def is_decimal(token: str) -> bool:
    return bool(NUMBER.fullmatch(token)) and not token.lstrip("+-").isdigit()


def same_token(one: str, other: str) -> bool:
    if one == other:
        return True
    if not (is_decimal(one) and is_decimal(other)):
        return False
    margin = max(ABSOLUTE_TOLERANCE, leeway(one, other))
    return math.isclose(float(one), float(other), rel_tol=RELATIVE_TOLERANCE, abs_tol=margin)


def same_tokens(one: Line, other: Line) -> bool:
    return len(one) == len(other) and all(map(same_token, one, other))


def same_lines(these: Sequence[Line], those: Sequence[Line]) -> bool:
    """Wherever they break."""
    return same_tokens(tuple(itertools.chain(*these)), tuple(itertools.chain(*those)))


def rounding(number: str) -> float:
    """One unit in the last place, for a number printed to enough places to have been rounded for show."""
    if len(re.split("[eE]", number.partition(".")[2])[0]) < 4:
        return 0.0
    return 1.01 * float(Decimal(1).scaleb(int(Decimal(number).as_tuple().exponent)))


def leeway(one: str, other: str) -> float:
    """Two roundings to one place may be a unit apart. A number is only half a unit from its own coarser rounding."""
    finer, coarser = sorted([rounding(one), rounding(other)])
    return coarser if finer == coarser else coarser / 2


def same_warnings(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Each warning has as many of its like on both sides: a rewording is not a change, and a repetition is."""
    if one == other:
        return True
    sides = Counter(one), Counter(other)

    def alike(warning: str, side: Counter[str]) -> int:
        words = warning.partition(": ")[2].split()
        return sum(
            count
            for each, count in side.items()
            if each == warning or difflib.SequenceMatcher(None, words, each.partition(": ")[2].split()).ratio() > 0.5
        )

    return all(alike(warning, sides[0]) == alike(warning, sides[1]) for warning in {*one, *other})


def diff(before: Printed, after: Printed, labels: tuple[str, str]) -> str:
    lines = list(difflib.unified_diff(before.text.splitlines(), after.text.splitlines(), *labels, lineterm="", n=2))
    if len(lines) > _MOST_DIFF_LINES:
        lines[_MOST_DIFF_LINES:] = [f"[... {len(lines) - _MOST_DIFF_LINES} more lines ...]"]
    return "\n".join(lines)
