"""Keeps an executor busy with what the rows want, until they want nothing."""

import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from harness.engine.observer import Observer
from harness.engine.row_search import RowSearch
from harness.progress import Progress
from harness.search.plan import likely_next
from harness.values.builds import Build
from harness.values.devices import CPU, DeviceMode
from harness.values.runs import Run
from harness.verdicts.readings import Reading

_POLL_SECONDS = 0.1


@dataclass
class _Flight:
    """A batch of runs under way, or a build being fetched on a guess."""

    build: Build
    mode: DeviceMode
    is_guess: bool = False
    cancel: threading.Event = field(default_factory=threading.Event)
    guessed_from: bool = False


class Loop:
    def __init__(self, rows: Sequence[RowSearch], observer: Observer, progress: Progress) -> None:
        self._rows, self._observer, self._executor, self._progress = rows, observer, observer.executor, progress
        self._flights: dict[Future[list[Reading]], _Flight] = {}
        self._said: dict[str, str] = {}  # by build, the last result shown
        self._searching = not rows[0].goal.every_release
        self._timed = any(row.evidence.question.slower_than for row in rows)
        if self._timed:
            self._width = 1  # not even a download may run beside it
        else:
            self._width = self._executor.width if self._searching else self._executor.width + 1  # one being fetched

    def run(self) -> None:
        with ThreadPoolExecutor(4 * self._width) as self._pool:
            try:
                while self._schedule():
                    while not (done := wait(self._flights, _POLL_SECONDS, FIRST_COMPLETED).done):
                        self._guess()
                    for future in done:
                        self._land(future.result(), self._flights.pop(future))
            finally:
                for flight in self._flights.values():
                    flight.cancel.set()

    def _schedule(self) -> bool:
        """Starts and cancels work. False when there is none left."""
        wanted = self._wanted()
        for flight in self._flights.values():
            if flight.build.id not in wanted:
                flight.cancel.set()
        for build_id, runs in wanted.items():
            busy = [flight for flight in self._flights.values() if not flight.is_guess]
            if len(busy) < self._width and all(flight.build.id != build_id for flight in busy):
                self._start(runs)
        return bool(self._flights)

    def _wanted(self) -> dict[str, list[Run]]:
        """By build, in the order in which the rows rank them."""
        cached = {flight.build.id for flight in self._flights.values() if not flight.cancel.is_set()}
        first = self._rows[0]
        if first.goal.thorough:
            builds = (column.build for column in first.goal.columns)
            cached.update(build.id for build in builds if self._executor.is_cached(build, first.evidence.modes[0]))
        wanted = defaultdict(list)
        rank: dict[str, int] = {}
        for row in self._rows:
            runs = row.wants(cached)
            for position, build_id in enumerate(dict.fromkeys(run.build.id for run in runs)):
                rank[build_id] = min(position, rank.get(build_id, position))
            for run in runs:
                wanted[run.build.id].append(run)
        # A build that has been begun is finished first, while it is still cached and imported.
        order = sorted(rank, key=lambda build_id: (build_id not in self._said, rank[build_id]))
        return {build_id: wanted[build_id] for build_id in order}

    def _start(self, runs: list[Run]) -> None:
        """Starts one batch of a build's runs. The CPU's wait, since another device's environment serves it too."""
        chosen = min(runs, key=lambda run: run.mode == CPU)
        flight, key = _Flight(chosen.build, chosen.mode), chosen.batch
        batch = [run for run in runs if run.batch == key]
        self._flights[self._pool.submit(self._observer.observe, batch, flight.cancel)] = flight

    def _guess(self) -> None:
        """While the one build in hand imports and runs, the network is idle: fetch those that may come next.

        Inflating takes a core, so two cores allow only one guess. A wrong one is cancelled when the verdict is in.
        """
        flights = [flight for flight in self._flights.values() if not flight.cancel.is_set()]
        if not self._searching or self._timed or len(flights) != 1:
            return
        [flight], first = flights, self._rows[0]
        if not flight.is_guess and not flight.guessed_from and self._executor.is_cached(flight.build, flight.mode):
            flight.guessed_from = True
            for build in likely_next(first.evidence, first.history, first.goal, flight.build)[: self._width - 1]:
                guess = _Flight(build, flight.mode, is_guess=True)
                self._flights[self._pool.submit(self._fetch, guess)] = guess

    def _fetch(self, guess: _Flight) -> list[Reading]:
        self._executor.fetch(guess.build, guess.mode, guess.cancel)
        return []

    def _land(self, made: list[Reading], flight: _Flight) -> None:
        if flight.is_guess:
            return
        by_workload = defaultdict(list)
        for reading in made:
            by_workload[reading.run.workload].append(reading)
        for row in self._rows:
            if row.evidence.digest in by_workload:
                row.add(by_workload[row.evidence.digest])
        result = self._result(flight.build) if made else None
        self._progress.finished(flight.build.id, result if result != self._said.get(flight.build.id) else None)
        if result:
            self._said[flight.build.id] = result

    def _result(self, build: Build) -> str | None:
        """The verdicts on a build so far. Later runs may revise them."""
        rows = [row for row in self._rows if not row.parent]
        cells = [cell for row in rows for cell in row.history.cells if cell.column.build.id == build.id]
        if len(rows) == 1 and len(cells) > 1:  # another package's releases on one build
            return ", ".join(f"{cell.column.id} {cell.verdict}" for cell in cells)
        if len(cells) != 1:
            return ", ".join(f"{n} {verdict}" for verdict, n in Counter(cell.verdict for cell in cells).items()) or None
        [cell] = cells
        detail = cell.failures[0].signature if cell.failures else cell.reason
        simulated = " (simulated)" if cell.mode.device == "simulated" else ""
        return f"{cell.verdict}{simulated}" + (f": {detail}" if detail else "")
