"""The Python and the system that the bug was reported on, for a symptom that does not show on ours."""

import re

from msgspec.structs import replace

from harness.knowledge.systems import OTHER_SYSTEM
from harness.values.axis import Axis, Column
from harness.values.runs import EnvironmentSpec, python_number
from harness.verdicts import vectors
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History, judge


def judge_row(evidence: Evidence, axis: Axis) -> History:
    return vectors.narrowed_if_needed(evidence, _on_the_python_that_shows_it(evidence, axis))


def _on_the_python_that_shows_it(evidence: Evidence, axis: Axis) -> History:
    """On another Python, or the nearest to it that each build has, if the symptom shows only there."""
    history = judge(evidence, axis)
    trials = second_tries(evidence, history)
    for python in _pythons_run(evidence, trials):
        again = judge(evidence, _on_python(axis, python))
        if any(cell.bad and cell.column.environment in trials for cell in again.cells):
            return again
    return history


def at_the_report(evidence: Evidence, history: History) -> list[Judged]:
    positions = history.axis.around(evidence.question.reported_release)
    return [cell for cell in history.cells if cell.position in positions]


def other_system(evidence: Evidence) -> list[str]:
    """The reporter's system, if it is not Linux on x86."""
    system = evidence.question.repro.header.seen_with.get("os", "")
    return [system] if re.search(OTHER_SYSTEM, system) else []


def second_tries(evidence: Evidence, history: History) -> list[EnvironmentSpec]:
    """The reported release, or a nightly's neighbours, on other Pythons, where ours showed no symptom.

    A compiled script that fails and names no release gets them on each x.y.0 that ran it, newest first.
    """
    question, cells = evidence.question, at_the_report(evidence, history)
    if not cells and evidence.traits.compiles and not history.seen and _may_be_of_bytecode(evidence):
        cells = [cell for cell in reversed(history.releases) if history.axis.opens_series(cell.position)]
    if not question.symptom or question.repro.variant or question.varied or any(cell.bad for cell in cells):
        return []
    return [replace(cell.column.environment, python=python) for cell in cells for python in _others(evidence, cell)]


def _may_be_of_bytecode(evidence: Evidence) -> bool:
    """Bytecode that Dynamo misreads makes it raise or crash. A wrong value is worth no download of every release."""
    symptom = evidence.question.symptom
    if symptom is None or (symptom.text.startswith("AssertionError") and evidence.traits.checks):
        return False
    return symptom.kind in ("exception", "crash")


def pythons_tried(evidence: Evidence, history: History) -> list[str]:
    """Those of the second tries that have been run."""
    return _pythons_run(evidence, second_tries(evidence, history))


def _pythons_run(evidence: Evidence, trials: list[EnvironmentSpec]) -> list[str]:
    made = (trial for trial in trials if any(run.ran for mode in evidence.modes for run in evidence.runs(trial, mode)))
    return sorted({trial.python for trial in made if trial.python}, key=python_number)


def _others(evidence: Evidence, cell: Judged) -> list[str]:
    """The reporter's Python. If none is named, a compiled script gets the next, since Dynamo reads bytecode."""
    if cell.python is None:
        return []
    others = [each.python for each in evidence.workload.packages(cell.column.build) if each.python != cell.python]
    if named := evidence.question.repro.header.seen_with.get("python"):
        return [named] if named in others else []
    return others[:1] if evidence.traits.compiles else []


def _on_python(axis: Axis, python: str) -> Axis:
    wanted = python_number(python)

    def nearest(column: Column) -> EnvironmentSpec:
        pythons = [package.python for package in column.build.packages]
        python = next((each for each in pythons if python_number(each) >= wanted), pythons[-1])
        return (
            column.environment if python == column.build.package.python else replace(column.environment, python=python)
        )

    return axis.with_environments({column.id: nearest(column) for column in axis.columns})
