"""Kinds of report and script that are easy to answer wrongly, each on the official wheels around its change."""

import json
import subprocess
import sys

import pytest

from tests.support.world import edges, verdicts

pytestmark = pytest.mark.real
slow = pytest.mark.exhaustive  # each of the others needs only wheels that the default run fetches anyway


def report(prose, code, after=""):
    return f"{prose}\n\n```python\nimport torch\n{code}\n```\n\n{after}\n"


def case(name, text, versions, *options, marks=slow, **wanted):
    return pytest.param(name, text, ("--versions", versions, *options), wanted, id=name, marks=marks)


SEGFAULT = "```\nSegmentation fault\n```"
DIVIDES = "torch.tensor([7]).div(torch.tensor([2]))"
TIES = "torch.zeros(4).argmax()"
CASES = [
    case(
        "old_error.md",
        report(
            "It dies.",
            "import numpy\nx = torch.tensor(numpy.ones((2, 0)), dtype=torch.half)\ntorch.tensor(5) * x",
            f"{SEGFAULT}\ntorch 2.1.0",
        ),
        "1.0.0,1.8.0,2.1.0,2.1.2,2.16.0",
        edges=[("introduced", "2.1.0"), ("fixed", "2.1.2")],
    ),
    case(
        "removed.md",
        report(
            "Scripting fails.",
            "torch.jit.script(torch.nn.ReLU())",
            "```\nTypeError: ReLU() is not a module, class, method, function, traceback, frame, or code object\n```\n"
            "PyTorch version: 1.1.0",
        ),
        "1.1.0,1.2.0,2.15.0,2.16.0",
        edges=[("fixed", "1.2.0")],
    ),
    case(
        "added_check.md",
        report("This should raise an error, but it is accepted.", "torch.ones(9).as_strided((-2, 2), (1, 1))"),
        "1.11.0,1.12.0",
        edges=[("fixed", "1.12.0")],
    ),
    case(
        "unpickled.md",
        report(
            "No exception is thrown for an unsafe file.",
            "import fractions\ntorch.save(fractions.Fraction(1), 'f')\ntorch.load('f')",
        ),
        "2.5.1,2.6.0",
        edges=[("fixed", "2.6.0")],
    ),
    case(
        "wrong_value.md",
        report(
            "The power is wrong.",
            "print(torch.tensor([3]).pow(torch.tensor([-1])))",
            "```\ntensor([0])\n```\nPyTorch version: 1.4.0",
        ),
        "1.3.1,1.4.0",
        marks=(),
        verdicts={"1.3.1": "fail", "1.4.0": "fail"},
    ),
    case(
        "crash_to_error.md",
        report("It crashes.", "torch.ops.aten._local_scalar_dense(torch.empty(0))", SEGFAULT),
        "2.6.0,2.7.0",
        edges=[("fixed", "2.7.0")],
    ),
    case(
        "contrast.md",
        report(
            "The dimension is not validated here:",
            "torch.empty(0, 3).cummax(5)",
            "In contrast, this raises as expected:\n```python\ntorch.ones(1, 3).cummax(5)\n```",
        ),
        "2.13.0,2.14.0",
        edges=[("fixed", "2.14.0")],
    ),
    case(
        "workaround.md",
        report(
            "It hangs.",
            "import multiprocessing as mp\np = mp.Process(target=print)\np.start()\np.join()",
            "You can avoid it with\n```\nmp.set_start_method('spawn')\n```",
        ),
        "2.5.1",
        marks=(),
        verdicts={"2.5.1": "pass"},
    ),
    case("steps.md", f"1. `import torch`\n2. `print({TIES})`\n", "1.6.0,1.7.0", edges=[("changed", "1.7.0")]),
    case(
        "dollars.md",
        f"The wrong index:\n```\n$ import torch\n$ {TIES}\ntensor(3)\n```\n",
        "1.6.0,1.7.0",
        edges=[("fixed", "1.7.0")],
    ),
    case(
        "quotes.md",
        report("See:", f"assert {TIES}.to(\u201ccpu\u201d) == 0"),
        "1.6.0,1.7.0",
        edges=[("fixed", "1.7.0")],
    ),
    case(
        "warns_twice.py",
        "torch.ones(1).storage()\ntorch.ones(3).storage()",
        "1.13.1,2.0.0,2.0.1",
        edges=[("changed", "2.0.0"), ("changed", "2.0.1")],
    ),
    case("alias.py", "torch.from_numpy(np.ones(1, dtype=np.int))", "1.13.1,2.0.0", owner="numpy"),
    case("ragged.py", "torch.ones(len(np.array([[1], [1, 2]])))", "1.13.1,2.0.0", owner="numpy"),
    case("repr.py", "print((torch.ones(1).numpy()[0],))", "2.2.2,2.3.0", owner="numpy"),
    case("sample.py", "torch.tensor(random.sample({4, 5}, 1))", "1.13.1,2.0.0", owner="python"),
    case("vision.py", "import torchvision.transforms.functional_pil", "2.1.2,2.2.0", owner="torchvision"),
    case(
        "bytes.py",
        "[batch] = DataLoader([b'xy', b'z'], batch_size=2, num_workers=1)\nassert list(batch) == [b'xy', b'z']",
        "1.13.1,2.0.0",
        edges=[("introduced", "2.0.0")],
        owner="torch",
    ),
    case(
        "port.py",
        "dist.init_process_group('gloo', init_method='tcp://127.0.0.1:29581', rank=0, world_size=1)\ndist.barrier()",
        "2.5.0,2.5.1",
        "--all",
        "--timeout=20",
        verdicts={"2.5.0": "pass", "2.5.1": "pass"},
    ),
    case(
        "path.py",
        "x = torch.rand(900, 900)\ntorch.save(x, 'SHARED/x')\nassert torch.load('SHARED/x').equal(x)",
        "1.4.0,1.5.0",
        marks=(),
        verdicts={"1.4.0": "pass", "1.5.0": "pass"},
    ),
    case("folder.py", f"print(tempfile.mkdtemp(), {DIVIDES})", "1.4.0,1.7.0", edges=[("changed", "1.7.0")]),
    case(
        "time.py", f"print({DIVIDES}.item())\nprint(time.process_time())", "1.4.0,1.7.0", edges=[("changed", "1.7.0")]
    ),
    case(
        "narrow_vectors.md",
        report("Wrong.", "print(torch.full((8,), complex('-inf')).sigmoid().isnan().any())  # tensor(True)"),
        "2.0.1,2.1.0,2.6.0,2.7.0",
        edges=[("fixed", "2.7.0")],
    ),
    case("only_time.py", "torch.ones(1)\nprint(time.time() % 1)", "1.4.0,1.5.0", marks=(), edges=[]),
    case("log.py", f"logging.error({DIVIDES})", "1.4.0,1.7.0", edges=[("changed", "1.7.0")]),
    case(
        "thread.py",
        f"threading.Thread(target=lambda: {DIVIDES}).start()",
        "1.4.0,1.6.0,1.7.0",
        edges=[("introduced", "1.6.0"), ("fixed", "1.7.0")],
    ),
    case(
        "memory.py",
        "import resource\nfrom torch.nn.attention import SDPBackend, sdpa_kernel\n"
        "x = torch.ones(8, 1, 2048, 4, dtype=torch.bfloat16)\nstart = resource.getrusage(0).ru_maxrss\n"
        "with sdpa_kernel(SDPBackend.MATH):\n    F.scaled_dot_product_attention(x, x, x)\n"
        "print(resource.getrusage(0).ru_maxrss - start, 'kB')",
        "2.4.0,2.4.1,2.5.0",
        edges=[("changed", "2.5.0")],
    ),
    case(
        "set_order.py",
        "torch.ones(1)\nassert next(iter({'a', 'b'})) == 'a'",
        "1.4.0,1.5.0",
        verdicts={"1.4.0": "flaky", "1.5.0": "flaky"},
    ),
    case(
        "method.md",
        report("Odd.", "def test_sum(self):\n    self.assertEqual(torch.ones(2).sum(), torch.tensor(2.0))"),
        "1.5.0,1.6.0",
        verdicts={"1.5.0": "pass", "1.6.0": "pass"},
    ),
    case(
        "table.py",
        "import torch.fx\ntorch.fx.symbolic_trace(torch.nn.ReLU()).graph.print_tabular()",
        "1.8.0,2.0.1",
        verdicts={"1.8.0": "pass", "2.0.1": "pass"},
    ),
    case("unimported.py", "torch.mps.manual_seed", "2.0.1,2.1.0", verdicts={"2.0.1": "unsupported", "2.1.0": "pass"}),
    case(
        "sympy_moves.py",
        "import sympy\nassert sympy.floor(2.5) == 2 and torch.__version__ < '2.7'",
        "2.6.0,2.7.0",
        owner="torch",
    ),
    case("thirteen.py", "print(float(torch.tensor(13)))", "2.10.0,2.11.0", edges=[]),
    case(
        "export.py",
        "torch.onnx.export(nn.ReLU(), (torch.ones(2),), 'relu.onnx')",
        "2.8.0,2.9.0",
        verdicts={"2.8.0": "pass", "2.9.0": "pass"},
    ),
    case(
        "kernels.py",
        "assert (torch.ones(3).cuda() * 3).sum() == 9",
        "2.5.1",
        "--device=simulated",
        verdicts={"2.5.1": "pass"},
    ),
    case(
        "second_gpu.py",
        "assert torch.cuda.device_count() > 1",
        "1.4.0",
        "--device=simulated",
        marks=(),
        verdicts={"1.4.0": "inconclusive"},
    ),
]


def bisected(folder, name, *options):
    command = [sys.executable, "-m", "harness", "bisect", name, *options, "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    [row] = json.loads(done.stdout)["repros"]
    return row


@pytest.mark.parametrize(("name", "text", "options", "wanted"), CASES)
def test_the_answer(tmp_path, name, text, options, wanted):
    (tmp_path / name).write_text(text.replace("SHARED", str(tmp_path)))
    row = bisected(tmp_path, name, *options)
    owners = {transition["owner"] for transition in row["transitions"]}
    found = {"edges": edges(row), "verdicts": verdicts(row), "owner": owners.pop() if len(owners) == 1 else owners}
    assert {key: found[key] for key in wanted} == wanted, row["answer"]


@pytest.mark.parametrize(("error", "is_rounding"), [(1e-7, True), (0.1, False)])
def test_a_failed_exact_check_is_told_from_a_wrong_result(tmp_path, error, is_rounding):
    code = f"a = torch.tensor([0.3])\nb = a + {error} * torch.__version__.startswith('1.4')"
    (tmp_path / "exact.py").write_text(f"import torch\n{code}\nassert torch.equal(a, b) and a.equal(b) and a == b\n")
    said = bisected(tmp_path, "exact.py", "--versions", "1.4.0,1.5.0")["answer"]
    assert ("fixed in 1.5.0" in said, "one of rounding" in said) == (not is_rounding, is_rounding)


@pytest.mark.parametrize(
    ("code", "versions", "doubted"),
    [
        (
            "x = torch.rand(30, 2)\nprint(x.new(2).normal_(), torch.cdist(x, x).trace() > 0)",
            "1.3.1,1.4.0",
            False,
        ),
        ("torch.manual_seed(3)\nprint(torch.rand(2), torch.zeros(4).argmax())", "1.6.0,1.7.0", False),
        ("print(torch.ones(40).bernoulli_(0.5), torch.zeros(4).argmax())", "1.6.0,1.7.0", True),
        ("print(torch.randint(3_000_000_000, (4,)))", "2.6.0,2.7.0", True),
    ],
)
@slow
def test_another_random_stream_is_told_from_another_result(tmp_path, code, versions, doubted):
    (tmp_path / "draws.py").write_text(f"import torch\n{code}\n")
    said = bisected(tmp_path, "draws.py", "--versions", versions)["answer"]
    assert "The output changed" in said
    assert ("another random stream" in said) == doubted


def test_a_quoted_docstring_is_read_from_the_wheels(tmp_path):
    quoted = "> Returns a tensor where each row contains num_samples indices sampled from the multinomial probability"
    text = report(f"# Docs of torch.multinomial are unclear\n\n{quoted}", "torch.multinomial(torch.ones(2), 1)")
    (tmp_path / "docs.md").write_text(text)
    said = bisected(tmp_path, "docs.md", "--versions", "1.4.0,1.5.0")["answer"]
    assert "from the docstring of torch.multinomial is unchanged on 1.4.0 to 1.5.0" in said


@slow
def test_functorch_is_installed_beside_the_releases_that_lack_it_and_a_misfit_is_no_failure(tmp_path):
    (tmp_path / "maps.py").write_text("import torch, functorch\nfunctorch.vmap(torch.sin)(torch.ones(2))\n")
    row = bisected(tmp_path, "maps.py", "--versions", "1.11.0,1.12.0,1.12.1,1.13.0", "--all")
    assert list(verdicts(row).values()) == ["pass", "inconclusive", "pass", "pass"]
