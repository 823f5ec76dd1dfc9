import json
import os
import pty
import re
import shlex
import subprocess
import sys

import pytest

import harness
from tests.support import wheels
from tests.support.world import RELEASES, ROOT, TORCH, edges, publish, verdicts

ONE_RELEASE = 'assert not torch.at("2.2.1"), "boom"'
FOUND = [("introduced", "2.2.1"), ("fixed", "2.3.0")]


def test_bisect_ends_with_the_answer_and_writes_the_report(world):
    lines = world.run("bisect", world.script(ONE_RELEASE)).stdout.splitlines()
    assert lines[-2] == "bug: The failure was introduced in 2.2.1 and fixed in 2.3.0."
    assert "introduced in 2.2.1" in (world.folder / "reports/matrix.html").read_text()
    assert "PyTorch version: tiny" in (world.folder / "reports/matrix.md").read_text()


def test_json_has_the_promised_shape(world):
    document = json.loads(world.run("bisect", world.script(ONE_RELEASE), "--bad", "2.2.1", "--json").stdout)
    [row] = document["repros"]
    assert (document["format"], row["name"], row["device"]) == (1, "bug", "cpu")
    cell = next(cell for cell in row["cells"] if cell["verdict"] == "fail")
    assert (cell["version"], cell["signature"], cell["reason"]) == ("2.2.1", "AssertionError: boom", None)
    assert (cell["device"], cell["fidelity"], cell["build"]["id"], cell["build"]["source"]) == (
        "cpu",
        "real",
        "2.2.1",
        "pypi",
    )
    first = row["transitions"][0]
    assert (first["previous"], first["undecided_between"], first["previous_build"]["id"]) == ("2.2.0", [], "2.2.0")
    assert "2.0.0" not in verdicts(row)


def test_an_answered_question_runs_nothing_and_an_edited_script_or_input_runs_again(world):
    name = world.script('assert not torch.at(open("bad.txt").read())')
    (world.folder / "bad.txt").write_text("2.2.1")
    first = world.run("bisect", name, "--json")
    requests = len(world.index.requests)
    again = world.run("bisect", name, "--json")
    assert again.stdout == first.stdout
    assert "running" in first.stderr
    assert "running" not in again.stderr
    assert len(world.index.requests) == requests
    (world.folder / "bad.txt").write_text("2.5.0")
    assert edges(world.row("bisect", name)) == [("introduced", "2.5.0")]
    assert edges(world.row("bisect", world.script(ONE_RELEASE))) == FOUND


def test_releases_skipped_by_versions_are_never_stepped_over_in_silence(world):
    row = world.row("matrix", world.script(ONE_RELEASE), "--versions", "2.1, 2.2.1")
    assert verdicts(row) == {"2.1.0": "pass", "2.2.1": "fail"}
    assert row["transitions"][0]["undecided_between"] == ["2.2.0"]


def test_matrix_runs_the_folder_of_repros_with_their_variants_and_report_renders_it_again(world):
    header = '# /// script\n# [tool.torch-bisect]\n# variants = [{name = "safe", args = ["safe"]}]\n# ///\n'
    world.script(header + 'import sys\nassert sys.argv[1:] or not torch.at("2.2.1")', "repros/one.py")
    world.script('print(torch.at("2.4.0", "2.5.0"))', "repros/two.py")
    rows = world.rows("matrix")
    assert [(row["name"], edges(row)) for row in rows] == [
        ("one", FOUND),
        ("one[safe]", []),
        ("two", [("changed", "2.4.0")]),
    ]
    assert all(tuple(verdicts(row)) == RELEASES for row in rows)
    written = {path: path.read_bytes() for path in (world.folder / "reports").glob("matrix.*")}
    assert world.rows("report") == rows
    assert {path: path.read_bytes() for path in written} == written
    assert [row["name"] for row in world.rows("report", "two")] == ["two"]


def test_run_shows_the_output_as_text_and_passes_arguments_and_variables(world):
    name = world.script('import os, sys\nprint("\\x1b[2J", sys.argv[1:], os.environ["KEY"])\nraise ValueError("no")')
    done = world.run("run", name, "--torch", "2.1", "--env", "KEY=value", "--", "--fast")
    assert "['--fast'] value" in done.stdout
    assert "\x1b" not in done.stdout
    assert done.stdout.endswith("bug with torch 2.1.0 on cpu: fail: ValueError: no\n")


def test_a_variable_given_to_the_script_is_in_no_output_file(world):
    world.run("bisect", world.script("raise ValueError"), "--versions", "2.0.0", "--env", "TOKEN=hunter2")
    written = [path.read_bytes() for path in (world.folder / "reports").glob("matrix.*")]
    assert len(written) == 4
    assert not any(b"hunter2" in content for content in written)


def test_a_cell_says_how_to_repeat_it(world):
    cell = world.row("bisect", world.script(ONE_RELEASE), "--versions", "2.2.1")["cells"][0]
    assert verdicts(world.row(*cell["command"].split()[1:])) == {"2.2.1": "fail"}


def test_check_fails_only_when_a_fixed_bug_is_back(world):
    world.run("matrix", world.script(ONE_RELEASE), "--check", "--from", "2.2")
    back = world.run(
        "matrix", world.script('assert not torch.at("2.2.1", "2.5.0")'), "--check", "--from", "2.2", status=3
    )
    assert "back again: bug" in back.stderr


def test_new_and_minimize_write_new_files_and_never_over_one(world):
    (world.folder / "issue.md").write_text(
        f"It breaks:\n```python\nunused = 1\nfor _ in range(2):\n    {ONE_RELEASE}\n```\n"
    )
    assert "import torch" in world.run("new", "mine", "issue.md").stderr
    world.run("minimize", "mine", "--bad", "2.2.1", "--good", "2.3.0")
    code = [line for line in (world.folder / "mine_min.py").read_text().splitlines() if line and line[0] != "#"]
    assert len(code) == 2
    assert edges(world.row("bisect", "mine_min.py")) == FOUND
    assert "exists" in world.run("new", "mine", "mine_min.py", status=2).stderr


def test_extra_packages_and_a_folder_of_wheels(own_world):
    own_world.index.add("helper", "1.2")
    for version in "2.0.0", "2.1.0":
        wheels.torch_wheel(own_world.folder / "wheels", version, TORCH)
    name = own_world.script('import helper\nassert torch.at("2.0.0"), helper.__name__')
    row = own_world.row("bisect", name, "--with", "helper", "--find-links", "wheels")
    assert [(cell["build"]["source"], cell["signature"]) for cell in row["cells"]] == [
        ("folder", None),
        ("folder", "AssertionError: helper"),
    ]


def test_full_does_not_reuse_what_thin_environments_showed(world):
    arguments = "bisect", world.script(ONE_RELEASE), "--versions", "2.0.1"
    world.run(*arguments)
    assert "running" in world.run(*arguments, "--full").stderr
    assert '"full"' in (world.folder / "reports/matrix.json").read_text()


def test_cache_lists_and_clears(own_world):
    publish(own_world.index, RELEASES[:2])
    own_world.run("matrix", own_world.script("pass"))
    assert "2.0.1" in own_world.run("cache", "list").stdout
    left = own_world.run("cache", "clear", "2.0.1").stdout
    assert "2.0.1" not in left
    assert "2.0.0" in left


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["bisct"], "Did you mean bisect?"),
        (["bisect", "max_pol2d"], "max_pool2d"),
        (["bisect", "bug.py", "--verions", "2.0"], "Did you mean --versions?"),
        (["bisect", "bug.py", "--bad", "2.1.7"], "Did you mean 2.1.0 or 2.2.0?"),
        (["bisect", "bug.py", "--from", "2.4", "--to", "2.1"], "No build is left"),
        (["bisect", "bug.py", "--from", "2.4", "--bad", "2.1"], "lies outside"),
        (["bisect", "bug.py", "--expect", "("], "expect"),
        (["bisect", "bug.py", "--slower-than", "nan"], "above 1"),
        (["bisect", "bug.py", "--device", "cuda"], "needs an NVIDIA GPU"),
        (["report"], "Nothing is stored"),
    ],
)
def test_a_mistake_gets_advice(world, arguments, advice):
    world.script("pass")
    done = world.run(*arguments, status=2)
    assert advice in done.stderr
    assert "Traceback" not in done.stderr


def test_a_script_that_is_broken_everywhere_is_said_to_be(world):
    done = world.run("bisect", world.script("torch.onez(2)"), status=2)
    assert "The script itself is broken: AttributeError" in done.stdout


def test_progress_on_a_terminal(world):
    ours, theirs = pty.openpty()
    process = world.start("run", world.script("pass"), "--torch", "2.0.0", stderr=theirs)
    assert process.communicate()[0].endswith("pass\n")
    assert b"2.0.0" in os.read(ours, 65536)


def test_the_python_api(world, monkeypatch):
    monkeypatch.setenv("TORCH_BISECT_CACHE", str(world.cache))
    where = {"out": world.folder / "out", "index_url": world.index.url}
    path = world.folder / world.script(ONE_RELEASE)
    result = harness.bisect(path, bad="2.2.1", **where)
    assert [(t.kind, t.version) for t in result.transitions] == FOUND
    [row] = harness.matrix([path], versions=["2.2.1"], **where)
    assert (row.status, row.cells[0].verdict, row.cells[0].build.id) == ("always", "fail", "2.2.1")
    with pytest.raises(harness.TorchBisectError):
        harness.bisect("no_such_repro", **where)


def test_nox_lists_every_command_and_release_with_no_network(own_world):
    listing = own_world.run("-f", str(ROOT / "noxfile.py"), "-l", program=(sys.executable, "-m", "nox")).stdout
    assert [line.split()[1] for line in listing.splitlines() if line.startswith("* ")] == ["lint", "tests"]
    assert "- bisect " in listing
    assert "- torch(1.4.0) " in listing
    assert own_world.index.requests == []


def test_the_harness_never_imports_torch_or_dask():
    program = "import sys, harness.cli.main, harness.api; print({'torch', 'distributed', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "set()\n"


def test_minimize_resumes_from_the_runs_that_it_made(world):
    name = world.script(f"unused = 1\n{ONE_RELEASE}")
    command = "minimize", name, "--bad", "2.2.1", "--good", "2.3.0", "--output"
    assert "importing torch" in world.run(*command, "first.py").stderr
    assert "importing torch" not in world.run(*command, "second.py").stderr
    assert (world.folder / "second.py").read_text() == (world.folder / "first.py").read_text()


def minimized(world, script):
    world.run("minimize", world.script(script), "--bad", "2.2.1", "--good", "2.3.0")
    return (world.folder / "bug_min.py").read_text()


def test_minimize_keeps_the_seed_of_a_script_that_draws_numbers(own_world):
    publish(own_world.index, ("2.2.1", "2.3.0"), "def manual_seed(seed): pass\ndef rand(): return 0.5\n")
    short = minimized(own_world, 'print(1)\ntorch.manual_seed(3)\nassert not (torch.rand() and torch.at("2.2.1"))')
    assert "torch.manual_seed(3)" in short and "print" not in short


def test_minimize_keeps_what_only_a_plain_run_needs(world):
    """A fork has our hash seed, 0, whether or not the script sets it."""
    script = """
        import os
        print(1)
        os.environ["PYTHONHASHSEED"] = "0"
        assert not (os.environ["PYTHONHASHSEED"] == "0" and torch.at("2.2.1"))
    """
    short = minimized(world, script)
    assert "os.environ['PYTHONHASHSEED'] = '0'" in short and "print" not in short


def test_an_ascii_terminal_gets_escapes_and_json_stays_json(world):
    world.env["PYTHONIOENCODING"] = "ascii"
    script = world.script("raise ValueError('\u00e9 \U0001f525')")
    assert "ValueError: \\xe9" in world.run("bisect", script, "--versions", "2.0.0").stdout
    assert world.row("report")["cells"][0]["signature"] == "ValueError: \u00e9 \U0001f525"


def test_the_cache_is_listed_by_release_with_its_shared_packages_as_one_line(own_world):
    publish(own_world.index, ("2.9.0", "2.10.0"))
    own_world.run("matrix", own_world.script("pass"))
    lines = own_world.run("cache", "list").stdout.splitlines()
    assert [line.split()[:2] for line in lines[:-1]] == [["2.9.0", "thin"], ["2.10.0", "thin"], ["shared", "packages"]]


def test_the_comments_command_works_from_its_script_and_a_secret_variable_is_hidden(world):
    script = world.script("""
        # /// script
        # dependencies = ["helper<2"]
        # [tool.torch-bisect]
        # expect = "late"
        # args = ["-x"]
        # ///
        import helper, os, sys
        print(os.environ.get("LOGIN"))
        assert sys.argv[1] and not torch.at("2.0.0"), "early"
        assert not torch.at("2.2.1"), "late"
    """)
    first = world.row("bisect", script, "--env", "LOGIN=a1b2c3d4e5f6a7b8c9")
    comment = (world.folder / "reports/matrix.md").read_text()
    assert "a1b2c3" not in comment and "<secret>" in comment and "helper 1.2" in comment
    (world.folder / "repro.py").write_text(re.search(r"(?s)```python\n(.*?)```", comment)[1])
    world.env["LOGIN"] = "mine"
    again = world.row(*shlex.split(re.search(r"and run `torch-bisect (.*)`", comment)[1].replace(" -- ", " --arg=")))
    assert edges(again) == edges(first) == [("introduced", "2.2.1"), ("fixed", "2.3.0")]
