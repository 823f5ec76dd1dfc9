"""What holds for every kind of symptom, and where one does not show as it was reported."""

import pytest
from msgspec.structs import replace

from harness.values.builds import Package
from harness.values.observation import EnvironmentInfo, Frame, Outcome
from harness.values.repro import Symptom
from tests.support.histories import FAIL, MISSING, PASS, answer, builds, edges, prints, raises, verdicts
from tests.support.symptoms import CHECK, CRASH, EARLIER, LONG_CALL, SCRIPT, following

REMOVED = raises("RuntimeError", "This function was deprecated since version 1.9 and is now removed")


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


@pytest.mark.parametrize(
    ("kind", "text", "shown", "torn_down"), [("exception", "boom", FAIL, 0), ("crash", "", CRASH, 1)]
)
def test_torch_is_torn_down_only_for_a_symptom_that_may_come_at_exit(kind, text, shown, torn_down):
    _, made = answer([shown, PASS], script=SCRIPT, header={"symptom": Symptom(kind, text)})
    assert sum(run.process == "whole" for run in made) == torn_down
    assert sum(run.process == "plain" for run in made) == 2


def test_a_symptom_that_did_not_show_is_ruled_out_only_where_the_script_ran():
    row = following("exception", "RuntimeError: boom", [MISSING, MISSING, PASS, EARLIER, PASS], bad="1.2.0a0")
    assert "on 1.1.1 the script runs to its end; on 1.2.0 it stops earlier, at line 2" in row.answer
    assert "Nor did it on the 1 other release that ran the script." in row.answer
    assert "Undecided: 1.2.0, where it fails with ValueError: can't read that array. It stops on 2 more" in row.answer


def test_a_python_error_that_turns_into_one_of_another_class_is_dated():
    message = "the object has no such field"
    truth = [raises("KeyError", message), raises("Unsupported", f"Observed exception\n{message}")]
    told = following("exception", f"KeyError: {message}", truth).answer
    assert "The message is another from 1.1.0: Unsupported: Observed exception." in told


def test_a_compilers_bug_that_never_shows_may_need_the_reporters_python():
    def told(script, **header):
        return following("exception", "KeyError: cell", [PASS, PASS], script=script, **header).answer

    assert "names no Python" in told("torch.compile(f)(x)")
    assert "names no Python" not in told("torch.compile(f)(x)", seen_with={"python": "3.11"}) + told("f(x)")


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


def test_pythons_that_name_other_lines_of_one_statement_show_one_failure():
    truth = [raises("KeyError", "size is not known here", line=line) for line in (5, 3)]
    assert verdicts(following("exception", "KeyError: size is not known here", truth, script=LONG_CALL)) == "fail fail"
    assert edges(answer(truth, script=LONG_CALL)[0]) == []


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


def test_a_crash_that_only_stops_showing_before_the_report_is_fixed_by_the_check_after_it():
    row = following("crash", "", [CRASH, PASS, PASS, PASS, CHECK, CHECK], bad="1.1.1")
    assert verdicts(row) == "fail inconclusive inconclusive inconclusive pass pass"
    assert "it crashes" not in row.answer
    assert verdicts(following("crash", "", [CRASH, PASS, PASS, CHECK], bad="1.0.0")) == "fail pass pass pass"


@pytest.mark.parametrize(("bad", "doubted"), [("1.2.0", True), ("1.0.0", False)])
def test_a_fix_from_before_the_report_is_not_given_as_its_fix(bad, doubted):
    row = following("exception", "RuntimeError: boom", [PASS, FAIL, PASS, PASS], bad=bad)
    assert ("It goes before the reported release" in row.answer) == doubted


def test_an_output_that_shows_nowhere_may_need_the_reporters_machine():
    row = following("output", "28", [prints("36")] * 2, seen_with={"os": "CentOS 7 (aarch64)"})
    assert "may be from other code than was posted, or need the reporter's kind of machine" in row.answer


def test_a_start_after_the_report_is_not_given_as_the_bugs():
    row = following("exception", "RuntimeError: boom", [PASS, PASS, FAIL, FAIL], bad="1.0.0")
    assert row.answer.endswith("so that is misnamed or the bug began earlier.")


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


def test_a_symptom_that_never_shows_may_be_of_a_build_that_the_report_does_not_name():
    assert "may have been seen on a nightly" in following("exception", "RuntimeError: boom", [PASS, PASS]).answer
    assert "nightly" not in following("exception", "RuntimeError: boom", [PASS, PASS], bad="1.0.0").answer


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


def test_a_symptom_from_before_every_release_is_not_looked_for_on_patch_releases():
    row = following("crash", "", [PASS] * 10, every=False, bad="0.4.1")
    assert [cell.build.version for cell in row.cells][:-1] == [f"1.{minor}.0" for minor in range(6)]


@pytest.mark.parametrize(("truth", "is_answered"), [([PASS, PASS], False), ([FAIL, PASS], True)])
def test_a_script_that_lacks_the_step_of_its_traceback_rules_nothing_out(truth, is_answered):
    row, _ = answer(truth, header={"symptom": Symptom("exception", "RuntimeError: boom")}, missing_step="torch.jit")
    assert row.answer.startswith("No answer: the report's bug is in torch.jit") != is_answered


@pytest.mark.parametrize(("kind", "is_confirmed"), [("crash", False), ("output", True)])
def test_where_a_symptom_never_shows_a_change_of_output_gets_controls_only_if_it_may_be_the_bugs(kind, is_confirmed):
    truth = [prints("1"), prints("2"), prints("2")]
    _, made = answer(truth, script=SCRIPT, header={"symptom": Symptom(kind, "7")}, every=False)
    assert any(run.record == "calls" for run in made) == is_confirmed


def test_a_symptom_that_never_shows_may_be_of_the_reporters_system_alone():
    row = following("crash", "", [PASS, PASS], seen_with={"os": "ARM"})
    assert "had ARM; this ran on a processor, where a bug of their system alone can't show. No release" in row.answer


def test_a_check_that_some_random_inputs_fail_on_the_way_to_the_bug_is_tried_with_other_seeds():
    def by_seed(then):
        return lambda run: then if run.repeat == 3 else raises("AssertionError", line=2)

    script = "import torch\nassert close(torch.rand(9))\ntorch.f()"
    row = following("exception", "RuntimeError: boom", [by_seed(FAIL), by_seed(FAIL)], script=script)
    assert verdicts(row) == "fail fail"


def test_a_script_that_needs_more_memory_than_there_is_everywhere_ends_the_search():
    row, _ = answer([Outcome(-9, limit="memory", seconds=20)] * 40, every=False)
    assert len(row.cells) == 5
    assert row.answer.startswith("No answer") and "memory limit" in row.answer


def test_a_compilers_wrong_value_that_shows_nowhere_costs_no_patch_release_or_other_python():
    columns = [replace(build, newer=(Package("", "3.12", f"{build.id}-312"),)) for build in builds(7)]
    header = {"symptom": Symptom("exception", "AssertionError")}
    script = "assert torch.compile(f)(x) == f(x)"
    _, made = answer(lambda run: PASS, columns=columns, every=False, script=script, header=header)
    assert {run.build.version for run in made} == {"1.0.0", "1.1.0", "1.2.0", "1.3.0", "1.4.0"}
    assert not any(run.environment.python for run in made)


def test_another_failure_on_the_first_release_that_can_run_it_is_not_said_to_be_older():
    told = following("output", "7.5", [MISSING, CRASH, prints("7.5")]).answer
    assert "(SIGSEGV) in 1.1.0" in told
