"""A simulated finding's kernel, and how the other side launches it."""

import difflib

from harness.values.causes import Function
from harness.values.observation import Event, Outcome
from harness.verdicts.failures import kernel_name

_ALIKE = 0.6  # of two kernels' names, for one to be taken for the other's successor


def kernel_of(finding: Event, found_on: tuple[str, Outcome], other: tuple[str, Outcome]) -> Function:
    """The outcomes are of runs that listed their launches, each with the name of its side."""
    name = kernel_name(finding.kernel)
    mine, theirs = _launches(found_on[1]), _launches(other[1])
    shapes = [shape for kernel, shape in mine if kernel == name]
    told = [f"On {found_on[0]}, {finding.text}" + (f": {shapes[-1]}." if shapes else ".")]
    known = {kernel for kernel, _ in mine} - {name}
    names = [kernel for kernel, _ in theirs if kernel not in known]
    if close := difflib.get_close_matches(name, names, 1, _ALIKE):
        others = [shape for kernel, shape in theirs if kernel == close[0]]
        shape = others[max(1, min(len(shapes), len(others))) - 1]
        alike = shapes[-1:] == [shape] and close[0] == name
        launched = "it" if close[0] == name else close[0]
        told.append(f"{other[0]} launches {launched} " + ("in the same shape." if alike else f"with {shape}."))
    elif "launches" in found_on[1].probed:
        told.append(f"{other[0]} launches no such kernel.")
    return Function(name, None, " ".join(told))


def _launches(outcome: Outcome) -> list[tuple[str, str]]:
    lines = outcome.probed.get("launches", b"").decode(errors="replace").splitlines()
    return [(kernel_name(kernel), shape) for shape, _, kernel in (line.partition("\t") for line in lines)]
