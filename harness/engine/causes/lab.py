"""The two sides of a transition, and runs on them."""

import contextlib
import functools
import importlib.metadata
import math
import threading
import time
from concurrent.futures import CancelledError
from pathlib import Path

from msgspec.structs import replace

from harness.cause import probes
from harness.cause.grafts import Tree
from harness.cause.likeness import Likeness
from harness.cause.traces import Trace, trace_of
from harness.engine.observer import Observer
from harness.environments import Environments
from harness.errors import SetupError
from harness.progress import Progress
from harness.values.builds import Environment, Kind
from harness.values.devices import LAUNCH, DeviceMode
from harness.values.observation import Outcome
from harness.values.results import Cell, Transition
from harness.values.runs import EnvironmentSpec, Probe, Process, Run, Workload
from harness.verdicts.evidence import Evidence
from harness.verdicts.readings import Reading

_KINDS: dict[str, Kind] = {"cpu": "thin", "simulated": "thin-cuda", "cuda": "full"}


class Budget:
    """The time that the search may take. What it has run by then is stored, and the next search goes on from there."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.cancel = threading.Event()
        self.is_limited = seconds != math.inf
        self._end = time.monotonic() + seconds
        self._timer = threading.Timer(seconds, self.cancel.set) if self.is_limited else None
        if self._timer:
            self._timer.start()

    def require(self, seconds: float) -> None:
        if time.monotonic() + seconds > self._end:
            raise CancelledError

    def require_no_limit(self) -> None:
        if self.is_limited:
            raise CancelledError

    def close(self) -> None:
        self.cancel.set()
        if self._timer:
            self._timer.cancel()


class Side:
    def __init__(self, lab: "Lab", cell: Cell) -> None:
        self._lab, self.cell = lab, cell
        self.label = cell.build.id if lab.subject == "torch" else cell.version
        self.spec = cell.environment or EnvironmentSpec(cell.build)
        self.outcome = cell.outcome or Outcome()
        modes = [mode for mode in lab.evidence.modes if mode.device == cell.device]
        shown = (mode for mode in modes if any(r.outcome == cell.outcome for r in lab.evidence.runs(self.spec, mode)))
        self.mode = next(shown, DeviceMode(cell.device, cell.fidelity))
        self.reads_gpu = self.mode != LAUNCH and cell.fidelity != "launch"
        self.python = cell.info.python.rpartition(".")[0] if cell.info else ""

    def run(self, probe: Probe | None, *, workload: Workload | None = None, fresh: bool = False) -> Reading:
        """Raises CancelledError when the time is up, and SetupError if the machine is at fault."""
        lab = self._lab
        process: Process = "fresh" if fresh and lab.process != "plain" else lab.process
        run = replace(self._run, workload=workload or lab.workload, process=process, probe=probe)
        lab.budget.require(0)
        for reading in lab.observer.observe([run], lab.budget.cancel):
            if reading.observation.setup_failed:
                raise SetupError(reading.reason)
            return reading
        raise CancelledError

    @functools.cached_property
    def _run(self) -> Run:
        machine = self._lab.evidence.question.devices.machine(self.mode) or ""
        return Run(self._lab.workload, self.spec, self.mode, machine)

    @functools.cached_property
    def unprobed(self) -> Reading:
        """The run that shows the cell's verdict, or one like it."""
        runs = self._lab.evidence.runs(self.spec, self.mode)
        return next((run for run in runs if run.outcome == self.cell.outcome), None) or self.run(None)

    @functools.cached_property
    def surveyed(self) -> Reading:
        return self.run(probes.survey(sorted(self.packages)))

    @functools.cached_property
    def trace(self) -> Trace:
        return trace_of(self.surveyed.outcome)

    @functools.cached_property
    def environment(self) -> Environment:
        lab = self._lab
        kind = "full" if lab.evidence.question.full else _KINDS[self.cell.device]
        build = replace(self.spec.build, package=self._run.package or self.spec.build.package)
        if lab.budget.is_limited and not lab.environments.is_cached(build, kind):
            raise CancelledError
        lease = lab.environments.lease(build, kind, dependencies=self._run.requirements, cancel=lab.budget.cancel)
        return lab.held.enter_context(lease)

    @functools.cached_property
    def packages(self) -> dict[str, Path]:
        """The subject's top-level modules, each with the folder that holds it."""
        if self._lab.subject == "torch":
            return {"torch": self.environment.site}
        sites = [*self.environment.root.glob("lib/python*/site-packages"), self.environment.site]
        for site in sites:
            for found in importlib.metadata.distributions(name=self._lab.subject, path=[str(site)]):
                tops = {file.parts[0].partition(".")[0] for file in found.files or () if file.suffix in (".py", ".so")}
                return dict.fromkeys(filter(str.isidentifier, tops), site)
        return {}

    @functools.cached_property
    def tree(self) -> Tree:
        def read(path: str) -> str | None:
            site = self.packages.get(path.partition("/")[0].removesuffix(".py"))
            if site is None or ".." in path.split("/") or not (site / path).is_file():
                return None
            return (site / path).read_bytes().decode(errors="replace")

        return Tree(read)

    @property
    def fresh_seconds(self) -> float:
        """What a run in a new process takes."""
        runs = self._lab.evidence.runs(self.spec, self.mode)
        return max((run.outcome.import_seconds + run.outcome.seconds for run in runs), default=0.0)


class Lab:
    def __init__(
        self,
        evidence: Evidence,
        transition: Transition,
        observer: Observer,
        environments: Environments,
        budget: Budget,
        progress: Progress,
    ) -> None:
        self.evidence, self.transition, self.subject = evidence, transition, transition.subject
        self.observer, self.environments, self.budget, self.progress = observer, environments, budget, progress
        self.held = contextlib.ExitStack()
        self.process: Process = "quick" if evidence.question.ratio else evidence.process
        self.before, self.after = self.sides = Side(self, transition.before), Side(self, transition.after)
        self.good, self.bad = reversed(self.sides) if transition.kind == "fixed" else self.sides
        self.labels = self.before.label, self.after.label
        # A probe slows a run, and one that hangs must not cost the whole limit. Nor may a broken graft fetch gigabytes.
        seconds = max((side.outcome.seconds for side in self.sides if not side.outcome.limit), default=0.0)
        timeout = 5.0 + 10 * math.ceil(seconds - 0.2)
        if not any(side.outcome.limit for side in self.sides):
            timeout = max(timeout, min(evidence.workload.timeout, 30.0))
        self.workload = replace(evidence.workload, timeout=timeout, promotes=False)

    def close(self) -> None:
        self.held.close()
        self.progress.finished("why")

    def step(self, step: str) -> None:
        if not self.budget.is_limited:
            self.progress.step("why", f"{self.before.label} to {self.after.label}: {step}")

    @functools.cached_property
    def likeness(self) -> Likeness:
        by_output = all(side.unprobed.clean for side in self.sides)
        repeats = [
            ((side.unprobed, side.cell), (run, side.cell))
            for side in self.sides
            for run in self.evidence.runs(side.spec, side.mode)
            if run.run.repeat == side.unprobed.run.repeat and (run.run.process != "plain" or self.process == "plain")
        ]
        return Likeness(self.evidence.traits, by_output=by_output, repeats=repeats)

    def is_like(self, reading: Reading, made_on: Side, side: Side) -> bool:
        return self.likeness.alike((reading, made_on.cell), (side.unprobed, side.cell))

    @property
    def can_tell_apart(self) -> bool:
        """Whether one run says which side it behaves as."""
        steady = all(side.cell.verdict != "flaky" for side in self.sides) and not self.evidence.question.ratio
        return steady and not self.is_like(self.before.unprobed, self.before, self.after)
