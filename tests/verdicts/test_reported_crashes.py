"""Rows that follow a crash, a hang or a missing error."""

import pytest
from msgspec.structs import replace

from harness.values.observation import Caught, Frame
from harness.values.repro import Symptom
from tests.support.histories import MISSING, PASS, answer, build, edges, prints, raises, verdicts
from tests.support.symptoms import CATCHES, CHECK, CRASH, EARLIER, HANG, SCRIPT, catching, following, through


@pytest.mark.parametrize(("kind", "shown"), [("crash", CRASH), ("hang", HANG), ("no error", PASS)])
def test_a_proper_error_in_the_symptoms_place_is_a_fix_and_one_before_it_decides_nothing(kind, shown):
    row = following(kind, "", [MISSING, shown, EARLIER, CHECK])
    assert verdicts(row) == "unsupported fail inconclusive pass"
    assert "stops earlier, at line 2" in row.cells[2].reason
    assert "where it raises ValueError: the size must be positive" in row.answer


def test_a_hang_at_exit_shows_though_the_script_raised_first():
    def at_exit(run):
        return replace(CHECK, code=-9, limit="time") if run.process == "plain" else CHECK

    row = following("hang", "", [CHECK, at_exit, at_exit, CHECK], bad="1.1.0")
    assert verdicts(row) == "pass fail fail pass"


def test_a_script_that_stops_early_everywhere_says_nothing_of_the_symptom():
    assert following("crash", "", [MISSING, EARLIER, EARLIER], bad="1.1.0").answer == (
        "No answer: no release tried ends as reported, or runs the script to its end."
        " On each release tried from 1.1.0 to 1.1.1 it fails with ValueError: can't read that array."
    )


def test_a_missing_error_is_fixed_by_one_at_the_first_of_several_equal_calls():
    script = "import torch\nx = torch.ones(1)\ntorch.f(x)\nprint(torch.f(x))\n"
    assert verdicts(following("no error", "", [PASS, CHECK, EARLIER], script=script)) == "fail pass inconclusive"


@pytest.mark.parametrize("line", [2, 3])
def test_a_check_that_comes_as_the_function_is_decorated_is_the_missing_error(line):
    script = "import torch\n@torch.jit.script\ndef f():\n    pass\nf()\n"
    row = following("no error", "", [PASS, raises("ValueError", "that is no valid loop", line=line)], script=script)
    assert edges(row) == [("fixed", "1.1.0")]


def test_a_crash_is_looked_for_past_the_releases_that_refuse_a_missing_folder():
    refusal = raises("RuntimeError", "Parent directory out does not exist.")
    row = following("crash", "", [PASS, CRASH, *[refusal] * 4], every=False)
    assert row.cells[1].verdict == "fail"
    assert following("hang", "", [refusal] * 2).status == "broken"


@pytest.mark.parametrize(("count", "span"), [(1, "in 1.1.1."), (2, "from 1.1.1 to 1.2.0.")])
def test_another_failure_that_comes_and_goes_is_told_once(count, span):
    row = following("crash", "", [CRASH, PASS, *[EARLIER] * count, PASS])
    assert row.answer.endswith(f"not of this symptom: it raises ValueError {span}")


def test_a_missing_error_has_come_where_the_first_of_several_like_calls_raises():
    script = "import torch\nx = torch.ones(1)\na = torch.f(x, 6)\nb = x.f(6)\nprint(a, b)\n"
    assert verdicts(following("no error", "", [PASS, CHECK], script=script)) == "fail pass"
    other = script.replace("x.f(6)", "x.f(7)")
    assert verdicts(following("no error", "", [PASS, CHECK], script=other)) == "fail inconclusive"


def test_the_bug_is_not_told_again_as_another_change():
    caught = Caught((4,), MISSING.raised)
    row = following("crash", "", [replace(prints("no f"), caught=(caught,)), CRASH, CRASH], script=CATCHES)
    assert verdicts(row) == "unsupported fail fail"
    assert "Other changes" not in row.answer


def test_a_hang_where_other_runs_crash_is_no_pass_and_no_flakiness():
    def by_chance(run):
        return HANG if run.repeat % 2 else CRASH

    row, made = answer([CHECK, HANG, by_chance, CHECK], script=SCRIPT, header={"symptom": Symptom("crash")})
    assert verdicts(row) == "pass fail fail pass"
    assert sum(run.build.version == "1.1.0" for run in made) <= 4


def test_a_wild_allocation_is_no_proper_error_in_place_of_a_crash():
    row = following("crash", "", [CHECK, raises("RuntimeError", "std::bad_alloc"), CRASH, CHECK])
    assert verdicts(row) == "pass inconclusive fail pass"


def test_a_wild_allocation_at_the_line_of_a_crash_may_be_the_same_bug():
    row = following("crash", "", [raises("RuntimeError", "std::bad_alloc"), CRASH, CRASH])
    assert "the same line raises another error (RuntimeError: std::bad_alloc), which may be this bug" in row.answer


def test_the_answer_says_what_keeps_the_release_before_the_bugs_first_from_running():
    said = "1.0.0 can't run the script (AttributeError: module 'torch' has no attribute 'new')."
    assert following("crash", "", [MISSING, CRASH, PASS]).answer.endswith(said)
    assert "can't run" not in following("crash", "", [MISSING, PASS, CRASH]).answer


def test_the_refusal_that_ends_a_crash_is_also_a_pass_before_it():
    refused = raises("RuntimeError", "\"f\" not implemented for 'Half'")
    assert verdicts(following("crash", "", [MISSING, refused, CRASH, refused])) == "unsupported pass fail pass"
    assert verdicts(following("crash", "", [MISSING, refused, CRASH, PASS])) == "unsupported unsupported fail pass"


def test_a_crash_that_follows_another_refusal_than_its_fix_may_be_older():
    other = raises("RuntimeError", "expected a 5-dimensional input")
    assert "the bug may be older" in following("crash", "", [other, CRASH, CHECK]).answer
    for truth in [CHECK, CRASH, CHECK], [PASS, CRASH, CHECK]:
        assert "may be older" not in following("crash", "", truth).answer


def test_a_crash_is_not_said_to_be_introduced_where_another_refusal_ends():
    other = raises("RuntimeError", "expected a 5-dimensional input")
    assert following("crash", "", [other, CRASH, CHECK]).answer.startswith("The failure was first reached in 1.1.0")
    assert following("crash", "", [CHECK, CRASH, CHECK]).answer.startswith("The failure was introduced in 1.1.0")
    dtype = raises("RuntimeError", "Expected tensor for argument #2 'targets' to have scalar type Int; but got Float")
    assert verdicts(following("crash", "", [dtype, CRASH, CHECK])) == "unsupported fail pass"


def test_a_crash_at_exit_shows_though_the_script_raised_first():
    def at_exit(run):
        return replace(CHECK, code=-6) if run.process == "plain" else CHECK

    row = following("crash", "", [CHECK, at_exit, at_exit, CHECK], bad="1.1.0")
    assert verdicts(row) == "pass fail fail pass"
    assert row.cells[1].signature == "signal 6 (SIGABRT) at exit, after an exception"


def test_the_releases_after_the_last_crash_say_why_they_cannot_tell():
    no_room = raises("OSError", "[Errno 28] No space left on device")
    assert " 1.1.1 can't tell, since " in following("crash", "", [CRASH, CRASH, no_room, no_room]).answer


def test_an_error_on_every_release_may_be_the_one_that_is_reported_missing():
    told = following("no error", "", [MISSING, EARLIER, EARLIER]).answer
    assert "From 1.1.0 to 1.1.1, line 2 raises ValueError: can't read that array. If the report asks" in told


def test_a_proper_error_on_every_release_rules_a_crash_out_only_at_the_scripts_last_step():
    told = following("crash", "", [MISSING, CHECK, CHECK]).answer
    assert "so those do not have the bug" in told and "1.0.0 can't tell" in told
    assert following("crash", "", [MISSING, EARLIER, EARLIER]).answer.startswith("No answer")
    assert following("exception", "KeyError: 'a'", [MISSING, CHECK, CHECK]).answer.startswith("No answer")


def test_a_wild_allocation_after_the_line_of_the_crash_is_no_pass():
    assert verdicts(following("crash", "", [raises("RuntimeError", "std::bad_alloc", line=4), CRASH])) == (
        "inconclusive fail"
    )


@pytest.mark.parametrize(("later", "is_doubted"), [(PASS, True), (CHECK, False)])
def test_a_release_that_refuses_the_script_has_not_passed_by_chance(later, is_doubted):
    truth = [lambda run: CRASH if run.process == "plain" and run.repeat % 9 == 0 else PASS, later]
    told = following("crash", "", truth, bad="1.0.0").answer
    assert ("1.1.0 may have passed by chance" in told) == is_doubted
    assert ("fixed in 1.1.0" in told) != is_doubted


def test_a_crash_at_the_same_line_before_an_internal_assert_may_be_its_earlier_form():
    asserts = raises("RuntimeError", "index < size INTERNAL ASSERT FAILED")
    told = following("exception", "RuntimeError: index < size INTERNAL ASSERT FAILED", [CRASH, asserts, PASS]).answer
    assert "On 1.0.0 the same line crashes (signal 11 (SIGSEGV)), which may be this bug in another form" in told


def test_a_removal_is_not_offered_as_the_fix_of_a_script_that_never_ran():
    told = following("crash", "", [EARLIER, EARLIER, MISSING]).answer
    assert "from 1.0.0 to 1.1.0 it fails with ValueError" in told and "may be its fix" not in told


def test_a_missing_package_is_no_fault_of_the_script_where_a_later_release_gets_past_it():
    lacking = raises("ModuleNotFoundError", "No module named 'functorch'", line=1, bases=["ImportError"])
    later = raises("RuntimeError", "masks are not supported")
    assert following("crash", "", [lacking, later]).status != "broken"
    assert following("crash", "", [lacking, lacking]).status == "broken"


@pytest.mark.parametrize("instead", [PASS, CHECK])
def test_an_internal_assert_that_no_wheel_shows_may_be_a_debug_builds(instead):
    told = following("exception", "RuntimeError: index < size INTERNAL ASSERT FAILED", [instead, instead]).answer
    assert "only by a debug build" in told and "do not have the bug" not in told


@pytest.mark.parametrize(("bad", "is_offered"), [("1.1.0", False), ("1.1.0.dev20190301", False), ("1.1.0a0", True)])
def test_a_debug_build_is_not_offered_for_a_report_of_a_release(bad, is_offered):
    told = following("exception", "RuntimeError: index < size INTERNAL ASSERT FAILED", [PASS, PASS], bad=bad).answer
    assert ("debug build" in told) == is_offered


@pytest.mark.parametrize(("more", "step"), [("", "no longer seen from 2.8.0"), (", strict=True", "fixed in 2.8.0")])
def test_a_failure_that_ends_with_a_new_default_is_not_called_fixed(more, step):
    script, columns = f"import torch\nm = f()\ntorch.export.export(m{more})", [build("2.7.1"), build("2.8.0")]
    row, _ = answer([CRASH, PASS], columns=columns, script=script, header={"symptom": Symptom("crash")})
    assert step in row.answer


def test_a_fix_in_a_patch_release_does_not_set_a_later_nightly_apart():
    truth = [PASS, CRASH, PASS, PASS]  # 1.0.0, 1.1.0, 1.1.1, 1.2.0
    assert following("crash", "", truth, bad="1.2.0a0").answer.startswith("The failure was introduced in 1.1.0")
    assert "another bug" not in following("crash", "", truth, bad="1.2.0a0").answer
    assert "another bug" in following("crash", "", truth, bad="1.2.0").answer


def test_a_change_that_is_given_as_a_range_says_what_stops_the_releases_in_it():
    told = following("crash", "", [CRASH, EARLIER, PASS]).answer
    assert "1.1.0 can't tell (it stops earlier, at line 2: ValueError: can't read that array)" in told


def test_a_check_after_a_crash_that_shows_nowhere_may_be_its_fix():
    check = raises("RuntimeError", "expected 4 dimensions", inside="f", deliberate=True)
    told = following("crash", "", [PASS, PASS, check], bad="1.1.0").answer
    assert "torch refuses the script from 1.1.1: that check may be the fix" in told
    assert "not of this symptom" not in told
    assert "may be the fix" not in following("crash", "", [PASS, check, check], bad="1.1.0").answer


@pytest.mark.parametrize("instead", [PASS, CHECK])
def test_a_crash_under_a_sanitizer_is_not_ruled_out_by_wheels_that_do_not_crash(instead):
    def told(truth):
        return answer(truth, script=SCRIPT, header={"symptom": Symptom("crash")}, topic="sanitizer")[0].answer

    assert told([instead, instead]).startswith("No answer: the report's fault was found by a sanitizer")
    assert "do not have the bug" not in told([instead, instead])
    assert told([CRASH, instead]).startswith("The failure was already there in 1.0.0 and fixed in 1.1.0")


def test_a_fix_here_is_doubted_for_a_report_of_another_system_that_names_no_release():
    doubt, on_a_mac = "The reporter had macOS and names no release. If theirs was later than 1.1.0", {"os": "macOS"}
    assert following("crash", "", [CRASH, CRASH, PASS], seen_with=on_a_mac).answer.startswith(doubt)
    for row in (
        following("crash", "", [CRASH, CRASH, PASS], seen_with=on_a_mac, bad="1.1.0"),
        following("crash", "", [CRASH, CRASH, PASS], seen_with={"os": "Ubuntu 22.04"}),
        following("crash", "", [PASS, CRASH, CRASH], seen_with=on_a_mac),
    ):
        assert row.answer.startswith("The failure was")


def test_a_debug_build_is_not_offered_where_no_release_had_the_memory_to_get_to_the_assert():
    no_room = raises("RuntimeError", "DefaultCPUAllocator: can't allocate memory: you tried to allocate 99999 bytes.")
    row = following("exception", "RuntimeError: index < size INTERNAL ASSERT FAILED", [MISSING, no_room, no_room])
    assert row.answer.startswith("No answer") and "debug build" not in row.answer


def test_an_error_after_the_line_of_a_crash_is_not_said_to_follow_a_call_that_worked():
    row = following("crash", "", [raises("ValueError", "no such type", line=4), CRASH])
    assert row.cells[0].reason == "it does not crash, and then: ValueError: no such type"


def test_a_reported_hang_counts_inside_an_endless_loop():
    assert verdicts(following("hang", "", [HANG], script="import torch\nwhile True:\n    torch.f()\n")) == "fail"


def test_a_refusal_that_reads_like_a_missing_feature_dates_a_crash_for_these_inputs():
    told = following("crash", "", [raises("RuntimeError", "negative padding is not supported"), CRASH]).answer
    assert "so with these inputs the bug began in 1.1.0" in told


@pytest.mark.parametrize(
    "refusal",
    [
        "[enforce fail at CPUAllocator.cpp:53] alloc_cpu() seems to have been called with negative number: 1",
        "$ Torch: invalid memory size -- maybe an overflow? at THGeneral.cpp:188",
        "$ Torch: not enough memory: you tried to allocate 44GB. Buy new RAM!",
        "DefaultCPUAllocator: can't allocate memory: you tried to allocate 4398046511104 bytes.",
    ],
)
def test_a_size_that_the_allocator_refuses_is_no_fix_and_the_answer_quotes_it(refusal):
    row = following("crash", "", [CRASH, raises("RuntimeError", refusal), CHECK])
    assert verdicts(row) == "fail inconclusive pass"
    assert "fixed after 1.0.0 and by 1.1.1" in row.answer and refusal.split()[3] in row.answer


@pytest.mark.parametrize(
    ("crash", "header", "may_be_older"),
    [(CRASH, {}, True), (replace(CRASH, code=-8), {}, False), (CRASH, {"good": "1.0.0"}, False)],
)
def test_a_fault_in_memory_may_be_older_than_its_first_crash(crash, header, may_be_older):
    told = following("crash", "", [PASS, crash, CHECK], **header).answer
    assert ("with other inputs 1.0.0 and earlier may have the bug too" in told) == may_be_older


def test_an_error_that_the_script_catches_is_not_called_a_crash():
    reported, other = "the size overflowed in the storage", raises("RuntimeError", "a negative number was given")
    truth = [CRASH, catching(other), catching(raises("RuntimeError", reported))]
    told = following("exception", reported, truth, script=CATCHES).answer
    assert "From 1.0.0 to 1.1.0 the same line crashes or raises another error (RuntimeError: a negative" in told


def test_an_error_that_comes_between_a_clean_run_and_the_crash_may_be_the_same_bug():
    told = following("crash", "", [PASS, CHECK, CRASH]).answer
    assert "Other changes, which may be this bug's: it raises ValueError from 1.1.0" in told


def test_a_missing_error_is_not_called_a_failure():
    assert following("no error", "", [PASS, PASS]).answer.startswith("It lacks the error on every release")


def test_a_check_on_the_way_that_is_lost_may_be_the_start_of_a_crash():
    told = following("crash", "", [EARLIER, EARLIER, CRASH, CRASH]).answer
    assert "On 1.1.0 it stops earlier, at line 2: ValueError: can't read that array. If torch is right" in told
    assert "the bug began in 1.1.1" in told and "Other changes" not in told


def test_an_input_that_can_not_be_made_does_not_date_a_crash():
    told = following("crash", "", [raises("RuntimeError", "uniform_ is not supported for Half", line=2), CRASH]).answer
    assert "1.0.0 can't run the script" in told and "began" not in told


def test_a_keyword_that_is_too_new_does_not_date_a_crash():
    truth = [raises("TypeError", "f() got an unexpected keyword argument 'pad'"), CRASH]
    told = following("crash", "", truth, script="import torch\nx = 1\ntorch.f(x, pad=0)").answer
    assert "1.0.0 can't run the script" in told and "began" not in told


def test_an_error_that_a_crashing_release_also_raises_is_no_new_check():
    def by_chance(run):
        return CRASH if run.repeat % 4 == 0 else CHECK

    told = following("crash", "", [by_chance, CHECK]).answer
    assert "no longer seen from 1.1.0" in told and "raises no new error for it" in told


def test_no_change_of_the_documentation_would_fix_a_crash():
    assert "documentation" not in answer([CRASH] * 2, script=SCRIPT, about_docs=True)[0].answer


def test_a_rare_crash_is_only_first_seen_after_a_pass_with_too_few_runs():
    truth = [PASS, lambda run: CRASH if run.process == "plain" and run.repeat % 9 == 0 else PASS]
    assert "first seen in 1.1.0" in following("crash", "", truth, bad="1.1.0").answer


def test_an_illegal_instruction_that_shows_nowhere_may_need_the_reporters_processor():
    assert "one that the processor lacks" in following("crash", "Illegal instruction", [PASS, PASS]).answer
    assert "processor lacks" not in following("crash", "Segmentation fault", [PASS, PASS]).answer


def test_a_wild_size_at_another_line_before_a_crash_may_be_that_bugs():
    said = following("crash", "", [PASS, raises("RuntimeError", "std::bad_alloc", line=4), CRASH]).answer
    assert "Other changes, which may be this bug's" in said


def test_a_proper_error_rules_out_a_nightlys_assert_past_a_package_that_cannot_be_imported():
    importing = Frame("site-packages/functorch/__init__.py", 1, "<module>")
    misfit = through(raises("RuntimeError", "This binary is not compatible with the PyTorch installation"), importing)
    pasted = "RuntimeError: index < size INTERNAL ASSERT FAILED"
    told = following("exception", pasted, [CHECK, misfit, CHECK], bad="1.0.0.dev20181101").answer
    assert "From 1.0.0 to 1.1.1, line 3 raises" in told and "those do not have the bug" in told
