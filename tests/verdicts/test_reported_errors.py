"""Rows that follow an exception."""

import pytest
from msgspec.structs import replace

from harness.values.observation import Frame, Outcome, Problem
from harness.values.repro import Symptom
from tests.support.histories import FAIL, MISSING, PASS, answer, builds, edges, prints, raises, verdicts
from tests.support.symptoms import CATCHES, CHECK, EARLIER, HANG, LONG_CALL, SCRIPT, catching, following, through

LATER = raises("ValueError", "shapes differ", line=4)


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


def test_a_check_in_the_constructor_fixes_a_slip_of_torchs_own_at_the_call():
    slip = raises("ZeroDivisionError", "division by zero", inside="pool")
    check = raises("ValueError", "the norm must not be 0", line=1, inside="__init__", deliberate=True)
    script = "layer = Pool(0)\nx = ones()\nlayer(x)"
    assert (
        verdicts(following("exception", "ZeroDivisionError", [slip, EARLIER, check], script=script))
        == "fail inconclusive pass"
    )


@pytest.mark.parametrize("header", [{}, {"bad": "1.1.0"}])
def test_a_symptom_that_our_seed_hides_is_found_by_plain_runs(header):
    def unseeded(run):
        return CHECK if run.process == "plain" else PASS

    pasted = "ValueError: the size must be positive"
    row = following("exception", pasted, [unseeded] * 4 + [PASS], script="f(torch.rand(1))", **header)
    assert verdicts(row) == "fail fail fail fail pass"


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


def test_a_pasted_error_that_only_names_two_classes_needs_both():
    bug = raises("CompilerFailed", "inductor gave up:\nLoweringError: AssertionError:")
    other = raises("CompilerFailed", "wrapper raised AssertionError: no such dtype")
    row = following("exception", "LoweringError: AssertionError", [other, PASS, bug])
    assert verdicts(row) == "inconclusive pass fail"
    assert edges(following("exception", "LoweringError: AssertionError", [other, PASS, PASS])) == []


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


def test_how_compiled_code_numbers_its_lines_is_no_change():
    compiled = Frame("torch/_dynamo/eval_frame.py", 9, "_fn")
    truth = [through(FAIL, compiled, Frame("repro.py", line, "f")) for line in (1, 2)]
    assert edges(answer(truth, script=SCRIPT)[0]) == []
    assert verdicts(following("exception", "RuntimeError: boom", truth, bad="1.0.0")) == "fail fail"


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
    with_a_gap = following("exception", text, [older, EARLIER, bug, PASS], bad="1.1.1").answer
    assert "Up to 1.0.0 at least the error is worded otherwise" in with_a_gap
    assert "worded otherwise" not in following("exception", text, [bug, bug, PASS], bad="1.1.0").answer


def test_errors_of_torchscripts_interpreter_are_told_apart_by_their_ends():
    opening = "The following operation failed in the TorchScript interpreter.\n  f(x)\n  ~~~ <--- HERE\nRuntimeError: "
    truth = [raises("RuntimeError", opening + end) for end in ("cannot reduce an empty tensor", "list index too large")]
    row = following("exception", "RuntimeError: cannot reduce an empty tensor", truth, bad="1.0.0")
    assert verdicts(row) == "fail inconclusive"
    assert row.cells[0].signature == "RuntimeError: cannot reduce an empty tensor"


def test_each_rewording_is_dated():
    words = ["must be a tuple of ints", "must be a tuple of symbols", "overflows, and must be a smaller tuple"]
    vague, renamed, clear = (raises("TypeError", f"argument 'size' {each} at 1") for each in words)
    row = following("exception", vague.raised.message, [vague] * 9 + [renamed] * 12 + [clear] * 19, every=False)
    assert f"and another from {builds(40)[21].version}: TypeError: argument 'size' overflows" in row.answer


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


@pytest.mark.parametrize("kind", ["BackendCompilerFailed", "GuardOnDataDependentSymNode", "KeyError"])
def test_a_class_alone_is_a_symptom_whatever_its_name_ends_in(kind):
    assert verdicts(following("exception", kind, [raises(kind, "no such size"), PASS])) == "fail pass"


def test_a_hang_in_the_symptoms_place_is_dated_by_halving_and_may_be_the_bug():
    truth = [PASS] * 10 + [HANG] * 20
    row = following("exception", "RuntimeError: boom", truth, every=False, bad=builds(30)[20].version)
    assert f"Other changes, which may be this bug's: it hangs from {builds(30)[10].version}" in row.answer
    assert sum(cell.verdict == "inconclusive" for cell in row.cells) <= 6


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


def test_a_message_that_names_another_operator_is_a_rewording():
    old, new = (raises("RuntimeError", f"max_pool{n}d(): the input must not be empty") for n in (2, 1))
    row = following("exception", "RuntimeError: max_pool2d(): the input must not be empty", [old, old, new])
    assert "The message is another from 1.1.1: RuntimeError: max_pool1d()" in row.answer


def test_torch_is_not_blamed_by_a_script_that_uses_only_numpy():
    row = following("exception", "RuntimeError: boom", [FAIL, FAIL], script="import numpy\nnumpy.f(1)")
    assert row.answer.startswith("No answer: the script uses only numpy")


def test_an_old_reports_symptom_that_shows_is_its_bug():
    assert "may be gone" not in following("exception", "RuntimeError: boom", [FAIL, PASS], bad="0.4.1").answer


def test_the_fix_of_an_error_that_is_only_like_the_reported_one_does_not_end_the_search():
    pasted = "RuntimeError: for the second type, the mask must match the input"
    alike, exact = raises("RuntimeError", "the mask must match the input"), raises("RuntimeError", pasted[14:])
    truth = [PASS] * 11 + [alike] + [PASS] * 6 + [exact] * 2 + [PASS] * 4
    row = following("exception", pasted, truth, every=False)
    assert [change.after.build for change in row.transitions] == [builds(24)[n] for n in (11, 12, 18, 20)]


def test_a_call_whose_arguments_are_still_refused_in_other_words_is_not_fixed():
    pasted = "f() received an invalid combination of arguments - got (Tensor, list), but expected one of:"
    later = raises("TypeError", "g(): argument 'dim' (position 2) must be tuple of ints, not bool")
    row = following("exception", f"TypeError: {pasted}", [later, PASS, raises("TypeError", pasted), later])
    assert verdicts(row) == "unsupported pass fail fail"
    assert "It still fails on 1.2.0" in row.answer


def test_a_reported_name_that_no_release_has_may_be_the_scripts_fault():
    row = following("exception", "AttributeError: module 'torch' has no attribute 'new'", [MISSING] * 3, bad="1.1.0")
    assert row.answer.endswith("No release tried has that name there, so the script may be at fault.")


def test_an_error_of_inductor_is_known_by_the_class_that_it_had_before():
    old, new = raises("BackendCompilerFailed", "x"), raises("InductorError", "x", bases=("BackendCompilerFailed",))
    assert verdicts(following("exception", "InductorError", [PASS, old, PASS])) == "pass fail pass"
    assert verdicts(following("exception", "InductorError", [old, new, FAIL])) == "fail fail inconclusive"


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


def test_a_class_that_moves_to_another_line_is_dated_as_the_possible_end():
    row = following("exception", "ValueError", [PASS, *[CHECK] * 8, *[EARLIER] * 11], every=False)
    assert "from 1.5.1 it is raised at line 2 (ValueError: can't read that array), not at line 3" in row.answer
    assert "class was reported" not in following("exception", "ValueError", [PASS, CHECK, CHECK]).answer


def test_the_last_rewording_of_an_error_that_took_the_reported_ones_place_is_dated():
    bug = raises("AssertionError", "4D tensors expect 4 values")
    vague, clear = raises("NotImplementedError", "only some kinds work"), raises("NotImplementedError", "give two")
    truth = [bug] * 3 + [vague] * 8 + [clear] * 4
    row = following("exception", "AssertionError: 4D tensors expect 4 values", truth, every=False)
    assert f"; and from {builds(15)[11].version}, NotImplementedError: give two. Either may be the fix" in row.answer


@pytest.mark.parametrize(("inside", "verdict"), [(None, "pass"), ("f", "inconclusive")])
def test_a_release_that_gets_on_to_the_scripts_own_undefined_name_is_past_the_error(inside, verdict):
    undefined = raises("NameError", "name 'optimizer' is not defined", inside=inside)
    assert verdicts(following("exception", "RuntimeError: boom", [FAIL, undefined])) == f"fail {verdict}"


def test_a_name_that_is_missing_from_the_start_does_not_date_the_bug():
    pasted, doubt = "AttributeError: module 'torch' has no attribute 'new'", "Its start can't be dated"
    row = following("exception", pasted, [MISSING, MISSING, PASS], bad="1.1.0")
    assert row.answer.startswith(f"The failure was fixed in 1.1.1. {doubt}")
    assert doubt not in following("exception", pasted, [PASS, MISSING, PASS], bad="1.1.0").answer


def test_where_only_other_errors_show_their_last_change_is_dated():
    vague, plain = raises("RuntimeError", "storage is out of bounds"), raises("RuntimeError", "lengths must match")
    truth = [vague] * 4 + [plain] * 4
    row = following("exception", "RuntimeError: INTERNAL ASSERT FAILED", truth, every=False, bad="1.1.0")
    first, last = (builds(8)[index].version for index in (4, 7))
    assert f"On each release tried from {first} to {last} it fails with RuntimeError: lengths must" in row.answer
    assert f"out of bounds. If that is the bug in another form, the change in {first} may be its fix." in row.answer
    later = following("exception", "RuntimeError: INTERNAL ASSERT FAILED", truth, bad=last)
    assert "may be its fix" not in later.answer


def test_an_internal_assert_after_a_refusal_is_only_first_reached():
    bug = raises("RuntimeError", "is_whole INTERNAL ASSERT FAILED, please report a bug")
    row = following("exception", f"RuntimeError: {bug.raised.message}", [CHECK, bug, PASS])
    assert row.answer.startswith("The failure was first reached in 1.1.0 (before which it raises ValueError")
    assert "with other inputs the bug may be older" in row.answer


def test_a_symptom_that_shows_nowhere_may_be_on_the_releases_that_stop_the_script():
    told = "The bug may be on 1.0.0 or earlier, which can't run the script."
    assert told in following("exception", "RuntimeError: no way to export", [EARLIER, PASS, PASS]).answer
    assert "or earlier" not in following("exception", "RuntimeError: no way to export", [MISSING, PASS, PASS]).answer


def test_a_short_error_is_not_a_long_one_that_holds_its_words_here_and_there():
    pasted = "RuntimeError: Unknown layout: 9. If you added a new layout type, remember to give the printer its name"
    other, shortened = (
        raises("RuntimeError", "Unknown type name 'Layout'"),
        raises("RuntimeError", "Unknown layout type"),
    )
    assert verdicts(following("exception", pasted, [other, other])) == "inconclusive inconclusive"
    assert verdicts(following("exception", pasted, [shortened, PASS])) == "fail pass"


def test_a_file_that_is_missing_in_new_words_is_no_fix():
    old, new = (
        raises("OSError", "could not load it"),
        raises("FileNotFoundError", "no such library", bases=("OSError",)),
    )
    assert "may be its fix" not in following("crash", "", [old, new]).answer


def test_a_message_may_be_cut_short_within_its_first_word():
    truth = [raises("RuntimeError", "invalid argument 2"), raises("ValueError", "invalid size", line=2), PASS]
    assert verdicts(following("exception", "RuntimeError: inval", truth)) == "fail inconclusive pass"


def test_a_class_alone_is_not_the_name_that_old_releases_lack():
    bug = raises("AttributeError", "'Chain' object has no attribute 'steps'", inside="torch/optim/chain.py")
    assert verdicts(following("exception", "AttributeError", [MISSING, bug, PASS])) == "unsupported fail pass"
    assert verdicts(following("exception", "AttributeError", [MISSING, PASS])) == "fail pass"


def test_with_only_a_class_and_no_release_every_series_is_tried_and_each_error_is_quoted():
    first, second = raises("KeyError", "'optimizer'"), raises("KeyError", "'steps'")
    truth = [PASS] * 3 + [first] * 2 + [PASS] * 6 + [second] * 8 + [PASS] * 5
    row = following("exception", "KeyError", truth, every=False)
    assert [kind for kind, _ in edges(row)] == ["introduced", "fixed"] * 2
    assert "check which is the bug's: on 1.2.1, KeyError: 'optimizer'; on 1.11.0, KeyError: 'steps'." in row.answer


def test_a_message_that_only_gains_words_is_dated_where_the_report_is_about_it():
    old, new = raises("ValueError", "the sizes differ"), raises("ValueError", "the sizes differ: x is the longer")
    header = {"symptom": Symptom("exception", "ValueError: the sizes differ")}
    row = answer([old, old, old, new, new], header=header, every=False, about_wording=True)[0]
    assert "The message is another from 1.2.0: ValueError: the sizes differ: x is the longer." in row.answer
    assert "another" not in answer([old, old, old, new, new], header=header)[0].answer


@pytest.mark.parametrize("path", [r'"C:\\runner\\work\\Types.cpp":71', r"..\aten\src/generic/Types.cpp:71"])
def test_a_path_from_windows_is_no_other_wording(path):
    here = raises("RuntimeError", 'the module is missing at "/pytorch/csrc/Types.cpp":80')
    row = following("exception", f"RuntimeError: the module is missing at {path}", [here, here])
    assert (verdicts(row), "another" in row.answer) == ("fail fail", False)


def test_another_error_at_the_same_line_is_the_fix_where_the_report_is_about_the_message():
    truth = [raises("RuntimeError", "invalid slice of an array"), raises("ValueError", "a size must be given")]
    header = {"symptom": Symptom("exception", "RuntimeError: invalid slice of an array")}
    assert edges(answer(truth, header=header, about_wording=True)[0]) == [("fixed", "1.1.0")]
    assert edges(answer(truth, header=header)[0]) == []


def test_a_comparison_that_fails_in_other_words_is_the_same_bug():
    inside = Frame("torch/testing/_comparison.py", 9, "assert_close")
    old, new = (through(raises("AssertionError", words), inside) for words in ("2 elements exceeded it", "Not close!"))
    row = following("exception", "AssertionError: 2 elements exceeded it", [old, new, PASS])
    assert (verdicts(row), "worded" in row.answer) == ("fail fail pass", False)


def test_an_operator_that_lacks_the_case_in_older_words_already_has_the_bug():
    pasted = '"floor" "_vml_cpu" not implemented for \'Long\''
    older = raises("RuntimeError", "\"floor\" not implemented for 'torch.LongTensor'")
    row = following("exception", f"RuntimeError: {pasted}", [older, raises("RuntimeError", pasted), PASS])
    assert "already there in 1.0.0" in row.answer


def test_a_class_alone_is_followed_only_at_the_line_that_the_traceback_names():
    truth = [raises("ValueError", "no such mode", line=2), PASS, raises("ValueError", "bad padding"), PASS]
    header = {"symptom": Symptom("exception", "ValueError")}
    row = answer(truth, script=SCRIPT, header=header, failing_code="y = torch.f(x)")[0]
    assert verdicts(row) == "inconclusive pass fail pass"


def test_a_class_alone_is_followed_at_any_call_of_the_tracebacks_function():
    script = "import torch\nx = torch.ones(1)\ntorch.f(x)\nprint(torch.f(x + 1))\n"
    header = {"symptom": Symptom("exception", "ValueError")}
    row = answer([EARLIER, CHECK, PASS], script=script, header=header, failing_code="print(torch.f(x + 1))")[0]
    assert verdicts(row) == "inconclusive fail pass"


@pytest.mark.parametrize(("line", "is_offered"), [(3, True), (2, False)])
def test_another_error_of_the_last_step_may_be_a_bug_whose_words_no_release_has(line, is_offered):
    truth = [raises("NotImplementedError", "no kernel for this layout", line=line), PASS, PASS]
    script = "import torch\nx = torch.ones(1)\nx.to(torch.half)\n"
    told = following("exception", "RuntimeError: counts of elements differ", truth, script=script).answer
    assert ("If it is the bug in other words, it was fixed in 1.1.0." in told) == is_offered


def test_a_debug_build_is_not_suggested_where_memory_runs_out():
    too_much = raises("RuntimeError", "DefaultCPUAllocator: can't allocate memory: you tried to allocate 99999 bytes.")
    pasted = "RuntimeError: n > 0 INTERNAL ASSERT FAILED"
    told = following("exception", pasted, [EARLIER, too_much, too_much]).answer
    assert "it runs out of memory on each of the 2 releases" in told and "debug" not in told


def test_the_same_error_at_a_call_that_worked_for_the_reporter_does_not_date_the_bug():
    truth = [raises("ValueError", "expected three dimensions", line=line) for line in (2, 3)] + [PASS]
    header = {"symptom": Symptom("exception", "ValueError: expected three dimensions")}
    row = answer(truth, script=SCRIPT, header=header, failing_code="y = torch.f(x)")[0]
    assert verdicts(row) == "inconclusive fail pass"


def test_the_change_that_brought_a_bad_message_is_not_its_fix():
    truth = [raises(kind, "check_bounds has no kernel for Long") for kind in ("RuntimeError", "NotImplementedError")]
    header = {"symptom": Symptom("exception", "NotImplementedError: check_bounds has no kernel for Long")}
    assert "may be its fix" not in answer(truth, script=SCRIPT, header=header, about_wording=True)[0].answer


@pytest.mark.parametrize("about_wording", [True, False])
def test_a_report_on_a_message_is_told_of_the_words_that_came_before_it(about_wording):
    clear = raises("TypeError", "f(): argument 'size' must be tuple of ints, but found a float")
    unclear = raises("TypeError", "f(): argument 'size' must be tuple of ints, not list")
    header = {"symptom": Symptom("exception", f"TypeError: {unclear.raised.message}")}
    told = answer([clear, unclear], script=SCRIPT, header=header, about_wording=about_wording)[0].answer
    assert ("Up to 1.0.0 the error is worded otherwise" in told) == about_wording


def test_an_error_that_the_reported_release_already_raises_may_be_the_bug():
    told = following("no error", "", [PASS, CHECK, CHECK], bad="1.1.1").answer
    assert "has that error already, so it may be the bug itself" in told


def test_the_words_that_a_title_adds_to_a_message_are_no_rewording():
    truth = [raises("RuntimeError", "_Map_base::at")] * 2
    row = following("exception", "RuntimeError: _Map_base::at when tracing fake sizes", truth)
    assert verdicts(row) == "fail fail" and "another" not in row.answer


def test_another_output_in_place_of_a_missing_error_is_dated_as_a_possible_fix():
    truth = [prints("[0]"), *[prints("[1, 1]")] * 5, *[prints("[1, 2]")] * 9]
    told = following("no error", "", truth, every=False, bad="1.1.0").answer
    assert f"and `[1, 2]` from {builds(7)[6].version}. The first of those that is right" in told
    assert "None of those does otherwise" not in told


def test_a_scripts_own_assert_stands_for_the_comparison_of_the_test_that_it_came_from():
    truth = [raises("AssertionError", deliberate=True), PASS]
    assert verdicts(following("exception", "AssertionError: Tensor-likes are not close!", truth)) == "fail pass"
    assert verdicts(following("exception", "AssertionError: expected size 3", truth)) == "inconclusive pass"


def test_another_failure_that_comes_and_goes_is_told_once_though_its_start_is_not_dated():
    truth = [PASS, Problem("setup", "no wheel"), EARLIER, PASS, FAIL]
    told = following("exception", "RuntimeError: boom", truth).answer
    assert told.endswith("not of this symptom: it raises ValueError in 1.1.1 at least.")


def test_where_a_message_is_the_bug_and_changes_the_error_is_not_called_a_failure():
    truth = [raises("TypeError", "must be ints, not tuple"), raises("TypeError", "must be ints, not a tuple of str")]
    header = {"symptom": Symptom("exception", "TypeError: must be ints, not tuple")}
    told = answer(truth, script=SCRIPT, header=header, about_wording=True)[0].answer
    assert told.startswith("It raises an error on every release") and "may be its fix" in told


def test_an_error_on_both_sides_of_the_reported_one_bounds_it():
    row = following("exception", "RuntimeError: boom", [CHECK, FAIL, CHECK])
    assert edges(row) == [("introduced", "1.1.0"), ("fixed", "1.1.1")]
    assert verdicts(following("exception", "RuntimeError: boom", [EARLIER, FAIL, EARLIER])).count("pass") == 0


def test_a_refusal_by_torchscripts_compiler_right_after_the_bug_may_be_its_fix():
    refusal = through(raises("RuntimeError", "Unknown type name", line=2), Frame("torch/jit/_script.py", 9, "script"))
    assert "If torch is right to refuse that" in following("exception", "RuntimeError: boom", [FAIL, refusal]).answer


def test_an_error_that_shows_nowhere_is_quoted():
    told = following("exception", "RuntimeError: no such size", [PASS, PASS]).answer
    assert "It was taken to be that it raises RuntimeError: no such size." in told


def test_a_message_that_loses_a_repeated_word_is_reworded():
    old, new = (f"pad must be tuple of ints, {rest}" for rest in ("not tuple", "but found element of type str"))
    told = following("exception", f"TypeError: {old}", [raises("TypeError", old), raises("TypeError", new)]).answer
    assert f"The message is another from 1.1.0: TypeError: {new}" in told


@pytest.mark.parametrize(("good", "words"), [(None, "first seen in 1.1.0"), ("1.0.0", "introduced in 1.1.0")])
def test_a_wild_size_may_be_older_than_the_allocators_error_for_it(good, words):
    message = "alloc_cpu() seems to have been called with negative number: -8"
    told = following("exception", f"RuntimeError: {message}", [PASS, raises("RuntimeError", message)], good=good).answer
    assert words in told
    assert ("1.0.0 and earlier may have let through" in told) == (good is None)


def test_running_out_of_memory_fails_where_it_is_the_reported_error():
    refused = raises("RuntimeError", "DefaultCPUAllocator: can't allocate memory: you tried to allocate 99999 bytes.")
    truth = [PASS, refused, Outcome(-9, limit="memory", seconds=1), Outcome(-9, seconds=1), CHECK]
    row = following("exception", "RuntimeError: CUDA out of memory. Tried to allocate 9 GiB", truth)
    assert verdicts(row) == "pass fail fail fail pass"
    assert row.answer.startswith("The failure was introduced in 1.1.0 and fixed in 1.2.1")
    assert "With more, some of those may get through" in following("exception", "MemoryError", truth[1:3]).answer
    assert verdicts(following("exception", "KeyError: 'a'", truth[:3])) == "pass inconclusive inconclusive"


def test_an_error_that_gives_way_to_not_implemented_is_not_called_fixed():
    lacking = raises("RuntimeError", "derivative for aten::f is not implemented")
    said = following("exception", "RuntimeError: boom", [FAIL, lacking, lacking]).answer
    assert "it still does not work on 1.1.1" in said and "may be the fix" not in said


def test_a_keyword_that_a_release_lacks_is_no_rewording_of_an_error_from_the_same_function():
    script = "import torch\nx = 1\ntorch.f(x, again=False)\n"
    lacks = raises("ValueError", "Unexpected keyword arguments: again", inside="f", deliberate=True)
    bug = raises("ValueError", "range() arg 3 must not be zero", inside="f")
    row = following("exception", "ValueError: range() arg 3 must not be zero", [lacks, bug], script=script)
    assert verdicts(row) == "unsupported fail"


def test_a_keyword_that_is_not_there_yet_is_not_offered_as_a_bug_that_shows_nowhere():
    lacks = raises("TypeError", "f() got an unexpected keyword argument 'bias'")
    script = "import torch\nx = 1\ntorch.f(x, bias=False)\n"
    assert "fixed" not in following("exception", "KeyError: 'a'", [lacks, PASS], script=script).answer


def test_an_error_that_comes_and_goes_may_be_that_of_a_nightly():
    said = following("exception", "KeyError: 'a'", [CHECK, PASS, FAIL, PASS]).answer
    assert "which may be this bug's" in said and "it was fixed" not in said


def test_a_proper_error_with_the_words_of_a_nightlys_assert_is_not_that_bug():
    words = "f: expected a strided result tensor, got a sparse layout"
    proper = raises("RuntimeError", words)
    said = following("exception", f"RuntimeError: INTERNAL ASSERT FAILED. {words}", [proper, proper]).answer
    assert said.startswith("No release tried fails as reported") and "those do not have the bug" in said
