import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.verdicts.criteria.cost import rises
from tests.support.histories import FAIL, MISSING, PASS, answer, edges, prints, verdicts


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tensor([1., 2.], grad_fn=<AddBackward>)", "tensor([1., 2.], grad_fn=<AddBackward0>)"),
        ("tensor([[ 1.0000,  2.5000]])", "tensor([[1.0000,\n   2.5000]])"),
        ("<Foo at 0x7f00>", "<Foo at 0x55aa>"),
        ("tensor(0.1234)", "tensor(0.1235)"),
        ("[0.30000001192092896]", "[0.2999999821186066]"),
        ("tensor(2.3842e-07)", "tensor(0.)"),
        ("torch 1.0.0.post2", "torch 1.1.0+cu90"),
        ("(tensor(1), tensor(0))", "torch.return_types.max(\nvalues=tensor(1),\nindices=tensor(0))"),
        ("# File: torch/nn/rnn.py:1130 in forward", "# File: torch/nn/rnn.py:1123 in forward"),
        ("{'a', 'b'}", "{'b', 'a'}"),
    ],
)
def test_formatting_and_rounding_are_no_change(before, after):
    assert edges(answer([prints(before), prints(after)])[0]) == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("[0.5]", "[0.6]"),
        ("100000", "100001"),
        ("tensor([1])", "tensor([1.])"),
        ("nan", "0.0"),
        ("[1, 2]", "[1, 2, 3]"),
        ("1.5", "-1.5"),
        ("4.142857142857143", "4.857142857142857"),
    ],
)
def test_another_value_is_a_change_with_a_diff(before, after):
    [transition] = answer([prints(before), prints(after)])[0].transitions
    assert transition.kind == "changed"
    assert f"-{before}\n+{after}" in transition.diff


@given(st.text(), st.text())
def test_any_text_equals_itself_and_compares_without_error(one, other):
    row, _ = answer([prints(one), prints(one), prints(other)])
    assert ("changed", "1.1.0") not in edges(row)


def test_a_new_warning_is_a_change_unless_it_is_reworded_or_about_the_machine():
    warned = prints("1", "UserWarning: Sparse support is in beta state. (Triggered internally at a/b.cpp:54.)")
    reworded = prints("1", "FutureWarning: Sparse CSR support is in beta state.")
    driver = prints("1", "UserWarning: CUDA initialization: Found no NVIDIA driver on your system.")
    assert edges(answer([prints("1"), driver, warned, reworded])[0]) == [("changed", "1.1.1")]
    said = answer([prints("1"), warned, prints("2")])[0].answer
    assert said == (
        "The output changed in 1.1.1 (from `1` to `2`). Only its warnings changed in 1.1.0"
        " (it begins to warn `UserWarning: Sparse support is in beta state.`)."
    )


def test_with_a_good_release_other_output_fails():
    row, _ = answer([prints("1"), prints("2"), prints("1")], good="1.0.0", every=False)
    assert verdicts(row) == "pass fail pass"
    assert edges(row) == [("introduced", "1.1.0"), ("fixed", "1.1.1")]


def test_output_that_differs_between_two_runs_of_one_release_is_never_a_change():
    ticks = iter(range(10**6))

    def noisy(value):
        return lambda _: prints(f"took {next(ticks)}.5 s\nsum {value}")

    assert edges(answer([noisy(1), noisy(1), noisy(2)])[0]) == [("changed", "1.1.1")]


def test_output_that_only_forks_agree_on_is_never_a_change():
    def stale_memory(run):
        return prints(f"{hash((run.build.id, run.process in ('fresh', 'plain')))}")

    assert edges(answer([stale_memory] * 3)[0]) == []


def test_old_failures_and_changes_of_output_are_told_apart_in_the_answer():
    row, _ = answer([FAIL, prints("1"), prints("2"), prints("3")])
    assert row.answer == (
        "It raises RuntimeError up to 1.0.0; accepted from 1.1.0."
        " The output changed in 1.1.1 (from `1` to `2`) and in 1.2.0 (from `2` to `3`)."
        " Check that the error is the bug's: on 1.0.0, RuntimeError: boom."
    )


def test_the_quoted_change_of_output_is_neither_noise_nor_rounding():
    ticks = iter(range(10**6))

    def noisy(*lines):
        return lambda _: prints("\n".join([f"id {next(ticks)}", " ", *lines]))

    said = answer([noisy("0.123456", "a  b"), noisy("0.123457", "a c"), noisy("0.123457")])[0].answer
    assert "in 1.1.0 (from `a b` to `a c`) and in 1.1.1 (from `a c` to nothing)" in said


def test_output_is_followed_where_the_reporter_met_no_failure():
    row, _ = answer([prints("1"), prints("2"), FAIL], header={"bad": "1.0.0"})
    assert edges(row) == [("changed", "1.1.0"), ("introduced", "1.1.1")]
    assert row.answer.index("The output changed") < row.answer.index("It raises")


def test_the_failure_on_the_reported_release_is_told_first():
    row, _ = answer([PASS, FAIL, PASS], header={"bad": "1.1.0"})
    assert row.answer.startswith("On 1.1.0, where it was reported, it fails with RuntimeError: boom. It raises")


def test_a_script_that_fails_prints_only_by_the_way():
    assert edges(answer([prints("1"), prints("2"), FAIL])[0]) == [("introduced", "1.1.1")]
    assert edges(answer([PASS, prints("", "UserWarning: old")], script="assert x")[0]) == []


@pytest.mark.parametrize(
    ("times", "slow"),
    [
        ([1, 1, 19, 19, 1], [2, 3]),
        ([9, 9, 1, 1, 6], [0, 1, 4]),
        ([1, 1.7, 2.9, 4.5, 7], []),
        ([5, 95, 5, 1], [1]),
        ([1, 4, 2.9, 1], [1, 2]),
    ],
)
def test_a_slowdown_is_a_step_and_not_a_drift(times, slow):
    assert [position for position, ratio in enumerate(rises(times, 3)) if ratio] == slow


def test_an_output_that_never_changes_is_not_called_a_bug_that_never_showed():
    ending = "If that output is wrong, it always was. If it is right, the script does not show the bug."
    assert answer([prints("nan"), prints("nan")])[0].answer.endswith(ending)


def test_one_decided_release_does_not_show_that_nothing_changes():
    result, _ = answer([MISSING, prints("1")])
    assert result.answer.startswith("It runs to its end on 1.1.0, the only release decided. Undecided: 1.0.0, where")


def test_a_number_that_varies_is_quoted_where_it_moves_far():
    def truth(run):
        size = 2 if run.build.version == "1.0.0" else 90
        return prints(f"loss {size * (1.01 if run.process == 'quick' else 1.1):.3f}")

    row, _ = answer([truth, truth])
    assert "in 1.1.0 (a number that varies went from about 2.02 to 90.9)" in row.answer


@pytest.mark.parametrize(("finding", "is_told"), [("False", True), ("True", False)])
def test_a_change_of_values_that_leaves_the_scripts_own_finding_says_so(finding, is_told):
    row, _ = answer([prints("[0.5, 0.5]\nall zero: False"), prints(f"[0.0, 0.5]\nall zero: {finding}")])
    assert ("to `[0.0, 0.5]`, while it still prints `False`)" in row.answer) == is_told
    assert "still prints `True`" not in row.answer
