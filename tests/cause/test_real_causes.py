"""Known causes, on the official wheels either side of each."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.world import ROOT

pytestmark = pytest.mark.real
slow = pytest.mark.exhaustive

ADAMW = """
frozen, trained = torch.ones(3, requires_grad=True), torch.ones(3, requires_grad=True)
trained.sum().backward()
torch.optim.AdamW([{"params": [frozen]}, {"params": [trained]}]).step()
"""
ATTENTION = """
attention, x = nn.MultiheadAttention(8, 2, bias=False, batch_first=True).eval(), torch.ones(2, 3, 8)
with torch.no_grad():
    attention(x, x, x)
"""
HOOK = """
layer, x = nn.Linear(3, 2), torch.ones(1, 3, requires_grad=True)
layer.register_full_backward_pre_hook(lambda module, grads: (grads[0] * 0,))
layer(x).sum().backward()
assert not x.grad.any()
"""
SPARSE = """
module = nn.Module()
module.edges = nn.Parameter(torch.eye(3).to_sparse())
module.load_state_dict(module.state_dict())
"""
WORKERS = "assert list(next(iter(torch.utils.data.DataLoader([b'a', b'b'], 2, num_workers=1)))) == [b'a', b'b']"
REFUSES = "try:\n    {}\nexcept RuntimeError:\n    pass\nelse:\n    assert False"
FOREACH = REFUSES.format("torch.ops.aten._foreach_add([torch.ones(2) for _ in range(4)], [torch.ones(2)])")
GROUPS = REFUSES.format(
    "F.conv_transpose3d(torch.ones(1, 2, 3, 3, 3), torch.ones(2, 2, 1, 1, 1), torch.ones(2), groups=0)"
)
HALF = "import numpy\ntorch.ones(1).half() * torch.tensor(numpy.zeros(0, dtype='float16'))"
COSINE = "assert F.cosine_similarity(torch.ones(2, 4), torch.ones(2, 1)).max() < 1.001"
UPSAMPLE = """
x = (torch.arange(600) % 2).bfloat16().view(1, 1, -1)
assert torch.equal(F.interpolate(x, size=1199, mode="linear", align_corners=True)[..., ::2], x)
"""
LOSS = """
torch.manual_seed(0)
h, mask = nn.Linear(4, 4)(torch.randn(2, 2, 6, 4)), torch.ones(2, 1, 6, 6, dtype=torch.bool)
mask[0, :, -1] = False
print(F.scaled_dot_product_attention(h, h, h, attn_mask=mask).pow(2).mean().item())
"""
CLAMP = "x = torch.tensor([0.0, 3.0], requires_grad=True)\nx.clamp(0, 6).sum().backward()\nprint(x.grad.tolist())"


def why(folder, script, versions):
    if script != "max_pool2d":
        (folder / "bug.py").write_text(
            f"import torch\nimport torch.nn.functional as F\nfrom torch import nn\n{script}\n"
        )
        script = folder / "bug.py"
    command = [sys.executable, "-m", "harness", "why", script, "--versions", versions, "--json", "--out", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    return json.loads(done.stdout)["repros"][0]["transitions"][0]["cause"]


@pytest.mark.parametrize(
    ("script", "versions", "function"),
    [
        pytest.param(SPARSE, "1.4.0,1.5.0", "Module._load_from_state_dict", id="sparse"),
        pytest.param(ADAMW, "1.7.1,1.8.0", "AdamW.step", id="adamw", marks=slow),
        pytest.param(ATTENTION, "1.11.0,1.12.0", "MultiheadAttention.forward", id="attention", marks=slow),
        pytest.param(HOOK, "2.0.0,2.0.1", "BackwardHook.setup_output_hook", id="hook", marks=slow),
        pytest.param(WORKERS, "2.0.0,2.0.1", "collate", id="workers", marks=slow),
    ],
)
def test_python_code_is_proved(tmp_path, script, versions, function):
    cause = why(tmp_path, script, versions)
    [found] = cause["functions"]
    assert cause["proved"] and function in found["name"]
    assert (tmp_path / cause["graft"]["stopgap"]).exists()


@slow
@pytest.mark.parametrize(
    ("script", "versions", "function"),
    [
        pytest.param(FOREACH, "2.1.0,2.1.1", "_foreach_add_List", id="foreach"),
        pytest.param("import numpy\ntorch.asarray(numpy.array(2.5))", "2.0.0,2.0.1", "asarray", id="asarray"),
        pytest.param(HALF, "2.0.1,2.1.0", "mul_kernel", id="half"),
        pytest.param(COSINE, "2.0.1,2.1.0", "cosine_similarity", id="cosine"),
        pytest.param(GROUPS, "1.12.1,1.13.0", "convolution", id="groups"),
        pytest.param("nn.Linear(4, 4).half()(torch.ones(2, 4).half())", "2.1.2,2.2.0", "addmm_impl_cpu_", id="dtype"),
        pytest.param("max_pool2d", "1.4.0,1.5.0", "max_pool", id="simulated"),
    ],
)
def test_compiled_code_is_ranked(tmp_path, script, versions, function):
    cause = why(tmp_path, script, versions)
    assert not cause["proved"]
    assert any(function in found["name"] for found in cause["functions"][:3])


@slow
@pytest.mark.parametrize(
    ("script", "versions", "operator", "backward"),
    [
        pytest.param(UPSAMPLE, "1.12.1,1.13.0", "upsample_linear1d", False, id="upsample"),
        pytest.param(LOSS, "2.4.1,2.5.0", "scaled_dot_product_attention", False, id="loss"),
        pytest.param(CLAMP, "2.13.0,2.14.0", "clamp", True, id="backward"),
    ],
)
def test_the_operator_is_written_out_as_one_call(tmp_path, script, versions, operator, backward):
    cause = why(tmp_path, script, versions)
    assert (cause["operator"], cause["call"]["backward"]) == (f"aten::{operator}", backward)
    assert len(re.findall(rf"\.{operator}\(", (tmp_path / cause["call"]["script"]).read_text())) == 1
