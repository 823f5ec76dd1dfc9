"""Ways of writing a report that are easy to misread."""

import pytest

from harness.errors import UsageError
from harness.repro.traits import traits_of
from harness.values.repro import Symptom


def fenced(code):
    return f"\n```\n{code}\n```\n"


def test_a_warning_that_is_raised_is_not_an_error_that_is_missing(take):
    text = "The two raise a warning, and the third does not raise this warning." + fenced("torch.f(1)")
    assert take(text + fenced("UserWarning: the output was resized"), "issue.md").header.symptom.kind == "warning"


def test_an_error_that_only_one_form_gives_is_the_contrast(take):
    text = "It only raises for a size.\nThis causes an error:" + fenced("torch.f(-1, (2,))\n# RuntimeError: bad scale")
    repro = take(text + "while this causes no error:" + fenced("torch.f(torch.tensor(-1))"), "issue.md")
    assert repro.header.symptom == Symptom("no error")
    assert "(2,)" not in repro.script


def test_a_block_labelled_as_output_is_never_code(take):
    code = fenced("word = 'tea'\nprint(word)\nprint(torch.f(word))")
    output = fenced("tea\n4")
    assert take(f"The length is wrong.{code}Output:{output}", "issue.md").header.symptom.text == "4"


def test_bare_expressions_print_where_nothing_else_could_show_the_bug(take):
    assert (
        "displayhook(torch.f(x))" in take("Odd:" + fenced("x = torch.ones(1)\ntorch.f(x)  # zeros!"), "issue.md").script
    )


def test_the_templates_example_is_not_a_release(take):
    assert take("Odd:" + fenced("torch.f()") + " - PyTorch Version (e.g., 1.0): master", "issue.md").header.bad is None


def test_an_undefined_name_is_refused_unless_the_reported_error_may_come_first(take):
    code = fenced("torch.optim.new.Schedule(optimizer)")
    with pytest.raises(UsageError, match="not defined"):
        take(f"Odd:{code}", "issue.md")
    repro = take(code + fenced("AttributeError: module 'torch.optim' has no attribute 'new'"), "issue.md")
    assert any("'optimizer', which is not defined" in change for change in repro.changes)


def test_a_folder_that_a_reports_code_saves_into_is_made(take):
    assert take("Odd:" + fenced("torch.save(1, './out/x.pt')"), "issue.md").files == {"out/": b""}
    assert take("import torch\ntorch.save(1, './out/x.pt')").files == {}


def test_a_message_that_the_prose_quotes_is_the_symptom(take):
    repro = take("Compiling raises `Unknown builtin op: aten::f` error." + fenced("torch.jit.script(len)"), "issue.md")
    assert repro.header.symptom == Symptom("exception", "Unknown builtin op: aten::f")


def test_steady_lines_before_a_chance_value_are_not_the_symptom(take):
    session = ">>> x = torch.randn(9).log()\n>>> x.max()\ntensor(nan)\n>>> torch.f(x)\ntensor(4.1e+30)"
    assert take("The last is wrong." + fenced(session), "issue.md").header.symptom is None


def test_a_test_method_without_its_class_is_run(take):
    repro = take("Fails:" + fenced("    def test_sum(self):\n        self.assertEqual(1 + 1, 3)"), "issue.md")
    with pytest.raises(AssertionError, match="2 != 3"):
        exec(repro.script, {})


def test_a_function_that_nothing_calls_is_refused(take):
    with pytest.raises(UsageError, match=r"defines step\(\) and never calls it"):
        take("This is slow:" + fenced("def step(self, x):\n    return torch.f(self.model(x))"), "issue.md")


def test_values_after_a_line_that_is_said_to_raise_are_not_the_symptom(take):
    code = "print(torch.f(1))  # error: it tries to broadcast\nprint(torch.f(2))  # True"
    assert take("Inconsistent:" + fenced(code), "issue.md").header.symptom is None


@pytest.mark.parametrize("field", ["PyTorch: - Version 1.6", "PyTorch version `1.6.0`", "torch_version: 1.6"])
def test_the_release_is_read_from_a_field_however_it_is_punctuated(take, field):
    assert take("Odd:" + fenced("torch.f()") + field, "issue.md").header.bad == "1.6.0"


def test_code_in_running_text_is_run_if_there_is_no_other_and_a_mention_is_not(take):
    text = "`torch.frob()` and `torch.frob(...)` take `n`, as in `torch.frob(n)`.\nWith `x = torch.ones(2)`, "
    repro = take(text + "`torch.frob(x, -1)` raises IndexError.", "issue.md")
    assert repro.script.split("\n")[1] == "x = torch.ones(2); displayhook(torch.frob(x, -1))"
    assert repro.script.count("frob") == 1 and repro.header.symptom == Symptom("exception", "IndexError")
    assert "Took the code out of the text at line 2." in repro.changes


def test_code_on_a_line_of_its_own_is_found_after_a_pasted_warning(take):
    text = fenced("a.py:5: UserWarning: it is odd\n  return f()") + "\n## To Reproduce\n\n`torch.frob()`\n"
    assert "torch.frob()" in take("A needless warning:" + text, "issue.md").script


def test_text_that_only_names_functions_has_no_code(take):
    with pytest.raises(UsageError, match="no Python code"):
        take("I think that `torch.frob()` is wrong, unlike `len('ab')`.", "issue.md")


def test_a_command_that_only_imports_is_the_repro_and_labelled_source_is_not(take):
    source = fenced("# torch/frob.py, line 7\nclass Frob(Base):") + fenced("size: Size[int] = None")
    repro = take("It can't be imported." + source + fenced('python -c "from torch.frob import Frob"'), "issue.md")
    assert repro.script.strip() == "from torch.frob import Frob"


def test_lines_cut_from_one_of_torchs_tests_get_its_test_case(take):
    repro = take("Odd:" + fenced("x = torch.ones(2)\nself.assertEqual(x, x.frob())"), "issue.md")
    assert "common_utils import TestCase" in repro.script and repro.dependencies == ("expecttest",)
    with pytest.raises(UsageError, match="'self' is not defined"):
        take("Odd:" + fenced("import torch\nself.assertEqual(self.size, 2)"), "issue.md")


def test_comments_over_a_print_say_what_it_prints(take):
    code = "x = torch.ones(1)\n\n# prints tensor([3.])\n# should be tensor([2.])\nprint(x.frob())"
    assert take("Odd:" + fenced(code), "issue.md").header.symptom == Symptom("output", "tensor([3.])", "tensor([2.])")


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
    ("title", "code"),
    [
        ("frob is wrong with no graph break", "torch.compile(abs)(1)"),
        ("frob causes a graph break", "print(torch._dynamo.explain(torch.compile(abs))(1))"),
        ("frob causes a graph break", "torch.compile(abs, **{})(1)"),
    ],
)
def test_a_script_is_left_alone_where_a_break_is_not_the_bug_or_shows_in_another_way(take, title, code):
    assert "fullgraph" not in take(f"# {title}\n\nSee:" + fenced(code), "issue.md").script


@pytest.mark.parametrize("printing", ['print("Correct result:", x)', 'print(f"Correct result: {x}")'])
def test_a_comment_that_repeats_the_scripts_own_label_is_output_and_not_what_is_expected(take, printing):
    code = f"x = torch.ones(())\n{printing}\n# Correct result: tensor(6.)"
    assert take("Odd:" + fenced(code), "issue.md").header.symptom == Symptom("output", "tensor(6.)")
    unlabelled = code.replace(printing, "print(x)")
    assert take("Odd:" + fenced(unlabelled), "issue.md").header.symptom == Symptom("output", "", "tensor(6.)")


@pytest.mark.parametrize("quotes", ["'''", '"""'])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_string_after_a_statement_is_read_as_a_comment(take, quotes, gap):
    def symptom(result):
        code = f"print(torch.f(1))\n{quotes}{gap}{result}{gap}{quotes}"
        return take("This is wrong:" + fenced(code), "issue.md").header.symptom

    assert symptom("tensor([3., 4.])") == Symptom("output", "tensor([3., 4.])")
    assert symptom("IndexError: no such axis") == Symptom("exception", "IndexError: no such axis")


def test_a_docstring_is_not_a_result(take):
    code = 'def f():\n    """\n    ValueError: if there is no axis\n    """\nprint(f())'
    assert take("Odd:" + fenced(code), "issue.md").header.symptom is None


@pytest.mark.parametrize(
    "edit",
    ["2. If I change the dtype, it raises:", "Also, when you remove the cast, it fails:", "Replacing f by g gives:"],
)
def test_what_an_edit_of_the_script_gives_is_not_the_symptom_if_the_script_has_its_own(take, edit):
    script = "The sum is off." + fenced("print(torch.f(1))")
    variation = f"\n{edit}" + fenced(
        "raise Failed(e) from e\ntorch.exc.Failed: it raised:\nRuntimeError: no such dtype"
    )
    assert take(script + fenced("tensor(5.)") + variation, "issue.md").header.symptom == Symptom("output", "tensor(5.)")
    assert take(script + variation, "issue.md").header.symptom.kind == "exception"


@pytest.mark.parametrize(("base", "symptom"), [("Module", Symptom("output", "tensor(0.5)")), ("LSTM", None)])
def test_a_class_of_the_script_is_random_by_what_it_is_and_not_by_its_name(take, base, symptom):
    code = fenced(f"class LSTMThing(torch.nn.{base}): pass\nprint(LSTMThing()(1))")
    assert take("This is wrong:" + code + fenced("tensor(0.5)"), "issue.md").header.symptom == symptom


def patch_of(path):
    return (
        f"--- a/{path}\n+++ b/{path}\n@@ -1,2 +1,3 @@\n import os\n+import math\n"
        "@@ -40,3 +41,6 @@ class Old:\n         old()\n-        gone()\n"
        "+    def test_root(self):\n+        print(math.sqrt(49))\n+\n     def test_old(self):"
    )


@pytest.mark.parametrize("label", ["", "diff"])
def test_a_patch_that_adds_a_test_gives_that_test(take, label):
    repro = take(f"This fails:\n```{label}\n{patch_of('test/test_x.py')}\n```\n", "issue.md")
    assert "import math" in repro.script
    assert "print(math.sqrt(49))" in repro.script
    assert not any(word in repro.script for word in ("old()", "gone()", "test_old"))
    assert "Took the lines that the patch at line 3 adds." in repro.changes


def test_a_patch_that_changes_torch_too_is_not_a_repro(take):
    text = f"This fails:\n```diff\n{patch_of('test/test_x.py')}\n{patch_of('torch/x.py')}\n```\n"
    with pytest.raises(UsageError):
        take(text, "issue.md")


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


def test_a_few_values_among_other_output_are_not_taken_for_what_is_wrong(take):
    code = fenced("print(torch.ones(1))\nprint(torch.net())")
    one, many = (fenced("tensor([1.])" + "\n(a): Proxy()" * count) for count in (1, 2))
    assert take(code + one, "issue.md").header.symptom == Symptom("output", "tensor([1.])")
    assert take(code + many, "issue.md").header.symptom is None


def test_the_reporters_python_is_read_from_a_traceback_unless_it_is_stated(take):
    trace = 'Traceback (most recent call last):\n  File "/lib/python3.6/site-packages/torch/a.py", line 3\nKeyError: 1'
    text = fenced("torch.f(1)") + fenced(trace)
    assert take(text, "issue.md").header.seen_with == {"python": "3.6"}
    assert take(text + "\nPython version: 3.8\n", "issue.md").header.seen_with == {"python": "3.8"}


def test_a_typo_in_a_function_that_is_only_handed_over_does_not_hide_the_reported_error(take):
    function, error = "def f(x):\n    return Pair(x)\n", fenced("RuntimeError: can't parse the type")
    assert "torch.signature(f)" in take(fenced(function + "torch.signature(f)") + error, "issue.md").script
    with pytest.raises(UsageError, match="'Pair' is not defined"):
        take(fenced(function + "torch.signature(f(1))") + error, "issue.md")


def test_where_torch_is_imported_for_the_reporter_so_are_its_parts_that_old_releases_do_not_load(take):
    assert "import torch.fx" in take(fenced("torch.fx.symbolic_trace(abs)"), "issue.md").script
    assert "import torch.fx" not in take(fenced("import torch\ntorch.fx.symbolic_trace(abs)"), "issue.md").script


def test_a_call_of_collect_env_is_not_run(take):
    repro = take(fenced("import torch.utils.collect_env\ntorch.utils.collect_env.main()\ntorch.f(1)"), "issue.md")
    assert "main()" not in repro.script
    assert "Left out line 4: it only describes the machine." in repro.changes


@pytest.mark.parametrize("magic", ["%%timeit -n 2 -r 7", "%%timeit -q", "%%timeit"])
def test_a_cell_timers_options_are_not_code(take, magic):
    assert take(fenced(f"{magic}\ntorch.f(1)"), "issue.md").script.strip().endswith("torch.f(1)")


def test_a_short_undefined_name_that_is_used_as_torch_is_torch(take):
    assert "import torch as T" in take(fenced("T.f(T.randn(2))"), "issue.md").script
    for unclear in ("T.zeros(2)", "torhc.randn(2)"):
        with pytest.raises(UsageError, match="is not defined"):
            take(fenced(unclear), "issue.md")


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


def test_a_report_that_only_defines_a_class_is_refused(take):
    with pytest.raises(UsageError, match=r"defines Net\(\) and never calls it"):
        take("It breaks:" + fenced("class Net(torch.nn.Module):\n    pass"), "issue.md")


def test_a_lone_function_beside_a_torchscript_error_is_scripted(take):
    code = fenced("def f():\n    return {}")
    pasted = "RuntimeError: the type is not known\n    return {}\n           ~~ <--- HERE"
    assert take(code + fenced(pasted), "issue.md").script.endswith("torch.jit.script(f)\n")
    assert take(code + fenced(pasted.split("\n")[0]), "issue.md").script.endswith("\nf()\n")


@pytest.mark.parametrize(("label", "comment"), [("In `sizes.py`:", ""), ("", "# sizes.py\n")])
def test_a_block_that_another_imports_is_a_file(take, execute, label, comment):
    module = label + fenced(f"{comment}def where():\n    return __name__")
    repro = take(f"{module}main.py:" + fenced("import sizes\nprint(sizes.where())"), "issue.md")
    assert execute(repro).stdout == "sizes\n"
    assert any("as sizes.py" in change for change in repro.changes)


def test_a_block_never_takes_the_place_of_a_standard_module(take):
    assert take("random.py:" + fenced("x = 1") + fenced("import random\nrandom.seed(x)"), "issue.md").files == {}


def test_an_internal_assert_is_never_what_was_expected(take):
    error = 'RuntimeError: 0 INTERNAL ASSERT FAILED at "a.cpp":5, please report a bug to PyTorch.'
    repro = take(fenced("torch.f(1)") + "## Expected behavior\n" + fenced(error), "issue.md")
    assert repro.header.symptom == Symptom("exception", error)


def test_a_line_of_a_graph_is_not_a_value(take):
    graph = "graph(%x : int):\n  %1 : int = prim::Constant()\n    block0():\n      -> ()\n  return (%1)"
    assert take(fenced("print(torch.f().graph)") + "It gives" + fenced(graph), "issue.md").header.symptom is None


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


def test_a_stray_space_before_a_line_is_mended(take, execute):
    assert execute(take(fenced("def f():\n    return 3\n print(f())"), "issue.md")).stdout == "3\n"


@pytest.mark.parametrize(("line", "added"), [("torch.save(z)", True), ("torch.save(w)", False), ("torch.f(z)", False)])
def test_a_failing_line_that_is_only_in_the_traceback_is_run(take, line, added):
    pasted = f'Traceback (most recent call last):\n  File "a.py", line 7, in <module>\n    {line}\nKeyError: 1'
    assert (line in take(fenced("z = torch.f(1)") + fenced(pasted), "issue.md").script) == added
    assert (line in take(fenced("from os import *\nz = torch.f(1)") + fenced(pasted), "issue.md").script) == added
    assert line not in take(fenced("z = torch.f(1)") + "## Expected behavior" + fenced(pasted), "issue.md").script


def test_a_lone_module_in_a_report_on_torchscript_is_scripted(take):
    module = "class Net(nn.Module):\n    def {}(self, x):\n        pass"
    assert take("TorchScript fails:" + fenced(module.format("forward")), "issue.md").script.endswith("script(Net())\n")
    with pytest.raises(UsageError, match="never calls it"):
        take("TorchScript fails:" + fenced(module.format("__init__")), "issue.md")


def test_the_rarest_caught_error_is_counted_across_the_labels_of_a_block(take):
    code = fenced("try:\n    torch.f(1)\nexcept Exception as error:\n    print(error)")
    pasted = fenced("first:\nKeyError: the usual one\nsecond:\nKeyError: the usual one\nKeyError: the odd one")
    assert take(code + pasted, "issue.md").header.symptom.text == "KeyError: the odd one"


@pytest.mark.parametrize(("action", "kind"), [("always", "warning"), ("ignore", None)])
def test_a_script_that_turns_warnings_on_is_about_the_one_that_is_pasted(take, action, kind):
    text = fenced(f"warnings.simplefilter('{action}')\ntorch.f(1)") + fenced("UserWarning: this call is deprecated")
    symptom = take(f"{text}It began with the last change to that file.", "issue.md").header.symptom
    assert (symptom and symptom.kind) == kind


def test_no_folder_is_made_for_a_report_about_one_that_is_missing(take):
    text = "It dies if the directory does not exist:" + fenced("torch.save(1, 'out/x.pt')")
    assert take(text, "issue.md").files == {}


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


@pytest.mark.parametrize("words", ["Then, in a fresh Python interpreter:", "Restart the kernel, and run:"])
def test_blocks_for_two_interpreters_are_not_joined(take, words):
    with pytest.raises(UsageError, match="separate processes"):
        take("Save it:" + fenced("torch.save(1, 'a.pt')") + words + fenced("torch.load('a.pt')"), "issue.md")


@pytest.mark.parametrize(
    ("words", "is_run"), [("If one passes a view, it is lost:", True), ("This passes the test:", False)]
)
def test_passing_an_argument_is_not_passing_a_test(take, words, is_run):
    repro = take(words + fenced("torch.f(1)") + "And this:" + fenced("torch.g(2)"), "issue.md")
    assert ("torch.f(1)" in repro.script) == is_run


@pytest.mark.parametrize("words", ["Pyright gives the error `torch.f is not callable`", "PyCharm can't find torch.f"])
def test_what_a_checker_or_an_editor_says_is_no_symptom(take, words):
    with pytest.raises(UsageError, match="running it can't show"):
        take(words + fenced("torch.f(1)"), "issue.md")


def test_an_editor_may_be_only_where_the_script_was_run(take):
    repro = take("In PyCharm I get this:" + fenced("print(torch.f(1))") + fenced("tensor(3)"), "issue.md")
    assert repro.header.symptom == Symptom("output", "tensor(3)")


def test_code_and_its_result_may_each_follow_a_label(take):
    text = "## To Reproduce\nin: torch.ones(1) > 0.5\nout: tensor([False])\n## Expected behavior\nout: tensor([True])"
    assert take(text, "issue.md").header.symptom == Symptom("output", "tensor([False])", "tensor([True])")


def test_output_that_was_set_out_on_several_lines_is_still_output(take):
    text = fenced("print('compiled', torch.f(1))") + "Each is a pair:" + fenced("compiled [\n  (1, 2),\n  (1, 3)\n]")
    assert take(text, "issue.md").header.symptom == Symptom("output", "(1, 2),\n(1, 3)")


@pytest.mark.parametrize(
    ("words", "is_run"), [("With a larger one it is a race:", False), ("On the GPU:", True), ("This is wrong:", True)]
)
def test_a_second_script_for_a_gpu_is_run_only_if_it_is_set_against_the_first(take, words, is_run):
    first, second = (fenced(f"import torch\nprint(torch.f(device='{name}'))") for name in ("cpu", "cuda"))
    assert ("'cuda'" in take(f"See:{first}{words}{second}", "issue.md").script) == is_run


def test_a_number_printed_before_a_list_is_not_code(take):
    repro = take("See:" + fenced("print(64, torch.f(1))") + "On mine:" + fenced("64 [0, 3]"), "issue.md")
    assert repro.header.symptom == Symptom("output", "64 [0, 3]")


def test_rules_and_labels_that_the_script_prints_do_not_hide_its_values(take):
    code = fenced("print('-----')\nprint('seen', torch.seen)\nprint('count', torch.count)")
    assert take(f"See:{code}It shows:" + fenced("-----\nseen {}\ncount 1"), "issue.md").header.symptom.text == "count 1"


CUT_FROM_A_TEST = fenced("x = torch.ones(2, device=device)\nx.to(device).f()") + fenced("RuntimeError: f has no rank")
MACHINE = fenced("PyTorch version: 2.1.0\nIs CUDA available: True")


def test_an_undefined_device_is_the_cpu_where_no_other_is_named(take):
    repro = take("This fails:" + CUT_FROM_A_TEST + MACHINE, "issue.md")
    assert 'device = "cpu"' in repro.script
    assert repro.script.split("\n")[3] == "x.to(device).f()"
    assert any('device = "cpu"' in change for change in repro.changes)


@pytest.mark.parametrize(
    "text",
    [
        "This fails on my GPU:" + CUT_FROM_A_TEST,
        "This fails:" + CUT_FROM_A_TEST.replace("no rank", "no CUDA kernel"),
        "This fails:" + CUT_FROM_A_TEST.replace("x.to(device)", "device.index"),
        "Odd:" + fenced("print(torch.ones(2, device=device))"),
    ],
)
def test_an_undefined_device_is_not_guessed(take, text):
    with pytest.raises(UsageError, match="'device' is not defined"):
        take(text + MACHINE, "issue.md")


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


def test_what_a_self_naming_format_prints_is_output_and_not_code(take):
    code = fenced('total = torch.f()\nprint(f"{total=}")')
    repro = take(f"The sum is wrong.{code}We got this:" + fenced("total=tensor([0, 612])"), "issue.md")
    assert repro.header.symptom == Symptom("output", "total=tensor([0, 612])")


@pytest.mark.parametrize(("words", "python"), [("since Python 3.13", "3.13"), ("in Python 3.12 or Python 3.9", None)])
def test_the_only_python_that_a_report_names_is_the_reporters(take, words, python):
    assert take(f"It differs {words}." + fenced("torch.f()"), "issue.md").header.seen_with.get("python") == python


def traceback(file, *lines):
    return fenced("\n".join(["Traceback (most recent call last):", f'  File "{file}", line 9, in f', *lines]))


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


def test_what_is_compiled_last_is_called_or_else_rules_nothing_out(take):
    def script(variable):
        code = f"def f(x, scale=2):\n    return x\n{variable} = torch.ones(2)\ng = torch.compile(f)"
        return take(fenced(code) + fenced("KeyError: 'x'"), "issue.md").script

    assert script("x").endswith("\ng(x)\n")
    assert traits_of(script("x")).idle == ""
    assert traits_of(script("y")).idle == "compiles f and never calls the result"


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


def test_every_bare_comparison_prints_where_the_output_is_the_symptom(take):
    code = "x = torch.ones(1)\n# True, as it should be\nx.dim() == 1\n# False, which is wrong\nx.dim() == x.t().dim()"
    assert take(fenced(code), "issue.md").script.count("displayhook(x") == 2


@pytest.mark.parametrize(("lead_in", "printed"), [("Output:", "its steps"), ("I get", "the steps")])
def test_output_that_looks_like_code_is_known_by_its_label_or_by_the_scripts_own_words(take, lead_in, printed):
    code = 'x = torch.ones(2)\nprint("the steps", x.shape, x.stride())'
    repro = take(fenced(code) + lead_in + fenced(f"{printed} torch.Size([2]) (1,)"), "issue.md")
    assert "Size" not in repro.script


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


def test_a_sum_that_is_worked_out_in_a_comment_is_not_output(take):
    code = "print(torch.f(7.5))  # 9\n# torch.round(7.5) = 8"
    assert take(fenced(code), "issue.md").header.symptom == Symptom("output", "9")


def test_a_named_value_after_a_quote_mark_is_output(take):
    repro = take(fenced("total = torch.ones(2).sum()\n> total = tensor(2.)"), "issue.md")
    assert repro.script.strip().endswith("total = torch.ones(2).sum()")


def test_an_error_that_is_spelled_out_beats_what_a_cut_traceback_implies(take):
    text = fenced("torch.f(1)") + traceback("f.py", "    raise KeyError(name)") + "It ends in `KeyError: no such size`"
    assert take(text, "issue.md").header.symptom == Symptom("exception", "KeyError: no such size")


def test_code_that_opens_as_one_of_the_prints_does_is_still_run(take):
    text = fenced('x = torch.ones(1)\nprint("with torch:", x)') + fenced("with torch.no_grad():\n    x.frob()")
    assert "x.frob()" in take(text, "issue.md").script


def test_an_arrow_starts_a_remark_and_output_that_will_be_correct_is_a_contrast(take):
    text = fenced("print(torch.f(1))") + fenced("tensor(3)  ---> incorrect, it should match eager mode")
    text += "With 2, the output will be correct:" + fenced("print(torch.f(2))") + fenced("tensor(4)")
    repro = take(text, "issue.md")
    assert repro.header.symptom == Symptom("output", "tensor(3)")
    assert "f(2)" not in repro.script


def test_an_error_whose_class_is_private_is_still_an_error(take):
    error = "torch._C._LinAlgError: the matrix is singular"
    assert take(fenced("torch.f(1)") + "Output:" + fenced(error), "issue.md").header.symptom == Symptom(
        "exception", error
    )


def test_a_labelled_output_may_be_in_bold_and_hold_the_scripts_own_words(take):
    text = fenced('print("Winner:", torch.f(1))') + "Actual output: **Winner: [2]**\nExpected output: **Winner: [0]**"
    assert take(text, "issue.md").header.symptom == Symptom("output", "Winner: [2]", "Winner: [0]")


def test_a_dotted_name_does_not_end_the_clause_that_sets_a_variable(take):
    text = "When I use `torch.compile` and set `TORCHINDUCTOR_FREEZING=1`, the sum is wrong." + fenced("torch.f(1)")
    assert take(text, "issue.md").header.env == {"TORCHINDUCTOR_FREEZING": "1"}


@pytest.mark.parametrize(
    "after", ["It throws an FPE error.", fenced("fish: Job 1, 'python sigsegv.py' terminated by signal SIGFPE")]
)
def test_a_crash_is_named_by_its_signal_and_not_by_its_script(take, after):
    assert take(fenced("torch.f(0)") + after, "issue.md").header.symptom == Symptom("crash", "Floating point exception")


def test_a_value_with_a_tick_is_a_contrast(take):
    text = fenced("print(torch.f(0))  # tensor(nan) ❌\nprint(torch.f(1))  # tensor(2.) ✅")
    assert take(text, "issue.md").header.symptom == Symptom("output", "tensor(nan)")


def test_torchs_usual_classes_are_imported(take):
    script = take(fenced("SGD(Conv3d(1, 1, 1).parameters(), Normal(0, 1).mean)"), "issue.md").script
    assert "from torch.distributions import Normal; from torch.nn import Conv3d; from torch.optim import SGD" in script


def test_a_bound_is_not_an_expected_value(take):
    text = fenced("print(torch.f(0))  # should be >= 10, but got 6")
    assert take(text, "issue.md").header.symptom == Symptom("output", "6")


def test_the_error_for_an_invalid_input_is_the_contrast_where_a_twin_succeeds(take):
    code = "x = torch.ones(0)\nx.frob(2)\n# RuntimeError: the size must match\nx.frob_(2)\n# succeed"
    repro = take("Given this invalid size, `frob` raises an error but `frob_` succeeds." + fenced(code), "issue.md")
    assert repro.header.symptom == Symptom("no error")
    assert "frob(2)" not in repro.script


def test_a_command_may_have_its_code_in_triple_quotes(take):
    script = take(fenced('python -c """\nimport torch\nprint(torch.f(1))\n"""'), "issue.md").script
    assert script.split() == ["import", "torch", "print(torch.f(1))"]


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


@pytest.mark.parametrize(("words", "bad"), [("the nightly version", "2.1.0"), ("numpy version", None)])
def test_a_version_in_prose_may_have_a_word_before_it(take, words, bad):
    assert take(f"It is reproducible with {words} 2.1.0." + fenced("torch.f(1)"), "issue.md").header.bad == bad


def test_markdowns_line_break_joins_no_code(take):
    text = "    import torch\n    print(torch.f(1))\nresult: tensor([0.5, 2.0])\\\n\nIt should be 1.\n"
    assert take(text, "issue.md").script.split() == ["import", "torch", "print(torch.f(1))"]


def test_of_two_releases_with_their_results_the_one_with_the_error_is_the_bad_one(take):
    text = fenced("print(torch.f(1))") + "pytorch 1.7.0:\ngives 3\n\npytorch 1.11:\ngives ValueError: no such size\n"
    assert take(text + "### Versions\npytorch: 1.7.0\npytorch: 1.11", "issue.md").header.bad == "1.11.0"


SESSION = ">>> run(torch.f)\nTraceback (most recent call last):\nValueError: the types differ\n>>> run(torch.g)\n"


def test_both_calls_are_watched_where_nothing_says_which_is_wrong(take):
    repro = take("These two disagree." + fenced(f">>> run = lambda op: op(1)\n{SESSION}"), "issue.md")
    assert repro.header.symptom is None
    assert "try: run(torch.f)\nexcept Exception as error: print(type(error).__name__)" in repro.script


def test_the_first_of_two_calls_is_the_bug_where_the_words_complain_of_an_error(take):
    repro = take("The first fails." + fenced(f">>> run = lambda op: op(1)\n{SESSION}"), "issue.md")
    assert repro.header.symptom == Symptom("exception", "ValueError: the types differ")


@pytest.mark.parametrize(
    ("words", "is_shown"), [("![](a.png)", True), ("It breaks. ![](a.png)", False), ("Odd.", False)]
)
def test_the_last_call_is_printed_where_only_a_picture_shows_what_is_wrong(take, words, is_shown):
    assert ("displayhook(torch.f(1))" in take(words + fenced("torch.f(1)"), "issue.md").script) == is_shown


def test_a_line_with_a_tensors_repr_that_does_not_parse_is_output(take):
    text = fenced("x = torch.ones(1)\nprint(x)") + "We see" + fenced("x.grad with frob = tensor([0.5])")
    assert "frob" not in take(text, "issue.md").script


def test_what_is_expected_is_not_code_in_a_report_without_fences(take):
    text = "## To Reproduce\nimport torch\ntorch.f(1)\n## Expected behavior\nreturn the product, as in `np.f`.\n"
    assert "product" not in take(text, "issue.md").script


def test_ubsans_finding_is_a_sanitizers(take):
    text = fenced("torch.f(1)") + fenced("c10/core/Impl.h:14:38: runtime error: offset to null pointer")
    assert take(text, "issue.md").topic == "sanitizer"


def test_code_that_is_retyped_after_a_session_is_not_its_output(take):
    text = ">>> import torch\n>>> torch.f(1)\n\nOn Colab\nx=torch.tensor([2.,2.])\n"
    assert take(text, "issue.md").header.symptom is None


def test_results_that_should_be_the_same_are_the_wrong_ones_and_each_is_printed(take):
    text = fenced("torch.f(1)\n# %%\ntorch.g(1)") + "They differ, though we expect them to be the same:"
    repro = take(text + fenced("tensor([1.])\ntensor([2.])"), "issue.md")
    assert repro.header.symptom == Symptom("output", "tensor([1.])\ntensor([2.])")
    assert "displayhook(torch.f(1))\n# %%\ndisplayhook(torch.g(1))" in repro.script


def test_the_last_value_is_printed_where_the_words_are_about_a_result(take):
    script = take(fenced("parts = torch.f(4)  # two") + "The resulting list is too short.", "issue.md").script
    assert "parts = torch.f(4); displayhook(parts)  # two" in script


def test_a_modules_repr_under_output_is_no_code(take):
    text = fenced("y = torch.nn.Frob(1)") + "#### Output" + fenced("y = Frob(\n  lower=tensor([0.5])\n)")
    assert "lower" not in take(text, "issue.md").script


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


@pytest.mark.parametrize(("size", "is_the_scripts"), [("[1, 2]", True), ("[1, 2, 3]", False)])
def test_an_error_for_another_value_than_the_scripts_is_not_its_symptom(take, size, is_the_scripts):
    text = fenced("size = [1,2]\ntorch.f(size)") + f"With size = {size}, the error is: ValueError: it is too long"
    text += "\n\nAlso, when the size is short, we get: RuntimeError: it is too short"
    assert (take(text, "issue.md").header.symptom is not None) == is_the_scripts


def test_an_adverb_says_which_of_failing_and_passing_is_the_bug(take):
    text = "On the CPU (correctly fails):" + fenced("torch.f(1)\n# RuntimeError: the size must be even")
    repro = take(text + "On meta (incorrectly passes):" + fenced("torch.f(1, device='meta')"), "issue.md")
    assert repro.header.symptom == Symptom("no error")
    assert "f(1)" not in repro.script


def test_a_mac_is_known_by_pythons_banner(take):
    text = fenced("[Clang 14.0.6 ] :: Anaconda, Inc. on darwin\n>>> import torch\n>>> torch.f(1)")
    assert take(text, "issue.md").header.seen_with == {"os": "macOS"}


def test_a_value_in_the_prose_may_be_that_of_any_call_like_the_last(take):
    text = (
        fenced("torch.f(1, dtype=int)\nnp.f(1, dtype=int)") + "torch gives: tensor([1, 3])\nNumPy gives: array([1, 4])"
    )
    repro = take(text, "issue.md")
    assert repro.header.symptom == Symptom("output", "tensor([1, 3])")
    assert "displayhook(torch.f(" in repro.script
    assert "displayhook(np.f(" not in repro.script


@pytest.mark.parametrize(
    ("between", "symptom"), [("", "2.5"), ("torch.from_numpy(y).add_(1)\n", "2.5\n1.25"), ("y = x\n", "2.5\n1.25")]
)
def test_what_numpy_alone_prints_is_no_part_of_the_symptom(take, between, symptom):
    code = f"x = torch.ones(2)\nprint(x.f())  # 2.5\ny = np.ones(2)\n{between}print(y.f())  # 1.25"
    assert take("It is wrong." + fenced(code), "issue.md").header.symptom.text == symptom


@pytest.mark.parametrize("mark", [": ", "", "=> "])
def test_an_error_is_the_symptom_where_numpy_takes_the_same_call(take, mark):
    code = (
        f"a = torch.ones(2)\ntorch.f(a, 0)\n{mark}RuntimeError: zero is not taken\n\nnp.f(a, 0)\n{mark}array([1., 1.])"
    )
    symptom = take("The two disagree:" + fenced(code), "issue.md").header.symptom
    assert symptom == Symptom("exception", "RuntimeError: zero is not taken")


def test_a_quoted_error_that_came_in_place_of_the_expected_value_is_the_symptom(take):
    text = fenced("torch.f(1)") + "**Expected**:\n`tensor([1])`\n\n**Actual**:\n`TypeError: one is too few`"
    assert take(text, "issue.md").header.symptom == Symptom("exception", "TypeError: one is too few")


@pytest.mark.parametrize("adverb", ["just", "only", "still"])
def test_a_complaint_under_expected_behavior_is_what_happens(take, adverb):
    text = fenced("print(torch.f(1))") + f"## Expected behavior\n\nIt should be positive. It {adverb} gives tensor(-1)."
    assert take(text, "issue.md").header.symptom == Symptom("output", "tensor(-1)")


def test_the_scripts_own_label_does_not_end_output_that_has_no_fence(take):
    code = fenced("x = torch.ones(1)\nprint('Given:', x)\nprint('Result:\\n', x.f())")
    symptom = take(f"It is wrong.{code}Given: tensor([1.])\nResult:\n tensor([7.])", "issue.md").header.symptom
    assert symptom.text == "Given: tensor([1.])\ntensor([7.])"


def test_a_block_whose_first_line_lost_its_indentation_runs(take):
    repro = take("It is odd.\n```import torch\n    x = torch.ones(1)\n    if x:\n      x.f()\n```\n", "issue.md")
    assert "import torch\nx = torch.ones(1)\nif x:\n  x.f()" in repro.script


def test_a_sentence_with_a_setting_in_it_is_not_code(take):
    repro = take("## Bug\n\nSorting with stable=True takes ages\n\nimport torch\ntorch.f(stable=True)\n", "issue.md")
    assert "Sorting" not in repro.script


@pytest.mark.parametrize("words", ["My PyTorch version is 1.4.0_2.", "I have torch version `'1.4.0+1c2d'` here."])
def test_a_release_is_read_however_the_sentence_gives_the_version(take, words):
    assert take(words + fenced("torch.f(1)"), "issue.md").header.bad == "1.4.0"


@pytest.mark.parametrize("wish", ["clear", "a helpful", "an informative"])
def test_an_error_that_is_not_clear_is_not_missing(take, wish):
    text = f"It doesn't raise {wish} error." + fenced("torch.f(0)") + fenced("ValueError: the step must not be zero")
    assert take(text, "issue.md").header.symptom == Symptom("exception", "ValueError: the step must not be zero")


def test_a_performance_bug_is_about_time(take):
    code = fenced("import time\nstart = time.time()\ntorch.f(0)\nprint(time.time() - start)")
    assert take(f"There is a performance bug in f.{code}", "issue.md").topic == "time"


@pytest.mark.parametrize(
    ("words", "is_run"),
    [
        ("`g` can produce correct inverses:", False),
        ("`g` gives the correct one:", False),
        ("`g` fails to give correct ones:", True),
    ],
)
def test_a_block_that_gives_the_correct_result_is_a_contrast(take, words, is_run):
    text = "It is wrong." + fenced("print(torch.f(1))") + words + fenced("print(torch.g(1))")
    assert ("torch.g" in take(text, "issue.md").script) == is_run


def test_a_tensor_with_the_name_of_a_builtin_is_not_numpys(take):
    code = "input = torch.ones(2)\nprint(input.f())  # 2.5\nprint(np.abs(input.g()))  # 1.25"
    assert take("It is wrong." + fenced(code), "issue.md").header.symptom.text == "2.5\n1.25"


@pytest.mark.parametrize(
    "line",
    ["print(len('a#b'))``", "`print(len('a#b'))`", "**print(len('a#b'))**", "print len('a#b')  # in Python 2"],
)
def test_marks_and_python_2s_print_in_a_block_are_mended(take, execute, line):
    repro = take("Odd:" + fenced(f"import os\n{line}"), "issue.md")
    assert execute(repro).stdout == "3\n"


def on_release(label, result):
    return f"\n{label}\n" + fenced(f">>> torch.f(1)\n{result}")


@pytest.mark.parametrize(
    "text",
    [
        on_release("#### torch 1.9 and before", "tensor(1)") + on_release("#### torch 1.12", "tensor(2)"),
        on_release("On 1.12:", "tensor(2)") + on_release("On 1.9:", "tensor(1)"),
        on_release("**v1.x (expected):**", "tensor(1)") + on_release("**v2.x:**", "tensor(2)"),
        on_release("On 1.9:", "tensor(2)") + on_release("It works on 1.12:", "tensor(1)"),
        on_release("On 1.9:", "tensor(2)") + on_release("On 1.12:", "tensor(1)") + "PyTorch version: 1.9.1",
    ],
)
def test_code_given_for_two_releases_is_run_once_and_only_one_result_is_the_bug(take, text):
    repro = take(text, "issue.md")
    assert (repro.script.count("torch.f(1)"), repro.header.symptom.text) == (1, "tensor(2)")


def test_code_that_is_given_twice_for_one_release_is_run_twice(take):
    text = on_release("On 1.9:", "tensor(1)") + on_release("And once more:", "tensor(2)")
    assert take(text, "issue.md").script.count("torch.f(1)") == 2


def test_the_last_value_prints_where_the_report_says_what_it_should_be(take):
    assert "displayhook(x.sum())" in take(fenced("x = torch.f(1)\nx.sum()") + "It should be 0.", "issue.md").script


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


def test_torchs_constants_are_plain_numbers_in_a_report(take):
    script = take("Odd:" + fenced("print('torch.inf', torch.f(-torch.inf, torch.pi), f'{torch.nan}')"), "a.md").script
    assert "print('torch.inf', torch.f(-float('inf'), 3.141592653589793), f'{torch.nan}')" in script


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("import torch\nprint(torch.pi)", "bare.py"),
        (fenced("torch.compile(lambda: torch.pi)()"), "compiled.md"),
        (fenced("torch.jit.trace(lambda: torch.pi, ())"), "traced.md"),
        (fenced("print(torch.pi)") + fenced("AttributeError: module 'torch' has no attribute 'pi'"), "missing.md"),
    ],
)
def test_torchs_constants_stay_where_their_spelling_may_matter(take, text, name):
    assert "torch.pi" in take(text, name).script


@pytest.mark.parametrize("words", ["It throws assertionerror in codegen.", "It raises an assertion error."])
def test_an_error_that_is_named_in_small_letters_is_the_symptom(take, words):
    assert take(words + fenced("torch.f(1)"), "issue.md").header.symptom == Symptom("exception", "AssertionError")


def test_a_release_that_is_called_stable_is_the_reported_one(take):
    assert take(fenced("torch.f()") + " - PyTorch Version (e.g., 1.0): stable 1.4", "issue.md").header.bad == "1.4.0"


def test_a_result_with_its_value_in_a_comment_is_printed_and_an_input_is_not(take):
    code = "x = torch.tensor([1e9])  # tensor([1.0000e+09])\nout = torch.f(x)  # tensor([nan])"
    repro = take("It gives a wrong result." + fenced(code), "issue.md")
    assert repro.header.symptom == Symptom("output", "tensor([nan])")
    assert ("displayhook(out)" in repro.script, "displayhook(x)" in repro.script) == (True, False)


def test_a_well_known_package_that_is_used_without_its_import_is_imported_and_installed(take):
    assert take("Odd:" + fenced("print(onnx.load(torch.f()))"), "issue.md").dependencies == ("onnx",)


def test_an_assignment_is_not_printed_for_output_that_follows_it(take):
    repro = take(fenced("print(torch.f(1))\ny = torch.g(1)\n# %%\nz = torch.g(2)\ntensor([3.])"), "issue.md")
    assert (repro.header.symptom.text, "displayhook" in repro.script) == ("tensor([3.])", False)


@pytest.mark.parametrize(("last", "text"), [("print(rate(sgd))", "0.5625"), ("print(layer(x).item())", None)])
def test_a_layer_that_only_gives_an_optimizer_its_parameters_leaves_nothing_to_chance(take, last, text):
    code = f"from os import *\nlayer = nn.Linear(1, 1)\nsgd = torch.optim.SGD(layer.parameters(), lr=1)\n{last}"
    symptom = take("Output is wrong:" + fenced(code) + fenced("0.5625"), "a.md").header.symptom
    assert (symptom and symptom.text) == text


def test_each_call_like_the_last_shows_its_result(take):
    code = "x = torch.g(1)\nout = torch.f(x)\nx = torch.g(2)\nout = torch.f(x)"
    script = take("The first result is wrong." + fenced(code), "issue.md").script
    assert (script.count("displayhook(out)"), script.count("displayhook(x)")) == (2, 0)


def test_a_call_that_is_set_equal_to_its_result_is_run_and_the_wrong_result_is_the_symptom(take):
    code = "x = torch.f(1)\ntorch.g(x[:, 1]) = [2, 0]   # incorrect\ntorch.g(x.clone()) = [0, 2]   # correct"
    repro = take("The counts are wrong." + fenced(code), "issue.md")
    assert (repro.header.symptom.text, "displayhook(torch.g(x[:, 1]))" in repro.script) == ("[2, 0]", True)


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
    "text",
    [
        "This crashes:" + fenced("print(torch.eye(3).to_sparse())") + "Changing `to_sparse` to `to_csr` avoids it.",
        "This code works:" + fenced("print(torch.f(2, 2))") + "If I change `2` to `to_csr`, it crashes.",
    ],
)
def test_an_edit_that_may_be_a_remedy_or_has_two_places_is_not_made(take, text):
    assert "to_csr" not in take(text, "issue.md").script


def test_a_last_line_that_lacks_only_its_bracket_gets_it(take):
    repro = take("It crashes:" + fenced("import torch\nc = torch.f(torch.tensor([0, 0])\n"), "issue.md")
    assert "c = torch.f(torch.tensor([0, 0]))" in repro.script
    with pytest.raises(UsageError, match="never closed"):
        take("It crashes:" + fenced("import torch\nc = torch.f(torch.tensor([0, 0]), 1"), "issue.md")


def test_an_ordinary_error_before_the_crash_that_a_report_opens_with_is_left_out(take):
    code = "torch.f(1.5)\n# RuntimeError: it takes only integers\ntorch.g(0)"
    assert "torch.f" not in take("A zero gives a core dump." + fenced(code), "issue.md").script
    assert "torch.f" in take("A float is refused." + fenced(code), "issue.md").script
    assert "torch.f" in take("It gives a core dump." + fenced("torch.f(0)  # fails\ntorch.g(0)"), "issue.md").script


@pytest.mark.parametrize(("pasted", "text"), [("(8,)\n(8,", None), ("(8,)\n(8,)\n(7,", "(8,)\n(8,)\n(7,")])
def test_a_paste_that_breaks_off_before_the_last_print_is_no_symptom(take, pasted, text):
    code = "print('sizes')\nprint(np.f().shape)\nprint(np.g().shape)\nprint(torch.g().shape)"
    symptom = take("The size is wrong." + fenced(code) + "It gives:" + fenced(pasted), "issue.md").header.symptom
    assert (symptom and symptom.text) == text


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


def test_a_value_that_only_the_prose_gives_is_taken_if_it_is_the_only_one(take):
    code = fenced("print(torch.ones(size))")
    assert "size = 30" in take("In my code `size=30`, and the sum is wrong." + code, "issue.md").script
    for prose in ("With `size = 30` it is wrong, and with `size = 4` right.", "I have `size = len(data)`."):
        with pytest.raises(UsageError, match="'size' is not defined"):
            take(prose + code, "issue.md")


def test_a_bug_that_came_between_two_releases_is_of_the_later(take):
    text = "The check was dropped somewhere between PyTorch 1.5.1 and 1.6." + fenced("torch.f(1)")
    header = take(text + "PyTorch version: 1.5.1", "issue.md").header
    assert (header.good, header.bad) == ("1.5.1", "1.6.0")


@pytest.mark.parametrize("words", ["for example:", "with using nvidia-smi:"])
def test_a_lead_in_that_opens_with_a_keyword_is_prose(take, words):
    script = take(f"It fails.\n{words}\nimport torch\nfor x in range(2):\n    torch.f(x)\n", "issue.md").script
    assert (words in script, "for x in" in script) == (False, True)


def test_a_script_in_the_forms_field_for_versions_is_run(take):
    script = take("It freezes.\n\n### Versions\n\nimport torch\ntorch.f(1)\n", "issue.md").script
    assert "torch.f(1)" in script
    later = "torch.f(1)\n\n### Versions\n\nimport torch\ntorch.g(1)\n"
    assert "torch.g" not in take("It freezes.\n\n" + later, "issue.md").script


def test_indentation_that_can_mean_nothing_is_removed(take):
    assert "\ny = torch.f(x)" in take(fenced("import torch\nx = 1\n\ty = torch.f(x)\n\tprint(y)"), "issue.md").script
    with pytest.raises(UsageError, match="indent"):
        take(fenced("import torch\nif torch.f():\n  x = 1\n     y = 2\nz = 3"), "issue.md")


def test_backslashes_in_a_tracebacks_paths_are_windows(take):
    traceback = fenced('File "C:\\env\\Lib\\site-packages\\torch\\x.py", line 1, in f\nValueError: no such size')
    assert take("It fails." + fenced("torch.f(1)") + traceback, "issue.md").header.seen_with["os"] == "Windows"
