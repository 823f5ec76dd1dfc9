"""A question's runs, read and sorted by environment."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from harness.values.axis import Axis
from harness.values.builds import Build
from harness.values.devices import DeviceMode
from harness.values.question import Question
from harness.values.runs import EnvironmentSpec, Process, Record, Run, Workload
from harness.verdicts import matching, shortage
from harness.verdicts.agreement import contradicts
from harness.verdicts.devices import modes_for
from harness.verdicts.readings import Reading, unless_broken_import, unless_endless, unless_misfit, with_ending_first

# By the row's usual kind of process, the kinds that count towards a verdict.
_COUNTED: dict[Process, tuple[Process, ...]] = {
    "quick": ("quick", "whole", "alone", "fresh", "plain"),
    "whole": ("whole", "fresh", "plain"),
    "plain": ("plain",),
    "alone": ("alone",),
    "weighed": ("weighed",),
}


class Evidence:
    """Holds only what was observed on the question's own devices."""

    def __init__(self, question: Question, workload: Workload, readings: Iterable[Reading] = ()) -> None:
        self.question, self.traits, self.workload = question, workload.traits, workload
        self._readings: dict[tuple[str, DeviceMode, Process, Record], dict[int, Reading]] = defaultdict(dict)
        self._fails_at_exit = False
        self._disputed: set[tuple[str, DeviceMode]] = set()  # where plain runs contradict the others
        self.modes = modes_for(question, wants_cuda=False)
        for reading in sorted(readings, key=lambda reading: reading.run.process == "plain"):
            self.add(reading)

    @property
    def digest(self) -> str:
        return self.workload.digest

    def add(self, reading: Reading) -> None:
        run, info = reading.run, reading.observation.info
        if run.probe or run.machine != self.question.devices.machine(run.mode):
            return
        if self.question.full and info and info.kind != "full":
            return
        symptom = self.question.symptom
        if symptom:
            reading = with_ending_first(reading, symptom.kind)
        if shortage.is_the_symptom(symptom):
            reading = shortage.as_a_failure(reading)
        if not (self.question.pattern or (symptom and symptom.kind == "hang")):
            reading = unless_endless(reading, self.traits)
        if self.question.varied:
            reading = unless_misfit(reading, self.question.varied.package)
        elif (excused := unless_broken_import(reading)) is not reading and not self._is_asked_about(reading):
            reading = excused
        self._readings[run.environment, run.mode, run.process, run.record][run.repeat] = reading
        if reading.wants_cuda:
            self.modes = modes_for(self.question, wants_cuda=True)
        crashed_at_exit = reading.outcome.finished and bool(reading.outcome.code) and not reading.undecided
        self._fails_at_exit |= crashed_at_exit and run.process in _COUNTED["whole"]
        if plain := self._of(run.environment, run.mode, ("plain",)):
            usual = self._of(run.environment, run.mode, _COUNTED["whole" if self._fails_at_exit else "quick"][:-1])
            self._disputed.discard((run.environment, run.mode))
            if contradicts(plain, usual):
                self._disputed.add((run.environment, run.mode))

    def _is_asked_about(self, reading: Reading) -> bool:
        """Whether the user or the report names this run's error."""
        pattern, symptom, failure = self.question.pattern, self.question.symptom, reading.failure
        if failure is None or failure.raised is None:
            return False
        if pattern:
            return re.search(pattern, failure.text) is not None
        if symptom is None or symptom.kind != "exception":
            return False
        return matching.exception_likeness(symptom.text, failure.raised) >= matching.ALIKE

    def is_disputed(self, environment: EnvironmentSpec, mode: DeviceMode) -> bool:
        return (environment.identity, mode) in self._disputed

    @property
    def process(self) -> Process:
        """The usual kind of this row's runs: the quickest that has not been seen to hide or to cause a failure."""
        if self.question.ratio:
            return "weighed" if self.question.larger_than else "alone"
        if self._disputed:
            return "plain"
        return "whole" if self._fails_at_exit else "quick"

    def runs(
        self, environment: EnvironmentSpec, mode: DeviceMode, *processes: Process, record: Record = "ending"
    ) -> list[Reading]:
        """Those in these kinds of process, or else all that count towards a verdict."""
        return self._of(environment.identity, mode, processes or _COUNTED[self.process], record)

    def by_environment(self, build: Build, mode: DeviceMode) -> list[list[Reading]]:
        """The runs that count, for each environment in which this build was run."""
        identities = {identity for identity, *_ in self._readings}
        own = (each for each in identities if each == build.identity or each.startswith(f"{build.identity} "))
        return [self._of(identity, mode, _COUNTED[self.process]) for identity in own]

    def _of(
        self, identity: str, mode: DeviceMode, kinds: Iterable[Process], record: Record = "ending"
    ) -> list[Reading]:
        by_kind = (self._readings.get((identity, mode, process, record), {}) for process in kinds)
        return [found[repeat] for found in by_kind for repeat in sorted(found)]

    def along(self, axis: Axis) -> Iterator[tuple[int, Reading]]:
        """Every run that counts, with its position."""
        for column in axis.columns:
            for mode in self.modes:
                yield from ((column.position, run) for run in self.runs(column.environment, mode))

    def missing(
        self,
        environment: EnvironmentSpec,
        mode: DeviceMode,
        count: int = 1,
        *,
        process: Process | None = None,
        record: Record = "ending",
    ) -> list[Run]:
        """Of the first `count` runs of a kind, those that have not been made."""
        process = process or self.process
        made = self._readings.get((environment.identity, mode, process, record), {})
        machine = self.question.devices.machine(mode) or ""
        return [
            Run(self.workload, environment, mode, machine, process=process, record=record, repeat=repeat)
            for repeat in range(count)
            if repeat not in made
        ]
