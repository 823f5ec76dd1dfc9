"""Which transitions to explain and for how long, and their causes in the store."""

import contextlib
from collections.abc import Sequence

from harness.engine.observer import Observer
from harness.engine.options import Options
from harness.environments import Environments
from harness.progress import Progress
from harness.store import Store
from harness.values.causes import Cause
from harness.values.results import Row, Transition
from harness.verdicts import absence
from harness.verdicts.evidence import Evidence

QUICK_SECONDS = 3.0  # what `bisect` spends on all its transitions


def refusing_side(row: Row) -> str | None:
    """Of just two releases, one that refuses as unsupported what the other does. They have no transition to explain."""
    if sorted(cell.verdict for cell in row.cells) != ["pass", "unsupported"]:
        return None
    cell = next(cell for cell in row.cells if cell.verdict == "unsupported")
    raised = cell.outcome.raised if cell.outcome else None
    return cell.version if raised and not (absence.lacks_name(raised) or absence.too_new_syntax(raised)) else None


def stored_cause(evidence: Evidence, transition: Transition, store: Store) -> Cause | None:
    return store.extra(Cause, *_key(evidence, transition)) if transition.can_be_explained else None


def find_causes(
    rows: Sequence[tuple[Row, Evidence]],
    observer: Observer,
    environments: Environments,
    store: Store,
    options: Options,
    progress: Progress,
) -> None:
    """`why` finishes what is unfinished. Any other command takes one quick look, and only if it has one repro."""
    if not options.explain:
        rows = [(row, evidence) for row, evidence in rows if not row.repro.variant]
    edges = [(evidence, edge) for row, evidence in rows for edge in row.transitions if edge.can_be_explained]
    if not edges or (len(rows) > 1 and not options.explain):
        return
    from harness.engine.causes.history import Clone
    from harness.engine.causes.lab import Budget, Lab
    from harness.engine.causes.search import Search, with_commits

    clone = Clone(options.base / options.git.expanduser()) if options.git else None
    with contextlib.closing(Budget() if options.explain else Budget(QUICK_SECONDS)) as budget:
        for evidence, transition in edges:
            cause = stored_cause(evidence, transition, store)
            with contextlib.closing(Lab(evidence, transition, observer, environments, budget, progress)) as lab:
                if cause is None or (options.explain and not cause.complete):
                    cause = Search(lab).run()
                    store.save_extra(cause, *_key(evidence, transition))
                if clone and cause.functions:
                    store.save_extra(with_commits(lab, cause, clone), *_key(evidence, transition))


def _key(evidence: Evidence, transition: Transition) -> list[str]:
    """With the state of the user's files that either side read, since an edit of one may change the cause."""
    key = ["cause", evidence.digest, transition.subject, transition.kind]
    for cell in transition.before, transition.after:
        key += [cell.environment.identity if cell.environment else cell.build.identity, cell.device, cell.fidelity]
        key += [f"{path} {stamp}" for path, stamp in sorted(cell.outcome.read.items())] if cell.outcome else []
    return key
