"""Carries out runs on a Dask cluster. Each worker has its own cache, and the store stays here."""

import functools
import threading
import uuid
from collections import Counter, deque
from collections.abc import Sequence
from concurrent.futures import CancelledError
from typing import Any

import msgspec

from harness.devices.cuda import Gpu
from harness.engine.executors import Emit, RunOptions
from harness.engine.worker import Worker
from harness.errors import SetupError, UsageError
from harness.progress import Progress
from harness.values.builds import Build
from harness.values.devices import DeviceIds, DeviceMode
from harness.values.observation import Observation
from harness.values.runs import Run

try:
    import distributed
except ImportError as error:
    raise UsageError('--scheduler needs the dask extra. In the checkout: pip install ".[dask]"') from error

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.2

# These run in a Dask worker's process.


@functools.cache
def _worker(options: RunOptions) -> Worker:
    return Worker(options, Progress())


def _describe(options: RunOptions) -> tuple[DeviceIds, Gpu | None, set[str]]:
    worker = _worker(options)
    return worker.devices, worker.gpu, {entry.id for entry in worker.environments.usage()}


def _run(options: RunOptions, batch: Sequence[Run], topic: str) -> list[Observation]:
    """Observations are also sent as they are made, so that a lost worker takes no finished one with it."""
    host, key = distributed.get_worker(), distributed.get_worker().get_current_task()
    made: list[Observation] = []
    cancel = threading.Event()

    def emit(observations: list[Observation]) -> None:
        made.extend(observations)
        host.log_event(topic, msgspec.json.encode(observations))

    def watch() -> None:
        while not cancel.wait(_POLL_SECONDS):
            if key not in host.state.tasks or host.state.tasks[key].state != "executing":
                cancel.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        _worker(options).run(batch, emit, cancel)
    finally:
        cancel.set()
    return made


class Cluster:
    def __init__(self, address: str, options: RunOptions, progress: Progress) -> None:
        self._options, self._progress = options, progress
        try:
            self._client: Any = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SetupError(f"There is no Dask scheduler at {address}: {error}") from error
        self._lock = threading.Lock()
        self._ids: dict[str, DeviceIds] = {}
        self._cached: dict[str, set[str]] = {}
        self._load: Counter[str] = Counter()
        self._gpus: dict[str | None, Gpu | None] = {}
        self._unusable: dict[str, str] = {}
        try:
            if not self._workers():
                why = "".join(f" One failed with: {reason}" for reason in list(self._unusable.values())[:1])
                raise SetupError(f"The scheduler at {address} has no worker that can run torch-bisect.{why}")
        except BaseException:
            self._client.close()
            raise
        # A row's cells must be comparable, so each device is the one that most workers have.
        common = {
            name: Counter(filter(None, (getattr(ids, name) for ids in self._ids.values())))
            for name in DeviceIds.__struct_fields__
        }
        self.devices = DeviceIds(
            **{name: max(sorted(seen), key=seen.__getitem__) for name, seen in common.items() if seen}
        )
        self.gpu = self._gpus.get(self.devices.gpu)
        self.width = 2 * len(self._ids)

    def close(self) -> None:
        self._client.close()

    def _workers(self) -> dict[str, DeviceIds]:
        """Those that are there now, any newcomer among them."""
        with self._lock:
            present = set(self._client.nthreads())
            if new := sorted(present - self._ids.keys() - self._unusable.keys()):
                for address, found in self._client.run(
                    _describe, self._options, workers=new, on_error="return"
                ).items():
                    if isinstance(found, BaseException):
                        self._unusable[address] = str(found)
                    else:
                        self._ids[address], self._gpus[found[0].gpu], self._cached[address] = found
            return {address: ids for address, ids in self._ids.items() if address in present}

    def is_cached(self, build: Build, mode: DeviceMode) -> bool:
        return any(build.id in cached for cached in list(self._cached.values()))

    def fetch(self, build: Build, mode: DeviceMode, cancel: threading.Event) -> None:
        """A guess is not worth a worker: it may not be the one that is free when the build is wanted."""

    def run(self, batch: Sequence[Run], emit: Emit, cancel: threading.Event) -> None:
        """Placed here and not by Dask, which would keep a task that no worker can take waiting for ever."""
        left = {run.id: run for run in batch}
        build, mode = batch[0].build, batch[0].mode

        def receive(observations: list[Observation]) -> None:
            emit([o for o in observations if left.pop(o.run, None)])

        while left and not cancel.is_set():
            able = [a for a, ids in self._workers().items() if ids.machine(mode) == self.devices.machine(mode)]
            if not able:
                raise SetupError(f"No worker is left that has the {mode.device} device. Finished runs are saved.")
            with self._lock:
                address = min(able, key=lambda a: (build.id not in self._cached[a], self._load[a], a))
                self._load[address] += 1
            self._progress.step(build.id, f"running on {address}")
            try:
                self._run_on(address, tuple(left.values()), receive, cancel)
            finally:
                with self._lock:
                    self._load[address] -= 1
                    self._cached[address].add(build.id)

    def _run_on(self, address: str, batch: Sequence[Run], receive: Emit, cancel: threading.Event) -> None:
        """Returns early if the worker is lost."""
        topic = f"torch-bisect-{uuid.uuid4().hex}"
        inbox: deque[bytes] = deque()
        self._client.subscribe_topic(topic, lambda event: inbox.append(event[1]))
        future = self._client.submit(_run, self._options, batch, topic, key=topic, workers=[address])
        # Not `result(timeout)`: when its timer cancels a fetch, distributed's `sync` ends in an UnboundLocalError.
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        try:
            while not cancel.is_set():
                if done.wait(_POLL_SECONDS):
                    receive(future.result())
                    return
                while inbox:
                    receive(msgspec.json.decode(inbox.popleft(), type=list[Observation]))
                if address not in self._client.nthreads():
                    self._progress.notice(f"The worker at {address} was lost; {batch[0].build.id} goes to another.")
                    return
        except (distributed.KilledWorker, CancelledError):
            return
        finally:
            future.cancel()
            self._client.unsubscribe_topic(topic)
