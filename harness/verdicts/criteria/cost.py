"""A cell fails where the script takes much more time, or memory, than on the releases beside it."""

import math
import re
import statistics
from collections.abc import Sequence

from msgspec.structs import replace

from harness.values.observation import Outcome
from harness.values.question import Question
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.failures import Failure

LEAST_MEGABYTES = 32  # smaller peaks count as this, since the allocator's own habits vary by as much
_NUMBER = re.compile(r"(?<![\w.])\d+\.?\d*(?:[eE][-+]?\d+)?")


def cells(evidence: Evidence, ran: list[Judged], ratio: float) -> list[Judged]:
    """`ran` says which columns ran to their end."""
    question, traits = evidence.question, evidence.traits
    # Unless told, a script that reads a clock and prints is taken to print its own timing.
    times_itself = question.measure is None and not question.larger_than and traits.prints and traits.reads_clock
    unit = "" if question.measure == "printed" or times_itself else "MB" if question.larger_than else "s"
    measured = [_measured(cell, unit) if cell.decided else cell for cell in ran]
    found = iter(rises([cell.cost for cell in measured if cell.cost], ratio))
    return [_compared(question, cell, next(found), ratio) if cell.cost else cell for cell in measured]


def _measured(cell: Judged, unit: str) -> Judged:
    """The best of a cell's runs counts: other work on the machine only ever adds to it."""
    cost = min(filter(None, (measurement(run.outcome, unit) for run in cell.runs if run.clean)), default=None)
    if cell.mode.device == "simulated":
        reason = "the simulator can't tell what a GPU takes"
    elif cost is None:
        reason = f"it fails: {cell.failures[0].signature}" if cell.failures else "it printed no number above 0"
    else:
        amount = f"{cost:.3g} {unit}".rstrip()
        if unit == "MB":
            amount = f"{'at most ' if cost == LEAST_MEGABYTES else ''}{cost:,.0f} MB at its peak"
        reason = f"{amount}, the best of {len(cell.runs)} runs"
        return replace(cell, verdict="pass", reason=reason, failures=[], cost=cost)
    return replace(cell, verdict="inconclusive", reason=reason, failures=[])


def _compared(question: Question, cell: Judged, rise: float | None, ratio: float) -> Judged:
    if rise is None:
        return cell
    good, worse = ("lean", "as much memory") if question.larger_than else ("fast", "slower")
    reason = f"{cell.reason}, {rise:.1f} times that of the {good} releases"
    return replace(cell, verdict="fail", reason=reason, failures=[Failure("cost", f"over {ratio:g} times {worse}")])


def measurement(outcome: Outcome, unit: str) -> float | None:
    """With no unit, the last number that was printed."""
    if unit == "MB":
        return max(outcome.peak_bytes / 1e6, LEAST_MEGABYTES)
    if unit == "s":
        return max(outcome.seconds, 1e-9)
    numbers = _NUMBER.findall(outcome.stdout[-1000:])
    return (float(numbers[-1]) or None) if numbers else None


def rises(costs: Sequence[float], ratio: float) -> list[float | None]:
    """For each release in order, how many times it costs what the cheap releases beside it do; None if it is cheap.

    A rise is a step, not a level: torch's speed drifts over the years, so no one release is a fair baseline.
    """
    result: list[float | None] = []
    cheap: list[float] = []
    for index, cost in enumerate(costs):
        usual = statistics.median(cheap[-3:]) if cheap else cost
        if index and result[-1]:
            dear = cost > usual * ratio or (
                cost > usual * math.sqrt(ratio) and cost * math.sqrt(ratio) > costs[index - 1]
            )
        else:
            dear = cost > usual * ratio and cost > costs[index - 1] * ratio
        if cheap and not any(result) and min(cheap) > cost * ratio:  # dear from the start, until here
            result, cheap = [earlier / cost for earlier in cheap], []
        result.append(cost / usual if dear else None)
        if not dear:
            cheap.append(cost)
    return result
