import pytest

from harness.repro.traits import traits_of


def test_comments_and_docstrings_give_no_trait():
    described = '"""On cuda, print(x)."""\nf()  # assert torch.cuda.is_available(); time.time(); key=1'
    assert traits_of(described) == traits_of("\nf()")


@pytest.mark.parametrize(
    ("script", "place"),
    [
        ("x = make()\ny = f(x)\nprint(tuple(y.shape))", (2,)),
        ("layer = Conv(0)\nx = make()\nprint(layer(x))", (3,)),
        ("def main():\n    x = make()\n    f(x)\nif __name__ == '__main__':\n    main()", (5, 3)),
        ("x = make()\nwith quiet():\n    g()\n    x[9]", (4,)),
    ],
)
def test_the_last_step_is_the_last_that_does_more_than_show_a_result(script, place):
    assert traits_of(script).last_step == place


@pytest.mark.parametrize(
    ("script", "one", "two"),
    [
        ("assert torch.cuda.is_available() and ready", True, False),
        ("if torch.cuda.device_count() == 0:\n    raise SystemExit", True, False),
        ("if not torch.cuda.is_available() or torch.cuda.device_count() < 2:\n    exit()", True, True),
        ("if torch.cuda.device_count() > 1:\n    model = parallel(model)", False, False),
        ("if torch.cuda.device_count() > 1:\n    raise NotImplementedError", False, False),
        ("def pick():\n    if not torch.cuda.is_available():\n        return 'cpu'", False, False),
    ],
)
def test_how_many_gpus_a_script_insists_on(script, one, two):
    assert (traits_of(script).insists_on_gpu, traits_of(script).insists_on_gpus) == (one, two)


def test_a_statement_starts_at_its_first_line_or_decorator_and_a_body_is_not_part_of_its_head():
    script = "@torch.jit.script\ndef f(x,\n      y):\n    z = (x\n         .add(y))\n    return z\n"
    assert traits_of(script).statement_starts == {2: 1, 3: 1, 5: 4}
