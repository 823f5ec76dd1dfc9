"""Whose change an edge is: torch's, Python's or a package's.

An experiment is two environments that differ in one thing. Put in the places of the edge's two sides, the pair that
shows the same edge again names its owner.
"""

import itertools
import sys
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.knowledge.packages import COMPANIONS, TORCHS_OWN, package_of
from harness.values.axis import Axis, Column
from harness.values.observation import SCRIPT, Raised
from harness.values.runs import EnvironmentSpec, Run, Workload, python_number
from harness.verdicts import absence, luck
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.failures import same_failure
from harness.verdicts.history import Edge, History, differ, judge
from harness.verdicts.readings import module_of

Differences = dict[str, tuple[str, str]]
_Experiment = tuple[str, EnvironmentSpec, EnvironmentSpec]


class Attribution(Struct, frozen=True):
    owner: str | None
    differs: Differences  # Python, and the packages in use, where their versions differ
    pending: list[Run] = []  # the runs of the next experiment, while there is no owner
    subject: str = "torch"  # whose releases the columns are

    @property
    def may_be_own(self) -> bool:
        return self.owner in (self.subject, None)


def attribute(evidence: Evidence, history: History, edge: Edge) -> Attribution:
    entered = _entered(evidence, edge)
    differs = _differences(edge, entered | {package_of(module) for module in evidence.traits.modules})
    if varied := evidence.question.varied:  # what a package brings with it is part of its change
        others = {name: versions for name, versions in differs.items() if name != varied.package}
        owner = None if others and varied.package == "python" else varied.package
        return Attribution(owner, others, subject=varied.package)
    failures = [failure for cell in edge if (failure := cell.shown.failure)]
    if any(failure.finding for failure in failures):  # a kernel or its launch, which nothing but torch makes
        return Attribution("torch", differs)
    raised = [failure.raised for failure in failures if failure.raised and not absence.by_own_check(failure.raised)]
    for name in differs:
        if len(failures) == 1 and any(_blames(error, name) for error in raised):
            return Attribution(name, differs)
    from_torch = bool(raised) and all(map(_is_torchs, raised))
    if (companions := COMPANIONS & differs.keys()) and not from_torch and (raised or companions & entered):
        return Attribution(None, differs)
    movable = {name: versions for name, versions in differs.items() if name not in COMPANIONS}
    is_by_chance = any(map(luck.faults_now_and_then, edge))
    for owner, left, right in _experiments(edge, movable, evidence.workload):
        if owner != "torch" and is_by_chance:
            continue  # any other package moves what lies in memory, and so may hide the fault or show it
        sides = {edge[0].column.id: left, edge[1].column.id: right}
        if pending := _pending(evidence, history, edge, (left, right)):
            return Attribution(None, differs, pending)
        if _shows_again(evidence, history, edge, sides):
            return Attribution(owner, differs)
    return Attribution(None, differs)


def held_still(workload: Workload, history: History, edge: Edge, found: Attribution) -> Axis | None:
    """The axis from this edge on, with its owner kept at the version that it had before."""
    before, after = edge
    if found.owner not in found.differs or found.owner in COMPANIONS or before.bad or not before.python:
        return None
    pins = {} if found.owner == "python" else {found.owner: found.differs[found.owner][0]}
    columns = [before.column]
    for column in history.axis.columns:
        pythons = _pythons(workload, column)
        python = next((each for each in pythons if python_number(each) >= python_number(before.python)), None)
        moved = found.owner == "python" and python_number(python or "0") >= python_number(after.python or "0")
        if column.position >= after.position and python and not moved:
            columns.append(replace(column, environment=_with(workload, column.environment, python, pins)))
    return replace(history.axis, columns=tuple(columns)) if columns[1:] else None


def _entered(evidence: Evidence, edge: Edge) -> set[str]:
    """The packages whose code ran, other than to be imported."""
    modules: set[str] = set()
    for cell in edge:
        for run in evidence.runs(cell.column.environment, cell.mode, "quick", record="calls"):
            modules.update(run.outcome.entered)
        raised = cell.shown.outcome.raised
        modules.update(module_of(frame.file) for frame in (raised.frames if raised else ()))
    return set(map(package_of, modules))


def _differences(edge: Edge, used: set[str]) -> Differences:
    before, after = (cell.shown.observation.info for cell in edge)
    if not (before and after):
        return {}
    common = sorted(used & before.packages.keys() & after.packages.keys())
    versions = {name: (before.packages[name], after.packages[name]) for name in common}
    versions["python"] = edge[0].python or "", edge[1].python or ""
    return {name: (old, new) for name, (old, new) in versions.items() if old != new}


def _blames(raised: Raised, package: str) -> bool:
    """The script named something that this package lacks, or a companion raised the error itself."""
    module = absence.module_lacking(raised)
    provider = "python" if module in sys.stdlib_module_names else package_of(module)
    if absence.lacks_name(raised) and package == provider:
        return True
    return package in COMPANIONS and raised.deliberate and package_of(module_of(raised.frames[-1].file)) == package


def _is_torchs(raised: Raised) -> bool:
    """Raised in its Python, or by its compiled code when the script called that."""
    frame = raised.frames[-1]
    if frame.file == SCRIPT:
        return "RuntimeError" in raised.types or absence.module_lacking(raised) == "torch"
    return frame.is_torchs


def _experiments(edge: Edge, differs: Differences, workload: Workload) -> Iterator[_Experiment]:
    """The likeliest owner first, and then those that need the least fetching."""
    before, after = edge
    old, new = ({name: pair[side] for name, pair in differs.items() if name != "python"} for side in (0, 1))

    def on(cell: Judged, python: str | None, pins: Mapping[str, str]) -> EnvironmentSpec:
        if python != cell.python:
            return _with(workload, cell.column.environment, python, pins)
        own = old if cell is before else new
        return _with(workload, cell.column.environment, None, {name: v for name, v in pins.items() if own[name] != v})

    def packages(cell: Judged, python: str | None) -> Iterator[_Experiment]:
        return ((name, on(cell, python, new | {name: old[name]}), on(cell, python, new)) for name in old)

    def torch(python: str | None, pins: Mapping[str, str]) -> _Experiment:
        return "torch", on(before, python, pins), on(after, python, pins)

    if "python" not in differs:
        yield torch(after.python, old)
        yield from packages(after, after.python)
        yield torch(after.python, new)
        return
    shared = [python for python in _pythons(workload, before.column) if python in _pythons(workload, after.column)]
    if after.python in shared:
        yield torch(after.python, new)
        yield "python", before.column.environment, on(before, after.python, old)
        yield from packages(after, shared[0])
    for python in shared[:1]:
        yield torch(python, old)
        yield torch(python, new)
        yield from packages(after, python)
        yield "python", on(after, python, new), after.column.environment
        yield "python", before.column.environment, on(before, python, old)


def _pythons(workload: Workload, column: Column) -> list[str]:
    """Those on which it can run there, oldest first."""
    return sorted((package.python for package in workload.packages(column.build)), key=python_number)


def _with(
    workload: Workload, environment: EnvironmentSpec, python: str | None, versions: Mapping[str, str]
) -> EnvironmentSpec:
    kept = (pin for pin in environment.pins if pin.partition("==")[0] not in versions)
    pins = tuple(sorted([*kept, *itertools.starmap(_pin, versions.items())]))
    usual = any(package.python == python for package in workload.packages(environment.build)[:1])
    return replace(environment, python=None if usual else python or environment.python, pins=pins)


def _pin(name: str, version: str) -> str:
    """Two releases of torch may ask for versions of sympy that exclude each other, and `===` overrules them."""
    return f"{name}==={version}" if name in TORCHS_OWN else f"{name}=={version}"


def _pending(evidence: Evidence, history: History, edge: Edge, pair: tuple[EnvironmentSpec, ...]) -> list[Run]:
    """One side at a time, since the other is not worth fetching if this one can't be had."""
    varies = evidence.question.ratio or any(cell.verdict == "flaky" for cell in edge)
    for cell, environment in zip(edge, pair, strict=True):
        if environment == cell.column.environment:
            continue
        made = evidence.runs(environment, cell.mode)
        if made and not made[0].ran:
            return []
        runs = evidence.missing(environment, cell.mode, len(cell.runs) if varies and made else 1)
        if history.by_output and made:
            runs += evidence.missing(environment, cell.mode, process="alone")
        if runs:
            return runs
    return []


def _shows_again(evidence: Evidence, history: History, edge: Edge, sides: Mapping[str, EnvironmentSpec]) -> bool:
    if all(sides[cell.column.id] == cell.column.environment for cell in edge):
        return True
    cells = {cell.column.id: cell for cell in judge(evidence, history.axis.with_environments(sides)).cells}
    left, right = (cells.get(cell.column.id) for cell in edge)
    return bool(left and right and _alike(left, edge[0]) and _alike(right, edge[1]) and differ(left, right))


def _alike(trial: Judged, cell: Judged) -> bool:
    if not trial.decided or trial.bad != cell.bad:
        return False
    pairs = ((one, other) for one in trial.failures for other in cell.failures)
    return not cell.bad or cell.hunted or cell.verdict == "flaky" or any(same_failure(*pair) for pair in pairs)
