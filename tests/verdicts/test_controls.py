"""What is ruled out before a change is put down to torch."""

import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from harness.values.builds import Package
from harness.values.observation import SCRIPT, EnvironmentInfo, Frame, Outcome, Problem, Raised
from harness.values.repro import Symptom
from tests.support.histories import FAIL, PASS, answer, build, builds, edges, prints, raises, verdicts

USES_NUMPY = "import numpy, torch\nassert f()"
WRONG = raises("AssertionError", deliberate=True)
HANG = Outcome(-9, limit="time", seconds=60)


def on_pythons(version, *pythons):
    first, *newer = (Package("", python, f"{version}-{python}") for python in pythons)
    return replace(build(version), package=first, newer=tuple(newer))


# Python and numpy both move between the second and the third.
COLUMNS = [
    on_pythons("1.12.0", "3.7", "3.8"),
    on_pythons("1.13.0", "3.7", "3.8", "3.11"),
    *(on_pythons(version, "3.11") for version in ("2.0.0", "2.1.0", "2.2.0")),
]
COLUMNS[2:] = [replace(c, older=(Package("", "3.8", f"{c.id}-3.8"),)) for c in COLUMNS[2:]]


def set_up(run):
    python = run.package.python
    pinned = dict(pin.split("==") for pin in run.environment.pins)
    usual = {"numpy": "1.21" if python == "3.7" else "1.24", "torchvision": f"0.{run.build.version}"}
    return EnvironmentInfo("thin", f"{python}.0", usual | pinned)


def history(fails, *, script=USES_NUMPY, failure=WRONG, columns=COLUMNS):
    """`fails` takes torch's, Python's and numpy's versions. numpy 1.21 can't be had for Python 3.11."""

    def truth(run):
        info = set_up(run)
        if (run.package.python, info.packages["numpy"]) == ("3.11", "1.21"):
            return Problem("unsupported", "no wheel")
        return failure if fails(run.build.version, run.package.python, info.packages["numpy"]) else PASS

    return answer(truth, columns=columns, script=script, info=set_up, every=False)


def owners(row):
    return [(transition.after.version, transition.owner) for transition in row.transitions]


@pytest.mark.parametrize(
    ("fails", "owner"),
    [
        (lambda torch, python, numpy: torch >= "2", "torch"),
        (lambda torch, python, numpy: python == "3.11", "python"),
        (lambda torch, python, numpy: numpy == "1.24", "numpy"),
    ],
)
def test_the_owner_is_what_still_makes_the_difference_when_the_rest_is_held_equal(fails, owner):
    row, _ = history(fails)
    assert owners(row) == [("2.0.0", owner)]
    assert (f"Through {owner} and not torch" in row.answer) == (owner != "torch")


def test_with_the_owner_held_still_the_search_goes_on_to_torchs_own_bug():
    row, _ = history(lambda torch, python, numpy: numpy == "1.24" or torch == "2.1.0")
    assert owners(row) == [("2.0.0", "numpy"), ("2.1.0", "torch"), ("2.2.0", "torch")]
    assert "1.13.0 ran with numpy 1.21, and 2.0.0 with numpy 1.24" in row.answer
    assert "With numpy held at 1.21: the failure was introduced in 2.1.0 and fixed in 2.2.0." in row.answer


def test_an_output_that_stays_once_its_owner_is_held_is_not_said_to_have_been_so_always():
    row, _ = answer(
        lambda run: prints(set_up(run).packages["numpy"].replace(".", "0")),
        columns=COLUMNS,
        script="import numpy, torch\nprint(f())",
        info=set_up,
    )
    assert "With numpy held at 1.21: nothing changes on every release tried (" in row.answer
    assert "always" not in row.answer


def test_sides_with_no_python_in_common_have_no_owner():
    row, _ = history(lambda torch, *_: torch >= "2", columns=[on_pythons("1.0.0", "3.7"), on_pythons("2.0.0", "3.11")])
    assert owners(row) == [("2.0.0", None)]
    assert "may not be torch's" in row.answer


def test_nothing_is_fetched_for_a_package_that_the_script_does_not_use():
    row, made = history(lambda torch, *_: torch >= "2.1", script="import torch\nassert f()")
    assert owners(row) == [("2.1.0", "torch")]
    assert not any(run.environment.python or run.environment.pins for run in made)


@pytest.mark.parametrize(
    ("failure", "owner"),
    [
        (raises("ModuleNotFoundError", "No module named 'torchvision.old'", bases=["ImportError"]), "torchvision"),
        (raises("RuntimeError", "boom", inside="conv2d"), "torch"),
        (raises("TypeError", "resize() got an unexpected keyword argument 'fast'"), None),
    ],
)
def test_for_a_companion_the_traceback_decides(failure, owner):
    row, _ = history(lambda torch, *_: torch >= "2.1", script="import torchvision", failure=failure)
    assert owners(row) == [("2.1.0", owner)]


def test_a_name_that_the_standard_library_has_lost_is_put_down_to_python_without_an_experiment():
    lost = raises("AttributeError", "module 'inspect' has no attribute 'getargspec'")
    row, made = history(lambda _, python, __: python == "3.11", script="import inspect, torch\nf()", failure=lost)
    assert owners(row) == [("2.0.0", "python")]
    assert not any(run.environment.python for run in made if run.build.version == "1.13.0")


def only_when(process, outcome, otherwise=PASS):
    return lambda run: outcome if run.process == process else otherwise


def test_a_failure_that_a_plain_run_does_not_have_is_ours():
    for truth in [only_when("plain", PASS, FAIL)] * 3, [PASS, only_when("plain", PASS, HANG), PASS]:
        row, _ = answer(truth)
        assert verdicts(row) == "pass pass pass"
        assert any("only plain runs count" in note for note in row.notes)


def test_a_run_that_is_still_advancing_is_too_slow_and_one_that_is_not_hangs():
    row, _ = answer([PASS, only_when("plain", replace(HANG, advancing=True), HANG), HANG])
    assert verdicts(row) == "pass inconclusive fail"
    assert "too slow for the limit" in row.cells[1].reason


def test_the_search_stops_once_two_releases_are_too_slow():
    row, made = answer([only_when("plain", replace(HANG, advancing=True), HANG)] * 12, every=False)
    assert len({run.build.version for run in made}) == 2
    assert "shorten it, or raise --timeout" in row.answer


def raised_in(file, kind, message, *bases):
    frames = Frame(SCRIPT, 2, "<module>"), Frame(file, 1, "f")
    return Outcome(1, raised=Raised((kind, *bases, "Exception"), message, frames, True))


SET_UP_FAULTS = {
    "after `--`": Outcome(2, stderr="usage: repro.py --n N\nrepro.py: error: the following arguments are required"),
    "arguments": raises("IndexError", "list index out of range", line=1),
    "--env NAME": raised_in("<frozen os>", "KeyError", "'DATA'"),
    "standard input": raises("EOFError", "EOF when reading a line"),
    "server": raised_in("/lib/urllib/request.py", "URLError", "<urlopen error [Errno 111] Connection refused>"),
    "--ranks N": raised_in(
        "torch/distributed/x.py", "ValueError", "env:// rendezvous: environment variable RANK expected"
    ),
    "--with": raises("ModuleNotFoundError", "No module named 'nowhere'", bases=["ImportError"]),
    "beside the script": raises("FileNotFoundError", "No such file or directory: 'weights.pt'"),
}
READS_ITS_SET_UP = "n = sys.argv[1]\nfolder = os.environ['DATA']"


@pytest.mark.parametrize("advice", SET_UP_FAULTS)
@pytest.mark.parametrize("header", [{}, {"expect_error": True}, {"bad": "1.1.0"}])
def test_what_the_script_was_not_given_is_its_own_problem(advice, header):
    row, _ = answer([SET_UP_FAULTS[advice]] * 4, script=READS_ITS_SET_UP, header=header, every=False)
    assert (row.status, "fail" in verdicts(row)) == ("broken", False)
    assert advice in row.answer


def test_a_variable_that_is_read_as_none_and_used_later_is_the_set_up():
    unset = raised_in("<frozen posixpath>", "TypeError", "expected str, bytes or os.PathLike object, not NoneType")
    row, _ = answer([unset] * 4, script="root = os.environ.get('DATA')\nos.path.join(root, 'x')", every=False)
    assert (row.status, "--env NAME" in row.answer) == ("broken", True)


def test_output_that_varies_on_one_release_alone_is_pointed_out():
    garbage = varying("sum {}", "4e30", "7e12", "1e-9")
    row, _ = answer([prints("sum 1.5"), garbage, prints("sum 1.5"), prints("sum 1.5")], every=False)
    assert row.answer.startswith("Its output varies between runs on 1.1.0, unlike most releases")
    assert "Nothing else changes on " in row.answer
    assert "same output" not in row.answer


def test_the_answer_says_that_part_of_the_output_was_not_compared():
    row, _ = answer([varying("at {}\nsum 1", "a", "b", "c"), varying("at {}\nsum 2", "d", "e", "f")])
    assert row.answer.startswith("The output changed in 1.1.0 (from")
    assert "Part of its output varies" in row.answer


@pytest.mark.parametrize(
    "guard",
    ["assert torch.cuda.device_count() >= 2", "n = torch.cuda.device_count()\nif n < 2:\n    sys.exit(0)"],
)
def test_a_script_that_needs_two_gpus_decides_nothing(guard):
    assert verdicts(answer([WRONG, PASS], script=guard)[0]) == "inconclusive inconclusive"


def test_an_exception_in_a_thread_or_a_child_is_a_failure():
    report = 'Process Process-1:\nTraceback (most recent call last):\n  File "repro.py", line 2, in work\n    f()\n'
    row, _ = answer([PASS, replace(PASS, stderr=f"{report}RuntimeError: boom\n")])
    assert (row.cells[1].signature, edges(row)) == ("RuntimeError: boom", [("introduced", "1.1.0")])


def independent_of_torch(kind, chance):
    """A script's text, and what each run of it shows."""
    rate = chance.uniform(0.2, 0.8)
    if kind == "noise":
        pieces = [
            lambda: f"took {chance.expovariate(1):.5f} s",
            lambda: f"{chance.random()}",
            lambda: f"wrote /data/{chance.getrandbits(40):x} now",
            lambda: f"pid {chance.randrange(10**5)}, sum 3",
            lambda: "tensor([1., 2.])",
        ]
        lines = chance.choices(pieces, k=3)
        return "print(x)", lambda run: prints("\n".join(line() for line in lines))
    if kind == "collisions":
        clash = chance.choice([FAIL, HANG])
        return "f()", lambda run: clash if run.process not in ("alone", "plain") and chance.random() < rate else PASS
    if kind == "set order":
        salt = chance.random()

        def by_hash_seed(run):
            seed = run.repeat + 1 if run.process in ("fresh", "plain") else 0
            return WRONG if random.Random(f"{salt} {seed}").random() < 0.5 else PASS

        return "assert list({'a', 'b'})[0] == 'a'", by_hash_seed
    fault = chance.choice(list(SET_UP_FAULTS.values()))
    return READS_ITS_SET_UP, lambda run: fault


@settings(max_examples=120)
@given(st.sampled_from(["noise", "collisions", "set order", "set-up"]), st.integers(0, 10**6), st.booleans())
def test_a_result_that_does_not_depend_on_torch_is_never_put_down_to_it(kind, seed, every):
    script, truth = independent_of_torch(kind, random.Random(seed))
    assert answer(truth, columns=builds(6), script=script, every=every)[0].transitions == ()


def varying(template, *values):
    """A release that prints the template, with the next of the values in each run."""
    turns = itertools.cycle(values)
    return lambda run: prints(template.format(next(turns)))


def test_only_the_part_of_a_line_that_varies_is_ignored_and_the_answer_says_which():
    names = [f"run{number}x" for number in range(50)]
    for before, after in ("{} gave 1\n5", "{} gave 2\n5"), ("{} gave 1\n5", "{} gave 1\n6"):
        assert edges(answer([varying(before, *names), varying(after, *names)])[0]) == [("changed", "1.1.0")]
    times = [number / 7 for number in range(1, 50)]
    row, _ = answer([varying("1\n{}", *times), varying("1\n{}", *times[::-1]), varying("2\n{}", *times)])
    assert edges(row) == [("changed", "1.1.1")]
    assert "Ignored, since it varies between runs: `…`." in row.notes


def test_a_number_that_varies_a_little_and_moves_a_lot_is_a_change():
    def grew_by(size):
        return varying("grew by {:.1f} MB", *(size * (1 + number / 500) for number in range(30)))

    assert edges(answer([grew_by(130), grew_by(140), grew_by(400)])[0]) == [("changed", "1.1.1")]


def test_a_logged_line_is_output_and_a_repeated_warning_is_a_change():
    logged = [replace(PASS, stderr=f"WARNING:root:result: {value}\n") for value in (1, 1.5)]
    assert edges(answer(logged, script="import logging")[0]) == [("changed", "1.1.0")]
    assert edges(answer([prints("", "UserWarning: old"), prints("", *["UserWarning: old"] * 2)])[0]) == [
        ("changed", "1.1.0")
    ]


def test_a_number_is_taken_for_cudas_version_only_where_the_script_reads_that():
    def info(run):
        return EnvironmentInfo("thin", "3.11.7", facts={"cuda": "12.8" if run.build.version == "1.0.0" else "13.0"})

    assert edges(answer([prints("13.0"), prints("13.0")], info=info)[0]) == []
    assert edges(answer([prints("12.8"), prints("13.0")], info=info, script="print(torch.version.cuda)")[0]) == []


@pytest.mark.parametrize("random_stream", [True, False])
def test_the_answer_says_when_output_depends_on_the_scripts_own_seed(random_stream):
    def truth(run):
        return prints(f"{run.build.version[2]} {bool(random_stream and run.environment.patches)}")

    row, _ = answer(truth, columns=builds(2), script="torch.manual_seed(7)")
    assert ("depends on the random seed" in row.answer) == random_stream


def test_the_ends_of_the_releases_whose_output_varies_are_found():
    steady, garbage = [prints("sum 1.5")], [varying("sum {}", "4e30", "7e12", "1e-9") for _ in range(2)]
    row, _ = answer(steady * 6 + garbage + steady * 9, every=False, script="print(1)", header={"bad": "1.4.0"})
    assert "on 1.4.0 and 1.4.1, unlike most releases: that may be the bug. It is steady again in 1.5.0." in row.answer


def test_torchs_compiler_is_not_cleared_by_a_change_of_python():
    row, _ = history(lambda _, python, __: python == "3.11", script="import torch\nassert torch.compile(f)()")
    assert owners(row)[0][1] == "python"
    assert "may still be in torch's compiler" in row.answer
    assert "not torch" not in row.answer


@pytest.mark.parametrize(
    ("draws", "script", "doubted"),
    [
        (("a", "a"), "torch.rand(2)", False),
        (("a", "b"), "torch.rand(2)", True),
        (("", ""), "torch.rand(2)", True),
        (("a", "a"), "torch.multinomial(odds, 2, generator=own)", True),
        (("a", "a"), "torch.compile(f)(torch.rand(2))", True),
    ],
)
def test_a_change_is_no_other_random_stream_where_both_sides_draw_the_same(draws, script, doubted):
    columns = builds(2)

    def truth(run):
        side = columns.index(run.build)
        outcome = prints(f"{side} {run.repeat}")
        return replace(outcome, draws=draws[side]) if run.record == "draws" else outcome

    row, _ = answer(truth, columns=columns, script=f"print({script})")
    assert "The output changed" in row.answer
    assert ("another random stream" in row.answer) == doubted


SEGFAULT = Outcome(-11, seconds=0.1, stopped_at=(2,))


def crashing(rate_of, **header):
    """`rate_of` takes torch's and numpy's versions, and gives n where every nth run crashes, or 0."""

    def truth(run):
        nth = rate_of(run.build.version, set_up(run).packages["numpy"])
        return SEGFAULT if nth and run.repeat % nth == 0 else PASS

    return answer(truth, columns=COLUMNS, script=USES_NUMPY, info=set_up, every=False, header=header)[0]


@pytest.mark.parametrize("header", [{}, {"symptom": Symptom("crash"), "bad": "1.12.0"}])
def test_a_crash_that_comes_and_goes_with_another_package_is_not_fixed_and_is_not_that_packages(header):
    row = crashing(lambda torch, numpy: 3 * (numpy == "1.21"), **header)
    assert row.transitions == ()
    assert verdicts(row) == "flaky flaky inconclusive inconclusive inconclusive"
    assert "2.0.0 does crash with other versions of Python or of the packages beside it" in row.answer


def test_a_crash_in_every_run_may_be_another_packages():
    assert owners(crashing(lambda torch, numpy: int(numpy == "1.21"))) == [("2.0.0", "numpy")]


@pytest.mark.parametrize(("nth", "is_doubted"), [(3, True), (1, False)])
def test_a_crash_that_came_and_went_may_be_only_hidden_where_no_error_takes_its_place(nth, is_doubted):
    row = crashing(lambda torch, numpy: nth * (torch < "2.1"))
    assert owners(row) == [("2.1.0", "torch")]
    assert ("2.1.0 raises no error for it: it may be only hidden" in row.answer) == is_doubted
    assert ("no longer seen from 2.1.0" if is_doubted else "fixed in 2.1.0") in row.answer


def test_an_error_that_only_some_runs_raise_is_not_told_as_the_fix_of_a_crash():
    refused = raises("RuntimeError", "a length is negative", line=2)

    def truth(run):
        return [refused, SEGFAULT if run.build.version < "2.1" else PASS, PASS][run.repeat % 3]

    row, _ = answer(truth, columns=COLUMNS, script="import torch\nf()", header={"symptom": Symptom("crash")})
    assert "no longer seen from 2.1.0" in row.answer
    assert "where it raises" not in row.answer


def test_steady_garbage_beside_the_releases_that_vary_is_not_taken_for_the_right_output():
    garbage, right = varying("sum {}", "4e30", "7e12", "1e-9"), prints("sum 1.5")
    truth = [right, prints("sum 3e24"), garbage, prints("sum 8e17"), right, right, right]
    told = answer(truth, header={"bad": "1.1.1"})[0].answer
    assert told.startswith("Its output varies between runs on 1.1.1, unlike most releases: that may be the bug.")
    assert "It may be on 1.1.0 and 1.2.0 too" in told and "It is steady again in 1.2.1." in told


def test_garbage_that_seldom_shows_is_looked_for_beside_the_releases_that_vary():
    def seldom(run):
        return prints("sum 9e20" if (run.repeat, run.process) == (3, "whole") else "sum 1.5")

    truth = [seldom, varying("sum {}", "4e30", "7e12", "1e-9"), *[prints("sum 1.5")] * 6]
    assert answer(truth)[0].answer.startswith("Its output varies between runs on 1.0.0 and 1.1.0,")


def test_a_steady_release_is_no_fix_of_an_output_that_varies_only_now_and_then():
    steady, racy = prints("sum 1.5"), [varying("sum {}", "4.5", "7.5", "1.25") for _ in range(2)]
    told = answer([steady, racy[0], steady, steady, racy[1], steady, steady], script="print(1)")[0].answer
    assert "a steady one after them shows no fix" in told and "steady again" not in told


@pytest.mark.parametrize("about_variation", [True, False])
def test_in_a_report_of_results_that_vary_the_releases_that_do_are_told_though_they_are_most(about_variation):
    truth = [varying("sum {}", "4.5", "7.5", "1.25") for _ in range(6)] + [prints("sum 1.5")] * 2
    told = answer(truth, script="print(1)", about_variation=about_variation)[0].answer
    assert told.startswith("Its output varies between runs on 6 releases from 1.0.0 to") == about_variation
    assert (f"It is steady again in {builds(8)[6].version}." in told) == about_variation


def test_python_is_not_blamed_for_a_fault_in_memory_that_comes_only_now_and_then():
    def truth(run):
        is_hit = run.build.version < "2" and run.package.python == "3.7" and run.repeat != 1
        return Outcome(-11, seconds=0.1) if is_hit else FAIL

    row, _ = answer(truth, columns=COLUMNS, info=set_up, script="import torch\nf()")
    assert owners(row)[-1] == ("2.0.0", None)


@pytest.mark.parametrize(("nth", "verdict"), [(11, "flaky"), (None, "pass")])
def test_a_bug_that_is_said_to_come_now_and_then_gets_many_plain_runs(nth, verdict):
    def truth(run):
        return FAIL if (run.process, run.repeat) == ("plain", nth) else PASS

    header = {"symptom": Symptom("exception", "RuntimeError: boom"), "bad": "1.0.0"}
    row, _ = answer([truth], header=header, intermittent=True)
    assert verdicts(row) == verdict
    assert ("runs there may have missed it" in row.answer) == (nth is None)


@pytest.mark.parametrize("is_rounding", [True, False])
def test_an_exact_check_that_holds_with_a_tolerance_is_neither_introduced_nor_fixed(is_rounding):
    def differs(run):
        return PASS if is_rounding and run.environment.patches else raises("AssertionError")

    row, _ = answer([PASS, differs, PASS], script="import torch\na, b = torch.f(0.3)\nassert torch.equal(a, b)")
    assert edges(row) == [("introduced", "1.1.0"), ("fixed", "1.1.1")]
    assert ("first seen in 1.1.0 and no longer seen from 1.1.1" in row.answer) == is_rounding
    assert ("one of rounding" in row.answer) == is_rounding


def test_a_line_that_changes_alike_at_every_seed_is_no_other_random_stream():
    def truth(run):
        return prints(f"{run.repeat}.5\ntorch.Size([{run.build.version[2]}])")

    told = answer(truth, columns=builds(2), script="print(torch.rand(1))")[0].answer
    assert "The output changed" in told and "random stream" not in told


def test_a_comparison_that_turns_on_the_seed_is_told_where_nothing_changes():
    row, _ = answer(lambda run: prints(str(not run.repeat)), columns=builds(2), script="print(torch.rand(1) < 0.5)")
    assert "It prints `True`. At another seed it prints `False`." in row.answer


def test_a_check_on_random_inputs_gets_a_second_seed_even_where_no_repeat_fits():
    slow = replace(PASS, seconds=1.0)
    truth = [slow, lambda run: WRONG if run.repeat else slow, slow]
    row, _ = answer(truth, every=False, script="import torch\nassert torch.rand(1)")
    assert edges(row) == [("introduced", "1.1.0"), ("fixed", "1.1.1")]
