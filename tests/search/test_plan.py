import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from harness.engine.row_search import RowSearch
from harness.repro.traits import workload_of
from harness.search.goal import Goal
from harness.values.axis import Axis
from harness.values.devices import GPU, KERNELS
from harness.values.observation import SCRIPT, Event, Frame, Observation, Outcome, Problem, Raised
from harness.values.question import Question
from harness.values.repro import Repro, Symptom
from harness.verdicts.evidence import Evidence
from harness.verdicts.readings import read
from tests.support.histories import (
    DEVICES,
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
    info_of,
    prints,
    raises,
    verdicts,
)


@settings(max_examples=40)
@given(st.tuples(*[st.integers(0, 12)] * 3), st.sets(st.integers(0, 11), max_size=4))
def test_bisect_agrees_with_running_everything(cuts, broken):
    old, start, end = sorted(cuts)
    truth = [ERROR if p in broken else MISSING if p < old else FAIL if start <= p < end else PASS for p in range(12)]
    searched, scanned = (answer(truth, every=every)[0] for every in (False, True))
    if searched.status != "broken":
        assert edges(searched) == edges(scanned)


def test_a_transition_across_a_release_that_could_not_be_built_is_a_range():
    row, _ = answer([PASS, PASS, ERROR, FAIL, FAIL], every=False)
    assert row.transitions[0].undecided_between == ("1.1.1",)
    assert "raises RuntimeError after 1.1.0 and by 1.2.0" in row.answer


def test_plain_bisect_says_what_it_left_unrun_and_all_finds_every_transition():
    truth = [PASS, FAIL, PASS, PASS, PASS, PASS, PASS, PASS, FAIL, FAIL]
    row, _ = answer(truth, every=False)
    assert [kind for kind, _ in edges(row)] == ["introduced"]
    assert row.notes[0].startswith("Not run: ")
    assert [kind for kind, _ in edges(answer(truth)[0])] == ["introduced", "fixed", "introduced"]


def test_a_cheap_failure_that_seldom_passes_is_seen_to_be_flaky():
    row, _ = answer([PASS, lambda run: PASS if run.repeat == 12 else FAIL, PASS], every=False)
    assert [(cell.verdict, cell.failures, cell.runs) for cell in row.cells if cell.bad] == [("flaky", 20, 21)]


def test_an_unrelated_failure_of_old_releases_does_not_end_the_search():
    truth = [FAIL] * 3 + [PASS] * 17
    truth[15] = raises("AssertionError", deliberate=True, line=4)
    row, _ = answer(truth, every=False, script="assert works()")
    assert edges(row) == [("fixed", "1.2.0"), ("introduced", "1.9.0"), ("fixed", "1.10.0")]


def test_a_wrong_hint_changes_only_where_the_search_starts():
    row, made = answer([PASS, FAIL, PASS, PASS, PASS], every=False, header={"bad": "1.2.0"})
    assert made[0].build.version == "1.2.0"
    assert edges(row) == [("introduced", "1.1.0"), ("fixed", "1.1.1")]
    assert row.answer.startswith("It runs to its end on 1.2.0, where the bug was reported.")


def test_a_flaky_failure_is_counted_and_its_absence_is_tested_to_a_stated_confidence():
    def sometimes(run):
        return FAIL if random.Random(run.repeat).random() < 0.3 else PASS

    row, _ = answer([PASS, PASS, sometimes, PASS], every=False)
    assert edges(row) == [("introduced", "1.1.1"), ("fixed", "1.2.0")]
    flaky = row.transitions[0].after
    assert flaky.verdict == "flaky"
    assert flaky.runs >= 20
    assert (1 - flaky.failures / flaky.runs) ** row.transitions[0].before.runs <= 0.01
    assert "confidence" in row.transitions[0].remark
    assert "by chance" not in row.answer


def test_the_answer_says_so_where_a_failure_is_too_rare_for_the_runs_that_passed():
    def seldom_and_only_plain(run):
        return FAIL if run.process == "plain" and run.repeat % 10 == 0 else PASS

    row, _ = answer([PASS, seldom_and_only_plain, FAIL])
    assert "At that rate 1.0.0 may have passed by chance" in row.answer


def test_a_pass_that_only_forks_agree_on_does_not_date_a_fix():
    def lucky_heap(run):
        return FAIL if run.process == "plain" else PASS

    row, _ = answer([FAIL, lucky_heap, PASS])
    assert (verdicts(row), edges(row)) == ("fail fail pass", [("fixed", "1.1.1")])


def test_a_crash_in_teardown_is_a_plain_failure_and_not_a_flaky_one():
    def crashes(run):
        return Outcome(-11, seconds=0.1, finished=True) if run.process in ("whole", "plain") else PASS

    row, _ = answer([PASS, crashes, PASS], every=False)
    assert verdicts(row) == "pass fail pass"
    assert row.cells[1].signature == "signal 11 (SIGSEGV) at exit"


def test_a_slow_script_runs_once_on_each_release_after_the_first():
    row, made = answer([replace(PASS, seconds=20.0)] * 6, every=False)
    assert verdicts(row) == "pass pass pass pass pass pass"
    assert sorted(run.process for run in made) == ["quick", *["whole"] * 6]


def test_a_slow_scripts_crash_in_teardown_is_still_found():
    slow = replace(PASS, seconds=20.0)

    def crashes(run):
        return Outcome(-11, seconds=20.0, finished=True) if run.process in ("whole", "plain") else slow

    row, _ = answer([slow, slow, slow, crashes, slow], every=False)
    assert edges(row) == [("introduced", row.cells[-2].version), ("fixed", row.cells[-1].version)]


def test_a_missing_package_is_reported_after_one_install_and_a_typo_after_a_few():
    missing = raises("ModuleNotFoundError", "No module named 'nowhere'", bases=["ImportError"])
    for outcome, installs in (missing, 1), (MISSING, 5):
        row, made = answer([outcome] * 53, every=False)
        assert row.status == "broken"
        assert len({run.build for run in made}) == installs
        assert "fail" not in verdicts(row)


def test_a_name_that_came_and_went_is_not_a_typo():
    row, _ = answer([MISSING] * 10 + [PASS] * 20 + [MISSING] * 23)
    assert [kind for kind, _ in edges(row)] == ["introduced"]


def test_the_sides_of_a_slowdown_are_timed_in_turn():
    times = [prints("0.010"), prints("0.012"), prints("0.200"), prints("0.011")]
    row, made = answer(times, every=False, script="print(perf_counter())", slower_than=3)
    assert edges(row) == [("introduced", "1.1.1"), ("fixed", "1.2.0")]
    extra = [run.build.version for run in made if run.process == "alone" and run.repeat >= 5]
    assert {"1.1.0", "1.1.1"} <= set(extra[:4])


def test_a_script_that_asks_for_cuda_moves_to_the_simulator():
    def truth(run):
        if run.mode.device == "cpu":
            return raises("RuntimeError", "no driver", events=(Event("wanted", "cuda"),))
        return NO_PTX if run.mode == KERNELS else replace(PASS, events=(REFUSED,) * (run.build.version == "1.1.0"))

    row, made = answer(truth, columns=builds(4), every=False)
    assert (row.device, edges(row)) == ("simulated", [("introduced", "1.1.0"), ("fixed", "1.1.1")])
    assert sum(run.mode.device == "cpu" for run in made) == 1
    assert "simulated" in row.answer


def test_a_build_that_the_gpu_cannot_run_falls_to_the_simulator_and_is_never_a_failure():
    def truth(run):
        return Problem("unfit", "too old for the card") if run.mode == GPU and run.build.version == "1.0.0" else PASS

    asked = {
        "columns": builds(2),
        "devices": replace(DEVICES, gpu="a card"),
        "header": {"device": "cuda", "fidelity": "launch"},
    }
    assert [cell.device for cell in answer(truth, **asked)[0].cells] == ["simulated", "cuda"]
    assert verdicts(answer(truth, **asked, device="cuda")[0]) == "inconclusive pass"


def test_the_gpu_gets_the_variant_that_it_can_run():
    [official], variant = builds(1), build("1.0.0", "pytorch", "cu118")
    asked = {"devices": replace(DEVICES, gpu="a card"), "for_gpu": {official.id: variant}, "device": "cuda"}
    assert [cell.build for cell in answer(lambda _: PASS, columns=[official], **asked)[0].cells] == [variant]


def test_a_build_with_ptx_is_fetched_only_to_settle_an_edge():
    columns = [build(version) for version in ("1.0.0", "1.4.0", "1.5.1", "1.6.0", "1.7.0", "2.0.0")]
    spare = tuple(build(version, "conda-forge") for version in ("1.6.0", "1.7.0", "2.0.0"))

    def truth(run):
        official = run.build.source == "pypi"
        if run.mode == KERNELS and official:
            return replace(FAIL, events=(FAULT,)) if run.build.version in ("1.4.0", "1.5.1") else NO_PTX
        return PASS

    header = {"device": "cuda", "fidelity": "kernels"}
    row, _ = answer(truth, columns=columns, every=False, header=header, with_ptx=spare)
    assert [cell.build.id for cell in row.cells] == ["1.0.0", "1.4.0", "1.5.1", "conda-forge/1.6.0"]
    assert "fixed by 1.6.0 (conda-forge's build)" in row.answer


def test_a_comment_changes_no_answer_and_neither_does_the_spelling_of_a_check():
    def story(truth, script):
        return edges(answer(truth, every=False, script=script)[0])

    truth = [FAIL] * 3 + [PASS] * 17
    truth[15] = raises("AssertionError", deliberate=True, line=4)
    assert story(truth, "f()  # print(x)") == story(truth, "f()")
    assert story(truth, "if not f(): raise AssertionError") == story(truth, "assert f()")
    assert ("introduced", "1.9.0") in story(truth, "assert f()")


def test_the_next_variant_is_tried_when_one_fails_the_smoke_test():
    [official] = builds(1)
    variants = [build("1.0.0", "pytorch", name) for name in ("cu128", "cu126", "cu118")]
    question = Question(Repro("bug", ""), replace(DEVICES, gpu="a card"), device="cuda")
    axis = Axis.of_builds([official])
    goal = Goal(columns=axis.columns, every_release=False, thorough=False)
    search = RowSearch(Evidence(question, workload_of(question.repro)), axis, goal, gpu_variants=lambda _: variants)
    while runs := search.wants(()):
        unfit = Observation(runs[0].id, problem=Problem("unfit", "trying an FFT failed"))
        made = Observation(runs[0].id, PASS, info_of(runs[0])) if runs[0].build == variants[1] else unfit
        search.add([read(made, search.evidence.traits)])
    found = [(cell.column.build, cell.verdict) for cell in search.history.cells]
    assert found == [(official, "inconclusive"), (variants[0], "inconclusive"), (variants[1], "pass")]


@pytest.mark.parametrize(
    ("message", "file"),
    [("libcuda.so cannot found!", "torch/_inductor/graph.py"), ("0 active drivers", "site-packages/triton/driver.py")],
)
def test_what_triton_raises_on_the_simulator_is_no_failure(message, file):
    frames = (Frame(SCRIPT, 3, "<module>"), Frame(file, 9, "start"))
    outcome = Outcome(1, raised=Raised(("AssertionError", "Exception"), message, frames))
    row, _ = answer([outcome] * 2, header={"device": "simulated"})
    assert {(cell.verdict, cell.reason) for cell in row.cells} == {("inconclusive", "Triton is not simulated")}


@pytest.mark.parametrize(
    ("too_old", "is_spared"), [(MISSING, True), (raises("RuntimeError", "\"f\" not implemented for 'Half'"), False)]
)
def test_releases_between_two_that_lack_a_name_are_spared(too_old, is_spared):
    row, _ = answer([too_old] * 24 + [PASS] * 8, every=False, script="assert f()")
    tried = [cell.verdict for cell in row.cells]
    assert tried.count("pass") == 8
    assert (tried.count("unsupported") <= 8) == is_spared
    assert row.cells[-9].build == builds(32)[23]


def hidden_fix(cached, outcome=FAIL):
    truth = [PASS if build.version == "1.6.0" else outcome for build in builds(20)]
    row, _ = answer(truth, every=False, header={"symptom": Symptom("exception", "RuntimeError: boom")}, cached=cached)
    return edges(row)


def test_a_fix_that_was_undone_is_found_where_the_releases_are_at_hand():
    at_hand = [build.id for build in builds(20)]
    assert hidden_fix(at_hand) == [("fixed", "1.6.0"), ("introduced", "1.7.0")]


def test_no_download_and_no_slow_run_is_spent_on_looking_for_one():
    at_hand = [build.id for build in builds(20)]
    assert hidden_fix([name for name in at_hand if name != "1.5.0"]) == []
    assert hidden_fix(at_hand, replace(FAIL, seconds=5)) == []


def test_a_crash_in_some_plain_runs_is_halved_and_not_crawled_after_release_by_release():
    def now_and_then(run):
        return Outcome(-11, seconds=0.1) if run.process == "plain" and run.repeat % 3 == 1 else PASS

    def at_once(run):
        return Outcome(-11, seconds=0.1) if run.process == "plain" and run.repeat % 3 == 0 else PASS

    header = {"symptom": Symptom("crash"), "bad": "1.0.0"}
    row, _ = answer([at_once, *[now_and_then] * 30, *[PASS] * 9], every=False, header=header)
    assert [transition.after.version for transition in row.transitions] == [builds(32)[31].version]
    assert len(row.cells) < 15
