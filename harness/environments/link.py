"""The network's measured speed, and whose turn it is to use it."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from harness.concurrency import POLL, raise_if_set
from harness.errors import SetupError

Report = Callable[[str, int, int], None]  # a step, and the bytes done of a total

ASSUMED_RATE = 12.5e6  # bytes a second, until they are measured
ASSUMED_SECONDS = 0.2  # how much measuring that assumption is worth
FAST_RATE = 30e6  # from which inflating is the slower part, so that downloads gain by going side by side
PAUSE_SECONDS = 0.4  # a download with no request open for so long has no use for the link
GUESS_SECONDS = 6.0  # about as long as the import and the runs that a guess is made beside


class TooCostlyError(SetupError):
    """The download is not worth making on a guess."""


class Meter:
    """Adds up the bytes that several threads fetch for one download. The total may be an estimate."""

    def __init__(self, report: Report, total: int) -> None:
        self._report = report
        self._total = total
        self._done = 0
        self._lock = threading.Lock()
        self.add(0)

    def add(self, size: int) -> None:
        with self._lock:
            self._done += size
            self._report("fetching", self._done, max(self._done, self._total))

    def expect(self, size: int) -> None:
        """So many more bytes will be fetched than was thought."""
        with self._lock:
            self._total += size
            self._report("fetching more", self._done, max(self._done, self._total))


class Link:
    """May be used from several threads."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._changed = threading.Condition()
        self._bytes, self._seconds = ASSUMED_RATE * ASSUMED_SECONDS, ASSUMED_SECONDS
        self._requests, self._counted_to = 0, 0.0
        self._downloads: list[Meter] = []

    @property
    def rate(self) -> float:
        """Bytes a second, over the time in which some request was open."""
        with self._changed:
            return self._bytes / self._seconds

    def require_cheap(self, size: int) -> None:
        if size / self.rate > GUESS_SECONDS:
            raise TooCostlyError

    @contextlib.contextmanager
    def download(self, size: int, report: Report) -> Iterator[Meter]:
        meter = Meter(report, size)
        with self._changed:
            self._downloads.append(meter)
        try:
            yield meter
        finally:
            with self._changed:
                self._downloads.remove(meter)
                self._changed.notify_all()

    @contextlib.contextmanager
    def request(self, meter: Meter | None, stop: threading.Event) -> Iterator[None]:
        """On a slow link, downloads go one after another, so that the first build runs while the second arrives."""
        with self._changed:
            while meter in self._downloads[1:] and self.rate < FAST_RATE and not self._is_idle():
                self._changed.wait(POLL)
                raise_if_set(stop)
            self._count_time()
            self._requests += 1
        try:
            yield
        finally:
            with self._changed:
                self._count_time()
                self._requests -= 1

    def received(self, size: int) -> None:
        with self._changed:
            self._count_time()
            self._bytes += size

    def _is_idle(self) -> bool:
        return not self._requests and self._clock() - self._counted_to >= PAUSE_SECONDS

    def _count_time(self) -> None:
        now = self._clock()
        if self._requests:
            self._seconds += now - self._counted_to
        self._counted_to = now


LINK = Link()  # one for the process, like its HTTP client
