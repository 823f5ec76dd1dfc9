"""One row while it is being answered."""

from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec.structs import replace

from harness.search import devices, plan
from harness.search.goal import Goal
from harness.values.axis import Axis
from harness.values.builds import Build
from harness.values.devices import GPU
from harness.values.runs import Run
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History
from harness.verdicts.readings import Reading
from harness.verdicts.reporter import judge_row


class RowSearch:
    """`axis` has every column that the row may be run on. A variant's row has a `parent`, whose columns it follows."""

    def __init__(
        self,
        evidence: Evidence,
        axis: Axis,
        goal: Goal,
        *,
        builds_with_ptx: Callable[[], tuple[Build, ...]] | None = None,
        gpu_variants: Callable[[Build], Sequence[Build]] = lambda _: (),
        parent: "RowSearch | None" = None,
    ) -> None:
        self.evidence, self.axis, self.goal, self.parent = evidence, axis, goal, parent
        self._builds_with_ptx, self._gpu_variants = builds_with_ptx, gpu_variants
        self._history: History | None = None
        self._judged_on = axis
        self._wants: list[Run] | None = None

    @property
    def history(self) -> History:
        axis = self.parent.history.axis if self.parent else self.axis
        if self._history is None or self._judged_on != axis:
            self._history, self._judged_on, self._wants = judge_row(self.evidence, axis), axis, None
        return self._history

    def add(self, readings: Iterable[Reading]) -> None:
        for reading in readings:
            self.evidence.add(reading)
        self._history = None

    def wants(self, cached: Collection[str]) -> list[Run]:
        if self.parent:
            return plan.follow(self.evidence, self.history, self.parent.history, self.goal)
        if self._builds_with_ptx and devices.needs_kernels(self.evidence, self.history):
            builds, self._builds_with_ptx = self._builds_with_ptx(), None
            self.axis = self.axis.with_builds(builds)
            self.goal = replace(self.goal, with_ptx=self.axis.only(builds).columns)
        if GPU in self.evidence.modes and (
            others := devices.in_place_of_unfit(self.evidence, self.goal, self._gpu_variants)
        ):
            self.axis = self.axis.with_builds(others.values())
            columns = {official: self.axis.only([build]).columns[0] for official, build in others.items()}
            self.goal = replace(self.goal, for_gpu=self.goal.for_gpu | columns)
        history = self.history
        if self._wants is None or not self.goal.every_release:  # a search's choice depends on what is cached
            self._wants = plan.plan(self.evidence, history, self.goal, cached)
        return self._wants
