"""Rows on a processor whose AVX-512 hides the symptom."""

import pytest
from msgspec.structs import replace

from harness.values.repro import Symptom
from harness.verdicts.vectors import AVX2
from tests.support.histories import DEVICES, FAIL, PASS, answer, build, edges, prints
from tests.support.symptoms import SCRIPT

RELEASES = ["2.0.0", "2.1.0", "2.2.0", "2.3.0", "2.4.0"]
NAN = Symptom("output", "nan")


def row_of(truth, *, processor="avx512f", symptom=NAN, **header):
    columns, devices = [*map(build, RELEASES)], replace(DEVICES, cpu=f"Linux x86_64 {processor}")
    return answer(truth, columns=columns, devices=devices, script=SCRIPT, header={"symptom": symptom, **header})


def in_avx2_code(first, fixed):
    def truth(run):
        runs_avx2 = run.build.version < "2.1" or AVX2 in run.environment.patches
        return prints("nan" if runs_avx2 and first <= run.build.version < fixed else "0.5")

    return truth


@pytest.mark.parametrize("bad", ["2.0.0", "2.2.0", None])
def test_a_kernel_for_avx512_is_not_the_fix(bad):
    row, _ = row_of(in_avx2_code("2.0", "2.4"), bad=bad)
    assert edges(row) == [("fixed", "2.4.0")]
    assert "ATEN_CPU_CAPABILITY=avx2" in row.answer and "did not show" not in row.answer


def test_with_no_release_named_each_series_is_tried_on_avx2():
    assert edges(row_of(in_avx2_code("2.2", "2.3"))[0]) == [("introduced", "2.2.0"), ("fixed", "2.3.0")]


def test_a_true_fix_costs_one_run_on_avx2_and_no_remark():
    row, made = row_of(in_avx2_code("2.0", "2.1"), bad="2.0.0")
    assert edges(row) == [("fixed", "2.1.0")] and "AVX" not in row.answer
    assert [run.build.version for run in made if run.environment.patches] == ["2.1.0"]


@pytest.mark.parametrize("asked", [{"processor": "avx2"}, {"env": {"ATEN_CPU_CAPABILITY": "avx512"}}])
def test_avx2_is_not_tried_where_the_processor_or_the_user_has_chosen(asked):
    assert not any(run.environment.patches for run in row_of(in_avx2_code("2.0", "2.4"), **asked)[1])


def test_avx2_is_not_tried_for_an_error_of_torchs():
    _, made = row_of([FAIL, PASS, PASS, PASS, PASS], symptom=Symptom("exception", "RuntimeError: boom"))
    assert not any(run.environment.patches for run in made)
