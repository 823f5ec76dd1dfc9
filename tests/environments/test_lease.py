import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import msgspec
import pytest

from harness import processes
from harness.environments import Environments, interpreters
from harness.errors import SetupError, UsageError
from harness.progress import Progress
from tests.support import wheels
from tests.support.index import Index

BULK = {"torch/include/big.h": os.urandom(1 << 20), "torch/nn/functional.py": "# é\n"}


def test_thin_has_the_dependencies_of_its_day_and_fetches_only_what_it_needs(root, index, run, monkeypatch, tmp_path):
    class Steps(Progress):
        def step(self, *step):
            steps.append(step)

    steps = []
    (tmp_path / "constraints").write_text("helper==1")
    for variable in "UV_CONSTRAINT", "PIP_CONSTRAINT":
        monkeypatch.setenv(variable, str(tmp_path / "constraints"))
    for version, uploaded in ("1", date(2019, 1, 1)), ("2", date(2020, 3, 1)), ("3", date(2020, 3, 2)):
        index.add("helper", version, uploaded=uploaded)
    requires = ["helper", "nvidia-cublas-cu12==1", "triton", "absent; extra == 'more'", "absent; os_name == 'nt'"]
    build = index.add_torch("2.0.0", files=BULK, requires=requires, uploaded=date(2020, 1, 1))
    environments = Environments(root, Steps(), index_url=index.url)

    assert not environments.is_cached(build, "thin")
    with environments.lease(build, "thin") as environment:
        assert (environment.kind, environment.build) == ("thin", build)
        assert environment.packages == {"helper": "2", "numpy": "1.0", "setuptools": "1.0"}
        assert run(environment, "import torch, numpy, helper; print(torch.__version__)").out == "2.0.0"
        assert environments.intact(environment)
    assert index.bytes_sent < build.package.size / 3
    subject, _, done, total = [step for step in steps if step[1] == "fetching"][-1]
    assert subject == "2.0.0" and done == total > 0

    index.requests.clear()
    with Environments(root, Progress(), index_url=index.url).lease(build, "thin") as again:
        assert again == environment
    assert environments.is_cached(build, "thin") and not environments.is_cached(build, "thin-cuda")
    assert index.requests == []


def test_full_is_a_plain_install_and_serves_a_thinner_request(environments, index, run):
    index.add("triton", "1", requires=["torch"])
    index.add_torch("2.0.1")
    build = index.add_torch("2.0.0", files=BULK, requires=["triton"])
    with environments.lease(build, "full") as full:
        assert (full.site / "torch/include/big.h").read_bytes() == BULK["torch/include/big.h"]
        assert run(full, "import torch, triton; print(torch.__version__, type(open) is type(len))").out == "2.0.0 True"
    with environments.lease(build, "thin") as served:
        assert served == full


def test_an_index_with_no_dates_and_a_login(tmp_path, root):
    with Index(tmp_path / "index", html=True, login="me:xyzzy42") as index:
        index.add("numpy", "2.0")
        index.add("setuptools", "70")
        environments = Environments(root, Progress(), index_url=index.url.replace("//", "//me:xyzzy42@"))
        for version, expected in ("2.2.2", ["1.0", "1.0"]), ("2.3.0", ["2.0", "70"]):
            build = index.add_torch(version)
            unsized = msgspec.structs.replace(build.package, size=None)
            build = msgspec.structs.replace(build, released=date(2024, 1, 1), package=unsized)
            with environments.lease(build, "thin") as environment:
                assert list(environment.packages.values()) == expected
    assert not [path for path in root.rglob("*") if path.is_file() and b"xyzzy42" in path.read_bytes()]


def test_a_wheel_and_its_dependencies_may_lie_in_folders(tmp_path, root, index, run):
    wheels.wheel(tmp_path / "my links", "helper", "1", {"helper.py": ""})
    build = wheels.build_of(wheels.torch_wheel(tmp_path / "wheels", "2.0.0+cpu", "import helper", requires=["helper"]))
    environments = Environments(root, Progress(), index_url=index.url, find_links=[tmp_path / "my links"])
    with environments.lease(build, "thin") as environment:
        assert run(environment, "import torch; print(torch.__version__)").out == "2.0.0+cpu"


def test_dependencies_are_shared_and_namespaces_are_merged(environments, index, run):
    for name in "ab":
        index.add(name, "1", {f"space/{name}.py": ""})
    builds = [index.add_torch(version, requires=["a", "b"]) for version in ("1.0.0", "1.1.0", "1.1.0")]

    def use(build):
        with environments.lease(build, "thin") as environment:
            return run(environment, "import space.a, space.b").code

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(use, builds)) == [0, 0, 0]
    ids = sorted(entry.id for entry in environments.usage())
    assert ids == ["1.0.0", "1.1.0", "a 1", "b 1", "numpy 1.0", "setuptools 1.0"]


def test_a_promotion_outlives_eviction_and_never_goes_down(environments, root, index):
    build = index.add_torch("2.0.0")
    with environments.lease(build, "thin") as thin:
        assert environments.promoted(build) is None
        environments.promote(build, "full", "it wanted headers")
        environments.promote(build, "thin-cuda", "a trap")
        assert thin.python.exists()
    assert not thin.root.exists()
    shutil.rmtree(root / "environments")
    later = Environments(root, Progress(), index_url=index.url)
    with later.lease(build, "thin") as environment:
        assert (environment.kind, later.promoted(build)) == ("full", "it wanted headers")


def test_clear_spares_what_is_in_use_and_what_is_not_ours(environments, root, index):
    theirs = [root / "notes.txt", root / "environments" / "mine.1" / "data", root / "promotions" / "mine.json"]
    theirs += [root / "kernels" / "mine" / "data"]
    compiled = root / "compiled" / ("0" * 20) / "runtime.so"
    for path in *theirs, compiled:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    build = index.add_torch("2.0.0")
    with environments.lease(build, "thin") as environment:
        assert [entry.in_use for entry in environments.clear()] == [True] * 3
        assert environments.intact(environment) and compiled.exists()
    with pytest.raises(UsageError, match=r"nothing named 9\.9"):
        environments.clear(["2.0.0", "9.9"])
    environments.promote(build, "thin", "a reason")
    assert [(entry.id, entry.kind, entry.in_use) for entry in environments.clear(["2.0.0"])] == [
        ("2.0.0", "thin", False)
    ]
    assert len(environments.clear()) == 2
    assert environments.usage() == [] and environments.promoted(build) is None
    assert [path.read_text() for path in theirs] == ["mine"] * 4
    assert not compiled.exists()


def test_a_missing_dependency_is_a_setup_error(environments, index):
    build = index.add_torch("2.0.0", requires=["absent"])
    with pytest.raises(SetupError, match=r"what torch 2.0.0 depends on.*absent"), environments.lease(build, "thin"):
        pass
    assert not environments.is_cached(build, "thin")


def test_a_missing_interpreter_is_a_setup_error(environments, root, index, monkeypatch):
    def offline(command, stop):
        return real(["sh", "-c", "echo 'no route' >&2; exit 1"], stop)

    real = processes.run
    monkeypatch.setattr(processes, "run", offline)
    monkeypatch.setattr(interpreters, "ROOM_TO_FETCH", 0)
    build = index.add_torch("2.0.0")
    with pytest.raises(SetupError, match=r"no Python 3.*no route.*on PATH"), environments.lease(build, "thin"):
        pass
    assert not list(root.glob("environments/*/"))


def test_the_cap_comes_from_the_environment(root, monkeypatch):
    monkeypatch.setenv("TORCH_BISECT_CACHE_SIZE", " 1.5 gb")
    assert Environments(root, Progress()).cap == 1_500_000_000
    assert Environments(root, Progress(), cap=5).cap == 5
    monkeypatch.setenv("TORCH_BISECT_CACHE_SIZE", "15")
    with pytest.raises(UsageError, match="a number and a unit"):
        Environments(root, Progress())
