import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec.structs import replace

from harness.report import markdown, words
from harness.report.publishable import publishable
from harness.values.results import Report, Transition
from tests.support import reports

GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def rendered(report):
    return markdown.render(*publishable(report, None))


def structure(text):
    """The kinds of blocks, and any HTML."""
    return [token.content if token.type == "html_block" else token.type for token in GITHUB.parse(text)]


def test_it_has_what_a_maintainer_asks_for():
    text = rendered(reports.single())
    first, second = (cell.info.facts["git"] for cell in reports.single().rows[0].cells[1:3])
    in_order = [
        "introduced in 1.4.0 and fixed in 1.5.0",
        f"https://github.com/pytorch/pytorch/compare/{first}...{second}",
        "Likely cause, in compiled code",
        "Run with Python 3.7.16, numpy 1.18.1.",
        "| 1.0.0, 1.3.1 | pass |",
        f"| 1.4.0 | **fail** | simulated GPU: launches checked, no kernel run | `{reports.SIGNATURE}` |",
        f"```python\n{reports.SCRIPT}```",
        "torch-bisect bisect pool",
        "<details>",
        "*Reported, not measured.* Fixed in 1.5.0",
        reports.REFUSED.detail,
        reports.TRACEBACK,
        "`collect_env` of the first bad build:\n\n```text\nPyTorch version: 1.4.0",
        "</details>",
        "Made by torch-bisect",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), text, re.DOTALL)


def test_where_nobody_looked_it_says_how_to_find_the_cause():
    text = rendered(Report(reports.BUILDS, (reports.row("a", "pF"),)))
    assert "For the cause: torch-bisect why a" in text
    assert "compiled" not in text


def test_only_a_graft_is_called_proof():
    likely, proved = (
        rendered(Report(reports.BUILDS, (reports.row("a", "pF", cause=cause),)))
        for cause in (reports.LIKELY, reports.PROVED)
    )
    assert "Likely cause, in compiled code" in likely
    assert "proved" not in likely
    assert "Cause, proved: Adam.step" in proved
    assert "Speed up Adam, pull request 7" in proved
    assert "+    new()" in proved.partition("<details>")[2]


def test_a_transition_across_a_gap_names_no_single_release():
    text = rendered(Report(reports.BUILDS, (reports.row("a", "p.iF"),)))
    assert "**Introduced after 1.0.0, by 1.2.0**" in text
    assert "Not decided: 1.0.1, 1.1.0." in text


@pytest.mark.parametrize(
    ("source", "version", "expected"),
    [("pypi", "1.5.0", "v1.4.0...v1.5.0"), ("pytorch", "1.4.0", None), ("local", "1.5.0", None)],
)
def test_without_commits_the_comparison_takes_the_tags_of_releases(source, version, expected):
    builds = reports.build("1.4.0"), reports.build(version, source=source)
    edge = Transition("changed", *(replace(reports.cell(build, "pass"), info=None) for build in builds))
    assert words.comparison(edge) == (expected and f"https://github.com/pytorch/pytorch/compare/{expected}")


def test_a_nightlys_link_leads_to_the_commits_of_main():
    builds = (reports.build(f"2.2.0.dev202310{day}", source="nightly") for day in ("09", "10"))
    edge = Transition("changed", *(reports.cell(build, "pass") for build in builds))
    assert words.comparison(edge) == "https://github.com/pytorch/pytorch/commits/main?since=2023-10-07&until=2023-10-10"


def test_under_forty_lines_are_unfolded_however_long_the_history_and_the_script():
    for pattern, lines in ("pF", 15), ("ppFpFpuiFpFp", 15), ("pF", 200):
        row = reports.row("a", pattern, cause=reports.PROVED)
        row = replace(row, repro=replace(row.repro, script="# /// script\n# ///\n" + "print(1)\n" * lines))
        text = rendered(Report(reports.BUILDS, (row, *(reports.row("a", "p", variant=name) for name in "bc"))))
        assert len(re.sub(r"(?s)<details>.*?</details>", "folded", text).splitlines()) < 40
        assert "/// script" not in text and "- Variant `b`: passes on the CPU" in text


def assert_stays_text(text):
    document = rendered(reports.saying(text))
    assert structure(document) == structure(rendered(reports.saying("plain")))
    for block in GITHUB.parse(document):
        for token in block.children or ():
            assert token.type not in ("html_inline", "image", "s_open")
            assert token.type != "link_open" or token.attrs["href"].startswith("https://github.com/pytorch/")
            assert token.type != "text" or not re.search(r"@\w|#\d|GH-\d", token.content)


@pytest.mark.parametrize("text", [reports.HOSTILE, "1. a", "- a", "---", "> a", "# a", "a \\", "`@a` @b`"])
def test_users_text_stays_text(text):
    assert_stays_text(text)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from([*"`|\\ \n*_~<>[]()!#@-=1a.", "```", "<b>", "@me", "#1"]), max_size=12).map("".join))
def test_any_markup_stays_text(text):
    assert_stays_text(f"{text}a{text}")


@pytest.mark.parametrize("unit", ["x", "語", "`", "| @a "])
def test_long_texts_are_cut_to_fit_a_comment(unit):
    text = rendered(reports.saying(unit * 100_000))
    assert len(text.encode()) <= 65_536
    assert "characters cut" in text


def test_many_repros_give_their_answers_and_count_what_is_left_out():
    row = reports.row("a", "pF", answer="An answer. " * 20)
    text = rendered(Report(reports.BUILDS[:2], (replace(row, cells=row.cells[:2]),) * 500))
    assert len(text) <= 65_536
    assert f"Left out for want of room: {500 - text.count('| `a` |')} rows." in text
