"""Loaded by a `.pth` file into every process of a thin environment.

It keeps the stand-ins harmless while torch is imported, and writes an `outgrown` event when a file, a module or a
library that was left out is wanted.
"""

import atexit
import builtins
import io
import os
import sys
from types import FrameType
from typing import Any, Callable, Dict, List, Optional, Set, Tuple

HARMLESS = "TORCH_BISECT_HARMLESS"
SITE = os.path.dirname(os.path.abspath(__file__))
PRELOADED: List[str] = []
RETAINED: List[Any] = []
WATCHED = ("subprocess", "ctypes", "torch.library", "torch.utils.cpp_extension")
LONGEST_CHAIN = 20

# What torch says when its GPU library has not registered its hooks, kernels and operators.
UNREGISTERED = (
    r"ATen_cuda|(?i:not linked with support for cuda)|from the '\w*CUDA\w*' backend|CUDA backend is not available"
    r"|Cannot access accelerator|'_OpNamespace' '(?!aten')"
)


class Watcher:
    def __init__(self, omissions: Dict[str, Any]) -> None:
        self.omissions = omissions
        self.paths = tuple(os.path.join(SITE, path) for path in omissions["paths"])
        self.lacks_gpu_code = "thin-cuda" in omissions["stand_ins"].values()
        self.quiet = False
        self.reported: Set[Tuple[Optional[str], str]] = set()

    def report(self, text: str, kind: str = "full") -> None:
        events = os.environ.get("TORCH_BISECT_EVENTS")
        if self.quiet or (events, text) in self.reported:
            return
        self.reported.add((events, text))
        import json

        line = json.dumps({"event": "outgrown", "kind": kind, "text": text}) + "\n"
        descriptor = os.open(events, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600) if events else os.dup(2)
        os.write(descriptor, line.encode())
        os.close(descriptor)

    def path_wanted(self, path: Any = None, *_: Any, **named: Any) -> None:
        path = named.get("file", path)
        if self.quiet or not isinstance(path, (str, bytes, os.PathLike)):
            return
        try:
            path = os.path.abspath(os.fsdecode(path))
        except (OSError, TypeError, ValueError):
            return  # the real function will say what is wrong
        if path.startswith(self.paths) and not is_file(path):
            for part in self.paths:
                if (path + os.sep).startswith(part + os.sep):
                    self.report(os.path.relpath(part, SITE))

    def command_wanted(self, _: Any, command: Any, *__: Any, **___: Any) -> None:
        words = command if isinstance(command, (list, tuple)) else [command]
        text = " ".join(os.fsdecode(word) for word in words if isinstance(word, (str, bytes, os.PathLike)))
        for part in self.paths:
            if part in text and "torch_shm_manager" not in text:
                self.report(os.path.relpath(part, SITE))

    def library_wanted(self, _: Any, name: Any = None, *__: Any, **___: Any) -> None:
        if isinstance(name, (str, bytes, os.PathLike)):
            import re

            folder, library = os.path.split(os.fsdecode(name))
            is_nvidias = "nvidia" in self.omissions["modules"] and re.match(self.omissions["nvidia_pattern"], library)
            if (not folder or folder.startswith(SITE)) and (library in self.omissions["stand_ins"] or is_nvidias):
                self.report(library, self.omissions["stand_ins"].get(library, "full"))

    def import_torch(self, execute: Callable[[Any], None], module: Any) -> None:
        os.putenv(HARMLESS, "1")
        self.quiet = True
        try:
            if PRELOADED:
                import ctypes

                RETAINED.extend(ctypes.CDLL(path) for path in PRELOADED)
            execute(module)
        finally:
            self.quiet = False
            os.unsetenv(HARMLESS)

    def watch(self, name: str, module: Any) -> None:
        """Called when one of the WATCHED modules has been imported."""
        if name == "subprocess":
            module.Popen._execute_child = watched_method(module.Popen._execute_child, self.command_wanted)
        elif name == "ctypes":
            module.CDLL.__init__ = watched_method(module.CDLL.__init__, self.library_wanted)
        elif name == "torch.library":
            if hasattr(module, "get_kernel") and self.lacks_gpu_code:
                module.get_kernel = self.tolerant(module.get_kernel)
        elif any(path.endswith("/include") for path in self.paths):
            # Its flags reach the compiler through a file that ninja reads.
            module.include_paths = watched_method(module.include_paths, lambda *_, **__: self.report("torch/include"))

    def tolerant(self, get_kernel: Callable[..., Any]) -> Any:
        """Some releases look up CUDA kernels during import, to fall back on them when a CUDA tensor comes."""
        import functools

        @functools.wraps(get_kernel)
        def lookup(*arguments: Any, **named: Any) -> Any:
            try:
                return get_kernel(*arguments, **named)
            except RuntimeError as error:
                if "no kernel for CUDA" not in str(error):
                    raise
                self.report("CUDA kernels", "thin-cuda")
                return None

        return lookup

    def uncaught(self, _: Any, error: Optional[BaseException], __: Any) -> None:
        """The last net: an error that ends the process may itself say that something left out was wanted."""
        import re

        for _ in range(LONGEST_CHAIN):
            if error is None:
                return
            if isinstance(error, ImportError) and str(error.name).split(".")[0] in self.omissions["modules"]:
                self.report(str(error.name))
            texts = [argument for argument in error.args if isinstance(argument, str)]
            if self.lacks_gpu_code and any(re.search(UNREGISTERED, text) for text in texts):
                self.report("CUDA support", "thin-cuda")
            error = error.__cause__ or (error.__context__ if error.__suppress_context__ else None)


class Finder:
    """Finds nothing itself. It sees imports begin and end, and sees those that fail for want of a package."""

    def __init__(self, watcher: Watcher) -> None:
        self.watcher = watcher

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "torch" and name not in WATCHED and name not in self.watcher.omissions["modules"]:
            return None
        finders: List[Any] = sys.meta_path
        later = [finder for finder in finders[finders.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if name in self.watcher.omissions["modules"]:
            if spec is None and not self.watcher.quiet and not is_probe(sys._getframe(1)):
                self.watcher.report(name)
        elif spec and spec.loader and not isinstance(spec.loader, type):
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                if name == "torch":
                    self.watcher.import_torch(execute, module)
                else:
                    execute(module)
                    self.watcher.watch(name, module)

            spec.loader.exec_module = exec_module
        return spec


class WatchedBuiltin:
    """Not a function, because a function that is stored in a class, as pathlib does, becomes a method."""

    def __init__(self, real: Any, module: str, notice: Callable[..., None]) -> None:
        self.__wrapped__, self._notice = real, notice
        self.__name__ = self.__qualname__ = getattr(real, "__name__", "")
        self.__module__, self.__doc__ = module, real.__doc__

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        self._notice(*arguments, **named)
        return self.__wrapped__(*arguments, **named)

    def __reduce__(self) -> str:
        return str(self.__name__)

    def __repr__(self) -> str:
        return repr(self.__wrapped__)


def watched_method(real: Any, notice: Callable[..., None]) -> Any:
    import functools

    @functools.wraps(real)
    def method(*arguments: Any, **named: Any) -> Any:
        notice(*arguments, **named)
        return real(*arguments, **named)

    return method


def is_file(path: str, stat: Callable[[str], os.stat_result] = os.stat) -> bool:
    try:
        return stat(path).st_mode & 0o170000 == 0o100000
    except (OSError, ValueError):
        return False


def is_probe(frame: Optional[FrameType]) -> bool:
    """Whether a library is only looking for a module, and is ready to do without. A script's own look is a want."""
    importing = False
    while frame:
        code = frame.f_code
        if code.co_filename.startswith("<frozen importlib") or "importlib" in code.co_filename.split(os.sep)[-2:]:
            importing = importing or code.co_name == "_find_and_load"
        elif "site-packages" not in code.co_filename:
            return False
        elif not importing or is_guarded(code.co_filename, frame.f_lineno):
            return True
        frame = frame.f_back
    return False


def is_guarded(filename: str, line_number: int) -> bool:
    """Whether a line is inside a `try` or a `suppress` of its own function, going by indentation."""
    import linecache

    indent = sys.maxsize
    for line in reversed(linecache.getlines(filename)[:line_number]):
        text = line.lstrip()
        if text and not text.startswith(("#", ")")) and len(line) - len(text) < indent:
            indent = len(line) - len(text)
            if text.startswith("try:") or (text.startswith("with ") and "suppress(" in text):
                return True
            if text.startswith(("def ", "async def ")):
                break
    return False


def install(omissions: Dict[str, Any]) -> None:
    os.environ.pop(HARMLESS, None)  # inherited from a parent that was importing torch
    atexit.register(os.putenv, HARMLESS, "1")  # the first to be registered is the last to be called
    watcher = Watcher(omissions)
    sys.meta_path.insert(0, Finder(watcher))
    sys.excepthook = WatchedBuiltin(sys.excepthook, "sys", watcher.uncaught)
    for name in WATCHED:
        if name in sys.modules:
            watcher.watch(name, sys.modules[name])
    if not watcher.paths:
        return
    for name in ("stat", "lstat", "access", "open", "listdir", "scandir"):
        real = getattr(os, name)
        setattr(os, name, WatchedBuiltin(real, "os", watcher.path_wanted))
        for supported in os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids:
            if real in supported:
                supported.add(getattr(os, name))
    builtins.open = io.open = WatchedBuiltin(io.open, "io", watcher.path_wanted)
