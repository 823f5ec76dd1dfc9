"""One observation, read by itself."""

import re
import signal

from msgspec import Struct
from msgspec.structs import replace

from harness.knowledge import messages
from harness.knowledge.gpu import TRITON_LACKS_DRIVER, read_gpu_run
from harness.knowledge.packages import COMPANIONS, asked_for
from harness.knowledge.sanitizer import is_sanitized
from harness.values.devices import CPU, GPU
from harness.values.observation import Event, Observation, Outcome, Problem
from harness.values.repro import Fidelity
from harness.values.results import Verdict
from harness.values.runs import RunId, Traits
from harness.verdicts import absence
from harness.verdicts.children import as_the_child_ended
from harness.verdicts.failures import Failure, failure_of, signal_name, without_incidentals
from harness.verdicts.pytest_runs import Split, last_words, tests_in
from harness.verdicts.setup import Lack, lack_in

CANNOT_BE_IMPORTED = "can't be imported beside it"
_PROBLEMS: dict[str, Verdict] = {"setup": "error", "unfit": "inconclusive", "unsupported": "unsupported"}
_SIMULATOR_STARVED = re.compile(r"time limit|could not be translated")  # its load, or its compiler


class Reading(Struct, frozen=True):
    """A run either failed, ran clean, or has an `undecided` verdict with its reason."""

    observation: Observation
    fidelity: Fidelity
    failure: Failure | None = None
    absent: bool = False  # the failure looks like a missing feature
    removed: bool = False  # or like one that was taken away
    lack: Lack | None = None  # or like something that the user has not given the script
    undecided: Verdict | None = None
    reason: str | None = None
    wants_cuda: bool = False
    transient: bool = False  # the machine was at fault, and may not be next time

    @property
    def run(self) -> RunId:
        return self.observation.run

    @property
    def ran(self) -> bool:
        return self.observation.outcome is not None

    @property
    def too_slow(self) -> bool:
        return self.outcome.advancing

    @property
    def clean(self) -> bool:
        return not self.failure and not self.undecided

    @property
    def outcome(self) -> Outcome:
        return self.observation.outcome or Outcome()


def read(observation: Observation, traits: Traits) -> Reading:
    mode, level = observation.run.mode, observation.run.mode.level
    if observation.outcome is None:
        assert observation.problem
        verdict, reason = _PROBLEMS[observation.problem.kind], observation.problem.reason
        return Reading(observation, level, undecided=verdict, reason=reason, transient=observation.setup_failed)
    outcome = observation.outcome
    if outcome.tests is not None:
        return _read_suite(observation, outcome, traits)
    if mode == GPU and not observation.already_read:
        outcome = read_gpu_run(outcome, sanitized=is_sanitized(observation.run.machine))
        observation = replace(observation, outcome=outcome)
    if (own := as_the_child_ended(outcome, traits)) is not outcome:
        outcome, observation = own, replace(observation, outcome=own)
    if traits.insists_on_gpus:
        return Reading(observation, level, undecided="inconclusive", reason="the script needs more than one GPU")
    if mode == CPU and wants_cuda(outcome, traits):
        reason = "the script asks for CUDA, and this run had only the CPU"
        return Reading(observation, level, undecided="inconclusive", reason=reason, wants_cuda=True)
    decisive = next((event for event in outcome.events if event.event in ("finding", "doubt")), None)
    skipped = next((event for event in outcome.events if event.event == "skipped"), None)
    fidelity: Fidelity = "launch" if skipped else level
    finding = decisive if decisive and decisive.event == "finding" else None
    if not finding and (shortage := _shortage(outcome, decisive, skipped)):
        return Reading(observation, fidelity, undecided="inconclusive", reason=shortage, transient=True)
    if not finding and (doubt := _doubt(outcome, decisive, skipped)):
        return Reading(observation, fidelity, undecided="inconclusive", reason=doubt + _because(skipped))
    if not finding and mode.device == "simulated" and _ends_in_triton(outcome):
        return Reading(observation, fidelity, undecided="inconclusive", reason="Triton is not simulated")
    if misfit := _wrong_python(observation):
        return Reading(observation, fidelity, undecided="unsupported", reason=misfit)
    failure = failure_of(outcome, finding)
    failure = failure and failure.at_statements(traits.statement_starts)
    if failure is None or finding:
        return Reading(observation, fidelity, failure, reason=skipped.text if skipped else None)
    lack = lack_in(outcome, traits)
    return Reading(
        observation,
        fidelity,
        failure,
        absent=bool(failure.raised and absence.looks_absent(failure.raised, traits)),
        removed=bool(failure.raised and not lack and absence.looks_removed(failure.raised, traits)),
        lack=lack,
        reason=skipped.text if skipped else None,
        transient=bool(lack and lack.transient) or asked_for(outcome, observation.info) is not None,
    )


def _read_suite(observation: Observation, outcome: Outcome, traits: Traits) -> Reading:
    """It fails if any of its tests does, and is undecided if all are."""
    split, level = Split(outcome), observation.run.mode.level
    tests = [read(observation_of(observation, split.of(test)), traits) for test in tests_in(outcome) or [""]]
    decided = [test for test in tests if not test.undecided and not test.lack]
    failures = [test.failure for test in decided if test.failure]
    if not decided or (tests[0].clean and not tests_in(outcome)):
        first = tests[0]
        lacking = first.lack and first.failure and f"{first.failure.signature}. {first.lack.advice}"
        reason = first.reason or lacking or f"pytest ran no test: {last_words(outcome)}"
        return Reading(observation, level, undecided="inconclusive", reason=reason, transient=first.transient)
    if failures and len(tests) > 1:
        failures = [Failure("exit", f"{len(failures)} of {len(decided)} tests fail")]
    return Reading(observation, level, next(iter(failures), None))


def observation_of(suite: Observation, share: Outcome | Problem) -> Observation:
    if isinstance(share, Problem):
        return Observation(suite.run, problem=share)
    return replace(suite, outcome=share)


def _ends_in_triton(outcome: Outcome) -> bool:
    """Only a full environment has it, and there it looks for a real driver. torch may wrap what it raises."""
    raised = outcome.raised
    if raised and TRITON_LACKS_DRIVER.found_in(raised.message):
        return True
    errors = [raised, raised.during] if raised else []
    return any("/triton/" in f"/{frame.file}" for error in errors if error for frame in error.frames)


def _wrong_python(observation: Observation) -> str | None:
    raised = observation.outcome.raised if observation.outcome else None
    python = observation.info.python if observation.info else "?"
    if raised and absence.too_new_syntax(raised):
        return f"the syntax is too new for Python {python}: {without_incidentals(raised.message)}"
    if raised and messages.CANNOT_COMPILE_ON_PYTHON.found_in(raised.message):
        return f"this release can't compile on Python {python}. `requires-python` in the header chooses another"
    return None


def with_ending_first(reading: Reading, followed: str) -> Reading:
    """A script may raise and then hang or crash at exit. That counts as its exception, unless it is the symptom."""
    failure, outcome = reading.failure, reading.outcome
    if failure is None or failure.kind != "exception":
        return reading
    if followed == "hang" and outcome.limit == "time":
        return replace(reading, failure=replace(failure, kind="hang", signature="hang at exit, after an exception"))
    if followed == "crash" and outcome.code < 0 and not outcome.limit:
        signature = f"{signal_name(-outcome.code)} at exit, after an exception"
        return replace(reading, failure=replace(failure, kind="signal", signature=signature))
    return reading


def unless_endless(reading: Reading, traits: Traits) -> Reading:
    """A loop that spends its time in one call looks stuck, though it only has no end."""
    if not (traits.never_ends and reading.failure and reading.failure.kind == "hang"):
        return reading
    observation = replace(reading.observation, outcome=replace(reading.outcome, advancing=True))
    return Reading(observation, reading.fidelity, undecided="inconclusive", reason="its loop has no end")


def unless_misfit(reading: Reading, package: str) -> Reading:
    """A release of torchvision, say, that can't load its compiled code beside this torch is a broken install."""
    raised = reading.failure and reading.failure.raised
    if package not in COMPANIONS or not (reading.failure and raised):
        return reading
    importing = any(f.function == "<module>" and f"/{package}/" in f"/{f.file}" for f in raised.frames)
    if not (importing or messages.BUILT_FOR_ANOTHER_TORCH.found_in(raised.message)):
        return reading
    reason = f"it was built for another torch: {reading.failure.signature}"
    return Reading(reading.observation, reading.fidelity, undecided="unsupported", reason=reason)


def unless_broken_import(reading: Reading) -> Reading:
    """An added package that lacks a part of its own as it is imported, or refuses this build, says nothing of torch."""
    raised = reading.failure and reading.failure.raised
    if not (reading.failure and raised) or reading.transient:
        return reading
    importing = [f.file for f in raised.frames if f.function == "<module>" and "site-packages/" in f.file]
    if not importing or any(frame.is_torchs for frame in raised.frames):
        return reading
    lacks_a_part = not {"OSError", "ImportError"}.isdisjoint(raised.types) and "torch" not in raised.message
    is_misfit = module_of(importing[0]) in COMPANIONS and messages.BUILT_FOR_ANOTHER_TORCH.found_in(raised.message)
    if not (lacks_a_part or is_misfit):
        return reading
    reason = f"{module_of(importing[0])} {CANNOT_BE_IMPORTED}: {reading.failure.signature}"
    return Reading(reading.observation, reading.fidelity, undecided="inconclusive", reason=reason)


def module_of(file: str) -> str:
    """The top-level one."""
    return file.rpartition("site-packages/")[2].partition("/")[0].removesuffix(".py")


def _because(skipped: Event | None) -> str:
    return f" ({skipped.text})" if skipped else ""


def wants_cuda(outcome: Outcome, traits: Traits) -> bool:
    """Whether a run on the CPU shows that the script needs CUDA."""
    # `torch.Generator("cuda")` goes straight to the CUDA runtime, for which a thin environment has only a stand-in.
    trapped = any(event.event == "outgrown" and re.match("cuda[A-Z]", event.text) for event in outcome.events)
    return (
        any(event.event == "wanted" for event in outcome.events)
        or (trapped and traits.names_cuda_device)
        or bool(outcome.raised and messages.NO_CUDA.found_in(outcome.raised.message))
        or (traits.catches and traits.names_cuda_device and messages.NO_CUDA.found_in(outcome.stdout))
        or traits.insists_on_gpu
    )


def _doubt(outcome: Outcome, event: Event | None, skipped: Event | None) -> str | None:
    """Why the way that this run ended says nothing about torch."""
    if event:
        return event.text
    if outcome.limit in ("memory", "output", "disk"):
        return f"the run was stopped at its {outcome.limit} limit"
    if outcome.advancing:
        return "too slow for the limit: it was still making progress, alone and with twice the time. Raise --timeout"
    if outcome.limit and skipped:
        return "the run reached its time limit, and simulated kernels are far slower than real ones"
    if outcome.raised and "SkipTest" in outcome.raised.types:
        return f"the script's tests were skipped: {without_incidentals(outcome.raised.message)}"
    return None


def _shortage(outcome: Outcome, event: Event | None, skipped: Event | None) -> str | None:
    """What the machine lacks, or ran out of."""
    if event and event.kind == "resources":
        return event.text
    if skipped and _SIMULATOR_STARVED.search(skipped.text):
        return skipped.text
    if outcome.code == -signal.SIGKILL and not outcome.limit:
        return "the run was killed from outside, most likely for want of memory"
    if outcome.raised and (
        "MemoryError" in outcome.raised.types or messages.OUT_OF_ROOM.found_in(outcome.raised.message)
    ):
        return f"this machine ran out of memory or disk: {without_incidentals(outcome.raised.message)}"
    if outcome.raised and messages.NO_COMPILER.found_in(outcome.raised.message):
        return "torch needs a C++ compiler here. Install one (`apt install g++`), or name it with --env CXX=PATH"
    if outcome.raised and messages.NO_PYTHON_HEADERS.found_in(outcome.raised.message):
        return "torch compiles against Python.h, which this Python lacks. Install it (`apt install python3-dev`)"
    return None
