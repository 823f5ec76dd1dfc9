"""Notes which of the subject's functions a run enters, and which way the user's own code goes.

It is a probe's hook and, as `sitecustomize`, also runs in each Python that the script starts.
"""

import contextlib
import importlib
import inspect
import json
import os
import sys
import threading
import types
from typing import Any, Set, Tuple

HERE = os.path.dirname(os.path.abspath(__file__))
WORK = os.path.join(os.path.dirname(HERE), "work", "")
MOST_LINE_EVENTS = 100000  # after which a long loop runs at full speed
with open(os.path.join(HERE, "settings.json")) as settings_file:
    SETTINGS = json.load(settings_file)

noted: Set[Tuple[Any, ...]] = set()
entered: Set[Tuple[str, int]] = set()
counts = {"imports": 0, "lines": 0}


def note(*record: Any) -> None:
    if record not in noted:
        noted.add(record)
        with contextlib.suppress(OSError):
            log = os.open(os.path.join(HERE, "out", "trace"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
            os.write(log, json.dumps(record).encode() + b"\n")
            os.close(log)


def is_surveyed(module: Any) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in SETTINGS["packages"]


def on_call(frame: types.FrameType, event: str, _: Any) -> Any:
    code = frame.f_code
    place = code.co_filename, code.co_firstlineno
    if place in entered:
        return None
    if code.co_filename.startswith(WORK):
        return in_users_code
    if code.co_name == "_find_and_load":
        is_own = is_surveyed(frame.f_locals.get("name"))
        counts["imports"] += is_own
        return in_import if is_own else None
    if not counts["imports"]:
        entered.add(place)
        note_function(frame.f_globals.get("__name__"), code)
    return None


def note_function(module: Any, code: types.CodeType) -> None:
    """Generated code borrows a module's globals, and its lines are not that module's."""
    if is_surveyed(module) and code.co_filename == getattr(sys.modules.get(module), "__file__", None):
        note("call", module, code.co_firstlineno)


def in_import(frame: types.FrameType, event: str, _: Any) -> Any:
    if event == "return":
        counts["imports"] -= 1
        note("import", frame.f_locals["name"])
        if not counts["imports"]:
            note_libraries()
    return in_import


def in_users_code(frame: types.FrameType, event: str, argument: Any) -> Any:
    if event == "line" and counts["lines"] < MOST_LINE_EVENTS:
        counts["lines"] += 1
        note("line", frame.f_code.co_filename[len(WORK) :], frame.f_lineno)
    elif event == "line" and sys.version_info >= (3, 7):
        frame.f_trace_lines = False
    elif event == "exception" and not issubclass(argument[0], (StopIteration, GeneratorExit)):
        with contextlib.suppress(Exception):
            note("error", f"{argument[0].__name__}: {argument[1]}"[:300])
    return in_users_code


def note_libraries() -> None:
    if SETTINGS["packages"] and os.path.exists("/proc/self/maps"):
        with open("/proc/self/maps") as maps:
            paths = {line.rstrip().rpartition(" ")[2] for line in maps if " r-x" in line}
        for path in sorted(paths):
            note("library", os.path.basename(path))


def note_sources_read() -> None:
    """TorchScript compiles a function from its source, and never enters it."""
    real = inspect.findsource

    def findsource(thing: Any) -> Any:
        if hasattr(thing, "__code__") and not counts["imports"]:
            note_function(getattr(thing, "__globals__", {}).get("__name__"), thing.__code__)
        return real(thing)

    inspect.findsource = findsource  # type: ignore[assignment]


def start() -> None:
    if SETTINGS["grafted"]:
        sys.path.insert(0, HERE)
        importlib.import_module("torch_bisect_graft")
        sys.path.remove(HERE)
    if SETTINGS["packages"]:
        note_sources_read()
    if SETTINGS["traced"]:
        threading.settrace(on_call)
        sys.settrace(on_call)


def on_start() -> None:
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [HERE, os.environ.get("PYTHONPATH")]))
    for name in filter(is_surveyed, list(sys.modules)):
        note("preloaded", name)
    note_libraries()
    start()


def before_import() -> None:
    sys.settrace(None)  # or torch would take half as long again


def after_import(torch: Any) -> None:
    if SETTINGS["traced"]:
        for name in filter(is_surveyed, list(sys.modules)):
            note("import", name)
        sys.settrace(on_call)


if __name__ == "sitecustomize":
    start()
