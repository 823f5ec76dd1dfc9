"""A warm process is an environment that has passed a device's smoke test, with torch imported and waiting."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError

from harness.devices.cuda import Cuda
from harness.devices.protocol import Device
from harness.engine.executors import RunOptions
from harness.environments import Environments
from harness.environments.thin.selection import can_be_gained
from harness.errors import SetupError, UnfitError
from harness.progress import Progress
from harness.running.runner import AgentError, Job, Runner
from harness.values.builds import KINDS, Build, Environment, Kind
from harness.values.observation import EnvironmentInfo, Outcome

_LINGER_SECONDS = 20  # a transition's sides are usually run again within this, and an import takes seconds
_MOST_IDLE = 6
_SMOKE_SECONDS = 300
_FACTS = """
import json as _json, os as _os, torch as _torch
with open(_os.environ["TORCH_BISECT_EVENTS"], "a") as _events:
    for _name, _attribute in ("git", "git_version"), ("cuda", "cuda"):
        if getattr(_torch.version, _attribute, None):
            _fact = {"event": "fact", "kind": _name, "text": str(getattr(_torch.version, _attribute))}
            _events.write(_json.dumps(_fact) + "\\n")
"""

_Key = tuple[str, str, str, tuple[str, ...]]


class WarmProcess:
    info: EnvironmentInfo

    def __init__(self, environment: Environment, device: Device, runner: Runner) -> None:
        self.environment, self.device, self._runner = environment, device, runner
        self.held = contextlib.ExitStack()
        self.dirty = False  # not to be used again

    def run(self, job: Job, cancel: threading.Event) -> Outcome:
        with self.device.exclusive(cancel) if isinstance(self.device, Cuda) else contextlib.nullcontext():
            return self._runner.run(job, cancel)

    def close(self) -> None:
        self.held.close()


def needed_kind(outcome: Outcome, environment: Environment) -> tuple[Kind, str] | None:
    """The kind of environment that a run turned out to need, and why."""
    event = next((event for event in outcome.events if event.event == "outgrown"), None)
    if event is None or environment.kind == "full":
        return None
    fuller = KINDS[KINDS.index(environment.kind) + 1 :]
    return next((kind for kind in fuller if kind == event.kind), fuller[0]), event.text


def needed_parts(outcome: Outcome, environment: Environment) -> set[str]:
    """The parts of the wheel that a run wanted, and that its thin environment can gain."""
    wanted = {event.text for event in outcome.events if event.event == "outgrown" and can_be_gained(event.text)}
    return set() if environment.build.source == "conda-forge" else wanted - set(environment.parts)


class WarmProcesses:
    """Starts warm processes, and keeps the last few for a while."""

    def __init__(self, environments: Environments, options: RunOptions, progress: Progress) -> None:
        self._environments, self._options, self._progress = environments, options, progress
        self._idle: dict[_Key, tuple[WarmProcess, threading.Timer]] = {}
        self._lock = threading.Lock()

    def kind(self, device: Device) -> Kind:
        return "full" if self._options.full else device.kind

    @contextlib.contextmanager
    def use(
        self, build: Build, device: Device, dependencies: tuple[str, ...], cancel: threading.Event
    ) -> Iterator[WarmProcess]:
        key = build.identity, device.name, device.level, dependencies
        warm = self._take(key) or self._open(build, device, dependencies, cancel)
        try:
            yield warm
        except BaseException:
            warm.close()
            raise
        if warm.dirty:
            warm.close()
            self.close_idle(build)
            return
        timer = threading.Timer(_LINGER_SECONDS, self._close, [key])
        timer.daemon = True
        self._close(key)
        with self._lock:
            self._idle[key] = warm, timer
            surplus = list(self._idle)[:-_MOST_IDLE]
        timer.start()
        for old in surplus:
            self._close(old)

    def close_idle(self, build: Build | None = None) -> None:
        for key in list(self._idle):
            if build is None or key[0] == build.identity:
                self._close(key)

    def _take(self, key: _Key) -> WarmProcess | None:
        with self._lock:
            if key not in self._idle:
                return None
            warm, timer = self._idle.pop(key)
        timer.cancel()
        return warm

    def _close(self, key: _Key) -> None:
        if warm := self._take(key):
            warm.close()

    def _open(
        self, build: Build, device: Device, dependencies: tuple[str, ...], cancel: threading.Event
    ) -> WarmProcess:
        """A failed smoke test moves the build up to a fuller environment, until there is none."""
        while True:
            with contextlib.ExitStack() as held:
                lease = self._environments.lease(
                    build, self.kind(device), ptx=device.level == "kernels", dependencies=dependencies, cancel=cancel
                )
                environment = held.enter_context(lease)
                self._progress.step(build.id, "importing torch")
                runner = held.enter_context(
                    Runner(environment, device.prepare(environment), sandboxed=self._options.sandbox)
                )
                warm = WarmProcess(environment, device, runner)
                needs = self._smoke_test(warm, cancel)
                if needs is None:
                    warm.held = held.pop_all()
                    return warm
            if cancel.is_set():
                raise CancelledError
            self.close_idle(build)
            self._environments.promote(build, *needs)

    def _smoke_test(self, warm: WarmProcess, cancel: threading.Event) -> tuple[Kind, str] | None:
        environment, device = warm.environment, warm.device
        try:
            try:
                outcome = warm.run(Job(device.smoke_test + _FACTS, timeout=_SMOKE_SECONDS), cancel)
            except AgentError as error:
                raise SetupError(f"the smoke test failed: {error}") from error
            if needs := needed_kind(device.interpret(outcome), environment):
                return needs
            device.check_smoke(outcome)
        except UnfitError:
            raise
        except SetupError as error:
            if environment.kind == "full":
                raise
            return KINDS[KINDS.index(environment.kind) + 1], str(error)
        warm.info = EnvironmentInfo(
            environment.kind,
            environment.python_version,
            environment.packages,
            {event.kind: event.text for event in outcome.events if event.event == "fact"},
            self._environments.promoted(environment.build),
        )
        return None
