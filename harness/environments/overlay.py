"""A script's extra packages, in a virtual environment that is laid over a build's and leaves it unchanged."""

import contextlib
import re
import zipfile
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from pathlib import Path

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from harness import processes
from harness.environments import interpreters
from harness.environments.entries import CacheEntry, Contents
from harness.environments.installer import Index, Installer, NoSolutionError, Pin
from harness.environments.plain import cutoff, installing, room_for_all
from harness.environments.reservations import Reservation
from harness.environments.thin import selection
from harness.environments.thin.finishing import install_overlay_stand_ins
from harness.environments.wheel import requirements_in
from harness.errors import SetupError, UsageError
from harness.knowledge.packages import COMPANIONS, COMPILED, TORCHS_OWN
from harness.values.builds import Environment

STALE = timedelta(days=730)
_ASK_SITES = "import site; print(*site.getsitepackages(), sep='\\n')"


class UnresolvableError(SetupError):
    """No version of an extra package fits this build."""


def checked(dependencies: Sequence[str]) -> list[Requirement]:
    """The requirements in one order, without torch, which the build decides."""
    found = {}
    for text in dependencies:
        try:
            requirement = Requirement(text)
        except InvalidRequirement as error:
            raise UsageError(f"{text!r} is not a requirement, such as 'einops' or 'scipy<1.12'.") from error
        if requirement.url:
            raise UsageError(f"Give {requirement.name} by name and version, not by URL.")
        requirement.name = canonicalize_name(requirement.name)
        if requirement.name != "torch":
            found[str(requirement)] = requirement
    return [found[text] for text in sorted(found)]


def is_met(wanted: Requirement, base: Environment) -> bool:
    version = base.packages.get(wanted.name)
    return version is not None and not wanted.extras and wanted.specifier.contains(version, prereleases=True)


def install_overlay(
    base: Environment,
    needs: tuple[str, ...],
    wanted: Sequence[Requirement],
    index: Index,
    entry: CacheEntry,
    reservation: Reservation,
) -> Contents:
    reservation.step("installing extra packages")
    if not (interpreter := interpreters.probe(base.python, reservation.stop)):
        raise SetupError(
            f"Extra packages need a virtual environment, and the Python of {base.build.id} can't make one."
        )
    python, site = interpreters.create_venv(interpreter, entry, reservation)
    installer = Installer(index, python, entry, reservation)
    pins = _Resolution(base, wanted, installer, entry.scratch).pins()
    new = [pin for pin in pins if pin.name != "torch" and base.packages.get(pin.name) != pin.version]
    reservation.reserve(entry, room_for_all(installer, new, reservation))
    reservation.step(installing(new))
    installer.install(new)

    own_sites = processes.run([base.python, "-I", "-B", "-c", _ASK_SITES], reservation.stop).stdout.splitlines()
    lines = [f"import site; site.addsitedir({folder!a})\n" for folder in dict.fromkeys([*own_sites, str(base.site)])]
    if base.kind != "full":
        lines.append(
            install_overlay_stand_ins(base.site, site, entry.path / "stand-ins", partial(reservation.reserve, entry))
        )
    (site / "_torch_bisect_base.pth").write_text("".join(lines))
    environment = msgspec.structs.replace(
        base,
        root=entry.path,
        python=python,
        packages=dict(sorted({**base.packages, **{pin.name: pin.version for pin in new}}.items())),
        reads=(base.root, *base.reads),
    )
    return Contents(base.build.id, "extras", environment, needs, (str(interpreter.executable),))


class _Resolution:
    """Versions for the extra packages, with torch pinned by a wheel that has only its metadata."""

    def __init__(self, base: Environment, wanted: Sequence[Requirement], installer: Installer, scratch: Path) -> None:
        self._base = base
        self._wanted = [str(requirement) for requirement in wanted]
        self._names = {requirement.name for requirement in wanted}
        self._replaced = {requirement.name for requirement in wanted if not is_met(requirement, base)}
        # Another version of numpy, say, that has no wheel for this Python would take many minutes to fail to build.
        self._rebuilt = sorted(self._replaced & {*base.packages, *COMPILED})
        self._installer = installer
        # `===` asks for that release whatever it says of torch, as torchvision's each name one, or torch says of it.
        insisted = {req.name for req in wanted for each in req.specifier if each.operator == "==="}
        self._insists = bool(insisted & COMPANIONS)
        self._torch = f"torch @ {_placeholder(base, scratch, insisted & TORCHS_OWN).as_uri()}"

    def pins(self) -> list[Pin]:
        """It gives up first the release's date, and then the versions that the base environment has."""
        build, packages = self._base.build, self._base.packages
        kept = [f"{name}=={version}" for name, version in packages.items() if name not in self._replaced]
        same_numpy = [f"numpy<{int(version.split('.')[0]) + 1}" for version in [packages.get("numpy")] if version]
        loose = [] if "numpy" in self._replaced else same_numpy
        # PyTorch's own index has no true upload times, and the packages that fit its builds are only there.
        until = None if build.source in ("pytorch", "nightly") else cutoff(build)
        attempts = [(day, limits) for limits in (kept, loose) for day in dict.fromkeys((until, None))]
        for day, limits in attempts:
            try:
                pins = self._installer.resolve(
                    [*self._wanted, self._torch],
                    day,
                    limits,
                    wheels_only=self._rebuilt,
                    overrides=[self._torch] * self._insists,
                )
            except NoSolutionError as error:
                reason = str(error)
                continue
            if not (stale := next(filter(self._is_stale, pins), None)):
                return pins
            reason = f"Only {stale.name} {stale.version} would install, and it is years older than this torch."
        for name in re.findall(r"(\S+) was not found in the (?:package registry|provided package locations)", reason):
            if name in self._names:
                raise UsageError(f"The index has no package named {name}.")
        raise UnresolvableError(
            f"No version of {', '.join(self._wanted)} fits torch {build.id} on Python {build.package.python}. {reason}"
        )

    def _is_stale(self, pin: Pin) -> bool:
        """Whether the resolver backed away from releases that refuse this torch, to one too old to say so."""
        released = self._base.build.released
        if pin.name not in self._names or not pin.uploaded or not released or released - pin.uploaded < STALE:
            return False
        asked = [text for text in self._wanted if Requirement(text).name == pin.name]
        with contextlib.suppress(NoSolutionError):
            alone = self._installer.resolve(asked, cutoff(self._base.build), transitive=False)
            return any(other.name == pin.name and other.version != pin.version for other in alone)
        return False


def _placeholder(base: Environment, folder: Path, unbound: set[str]) -> Path:
    build = base.build
    is_variant = build.source in ("pytorch", "nightly") and build.variant
    version = f"{build.version}+{build.variant}" if is_variant else build.version
    requirements = [
        requirement
        for metadata in base.site.glob("torch-*.dist-info/METADATA")
        for requirement in requirements_in(metadata.read_bytes(), f"torch {build.id}")
        if canonicalize_name(requirement.name) in base.packages and not selection.gpu_module(requirement.name)
        if canonicalize_name(requirement.name) not in unbound
    ]
    lines = ["Metadata-Version: 2.1", "Name: torch", f"Version: {version}"]
    lines += [f"Requires-Dist: {requirement}" for requirement in requirements]
    path = folder / f"torch-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"torch-{version}.dist-info/METADATA", "\n".join(lines))
        wheel.writestr(f"torch-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        wheel.writestr(f"torch-{version}.dist-info/RECORD", "")
    return path
