"""Notes when a script that was given the CPU asks for CUDA."""

import functools
import os
import sys
from typing import Any


def after_import(torch: Any) -> None:
    initialise = torch.cuda._lazy_init
    package = os.path.join(os.path.dirname(torch.__file__), "")

    def _lazy_init() -> None:
        if not is_probe(sys._getframe(1), package):
            with open(os.environ["TORCH_BISECT_EVENTS"], "a") as events:
                events.write('{"event": "wanted", "kind": "cuda"}\n')
        initialise()

    # Every use of a CUDA tensor passes through here first, from C++ as well as from Python.
    torch.cuda._lazy_init = _lazy_init


def is_probe(frame: Any, package: str) -> bool:
    """Whether torch asks for itself, and is ready to do without. If it is not, the error will end the run."""
    while frame and frame.f_code.co_filename.startswith(package):
        if is_caught(frame.f_code.co_filename, frame.f_lineno):
            return True
        frame = frame.f_back
    return False


@functools.lru_cache(maxsize=None)
def is_caught(file: str, line: int) -> bool:
    """Whether a line is in a `try` that has a handler which does not raise."""
    import ast

    with open(file, "rb") as source:
        tree = compile(source.read(), file, "exec", ast.PyCF_ONLY_AST)
    for node in ast.walk(tree):
        if isinstance(node, ast.Try) and node.handlers and node.lineno <= line < node.handlers[0].lineno:
            raising = [any(isinstance(inner, ast.Raise) for inner in ast.walk(handler)) for handler in node.handlers]
            if not all(raising):
                return True
    return False
