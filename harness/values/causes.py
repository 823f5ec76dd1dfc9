"""What experiments found out about why a transition happens."""

from msgspec import Struct


class Function(Struct, frozen=True):
    """A Python function or statement, a compiled function, or a kernel."""

    name: str
    file: str | None
    evidence: str


class Operator(Struct, frozen=True):
    name: str  # "aten::mul", or the Python name of what is no operator of ATen
    evidence: str
    backward: bool = False
    script: str | None = None  # one call of it, which was seen to differ between the two sides in the same way


class Proof(Struct, frozen=True):
    """With this patch, the `host` side of the transition behaved as the `donor` side does."""

    host: str
    donor: str
    cures: bool  # otherwise the patch brings a failure, or the later output
    patch: str
    stopgap: str | None = None  # a module that applies the cure in memory, which was seen to work


class Commit(Struct, frozen=True):
    hash: str
    title: str
    pull_request: int | None = None
    proved: bool = False  # grafted, its version of the functions behaves as the later side, and its parent's doesn't
    remark: str | None = None


class Cause(Struct, frozen=True):
    functions: tuple[Function, ...] = ()  # best first. Without a proof, they are only likely
    proof: Proof | None = None
    operator: Operator | None = None
    stage: str | None = None  # of torch.compile
    commits: tuple[Commit, ...] = ()
    log_command: str | None = None  # lists the commits, in a clone
    notes: tuple[str, ...] = ()  # what was tried in vain, or could not be
    complete: bool = True  # otherwise `why` may find more

    @property
    def found(self) -> bool:
        return bool(self.functions or self.operator or self.stage)
