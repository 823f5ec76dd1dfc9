"""Runs pytest, as `python -m pytest` would, and notes what becomes of each test as it goes.

The run's folder has `tests.json`, the node ids to keep if not all, and gets `tests`: lines of `TestOutcome`, of which
the last for each id counts.
"""

import importlib
import json
import os
import sys
import time
from typing import Any, Dict, Generator, List, Optional

import pytest

MOST_OUTPUT = 6000
MOST_EVENTS = 50


class Recorder:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.append = importlib.import_module("notes").append
        self.describe = importlib.import_module("errors").describe
        del sys.modules["notes"], sys.modules["errors"]
        self.hidden = tuple(
            os.path.dirname(sys.modules[name].__file__ or "") + os.sep for name in ("_pytest", "pluggy")
        )
        with open(os.path.join(folder, "tests.json"), encoding="utf-8") as file:
            self.wanted = set(json.load(file))
        self.current: Dict[str, Any] = {}
        self.events_read = 0

    def note(self, node: str, state: str, **more: Any) -> None:
        self.append(os.path.join(self.folder, "tests"), {"id": node, "state": state, **more})

    def begin(self, node: str, **more: Any) -> None:
        """The time limit is for each test, so the supervisor is told when one begins."""
        self.note(node, "running", **more)
        lap = os.open(os.path.join(self.folder, "lap"), os.O_WRONLY | os.O_CREAT)
        os.write(lap, f"{time.monotonic():20.3f}".encode())
        os.close(lap)

    def new_events(self) -> List[Any]:
        with open(os.path.join(self.folder, "events"), "rb") as file:
            file.seek(self.events_read)
            lines = file.readlines()
        self.events_read += sum(map(len, lines))
        return [json.loads(line) for line in dict.fromkeys(lines[:MOST_EVENTS]) if line.endswith(b"}\n")]

    def note_uncollected(self, node: str, error: Optional[BaseException], output: str) -> None:
        while error and type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__context__:
            error = error.__context__
        raised = self.describe(error, self.hidden) if error else None
        self.note(node, "failed", collecting=True, raised=raised, output=output[-MOST_OUTPUT:])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        self.begin("", collecting=True)
        result = yield
        if result.excinfo:
            self.note_uncollected("", result.excinfo[1], "")

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> None:
        """Every test is run, and in this process."""
        vars(config.option).update(numprocesses=0, dist="no", maxfail=0, continue_on_collection_errors=True)

    def pytest_collectstart(self, collector: Any) -> None:
        if isinstance(collector, pytest.Module) and collector.nodeid.endswith(".py"):
            self.begin(collector.nodeid, collecting=True)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        """Not `pytest_collectreport`, which is not called for a file of which one test is named."""
        report = (yield).get_result()
        if not report.failed and report.nodeid.endswith(".py"):
            self.note(report.nodeid, report.outcome, collecting=True, output=reason_to_skip(report))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: List[Any]) -> None:
        if self.wanted:
            items[:] = [item for item in items if {item.nodeid, item.nodeid.partition("::")[0]} & self.wanted]
        for item in items:
            self.note(item.nodeid, "waiting")
        self.note("", "passed", collecting=True)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.current = {"state": "passed", "seconds": 0.0}
        self.new_events()
        self.begin(nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.current["seconds"] += report.duration
        if report.failed and self.current["state"] != "failed":
            self.current.update(state="failed", output=report.longreprtext[-MOST_OUTPUT:])
        elif report.skipped and self.current["state"] == "passed":
            self.current.update(state="skipped", output=reason_to_skip(report))

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        error = call.excinfo.value
        # A thin environment looks at the error that ends a script, for signs of what it left out.
        getattr(sys.excepthook, "_notice", lambda *_: None)(type(error), error, None)
        if call.when == "collect":
            self.note_uncollected(node.nodeid.lstrip("."), error, report.longreprtext)
        elif "raised" not in self.current:
            lacks_fixture = type(error).__name__ == "FixtureLookupError"
            self.current.update(raised=self.describe(error, self.hidden), collecting=lacks_fixture)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.note(nodeid, events=self.new_events(), **self.current)


def reason_to_skip(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return "it is marked as expected to fail, and does"
    return str(report.longrepr[2]) if isinstance(report.longrepr, tuple) else ""


if __name__ == "__main__":
    recorder = Recorder(os.path.dirname(os.getcwd()))
    sys.path[0] = os.getcwd()
    sys.exit(int(pytest.main([*sys.argv[1:], "--rootdir=."], plugins=[recorder])))
