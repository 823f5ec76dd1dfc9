"""Symbols, launches, the compiler's stages and commits."""

import json

import pytest

from harness.cause import commits, launches, stages
from harness.cause.names import source_name
from harness.values.observation import Event, Outcome


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN2at6native6divideEi.cold", "at::native::divide"),
        ("_ZNK2at6Tensor3addERKS0_", "at::Tensor::add"),
        ("_ZN2at6native4AVX23sumIfEEvPT_", "at::native::sum"),
        (
            "_ZZN2at6native12_GLOBAL__N_110mul_kernelERNS_18TensorIteratorBaseEENKUlvE_clEv.isra.0",
            "at::native::mul_kernel",
        ),
        ("_ZN2at12parallel_forIZNS_6native4poolEiEUlllE_EEvlllRKT_._omp_fn.0", "at::native::pool"),
        ("_ZN2at6native12_GLOBAL__N_16brokenI?", "at::native::broken"),
        ("THFloatTensor_fmod", "THFloatTensor_fmod"),
    ],
)
def test_a_symbol_is_named_after_the_function_whose_code_it_holds(symbol, name):
    assert source_name(symbol) == name


@pytest.mark.parametrize(
    ("launched", "words"),
    [
        ("small\tpool_nhwc", "good launches it with small."),
        ("big\tpool_nhwc", "good launches it in the same shape."),
        ("small\tpool_nchw", "good launches pool_nchw with small."),
        ("small\tfill", "good launches no such kernel."),
    ],
)
def test_a_refused_launch_is_compared_with_the_other_sides(launched, words):
    bad, good = (Outcome(probed={"launches": log.encode()}) for log in ("any\tfill\nbig\tpool_nhwc\n", launched))
    kernel = launches.kernel_of(Event("finding", "launch", "it is refused", "pool_nhwc"), ("bad", bad), ("good", good))
    assert (kernel.name, kernel.evidence) == ("pool_nhwc", f"On bad, it is refused: big. {words}")


def compiler(fails):
    uses = [["post_grad_passes", "fuse"], *(["lowerings", name] for name in ("ones", "cumsum", "add"))]
    outcome = Outcome(probed={"stage": "\n".join(map(json.dumps, uses)).encode()})
    return lambda probe: ("unchanged" if fails(**json.loads(probe.files["settings.json"])) else "flipped", outcome)


def test_the_stage_is_the_first_backend_to_fail_and_the_first_use_of_a_subsystem_that_it_takes():
    def fails(backend, subsystem, max):
        return backend == "inductor" and (subsystem != "lowerings" or max >= 1)

    assert stages.stage_of(compiler(fails)) == "inductor, in its lowerings: cumsum"
    assert stages.stage_of(compiler(lambda backend, **_: backend is not None)) == "dynamo"


def test_a_failure_that_needs_no_compiler_has_no_stage():
    assert stages.stage_of(compiler(lambda **_: True)) is None


def test_a_cherry_pick_names_the_original_pull_request():
    body = "Pull Request resolved: https://github.com/a/b/pull/12\n\n(cherry picked from commit abcdef1234)"
    picked, plain = commits.commits_in(f"aa\x1fFix it (#99)\x1f{body}\x1e\nbb\x1fFix #3\x1f\x1e\n")
    assert (picked.pull_request, picked.remark) == (12, "cherry-picked from abcdef1234")
    assert (plain.hash, plain.pull_request) == ("bb", None)
