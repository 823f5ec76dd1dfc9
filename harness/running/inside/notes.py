"""What a run notes about itself as it goes. Each line is written at once, so that a crash loses none."""

import atexit
import builtins
import contextlib
import importlib.machinery
import io
import json
import os
import signal
import sys
import types
from typing import Any, Callable, Optional, Set, Tuple

MOST_CALLS = 2000
MOST_READS = 20000


def append(log: str, value: Any) -> None:
    """It keeps no descriptor open, since the script would see that."""
    with contextlib.suppress(OSError):
        descriptor = os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(descriptor, json.dumps(value).encode() + b"\n")
        os.close(descriptor)


def note_calls(log: str) -> None:
    """Each function that is entered outside an import. Past the limit, only the first of each file."""
    seen: Set[types.CodeType] = set()
    files: Set[str] = set()
    imports = [0]

    def profile(frame: types.FrameType, event: str, _: Any) -> None:
        code = frame.f_code
        if code.co_name == "_find_and_load":
            imports[0] += {"call": 1, "return": -1}.get(event, 0)
        elif event == "call" and imports[0] <= 0 and code not in seen:
            seen.add(code)
            if len(seen) <= MOST_CALLS or code.co_filename not in files:
                files.add(code.co_filename)
                append(log, [code.co_filename, code.co_firstlineno, code.co_name])

    sys.setprofile(profile)


class NotedOpen:
    """Not a function, because a function that is stored in a class, as pathlib does, becomes a method."""

    def __init__(self, real: Any, note: Callable[[Any], None]) -> None:
        self.__wrapped__, self._note = real, note
        self.__name__ = self.__qualname__ = "open"
        self.__module__, self.__doc__ = real.__module__, real.__doc__

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        self._note(arguments[0] if arguments else named.get("file"))
        return self.__wrapped__(*arguments, **named)

    def __reduce__(self) -> str:
        return "open"

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


def note_reads(log: str) -> None:
    """The files that Python opens or imports, outside the environment."""
    seen: Set[str] = set()
    installed = (os.path.join(sys.prefix, ""), os.path.join(sys.base_prefix, "lib", ""))

    def note(file: Any) -> None:
        with contextlib.suppress(OSError, TypeError, ValueError):  # `open` will say what is wrong
            path = os.path.abspath(os.fsdecode(file))
            if path not in seen and len(seen) < MOST_READS and not path.startswith(installed):
                seen.add(path)
                append(log, [path])

    loader: Any = importlib.machinery.SourceFileLoader
    path_stats = loader.path_stats

    def noted_path_stats(self: Any, path: str) -> Any:
        note(path)
        return path_stats(self, path)

    loader.path_stats = noted_path_stats  # it is asked about the source even where the bytecode is used
    builtins.open = io.open = NotedOpen(io.open, note)


def memory_now() -> Tuple[int, int]:
    """Resident bytes now and at their peak, without the pages of files: those are mostly torch's own code."""
    with open("/proc/self/status") as status:
        sizes = {line.split(":")[0]: int(line.split()[1]) * 1024 for line in status if line.endswith(" kB\n")}
    files = sizes.get("RssFile", 0)
    return sizes["VmRSS"] - files, sizes["VmHWM"] - files


def note_memory(log: str) -> None:
    """At exit, how far the peak lay above what the process holds now."""
    with contextlib.suppress(OSError), open("/proc/self/clear_refs", "w") as control:
        control.write("5")  # forgets the peak so far
    held, _ = memory_now()
    atexit.register(lambda: append(log, [max(0, memory_now()[1] - held)]))


def note_progress(log: str, script: str) -> None:
    """At each SIGURG from the supervisor: the script's lines on the stack, and the counters beside them."""

    def sample(_: int, frame: Optional[types.FrameType]) -> None:
        state = []
        while frame:
            if frame.f_code.co_filename == script:
                counters = [value for value in list(frame.f_locals.values()) if type(value) is int]
                state.append(hash((frame.f_lineno, *counters)))
            frame = frame.f_back
        append(log, state)

    signal.signal(signal.SIGURG, sample)
    signal.siginterrupt(signal.SIGURG, False)
