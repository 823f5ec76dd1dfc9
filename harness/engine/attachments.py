"""What a report shows beside the cells: each transition's cause, and `collect_env`."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from harness.engine.causes.finding import find_causes, stored_cause
from harness.engine.observer import Observer
from harness.engine.options import Options
from harness.environments import Environments
from harness.knowledge.collect_env import COLLECT_ENV, with_packages
from harness.progress import Progress
from harness.store import Store
from harness.values.devices import CPU, GPU
from harness.values.results import Cell, Row
from harness.values.runs import EnvironmentSpec, Run
from harness.verdicts.evidence import Evidence


def attach(row: Row, evidence: Evidence, store: Store) -> Row:
    """The row, with whatever has been gathered for it."""
    run = _collect_env(row, evidence)
    described = store.observation(run.id) if run else None
    outcome = described.outcome if described else None
    return replace(
        row,
        transitions=tuple(
            replace(transition, cause=stored_cause(evidence, transition, store)) for transition in row.transitions
        ),
        collect_env=with_packages(outcome.stdout, _first_bad(row)) if outcome and not outcome.code else None,
    )


def gather(
    rows: Sequence[tuple[Row, Evidence]],
    observer: Observer,
    environments: Environments,
    store: Store,
    options: Options,
    progress: Progress,
) -> None:
    """Finds and saves what is missing. What can't be had now is left for the next run."""
    cancel = threading.Event()
    executor = observer.executor
    runs = {run.id: run for row, evidence in rows if (run := _collect_env(row, evidence))}
    with ThreadPoolExecutor(executor.width) as pool:
        try:
            described = [
                pool.submit(observer.observe, [run], cancel)
                for run in runs.values()
                if len(runs) == 1 or executor.is_cached(run.build, CPU)
            ]
            find_causes(rows, observer, environments, store, options, progress)
            for future in described:
                future.result()
        finally:
            cancel.set()


def _first_bad(row: Row) -> Cell | None:
    sides = [transition.after for transition in row.transitions if transition.kind != "fixed"]
    return next(iter(sides + [cell for cell in row.cells if cell.bad]), None)


def _collect_env(row: Row, evidence: Evidence) -> Run | None:
    """The run that describes the row's first bad build. Never on the simulator, which it would describe as a GPU."""
    bad = _first_bad(row)
    if bad is None:
        return None
    mode = GPU if bad.device == "cuda" else CPU
    return Run(COLLECT_ENV, EnvironmentSpec(bad.build), mode, evidence.question.devices.machine(mode) or "")
