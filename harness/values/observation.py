"""What happened in one run. Facts only: verdicts are drawn from these each time they are shown."""

from typing import Literal

from msgspec import Struct

from harness.values.builds import Kind
from harness.values.runs import RunId

SCRIPT = "<script>"


class Event(Struct, frozen=True, omit_defaults=True):
    """A line of JSON that code inside a run appends to the file named by `TORCH_BISECT_EVENTS`. Order matters.

    finding   The device saw the failure itself, even if torch swallows it. `kind` is launch, memory, assert or
              sanitizer; `text` is short and free of incidental numbers; `detail` is the whole story.
    doubt     Nothing after this point can be trusted; `text` says why. `kind` is values (read back what no kernel
              computed), library, function or resources (out of memory).
    skipped   A kernel that was to be run only had its launch checked. `kind` is no-ptx, instruction or work.
    outgrown  The run wanted something that a thin environment left out. `kind` is the least Kind that has it.
    wanted    The script asked for a device that it was not given; `kind` names it.
    fact      `kind` is a name and `text` its value, such as the card or the cuDNN version.
    """

    event: Literal["finding", "doubt", "skipped", "outgrown", "wanted", "fact"]
    kind: str
    text: str = ""
    kernel: str = ""
    detail: str = ""


class Frame(Struct, frozen=True, array_like=True):
    file: str  # relative to site-packages ("torch/nn/functional.py"), or SCRIPT
    line: int
    function: str

    @property
    def is_torchs(self) -> bool:
        """In torch's own code, or in what Inductor wrote."""
        return self.file.startswith("torch/") or "/torchinductor_" in self.file


class Raised(Struct, frozen=True):
    """An exception: as a rule, the one that ended the script."""

    types: tuple[str, ...]  # its class, then that class's bases
    message: str
    frames: tuple[Frame, ...]  # outermost first
    deliberate: bool = False  # the innermost frame was at a `raise` or an `assert`
    during: "Raised | None" = None  # the exception that was being handled


class Caught(Struct, frozen=True):
    """An exception that the script caught and told of."""

    handler: tuple[int, ...]  # the script's lines on the stack in the `except` clause, outermost first
    raised: Raised


Limit = Literal["time", "memory", "output", "disk"]


class TestOutcome(Struct, frozen=True, omit_defaults=True):
    """What became of one of pytest's nodes: a test, or a file or folder that could not be collected.

    running: the process ended during it. waiting: it was collected, and the process ended before it.
    """

    __test__ = False

    id: str  # "" for the whole session
    state: Literal["passed", "failed", "skipped", "running", "waiting"]
    collecting: bool = False  # pytest did not get as far as a test's own code, or its fixtures'
    seconds: float = 0.0
    raised: Raised | None = None
    output: str = ""  # pytest's account of a failure, or the reason for a skip
    events: tuple[Event, ...] = ()
    code: int = 0  # how the process ended, for the one that was running
    limit: Limit | None = None


class Outcome(Struct, frozen=True, omit_defaults=True):
    """How a script's process ended."""

    code: int = 0  # negative for a signal
    limit: Limit | None = None  # the limit for which we ended it
    seconds: float = 0.0  # without the import of torch
    import_seconds: float = 0.0  # where the run imported torch for itself
    finished: bool = False  # the script reached its end, whatever happened at exit
    stdout: str = ""
    stderr: str = ""
    raised: Raised | None = None
    caught: tuple[Caught, ...] = ()
    events: tuple[Event, ...] = ()
    calls: tuple[Frame, ...] = ()  # the functions of torch that a traced run entered, each at its first line
    entered: tuple[str, ...] = ()  # and the top-level modules of all the installed code that it entered
    stopped_at: tuple[int, ...] = ()  # the script's lines on the stack at a crash or the time limit, outermost first
    advancing: bool = False  # a plain run was still getting on when its time ran out
    read: dict[str, str] = {}  # the user's files outside the scratch folder that it read, each with its size and time
    probed: dict[str, bytes] = {}  # the files that the run's probe wrote, by name
    peak_bytes: int = 0  # the most memory that a weighed run held, beyond what it had once torch was imported
    tests: tuple[TestOutcome, ...] | None = None  # where pytest ran a suite
    draws: str = ""  # a digest of the random numbers that it drew, where it was asked for and all were seen


class EnvironmentInfo(Struct, frozen=True, omit_defaults=True):
    """The environment and device that a run had."""

    kind: Kind
    python: str
    packages: dict[str, str] = {}
    facts: dict[str, str] = {}  # from the smoke test: git, cuda, cudnn, card, driver, processor
    promoted: str | None = None  # why a thinner environment would not do


class Problem(Struct, frozen=True):
    """Why a script was not run.

    setup: the environment could not be built or failed its smoke test. It is tried again on the next run.
    unfit: this device can't run this build.
    unsupported: this build can't take this script (its syntax, or its packages).
    """

    kind: Literal["setup", "unfit", "unsupported"]
    reason: str


class Observation(Struct, frozen=True, omit_defaults=True):
    run: RunId
    outcome: Outcome | None = None
    info: EnvironmentInfo | None = None
    problem: Problem | None = None
    already_read: bool = False  # a GPU run from a store of format 1, which kept its reading in place of its output

    @property
    def setup_failed(self) -> bool:
        """Shown in the report, but never taken for a result: the next run tries again."""
        return self.problem is not None and self.problem.kind == "setup"
