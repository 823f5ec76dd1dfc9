"""Which builds a command is about."""

import functools
import re

from msgspec.structs import replace
from packaging.version import Version

from harness import catalog
from harness.catalog.indexes import pytorch_listing
from harness.devices.cuda import Gpu, by_fitness, why_not
from harness.engine.options import Options
from harness.engine.other_axis import choose_releases, find_release
from harness.errors import SetupError, UsageError
from harness.progress import Progress
from harness.values.axis import Varied
from harness.values.builds import Build


class Columns:
    """`chosen` are the builds to run. `shown` adds the releases between them, which an answer must not skip over."""

    def __init__(self, options: Options, progress: Progress) -> None:
        self._progress = progress
        self.varied: Varied | None = None
        asked_of_package = options
        if (options.package not in (None, "torch")) != bool(options.torch):
            raise UsageError(
                "--package NAME and --torch V go together: the first varies, and the second is held still."
            )
        if options.torch:
            options = replace(options, versions=(options.torch,), oldest=None, newest=None, nightly=False)
        named = [name.strip().lower() for name in options.versions]
        asked = options.sources or (() if options.find_links and not options.index_url else ("pypi",))
        sources = [*asked, "pypi"] if asked else []
        if any(name.startswith("conda-forge/") for name in named):
            sources.append("conda-forge")
        variants = [found[1] for name in named if (found := re.fullmatch(r"[\d.]+(?:dev\d+)?\+(\w+)", name))]
        self.selection = catalog.Selection(
            index_url=options.index_url,
            find_links=tuple(link if "://" in link else str(options.base / link) for link in options.find_links),
            sources=tuple(dict.fromkeys(sources)),
            cuda=tuple(dict.fromkeys([*options.cuda, *variants])),
            nightly=options.nightly or any(".dev" in name and "/" not in name for name in named),
            pythons=tuple(
                str(options.base / path) if "/" in path and path[0] != "~" else path for path in options.pythons
            ),
            torch_index_url=options.torch_index_url,
        )
        self.listed = catalog.load(self.selection, progress).builds
        self.chosen = self._choose(options, asked)
        if not self.chosen:
            raise UsageError("No build is left by these --from, --to, --versions and --source.")
        released = [Version(build.version) for build in self.chosen]
        self.shown = tuple(
            build
            for build in self.listed
            if build in self.chosen
            or (build.source == "pypi" and released[0] <= Version(build.version) <= released[-1])
        )
        self.releases = tuple(build.version for build in self.chosen)  # to run, of whatever is varied
        if options is not asked_of_package:
            self.chosen = self.shown = (catalog.find(self.chosen, options.versions[0]),)
            self.varied, self.releases = choose_releases(asked_of_package, self.chosen[0], progress)

    def version(self, text: str) -> str:
        if self.varied:
            return find_release(self.varied.package, self.varied.releases, text)
        return catalog.find(self.listed, text).version

    def _choose(self, options: Options, asked: tuple[str, ...]) -> tuple[Build, ...]:
        # PyPI is listed even when only conda-forge was asked for, so that the releases which that lacks are known.
        others = [build for build in self.listed if build.source != "pypi"]
        builds = others if others and asked == ("conda-forge",) else list(self.listed)
        if options.versions:
            found = {text: catalog.find(self.listed, text) for text in options.versions}
            releases = {build.version for text, build in found.items() if not re.search("[+/]", text)}
            exact = {build for text, build in found.items() if re.search("[+/]", text)}
            added = ("local", "nightly") if options.nightly else ("local",)
            builds = [
                b for b in self.listed if b in exact or (b in builds and (b.version in releases or b.source in added))
            ]
        if options.oldest:
            builds = [
                b for b in builds if b.source == "local" or Version(b.version) >= Version(self.version(options.oldest))
            ]
        if options.newest:
            builds = [
                b for b in builds if b.source == "local" or Version(b.version) <= Version(self.version(options.newest))
            ]
        return tuple(builds)

    @functools.cached_property
    def with_ptx(self) -> tuple[Build, ...]:
        """conda-forge's builds of the chosen releases: they carry PTX where the official wheels don't."""
        try:
            builds = catalog.load(catalog.Selection(sources=("conda-forge",)), self._progress).builds
        except SetupError as error:
            self._progress.notice(f"Kernels can't be run on builds without PTX: {error}")
            return ()
        releases = {build.version for build in self.chosen}
        return tuple(build for build in builds if build.version in releases)

    def for_gpu(self, gpu: Gpu) -> dict[str, Build]:
        """By id, a variant from PyTorch's own index for each official build that this GPU can't run."""
        unfit = (build for build in self.chosen if build.source == "pypi" and why_not(build, gpu))
        return {build.id: variant for build in unfit for variant in self.variants(build, gpu)[:1]}

    def variants(self, build: Build, gpu: Gpu) -> list[Build]:
        """The same release from PyTorch's own index, as far as it may run on this GPU, best first."""
        return by_fitness([variant for variant in self._variants if variant.version == build.version], gpu)

    @functools.cached_property
    def _variants(self) -> tuple[Build, ...]:
        try:
            return pytorch_listing(self.selection.torch_index_url, self._progress, nightly=False, refresh=True).builds
        except SetupError as error:
            self._progress.notice(f"{error} Going on with the builds from PyPI, of which this GPU can't run some.")
            return ()
