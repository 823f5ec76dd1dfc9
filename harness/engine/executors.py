"""Whatever carries runs out: this machine or a cluster."""

import threading
from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from harness.devices.cuda import Gpu
from harness.values.builds import Build
from harness.values.devices import DeviceIds, DeviceMode
from harness.values.observation import Observation
from harness.values.runs import Run

Emit = Callable[[list[Observation]], None]


class RunOptions(Struct, frozen=True, kw_only=True):
    """How environments are made and scripts run, for a whole command."""

    full: bool = False
    sandbox: bool = False
    sanitize: bool = False
    index_url: str | None = None
    find_links: tuple[str, ...] = ()
    cache_size: int | None = None
    keep: str | None = None  # the folder that gets what runs write


class Executor(Protocol):
    @property
    def devices(self) -> DeviceIds: ...

    @property
    def gpu(self) -> Gpu | None: ...

    @property
    def width(self) -> int:
        """How many builds to work on at once."""

    def is_cached(self, build: Build, mode: DeviceMode) -> bool: ...

    def fetch(self, build: Build, mode: DeviceMode, cancel: threading.Event) -> None:
        """Readies a build that may be wanted soon. A failure is left for the run that wants it to find."""

    def run(self, batch: Sequence[Run], emit: Emit, cancel: threading.Event) -> None:
        """Takes runs of one `Run.batch`. Emits an observation for each, as they are made, unless it is cancelled."""

    def close(self) -> None: ...
