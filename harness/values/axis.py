"""The columns of a row, in order. Only an axis parses versions: the search and the verdicts see positions."""

import bisect
from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace
from packaging.version import Version

from harness.values.builds import Build
from harness.values.runs import EnvironmentSpec


class Column(Struct, frozen=True):
    id: str
    release: str  # of whatever the axis varies. Several columns may share one: "2.1.0" and "2.1.0+cu118"
    position: int  # of that release
    environment: EnvironmentSpec

    @property
    def build(self) -> Build:
        return self.environment.build


class Axis(Struct, frozen=True):
    releases: tuple[str, ...]  # by position, oldest first
    columns: tuple[Column, ...]  # a release's stand together. A release may have none

    @classmethod
    def of(cls, labelled: Iterable[tuple[str, str, EnvironmentSpec]]) -> "Axis":
        """From each column's id, release and environment."""
        ordered = sorted(labelled, key=lambda entry: Version(entry[1]))
        positions = {release: n for n, release in enumerate(dict.fromkeys(release for _, release, _ in ordered))}
        columns = (Column(name, release, positions[release], environment) for name, release, environment in ordered)
        return cls(tuple(positions), tuple(columns))

    @classmethod
    def of_builds(cls, builds: Iterable[Build]) -> "Axis":
        """torch's releases, each with its official build first."""
        distinct = sorted({build.id: build for build in builds}.values(), key=lambda build: build.source != "pypi")
        return cls.of((build.id, build.version, EnvironmentSpec(build)) for build in distinct)

    def only(self, builds: Iterable[Build]) -> "Axis":
        """The same positions, with the columns of these builds alone."""
        ids = {build.id for build in builds}
        return replace(self, columns=tuple(column for column in self.columns if column.build.id in ids))

    def with_builds(self, builds: Iterable[Build]) -> "Axis":
        """The same positions, with a column for each of these other builds of its releases."""
        columns = {column.id: column for column in self.columns}
        for build in builds:
            position = self.releases.index(build.version)
            columns.setdefault(build.id, Column(build.id, build.version, position, EnvironmentSpec(build)))
        return replace(self, columns=tuple(sorted(columns.values(), key=lambda column: column.position)))

    @property
    def builds(self) -> tuple[Build, ...]:
        return tuple(column.build for column in self.columns)

    def position(self, release: str | None) -> int | None:
        return self.releases.index(release) if release in self.releases else None

    def place(self, version: str) -> int:
        """The position that a version has, or would take."""
        return bisect.bisect_left(self.releases, Version(version), key=Version)

    def has(self, version: str) -> bool:
        return any(Version(release) == Version(version) for release in self.releases[self.place(version) :][:1])

    def around(self, version: str | None) -> tuple[int, ...]:
        """The position of a release, or those on both sides of a nightly or a source build."""
        if version is None:
            return ()
        version = version.rpartition("/")[2]
        place = self.place(version)
        if self.has(version):
            return (place,)
        is_too_old = place == 0 and not self.has(Version(version).base_version)  # 0.4.0a0 is no neighbour of 1.0.0
        neighbours = (place, place - 1) if Version(version).is_prerelease and not is_too_old else ()
        return tuple(position for position in neighbours if 0 <= position < len(self.releases))

    def begins_after(self, version: str | None) -> bool:
        """Whether a version is older than every release, and is no nightly of the oldest."""
        return version is not None and not self.around(version) and self.place(version.rpartition("/")[2]) == 0

    def with_environments(self, environments: Mapping[str, EnvironmentSpec]) -> "Axis":
        """The same columns, with another environment for those of these ids."""
        columns = (replace(c, environment=environments.get(c.id, c.environment)) for c in self.columns)
        return replace(self, columns=tuple(columns))

    def opens_series(self, position: int) -> bool:
        """Whether it is an x.y.0 release."""
        return self.releases[position].endswith(".0")


def is_older(one: str, other: str) -> bool:
    return Version(one) < Version(other)


class Varied(Struct, frozen=True):
    """Another package, or "python", whose releases are compared while one build of torch is held still."""

    package: str
    build: Build
    releases: tuple[str, ...]

    @property
    def axis(self) -> Axis:
        return Axis.of((release, release, self._environment(release)) for release in self.releases)

    def _environment(self, release: str) -> EnvironmentSpec:
        if self.package == "python":
            return EnvironmentSpec(self.build, python=release)
        return EnvironmentSpec(self.build, pins=(f"{self.package}==={release}",))
