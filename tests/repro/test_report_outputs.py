"""Which of the values in a report are the wrong output."""

import pytest

from harness.values.repro import Symptom
from tests.support.markdown import fenced, on_release


def test_a_block_labelled_as_output_is_never_code(take):
    code = fenced("word = 'tea'\nprint(word)\nprint(torch.f(word))")
    output = fenced("tea\n4")
    assert take(f"The length is wrong.{code}Output:{output}", "issue.md").header.symptom.text == "4"


def test_steady_lines_before_a_chance_value_are_not_the_symptom(take):
    session = ">>> x = torch.randn(9).log()\n>>> x.max()\ntensor(nan)\n>>> torch.f(x)\ntensor(4.1e+30)"
    assert take("The last is wrong." + fenced(session), "issue.md").header.symptom is None


def test_values_after_a_line_that_is_said_to_raise_are_not_the_symptom(take):
    code = "print(torch.f(1))  # error: it tries to broadcast\nprint(torch.f(2))  # True"
    assert take("Inconsistent:" + fenced(code), "issue.md").header.symptom is None


def test_comments_over_a_print_say_what_it_prints(take):
    code = "x = torch.ones(1)\n\n# prints tensor([3.])\n# should be tensor([2.])\nprint(x.frob())"
    assert take("Odd:" + fenced(code), "issue.md").header.symptom == Symptom("output", "tensor([3.])", "tensor([2.])")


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


def test_a_few_values_among_other_output_are_not_taken_for_what_is_wrong(take):
    code = fenced("print(torch.ones(1))\nprint(torch.net())")
    one, many = (fenced("tensor([1.])" + "\n(a): Proxy()" * count) for count in (1, 2))
    assert take(code + one, "issue.md").header.symptom == Symptom("output", "tensor([1.])")
    assert take(code + many, "issue.md").header.symptom is None


def test_a_line_of_a_graph_is_not_a_value(take):
    graph = "graph(%x : int):\n  %1 : int = prim::Constant()\n    block0():\n      -> ()\n  return (%1)"
    assert take(fenced("print(torch.f().graph)") + "It gives" + fenced(graph), "issue.md").header.symptom is None


def test_an_editor_may_be_only_where_the_script_was_run(take):
    repro = take("In PyCharm I get this:" + fenced("print(torch.f(1))") + fenced("tensor(3)"), "issue.md")
    assert repro.header.symptom == Symptom("output", "tensor(3)")


def test_code_and_its_result_may_each_follow_a_label(take):
    text = "## To Reproduce\nin: torch.ones(1) > 0.5\nout: tensor([False])\n## Expected behavior\nout: tensor([True])"
    assert take(text, "issue.md").header.symptom == Symptom("output", "tensor([False])", "tensor([True])")


def test_output_that_was_set_out_on_several_lines_is_still_output(take):
    text = fenced("print('compiled', torch.f(1))") + "Each is a pair:" + fenced("compiled [\n  (1, 2),\n  (1, 3)\n]")
    assert take(text, "issue.md").header.symptom == Symptom("output", "(1, 2),\n(1, 3)")


def test_a_number_printed_before_a_list_is_not_code(take):
    repro = take("See:" + fenced("print(64, torch.f(1))") + "On mine:" + fenced("64 [0, 3]"), "issue.md")
    assert repro.header.symptom == Symptom("output", "64 [0, 3]")


def test_rules_and_labels_that_the_script_prints_do_not_hide_its_values(take):
    code = fenced("print('-----')\nprint('seen', torch.seen)\nprint('count', torch.count)")
    assert take(f"See:{code}It shows:" + fenced("-----\nseen {}\ncount 1"), "issue.md").header.symptom.text == "count 1"


def test_what_a_self_naming_format_prints_is_output_and_not_code(take):
    code = fenced('total = torch.f()\nprint(f"{total=}")')
    repro = take(f"The sum is wrong.{code}We got this:" + fenced("total=tensor([0, 612])"), "issue.md")
    assert repro.header.symptom == Symptom("output", "total=tensor([0, 612])")


def test_a_sum_that_is_worked_out_in_a_comment_is_not_output(take):
    code = "print(torch.f(7.5))  # 9\n# torch.round(7.5) = 8"
    assert take(fenced(code), "issue.md").header.symptom == Symptom("output", "9")


def test_an_arrow_starts_a_remark_and_output_that_will_be_correct_is_a_contrast(take):
    text = fenced("print(torch.f(1))") + fenced("tensor(3)  ---> incorrect, it should match eager mode")
    text += "With 2, the output will be correct:" + fenced("print(torch.f(2))") + fenced("tensor(4)")
    repro = take(text, "issue.md")
    assert repro.header.symptom == Symptom("output", "tensor(3)")
    assert "f(2)" not in repro.script


def test_a_labelled_output_may_be_in_bold_and_hold_the_scripts_own_words(take):
    text = fenced('print("Winner:", torch.f(1))') + "Actual output: **Winner: [2]**\nExpected output: **Winner: [0]**"
    assert take(text, "issue.md").header.symptom == Symptom("output", "Winner: [2]", "Winner: [0]")


def test_a_value_with_a_tick_is_a_contrast(take):
    text = fenced("print(torch.f(0))  # tensor(nan) ❌\nprint(torch.f(1))  # tensor(2.) ✅")
    assert take(text, "issue.md").header.symptom == Symptom("output", "tensor(nan)")


def test_a_bound_is_not_an_expected_value(take):
    text = fenced("print(torch.f(0))  # should be >= 10, but got 6")
    assert take(text, "issue.md").header.symptom == Symptom("output", "6")


def test_code_that_is_retyped_after_a_session_is_not_its_output(take):
    text = ">>> import torch\n>>> torch.f(1)\n\nOn Colab\nx=torch.tensor([2.,2.])\n"
    assert take(text, "issue.md").header.symptom is None


def test_results_that_should_be_the_same_are_the_wrong_ones_and_each_is_printed(take):
    text = fenced("torch.f(1)\n# %%\ntorch.g(1)") + "They differ, though we expect them to be the same:"
    repro = take(text + fenced("tensor([1.])\ntensor([2.])"), "issue.md")
    assert repro.header.symptom == Symptom("output", "tensor([1.])\ntensor([2.])")
    assert "displayhook(torch.f(1))\n# %%\ndisplayhook(torch.g(1))" in repro.script


@pytest.mark.parametrize(("size", "is_the_scripts"), [("[1, 2]", True), ("[1, 2, 3]", False)])
def test_an_error_for_another_value_than_the_scripts_is_not_its_symptom(take, size, is_the_scripts):
    text = fenced("size = [1,2]\ntorch.f(size)") + f"With size = {size}, the error is: ValueError: it is too long"
    text += "\n\nAlso, when the size is short, we get: RuntimeError: it is too short"
    assert (take(text, "issue.md").header.symptom is not None) == is_the_scripts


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


def test_a_result_with_its_value_in_a_comment_is_printed_and_an_input_is_not(take):
    code = "x = torch.tensor([1e9])  # tensor([1.0000e+09])\nout = torch.f(x)  # tensor([nan])"
    repro = take("It gives a wrong result." + fenced(code), "issue.md")
    assert repro.header.symptom == Symptom("output", "tensor([nan])")
    assert ("displayhook(out)" in repro.script, "displayhook(x)" in repro.script) == (True, False)


def test_an_assignment_is_not_printed_for_output_that_follows_it(take):
    repro = take(fenced("print(torch.f(1))\ny = torch.g(1)\n# %%\nz = torch.g(2)\ntensor([3.])"), "issue.md")
    assert (repro.header.symptom.text, "displayhook" in repro.script) == ("tensor([3.])", False)


def test_a_call_that_is_set_equal_to_its_result_is_run_and_the_wrong_result_is_the_symptom(take):
    code = "x = torch.f(1)\ntorch.g(x[:, 1]) = [2, 0]   # incorrect\ntorch.g(x.clone()) = [0, 2]   # correct"
    repro = take("The counts are wrong." + fenced(code), "issue.md")
    assert (repro.header.symptom.text, "displayhook(torch.g(x[:, 1]))" in repro.script) == ("[2, 0]", True)


@pytest.mark.parametrize(("pasted", "text"), [("(8,)\n(8,", None), ("(8,)\n(8,)\n(7,", "(8,)\n(8,)\n(7,")])
def test_a_paste_that_breaks_off_before_the_last_print_is_no_symptom(take, pasted, text):
    code = "print('sizes')\nprint(np.f().shape)\nprint(np.g().shape)\nprint(torch.g().shape)"
    symptom = take("The size is wrong." + fenced(code) + "It gives:" + fenced(pasted), "issue.md").header.symptom
    assert (symptom and symptom.text) == text


def test_the_only_block_that_does_anything_is_no_contrast(take):
    text = "The result is wrong." + fenced("def f(x):\n    return torch.g(x)") + "With a small shift it is correct:"
    repro = take(text + fenced("print(f(0))  # prints False\nprint(f(1e-8))  # prints True"), "issue.md")
    assert repro.header.symptom == Symptom("output", "False\nTrue")


def test_the_rows_that_a_tensors_repr_leaves_out_do_not_end_a_paste(take):
    pasted = "tensor([[0, 0],\n...,\n[7, 7]])"
    assert take("The result is wrong." + fenced("torch.f(1)") + pasted, "issue.md").header.symptom.text == pasted


def test_a_value_in_backticks_may_end_a_sentence_on_a_line_of_its_own(take):
    repro = take("Odd:" + fenced("print(torch.f(1))") + "The result is\n`tensor(-inf)`.", "issue.md")
    assert repro.header.symptom.text == "tensor(-inf)"


def test_a_paste_that_breaks_off_in_its_first_tensor_is_no_symptom_however_many_lines_it_has(take):
    text = "Odd:" + fenced("print(torch.eye(3))\nprint(torch.f(1))") + fenced("tensor([[1., 0.],\n[0., 1.],\n[0., 2")
    assert take(text, "issue.md").header.symptom is None


@pytest.mark.parametrize("remark", ["# should be 2", "<- expected: tensor([2])", "here should be 2"])
def test_a_pasted_value_that_a_remark_corrects_is_the_wrong_one(take, remark):
    text = "Odd:" + fenced("print(torch.f(1))\nprint(torch.f(2))") + fenced(f"tensor([1])\ntensor([5]) {remark}")
    symptom = take(text, "issue.md").header.symptom
    assert (symptom.text, symptom.expected) == ("tensor([1])\ntensor([5])", "")


def test_a_paste_that_the_report_ends_in_may_lack_the_wrong_line(take):
    report = "Odd:" + fenced("print(torch.f(1))\nprint(torch.g(1))") + "Output:\n\n```\ntensor(1.)\n"
    assert take(report, "issue.md").header.symptom is None
    assert take(report + "```\n", "issue.md").header.symptom == Symptom("output", "tensor(1.)")
    assert take(report + "tensor(2.)\n", "issue.md").header.symptom == Symptom("output", "tensor(1.)\ntensor(2.)")


def test_the_number_of_a_block_is_no_output(take):
    report = "They differ:" + fenced("print(torch.f(1))") + "We get\n\n(1)\n" + fenced("tensor(3.)")
    assert take(report, "issue.md").header.symptom == Symptom("output", "tensor(3.)")


@pytest.mark.parametrize(("call", "adds_it"), [("torch.f(1)", True), ("torch.f(1).size()", False)])
def test_a_size_that_is_given_for_a_tensor_is_printed(take, call, adds_it):
    repro = take("Odd:" + fenced(f"{call}\n# torch.Size([4, 31])"), "issue.md")
    assert repro.header.symptom == Symptom("output", "torch.Size([4, 31])")
    assert ("'shape'" in repro.script) == adds_it


def test_a_title_about_a_wrong_result_outweighs_later_words_about_errors(take):
    body = fenced("print(torch.f(torch.rand(1)))") + "It should agree with g, or raise an error."
    assert take(f"# torch.f gives wrong gradients\n{body}", "issue.md").topic == "output"
    assert take(f"# torch.f is odd\n{body}", "issue.md").topic is None


def test_an_output_of_a_release_and_those_after_it_is_the_reported_one(take):
    report = "Odd:" + fenced("print(torch.f(1))") + "With PyTorch 1.3 or above, I have" + fenced("tensor(3.)")
    assert take(report + "PyTorch version: 1.4.0", "issue.md").header.symptom == Symptom("output", "tensor(3.)")


def test_code_with_which_all_is_back_to_normal_is_left_out(take):
    report = "Odd:" + fenced("print(torch.f(1))") + "With g it is back to normal:" + fenced("print(torch.g(1))")
    assert "torch.g" not in take(report, "issue.md").script


def test_of_two_values_in_one_comment_the_first_is_the_scripts(take):
    code = "x = torch.f(1)\n# x = torch.f(2)\nprint(x)  #-128 #-32768"
    assert take("Odd:" + fenced(code), "issue.md").header.symptom == Symptom("output", "-128")


def test_a_session_that_is_typed_again_under_expect_gives_the_right_output(take):
    seen, wanted = fenced("In [7]: torch.f(1)\nOut[7]: tensor(0.)"), fenced("In [2]: torch.f(1)\nOut[2]: tensor(1.)")
    repro = take(f"## Bug{seen}## Expect{wanted}", "issue.md")
    assert repro.header.symptom == Symptom("output", "tensor(0.)", "tensor(1.)")


@pytest.mark.parametrize(("shown", "is_followed"), [("optimizer.defaults['lr']", True), ("weight.item()", False)])
def test_a_random_parameter_that_only_an_optimizer_gets_leaves_no_output_to_chance(take, shown, is_followed):
    code = f"weight = torch.randn(1)\noptimizer = torch.optim.SGD([weight], lr=0.2)\nprint({shown})"
    assert bool(take("Odd:" + fenced(code) + "Output:" + fenced("0.25"), "issue.md").header.symptom) == is_followed


@pytest.mark.parametrize(
    "opening", ["# An inaccurate description of f", "# Feedback\nThere is the following issue on this page: a.html"]
)
def test_feedback_on_a_page_faults_the_documentation(take, opening):
    assert take(opening + fenced("torch.f(1)"), "issue.md").faults_docs


@pytest.mark.parametrize("order", [1, -1])
def test_of_results_that_are_labelled_with_releases_the_later_ones_is_the_bug(take, order):
    results = [("2.9", "tensor([1., 1.])"), ("2.10", "tensor([0., 1.])")][::order]
    blocks = "".join(fenced(f"# torch {release}\n{value}") for release, value in results)
    repro = take("The slope is not what it was." + fenced("import torch\nprint(torch.f())") + blocks, "issue.md")
    assert repro.header.bad == "2.10.0"
    assert repro.header.symptom.text == "tensor([0., 1.])"


@pytest.mark.parametrize(("name", "is_a_value"), [("torch.qr", False), ("torch.int8", True), ("torch.strided", True)])
def test_a_functions_name_in_a_comment_is_no_output(take, name, is_a_value):
    repro = take("Odd:" + fenced(f"x = torch.f()\nprint(x.kind)\n# {name}"), "issue.md")
    assert repro.header.symptom == (Symptom("output", name) if is_a_value else None)


def test_the_heading_of_a_parameter_does_not_end_a_paste(take):
    code = fenced("layer = torch.f()\nprint(1)\nprint(layer.weight)")
    repro = take(f"Odd:{code}returns" + fenced("1\nParameter containing:\ntensor([0.5])"), "issue.md")
    assert repro.header.symptom == Symptom("output", "1\ntensor([0.5])")


@pytest.mark.parametrize(
    ("set_up", "prints"),
    [("torch.cuda.manual_seed(0)", True), ("x = x.cuda()", False), ("x = torch.cuda.FloatTensor(1)", False)],
)
def test_seeding_a_gpu_does_not_keep_a_result_from_being_printed(take, set_up, prints):
    script = take("The result is odd." + fenced(f"x = torch.ones(1)\n{set_up}\ny = torch.f(x)"), "issue.md").script
    assert ("displayhook(y)" in script) == prints


def test_what_is_printed_on_the_way_to_a_cut_traceback_is_not_the_symptom(take):
    script = "The gradient is off." + fenced("loss = torch.f(1)\nprint(loss)\nloss.backward()")
    cut = fenced('tensor(2.)\nTraceback (most recent call last):\n  File "a.py", line 3, in <module>')
    assert take(script + cut, "issue.md").header.symptom is None
    assert take(script + fenced("tensor(2.)"), "issue.md").header.symptom == Symptom("output", "tensor(2.)")


@pytest.mark.parametrize(
    ("title", "prints"), [("The gradient of f is doubled", True), ("f is slow", False), ("backward raises", False)]
)
def test_a_report_on_a_gradient_prints_those_of_its_inputs(take, title, prints):
    code = "a = torch.ones(2, requires_grad=True)\nb = torch.ones(2)\ntorch.f(a, b).backward()"
    script = take(f"# {title}\n\nSee:" + fenced(code), "issue.md").script
    assert script.endswith(".backward(); displayhook(getattr(a, 'grad', None))\n") == prints


def test_a_value_that_an_arrow_marks_in_capitals_is_read(take):
    script = fenced("for n in (0, 1):\n    print(n, torch.f(n))")
    output = fenced("0 tensor([9])  <------ WRONG RESULT\n1 tensor([3])")
    assert take(f"Odd:{script}It gives:{output}", "issue.md").header.symptom.text == "0 tensor([9])\n1 tensor([3])"


def test_lines_that_are_all_among_the_expected_ones_are_not_the_symptom(take):
    script = fenced("for n in (0, 1):\n    print(n, torch.f(n))")
    output, expected = fenced("0 tensor([9]) oh no\n1 tensor([3])"), fenced("0 tensor([2])\n1 tensor([3])")
    assert take(f"Odd:{script}It gives:{output}Expected output:{expected}", "issue.md").header.symptom is None


def test_a_rough_figure_in_a_comment_is_no_output(take):
    assert take("Odd:" + fenced("print(torch.f(1))  # a third (~3333) of them"), "issue.md").header.symptom is None


@pytest.mark.parametrize(("title", "varies"), [("f is not reproducible", True), ("f is wrong, reproducibly", False)])
def test_a_report_that_opens_on_results_that_vary(take, title, varies):
    assert take(f"# {title}\n" + fenced("print(torch.f(1))"), "issue.md").about_variation == varies


def test_a_wrong_line_may_read_the_same_as_a_right_one_beside_it(take):
    text = "Odd:" + fenced("print(torch.f(0))\nprint(torch.f(1))") + "It gives:" + fenced("False\nFalse")
    symptom = take(text + "Expected output:" + fenced("True\nFalse"), "issue.md").header.symptom
    assert symptom == Symptom("output", "False\nFalse", "True\nFalse")


@pytest.mark.parametrize(("words", "symptom"), [("which is ok, but", "tensor([2])"), ("and then", None)])
def test_a_paste_that_the_next_words_approve_is_a_contrast(take, words, symptom):
    text = f"Odd:{fenced('print(torch.f())')}I see{fenced('tensor([1])')}{words} it is{fenced('tensor([2])')}"
    assert take(text, "issue.md").header.symptom == (symptom and Symptom("output", symptom))


def test_a_tensor_under_expected_behavior_is_the_expected_one_whatever_its_sentence(take):
    text = f"Odd:{fenced('print(torch.f())')}{fenced('tensor(1.5)')}## Expected behavior\nHaving `tensor(2.5)` again"
    assert take(text, "issue.md").header.symptom == Symptom("output", "tensor(1.5)", "tensor(2.5)")


def test_a_number_in_which_the_paste_breaks_off_is_not_followed(take):
    text = "Odd:" + fenced("print(torch.f())") + "Output:\n```\ntensor([[1.25, 2.25],\n        [3.25, 4.2"
    assert take(text, "issue.md").header.symptom.text == "tensor([[1.25, 2.25],"


@pytest.mark.parametrize(("rest", "is_read"), [("", False), ("\nSecond\n3", True)])
def test_a_paste_that_breaks_off_before_the_scripts_last_label_is_no_symptom(take, rest, is_read):
    code = "print('First')\nfor n in 1, 2, 3:\n    print(torch.f(n))\nprint('Second')\nprint(torch.g())"
    text = f"Odd:{fenced(code)}Output:\n```\nFirst\n1\n2\n4{rest}"
    assert bool(take(text, "issue.md").header.symptom) == is_read


@pytest.mark.parametrize(
    ("title", "is_so"),
    [
        ("frob gives a non-zero value at the midpoint", True),
        ("Loss of precision in frob", True),
        ("frob is wrong under mixed precision", False),
        ("frob is wrong after torch.nonzero", False),
    ],
)
def test_a_report_may_open_on_rounding(take, title, is_so):
    assert take(f"# {title}\n" + fenced("print(torch.frob(1))"), "issue.md").about_rounding == is_so


def test_a_paste_that_breaks_off_before_a_functions_last_print_is_no_symptom(take):
    code = fenced("def compare(x):\n    print(x == torch.f(x))\n    print(x == torch.g(x))\ny = compare(1)")
    text = f"Outputs differ:{code}Output\n```\ntensor([[True, True],\n        [True,"
    assert take(text, "issue.md").header.symptom is None


def test_the_reporters_own_table_is_not_the_scripts_output(take):
    table = "| size | result |\n|---|---|\n| 1 | 0.0 |\n| 2 | 4.0 |\n"
    text = "Odd:" + fenced("print(torch.f(1))  # tensor([0.])") + f"\nFor more sizes:\n\n{table}"
    assert take(text, "issue.md").header.symptom == Symptom("output", "tensor([0.])")


def test_the_error_of_the_script_without_one_part_is_not_the_symptom(take):
    aside = "Note the `x**1`: it is needed, without it, there is an error:" + fenced("RuntimeError: it has no grad_fn")
    text = "Odd:" + fenced("print(torch.f(2**1))") + "The output is:" + fenced("tensor([0.])") + aside
    assert take(text, "issue.md").header.symptom == Symptom("output", "tensor([0.])")


def test_output_whose_label_reads_like_code_is_not_run(take):
    pasted = "torch.frob(x) : tensor([nan])"
    code = fenced("x = torch.ones(1)\nprint(f'torch.frob(x) : {torch.frob(x)}')")
    assert take(f"Odd:{code}Returns:" + fenced(pasted), "issue.md").header.symptom == Symptom("output", pasted)


def test_a_row_of_a_tensor_keeps_its_place_when_an_arrow_points_from_it(take):
    pasted = "tensor([[0., 0.],\n        [0., nan],  -> this entry is wrong\n        [0., 0.]])"
    report = "Odd:" + fenced("print(torch.f())") + "Output:" + fenced(pasted)
    assert take(report, "issue.md").header.symptom.text == "tensor([[0., 0.],\n[0., nan],\n[0., 0.]])"
