"""The one way in: environments are leased from here."""

import contextlib
import errno
import os
import platform
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace
from packaging.requirements import Requirement

from harness import net
from harness.environments import overlay
from harness.environments.cache import Cache, Usage
from harness.environments.entries import CacheEntry, Contents
from harness.environments.installer import Index
from harness.environments.link import LINK
from harness.environments.plain import install_full
from harness.environments.promotions import Promotions
from harness.environments.reservations import Reservation, entry_key, reserving
from harness.environments.sizes import parse_size
from harness.environments.symbols import Symbols, symbols_of
from harness.environments.thin.install import Gain, install_thin
from harness.environments.transfer import WrongBytesError
from harness.errors import SetupError, UsageError
from harness.progress import Progress
from harness.values.builds import KINDS, Build, Environment, Kind

ATTEMPTS = 3  # to build from an index that sends wrong bytes or ignores Range, since either may pass
WITH_NVIDIAS_LIBRARIES = 2 * 10**9  # about what a build downloads when it is not thin


class Environments:
    """May be used from several threads, and by several processes that share a root."""

    def __init__(
        self,
        root: Path,
        progress: Progress,
        *,
        cap: int | None = None,
        index_url: str | None = None,
        find_links: Iterable[str | Path] = (),
        when_crowded: Callable[[], None] = lambda: None,
    ) -> None:
        if cap is None and (setting := os.environ.get("TORCH_BISECT_CACHE_SIZE")):
            cap = parse_size(setting)
        root = root.resolve()
        self._cache = Cache(root, cap, when_crowded)
        self._promotions = Promotions(root)
        self._progress = progress
        self._index = Index(index_url and net.without_credentials(index_url), tuple(map(str, find_links)))
        self._swept = False

    @property
    def cap(self) -> int:
        return self._cache.cap

    @contextlib.contextmanager
    def lease(
        self,
        build: Build,
        kind: Kind,
        *,
        ptx: bool = False,
        is_guess: bool = False,
        dependencies: Sequence[str] = (),
        cancel: threading.Event | None = None,
    ) -> Iterator[Environment]:
        """An environment of at least that kind, which is not evicted before the block ends.

        Only with `ptx` is it sure to have the PTX that the build has, for which all its GPU code is fetched.
        A guess raises SetupError if its download would take more than a few seconds.
        Raises SetupError; UnresolvableError or UsageError over the dependencies; CancelledError on `cancel`.
        """
        fill = partial(self._provide, build, kind, Gain(ptx=ptx, is_guess=is_guess), overlay.checked(dependencies))
        with contextlib.ExitStack() as stack:
            with _disk_errors():
                if not self._swept:
                    self._cache.sweep()
                    self._swept = True
                for attempt in range(1, ATTEMPTS + 2):
                    try:
                        environment = stack.enter_context(
                            reserving(self._cache, self._progress, build.id, cancel, fill)
                        )
                        break
                    except (WrongBytesError, net.NoRangeError) as error:
                        if attempt == ATTEMPTS and isinstance(error, net.NoRangeError):
                            self.promote(build, "full", "the index does not serve parts of a file")
                        elif attempt >= ATTEMPTS:
                            raise
            yield replace(environment, build=build)

    def intact(self, environment: Environment) -> bool:
        """Whether a leased environment's files are as they were. If not, the next lease builds it anew."""
        if environment.root.parent != self._cache.folder:
            return True  # the user's own
        entry = CacheEntry(environment.root)
        record = entry.record()
        for part in [entry, *map(self._cache.entry, record.contents.needs if record else ())]:
            if not ((record := part.record()) and part.is_whole(record)):
                part.retire()
                return False
        return True

    def promote(self, build: Build, kind: Kind, reason: str) -> None:
        """From now on this build gets at least `kind`."""
        with _disk_errors():
            self._promotions.add(build, kind, reason)
            self._retire(build, KINDS[: KINDS.index(kind)])

    def gain(self, build: Build, parts: Iterable[str]) -> None:
        """From now on this build's thin environments have these parts of the wheel too."""
        with _disk_errors():
            for part in parts:
                self._promotions.add_part(build, part)

    def promoted(self, build: Build) -> str | None:
        """Why this build was moved up, if it was."""
        promotion = self._promotions.of(build)
        return promotion.reason if promotion else None

    def is_cached(self, build: Build, kind: Kind) -> bool:
        entries = (entry for kind in self._kinds(build, kind) for entry in self._cache.entries(_key(build, kind)))
        return build.source == "local" or any(entry.record() for entry in entries)

    def symbols(self, environment: Environment, library: Path, cancel: threading.Event | None = None) -> Symbols:
        """The functions of a leased environment's library. For a thin one they are fetched, once."""
        fill = partial(symbols_of, environment, library)
        with _disk_errors(), reserving(self._cache, self._progress, environment.build.id, cancel, fill) as found:
            return found

    def usage(self) -> list[Usage]:
        """All that is cached, the most recently used first."""
        with _disk_errors():
            return self._cache.usage()

    def clear(self, ids: Iterable[str] = ()) -> list[Usage]:
        """Removes these entries, or all, and forgets their promotions. Returns them; one that is `in_use` stayed."""
        with _disk_errors():
            known = {usage.id for usage in self._cache.usage()} | self._promotions.ids()
            named = set(ids)
            if unknown := sorted(named - known):
                raise UsageError(f"The cache has nothing named {', '.join(unknown)}.")
            self._promotions.forget(named or known)
            chosen = self._cache.clear(lambda usage: usage.id in (named or known))
            if not named:
                self._cache.clear_derived()
            return chosen

    def _kinds(self, build: Build, kind: Kind) -> Sequence[Kind]:
        """The kinds that would serve, the thinnest first."""
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            return ("full",)  # stand-ins are x86-64 ELF
        if build.source == "conda-forge" and kind == "thin":
            kind = "thin-cuda"  # a conda package can't be fetched in parts
        promotion = self._promotions.of(build)
        return KINDS[max(KINDS.index(kind), KINDS.index(promotion.kind) if promotion else 0) :]

    def _retire(self, build: Build, kinds: Iterable[Kind]) -> None:
        for kind in kinds:
            for entry in self._cache.entries(_key(build, kind)):
                entry.retire()
        self._cache.sweep()

    def _provide(
        self, build: Build, kind: Kind, gain: Gain, wanted: Sequence[Requirement], reservation: Reservation
    ) -> Environment:
        index = self._index_for(build)
        needs: tuple[str, ...] = ()
        if build.source == "local":
            from harness.environments.existing import describe

            base = describe(build)
        else:
            entry, contents = self._installed(build, kind, gain, index, reservation)
            assert contents.environment
            base, needs = contents.environment, (entry.name, *contents.needs)
        if all(overlay.is_met(requirement, base) for requirement in wanted):
            return base
        key = entry_key(f"extras-{build.id}", msgspec.json.encode(base, enc_hook=str), [*map(str, wanted)])
        _, contents = reservation.obtain(
            key, lambda entry: overlay.install_overlay(base, needs, wanted, index, entry, reservation)
        )
        assert contents.environment
        return contents.environment

    def _installed(
        self, build: Build, least: Kind, gain: Gain, index: Index, reservation: Reservation
    ) -> tuple[CacheEntry, Contents]:
        """An environment that lacks a part or its PTX is built again, from its own files as far as they go."""
        kinds, gain = self._kinds(build, least), replace(gain, parts=self._promotions.parts(build))
        kind = kinds[0]
        found = next(filter(None, (reservation.find(_key(build, kind)) for kind in kinds)), None)
        while True:  # what is obtained may be somebody else's, who wanted less
            if found and (old := found[1].environment):
                if _has_all(old, gain):
                    return found
                found[0].retire()
                kind, gain = old.kind, replace(gain, ptx=gain.ptx or not old.without_ptx, donor=old)
            found = reservation.obtain(_key(build, kind), partial(_install, build, kind, gain, index, reservation))

    def _index_for(self, build: Build) -> Index:
        """A build from PyTorch's own index has companions, such as its triton and torchvision, in its folder there."""
        if build.source not in ("pytorch", "nightly"):
            return self._index
        return replace(self._index, extra=build.package.url.rpartition("/")[0])


def _has_all(environment: Environment, gain: Gain) -> bool:
    if environment.kind == "full" or environment.build.source == "conda-forge":
        return True
    return set(gain.parts) <= set(environment.parts) and not (gain.ptx and environment.without_ptx)


def _key(build: Build, kind: Kind) -> str:
    return entry_key(f"torch-{build.id}-{kind}", build.identity)


def _install(
    build: Build, kind: Kind, gain: Gain, index: Index, reservation: Reservation, entry: CacheEntry
) -> Contents:
    if gain.is_guess and (kind == "full" or build.source == "conda-forge"):
        LINK.require_cheap(WITH_NVIDIAS_LIBRARIES)
    if build.source == "conda-forge":
        from harness.environments import conda

        reservation.reserve(entry, conda.size(build, kind))
        environment = conda.install(build, entry.path, kind, entry.scratch, reservation.progress, reservation.stop)
        return Contents(build.id, environment.kind, environment)
    if kind == "full":
        return install_full(build, index, entry, reservation)
    return install_thin(build, kind, index, entry, reservation, gain)


@contextlib.contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = "is full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else f"can't be used ({error})"
        raise SetupError(f"The cache's disk {problem}. TORCH_BISECT_CACHE moves the cache.") from error
