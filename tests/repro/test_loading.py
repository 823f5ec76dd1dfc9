import ast
import io
import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from harness import paths
from harness.errors import SetupError, UsageError
from harness.repro import library, load, rows, with_header

URL = "https://github.com/pytorch/pytorch/issues/"
ISSUES = {
    "1": {"title": 'A "bug"', "body": "It fails:\r\n```python\r\ntorch.ones(1)  # \x1b[2K\r\n```\r\n"},
    "comments/7": {"body": "```\nprint(7)\n```"},
    "2": {"title": "Empty", "body": None},
}


@pytest.fixture
def github(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            resource = self.path.removeprefix("/api/repos/pytorch/pytorch/issues/")
            self.send_response(200 if resource in ISSUES else int(resource))
            self.send_header("Location", "/api/repos/pytorch/pytorch/issues/1")
            self.end_headers()
            self.wfile.write(json.dumps(ISSUES.get(resource, "something else")).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("GITHUB_API_URL", f"http://127.0.0.1:{server.server_port}/api/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("GITHUB_TOKEN", raising=False)
        yield
        server.shutdown()


def test_an_issue_is_shown_before_it_is_taken(github, tmp_path):
    shown = []
    repro = load(URL + "1?x=y", base=tmp_path, confirm=lambda code: shown.append(code) or True)
    assert (repro.name, repro.header.title, repro.header.links) == ("pytorch-1", 'A "bug"', (URL + "1",))
    assert shown == [with_header(repro).replace("\x1b", "\\x1b")]
    assert "import torch\ntorch.ones(1)" in shown[0]


@pytest.mark.parametrize("confirm", [None, lambda code: False])
def test_an_issue_is_not_taken_without_a_yes(github, tmp_path, confirm):
    with pytest.raises(UsageError, match="not confirmed"):
        load(URL + "1", base=tmp_path, confirm=confirm)


@pytest.mark.parametrize(("address", "code"), [("1#issuecomment-7", "print(7)"), ("301", "torch.ones(1)")])
def test_comments_and_transferred_issues(github, tmp_path, address, code):
    assert code in load(URL + address, base=tmp_path, confirm=bool).script


@pytest.mark.parametrize(
    ("url", "error", "message"),
    [
        (URL + "2", UsageError, "no Python code"),
        (URL + "404", UsageError, "does not exist"),
        (URL + "403", SetupError, "GITHUB_TOKEN"),
        (URL + "200", SetupError, "could not fetch"),
        (URL, UsageError, "not the address of a GitHub issue"),
    ],
)
def test_an_issue_that_cannot_be_had(github, tmp_path, url, error, message):
    with pytest.raises(error, match=message):
        load(url, base=tmp_path, confirm=bool)


def test_standard_input(tmp_path, monkeypatch):
    (tmp_path / "a.pt").write_text("")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"```\r\nopen('a.pt')\r\n```\r\n")))
    repro = load("-", base=tmp_path)
    assert (repro.name, repro.script, repro.files) == ("stdin", "\nopen('a.pt')\n", {"a.pt": b""})


def test_a_library_of_ones_own_comes_first(tmp_path):
    files = {"max_pool2d.py": "import shared", "shared.py": "x = 1", "b.md": "```\nx = 1\n```", "README.md": "Hello"}
    (tmp_path / "repros").mkdir()
    for name, text in files.items():
        (tmp_path / "repros" / name).write_text(text)
    assert [repro.name for repro in library(tmp_path)] == ["b", "max_pool2d"]
    assert load("max_pool2d", base=tmp_path).script == "import shared\n"
    assert load("repros/max_pool2d.py", base=tmp_path).target == "max_pool2d"
    assert load("conv_transpose3d", base=tmp_path).header.fidelity == "real"


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("maxpool2d", "did you mean 'max_pool2d'"),
        ("mine/bug", "did you mean 'mine/bug.py'"),
        ("mine", "has no tests for pytest"),
        ("", "no file or repro"),
        ("x" * 300, "no file or repro"),
    ],
)
def test_a_target_that_is_not_there(tmp_path, target, message):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/bug.py").write_text("")
    with pytest.raises(UsageError, match=message):
        load(target, base=tmp_path)


def test_a_name_cannot_be_a_path(tmp_path):
    with pytest.raises(UsageError, match="can't name a repro"):
        load("max_pool2d", base=tmp_path, name="../a")


def test_shipped_repros_are_standalone_and_described(tmp_path):
    shipped = library(tmp_path)
    assert len(shipped) >= 30
    for repro in shipped:
        assert repro.script == (paths.shipped_repros() / f"{repro.name}.py").read_text()
        assert (repro.changes, repro.files, repro.min_python) == ((), {}, None), repro.name
        assert set(repro.dependencies) <= {"numpy"}
        assert repro.header.title
        assert repro.header.links or repro.header.note
        ast.parse(repro.script, feature_version=(3, 6))
    labels = [row.label for row in rows(load("max_pool2d", base=tmp_path))]
    assert labels == ["max_pool2d", "max_pool2d[contiguous]", "max_pool2d[cpu]"]


def test_a_plain_script_loads_no_heavy_library(tmp_path):
    code = "import sys, pathlib, harness.repro as r; r.load('max_pool2d', base=pathlib.Path()); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"httpx", "markdown_it", "torch"} & set(result.stdout.split())
