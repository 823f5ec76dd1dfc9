"""The unit of work: one workload, run once in one environment."""

import hashlib
from functools import cached_property
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from harness.values.builds import IN_EVERY_ENVIRONMENT, Build, Package
from harness.values.devices import DeviceMode
from harness.values.repro import Project

# The kind of process that a run gets.
#   quick:  forked where that is safe. It ends after threads, `atexit` and the script's own objects, but before
#           torch's teardown, which costs ten times the fork
#   whole:  likewise, with the teardown
#   alone:  quick, with no other run beside it
#   fresh:  a new process
#   plain:  as `python script.py`: a new process with no other run beside it, no seeding, and twice the time
#   weighed: fresh, and its peak memory is noted
Process = Literal["quick", "whole", "alone", "fresh", "plain", "weighed"]

# What a run notes beyond its output and its ending. calls: the functions that it enters. draws: its random numbers
Record = Literal["ending", "calls", "draws"]


class Patch(Struct, frozen=True):
    """Code that is run in a module's namespace once that is imported. No file is changed."""

    module: str
    source: str


class Probe(Struct, frozen=True, dict=True):
    """Code that watches or changes a run from inside. Such a run never counts towards a verdict.

    `source` is a hook file, as a device has (devices/protocol.py). Its `on_start()` is called first, and a forked
    run then calls only `before_script` and `after_script`. `files` are laid beside it, and what it writes in the
    folder `out` there is `Outcome.probed`.
    """

    source: str
    files: dict[str, bytes] = {}

    @cached_property
    def digest(self) -> str:
        return _digest((self.source, self.files))


class EnvironmentSpec(Struct, frozen=True):
    """What to run in. By default a build decides its Python, and the date of its dependencies."""

    build: Build
    python: str | None = None  # "3.8"
    pins: tuple[str, ...] = ()  # "numpy==1.21.6"
    patches: tuple[Patch, ...] = ()

    @property
    def identity(self) -> str:
        if not (self.python or self.pins or self.patches):
            return self.build.identity
        return f"{self.build.identity} {_digest((self.python, sorted(self.pins), self.patches))}"

    def with_patch(self, patch: Patch) -> "EnvironmentSpec":
        return self if patch in self.patches else replace(self, patches=(*self.patches, patch))


class Traits(Struct, frozen=True):
    """All that the search and the verdicts know of a script. `repro/traits.py` reads it from the syntax tree."""

    checks: bool = False  # it asserts, or raises by itself
    expects_error: bool = False  # with `pytest.raises` or `assertRaises`, so an error may be what a pass shows
    prints: bool = False
    catches: bool = False
    idle: str = ""  # why its running to the end says nothing of a bug, to follow "the script"
    never_ends: bool = False  # it has an endless loop with no way out, so reaching the time limit is no hang
    reads_clock: bool = False
    keywords: frozenset[str] = frozenset()  # the names of the keyword arguments that it passes
    left_to_default: frozenset[str] = frozenset()  # the functions that it calls without a keyword whose default changed
    mentions_cuda: bool = False
    names_cuda_device: bool = False  # it has a string such as "cuda:0"
    names_gpu_backend: bool = False  # or "nccl"
    looks_for_gpu: bool = False
    insists_on_gpu: bool = False  # it stops by itself when it finds none
    insists_on_gpus: bool = False  # or when it finds only one
    logs: bool = False  # it writes to standard error on purpose
    reads_cuda_version: bool = False
    compiles: bool = False  # it uses `torch.compile`, or something that is built on it
    runs_command: bool = False  # it stands for a shell command, so any traceback is only in its output
    uses_random: bool = False
    seeds: bool = False  # it calls `manual_seed`
    uses_hashes: bool = False  # it has a set or calls `hash`, so the hash seed may decide what it does
    modules: frozenset[str] = frozenset()  # the top-level ones that it imports or, for numpy, converts to
    absolute_paths: frozenset[str] = frozenset()
    argument_lines: frozenset[int] = frozenset()  # those that read `sys.argv`
    variable_lines: frozenset[int] = frozenset()  # those that read an environment variable, or use its value
    statement_starts: dict[int, int] = {}  # for each later line of a statement, its first
    made_at: dict[int, tuple[int, ...]] = {}  # for a line that calls an object, the lines that made the object
    last_step: tuple[int, ...] = ()  # where its last real work begins, as `Failure.place` gives a place
    only_numpy: bool = False  # it imports numpy, and nothing else that could run torch
    compares_floats: bool = False  # for exact equality
    measures_size: bool = False  # of an object or a file, in bytes


class Workload(Struct, frozen=True, dict=True):
    """What is run: a script with all its inputs."""

    script: str
    name: str = ""
    traits: Traits = Traits()
    files: dict[str, bytes] = {}
    dependencies: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    timeout: float = 60.0
    sandbox: bool = False
    min_python: str | None = None
    max_python: str | None = None
    max_pythons: dict[str, str] = {}  # other upper bounds, by torch's series: {"2.0": "3.10"}
    ranks: int | None = None
    project: Project | None = None
    promotes: bool = True  # if it wants what a thin environment lacks, it gets a fuller one

    @cached_property
    def digest(self) -> str:
        """Stored runs are found by this, so the same inputs must give the same digest in every release."""
        inputs = self.script, self.files, sorted(self.dependencies), self.args, self.env, self.timeout
        if not (self.ranks or self.project):
            return _digest((inputs, self.sandbox))
        anywhere = self.project and replace(self.project, root="", left_out=())
        return _digest((inputs, self.sandbox, self.ranks, anywhere))

    @property
    def would_collide(self) -> bool:
        """It names a file in a temporary folder that all runs share, where one could read what another wrote."""
        shared = ("/tmp/", "/var/tmp/", "/dev/shm/")
        return not self.sandbox and any(path.startswith(shared) for path in self.traits.absolute_paths)

    def packages(self, build: Build) -> list[Package]:
        """Those whose Python suits the script: the usual one first, then the newer ones, then the older."""
        bounds = self.max_python, self.max_pythons.get(".".join(build.version.split(".")[:2]))
        least = python_number(self.min_python or "0")
        most = min((python_number(bound) for bound in bounds if bound), default=(99,))
        by_preference = build.package, *build.newer, *reversed(build.older)
        return [package for package in by_preference if least <= python_number(package.python) <= most]


class RunId(Struct, frozen=True, omit_defaults=True):
    """All that can change what a run shows."""

    workload: str  # Workload.digest
    environment: str  # EnvironmentSpec.identity
    mode: DeviceMode
    machine: str  # the device's identity: the processor, the card and driver, or the simulator's version
    process: Process = "quick"
    record: Record = "ending"
    repeat: int = 0  # which run of its kind this is; the seeds follow from it
    probe: str = ""  # Probe.digest

    @property
    def key(self) -> str:
        return _digest(self)


class Run(Struct, frozen=True):
    workload: Workload
    environment: EnvironmentSpec
    mode: DeviceMode
    machine: str
    process: Process = "quick"
    record: Record = "ending"
    repeat: int = 0
    probe: Probe | None = None

    @property
    def id(self) -> RunId:
        where = self.environment.identity, self.mode, self.machine
        probe = self.probe.digest if self.probe else ""
        return RunId(self.workload.digest, *where, self.process, self.record, self.repeat, probe)

    @property
    def build(self) -> Build:
        return self.environment.build

    @property
    def package(self) -> Package | None:
        """The package for the Python that was asked for, or else the first that suits the script."""
        suitable = self.workload.packages(self.build)
        return next((package for package in suitable if self.environment.python in (None, package.python)), None)

    @property
    def requirements(self) -> tuple[str, ...]:
        """Without what every environment has, so that a script which names numpy shares the others' import of torch."""
        extra = (name for name in self.workload.dependencies if name not in IN_EVERY_ENVIRONMENT)
        return (*extra, *self.environment.pins)

    @property
    def batch(self) -> tuple[object, ...]:
        """Equal for runs that can share one process that has imported torch."""
        return self.build.identity, self.mode, self.package, self.requirements


def python_number(python: str) -> tuple[int, ...]:
    return tuple(map(int, python.split(".")))


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(value, order="deterministic")).hexdigest()[:32]
