"""The whole product, run as a user runs it, on an index of tiny torch wheels."""

import importlib.metadata
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASES = ("2.0.0", "2.0.1", "2.1.0", "2.2.0", "2.2.1", "2.3.0", "2.4.0", "2.5.0")

# Just enough of torch for the CPU's smoke test, and `at` for scripts to fail by.
TORCH = """
import types

class Tensor:
    def __init__(self, rows): self.rows = rows
    def mm(self, other): return self
    def sum(self): return self
    def backward(self): self.grad = Tensor([[4, 4], [4, 4]])
    def tolist(self): return self.rows

def ones(*shape, requires_grad=False): return Tensor([[1] * shape[-1]] * shape[0])
def at(*releases): return __version__ in releases

def _no_driver(): raise RuntimeError("Found no NVIDIA driver")
cuda = types.SimpleNamespace(_lazy_init=_no_driver)
"""
FILES = {"torch/utils/__init__.py": "", "torch/utils/collect_env.py": "def main(): print('PyTorch version: tiny')\n"}


def publish(index, releases=RELEASES, source=""):
    for version in releases:
        index.add_torch(version, TORCH + source, files=FILES)


class World:
    def __init__(self, folder, index, cache):
        self.folder, self.index, self.cache = folder, index, cache
        self.scratch = folder / "tmp"
        self.scratch.mkdir(parents=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("TORCH_BISECT", "UV_"))}
        self.env = inherited | {
            "TORCH_BISECT_CACHE": str(cache),
            "PIP_INDEX_URL": index.url,
            "UV_DEFAULT_INDEX": index.url,
            "PYTHONPATH": str(ROOT),
            "TMPDIR": str(self.scratch),
            "CUDA_VISIBLE_DEVICES": "",
        }

    def script(self, text, name="bug.py"):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text("import torch\n" + textwrap.dedent(text).strip() + "\n")
        return name

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(textwrap.dedent(text))

    def start(self, *arguments, program=(sys.executable, "-m", "harness"), **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*program, *arguments], cwd=self.folder, env=self.env, text=True, **pipes | options)

    def run(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate(timeout=300)
        assert process.returncode == status, stdout + stderr
        return subprocess.CompletedProcess(arguments, status, stdout, stderr)

    def rows(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)["repros"]

    def row(self, *arguments, **options):
        return self.rows(*arguments, **options)[0]


def edges(row):
    return [(transition["kind"], transition["version"]) for transition in row["transitions"]]


def verdicts(row):
    return {cell["version"]: cell["verdict"] for cell in row["cells"]}


def processes_under(*folders):
    """The command lines of running processes that name one of these folders."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            line = path.read_bytes().replace(b"\0", b" ").decode(errors="replace")
        except OSError:
            continue
        if any(str(folder) in line for folder in folders):
            found.append(line)
    return found


def publish_pytest(index):
    """The pytest that is running, and what it imports."""
    needed = ["pluggy", "iniconfig", "packaging", "pygments"]
    needed += ["exceptiongroup", "tomli", "typing-extensions"] if sys.version_info < (3, 11) else []
    for name in "pytest", *needed:
        files = {str(file): file.read_binary() for file in importlib.metadata.files(name) if file.suffix == ".py"}
        index.add(name, importlib.metadata.version(name), files, requires=needed if name == "pytest" else ())
