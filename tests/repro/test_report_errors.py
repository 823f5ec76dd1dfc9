"""Which error, crash or warning a report is about."""

import pytest

from harness.errors import UsageError
from harness.values.repro import Symptom
from tests.support.markdown import fenced, traceback


def test_a_warning_that_is_raised_is_not_an_error_that_is_missing(take):
    text = "The two raise a warning, and the third does not raise this warning." + fenced("torch.f(1)")
    assert take(text + fenced("UserWarning: the output was resized"), "issue.md").header.symptom.kind == "warning"


def test_an_error_that_only_one_form_gives_is_the_contrast(take):
    text = "It only raises for a size.\nThis causes an error:" + fenced("torch.f(-1, (2,))\n# RuntimeError: bad scale")
    repro = take(text + "while this causes no error:" + fenced("torch.f(torch.tensor(-1))"), "issue.md")
    assert repro.header.symptom == Symptom("no error")
    assert "(2,)" not in repro.script


def test_a_message_that_the_prose_quotes_is_the_symptom(take):
    repro = take("Compiling raises `Unknown builtin op: aten::f` error." + fenced("torch.jit.script(len)"), "issue.md")
    assert repro.header.symptom == Symptom("exception", "Unknown builtin op: aten::f")


def test_code_in_running_text_is_run_if_there_is_no_other_and_a_mention_is_not(take):
    text = "`torch.frob()` and `torch.frob(...)` take `n`, as in `torch.frob(n)`.\nWith `x = torch.ones(2)`, "
    repro = take(text + "`torch.frob(x, -1)` raises IndexError.", "issue.md")
    assert repro.script.split("\n")[1] == "x = torch.ones(2); displayhook(torch.frob(x, -1))"
    assert repro.script.count("frob") == 1 and repro.header.symptom == Symptom("exception", "IndexError")
    assert "Took the code out of the text at line 2." in repro.changes


@pytest.mark.parametrize(
    ("pasted", "text"),
    [
        ("torch.exc.BackendFailed: backend='a' raised:\nKeyError: 'size'", "KeyError: 'size'"),
        ("AssertionError: \n\nfrom user code:\n   File 'a.py'", "AssertionError"),
        ("AssertionError:\nthe sizes differ", "AssertionError: the sizes differ"),
    ],
)
def test_words_that_many_errors_share_are_not_the_symptom(take, pasted, text):
    assert take("Odd:" + fenced("torch.f()") + fenced(pasted), "issue.md").header.symptom.text == text


def test_an_error_may_be_given_only_in_the_title(take):
    text = "# torch._dynamo.exc.Unsupported: frob of a list\n\nSee:" + fenced("torch.f()")
    assert take(text, "issue.md").header.symptom.text == "torch._dynamo.exc.Unsupported: frob of a list"


def test_the_error_that_should_come_in_its_place_is_kept(take):
    text = fenced("torch.f()") + fenced("TypeError: odd") + "## Expected behavior\nI should see `Mine: my own words`."
    assert take(text, "issue.md").header.symptom == Symptom("exception", "TypeError: odd", "Mine: my own words")


def test_an_error_that_is_missed_after_the_scripts_last_try_would_not_be_caught(take):
    code = "try:\n    torch.f(1)\nexcept KeyError:\n    pass\nn = 2\n# No exception raised\ntorch.f(n)"
    assert take("Odd:" + fenced(code), "issue.md").header.symptom == Symptom("no error")


@pytest.mark.parametrize(
    ("written", "mended"),
    [
        ("torch.compile(f)(1)", "torch.compile(f, fullgraph=True)(1)"),
        ("torch.compile()(f)(1)", "torch.compile(fullgraph=True)(f)(1)"),
        ("torch.compile(f, name='é', fullgraph=False)(1)", "torch.compile(f, name='é', fullgraph=True)(1)"),
        ("torch.compile(\n    f,  # it\n)(1)", "torch.compile(\n    f,  # it\nfullgraph=True)(1)"),
        ("@torch.compile\ndef g(): pass\ng()", "@torch.compile(fullgraph=True)\ndef g(): pass\ng()"),
    ],
)
def test_a_reported_graph_break_is_made_to_raise(take, written, mended):
    repro = take("# frob causes a graph break\n\nSee:" + fenced(f"import torch\nf = abs\n{written}"), "issue.md")
    assert repro.script.rstrip().endswith(mended)
    assert repro.header.symptom == Symptom("exception", "torch._dynamo.exc.Unsupported")
    assert repro.whole_graph and any("fullgraph=True" in change for change in repro.changes)


@pytest.mark.parametrize(
    "told",
    [
        "I get the error `no such size here` from it.",
        'The error message is "no such size here".',
        "It fails:\n> ValueError:\n> no such size here\n",
        "Error logs" + fenced("got ValueError('no such size here\\nException raised from f at a.cpp:2')"),
    ],
)
def test_a_message_is_read_however_it_is_quoted(take, told):
    symptom = take(fenced("torch.f(1)") + "\n" + told, "issue.md").header.symptom
    assert (symptom.kind, symptom.text.removeprefix("ValueError: ")) == ("exception", "no such size here")


def test_of_the_errors_that_a_script_catches_the_odd_one_out_is_the_symptom(take):
    loop = "for f in torch.a, torch.b, torch.c:\n    try:\n        f()\n    except Exception as e:\n        print(e)"
    log = fenced("IndexError: out of range\nIndexError: out of range\nRuntimeError: no identity")
    assert take(fenced(loop) + log, "issue.md").header.symptom.text == "RuntimeError: no identity"
    assert take(fenced("torch.a()") + log, "issue.md").header.symptom.text == "IndexError: out of range"


def test_a_warning_that_is_called_an_error_is_the_symptom(take):
    text = "The layer cannot be written to a file." + fenced("torch.f(1)")
    warning = fenced("/lib/torch/a.py:3: UserWarning: there is no rule for this layer")
    assert take(f"{text}I get this error:{warning}", "issue.md").header.symptom.kind == "warning"
    assert take(f"{text}The log:{warning}", "issue.md").header.symptom is None


def test_a_torchscript_error_is_known_by_its_marker(take):
    message = "the value of this type is not usable in a method"
    pasted = fenced(f"{message}:\ndef f(x):\n    return x.y\n           ~~~ <--- HERE")
    symptom = take(fenced("torch.jit.script(abs)") + pasted, "issue.md").header.symptom
    assert symptom == Symptom("exception", message)


def test_an_internal_assert_is_never_what_was_expected(take):
    error = 'RuntimeError: 0 INTERNAL ASSERT FAILED at "a.cpp":5, please report a bug to PyTorch.'
    repro = take(fenced("torch.f(1)") + "## Expected behavior\n" + fenced(error), "issue.md")
    assert repro.header.symptom == Symptom("exception", error)


def test_a_crash_that_is_mentioned_after_the_pasted_error_is_an_aside(take):
    error, crash = fenced("RuntimeError: the type is not known"), "With another spelling it ends in a segfault.\n"
    assert take(fenced("torch.f(1)") + error + crash, "issue.md").header.symptom.kind == "exception"
    assert take(crash + fenced("torch.f(1)") + error, "issue.md").header.symptom.kind == "crash"


def test_an_internal_assert_needs_no_class(take):
    error = "n < size ASSERT FAILED at spec.h:9, please report a bug to PyTorch."
    assert take(fenced("torch.f(1)") + fenced(error), "issue.md").header.symptom == Symptom("exception", error)
    quoted = take(fenced("torch.f(1)") + f"It gives `RuntimeError: {error}`", "issue.md")
    assert quoted.header.symptom.text == f"RuntimeError: {error}"


def test_a_traceback_that_opens_on_a_marked_line_is_not_code(take):
    repro = take(fenced("torch.f(1)") + fenced("    y = g(k)\n          ^\nNameError: name 'k' is unknown"), "issue.md")
    assert (repro.header.symptom.kind, "g(k)" in repro.script) == ("exception", False)


def test_the_rarest_caught_error_is_counted_across_the_labels_of_a_block(take):
    code = fenced("try:\n    torch.f(1)\nexcept Exception as error:\n    print(error)")
    pasted = fenced("first:\nKeyError: the usual one\nsecond:\nKeyError: the usual one\nKeyError: the odd one")
    assert take(code + pasted, "issue.md").header.symptom.text == "KeyError: the odd one"


@pytest.mark.parametrize(("action", "kind"), [("always", "warning"), ("ignore", None)])
def test_a_script_that_turns_warnings_on_is_about_the_one_that_is_pasted(take, action, kind):
    text = fenced(f"warnings.simplefilter('{action}')\ntorch.f(1)") + fenced("UserWarning: this call is deprecated")
    symptom = take(f"{text}It began with the last change to that file.", "issue.md").header.symptom
    assert (symptom and symptom.kind) == kind


@pytest.mark.parametrize("language", ["", "cpp"])
def test_macos_words_for_an_abort_are_a_crash(take, language):
    pasted = f"```{language}\nlibc++abi.dylib: terminating with uncaught exception of type c10::Error\n```"
    assert take(fenced("torch.f(1)") + pasted, "issue.md").header.symptom == Symptom("crash", "Aborted")


@pytest.mark.parametrize(
    ("wish", "kind"),
    [("It should not hang.", "hang"), ("It must not segfault.", "crash"), ("It should not be odd.", None)],
)
def test_a_hang_or_a_crash_may_be_named_only_as_what_should_not_happen(take, wish, kind):
    symptom = take(fenced("torch.f(1)") + f"## Expected behavior\n{wish}\n", "issue.md").header.symptom
    assert (symptom and symptom.kind) == kind


def test_an_error_of_collect_env_is_not_the_bug(take):
    def symptom(file):
        text = fenced("torch.f(1)") + "### Versions" + traceback(file, "    lines()", "KeyError: 'pip'")
        return take(text, "issue.md").header.symptom

    assert symptom("/home/me/collect_env.py") is None
    assert symptom("/home/me/train.py") == Symptom("exception", "KeyError: 'pip'")


@pytest.mark.parametrize(
    ("source", "error"), [("assert is_flat(x)", "AssertionError"), ("raise KeyError(name)", "KeyError"), ("g()", None)]
)
def test_a_traceback_without_its_last_line_raises_what_its_last_statement_does(take, source, error):
    text = fenced("torch.f(1)") + "It gives:" + traceback("torch/f.py", f"    {source}", "    ^^^^^")
    assert take(text, "issue.md").header.symptom == (error and Symptom("exception", error))


@pytest.mark.parametrize(
    ("sentence", "error"),
    [
        ("With a sparse input, a `KeyError` occurs.", "KeyError"),
        ("For an empty list an IndexError is raised.", "IndexError"),
        ('It gives the misleading message: "size must be at least 5".', "size must be at least 5"),
    ],
)
def test_an_error_may_be_the_subject_of_its_sentence(take, sentence, error):
    assert take(sentence + fenced("torch.f(1)"), "issue.md").header.symptom == Symptom("exception", error)


def test_an_error_that_torch_logs_is_the_symptom_and_one_in_a_logged_warning_is_not(take):
    def symptom(level):
        line = f"{level}0102 10:11:12.345000 678 torch/_subclasses/fake_tensor.py:90] [0/0] KeyError: 'size'"
        return take(fenced("torch.f(1)") + fenced(line), "issue.md").header.symptom

    assert symptom("E") == Symptom("exception", "KeyError: 'size'")
    assert symptom("W") is None


def test_a_traceback_that_the_text_ends_in_raises_what_its_outermost_raise_names(take):
    frames = "    raise BuildError(e).with_traceback(", '  File "g.py", line 2, in g', "    raise KeyError(name)"
    text = fenced("torch.f(1)") + traceback("torch/f.py", *frames).removesuffix("```\n")
    assert take(text, "issue.md").header.symptom == Symptom("exception", "BuildError")


def test_a_check_that_one_function_has_and_another_does_not_is_missing_from_the_other(take):
    session = ">>> torch.F()(-1)\nValueError: the size is negative\n>>> torch.G()(-1)\ntensor(0.)"
    repro = take("F validates its size, G does not." + fenced(session), "issue.md")
    assert repro.header.symptom == Symptom("no error")
    assert "torch.F" not in repro.script


def test_a_remark_keeps_the_lines_that_open_with_the_scripts_own_label(take):
    code = "x = torch.eye(2)\nprint(f'got: {x}')\n'''\ngot: tensor([[1., 0.],\n        [0., 7.]])\n'''"
    assert take(fenced(code), "issue.md").header.symptom.text == "tensor([[1., 0.],\n[0., 7.]])"


@pytest.mark.parametrize(
    ("complaint", "wanted"),
    [("For a scalar there is no error; instead it is cut.", ""), ("I expect there to be a KeyError.", "KeyError")],
)
def test_an_error_that_other_inputs_get_is_not_the_symptom_where_one_is_missed(take, complaint, wanted):
    text = f"{complaint} With other sizes, a KeyError is raised." + fenced("torch.f(1)")
    assert take(text, "issue.md").header.symptom == Symptom("no error", wanted)


def test_an_error_that_is_spelled_out_beats_what_a_cut_traceback_implies(take):
    text = fenced("torch.f(1)") + traceback("f.py", "    raise KeyError(name)") + "It ends in `KeyError: no such size`"
    assert take(text, "issue.md").header.symptom == Symptom("exception", "KeyError: no such size")


def test_an_error_whose_class_is_private_is_still_an_error(take):
    error = "torch._C._LinAlgError: the matrix is singular"
    assert take(fenced("torch.f(1)") + "Output:" + fenced(error), "issue.md").header.symptom == Symptom(
        "exception", error
    )


@pytest.mark.parametrize(
    "after", ["It throws an FPE error.", fenced("fish: Job 1, 'python sigsegv.py' terminated by signal SIGFPE")]
)
def test_a_crash_is_named_by_its_signal_and_not_by_its_script(take, after):
    assert take(fenced("torch.f(0)") + after, "issue.md").header.symptom == Symptom("crash", "Floating point exception")


def test_the_error_for_an_invalid_input_is_the_contrast_where_a_twin_succeeds(take):
    code = "x = torch.ones(0)\nx.frob(2)\n# RuntimeError: the size must match\nx.frob_(2)\n# succeed"
    repro = take("Given this invalid size, `frob` raises an error but `frob_` succeeds." + fenced(code), "issue.md")
    assert repro.header.symptom == Symptom("no error")
    assert "frob(2)" not in repro.script


@pytest.mark.parametrize("label", ["", "cpp"])
def test_the_crash_of_a_program_in_cpp_is_not_the_scripts(take, label):
    text = fenced("torch.f(1)") + fenced("RuntimeError: the shape is invalid")
    text += f"In C++:\n```{label}\n#include <torch/torch.h>\nint main() {{\n  f(1);\n}}\n```\nLog:"
    symptom = take(text + fenced("Aborted (core dumped)"), "issue.md").header.symptom
    assert symptom == Symptom("exception", "RuntimeError: the shape is invalid")


@pytest.mark.parametrize("error", ["TypeError", "BackendCompilerFailed"])
def test_an_error_as_vs_code_shows_it_is_read(take, error):
    text = fenced("torch.f(1)") + fenced(f"Exception has occurred: {error}\nf() takes no size at all")
    assert take(text, "issue.md").header.symptom == Symptom("exception", f"{error}: f() takes no size at all")


def test_a_failed_assertion_in_c_is_a_crash(take):
    text = fenced("torch.f(1)") + fenced(
        "/usr/bits/vector.h:104: at(n) [with T = long; A = a<T>]: Assertion 'n < size()' failed."
    )
    assert take(text, "issue.md").header.symptom.kind == "crash"


SESSION = ">>> run(torch.f)\nTraceback (most recent call last):\nValueError: the types differ\n>>> run(torch.g)\n"


def test_both_calls_are_watched_where_nothing_says_which_is_wrong(take):
    repro = take("These two disagree." + fenced(f">>> run = lambda op: op(1)\n{SESSION}"), "issue.md")
    assert repro.header.symptom is None
    assert "try: run(torch.f)\nexcept Exception as error: print(type(error).__name__)" in repro.script


def test_the_first_of_two_calls_is_the_bug_where_the_words_complain_of_an_error(take):
    repro = take("The first fails." + fenced(f">>> run = lambda op: op(1)\n{SESSION}"), "issue.md")
    assert repro.header.symptom == Symptom("exception", "ValueError: the types differ")


@pytest.mark.parametrize(
    ("subject", "kind"), [("`torch.frob`", "no error"), ("`glue`", "exception"), ("Joining ones", "exception")]
)
def test_an_error_is_a_contrast_where_another_call_should_raise_one(take, subject, kind):
    code = "x = torch.ones(())\na = torch.frob(x)\nb = torch.glue(x)\n# RuntimeError: a scalar can't be joined"
    assert take(f"{subject} should raise an error." + fenced(code), "issue.md").header.symptom.kind == kind


def test_numpys_own_error_is_never_the_symptom(take):
    text = (
        "It raises an error in numpy:\n`np.frob(np.arange(9), 2)`\n`ValueError: index 4 is past the end`\n\n"
        "but wraps around in torch:\n`torch.frob(torch.arange(9), 2)`\n`tensor([0, 1, 0])`\n"
    )
    repro = take(text, "issue.md")
    assert repro.header.symptom is None
    assert "displayhook(torch.frob(" in repro.script
    assert "np.frob" not in repro.script


def test_an_adverb_says_which_of_failing_and_passing_is_the_bug(take):
    text = "On the CPU (correctly fails):" + fenced("torch.f(1)\n# RuntimeError: the size must be even")
    repro = take(text + "On meta (incorrectly passes):" + fenced("torch.f(1, device='meta')"), "issue.md")
    assert repro.header.symptom == Symptom("no error")
    assert "f(1)" not in repro.script


@pytest.mark.parametrize("mark", [": ", "", "=> "])
def test_an_error_is_the_symptom_where_numpy_takes_the_same_call(take, mark):
    code = (
        f"a = torch.ones(2)\ntorch.f(a, 0)\n{mark}RuntimeError: zero is not taken\n\nnp.f(a, 0)\n{mark}array([1., 1.])"
    )
    symptom = take("The two disagree:" + fenced(code), "issue.md").header.symptom
    assert symptom == Symptom("exception", "RuntimeError: zero is not taken")


@pytest.mark.parametrize("wish", ["clear", "a helpful", "an informative"])
def test_an_error_that_is_not_clear_is_not_missing(take, wish):
    text = f"It doesn't raise {wish} error." + fenced("torch.f(0)") + fenced("ValueError: the step must not be zero")
    assert take(text, "issue.md").header.symptom == Symptom("exception", "ValueError: the step must not be zero")


def test_a_tensor_with_the_name_of_a_builtin_is_not_numpys(take):
    code = "input = torch.ones(2)\nprint(input.f())  # 2.5\nprint(np.abs(input.g()))  # 1.25"
    assert take("It is wrong." + fenced(code), "issue.md").header.symptom.text == "2.5\n1.25"


@pytest.mark.parametrize(
    ("prose", "kind"), [("It breaks for a matrix.", None), ("These are inconsistent.", "no error")]
)
def test_a_comment_that_one_part_raises_nothing_is_the_contrast_where_the_prose_says_that_it_fails(take, prose, kind):
    symptom = take(prose + fenced("# This does not throw an error:\ntorch.f(1)"), "issue.md").header.symptom
    assert (symptom and symptom.kind) == kind


def test_ipython_names_the_error_of_a_traceback_that_is_cut_short(take):
    pasted = f"{'-' * 40}\nShapeError          Traceback (most recent call last)\n<ipython-input-7> in <mo"
    assert take(fenced("torch.f(1)") + fenced(pasted), "issue.md").header.symptom == Symptom("exception", "ShapeError")


def test_what_a_random_sampler_gave_is_no_symptom(take):
    code = fenced("print(sum(torch.utils.data.WeightedRandomSampler([1, 2], 40)) / 40)")
    assert take(f"The ratio is off.{code}gives:" + fenced("0.575"), "issue.md").header.symptom is None


@pytest.mark.parametrize("words", ["It throws assertionerror in codegen.", "It raises an assertion error."])
def test_an_error_that_is_named_in_small_letters_is_the_symptom(take, words):
    assert take(words + fenced("torch.f(1)"), "issue.md").header.symptom == Symptom("exception", "AssertionError")


@pytest.mark.parametrize(("last", "text"), [("print(rate(sgd))", "0.5625"), ("print(layer(x).item())", None)])
def test_a_layer_that_only_gives_an_optimizer_its_parameters_leaves_nothing_to_chance(take, last, text):
    code = f"from os import *\nlayer = nn.Linear(1, 1)\nsgd = torch.optim.SGD(layer.parameters(), lr=1)\n{last}"
    symptom = take("Output is wrong:" + fenced(code) + fenced("0.5625"), "a.md").header.symptom
    assert (symptom and symptom.text) == text


def test_an_error_after_the_reporters_own_label_in_a_block_is_the_symptom(take):
    block = fenced("print(torch.f([1.5]))\n\nResult of the run: TypeError: f() takes a tuple of ints, not list")
    assert take("Odd:" + block, "issue.md").header.symptom.text == "TypeError: f() takes a tuple of ints, not list"


WORKING = "This code works:" + fenced("x = torch.eye(3).to_sparse()\nprint('hi')\nprint(x.sum())")


@pytest.mark.parametrize(
    "edit",
    [
        "but modifying" + fenced("x = torch.eye(3).to_sparse()") + "to" + fenced("x = torch.eye(3).to_csr()") + "gives",
        "If I replace `to_sparse` with `to_csr`, I get:",
    ],
)
def test_the_edit_that_breaks_working_code_is_made(take, edit):
    repro = take(WORKING + fenced("hi\ntensor(3.)") + edit + fenced("hi\ntensor(7.)"), "issue.md")
    assert (repro.script.count("to_csr()"), "to_sparse" in repro.script) == (1, False)
    assert repro.header.symptom.text == "tensor(7.)"
    assert any(change.startswith("Changed ") for change in repro.changes)


@pytest.mark.parametrize(
    "message",
    [
        "'Tracer' object has no attribute 'graph'",
        "\"cumsum_cpu\" not implemented for 'Half'",
        "INTERNAL ASSERT FAILED",
        "f() got an unexpected keyword argument 'out'",
    ],
)
def test_a_message_that_no_person_would_write_needs_no_class_and_no_quotes(take, message):
    repro = take(f"# f: {message}\n" + fenced("torch.f(1)"), "issue.md")
    assert repro.header.symptom == Symptom("exception", message)


def test_ipythons_heading_names_the_error_in_a_string_too(take):
    pasted = "StopIteration      Traceback (most recent call last)\n<ipython-input-5> in <module>()"
    repro = take("It breaks." + fenced(f'torch.f(1)\n"""\n{pasted}\n"""'), "issue.md")
    assert repro.header.symptom == Symptom("exception", "StopIteration")


def test_a_message_under_its_class_is_read_without_a_fence_too(take):
    pasted = 'Traceback (most recent call last):\n  File "a.py", line 3, in f\nRuntimeError: \nno such method here:\n'
    repro = take(fenced("torch.f(1)") + pasted, "issue.md")
    assert repro.header.symptom == Symptom("exception", "RuntimeError: no such method here")


def test_a_sentence_may_give_an_exception_as_the_expected_behaviour(take):
    text = fenced(">>> torch.f(-1)\ntensor([0, 0])") + "The expected behaviour is an exception, as -1 is no size."
    assert take(text, "issue.md").header.symptom == Symptom("no error")


@pytest.mark.parametrize(
    "wish",
    ["I suggest that torch.f also throw `ValueError: too low`.", "It would be better to raise a ValueError too."],
)
def test_an_error_that_is_proposed_is_a_missing_one(take, wish):
    words = f"It runs, unlike torch.g, which throws `ValueError: too low`. {wish}"
    assert take(fenced("torch.f(0)") + words, "issue.md").header.symptom == Symptom("no error", "ValueError")


def test_a_division_by_zero_error_is_pythons(take):
    symptom = take(fenced("torch.f(0)") + "Then a division by zero error occurs.", "issue.md").header.symptom
    assert symptom == Symptom("exception", "ZeroDivisionError")


@pytest.mark.parametrize("context", ["", "      1 import torch\n"])
def test_ipythons_traceback_may_begin_in_a_frame(take, context):
    pasted = f"{context}----> 2 torch.f(1)\n      3 # more\n\nRuntimeError: no such method"
    repro = take("It fails." + fenced("import torch\ntorch.f(1)") + fenced(pasted), "issue.md")
    assert (repro.header.symptom.text, repro.script.count("torch.f")) == ("RuntimeError: no such method", 1)


def test_a_warning_over_a_traceback_that_is_cut_short_is_not_the_error(take):
    pasted = 'a.py:2: UserWarning: no such node\nTraceback (most recent call last):\n  File "a.py", line 2, in <module>'
    text = "It raises an assertion error." + fenced("torch.f(1)") + "Error:" + fenced(pasted)
    assert take(text, "issue.md").header.symptom == Symptom("exception", "AssertionError")


def test_a_quoted_message_may_come_before_the_word_error(take):
    text = '# f causes "index 3 is out of range" error\n' + fenced("torch.f(1)")
    assert take(text, "issue.md").header.symptom == Symptom("exception", "index 3 is out of range")


def test_the_line_of_code_over_a_pasted_error_is_not_the_scripts(take):
    text = "It fails." + fenced("import torch\nA = torch.f(1)") + fenced(" Q = torch.g(A)\nRuntimeError: A is too wide")
    repro = take(text, "issue.md")
    assert ("torch.g" in repro.script, repro.header.symptom.text) == (False, "RuntimeError: A is too wide")


@pytest.mark.parametrize(
    "design", ["If this is not possible, a ValueError is raised.", "At 0 it raises ValueError, which is fine."]
)
def test_an_error_that_is_told_as_the_design_is_not_the_symptom(take, design):
    repro = take(f"{design} Here it is odd:" + fenced("print(torch.f(1))\n# tensor(nan)"), "issue.md")
    assert repro.header.symptom == Symptom("output", "tensor(nan)")


def test_a_warning_that_other_inputs_do_not_get_is_no_missing_error(take):
    text = fenced("torch.f(1)") + fenced("UserWarning: it was resized") + "With one batch, the warning is not raised."
    assert take(text, "issue.md").header.symptom.kind == "warning"


def test_an_error_stays_the_symptom_where_either_outcome_would_do(take):
    session = fenced(">>> torch.f(1)\ntensor(1)\n>>> torch.f(2)\nRuntimeError: too few dimensions")
    wish = "## Expected behavior\nIt should either also throw an error for the first, or not throw an error at all"
    assert take(session + wish, "issue.md").header.symptom.text == "RuntimeError: too few dimensions"


@pytest.mark.parametrize(("title", "kind"), [("f returns a float", "output"), ("f fails or returns", "exception")])
def test_an_error_on_the_way_to_the_value_that_the_title_tells_of_is_left_out(take, title, kind):
    first = fenced("torch.f(1)  # Error") + "> RuntimeError: it must be complex\n\nSo:"
    assert take(f"# {title}\n{first}" + fenced("torch.f(1j)\n# tensor(4.)"), "issue.md").header.symptom.kind == kind


def test_the_symptom_of_an_error_in_torchscript_is_its_cause(take):
    opening = "RuntimeError: The following operation failed in the TorchScript interpreter."
    pasted = traceback("a.py", "    f()", opening, "Traceback of TorchScript (most recent call last):", "KeyError: 3")
    assert take(fenced("torch.jit.f()") + pasted, "issue.md").header.symptom.text == "KeyError: 3"


def test_a_title_may_be_an_error_as_pycharm_shows_it(take):
    repro = take("# {TypeError}f(): it must be a tuple\n\nSee:" + fenced("torch.f(1)"), "issue.md")
    assert repro.header.symptom == Symptom("exception", "TypeError: f(): it must be a tuple")


def test_a_session_stops_at_an_error_where_the_title_says_that_something_is_not_implemented(take):
    session = fenced(">>> torch.f(1)\nRuntimeError: no kernel for that\n>>> torch.f(2)")
    assert take(f"# f is not implemented for integers\n{session}", "issue.md").header.symptom.kind == "exception"


def test_the_title_gives_the_words_that_a_cut_traceback_lacks(take):
    words = '# INTERNAL ASSERT FAILED in f\n\nIt is an INTERNAL ASSERT FAILED that says "please report a bug".'
    repro = take(words + fenced("torch.f(1)") + fenced("RuntimeError    Traceback (most recent call last)"), "issue.md")
    assert repro.header.symptom == Symptom("exception", "RuntimeError: INTERNAL ASSERT FAILED")


def test_an_error_in_quotes_ends_where_they_do(take):
    title = '# "TypeError: "f" takes no axis" when I run the demo of "nn.F"\n\nSee:'
    assert take(title + fenced("torch.f(1)"), "issue.md").header.symptom.text == 'TypeError: "f" takes no axis'


def test_a_block_of_text_is_no_pasted_output_beside_which_it_fails_would_tell_of_no_error(take):
    text = "It fails.\n```python\nprint(torch.f(1))\n```\n## Environment\n```text\n=== Software ===\n```"
    assert take(text, "issue.md").topic is None


def test_a_report_about_type_checkers_at_large_is_refused(take):
    with pytest.raises(UsageError, match="what a type checker says"):
        take("# Lists are not iterable to type checkers\n\nSee:" + fenced("list(nn.ModuleList())"), "issue.md")


def test_a_report_on_the_demo_of_a_function_is_about_the_documentation(take):
    assert take("# It raises when I run the demo of nn.F\n\nSee:" + fenced("torch.f(1)"), "issue.md").about_docs
    assert not take("# It raises in my demo\n\nSee:" + fenced("torch.f(1)"), "issue.md").about_docs


@pytest.mark.parametrize(
    ("title", "is_about_wording"),
    [
        ("The error messages of torch.f are formatted incorrectly", True),
        ("torch.f gives a cryptic IndexError for an empty list", True),
        ("Typo in the error message of torch.f", True),
        ("torch.f raises an error for an empty list", False),
        ("Confusing results of torch.f, with no error", False),
    ],
)
def test_a_report_about_what_an_error_says(take, title, is_about_wording):
    assert take(f"# {title}\n" + fenced("torch.f(1)"), "issue.md").about_wording == is_about_wording


def test_an_error_whose_wording_is_the_complaint_is_no_contrast(take):
    session = ">>> torch.f(1)\nRuntimeError: bad slice of one\n>>> torch.f(1, 2)\ntensor(3)"
    report = "# torch.f gives a misleading error\n\nIt never says what is wrong:" + fenced(session)
    assert take(report, "issue.md").header.symptom == Symptom("exception", "RuntimeError: bad slice of one")


def test_a_wish_that_it_should_raise_is_for_what_the_title_names(take):
    report = (
        "# `torch.f` gives garbage for an empty list\n"
        + fenced(">>> torch.f([])\ntensor(-5.9e-18)")
        + "I think it should raise an error, like this one:"
        + fenced(">>> torch.g([])\nRuntimeError: it is empty")
    )
    repro = take(report, "issue.md")
    assert repro.header.symptom.kind == "no error"
    assert "torch.g" not in repro.script


def test_a_step_whose_comment_calls_its_error_expected_is_left_out(take):
    steps = "1. `torch.f()` # ends in the expected `KeyError`\n2. `torch.f(1)` # gives `TypeError: too many for f`\n"
    repro = take(f"## To Reproduce\n\n{steps}", "issue.md")
    assert repro.header.symptom == Symptom("exception", "TypeError: too many for f")
    assert "torch.f()" not in repro.script


def test_a_message_under_its_class_outside_a_block(take):
    report = "It fails.\n\nRuntimeError: \nUnknown kind of thing here\n" + fenced("torch.f(1)")
    assert take(report, "issue.md").header.symptom.text == "RuntimeError: Unknown kind of thing here"


def test_an_error_from_omitting_something_is_not_the_scripts(take):
    report = "Odd:" + fenced("print(torch.f(1, 2))") + fenced("tensor(0.)")
    report += "I don't need the 2, but when I omit it, I get `TypeError: f() lacks an argument`."
    assert take(report, "issue.md").header.symptom == Symptom("output", "tensor(0.)")


def test_a_kernel_that_is_made_to_crash(take):
    assert take(fenced("torch.f(1)") + "This causes the kernel to die.", "issue.md").header.symptom.kind == "crash"


def test_a_release_in_backticks_after_the_word_version(take):
    report = fenced("torch.f(1)") + "It is reproducible with the nightly version `2.7.0.dev20250208+cpu`."
    assert take(report, "issue.md").header.bad == "2.7.0.dev20250208"


def test_an_error_under_the_printed_value_is_a_contrast_to_the_call_that_should_raise(take):
    report = "Odd:" + fenced("size = torch.f(-1)\nprint(size)\nother = torch.g(-1)")
    report += "Result is" + fenced("torch.Size([-1])\nRuntimeError: a size is negative") + "`torch.f` should raise."
    repro = take(report, "issue.md")
    assert (repro.header.symptom.kind, "torch.g" in repro.script) == ("no error", False)


def test_a_report_on_type_hints_that_names_its_checker_later_is_refused(take):
    report = "# The type hints of f are too strict\n\nThis is from a guide:" + fenced("torch.f(1)") + "mypy objects."
    with pytest.raises(UsageError, match="what mypy says"):
        take(report, "issue.md")


@pytest.mark.parametrize(
    ("opening", "faults_docs"),
    [
        ("# About f\n\n## 📚 Documentation\n", True),
        ("# torch.f has a wrong formula\n", True),
        ("# [docs] f lacks an argument\n", True),
        ("# f does not do what the docs say\n", False),
    ],
)
def test_a_report_whose_bug_is_in_the_documentation(take, opening, faults_docs):
    repro = take(opening + fenced("torch.f(1)"), "issue.md")
    assert (repro.about_docs, repro.faults_docs) == (True, faults_docs)


def test_the_error_of_another_framework_is_a_contrast(take):
    report = "# torch.f is missing a check\n" + fenced("torch.f(0)") + "MindSpore throws this:"
    assert take(report + fenced("ValueError: it must be positive"), "issue.md").header.symptom.kind == "no error"


def test_a_handlers_label_with_no_space_is_no_part_of_the_message(take):
    code = "try:\n    torch.f(1)\nexcept Exception as e:\n    print('Error:' + str(e))"
    report = "It fails:" + fenced(code) + "Log:" + fenced("Error:Could not run that operator here")
    assert take(report, "issue.md").header.symptom.text == "Could not run that operator here"


def test_a_title_that_bad_input_can_succeed_is_of_a_missing_error(take):
    code = fenced("torch.f(torch.ones(1), -1)")
    assert take(f"# torch.f can succeed with a negative size{code}", "issue.md").header.symptom.kind == "no error"


@pytest.mark.parametrize("wish", ["should give an error message", "should return an error"])
def test_a_wish_for_an_error_message_is_no_complaint_of_its_wording(take, wish):
    repro = take(f"For such a matrix the call {wish}." + fenced("torch.f(torch.zeros(2, 2))"), "issue.md")
    assert repro.header.symptom.kind == "no error"


def test_the_entry_that_a_session_shows_to_raise_is_the_failing_code(take):
    session = ">>> torch.f(1)\n2\n>>> torch.f(0)  # not this\nValueError: no such size"
    assert take("Odd:" + fenced(session), "issue.md").failing_code == "torch.f(0)"


def test_an_error_in_bold_ends_before_its_marks(take):
    repro = take("I get this: **ValueError: no such size**" + fenced("torch.f(0)"), "issue.md")
    assert repro.header.symptom == Symptom("exception", "ValueError: no such size")


def test_a_message_without_its_class_is_the_symptom_of_a_report_on_its_clarity(take):
    message = "fold() sizes do not agree with remapped shapes [3, 2]->[2]"
    body = fenced("torch.fold(torch.ones(3, 2))") + "gives" + fenced(message)
    assert take(f"# Clarity of the error from fold\n{body}", "issue.md").header.symptom.text == message
    assert take(f"# A question on fold\n{body}", "issue.md").header.symptom is None


def test_the_complaint_of_a_macs_allocator_is_a_crash(take):
    pasted = fenced("Python(71,0x10ab) malloc: Incorrect checksum for freed object 0x7f00")
    assert take("I see" + pasted + "from" + fenced("torch.f(1)"), "issue.md").header.symptom.kind == "crash"


def test_a_title_that_says_a_message_does_not_match_is_about_its_wording(take):
    assert take("# f: the error message does not match\n" + fenced("torch.f(1)"), "issue.md").about_wording


@pytest.mark.parametrize(
    "frame",
    [
        "<ipython-input-3-28ec5aecf51c> in f(x)",
        "/tmp/ipykernel_7/81.py in f(x)",
        "Cell In[3], line 2, in f(x)",
        "Input In [3], in f(x)",
        "File ~/work/a.py:2, in f(x)",
    ],
)
def test_a_frame_of_ipythons_ends_the_code_though_the_traceback_has_lost_its_head(take, frame):
    code = "import torch\ndef f(x):\n    assert x\ntorch.trace(f)"
    pasted = f"{frame}\n      1 def f(x):\n----> 2     assert x\n...\nTraceError: no control flow"
    repro = take("It fails:" + fenced(f"{code}\n\n{pasted}"), "issue.md")
    assert (repro.script.strip(), repro.header.symptom) == (code, Symptom("exception", "TraceError: no control flow"))


@pytest.mark.parametrize("wish", ["should most likely error", "should at least raise", "should probably fail"])
def test_a_hedged_wish_for_an_error_is_one(take, wish):
    assert take("Odd:" + fenced("torch.f(9)") + f"It {wish} here.", "issue.md").header.symptom == Symptom("no error")


def test_a_note_of_a_value_is_not_the_symptom_beside_a_traceback_that_breaks_off(take):
    code = fenced("x = torch.ones(2)\n\n# its stride is 1\nprint(x.stride())\ntorch.f(x)")
    pasted = 'Traceback (most recent call last):\n  File "a.py", line 5, in <module>\n    torch.f(x)'
    repro = take(f"# f failed: AssertionError: expected size 3{code}{pasted}", "issue.md")
    assert repro.header.symptom == Symptom("exception", "AssertionError: expected size 3")


@pytest.mark.parametrize("opening", ["Short of that,", "Failing that,", "Alternatively,"])
def test_an_error_that_is_only_the_second_best_is_not_the_symptom(take, opening):
    words = f"## Expected behavior\nIt works.\n\n{opening} it would be nice to get an error when saving."
    assert take("Odd:" + fenced("torch.f(9)") + words, "issue.md").header.symptom is None


def test_an_error_that_is_quoted_beside_an_internal_assert_is_the_one_wanted(take):
    pasted = fenced("torch.f(0)\n# RuntimeError: x INTERNAL ASSERT FAILED at a.h")
    repro = take(f"Odd:{pasted}Other sizes raise `RuntimeError: no such size`", "issue.md")
    assert repro.header.symptom.expected == "RuntimeError: no such size"


def test_the_error_of_other_frameworks_is_the_contrast(take):
    others = "Other frameworks throw the following exception:" + fenced("RuntimeError: the size is not valid")
    text = "# f does not check its size\n" + fenced("torch.f(0)") + others
    assert take(text, "issue.md").header.symptom == Symptom("no error")


@pytest.mark.parametrize("words", ["incorrectly describes the type", "doesn't name the type", "mentions a tuple"])
def test_a_title_that_says_what_a_message_does_is_about_its_wording(take, words):
    assert take(f"# f's error message {words}\n" + fenced("torch.f('a')"), "issue.md").about_wording


@pytest.mark.parametrize(
    ("code", "symptom"),
    [
        ("-1073741676 (0xC0000094)", Symptom("crash", "Floating point exception")),
        ("-1073741819 (0xC0000005)", Symptom("crash", "Segmentation fault")),
        ("134", Symptom("crash", "Crash")),
        ("1", None),
    ],
)
def test_an_editors_exit_code_may_tell_of_a_crash(take, code, symptom):
    text = "Odd:" + fenced(f"torch.f(0)\nProcess finished with exit code {code}")
    assert take(text, "issue.md").header.symptom == symptom


def test_a_crash_is_claimed_though_the_clause_before_it_denies_something(take):
    text = "It doesn't check for 0 and crashes with core dump." + fenced("torch.f(0)")
    assert take(text, "issue.md").header.symptom.kind == "crash"


@pytest.mark.parametrize("says", ["works against the error message", "is possible, contrary to that error message"])
def test_a_call_that_defies_an_error_message_lacks_that_error(take, says):
    refused = fenced("import torch\ntorch.frob(torch.ones(1))  # Error") + "\n> TypeError: frob() takes no tensor\n"
    taken = fenced("import torch\ntorch.frob(torch.ones(()))")
    repro = take(f"# A scalar {says}\n\nA vector gets this:{refused}\nBut a scalar {says}:{taken}", "issue.md")
    assert repro.header.symptom.kind == "no error"
    assert "ones(())" in repro.script
    assert "ones(1)" not in repro.script


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("The following code should not work:", "no error"),
        ("frob tolerates a wrong size here:", "no error"),
        ("These two should not work differently:", None),
    ],
)
def test_code_that_should_not_work_lacks_an_error(take, words, kind):
    symptom = take(words + fenced("torch.frob(-1)"), "issue.md").header.symptom
    assert (symptom and symptom.kind) == kind


def test_a_title_may_call_the_text_of_an_exception_inaccurate(take):
    assert take(
        "# The exception information of frob is not accurate\n" + fenced("torch.frob()"), "issue.md"
    ).about_wording


@pytest.mark.parametrize(
    ("title", "error"),
    [
        ("KeyError: Failed to find it in torch.f with torch.compile", "KeyError: Failed to find it"),
        ("TypeError: no dtype in torch.f", "TypeError: no dtype in torch.f"),
        ("f internal asserts on a view", "INTERNAL ASSERT FAILED"),
        ("Process gets killed by torch.f", "out of memory"),
        ("f hangs, or ends in an Out-of-Memory error", "out of memory"),
        ("torch.f - Tried to allocate 7.5 GiB", "Tried to allocate 7.5 GiB"),
    ],
)
def test_the_error_in_a_title(take, title, error):
    assert take(f"# {title}\n" + fenced("torch.f(1)"), "issue.md").header.symptom.text == error


def test_a_leak_that_ends_out_of_memory_is_measured(take):
    repro = take("# A memory leak in f leads to OOM\n" + fenced("torch.f(1)"), "issue.md")
    assert (repro.header.symptom, repro.topic) == (None, "memory")


def test_a_condition_under_the_title_of_an_internal_assert_is_that_assert(take):
    report = "# An internal assert in f\n" + fenced("torch.f(1)\n# RuntimeError: r.layout() == kStrided")
    assert take(report, "issue.md").header.symptom.text.endswith("kStrided INTERNAL ASSERT FAILED")


@pytest.mark.parametrize(("function", "step"), [("forward", "layer"), ("__init__", "")])
def test_a_script_that_only_makes_a_layer_lacks_the_step_unless_making_it_fails(take, function, step):
    trace = f'Traceback (most recent call last):\n  File "a.py", line 3, in {function}\nKeyError: 1'
    assert take("Odd:" + fenced("layer = torch.nn.Linear(1, 1)") + fenced(trace), "issue.md").missing_step == step
