import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import CancelledError
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.devices.protocol import ProcessSpec
from harness.environments import Environments
from harness.errors import SetupError, UsageError
from harness.progress import Progress
from harness.running import sandbox
from harness.running.forking import can_fork
from harness.running.handlers import telling_handlers
from harness.running.outcomes import KEPT_BYTES, read_events
from harness.running.runner import AgentError, Job, Limits, Runner
from harness.values.runs import Patch
from tests.support.index import Index

SOURCE = """
import os
imported_by, mode = os.getpid(), os.environ.get('MODE')
def manual_seed(value): globals()['seed'] = value
"""
MB = 2**20


@pytest.fixture(scope="module")
def lease(tmp_path_factory):
    folder = tmp_path_factory.mktemp("running")
    with Index(folder / "index") as index:
        environments = Environments(folder / "cache", Progress(), index_url=index.url)
        yield lambda version, source: environments.lease(index.add_torch(version, source), "thin")


@pytest.fixture(scope="module")
def environment(lease):
    with lease("2.0.0", SOURCE) as environment:
        yield environment


@pytest.fixture(scope="module")
def run(environment):
    with Runner(
        environment, ProcessSpec(), limits=Limits(output_bytes=20 * MB, disk_bytes=40 * MB, memory_bytes=200 * MB)
    ) as runner:
        yield lambda script, **job: runner.run(Job("import torch\n" + textwrap.dedent(script), **job))


LIKE_PYTHON = {
    "main": "import sys, pickle\nclass A: pass\nprint(__name__, sys.argv[1:], type(pickle.loads(pickle.dumps(A()))))",
    "atexit": "import atexit\natexit.register(print, 'bye')\nprint('hi')",
    "threads": "import threading, time\nthreading.Thread(target=lambda: (time.sleep(0.1), print('late'))).start()",
    "finalisers": "class A:\n    def __del__(self): print('gone')\na = A()",
    "weakrefs": "import weakref\nweakref.finalize(torch, print, 'gone')",
    "signals": "from signal import *\nprint([*map(getsignal, (2, 13, 14, 15, 17))], set_wakeup_fd(-1), alarm(0))",
    "exit code": "import sys\nsys.exit(7)",
    "exit text": "import sys\nsys.exit('no')",
    "exception": "raise ValueError('x')",
    "abort": "import os\nprint('before', flush=True)\nos.abort()",
    "stdin": "import sys\nprint(repr(sys.stdin.read()))",
    "descriptors": "import os\nprint(sorted(os.listdir('/proc/self/fd')))",
    "workers": """
import multiprocessing as mp
def double(x): return 2 * x
if __name__ == "__main__":
    for method in "fork", "spawn":
        with mp.get_context(method).Pool(1) as pool: print(pool.map(double, [1, 2]))
""",
}


@pytest.mark.parametrize("process", ["quick", "whole", "fresh"])
@pytest.mark.parametrize("name", LIKE_PYTHON)
def test_a_run_looks_like_python_script_py(run, environment, tmp_path, name, process):
    (tmp_path / "s.py").write_text("import torch\n" + LIKE_PYTHON[name])
    command = [environment.python, "s.py", "a b"]
    plain = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True, env={})
    outcome = run(LIKE_PYTHON[name], args=("a b",), process=process)
    assert (outcome.code, outcome.stdout) == (plain.returncode, plain.stdout)


@pytest.mark.parametrize("process", ["quick", "whole", "fresh"])
def test_a_script_that_uses_up_its_descriptors_ends_as_it_would_alone(run, process):
    setting_up = "import contextlib, os, resource\nresource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))\n"
    raised = run(setting_up + "while True: os.dup(1)", process=process).raised
    assert "Too many open files" in raised.message
    outcome = run(setting_up + "with contextlib.suppress(OSError):\n    while True: os.dup(1)", process=process)
    assert (outcome.code, outcome.finished) == (0, True)


def test_torch_is_imported_once_unless_the_script_prepares_for_its_import(run, environment):
    assert len({run("print(torch.imported_by)").stdout for _ in range(2)}) == 1
    assert run("print(torch.mode)", env={"MODE": "given"}).stdout == "given\n"
    with Runner(environment, ProcessSpec()) as runner:
        script = "import os\nos.environ['MODE'] = 'own'\nimport torch\nprint(torch.mode, torch.seed)"
        assert runner.run(Job(script, seed=4)).stdout == "own 4\n"


def test_repeated_plain_runs_find_their_free_blocks_in_different_orders(run):
    script = """import ctypes
libc = ctypes.CDLL(None)
libc.malloc.restype = ctypes.c_void_p
blocks = [libc.malloc(48) for _ in range(6)]
print(sorted(range(6), key=blocks.__getitem__))
"""
    orders = {run(script, process="plain", seed=seed, env={"PYTHONHASHSEED": "0"}).stdout for seed in range(1, 7)}
    assert len(orders) > 3


def test_one_supervisor_serves_job_after_job_and_ends_with_the_runner(environment):
    script = "import torch, os\nprint(os.getppid())"
    with Runner(environment, ProcessSpec()) as runner:
        before_import = runner.run(Job(script, process="fresh")).stdout
        [supervisor] = {runner.run(Job(script)).stdout for _ in range(3)}
    assert supervisor != before_import
    assert not Path("/proc", supervisor.strip()).exists()


@pytest.mark.parametrize(
    ("script", "forks"),
    [
        ("'''doc'''\nimport os, numpy\nN = 3\nfrom torch import nn\nos.environ['A'] = '1'", True),
        ("import os\nos.environ['A'] = '1'\nimport torch", False),
        ("import scipy\nimport torch", False),
        ("def main():\n    import torch", False),
    ],
)
def test_which_scripts_can_be_forked(script, forks):
    assert can_fork(script) is forks


def test_only_a_quick_run_skips_the_finalisers_of_torchs_own_import(lease):
    source = "import weakref\nweakref.finalize(weakref, print, 'torn down')"
    with lease("2.0.7", source) as environment, Runner(environment, ProcessSpec()) as runner:
        said = [runner.run(Job("import torch", process=process)).stdout for process in ("quick", "whole", "fresh")]
    assert said == ["", "torn down\n", "torn down\n"]


def test_each_repeat_has_its_own_seed(run):
    outputs = [run("import random\nprint(random.random(), torch.seed)", seed=seed).stdout for seed in (0, 1, 0)]
    assert outputs[0] == outputs[2] != outputs[1]


def test_no_variable_of_the_users_reaches_a_script(environment, monkeypatch):
    for name in "API_TOKEN", "PYTHONPATH", "LD_LIBRARY_PATH":
        monkeypatch.setenv(name, "/hunter2")
    with Runner(environment, ProcessSpec()) as runner:
        seen = runner.run(Job("import torch, os\nprint(os.environ)")).stdout
    assert "PATH" in seen
    assert "hunter2" not in seen
    assert f"'{Path.home()}'" not in seen


def test_each_run_has_a_new_folder_with_its_inputs(run):
    script = "import os, helper\nprint(helper.X, sorted(f for f in os.listdir() if f[0] != '_'))\nopen('left', 'w')"
    assert {run(script, files={"helper.py": b"X = 1"}).stdout for _ in range(2)} == {"1 ['helper.py', 'repro.py']\n"}
    with pytest.raises(SetupError, match="outside"):
        run("", files={"../../x": b""})


def test_an_exception_is_described_with_the_scripts_line(run):
    raised = run("def f():\n    {}['k']\nf()").raised
    assert (raised.types[:2], raised.deliberate) == (("KeyError", "LookupError"), False)
    assert [(frame.file, frame.line) for frame in raised.frames] == [("<script>", 4), ("<script>", 3)]


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("import signal\nsignal.signal(15, signal.SIG_IGN)\nwhile True: pass", "time"),
        ("import time\nwhile True: print('x' * 2**20); time.sleep(0.001)", "output"),
        ("import time\nheld = b'x' * (300 * 2**20)\ntime.sleep(99)", "memory"),
        ("import time\nopen('big', 'wb').write(bytes(50 * 2**20))\ntime.sleep(99)", "disk"),
    ],
)
def test_each_limit_ends_a_run_and_the_next_is_unharmed(run, script, limit):
    outcome = run(script, timeout=0.3 if limit == "time" else 60)
    assert outcome.limit == limit
    assert len(outcome.stdout) < KEPT_BYTES + 100
    assert run("print('fine')").stdout == "fine\n"


def test_no_path_of_the_run_is_stored(run):
    outcome = run("import sys\nprint(__file__, torch.__file__, sys.executable)")
    assert outcome.stdout == "repro.py torch/__init__.py <environment>/bin/python\n"


def test_invalid_bytes_are_kept_as_text(run):
    assert run("import os\nos.write(1, b'a\\xffb')").stdout == "a\ufffdb"


def test_a_child_that_left_the_process_group_does_not_outlive_the_run(run):
    outcome = run("import subprocess\nprint(subprocess.Popen(['sleep', '99'], start_new_session=True).pid)")
    assert not Path("/proc", outcome.stdout.strip()).exists()
    assert run("import os\nprint(os.getpgid(0) == os.getpid())").stdout == "True\n"


def test_a_run_can_be_cancelled(environment):
    cancel = threading.Event()
    cancel.set()
    with Runner(environment, ProcessSpec()) as runner, pytest.raises(CancelledError):
        runner.run(Job("import torch, time\ntime.sleep(99)"), cancel)


def test_a_torch_that_cannot_be_imported_is_not_an_outcome(lease):
    with (
        lease("2.1.0", "raise ImportError('libx.so')") as broken,
        Runner(broken, ProcessSpec()) as runner,
        pytest.raises(AgentError, match="libx"),
    ):
        runner.run(Job("import torch"))


@given(
    st.lists(st.binary() | st.sampled_from([b'{"event": "doubt", "kind": "x"}', b'{"event": 1}', b"{", b"[" * 5000]))
)
def test_any_bytes_among_the_events_are_survived(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "events"
    path.write_bytes(b"\n".join([*lines, b'{"event": "fact", "kind": "last"}']))
    assert read_events(path)[-1].kind == "last"


def test_the_sandbox_has_no_network_no_home_and_a_read_only_environment(environment, tmp_path):
    try:
        sandbox.require()
    except UsageError as error:
        pytest.skip(str(error))
    (tmp_path / "secret").touch()
    script = f"""import torch, os, socket
def allowed(action):
    try: action()
    except OSError: return False
    return True
print(allowed(lambda: open({str(tmp_path / "secret")!r})), end=" ")
print(allowed(lambda: os.close(os.open(torch.__file__, os.O_WRONLY))), end=" ")
print(allowed(lambda: socket.create_connection(("127.0.0.1", PORT))), allowed(lambda: open("mine", "w")))
"""
    with Index(tmp_path / "server") as server:
        script = script.replace("PORT", server.address.rpartition(":")[2])
        for sandboxed, expected in (True, "False False False True\n"), (False, "True True True True\n"):
            with Runner(environment, ProcessSpec(), sandboxed=sandboxed) as runner:
                assert runner.run(Job(script)).stdout == expected


def test_the_sandbox_refuses_where_it_cannot_be_had():
    program = "from harness.running import sandbox; sandbox.require()"
    done = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"PATH": ""}, capture_output=True, text=True
    )
    assert "needs bubblewrap" in done.stderr


@pytest.mark.parametrize("process", ["quick", "fresh"])
def test_a_patch_changes_a_module_for_one_run_alone(run, process):
    patches = Patch("torch", "mode = 'patched'"), Patch("fractions", "Fraction = int")
    script = "import fractions\nprint(torch.mode, fractions.Fraction.__name__)"
    assert run(script, process=process, patches=patches).stdout == "patched int\n"
    assert run(script, process=process).stdout == "None Fraction\n"


TRIES = """\
def attempt(step):
    try:
        step()
    except Exception as error:
        print(error)
attempt(lambda: 1 / 0)
for _ in range(100):
    attempt(lambda: torch.nothing)
"""


@pytest.mark.parametrize("process", ["quick", "plain"])
def test_what_a_script_catches_and_tells_of_is_noted_with_its_place(run, process):
    outcome = run(TRIES, process=process)
    first, *rest = outcome.caught
    assert (outcome.code, outcome.raised, outcome.stdout.splitlines()[0]) == (0, None, "division by zero")
    assert (first.handler, first.raised.types[0]) == ((7, 6), "ZeroDivisionError")
    assert [frame.line for frame in first.raised.frames] == [7, 4, 7]
    assert [each.handler for each in rest] == [(9, 6)] * 20


@pytest.mark.parametrize(
    ("script", "lines"),
    [
        (TRIES, (4,)),
        ("@torch.compile\n" + TRIES, ()),
        (TRIES + "torch.compile(attempt)", ()),
        (TRIES + "def outer(): attempt(f)\ntorch.compile(outer)", ()),
        (TRIES + "class M:\n    def forward(self): attempt(f)", ()),
        (TRIES + "def main(): attempt(f)\nmain()", (4,)),
        (TRIES.replace("print(error)", "pass"), ()),
        (TRIES.replace("print(error)", "print(error); raise"), ()),
        (TRIES.replace("Exception", "ImportError"), ()),
    ],
)
def test_no_note_is_made_in_code_that_torch_may_trace_or_of_an_error_that_is_not_told(script, lines):
    assert telling_handlers(script) == lines
