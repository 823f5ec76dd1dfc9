"""Proves a cause in Python code, by grafting one side's functions into the other."""

from collections.abc import Iterator, Mapping, Sequence

from harness.cause import candidates, probes, reduction
from harness.cause.grafts import Grafter, Place, Tree
from harness.cause.reduction import Effect
from harness.cause.traces import trace_of
from harness.engine.causes.lab import Lab, Side
from harness.values.causes import Cause, Function, Proof
from harness.verdicts.readings import Reading

_SEARCH_SECONDS = 60  # for runs in search of a set that works, in each direction
_FEWEST_TRIES, _MOST_TRIES = 8, 24
_RUNS_OF_A_PROOF = 4


class Grafting:
    """Grafts into `host`, to make it behave as `donor`."""

    def __init__(self, lab: Lab, host: Side, donor: Side) -> None:
        self._lab, self.host, self.donor = lab, host, donor
        self._entered = [place for side in (lab.good, lab.bad) for place in candidates.reached(side.tree, side.trace)]
        self.grafter = self.grafter_from(donor.tree)

    def grafter_from(self, tree: Tree) -> Grafter:
        return Grafter(self.host.tree, tree, {path for path, _ in self._entered})

    def rounds(self) -> Iterator[list[Place]]:
        sides = self._lab.bad, self._lab.good
        stack = [place for side in sides for place in candidates.on_the_stack(side.tree, side.outcome.raised)]
        errors = (text for side in sides for text in side.trace.exceptions)
        words = " ".join([self._lab.workload.script, *errors, self._lab.transition.diff or ""])
        return candidates.rounds(self.grafter, self._entered, stack, self.host.trace.imported, words)

    def trial(self, places: Sequence[Place]) -> Effect:
        return self.effect(self.grafter.graft(places))

    def effect(self, files: Mapping[str, str]) -> Effect:
        """A fork will do if it has imported none of the files yet."""
        fresh = any(probes.module_of(path) in self.host.trace.preloaded for path in files)
        reading = self.host.run(probes.graft(probes.graft_module(self.host.tree, files)), fresh=fresh)
        if self._behaves_as(reading, self.donor):
            return "flipped"
        return "unchanged" if self._lab.is_like(reading, self.host, self.host) else "broken"

    def proof(self, places: Sequence[Place]) -> Proof | None:
        """None unless the graft works again, and the same files loaded in the same way without it change nothing."""
        lab, files = self._lab, self.grafter.graft(places)
        untouched = {path: text for path in files if (text := self.host.tree.text(path)) is not None}
        if self.effect(untouched) != "unchanged":
            return None
        about = (
            f"A stopgap for {lab.subject} {self.host.label}, with code from {self.donor.label}. "
            f"Import it before {lab.subject}."
        )
        module = probes.graft_module(self.host.tree, files, about)
        if not lab.is_like(self.host.run(probes.graft(module, traced=False), fresh=True), self.host, self.donor):
            return None
        cures = self.host is lab.bad and not (self.donor.cell.bad and self.donor.unprobed.failure)
        return Proof(self.host.label, self.donor.label, cures, self.grafter.patch(files), module if cures else None)

    def _behaves_as(self, reading: Reading, side: Side) -> bool:
        """A graft that makes the script leave early, or raises what it catches, only keeps it from the bug."""
        went_alike = trace_of(reading.outcome).follows(side.trace, same_python=self.host.python == side.python)
        return went_alike and self._lab.is_like(reading, self.host, side)


def prove(lab: Lab, *, thorough: bool) -> Cause:
    """Without `thorough`, it only tries all the reached functions at once. Incomplete if they were not ruled out."""
    lab.budget.require(_RUNS_OF_A_PROOF * lab.bad.fresh_seconds)
    if not all(lab.is_like(side.surveyed, side, side) for side in lab.sides):
        return Cause(notes=("No graft was tried: the script behaves otherwise when it is traced.",), complete=False)
    most = 0
    for host, donor in (lab.bad, lab.good), (lab.good, lab.bad):
        grafting = Grafting(lab, host, donor)
        found, all_ran, count = _search(lab, grafting, thorough=thorough)
        most = max(most, count)
        if found and (proof := grafting.proof(found)):
            return Cause(tuple(_function(grafting, place) for place in found), proof)
        if all_ran or not thorough or lab.bad.outcome.limit:  # one hang can't be told from another
            break
    if not most:
        return Cause(notes=("No Python function that the script reaches differs.",))
    if all_ran and not found:
        return Cause(notes=("Grafting all the Python code that the script reaches and that differs changes nothing.",))
    doubt = f"The cause may be in Python: {most} functions that the script reaches differ, and no graft gave a proof."
    return Cause(notes=(doubt,), complete=False)


def _search(lab: Lab, grafting: Grafting, *, thorough: bool) -> tuple[list[Place], bool, int]:
    """The fewest places that flip the host; whether the first round's all ran together; and how many it had."""
    rounds = grafting.rounds()
    first = tried = next(rounds)
    lab.step(f"grafting into {grafting.host.label}")
    tries = min(max(int(_SEARCH_SECONDS / (grafting.host.fresh_seconds + 0.1)), _FEWEST_TRIES), _MOST_TRIES)
    found, all_ran = reduction.flipping(first, grafting.trial, tries if thorough else 1)
    for wider in rounds if thorough and all_ran and not found else ():
        if len(wider) > len(tried):
            tried = wider
            found, ran = reduction.flipping(wider, grafting.trial, tries // 4)
            if found or not ran:
                break
    found = reduction.fewest(found, grafting.trial)
    return reduction.without_carriers(found, grafting.grafter.with_needs, grafting.trial), all_ran, len(first)


def _function(grafting: Grafting, place: Place) -> Function:
    """The search has left each one out in turn."""
    host, donor = grafting.host, grafting.donor
    had = [side.label for side in (host, donor) if side.tree.unit(place)]
    change = "It differs" if had[1:] else f"Only {had[0]} has it"
    return Function(place[1], place[0], f"{change}, and the graft needs that.")
