"""Running out of memory: the machine's fault, unless it is what the report is about."""

import re
import signal

from harness.knowledge.messages import OUT_OF_MEMORY
from harness.values.devices import CPU
from harness.values.observation import Outcome
from harness.values.repro import Symptom
from harness.verdicts.failures import Failure, place_of
from harness.verdicts.readings import Reading

SIGNATURE = "too little memory"
_TOLD = re.compile(rf"{OUT_OF_MEMORY.pattern}|^MemoryError|\bout of memory|\bTried to allocate")


def ran_out(outcome: Outcome) -> bool:
    raised = outcome.raised
    is_refused = raised is not None and ("MemoryError" in raised.types or OUT_OF_MEMORY.found_in(raised.message))
    is_killed = outcome.code == -signal.SIGKILL and not outcome.limit  # as the kernel does it
    return is_refused or is_killed or outcome.limit == "memory"


def is_the_symptom(symptom: Symptom | None) -> bool:
    return symptom is not None and symptom.kind == "exception" and _TOLD.search(symptom.text) is not None


def as_a_failure(reading: Reading) -> Reading:
    """Whether the allocator refuses or the limit ends the run turns on the machine, so both are one failure."""
    outcome = reading.outcome
    if reading.run.mode != CPU or not ran_out(outcome):
        return reading
    place = place_of(outcome.raised) if outcome.raised else ()
    return Reading(reading.observation, reading.fidelity, Failure("exit", SIGNATURE, place=place), transient=True)
