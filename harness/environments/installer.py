"""uv, pointed at the user's index and shut off from the rest of their configuration."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from harness import net, processes
from harness.environments import transfer
from harness.environments.entries import CacheEntry
from harness.environments.reservations import Reservation
from harness.environments.wheel import Wheel, room_for
from harness.errors import SetupError
from harness.network.settings import configured_index

ROOM_TO_RESOLVE = 128 * 10**6  # index pages, metadata, and the tools that build a source distribution
GROWTH = 8  # bounds the unpacked size of an archive whose directory can't be read

_WRONG_BYTES = re.compile(r"Hash mismatch|Failed to (extract|unzip)|CRC|(?i:invalid zip)")


class NoSolutionError(SetupError):
    """No set of versions meets the requirements."""


class Index(Struct, frozen=True):
    url: str | None = None  # None for the one that the user has configured
    find_links: tuple[str, ...] = ()
    extra: str | None = None


class Archive(Struct, frozen=True):
    url: str
    size: int | None
    sha256: str | None


class Pin(Struct, frozen=True):
    """One package of a resolution."""

    name: str
    version: str
    archives: tuple[Archive, ...]  # its wheels that fit, or else its source distribution
    uploaded: date | None

    def __str__(self) -> str:
        return f"{self.name}=={self.version}"


class Installer:
    """Works for one environment, and keeps uv's cache in that entry's scratch folder."""

    def __init__(self, index: Index, python: Path, entry: CacheEntry, reservation: Reservation) -> None:
        self._index = index
        self._python = python
        self._entry = entry
        self._reservation = reservation
        self._working_room = min(ROOM_TO_RESOLVE, reservation.cache.cap // 20)
        reservation.reserve(entry, self._working_room)

    def resolve(
        self,
        requirements: Sequence[str],
        until: date | None,
        constraints: Sequence[str] = (),
        transitive: bool = True,
        wheels_only: Sequence[str] = (),
        overrides: Sequence[str] = (),
    ) -> list[Pin]:
        """Pins what is required. The packages named in `wheels_only` are never taken as source distributions."""
        import tomli

        wanted, limits = self._entry.scratch / "requirements.in", self._entry.scratch / "constraints.in"
        wanted.write_text("\n".join(requirements), encoding="utf-8")
        limits.write_text("\n".join(constraints), encoding="utf-8")
        # uv would read a bare date in the local time zone, and two machines would differ.
        options = [f"--exclude-newer={until}T23:59:59Z"] if until else []
        if not transitive:
            options.append("--no-deps")
        options += [f"--only-binary={name}" for name in wheels_only]
        if overrides:
            overriding = self._entry.scratch / "overrides.in"
            overriding.write_text("\n".join(overrides), encoding="utf-8")
            options += ["--override", overriding.as_uri()]
        lock = self._uv("compile", "--format=pylock.toml", wanted.as_uri(), "-c", limits.as_uri(), *options)
        return [_pin(package) for package in tomli.loads(lock).get("packages", [])]

    def room_for(self, pin: Pin) -> int:
        return max(map(self._room_for, pin.archives), default=self._working_room)

    def install(self, requirements: Sequence[Pin | Path], target: Path | None = None) -> None:
        """Installs exactly these, into the environment or into a plain folder."""
        if requirements:
            names = [item.as_uri() if isinstance(item, Path) else str(item) for item in requirements]
            where = [f"--target={target}"] if target else []
            self._uv("install", "--no-deps", "--link-mode=hardlink", *where, *names)

    def _room_for(self, archive: Archive) -> int:
        name = archive.url.rpartition("/")[2]
        size = transfer.length(archive.url, archive.size, self._reservation.stop)
        if not name.endswith(".whl"):
            return self._working_room + 4 * GROWTH * size
        try:
            return room_for(Wheel(name, archive.url, size, self._reservation.stop).members)
        except net.NoRangeError:
            return GROWTH * size + (1 << 18)

    def _uv(self, action: str, *arguments: str) -> str:
        from uv import find_uv_bin

        from harness.network.tools import remedy

        command = [find_uv_bin(), "pip", action, "--no-config", "--color=never", f"--python={self._python}"]
        result = processes.run([*command, *arguments], self._reservation.stop, self._variables())
        if result.returncode == 0:
            return result.stdout
        said = net.without_addresses(result.stderr)
        said = " ".join(re.sub(r"(?m)^(warning:|Using ).*|[\u00d7\u2500-\u25ff]", "", said).split())[-1500:]
        if "No solution found" in said:
            raise NoSolutionError(said)
        fault = transfer.WrongBytesError if _WRONG_BYTES.search(said) else SetupError
        raise fault(
            f"uv could not {'resolve' if action == 'compile' else 'install'} the packages: {said}{remedy(said)}"
        )

    def _variables(self) -> dict[str, str]:
        from harness.network.tools import uv_variables

        variables = uv_variables(net.with_credentials(self._index.url or configured_index()))
        variables["UV_CACHE_DIR"] = str(self._entry.scratch / "uv")
        variables["UV_SKIP_WHEEL_FILENAME_CHECK"] = "1"  # some builds have their variant in only one of the two places
        variables.setdefault("UV_HTTP_TIMEOUT", str(max(1, round(net.STALL))))
        variables.setdefault("UV_HTTP_RETRIES", str(net.ATTEMPTS - 1))
        if self._index.find_links:
            variables["UV_FIND_LINKS"] = ",".join(map(_as_url, self._index.find_links))
        if self._index.extra:
            variables["UV_INDEX"] = net.with_credentials(self._index.extra)
            variables["UV_INDEX_STRATEGY"] = "unsafe-best-match"  # it mirrors a few old versions of common packages
        return variables


def _as_url(place: str) -> str:
    return net.with_credentials(place) if "://" in place else Path(place).expanduser().absolute().as_uri()


def _pin(package: dict[str, Any]) -> Pin:
    files = package.get("wheels") or [package[kind] for kind in ("sdist", "archive") if kind in package]
    archives = tuple(
        Archive(_as_url(file.get("url") or file["path"]), file.get("size"), file.get("hashes", {}).get("sha256"))
        for file in files
    )
    times: list[datetime] = [file["upload-time"] for file in files if "upload-time" in file]
    return Pin(package["name"], package.get("version", ""), archives, min(times).date() if times else None)
