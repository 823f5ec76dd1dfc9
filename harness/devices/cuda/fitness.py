"""Which builds a card and its driver can run, as far as can be told without installing them. Pure.

These rules refuse what can't work, or would fail scripts for no fault of torch's. The smoke test decides the rest.
"""

from collections.abc import Sequence
from typing import NamedTuple

from packaging.version import Version

from harness.catalog.variants import cuda_version, variant_order
from harness.devices.cuda.gpus import Gpu
from harness.values.builds import Build


class _Needs(NamedTuple):
    driver: int  # the oldest driver branch, from the CUDA Toolkit's release notes
    oldest_card: tuple[int, int]  # the lowest compute capability in PyTorch's own builds
    newest_series: int | None  # the highest major compute capability that this CUDA compiles for


# Each row holds from its CUDA version until the next row's.
_NEEDS = {
    (0, 0): _Needs(352, (3, 0), 5),
    (8, 0): _Needs(367, (3, 0), 6),
    (9, 0): _Needs(384, (3, 0), 7),
    (9, 1): _Needs(390, (3, 0), 7),
    (9, 2): _Needs(396, (3, 0), 7),
    (10, 0): _Needs(410, (3, 0), 7),
    (10, 1): _Needs(418, (3, 0), 7),
    (10, 2): _Needs(440, (3, 0), 7),
    (11, 0): _Needs(450, (3, 5), 8),
    (11, 8): _Needs(450, (3, 5), 9),
    (12, 0): _Needs(525, (5, 0), 9),
    (12, 8): _Needs(525, (7, 0), None),
    (13, 0): _Needs(580, (7, 5), None),
}
_TURING, _ADA = (7, 5), (8, 9)


def counts_only_indexes(build: Build) -> bool:
    """Whether this torch counts no device when CUDA_VISIBLE_DEVICES holds a UUID. 1.14 is what became 2.0."""
    return Version(build.version).release[:2] in ((1, 13), (1, 14))


def why_not(build: Build, gpu: Gpu) -> str | None:
    """Why `build` can't run on `gpu`, or None if it may."""
    if gpu.uuid.startswith("MIG-") and counts_only_indexes(build):
        return "torch 1.13 can't count a MIG instance, which only a UUID names"
    cuda = cuda_version(build.variant)
    if cuda is None:
        return f"a {build.variant} build has no CUDA" if build.variant else None
    if build.source in ("local", "folder"):
        return None  # its maker chose the cards to compile for
    needs = _NEEDS[max(start for start in _NEEDS if start <= cuda)]
    name = f"CUDA {cuda[0]}.{cuda[1]}"
    if int(gpu.driver.partition(".")[0]) < needs.driver:
        return f"{name} needs driver {needs.driver} or later, and this one is {gpu.driver}"
    if gpu.capability is None:
        return None
    card = f"the {gpu.name} (compute capability {gpu.capability[0]}.{gpu.capability[1]})"
    if needs.newest_series and gpu.capability[0] > needs.newest_series:
        return f"{name} is too old for {card}"
    if gpu.capability == _ADA and cuda < (11, 8):
        return f"{name} is too old for {card}, on which its cuFFT and NVRTC fail"
    if gpu.capability < _oldest_card(build, cuda, needs) and build.source != "conda-forge":
        return f"PyTorch's builds for {name} no longer have code for {card}"
    return None


def _oldest_card(build: Build, cuda: tuple[int, int], needs: _Needs) -> tuple[int, int]:
    """The builds for CUDA 12.8 and 12.9 have code for Volta only from torch 2.8 to 2.10."""
    if cuda >= (12, 8) and not (2, 8) <= Version(build.version).release[:2] <= (2, 10):
        return _TURING
    return needs.oldest_card


def by_fitness(builds: Sequence[Build], gpu: Gpu) -> list[Build]:
    """Those of one release's builds that may run on `gpu`: source by source as listed, with the newest CUDA first."""
    fit = [build for build in builds if why_not(build, gpu) is None]
    sources = [build.source for build in fit]
    fit.sort(key=lambda build: variant_order(build.variant), reverse=True)
    return sorted(fit, key=lambda build: sources.index(build.source))


def choose(builds: Sequence[Build], gpu: Gpu) -> Build | None:
    return next(iter(by_fitness(builds, gpu)), None)
