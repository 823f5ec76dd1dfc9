import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace
from PIL import Image

import harness.report
from harness.errors import SetupError
from harness.report import as_json, image, write
from harness.report.publishable import publishable
from harness.values.results import Report
from tests.support import reports


def with_outputs(report, text_of):
    def rewritten(row):
        cells = [replace(cell, outcome=replace(cell.outcome, stdout=text_of(cell))) for cell in row.cells]
        return replace(row, cells=tuple(cells), transitions=())

    return replace(report, rows=tuple(map(rewritten, report.rows)))


def test_four_files_and_the_page_first(tmp_path):
    paths = write(reports.single(), tmp_path / "new", "pool")
    assert [path.name for path in paths] == ["pool.html", "pool.md", "pool.png", "pool.json"]
    beside = [tmp_path / "new" / f"operator_pool_{version}.py" for version in ("1_4_0", "1_5_0")]
    assert sorted((tmp_path / "new").iterdir()) == sorted([*paths, *beside])
    assert paths[3].read_text() == as_json(reports.single())


def test_another_process_writes_the_same_bytes(tmp_path):
    code = "import sys, pathlib, harness.report as r, tests.support.reports as f\n"
    code += "r.write(f.varied(), pathlib.Path(sys.argv[1]))"
    variables = {**os.environ, "PYTHONHASHSEED": "1", "TZ": "Asia/Tokyo"}
    subprocess.run(
        [sys.executable, "-c", code, tmp_path / "a"], env=variables, cwd=Path(__file__).parents[2], check=True
    )
    for path in write(reports.varied(), tmp_path / "b"):
        assert path.read_bytes() == (tmp_path / "a" / path.name).read_bytes()


def test_a_full_disk_leaves_the_last_report(tmp_path, monkeypatch):
    write(reports.single(), tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    write_bytes = Path.write_bytes

    def fill_up(path, content):
        if ".png" in path.name:
            raise OSError(28, "No space left on device")
        return write_bytes(path, content)

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(SetupError, match="No space left"):
        write(reports.varied(), tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("report", [Report((), ()), Report(reports.BUILDS, (reports.row("unrun", "."),))])
def test_a_report_with_nothing_run(report, tmp_path):
    html, markdown, *_ = write(report, tmp_path)
    assert 'class="mark" href' not in html.read_text()
    assert f"0 of {len(report.builds)} builds tried" in markdown.read_text()


def test_json():
    document = json.loads(as_json(reports.varied()))
    assert list(document) == ["format", "repros"]
    assert document["format"] == 1
    pool, variant, _, upsample, *_, sparse = document["repros"]
    build = {"id": "1.4.0", "source": "pypi", "variant": None, "hash": reports.build("1.4.0").package.sha256}
    finding = reports.REFUSED
    assert pool["cells"][6] == {
        "version": "1.4.0",
        "verdict": "fail",
        "signature": reports.SIGNATURE,
        "reason": None,
        "build": build,
        "device": "simulated",
        "fidelity": "launch",
        "runs": 1,
        "failures": 1,
        "environment": "thin",
        "findings": [{"kind": "launch", "text": finding.text, "kernel": finding.kernel, "detail": finding.detail}],
        "command": "torch-bisect run pool --torch 1.4.0",
    }
    assert pool["transitions"][0] == {
        "kind": "introduced",
        "previous": "1.3.1",
        "version": "1.4.0",
        "undecided_between": [],
        "previous_build": pool["cells"][5]["build"],
        "build": build,
        "diff": None,
        "remark": None,
        "owner": None,
        "differs": {},
        "cause": {
            "proved": False,
            "operator": "aten::pool",
            "functions": [{"name": "at::native::pool", "file": "aten/Pool.cpp", "evidence": 'It says "too wide".'}],
            "commits": [],
            "call": {
                "backward": False,
                "evidence": reports.LIKELY.operator.evidence,
                "script": "operator_pool_1_4_0.py",
            },
            "graft": None,
            "stage": None,
            "log_command": None,
            "notes": [],
            "complete": True,
        },
    }
    assert (variant["name"], variant["variant"]) == ("pool[contiguous]", "contiguous")
    claim = {"kind": "fixed", "release": "0.3.0", "after": None, "by": "pull request 3", "link": None}
    assert upsample["reported"]["claims"][1] == claim
    assert len(sparse["cells"]) == 4
    assert sparse["transitions"][0]["undecided_between"] == ["2.2.1", "2.2.2"]


def test_the_caption_is_in_every_output(tmp_path):
    plain, captioned = write(reports.single(), tmp_path), write(reports.single(), tmp_path, "c", caption="No GPU here.")
    assert all("No GPU here." in path.read_text() for path in captioned if path.suffix != ".png")
    assert Image.open(captioned[2]).height > Image.open(plain[2]).height


def test_a_long_output_keeps_both_ends_and_says_that_it_was_cut(tmp_path):
    report = with_outputs(reports.single(), lambda cell: "first\n" + "x" * 1_000_000 + "\nlast")
    html = write(report, tmp_path)[0].read_text()
    assert "first\nxxx" in html
    assert "xxx\nlast" in html
    assert "980,011 characters cut" in html


def test_the_failure_keeps_more_of_its_output_than_the_other_cells():
    report = Report(reports.BUILDS, (reports.row("a", "pFp"),))
    (row,) = publishable(with_outputs(report, lambda cell: cell.version * 2000), None, room=60_000)[0].rows
    assert row.cells[1].outcome.stdout == "1.0.1" * 2000
    assert sum(len(cell.outcome.stdout) for cell in row.cells) < 60_000


def test_a_shared_output_is_stored_once_however_many_cells_have_it(tmp_path):
    report = with_outputs(Report(reports.BUILDS, (reports.row("a", "p"),)), lambda cell: "the same words")
    assert write(report, tmp_path)[0].read_text().count("the same words") == 2  # for the dialog, and for no JavaScript


def test_output_that_swells_when_escaped_still_fits(tmp_path, monkeypatch):
    monkeypatch.setattr(harness.report, "_LARGEST_PAGE", 1_000_000)
    report = with_outputs(Report(reports.BUILDS, (reports.row("a", "p"),)), lambda cell: cell.version + "<" * 15_000)
    assert write(report, tmp_path)[0].stat().st_size < 1_000_000


def test_every_mark_has_a_shape_of_its_own_in_the_image():
    def shape(letter, fidelity):
        row = reports.row("a", letter, builds=reports.BUILDS[:1], fidelity=fidelity, answer="")
        picture = image.render(Report(reports.BUILDS[:1], (replace(row, device="simulated"),)), "")
        return Image.open(io.BytesIO(picture)).convert("L").point(lambda grey: 255 * (grey > 200)).tobytes()

    marks = [(letter, fidelity) for letter in reports.VERDICTS for fidelity in ("real", "kernels", "launch")]
    assert len({shape(*mark) for mark in [*marks, (".", "real")]}) == len(marks) + 1


def test_the_image_stops_growing():
    def height(rows):
        report = Report(reports.BUILDS[:2], (reports.row("a", "p", builds=reports.BUILDS[:2]),) * rows)
        return Image.open(io.BytesIO(image.render(report, ""))).height

    assert height(image.MOST_ROWS) < height(image.MOST_ROWS + 1) == height(1000)


def test_two_tests_whose_names_differ_by_a_sign_get_their_own_files(tmp_path):
    report = reports.saying("plain")
    rows = [replace(report.rows[0], repro=replace(report.rows[0].repro, name=n)) for n in ("t[a+b]", "t[a-b]")]
    write(Report(report.builds, tuple(rows)), tmp_path)
    assert len(list(tmp_path.glob("stopgap_t_a_b_*.py"))) == 2
