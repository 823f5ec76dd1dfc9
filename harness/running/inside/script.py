"""Runs a script in this process as `python script.py` would, and notes what ended it."""

import atexit
import contextlib
import ctypes
import errno
import faulthandler
import gc
import importlib.machinery
import importlib.util
import json
import os
import random
import sys
import tempfile
import threading
import time
import types
import weakref
from typing import Any, Callable, Dict, List, Optional, Tuple

caught, draws, errors, notes, ranks = map(importlib.import_module, ("caught", "draws", "errors", "notes", "ranks"))

RANK_SEEDS = 1000  # between the seeds of two ranks
STIRRED_BLOCKS = 1000
STIRRED_BLOCK_BYTES = 512  # at most
OURS = os.path.dirname(__file__)
RETAINED: List[Any] = []  # a module's globals go when the module does


class Hooks:
    """A device's hook files (see devices/protocol.py), loaded when first called."""

    def __init__(self, paths: List[str]) -> None:
        self.paths = paths
        self.loaded: Optional[List[Dict[str, Any]]] = None

    def add(self, path: str) -> None:
        self.paths = [*self.paths, path]
        if self.loaded is not None:
            self.loaded.append(self.load(path))

    def call(self, name: str, *arguments: Any) -> None:
        if self.loaded is None:
            self.loaded = [self.load(path) for path in self.paths]
        for hook in self.loaded:
            if name in hook:
                hook[name](*arguments)

    @staticmethod
    def load(path: str) -> Dict[str, Any]:
        module = types.ModuleType("torch_bisect_hook")
        module.__file__ = path
        RETAINED.append(module)
        importlib.machinery.SourceFileLoader(module.__name__, path).exec_module(module)
        return vars(module)


class ImportWatcher:
    """Calls back around the script's own import of a module, whenever that comes."""

    def __init__(self, name: str, before: Callable[[], None], after: Callable[[], None]) -> None:
        self.name, self.before, self.after = name, before, after
        self.searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self.name or self.searching:
            return None
        self.searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self.searching = False
        if spec:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                self.name = ""
                self.before()
                execute(module)
                self.after()

            spec.loader.exec_module = exec_module
        return spec


def apply_patch(name: str, source: str) -> None:
    """Runs the source in a module's namespace: now, or when that module has been imported."""

    def apply() -> None:
        exec(compile(source, os.path.join(OURS, "<patch>"), "exec"), vars(sys.modules[name]))

    if name in sys.modules:
        apply()
    else:
        sys.meta_path.insert(0, ImportWatcher(name, lambda: None, apply))


def load_seeded_modules() -> None:
    with contextlib.suppress(ImportError):
        importlib.import_module("numpy.random")


def seed_torch(torch: Any, seed: int) -> None:
    """`torch.manual_seed` also imports the module of each kind of device, which a script could then use unimported."""
    if hasattr(torch, "default_generator"):
        torch.default_generator.manual_seed(seed)
        torch.cuda.manual_seed_all(seed)
    else:
        torch.manual_seed(seed)


def seed_numpy(seed: Optional[int]) -> None:
    if seed is not None and "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(seed)


def stir_heap(seed: int) -> None:
    """Leaves malloc's small free blocks in another order. A use after free may otherwise be lucky in every repeat."""
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    chance = random.Random(seed)
    blocks = [libc.malloc(ctypes.c_size_t(chance.randint(1, STIRRED_BLOCK_BYTES))) for _ in range(STIRRED_BLOCKS)]
    for block in chance.sample(blocks, STIRRED_BLOCKS // 2):
        libc.free(ctypes.c_void_p(block))


def flush() -> None:
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(Exception):
            stream.flush()
    ctypes.CDLL(None).fflush(None)


def write(folder: str, name: str, text: str) -> None:
    with open(os.path.join(folder, name), "w", encoding="utf-8") as file:
        file.write(text)


def write_ending(folder: str, name: str, text: str) -> None:
    """A script that leaks descriptors may have left none. It has ended, so it has no more use for its input."""
    try:
        write(folder, name, text)
    except OSError as error:
        if error.errno != errno.EMFILE:
            raise
        os.close(0)
        write(folder, name, text)


def become_main(path: str, arguments: List[str], import_paths: List[str]) -> Dict[str, Any]:
    RETAINED.append(sys.modules["__main__"])
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = path
    main.__loader__ = importlib.machinery.SourceFileLoader("__main__", path)
    vars(main).update(__builtins__=sys.modules["builtins"], __cached__=None, __annotations__={})
    sys.argv[:] = [path, *arguments]
    sys.path[:0] = [os.path.dirname(path), *import_paths]
    if import_paths:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*import_paths, os.environ.get("PYTHONPATH")]))
    tempfile.tempdir = None
    return vars(main)


def instrument(job: Dict[str, Any], hooks: Hooks) -> None:
    if job["probe"]:
        hooks.add(job["probe"])
        hooks.call("on_start")
    for patch in job["patches"]:
        apply_patch(patch["module"], patch["source"])


def become_rank(job: Dict[str, Any], folder: str) -> Tuple[Optional[int], str]:
    """Returns in each rank, with its seed and the folder for its ending."""
    rank, own_folder = ranks.launch(job["ranks"], folder)
    sys.argv[1:] = [argument.replace("{rank}", str(rank)) for argument in sys.argv[1:]]
    return None if job["seed"] is None else job["seed"] + RANK_SEEDS * rank, own_folder


def start_recording(job: Dict[str, Any], folder: str) -> None:
    if job["record"] == "calls":
        notes.note_calls(os.path.join(folder, "calls"))
    if job["record"] == "draws":
        log = os.path.join(folder, "draws")
        draws.Draws(sys.modules["torch"], lambda digest: notes.append(log, [digest])).watch()
    if job["weighed"]:
        notes.note_memory(os.path.join(folder, "memory"))


def run(job: Dict[str, Any], folder: str, hooks: Hooks) -> None:
    """Never returns."""
    path = job["script"]
    started = [0.0]

    def before_import() -> None:
        write(folder, "import", "")
        started[0] = time.monotonic()
        hooks.call("before_import")

    def after_import() -> None:
        hooks.call("after_import", sys.modules["torch"])
        write(folder, "import", str(time.monotonic() - started[0]))
        begin()

    def begin() -> None:
        if seed is not None:
            seed_torch(sys.modules["torch"], seed)
        if job["heap_seed"]:
            stir_heap(job["heap_seed"])
        hooks.call("before_script")
        start_recording(job, folder)

    namespace = become_main(path, job["args"], job["import_paths"])
    instrument(job, hooks)
    seed, own_folder = become_rank(job, folder) if job["ranks"] else (job["seed"], folder)
    if seed is not None:
        random.seed(seed)
    faulthandler.enable()
    notes.note_reads(os.path.join(folder, "reads"))
    if job["sampled"]:
        notes.note_progress(os.path.join(folder, "progress"), path)
    exits_quickly = job["forked"] and not job["teardown"]
    if exits_quickly:
        skip_teardown()
    if job["forked"]:
        seed_numpy(seed)
        begin()
    else:
        sys.meta_path.insert(0, ImportWatcher("numpy.random", lambda: None, lambda: seed_numpy(seed)))
        sys.meta_path.insert(0, ImportWatcher("torch", before_import, after_import))
    write(folder, "started", "")
    status = execute(path, job["handlers"], namespace, own_folder, hooks)
    if exits_quickly:
        exit_quickly(namespace, status)
    sys.exit(status)


def execute(path: str, handlers: List[int], namespace: Dict[str, Any], folder: str, hooks: Hooks) -> int:
    process = os.getpid()  # the script's own forks may come back through here
    try:
        try:
            with open(path, "rb") as file:
                source = file.read()
            if handlers:
                code = caught.compile_noting(source, path, handlers, os.path.join(folder, "caught"))
            else:
                code = compile(source, path, "exec", dont_inherit=True)
            exec(code, namespace)
        except SystemExit as stop:
            if isinstance(stop.code, int) and stop.code:
                return stop.code & 0xFF
            if stop.code not in (None, 0):
                print(stop.code, file=sys.stderr)
                return 1
        finally:
            sys.setprofile(None)
        if os.getpid() == process:
            if "torch" in sys.modules:
                hooks.call("after_script")
            write_ending(folder, "finished", "")
    except BaseException as error:
        if os.getpid() == process:
            write_ending(folder, "raised", json.dumps(errors.describe(error)))
        error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0


def skip_teardown() -> None:
    """The finalisers that exist already are torch's: they deregister its operators, one library at a time."""
    for finaliser in list(weakref.finalize._registry):  # type: ignore[attr-defined]
        finaliser.atexit = False


def exit_quickly(namespace: Dict[str, Any], status: int) -> None:
    """The interpreter's own steps at exit, up to where it would take torch apart."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    del sys.modules["__main__"]
    for name in reversed(list(namespace)):  # the newest first, so that a finaliser still finds what it imported
        del namespace[name]
    gc.collect()
    flush()
    os._exit(status)
