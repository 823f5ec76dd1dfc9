"""Reports whose words are about another device than their code uses."""

import pytest

from tests.support.markdown import fenced

CODE = 'import torch\nx = torch.ones(2, device="cuda:0")\nprint(x.f())\nprint(torch.ones(2).cuda().f())'


@pytest.mark.parametrize(
    ("words", "is_moved"),
    [
        ("# Incorrect sums on CPU", True),
        ("# Odd sums\n\nIt reproduces on both CPU and CUDA.", True),
        ("# Incorrect sums on CUDA", False),
        ("# Sums are fine on CPU", False),
        ("# Wrong on the GPU, unlike on CPU", False),
        ("# Wrong sums\n\nThe results differ on CPU and CUDA, which is wrong.", False),
        ("# Wrong sums\n\nIt works on CPU and CUDA.", False),
    ],
)
def test_the_cpu_takes_the_gpus_place_only_where_the_words_blame_it(take, words, is_moved):
    repro = take(words + "\n" + fenced(CODE), "issue.md")
    assert ("cuda" not in repro.script) == is_moved
    assert any("--device cuda follows it" in caveat for caveat in repro.caveats) == is_moved


@pytest.mark.parametrize(
    "more", ["assert x.f() == 2", "print(torch.allclose(x, torch.ones(2)))", "torch.cuda.synchronize()"]
)
def test_a_script_that_compares_or_needs_its_gpu_keeps_it(take, more):
    assert "cuda:0" in take("# Incorrect sums on CPU\n" + fenced(f"{CODE}\n{more}"), "issue.md").script


def test_a_user_who_asks_for_the_gpu_gets_it(take):
    assert "cuda:0" in take("# Incorrect sums on CPU\n" + fenced(CODE), "issue.md", keep_gpu=True).script


@pytest.mark.parametrize(
    ("pasted", "followed"),
    [
        ("tensor([1.,\n        2.], device='cuda:0')\ntensor([3., 4.])", "tensor([3., 4.])"),
        ("tensor([1., 2.], device='cuda:0')", "tensor([1., 2.])"),
    ],
)
def test_the_values_followed_are_the_cpus_where_any_were_pasted(take, pasted, followed):
    text = "# Wrong sums on CPU and CUDA\n" + fenced(CODE) + "Output:" + fenced(pasted)
    assert take(text, "issue.md").header.symptom.text == followed


@pytest.mark.parametrize(
    ("title", "named"),
    [("Sums differ on CPU and GPU", "(GPU)"), ("[MPS] Odd sums", "(MPS)"), ("Wrong sums on CPU and GPU", None)],
)
def test_a_device_that_only_the_title_names_is_said_not_to_have_run(take, title, named):
    caveats = take(f"# {title}\n" + fenced("print(torch.ones(2).f())"), "issue.md").caveats
    assert [named in caveat for caveat in caveats] == [True] * bool(named)
