"""Made-up histories, answered by the real planner and the real verdicts with no I/O."""

from harness.repro.traits import workload_of
from harness.search.goal import Goal
from harness.search.plan import plan
from harness.values.axis import Axis
from harness.values.builds import Build, Package
from harness.values.devices import DeviceIds
from harness.values.observation import SCRIPT, EnvironmentInfo, Event, Frame, Observation, Outcome, Problem, Raised
from harness.values.question import Question
from harness.values.repro import Header, Repro
from harness.verdicts.evidence import Evidence
from harness.verdicts.readings import read
from harness.verdicts.reporter import judge_row
from harness.verdicts.rows import row

DEVICES = DeviceIds("a processor", "launch 1", "kernels 1")
PASS = Outcome(seconds=0.1, finished=True)
ERROR = Problem("setup", "the download failed")
NO_PTX = Problem("unfit", "this build has no PTX")
REFUSED = Event("finding", "launch", "grid y is over the limit", "at::native::pad")
FAULT = Event("finding", "memory", "out-of-bounds read of 4 bytes", "at::native::sample")


def build(version, source="pypi", variant=None):
    name = {"pypi": version, "conda-forge": f"conda-forge/{version}"}.get(source, f"{version}+{variant}")
    return Build(name, version, source, Package(f"{name}.whl", "3.11", f"file:///{name}"), variant)


def builds(count):
    """Two minor releases in three have a patch release."""
    versions = [f"1.{minor}.{patch}" for minor in range(count) for patch in range(1 + (minor % 3 > 0))]
    return [build(version) for version in versions[:count]]


def raises(kind, message="", *, line=3, inside=None, bases=(), deliberate=False, events=()):
    frames = (Frame(SCRIPT, line, "<module>"), *([Frame("torch/nn/functional.py", 10, inside)] if inside else []))
    return Outcome(
        1, seconds=0.1, raised=Raised((kind, *bases, "Exception"), message, frames, deliberate), events=events
    )


def prints(text, *warnings):
    stderr = "".join(f"repro.py:1: {warning}\n  f()\n" for warning in warnings)
    return Outcome(seconds=0.1, finished=True, stdout=text + "\n", stderr=stderr)


FAIL = raises("RuntimeError", "boom")
MISSING = raises("AttributeError", "module 'torch' has no attribute 'new'")


def info_of(run):
    return EnvironmentInfo("thin", "3.11.7")


def answer(
    truth,
    *,
    columns=None,
    every=True,
    script="",
    header=None,
    devices=DEVICES,
    for_gpu=None,
    with_ptx=(),
    info=info_of,
    cached=(),
    **asked,
):
    """`truth` is a result for each build, or a function from a Run to one. Returns the row and every Run made."""
    columns, for_gpu = columns or builds(len(truth)), for_gpu or {}
    read_as = {name: asked.pop(name) for name in Repro.__struct_fields__ if name in asked}
    question = Question(Repro("bug", script, Header(**header or {}), target="bug", **read_as), devices, **asked)
    evidence = Evidence(question, workload_of(question.repro))
    axis = Axis.of_builds([*columns, *with_ptx, *for_gpu.values()])
    goal = Goal(
        columns=axis.only(columns).columns,
        every_release=every,
        thorough=True,
        for_gpu={name: axis.only([variant]).columns[0] for name, variant in for_gpu.items()},
        with_ptx=axis.only(with_ptx).columns,
    )
    made = []
    while runs := plan(evidence, judge_row(evidence, axis), goal, cached):
        for run in {run.id: run for run in runs if run.build == runs[0].build}.values():
            assert run not in made
            made.append(run)
            result = truth(run) if callable(truth) else truth[columns.index(run.build)]
            result = result(run) if callable(result) else result
            what = (result, info(run)) if isinstance(result, Outcome) else (None, None, result)
            evidence.add(read(Observation(run.id, *what), evidence.traits))
    return row(evidence, axis), made


def edges(result):
    return [(transition.kind, transition.after.version) for transition in result.transitions]


def verdicts(result):
    return " ".join(cell.verdict for cell in result.cells)
