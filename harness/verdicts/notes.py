"""What a reader should know beside a row's answer."""

import itertools
from collections.abc import Collection, Sequence

from harness.values.builds import Build
from harness.verdicts.criteria import output
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History
from harness.verdicts.story import listed

_MOST_IGNORED = 3


def ranges(chosen: Collection[str], versions: Sequence[str]) -> str:
    """`1.0.0 to 1.2.0, 1.5.0` for those of `versions` that are in `chosen`."""
    stretches = (list(group) for inside, group in itertools.groupby(versions, chosen.__contains__) if inside)
    return ", ".join(f"{s[0]} to {s[-1]}" if len(s) > 2 else ", ".join(s) for s in stretches)


def notes(evidence: Evidence, history: History, on_a_gpu: str) -> list[str]:
    columns = history.axis.columns
    versions = list(dict.fromkeys(column.release for column in columns if column.build.source != "nightly"))
    found = [*_wrong_hints(evidence, history), *_split_releases(history), *_about_the_runs(evidence, history)]
    if unrun := set(versions) - {cell.column.release for cell in history.cells}:
        found.append(f"Not run: {len(unrun)} of {len(versions)} releases ({ranges(unrun, versions)}).")
    for verdict, words in ("error", "Could not be set up"), ("unsupported", "Without something that the script uses"):
        chosen = {cell.column.release for cell in history.cells if cell.verdict == verdict}
        if (chosen := chosen - {cell.column.release for cell in history.releases}) and not history.broken:
            found.append(f"{words}: {ranges(chosen, versions)}.")
    unsure = [cell for cell in history.cells if cell.verdict == "inconclusive"]
    if other := {cell.column.release for cell in unsure if cell.other_failure and not cell.shown.clean}:
        found.append(f"Fails in another way than the one being hunted: {ranges(other, versions)}.")
    if other := {cell.column.release for cell in unsure if cell.other_failure and cell.shown.clean}:
        found.append(f"Prints something else than was reported: {ranges(other, versions)}.")
    if blind := {c.column.release for c in unsure if c.mode.device == "simulated" and not c.other_failure}:
        found.append(f"The simulator can't tell on {ranges(blind, versions)}. On a GPU, run: {on_a_gpu}")
    nightlies = [cell for cell in history.cells if cell.column.build.source == "nightly"]
    if nightlies and nightlies[-1].column == [c for c in columns if c.build.source == "nightly"][-1]:
        state = {"fail": "still fails", "pass": "passes"}.get(nightlies[-1].verdict, f"is {nightlies[-1].verdict}")
        found.append(f"The newest nightly, {nightlies[-1].column.id}, {state}.")
    if evidence.traits.looks_for_gpu and all(cell.mode.device == "cpu" for cell in history.cells):
        found.append("The script looks for a GPU, and ran without one. To give it one: --device cuda or simulated.")
    return found


def _about_the_runs(evidence: Evidence, history: History) -> list[str]:
    found = []
    if evidence.process == "plain":
        found.append(
            "Run the quick way (forked, seeded and beside other runs), the script ended otherwise than under plain "
            "`python script.py`, so only plain runs count here."
        )
    if ignored := output.ignored(evidence, history.releases, history.noise):
        more = [f"{len(ignored) - _MOST_IGNORED} more lines"] if len(ignored) > _MOST_IGNORED else []
        found.append(f"Ignored, since it varies between runs: {listed(ignored[:_MOST_IGNORED] + more)}.")
    if not evidence.question.varied and any(cell.column.environment.python for cell in history.cells):
        whose = "the reporter's" if "python" in evidence.question.repro.header.seen_with else "another"
        found.append(f"The symptom shows only on {whose} Python, so each release ran on that or the nearest to it.")
    return found


def _wrong_hints(evidence: Evidence, history: History) -> list[str]:
    question, traits = evidence.question, evidence.traits
    header = question.repro.header
    bad = question.bad or (None if question.repro.variant else header.bad)
    if question.symptom or (history.seen and not history.hunting):
        bad = None  # the answer itself says so
    good = question.good_release
    may_print_it = history.by_output and (history.edges or (traits.prints and not traits.checks))
    found = []
    for cell in history.releases:
        if cell.column.release == bad and not cell.bad and not may_print_it:
            found.append(f"{bad} was given as bad, but it passes here.")
        if cell.column.release == good and cell.bad:
            found.append(f"{good} was given as good, but it fails here.")
    return found


def _split_releases(history: History) -> list[str]:
    found = []
    for version, group in itertools.groupby((c for c in history.cells if c.decided), lambda c: c.column.release):
        cells = list(group)
        failing, passing = ([_variant(c.column.build) for c in cells if c.bad == bad] for bad in (True, False))
        if failing and passing:
            found.append(
                f"On {version} it follows the build (CUDA, cuDNN or the compiler), not torch's source: "
                f"it fails with {listed(failing)} and passes with {listed(passing)}."
            )
    return found


def _variant(build: Build) -> str:
    return f"{build.variant} ({build.source})" if build.variant else build.id
