"""What is true of some releases of torch and not of others. Each fact has samples, which a test checks."""

from msgspec import Struct
from packaging.specifiers import SpecifierSet

from harness.values.builds import Build


class Releases(Struct, frozen=True):
    specifier: str
    sample: str  # a release that it was seen on
    counter_sample: str  # and one that it was seen not to hold for

    def __contains__(self, version: str) -> bool:
        return SpecifierSet(self.specifier).contains(version, prereleases=True)


# The official wheels that were inspected. This only spares downloads: any other build is inspected.
WITHOUT_PTX = Releases(">=1.6,<=2.16.0", "1.6.0", "1.5.1")
NEEDS_NUMPY_1 = Releases("<2.3", "2.2.2", "2.3.0")
# A comparison gives bytes, so that its `.item()` is 1 or 0.
WITHOUT_BOOLEANS = Releases("<1.2", "1.1.0", "1.2.0")
# It runs AVX2 code where the processor has AVX-512 too, as `torch.__config__.show()` says.
WITHOUT_AVX512 = Releases("<2.1,!=1.10.*", "2.0.1", "2.1.0")
# Its import counts the CUDA devices, after which torch refuses CUDA to any fork.
CUDA_UNFORKABLE = Releases("==1.12.0", "1.12.0", "1.12.1")

# The newest Python that `torch.compile` accepts, by series, from the check in `torch/__init__.py` or `eval_frame.py`.
NEWEST_PYTHON_TO_COMPILE = {
    "2.0": "3.10",
    **dict.fromkeys(("2.1", "2.2", "2.3"), "3.11"),
    **dict.fromkeys(("2.4", "2.5"), "3.12"),
    **dict.fromkeys(("2.6", "2.7", "2.8", "2.9"), "3.13"),
}


def lacks_ptx(build: Build) -> bool:
    return build.source == "pypi" and build.version in WITHOUT_PTX
