"""What a run's failure was, and when two failures are the same one."""

import itertools
import re
import signal
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.knowledge import messages
from harness.values.observation import SCRIPT, Event, Outcome, Raised

COMPILED_CALL = "torch/_dynamo/eval_frame.py"  # the file through which compiled code is called

_MOST_SIGNATURE = 240
_DECIMAL = r"\d+\.(?! +[A-Z])\d*(?:e[-+]?\d+)?"  # and not a whole number that ends a sentence
_INCIDENTAL = (
    (re.compile(r"\b0x[0-9a-fA-F]+\b"), "0x…"),
    (re.compile(r""""?(?:\b[A-Z]:|\.\.)(?:[\\/]+[\w.+-]+)*[\\/]+([\w.+-]+\.\w+)"?(:\d+)?"""), r"\1"),  # from Windows
    (re.compile(r"""(?<![\w/])"?(?:\.{0,2}/)?(?:[\w.+-]+/)+([\w.+-]+\.\w+)"?(:\d+)?"""), r"\1"),
    (re.compile(rf"(?<![\w.])(?<!Python )(?<!version )(?:{_DECIMAL}|\d{{4,}})(?![\w.]*[a-zA-Z])"), "N"),
    (re.compile(r"\b(pid|process|thread)(\W{1,2}|\(s\) )\d+"), r"\1\2N"),
)


class Failure(Struct, frozen=True):
    kind: Literal["exception", "signal", "hang", "exit", "finding", "output", "cost"]
    signature: str
    text: str = ""  # all that `--expect` searches
    raised: Raised | None = None
    finding: Event | None = None
    place: tuple[int, ...] = ()  # the script's lines on the stack, outermost first; empty if that is not known

    @property
    def line(self) -> int | None:
        return self.place[-1] if self.place else None

    @property
    def is_crash(self) -> bool:
        """Never a proper way to refuse an input."""
        internal = self.raised is not None and messages.INTERNAL_ASSERT.found_in(self.raised.message)
        return self.kind == "signal" or self.finding is not None or internal

    @property
    def is_fault_in_memory(self) -> bool:
        """glibc aborts where it finds its heap damaged."""
        return self.kind == "signal" and re.search(r"SIG(SEGV|BUS|ABRT)", self.signature) is not None

    @property
    def is_mishap(self) -> bool:
        """What a wild size or index ends in, where no check has caught it."""
        return self.raised is not None and messages.CPP_MISHAP.found_in(self.raised.message)

    def at_statements(self, starts: Mapping[int, int]) -> "Failure":
        """Pythons differ in which line of a long statement they name: for a call, 3.7 names the last, 3.8 the first."""
        return replace(self, place=tuple(starts.get(line, line) for line in self.place))

    def is_before(self, place: tuple[int, ...]) -> bool:
        depth = min(len(self.place), len(place))
        return self.place[:depth] < place[:depth]

    def stops_before(self, other: "Failure") -> bool:
        return self.is_before(other.place)


def without_incidentals(message: str, most: int = _MOST_SIGNATURE) -> str:
    """The first line of a message, without its addresses, paths, measured values and large numbers."""
    line = next((line for line in message.splitlines() if line.strip()), "")[: 4 * most]
    for pattern, replacement in _INCIDENTAL:
        line = pattern.sub(replacement, line)
    line = " ".join(line.split())
    return line if len(line) <= most else line[: most - 1] + "…"


def without_script_trace(message: str) -> str:
    """TorchScript's interpreter opens every error with the same words, and says what went wrong at the end."""
    return re.sub(messages.SCRIPT_RAISED.pattern, "", message)


def signature_of(raised: Raised) -> str:
    message = without_incidentals(re.sub(messages.BACKEND_RAISED.pattern, "", without_script_trace(raised.message)))
    return raised.types[0] + (message and f": {message}")


def signal_name(number: int) -> str:
    name = next((known.name for known in signal.Signals if known == number), "unknown")
    return f"signal {number} ({name})"


def failure_of(outcome: Outcome, finding: Event | None = None) -> Failure | None:
    """How the run failed, if it did. `finding` is what the device saw, where that can be trusted."""
    raised = outcome.raised
    place = place_of(raised) if raised else outcome.stopped_at
    text = f"{raised.types[0]}: {raised.message}" if raised else ""
    if finding:
        text += f"\n{finding.kernel}\n{finding.text}\n{finding.detail}"
    if finding and (finding.kind == "sanitizer" or not raised):
        what = f"refused launch: {finding.text}" if finding.kind == "launch" else finding.text
        kernel = kernel_name(finding.kernel)
        return Failure("finding", f"{what} in {kernel}" if kernel not in what else what, text, raised, finding, place)
    if raised:
        return Failure("exception", signature_of(raised), text, raised, finding, place)
    if outcome.limit == "time":
        return Failure("hang", "hang: no end within the time limit", "hang, timeout", place=place)
    if outcome.code < 0:
        number = -outcome.code
        signature = f"{signal_name(number)}{' at exit' if outcome.finished else ''}"
        return Failure(
            "signal", signature, f"{signature} {signal.strsignal(number)}\n{outcome.stderr[-4000:]}", place=place
        )
    if outcome.code:
        signature = f"exit status {outcome.code}"
        return Failure("exit", signature, f"{signature}\n{outcome.stderr[-4000:]}")
    return None


def place_of(raised: Raised) -> tuple[int, ...]:
    """Up to the call of compiled code, whose frames each release splits and numbers in its own way."""
    outside = itertools.takewhile(lambda frame: frame.file != COMPILED_CALL, raised.frames)
    return tuple(frame.line for frame in outside if frame.file == SCRIPT)


def kernel_name(demangled: str) -> str:
    """`max_pool_forward` from `void at::native::(anonymous namespace)::max_pool_forward<float>(int)`."""
    head = re.split(r"[<(]", demangled.replace("(anonymous namespace)::", ""), maxsplit=1)[0]
    return re.split(r"::| ", head.strip())[-1]


def same_failure(one: Failure, other: Failure) -> bool:
    """A reworded message is the same failure, and so is a finding that one release reports and another swallows."""
    if one.finding and other.finding and one.finding.kind != "sanitizer":
        return one.finding.kind == other.finding.kind
    if one.raised and other.raised and one.kind == other.kind == "exception":
        first, second = one.raised.types, other.raised.types
        return one.line == other.line and (first[0] in second or second[0] in first)
    return one.signature == other.signature


def printing_of(text: str, how: str = "prints") -> Failure:
    return Failure("output", f"it {how} {' '.join(text.split())[:120]}")
