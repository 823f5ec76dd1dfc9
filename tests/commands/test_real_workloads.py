"""Compiled code, ranks, projects and other packages, on the official wheels."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

from tests.support.world import ROOT, edges, verdicts

pytestmark = pytest.mark.real
slow = pytest.mark.exhaustive

SLICE = """
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import DTensor, Shard
    DTensor.from_local(torch.zeros(2, 4), init_device_mesh("cpu", (2,)), [Shard(1)])[:, :8]
"""
SPAWNED = f"""
import torch

def work(rank):
    torch.distributed.init_process_group("gloo", init_method="file://" + __file__ + ".meet", rank=rank, world_size=2)
{SLICE}
if __name__ == "__main__":
    torch.multiprocessing.spawn(work, nprocs=2)
"""
LAUNCHED = "# torchrun --nproc-per-node 2 bug.py\nimport torch" + textwrap.dedent(SLICE)
GATHERS = """
With `torchrun --nproc_per_node 2 bug.py`, both ranks get a floating point exception.

```python
import torch
torch.distributed.init_process_group("gloo")
torch.distributed.all_gather([torch.ones(0), torch.ones(0)], torch.ones(0))
```
"""


@pytest.fixture
def bisect(tmp_path):
    def ask(files, *arguments):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        command = [sys.executable, "-m", "harness", "bisect", *arguments, "--json"]
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)["repros"]

    return ask


def test_a_suite_on_an_old_python_and_the_pytest_of_its_day(bisect):
    tests = "import torch\ndef test_sum(): assert torch.ones(2).sum() == 2\ndef test_max(): assert torch.ones(1) > 1\n"
    [suite] = bisect({"old/test_old.py": tests}, "old", "--versions", "1.4.0")
    assert suite["cells"][0]["signature"] == "1 of 2 tests fail"


@slow
def test_two_tests_that_break_in_two_releases_are_two_answers(bisect):
    tests = """
import fractions, torch

def test_load(tmp_path):
    torch.save(fractions.Fraction(1), tmp_path / "f")
    torch.load(tmp_path / "f")

def test_plateau():
    torch.optim.lr_scheduler.ReduceLROnPlateau(torch.optim.SGD([torch.ones(1)], lr=1), verbose=False)
"""
    *rows, suite = bisect({"shop/tests/test_shop.py": tests}, "shop", "--versions", "2.5.1,2.6.0,2.7.0")
    assert [edges(row) for row in rows] == [[("introduced", "2.6.0")], [("introduced", "2.7.0")]]
    assert suite["answer"].endswith("torch==2.5.1")


@slow
@pytest.mark.parametrize(("backend", "versions"), [("inductor", "2.16.0"), ("aot_eager", "2.0.1,2.1.0")])
def test_compiled_code_runs_on_the_cpu_in_a_thin_environment(bisect, backend, versions):
    script = (
        f"import torch\nassert torch.compile(lambda x: x * 2 + 1, backend={backend!r})(torch.ones(9)).sum() == 27\n"
    )
    [row] = bisect({"bug.py": script}, "bug.py", "--versions", versions)
    assert {(cell["verdict"], cell["device"], cell["environment"]) for cell in row["cells"]} == {
        ("pass", "cpu", "thin")
    }


@slow
@pytest.mark.parametrize("script", [SPAWNED, LAUNCHED], ids=["spawned", "launched"])
def test_a_ranks_own_error_is_followed(bisect, script):
    [row] = bisect({"bug.py": script}, "bug.py", "--versions", "2.8.0,2.9.0,2.9.1,2.10.0")
    assert edges(row) == [("introduced", "2.9.0"), ("fixed", "2.10.0")]
    assert row["cells"][1]["signature"].startswith("NotImplementedError: Operator aten.alias")


@slow
def test_a_launchers_line_in_the_prose(bisect):
    [row] = bisect({"issue.md": GATHERS}, "issue.md", "--versions", "2.0.0,2.5.0")
    assert verdicts(row) == {"2.0.0": "fail", "2.5.0": "pass"}


@slow
def test_numpys_releases(bisect):
    script = "import torch\nprint(list(torch.ones(1).numpy()))\n"
    [row] = bisect({"bug.py": script}, "bug.py", "--package", "numpy", "--torch", "2.3.0", "--versions", "1.26.4,2.0.0")
    assert edges(row) == [("changed", "2.0.0")]
