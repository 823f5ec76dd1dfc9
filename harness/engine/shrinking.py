"""Gives the minimiser its test: the same failure on the bad release, and a pass on the good one."""

from msgspec.structs import replace

from harness.engine.session import Session
from harness.errors import SetupError, UsageError
from harness.minimize import minimize
from harness.progress import Progress
from harness.repro.traits import traits_of, workload_of
from harness.values.builds import Build
from harness.values.devices import DeviceMode
from harness.values.repro import Repro
from harness.values.results import Cell
from harness.values.runs import EnvironmentSpec, Process, Run
from harness.verdicts.noise import Noise
from harness.verdicts.printing import printed
from harness.verdicts.readings import Reading


def shrink(session: Session, repro: Repro, progress: Progress) -> tuple[str, Build, Build]:
    """The shorter script, and the bad and the good build that it was checked on."""
    row = session.bisect(replace(repro, header=replace(repro.header, variants=()))).rows[0]
    edges = sorted(row.transitions, key=lambda transition: transition.kind == "changed")
    if not edges or edges[0].before.verdict == edges[0].after.verdict == "fail":
        raise UsageError(f"Minimising needs a bad release and a good one. {row.answer}")
    good, bad = (edges[0].after, edges[0].before) if edges[0].kind == "fixed" else (edges[0].before, edges[0].after)
    if bad.verdict == "flaky":
        raise UsageError(f"A flaky failure can't be minimised: {bad.reason} on {bad.build.id}.")
    assert bad.outcome and good.outcome
    # A candidate that loops for ever must not cost the whole time limit.
    seconds = good.outcome.seconds + (0 if bad.outcome.limit else bad.outcome.seconds)
    header = replace(row.repro.header, timeout=min(row.repro.header.timeout, 5 + 10 * seconds))
    usual: Process = "whole" if bad.outcome.finished and bad.outcome.code else "quick"

    def run(script: str, cell: Cell, process: Process = usual) -> Reading:
        workload = workload_of(replace(row.repro, script=script, header=header), sandbox=session.options.sandbox)
        mode = DeviceMode(cell.device, cell.fidelity)
        machine = session.observer.executor.devices.machine(mode) or ""
        [reading] = session.observer.observe([Run(workload, EnvironmentSpec(cell.build), mode, machine, process)])
        if reading.observation.setup_failed:
            raise SetupError(reading.reason)
        return reading

    original, cure = run(repro.script, bad), _ending(run(repro.script, good))
    seeds = traits_of(repro.script).seeds

    def keeps(script: str, process: Process = usual) -> bool:
        """Without its own seed, a script that draws random numbers would rest on ours, which its reader won't have."""
        progress.step("minimize", f"running {len(script.splitlines())} lines")
        if seeds and traits_of(script).uses_random and not traits_of(script).seeds:
            return False
        on_bad = run(script, bad, process)
        if original.failure:
            same = on_bad.failure and on_bad.failure.signature == original.failure.signature
            at_same_place = _raised_at(on_bad, script) == _raised_at(original, repro.script)
            return bool(same) and at_same_place and _ending(run(script, good, process)) == cure
        if not on_bad.clean or _ending(on_good := run(script, good, process)) != cure:
            return False
        if cure:  # the bug is that the bad release accepts what the good one refuses
            return True
        first, second = (
            printed(run.outcome, run.observation.info, cell.version, traits_of(script))
            for run, cell in ((on_bad, bad), (on_good, good))
        )
        return not Noise().same(first, second)

    shorter = minimize(repro.script, keeps)
    if not keeps(shorter, "plain"):
        progress.notice("The short script does not hold under plain `python`, so it is cut again with plain runs.")
        shorter = minimize(repro.script, lambda script: keeps(script) and keeps(script, "plain"))
    return shorter, bad.build, good.build


def _ending(run: Reading) -> str | None:
    """None for a clean run."""
    return run.failure.signature if run.failure else run.undecided


def _raised_at(run: Reading, script: str) -> str | None:
    """Line numbers move as a script shrinks, so two bare asserts are told apart by their text."""
    failure = run.failure
    if not (failure and failure.raised and failure.line) or failure.raised.message:
        return None
    return "".join(script.splitlines()[failure.line - 1].partition("#")[0].split()).replace('"', "'")
