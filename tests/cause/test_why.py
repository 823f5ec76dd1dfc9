"""`why`, run as a user runs it, on tiny wheels."""

import subprocess
import sys
import zipfile

import pytest

from harness import toolchain
from tests.support.world import FILES, TORCH


def publish(world, *releases):
    """Each release is the source of `torch/ops.py`, or a dict of files."""
    for number, files in enumerate(releases):
        files = {"torch/ops.py": files} if isinstance(files, str) else files
        world.index.add_torch(f"2.{number}.0", TORCH + "from torch.ops import *\n", files=FILES | files)


def cause(world, script, *options, command="why"):
    [transition] = world.row(command, world.script(script), *options)["transitions"]
    return transition["cause"]


def names(found):
    return [function["name"] for function in found["functions"]]


def install(world, version):
    [wheel] = world.folder.rglob(f"torch-{version}-*.whl")
    zipfile.ZipFile(wheel).extractall(world.folder / version)
    return world.folder / version


def python(code, *folders):
    path = ":".join(map(str, folders))
    return subprocess.run([sys.executable, "-B", "-c", code], env={"PYTHONPATH": path}, capture_output=True, text=True)


SCALE = "def check(x):\n    return x + {}\n\ndef scale(x):\n    check(x)\n    return x * {}\n"


def test_a_proof_comes_with_a_patch_and_a_stopgap_that_work_by_themselves(world):
    publish(world, SCALE.format(1, 2), SCALE.format(5, 3))
    found = cause(world, "assert torch.scale(1) == 2")
    assert (found["proved"], names(found), found["complete"]) == (True, ["scale"], True)
    reports, good, bad = world.folder / "reports", install(world, "2.0.0"), install(world, "2.1.0")
    stopgap = found["graft"]["stopgap"].removesuffix(".py")
    shown = "print(torch.scale(1), torch.check(0))"
    assert python(f"import {stopgap}, torch; {shown}", bad, reports).stdout == "2 5\n"
    assert "does nothing" in python(f"import {stopgap}", good, reports).stderr
    assert "before torch" in python(f"import torch, {stopgap}", bad, reports).stderr
    subprocess.run(["git", "apply", reports / found["graft"]["patch"]], cwd=bad, check=True)
    assert python(f"import torch; {shown}", bad).stdout == "2 5\n"
    assert "Cause, proved: scale" in world.run("report").stdout


def test_a_change_across_files_at_import_is_found_in_a_child_process(world):
    ops = "from torch.table import TABLE\ndef look(): return TABLE.get({!r})\n"
    publish(
        world,
        {"torch/ops.py": ops.format("a"), "torch/table.py": "TABLE = {}\n"},
        {"torch/ops.py": ops.format("b"), "torch/table.py": "TABLE = {}\nTABLE['b'] = 1\n"},
    )
    child = "import torch; assert torch.look()"
    found = cause(world, f"import subprocess, sys\nassert not subprocess.call([sys.executable, '-c', {child!r}])")
    assert (found["proved"], sorted(names(found))) == (True, ["TABLE['b']", "look"])


def test_a_removed_function_is_the_cause_and_not_one_that_used_it(world):
    before = "def gone(): return 1\ndef used(): return gone()\n"
    publish(world, before, "def used(): return 1\n")
    found = cause(world, "torch.used()\nassert hasattr(torch, 'go' + 'ne')")
    assert (found["proved"], names(found)) == (True, ["gone"])


def release(ops, core, *, moved=False):
    """No graft takes anything from `torch.core` if it has `moved`, so there it stands for compiled code."""
    path = "torch/core/__init__.py" if moved else "torch/core.py"
    return {"torch/ops.py": f"from torch.core import Core\n{ops}\n", path: f"class Core: {core}\n"}


def test_a_graft_that_only_keeps_the_script_from_the_bug_is_no_cure(world):
    good = release("def prepare(): Core.ready", "ready, value = True, 2", moved=True)
    publish(world, good, release("def prepare(): pass", "value = 3"))
    found = cause(
        world, "try:\n    torch.prepare()\n    assert torch.Core.value == 2\nexcept AttributeError:\n    pass"
    )
    assert (found["proved"], found["functions"]) == (False, [])


def test_where_the_cure_will_not_run_the_bug_is_grafted_the_other_way(world):
    good = release("def scale(): return Core.two", "two = 2", moved=True)
    publish(world, good, release("def scale(): return 3", "pass"))
    found = cause(world, "assert torch.scale() == 2")
    assert names(found) == ["scale"]
    assert (found["graft"]["into"], found["graft"]["cures"], found["graft"]["stopgap"]) == ("2.0.0", False, None)


def test_a_matrix_looks_for_no_cause_and_says_how_to(world):
    publish(world, SCALE.format(1, 2), SCALE.format(1, 3))
    scripts = [world.script("assert torch.scale(1) == 2", name) for name in ("one.py", "two.py")]
    assert [row["transitions"][0]["cause"] for row in world.rows("matrix", *scripts)] == [None, None]
    assert "torch-bisect why one.py" in (world.folder / "reports/matrix.md").read_text()


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.git("init", "-b", "main")

    def git(self, *arguments):
        command = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org", *arguments]
        return subprocess.run(command, cwd=self.folder, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, title, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-m", title)
        return self.git("rev-parse", "HEAD")


def test_the_commit_is_proved_and_one_that_the_old_release_had_picked_is_left_out(world):
    def ops(first="x", factor=2, last="y", other=1):
        gap = "    x = x\n" * 8
        return f"def scale(x):\n    x = {first}\n{gap}    y = x * {factor}\n{gap}    return {last}\n\nOTHER = {other}\n"

    clone, path = Repository(world.folder / "clone"), "src/torch/ops.py"
    clone.commit("Begin", path, ops())
    clone.git("branch", "release")
    picked = clone.commit("Picked for the release (#1)", path, ops("+x"))
    clone.commit("Elsewhere in the file (#2)", path, ops("+x", other=2))
    clone.git("switch", "-c", "feature")
    guilty = clone.commit("Triple it", path, ops("+x", 3, other=2))
    clone.git("switch", "main")
    clone.git("merge", "--no-ff", "feature", "-m", "Merge pull request #3 from a/feature")
    later = clone.commit("Tidy (#4)", path, ops("+x", 3, "+y", 2))
    clone.git("tag", "v2.1.0")
    clone.git("switch", "release")
    clone.git("cherry-pick", "-x", picked)
    clone.git("tag", "v2.0.0")
    publish(world, ops("+x"), ops("+x", 3, "+y", 2))
    commits = cause(world, "assert torch.scale(1) == 2", "--git", "clone")["commits"]
    assert [(one["hash"], one["pull_request"], one["proved"]) for one in commits] == [
        (guilty, 3, True),
        (later, 4, False),
    ]
    assert "--git needs" in world.run("why", "bug.py", "--git", "absent", status=2).stderr


C_SOURCE = """#include <stdio.h>
int divide(int x) {{
  {check}
  return 12 / x;
}}
int log_it(int x) {{
  return x;
}}
int idle(int x) {{
  return puts("never run: {number}");
}}
"""
MANGLED = "".join(
    f'int {name}(int) __asm__("_ZN2at6native{len(name)}{name}Ei");\n' for name in ("divide", "log_it", "idle")
)
CHECK = 'if (!x) return puts("aten/src/Divide.cpp") + puts("cannot divide by zero");'


@pytest.mark.skipif(not toolchain.installed(), reason="needs a C compiler")
def test_a_compiled_function_is_ranked_through_a_crash_with_its_new_message_and_its_commit(world):
    ops = "import ctypes\nlib = ctypes.CDLL(__file__[:-6] + 'lib/libtorch_cpu.so')\n"
    ops += "def divide(x): lib._ZN2at6native6log_itEi(x); lib._ZN2at6native6divideEi(x)\n"
    clone, releases, commits = Repository(world.folder / "clone"), [], []
    # So many symbols that a thin environment drops their table.
    padding = "".join(f"static int padding_that_takes_up_room_{n} = 1;\n" for n in range(2000))
    for number, check in enumerate(["", CHECK]):
        source = C_SOURCE.format(check=check, number=number)
        commits.append(clone.commit(f"Change {number}", "aten/src/Divide.cpp", source))
        clone.git("tag", f"v2.{number}.0")
        command = [toolchain.installed(), "-shared", "-fPIC", "-xc", "-", "-o", world.folder / "lib.so"]
        subprocess.run(command, input=MANGLED + source + padding, text=True, check=True)
        releases.append({"torch/ops.py": ops, "torch/lib/libtorch_cpu.so": (world.folder / "lib.so").read_bytes()})
    publish(world, *releases)
    quick = cause(world, "torch.divide(0)", command="bisect")
    assert (quick["functions"], quick["complete"]) == ([], False)
    assert "symbol tables" not in world.run("cache").stdout
    found = cause(world, "torch.divide(0)", "--git", "clone")
    [function] = found["functions"]
    assert (found["proved"], function["name"], function["file"]) == (False, "at::native::divide", "aten/src/Divide.cpp")
    assert "on the stack" in function["evidence"]
    assert 'Only on 2.1.0 it says "cannot divide by zero"' in function["evidence"]
    assert [commit["hash"] for commit in found["commits"]] == commits[1:]
    assert "symbol tables" in world.run("cache").stdout
