import os

import pytest

from harness.errors import UsageError
from harness.repro import load
from harness.repro.launchers import Launch, launch_in
from harness.repro.project.command import Command, parse_command
from harness.repro.project.tree import read_tree
from harness.repro.traits import workload_of
from harness.values.builds import Build, Package


def project(folder, files):
    for name, content in {"tests/test_a.py": "def test_a(): pass\n", **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(".", base=folder)


def test_a_frozen_list_of_requirements_leaves_torch_free_to_move(tmp_path):
    frozen = (
        "\ufeff--extra-index-url https://example.org/whl\r\ntorch==2.5.1+cu121  # ours\r\ntorchvision==0.20.1\r\n"
        "nvidia-nccl-cu12==2.21.5\r\nsympy==1.13.1\r\n-e .\r\n-r more/extra.txt\r\n"
        "einops==0.8.0 \\\r\n    --hash=sha256:00\r\nthing @ git+https://example.org/thing\r\n"
    )
    repro = project(tmp_path, {"requirements.txt": frozen, "more/extra.txt": "PyYAML>=5; python_version > '3'"})
    assert repro.dependencies == ("einops==0.8.0", "pytest", 'pyyaml>=5; python_version > "3"', "sympy", "torchvision")
    said = " ".join(repro.changes)
    assert "Set aside torch==2.5.1+cu121, torchvision==0.20.1, sympy==1.13.1" in said and "Left out thing" in said


def test_tests_get_their_own_group_and_what_they_import_of_the_others(tmp_path):
    table = """
        [project]
        name = "a"
        requires-python = ">=3.9,<3.12"
        dependencies = ["einops"]
        optional-dependencies = {test = ["mock"], docs = ["sphinx"], plots = ["scipy<2"]}
        [dependency-groups]
        dev = ["pytest-cov", "ruff", {include-group = "x"}]
    """
    repro = project(tmp_path, {"pyproject.toml": table, "tests/test_b.py": "import scipy\nimport yaml\n"})
    assert repro.dependencies == ("einops", "mock", "pytest", "pytest-cov", "pyyaml", "scipy<2")
    assert (repro.min_python, repro.max_python) == ("3.9", "3.11")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"requirements.txt": "einops".encode("utf-16")}, "requirements.txt is not UTF-8"),
        ({"requirements.txt": "-r requirements.txt"}, "includes itself"),
        ({"requirements.txt": "-r gone.txt"}, "can't read gone.txt"),
        ({"requirements.txt": "numpy=1.2"}, "'numpy=1.2', which is not a requirement"),
        ({"pyproject.toml": "[project"}, "not valid TOML"),
        ({"pyproject.toml": "[project]\ndependencies = 'torch'"}, "dependencies"),
    ],
)
def test_a_faulty_project_file_is_named(tmp_path, files, message):
    with pytest.raises(UsageError, match=message):
        project(tmp_path, files)


def test_the_tree_follows_nested_gitignores_and_leaves_out_environments(tmp_path):
    files = {".gitignore": "*.log\n/out/\n", "a/.gitignore": "!keep.log\n", "env/pyvenv.cfg": ""}
    project(tmp_path, files | dict.fromkeys(["x.log", "a/keep.log", "a/y.log", "out/z", "a/out/z"], ""))
    os.symlink(tmp_path / "a", tmp_path / "link")
    tree = read_tree(tmp_path)
    assert tree.files == [".gitignore", "a/.gitignore", "a/keep.log", "a/out/z", "tests/test_a.py"]
    assert tree.links == {"link": "a"}


def test_a_file_of_tests_is_part_of_its_project_only_if_it_cannot_stand_alone(tmp_path):
    project(tmp_path, {"setup.py": "", "src/own.py": "", "tests/test_b.py": "import own\ndef test_b(): pass\n"})
    assert load("tests/test_a.py", base=tmp_path).project is None
    assert load("tests/test_b.py", base=tmp_path).project.selection == ("tests/test_b.py",)


def test_pythonpath_leads_into_the_snapshot(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}/lib:/elsewhere")
    assert project(tmp_path, {"lib/a.py": ""}).project.import_paths == ("lib", ".")


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("A=1 python3 -u train.py --name 'a b'", Command(entry="train.py", args=("--name", "a b"), env={"A": "1"})),
        ("python -m pytest -k 'a or b'", Command(pytest=True, args=("-k", "a or b"))),
        ("torchrun --standalone --nproc-per-node 3 t.py -x", Command(entry="t.py", args=("-x",), ranks=3)),
    ],
)
def test_python_commands_run_in_place(text, command):
    assert parse_command(text, {}) == command


@pytest.mark.parametrize(
    ("text", "launch"),
    [
        ("Run `OMP_NUM_THREADS=1 torchrun --nproc_per_node=4 a.py`. It dies.", Launch(4)),
        ("# torchrun --nnodes 2 \\\n#   --nproc-per-node gpu a.py --steps 3 > log", Launch(4, ("--steps", "3"))),
        ("torchrun a.py and it hangs", Launch(1)),
        ("I start it with torchrun --nproc_per_node 2.", Launch(2)),
        ("torchrun is not needed for a.py", None),
        ('File "/usr/bin/torchrun", line 8\n  File "torch/distributed/run.py", line 9', None),
    ],
)
def test_a_launchers_line(text, launch):
    assert launch_in(text) == launch


@pytest.mark.parametrize(
    ("script", "release", "python", "timeout"),
    [
        ("import torch\ntorch.compile(abs)", "2.0.1", "3.10", 300),
        ("import torch\ntorch.compile(abs)", "2.1.0", "3.11", 300),
        ("import re\nre.compile('a')", "2.0.1", "3.11", 60),
        ("# /// script\n# requires-python = '<3.10'\n# ///\nimport torch", "2.1.0", "3.9", 60),
        ("# /// script\n# [tool.torch-bisect]\n# timeout = 60\n# ///\ntorch.compile(abs)", "2.1.0", "3.11", 60),
    ],
)
def test_the_python_and_the_time_limit_suit_the_script(tmp_path, script, release, python, timeout):
    (tmp_path / "a.py").write_text(script)
    *older, usual = (Package("", name, "") for name in ("3.8", "3.9", "3.10", "3.11"))
    workload = workload_of(load("a.py", base=tmp_path))
    assert workload.packages(Build(release, release, "pypi", usual, older=tuple(older)))[0].python == python
    assert workload.timeout == timeout


def test_setup_py_is_read_and_never_run(tmp_path):
    setup = "NEEDS = ['torch>=1.5', 'einops']\nraise SystemExit\nsetup(install_requires=NEEDS, extras_require=more())\n"
    assert project(tmp_path, {"setup.py": setup}).dependencies == ("einops", "pytest")
