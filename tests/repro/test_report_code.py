"""Which of a report's code runs, and how it is mended."""

import sys
from types import SimpleNamespace

import pytest

from harness.errors import UsageError
from harness.repro.traits import traits_of
from tests.support.markdown import fenced, on_release, traceback


def test_bare_expressions_print_where_nothing_else_could_show_the_bug(take):
    assert (
        "displayhook(torch.f(x))" in take("Odd:" + fenced("x = torch.ones(1)\ntorch.f(x)  # zeros!"), "issue.md").script
    )


def test_an_undefined_name_is_refused_unless_the_reported_error_may_come_first(take):
    code = fenced("torch.optim.new.Schedule(optimizer)")
    with pytest.raises(UsageError, match="not defined"):
        take(f"Odd:{code}", "issue.md")
    repro = take(code + fenced("AttributeError: module 'torch.optim' has no attribute 'new'"), "issue.md")
    assert any("'optimizer', which is not defined" in change for change in repro.changes)


def test_a_folder_that_a_reports_code_saves_into_is_made(take):
    assert take("Odd:" + fenced("torch.save(1, './out/x.pt')"), "issue.md").files == {"out/": b""}
    assert take("import torch\ntorch.save(1, './out/x.pt')").files == {}


def test_a_test_method_without_its_class_is_run(take):
    repro = take("Fails:" + fenced("    def test_sum(self):\n        self.assertEqual(1 + 1, 3)"), "issue.md")
    with pytest.raises(AssertionError, match="2 != 3"):
        exec(repro.script, {})


def test_a_function_that_nothing_calls_is_refused(take):
    with pytest.raises(UsageError, match=r"defines step\(\) and never calls it"):
        take("This is slow:" + fenced("def step(self, x):\n    return torch.f(self.model(x))"), "issue.md")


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


def test_no_folder_is_made_for_a_report_about_one_that_is_missing(take):
    text = "It dies if the directory does not exist:" + fenced("torch.save(1, 'out/x.pt')")
    assert take(text, "issue.md").files == {}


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


@pytest.mark.parametrize(
    ("words", "is_run"), [("With a larger one it is a race:", False), ("On the GPU:", True), ("This is wrong:", True)]
)
def test_a_second_script_for_a_gpu_is_run_only_if_it_is_set_against_the_first(take, words, is_run):
    first, second = (fenced(f"import torch\nprint(torch.f(device='{name}'))") for name in ("cpu", "cuda"))
    assert ("'cuda'" in take(f"See:{first}{words}{second}", "issue.md").script) == is_run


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


def test_what_is_compiled_last_is_called_or_else_rules_nothing_out(take):
    def script(variable):
        code = f"def f(x, scale=2):\n    return x\n{variable} = torch.ones(2)\ng = torch.compile(f)"
        return take(fenced(code) + fenced("KeyError: 'x'"), "issue.md").script

    assert script("x").endswith("\ng(x)\n")
    assert traits_of(script("x")).idle == ""
    assert traits_of(script("y")).idle == "compiles f and never calls the result"


def test_every_bare_comparison_prints_where_the_output_is_the_symptom(take):
    code = "x = torch.ones(1)\n# True, as it should be\nx.dim() == 1\n# False, which is wrong\nx.dim() == x.t().dim()"
    assert take(fenced(code), "issue.md").script.count("displayhook(x") == 2


@pytest.mark.parametrize(("lead_in", "printed"), [("Output:", "its steps"), ("I get", "the steps")])
def test_output_that_looks_like_code_is_known_by_its_label_or_by_the_scripts_own_words(take, lead_in, printed):
    code = 'x = torch.ones(2)\nprint("the steps", x.shape, x.stride())'
    repro = take(fenced(code) + lead_in + fenced(f"{printed} torch.Size([2]) (1,)"), "issue.md")
    assert "Size" not in repro.script


def test_a_named_value_after_a_quote_mark_is_output(take):
    repro = take(fenced("total = torch.ones(2).sum()\n> total = tensor(2.)"), "issue.md")
    assert repro.script.strip().endswith("total = torch.ones(2).sum()")


def test_code_that_opens_as_one_of_the_prints_does_is_still_run(take):
    text = fenced('x = torch.ones(1)\nprint("with torch:", x)') + fenced("with torch.no_grad():\n    x.frob()")
    assert "x.frob()" in take(text, "issue.md").script


def test_torchs_usual_classes_are_imported(take):
    script = take(fenced("SGD(Conv3d(1, 1, 1).parameters(), Normal(0, 1).mean)"), "issue.md").script
    assert "from torch.distributions import Normal; from torch.nn import Conv3d; from torch.optim import SGD" in script


def test_a_command_may_have_its_code_in_triple_quotes(take):
    script = take(fenced('python -c """\nimport torch\nprint(torch.f(1))\n"""'), "issue.md").script
    assert script.split() == ["import", "torch", "print(torch.f(1))"]


def test_markdowns_line_break_joins_no_code(take):
    text = "    import torch\n    print(torch.f(1))\nresult: tensor([0.5, 2.0])\\\n\nIt should be 1.\n"
    assert take(text, "issue.md").script.split() == ["import", "torch", "print(torch.f(1))"]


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


def test_the_last_value_is_printed_where_the_words_are_about_a_result(take):
    script = take(fenced("parts = torch.f(4)  # two") + "The resulting list is too short.", "issue.md").script
    assert "parts = torch.f(4); displayhook(parts)  # two" in script


def test_a_modules_repr_under_output_is_no_code(take):
    text = fenced("y = torch.nn.Frob(1)") + "#### Output" + fenced("y = Frob(\n  lower=tensor([0.5])\n)")
    assert "lower" not in take(text, "issue.md").script


def test_a_block_whose_first_line_lost_its_indentation_runs(take):
    repro = take("It is odd.\n```import torch\n    x = torch.ones(1)\n    if x:\n      x.f()\n```\n", "issue.md")
    assert "import torch\nx = torch.ones(1)\nif x:\n  x.f()" in repro.script


def test_a_sentence_with_a_setting_in_it_is_not_code(take):
    repro = take("## Bug\n\nSorting with stable=True takes ages\n\nimport torch\ntorch.f(stable=True)\n", "issue.md")
    assert "Sorting" not in repro.script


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


@pytest.mark.parametrize(
    "line",
    ["print(len('a#b'))``", "`print(len('a#b'))`", "**print(len('a#b'))**", "print len('a#b')  # in Python 2"],
)
def test_marks_and_python_2s_print_in_a_block_are_mended(take, execute, line):
    repro = take("Odd:" + fenced(f"import os\n{line}"), "issue.md")
    assert execute(repro).stdout == "3\n"


def test_code_that_is_given_twice_for_one_release_is_run_twice(take):
    text = on_release("On 1.9:", "tensor(1)") + on_release("And once more:", "tensor(2)")
    assert take(text, "issue.md").script.count("torch.f(1)") == 2


def test_the_last_value_prints_where_the_report_says_what_it_should_be(take):
    assert "displayhook(x.sum())" in take(fenced("x = torch.f(1)\nx.sum()") + "It should be 0.", "issue.md").script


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


def test_a_well_known_package_that_is_used_without_its_import_is_imported_and_installed(take):
    assert take("Odd:" + fenced("print(onnx.load(torch.f()))"), "issue.md").dependencies == ("onnx",)


def test_each_call_like_the_last_shows_its_result(take):
    code = "x = torch.g(1)\nout = torch.f(x)\nx = torch.g(2)\nout = torch.f(x)"
    script = take("The first result is wrong." + fenced(code), "issue.md").script
    assert (script.count("displayhook(out)"), script.count("displayhook(x)")) == (2, 0)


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


def test_a_value_that_only_the_prose_gives_is_taken_if_it_is_the_only_one(take):
    code = fenced("print(torch.ones(size))")
    assert "size = 30" in take("In my code `size=30`, and the sum is wrong." + code, "issue.md").script
    for prose in ("With `size = 30` it is wrong, and with `size = 4` right.", "I have `size = len(data)`."):
        with pytest.raises(UsageError, match="'size' is not defined"):
            take(prose + code, "issue.md")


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


PLOTS = "import matplotlib.pyplot as plt\nrates = torch.f(3)\nplt.plot(range(3), rates, 'r--', label='lr')\nplt.show()"


@pytest.mark.parametrize("words", ["The curve is odd.", "There is an error at 2: ![curve](https://example.org/a.png)"])
def test_what_a_report_plots_is_printed_and_needs_no_matplotlib(take, words):
    repro = take(words + fenced(PLOTS), "issue.md")
    assert "print(range(3), rates)" in repro.script
    assert ("plt" in repro.script, repro.dependencies) == (False, ())


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("It fails.", PLOTS),
        ("matplotlib draws a tensor oddly.", PLOTS),
        ("The curve is odd.", f"{PLOTS}\nfigure = plt.gcf()"),
    ],
)
def test_plots_stay_where_they_may_be_the_bug_or_do_more_than_draw(take, words, code):
    repro = take(words + fenced(code), "issue.md")
    assert repro.dependencies == ("matplotlib",)
    assert "displayhook(plt" not in repro.script


@pytest.mark.parametrize(
    ("named", "code", "added"),
    [
        ("`torch.linalg.vander`", "vander(x)", "from torch.linalg import vander"),
        ("`functorch.vmap`", "vmap(abs)(x)", "from functorch import vmap"),
        ("`torch.export`", "export(x)", "from torch.export import export"),
    ],
)
def test_a_function_that_the_report_spells_out_is_imported_from_there(take, named, code, added):
    assert added in take(f"{named} is odd." + fenced(f"x = torch.ones(1)\n{code}"), "issue.md").script


@pytest.mark.parametrize(
    ("named", "code"),
    [
        ("`torch.mean`", "torch.normal(mean, 1)"),
        ("`torch.norm`, unlike `torch.linalg.norm`,", "norm(torch.ones(1))"),
        ("`torch.Tensor.grad`", "grad(torch.ones(1))"),
    ],
)
def test_a_variable_or_a_name_with_two_homes_is_not_imported(take, named, code):
    with pytest.raises(UsageError, match="is not defined"):
        take(f"{named} is odd." + fenced(code), "issue.md")


@pytest.mark.parametrize("old", ["Model", "Tests.Net"])
def test_an_undefined_class_in_super_is_the_one_around_it(take, execute, old):
    code = f"class Net(list):\n    def __init__(self):\n        super({old}, self).__init__([4])\nprint(Net())"
    assert execute(take("Odd:" + fenced(code), "issue.md")).stdout == "[4]\n"


def test_two_kinds_of_slip_in_one_block_are_both_mended(take, execute):
    assert execute(take("Odd:" + fenced("x = 4\n y = x + 1\nprint y"), "issue.md")).stdout == "5\n"


@pytest.mark.parametrize(
    ("code", "file", "step"),
    [
        ("torch.f(1)", "torch/jit/_recursive.py", "torch.jit"),
        ("torch.f(1)", "torch\\onnx\\utils.py", "torch.onnx"),
        ("torch.onnx.export(1)", "torch/jit/_trace.py", ""),
        ("torch.f(1)", "torch/nn/functional.py", ""),
    ],
)
def test_a_traceback_may_begin_in_a_part_of_torch_that_the_code_never_calls(take, code, file, step):
    assert take(fenced(code) + traceback(file, "RuntimeError: no such value"), "issue.md").missing_step == step


@pytest.mark.parametrize(
    ("call", "error", "written"),
    [
        ("torch.ops.aten.f(self= x, dim=0)", "", "torch.ops.aten.f(x, dim=0)"),
        ("torch.ops.aten.f(grad=x, self=x)", "", "torch.ops.aten.f(grad=x, self=x)"),
        ("torch.ops.aten.f(self=x)", "TypeError: got multiple values for argument 'self'", "torch.ops.aten.f(self=x)"),
    ],
)
def test_an_operators_self_is_given_by_position_where_that_means_the_same(take, call, error, written):
    assert written in take("It fails." + fenced(f"x = torch.ones(1)\n{call}") + fenced(error), "issue.md").script


@pytest.mark.parametrize(
    ("words", "use", "is_optional"),
    [("It fails.", "", True), ("It fails.", "forward_ad.f()", False), ("Importing it fails.", "", False)],
)
def test_an_unused_import_from_torch_does_not_keep_older_releases_from_running(take, words, use, is_optional):
    code = f"import torch\nfrom torch.autograd import forward_ad\ntorch.f(1)\n{use}"
    script = take(words + fenced(code), "issue.md").script
    assert ("suppress(ImportError): from torch.autograd import forward_ad" in script) == is_optional


def test_a_report_that_only_defines_is_refused_whatever_it_imports(take):
    with pytest.raises(UsageError, match="never calls it"):
        take("Odd:" + fenced("from torch.autograd import forward_ad\ndef f(x):\n    return torch.g(x)"), "issue.md")


def test_a_histogram_is_printed_as_the_deciles_of_each_sample(take):
    code = "import matplotlib.pyplot as plt\nx, y = torch.f(), torch.g()\nplt.hist([x, y], bins=4)"
    script = take("The shape is odd." + fenced(code), "issue.md").script
    assert all(f"numpy.percentile({name}, range(0, 101, 10))" in script for name in "xy")
    assert "import numpy" in script


@pytest.mark.parametrize(
    ("call", "error", "first_line"),
    [
        ("torch.fx.symbolic_trace(abs)", "", "import torch, torch.fx"),
        ("torch.fft(torch.ones(2), 1)", "", "import torch"),
        ("torch.fx.symbolic_trace(abs)", "AttributeError: module 'torch' has no attribute 'fx'", "import torch"),
    ],
)
def test_a_module_that_older_releases_do_not_load_with_torch_is_imported(take, call, error, first_line):
    script = take("It fails." + fenced(f"import torch\n{call}") + fenced(error), "issue.md").script
    assert script.strip().partition("\n")[0] == first_line


@pytest.mark.parametrize(
    ("named", "code", "step"),
    [
        ("torch.index_add", "x = torch.ones(3)  # for index_add", "torch.index_add"),
        ("torch.nn.functional.max_pool2d", "torch.nn.MaxPool2d(2)(torch.ones(3))", ""),
        ("torch.index_add and torch.index_put", "torch.ones(3).index_put_(())", ""),
        ("torch.matmul", "torch.ones(3) @ torch.ones(3)", ""),
    ],
)
def test_the_code_may_never_call_what_the_report_opens_on(take, named, code, step):
    assert take(f"It segfaults in {named}." + fenced(code), "issue.md").missing_step == step


def test_a_step_that_gives_code_to_python_is_run_beside_the_blocks(take, execute):
    text = '1. Run `python -c "import math; print(math.floor(4.5))"`\n2. Run it again\n\nLikewise:' + fenced("print(5)")
    assert execute(take(text, "issue.md")).stdout == "4\n5\n"


def test_code_that_a_shell_feeds_to_python_is_run_with_its_variables(take, execute):
    repro = take("Run this:" + fenced("PYTORCH_JIT=0 python <<EOF\nsize = 2\n\nprint(size)\nEOF"), "issue.md")
    assert (execute(repro).stdout, repro.header.env) == ("2\n", {"PYTORCH_JIT": "0"})


def test_the_code_of_a_step_may_go_on_below_it(take, execute):
    text = "Steps:\n\n1. rows = [[1, 2],\n           [3, 4]]\n1. total = sum(rows[1])\n1. print(total)\n"
    assert execute(take(text, "issue.md")).stdout == "7\n"


@pytest.mark.parametrize("lead_in", ["Here is the output:", "The result is as follows:", "I get this output"])
def test_a_block_that_is_announced_as_output_may_be_cut_short(take, execute, lead_in):
    text = "It is odd." + fenced("print(1)") + lead_in + fenced("Net(\n  (fc): Linear(in_features=3, out")
    assert execute(take(text, "issue.md")).stdout == "1\n"


def test_a_string_of_output_is_closed_and_one_of_code_is_refused(take):
    code = 'import torch\ntorch.f()\n"""\n'
    repro = take("It fails." + fenced(code + "IndexError: no such row"), "issue.md")
    assert repro.header.symptom.text == "IndexError: no such row"
    with pytest.raises(UsageError, match="unterminated"):
        take("It fails." + fenced(code + "torch.g()"), "issue.md")


def test_names_that_python_has_dropped_are_written_as_they_last(take, execute):
    code = "import collections.abc\nfrom fractions import gcd\nprint(gcd(4, 6), isinstance([], collections.Iterable))"
    assert execute(take("It is odd." + fenced(code), "issue.md")).stdout == "2 True\n"


def test_a_name_that_numpy_has_dropped_stays_where_its_loss_is_the_bug(take):
    text = "It fails." + fenced("torch.f(np.ones(2, dtype=np.float))")
    assert "dtype=float)" in take(text, "issue.md").script
    assert "np.float" in take(text + fenced("AttributeError: module 'numpy' has no attribute 'float'"), "a.md").script


@pytest.mark.parametrize(
    ("code", "module"),
    [
        ("dist.Weibull(1.0, 2.0).sample()", "distributions"),
        ("dist.kl_divergence(dist.Chi2(1.0), dist.Chi2(2.0))", "distributions"),
        ("dist.init_process_group('gloo')", "distributed"),
        ("dist.HashStore()", "distributed"),
    ],
)
def test_what_dist_stands_for_goes_by_its_use(take, code, module):
    assert f"import torch.{module} as dist" in take("It fails." + fenced(code), "issue.md").script


def test_a_heading_may_say_whose_output_follows(take, execute):
    text = (
        '### Code\nimport math\nprint(math.floor(2.5))\n\n### Output of both runs\n  "first": "2",\n  "second": "3",\n'
    )
    assert execute(take(text, "issue.md")).stdout == "2\n"


def test_a_line_that_ipython_broke_at_the_terminals_edge_is_joined(take, execute):
    line = f"size = max([{'1, ' * 22}2], default=0)"
    session = f"In [1]: import math\n   ...: {line[:-6]}\n   ...: {line[-6:]}\n\nIn [2]: print(size)"
    assert execute(take("It is odd." + fenced(session), "issue.md")).stdout == "2\n"


@pytest.mark.parametrize(
    ("opening", "closing"), [("'''python", "\n'''"), ("\u2018\u2019\u2018python# ", "\u2019\u2018\u2019")]
)
def test_quotes_that_were_typed_for_a_fence_are_one(take, execute, opening, closing):
    text = f"The sum is odd.\n{opening}\nimport math\nprint(math.floor(2.5)){closing}\n\nWhy is that so?"
    assert execute(take(text, "issue.md")).stdout == "2\n"


def test_a_bare_name_prints_beside_one_whose_value_is_in_a_comment(take):
    code = "x = torch.randn(2)\ny = torch.f(x)\ny\n# tensor([0.3, 0.4])\nz = y.numpy()\nz"
    assert "displayhook(z)" in take("Odd:" + fenced(code), "issue.md").script


def test_a_named_value_that_breaks_off_is_output_only_where_it_opens_its_block(take):
    cut = "out = array([1.5e-35, 0.0,\n    2.0],\n   dtype=float32"
    assert "array" not in take("Odd:" + fenced("print(torch.ones(1))") + fenced(cut), "issue.md").script
    with pytest.raises(UsageError, match="never closed"):
        take("Odd:" + fenced(f"print(torch.ones(1))\n{cut}"), "issue.md")


def test_a_command_that_prints_the_release_and_goes_on_to_the_bug_is_run(take):
    command = 'python -c "import torch; print(torch.__version__); {}"'
    assert "torch.nn.old" in take("Odd:" + fenced(command.format("torch.nn.old")), "issue.md").script
    with pytest.raises(UsageError, match="no Python code"):
        take("Odd:" + fenced(command.format("print(torch.version.cuda)")), "issue.md")


def test_a_call_that_is_introduced_after_an_unfenced_error_is_code(take):
    text = "RuntimeError: no such axis\n\n## To Reproduce\n\nThese are the steps:\n\ntorch.ones(2).roll(-1)\n"
    assert "torch.ones(2).roll(-1)" in take(text, "issue.md").script


PEER = """import torch, numpy as np
import paddle
data = np.ones(2)
ours = torch.f(torch.tensor(data))
theirs = paddle.f(paddle.to_tensor(data))
print(ours)
print(theirs, ours.numpy() - theirs.numpy())"""


def test_code_that_only_compares_with_another_framework_is_left_out(take):
    repro = take("The two differ." + fenced(PEER), "issue.md")
    assert "paddle" not in repro.script and "theirs" not in repro.script and "print(ours)" in repro.script
    assert "paddle.f" in take("The two differ." + fenced(PEER), "issue.md", dependencies=["paddlepaddle"]).script


@pytest.mark.parametrize(
    ("words", "more"),
    [("It crashes.", ""), ("They differ.", "\nprint(torch.from_dlpack(theirs))"), ("They differ.", "\nours.g(theirs)")],
)
def test_another_framework_stays_where_the_bug_may_need_it(take, words, more):
    with pytest.raises(UsageError, match="nothing provides the module 'paddle'"):
        take(words + fenced(PEER + more), "issue.md")


@pytest.mark.parametrize(
    ("saving", "step"),
    [
        ("torch.save(torch.ones(1), 'a.pt')", "torch.load('a.pt')"),
        ("torch.jit.script(nn.ReLU()).save('a.pt')", "torch.jit.load('a.pt')"),
    ],
)
def test_what_is_saved_is_loaded_where_the_report_says_that_loading_fails(take, saving, step):
    error = fenced(saving) + fenced("RuntimeError: the archive has no such record")
    assert take("I can't load it again." + error, "issue.md").script.endswith(f"{step}\n")
    assert "load" not in take("I can't save it." + error, "issue.md").script


def test_a_lookup_that_is_only_in_ipythons_traceback_is_added(take):
    pasted = "AttributeError    Traceback (most recent call last)\n/tmp/1.py in <module>\n----> 1 layer.bias\n\n"
    text = "Odd:" + fenced("layer = nn.Linear(1, 1)") + fenced(pasted + "AttributeError: there is no bias here")
    assert take(text, "issue.md").script.endswith("layer.bias\n")


def test_a_formula_after_the_code_is_not_run(take):
    code = "```python\nangle = 1\nprint(torch.ones(1) * angle)\n```\nIt should be\n"
    assert "cos" not in take(code + "```text\nexp(A) = [[cos(angle),\n```", "issue.md").script
    assert "cos" not in take("`print(torch.ones(1))`\nThe source has:\n`g * (PI * self).cos()`", "issue.md").script


def test_a_package_has_the_release_that_the_report_opens_on(take):
    text = "# It crashes with scipy==1.4.0 and torchvision==0.5.0\n" + fenced("import scipy, torchvision, torch")
    assert take(text, "issue.md").dependencies == ("scipy==1.4.0", "torchvision")
    assert "scipy" in take("It crashes:" + fenced("% python -c 'import scipy, torch'"), "issue.md").script


@pytest.mark.parametrize(
    ("code", "is_left_out"),
    [
        ("kind = None\ntorch.ones(1, layout=kind, dtype=None)", True),
        ("kind = torch.strided\ntorch.ones(1, layout=kind)", False),
        ("kind = None\nfor kind in [torch.strided]:\n    torch.ones(1, layout=kind)", False),
    ],
)
def test_none_is_left_out_for_an_option_where_older_releases_refuse_it(take, code, is_left_out):
    assert ("layout" not in take("It segfaults:" + fenced(code), "issue.md").script) == is_left_out


@pytest.mark.parametrize(
    ("lines", "is_restored"),
    [
        ("torch.f(x)\n# Both of these fail:\n#torch.h(x)\n#torch.g(x)", True),
        ("torch.f(x)\n# y = torch.g(x)  # raises", True),
        ("torch.f(x)  # fails\n# torch.g(x)  # fails too", False),
        ("torch.f(x)\n# This does not fail:\n# torch.g(x)", False),
        ("torch.f(x)\n# torch.g(z)  # raises", False),
        ("torch.f(x)\n# torch.g(x)  # raises, as it should", False),
        ("# x = torch.g(x)  # raises\ntorch.f(x)", False),
        ("torch.quoted(x)\n# torch.g(x)  # raises", False),
    ],
)
def test_a_commented_line_is_run_where_it_alone_is_said_to_fail(take, lines, is_restored):
    pasted = traceback("a.py", "    torch.quoted(x)", "TypeError: it must be a module")
    script = take("Odd:" + fenced(f"x = torch.ones(1)\n{lines}") + pasted, "issue.md").script
    assert any("torch.g(" in line.partition("#")[0] for line in script.split("\n")) == is_restored


def test_an_undefined_name_in_a_last_print_is_past_the_reported_error(take):
    error = fenced("RuntimeError: there are no points")
    assert "print(out)" in take(fenced("output = torch.f(1)\nprint(out)") + error, "issue.md").script
    with pytest.raises(UsageError, match="not defined"):
        take(fenced("output = torch.f(1)\nprint(torch.g(out))") + error, "issue.md")


def test_an_undefined_device_is_the_cpu_where_the_code_names_that_and_only_the_words_a_gpu(take):
    code = fenced("x = torch.ones(1, device='cpu')\ntorch.f(x, device=device)")
    assert 'device = "cpu"' in take(f"It segfaults, unlike on the GPU:{code}", "issue.md").script


@pytest.mark.parametrize(("words", "goes_on"), [("Both of the following segfault:", True), ("It segfaults:", False)])
def test_an_error_from_one_of_several_crashing_calls_does_not_hide_the_next(take, words, goes_on):
    code = "import torch\ntorch.manual_seed(0)\ntorch.f(1)\ntorch.g(2)"
    lines = take(words + fenced(code), "issue.md").script.split("\n")
    assert [line.rpartition(" ")[2] for line in lines if "suppress(Exception)" in line] == ["torch.f(1)"] * goes_on


def test_a_step_whose_comment_has_backticks_is_code(take):
    steps = "1. x = torch.ones(2) # `tensor([1., 1.])`\n2. torch.f(x) # `False`\n"
    assert "torch.f(x)" in take(f"## To Reproduce\n\n{steps}", "issue.md").script


@pytest.mark.parametrize(
    ("words", "call", "is_kept"),
    [
        ("It fails on torch 2.4.0", "torch.export.export(len, (1,),)", True),
        ("Strict export fails here", "torch.export.export(len, args=(1,))", True),
        ("Non-strict export fails here", "torch.export.export(len, (1,))", False),
        ("Another default would be better than that of torch 2.4.0", "torch.export.export(len, (1,))", False),
        ("On torch 2.4.0 this should raise an error", "torch.export.export(len, (1,))", False),
        ("It fails on torch 2.8.0", "torch.export.export(len, (1,))", False),
    ],
)
def test_later_releases_are_given_the_reporters_default(take, monkeypatch, words, call, is_kept):
    script, given = take(f"{words}:" + fenced(call), "issue.md").script, []
    export = SimpleNamespace(export=lambda *_, strict=None, **__: given.append(strict))
    for release in "2.7.1+cpu", "2.10.0":
        monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(__version__=release, export=export))
        exec(script, {})
    assert given == [None, is_kept or None]


DEBUGGING = (
    "(Pdb) n\n(Pdb) p y\ntensor([[1., 2.],\n        [3., 4.]])\n(Pdb) y.f(0)\n*** RuntimeError: the sizes differ"
)


def test_a_debuggers_session_runs_with_the_values_that_it_shows(take):
    repro = take("Odd:" + fenced(DEBUGGING), "issue.md")
    assert "y = tensor([[1., 2.], [3., 4.]])" in repro.script and "y.f(0)" in repro.script
    assert "displayhook(n)" not in repro.script
    assert repro.header.symptom.text == "RuntimeError: the sizes differ"


def test_a_debuggers_session_beside_a_script_is_left_out(take):
    assert "y.f" not in take("Odd:" + fenced("y = torch.g(1)") + "Inside:" + fenced(DEBUGGING), "issue.md").script


@pytest.mark.parametrize(
    "shown", ["tensor([1., ..., 2.])", "tensor([1.], grad_fn=<A>)", "tensor([1], device='cuda:0')"]
)
def test_a_value_that_its_repr_does_not_make_again_stays_undefined(take, shown):
    with pytest.raises(UsageError, match="'y' is not defined"):
        take("Odd:" + fenced(f">>> y\n{shown}\n>>> torch.f(y)"), "issue.md")


def test_a_sessions_own_variable_keeps_its_definition(take):
    assert "tensor([1.])" not in take("Odd:" + fenced(">>> y = torch.f(1)\n>>> y\ntensor([1.])"), "issue.md").script


@pytest.mark.parametrize("prompt", ["", ">>> "])
def test_a_word_that_the_terminal_broke_is_joined(take, prompt):
    call = f"torch.f({'torch.ones(1), ' * 5}stride=[])"
    broken = call.replace("stride", "str\nide")
    assert call in take("Odd:" + fenced(prompt + broken), "issue.md").script


def test_a_formula_that_shares_only_a_size_with_the_repro_is_left_out(take):
    report = "Odd:" + fenced("size = 16\nx = torch.f(size)") + "By hand:"
    assert "append" not in take(report + fenced("values.append(1 / size)"), "issue.md").script
    with pytest.raises(UsageError, match="'values' is not defined"):
        take(report + fenced("values.append(1 / x)"), "issue.md")


def test_a_traceback_that_calls_an_unused_variable_gives_the_last_step(take):
    code = fenced("good, bad = torch.A(1), torch.A(2)\nx = torch.ones(1)\ngood(x)")
    cell = fenced("RuntimeError      Traceback (most recent call last)\nCell In[10], line 1\n----> 1 bad(x).shape")
    repro = take(f"Odd:{code}The other one:{cell}", "issue.md")
    assert repro.script.endswith("bad(x).shape\n") and repro.failing_code == "bad(x).shape"


def test_code_that_cannot_trigger_the_bug_is_left_out(take):
    report = "This cannot trigger the overflow:" + fenced("torch.f(0)") + "But this:" + fenced("torch.f(1)")
    assert "torch.f(0)" not in take(report, "issue.md").script


def test_the_error_that_the_title_complains_of_is_no_contrast(take):
    code = fenced("plan = torch.Plan(0)\nplan.step()\nplan.step()  # ZeroDivisionError: division by zero")
    report = f"# Plan crashes with ZeroDivisionError\nPlan does not check it.{code}`Plan` should raise a ValueError."
    assert take(report, "issue.md").script.count("plan.step()") == 2


def test_a_formula_above_a_whole_script_without_fences_is_left_out_and_said_to_be(take):
    script = "import torch\nx = torch.ones(2)\nprint(x.var())\n"
    repro = take(f"# torch.var is odd\n\nvar(x)=\u2211(x[i]-m)^2/n\n\n{script}", "issue.md")
    assert repro.script.endswith(script) and "^" not in repro.script
    assert any(change.startswith("Left out line 3: like code, but not Python") for change in repro.changes)


@pytest.mark.parametrize("above", ["torch.set_num_threads(1 1)", "n = 2 2"])
def test_a_typo_above_the_imports_is_refused_where_the_script_may_need_its_line(take, above):
    uses = "n" if above.startswith("n") else "2"
    with pytest.raises(UsageError, match="SyntaxError"):
        take(f"The variance is odd.\n\n{above}\nimport torch\nprint(torch.ones({uses}).var())\n", "issue.md")


@pytest.mark.parametrize("start", ["1. `import torch`\n", fenced("import torch") + "\n"])
def test_a_step_goes_on_with_the_statements_under_it(take, start):
    steps = "2. `x = torch.ones(2)`\n    `x.add_(1)`\n    `x.neg_()`\n3. `print(x)`\n"
    script = take(f"Odd:\n\n{start}{steps}", "issue.md").script
    assert script.endswith("x = torch.ones(2)\nx.add_(1)\nx.neg_()\nprint(x)\n")


def test_a_cut_traceback_in_a_fence_is_no_code_where_the_script_has_no_fence(take):
    cut = fenced('    plan.step()\n  File "torch/optim/plan.py", line 9, in step\n    go()\nKeyError: 1')
    repro = take(f"It fails:{cut}\nimport torch\nplan = torch.optim.Plan()\nplan.step()\n", "issue.md")
    assert repro.script.strip() == "import torch\nplan = torch.optim.Plan()\nplan.step()"


def test_a_prompt_that_lost_its_first_letter_is_still_a_prompt(take):
    session = "n [3]: x = torch.ones(2)\n\nIn [4]: torch.f(x)\nOut[4]: tensor(1.)"
    assert "\nx = torch.ones(2)" in take("Odd:" + fenced(session), "issue.md").script


def test_the_failing_statement_is_known_from_any_ipython_and_where_it_is_typed_twice(take):
    cell = "KeyError    Traceback (most recent call last)\nInput In [4], in <cell line: 1>()\n----> 1 torch.f(x)"
    report = "Odd:" + fenced("x = torch.ones(2)\ntorch.f(x)\nx = x[:0]\ntorch.f(x)") + "It gives:" + fenced(cell)
    assert take(report, "issue.md").failing_code == "torch.f(x)"


def test_a_misspelt_variable_is_the_one_that_is_never_read(take):
    repro = take("Odd:" + fenced("row_value, row_vector = torch.f()\nprint(row_val, row_vec)"), "issue.md")
    assert repro.script.rstrip().endswith("print(row_value, row_vector)")
    assert "Put row_value for the undefined row_val, as a likely typo." in repro.changes


@pytest.mark.parametrize(
    "code",
    [
        "input_1 = torch.ones(1)\ntorch.f(input_2)",
        "sample_a, sample_b = torch.f()\ntorch.g(sample)",
        "weight = torch.ones(1)\ntorch.f(weight, weights)",
        "torch.f(weights)\nweight = torch.ones(1)",
        "weight = torch.ones(1)" + "\ntorch.f(weights)" * 11,
    ],
)
def test_a_name_that_may_be_another_variable_is_not_guessed(take, code):
    with pytest.raises(UsageError, match="is not defined"):
        take("Odd:" + fenced(code), "issue.md")


def test_dynamo_is_imported_for_the_releases_that_do_not_load_it(take):
    assert "import torch, torch._dynamo" in take("Odd:" + fenced("import torch\ntorch._dynamo.reset()"), "i.md").script


def test_a_themed_shell_prompt_ends_the_script_that_it_listed(take):
    session = " ~/w  main \u25cf cat a.py\nimport torch\ntorch.f(0)\n ~/w  main \u25cf python a.py\nValueError: no size"
    assert take("Odd:" + fenced(session), "issue.md").script.split() == ["import", "torch", "torch.f(0)"]


def test_a_script_about_what_an_error_leaves_behind_gets_past_it(take, execute):
    code = fenced("left = [1, 2]\nleft.extend(1 // n for n in (1, 0))  # this raises\nleft.count(1)")
    assert execute(take(f"# extend changes the list even after an error\n{code}", "issue.md")).stdout == "2\n"


def test_a_report_about_what_an_error_leaves_behind_keeps_its_opening(take):
    code = fenced("left = [1, 2]\nleft.extend(1 // n for n in (1, 0))  # this raises\nleft.count(1)")
    assert take(f"# The list is non-deterministic after an error\n{code}", "issue.md").about_variation


def test_a_heading_on_the_documentation_inside_a_bug_report_does_not_make_it_one_of_the_docs(take):
    report = "# f is odd\n## Bug\nTwo things.\n## Documentation\nUnclear.\n## Code" + fenced("print(torch.f())")
    assert not take(report, "issue.md").faults_docs


@pytest.mark.parametrize(
    ("title", "call", "is_restored"),
    [("Wrong with JIT", "f()", True), ("f is wrong", "f()", False), ("Wrong with JIT", "torch.jit.script(f)()", False)],
)
def test_a_commented_decorator_is_run_where_the_title_is_of_a_compiler_that_nothing_uses(
    take, title, call, is_restored
):
    code = f"import torch\n#@torch.jit.script\ndef f():\n    print(torch.ones(1))\n{call}"
    assert ("\n@torch.jit.script\n" in take(f"# {title}\n\nSee:" + fenced(code), "issue.md").script) == is_restored


def test_a_stray_space_is_mended_in_a_report_without_fences(take):
    text = "## Bug\n\nThe index is odd.\n\n    import torch\n    t = torch.ones(2)\n     print(t.min())\n\nSee above."
    assert "\nprint(t.min())" in take(text, "issue.md").script


def test_a_comment_in_a_body_keeps_its_indentation_which_torchscript_needs(take):
    code = (
        "import torch\nclass M(torch.nn.Module):\n    def forward(self):\n        # one\n        return 1\nprint(M()())"
    )
    assert take(f"It is odd on my machine:\n{code}", "issue.md").script.strip() == code


@pytest.mark.parametrize("given", ["params", "model.parameters()"])
def test_an_optimizer_gets_a_parameter_where_the_report_leaves_out_a_model_that_nothing_else_uses(take, given):
    code = f"o = optim.Adam({given}, lr=1)\nCyclicLR(o, 1, 2)"
    assert "optim.Adam([torch.nn.Parameter(torch.ones(1))], lr=1)" in take("Odd:" + fenced(code), "issue.md").script
    with pytest.raises(UsageError, match="is not defined"):
        take("Odd:" + fenced(f"{code}\nf = list({given})"), "issue.md")


INPUTS = fenced("import torch\nx = torch.ones(4)\nweight = torch.ones(2)")


def test_a_call_that_is_only_told_of_below_its_inputs_is_run(take):
    words = "\n`torch.frob(x)` works fine, but `torch.frob(x, weight=weight)` gives this error:\n"
    repro = take(f"Weights:{INPUTS}{words}" + fenced("RuntimeError: sizes 2 and 4 must match"), "issue.md")
    assert "torch.frob(x, weight=weight)" in repro.script
    assert "torch.frob(x)" not in repro.script
    assert repro.header.symptom.kind == "exception"


@pytest.mark.parametrize(
    "words",
    [
        "As a workaround, `torch.frob(x.clone())` gives the same.",
        "`torch.frob(x)` should give ones.",
        "`torch.frob(x, other)` fails.",
        "`torch.frob(x, ...)` fails.",
        "`torch.frob(3)` fails.",
        "I came across `torch.frob(x)` in the manual.",
    ],
)
def test_other_calls_in_the_text_are_not_run(take, words):
    assert "frob" not in take(f"Weights:{INPUTS}\n{words}\n", "issue.md").script


def test_code_that_opens_a_quotation_is_run(take):
    text = "## To Reproduce\n\n> a=torch.ones(2)\ntorch.frob(a)\nRuntimeError: the types do not match\n"
    assert "\na=torch.ones(2)\ntorch.frob(a)" in take(text, "issue.md").script


def test_a_distribution_needs_no_import(take):
    script = take("Odd:" + fenced("print(Independent(Poisson(torch.ones(2)), 1))"), "issue.md").script
    assert "from torch.distributions import Independent" in script


def test_code_that_is_fine_until_something_happens_is_the_repro(take):
    values = "For the input:" + fenced("x = tensor([0.5])")
    repro = take("It behaves as expected, until f is called." + fenced("log.warning(torch.f(1))") + values, "issue.md")
    assert "torch.f(1)" in repro.script and "import logging as log" in repro.script


def test_a_block_of_values_does_not_stand_in_for_code_that_is_said_to_work(take):
    report = "This works:" + fenced("print(torch.f(1))") + "For the input:" + fenced("x = tensor([0.5])")
    assert "torch.f(1)" in take(report, "issue.md").script


def test_a_report_that_opens_on_a_wrong_result_prints_it_whatever_it_says_later(take):
    words = "# The behavior of f\n\nf gives incorrect results. I can't say how often my model fails."
    repro = take(words + fenced("b = torch.f(1)"), "issue.md")
    assert "displayhook(b)" in repro.script and repro.topic == "output"


def test_a_comment_may_open_a_session_with_short_prompts(take):
    assert "torch.f(x)" in take("Odd:" + fenced("# first\n> x = torch.ones(1)\n> torch.f(x)"), "issue.md").script


def test_lone_backticks_are_fences(take):
    quoted = "`\nTensor f(const Tensor& a) {\n  auto b = at::g(a);\n  return b;\n}\n`"
    script = take(f"## Bug\n\n`\nprint(torch.f(1))\n`\n\nIt is here:\n\n{quoted}\n", "issue.md").script
    assert "print(torch.f(1))" in script and "auto" not in script


def test_a_scheduler_gets_an_optimizer_unless_its_rates_are_pasted(take):
    code = fenced("s = torch.optim.lr_scheduler.StepLR(opt, 2)\nprint(s.get_lr())")
    assert "opt = torch.optim.SGD(" in take(f"Odd:{code}", "issue.md").script
    with pytest.raises(UsageError, match="'opt' is not defined"):
        take(f"Odd:{code}Output:" + fenced("[0.05]"), "issue.md")


@pytest.mark.parametrize(("second", "goes_on"), [("import torch\ntorch.g(0)", True), ("torch.g(0)", False)])
def test_a_check_for_one_script_that_lacks_an_error_does_not_hide_the_next(take, second, goes_on):
    report = "These should raise an error." + fenced("import torch\ntorch.f(0)") + fenced(second)
    assert any("goes on after an error" in change for change in take(report, "issue.md").changes) == goes_on
