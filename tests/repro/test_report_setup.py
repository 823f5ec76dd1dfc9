"""What a report says of its release, its machine and its subject."""

import pytest

from tests.support.markdown import fenced, traceback


def test_the_templates_example_is_not_a_release(take):
    assert take("Odd:" + fenced("torch.f()") + " - PyTorch Version (e.g., 1.0): master", "issue.md").header.bad is None


@pytest.mark.parametrize("field", ["PyTorch: - Version 1.6", "PyTorch version `1.6.0`", "torch_version: 1.6"])
def test_the_release_is_read_from_a_field_however_it_is_punctuated(take, field):
    assert take("Odd:" + fenced("torch.f()") + field, "issue.md").header.bad == "1.6.0"


def test_the_reporters_python_is_read_from_a_traceback_unless_it_is_stated(take):
    trace = 'Traceback (most recent call last):\n  File "/lib/python3.6/site-packages/torch/a.py", line 3\nKeyError: 1'
    text = fenced("torch.f(1)") + fenced(trace)
    assert take(text, "issue.md").header.seen_with == {"python": "3.6"}
    assert take(text + "\nPython version: 3.8\n", "issue.md").header.seen_with == {"python": "3.8"}


@pytest.mark.parametrize(
    ("words", "variables"),
    [
        ("This breaks as soon as I use PYTORCH_JIT=0.", {"PYTORCH_JIT": "0"}),
        ("It hangs with `OMP_NUM_THREADS=3`.", {"OMP_NUM_THREADS": "3"}),
        (fenced("$ ATEN_CPU_CAPABILITY=default TORCH_LOGS=graph python bug.py"), {"ATEN_CPU_CAPABILITY": "default"}),
        (fenced('export MKL_NUM_THREADS="1"'), {"MKL_NUM_THREADS": "1"}),
        ("It works with OMP_NUM_THREADS=1.", {}),
        ("It fails even with OMP_NUM_THREADS=1.", {}),
        ("It does not crash with OMP_NUM_THREADS=1.", {}),
        ("A workaround:" + fenced("OMP_NUM_THREADS=1 python bug.py"), {}),
        (fenced("OMP_NUM_THREADS=1 python bug.py\nOMP_NUM_THREADS=2 python bug.py"), {}),
        (fenced("LD_PRELOAD=a TORCH_HOME=b TORCH_X=/etc/x python bug.py"), {}),
        (fenced("RuntimeError: it fails with TORCHDYNAMO_DISABLE=1 set"), {}),
    ],
)
def test_a_variable_is_set_only_where_it_is_a_condition_of_the_bug(take, words, variables):
    repro = take("Odd:" + fenced("torch.f(1)") + words, "issue.md")
    assert repro.header.env == variables
    assert sum("as the report says" in change for change in repro.changes) == len(variables)


def test_an_option_beats_a_variable_in_the_text(take):
    repro = take("It fails with PYTORCH_JIT=0:" + fenced("torch.f(1)"), "issue.md", env={"PYTORCH_JIT": "1"})
    assert repro.header.env == {"PYTORCH_JIT": "1"}


@pytest.mark.parametrize(
    ("words", "code", "topic"),
    [
        ("The graph has an empty part.", "print(torch.f())", "output"),
        ("The graph has an empty part.", "torch.f()", None),
        ("This doesn't work.", "print(torch.f())", None),
        ("Odd:", "print(torch.f())  # errors", None),
        ("This loop has a memory leak.", "torch.f()", "memory"),
        ("This loop has a memory leak.", "torch.f().cuda()", None),
        ("A fake tensor leaks out of it.", "torch.f()", None),
        ("It has become much slower.", "start = time.time()\ntorch.f()\nprint(time.time() - start)", "time"),
        ("==41==ERROR: AddressSanitizer: heap-buffer-overflow", "torch.f()", "sanitizer"),
        ("The slow path is odd.", "print(torch.f())", None),
    ],
)
def test_what_a_report_with_no_symptom_is_about(take, words, code, topic):
    assert take(words + fenced(code), "issue.md").topic == topic


@pytest.mark.parametrize(("words", "python"), [("since Python 3.13", "3.13"), ("in Python 3.12 or Python 3.9", None)])
def test_the_only_python_that_a_report_names_is_the_reporters(take, words, python):
    assert take(f"It differs {words}." + fenced("torch.f()"), "issue.md").header.seen_with.get("python") == python


def test_a_dotted_name_does_not_end_the_clause_that_sets_a_variable(take):
    text = "When I use `torch.compile` and set `TORCHINDUCTOR_FREEZING=1`, the sum is wrong." + fenced("torch.f(1)")
    assert take(text, "issue.md").header.env == {"TORCHINDUCTOR_FREEZING": "1"}


@pytest.mark.parametrize(("words", "bad"), [("the nightly version", "2.1.0"), ("numpy version", None)])
def test_a_version_in_prose_may_have_a_word_before_it(take, words, bad):
    assert take(f"It is reproducible with {words} 2.1.0." + fenced("torch.f(1)"), "issue.md").header.bad == bad


def test_of_two_releases_with_their_results_the_one_with_the_error_is_the_bad_one(take):
    text = fenced("print(torch.f(1))") + "pytorch 1.7.0:\ngives 3\n\npytorch 1.11:\ngives ValueError: no such size\n"
    assert take(text + "### Versions\npytorch: 1.7.0\npytorch: 1.11", "issue.md").header.bad == "1.11.0"


def test_ubsans_finding_is_a_sanitizers(take):
    text = fenced("torch.f(1)") + fenced("c10/core/Impl.h:14:38: runtime error: offset to null pointer")
    assert take(text, "issue.md").topic == "sanitizer"


def test_a_mac_is_known_by_pythons_banner(take):
    text = fenced("[Clang 14.0.6 ] :: Anaconda, Inc. on darwin\n>>> import torch\n>>> torch.f(1)")
    assert take(text, "issue.md").header.seen_with == {"os": "macOS"}


@pytest.mark.parametrize("words", ["My PyTorch version is 1.4.0_2.", "I have torch version `'1.4.0+1c2d'` here."])
def test_a_release_is_read_however_the_sentence_gives_the_version(take, words):
    assert take(words + fenced("torch.f(1)"), "issue.md").header.bad == "1.4.0"


def test_a_performance_bug_is_about_time(take):
    code = fenced("import time\nstart = time.time()\ntorch.f(0)\nprint(time.time() - start)")
    assert take(f"There is a performance bug in f.{code}", "issue.md").topic == "time"


def test_a_release_that_is_called_stable_is_the_reported_one(take):
    assert take(fenced("torch.f()") + " - PyTorch Version (e.g., 1.0): stable 1.4", "issue.md").header.bad == "1.4.0"


@pytest.mark.parametrize(
    ("words", "release"),
    [
        ("### Versions\n\npytorch2.9.1-cu12", "2.9.1"),
        ("It fails with torch1.8", "1.8.0"),
        (" - PyTorch Version (e.g., 1.0): 1.01", "1.0.1"),
        (" - PyTorch Version (e.g., 1.0): 1.10", "1.10.0"),
    ],
)
def test_a_release_that_has_lost_a_space_or_a_dot(take, words, release):
    assert take("Odd:" + fenced("torch.f()") + words, "issue.md").header.bad == release


@pytest.mark.parametrize(
    ("opening", "about_docs"),
    [
        ("The documentation calls it `value`.", True),
        ("It works, against the doc.", True),
        ("See https://pytorch.org/docs/stable for it, which is slow.", False),
        ("It fails in my Docker image.", False),
    ],
)
def test_a_report_that_opens_on_the_documentation(take, opening, about_docs):
    assert take(opening + fenced("torch.f(1)"), "issue.md").about_docs == about_docs


def test_a_bug_that_came_between_two_releases_is_of_the_later(take):
    text = "The check was dropped somewhere between PyTorch 1.5.1 and 1.6." + fenced("torch.f(1)")
    header = take(text + "PyTorch version: 1.5.1", "issue.md").header
    assert (header.good, header.bad) == ("1.5.1", "1.6.0")


def test_backslashes_in_a_tracebacks_paths_are_windows(take):
    traceback = fenced('File "C:\\env\\Lib\\site-packages\\torch\\x.py", line 1, in f\nValueError: no such size')
    assert take("It fails." + fenced("torch.f(1)") + traceback, "issue.md").header.seen_with["os"] == "Windows"


@pytest.mark.parametrize(
    ("title", "field", "system"),
    [
        ("f is wrong on ARM", "Ubuntu 22.04", "ARM"),
        ("[Windows] f is wrong", "", "Windows"),
        ("f is wrong on an M1", "macOS 14 (arm64)", "macOS 14 (arm64)"),
        ("max_pool is wrong on windows of size 3", "", None),
    ],
)
def test_a_title_may_name_the_system_that_the_bug_needs(take, title, field, system):
    repro = take(f"# {title}\n{fenced('torch.f(1)')}OS: {field}", "issue.md")
    assert repro.header.seen_with.get("os") == system


def test_a_traceback_that_names_no_error_still_says_that_the_bug_is_one(take):
    repro = take(fenced("torch.f(1)") + traceback("torch/a.py", "    g()"), "issue.md")
    assert (repro.header.symptom, repro.topic) == (None, "error")


@pytest.mark.parametrize(("words", "topic"), [("It does not work.", "output"), ("It raises, later on.", None)])
def test_beside_a_pasted_output_only_an_error_makes_a_report_about_failing(take, words, topic):
    text = words + fenced("print(torch.f(1))") + "output:" + fenced("Net()\ndef forward(self, x):\n    return x")
    assert take(text, "issue.md").topic == topic


@pytest.mark.parametrize(
    ("words", "system"),
    [
        ("I see it only with torch 2.4.0 on Windows.", "Windows"),
        ("It fails, and not only on Windows.", None),
        ("It only works on Windows.", None),
    ],
)
def test_a_bug_that_is_only_on_one_system_was_seen_there(take, words, system):
    assert take(f"# Odd sums\n\n{words}" + fenced("torch.f(1)"), "issue.md").header.seen_with.get("os") == system


def test_a_system_on_which_the_title_says_that_it_works_is_not_the_reporters(take):
    text = "# Sums are wrong on Linux, but work fine on Windows\n" + fenced("torch.f(1)")
    assert "os" not in take(text, "issue.md").header.seen_with


@pytest.mark.parametrize(
    ("words", "topic"),
    [
        ("It ends in a segmentation fault, and ASan shows a null read.", "sanitizer"),
        ("It ends in a segmentation fault under Valgrind.", "sanitizer"),
        ("It ends in a segmentation fault.", None),
        ("There is a memory leak, as valgrind shows.", "memory"),
    ],
)
def test_a_crash_may_have_been_seen_under_a_sanitizer_that_only_the_prose_names(take, words, topic):
    assert take(words + fenced("import torch\ntorch.f()"), "issue.md").topic == topic


@pytest.mark.parametrize("folder", ["/build/pytorch-1.12.1/aten", "/lib/torch-1.12.1-py3.9-linux.egg/torch"])
def test_the_release_is_read_from_a_path_unless_it_is_stated(take, folder):
    text = fenced("torch.f(1)") + fenced(f'RuntimeError: false INTERNAL ASSERT FAILED at "{folder}/a.h":8')
    assert take(text, "issue.md").header.bad == "1.12.1"
    assert take(text + "\nIt fails on torch 2.0.1.\n", "issue.md").header.bad == "2.0.1"


def test_digits_of_another_script_are_no_release(take):
    text = "Odd:" + fenced("print(torch.f())") + "torch 2.8:\n\n1\n\ntorch 2.\uff19:\n\n2\n"
    assert take(text, "issue.md").header.bad == "2.8.0"


def test_a_release_labels_a_result_with_no_space_after_torch(take):
    code = fenced("torch.f(False)")
    report = f"Odd.\n\npytorch1.11.0\n{code}TypeError: no flag\n\npytorch1.7.0\n{code}tensor(1.)"
    assert take(report, "issue.md").header.bad == "1.11.0"


def test_the_set_up_of_an_older_label_is_not_where_the_bug_was_seen(take):
    results = "Version 1.4:" + fenced("print(torch.f())\n# 1.5") + "Version 1.5+:" + fenced("print(torch.f())\n# 2.5")
    repro = take(f"It differs.\n\n{results}PyTorch version: 1.4.1", "issue.md")
    assert (repro.header.bad, repro.header.symptom.text) == ("1.5.0", "2.5")


def test_a_release_that_runs_without_error_is_good_and_leaves_the_other_as_bad(take):
    words = "From pytorch version 1.13.0, f gives nan. It runs without error in pytorch version 1.12."
    header = take(words + fenced("torch.f(1)"), "issue.md").header
    assert (header.bad, header.good) == ("1.13.0", "1.12.0")


def test_a_release_that_later_ones_are_said_to_improve_on_is_not_good(take):
    words = "It seems that this is fixed in versions newer than torch 2.1.1."
    assert take(words + fenced("torch.f(1)"), "issue.md").header.good is None


@pytest.mark.parametrize("other", ["not 1.0.1", "not in 1.0.1"])
def test_a_release_on_which_it_does_not_happen_is_good(take, other):
    header = take(f"This happens using PyTorch 1.1.0 but {other}." + fenced("torch.f(1)"), "issue.md").header
    assert (header.bad, header.good) == ("1.1.0", "1.0.1")


def test_a_release_in_a_padded_column_is_read(take):
    assert take("Odd:" + fenced("torch.f(1)") + "- torch:             2.0.1", "issue.md").header.bad == "2.0.1"


@pytest.mark.parametrize(
    ("words", "args"),
    [
        ("These crash:" + fenced("python a.py 5 'b c'\npython a.py 6 d"), ("5", "b c")),
        ("This works:" + fenced("$ python a.py 1") + "but this does not:" + fenced("$ python3 a.py 2 > log"), ("2",)),
        (fenced("python a.py --size 1  # fine\npython a.py --size 2  # crashes"), ("--size", "2")),
        (fenced("python a.py  # crashes"), ()),
        ("Running python a.py is enough to crash it.", ()),
    ],
)
def test_a_script_that_reads_arguments_gets_those_of_the_reports_command(take, words, args):
    text = "Odd:" + fenced("import sys, torch\ntorch.f(sys.argv[1:])") + words
    assert take(text, "issue.md").header.args == args
    assert take(text, "issue.md", args=["7"]).header.args == ("7",)
    assert take(text.replace("sys.argv[1:]", "1"), "issue.md").header.args == ()


@pytest.mark.parametrize(("title", "expected"), [("f sometimes gives NaN", True), ("f always gives NaN", False)])
def test_a_report_may_open_on_a_bug_that_comes_now_and_then(take, title, expected):
    assert take(f"# {title}\n" + fenced("torch.f()"), "issue.md").intermittent == expected


def test_of_two_releases_between_which_it_changed_the_later_has_the_bug(take):
    text = "The behavior changed between 1.7.1 and 1.9" + fenced("print(torch.__version__)\ntorch.f()")
    header = take(text + fenced("1.7.1\n4") + fenced("1.9.0\nRuntimeError: no such size"), "issue.md").header
    assert (header.good, header.bad) == ("1.7.1", "1.9.0")


def test_a_title_that_asks_to_fix_a_message_is_about_its_wording(take):
    assert take("# Fix error message of frob\n" + fenced("torch.frob()"), "issue.md").about_wording


@pytest.mark.parametrize(
    ("opening", "code", "names"),
    [
        ("# Docs\nhttps://pytorch.org/docs/stable/generated/torch.nn.Fold.html", "x = 1", ("torch.nn.Fold",)),
        ("# Docs\nhttps://pytorch.org/docs/1.2.0/nn.html?highlight=a#torch.nn.Fold", "x = 1", ("torch.nn.Fold",)),
        ("# Docs of F.fold are wrong", "x = 1", ("torch.nn.functional.fold",)),
        ("# Docs of ARGMAX are wrong", "torch.ones(1).argmax()", ("torch.Tensor.argmax", "torch.argmax")),
        ("# Docs of Fold are wrong", "nn.Fold(1, 1)(torch.ones(1))", ("torch.nn.Fold",)),
        ("# Docs are wrong", "torch.ones(1)", ()),
        ("# torch.ones is wrong", "torch.ones(1)", ()),
    ],
)
def test_the_docstrings_that_a_report_cites(take, opening, code, names):
    cited = take(f"{opening}\n" + fenced(f"import torch\n{code}"), "issue.md").cited_docs
    assert cited.names == names


@pytest.mark.parametrize(
    ("title", "is_quoted"), [("Docs of torch.f are wrong", True), ("torch.f, as documented", False)]
)
def test_a_reports_code_is_a_quotation_only_if_the_documentation_is_faulted(take, title, is_quoted):
    assert ("f(7)" in take(f"# {title}\n" + fenced("torch.f(7)"), "issue.md").cited_docs.report) == is_quoted


@pytest.mark.parametrize(
    ("line", "system"), [("torch 2.12.0, CPU (arm64, macOS).", "arm64"), ("torch 2.12.0. Not tried with macOS.", None)]
)
def test_a_system_beside_the_release_is_the_reporters(take, line, system):
    assert take("Odd:" + fenced("torch.f()") + line, "issue.md").header.seen_with.get("os") == system


def test_a_build_that_opens_a_comment_is_the_release(take):
    assert take("Odd:" + fenced("# 1.8.1+cpu, python3.7\ntorch.f()"), "issue.md").header.bad == "1.8.1"


def test_a_release_in_brackets(take):
    assert take("I use the latest PyTorch (1.6.0) here." + fenced("torch.f()"), "issue.md").header.bad == "1.6.0"
