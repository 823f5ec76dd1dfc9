"""Whether two runs of one workload behaved alike."""

from collections.abc import Iterable

from harness.values.results import Cell
from harness.values.runs import Traits
from harness.verdicts.failures import Failure
from harness.verdicts.noise import Noise
from harness.verdicts.printing import Printed, printed
from harness.verdicts.readings import Reading

Seen = tuple[Reading, Cell]  # a run, and the cell in whose environment it was made


class Likeness:
    """What is printed counts only `by_output`. `repeats` are pairs of runs between which nothing was changed."""

    def __init__(self, traits: Traits, *, by_output: bool, repeats: Iterable[tuple[Seen, Seen]] = ()) -> None:
        self._traits, self._by_output = traits, by_output
        pairs = [
            (self._printed(one), self._printed(other)) for one, other in repeats if one[0].clean and other[0].clean
        ]
        self._noise = Noise(pairs, timed=traits.reads_clock)

    def alike(self, one: Seen, other: Seen) -> bool:
        first, second = one[0], other[0]
        if first.undecided or second.undecided or _outgrew(first) or _outgrew(second):
            return False
        if first.failure and second.failure:
            return _same(first.failure, second.failure)
        if first.failure or second.failure or first.outcome.finished != second.outcome.finished:
            return False
        return not self._by_output or self._noise.same(self._printed(one), self._printed(other))

    def _printed(self, seen: Seen) -> Printed:
        reading, cell = seen
        return printed(reading.outcome, reading.observation.info, cell.version, self._traits)


def _same(one: Failure, other: Failure) -> bool:
    """Stricter than a verdict, for which a reworded message is the same failure. A hang is stopped at any line."""
    return one.signature == other.signature and (one.kind == "hang" or one.line == other.line)


def _outgrew(reading: Reading) -> bool:
    return any(event.event == "outgrown" for event in reading.outcome.events)
