"""Rows that follow the bug of a report, and rows that have none to follow."""

import re

import pytest
from msgspec.structs import replace

from harness.values.builds import Package
from harness.values.observation import Caught, EnvironmentInfo, Frame, Outcome
from harness.values.repro import Symptom
from tests.support.histories import FAIL, MISSING, PASS, answer, builds, edges, prints, raises, verdicts

CRASH = Outcome(-11, seconds=0.1, stopped_at=(3,))
HANG = Outcome(-9, limit="time", seconds=60, stopped_at=(3,))
CHECK = raises("ValueError", "the size must be positive")
EARLIER = raises("ValueError", "can't read that array", line=2)
LATER = raises("ValueError", "shapes differ", line=4)
REMOVED = raises("RuntimeError", "This function was deprecated since version 1.9 and is now removed")
SCRIPT = "import torch\nx = torch.ones(1)\ny = torch.f(x)\nprint(y)\n"
CATCHES = "try:\n    f()\nexcept Exception as error:\n    print(error)"


def following(kind, text, truth, *, expected="", script=SCRIPT, every=True, **header):
    return answer(truth, script=script, every=every, header={"symptom": Symptom(kind, text, expected), **header})[0]


@pytest.mark.parametrize(("kind", "shown"), [("crash", CRASH), ("hang", HANG), ("no error", PASS)])
def test_a_proper_error_in_the_symptoms_place_is_a_fix_and_one_before_it_decides_nothing(kind, shown):
    row = following(kind, "", [MISSING, shown, EARLIER, CHECK])
    assert verdicts(row) == "unsupported fail inconclusive pass"
    assert "stops earlier, at line 2" in row.cells[2].reason
    assert "where it raises ValueError: the size must be positive" in row.answer


@pytest.mark.parametrize("gone", [MISSING, REMOVED])
@pytest.mark.parametrize(
    ("kind", "text", "shown"),
    [
        ("crash", "", CRASH),
        ("no error", "", PASS),
        ("exception", "RuntimeError: boom", FAIL),
        ("output", "7", prints("7")),
    ],
)
def test_a_removal_is_never_a_fix(kind, text, shown, gone):
    row = following(kind, text, [shown, shown, gone])
    assert (verdicts(row), edges(row)) == ("fail fail unsupported", [])
    assert "1.1.1 can't tell, since it has removed what the script uses" in row.answer


def test_only_the_reported_exception_counts_and_the_rest_are_other_changes():
    bug = raises("RuntimeError", "index 7 is out of bounds for dimension 0 with size 3")
    reworded = raises("IndexError", "index 7 out of range for dimension 0 of size 3")
    unrelated = raises("RuntimeError", "could not infer a dtype")
    truth = [unrelated, PASS, bug, reworded, LATER, PASS, MISSING]
    row = following("exception", "RuntimeError: index 12 is out of bounds for dimension 1 with size 5", truth)
    assert verdicts(row) == "inconclusive pass fail fail pass pass unsupported"
    assert edges(row) == [("introduced", "1.1.1"), ("fixed", "1.2.1")]
    assert [change.after.version for change in row.other_changes] == ["1.1.0", "1.3.0", "1.4.0"]
    assert "Other changes, not of this symptom: " in row.answer


def test_a_pasted_attribute_error_is_the_bug():
    pasted = "AttributeError: module 'torch' has no attribute 'new'"
    assert verdicts(following("exception", pasted, [MISSING, MISSING, PASS], bad="1.1.0")) == "fail fail pass"
    assert verdicts(following("exception", pasted, [MISSING, PASS, MISSING], bad="1.1.1")) == "unsupported pass fail"


def test_an_internal_assert_that_became_a_proper_error_is_fixed():
    internal = raises("RuntimeError", 'size > 0 INTERNAL ASSERT FAILED at "Pool.h":3, please report a bug to PyTorch.')
    proper = raises("RuntimeError", "expected size > 0")
    row = following("exception", f"RuntimeError: {internal.raised.message}", [internal, proper])
    assert edges(row) == [("fixed", "1.1.0")]


def test_an_exception_that_the_script_catches_and_prints_is_followed():
    truth = [prints("failed: expected scalar type Float"), prints("fine")]
    assert (
        verdicts(following("exception", "RuntimeError: expected scalar type Float", truth, script=CATCHES))
        == "fail pass"
    )


NO_SETTER = raises("Unsupported", "Failed to set tensor attribute", line=7, inside="unimplemented", deliberate=True)
NO_GETSET = raises("Unsupported", "Write to unmodeled member", line=7, inside="unimplemented", deliberate=True)
IN_EAGER = raises("ValueError", "the size must be positive", line=3)


def catching(*errors, then="", in_a_loop=False):
    """Each is caught two lines below where it is raised, and printed."""
    raised = [error.raised for error in errors]
    caught = tuple(Caught((9 if in_a_loop else each.frames[0].line + 2,), each) for each in raised)
    return replace(prints("\n".join([*(each.message for each in raised), then])), caught=caught)


def test_a_caught_error_that_was_reworded_is_not_fixed():
    truth = [catching(NO_GETSET), catching(NO_SETTER), catching(NO_GETSET), prints("fine")]
    row = following("exception", "Failed to set tensor attribute", truth, script=CATCHES)
    assert (verdicts(row), edges(row)) == ("fail fail fail pass", [("fixed", "1.2.0")])


def test_another_caught_error_or_a_caught_missing_feature_is_no_pass():
    missing = raises("AttributeError", "module 'torch' has no attribute 'compile'", line=7)
    other = raises("OSError", "no such target", line=7)
    truth = [catching(missing), catching(IN_EAGER), catching(NO_SETTER), catching(other)]
    row = following("exception", "Failed to set tensor attribute", truth, script=CATCHES)
    assert verdicts(row) == "unsupported inconclusive fail inconclusive"


@pytest.mark.parametrize("in_a_loop", [False, True])
def test_an_error_that_the_reported_run_catches_too_fails_no_release(in_a_loop):
    truth = [catching(IN_EAGER, NO_SETTER, in_a_loop=in_a_loop), catching(IN_EAGER, in_a_loop=in_a_loop)]
    assert verdicts(following("exception", "Failed to set tensor attribute", truth, script=CATCHES)) == "fail pass"


def test_a_caught_error_is_the_bug_even_if_the_script_then_trips_over_it():
    tripped = replace(catching(NO_SETTER), raised=raises("NameError", "name 'out' is not defined", line=11).raised)
    row = following("exception", "Failed to set tensor attribute", [tripped, prints("fine")], script=CATCHES)
    assert verdicts(row) == "fail pass"


def test_a_release_that_catches_a_missing_feature_does_not_date_a_wrong_output():
    row = following("output", "False", [catching(MISSING), prints("False"), prints("True")], script=CATCHES)
    assert (verdicts(row), edges(row)) == ("unsupported fail pass", [("fixed", "1.1.1")])


def test_a_crash_hunted_by_release_or_regex_is_fixed_by_a_proper_error_too():
    for picked in {"bad": "1.0.0"}, {"expect": "SIGSEGV"}:
        assert verdicts(answer([CRASH, EARLIER, CHECK], **picked)[0]) == "fail inconclusive pass"


@pytest.mark.parametrize(
    ("pasted", "outputs", "expected"),
    [
        ("tensor([0, 0])", ["tensor([1, 1])", "tensor([0,\n 0])", "tensor([0., 0.])"], "pass fail pass"),
        ("tensor([False])", ["tensor([0], dtype=torch.uint8)", "tensor([False])", "tensor([True])"], "fail fail pass"),
        ("(1,5)", ["torch.Size([1, 6])", "torch.Size([1, 5])", "torch.Size([1, 6])"], "pass fail pass"),
        ("(1,5)", ["[1, 5]", "(1, 5)", "[1, 5]"], "pass fail pass"),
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


def test_expect_error_and_expect_output_say_what_should_happen():
    assert verdicts(answer([PASS, FAIL, CHECK], header={"expect_error": "positive"})[0]) == "fail inconclusive pass"
    assert verdicts(answer([prints("4"), prints("is 0")], header={"expect_output": "0"})[0]) == "fail pass"


def test_the_search_starts_at_the_report_or_beside_its_nightly():
    def first(release):
        header = {"symptom": Symptom("crash"), "bad": release}
        return answer([PASS] * 5 + [CRASH] * 2 + [PASS] * 5, every=False, header=header)[1][0].build.version

    assert (first("1.4.0"), first("1.3.0.dev20200101")) == ("1.4.0", "1.3.0")


def test_a_symptom_that_does_not_show_is_said_first_with_what_differs():
    row = following("crash", "", [FAIL, PASS, PASS], bad="1.1.0", seen_with={"os": "macOS 14"}, every=False)
    assert row.answer.startswith("The reported symptom did not show on 1.1.0: the script runs to its end.")
    assert "The reporter had macOS 14" in row.answer
    assert "Undecided: 1.0.0, where it fails with RuntimeError: boom." in row.answer
    assert (row.symptom.shown, edges(row), len(row.other_changes)) == (False, [], 1)


def test_the_reporters_python_is_tried_next_and_kept_if_the_symptom_needs_it():
    columns = [replace(build, newer=(Package("", "3.12", f"{build.id}-312"),)) for build in builds(4)]

    def truth(run):
        return CRASH if run.environment.python and run.build.version in ("1.1.0", "1.1.1") else PASS

    row, made = answer(
        truth,
        columns=columns,
        every=False,
        header={"symptom": Symptom("crash"), "bad": "1.1.0", "seen_with": {"python": "3.12"}},
        info=lambda run: EnvironmentInfo("thin", f"{run.package.python}.0"),
    )
    tried = list(dict.fromkeys((run.build.version, run.environment.python) for run in made))
    assert tried[:2] == [("1.1.0", None), ("1.1.0", "3.12")]
    assert edges(row) == [("introduced", "1.1.0"), ("fixed", "1.2.0")]


def test_the_reporters_python_is_tried_before_a_nightly_too_since_the_next_release_may_have_the_fix():
    columns = [replace(build, newer=(Package("", "3.12", f"{build.id}-312"),)) for build in builds(4)]
    row, _ = answer(
        lambda run: CRASH if run.environment.python and run.build.version < "1.2" else PASS,
        columns=columns,
        every=False,
        header={"symptom": Symptom("crash"), "bad": "1.2.0a0", "seen_with": {"python": "3.12"}},
        info=lambda run: EnvironmentInfo("thin", f"{run.package.python}.0"),
    )
    assert edges(row) == [("fixed", "1.2.0")]


def test_with_no_symptom_an_exception_is_given_no_direction():
    row = answer([PASS, raises("IndexError", "dimension out of range")])[0]
    assert row.answer == (
        "It raises IndexError from 1.1.0; accepted before."
        " Check that the error is the bug's: on 1.1.0, IndexError: dimension out of range."
    )
    assert answer([PASS, CRASH])[0].answer.startswith("The failure was introduced in 1.1.0.")


def test_neither_an_old_error_nor_a_removal_ends_the_search():
    truth = [FAIL] * 3 + [PASS] * 16 + [MISSING]
    truth[11] = CRASH
    row = answer(truth, every=False)[0]
    assert edges(row) == [("fixed", "1.2.0"), ("introduced", "1.7.0"), ("fixed", "1.7.1"), ("introduced", "1.11.1")]
    assert "uses something that was removed" in row.answer
    assert not row.still_broken


def test_never_reproduced_says_that_an_undecided_release_raised():
    assert "Undecided: 1.0.0, where it fails with AttributeError" in answer([MISSING, PASS])[0].answer


def test_a_check_in_the_constructor_fixes_a_slip_of_torchs_own_at_the_call():
    slip = raises("ZeroDivisionError", "division by zero", inside="pool")
    check = raises("ValueError", "the norm must not be 0", line=1, inside="__init__", deliberate=True)
    script = "layer = Pool(0)\nx = ones()\nlayer(x)"
    assert (
        verdicts(following("exception", "ZeroDivisionError", [slip, EARLIER, check], script=script))
        == "fail inconclusive pass"
    )


def test_a_missing_feature_on_the_reported_release_is_the_bug_even_with_no_symptom():
    half = raises("RuntimeError", "not implemented for 'Half'")
    assert verdicts(answer([MISSING, half, half, PASS], header={"bad": "1.1.1"})[0]) == "unsupported fail fail pass"


@pytest.mark.parametrize("header", [{}, {"bad": "1.1.0"}])
def test_a_symptom_that_our_seed_hides_is_found_by_plain_runs(header):
    def unseeded(run):
        return CHECK if run.process == "plain" else PASS

    pasted = "ValueError: the size must be positive"
    row = following("exception", pasted, [unseeded] * 4 + [PASS], script="f(torch.rand(1))", **header)
    assert verdicts(row) == "fail fail fail fail pass"


def test_a_change_in_a_line_that_is_only_context_does_not_introduce_the_bug():
    truth = [prints("sum 4\nsize 1"), prints("sum 5\nsize 1"), prints("sum 5\nsize 2"), prints("sum 4\nsize 2")]
    assert verdicts(following("output", "sum 5\nsize 2", truth)) == "pass fail fail pass"


def test_a_hang_at_exit_shows_though_the_script_raised_first():
    def at_exit(run):
        return replace(CHECK, code=-9, limit="time") if run.process == "plain" else CHECK

    row = following("hang", "", [CHECK, at_exit, at_exit, CHECK], bad="1.1.0")
    assert verdicts(row) == "pass fail fail pass"


def test_a_release_that_prints_only_part_of_the_wrong_output_decides_nothing():
    truth = [prints("size 4\nlast -3e38"), prints("size 4\nlast -inf"), prints("size 3\nlast 0.5")]
    assert verdicts(following("output", "size 4\nlast -inf", truth)) == "inconclusive fail pass"


def test_a_change_among_several_pasted_lines_is_not_called_a_regression():
    row = following("output", "strides 1\nsize 3", [prints("strides 2\nsize 3"), prints("strides 1\nsize 3")])
    assert row.answer.startswith("The reported output appears in 1.1.0 (before which it prints strides 2 size 3).")
    assert "fail" not in row.answer
    row = following("output", "strides 1\nsize 3", [prints("strides 1\nsize 3")] * 2)
    assert row.answer.startswith("It prints the reported lines on every release tried")


def test_a_script_that_stops_early_everywhere_says_nothing_of_the_symptom():
    assert following("crash", "", [MISSING, EARLIER, EARLIER], bad="1.1.0").answer == (
        "No answer: no release tried ends as reported, or runs the script to its end."
        " On each release tried from 1.1.0 to 1.1.1 it fails with ValueError: can't read that array."
    )


def test_words_that_any_message_has_do_not_make_a_rewording():
    other = raises("RuntimeError", "element 0 does not require grad and does not have a grad_fn")
    pasted = "tensor does not have a device"
    row = following("exception", f"RuntimeError: {pasted}", [other, raises("RuntimeError", pasted), PASS])
    assert verdicts(row) == "inconclusive fail pass"


def test_another_missing_name_is_another_error():
    lacks_it, lacks_other = (raises("ModuleNotFoundError", f"No module named '{name}'") for name in ("past", "torch.x"))
    row = following("exception", "ModuleNotFoundError: No module named 'past'", [lacks_other, lacks_it, PASS])
    assert [cell.verdict == "fail" for cell in row.cells] == [False, True, False]


def test_an_internal_assert_that_became_a_refusal_to_support_it_is_not_fixed():
    internal = raises("RuntimeError", "isTensor() INTERNAL ASSERT FAILED: Expected Tensor but got Bool")
    refusal = raises("RuntimeError", "Unknown kind encountered in lowering. It is not supported")
    row = following("exception", "RuntimeError: isTensor() INTERNAL ASSERT FAILED", [internal, refusal, PASS])
    assert verdicts(row) == "fail inconclusive pass"


def test_a_message_that_was_reworded_since_is_quoted():
    old, new = (
        raises("TypeError", f"argument size {end}") for end in ("must be tuple of ints", "must not overflow ints")
    )
    pasted = "TypeError: argument size must be tuple of ints"
    assert "another from 1.1.0: TypeError: argument size must not" in following("exception", pasted, [old, new]).answer
    assert "is another: TypeError: argument size must not" in following("exception", pasted, [new, new]).answer
    assert "another" not in following("exception", pasted, [old, old]).answer


def test_another_error_at_the_same_line_is_a_fix_only_if_the_report_asked_for_it():
    truth = [FAIL, FAIL, raises("RuntimeError", "Caught Mine in a worker.\nMine: my very own words")]
    row = following("exception", "RuntimeError: boom", truth)
    assert edges(row) == []
    assert "The reported error is gone from 1.1.1, where the same line raises RuntimeError: Caught" in row.answer
    row = following("exception", "RuntimeError: boom", truth, expected="Mine: my very own words")
    assert edges(row) == [("fixed", "1.1.1")]


def test_the_end_of_a_long_message_is_found():
    long = raises("RuntimeError", "a node of the graph has failed, " * 12 + "the tensor cannot take that shape")
    assert verdicts(following("exception", "The tensor cannot take that shape", [long, PASS])) == "fail pass"


def test_one_wrapper_around_two_causes_is_not_one_bug():
    def wrapped(cause):
        outer = raises("ExportError", "Failed to export the model")
        return replace(outer, raised=replace(outer.raised, during=raises("KeyError", cause).raised))

    truth = [wrapped("random sampling has no rule"), wrapped("random sampling has no rule"), wrapped("opset too new")]
    row = following("exception", "ExportError: Failed to export the model", truth, bad="1.0.0")
    assert verdicts(row) == "fail fail inconclusive"


def test_one_cause_is_one_bug_in_any_wrapper_and_in_none():
    cause = raises("RuntimeError", "start plus length exceeds the dimension")

    def wrapped(words):
        outer = raises("TracerError", f"{words}\n{cause.raised.message}")
        return replace(outer, raised=replace(outer.raised, during=cause.raised))

    truth = [PASS, cause, wrapped("Failed running call_function"), wrapped("Error when making a fake call"), PASS]
    row = following("exception", "TracerError: Error when making a fake call", truth)
    assert verdicts(row) == "pass fail fail fail pass"
    proper = raises("ValueError", "give a shorter window")
    handled = replace(proper, raised=replace(proper.raised, during=cause.raised))
    assert verdicts(following("exception", cause.raised.message, [cause, handled])) == "fail inconclusive"


@pytest.mark.parametrize(
    ("kind", "text", "shown", "torn_down"), [("exception", "boom", FAIL, 0), ("crash", "", CRASH, 1)]
)
def test_torch_is_torn_down_only_for_a_symptom_that_may_come_at_exit(kind, text, shown, torn_down):
    _, made = answer([shown, PASS], script=SCRIPT, header={"symptom": Symptom(kind, text)})
    assert sum(run.process == "whole" for run in made) == torn_down
    assert sum(run.process == "plain" for run in made) == 2


def test_a_symptom_may_be_only_dynamos_refusal():
    truth = [raises("Unsupported", "call_function frob"), PASS]
    assert verdicts(following("exception", "torch._dynamo.exc.Unsupported", truth)) == "fail pass"


def test_most_patch_releases_among_those_that_stop_the_script_are_spared_and_a_later_pass_is_still_found():
    truth = [FAIL] * 3 + [EARLIER] * 37
    row = following("exception", "RuntimeError: boom", truth, every=False, bad="1.0.0")
    patches = [cell.version for cell in row.cells if not cell.version.endswith(".0")]
    assert 2 * len(patches) < len([build for build in builds(40) if not build.version.endswith(".0")])
    truth[30] = PASS
    assert builds(40)[30].version == "1.18.0"
    assert edges(following("exception", "RuntimeError: boom", truth, every=False, bad="1.0.0")) == [("fixed", "1.18.0")]


def test_another_error_from_the_bugs_line_right_beside_it_is_never_said_to_be_another_bug():
    other = raises("RuntimeError", "no rule was found")
    row = following("exception", "RuntimeError: boom", [PASS, other, other, FAIL, other, PASS])
    assert verdicts(row) == "pass inconclusive inconclusive fail inconclusive pass"
    doubt = "the same line raises another error (RuntimeError: no rule was found), which may be this bug"
    assert f"From 1.1.0 to 1.1.1 {doubt}" in row.answer
    assert f"On 1.2.1 {doubt}" in row.answer
    assert "not of this symptom" not in row.answer
    apart = following("exception", "RuntimeError: boom", [other, PASS, FAIL])
    assert "may be this bug" not in apart.answer
    assert "not of this symptom" in apart.answer


def test_with_no_symptom_a_failure_on_the_reported_release_ends_the_scan():
    truth = [CHECK] * 6 + [PASS] * 34
    row, runs = answer(truth, script=SCRIPT, every=False, header={"bad": "1.3.0"})
    assert edges(row) == [("fixed", "1.4.0")]
    assert len({run.build for run in runs}) < 10


def test_a_pasted_error_that_only_names_two_classes_needs_both():
    bug = raises("CompilerFailed", "inductor gave up:\nLoweringError: AssertionError:")
    other = raises("CompilerFailed", "wrapper raised AssertionError: no such dtype")
    row = following("exception", "LoweringError: AssertionError", [other, PASS, bug])
    assert verdicts(row) == "inconclusive pass fail"
    assert edges(following("exception", "LoweringError: AssertionError", [other, PASS, PASS])) == []


def test_where_no_release_prints_what_was_pasted_the_changes_of_output_are_given_and_not_disowned():
    right, wrong = prints("tensor([5., 1.])"), prints("tensor([5., 2.])")
    row = following("output", "tensor([2.])", [right, right, wrong, wrong, right, right])
    assert row.transitions == ()
    assert [change.after.build.version for change in row.other_changes] == ["1.1.1", "1.2.1"]
    assert "That does not rule the bug out" in row.answer
    assert "Other changes, which may be this bug's:" in row.answer
    as_expected = following("output", "tensor([2.])", [right, right], expected="tensor([5., 1.])")
    assert "rule the bug out" not in as_expected.answer


@pytest.mark.parametrize(("truth", "passing"), [([FAIL, PASS], "1.1.0"), ([PASS, FAIL], "1.0.0")])
def test_with_no_symptom_a_failure_on_one_side_of_a_nightly_may_be_another_bug(truth, passing):
    row, _ = answer(truth, script=SCRIPT, header={"bad": "1.1.0a0"})
    assert row.answer.startswith(
        f"It runs to its end on {passing}, beside the reported 1.1.0a0. No symptom is stated, so what follows may be"
    )
    both, _ = answer([FAIL, FAIL, PASS], script=SCRIPT, header={"bad": "1.1.0a0"})
    assert "another bug" not in both.answer


def test_a_symptom_that_did_not_show_is_ruled_out_only_where_the_script_ran():
    row = following("exception", "RuntimeError: boom", [MISSING, MISSING, PASS, EARLIER, PASS], bad="1.2.0a0")
    assert "on 1.1.1 the script runs to its end; on 1.2.0 it stops earlier, at line 2" in row.answer
    assert "Nor did it on the 1 other release that ran the script." in row.answer
    assert "Undecided: 1.2.0, where it fails with ValueError: can't read that array. It stops on 2 more" in row.answer


@pytest.mark.parametrize(
    ("bad", "words"), [("1.0.0", "fails its own check from 1.1.0"), ("1.1.0", "introduced in 1.1.0")]
)
def test_a_check_that_held_where_the_bug_was_seen_is_not_called_the_bug(bad, words):
    row, _ = answer([PASS, raises("AssertionError", deliberate=True)], script=SCRIPT, header={"bad": bad})
    assert words in row.answer


def test_an_error_that_no_symptom_names_is_quoted():
    assert answer([FAIL, FAIL], script=SCRIPT)[0].answer.endswith(
        "On 1.1.0: RuntimeError: boom. Check that this is the bug, and not a slip in the script."
    )


def test_the_release_that_reworded_the_reported_error_is_found():
    vague = raises("TypeError", "argument 'size' must be a tuple of ints")
    clear = raises("TypeError", "argument 'size' overflows, and must be smaller")
    row = following("exception", f"TypeError: {vague.raised.message}", [vague] * 23 + [clear] * 17, every=False)
    assert (row.transitions, row.other_changes) == ((), ())
    assert f"The message is another from {builds(40)[23].version}: TypeError: argument 'size' overflows" in row.answer
    assert len(row.cells) < 14
    assert "and another" not in row.answer
    clearer = raises("TypeError", "argument 'size' overflows an int64")
    row = following("exception", f"TypeError: {vague.raised.message}", [vague, clear, clearer])
    assert "and another from 1.1.1: TypeError: argument 'size' overflows an int64." in row.answer


def test_a_missing_error_is_fixed_by_one_at_the_first_of_several_equal_calls():
    script = "import torch\nx = torch.ones(1)\ntorch.f(x)\nprint(torch.f(x))\n"
    assert verdicts(following("no error", "", [PASS, CHECK, EARLIER], script=script)) == "fail pass inconclusive"


def test_with_no_symptom_an_error_everywhere_else_does_not_hide_a_crash():
    truth = [CRASH if index in (10, 11) else CHECK for index in range(40)]
    row, _ = answer(truth, script=SCRIPT, every=False)
    assert [change.after.build for change in row.transitions] == [builds(40)[10], builds(40)[12]]
    reported, _ = answer([CHECK] * 40, script=SCRIPT, every=False, header={"bad": "1.20.0"})
    assert len(reported.cells) < 8


def test_an_error_that_lasts_until_a_removal_is_told_before_it():
    row, _ = answer([CHECK, CHECK, MISSING], script=SCRIPT)
    assert row.answer.startswith("It raises ValueError on every release decided (2 releases from 1.0.0 to 1.1.0).")
    assert row.answer.endswith("has no attribute 'new') from 1.1.1.")


def through(error, *frames):
    return replace(error, raised=replace(error.raised, frames=(*error.raised.frames, *frames)))


def test_how_compiled_code_numbers_its_lines_is_no_change():
    compiled = Frame("torch/_dynamo/eval_frame.py", 9, "_fn")
    truth = [through(FAIL, compiled, Frame("repro.py", line, "f")) for line in (1, 2)]
    assert edges(answer(truth, script=SCRIPT)[0]) == []
    assert verdicts(following("exception", "RuntimeError: boom", truth, bad="1.0.0")) == "fail fail"


def test_an_attribute_that_generated_code_misses_under_torch_is_no_missing_feature():
    error = raises("InternalError", "'C' object has no attribute 'x'", inside="trace")
    row, _ = answer([through(error, Frame("<string>", 3, "__repr__")), PASS], script=SCRIPT)
    assert verdicts(row) == "fail pass"


def test_of_a_long_output_the_part_that_took_the_wrong_values_place_is_quoted():
    wrong, right = (prints(f"{name * 200}\nsaved\n{value}") for name, value in (("a", "True"), ("b", "False")))
    row = following("output", "True", [wrong, right])
    assert "fixed in 1.1.0 (where it prints `False` in place of `True`)" in row.answer


def test_a_value_that_a_report_gives_twice_need_be_printed_only_once():
    row = following("output", "tensor(0.)\ntensor(0.)", [prints("tensor(0.)"), prints("tensor(1.)")])
    assert verdicts(row) == "fail pass"


def test_a_script_that_prints_only_a_time_is_not_said_to_print_the_same_everywhere():
    script = "import time\nprint(time.time())"
    row, _ = answer([prints("took 1.5 s"), prints("took 9.5 s")], script=script)
    assert row.answer.endswith("could not be compared. --slower-than RATIO compares times.")


def test_where_no_release_is_decided_other_changes_are_not_disowned():
    row = following("exception", "RuntimeError: boom", [EARLIER, CHECK])
    assert "Other changes, which may be this bug's:" in row.answer


def test_an_internal_assert_in_the_oldest_spelling_is_no_proper_error():
    old = raises("RuntimeError", "isList() ASSERT FAILED at value.h:3, please report a bug to PyTorch.")
    new = raises(
        "RuntimeError", "isList() INTERNAL ASSERT FAILED at value.h:9, please report a bug to PyTorch. No list"
    )
    row = following("exception", f"RuntimeError: {new.raised.message}", [old, new, PASS], bad="1.1.0")
    assert verdicts(row) == "fail fail pass"


def test_output_is_not_compared_where_the_reported_release_fails():
    truth = [FAIL, FAIL, prints("1"), prints("2")]
    assert edges(answer(truth, script=SCRIPT, every=True, header={"bad": "1.1.0"})[0]) == [("fixed", "1.1.1")]
    assert len(edges(answer(truth, script=SCRIPT, every=True)[0])) == 2


def test_a_removal_is_told_after_a_change_of_output():
    told = answer([FAIL, prints("1"), prints("2"), MISSING], script=SCRIPT, every=True, header={"bad": "1.1.0"})[
        0
    ].answer
    assert told.index("The output changed in 1.1.1") < told.index("was removed")


@pytest.mark.parametrize("between", ["", "run\n", "Exception in thread Thread-2:\n"])
def test_a_threads_exception_is_read_through_what_another_thread_writes(between):
    stderr = (
        "Exception in thread Thread-1:\nTraceback (most recent call last):\n"
        f'  File "repro.py", line 3, in work\n{between}    f()\nRuntimeError: it is not running\n'
    )
    row = answer([Outcome(0, seconds=0.1, stderr=stderr)], script=SCRIPT, every=True)[0]
    assert row.cells[0].signature == "RuntimeError: it is not running"


def test_what_every_release_prints_in_place_of_the_reported_output_is_quoted():
    assert "From 1.0.0 to 1.1.0, each prints `4 4`." in following("output", "4\n1", [prints("4\n4")] * 2).answer
    assert "each prints" not in following("output", "4\n1", [prints("4\n4"), prints("4\n5")]).answer


@pytest.mark.parametrize(("overload", "is_removal"), [("(Tensor x, int dim)", True), ("(Tensor x, str mode)", False)])
def test_a_keyword_that_no_overload_lists_any_more_is_a_removal(overload, is_removal):
    message = "f() received an invalid combination of arguments - got (Tensor, mode=int), but expected one of:"
    row = answer(
        [PASS, raises("TypeError", f"{message}\n * {overload}")], script="import torch\n\ntorch.f(1, mode=1)\n"
    )
    assert ("was removed" in row[0].answer) == is_removal


@pytest.mark.parametrize(
    ("script", "why"),
    [("import gc\ngc.collect()\n", "never imports torch"), ("import torch\nclass A: pass\n", "defines A() and never")],
)
def test_a_script_that_does_nothing_with_torch_rules_nothing_out(script, why):
    def told(truth, script):
        return following("exception", "RuntimeError: boom", truth, script=script).answer

    assert told([PASS, PASS], script).startswith(f"No answer: the script {why}")
    assert "No answer" not in told([FAIL, PASS], script) + told([PASS, PASS], SCRIPT)


def test_an_older_error_that_is_only_loosely_like_the_reported_one_is_quoted():
    bug = raises("RuntimeError", "no return type was found in the annotation block")
    older = raises("RuntimeError", "expected type comment, found ident")
    text = f"RuntimeError: {bug.raised.message}"
    told = following("exception", text, [older, bug, PASS], bad="1.1.0").answer
    assert "Up to 1.0.0 the error is worded otherwise (RuntimeError: expected type comment, found ident)" in told
    assert "already there in 1.1.0" in told
    assert "worded otherwise" not in following("exception", text, [bug, bug, PASS], bad="1.1.0").answer


def test_long_lines_are_quoted_where_they_differ():
    told = answer([prints("word " * 50 + end) for end in ("old", "new")], script=SCRIPT, every=True)[0].answer
    assert "word old` to `…" in told


def test_of_several_lines_that_differ_the_one_in_the_reported_ones_place_is_quoted():
    truth = [prints(f"{digit * 200}\nclose: {close}") for digit, close in (("1", False), ("2", True))]
    assert "`close: True` in place of `close: False`" in following("output", "close: False", truth).answer


def test_a_python_error_that_turns_into_one_of_another_class_is_dated():
    message = "the object has no such field"
    truth = [raises("KeyError", message), raises("Unsupported", f"Observed exception\n{message}")]
    told = following("exception", f"KeyError: {message}", truth).answer
    assert "The message is another from 1.1.0: Unsupported: Observed exception." in told


def test_errors_that_nothing_ties_to_the_report_are_quoted_with_a_doubt():
    doubt = "Check that the error is the bug's: on 1.1.0, ValueError: the size must be positive."
    assert doubt in answer([PASS, CHECK], script=SCRIPT)[0].answer
    assert "Check that" not in answer([PASS, CHECK], script=SCRIPT, header={"bad": "1.1.0"})[0].answer


def test_a_reported_line_is_set_beside_the_one_that_is_most_like_it():
    truth = [prints(f"{'1' * 200}\nclose: False"), prints(f"{'1' * 200}\n{'2' * 200}\nclose: True")]
    assert "`close: True` in place of `close: False`" in following("output", "close: False", truth).answer


@pytest.mark.parametrize("line", [2, 3])
def test_a_check_that_comes_as_the_function_is_decorated_is_the_missing_error(line):
    script = "import torch\n@torch.jit.script\ndef f():\n    pass\nf()\n"
    row = following("no error", "", [PASS, raises("ValueError", "that is no valid loop", line=line)], script=script)
    assert edges(row) == [("fixed", "1.1.0")]


def test_errors_of_torchscripts_interpreter_are_told_apart_by_their_ends():
    opening = "The following operation failed in the TorchScript interpreter.\n  f(x)\n  ~~~ <--- HERE\nRuntimeError: "
    truth = [raises("RuntimeError", opening + end) for end in ("cannot reduce an empty tensor", "list index too large")]
    row = following("exception", "RuntimeError: cannot reduce an empty tensor", truth, bad="1.0.0")
    assert verdicts(row) == "fail inconclusive"
    assert row.cells[0].signature == "RuntimeError: cannot reduce an empty tensor"


def test_an_error_that_goes_is_not_left_to_pass_for_the_fix_of_an_output():
    same = "(1.1.0 to 1.1.1), no change of output was found"
    assert same in answer([FAIL, prints("1"), prints("1")], script=SCRIPT)[0].answer
    assert "no change" not in answer([FAIL, prints("1"), prints("2")], script=SCRIPT)[0].answer
    across_a_failure = answer([prints("1"), FAIL, prints("2")], script=SCRIPT, header={"bad": "1.0.0"})[0]
    assert "no change" not in across_a_failure.answer


def test_a_fix_that_was_found_with_fullgraph_added_says_so():
    assert "the graph may still break" in answer([FAIL, PASS], whole_graph=True)[0].answer
    assert "still break" not in answer([PASS, FAIL], whole_graph=True)[0].answer + answer([FAIL, PASS])[0].answer


def test_a_crash_is_looked_for_past_the_releases_that_refuse_a_missing_folder():
    refusal = raises("RuntimeError", "Parent directory out does not exist.")
    row = following("crash", "", [PASS, CRASH, *[refusal] * 4], every=False)
    assert row.cells[1].verdict == "fail"
    assert following("hang", "", [refusal] * 2).status == "broken"


def test_each_rewording_is_dated():
    words = ["must be a tuple of ints", "must be a tuple of symbols", "overflows, and must be a smaller tuple"]
    vague, renamed, clear = (raises("TypeError", f"argument 'size' {each} at 1") for each in words)
    row = following("exception", vague.raised.message, [vague] * 9 + [renamed] * 12 + [clear] * 19, every=False)
    assert f"and another from {builds(40)[21].version}: TypeError: argument 'size' overflows" in row.answer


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


def test_a_compilers_bug_that_never_shows_may_need_the_reporters_python():
    def told(script, **header):
        return following("exception", "KeyError: cell", [PASS, PASS], script=script, **header).answer

    assert "names no Python" in told("torch.compile(f)(x)")
    assert "names no Python" not in told("torch.compile(f)(x)", seen_with={"python": "3.11"}) + told("f(x)")


def test_an_assert_that_inductor_wrote_is_not_the_scripts_own_check():
    failing = raises("AssertionError", "expected stride 1 at dim=1")
    generated = Frame("/scratch/tmp/torchinductor_me/uw/cuwb.py", 73, "call")
    failing = replace(failing, raised=replace(failing.raised, frames=(*failing.raised.frames, generated)))
    assert "It raises AssertionError from" in answer([PASS, failing], script=SCRIPT)[0].answer


def test_a_cost_that_never_steps_is_not_ruled_out():
    row, _ = answer([replace(PASS, peak_bytes=10**9)] * 3, larger_than=2)
    assert row.answer.startswith("No step of 2 times in memory was found")


def test_a_release_that_may_print_the_bug_is_not_said_to_pass():
    def notes(script):
        return " ".join(answer([prints("1")] * 2, script=script, header={"bad": "1.0.0"})[0].notes)

    assert "given as bad" not in notes(SCRIPT)
    assert "given as bad" in notes(f"{SCRIPT}assert y")


def test_a_sanitizers_finding_is_not_ruled_out_by_a_wheel_that_does_not_crash():
    assert answer([PASS, PASS], topic="sanitizer")[0].answer.startswith("No answer: the report's fault")
    assert answer([CRASH, PASS], topic="sanitizer")[0].answer.startswith("The failure was")


def test_a_rise_that_the_reported_release_does_not_have_may_be_another_bug():
    large, small = (replace(PASS, peak_bytes=size) for size in (10**9, 10**8))
    told = answer([large, small, small], header={"bad": "1.1.1"}, larger_than=2)[0].answer
    assert told.startswith("It costs no more than usual on 1.1.1, so what follows may be another bug.")


@pytest.mark.parametrize("header", [{}, {"bad": "1.1.0"}])
def test_a_compilers_bug_is_looked_for_on_the_next_python_where_the_report_names_none(header):
    columns = [replace(build, newer=(Package("", "3.12", f"{build.id}-312"),)) for build in builds(6)]

    def ask(script, failing):
        return answer(
            lambda run: CRASH if run.environment.python and run.build.version in failing else PASS,
            columns=columns,
            every=False,
            script=script,
            header={"symptom": Symptom("crash"), **header},
            info=lambda run: EnvironmentInfo("thin", f"{run.package.python}.0"),
        )

    row, _ = ask("torch.compile(f)(x)", ("1.1.0", "1.1.1"))
    assert edges(row) == [("introduced", "1.1.0"), ("fixed", "1.2.0")]
    assert "The symptom shows only on another Python" in " ".join(row.notes)
    assert "It was tried on 3.11 and 3.12" in ask("torch.compile(f)(x)", ())[0].answer
    assert not any(run.environment.python for run in ask("f(x)", ())[1])


def test_a_compiled_script_that_nothing_changes_is_spared_the_patch_releases():
    def ran(script):
        return [cell.version for cell in answer([PASS] * 6, script=script, every=False)[0].cells if cell.runs]

    assert ran("torch.compile(f)(x)") == ["1.0.0", "1.1.0", "1.2.0", "1.3.0"]
    assert len(ran("f(x)")) == 6


@pytest.mark.parametrize(("count", "span"), [(1, "in 1.1.1."), (2, "from 1.1.1 to 1.2.0.")])
def test_another_failure_that_comes_and_goes_is_told_once(count, span):
    row = following("crash", "", [CRASH, PASS, *[EARLIER] * count, PASS])
    assert row.answer.endswith(f"not of this symptom: it raises ValueError {span}")


LONG_CALL = "import torch\nx = torch.ones(1)\ny = torch.f(\n    x,\n    2,\n)\ntorch.f(y)\n"


def test_pythons_that_name_other_lines_of_one_statement_show_one_failure():
    truth = [raises("KeyError", "size is not known here", line=line) for line in (5, 3)]
    assert verdicts(following("exception", "KeyError: size is not known here", truth, script=LONG_CALL)) == "fail fail"
    assert edges(answer(truth, script=LONG_CALL)[0]) == []


def test_the_reported_error_at_a_later_statement_is_no_fix():
    truth = [raises("KeyError", "size is not known here", line=line) for line in (3, 7)]
    row = following("exception", "KeyError: size is not known here", truth, script=LONG_CALL, bad="1.0.0")
    assert verdicts(row) == "fail inconclusive"
    assert "the reported error comes later, at line 7" in row.answer


def test_wrapped_errors_without_words_are_one_where_their_class_and_file_are():
    def wrapped(message, file):
        cause = replace(raises("KeyError", "278").raised, frames=(Frame(file, 5, "generate"),))
        outcome = raises("InternalError", message)
        return replace(outcome, raised=replace(outcome.raised, during=cause))

    truth = [wrapped("278", "torch/a.py"), wrapped("278", "torch/b.py"), wrapped("KeyError: 278", "torch/b.py")]
    assert verdicts(following("exception", "InternalError: KeyError: 236", truth)) == "inconclusive fail fail"


def test_a_class_of_error_that_shows_only_elsewhere_may_be_the_fix():
    def told(text):
        return following("exception", text, [PASS, CHECK], bad="1.0.0").answer

    assert "or the check that fixed the reported one" in told("ValueError")
    assert "or the check" not in told("ValueError: the size must be positive")


def test_where_no_release_prints_what_was_pasted_a_change_of_output_is_quoted():
    row = following("output", "about 51", [prints("50"), prints("tensor(52)")])
    assert "it prints something else from 1.1.0 (from `50` to `tensor(52)`)" in row.answer


def test_a_change_of_warnings_in_a_silent_script_does_not_settle_its_bug():
    truth = [prints("", "UserWarning: this option is going away"), prints("")]
    assert "would not have shown" in answer(truth, script="import torch\ntorch.f()")[0].answer
    assert "would not have shown" not in answer(truth, script=SCRIPT)[0].answer


@pytest.mark.parametrize("kind", ["BackendCompilerFailed", "GuardOnDataDependentSymNode", "KeyError"])
def test_a_class_alone_is_a_symptom_whatever_its_name_ends_in(kind):
    assert verdicts(following("exception", kind, [raises(kind, "no such size"), PASS])) == "fail pass"


def test_a_hang_in_the_symptoms_place_is_dated_by_halving_and_may_be_the_bug():
    truth = [PASS] * 10 + [HANG] * 20
    row = following("exception", "RuntimeError: boom", truth, every=False, bad=builds(30)[20].version)
    assert f"Other changes, which may be this bug's: it hangs from {builds(30)[10].version}" in row.answer
    assert sum(cell.verdict == "inconclusive" for cell in row.cells) <= 6


def test_a_compilers_bug_that_came_with_a_python_is_said_to_be_still_there():
    def with_pythons(build, *pythons):
        first, *newer = (Package("", python, f"{build.id}-{python}") for python in pythons)
        return replace(build, package=first, newer=tuple(newer))

    old, new = builds(2)
    row, _ = answer(
        lambda run: FAIL if run.package.python == "3.12" else PASS,
        columns=[with_pythons(old, "3.11", "3.12"), with_pythons(new, "3.12")],
        script="torch.compile(f)(x)",
        header={"symptom": Symptom("exception", "RuntimeError: boom")},
        info=lambda run: EnvironmentInfo("thin", f"{run.package.python}.0"),
    )
    assert row.answer.startswith("With the change of Python")
    assert "It still fails on 1.1.0" in row.answer


def test_a_later_error_that_is_only_much_like_the_reported_one_does_not_hide_the_fix():
    bug = raises("RuntimeError", "possible sizes: None, 1, 2, but was: 0")
    provoked = raises("RuntimeError", "possible sizes: 0, 1, 2, but was: 3", line=4)
    assert edges(following("exception", f"RuntimeError: {bug.raised.message}", [bug, provoked])) == [("fixed", "1.1.0")]


def test_two_graph_breaks_are_not_one_for_being_raised_by_one_helper():
    def graph_break(message):
        outcome = raises("Unsupported", message, deliberate=True)
        frames = (*outcome.raised.frames, Frame("torch/_dynamo/eval_frame.py", 9, "compile_wrapper"))
        return replace(outcome, raised=replace(outcome.raised, frames=frames))

    truth = [graph_break("id() with odd arguments"), graph_break("Observed exception")]
    assert verdicts(following("exception", "Unsupported: id() with odd arguments", truth)) == "fail inconclusive"


def test_a_line_that_comes_back_later_in_the_pasted_output_must_be_printed_again():
    truth = [prints("5\n7\n7"), prints("5\n7\n5"), prints("5\n7\n7")]
    assert edges(following("output", "5\n7\n5", truth, every=False)) == [("introduced", "1.1.0"), ("fixed", "1.1.1")]


@pytest.mark.parametrize(("installed", "doubted"), [({}, True), ({"opt-einsum": "3.3.0"}, False)])
def test_a_symptom_that_shows_nowhere_may_need_a_package_that_torch_only_uses_if_it_is_there(installed, doubted):
    row, _ = answer(
        [PASS, PASS],
        script="torch.einsum('a,a,a', x, x, x)",
        header={"symptom": Symptom("exception", "ValueError: no path was found")},
        info=lambda _: EnvironmentInfo("thin", "3.11.7", installed),
    )
    assert "did not show" in row.answer
    assert ("try --with opt_einsum" in row.answer) == doubted


@pytest.mark.parametrize("deliberate", [True, False])
def test_a_new_refusal_on_the_way_to_the_bug_may_be_its_fix(deliberate):
    wrong = raises("AssertionError", "the two results are not close", line=5)
    stop = raises("ValueError", "the view is out of bounds", line=3, deliberate=deliberate)
    frames = (*stop.raised.frames, Frame("torch/_inductor/lowering.py", 9, "as_strided"))
    stop = replace(stop, raised=replace(stop.raised, frames=frames))
    symptom = Symptom("exception", "AssertionError: the two results are not close")
    row, _ = answer([wrong, wrong, stop], header={"symptom": symptom})
    assert row.answer.startswith("It fails up to 1.1.0, on every release decided")
    assert ("If torch is right to refuse that, it is the fix." in row.answer) == deliberate


def test_a_report_of_lost_precision_is_followed_to_the_last_digit():
    exact, off, further = (prints(f"tensor([1.0000, {value}])") for value in ("1.0000", "1.0001", "0.9999"))
    row = following("output", "tensor([1.0000, 1.0001])", [exact, off, off, exact])
    assert verdicts(row) == "pass fail fail pass"
    assert verdicts(following("output", "tensor([1.0000, 1.0001])", [off, further])) == "fail inconclusive"
    assert "did not show" in following("output", "tensor([1.0000, 1.0001])", [exact, exact]).answer


def test_the_last_digit_of_any_other_wrong_value_is_only_rounding():
    outputs = [prints(f"tensor([{value}, 2.5000])") for value in ("0.7312", "0.7313", "0.2000")]
    assert verdicts(following("output", "tensor([0.7312, 2.5000])", outputs)) == "fail fail pass"


def test_changes_of_rounding_are_named_where_nothing_else_changes():
    row, _ = answer([prints(value) for value in ("175.7189", "175.7191", "175.7191")], script="print(f())")
    assert edges(row) == []
    assert "beyond rounding" in row.answer
    assert "Its last digits change in 1.1.0 (from 175.7189 to 175.7191)." in row.answer


def test_a_line_that_is_also_printed_rightly_is_no_symptom_by_itself_where_no_release_is_reported():
    stops = replace(MISSING, stdout="0\n")
    row = following("output", "0", [stops, prints("0\n0"), prints("0\n0"), prints("0\n1")])
    assert verdicts(row) == "unsupported fail fail inconclusive"


def test_a_report_of_a_nightly_is_not_ruled_out_by_the_releases():
    row, _ = answer([prints("1")] * 4, script="print(f())", header={"bad": "1.1.0.dev20190301"})
    assert "1.1.0.dev20190301, which was not run" in row.answer


def test_a_retyped_number_may_lack_its_point():
    assert verdicts(following("output", "tensor(3)", [prints("tensor(3.)"), prints("tensor(4.)")])) == "fail pass"
    assert verdicts(following("output", "tensor(3)", [prints("tensor(3)"), prints("tensor(3.)")])) == "fail pass"


def test_a_crash_that_only_stops_showing_before_the_report_is_fixed_by_the_check_after_it():
    row = following("crash", "", [CRASH, PASS, PASS, PASS, CHECK, CHECK], bad="1.1.1")
    assert verdicts(row) == "fail inconclusive inconclusive inconclusive pass pass"
    assert "it crashes" not in row.answer
    assert verdicts(following("crash", "", [CRASH, PASS, PASS, CHECK], bad="1.0.0")) == "fail pass pass pass"


@pytest.mark.parametrize(("bad", "doubted"), [("1.2.0", True), ("1.0.0", False)])
def test_a_fix_from_before_the_report_is_not_given_as_its_fix(bad, doubted):
    row = following("exception", "RuntimeError: boom", [PASS, FAIL, PASS, PASS], bad=bad)
    assert ("It goes before the reported release" in row.answer) == doubted


def test_a_missing_error_has_come_where_the_first_of_several_like_calls_raises():
    script = "import torch\nx = torch.ones(1)\na = torch.f(x, 6)\nb = x.f(6)\nprint(a, b)\n"
    assert verdicts(following("no error", "", [PASS, CHECK], script=script)) == "fail pass"
    other = script.replace("x.f(6)", "x.f(7)")
    assert verdicts(following("no error", "", [PASS, CHECK], script=other)) == "fail inconclusive"


def test_an_output_was_not_always_so_where_older_releases_refuse_the_script():
    row, _ = answer([MISSING, prints("1"), prints("1")], script="print(f())")
    assert "it has been since 1.1.0, the first to accept the script" in row.answer


def test_the_bug_is_not_told_again_as_another_change():
    caught = Caught((4,), MISSING.raised)
    row = following("crash", "", [replace(prints("no f"), caught=(caught,)), CRASH, CRASH], script=CATCHES)
    assert verdicts(row) == "unsupported fail fail"
    assert "Other changes" not in row.answer


def test_a_message_that_names_another_operator_is_a_rewording():
    old, new = (raises("RuntimeError", f"max_pool{n}d(): the input must not be empty") for n in (2, 1))
    row = following("exception", "RuntimeError: max_pool2d(): the input must not be empty", [old, old, new])
    assert "The message is another from 1.1.1: RuntimeError: max_pool1d()" in row.answer


def test_a_hang_where_other_runs_crash_is_no_pass_and_no_flakiness():
    def by_chance(run):
        return HANG if run.repeat % 2 else CRASH

    row, made = answer([CHECK, HANG, by_chance, CHECK], script=SCRIPT, header={"symptom": Symptom("crash")})
    assert verdicts(row) == "pass fail fail pass"
    assert sum(run.build.version == "1.1.0" for run in made) <= 4


def test_an_output_that_shows_nowhere_may_need_the_reporters_machine():
    row = following("output", "28", [prints("36")] * 2, seen_with={"os": "CentOS 7 (aarch64)"})
    assert "does not rule the bug out on the reporter's kind of machine" in row.answer


def test_a_change_of_output_is_not_the_bugs_where_the_reported_lines_stay():
    row = following("output", "3\n4", [prints("3\n4\nold")] * 2 + [prints("3\n4\nnew")] * 2)
    assert "Other changes, not of this symptom" in row.answer


def test_patch_releases_are_spared_among_releases_that_run_out_of_memory():
    row, _ = answer([Outcome(-9, limit="memory")] * 16 + [PASS], every=False, script=SCRIPT)
    assert not [cell.version for cell in row.cells if cell.version in ("1.2.1", "1.3.1", "1.4.1")]


def test_releases_that_are_stopped_at_a_limit_come_first_in_the_answer():
    row, _ = answer([PASS, PASS, *[Outcome(-9, limit="memory")] * 3])
    assert row.answer.startswith("On 3 releases from 1.1.1 to 1.2.1, the run was stopped at its memory limit: that may")
    assert "limit" not in answer([Outcome(-9, limit="memory"), PASS, PASS])[0].answer


def test_a_pasted_output_says_little_where_every_run_prints_another():
    row = following("output", "77", [lambda run: prints(str(run.repeat))] * 2)
    assert "its output differs from run to run" in row.answer


def test_torch_is_not_blamed_by_a_script_that_uses_only_numpy():
    row = following("exception", "RuntimeError: boom", [FAIL, FAIL], script="import numpy\nnumpy.f(1)")
    assert row.answer.startswith("No answer: the script uses only numpy")


def test_a_wild_allocation_is_no_proper_error_in_place_of_a_crash():
    row = following("crash", "", [CHECK, raises("RuntimeError", "std::bad_alloc"), CRASH, CHECK])
    assert verdicts(row) == "pass inconclusive fail pass"


def test_a_script_that_runs_on_the_reported_release_may_need_the_reporters_machine():
    row, _ = answer([FAIL, PASS, PASS], header={"bad": "1.1.1", "seen_with": {"os": "macOS 14 (arm64)"}})
    assert "The reporter had macOS 14 (arm64), which it may need." in row.answer


def test_a_size_may_be_retyped_as_a_tuple_of_one():
    outputs = [prints("torch.Size([10])"), prints("torch.Size([10, 1])")]
    assert verdicts(following("output", "(10, )", outputs)) == "fail pass"


def test_a_name_that_a_modules_forward_misses_is_not_there_yet():
    called = Frame("torch/nn/modules/module.py", 9, "__call__"), Frame("<script>", 2, "forward")
    in_forward = replace(MISSING, raised=replace(MISSING.raised, frames=(*MISSING.raised.frames, *called)))
    assert verdicts(answer([in_forward, PASS, PASS])[0]) == "unsupported pass pass"


def test_a_start_after_the_report_is_not_given_as_the_bugs():
    row = following("exception", "RuntimeError: boom", [PASS, PASS, FAIL, FAIL], bad="1.0.0")
    assert row.answer.endswith("so that is misnamed or the bug began earlier.")


def test_a_wild_allocation_at_the_line_of_a_crash_may_be_the_same_bug():
    row = following("crash", "", [raises("RuntimeError", "std::bad_alloc"), CRASH, CRASH])
    assert "the same line raises another error (RuntimeError: std::bad_alloc), which may be this bug" in row.answer


def test_a_script_that_only_warns_has_no_output_that_could_be_wrong():
    row, _ = answer([prints(""), prints("", "UserWarning: checks are off")])
    assert row.answer.startswith("Only its warnings changed")


@pytest.mark.parametrize(
    ("truth", "symptom", "said"),
    [
        ([PASS, PASS], Symptom("exception", "RuntimeError: boom"), "its bug may be gone by 1.0.0."),
        (
            [prints("1"), prints("1")],
            None,
            "since 1.0.0 at least. If it is right, the script does not show the bug."
            " The report is of 0.4.1, which was not run",
        ),
        ([FAIL, FAIL], None, "its bug may be gone by 1.0.0, and the failure here may be another."),
    ],
)
def test_the_bug_of_a_report_older_than_every_release_may_be_gone_by_the_first(truth, symptom, said):
    for older in "0.4.1", "0.4.1a0":
        row, _ = answer(truth, script=SCRIPT, header={"symptom": symptom, "bad": older})
        assert said in row.answer.replace(older, "0.4.1")
    for later in "1.0.0", "1.0.0.dev20181101":
        assert "may be gone" not in answer(truth, script=SCRIPT, header={"symptom": symptom, "bad": later})[0].answer


def test_an_old_reports_symptom_that_shows_is_its_bug():
    assert "may be gone" not in following("exception", "RuntimeError: boom", [FAIL, PASS], bad="0.4.1").answer


def test_a_symptom_that_never_shows_may_be_of_a_build_that_the_report_does_not_name():
    assert "may have been seen on a nightly" in following("exception", "RuntimeError: boom", [PASS, PASS]).answer
    assert "nightly" not in following("exception", "RuntimeError: boom", [PASS, PASS], bad="1.0.0").answer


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


def test_a_change_of_output_before_the_report_is_found_where_the_oldest_release_lacks_the_function():
    truth = [MISSING] * 6 + [prints("1")] * 2 + [prints("7")] * 8 + [prints("1")] * 4
    row, _ = answer(truth, script=SCRIPT, every=False, header={"bad": builds(20)[12].version})
    assert [change.after.build for change in row.transitions] == [builds(20)[8], builds(20)[16]]


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (None, "The change in 1.3.0 may be only a rewording, or else a check that fixed that error"),
        ("1.4.0", "changes in 1.3.0"),
    ],
)
def test_with_no_symptom_an_error_that_gives_way_to_an_unlike_one_is_dated(bad, said):
    old, new = raises("RuntimeError", "the two gradients differ"), raises("RuntimeError", "two inputs must not overlap")
    row, _ = answer([old] * 5 + [new] * 5, script=SCRIPT, every=False, header={"bad": bad})
    assert "On 1.2.1 the error is another: RuntimeError: the two gradients differ." in row.answer
    assert said in row.answer


@pytest.mark.parametrize("pair", [("size 3 is too big", "size 3 is too big for a tensor"), ("", ""), ("3", "4")])
def test_with_no_symptom_a_rewording_is_not_another_error(pair):
    assert "is another" not in answer([raises("RuntimeError", each) for each in pair], script=SCRIPT)[0].answer


def test_the_fix_of_an_error_that_is_only_like_the_reported_one_does_not_end_the_search():
    pasted = "RuntimeError: for the second type, the mask must match the input"
    alike, exact = raises("RuntimeError", "the mask must match the input"), raises("RuntimeError", pasted[14:])
    truth = [PASS] * 11 + [alike] + [PASS] * 6 + [exact] * 2 + [PASS] * 4
    row = following("exception", pasted, truth, every=False)
    assert [change.after.build for change in row.transitions] == [builds(24)[n] for n in (11, 12, 18, 20)]


def test_a_new_check_may_be_the_fix_though_its_class_changes_later():
    truth = [PASS, raises("RuntimeError", "too big"), raises("ValueError", "too big")]
    assert "1.1.0 has the fix" in answer(truth, script=SCRIPT, header={"bad": "1.0.0"})[0].answer


def test_a_call_whose_arguments_are_still_refused_in_other_words_is_not_fixed():
    pasted = "f() received an invalid combination of arguments - got (Tensor, list), but expected one of:"
    later = raises("TypeError", "g(): argument 'dim' (position 2) must be tuple of ints, not bool")
    row = following("exception", f"TypeError: {pasted}", [later, PASS, raises("TypeError", pasted), later])
    assert verdicts(row) == "unsupported pass fail fail"
    assert "It still fails on 1.2.0" in row.answer


@pytest.mark.parametrize(
    ("kind", "text", "shown"),
    [
        ("output", "7", prints("7")),
        ("no error", "", PASS),
        ("exception", "ValueError: the size must be positive", CHECK),
    ],
)
def test_what_no_release_does_otherwise_may_be_intended(kind, text, shown):
    doubt = "either their common bug or how torch is meant to work"
    assert doubt in following(kind, text, [MISSING, shown, shown]).answer
    other = CHECK if shown is PASS else prints("8")
    assert doubt not in following(kind, text, [other, shown, shown]).answer


@pytest.mark.parametrize(
    ("kind", "text", "shown"),
    [
        ("crash", "", CRASH),
        ("exception", "RuntimeError: INTERNAL ASSERT FAILED", raises("RuntimeError", "INTERNAL ASSERT FAILED")),
        ("exception", "KeyError: 'weight'", raises("KeyError", "'weight'", inside="linear")),
    ],
)
def test_a_crash_or_a_slip_inside_torch_is_never_said_to_be_intended(kind, text, shown):
    assert following(kind, text, [shown, shown]).answer.endswith("(2 releases from 1.0.0 to 1.1.0).")


def test_a_feature_that_no_release_supports_is_told_by_the_newest_error():
    unsupported = raises("RuntimeError", "that tangent is not supported")
    assert answer([MISSING] * 3 + [unsupported] * 2, script=SCRIPT)[0].answer == (
        "No release tried runs the script to its end."
        " On each release tried from 1.2.0 to 1.2.1 it fails with RuntimeError: that tangent is not supported."
        " Check that this is the bug, and not a slip."
    )


@pytest.mark.parametrize(("took", "told"), [(2, True), (50, False)])
def test_a_loop_that_long_outlasts_the_failure_may_be_free_of_it(took, told):
    endless = Outcome(-9, limit="time", seconds=120, advancing=True)
    row = answer([replace(FAIL, seconds=took), endless], script=SCRIPT)[0]
    assert verdicts(row) == "fail inconclusive"
    assert ("On 1.1.0 it had not failed when it was stopped after 120 s" in row.answer) == told


@pytest.mark.parametrize(
    ("pasted", "by_chance"), [("tensor([0., 0.], grad_fn=<ViewBackward0>)", False), ("0.25", True)]
)
def test_random_output_is_no_reason_for_pasted_zeros_not_to_show(pasted, by_chance):
    row = following("output", pasted, [lambda run: prints(f"0.7{run.repeat}1")] * 2)
    assert ("none would repeat the pasted one" in row.answer) == by_chance


def test_a_number_that_ends_a_sentence_stays_in_the_signature():
    row = answer([raises("IndexError", "numel() == 0. Give a dim for 0.25 or 3. here")])[0]
    assert row.cells[0].signature == "IndexError: numel() == 0. Give a dim for N or N here"


def test_a_reported_name_that_no_release_has_may_be_the_scripts_fault():
    row = following("exception", "AttributeError: module 'torch' has no attribute 'new'", [MISSING] * 3, bad="1.1.0")
    assert row.answer.endswith("No release tried has that name there, so the script may be at fault.")


def test_an_error_of_inductor_is_known_by_the_class_that_it_had_before():
    old, new = raises("BackendCompilerFailed", "x"), raises("InductorError", "x", bases=("BackendCompilerFailed",))
    assert verdicts(following("exception", "InductorError", [PASS, old, PASS])) == "pass fail pass"
    assert verdicts(following("exception", "InductorError", [old, new, FAIL])) == "fail fail inconclusive"


def test_the_answer_says_what_keeps_the_release_before_the_bugs_first_from_running():
    said = "1.0.0 can't run the script (AttributeError: module 'torch' has no attribute 'new')."
    assert following("crash", "", [MISSING, CRASH, PASS]).answer.endswith(said)
    assert "can't run" not in following("crash", "", [MISSING, PASS, CRASH]).answer


def test_a_pasted_output_that_no_release_prints_is_only_said_not_to_show_in_those_values():
    row = following("output", "norm 4096.0", [prints("norm 5792.6"), prints("norm 10000.0")])
    assert row.answer.startswith("The reported symptom did not show in the pasted values on any of the 2 releases")


def test_two_printed_results_are_said_to_agree_or_differ():
    alike, unlike = prints("a 999.88\nb 999.88"), prints("a 999.88\nb 3.5")
    said = answer([alike, unlike, alike], script=SCRIPT)[0].answer
    assert re.search(r"in 1.1.0 \([^)]*two results now differ\) and in 1.1.1 \([^)]*two results now agree\)", said)
    assert "two results" not in answer([prints("1\n2"), prints("2\n2")], script=SCRIPT)[0].answer


def test_a_script_that_expects_an_error_and_always_passes_is_not_said_never_to_show_its_bug():
    row = answer([PASS] * 2, script="import pytest, torch\nwith pytest.raises(TypeError):\n    torch.f()")[0]
    assert row.answer.startswith("Nothing changes: the error that it expects is raised on every release tried")


def test_the_refusal_that_ends_a_crash_is_also_a_pass_before_it():
    refused = raises("RuntimeError", "\"f\" not implemented for 'Half'")
    assert verdicts(following("crash", "", [MISSING, refused, CRASH, refused])) == "unsupported pass fail pass"
    assert verdicts(following("crash", "", [MISSING, refused, CRASH, PASS])) == "unsupported unsupported fail pass"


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


def test_an_output_that_never_changes_is_quoted():
    assert "It prints `tensor(5.)`." in answer([prints("tensor(5.)")] * 2, script=SCRIPT)[0].answer


def test_a_release_with_only_the_other_forms_of_a_flaky_failure_has_not_passed():
    reported, other = (
        raises("RuntimeError", "INTERNAL ASSERT FAILED: illegal value"),
        raises("RuntimeError", "singular"),
    )

    def in_turn(*results):
        return lambda run: results[run.repeat % len(results)]

    symptom = "exception", "RuntimeError: INTERNAL ASSERT FAILED: illegal value"
    row = following(*symptom, [in_turn(PASS, other), in_turn(reported, other, PASS), PASS], bad="1.1.0")
    assert verdicts(row) == "inconclusive flaky pass"
    assert "On 1.0.0 the same line raises another error (RuntimeError: singular)" in row.answer
    checked = following(*symptom, [in_turn(reported, PASS), in_turn(other, PASS)], bad="1.0.0")
    assert verdicts(checked) == "flaky pass"


def test_with_no_symptom_a_graph_break_in_new_words_is_not_offered_as_a_fix():
    old, new = (
        raises("Unsupported", "inline in skipfiles: forward"),
        raises("Unsupported", "marked as one to leave out"),
    )
    said = answer([old, new], script=SCRIPT)[0].answer
    assert ("The graph breaks on both sides of the change in 1.1.0" in said, "fix" in said) == (True, False)


def test_with_no_symptom_the_reported_failure_in_later_words_is_no_missing_feature():
    plain, qualified = (
        raises("TypeError", f"{name}() missing 1 required positional argument: 'size'")
        for name in ("__init__", "Norm.__init__")
    )
    row = answer([MISSING, plain, qualified, qualified], script=SCRIPT, every=True, header={"bad": "1.1.0"})[0]
    assert verdicts(row) == "unsupported fail fail fail"


def test_other_residues_in_place_of_the_reported_ones_are_no_fix():
    reported, moved = "tensor([ 1.2420e-06, -2.7697e-05])", "tensor([-6.0537e-06,  0.0000e+00])"
    outputs = ["tensor([0., 0.])", reported, moved, "tensor([0.5000, 1.2420e-06])"]
    row = following("output", reported, [prints(each) for each in outputs], bad="1.1.0")
    assert verdicts(row) == "pass fail inconclusive pass"
    assert "if those should be zero, the bug is still there" in row.cells[2].reason


def test_with_no_symptom_a_caught_want_of_what_the_reporter_had_is_no_change_of_output():
    truth = [catching(MISSING), prints("1"), prints("1")]
    row = answer(truth, script=CATCHES, header={"bad": "1.1.0"})[0]
    assert (verdicts(row), edges(row)) == ("unsupported pass pass", [])
    assert edges(answer(truth, script=CATCHES, header={"bad": "1.0.0"})[0]) == [("changed", "1.1.0")]


def while_importing(kind, message, file="<environment>/lib/python3.7/site-packages/soundfile.py"):
    outcome = raises(kind, message, line=1)
    return replace(outcome, raised=replace(outcome.raised, frames=(*outcome.raised.frames, Frame(file, 9, "<module>"))))


def test_a_package_that_cannot_be_imported_is_no_failure_unless_torch_has_a_part_or_it_is_the_symptom():
    broken = while_importing("OSError", "sndfile library not found")
    of_torch = while_importing("ImportError", "cannot import name 'six' from 'torch'")
    own = while_importing("OSError", "sndfile library not found", "helper.py")
    row = answer([PASS, broken, of_torch, own], script=SCRIPT)[0]
    assert verdicts(row) == "pass inconclusive fail fail"
    assert row.cells[1].reason == "soundfile can't be imported beside it: OSError: sndfile library not found"
    assert verdicts(following("exception", "OSError: sndfile library not found", [PASS, broken])) == "pass fail"
    unloadable = while_importing("OSError", "libsndfile.so: cannot open it")
    assert verdicts(following("no error", "", [PASS, unloadable])) == "fail inconclusive"
    assert "can't be imported" in following("no error", "", [PASS, unloadable]).cells[1].reason


def test_a_report_on_the_documentation_may_have_been_fixed_there():
    doubt = "a fix made there would not have shown"
    assert doubt in answer([FAIL, FAIL], about_docs=True)[0].answer
    assert doubt not in answer([FAIL, PASS], about_docs=True)[0].answer + answer([FAIL, FAIL])[0].answer


def test_a_message_that_loses_only_its_last_word_is_reworded_and_one_cut_short_is_not():
    old = raises("TypeError", "argument 'size' must be tuple of ints, not list")
    new = raises("TypeError", "argument 'size' must be tuple of ints, but found a float")
    row = following("exception", "TypeError: argument 'size' must be tuple of ints, not list.", [old, new])
    assert ("The message is another from 1.1.0" in row.answer, "meant to work" in row.answer) == (True, False)
    cut = following("exception", "TypeError: argument 'size' must be tuple of ints, not li", [old, old])
    assert "another" not in cut.answer


@pytest.mark.parametrize(("kind", "is_offered"), [("RuntimeError", True), ("TypeError", False)])
def test_an_operators_earlier_refusal_through_a_wrapper_may_be_the_fix(kind, is_offered):
    row = following("exception", "RuntimeError: boom", [FAIL, raises(kind, "too small a size", line=2, inside="fold")])
    assert ("If torch is right to refuse that, it is the fix" in row.answer) == is_offered


def test_a_keyword_that_no_overload_has_is_missing_even_if_it_is_given_none():
    lacking = raises(
        "TypeError",
        "sort() received an invalid combination of arguments - got (stable=NoneType, ), but expected one of:\n"
        " * (int dim, bool descending)",
    )
    row = following("exception", "RuntimeError: boom", [lacking, FAIL], script="x = f()\n\nx.sort(stable=None)")
    assert verdicts(row) == "unsupported fail"


def test_a_symptom_from_before_every_release_is_not_looked_for_on_patch_releases():
    row = following("crash", "", [PASS] * 10, every=False, bad="0.4.1")
    assert [cell.build.version for cell in row.cells][:-1] == [f"1.{minor}.0" for minor in range(6)]


def test_a_class_that_moves_to_another_line_is_dated_as_the_possible_end():
    row = following("exception", "ValueError", [PASS, *[CHECK] * 8, *[EARLIER] * 11], every=False)
    assert "from 1.5.1 it is raised at line 2 (ValueError: can't read that array), not at line 3" in row.answer
    assert "class was reported" not in following("exception", "ValueError", [PASS, CHECK, CHECK]).answer


def test_a_crash_that_follows_another_refusal_than_its_fix_may_be_older():
    other = raises("RuntimeError", "expected a 5-dimensional input")
    assert "the crash may be older" in following("crash", "", [other, CRASH, CHECK]).answer
    for truth in [CHECK, CRASH, CHECK], [PASS, CRASH, CHECK]:
        assert "may be older" not in following("crash", "", truth).answer


def test_an_output_that_never_changes_may_mean_that_the_bug_does_not_show():
    row = answer([prints("0")] * 3, script=SCRIPT, header={"bad": "1.1.0"})[0]
    assert "If it is right, the script does not show the bug, even on 1.1.0, where it was reported." in row.answer
