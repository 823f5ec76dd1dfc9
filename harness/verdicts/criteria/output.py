"""Cells differ where a script that runs to its end prints or warns something else."""

from msgspec.structs import replace

from harness.values.axis import Axis
from harness.verdicts import printing
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.failures import Failure
from harness.verdicts.noise import Noise
from harness.verdicts.readings import Reading


def applies(evidence: Evidence, ran: list[Judged], *, by_failing: bool) -> bool:
    """Whether output is how this script shows its bug. One that fails, or checks itself, prints only by the way."""
    fails, checks = any(cell.bad for cell in ran), evidence.traits.checks
    if any(printed(evidence, cell).lines for cell in ran if cell.verdict == "pass"):
        return not fails or not (checks or by_failing)
    return not fails and not checks


def printed(evidence: Evidence, cell: Judged, run: Reading | None = None) -> printing.Printed:
    run = run or cell.shown
    return printing.printed(run.outcome, run.observation.info, cell.column.build.version, evidence.traits)


def noise_in(evidence: Evidence, ran: list[Judged]) -> Noise:
    pairs = (pair for cell in ran for pair in _twice_at_one_seed(evidence, cell))
    timed = evidence.traits.reads_clock
    return Noise(pairs, timed=timed, unordered=timed and "sort_by" in evidence.traits.keywords)  # a profiler's table


def ignored(evidence: Evidence, ran: list[Judged], noise: Noise | None) -> list[str]:
    """What was not compared, as the newest release that ran to its end prints it."""
    clean = [cell for cell in ran if cell.shown.clean]
    return noise.ignored(printed(evidence, clean[-1])) if noise and clean else []


def unsteady_few(evidence: Evidence, ran: list[Judged]) -> list[Judged]:
    """The releases whose output varies between runs, where most do not or the report is about just that."""
    unsteady, compared = unsteady_among(evidence, ran)
    return unsteady if 2 * len(unsteady) < compared or evidence.question.repro.about_variation else []


def unsteady_among(evidence: Evidence, ran: list[Judged]) -> tuple[list[Judged], int]:
    """The releases whose output varies at one seed with no clock to account for it, and how many were compared."""
    compared = [] if evidence.traits.reads_clock else [cell for cell in ran if _twice_at_one_seed(evidence, cell)]
    return [cell for cell in compared if not is_steady(evidence, cell)], len(compared)


def is_steady(evidence: Evidence, cell: Judged) -> bool:
    pairs = _twice_at_one_seed(evidence, cell)
    return bool(pairs) and all(Noise().same(*pair) for pair in pairs)


def repeats_exactly(evidence: Evidence, cell: Judged) -> bool:
    """To the last digit, in any runs at one seed."""
    return all(one.lines == other.lines for one, other in _twice_at_one_seed(evidence, cell))


def _twice_at_one_seed(evidence: Evidence, cell: Judged) -> list[tuple[printing.Printed, printing.Printed]]:
    def seed(run: Reading) -> int | None:
        return None if run.run.process == "plain" else run.run.repeat

    if not cell.shown.clean:
        return []
    seeded = [run for run in cell.runs if run.clean and (seed(run) is not None or seed(cell.shown) is None)]
    firsts = {seed(run): run for run in reversed(seeded)}
    return [
        (printed(evidence, cell, firsts[seed(again)]), printed(evidence, cell, again))
        for again in seeded
        if again is not firsts[seed(again)]
    ]


def cells(evidence: Evidence, axis: Axis, ran: list[Judged], noise: Noise, good: str | None) -> list[Judged]:
    """`ran` says which columns ran to their end. With a good release, any other output than its own is a failure."""
    clean = [cell for cell in ran if cell.verdict == "pass"]
    shown = {cell.column.id: printed(evidence, cell) for cell in clean}

    def same(one: Judged, other: Judged) -> bool:
        return noise.same(shown[one.column.id], shown[other.column.id]) and not shift(evidence, noise, one, other)

    reference = next((cell for cell in clean if cell.position == axis.position(good)), None)
    judged, stretch = {}, 0
    for index, cell in enumerate(clean):
        if index and not same(clean[index - 1], cell):
            stretch += 1
        if reference is None:
            judged[cell.column.id] = replace(cell, output=stretch)
        elif same(reference, cell):
            judged[cell.column.id] = replace(cell, output=-1)
        else:
            differs = Failure("output", f"the output differs from that of {good}")
            judged[cell.column.id] = replace(cell, output=stretch, verdict="fail", failures=[differs])
    return [judged.get(cell.column.id, cell) for cell in ran]


def shift(evidence: Evidence, noise: Noise, one: Judged, other: Judged) -> tuple[float, float] | None:
    return noise.shift(*((printed(evidence, cell, run) for run in cell.runs if run.clean) for cell in (one, other)))
