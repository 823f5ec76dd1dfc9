"""Whether a change of output may be only another stream of random numbers."""

from harness.values.runs import EnvironmentSpec, Patch, Run
from harness.verdicts.cells import Judged
from harness.verdicts.criteria.output import printed
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History
from harness.verdicts.noise import Noise
from harness.verdicts.printing import same_tokens

_TELLING_RUNS = 10
_NEXT_SEED = Patch("torch", "manual_seed = (lambda real: lambda seed: real(int(seed) ^ 1))(manual_seed)")


def may_differ(evidence: Evidence, history: History, edge: Edge) -> bool:
    if not _depends_on_seed(evidence, history, edge):
        return False
    return not (_draw_the_same(evidence, edge) or _changes_at_every_seed(evidence, edge))


def in_words(change: str) -> str:
    return f"The output depends on the random seed, so {change} may be only another random stream."


def pending(evidence: Evidence, history: History, edge: Edge) -> list[Run]:
    """First another seed for a script that sets its own. Then, if the seed matters, a record of what is drawn."""
    if evidence.traits.seeds:
        reseeded = [run for cell in edge for run in evidence.missing(_reseeded(cell), cell.mode)]
        if reseeded:
            return reseeded
    if not (_can_see_draws(evidence, edge) and _depends_on_seed(evidence, history, edge)):
        return []
    return [
        run
        for cell in edge
        for run in evidence.missing(cell.column.environment, cell.mode, process="quick", record="draws")
    ]


def _reseeded(cell: Judged) -> EnvironmentSpec:
    return cell.column.environment.with_patch(_NEXT_SEED)


def _depends_on_seed(evidence: Evidence, history: History, edge: Edge) -> bool:
    noise = history.noise
    if noise is None or not all(cell.shown.clean for cell in edge):
        return False
    return any(_varies_with_seed(evidence, cell, noise) for cell in edge)


def _varies_with_seed(evidence: Evidence, cell: Judged, noise: Noise) -> bool:
    others = [*cell.runs, *evidence.runs(_reseeded(cell), cell.mode)]
    shown = printed(evidence, cell)
    return any(run.clean and not noise.same(shown, printed(evidence, cell, run)) for run in others)


def _changes_at_every_seed(evidence: Evidence, edge: Edge) -> bool:
    """Some line is one thing in every run before, and another in every run after."""
    before, after = ([printed(evidence, cell, run).lines for run in cell.runs] for cell in edge)
    if evidence.traits.seeds or min(len(before), len(after)) < _TELLING_RUNS:
        return False
    by_line = zip(zip(*before, strict=False), zip(*after, strict=False), strict=False)
    return any(len(set(old)) == len(set(new)) == 1 and not same_tokens(old[0], new[0]) for old, new in by_line)


def _can_see_draws(evidence: Evidence, edge: Edge) -> bool:
    """Only torch's default generator for the CPU is watched, and compiled code may draw from one of its own."""
    traits = evidence.traits
    on_cpu = all(cell.mode.device == "cpu" for cell in edge)
    return on_cpu and not traits.compiles and "generator" not in traits.keywords


def _draw_the_same(evidence: Evidence, edge: Edge) -> bool:
    runs = (run for cell in edge for run in evidence.runs(cell.column.environment, cell.mode, "quick", record="draws"))
    digests = [run.outcome.draws for run in runs if run.clean and run.outcome.draws]
    return len(digests) == len(edge) and len(set(digests)) == 1
