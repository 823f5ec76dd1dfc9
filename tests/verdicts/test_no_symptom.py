"""Rows that have no symptom to follow."""

import itertools
import re

import pytest
from msgspec.structs import replace

from harness.values.observation import Frame, Outcome
from tests.support.histories import FAIL, MISSING, PASS, answer, build, builds, edges, prints, raises, verdicts
from tests.support.symptoms import CATCHES, CHECK, CRASH, EARLIER, HANG, SCRIPT, catching, through


def test_a_crash_hunted_by_release_or_regex_is_fixed_by_a_proper_error_too():
    for picked in {"bad": "1.0.0"}, {"expect": "SIGSEGV"}:
        assert verdicts(answer([CRASH, EARLIER, CHECK], **picked)[0]) == "fail inconclusive pass"


def test_expect_error_and_expect_output_say_what_should_happen():
    assert verdicts(answer([PASS, FAIL, CHECK], header={"expect_error": "positive"})[0]) == "fail inconclusive pass"
    assert verdicts(answer([prints("4"), prints("is 0")], header={"expect_output": "0"})[0]) == "fail pass"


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


def test_a_missing_feature_on_the_reported_release_is_the_bug_even_with_no_symptom():
    half = raises("RuntimeError", "not implemented for 'Half'")
    assert verdicts(answer([MISSING, half, half, PASS], header={"bad": "1.1.1"})[0]) == "unsupported fail fail pass"


def test_with_no_symptom_a_failure_on_the_reported_release_ends_the_scan():
    truth = [CHECK] * 6 + [PASS] * 34
    row, runs = answer(truth, script=SCRIPT, every=False, header={"bad": "1.3.0"})
    assert edges(row) == [("fixed", "1.4.0")]
    assert len({run.build for run in runs}) < 10


@pytest.mark.parametrize(("truth", "passing"), [([FAIL, PASS], "1.1.0"), ([PASS, FAIL], "1.0.0")])
def test_with_no_symptom_a_failure_on_one_side_of_a_nightly_may_be_another_bug(truth, passing):
    row, _ = answer(truth, script=SCRIPT, header={"bad": "1.1.0a0"})
    assert row.answer.startswith(
        f"It runs to its end on {passing}, beside the reported 1.1.0a0. No symptom is stated, so what follows may be"
    )
    both, _ = answer([FAIL, FAIL, PASS], script=SCRIPT, header={"bad": "1.1.0a0"})
    assert "another bug" not in both.answer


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


def test_an_attribute_that_generated_code_misses_under_torch_is_no_missing_feature():
    error = raises("InternalError", "'C' object has no attribute 'x'", inside="trace")
    row, _ = answer([through(error, Frame("<string>", 3, "__repr__")), PASS], script=SCRIPT)
    assert verdicts(row) == "fail pass"


def test_a_script_that_prints_only_a_time_is_not_said_to_print_the_same_everywhere():
    script = "import time\nprint(time.time())"
    row, _ = answer([prints("took 1.5 s"), prints("took 9.5 s")], script=script)
    assert row.answer.endswith("could not be compared. --slower-than RATIO compares times.")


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


@pytest.mark.parametrize(("overload", "is_removal"), [("(Tensor x, int dim)", True), ("(Tensor x, str mode)", False)])
def test_a_keyword_that_no_overload_lists_any_more_is_a_removal(overload, is_removal):
    message = "f() received an invalid combination of arguments - got (Tensor, mode=int), but expected one of:"
    row = answer(
        [PASS, raises("TypeError", f"{message}\n * {overload}")], script="import torch\n\ntorch.f(1, mode=1)\n"
    )
    assert ("was removed" in row[0].answer) == is_removal


def test_long_lines_are_quoted_where_they_differ():
    told = answer([prints("word " * 50 + end) for end in ("old", "new")], script=SCRIPT, every=True)[0].answer
    assert "word old` to `…" in told


def test_errors_that_nothing_ties_to_the_report_are_quoted_with_a_doubt():
    doubt = "Check that the error is the bug's: on 1.1.0, ValueError: the size must be positive."
    assert doubt in answer([PASS, CHECK], script=SCRIPT)[0].answer
    assert "Check that" not in answer([PASS, CHECK], script=SCRIPT, header={"bad": "1.1.0"})[0].answer


def test_an_error_that_goes_is_not_left_to_pass_for_the_fix_of_an_output():
    same = "(1.1.0 to 1.1.1), no change of output was found"
    assert same in answer([FAIL, prints("1"), prints("1")], script=SCRIPT)[0].answer
    assert "no change" not in answer([FAIL, prints("1"), prints("2")], script=SCRIPT)[0].answer
    across_a_failure = answer([prints("1"), FAIL, prints("2")], script=SCRIPT, header={"bad": "1.0.0"})[0]
    assert "no change" not in across_a_failure.answer


def test_a_fix_that_was_found_with_fullgraph_added_says_so():
    assert "the graph may still break" in answer([FAIL, PASS], whole_graph=True)[0].answer
    assert "still break" not in answer([PASS, FAIL], whole_graph=True)[0].answer + answer([FAIL, PASS])[0].answer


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


def test_a_compiled_script_that_nothing_changes_is_spared_the_patch_releases():
    def ran(script):
        return [cell.version for cell in answer([PASS] * 6, script=script, every=False)[0].cells if cell.runs]

    assert ran("torch.compile(f)(x)") == ["1.0.0", "1.1.0", "1.2.0", "1.3.0"]
    assert len(ran("f(x)")) == 6


def test_a_change_of_warnings_in_a_silent_script_does_not_settle_its_bug():
    truth = [prints("", "UserWarning: this option is going away"), prints("")]
    assert "would not have shown" in answer(truth, script="import torch\ntorch.f()")[0].answer
    assert "would not have shown" not in answer(truth, script=SCRIPT)[0].answer


def test_changes_of_rounding_are_named_where_nothing_else_changes():
    row, _ = answer([prints(value) for value in ("175.7189", "175.7191", "175.7191")], script="print(f())")
    assert edges(row) == []
    assert "beyond rounding" in row.answer
    assert "Its last digits change in 1.1.0 (from 175.7189 to 175.7191)." in row.answer


def test_a_report_of_a_nightly_is_not_ruled_out_by_the_releases():
    row, _ = answer([prints("1")] * 4, script="print(f())", header={"bad": "1.1.0.dev20190301"})
    assert "1.1.0.dev20190301, which was not run" in row.answer


def test_an_output_was_not_always_so_where_older_releases_refuse_the_script():
    row, _ = answer([MISSING, prints("1"), prints("1")], script="print(f())")
    assert "it has been since 1.1.0, the first to accept the script" in row.answer


def test_patch_releases_are_spared_among_releases_that_run_out_of_memory():
    row, _ = answer([Outcome(-9, limit="memory")] * 16 + [PASS], every=False, script=SCRIPT)
    assert not [cell.version for cell in row.cells if cell.version in ("1.2.1", "1.3.1", "1.4.1")]


def test_releases_that_are_stopped_at_a_limit_come_first_in_the_answer():
    row, _ = answer([PASS, PASS, *[Outcome(-9, limit="memory")] * 3])
    assert row.answer.startswith("On 3 releases from 1.1.1 to 1.2.1, the run was stopped at its memory limit: that may")
    assert "limit" not in answer([Outcome(-9, limit="memory"), PASS, PASS])[0].answer


def test_a_script_that_runs_on_the_reported_release_may_need_the_reporters_machine():
    row, _ = answer([FAIL, PASS, PASS], header={"bad": "1.1.1", "seen_with": {"os": "macOS 14 (arm64)"}})
    assert "The reporter had macOS 14 (arm64), which it may need." in row.answer


def test_a_name_that_a_modules_forward_misses_is_not_there_yet():
    called = Frame("torch/nn/modules/module.py", 9, "__call__"), Frame("<script>", 2, "forward")
    in_forward = replace(MISSING, raised=replace(MISSING.raised, frames=(*MISSING.raised.frames, *called)))
    assert verdicts(answer([in_forward, PASS, PASS])[0]) == "unsupported pass pass"


def test_a_script_that_only_warns_has_no_output_that_could_be_wrong():
    row, _ = answer([prints(""), prints("", "UserWarning: checks are off")])
    assert row.answer.startswith("Only its warnings changed")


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


def test_a_new_check_may_be_the_fix_though_its_class_changes_later():
    truth = [PASS, raises("RuntimeError", "too big"), raises("ValueError", "too big")]
    assert "1.1.0 has the fix" in answer(truth, script=SCRIPT, header={"bad": "1.0.0"})[0].answer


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


def test_a_number_that_ends_a_sentence_stays_in_the_signature():
    row = answer([raises("IndexError", "numel() == 0. Give a dim for 0.25 or 3. here")])[0]
    assert row.cells[0].signature == "IndexError: numel() == 0. Give a dim for N or N here"


def test_two_printed_results_are_said_to_agree_or_differ():
    alike, unlike = prints("a 999.88\nb 999.88"), prints("a 999.88\nb 3.5")
    said = answer([alike, unlike, alike], script=SCRIPT)[0].answer
    assert re.search(r"in 1.1.0 \([^)]*two results now differ\) and in 1.1.1 \([^)]*two results now agree\)", said)
    assert "two results" not in answer([prints("1\n2"), prints("2\n2")], script=SCRIPT)[0].answer


def test_a_script_that_expects_an_error_and_always_passes_is_not_said_never_to_show_its_bug():
    row = answer([PASS] * 2, script="import pytest, torch\nwith pytest.raises(TypeError):\n    torch.f()")[0]
    assert row.answer.startswith("Nothing changes: the error that it expects is raised on every release tried")


def test_an_output_that_never_changes_is_quoted():
    assert "It prints `tensor(5.)`." in answer([prints("tensor(5.)")] * 2, script=SCRIPT)[0].answer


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


def test_with_no_symptom_a_caught_want_of_what_the_reporter_had_is_no_change_of_output():
    truth = [catching(MISSING), prints("1"), prints("1")]
    row = answer(truth, script=CATCHES, header={"bad": "1.1.0"})[0]
    assert (verdicts(row), edges(row)) == ("unsupported pass pass", [])
    assert edges(answer(truth, script=CATCHES, header={"bad": "1.0.0"})[0]) == [("changed", "1.1.0")]


def test_a_report_on_the_documentation_may_have_been_fixed_there():
    doubt = "a fix made there would not have shown"
    assert doubt in answer([FAIL, FAIL], about_docs=True)[0].answer
    assert doubt not in answer([FAIL, PASS], about_docs=True)[0].answer + answer([FAIL, FAIL])[0].answer


def test_an_output_that_never_changes_may_mean_that_the_bug_does_not_show():
    row = answer([prints("0")] * 3, script=SCRIPT, header={"bad": "1.1.0"})[0]
    assert "If it is right, the script does not show the bug, even on 1.1.0, where it was reported." in row.answer


def test_a_removal_after_releases_that_all_pass_is_told_after_them():
    row, _ = answer([PASS, PASS, MISSING], script="import torch\ntorch.new(1)")
    assert row.answer.startswith("It runs to its end on every release decided (2 releases from 1.0.0 to 1.1.0).")
    assert "It uses something that was removed (AttributeError" in row.answer


@pytest.mark.parametrize("newest", [PASS, MISSING])
def test_a_traceback_that_no_release_has_may_be_a_nightlys(newest):
    row, _ = answer([PASS, PASS, newest], topic="error")
    assert row.answer.startswith("The report has a traceback, but it runs to its end on every release")
    assert "may have been seen on a nightly" in row.answer


@pytest.mark.parametrize(("system", "doubted"), [("ARM", True), ("a Linux machine", False)])
def test_a_script_that_nothing_changes_may_need_the_reporters_system(system, doubted):
    row, _ = answer([PASS, PASS], header={"seen_with": {"os": system}})
    assert (f"The reporter had {system}, which it may need." in row.answer) == doubted


def test_an_error_before_the_scripts_own_check_does_not_end_the_checks_bug():
    row, _ = answer([raises("AssertionError", line=4), raises("KeyError", "'mode'", inside="f")])
    assert row.answer.startswith("It fails its own check up to 1.0.0. That check is not reached from 1.1.0")
    assert row.answer.endswith("it stops at line 3 with KeyError: 'mode'.")


@pytest.mark.parametrize(("later", "is_told"), [("2", True), ("1", False)])
def test_an_output_that_is_another_after_some_failing_releases_is_told(later, is_told):
    row, _ = answer([prints("1"), FAIL, FAIL, prints(later)], script=SCRIPT, topic="output")
    assert row.answer.startswith("The output changed after 1.0.0 and by 1.2.0 (from `1` to `2`).") == is_told


@pytest.mark.parametrize(
    "later", ["the size must be positive", "This function was deprecated since version 1.9 and is now removed"]
)
def test_an_internal_assert_ends_where_a_proper_error_or_a_removal_takes_its_place(later):
    internal = raises("RuntimeError", 'size > 0 INTERNAL ASSERT FAILED at "Pool.h":3, please report a bug to PyTorch.')
    row, _ = answer([PASS, internal, raises("RuntimeError", later)])
    assert edges(row) == [("introduced", "1.1.0"), ("changed", "1.1.1")]
    assert "another place" not in row.answer


@pytest.mark.parametrize(("bad", "is_said"), [("1.1.0", True), ("1.0.0", False), (None, False)])
def test_a_change_of_output_from_before_the_report_is_said_to_be_no_fix(bad, is_said):
    row, _ = answer([prints("1"), prints("2"), prints("2")], script=SCRIPT, header={"bad": bad})
    assert ("no fix: the bug was reported on 1.1.0, and 1.1.1 still prints the same." in row.answer) == is_said


def test_an_answer_ends_with_the_caveats_of_its_repro():
    assert answer([FAIL, PASS], caveats=("That is on the CPU.",))[0].answer.endswith(" That is on the CPU.")


def test_a_removal_is_no_answer_where_the_releases_before_it_cannot_tell():
    out_of_memory = Outcome(-9, limit="memory", seconds=1)
    removed = raises("RuntimeError", "This function was deprecated since version 1.9 and is now removed.")
    words = answer([out_of_memory, out_of_memory, removed, removed])[0].answer
    assert words.startswith("No answer: 1.1.0 can't tell, since ")
    assert "1.1.1 has removed what the script uses" in words


def test_a_check_in_place_of_the_reported_releases_error_is_quoted():
    slip, check = raises("ZeroDivisionError", "division by zero"), raises("ValueError", "p must not be zero")
    told = (
        "The new error is ValueError: p must not be zero. If torch is right to refuse the script so, that is the fix."
    )
    assert told in answer([slip, slip, check], header={"bad": "1.1.0"})[0].answer
    assert "The new error" not in answer([slip, check, check], header={"bad": "1.1.0"})[0].answer


def test_a_new_warning_is_no_history_for_a_report_of_a_traceback():
    row, _ = answer([PASS, prints("", "UserWarning: this will go")], topic="error")
    assert row.answer.startswith("The report has a traceback, but it runs to its end on every release")


@pytest.mark.parametrize(
    ("code", "is_doubted"),
    [
        ("torch.onnx.export(model, x)", True),
        ("from torch.onnx import export as save\nsave(model, x)", True),
        ("torch.onnx.export(model, x, dynamo=False)", False),
        ("torch.export.export(model, x)", False),
    ],
)
def test_a_change_that_comes_with_a_new_default_may_be_only_that(code, is_doubted):
    row, _ = answer([FAIL, PASS], columns=[build("2.8.0"), build("2.9.0")], script=code)
    assert ("In 2.9.0 torch.onnx.export got another default" in row.answer) == is_doubted
    assert ("give it dynamo=False" in row.answer) == is_doubted


def test_running_out_of_memory_everywhere_may_be_the_bug():
    too_much = raises("RuntimeError", "DefaultCPUAllocator: can't allocate memory: you tried to allocate 99999 bytes.")
    words = answer([MISSING, too_much, too_much])[0].answer
    assert words.startswith("No answer, unless this is the bug: it runs out of memory on each of the 2 releases")


@pytest.mark.parametrize(("after", "is_doubted"), [("off by 22.1381", True), ("off by 0.0000", False)])
def test_a_number_that_keeps_its_size_is_no_fix(after, is_doubted):
    row, _ = answer([prints("off by 20.4076"), prints(after)], script="print(f())")
    assert ("No number moves there by over 25%" in row.answer) == is_doubted


@pytest.mark.parametrize(("line", "is_removal"), [(2, False), (3, True)])
def test_a_name_was_removed_only_if_an_earlier_release_got_as_far_as_its_line(line, is_removal):
    row, _ = answer([raises("ValueError", "no such size", line=line), MISSING, MISSING])
    assert ("was removed" in row.answer) == is_removal


def test_checks_that_hold_where_the_bug_was_reported_may_assert_the_bug():
    told = answer([PASS, PASS], script="assert f()", header={"bad": "1.1.0"})[0].answer
    assert "even on 1.1.0, where it was reported. If they assert what is wrong, all of those have the bug." in told


def test_a_long_output_that_never_changes_is_quoted_to_its_end():
    told = answer([prints("context " * 100 + "\nresult: 0")] * 2, script="print(f())")[0].answer
    assert "result: 0`" in told and len(told) < 600


def test_a_warning_that_comes_and_goes_is_quoted():
    told = answer([PASS, prints("", "UserWarning: name the indexing"), PASS])[0].answer
    assert "in 1.1.0 (it begins to warn `UserWarning: name the indexing`) and in 1.1.1 (it no longer warns" in told


def test_a_change_of_message_is_dated_after_an_earlier_change_of_failure():
    old, new = raises("RuntimeError", "sizes should be positive"), raises("RuntimeError", "the value overflows a long")
    told = answer([PASS, old, old, new])[0].answer
    assert "The change in 1.2.0 may be only a rewording" in told and "the value overflows a long" in told


def test_a_later_error_does_not_hide_a_change_of_output_beside_the_reported_nightly():
    truth = [prints("0"), prints("7"), prints("7"), raises("RuntimeError", "that can't be converted")]
    assert "The output changed in 1.1.0" in answer(truth, script="print(f())", header={"bad": "1.1.0a0"})[0].answer


def test_a_kind_of_device_that_a_release_does_not_know_yet_is_no_failure():
    unknown = raises("RuntimeError", "Expected one of cpu, cuda device type at start of device string: meta")
    assert [cell.verdict for cell in answer([unknown, PASS])[0].cells] == ["unsupported", "pass"]


def test_a_bug_in_the_documentation_has_no_answer_unless_the_script_comes_to_pass():
    assert answer([FAIL, FAIL], faults_docs=True)[0].answer.startswith("No answer: the report's bug is in the doc")
    assert "No answer" not in answer([FAIL, PASS], faults_docs=True)[0].answer


def test_the_order_of_a_table_that_is_sorted_by_time_is_no_change():
    script = "import torch\nprint(torch.p().key_averages().table(sort_by='cpu_time_total'))\n"
    truth = [prints("add\nzeros"), prints("zeros\nadd"), prints("add\nones")]
    assert edges(answer(truth, script=script)[0]) == [("changed", "1.1.1")]


@pytest.mark.parametrize(("later", "stays"), [("1.5\nnan", True), ("1.5\n2.5", False)])
def test_a_change_of_output_says_if_a_nan_stays(later, stays):
    row = answer([prints("nan\nnan"), prints(later)], script="import torch\nprint(torch.f())\n")[0]
    assert ("still prints `nan`" in row.answer) == stays


def test_a_nan_that_spreads_is_not_said_to_stay():
    row = answer([prints("nan\n0.5"), prints("nan\nnan")], script="import torch\nprint(torch.f())\n")[0]
    assert "The output changed" in row.answer and "still prints" not in row.answer


def test_a_bug_in_the_documentation_has_no_answer_where_its_example_never_runs():
    row = answer([FAIL, FAIL], faults_docs=True, header={"expect_output": "1"})[0]
    assert row.answer.startswith("No answer: the report's bug is in the doc")


def test_a_check_that_takes_a_crashs_place_is_offered_as_its_fix():
    check = raises("RuntimeError", "the spacing needs two values", inside="f", deliberate=True)
    assert "most likely its fix" in answer([Outcome(-11, seconds=0.1, stopped_at=(3,)), check])[0].answer
    assert "most likely its fix" not in answer([PASS, check])[0].answer


def test_results_that_agree_where_they_were_reported_to_differ_may_need_that_machine():
    truth = [prints("1.25\n1.75"), prints("1.5\n1.5"), prints("1.5\n1.5")]
    told = answer(truth, script=SCRIPT, header={"bad": "1.1.0"})[0].answer
    assert "may need that machine" in told and "no fix" not in told


def test_one_of_several_results_is_said_to_leave_or_join_another():
    right, off = prints("7.0312\n7.0312\n49.4378"), prints("6.8840\n7.0312\n49.4378")
    said = answer([right, off, right], script=SCRIPT)[0].answer
    assert re.search(r"in 1.1.0 \([^)]*no longer agrees with another[^)]*\) and in 1.1.1 \([^)]*now agrees with", said)
    assert "No number moves" not in said
    assert "agrees" not in answer([prints("1.5\n2.5\n9.1"), prints("2.5\n2.5\n9.1")], script=SCRIPT)[0].answer


def test_an_early_change_is_quoted_if_a_result_comes_to_agree_there():
    outputs = ["7.0312\n6.1094\n3", *(f"7.0312\n7.0312\n3\n{name}" for name in "abcd")]
    said = answer(list(map(prints, outputs)), script=SCRIPT)[0].answer
    assert "in 1.1.0 (from `6.1094` to `7.0312`, which now agrees with another of its results)" in said


def test_checks_around_a_caught_error_may_assert_the_bug():
    script = "try:\n    assert torch.f()\nexcept RuntimeError:\n    assert not torch.g()"
    assert "If they assert what is wrong, all of those have" in answer([PASS] * 2, script=script)[0].answer
    assert answer([PASS] * 2, script="assert torch.f()")[0].answer.startswith("Never reproduced")


def test_an_output_that_stops_varying_is_said_to():
    orders = itertools.cycle(itertools.permutations(["low", "full", "none", "half"]))

    def shuffled(_):
        return prints("\n".join(next(orders)))

    said = answer([shuffled, shuffled, prints("full\n" * 4)], script=SCRIPT)[0].answer
    assert "in 1.1.1 (it stops varying between runs" in said


def test_an_error_where_a_wrong_result_was_reported_does_not_take_over_the_answer():
    truth = [FAIL, prints("1.5"), prints("2.5")]
    told = answer(truth, script=SCRIPT, header={"bad": "1.0.0"}, topic="output")[0].answer
    assert told.startswith("The output changed in 1.1.1") and "so this may be another bug" in told


@pytest.mark.parametrize(("body", "verdict"), [("pass", "inconclusive"), ("if torch.f(): break", "fail")])
@pytest.mark.parametrize("loop", ["while True", "for i in count()", "for i in itertools.cycle([1])"])
def test_a_loop_with_no_way_out_does_not_hang(loop, body, verdict):
    assert verdicts(answer([HANG], script=f"import torch\n{loop}:\n    {body}\n")[0]) == verdict


def test_the_word_nan_in_a_label_is_not_a_nan_that_stays():
    told = answer([prints("nan gradient: [nan]"), prints("nan gradient: [1.5]")], script=SCRIPT)[0].answer
    assert told.startswith("The output changed in 1.1.0") and "still prints" not in told


@pytest.mark.parametrize(("after", "is_doubted"), [("tensor([0., 1.])", True), ("tensor([0., 2.])", False)])
def test_the_same_values_in_another_order_are_no_fix(after, is_doubted):
    row, _ = answer([prints("tensor([1., 0.])"), prints(after)], script="print(f())")
    assert ("the same values in another order" in row.answer) == is_doubted


def test_with_no_symptom_a_crash_on_every_release_is_named():
    assert "On 1.1.0 it crashes with signal 11 (SIGSEGV)." in answer([CRASH, CRASH])[0].answer


def test_an_output_that_the_reported_release_shares_is_not_said_to_be_elsewhere():
    truth = [CHECK, prints("0"), prints("0")]
    told = answer(truth, script=SCRIPT, header={"bad": "1.1.0"}, topic="output")[0].answer
    assert told.startswith("It runs to its end on 1.1.0, where the bug was reported. Where it runs to its end")


def test_a_crash_in_only_some_runs_is_not_hidden_by_the_error_that_the_others_share():
    def by_chance(run):
        return CRASH if run.process == "quick" and run.repeat == 1 else FAIL

    row, _ = answer([FAIL, by_chance, FAIL])
    assert edges(row) == [("changed", "1.1.0"), ("changed", "1.1.1")]
    assert "It crashes with signal 11 (SIGSEGV) from 1.1.0" in row.answer


def test_the_series_before_the_reported_one_is_run_though_older_and_newer_ones_print_the_same():
    truth = [prints("1"), *[prints("2")] * 10, prints("3"), prints("3"), *[prints("2")] * 4]
    reported = builds(len(truth))[13].version
    row, _ = answer(truth, every=False, script=SCRIPT, header={"bad": reported})
    assert edges(row)[-1] == ("changed", reported)


def test_a_check_may_be_the_fix_of_a_wrong_output_that_names_no_release():
    told = answer([prints("1"), CHECK], script=SCRIPT, topic="output")[0].answer
    assert "If torch is right to refuse the script, 1.1.0 has the fix" in told


def test_a_check_at_an_earlier_line_may_be_the_fix_of_an_error():
    assert "at an earlier line, 1.1.0 has the fix" in answer([FAIL, EARLIER], script=SCRIPT)[0].answer


def test_a_value_that_only_rounds_to_a_whole_number_is_a_change_of_digits():
    told = answer([prints("tensor(1.)"), prints("tensor(1.0000)")], script=SCRIPT)[0].answer
    assert "Its last digits change in 1.1.0 (from 1. to 1.0000)" in told


@pytest.mark.parametrize(("after", "is_only_that"), [("tensor(True)", True), ("tensor(False)", False)])
def test_the_coming_of_booleans_is_named_as_that(after, is_only_that):
    truth = [prints("tensor(1, dtype=torch.uint8)"), prints(after)]
    told = answer(truth, columns=[build("1.1.0"), build("1.2.0")], script=SCRIPT)[0].answer
    assert ("give booleans and not bytes" in told) == is_only_that


def test_an_error_that_is_gone_by_the_reported_release_is_not_offered_as_the_bug():
    told = answer([FAIL, PASS, PASS], header={"bad": "1.1.1"})[0].answer
    assert "That error is gone by the reported release" in told and "Check that the error" not in told


def test_the_last_digits_come_first_in_a_report_about_rounding():
    told = answer([prints("2.0000000"), prints("2.0000038")], script="print(1)", about_rounding=True)[0].answer
    assert told.startswith("Its last digits, which the report is about, change in 1.1.0")


def test_two_results_that_come_to_agree_are_not_as_wrong_as_before():
    told = answer([prints("0.4444\n0.5000"), prints("0.5000\n0.5000")], script="print(1)")[0].answer
    assert "now agree" in told and "as wrong as before" not in told


def test_a_check_on_the_newest_releases_is_looked_for_on_the_oldest_too():
    check = raises("ValueError", "the size must be positive", inside="pad", deliberate=True)
    row, _ = answer([check] * 8 + [PASS] * 4 + [check] * 8, every=False)
    assert [version for _, version in edges(row)] == [builds(20)[8].version, builds(20)[12].version]


def test_an_old_crash_is_not_the_fixed_bug_of_a_report_on_outputs():
    truth, header = [CRASH, prints("1"), prints("2")], {"seen_with": {"os": "ARM"}}
    said = answer(truth, script=SCRIPT, topic="output", header=header)[0].answer
    assert said.startswith("The output changed in 1.1.1") and "(SIGSEGV) up to 1.0.0; accepted" in said
    assert "fixed" not in said


def test_a_new_check_leaves_no_fix_to_look_for_in_the_documentation():
    assert "documentation" not in answer([PASS, CHECK], script=SCRIPT, about_docs=True)[0].answer


def test_changes_that_only_move_residues_are_called_rounding_first():
    truth = [prints("tensor([1.1921e-06, 2.5])"), prints("tensor([0., 2.5])"), prints("tensor([-3.5763e-05, 2.5])")]
    assert answer(truth, script=SCRIPT)[0].answer.startswith("Nothing changes beyond rounding: only numbers under")
    assert "beyond rounding" not in answer([*truth, prints("tensor([0., 3.5])")], script=SCRIPT)[0].answer
    assert "beyond rounding" not in answer(truth, script=SCRIPT, about_rounding=True)[0].answer


def test_an_output_that_never_changes_is_of_one_draw_and_comes_first_in_a_report_on_values():
    script = "import torch\nprint(torch.f(torch.rand(1)))\n"
    said = answer([prints("1"), FAIL, prints("1")], script=script, topic="output")[0].answer
    assert said.startswith("Where it runs to its end") and "for one draw of its random inputs" in said
