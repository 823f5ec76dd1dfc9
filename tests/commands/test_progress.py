"""What a log shows while a command works."""

import queue
from contextlib import closing

from harness.cli import terminal


def test_a_size_comes_first_and_a_silence_is_broken_with_the_count(monkeypatch):
    said = queue.SimpleQueue()
    monkeypatch.setattr(terminal, "say", lambda text, _: said.put(text.strip()))
    monkeypatch.setattr(terminal, "LONGEST_SILENCE", 0.01)
    with closing(terminal.Lines()) as lines:
        lines.step("1.4.0", "fetching", 0, 150_000_000)
        assert said.get(timeout=30) == "1.4.0  fetching (about 150.0 MB)"
        lines.step("1.4.0", "fetching", 20_000_000, 150_000_000)
        wait_for(said, "1.4.0  fetching 20.0 MB of 150.0 MB")
        for done in 0, 3:
            lines.step("1.4.0", f"repeating a, {done} of 10 runs done")
        wait_for(said, "1.4.0  repeating a, 3 of 10 runs done")
        lines.finished("1.4.0")
        wait_for(said, "still working")


def wait_for(said, line):
    assert any(said.get(timeout=30) == line for _ in range(1000))
