"""Sets `cover.c` to work on the libraries whose functions are listed beside this file, in `entries/`."""

import array
import builtins
import ctypes
import importlib
import json
import mmap
import os
from typing import Any, Dict, List

HERE = os.path.dirname(__file__)
with open(os.path.join(HERE, "settings.json")) as settings_file:
    SETTINGS = json.load(settings_file)

helper = ctypes.CDLL(os.path.join(HERE, "cover.so"))
addresses = array.array("Q")


def unprotect(names: List[str]) -> Dict[str, int]:
    """Makes these libraries' code writable, and returns where each begins, the lowest first."""
    bases: Dict[str, int] = {}
    with open("/proc/self/maps") as maps:
        mappings = [line.split() for line in maps]
    for fields in mappings:
        name = os.path.basename(fields[-1])
        if name in names:
            first, last = (int(number, 16) for number in fields[0].split("-"))
            bases.setdefault(name, first)
            rights = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
            if "x" in fields[1] and helper.mprotect(ctypes.c_void_p(first), ctypes.c_size_t(last - first), rights):
                raise OSError("this system forbids writing to code")
    return bases


def start() -> None:
    bases = unprotect(os.listdir(os.path.join(HERE, "entries")))
    for name, base in bases.items():
        with open(os.path.join(HERE, "entries", name), "rb") as file:
            addresses.extend(base + offset for offset in array.array("Q", file.read()))
    hits, stack = (os.fsencode(os.path.join(HERE, "out", name)) for name in ("hits", "stack"))
    if helper.cover_start(ctypes.c_void_p(addresses.buffer_info()[0]), ctypes.c_size_t(len(addresses)), hits, stack):
        raise OSError("the breakpoints could not be set")
    with open(os.path.join(HERE, "out", "bases"), "w") as out:
        json.dump(list(bases.items()), out)


def before_script() -> None:
    """A script of one call says itself when to start and to stop, so that what makes its inputs is left out."""
    for module in SETTINGS["imports"]:
        importlib.import_module(module)
    if SETTINGS["marked"]:
        shared: Any = builtins
        shared.start_covering, shared.stop_covering = start, helper.cover_stop
    else:
        start()
