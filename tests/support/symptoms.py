"""Endings of a run, and a row that follows a symptom through them."""

from msgspec.structs import replace

from harness.values.observation import Caught, Outcome
from harness.values.repro import Symptom
from tests.support.histories import answer, prints, raises

CRASH = Outcome(-11, seconds=0.1, stopped_at=(3,))
HANG = Outcome(-9, limit="time", seconds=60, stopped_at=(3,))
CHECK = raises("ValueError", "the size must be positive")
EARLIER = raises("ValueError", "can't read that array", line=2)
SCRIPT = "import torch\nx = torch.ones(1)\ny = torch.f(x)\nprint(y)\n"
CATCHES = "try:\n    f()\nexcept Exception as error:\n    print(error)"


def following(kind, text, truth, *, expected="", script=SCRIPT, every=True, **header):
    return answer(truth, script=script, every=every, header={"symptom": Symptom(kind, text, expected), **header})[0]


def catching(*errors, then="", in_a_loop=False):
    """Each is caught two lines below where it is raised, and printed."""
    raised = [error.raised for error in errors]
    caught = tuple(Caught((9 if in_a_loop else each.frames[0].line + 2,), each) for each in raised)
    return replace(prints("\n".join([*(each.message for each in raised), then])), caught=caught)


def through(error, *frames):
    return replace(error, raised=replace(error.raised, frames=(*error.raised.frames, *frames)))


LONG_CALL = "import torch\nx = torch.ones(1)\ny = torch.f(\n    x,\n    2,\n)\ntorch.f(y)\n"
