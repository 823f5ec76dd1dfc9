"""Opening, reading and writing a store."""

import contextlib
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from harness.errors import SetupError, UsageError
from harness.locks import locked
from harness.progress import Progress
from harness.store.formats import FORMAT, encode, run_row, upgrade
from harness.values.builds import Build
from harness.values.observation import Observation
from harness.values.question import Question
from harness.values.runs import RunId

_TABLES = ("runs", "questions", "builds", "extras")

T = TypeVar("T")


class DamagedStoreError(SetupError):
    pass


def store_path(out: Path) -> Path:
    return out / ".store" / "store.sqlite3"


class Store:
    """Safe to share between threads and processes. Each write is committed before it returns."""

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self._path = path
        self._lock = threading.Lock()
        try:
            address = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rwc'}"
            self._db = sqlite3.connect(address, uri=True, timeout=60, isolation_level=None, check_same_thread=False)
        except sqlite3.Error as error:
            raise SetupError(f"The store {path} can't be opened: {error}") from error
        try:
            self._check(read_only)
        except BaseException:
            self._db.close()
            raise

    def _check(self, read_only: bool) -> None:
        [(version,)] = self._execute("PRAGMA user_version")
        if version > FORMAT:
            raise UsageError(
                f"The store {self._path} has format {version}, and this torch-bisect reads up to {FORMAT}. "
                "Upgrade torch-bisect, or choose another --out. The store was not changed."
            )
        if not version and (read_only or self._execute("SELECT 1 FROM sqlite_master")):
            raise DamagedStoreError(f"{self._path} is not a store of torch-bisect")
        if self._execute("PRAGMA quick_check(1)") != [("ok",)] or self._path.with_suffix(".damaged").exists():
            raise DamagedStoreError(f"The store {self._path} is damaged")
        with self._translated():
            if not read_only:
                # Not WAL, which needs shared memory and so can't work on a network file system.
                with contextlib.suppress(sqlite3.OperationalError):  # an older release has the file open
                    self._db.execute("PRAGMA journal_mode = DELETE")
                self._db.execute("PRAGMA synchronous = NORMAL")
            elif version < FORMAT:  # the upgrade is made on a temporary copy
                with contextlib.closing(self._db) as original:
                    self._db = sqlite3.connect("", isolation_level=None, check_same_thread=False)
                    original.backup(self._db)
            if version < FORMAT:
                upgrade(self._db)

    @classmethod
    def open(cls, out: Path, progress: Progress) -> "Store":
        """The store of an output folder. A damaged one is set aside, and a new one begun."""
        path = store_path(out)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            (path.parent / ".gitignore").write_text("*\n")
            with locked(path.with_suffix(".lock")):
                try:
                    return cls(path)
                except DamagedStoreError as error:
                    aside = path.parent / f"damaged-{time.time_ns()}"
                    aside.mkdir()
                    for file in *path.parent.glob(f"{path.name}*"), *path.parent.glob("*.damaged"):
                        file.rename(aside / file.name)
                    progress.notice(f"{error}. It is kept in {aside}, and a new one was begun.")
                    return cls(path)
        except OSError as error:
            raise SetupError(f"Can't write to {out}: {error.strerror}") from error

    def close(self) -> None:
        self._db.close()

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.OperationalError as error:
            raise SetupError(f"The store {self._path} can't be used: {error}. What it holds is safe.") from error
        except sqlite3.DatabaseError as error:
            raise DamagedStoreError(f"The store {self._path} is damaged ({error})") from error

    def _execute(self, statement: str, *parameters: object) -> list[Any]:
        with self._translated():
            return self._db.execute(statement, parameters).fetchall()

    def _insert(self, table: str, rows: Iterable[tuple[object, ...]], conflict: str = "REPLACE") -> None:
        with self._translated(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for row in rows:
                self._db.execute(f"INSERT OR {conflict} INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    def _read(self, kind: type[T], statement: str, *parameters: object) -> list[T]:
        try:
            return [
                msgspec.json.decode(zlib.decompress(body), type=kind)
                for (body,) in self._execute(statement, *parameters)
            ]
        except (zlib.error, msgspec.DecodeError, TypeError) as error:  # SQLite checks its structure, zlib our bytes
            self._path.with_suffix(".damaged").touch()
            raise DamagedStoreError(f"The store {self._path} is damaged. The next run will set it aside.") from error

    def add(self, observations: Iterable[Observation]) -> None:
        self._insert("runs", map(run_row, observations))

    def observation(self, run: RunId) -> Observation | None:
        return next(iter(self._read(Observation, "SELECT body FROM runs WHERE key = ?", run.key)), None)

    def observations(self, workload: str) -> list[Observation]:
        return self._read(Observation, "SELECT body FROM runs WHERE workload = ?", workload)

    def save_questions(self, questions: Iterable[Question], builds: Iterable[Build]) -> None:
        """A repro's newest question on each machine replaces its last."""
        self._insert("questions", ((_question_key(question), encode(question)) for question in questions))
        self._insert("builds", ((build.id, encode(build)) for build in builds))

    def questions(self) -> list[Question]:
        """Oldest first."""
        return self._read(Question, "SELECT body FROM questions ORDER BY rowid")

    def builds(self) -> list[Build]:
        return self._read(Build, "SELECT body FROM builds ORDER BY key")

    def extra(self, kind: type[T], *key: str) -> T | None:
        """Something worked out for the report that is costly to have again, such as a cause."""
        return next(iter(self._read(kind, "SELECT body FROM extras WHERE key = ?", _key(*key))), None)

    def save_extra(self, value: object, *key: str) -> None:
        self._insert("extras", [(_key(*key), encode(value))])

    def merge(self, other: "Store") -> int:
        """Takes all that `other` has and this store lacks. Returns the number of new observations."""
        theirs = other._read(Observation, "SELECT body FROM runs")
        [(before,)] = self._execute("SELECT count(*) FROM runs WHERE NOT setup_failed")
        failed = {key for (key,) in self._execute("SELECT key FROM runs WHERE setup_failed")}
        self.add(observation for observation in theirs if observation.run.key in failed)
        for table in _TABLES:
            self._insert(table, other._execute(f"SELECT * FROM {table} ORDER BY rowid"), "IGNORE")
        [(after,)] = self._execute("SELECT count(*) FROM runs WHERE NOT setup_failed")
        return int(after - before)


def _question_key(question: Question) -> str:
    project = question.repro.project
    apart = [question.varied.package] if question.varied else []
    apart += [project.root] if project else []
    return _key(question.repro.label, question.device, question.devices.cpu, question.devices.gpu, *apart)


def _key(*parts: object) -> str:
    return msgspec.json.encode(parts).decode()
