"""Runs of single tests that differ in nothing else share one process of pytest."""

import threading
from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from harness.engine.executors import Emit, Executor
from harness.values.devices import CPU
from harness.values.observation import Observation
from harness.values.runs import Run, RunId
from harness.verdicts.pytest_runs import Split, continued, file_of, unreached
from harness.verdicts.readings import observation_of


def run_together(executor: Executor, batch: Sequence[Run], emit: Emit, cancel: threading.Event) -> None:
    """As `Executor.run`. The tests that a crash cuts off get another process."""
    groups: dict[tuple[RunId, str], list[Run]] = defaultdict(list)
    for run in batch:
        # What a device or a probe reports can't be told apart by test.
        alone = run.mode != CPU or run.probe
        groups[_joined([run], ()).id, run.workload.digest if alone else ""].append(run)
    members = {_joined(runs, _tests(runs)).id: runs for runs in groups.values()}
    cut_short: list[Observation] = []

    def hand_out(observations: list[Observation]) -> None:
        whole = [made for made in observations if not (made.outcome and unreached(made.outcome))]
        cut_short.extend(made for made in observations if made not in whole)
        emit([share for made in whole for share in shares(made, members[made.run])])

    executor.run([_joined(runs, _tests(runs)) for runs in members.values()], hand_out, cancel)
    while cut_short and not cancel.is_set():
        first = cut_short.pop()
        assert first.outcome
        rest: list[Observation] = []
        executor.run([_only(members[first.run][0], unreached(first.outcome))], rest.extend, cancel)
        for made in rest:
            outcome = made.outcome and continued(first.outcome, made.outcome)
            if outcome and unreached(outcome) == unreached(first.outcome):  # it would never end
                emit(shares(first, members[first.run]))
            else:
                hand_out([replace(made, run=first.run, outcome=outcome)])


def shares(made: Observation, runs: Sequence[Run]) -> list[Observation]:
    """The observation of each run that was part of this one."""
    if made.outcome is None or not _tests(runs):
        return [replace(made, run=run.id) for run in runs]
    split = Split(made.outcome)
    return [replace(observation_of(made, split.of(_tests([run])[0])), run=run.id) for run in runs]


def _tests(runs: Sequence[Run]) -> list[str]:
    projects = (run.workload.project for run in runs)
    return [project.tests[0] for project in projects if project and project.is_one_test]


def _joined(runs: Sequence[Run], tests: Sequence[str]) -> Run:
    return _only(runs[0], tests) if _tests(runs) else runs[0]


def _only(run: Run, tests: Sequence[str]) -> Run:
    assert run.workload.project
    files = tuple(dict.fromkeys(map(file_of, tests)))
    project = replace(run.workload.project, entry="", selection=files, tests=tuple(tests))
    return replace(run, workload=replace(run.workload, script="", project=project))
