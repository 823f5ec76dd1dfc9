"""Reports made from a store alone, and stores joined."""

import contextlib
import difflib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.engine import attachments
from harness.errors import UsageError
from harness.progress import Progress
from harness.repro.traits import workload_of
from harness.running.stamps import unchanged
from harness.store import Store, store_path
from harness.values.axis import Axis
from harness.values.observation import Observation
from harness.values.question import Question
from harness.values.results import Report, Row
from harness.verdicts.evidence import Evidence
from harness.verdicts.readings import read
from harness.verdicts.rows import row
from harness.verdicts.suites import with_suites


def stored_report(out: Path, names: Sequence[str], progress: Progress, package: str | None = None) -> Report:
    """Each repro as it was last asked about, once for each device that it has run on.

    A report has one axis: the releases of `package`, or else those that the last question was about.
    """
    if not store_path(out).exists():
        raise UsageError(f"Nothing is stored in {out} yet. Run `bisect` or `matrix` first, or give their --out.")
    with contextlib.closing(Store.open(out, progress)) as store:
        questions = _on_one_axis(_named(store.questions(), names), package)
        varied = questions[-1].varied if questions else None
        axis = varied.axis if varied else Axis.of_builds(store.builds())
        found: dict[tuple[str, str, str | None], tuple[Row, Question]] = {}
        for question in questions:
            workload = workload_of(question.repro, sandbox=question.sandbox)
            readings = (
                read(observation, workload.traits) for observation in _latest(store.observations(workload.digest))
            )
            evidence = Evidence(question, workload, readings)
            result = row(evidence, axis)
            if result.cells:
                machine = question.devices.machine(evidence.modes[0])
                where = "simulated" if evidence.modes[0].device == "simulated" else machine or ""
                found[question.repro.name, where, question.repro.variant] = (
                    attachments.attach(result, evidence, store),
                    question,
                )
    if not found:
        raise UsageError(f"The store in {out} holds no finished run yet.")
    places = Counter(name for name, _, variant in found if variant is None)
    parents = {name: question.repro.script for (name, _, variant), (_, question) in found.items() if variant is None}
    rows = []
    for (name, where, variant), (result, question) in sorted(
        found.items(), key=lambda item: _position(item[1][1], item[0][1])
    ):
        if variant and question.repro.script != parents.get(name, question.repro.script):
            continue  # of a script that has since been edited
        rows.append(
            replace(result, repro=replace(result.repro, name=f"{name} on {where}")) if places[name] > 1 else result
        )
    run = {cell.build.id for result in rows for cell in result.cells}
    builds = dict.fromkeys(build for build in axis.builds if build.source == "pypi" or build.id in run)
    return Report(tuple(builds), tuple(with_suites(rows, axis, varied)), varied)


def _on_one_axis(questions: list[Question], package: str | None) -> list[Question]:
    wanted = [question for question in questions if package in (None, question.subject)]
    if package and not wanted:
        raise UsageError(f"Nothing is stored about the releases of {package}.")
    return [question for question in wanted if question.varied == wanted[-1].varied]


def _latest(observations: list[Observation]) -> list[Observation]:
    """Where some runs read the user's files as they now are, those that read an earlier state are left out."""
    current = [
        observation for observation in observations if not observation.outcome or unchanged(observation.outcome.read)
    ]
    return current if any(observation.outcome and observation.outcome.read for observation in current) else observations


def _position(question: Question, where: str) -> tuple[object, ...]:
    repro = question.repro
    return repro.name, question.devices.cpu, question.devices.gpu or "", question.device, repro.variant or "", where


def _named(questions: list[Question], names: Sequence[str]) -> list[Question]:
    stored = {question.repro.name for question in questions}
    wanted = {name if name in stored else Path(name).stem for name in names}
    for name in wanted - stored:
        close = difflib.get_close_matches(name, stored, n=1)
        raise UsageError(f"Nothing is stored for {name!r}." + (f" Did you mean {close[0]}?" if close else ""))
    named = [question for question in questions if not wanted or question.repro.name in wanted]
    projects = {question.repro.project.digest for question in named if question.repro.project}
    return [q for q in questions if q in named or (q.repro.project and q.repro.project.digest in projects)]


def merge(out: Path, others: Sequence[Path], progress: Progress) -> int:
    """Copies other stores into that of `out`. Each is an output folder, its `.store`, or the file in that."""
    with contextlib.ExitStack() as stack:
        sources = []
        for other in others:
            path = next((p for p in (store_path(other), other / store_path(other).name, other) if p.is_file()), None)
            if path is None:
                raise UsageError(f"There is no store in {other}.")
            sources.append(stack.enter_context(contextlib.closing(Store(path, read_only=True))))
        store = stack.enter_context(contextlib.closing(Store.open(out, progress)))
        return sum(map(store.merge, sources))
