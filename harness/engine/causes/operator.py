"""Finds the operator that differs, and checks it with a script of one call."""

from msgspec import Struct
from msgspec.structs import replace

from harness.cause import one_call, operators, probes
from harness.cause.likeness import Likeness
from harness.cause.one_call import OneCall
from harness.cause.operators import Difference
from harness.engine.causes.lab import Lab
from harness.repro.traits import traits_of
from harness.values.causes import Operator
from harness.values.runs import Workload

_MOST_CHECKED = 4


class Isolated(Struct, frozen=True):
    operator: Operator
    difference: Difference
    call: OneCall | None = None  # if the script of it showed the same difference

    @property
    def is_compiled(self) -> bool:
        """The difference shows with none of torch's Python code."""
        return self.call is not None and self.difference.call.compiled


def isolate(lab: Lab) -> Isolated | None:
    lab.step("comparing operators")
    recorded = []
    for side in lab.sides:
        reading = side.run(probes.record(reads_gpu=side.reads_gpu))
        if not lab.is_like(reading, side, side):
            return None  # watching changed what happens, as it does under TorchScript
        recorded.append(operators.calls_in(reading))
    found = operators.differences(*recorded)
    firsts = {(one.call.name, one.call.backward): one for one in reversed(found)}
    for difference in [one for one in found if one in firsts.values()][:_MOST_CHECKED]:
        if isolated := _checked(lab, difference):
            return isolated
    failing = (one for one in found if one.what == "ending" or any(call and call.fatal for call in one.calls))
    return next((Isolated(_operator(lab, difference), difference) for difference in failing), None)


def workload_of(lab: Lab, call: OneCall, *, marked: bool = False) -> Workload:
    script = call.script(reads_values=all(side.reads_gpu for side in lab.sides), marked=marked)
    return replace(lab.workload, script=script, traits=traits_of(script), files={}, args=(), ranks=None, project=None)


def _checked(lab: Lab, difference: Difference) -> Isolated | None:
    source, recorded = lab.sides[difference.side], difference.call
    taken = source.run(probes.capture(recorded.rank, recorded.number, reads_gpu=source.reads_gpu))
    call = one_call.captured(taken.outcome, backward=recorded.backward)
    if call is None:
        return None
    workload = workload_of(lab, call)
    before, after = (side.run(None, workload=workload) for side in lab.sides)
    alike = Likeness(workload.traits, by_output=True).alike((before, lab.before.cell), (after, lab.after.cell))
    if alike or not one_call.ends_as_recorded(difference, (before, after)):
        return None
    return Isolated(_operator(lab, difference, workload.script), difference, call)


def _operator(lab: Lab, difference: Difference, script: str | None = None) -> Operator:
    return Operator(difference.call.operator, difference.words(lab.labels), difference.call.backward, script)
