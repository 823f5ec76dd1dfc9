"""A script of one call of an operator, with the inputs that `inside/capture.py` took."""

import re
import textwrap

import msgspec
from msgspec import Struct

from harness.cause.operators import Call, Difference
from harness.values.observation import Outcome
from harness.verdicts.readings import Reading

_SHOW = """
def show(value):
    if isinstance(value, (list, tuple)):
        for item in value:
            show(item)
    elif isinstance(value, torch.Tensor):
        dense = value.to_dense() if value.is_sparse else value
        print(value.dtype, list(value.shape), value.requires_grad, dense.tolist())
    else:
        print(value)
"""


class OneCall(Struct, frozen=True):
    setup: tuple[str, ...]
    differentiable: tuple[str, ...]  # the names of the inputs that require a gradient
    call: str
    gradient: str | None = None  # of its first differentiable output

    def script(self, *, reads_values: bool, marked: bool = False) -> str:
        """A `marked` one tells `inside/cover.py` where the operator begins and ends."""
        before = [*self.setup, "torch.manual_seed(0)"]
        step, result = f"result = {self.call}", "x0" if ".__setitem__(" in self.call else "result"
        if self.gradient:
            before += [step, f"gradient = {self.gradient}"]
            before += ["outputs = result if isinstance(result, (list, tuple)) else [result]"]
            step = "next(output for output in outputs if output.requires_grad).backward(gradient)"
            result = f"[{', '.join(f'{name}.grad' for name in self.differentiable)}]"
        steps = ["start_covering()", step, "stop_covering()"] if marked else [step]
        last = f"show({result})" if reads_values else "torch.cuda.synchronize()"
        body = "\n".join(map(_wrapped, [*before, *steps, last]))
        imports = ["import numpy"] * ("numpy." in body) + ["import torch"]
        imports += ["from math import inf, nan"] * bool(re.search(r"\b(inf|nan)\b", body))
        return "\n".join([*imports, "", *([_SHOW, ""] if reads_values else []), body, ""])


def captured(outcome: Outcome, *, backward: bool) -> OneCall | None:
    try:
        found = msgspec.json.decode(outcome.probed.get("call", b""), type=OneCall)
    except msgspec.DecodeError:
        return None
    return found if bool(found.gradient) == backward else None


def ends_as_recorded(difference: Difference, readings: tuple[Reading, Reading]) -> bool:
    """Whether the script of one call ends on each side as that call did within the whole script."""
    return all(map(_ends_as, difference.calls, readings))


def _ends_as(call: Call | None, reading: Reading) -> bool:
    if call is None or call.error is None:
        return reading.clean
    if reading.failure is None:
        return False
    signature = reading.failure.signature
    return call.error in (f"raises {signature}", f"crashes with {signature}") or (
        call.error == "hangs" and reading.failure.kind == "hang"
    )


def _wrapped(statement: str) -> str:
    """Only a tensor's values are long, and they are within brackets."""
    found = re.fullmatch(r"(\w+ = torch\.tensor\(\[)([^\]]{100,})(\].*)", statement)
    if not found:
        return statement
    lines = textwrap.wrap(found[2], 112, break_long_words=False, break_on_hyphens=False)
    return "\n    ".join([found[1], *lines]) + "\n" + found[3]
