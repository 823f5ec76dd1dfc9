import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.cause import candidates, reduction
from harness.cause.grafts import Grafter, Tree


def tree(files):
    files = {"p/a.py": files} if isinstance(files, str) else files
    return Tree({path: textwrap.dedent(text).lstrip("\n") for path, text in files.items()}.get)


def grafted(host, donor, *names):
    """The globals of the host's file after the graft, and that file's text."""
    text = Grafter(tree(host), tree(donor), ["p/a.py"]).graft(("p/a.py", name) for name in names)["p/a.py"]
    namespace = {}
    exec(text, namespace)
    return namespace, text


def test_only_the_named_function_changes():
    _, text = grafted(
        "def f():\n    return 1\n\n# mine\ndef g(): return 1\n", "def g(): return 2\ndef f():\n    return 2", "f"
    )
    assert text == "def f():\n    return 2\n\n# mine\ndef g(): return 1\n"


def test_a_function_brings_the_helpers_constants_imports_and_methods_that_the_host_lacks():
    donor = """
    from math import floor, ceil
    SCALE = 2.6
    def helper(): return floor(SCALE)
    def unused(): pass
    class A:
      def f(self):
        return self.more()
      def more(self):
        return helper()
    """
    namespace, text = grafted("'''Doc.'''\nclass A:\n    def f(self):\n        return 1\n", donor, "A.f")
    assert namespace["A"]().f() == 2
    assert namespace["__doc__"] == "Doc."
    assert "unused" not in text and "ceil" not in text


def test_lazy_annotations_come_with_a_function_that_needs_them():
    donor = "from __future__ import annotations\nimport os\ndef f(x: Later): return 2\n"
    assert grafted("import os\ndef f(x): return 1\n", donor, "f")[0]["f"](0) == 2


def test_a_getter_goes_with_its_setter_and_a_heading_without_its_members():
    source = (
        "class A({}):\n    @property\n    def x(self): return {n}\n    @x.setter\n    def x(self, v): self.y = {n}\n"
    )
    host, donor = source.format("list", n=1), source.format("dict", n=2)
    assert grafted(host, donor, "A.x")[1] == source.format("list", n=2)
    assert grafted(host, donor, "A")[1] == source.format("dict", n=1)


def test_a_class_that_gets_another_base_gets_the_methods_that_it_had_inherited():
    host = "class Base:\n    def step(self): return 1\nclass A(Base):\n    rate = 1\n"
    donor = "class Base:\n    def step(self): return 1\nclass A:\n    rate = 1\n    def step(self): return 2\n"
    assert grafted(host, donor, "A")[0]["A"]().step() == 2


def test_it_reaches_into_other_files_and_adds_new_ones():
    host = tree({"p/__init__.py": "", "p/a.py": "def f(): return 1\n", "p/b.py": "OLD = 1\n"})
    donor = {
        "p/__init__.py": "",
        "p/a.py": "from .b import NEW\nfrom p.c import g\ndef f(): return NEW + g()\n",
        "p/b.py": "OLD = 2\nNEW = 3\n",
        "p/c.py": "def g(): return 4\n",
    }
    grafter = Grafter(host, tree(donor))
    files = grafter.graft([("p/a.py", "f")])
    assert (files["p/b.py"], files["p/c.py"]) == ("OLD = 1\nNEW = 3\n", donor["p/c.py"])
    assert "--- /dev/null\n+++ b/p/c.py" in grafter.patch(files)


def test_docstrings_annotations_and_layout_are_no_change():
    old, new = (
        tree("def f(x, async=1):\n    return (x)\n"),
        tree("def f(x: int, async=1) -> int:\n    'Doc.'\n    return x # y\n"),
    )
    assert old.unit(("p/a.py", "f"))
    assert not Grafter(old, new).differs(("p/a.py", "f"))


def test_candidates_begin_with_what_was_reached_and_what_it_uses_from_import():
    source = "TABLE = {{}}\nOTHER = {n}\n{}def f(): return TABLE\ndef g(): return {n}\ndef h(): return {n}\n"
    host = tree({"p/a.py": source.format("", n=1), "p/b.py": "X = 1\n"})
    donor = tree({"p/a.py": source.format("TABLE[bytes] = 1\n", n=2), "p/b.py": "X = 2\n"})
    entered = [("p/a.py", "g"), ("p/a.py", "f")]
    rounds = candidates.rounds(Grafter(host, donor), entered, [("p/a.py", "g")], ["p.a", "p.b"], "")
    assert [[name for _, name in places] for places in rounds] == [
        ["g", "TABLE[bytes]"],
        ["g", "TABLE[bytes]", "OTHER", "h"],
        ["g", "TABLE[bytes]", "OTHER", "h", "X"],
    ]


PLACES = [(f"file{number // 4}", f"f{number}") for number in range(24)]


def trial_for(needed, breaking=()):
    def trial(places):
        return "broken" if set(breaking) & set(places) else "flipped" if set(needed) <= set(places) else "unchanged"

    return trial


@given(st.sets(st.sampled_from(PLACES), min_size=1, max_size=4), st.sets(st.sampled_from(PLACES), max_size=3))
def test_the_search_finds_just_what_is_needed_among_what_breaks_the_run(needed, breaking):
    trial = trial_for(needed, breaking - needed)
    found, _ = reduction.flipping(PLACES, trial, tries=100)
    assert set(reduction.fewest(found, trial)) == needed


@pytest.mark.parametrize(("breaking", "all_ran"), [((), True), (PLACES[:1], False)])
def test_the_search_says_whether_everything_could_be_tried(breaking, all_ran):
    assert reduction.flipping(PLACES, trial_for([("elsewhere", "f")], breaking), tries=100) == ([], all_ran)
