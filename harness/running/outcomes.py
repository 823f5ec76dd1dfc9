"""Reads what a run left in its folder."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from harness.values.builds import Environment
from harness.values.observation import SCRIPT, Caught, Event, Frame, Outcome, Raised, TestOutcome

KEPT_BYTES = 64 * 1024  # of each stream: half from its start, half from its end
_MOST_EVENTS = 50
_MOST_LOG_BYTES = 4 * 1024 * 1024
_MOST_PROBED_BYTES = 32 * 1024 * 1024
_MOST_TEST_BYTES = 256 * 1024 * 1024
_MOST_CRASH_OUTPUT = 4000
# What faulthandler writes at a fatal signal.
_DUMP = re.compile(
    r"Fatal Python error: (?:Segmentation fault|Aborted|Floating.point exception|Bus error|Illegal instruction)\n"
    r"(?:\n|(?:Current thread|Thread|Stack) .*\n|  .*\n?|Extension modules: .*\n?)*"
)
_INSTALLED = re.compile(r"/site-packages/(\w+)")

T = TypeVar("T")


def read_outcome(ending: Outcome, folder: Path, script: Path, environment: Environment) -> Outcome:
    """`ending` with the run's output, exception and events, and with no path of this run in them."""

    def text(raw: str) -> str:
        raw = raw.replace(f"{folder}/work/", "").replace(str(folder), "<scratch>")
        return raw.replace(f"{environment.site}/", "").replace(str(environment.root), "<environment>")

    def frame(raw: Frame) -> Frame:
        return replace(raw, file=SCRIPT if raw.file == str(script) else text(raw.file))

    def exception(raw: Raised) -> Raised:
        during = raw.during and exception(raw.during)
        return replace(raw, message=text(raw.message), frames=tuple(map(frame, raw.frames)), during=during)

    def test(raw: TestOutcome) -> TestOutcome:
        if raw.state == "running":
            return replace(raw, code=ending.code, limit=ending.limit, output=text(stderr[-_MOST_CRASH_OUTPUT:]))
        return replace(raw, raised=raw.raised and exception(raw.raised), output=text(raw.output))

    stderr = read_ends(folder / "stderr")
    raised = next(iter(_read_lines(folder / "raised", Raised)), None)
    calls = _read_lines(folder / "calls", Frame)
    samples = _read_lines(folder / "progress", tuple[int, ...])
    return replace(
        ending,
        finished=(folder / "finished").exists(),
        stdout=text(read_ends(folder / "stdout")),
        stderr=text(_DUMP.sub("", stderr)),
        raised=raised and exception(raised),
        caught=tuple(replace(each, raised=exception(each.raised)) for each in _read_lines(folder / "caught", Caught)),
        # A child with a cleared environment can't find the file of events, so a thin environment tells it to stderr.
        events=read_events(folder / "events", text)
        + tuple(e for e in read_events(folder / "stderr") if e.event == "outgrown"),
        calls=tuple(call for call in map(frame, calls) if call.file.startswith("torch/")),
        entered=tuple(sorted({module for call in calls for module in _INSTALLED.findall(call.file)})),
        draws=" ".join(sorted(digest for (digest,) in _read_lines(folder / "draws", tuple[str]))),
        stopped_at=_stopped_at(stderr, script) if ending.code < 0 else (),
        advancing=ending.limit == "time" and (ending.advancing or len(set(samples)) > 1),
        peak_bytes=max((peak for (peak,) in _read_lines(folder / "memory", tuple[int])), default=0),
        tests=tuple(map(test, _tests(folder))) if (folder / "tests.json").exists() else None,
        probed=_files_in(folder / "probe" / "out"),
    )


def _tests(folder: Path) -> list[TestOutcome]:
    return list({test.id: test for test in _read_lines(folder / "tests", TestOutcome, _MOST_TEST_BYTES)}.values())


def _files_in(folder: Path) -> dict[str, bytes]:
    """The smallest first, for as long as there is room."""
    found, room = {}, _MOST_PROBED_BYTES
    for size, path in sorted((path.stat().st_size, path) for path in folder.glob("*") if path.is_file()):
        if (room := room - size) >= 0:
            found[path.name] = path.read_bytes()
    return found


def files_opened(folder: Path) -> list[str]:
    return [path for (path,) in _read_lines(folder / "reads", tuple[str])]


def _stopped_at(stderr: str, script: Path) -> tuple[int, ...]:
    """From the last dump, which lists the main thread last, and each thread's innermost frame first."""
    for dump in _DUMP.findall(stderr)[-1:]:
        main_thread = dump.rpartition("(most recent call first):")[2]
        lines = re.findall(rf'File "{re.escape(str(script))}", line (\d+)', main_thread)
        return tuple(map(int, reversed(lines)))
    return ()


def read_events(path: Path, text: Callable[[str], str] = str) -> tuple[Event, ...]:
    """The distinct events in order, at most a few dozen of each sort."""
    counts: dict[str, int] = {}
    kept = []
    for event in dict.fromkeys(_read_lines(path, Event)):
        counts[event.event] = counts.get(event.event, 0) + 1
        if counts[event.event] <= _MOST_EVENTS:
            kept.append(replace(event, text=text(event.text), detail=text(event.detail)))
    return tuple(kept)


def read_ends(path: Path) -> str:
    with path.open("rb") as file:
        left_out = os.fstat(file.fileno()).st_size - KEPT_BYTES
        if left_out <= 0:
            return file.read().decode(errors="replace")
        head = file.read(KEPT_BYTES // 2)
        file.seek(left_out, os.SEEK_CUR)
        return (head + b"\n[... output cut ...]\n" + file.read(KEPT_BYTES // 2)).decode(errors="replace")


def _read_lines(path: Path, kind: type[T], most: int = _MOST_LOG_BYTES) -> list[T]:
    """The lines that are whole: a crash may cut the last one short."""
    values = []
    with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        for line in file.read(most).splitlines():
            if line.startswith((b"{", b"[")):
                with contextlib.suppress(ValueError):
                    values.append(msgspec.json.decode(line.decode(errors="replace"), type=kind))
    return values
