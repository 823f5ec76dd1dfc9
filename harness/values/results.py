"""Verdicts and answers: the one model that every output is drawn from."""

from typing import Literal

from msgspec import Struct

from harness.values.axis import Varied
from harness.values.builds import Build
from harness.values.causes import Cause
from harness.values.observation import EnvironmentInfo, Event, Outcome
from harness.values.repro import DeviceName, Fidelity, Repro
from harness.values.runs import EnvironmentSpec

Verdict = Literal["pass", "fail", "flaky", "unsupported", "inconclusive", "error"]
BAD: tuple[Verdict, ...] = ("fail", "flaky")
DECIDED: tuple[Verdict, ...] = ("pass", *BAD)


class Cell(Struct, frozen=True):
    """One repro on one build that was run, or tried."""

    build: Build
    verdict: Verdict
    device: DeviceName
    fidelity: Fidelity
    signature: str | None = None  # for fail and flaky
    reason: str | None = None  # for the undecided verdicts, and a remark on the others
    runs: int = 0
    failures: int = 0
    outcome: Outcome | None = None  # the run that shows the verdict
    info: EnvironmentInfo | None = None
    findings: tuple[Event, ...] = ()
    command: str = ""  # repeats this cell
    release: str | None = None  # its column's, where the row varies something other than torch
    environment: EnvironmentSpec | None = None  # its column's

    @property
    def version(self) -> str:
        return self.release or self.build.version

    @property
    def bad(self) -> bool:
        return self.verdict in BAD


Change = Literal["introduced", "fixed", "changed"]


class Transition(Struct, frozen=True):
    kind: Change
    before: Cell
    after: Cell
    undecided_between: tuple[str, ...] = ()  # releases between the two: not run, or run and not decided
    diff: str | None = None  # of the output, where that is what changed
    remark: str | None = None  # the confidence of a flaky edge, a slowdown's ratio, "follows CUDA"
    cause: Cause | None = None  # None: not looked for
    owner: str | None = None  # "torch", "python" or a package's name. None: they could not be separated
    differs: dict[str, tuple[str, str]] = {}  # Python and the packages in use whose versions differ, before and after
    summary: str | None = None  # what happens, where "introduced" or "fixed" would be a guess or blame torch
    subject: str = "torch"  # whose releases the row's columns are

    @property
    def may_be_own(self) -> bool:
        """Whether the change may be the subject's, and is not known to be another package's."""
        return self.owner in (self.subject, None)

    @property
    def can_be_explained(self) -> bool:
        """Whether a cause is to be looked for in the subject's code."""
        return self.may_be_own and self.subject != "python" and bool(self.before.outcome and self.after.outcome)


# regression: it worked, and fails on the newest release decided. fixed: it failed, and passes there.
# always: it fails on every release decided. changed: it never fails, but its output changes.
# never: it passes on every release decided. undecided: no release was decided.
# broken: the script is at fault on every release.
Status = Literal["regression", "fixed", "always", "changed", "never", "undecided", "broken"]


class SymptomCheck(Struct, frozen=True):
    """The bug that a row follows, and whether it was seen."""

    kind: str
    text: str
    release: str | None  # that it was reported on
    shown: bool  # on that release, or on any if there is none
    words: str


class Row(Struct, frozen=True):
    repro: Repro
    device: DeviceName
    status: Status
    answer: str  # one or two sentences, which say so when the device was simulated
    cells: tuple[Cell, ...]  # oldest first; a build that was not run has none
    transitions: tuple[Transition, ...] = ()
    reported: tuple[str, ...] = ()  # the header's claims in words
    disagreements: tuple[str, ...] = ()  # where those claims and the cells differ
    notes: tuple[str, ...] = ()  # what was left unrun, hints that were wrong, variants that differ
    command: str = ""  # repeats this row
    collect_env: str | None = None  # of the first bad build
    symptom: SymptomCheck | None = None
    other_changes: tuple[Transition, ...] = ()  # those that are not the followed bug's
    directed: bool = True  # something says that failing is the bug: a new error may otherwise be a new check
    excused: bool = False  # the newest release fails only for a removed name, or through another package
    pasted_command: str = ""  # repeats it from the script without its header

    @property
    def still_broken(self) -> bool:
        return self.status in ("regression", "always") and not self.excused


class Report(Struct, frozen=True):
    builds: tuple[Build, ...]  # every column, run or not, oldest first; a release's builds stand together
    rows: tuple[Row, ...]  # a variant's row follows its parent's
    varied: Varied | None = None  # where the columns are another package's releases, and `builds` is the one held

    @property
    def subject(self) -> str:
        return self.varied.package if self.varied else "torch"
