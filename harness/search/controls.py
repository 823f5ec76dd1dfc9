"""The runs that rule out the harness, and every package but torch, before a change or a failure is reported."""

from harness.search.repeats import EDGE_SECONDS, fitting, up_to
from harness.values.runs import Run
from harness.verdicts import agreement, confidence, owners, reporter, streams, tolerance, unsteady, vectors
from harness.verdicts.cells import Judged
from harness.verdicts.criteria import output
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History
from harness.verdicts.readings import Reading
from harness.verdicts.unmatched import is_unmatched_output

PLAIN_RUNS_FOR_A_TOSS = 8  # where something that forks share may decide the result
PLAIN_RUNS_IF_FLAKY = 5  # on the passing side of a flaky failure
TOSS_SECONDS = 30.0
MOST_SEEDS_RUN_TWICE = 6


def at_once(evidence: Evidence, history: History) -> list[Run]:
    """For what may well be our own doing, and would lead the search far astray: flakiness, a hang, a set's order."""
    if evidence.question.ratio:
        return []
    if evidence.process == "plain":
        disputed = (cell for cell in history.cells if evidence.is_disputed(cell.column.environment, cell.mode))
        return [run for cell in disputed if cell.decided and not _hangs(cell) for run in _tosses(evidence, cell)]
    flaky = [cell for cell in history.cells if cell.verdict == "flaky" and cell.shown.failure]
    if flaky and not any(run.failure for cell in flaky for run in _plain(evidence, cell)):
        cell = max(flaky, key=lambda cell: (len(_plain(evidence, cell)), len(cell.failures) / len(cell.runs)))
        usual = [run for run in cell.runs if run.run.process != "plain"]
        return up_to(agreement.plain_runs_to_refute(usual), evidence, cell, "plain")[:1]
    hung = [cell for cell in history.cells if _hangs(cell)]
    if hung and not any(_plain(evidence, cell) for cell in hung):
        return up_to(1, evidence, hung[0], "plain")
    if evidence.traits.uses_hashes and history.releases:
        return _tosses(evidence, max(history.releases, key=lambda cell: len(_plain(evidence, cell))))
    return []


def for_failure(evidence: Evidence, history: History) -> list[Run]:
    """Where the script fails on every release decided."""
    if history.edges or not history.seen or evidence.question.ratio:
        return []
    if any(_plain(evidence, cell) for cell in history.releases):
        return []
    return up_to(1, evidence, history.releases[-1], "plain")


def for_absence(evidence: Evidence, history: History) -> list[Run]:
    """Where the reported symptom has shown nowhere. Our Python, processor, seed or fork may be what hides it."""
    if runs := _on_other_pythons(evidence, history) or _on_narrower_vectors(evidence, history):
        return runs
    by_chance = evidence.traits.uses_random or evidence.traits.seeds or evidence.traits.uses_hashes
    reported = [cell for cell in reporter.at_the_report(evidence, history) if not cell.shown.undecided][-1:]
    if reported and evidence.question.repro.intermittent:
        return _tosses(evidence, reported[0], most=confidence.MOST_RUNS)
    if reported and by_chance:
        return _tosses(evidence, reported[0])
    clean = [cell for cell in history.cells if cell.shown.clean]
    landmarks = [cell for cell in clean if by_chance and history.axis.opens_series(cell.position)]
    return [run for cell in reported or landmarks or clean[-1:] for run in up_to(1, evidence, cell, "plain")]


def for_steadiness(evidence: Evidence, history: History) -> list[Run]:
    """A paste that no release prints may be of uninitialised memory. That takes a second run at one seed to see."""
    if evidence.traits.compiles or not is_unmatched_output(evidence, history):
        return []
    return [run for cell in history.cells if cell.shown.clean for run in up_to(1, evidence, cell, "whole")]


def beside_the_unsteady(evidence: Evidence, history: History) -> list[Run]:
    """Garbage is often the same twice running, so the releases that bound it get more runs at one seed."""
    varying = unsteady.releases(evidence, history)
    beside = unsteady.positions_beside(varying) - {cell.position for cell in varying}
    runs = []
    for cell in (cell for cell in history.releases if cell.position in beside and cell.shown.clean):
        count = fitting(cell, EDGE_SECONDS, least=1, most=MOST_SEEDS_RUN_TWICE)
        runs += up_to(count, evidence, cell, "quick") + up_to(count, evidence, cell, "whole")
    return runs


def for_edge(evidence: Evidence, history: History, edge: Edge, *, careful: bool) -> list[Run]:
    """A matrix of far-apart releases names none, and is not `careful`: it only reruns each failing side alone."""
    compared = history.by_output and all(cell.shown.clean for cell in edge)
    runs = []
    for cell in edge:
        if careful:
            runs += _confirmation(evidence, history, cell, compared=compared)
            runs += evidence.missing(cell.column.environment, cell.mode, process="quick", record="calls")
        elif evidence.process != "plain" and (compared or cell.bad) and not _plain(evidence, cell):
            runs += up_to(1, evidence, cell, "fresh" if compared else "alone")
    if careful and compared and evidence.process != "plain" and not evidence.question.ratio:
        runs += streams.pending(evidence, history, edge)
    if careful:
        runs += tolerance.pending(evidence, edge) + vectors.for_a_fix(evidence, edge)
    return runs


def for_owner(evidence: Evidence, history: History, edge: Edge) -> list[Run]:
    return owners.attribute(evidence, history, edge).pending


def _on_other_pythons(evidence: Evidence, history: History) -> list[Run]:
    modes = [cell.mode for cell in reporter.at_the_report(evidence, history) or history.cells]
    return [run for trial in reporter.second_tries(evidence, history) for run in evidence.missing(trial, modes[-1])]


def _on_narrower_vectors(evidence: Evidence, history: History) -> list[Run]:
    """With no reported release, on each x.y.0, unless the script compiles."""
    landmarks = [cell for cell in history.cells if history.axis.opens_series(cell.position)]
    cells = reporter.at_the_report(evidence, history) or ([] if evidence.traits.compiles else landmarks)
    return vectors.pending(evidence, cells)


def _confirmation(evidence: Evidence, history: History, cell: Judged, *, compared: bool) -> list[Run]:
    if evidence.question.ratio:
        return []
    rate = confidence.failure_rate(history.cells)
    count = PLAIN_RUNS_IF_FLAKY if rate is not None and not cell.bad else 1
    runs = up_to(count, evidence, cell, "plain")
    if not compared or evidence.process == "plain":
        return runs
    # If a run with no seed prints something else, one with the seed tells chance from what only forks agree on.
    shown = output.printed(evidence, cell)
    for plain in _plain(evidence, cell)[:1]:
        again = output.printed(evidence, cell, plain)
        if (again.lines, again.warnings) != (shown.lines, shown.warnings):
            runs += up_to(1, evidence, cell, "fresh")
    return runs


def _tosses(evidence: Evidence, cell: Judged, most: int = PLAIN_RUNS_FOR_A_TOSS) -> list[Run]:
    return up_to(fitting(cell, TOSS_SECONDS, least=2, most=most), evidence, cell, "plain")


def _plain(evidence: Evidence, cell: Judged) -> list[Reading]:
    return evidence.runs(cell.column.environment, cell.mode, "plain")


def _hangs(cell: Judged) -> bool:
    return any(run.failure and run.failure.kind == "hang" for run in cell.runs)
