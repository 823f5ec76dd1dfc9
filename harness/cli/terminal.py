"""What the user sees: progress on standard error, and answers."""

import sys
import threading
from typing import TYPE_CHECKING, TextIO

from harness.environments import format_size
from harness.progress import Progress
from harness.report.redact import terminal_safe

if TYPE_CHECKING:
    import rich.progress

_MOST_RESULT = 200


def say(text: str, stream: TextIO | None = None) -> None:
    """Every line goes through here, since a script's output may hold escape codes."""
    print(terminal_safe(text), file=stream or sys.stdout, flush=True)


class Lines(Progress):
    """For a log: a line for each step."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._said: set[tuple[str, str]] = set()

    def step(self, subject: str, step: str, done: int = 0, total: int = 0) -> None:
        with self._lock:
            key = subject, step.partition(" ")[0] if step.startswith("running") else step
            if key not in self._said:
                self._said.add(key)
                self.notice(f"{subject:>8}  {step}" + (f" ({format_size(total)})" if total else ""))

    def finished(self, subject: str, result: str | None = None) -> None:
        if result:
            self.notice(f"{subject:>8}  => {result[:_MOST_RESULT]}")

    def notice(self, message: str) -> None:
        with self._lock:
            say(message, sys.stderr)

    def close(self) -> None:
        pass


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
            amount = f" {format_size(done)} of {format_size(total)}" if total else ""
            description = terminal_safe(f"{subject:>6}  {step}{amount}")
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
