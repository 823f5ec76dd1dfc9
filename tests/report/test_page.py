import pytest
from axe_playwright_python.sync_playwright import Axe
from msgspec.structs import replace
from playwright.sync_api import expect

from harness.report import as_json
from harness.values.results import Report, Transition
from tests.support import reports
from tests.support.browser import CHROMIUM, LAPTOP, PHONE, mark, overflow, shown_rows

pytestmark = [pytest.mark.browser, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")]


def tall():
    return Report(reports.BUILDS, tuple(reports.row(f"row{number}", "pFp") for number in range(45)))


def test_the_answer_comes_first_and_the_matrix_fits_a_laptop(visit):
    report = reports.varied()
    page = visit(replace(report, rows=report.rows[:3]))
    answer = page.locator(".answers li").first
    expect(answer).to_contain_text("introduced in 1.4.0 and fixed in 1.5.0")
    assert answer.bounding_box()["y"] < page.locator(".matrix").bounding_box()["y"] < LAPTOP["height"]
    expect(page.locator(".versions th")).to_have_count(57)
    assert overflow(page, "html") == overflow(page, ".matrix tbody") == 0
    heading, cell = page.locator(".versions th").last.bounding_box(), mark(page, "pool@local/2.17.0a0").bounding_box()
    assert heading["x"] <= cell["x"] < cell["x"] + cell["width"] <= heading["x"] + heading["width"]
    assert page.locator(".cuda td").all_text_contents()[:5] == ["9.0", "10.0", "10.2", "11.7", "11.8"]


def test_a_cell_opens_all_that_is_known_of_it(visit):
    page = visit()
    mark(page, "pool@1.4.0").click()
    text = page.get_by_role("dialog", name="pool on torch 1.4.0").inner_text()
    package = reports.build("1.4.0").package
    for part in (reports.TRACEBACK.strip(), reports.REFUSED.kernel, reports.REFUSED.detail, "0.25 s", "3.7.16"):
        assert part in text
    for part in (package.filename, package.sha256, "numpy 1.18.1", "simulated GPU", "run pool --torch 1.4.0"):
        assert part in text
    assert page.url.endswith("#pool@1.4.0")
    page.get_by_role("link", name="compare the two outputs").click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    expect(page.locator(":target .sides")).to_be_in_viewport()


def test_a_cell_names_the_wheel_that_it_ran_on_and_not_its_columns(visit):
    column = reports.BUILDS[0]
    newer = replace(column, package=replace(column.package, filename="for-3.12.whl", sha256="ab" * 32))
    report = Report((column,), (reports.row("a", "p", builds=(newer,)),))
    expect(visit(report, "#a@1.0.0").get_by_role("dialog")).to_contain_text("for-3.12.whl")
    assert "ab" * 32 in as_json(report)


def test_a_transition_opens_both_outputs_and_the_cause(visit):
    page = visit()
    page.locator(".repro", has_text="optimizer").locator(".edge.introduced").click()
    opened = page.locator(":target")
    expect(opened).to_be_in_viewport()
    before, after = (side.bounding_box() for side in opened.locator(".sides > div").all())
    assert before["y"] == after["y"]
    assert before["x"] < after["x"]
    expect(opened.get_by_text("Cause, proved: Adam.step")).to_be_visible()
    expect(opened.locator("ins")).to_have_text("+    new()")
    assert "/pytorch/pytorch/compare/" in opened.get_by_role("link", name="Upstream commits").get_attribute("href")


def test_links_reach_a_cell_or_a_row_even_through_a_filter(visit):
    page = visit(fragment="#pool[contiguous]@2.1.0+cu118")
    expect(page.get_by_role("dialog", name="pool[contiguous] on torch 2.1.0+cu118")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_label("Name", exact=True).fill("pool")
    page.evaluate("location.hash = 'norm'")
    expect(page.locator("article#norm h3")).to_be_in_viewport()


def test_rows_of_one_name_have_links_of_their_own(visit):
    rows = (reports.row("é 1", "p"), reports.row("é 1", "F"))
    page = visit(Report(reports.BUILDS, rows), "#%C3%A9%201~2@1.0.0")
    expect(page.get_by_role("dialog")).to_contain_text(reports.SIGNATURE)


def test_filters(visit):
    page = visit()
    page.get_by_label("Name", exact=True).fill("POOL")
    assert shown_rows(page) == ["pool", "contiguous"]
    expect(page.locator("article:visible")).to_have_count(2)
    page.get_by_label("Name", exact=True).clear()
    page.get_by_label("Still broken").check()
    assert shown_rows(page) == ["norm", "sparse"]
    page.get_by_role("combobox").select_option("flaky")
    assert shown_rows(page) == ["norm"]
    expect(page.locator(".answers li:visible")).to_have_count(1)
    expect(page.locator("output")).to_have_text("1 of 7 rows")


def test_which_release_can_i_use(visit):
    page = visit()
    usable = page.locator(".usable")
    expect(usable).to_contain_text("Tick the rows")
    page.get_by_label("Choose pool", exact=True).check()
    expect(usable.locator("pre")).to_have_text('pip install "torch>=1.0.0,<=2.16.0,!=1.4.0"')
    expect(usable.get_by_text("simulated GPU")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("sparse")
    page.get_by_role("button", name="Choose the rows shown").click()
    expect(usable.locator("pre")).to_have_text(['pip install "torch==2.2.0"', 'pip install "torch==1.0.0"'])
    expect(usable.get_by_text("simulated GPU")).to_be_hidden()
    page.get_by_label("Name", exact=True).clear()
    page.get_by_label("Choose sample").check()
    expect(usable).to_contain_text("No release was seen to pass sparse and sample.")
    page.get_by_role("button", name="Choose none").click()
    expect(usable.locator("pre")).to_have_count(0)


def test_the_specifiers_are_the_same_without_javascript(visit):
    row = reports.row("b", "p" * 30 + "iiiiiip")
    changing = replace(row, transitions=(Transition("changed", *row.cells[19:21]),))
    report = Report(reports.BUILDS, (reports.row("a", "p....p.....pFp"), changing))
    pages = visit(report), visit(report, java_script_enabled=False)
    first, second = (page.locator(".usable pre").all_text_contents() for page in pages)
    assert first == second
    assert len(first) == 4


def test_the_keyboard(visit):
    page = visit()
    page.locator(".matrix thead").focus()
    for key in ("Tab", "ArrowDown", "ArrowDown", *["ArrowRight"] * 7, "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog", name="pool[contiguous] on torch 1.4.0")).to_be_visible()
    page.keyboard.press("Escape")
    expect(mark(page, "pool[contiguous]@1.4.0")).to_be_focused()
    page.keyboard.press("Home")
    page.keyboard.press("Space")
    expect(page.get_by_label("Choose pool[contiguous]")).to_be_checked()
    page.keyboard.press("Tab")
    expect(page.locator(".legend summary")).to_be_focused()


def test_without_javascript(visit):
    page = visit(java_script_enabled=False)
    expect(page.locator("input:visible, button:visible")).to_have_count(0)
    mark(page, "sample@1.4.0").click()
    expect(page.locator("#sample .range[open] > pre")).to_contain_text(reports.SIGNATURE)
    page.locator("#sample").get_by_text("The script").click()
    expect(page.locator("#sample .script .k").first).to_have_text("import")
    assert page.locator("#sample .script").inner_text() == reports.SCRIPT.strip()


def test_what_was_not_measured_looks_like_nothing_that_was(visit):
    page = visit()
    look = """element => {
        const style = getComputedStyle(element);
        return [style.borderRadius, style.borderStyle, getComputedStyle(element, "::after").maskImage].join();
    }"""
    passes = ["norm@1.0.0", "upsample@1.0.0", "pool@1.0.0"]
    others = ["norm@2.16.0", "norm@1.11.0", "norm@1.12.1", "optimizer_group_without_gradients@1.0.0", "sample@1.0.0"]
    looks = [mark(page, target).evaluate(look) for target in passes + others]
    assert len({*looks, page.locator(".matrix .unrun").first.evaluate(look)}) == 9
    expect(page.locator(".repro", has_text="sparse").locator(".mark")).to_have_count(4)
    expect(page.locator(".repro", has_text="sparse").locator(".edge.vague")).to_have_count(1)
    expect(page.locator(".matrix .claims")).to_have_text(
        "Reported, not measured: introduced after 0.2.0; fixed before 0.3.0 by pull request 3"
    )
    expect(page.locator('[href="#pool@1.5.0"] ~ .claim')).to_be_visible()


def test_print_is_light_and_leaves_nothing_scrolled_away(visit):
    page = visit(tall(), color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    assert page.locator(".matrix").evaluate("element => element.scrollHeight - element.clientHeight") <= 1
    expect(page.locator("input:visible")).to_have_count(0)


def test_hostile_text_stays_text(visit):
    census = "[...document.querySelectorAll(':not(pre :is(span, ins, del), .cuda *)')].map(e => e.tagName).join()"
    # With the page's own policy off, so that the escaping alone is tested.
    plain, page = (visit(reports.saying(text), bypass_csp=True) for text in ("plain", reports.HOSTILE))
    for each in (plain, page):
        each.locator(".matrix .fail a.mark").first.click()
    assert page.evaluate(census) == plain.evaluate(census)
    assert page.title() != "ran"
    expect(page.locator("dialog pre").first).to_contain_text(reports.HOSTILE.splitlines()[0])
    expect(page.locator("dialog pre").first).to_contain_text(r"red \x1b]0;title\x07 \x00")
    expect(page.locator("a:not([href^='#'], [href^='https://github.com/pytorch/'])")).to_have_count(0)


@pytest.mark.parametrize(("scheme", "viewport"), [("light", LAPTOP), ("dark", PHONE)])
def test_axe_finds_nothing(visit, scheme, viewport):
    report = reports.varied()
    builds = report.builds[:14]
    rows = [replace(row, cells=row.cells[:13], transitions=row.transitions[:1]) for row in report.rows[:5]] + [
        reports.row("norm", "pkeF", builds=builds)
    ]
    page = visit(Report(builds, tuple(rows)), color_scheme=scheme, viewport=viewport)
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
    mark(page, "pool@1.4.0").click()
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()
