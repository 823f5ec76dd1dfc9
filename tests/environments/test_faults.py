"""After each fault, the next lease works and nothing half built is left."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError
from pathlib import Path

import msgspec
import pytest

from harness import net, processes
from harness.environments import Environments
from harness.environments.installer import Installer
from harness.environments.thin import install
from harness.errors import SetupError
from harness.progress import Progress

FILES = {"torch/data.py": f"DATA = {os.urandom(200_000).hex()!r}\n"}


@pytest.fixture
def build(index):
    return index.add_torch("2.0.0", files=FILES)


def assert_works(environments, build, kind="thin"):
    with environments.lease(build, kind) as environment:
        assert environment.kind == kind
        assert (environment.site / "torch/data.py").read_text() == FILES["torch/data.py"]
        assert (environment.site / "numpy/random.py").read_text().startswith("def seed")
        assert len(list(environment.root.parent.glob("*/"))) == len(environments.usage())
        return environment


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("kind", ["thin", "full"])
def test_passing_faults_are_ridden_out(environments, index, build, kind):
    for fault in "429", "cut", "503", "wrong-bytes":
        index.fail(fault, times=1)
    assert_works(environments, build, kind)


def test_passing_faults_of_a_dependency_are_ridden_out(environments, index, build, monkeypatch):
    def install_after_a_fault(installer, pins, target):
        if pins[0].name == "numpy" and not spoiled:
            spoiled.append(index.fail("wrong-bytes", times=1, path="/files/numpy"))
        real(installer, pins, target)

    real, spoiled = Installer.install, []
    monkeypatch.setattr(Installer, "install", install_after_a_fault)
    index.fail("503", times=1, path="/simple/numpy")
    assert_works(environments, build)
    assert index.requests.count("/simple/numpy/") > 2


def test_range_that_is_ignored_once_promotes_nothing(environments, index, build):
    index.fail("ignore-range", times=1)
    assert_works(environments, build)
    assert environments.promoted(build) is None


def test_an_index_without_range_gives_a_full_environment(environments, index, build):
    index.fail("ignore-range", path="/files/")
    with environments.lease(build, "thin") as environment:
        assert environment.kind == "full"
    assert "does not serve parts" in environments.promoted(build)


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        ("503", "thin", "HTTP 503"),
        ("404", "thin", "HTTP 404"),
        ("wrong-bytes", "thin", "is damaged"),
        ("wrong-bytes", "full", "SHA-256"),
    ],
)
def test_a_lasting_fault_is_an_error_and_is_not_remembered(environments, root, index, build, fault, kind, message):
    index.fail(fault)
    with pytest.raises(SetupError, match=message), environments.lease(build, kind):
        pass
    assert not list(root.glob("environments/torch-*"))
    assert environments.promoted(build) is None


@pytest.mark.parametrize("path", ["/files/torch-", "/simple/numpy"])
def test_cancel_ends_a_build_that_is_stalled(environments, root, index, build, path, monkeypatch):
    monkeypatch.setattr(net, "STALL", 3600)
    index.fail("stall", path=path)
    cancel = threading.Event()
    threading.Thread(target=lambda: (until(lambda: path in "".join(index.requests)), cancel.set())).start()
    with pytest.raises(CancelledError), environments.lease(build, "thin", cancel=cancel):
        pass
    assert not list(root.glob("environments/torch-*"))


def processes_mentioning(text):
    def mentions(path):
        try:
            return text.encode() in path.read_bytes()
        except OSError:
            return False

    return [path for path in Path("/proc").glob("[0-9]*/cmdline") if mentions(path)]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_build_leaves_no_process_and_is_swept(environments, root, index, build, number):
    index.fail("stall", path="/simple/numpy")
    code = f"""
import msgspec, pathlib, signal
from harness.environments import Environments
from harness.progress import Progress
from harness.values.builds import Build
signal.signal(signal.SIGINT, signal.default_int_handler)
environments = Environments(pathlib.Path({str(root)!r}), Progress(), index_url={index.url!r})
environments.lease(msgspec.json.decode({msgspec.json.encode(build)!r}, type=Build), "thin").__enter__()
"""
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as harness:
        until(lambda: "/simple/numpy/" in index.requests)
        assert processes_mentioning(f"--python={root}")
        harness.send_signal(number)
    until(lambda: not processes_mentioning(f"--python={root}"))
    assert bool(list(root.glob("environments/torch-*"))) == (number == signal.SIGKILL)
    index.heal()
    assert_works(environments, build)


def test_a_full_disk_is_a_setup_error(environments, root, build, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(install.Unpacking, "run", full)
        with pytest.raises(SetupError, match="disk is full"), environments.lease(build, "thin"):
            pass
    assert not list(root.glob("environments/torch-*"))


def test_a_root_that_is_a_file_is_a_setup_error(root, build):
    root.write_text("mine")
    with pytest.raises(SetupError, match="can't be used"), Environments(root, Progress()).lease(build, "thin"):
        pass


def test_damage_is_noticed_and_mended(environments, root, build):
    def dangle(python):
        python.unlink()
        python.symlink_to("nowhere")

    damages = [
        lambda environment: (environment.site / "torch/data.py").write_text(""),
        lambda environment: (environment.site / "numpy/random.py").write_text("shared with other builds"),
        lambda environment: (environment.site / "sitecustomize.py").write_text(""),
        lambda environment: dangle(environment.python),
        lambda environment: shutil.rmtree(root),
    ]
    assert_works(environments, build)
    for damage in damages:
        with environments.lease(build, "thin") as environment:
            assert environments.intact(environment)
            damage(environment)
            assert not environments.intact(environment)
        assert not (assert_works(environments, build).site / "sitecustomize.py").exists()
    (environment.site / "torch/data.py").unlink()  # between two runs, where nobody asks
    assert_works(environments, build)


def test_a_damaged_build_is_replaced_while_its_lease_goes_on(environments, build):
    with environments.lease(build, "thin") as old:
        (old.site / "torch/data.py").unlink()
        with environments.lease(build, "thin") as new:
            assert new.root != old.root and old.python.exists()
    assert new.root.exists() and not old.root.exists()


def test_truncated_bytecode_is_dropped(environments, build, run):
    with environments.lease(build, "thin") as environment:
        assert run(environment, "import torch.data").code == 0
        assert environments.intact(environment)
    os.truncate(next(environment.site.glob("torch/__pycache__/data.*")), 100)
    assert "marshal" in run(environment, "import torch.data").err
    with environments.lease(build, "thin") as environment:
        assert run(environment, "import torch.data").code == 0


def test_a_child_gives_its_status_and_output():
    done = processes.run(["sh", "-c", "echo out; echo err >&2; read line; exit 3"], threading.Event())
    assert (done.returncode, done.stdout, done.stderr) == (3, "out\n", "err\n")
