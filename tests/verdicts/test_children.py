import pytest

from harness.values.devices import CPU
from harness.values.observation import SCRIPT, Frame, Observation, Outcome, Raised
from harness.values.runs import RunId, Traits
from harness.verdicts.readings import read

FROM_SPAWN = (Frame(SCRIPT, 20, "<module>"), Frame("torch/multiprocessing/spawn.py", 200, "join"))


def reading(kind, message):
    outcome = Outcome(code=1, raised=Raised((kind, "Exception"), message, FROM_SPAWN))
    return read(Observation(RunId("", "", CPU, ""), outcome), Traits())


def test_a_spawned_rank_gives_its_own_error_and_line():
    message = (
        "\n\n-- Process 1 terminated with the following error:\nTraceback (most recent call last):\n"
        '  File "repro.py", line 14, in work\n    d[:, :10]\n    ~^^^^^^^^\nKeyError: no strategy\n'
    )
    failure = reading("ProcessRaisedException", message).failure
    assert (failure.signature, failure.line) == ("KeyError: no strategy", 14)


def test_a_spawned_rank_gives_its_own_signal_unless_it_was_killed():
    died = "process 0 terminated with signal {}"
    assert reading("ProcessExitedException", died.format("SIGFPE")).failure.signature == "signal 8 (SIGFPE)"
    assert reading("ProcessExitedException", died.format("SIGKILL")).undecided == "inconclusive"


@pytest.mark.parametrize(
    ("message", "advice"),
    [
        ("InvalidCxxCompiler: No working C++ compiler found in torch._inductor.config.cpp.cxx", "apt install g++"),
        ("C++ compile error\nmain.cpp:9:10: fatal error: Python.h: No such file or directory", "python3-dev"),
    ],
)
def test_a_machine_that_cannot_compile_is_no_failure_and_is_asked_again(message, advice):
    found = reading("InductorError", message)
    assert (found.failure, found.transient) == (None, True)
    assert advice in found.reason
