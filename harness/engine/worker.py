"""Carries out runs on this machine."""

import contextlib
import os
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, ThreadPoolExecutor, wait
from pathlib import Path

from msgspec.structs import replace

from harness import paths
from harness.concurrency import Cores
from harness.devices.cpu import Cpu
from harness.devices.cuda import Cuda, find_gpus, why_not
from harness.devices.protocol import Device
from harness.devices.simulated import Simulated
from harness.engine.executors import Emit, RunOptions
from harness.engine.warm import WarmProcess, WarmProcesses, needed_kind, needed_parts
from harness.environments import Environments, UnresolvableError
from harness.errors import SetupError, UnfitError
from harness.knowledge.packages import asked_for, shipped_apart
from harness.progress import Progress
from harness.running import inductor, sandbox
from harness.running.runner import Job
from harness.running.snapshot import Snapshots
from harness.values.builds import Build
from harness.values.devices import CPU, GPU, KERNELS, LAUNCH, DeviceIds, DeviceMode
from harness.values.observation import EnvironmentInfo, Event, Observation, Outcome, Problem
from harness.values.runs import Run
from harness.verdicts.readings import wants_cuda

_MOST_BUILDS = 4  # more downloads at once only share the same network and disk
_TRACE_SECONDS = 10
_SAVE_SECONDS = 3.0  # each save first checks every file of the environment, which takes about 70 ms

_ALONE = ("alone", "plain")

_Batch = tuple[Sequence[Run], tuple[str, ...]]  # with the packages to add for it
_Record = Callable[[list[tuple[Run, Outcome | Problem]], EnvironmentInfo | None], None]


class Worker:
    def __init__(self, options: RunOptions, progress: Progress) -> None:
        if options.sandbox:
            sandbox.require()
        cache = paths.cache_dir()
        self._progress = progress
        self.environments = Environments(
            cache,
            progress,
            cap=options.cache_size,
            index_url=options.index_url,
            find_links=options.find_links,
            when_crowded=lambda: self._warm.close_idle(),
        )
        self._warm = WarmProcesses(self.environments, options, progress)
        self._snapshots, self._keep = Snapshots(), Path(options.keep) if options.keep else None
        self._devices: dict[DeviceMode, Device] = {
            CPU: Cpu(),
            LAUNCH: Simulated("launch", cache, progress),
            KERNELS: Simulated("kernels", cache, progress),
        }
        self.gpu = next(iter(find_gpus()), None)
        if self.gpu:
            self._devices[GPU] = Cuda(self.gpu, options.sanitize)
        identities = {mode: device.identity for mode, device in self._devices.items()}
        self.devices = DeviceIds(identities[CPU], identities[LAUNCH], identities[KERNELS], identities.get(GPU))
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.width = max(2, min(cores, _MOST_BUILDS))
        self._cores = Cores(cores)
        self._parts_wanted: dict[tuple[str, str], set[str]] = {}  # by `_alike`

    def close(self) -> None:
        self._warm.close_idle()
        self._snapshots.close()

    def is_cached(self, build: Build, mode: DeviceMode) -> bool:
        return self.environments.is_cached(build, self._warm.kind(self._devices[mode]))

    def fetch(self, build: Build, mode: DeviceMode, cancel: threading.Event) -> None:
        kind = self._warm.kind(self._devices[mode])
        with (
            contextlib.suppress(SetupError, CancelledError),
            self.environments.lease(build, kind, is_guess=True, cancel=cancel),
        ):
            pass
        self._progress.finished(build.id)

    def run(self, batch: Sequence[Run], emit: Emit, cancel: threading.Event) -> None:
        left = {run.id: run for run in batch}

        def record(results: list[tuple[Run, Outcome | Problem]], info: EnvironmentInfo | None) -> None:
            made = []
            for run, result in results:
                del left[run.id]
                made.append(
                    Observation(run.id, result, info)
                    if isinstance(result, Outcome)
                    else Observation(run.id, problem=result)
                )
            try:
                emit(made)
            except SetupError as error:
                raise _NotSaved from error

        try:
            problem = self._attempt(batch, record, cancel)
            if problem and not cancel.is_set():
                record([(run, problem) for run in left.values()], None)
        except _NotSaved as error:
            raise SetupError(str(error.__cause__)) from error.__cause__

    def _attempt(self, batch: Sequence[Run], record: _Record, cancel: threading.Event) -> Problem | None:
        """Makes the runs, and returns what stopped the rest of them, if anything did."""
        first = batch[0]
        if first.package is None:
            return Problem("unsupported", _why_no_python(first))
        if first.mode == GPU and self.gpu and (reason := why_not(first.build, self.gpu)):
            return Problem("unfit", reason)
        build = replace(first.build, package=first.package)
        batches: deque[_Batch] = deque([(sorted(batch, key=lambda run: run.process in _ALONE), ())])
        try:
            self._gain_ahead(build, batch)
            while batches and not cancel.is_set():
                runs, added = batches.popleft()
                device, requirements = self._devices[first.mode], (*first.requirements, *added)
                with self._warm.use(build, device, requirements, cancel) as warm:
                    batches += [(again, added + more) for again, more in self._run_batch(warm, runs, record, cancel)]
        except CancelledError:
            return None
        except UnresolvableError as error:
            return Problem("unsupported", str(error))
        except SetupError as error:
            return Problem("unfit" if isinstance(error, UnfitError) else "setup", str(error))
        return None

    def _gain_ahead(self, build: Build, batch: Sequence[Run]) -> None:
        """What a script wanted on one release it will want on the next, and finding that out costs a whole run."""
        parts = {part for run in batch for part in self._parts_wanted.get(_alike(run), ())}
        self.environments.gain(build, parts)

    def _run_batch(
        self, warm: WarmProcess, runs: Sequence[Run], record: _Record, cancel: threading.Event
    ) -> list[_Batch]:
        """Returns the batches to run again in a new process.

        A run is believed only once the environment is seen to be untouched. If it was touched, or the agent died,
        any run of the batch may be the cause, so each that is left is then made alone.
        """
        outgrown: list[Run] = []
        doubted: list[Run] = []
        lacking: dict[str, list[Run]] = defaultdict(list)  # by the package that torch asked for
        with ThreadPoolExecutor(self._cores.count) as pool:
            running = {pool.submit(self._run_one, warm, run, cancel): run for run in runs}
            while running:
                self._progress.step(warm.environment.build.id, _doing(runs, len(runs) - len(running)))
                done = wait(running, _SAVE_SECONDS).done or wait(running, return_when=FIRST_COMPLETED).done
                results = [(running.pop(future), future.result()) for future in done]
                trusted = self.environments.intact(warm.environment)
                believed = []
                for run, result in results:
                    warm.dirty |= isinstance(result, Problem) or not trusted
                    if isinstance(result, Outcome) and self._grow(warm, run, result):
                        outgrown.append(run)
                    elif isinstance(result, Outcome) and (package := _lacking(result, warm)):
                        lacking[package].append(run)
                    elif result and (len(runs) == 1 or (trusted and isinstance(result, Outcome))):
                        believed.append((run, result))
                    else:
                        doubted.append(run)
                record(believed, warm.info)
        warm.dirty |= bool(outgrown)
        again: list[_Batch] = [([run], ()) for run in doubted]
        if outgrown:
            again.append((outgrown, ()))
        return again + [(runs, (package,)) for package, runs in lacking.items()]

    def _grow(self, warm: WarmProcess, run: Run, outcome: Outcome) -> bool:
        """Sees to it that the next environment has what this run missed, and says whether it missed anything.

        A script that wants another device is not helped by gigabytes more of environment on this one.
        """
        for_cuda = [test.events for test in outcome.tests or () if Event("wanted", "cuda") in test.events]
        outcome = replace(outcome, events=tuple(e for e in outcome.events if not any(e in each for each in for_cuda)))
        if not run.workload.promotes or (warm.device.name == "cpu" and wants_cuda(outcome, run.workload.traits)):
            return False
        environment = warm.environment
        needs = needed_kind(outcome, environment)
        if needs and (parts := needed_parts(outcome, environment)):
            self.environments.gain(environment.build, parts)
            self._parts_wanted[_alike(run)] = parts | self._parts_wanted.get(_alike(run), set())
        elif needs:
            self.environments.promote(environment.build, *needs)
        return needs is not None

    def _run_one(self, warm: WarmProcess, run: Run, cancel: threading.Event) -> Outcome | Problem | None:
        workload = run.workload
        job = Job(
            workload.script,
            args=workload.args,
            env=workload.env,
            files=workload.files,
            timeout=workload.timeout if run.record == "ending" else min(workload.timeout, _TRACE_SECONDS),
            seed=run.repeat,
            process=run.process,
            record=run.record,
            patches=(*run.environment.patches, *inductor.shortcuts(run, paths.cache_dir())),
            probe=run.probe,
            named_paths=workload.traits.absolute_paths | _absolute(*workload.args, *workload.env.values()),
            ranks=workload.ranks,
            project=workload.project,
            keep=self._keep,
        )
        try:
            with self._cores.take(cancel, alone=run.process in _ALONE or workload.would_collide):
                return None if warm.dirty else warm.device.interpret(self._run_job(warm, job, cancel))
        except CancelledError:  # the runs beside it that did finish are still saved
            return None
        except SetupError as error:
            return Problem("setup", str(error))

    def _run_job(self, warm: WarmProcess, job: Job, cancel: threading.Event) -> Outcome:
        """A run in a project is believed only if no run changed the data that they share."""
        if job.project is None:
            return warm.run(job, cancel)
        snapshot = self._snapshots.of(job.project)
        while True:
            repairs = snapshot.repairs
            outcome = warm.run(replace(job, snapshot=snapshot), cancel)
            if snapshot.is_as_it_was(repairs):
                return outcome


def _alike(run: Run) -> tuple[str, str]:
    """The same for one script on one major version of torch. 1.x has no compiler, and so no use for its headers."""
    return run.workload.digest, run.build.version.partition(".")[0]


def _lacking(outcome: Outcome, warm: WarmProcess) -> str | None:
    return asked_for(outcome, warm.info) or shipped_apart(outcome, warm.info, warm.environment.build.version)


def _why_no_python(run: Run) -> str:
    least, most = run.workload.min_python, run.workload.max_python
    bounds = " and ".join(filter(None, [least and f"{least} or newer", most and f"{most} or older"]))
    if run.environment.python:
        return f"the script or this release can't run on Python {run.environment.python}"
    compiling = " that it can compile on" if run.workload.traits.compiles else ""
    if compiling and not bounds:
        return f"this release has no build for a Python{compiling}"
    return f"the script needs Python {bounds or 3}, and this release has no such build{compiling}"


def _doing(runs: Sequence[Run], done: int) -> str:
    names = {run.workload.name for run in runs}
    verb = "running"
    if all(run.repeat or run.process != "quick" or run.record != "ending" for run in runs):
        verb = "repeating" if all(run.process == "quick" for run in runs) else "checking"
    what = names.pop() if len(names) == 1 else f"{len(names)} repros"
    return f"{verb} {what}" + (f", {done} of {len(runs)} runs done" if len(runs) > 1 else "")


def _absolute(*texts: str) -> frozenset[str]:
    return frozenset(part for text in texts for part in (text, text.partition("=")[2]) if part.startswith("/"))


class _NotSaved(Exception):
    """Carries the store's own SetupError past the handlers that would take it for the environment's."""
