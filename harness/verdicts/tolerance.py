"""Whether a script that compares floats exactly changes only by rounding."""

from harness.values.runs import EnvironmentSpec, Patch, Run
from harness.verdicts import digits, story
from harness.verdicts.cells import Judged
from harness.verdicts.criteria.output import printed
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History
from harness.verdicts.printing import ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE

_TOLERANT = Patch(
    "torch",
    f"""
def _tolerant(exact, close):
    def compare(one, other):
        are_floats = isinstance(other, Tensor) and one.is_floating_point() and one.dtype == other.dtype
        if are_floats and one.shape == other.shape:
            return close(one, other, rtol={RELATIVE_TOLERANCE}, atol={ABSOLUTE_TOLERANCE})
        return exact(one, other)
    return compare
equal = Tensor.equal = _tolerant(equal, allclose)
eq = Tensor.eq = _tolerant(eq, isclose)
Tensor.__eq__ = _tolerant(Tensor.__eq__, isclose)
""",
)


def pending(evidence: Evidence, edge: Edge) -> list[Run]:
    return [run for cell in _failing_a_check(evidence, edge) for run in evidence.missing(_tolerant(cell), cell.mode)]


def is_only_rounding(evidence: Evidence, edge: Edge) -> bool:
    """The side that fails the script's own check passes it once that allows for rounding."""
    runs = (run for cell in _failing_a_check(evidence, edge) for run in evidence.runs(_tolerant(cell), cell.mode))
    return any(run.clean for run in runs)


def in_words(evidence: Evidence, history: History) -> str:
    if measured := [story.where(*edge) for edge in history.edges if is_only_rounding(evidence, edge)]:
        return (
            f" The script compares floats exactly, and with a tolerance its check holds on both sides of the change"
            f" {story.listed(measured)}. So that is one of rounding: other inputs may differ on any release."
        )
    if not (evidence.traits.compares_floats and any(_changes_only_a_truth(evidence, edge) for edge in history.edges)):
        return ""
    return (
        " The script compares floats exactly, so a change between `True` and `False` may be only one of rounding:"
        " other inputs may differ on any release."
    )


def _failing_a_check(evidence: Evidence, edge: Edge) -> list[Judged]:
    """Not a flaky side, where one run that passes would prove nothing."""
    if not (evidence.traits.compares_floats and any(cell.shown.clean for cell in edge)):
        return []
    return [cell for cell in edge if cell.verdict == "fail" and story.fails_own_check(cell)]


def _tolerant(cell: Judged) -> EnvironmentSpec:
    return cell.column.environment.with_patch(_TOLERANT)


def _changes_only_a_truth(evidence: Evidence, edge: Edge) -> bool:
    before, after = (printed(evidence, cell).lines for cell in edge)
    return all(cell.shown.clean for cell in edge) and digits.differ_only_in_truth(before, after)
