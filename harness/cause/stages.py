"""The stage of `torch.compile` at which a failure comes in, by the switches of torch's `CompilerBisector`."""

import bisect
from collections.abc import Callable

from harness.cause import probes
from harness.cause.reduction import Effect
from harness.cause.traces import records
from harness.values.observation import Outcome
from harness.values.runs import Probe

_BACKENDS = {
    "eager": "dynamo",
    "aot_eager": "AOT autograd",
    "aot_eager_decomp_partition": "AOT autograd's decompositions or partitioner",
    "inductor": "inductor",
}


def stage_of(trial: Callable[[Probe], tuple[Effect, Outcome]]) -> str | None:
    """`trial` runs the bad side, which has "flipped" when it behaves as the good one."""
    if trial(probes.stage(None))[0] != "flipped":
        return None
    for backend, words in _BACKENDS.items():
        effect, outcome = trial(probes.stage(backend))
        if effect == "unchanged":
            return words + _subsystem(trial, backend, outcome)
        if effect == "broken":
            break
    return None


def _subsystem(trial: Callable[[Probe], tuple[Effect, Outcome]], backend: str, outcome: Outcome) -> str:
    uses = list(records(outcome.probed.get("stage", b"")))
    for subsystem in dict.fromkeys(name for name, _ in uses):
        if trial(probes.stage(backend, subsystem, -1))[0] != "flipped":
            continue
        details = [detail for name, detail in uses if name == subsystem]

        def fails(last: int, subsystem: str = subsystem) -> bool:
            return trial(probes.stage(backend, subsystem, last))[0] != "flipped"

        first = bisect.bisect_left(range(len(details)), True, key=fails)
        detail = "".join(details[first : first + 1])
        return f", in its {subsystem.replace('_', ' ')}" + (f": {detail}" if detail else "")
    return ""
