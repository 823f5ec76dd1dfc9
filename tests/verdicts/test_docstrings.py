"""Reports whose bug, or whose fix, is in a docstring."""

import pytest
from msgspec.structs import replace

from harness.values.repro import CitedDocs
from harness.verdicts import passages
from tests.support.histories import FAIL, PASS, answer, builds

REPORT = 'The page says "the index of the last maximal value is returned", which is untrue for any `dim`.'
LAST = "Finds a maximum. With ties, the index of the last maximal value is returned. It has no gradient."
FIRST = LAST.replace("last", "first")


def reading(docstrings, outcomes=None, **asked):
    """`docstrings` has one for each release."""
    columns = builds(len(docstrings))

    def truth(run):
        index = columns.index(run.build)
        outcome = outcomes[index] if outcomes else PASS
        reads = any("__doc__" in patch.source for patch in run.environment.patches)
        return replace(outcome, stdout=f"docstring torch.f {docstrings[index]}\n") if reads else outcome

    cited = CitedDocs(("torch.f",), REPORT)
    return answer(truth, columns=columns, cited_docs=cited, about_docs=True, **asked)[0].answer


def test_the_change_of_a_quoted_passage_is_dated_and_quoted():
    said = reading([LAST] * 7 + [FIRST] * 9, every=False, faults_docs=True)
    assert said.startswith("The report faults the documentation. Where the report quotes it, the docstring of")
    assert "torch.f changed in 1.4.1 (from `With ties, the index of the last maximal value is" in said
    assert "the index of the first maximal" in said and "unchanged from there to 1.9.0" in said


def test_a_passage_that_stays_may_have_been_put_right_elsewhere():
    said = reading(["Finds a maximum.", LAST, LAST + " See also torch.g."], faults_docs=True)
    assert "is unchanged on 1.1.0 to 1.1.1, though a note elsewhere may have put it right" in said


def test_a_report_that_quotes_nothing_has_no_answer():
    said = reading(["Finds it.", "Finds a maximum."], faults_docs=True)
    assert said.startswith("No answer: the report's bug is in the doc") and "Finds" not in said


def test_with_no_quotation_the_entry_of_an_argument_that_the_report_names_is_followed():
    entries = ["Finds it. dim (int): a size", "Finds one. dim (int): a size", "Finds one. dim (int): an axis"]
    said = reading(entries, faults_docs=True)
    assert "For the arguments that the report names, the docstring of torch.f changed in 1.1.1 (from" in said


def test_a_report_that_only_cites_a_docstring_is_told_of_it_unless_the_script_is_fixed():
    assert "docstring of torch.f changed in 1.1.0" in reading([LAST, FIRST], [FAIL, FAIL])
    assert "docstring" not in reading([LAST, FIRST], [FAIL, PASS])


@pytest.mark.parametrize(
    ("later", "is_a_change"),
    [
        (LAST.replace("index", ":attr:`index`").replace("is returned.", "is\n    returned"), False),
        (LAST.replace("no gradient", "a gradient of zero"), False),
        (LAST.replace("returned.", "returned, on the CPU alone."), True),
        (LAST.replace("ties,", "ties, if stable is set,"), False),
        (LAST.replace("returned.", "returned. Keyword args:"), False),
        ("Finds a maximum.", True),
        ("", True),
    ],
)
def test_only_words_in_or_beside_the_quotation_count(later, is_a_change):
    assert bool(passages.first_change(LAST, later, passages.quoted(LAST, REPORT))) == is_a_change


def test_a_sign_counts_though_a_page_may_show_it_otherwise():
    rule = "It requires 0 < margin for each of the pairs."
    quoted = passages.quoted(rule, "'requires 0\N{FULLWIDTH LESS-THAN SIGN}margin for each of the pairs' is too strict")
    assert "`It requires 0 <= margin" in passages.first_change(rule, rule.replace("<", "<="), quoted)
