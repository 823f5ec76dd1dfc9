"""Rows that follow a wrong output or a warning."""

import itertools
import re

import pytest
from msgspec.structs import replace

from harness.values.repro import Symptom
from tests.support.histories import FAIL, MISSING, answer, builds, edges, prints, raises, verdicts
from tests.support.symptoms import CATCHES, CHECK, EARLIER, SCRIPT, catching, following


def test_a_release_that_catches_a_missing_feature_does_not_date_a_wrong_output():
    row = following("output", "False", [catching(MISSING), prints("False"), prints("True")], script=CATCHES)
    assert (verdicts(row), edges(row)) == ("unsupported fail pass", [("fixed", "1.1.1")])


@pytest.mark.parametrize(
    ("pasted", "outputs", "expected"),
    [
        ("tensor([0, 0])", ["tensor([1, 1])", "tensor([0,\n 0])", "tensor([0., 0.])"], "pass fail pass"),
        ("tensor([False])", ["tensor([0], dtype=torch.uint8)", "tensor([False])", "tensor([True])"], "fail fail pass"),
        ("(1,5)", ["torch.Size([1, 6])", "torch.Size([1, 5])", "torch.Size([1, 6])"], "pass fail pass"),
        ("(1,5)", ["[1, 5]", "(1, 5)", "[1, 5]"], "pass fail pass"),
        ("0.5\n1.0, 1.0", ["1.0\n1.0\n1.0", "0.5\n1.0\n1.0", "1.0\n1.0\n1.0"], "pass fail pass"),
        ("torch.tensor([2.])", ["tensor(2.)", "tensor([2.])", "tensor(2.)"], "pass fail pass"),
        ("tensor([1.])", [f"tensor([{n}], dtype=torch.float64)" for n in ("1., 2.", "1.", "1.5")], "pass fail pass"),
        ("tensor([1.])", ["tensor([1.], dtype=torch.float64)", "tensor([1.])", "tensor([2.])"], "pass fail pass"),
        ("torch.nan", ["tensor(0.)", "tensor(nan)", "tensor(0.)"], "pass fail pass"),
        ("tensor((nan+1j))", ["tensor((nan+1j))", "tensor(nan+1j)", "tensor(inf+1j)"], "fail fail pass"),
        ("tensor(-0.)", ["tensor(0.)", "tensor(-0.)", "tensor(0.)"], "pass fail pass"),
        ("2.3842e-07", ["0.0", "2.3842e-07", "0.0"], "pass fail pass"),
        ("False", ["True\nFalse", "False\nFalse", "True\nFalse"], "pass fail pass"),
        ("0.30000001192", ["0.5", "0.30000001192", "0.30000004"], "pass fail inconclusive"),
    ],
)
def test_a_pasted_output_fails_where_it_is_printed(pasted, outputs, expected):
    assert verdicts(following("output", pasted, [prints(text) for text in outputs], bad="1.1.0")) == expected


def test_with_the_right_output_known_a_third_one_is_no_fix():
    row = following("output", "4", [prints("4"), prints("3"), prints("0")], expected="0")
    assert verdicts(row) == "fail inconclusive pass"


def test_of_a_paste_with_random_values_only_what_chance_cannot_change_is_followed():
    truth = [prints("tensor([0.7712, nan])"), prints("tensor([0.7712, 0.1003])")]
    assert verdicts(following("output", "tensor([0.2291, nan])", truth, script="print(torch.rand(2))")) == "fail pass"
    row = following("output", "tensor([0.2291, 0.5])", truth, script="print(torch.rand(2))")
    assert (verdicts(row), row.symptom.shown) == ("inconclusive inconclusive", False)


def test_a_pasted_warning_is_followed_through_a_rewording():
    truth = [
        prints("1"),
        prints("1", "UserWarning: storage is deprecated"),
        prints("1", "FutureWarning: The storage is now deprecated"),
    ]
    assert verdicts(following("warning", "UserWarning: storage is deprecated", truth)) == "pass fail fail"


def test_a_change_in_a_line_that_is_only_context_does_not_introduce_the_bug():
    truth = [prints("sum 4\nsize 1"), prints("sum 5\nsize 1"), prints("sum 5\nsize 2"), prints("sum 4\nsize 2")]
    assert verdicts(following("output", "sum 5\nsize 2", truth)) == "pass fail fail pass"


def test_a_release_that_prints_only_part_of_the_wrong_output_decides_nothing():
    truth = [prints("size 4\nlast -3e38"), prints("size 4\nlast -inf"), prints("size 3\nlast 0.5")]
    assert verdicts(following("output", "size 4\nlast -inf", truth)) == "inconclusive fail pass"


def test_a_change_among_several_pasted_lines_is_not_called_a_regression():
    row = following("output", "strides 1\nsize 3", [prints("strides 2\nsize 3"), prints("strides 1\nsize 3")])
    assert row.answer.startswith("The reported output appears in 1.1.0 (before which it prints strides 2 size 3).")
    assert "fail" not in row.answer
    row = following("output", "strides 1\nsize 3", [prints("strides 1\nsize 3")] * 2)
    assert row.answer.startswith("It prints the reported lines on every release tried")


def test_where_no_release_prints_what_was_pasted_the_changes_of_output_are_given_and_not_disowned():
    right, wrong = prints("tensor([5., 1.])"), prints("tensor([5., 2.])")
    row = following("output", "tensor([2.])", [right, right, wrong, wrong, right, right])
    assert row.transitions == ()
    assert [change.after.build.version for change in row.other_changes] == ["1.1.1", "1.2.1"]
    assert "That does not rule the bug out" in row.answer
    assert "Other changes, which may be this bug's:" in row.answer
    as_expected = following("output", "tensor([2.])", [right, right], expected="tensor([5., 1.])")
    assert "rule the bug out" not in as_expected.answer


def test_of_a_long_output_the_part_that_took_the_wrong_values_place_is_quoted():
    wrong, right = (prints(f"{name * 200}\nsaved\n{value}") for name, value in (("a", "True"), ("b", "False")))
    row = following("output", "True", [wrong, right])
    assert "fixed in 1.1.0 (where it prints `False` in place of `True`)" in row.answer


def test_a_value_that_a_report_gives_twice_need_be_printed_only_once():
    row = following("output", "tensor(0.)\ntensor(0.)", [prints("tensor(0.)"), prints("tensor(1.)")])
    assert verdicts(row) == "fail pass"


def test_what_every_release_prints_in_place_of_the_reported_output_is_quoted():
    assert "From 1.0.0 to 1.1.0, each prints `4 4`." in following("output", "4\n1", [prints("4\n4")] * 2).answer
    assert "each prints" not in following("output", "4\n1", [prints("4\n4"), prints("4\n5")]).answer


def test_of_several_lines_that_differ_the_one_in_the_reported_ones_place_is_quoted():
    truth = [prints(f"{digit * 200}\nclose: {close}") for digit, close in (("1", False), ("2", True))]
    assert "`close: True` in place of `close: False`" in following("output", "close: False", truth).answer


def test_a_reported_line_is_set_beside_the_one_that_is_most_like_it():
    truth = [prints(f"{'1' * 200}\nclose: False"), prints(f"{'1' * 200}\n{'2' * 200}\nclose: True")]
    assert "`close: True` in place of `close: False`" in following("output", "close: False", truth).answer


def test_two_results_that_the_fix_made_alike_fail_wherever_they_differ():
    other, reported, alike = (prints(f"eager [1, 2]\ncompiled {each}") for each in ("[7, 7]", "[2, 1]", "[1, 2]"))
    row = following("output", "eager [1, 2]\ncompiled [2, 1]", [alike, other, reported, alike, other])
    assert verdicts(row) == "pass fail fail pass fail"
    assert row.answer.startswith("The failure, that two of its results differ, was introduced in 1.1.0")
    assert row.cells[-1].signature == "it prints eager [1, 2] compiled [7, 7]"


def test_a_later_change_of_an_output_that_nothing_calls_right_may_be_the_bugs():
    row = following("output", "[1, 2]", [prints("[1, 2]"), prints("[3, 4]"), prints("[5, 6]")])
    assert "Other changes, which may be this bug's: it prints something else from 1.1.1" in row.answer


def test_an_error_that_follows_the_wrong_output_is_no_fix_of_it():
    wrong, right = (replace(CHECK, stdout=text) for text in ("[1, 2]\n", "[3, 4]\n"))
    assert "fixed in 1.1.0 (where it prints [3, 4])" in following("output", "[1, 2]", [wrong, right]).answer


def test_what_later_releases_print_is_told_where_it_is_neither_the_wrong_output_nor_the_right_one():
    row = following("output", "[0]", [prints(each) for each in ("[0]", "[False]", "[False]", "[True]")], expected="[1]")
    assert re.findall(r"(\S+) can't tell, since it prints (\S+):", row.answer) == [
        ("1.1.0", "[False]"),
        ("1.2.0", "[True]"),
    ]


def test_a_failure_does_not_take_over_a_report_that_speaks_of_none():
    truth = [prints("1"), FAIL, prints("1"), prints("2"), prints("2")]
    told = answer(truth, script=SCRIPT, topic="output")[0].answer
    assert told.startswith(f"The output changed in {builds(5)[3].version}")
    assert "The report speaks of no error" in told
    assert "output" not in answer(truth, script=SCRIPT)[0].answer


def test_where_no_release_prints_what_was_pasted_a_change_of_output_is_quoted():
    row = following("output", "about 51", [prints("50"), prints("tensor(52)")])
    assert "it prints something else from 1.1.0 (from `50` to `tensor(52)`)" in row.answer


def test_a_line_that_comes_back_later_in_the_pasted_output_must_be_printed_again():
    truth = [prints("5\n7\n7"), prints("5\n7\n5"), prints("5\n7\n7")]
    assert edges(following("output", "5\n7\n5", truth, every=False)) == [("introduced", "1.1.0"), ("fixed", "1.1.1")]


def test_a_report_of_lost_precision_is_followed_to_the_last_digit():
    exact, off, further = (prints(f"tensor([1.0000, {value}])") for value in ("1.0000", "1.0001", "0.9999"))
    row = following("output", "tensor([1.0000, 1.0001])", [exact, off, off, exact])
    assert verdicts(row) == "pass fail fail pass"
    assert verdicts(following("output", "tensor([1.0000, 1.0001])", [off, further])) == "fail inconclusive"
    assert "did not show" in following("output", "tensor([1.0000, 1.0001])", [exact, exact]).answer


def test_the_last_digit_of_any_other_wrong_value_is_only_rounding():
    outputs = [prints(f"tensor([{value}, 2.5000])") for value in ("0.7312", "0.7313", "0.2000")]
    assert verdicts(following("output", "tensor([0.7312, 2.5000])", outputs)) == "fail fail pass"


def test_a_line_that_is_also_printed_rightly_is_no_symptom_by_itself_where_no_release_is_reported():
    stops = replace(MISSING, stdout="0\n")
    row = following("output", "0", [stops, prints("0\n0"), prints("0\n0"), prints("0\n1")])
    assert verdicts(row) == "unsupported fail fail inconclusive"


def test_a_retyped_number_may_lack_its_point():
    assert verdicts(following("output", "tensor(3)", [prints("tensor(3.)"), prints("tensor(4.)")])) == "fail pass"
    assert verdicts(following("output", "tensor(3)", [prints("tensor(3)"), prints("tensor(3.)")])) == "fail pass"


def test_a_change_of_output_is_not_the_bugs_where_the_reported_lines_stay():
    row = following("output", "3\n4", [prints("3\n4\nold")] * 2 + [prints("3\n4\nnew")] * 2)
    assert "Other changes, not of this symptom" in row.answer


def test_a_pasted_output_says_little_where_every_run_prints_another():
    row = following("output", "77", [lambda run: prints(str(run.repeat))] * 2)
    assert "its output differs from run to run" in row.answer


def test_a_size_may_be_retyped_as_a_tuple_of_one():
    outputs = [prints("torch.Size([10])"), prints("torch.Size([10, 1])")]
    assert verdicts(following("output", "(10, )", outputs)) == "fail pass"


def test_where_every_release_prints_one_other_thing_the_reader_is_told_what_follows_if_that_is_right():
    row = following("output", "tensor([2.])", [prints("tensor([1.])")] * 2)
    assert "each prints `tensor([1.])`. If that is right, none of them has the bug." in row.answer


@pytest.mark.parametrize(
    ("later", "is_a_check"), [(CHECK, True), (raises("RuntimeError", "INTERNAL ASSERT FAILED"), False)]
)
def test_with_no_symptom_a_new_check_may_be_the_fix_and_the_oldest_release_is_asked_too(later, is_a_check):
    truth = [CHECK] * 3 + [prints("7")] * 9 + [later] * 3
    row, _ = answer(truth, script=SCRIPT, every=False, topic="output", header={"bad": builds(15)[9].version})
    assert [change.after.build for change in row.transitions] == [builds(15)[3], builds(15)[12]]
    assert (f"If torch is right to refuse the script, {builds(15)[12].version} has the fix" in row.answer) == is_a_check
    assert "not fixed" not in row.answer


@pytest.mark.parametrize(
    ("pasted", "by_chance"), [("tensor([0., 0.], grad_fn=<ViewBackward0>)", False), ("0.25", True)]
)
def test_random_output_is_no_reason_for_pasted_zeros_not_to_show(pasted, by_chance):
    row = following("output", pasted, [lambda run: prints(f"0.7{run.repeat}1")] * 2)
    assert ("none would repeat the pasted one" in row.answer) == by_chance


def test_a_pasted_output_that_no_release_prints_is_only_said_not_to_show_in_those_values():
    row = following("output", "norm 4096.0", [prints("norm 5792.6"), prints("norm 10000.0")])
    assert row.answer.startswith("The reported symptom did not show in the pasted values on any of the 2 releases")


def test_where_neither_the_wrong_output_nor_the_right_one_is_printed_all_may_have_the_bug():
    row = following("output", "-6.8829e-09", [prints("2.1e-08"), prints("3.3e-08")], expected="0.")
    assert (
        "None of them prints the expected output either, so all may have the bug. 1.1.0 prints `3.3e-08`." in row.answer
    )


def test_the_reported_output_is_looked_for_between_two_releases_that_print_different_things():
    wrong, right, newer = prints("7"), prints("8"), prints("9")
    truth = [right, wrong, wrong, *[right] * 9, *[wrong] * 10, *[newer] * 8]
    row = following("output", "7", truth, every=False, bad="1.1.0")
    assert [kind for kind, _ in edges(row)] == ["introduced", "fixed", "introduced", "fixed"]
    assert len(following("output", "7", truth[:3] + [right] * 27, every=False, bad="1.1.0").cells) < 8


def test_other_residues_in_place_of_the_reported_ones_are_no_fix():
    reported, moved = "tensor([ 1.2420e-06, -2.7697e-05])", "tensor([-6.0537e-06,  0.0000e+00])"
    outputs = ["tensor([0., 0.])", reported, moved, "tensor([0.5000, 1.2420e-06])"]
    row = following("output", reported, [prints(each) for each in outputs], bad="1.1.0")
    assert verdicts(row) == "pass fail inconclusive pass"
    assert "if those should be zero, the bug is still there" in row.cells[2].reason


@pytest.mark.parametrize(("later", "verdict"), [("943.", "inconclusive"), ("1080.", "pass"), ("500.", "pass")])
def test_a_wrong_value_that_barely_moves_and_still_misses_its_neighbour_is_not_fixed(later, verdict):
    row = following("output", "948.\n1080.", [prints("948.\n1080."), prints(f"{later}\n1080.")])
    assert verdicts(row) == f"fail {verdict}"


def test_other_wrong_values_on_the_reported_release_are_followed_where_some_release_prints_the_right_ones():
    truth = [prints("0"), prints("18"), prints("18"), prints("0")]
    row = following("output", "32", truth, expected="0", bad="1.1.0", every=False)
    assert edges(row) == [("introduced", "1.1.0"), ("fixed", "1.2.0")]
    assert row.cells[1].signature == "it prints 18"
    assert "No release tried prints the pasted values" in row.answer
    unnamed = following("output", "32", truth, expected="0")
    assert edges(unnamed) == []
    assert "Other changes, which may be this bug's" in unnamed.answer


def test_the_first_release_to_print_all_the_pasted_lines_is_dated_as_the_possible_start():
    truth = [prints("4\n4")] * 9 + [prints("4\n3")] * 2 + [prints("3\n3")] * 3
    versions = [each.version for each in builds(len(truth))]
    row = following("output", "4\n3", truth, bad=versions[10], every=False)
    assert row.answer.startswith("Part of the reported output already shows in 1.0.0 and goes in")
    assert f"All the pasted lines appear only from {versions[9]}, and on {versions[8]} it prints 4 4." in row.answer
    assert "not of this symptom" not in row.answer


@pytest.mark.parametrize(("inputs", "verdict"), [("rand", "inconclusive"), ("ones", "pass")])
def test_residues_in_place_of_pasted_zeros_are_no_change_where_the_inputs_are_random(inputs, verdict):
    truth = [prints("tensor([-1.4231e-10, 4.3188e-08])"), prints("tensor([0., 0.])")]
    row = following("output", "tensor([0., 0.])", truth, script=f"import torch\nprint(torch.f(torch.{inputs}(2)))")
    assert verdicts(row) == f"{verdict} fail"


def test_a_paste_that_was_tidied_by_hand_matches_what_is_printed():
    truth = [
        prints("want=inf got=322842423984128.0"),
        prints("want=inf got=1735128777123430.5"),
        prints("want=inf got=inf"),
    ]
    assert verdicts(following("output", "want=+inf got=3.22842e+14", truth)) == "fail pass pass"


def test_a_paste_of_garbage_is_dated_by_the_releases_whose_output_varies():
    counter = itertools.count(1)

    def garbage(run):
        return prints(f"grad {next(counter)}.5")

    truth = [prints("grad 0.0")] * 2 + [garbage] * 2 + [prints("grad 0.0")] * 8
    row = following("output", "grad 1.1285e+07", truth, every=False, bad="1.1.1")
    assert row.answer.startswith(
        "Its output varies between runs on 1.1.1 and 1.2.0, unlike most releases: that may be the bug."
        " It is steady again in 1.2.1."
    )


def test_one_stands_for_true_only_on_the_releases_that_have_no_booleans():
    truth = [prints("has nan: 1"), prints("has nan: 0"), prints("has nan: 1"), prints("has nan: True")]
    assert [each.version for each in builds(4)] == ["1.0.0", "1.1.0", "1.1.1", "1.2.0"]
    assert verdicts(following("output", "has nan: True", [*truth, truth[0]])) == "fail pass fail fail pass"


@pytest.mark.parametrize(
    ("outputs", "expected", "is_doubted"), [("3 2 1", "", True), ("1 2 1", "", False), ("3 2 3", "3", False)]
)
def test_the_output_before_a_wrong_one_is_right_only_if_it_is_expected_or_comes_back(outputs, expected, is_doubted):
    told = following("output", "2", [prints(each) for each in outputs.split()], expected=expected).answer
    assert ("Nothing says that the output of 1.0.0 is right" in told) == is_doubted


def test_other_random_values_than_the_pasted_ones_are_not_offered_as_the_right_ones():
    script = "import torch\ntorch.manual_seed(0)\nprint(torch.randn(1))"
    told = following("output", "0.4538", [prints("0.6573")] * 2, script=script).answer
    assert "the reporter's may have been others" in told and "none of them has the bug" not in told


def test_output_that_varies_at_one_seed_on_most_releases_is_told_as_the_history():
    garbage = (prints(f"tensor({number}.5)") for number in range(100, 10_000))
    row = following("output", "tensor(77.25)", [lambda run: next(garbage)] * 3, every=False)
    assert "differs from run to run on 3 of the 3 releases compared (1.0.0 to 1.1.1)" in row.answer


def test_a_case_that_a_later_release_no_longer_takes_may_be_the_fix():
    refusal = raises("RuntimeError", "\"shift_cpu\" not implemented for 'Float'", line=2)
    row = following("output", "tensor(2.)", [prints("tensor(2.)"), refusal])
    assert "If torch is right to refuse that, it is the fix." in row.answer


def test_requires_grad_is_not_one_of_two_results():
    wrong = "tensor([0, 2])\ntensor([0, 2], requires_grad=True)"
    told = following("output", wrong, [prints(wrong), prints("tensor([0, 2])\ntensor([0, 2])")]).answer
    assert "goes in 1.1.0" in told and "results differ" not in told


@pytest.mark.parametrize(("order", "expected"), [(1, "fail fail"), (-1, "inconclusive inconclusive")])
def test_residues_are_only_context_where_the_paste_ends_on_a_plain_number(order, expected):
    pasted, here = ["tensor([1.0000e+00, 5.9605e-08])", "tensor(3.)"], ["tensor([1., 0.])", "tensor(3.)"]
    row = following("output", "\n".join(pasted[::order]), [prints("\n".join(here[::order]))] * 2)
    assert verdicts(row) == expected


def test_the_largest_float_is_no_pass_before_a_reported_inf_and_may_be_its_fix_after():
    largest, reported = prints("tensor([-3.4028e+38, 1.])"), "tensor([-inf, 1.])"
    row = following("output", reported, [largest, prints(reported), largest])
    assert verdicts(row) == "inconclusive fail pass"


def test_a_wrong_output_that_comes_back_with_another_first_line_is_back():
    wrong, right, again = prints("a 1\nb 7.5"), prints("a 1\nb 2.5"), prints("a 3\nb 7.5")
    row = following("output", "a 1\nb 7.5", [wrong, right, right, wrong, wrong, again], every=False, bad="1.0.0")
    assert edges(row) == [("fixed", "1.1.0"), ("introduced", "1.2.0")]
    assert "appear only" not in row.answer


def test_a_release_that_prints_part_of_it_after_the_fix_is_told():
    truth = [prints("a 6.5\nb 7.5"), prints("a 1.5\nb 2.5"), prints("a 1.5\nb 7.5")]
    assert "1.1.1 can't tell, since it prints a 1.5 b 7.5" in following("output", "a 6.5\nb 7.5", truth).answer


def test_any_residues_are_the_bug_where_exact_zeros_are_expected():
    truth = [prints("tensor([0.0000e+00, -2.9802e-08])"), prints("tensor([0., 0.])")]
    row = following("output", "tensor([-6.1234e-09, 1.5432e-08])", truth, expected="tensor([0., 0.])")
    assert verdicts(row) == "fail pass"


def test_garbage_on_the_reported_release_is_not_said_to_be_absent():
    counter = itertools.count(1)
    truth = [lambda run: prints(f"grad {next(counter)}.5")] + [prints("grad 0.0")] * 8
    told = following("output", "grad 1.1285e+07", truth, every=False, bad="1.0.0").answer
    assert "The reported release is among those that vary" in told and "did not show" not in told


def test_a_later_change_of_warnings_is_not_offered_as_the_bugs():
    truth = [prints("48"), prints("49"), prints("49", "UserWarning: it is deprecated")]
    assert "Other changes, not of this symptom: its warnings change" in following("output", "48", truth).answer


def test_results_that_agree_on_a_wrong_value_are_not_said_to_differ():
    truth = [prints("nan 1.5\nnan 1.5"), prints("0.5 1.5\nnan 1.5"), prints("0.5 1.5\n0.5 1.5")]
    told = following("output", "0.5 1.5\nnan 1.5", truth, bad="1.1.0").answer
    assert "two of its results differ" not in told and "All the pasted lines appear only from 1.1.0" in told


def test_an_earlier_release_that_is_off_only_by_rounding_is_told():
    truth = [prints("0.27662026882171"), prints("0.27662029862403")]
    assert "1.0.0 can't tell, since it prints 0.27662026882171" in following("output", "0.27662029862403", truth).answer


def test_a_pasted_line_that_goes_after_the_fix_may_be_a_second_bug():
    truth = [prints("a nan\nb inf"), prints("a 1.5\nb inf"), prints("a 1.5\nb 2.5")]
    told = following("output", "a nan\nb inf", truth, expected="a 1.5").answer
    assert "which may be this bug's: it prints `b 2.5` in place of the pasted `b inf` from 1.1.1" in told


def test_a_change_of_warnings_is_not_offered_for_a_value_that_never_shows():
    truth = [prints("49"), prints("49", "UserWarning: it is deprecated")]
    told = following("output", "48", truth, expected="49").answer
    assert "Other changes, not of this symptom: its warnings change" in told


def test_a_lone_nan_matches_with_or_without_brackets():
    assert verdicts(following("output", "tensor([nan])", [prints("tensor(nan)"), prints("tensor(3.)")])) == "fail pass"


def test_a_pasted_error_that_shrinks_a_hundredfold_is_fixed():
    truth = [prints("off 2.4904e-05"), prints("off 1.1921e-05"), prints("off 4.7763e-08")]
    assert verdicts(following("output", "off 2.4904e-05", truth)) == "fail inconclusive pass"


def test_the_one_pasted_line_that_no_release_prints_has_the_history_of_what_stands_in_its_place():
    off, right = prints("n=2 norm 2.0\nn=9 norm 7.5"), prints("n=2 norm 2.0\nn=9 norm 9.0")
    told = following("output", "n=2 norm 2.0\nn=9 norm 4.0", [off, off, right]).answer
    assert told.startswith("The reported symptom did not show in the pasted values")
    assert told.endswith(
        "prints `n=9 norm 7.5` up to 1.1.0 and `n=9 norm 9.0` from 1.1.1. If the last is right, that change is the fix."
    )
    assert "In its place" not in following("output", "n=2 norm 1.0\nn=9 norm 4.0", [off, off, right]).answer


def test_undecided_releases_that_print_alike_are_told_as_far_as_they_reach():
    near, pasted = prints("9.45\n10.80"), prints("9.48\n10.80")
    told = following("output", "9.48\n10.80", [near, near, pasted, near, near]).answer
    assert "It is the same back to 1.0.0." in told and f"It is the same up to {builds(5)[-1].version}." in told


def test_a_rate_that_stays_is_not_taken_for_the_pasted_one_that_shrinks():
    shrinking, steady = "0.0001\n1e-05\n1.0000000000000002e-06", "0.0001\n0.0001\n0.0001"
    assert verdicts(following("output", shrinking, [prints(steady), prints(shrinking)])) == "pass fail"
    assert edges(answer([prints(steady), prints(shrinking)], script=SCRIPT)[0])


def test_a_wrong_line_among_repeated_ones_is_quoted_with_the_one_in_its_place():
    rates = ["[0.20000000000000004]"] * 5, ["[0.020000000000000004]"] * 9
    wrong, right = ("\n".join([*rates[0], each, *rates[1]]) for each in ("[0.002]", rates[1][0]))
    told = following("output", wrong, [prints(wrong), prints(right)]).answer
    assert "prints `[0.020000000000000004]` in place of `[0.002]`" in told


@pytest.mark.parametrize(("first", "is_doubted"), [("7", True), ("8", False)])
def test_a_symptom_that_shows_on_the_release_said_to_work_is_doubted_first(first, is_doubted):
    told = following("output", "7", [prints(first), prints("7")], good="1.0.0", bad="1.1.0").answer
    assert told.startswith("The symptom also shows on 1.0.0, which is said to work") == is_doubted


def test_a_release_that_is_said_to_work_makes_no_failure_of_the_other_changes():
    row = following("output", "7", [prints("8"), prints("7"), prints("9"), prints("5")], good="1.0.0")
    assert "it prints something else from 1.2.0" in row.answer and "another place" not in row.answer


def test_a_retyped_row_may_have_values_in_bold():
    truth = [prints("tensor([[0, 1, 1],\n[1, 0, 0]])"), prints("tensor([[0, 0, 1],\n[1, 1, 0]])")]
    assert verdicts(following("output", "0, **1**, 1\n1, **0**, 0", truth)) == "fail pass"


@pytest.mark.parametrize(
    ("compared", "is_doubted"), [("torch.equal(a, b)", True), ("a == b", True), ("a.shape == b.shape", False)]
)
def test_an_exact_comparison_of_floats_may_change_by_rounding_alone(compared, is_doubted):
    script = f"import torch\na, b = torch.f(0.3)\nprint({compared})"
    told = following("output", "False", [prints("False"), prints("True")], script=script).answer
    assert ("may be only one of rounding" in told) == is_doubted


def test_printing_the_version_does_not_hide_that_only_a_comparison_changed():
    script = "import torch\na, b = torch.f(0.3)\nprint(torch.__version__)\nprint(a == b)"
    told = following("output", "False", [prints("1.0.0\nFalse"), prints("1.1.0\nTrue")], script=script).answer
    assert "may be only one of rounding" in told


@pytest.mark.parametrize(("printed", "expected"), [("sys.getsizeof(x)", "fail fail pass"), ("x", "pass fail pass")])
def test_a_size_in_bytes_is_matched_but_for_its_overhead(printed, expected):
    truth = [prints("4000072"), prints("4000056"), prints("100056")]
    assert verdicts(following("output", "4000056", truth, script=f"import torch\nprint({printed})")) == expected


def test_a_symptom_that_only_the_working_release_shows_opens_with_the_reported_one():
    told = following("output", "7", [prints("7"), prints("8")], good="1.0.0", bad="1.1.0").answer
    assert told.startswith("The reported symptom did not show on 1.1.0")


@pytest.mark.parametrize(("varies", "expected"), [(True, "fail fail fail pass"), (False, "pass fail pass pass")])
def test_in_a_report_of_variation_a_repeated_result_fails_wherever_it_differs(varies, expected):
    truth = [prints(text) for text in ("35\n37", "24\n25", "26\n27", "26\n26")]
    header = {"symptom": Symptom("output", "24\n25")}
    row, _ = answer(truth, script="for _ in 1, 2:\n    print(f())", header=header, about_variation=varies)
    assert verdicts(row) == expected


@pytest.mark.parametrize(
    ("wrong", "after", "word"), [("0.3", "0.1", "changed"), ("0.3", "1.7", "fixed"), ("nan", "0.1", "fixed")]
)
def test_a_third_output_is_not_called_a_fix(wrong, after, word):
    told = following("output", wrong, [prints("1.7"), prints(wrong), prints(after)]).answer
    assert f"{word} in 1.1.1" in told
    assert ("a fix only if its own is right" in told) == (word == "changed")


def test_residues_before_a_false_need_not_match():
    truth = [prints("7.0095e-05\nFalse"), prints("2.1935e-05\nFalse"), prints("9.5367e-07\nTrue")]
    assert verdicts(following("output", "7.0095e-05\nFalse", truth)) == "fail fail pass"


def test_an_expected_output_that_the_reported_release_prints_until_a_later_one_is_what_the_reporter_got():
    truth = [prints("8"), prints("8"), prints("[1, 3]")]
    row = following("output", "", truth, expected="8", bad="1.1.0")
    assert verdicts(row) == "fail fail pass" and "taken for the wrong output" in row.answer
    assert verdicts(following("output", "", truth[:2], expected="8", bad="1.1.0")) == "pass pass"
    assert verdicts(answer(truth, header={"expect_output": "8", "bad": "1.1.0"})[0]) == "pass pass fail"


@pytest.mark.parametrize(("about_rounding", "expected"), [(True, "pass fail"), (False, "fail fail")])
def test_a_residue_is_the_point_of_a_report_about_rounding_wherever_it_stands(about_rounding, expected):
    pasted = "tensor([1.0000e+00, 5.9605e-08])\ntensor(3.)"
    truth = [prints("tensor([1., 0.])\ntensor(3.)"), prints(pasted)]
    row, _ = answer(truth, script=SCRIPT, header={"symptom": Symptom("output", pasted)}, about_rounding=about_rounding)
    assert verdicts(row) == expected


@pytest.mark.parametrize(("second", "expected"), [("4, 4", "fail fail"), ("5, 5", "inconclusive inconclusive")])
def test_one_of_two_wrong_tensors_is_followed_where_no_release_prints_both(second, expected):
    truth = [prints(f"tensor([1, 2])\ntensor([{second}])")] * 2
    right = "tensor([1, 2])\ntensor([3, 4])"
    row = following("output", "tensor([2, 1])\ntensor([4, 4])", truth, expected=right, bad="1.1.0")
    assert verdicts(row) == expected


def test_a_seeded_scripts_own_finding_is_followed_through_other_random_values():
    script = "import torch\ntorch.manual_seed(0)\na, b = torch.rand(2)\nprint(a)\nprint('a == b', a == b)"
    truth = [prints(f"{value}\na == b {same}") for value, same in [(0.75, False), (0.25, False), (0.25, True)]]
    row = following("output", "0.75\na == b False", truth, script=script, bad="1.0.0")
    assert verdicts(row) == "fail fail pass"


def test_an_old_way_to_print_a_negative_zero_is_no_change():
    assert verdicts(following("output", "1.-0.j", [prints("1.+-0.j"), prints("1.-0.j")])) == "fail fail"


def test_an_output_that_only_the_reporter_calls_wrong_is_not_called_a_failure():
    assert following("output", "4", [prints("4")] * 2).answer.startswith("It prints the reported output on every")


def test_how_numpy_prints_a_scalar_is_a_change_of_output_but_not_of_a_symptom():
    old, new = "[0.5, 3, True, (1+2j)]", "[np.float32(0.5), np.int64(3), np.True_, np.complex64(1+2j)]"
    assert verdicts(following("output", old, [prints(old), prints(new)])) == "fail fail"
    assert edges(answer([prints(old), prints(new)], script=SCRIPT)[0]) == [("changed", "1.1.0")]


def test_a_refusal_that_the_reported_release_has_too_is_not_offered_as_the_fix():
    truth = [prints("tensor([1.], dtype=torch.float64)"), EARLIER, EARLIER]
    row = following("output", "tensor([1.])", truth, bad="1.1.1")
    assert verdicts(row) == "fail inconclusive inconclusive"
    assert "it is the fix" not in row.answer and "the reporter's build did not refuse it" in row.answer
    assert "it is the fix" in following("output", "tensor([1.])", truth, bad="1.0.0").answer


def test_in_a_long_output_the_line_that_the_fix_changed_is_quoted_on_both_sides():
    def showing(context, last):
        return prints(f"{context} {'of some length ' * 12}\n{last}")

    truth = [showing("old", "right"), showing("new", "wrong"), showing("new", "right")]
    said = following("output", truth[1].stdout.strip(), truth).answer
    assert said.count("`right` in place of `wrong`") == 2 and "does not go back" not in said


def test_a_new_warning_is_not_offered_as_the_change_of_a_paste_that_shows_nowhere():
    row = following("output", "7", [prints("1"), prints("1", "UserWarning: f is old")])
    assert "Other changes, not of this symptom: its warnings change" in row.answer


def test_an_expected_tensor_of_bytes_is_the_same_as_booleans():
    truth = [prints("tensor([1.])"), prints("tensor([0, 1], dtype=torch.uint8)"), prints("tensor([False,  True])")]
    row = following("output", "tensor([1.])", truth, expected="tensor([0, 1], dtype=torch.uint8)")
    assert verdicts(row) == "fail pass pass"


@pytest.mark.parametrize(
    ("older", "verdict"), [("in nan\ntensor(nan)", "inconclusive"), ("in nan\ntensor(1.)", "pass")]
)
def test_an_older_release_with_a_nan_of_its_own_does_not_date_a_pasted_one(older, verdict):
    pasted = "in nan\ntensor([nan, 1.])"
    assert verdicts(following("output", pasted, [prints(older), prints(pasted)])) == f"{verdict} fail"
