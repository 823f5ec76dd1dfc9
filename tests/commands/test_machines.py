"""A real Dask scheduler and two workers on loopback, and stores joined by `merge`."""

import json
import subprocess
import sys
import threading
import time

import pytest

from tests.support.world import edges, verdicts


@pytest.fixture
def cluster(world):
    """The scheduler's address, and a function that starts a worker with a cache of its own."""
    pytest.importorskip("distributed")
    processes, file = [], world.folder / "scheduler.json"

    def dask(*arguments, **variables):
        local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
        command = [sys.executable, "-m", "dask", *arguments, *local, "--scheduler-file", file]
        processes.append(
            subprocess.Popen(command, env=world.env | variables, cwd=world.folder, stderr=subprocess.PIPE, text=True)
        )
        return processes[-1]

    def worker(name):
        process = dask("worker", "--no-nanny", "--nthreads", "2", TORCH_BISECT_CACHE=str(world.folder / name))
        assert any("Registered to" in line for line in process.stderr)
        threading.Thread(target=process.stderr.read, daemon=True).start()  # a full pipe would stop it
        return process

    scheduler = dask("scheduler", "--port", "0")
    assert any("Scheduler at" in line for line in scheduler.stderr)
    threading.Thread(target=scheduler.stderr.read, daemon=True).start()
    while not (file.exists() and file.read_text().rstrip().endswith("}")):
        time.sleep(0.05)
    yield json.loads(file.read_text())["address"], worker
    for process in processes:
        process.kill()
        process.wait()


def test_a_matrix_that_loses_one_of_two_workers_equals_the_local_one(world, cluster):
    address, start_worker = cluster
    doomed, _ = start_worker("first"), start_worker("second")
    world.script('import time\ntime.sleep(0.5)\nassert not torch.at("2.2.1")', "repros/one.py")
    world.script('print(torch.at("2.4.0", "2.5.0"))', "repros/two.py")
    process = world.start("matrix", "--json", "--scheduler", address, "--out", "remote")
    while not any((world.folder / "first").rglob("torch/__init__.py")):
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    doomed.kill()
    stdout, stderr = process.communicate(timeout=240)
    assert "was lost" in stderr
    remote, local = json.loads(stdout)["repros"], world.rows("matrix")
    assert [(verdicts(row), edges(row), row["answer"]) for row in remote] == [
        (verdicts(row), edges(row), row["answer"]) for row in local
    ]
    assert edges(remote[0]) == [("introduced", "2.2.1"), ("fixed", "2.3.0")]


def test_work_that_no_worker_can_take_is_refused(world, cluster):
    address, start_worker = cluster
    command = "bisect", world.script("pass"), "--scheduler", address
    assert "no worker" in world.run(*command, status=1).stderr
    start_worker("first")
    assert "no worker has one" in world.run(*command, "--device", "cuda", status=2).stderr


def test_merge_joins_shards(world):
    name = world.script('assert not torch.at("2.2.1")')
    world.run("matrix", name, "--to", "2.2.0", "--out", "one")
    world.run("matrix", name, "--from", "2.2.1", "--out", "two")
    world.run("merge", "one", "two")
    assert "Added 0 " in world.run("merge", "one/.store").stdout
    assert edges(world.row("report")) == [("introduced", "2.2.1"), ("fixed", "2.3.0")]
    assert "no store" in world.run("merge", "nowhere", status=2).stderr


def test_projects_controls_and_why_run_on_a_cluster(world, cluster):
    address, start_worker = cluster
    start_worker("first")
    world.write({"shop/tests/test_a.py": "import torch\ndef test_a(): assert not torch.at('2.4.0')\n"})
    [row] = world.rows("why", "shop", "--versions", "2.3.0,2.4.0", "--scheduler", address)
    assert (edges(row), row["transitions"][0]["owner"]) == ([("introduced", "2.4.0")], "torch")


@pytest.mark.exhaustive
def test_a_hundred_commands_in_a_row(world, cluster):
    address, start_worker = cluster
    start_worker("first"), start_worker("second")
    for number in range(100):
        script = world.script(f"import time\ntime.sleep({number / 500})")  # so that some end as a poll does
        assert verdicts(world.row("run", script, "--torch", "2.3.0", "--scheduler", address)) == {"2.3.0": "pass"}
