"""The one way to run something: from the store where it has the run, and otherwise made and saved."""

import threading
from collections import defaultdict
from collections.abc import Sequence

from harness.engine.executors import Executor
from harness.engine.grouping import run_together
from harness.running.stamps import unchanged
from harness.store import Store
from harness.values.observation import Observation
from harness.values.runs import Run, Workload
from harness.verdicts.readings import Reading, read


class Observer:
    """May be used from several threads."""

    def __init__(self, executor: Executor, store: Store, *, full: bool) -> None:
        self.executor, self._store, self._full = executor, store, full

    def stored(self, workload: Workload) -> list[Reading]:
        """Every run of this workload that need not be made again."""
        readings = (read(observation, workload.traits) for observation in self._store.observations(workload.digest))
        return list(filter(self._reusable, readings))

    def observe(
        self, runs: Sequence[Run], cancel: threading.Event | None = None, *, anew: bool = False
    ) -> list[Reading]:
        """What each run shows, in their order. Once cancelled, only what the finished ones showed."""
        by_id = {run.id: run for run in runs}
        found = {}
        batches = defaultdict(list)
        for run_id, run in by_id.items():
            observation = None if anew else self._store.observation(run_id)
            if observation and self._reusable(reading := read(observation, run.workload.traits)):
                found[run_id] = reading
            else:
                batches[run.batch].append(run)

        def save(observations: list[Observation]) -> None:
            self._store.add(observations)
            found.update((made.run, read(made, by_id[made.run].workload.traits)) for made in observations)

        cancel = cancel or threading.Event()
        for batch in batches.values():
            run_together(self.executor, batch, save, cancel)
        return [found[run.id] for run in runs if run.id in found]

    def _reusable(self, reading: Reading) -> bool:
        info = reading.observation.info
        too_thin = self._full and info is not None and info.kind != "full"
        return not reading.transient and not too_thin and unchanged(reading.outcome.read)
