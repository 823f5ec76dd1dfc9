"""The probes that watch or change a run, made from the files in `inside/`."""

import array
import difflib
import functools
import hashlib
import importlib.resources
from collections.abc import Mapping, Sequence

import msgspec

from harness.cause.grafts import Tree
from harness.values.runs import Probe

_NO_EDITS = " = {}\n"


@functools.cache
def source(name: str) -> str:
    return importlib.resources.files("harness.cause").joinpath("inside").joinpath(name).read_text(encoding="utf-8")


def survey(packages: Sequence[str]) -> Probe:
    """Notes the functions of these packages that are entered."""
    return _tracing({}, packages=packages, grafted=False, traced=True)


def graft(module: str, *, traced: bool = True) -> Probe:
    """Imports a `graft_module` first, in the script's process and in each Python that it starts."""
    return _tracing({"torch_bisect_graft.py": module.encode()}, packages=(), grafted=True, traced=traced)


def graft_module(host: Tree, files: Mapping[str, str], description: str = "A graft.") -> str:
    """A module that, once imported, makes these files read as given. It is also the stopgap."""
    entries = []
    for path, new in files.items():
        old = host.text(path)
        digest = None if old is None else hashlib.sha256(old.encode()).hexdigest()
        entries.append(f"    {module_of(path)!r}: ({path!r}, {digest!r}, [\n{_edits(old or '', new)}    ]),\n")
    code = source("graft.py").replace(_NO_EDITS, " = {\n" + "".join(entries) + "}\n", 1)
    return code.replace('"""', f'"""{description}\n\n', 1)


def module_of(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def record(*, reads_gpu: bool) -> Probe:
    return _probe("record.py", _intercept(), reads_gpu=reads_gpu)


def capture(rank: str, number: int, *, reads_gpu: bool) -> Probe:
    """`number` is the call's in a recorded run, and negative for its backward."""
    return _probe("capture.py", _intercept(), rank=rank, number=abs(number), backward=number < 0, reads_gpu=reads_gpu)


def cover(helper: bytes, entries: Mapping[str, Sequence[int]], imports: Sequence[str], *, marked: bool) -> Probe:
    """`entries` are the offsets of each library's functions. `imports` are the modules that load those libraries."""
    files = {f"entries/{name}": array.array("Q", offsets).tobytes() for name, offsets in entries.items()}
    return _probe("cover.py", {"cover.so": helper, **files}, imports=imports, marked=marked)


def stage(backend: str | None, subsystem: str | None = None, last: int | None = None) -> Probe:
    """`last` is the last use of the subsystem to allow, counted from 0."""
    return _probe("stage.py", {}, backend=backend, subsystem=subsystem, max=last)


def launches() -> Probe:
    return _probe("launches.py", {})


def _edits(old: str, new: str) -> str:
    before, after = (text.encode().splitlines(keepends=True) for text in (old, new))
    pieces = []
    for tag, start, end, first, last in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if tag != "equal":
            lines = [repr(line.decode()) for line in after[first:last]] or ["''"]
            pieces.append(f"        ({start}, {end}," + "".join(f"\n         {line}" for line in lines) + "),\n")
    return "".join(pieces)


def _tracing(files: Mapping[str, bytes], **settings: object) -> Probe:
    return _probe("trace.py", {"sitecustomize.py": source("trace.py").encode(), **files}, **settings)


def _intercept() -> dict[str, bytes]:
    return {"torch_bisect_intercept.py": source("intercept.py").encode()}


def _probe(hook: str, files: Mapping[str, bytes], **settings: object) -> Probe:
    return Probe(source(hook), {"settings.json": msgspec.json.encode(settings), **files})
