"""What the user sees: progress on standard error, and answers."""

import sys
import threading
import time
from typing import TYPE_CHECKING, TextIO

from harness.environments import format_size
from harness.progress import Progress
from harness.report.redact import terminal_safe

if TYPE_CHECKING:
    import rich.progress

LONGEST_SILENCE = 8.0  # seconds
_MOST_RESULT = 200
_SAID_ONCE = ("running", "repeating", "checking")  # whatever count follows


def say(text: str, stream: TextIO | None = None) -> None:
    """Every line goes through here, since a script's output may hold escape codes."""
    print(terminal_safe(text), file=stream or sys.stdout, flush=True)


def _describe(subject: str, step: str, done: int, total: int, width: int = 8) -> str:
    amount = f" {format_size(done)} of {format_size(total)}" if total else ""
    return f"{subject:>{width}}  {step}{amount}"


class Lines(Progress):
    """For a log: a line for each step, and after any silence, one for each build under way."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._said: set[tuple[str, str]] = set()
        self._under_way: dict[str, str] = {}
        self._last_line = time.monotonic()
        self._closed: threading.Event | None = None

    def step(self, subject: str, step: str, done: int = 0, total: int = 0) -> None:
        with self._lock:
            self._under_way[subject] = _describe(subject, step, done, total)
            verb = step.partition(" ")[0]
            key = subject, verb if verb in _SAID_ONCE else step
            if key not in self._said:
                self._said.add(key)
                self.notice(f"{subject:>8}  {step}" + (f" (about {format_size(total)})" if total else ""))
            if self._closed is None:
                self._closed = threading.Event()
                threading.Thread(target=self._break_silences, args=(self._closed,), daemon=True).start()

    def finished(self, subject: str, result: str | None = None) -> None:
        with self._lock:
            self._under_way.pop(subject, None)
            if result:
                self.notice(f"{subject:>8}  => {result[:_MOST_RESULT]}")

    def notice(self, message: str) -> None:
        with self._lock:
            self._last_line = time.monotonic()
            say(message, sys.stderr)

    def close(self) -> None:
        with self._lock:
            if self._closed:
                self._closed.set()
            self._closed, self._under_way = None, {}

    def _break_silences(self, closed: threading.Event) -> None:
        while not closed.wait(LONGEST_SILENCE / 8):
            with self._lock:
                if not closed.is_set() and time.monotonic() - self._last_line >= LONGEST_SILENCE:
                    self.notice("\n".join(self._under_way.values()) or "still working")


class Bars(Lines):
    """For a terminal: a live line for each build under way."""

    def __init__(self) -> None:
        super().__init__()
        self._bars: rich.progress.Progress | None = None
        self._tasks: dict[str, rich.progress.TaskID] = {}

    def step(self, subject: str, step: str, done: int = 0, total: int = 0) -> None:
        from rich import console, progress

        with self._lock:
            if self._bars is None:
                columns = progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False)
                self._bars = progress.Progress(*columns, console=console.Console(file=sys.stderr), transient=True)
                self._bars.start()
            description = terminal_safe(_describe(subject, step, done, total, width=6))
            if subject not in self._tasks:
                self._tasks[subject] = self._bars.add_task(description, total=None)
            self._bars.update(self._tasks[subject], description=description)

    def finished(self, subject: str, result: str | None = None) -> None:
        with self._lock:
            if self._bars and subject in self._tasks:
                self._bars.remove_task(self._tasks.pop(subject))
            super().finished(subject, result)

    def close(self) -> None:
        with self._lock:
            if self._bars:
                self._bars.stop()
            self._bars, self._tasks = None, {}
