"""Finds the PyTorch releases that introduced and fixed a failure.

The names in `__all__` are the whole Python API. They load on first use, since the noxfile imports parts of this
package with only nox installed.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from harness.errors import TorchBisectError
from harness.machine import why_unusable

if TYPE_CHECKING:
    from harness.api import Build, Cause, Cell, Commit, Function, Result, Symptom, Transition, bisect, matrix, why

__all__ = [
    "Build",
    "Cause",
    "Cell",
    "Commit",
    "Function",
    "Result",
    "Symptom",
    "TorchBisectError",
    "Transition",
    "bisect",
    "matrix",
    "why",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if reason := why_unusable():
        raise TorchBisectError(reason)
    return getattr(import_module("harness.api"), name)
