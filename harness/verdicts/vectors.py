"""AVX2 in place of AVX-512, for a symptom that wider vectors may hide.

A small tensor fills no vector of AVX-512, so it gets scalar code, where the reporter's processor ran the vector code.
"""

from harness.knowledge.releases import WITHOUT_AVX512
from harness.values.axis import Column
from harness.values.devices import CPU
from harness.values.runs import EnvironmentSpec, Patch, Run
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History, judge

_VARIABLE = "ATEN_CPU_CAPABILITY"  # torch reads it when it first chooses a kernel, which is after its import
AVX2 = Patch("torch", f'__import__("os").environ["{_VARIABLE}"] = "avx2"')


def narrowed_if_needed(evidence: Evidence, history: History) -> History:
    """The whole row on AVX2, if a release that lacks the symptom has it there in every run."""
    hiding = (cell for cell in history.cells if _may_hide_it(evidence, cell))
    tried = {cell.column.id for cell in hiding if evidence.runs(_on_avx2(cell.column), CPU)}
    if not tried:
        return history
    again = judge(evidence, history.axis.with_environments({each.id: _on_avx2(each) for each in history.axis.columns}))
    return again if any(cell.verdict == "fail" and cell.column.id in tried for cell in again.cells) else history


def pending(evidence: Evidence, cells: list[Judged]) -> list[Run]:
    hiding = (cell for cell in cells if _may_hide_it(evidence, cell))
    return [run for cell in hiding for run in evidence.missing(_on_avx2(cell.column), CPU)]


def for_a_fix(evidence: Evidence, edge: Edge) -> list[Run]:
    """An operator may only have gained a kernel for AVX-512. Compiled code had it all along."""
    return pending(evidence, [edge[1]]) if edge[0].verdict == "fail" and not evidence.traits.compiles else []


def in_words(history: History) -> str:
    if not any(AVX2 in cell.column.environment.patches for cell in history.cells):
        return ""
    return f"This processor's AVX-512 hides it on some releases, so that history is of AVX2 ({_VARIABLE}=avx2)."


def _may_hide_it(evidence: Evidence, cell: Judged) -> bool:
    """Vector code gives wrong values and crashes. It has no part in torch's own errors and warnings."""
    question, symptom = evidence.question, evidence.question.symptom
    if symptom is None or question.ratio or question.repro.variant or _VARIABLE in evidence.workload.env:
        return False
    is_of_values = symptom.kind in ("output", "crash") or (symptom.kind == "exception" and evidence.traits.checks)
    if not (is_of_values and cell.mode == CPU and cell.shown.clean and not cell.bad):
        return False
    return "avx512" in question.devices.cpu and _on_avx2(cell.column) != cell.column.environment


def _on_avx2(column: Column) -> EnvironmentSpec:
    return column.environment if column.build.version in WITHOUT_AVX512 else column.environment.with_patch(AVX2)
