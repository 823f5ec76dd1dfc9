"""Which builds have outgrown a thin environment. It outlives their eviction."""

import contextlib
import hashlib
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec import Struct

from harness.environments.reservations import FORMAT
from harness.values.builds import KINDS, Build, Kind


class Promotion(Struct, frozen=True):
    id: str
    kind: Kind
    reason: str
    part: str | None = None  # it stays thin, and gains this part of the wheel


class Promotions:
    def __init__(self, root: Path) -> None:
        self._folder = root / "promotions"

    def of(self, build: Build) -> Promotion | None:
        return next(filter(None, (_read(self._path(build, kind)) for kind in reversed(KINDS))), None)

    def add(self, build: Build, kind: Kind, reason: str) -> None:
        """A file for each kind, so that two processes never undo each other."""
        self._write(self._path(build, kind), Promotion(build.id, kind, reason))

    def parts(self, build: Build) -> tuple[str, ...]:
        found = map(_read, self._folder.glob(self._path(build, "part-*").name))
        return tuple(sorted(promotion.part for promotion in found if promotion and promotion.part))

    def add_part(self, build: Build, part: str) -> None:
        self._write(self._path(build, f"part-{_digest(part)}"), Promotion(build.id, "thin", part, part))

    def ids(self) -> set[str]:
        return {promotion.id for path in self._folder.glob("*.json") if (promotion := _read(path))}

    def forget(self, ids: Collection[str]) -> None:
        for path in self._folder.glob("*.json"):
            if (promotion := _read(path)) and promotion.id in ids:
                path.unlink(missing_ok=True)

    def _path(self, build: Build, label: str) -> Path:
        return self._folder / f"{_digest(f'{FORMAT} {build.identity}')}-{label}.json"

    def _write(self, path: Path, promotion: Promotion) -> None:
        if _read(path) is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(msgspec.json.encode(promotion))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _read(path: Path) -> Promotion | None:
    with contextlib.suppress(OSError, ValueError):
        return msgspec.json.decode(path.read_bytes(), type=Promotion)
    return None
