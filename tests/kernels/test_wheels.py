"""The kernels of real builds, against the same builds' CPU code."""

import ast
import contextlib
import json
import shutil
from pathlib import Path

import pytest

from harness import catalog, paths, repro
from harness.devices.cuda import Cuda, find_gpus
from harness.devices.simulated import Simulated
from harness.errors import UnfitError
from harness.progress import Progress
from harness.running.runner import Job, Runner

pytestmark = pytest.mark.real
exhaustive = pytest.mark.exhaustive

OPERATORS = (Path(__file__).parent / "inside" / "operators.py").read_text()
TABLES = [node.value for node in ast.parse(OPERATORS).body if isinstance(getattr(node, "value", None), ast.Dict)]
NAMES = [key.value for table in TABLES for key in table.keys]
HANDFUL = ("mul", "softmax", "grid_sample", "long_sort", "half_index_add")
TOLERANCE = 1e-5
NEW = "conda-forge/2.5.1"
OFFICIAL = ["1.0.0", "1.0.1", "1.1.0", "1.2.0", "1.3.0", "1.3.1", "1.4.0", "1.5.0", "1.5.1"]
FIXED = ["conda-forge/1.6.0", NEW]


def on(*builds):
    """Only 1.4.0 is part of the default run."""
    cases = [pytest.param(build, marks=() if build == "1.4.0" else exhaustive) for build in builds]
    return pytest.mark.parametrize("build", cases, scope="module")


@contextlib.contextmanager
def leased(environments, name, kind):
    selection = catalog.Selection(sources=("conda-forge",) if "/" in name else ("pypi",))
    build = catalog.find(catalog.load(selection, Progress()).builds, name)
    with environments.lease(build, kind, ptx=True) as environment:
        yield environment


@pytest.fixture(scope="module")
def simulated():
    return Simulated("kernels", paths.cache_dir(), Progress())


@pytest.fixture(scope="module")
def run(real_environments, simulated, build):
    with (
        leased(real_environments, build, simulated.kind) as environment,
        Runner(environment, simulated.prepare(environment)) as runner,
    ):
        simulated.check_smoke(runner.run(Job(simulated.smoke_test)))
        yield lambda script, *args, **more: simulated.interpret(runner.run(Job(script, args=args, **more)))


def assert_clean(outcome):
    assert (outcome.code, outcome.events) == (0, ()), outcome.stderr


def shipped(run, name, variant=None):
    [row] = [row for row in repro.rows(repro.load(name, base=Path())) if row.variant == variant]
    return run(row.script, *row.header.args)


@on("1.4.0", NEW)
@pytest.mark.parametrize("name", [pytest.param(name, marks=() if name in HANDFUL else exhaustive) for name in NAMES])
def test_an_operator_agrees_with_the_cpu(run, name):
    outcome = run(OPERATORS, name)
    assert_clean(outcome)
    assert all(difference <= TOLERANCE for difference in json.loads(outcome.stdout)[name]), outcome.stdout


@on(*OFFICIAL, *FIXED)
def test_grid_sample_faults_until_its_fix(run, build):
    outcome = shipped(run, "grid_sample")
    if build in FIXED:
        assert_clean(outcome)
    else:
        [finding] = outcome.events
        assert (finding.text, finding.kernel) == ("out-of-bounds read of 4 bytes", "at::native::grid_sampler_3d_kernel")
        assert "an illegal memory access was encountered" in outcome.raised.message
    assert_clean(shipped(run, "grid_sample", "nearest"))


@on("1.4.0", *FIXED)
def test_max_unpool3d_writes_before_its_output(run, build):
    outcome = shipped(run, "max_unpool3d")
    if build in FIXED:
        assert_clean(outcome)
    else:
        assert outcome.raised.message == "max_unpooling3d_forward_kernel failed with error code 0"
        assert outcome.events[0].detail.endswith("4 bytes before a tensor of 4096 bytes")
    assert_clean(shipped(run, "max_unpool3d", "no-nan"))


@on(*OFFICIAL, *FIXED)
@pytest.mark.parametrize("variant", [None, "linear"])
def test_upsample1d_equals_the_cpu(run, variant):
    assert_clean(shipped(run, "upsample1d", variant))


OVERRUN = """
import sys, torch
tensors = [torch.ones(128).cuda() for _ in range(3)]  # of 512 bytes, which the allocator would lay end to end
class Beyond:
    address = tensors[1].data_ptr() + int(sys.argv[1])
    __cuda_array_interface__ = dict(shape=(1,), typestr="<f4", strides=(4,), data=(address, False), version=2)
print(torch.as_tensor(Beyond(), device="cuda").neg().item())
"""


@on("1.4.0", *FIXED)
@pytest.mark.parametrize(("offset", "where"), [(-4, "4 bytes before"), (512, "0 bytes after"), (508, None)])
def test_bounds_are_those_of_the_tensor(run, offset, where):
    outcome = run(OVERRUN, str(offset))
    if where:
        assert outcome.events[0].detail.endswith(f"{where} a tensor of 512 bytes")
    else:
        assert (outcome.stdout, outcome.events) == ("-1.0\n", ())


@on(*FIXED)
def test_scratch_memory_is_in_bounds(run):
    raw = OVERRUN.replace("tensors[1].data_ptr()", "torch.cuda.caching_allocator_alloc(100)")
    assert_clean(run(raw, "96"))


@on("1.4.0", NEW)
def test_a_label_out_of_range_trips_the_kernels_assert(run):
    outcome = run("import torch\ntorch.nn.NLLLoss()(torch.rand(1, 3).cuda(), torch.tensor([3]).cuda()).item()")
    assert "device-side assert triggered" in outcome.raised.message
    assert "Assertion `t >= 0 && t < n_classes` failed" in outcome.stderr
    assert [event.kind for event in outcome.events] == ["assert"]


@on("1.4.0", NEW)
def test_the_allocators_statistics_are_doubted(run):
    outcome = run("import torch\nx = torch.empty(9).cuda()\ntorch.cuda.memory_allocated()")
    assert [(event.event, event.kind) for event in outcome.events] == [("doubt", "function")]


@on("1.4.0")
def test_slow_emulation_is_a_skip_and_not_a_hang(run):
    outcome = run("import torch\nx = torch.ones(1 << 20).cuda()\nfor _ in range(500): x.neg_()", timeout=1)
    assert (outcome.limit, [(event.event, event.kind) for event in outcome.events]) == (None, [("skipped", "work")])


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")
def test_the_translator_works_in_the_sandbox(real_environments, tmp_path):
    device = Simulated("kernels", tmp_path, Progress())
    with (
        leased(real_environments, "1.4.0", device.kind) as environment,
        Runner(environment, device.prepare(environment), sandboxed=True) as runner,
    ):
        device.check_smoke(runner.run(Job(device.smoke_test)))


def test_a_wheel_without_ptx_is_unfit(real_environments, simulated):
    with leased(real_environments, "2.5.1", simulated.kind) as environment, pytest.raises(UnfitError, match="no PTX"):
        simulated.prepare(environment)


@pytest.mark.gpu
@exhaustive
def test_a_real_card_computes_the_same(real_environments, simulated):
    gpu = next(iter(find_gpus()), None) or pytest.skip("nvidia-smi lists no GPU on this machine")
    outputs = []
    for device in (Cuda(gpu), simulated):
        with (
            leased(real_environments, NEW, device.kind) as environment,
            Runner(environment, device.prepare(environment)) as runner,
        ):
            outcome = runner.run(Job(OPERATORS, args=("--values", *HANDFUL), timeout=600))
        assert outcome.code == 0, outcome.stderr
        outputs.append([value for name in HANDFUL for value in json.loads(outcome.stdout)[name]])
    assert outputs[1] == pytest.approx(outputs[0], rel=TOLERANCE, abs=TOLERANCE)
