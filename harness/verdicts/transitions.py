"""The changes along a row."""

import math
from collections.abc import Callable

from harness.values.results import Cell, Transition
from harness.verdicts import confidence, printing, story, streams
from harness.verdicts.cells import Judged
from harness.verdicts.criteria import output
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History, differ, kind_of
from harness.verdicts.owners import Attribution

SEED_REMARK = "The output depends on the random seed, so this may be only another random stream."


def transition(
    evidence: Evidence, history: History, edge: Edge, found: Attribution, show: Callable[[Judged], Cell], held: str = ""
) -> Transition:
    """`held` says what was kept still while this one was found."""
    before, after = edge
    diff = None
    if before.shown.clean and after.shown.clean and not before.cost:
        sides = output.printed(evidence, before), output.printed(evidence, after)
        diff = printing.diff(*sides, (before.column.id, after.column.id)) or None
    cuda = _follows_cuda(history, before, after)
    remarks = (
        held and f"{held}.",
        _sureness(history, before, after),
        _cost(evidence, before, after),
        cuda,
        SEED_REMARK if streams.may_differ(evidence, history, edge) else None,
    )
    return Transition(
        kind_of(before, after),
        show(before),
        show(after),
        undecided_between=history.axis.releases[before.position + 1 : after.position],
        diff=diff,
        remark=" ".join(filter(None, remarks)) or None,
        owner="cuda" if cuda else found.owner,
        differs=found.differs,
        summary=story.summary(history, edge, found),
        subject=found.subject,
    )


def _sureness(history: History, before: Judged, after: Judged) -> str | None:
    rate = confidence.failure_rate(history.cells)
    if rate is None or before.bad == after.bad:
        return None
    bad, good = (before, after) if before.bad else (after, before)
    percent = math.floor(1000 * confidence.confidence(rate, len(good.runs))) / 10
    return (
        f"{bad.column.id} failed {len(bad.failures)} of {len(bad.runs)} runs and {good.column.id} none of "
        f"{len(good.runs)}: {min(percent, 99.9):g}% confidence, at the lowest failure rate seen ({rate:.0%})."
    )


def _cost(evidence: Evidence, before: Judged, after: Judged) -> str | None:
    if not (before.cost and after.cost):
        return None
    much = "as much memory" if evidence.question.larger_than else "as long"
    return f"{after.column.id} takes {after.cost / before.cost:.3g} times {much} as {before.column.id}."


def _follows_cuda(history: History, before: Judged, after: Judged) -> str | None:
    """Names CUDA as the cause when one variant of it gives both releases the same verdict."""
    if before.column.build.variant == after.column.build.variant:
        return None

    def variants(cell: Judged) -> dict[str, Judged]:
        same_release = (c for c in history.cells if c.decided and c.position == cell.position)
        return {
            c.column.build.variant: c
            for c in same_release
            if c.column.build.variant and c.column.build.variant != "cpu"
        }

    earlier, later = variants(before), variants(after)
    steady = [variant for variant in earlier if variant in later and not differ(earlier[variant], later[variant])]
    if not steady or len(steady) < len(earlier.keys() & later.keys()):
        return None
    return f"This follows CUDA or cuDNN, not torch: built for {steady[0]}, the two releases behave alike."
