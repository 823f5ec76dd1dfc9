import pytest
from msgspec.structs import replace

from harness.knowledge.packages import asked_for, shipped_apart
from harness.repro.traits import traits_of
from harness.values.devices import KERNELS
from harness.values.observation import EnvironmentInfo, Event, Outcome
from harness.values.repro import UpstreamReport
from harness.verdicts.failures import failure_of, without_incidentals
from harness.verdicts.readings import wants_cuda
from harness.verdicts.watching import came_back
from tests.support.histories import (
    ERROR,
    FAIL,
    FAULT,
    MISSING,
    NO_PTX,
    PASS,
    REFUSED,
    answer,
    build,
    builds,
    edges,
    raises,
    verdicts,
)

OTHER = raises("ValueError", "something else", line=2)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("<Foo object at 0x7f3a9c> is odd\nsecond line", "<Foo object at 0x…> is odd"),
        ('ASSERT FAILED at "../aten/src/Pool.h":118, please', "ASSERT FAILED at Pool.h, please"),
        ("worker (pid 123) died", "worker (pid N) died"),
        ("got 0.4532 for 100000 items", "got N for N items"),
        ("max_pool2d failed with error code 0", "max_pool2d failed with error code 0"),
    ],
)
def test_a_signature_drops_what_is_incidental(message, expected):
    assert without_incidentals(message) == expected


def test_signals_hangs_and_exit_statuses_have_signatures():
    outcomes = Outcome(-11), Outcome(-9, limit="time"), Outcome(3)
    assert [failure_of(outcome).signature.split(":")[0] for outcome in outcomes] == [
        "signal 11 (SIGSEGV)",
        "hang",
        "exit status 3",
    ]


def test_the_same_bug_reworded_or_subclassed_is_one_failure():
    reworded = raises("AcceleratorError", "other words", bases=["RuntimeError"])
    assert edges(answer([FAIL, reworded])[0]) == []
    assert edges(answer([FAIL, raises("RuntimeError", "boom", line=4)])[0]) == [("changed", "1.1.0")]
    assert edges(answer([FAIL, raises("TypeError", "boom")])[0]) == [("changed", "1.1.0")]


@pytest.mark.parametrize("picked", [{"expect": "bo+m"}, {"header": {"expect": "boom"}}, {"bad": "1.1.1"}])
def test_other_failures_never_count_as_the_one_being_hunted(picked):
    row, _ = answer([PASS, OTHER, FAIL, PASS], **picked)
    assert verdicts(row) == "pass inconclusive fail pass"
    assert row.transitions[0].undecided_between == ("1.1.0",)


@pytest.mark.parametrize(
    "outcome",
    [
        MISSING,
        raises("AttributeError", "'Linear' object has no attribute 'hook'", inside="__getattr__"),
        raises("ImportError", "cannot import name 'func' from 'torch'"),
        raises("TypeError", "__init__() got an unexpected keyword argument 'bias'"),
        raises("RuntimeError", "\"add_cpu\" not implemented for 'Half'", inside="add"),
    ],
)
def test_what_is_missing_is_unsupported_before_the_script_works_and_a_failure_after(outcome):
    assert verdicts(answer([outcome, PASS, outcome])[0]) == "unsupported pass fail"
    assert verdicts(answer([outcome, PASS, outcome], bad="1.1.1")[0]) == "unsupported pass fail"


@pytest.mark.parametrize(
    "outcome",
    [
        raises("AttributeError", "'NoneType' object has no attribute 'device'", inside="forward"),
        raises("AttributeError", "'Linear' object has no attribute 'scale'", inside="forward"),
        raises("TypeError", "attend(): argument 'bias' (position 7) must be Tensor, not NoneType", inside="forward"),
        raises("AssertionError", "not implemented for 'Half'", deliberate=True),
    ],
)
def test_an_error_from_inside_torch_or_from_the_scripts_own_check_is_the_bug(outcome):
    assert verdicts(answer([MISSING, outcome, PASS])[0]) == "unsupported fail pass"


def test_a_missing_function_that_trips_the_scripts_own_check_is_still_unsupported():
    check = raises("AssertionError", deliberate=True)
    tripped = replace(check, raised=replace(check.raised, during=MISSING.raised))
    assert verdicts(answer([tripped, check, PASS])[0]) == "unsupported fail pass"


def test_a_missing_dtype_is_the_bug_when_the_user_says_so():
    half = raises("RuntimeError", "not implemented for 'Half'")
    assert verdicts(answer([half, PASS], expect="Half")[0]) == "fail pass"


def test_an_api_removed_from_a_script_that_never_worked_is_a_change():
    assert verdicts(answer([MISSING, FAIL, MISSING])[0]) == "unsupported fail fail"


@pytest.mark.parametrize(
    "outcome",
    [
        Outcome(-9, limit="memory"),
        Outcome(-9, limit="output"),
        Outcome(-9),
        raises("OSError", "[Errno 28] No space left on device"),
        raises("MemoryError"),
    ],
)
def test_the_machine_running_out_is_not_a_failure(outcome):
    assert verdicts(answer([PASS, outcome])[0]) == "pass inconclusive"


def test_a_trap_in_the_cuda_runtime_means_that_a_script_which_names_cuda_wants_it():
    trapped = Outcome(97, events=(Event("outgrown", "full", "cudaGetDriverEntryPointByVersion"),))
    assert wants_cuda(trapped, traits_of('torch.Generator("cuda")'))
    assert not wants_cuda(trapped, traits_of('torch.ones(1).pin_memory()  # not "cuda"'))


def test_always_never_and_nothing_decided_are_told_apart():
    assert answer([FAIL, FAIL])[0].answer.startswith("It raises RuntimeError on every release tried")
    assert answer([PASS, PASS], script="assert f()")[0].answer.startswith("Never reproduced")
    assert "only an error would have shown" in answer([PASS, PASS])[0].answer
    assert answer([ERROR, ERROR])[0].answer.startswith("No answer")


def simulated(outcomes, kernels=None, **header):
    def truth(run):
        position = builds(len(outcomes)).index(run.build)
        return (kernels or [NO_PTX] * len(outcomes))[position] if run.mode == KERNELS else outcomes[position]

    return answer(truth, columns=builds(len(outcomes)), device="simulated", header=header)[0]


def test_a_clean_launch_check_passes_only_where_it_could_have_seen_the_failure():
    swallowed = replace(PASS, events=(REFUSED,))
    assert verdicts(simulated([PASS, PASS])) == "inconclusive inconclusive"
    assert verdicts(simulated([PASS, PASS], fidelity="launch")) == "pass pass"
    assert verdicts(simulated([PASS, swallowed])) == "pass fail"
    assert verdicts(simulated([PASS, PASS], [replace(FAIL, events=(FAULT,)), NO_PTX])) == "fail inconclusive"
    assert verdicts(simulated([PASS], [PASS], fidelity="real")) == "inconclusive"


def test_a_swallowed_launch_error_is_the_same_failure_as_a_raised_one():
    row = simulated([replace(FAIL, events=(REFUSED,)), replace(PASS, events=(REFUSED,))], expect="boom")
    assert (verdicts(row), edges(row)) == ("fail fail", [])


def test_nothing_after_a_doubt_is_believed():
    doubt = Event("doubt", "values", "it read back values that no kernel computed")
    outcomes = [
        replace(PASS, events=(doubt,)),
        replace(FAIL, events=(doubt, REFUSED)),
        replace(FAIL, events=(REFUSED, doubt)),
    ]
    row = simulated(outcomes, fidelity="launch")
    assert verdicts(row) == "inconclusive inconclusive fail"
    assert doubt.text in row.cells[0].reason
    assert any("--device cuda" in note for note in row.notes)


def test_a_skipped_kernel_lowers_the_fidelity():
    skipped = replace(PASS, events=(Event("skipped", "instruction", "mma is not translated"),))
    [cell] = simulated([PASS], [skipped]).cells
    assert (cell.verdict, cell.fidelity) == ("inconclusive", "launch")


def test_a_failure_that_follows_cuda_is_named_as_such():
    columns = [build("2.0.0", variant="cu117"), build("2.0.0", "pytorch", "cu118")]
    columns += [build("2.1.0", variant="cu121"), build("2.1.0", "pytorch", "cu118")]
    row, _ = answer([PASS, PASS, FAIL, PASS], columns=columns)
    assert "follows CUDA or cuDNN" in row.transitions[0].remark
    assert any("fails with cu121 (pypi) and passes with cu118 (pytorch)" in note for note in row.notes)
    assert answer([PASS, PASS, FAIL, FAIL], columns=columns)[0].transitions[0].remark is None


def test_what_upstream_reports_is_kept_apart_and_contradicted_when_it_is_wrong():
    def claimed(release):
        return answer(
            [FAIL, FAIL, PASS], header={"reported": (UpstreamReport("fixed", release, by="pull request 1"),)}
        )[0]

    assert claimed("1.1.1").disagreements == ()
    assert claimed("1.1.0").disagreements == ("Upstream reports it fixed by 1.1.0, but 1.1.0 fails here.",)
    assert "pull request 1" in claimed("1.1.0").reported[0]


@pytest.mark.parametrize(
    ("truth", "back"),
    [
        ([FAIL, PASS, FAIL], True),
        ([PASS, FAIL], False),
        ([FAIL, PASS, FAIL, PASS], False),
        ([FAIL, PASS, OTHER], False),
    ],
)
def test_a_bug_has_come_back_only_if_it_was_fixed_and_is_there_now(truth, back):
    assert came_back(answer(truth)[0]) is back


def test_a_rare_hang_is_not_the_error_that_came_before_it():
    def now_and_then(run):
        return Outcome(-9, seconds=60, limit="time") if run.repeat % 2 else PASS

    result, _ = answer([FAIL, now_and_then], every=False)
    assert (verdicts(result), edges(result)) == ("fail flaky", [("changed", "1.1.0")])
    assert result.answer.startswith(
        "It hangs from 1.1.0; before, it raises RuntimeError."
        " Check that the error is the bug's: on 1.0.0, RuntimeError: boom. It is flaky"
    )


def test_a_failure_that_comes_and_goes_is_told_once():
    result, _ = answer([PASS, FAIL, FAIL, PASS])
    assert result.answer == (
        "It raises RuntimeError from 1.1.0; accepted before, and accepted again from 1.2.0."
        " Check that the error is the bug's: on 1.1.1, RuntimeError: boom."
    )


@pytest.mark.parametrize(("installed", "wanted"), [({}, "sympy"), ({"sympy": "1.10"}, None)])
def test_a_package_that_torch_says_it_needs_is_asked_for(installed, wanted):
    outcome = raises("RuntimeError", "Need sympy installed to create symbolic shapes", inside="create_symbol")
    assert asked_for(outcome, EnvironmentInfo("thin", "3.7.0", installed)) == wanted


@pytest.mark.parametrize(
    ("version", "installed", "wanted"),
    [("1.12.1", {}, "functorch"), ("1.12.1", {"functorch": "0.2.1"}, None), ("1.10.2", {}, None), ("1.1.0", {}, None)],
)
def test_functorch_is_added_where_it_was_a_package_of_its_own(version, installed, wanted):
    outcome = raises("ModuleNotFoundError", "No module named 'functorch'")
    assert shipped_apart(outcome, EnvironmentInfo("thin", "3.7.0", installed), version) == wanted
