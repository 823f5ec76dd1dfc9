import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from msgspec.structs import replace

from harness.engine.stored import merge, stored_report
from harness.errors import SetupError, UsageError
from harness.progress import Progress
from harness.repro.traits import workload_of
from harness.store import FORMAT, Store, store_path
from harness.values.devices import CPU
from harness.values.observation import EnvironmentInfo, Observation
from harness.values.question import Question
from harness.values.repro import Repro
from harness.values.runs import RunId
from tests.support.histories import DEVICES, ERROR, FAIL, PASS, builds, edges, verdicts
from tests.support.world import ROOT

QUESTION = Question(Repro("bug", "import torch\n", target="bug"), DEVICES)
BUILDS = builds(2)


def fill(out, results, question=QUESTION):
    with contextlib.closing(Store.open(out, Progress())) as store:
        store.save_questions([question], BUILDS)
        for build, result in zip(BUILDS, results, strict=True):
            run = RunId(workload_of(question.repro).digest, build.identity, CPU, question.devices.cpu)
            ran = Observation(run, result, EnvironmentInfo("thin", "3.11.7"))
            store.add([Observation(run, problem=ERROR) if result is ERROR else ran])
    return out


def rows(out):
    return stored_report(out, [], Progress()).rows


def released_store(out):
    """format-1.sqlite3 was written by the first release, and must never be made again."""
    store_path(out).parent.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("format-1.sqlite3"), store_path(out))
    return out


def query(out, statement):
    with contextlib.closing(sqlite3.connect(store_path(out))) as db:
        return db.execute(statement).fetchall()


def contents(out, table, *fields):
    records = (json.loads(zlib.decompress(body)) for (body,) in query(out, f"SELECT body FROM {table}"))
    return [[record.get(field) for field in fields] for record in records]


def test_the_migration_keeps_all_that_each_run_showed(tmp_path):
    before = contents(released_store(tmp_path), "observations", "outcome", "setting", "problem")
    Store.open(tmp_path, Progress()).close()
    after = contents(tmp_path, "runs", "outcome", "info", "problem")
    assert len(before) > 20
    assert after[: len(before)] == before
    assert [outcome["stdout"].split("\n")[1] for outcome, _, _ in after[len(before) :]] == ["PyTorch version: 1.4.0"]


@pytest.mark.parametrize("dies_after", [1, 15])
def test_a_kill_during_the_migration_loses_nothing(tmp_path, dies_after):
    program = f"""
import itertools, os, pathlib
from harness.progress import Progress
from harness.store import Store, formats
count, real = itertools.count(), formats.run_row
formats.run_row = lambda o: os.kill(os.getpid(), 9) if next(count) == {dies_after} else real(o)
Store.open(pathlib.Path({str(released_store(tmp_path / "killed"))!r}), Progress())
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=ROOT).returncode == -9
    assert query(tmp_path / "killed", "PRAGMA user_version") == [(1,)]
    assert rows(tmp_path / "killed") == rows(released_store(tmp_path / "whole"))


def test_merge_reads_format_1_and_leaves_it_as_it_was(tmp_path):
    before = store_path(released_store(tmp_path / "old")).read_bytes()
    assert merge(tmp_path / "new", [tmp_path / "old"], Progress()) > 20
    assert store_path(tmp_path / "old").read_bytes() == before
    assert rows(tmp_path / "new") == rows(tmp_path / "old")


def test_a_saved_store_of_format_1_opens_whole(tmp_path):
    main, contiguous, on_cpu = rows(released_store(tmp_path))
    assert edges(main) == [("introduced", "1.4.0"), ("fixed", "1.5.0")]
    assert main.transitions[0].after.findings[0].kind == "launch"
    assert "PyTorch version: 1.4.0" in main.collect_env
    assert (verdicts(contiguous), on_cpu.device) == ("pass pass pass", "cpu")


def test_a_newer_store_is_refused_and_left_alone(tmp_path):
    path = store_path(fill(tmp_path, [PASS, FAIL]))
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = path.read_bytes()
    with pytest.raises(UsageError, match="Upgrade torch-bisect"):
        Store.open(tmp_path, Progress())
    assert path.read_bytes() == before


def test_damage_inside_a_record_is_noticed_and_the_store_set_aside(tmp_path):
    path = store_path(fill(tmp_path, [PASS, FAIL]))
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE runs SET body = x'00'")
    with pytest.raises(SetupError, match="damaged"):
        rows(tmp_path)
    assert verdicts(rows(fill(tmp_path, [PASS, PASS]))[0]) == "pass pass"
    assert len(list(path.parent.glob("damaged-*/store.sqlite3"))) == 1


def test_merge_keeps_each_device_apart(tmp_path):
    elsewhere = replace(QUESTION, devices=replace(DEVICES, cpu="another processor"))
    merge(fill(tmp_path / "here", [PASS, FAIL]), [fill(tmp_path / "there", [PASS, PASS], elsewhere)], Progress())
    assert [(row.repro.name, verdicts(row)) for row in rows(tmp_path / "here")] == [
        ("bug on a processor", "pass fail"),
        ("bug on another processor", "pass pass"),
    ]


def test_merge_replaces_a_failed_setup_with_a_result_and_never_the_reverse(tmp_path):
    assert merge(fill(tmp_path / "here", [PASS, ERROR]), [fill(tmp_path / "there", [ERROR, FAIL])], Progress()) == 1
    assert verdicts(rows(tmp_path / "here")[0]) == "pass fail"


def test_a_store_needs_no_shared_memory_so_that_it_works_on_nfs(tmp_path):
    with contextlib.closing(sqlite3.connect(store_path(fill(tmp_path, [PASS, FAIL])))) as older:
        older.execute("PRAGMA journal_mode = WAL")
    with contextlib.closing(Store.open(tmp_path, Progress())) as store:
        store.save_questions([QUESTION], BUILDS)
        assert not list(store_path(tmp_path).parent.glob("*-shm"))
    assert verdicts(rows(tmp_path)[0]) == "pass fail"
