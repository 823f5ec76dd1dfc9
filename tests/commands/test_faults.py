"""After each fault, the next run gives the same answer, has lost nothing, and finds nothing left behind."""

import contextlib
import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time

import pytest

from harness.store import store_path
from tests.support.world import RELEASES, ROOT, TORCH, edges, processes_under, publish, verdicts

BUG = 'assert not torch.at("2.0.1")'
SLOW_BUG = f"import time\ntime.sleep(0.1)\n{BUG}"  # for what must happen while a run is under way
FOUND = [("introduced", "2.0.1"), ("fixed", "2.1.0")]
NOX = sys.executable, "-m", "nox", "-f", str(ROOT / "noxfile.py"), "-s", "bisect", "--"
# The index's pauses between tries, which would only make these tests wait.
IMPATIENT = (
    sys.executable,
    "-c",
    "import harness.net as n, harness.cli.main as m; n.FIRST_PAUSE, n.STALL = 0.01, 1; raise SystemExit(m.main())",
)


@pytest.fixture
def world(own_world):
    publish(own_world.index, RELEASES[:3])
    own_world.script(BUG)
    return own_world


def saved(world):
    path = store_path(world.folder / "reports")
    if not path.exists():
        return {}
    with contextlib.closing(sqlite3.connect(path)) as db:
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            return {}
        return dict(db.execute("SELECT key, body FROM runs WHERE NOT setup_failed"))


def assert_nothing_runs(world):
    for _ in range(200):
        if not (left := processes_under(world.folder)):
            return
        time.sleep(0.1)
    pytest.fail(f"still running: {left}")


def assert_nothing_is_half_made(world):
    assert [path.name for path in world.scratch.glob("torch-bisect-*")] == []
    assert [path.name for path in (world.folder / "reports").glob(".matrix*")] == []
    slots = [path for path in (world.cache / "environments").iterdir() if path.is_dir()]
    assert len(slots) == int(world.run("cache", "list").stdout.splitlines()[-1].split()[0])


def interrupt(world, seed, program):
    """Signals a cold run at a random moment of its length, then runs it again."""
    chance = random.Random(seed)
    number = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)[seed % 3]
    path = str(world.folder / world.script(SLOW_BUG))
    started = time.monotonic()
    assert edges(world.row(path, program=program)) == FOUND
    length = time.monotonic() - started
    for folder in world.cache, world.folder / "reports":
        shutil.rmtree(folder)

    process = world.start(path, program=program, start_new_session=True)
    time.sleep(chance.uniform(0, length))
    with contextlib.suppress(ProcessLookupError):
        # A terminal sends Ctrl-C to the whole group. `kill` reaches only the process that the user started.
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    process.communicate(timeout=60)
    assert_nothing_runs(world)
    before = saved(world)
    assert edges(world.row(path, program=program)) == FOUND
    assert before.items() <= saved(world).items()
    assert_nothing_runs(world)
    assert_nothing_is_half_made(world)


@pytest.mark.parametrize("seed", [*range(3), *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(3, 50))])
def test_a_signal_at_any_moment(world, seed):
    through_nox = seed % 2 and seed > 2
    if through_nox:  # nox's own environment comes from the user's index, not from the tiny one
        subprocess.run([*NOX, "--help"], check=True, capture_output=True)
    interrupt(world, seed, NOX if through_nox else (sys.executable, "-m", "harness", "bisect"))


def test_a_script_is_not_left_running_when_the_harness_is_killed(world):
    name = world.script(f"import time\nopen({str(world.folder / 'began')!r}, 'w')\ntime.sleep(600)")
    process = world.start("run", name, "--torch", "2.0.0", "--timeout", "900")
    while not (world.folder / "began").exists():
        assert process.poll() is None
        time.sleep(0.05)
    process.kill()
    process.communicate()
    assert_nothing_runs(world)
    assert_nothing_is_half_made(world)


@pytest.mark.parametrize("fault", ["stall", "cut", "429", "503", "ignore-range", "wrong-bytes"])
def test_an_index_that_falters_is_tried_again(world, fault):
    world.index.fail(fault, times=2)
    assert verdicts(world.row("run", "bug.py", "--torch", "2.0.1", program=IMPATIENT)) == {"2.0.1": "fail"}


@pytest.mark.parametrize("fault", ["503", "404", "wrong-bytes"])
def test_a_failed_download_is_an_error_and_is_not_remembered(world, fault):
    world.index.fail(fault, path="torch-2.0.1")
    row = world.row("bisect", "bug.py", program=IMPATIENT)
    assert verdicts(row) == {"2.0.0": "pass", "2.0.1": "error", "2.1.0": "pass"}
    world.index.heal()
    assert edges(world.row("bisect", "bug.py")) == FOUND
    assert_nothing_is_half_made(world)


def test_an_index_without_range_gets_plain_installs(world):
    world.index.fail("ignore-range")
    assert verdicts(world.row("run", "bug.py", "--torch", "2.0.1")) == {"2.0.1": "fail"}
    assert " full " in world.run("cache", "list").stdout


def test_with_the_index_down_cached_environments_still_work(world):
    world.run("run", "bug.py", "--torch", "2.0.1")
    world.index.fail("503", path="/")
    assert verdicts(world.row("run", world.script("pass"), "--torch", "2.0.1", program=IMPATIENT)) == {"2.0.1": "pass"}


@pytest.mark.parametrize("source", ["raise ImportError('libtorch.so')", "import os; os.abort()", "del ones"])
def test_a_broken_install_is_an_error(own_world, source):
    publish(own_world.index, ["2.0.0"], source)
    [cell] = own_world.row("bisect", own_world.script("pass"), status=1)["cells"]
    assert cell["verdict"] == "error"
    assert "smoke test" in cell["reason"]


def test_a_missing_interpreter_is_an_error(own_world):
    own_world.index.add_torch("2.0.0", tag="cp399-cp399-linux_x86_64")
    [cell] = own_world.row("bisect", own_world.script("pass"), status=1)["cells"]
    assert cell["verdict"] == "error"
    assert "3.99" in cell["reason"]


def test_a_run_that_wants_the_headers_gets_them_alone(own_world):
    files = {"torch/include/ATen/ATen.h": "header", "torch/bin/protoc": "", "torch/bulk.bin": os.urandom(4 << 20)}
    own_world.index.add_torch("2.0.0", TORCH, files=files)
    own_world.run("run", own_world.script("pass"), "--torch", "2.0.0")
    fetched = own_world.index.bytes_sent
    script = """
        import os
        here = os.path.dirname(torch.__file__)
        assert not os.path.exists(here + '/bin/ptxas') and os.path.getsize(here + '/bulk.bin')
        open(here + '/include/ATen/ATen.h')
    """
    [cell] = own_world.row("bisect", own_world.script(script))["cells"]
    assert (cell["verdict"], cell["environment"]) == ("pass", "thin")
    assert own_world.index.bytes_sent - fetched < 1 << 20


def test_later_releases_get_the_headers_before_their_first_run(own_world, tmp_path):
    releases = ["1.13.0", *(f"2.{minor}.0" for minor in range(8))]
    for release in releases:
        own_world.index.add_torch(release, TORCH, files={"torch/include/a.h": release})
    script = f"""
        import os
        assert not torch.at("1.13.0")
        if not os.path.exists(os.path.dirname(torch.__file__) + '/include/a.h'):
            print(torch.__version__, file=open({str(tmp_path / "wasted")!r}, "a"), flush=True)
    """
    own_world.row("matrix", own_world.script(script))
    assert 0 < len(set((tmp_path / "wasted").read_text().split())) <= 4  # as many as may start at once
    headers = own_world.cache.glob("environments/*/lib/*/site-packages/torch/include/a.h")
    assert sorted(header.read_text() for header in headers) == releases[1:]


def test_a_run_that_wants_a_package_for_gpus_gets_a_full_environment(own_world):
    own_world.index.add("triton", "1")
    own_world.index.add_torch("2.0.0", TORCH, requires=["triton"])
    assert verdicts(own_world.row("bisect", own_world.script("import triton"))) == {"2.0.0": "pass"}
    assert " full " in own_world.run("cache", "list").stdout


def test_torch_asking_for_cuda_and_doing_without_leaves_the_script_on_the_cpu(own_world):
    asking = "def describe():\n    try:\n        cuda._lazy_init()\n    except RuntimeError:\n        return 'cpu'\n"
    own_world.index.add_torch("2.0.0", TORCH + asking)
    [cell] = own_world.row("bisect", own_world.script("assert torch.describe() != 'cuda'"))["cells"]
    assert (cell["verdict"], cell["device"]) == ("pass", "cpu")


def test_a_script_that_writes_into_its_environment_changes_no_other_cell(world):
    world.script("open(torch.__file__, 'a').write('\\nspoilt = True')", "repros/a_vandal.py")
    world.script(
        "import time\ntime.sleep(0.3)\nassert 'spoilt' not in open(torch.__file__).read()", "repros/b_bystander.py"
    )
    assert [verdicts(row) for row in world.rows("matrix", "--versions", "2.0.0")] == [{"2.0.0": "pass"}] * 2


def test_a_script_that_kills_its_supervisor_changes_no_other_cell(world):
    world.script("import os\nos.kill(os.getppid(), 9)", "repros/a_killer.py")
    world.script("pass", "repros/b_bystander.py")
    rows = world.rows("matrix", "--versions", "2.0.0", status=1)
    assert [verdicts(row) for row in rows] == [{"2.0.0": "error"}, {"2.0.0": "pass"}]


@pytest.mark.parametrize("damage", ["deleted", "truncated"])
def test_a_damaged_cache_is_built_again(world, damage):
    world.run("run", "bug.py", "--torch", "2.0.1")
    if damage == "deleted":
        shutil.rmtree(world.cache)
    for path in world.cache.rglob("torch/__init__.py"):
        path.write_text("")
    assert edges(world.row("bisect", "bug.py")) == FOUND


def test_a_damaged_store_is_set_aside(world):
    world.run("run", "bug.py", "--torch", "2.0.1")
    path = store_path(world.folder / "reports")
    damaged = path.read_bytes()[:5000]
    path.write_bytes(damaged)
    done = world.run("bisect", "bug.py")
    assert "damaged" in done.stderr
    assert "introduced in 2.0.1" in done.stdout
    assert [kept.read_bytes() for kept in path.parent.glob(f"damaged-*/{path.name}")] == [damaged]


@pytest.mark.parametrize("filled", ["cache", "reports", "tmp"])
def test_a_full_disk_gives_no_verdict_and_the_next_run_finishes(world, filled):
    disk = world.folder / filled
    disk.mkdir(exist_ok=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("a small disk can't be mounted without root")
    try:
        with contextlib.suppress(OSError):
            (disk / "ballast").write_bytes(bytes(2**21))
        process = world.start("bisect", "bug.py")
        stdout, stderr = process.communicate()
        assert "Traceback" not in stderr
        assert "introduced in 2.0.1" in stdout or (process.returncode == 1 and "=> fail" not in stderr)
        subprocess.run(["mount", "-o", "remount,size=4g", disk], check=True)
        assert edges(world.row("bisect", "bug.py")) == FOUND
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_two_runs_share_a_cache_and_a_store(world):
    world.script(SLOW_BUG)
    other = world.script('assert not torch.at("2.1.0")', "other.py")
    processes = [world.start("bisect", name) for name in ("bug.py", other, "bug.py")]
    assert [(process.communicate(), process.returncode)[1] for process in processes] == [0, 0, 0]
    assert [edges(row) for row in world.rows("report")] == [FOUND, [("introduced", "2.1.0")]]
    assert_nothing_is_half_made(world)
