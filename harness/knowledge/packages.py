"""The packages around torch."""

import re

from harness.knowledge import messages
from harness.values.observation import EnvironmentInfo, Outcome

# Each release of these is built for one release of torch, so none can be held still while torch moves.
COMPANIONS = frozenset({"torchvision", "torchaudio", "torchtext", "torchdata", "torchcodec", "triton", "functorch"})
TORCHS_OWN = frozenset(
    {"filelock", "fsspec", "jinja2", "markupsafe", "mpmath", "networkx", "sympy", "typing-extensions"}
)
COMPILED = frozenset({"numpy", "scipy", "pandas", "scikit-learn", "onnx", "numba", "pillow", "h5py"})

_OTHER_NAMES = {
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
    "pkg_resources": "setuptools",
    "_pytest": "pytest",
    "google": "protobuf",
}
# Modules that a part of torch imports and its wheel does not declare. No other is ever installed unasked.
_OPTIONAL = {
    "onnx",
    "onnxscript",
    "tensorboard",
    "tabulate",
    "expecttest",
    "yaml",
    "psutil",
    "packaging",
    "optree",
    "ninja",
    "sympy",  # before 2.0
}

# Packages that torch takes another path through if they are installed, by a pattern of scripts that would take it.
_USED_IF_INSTALLED = {
    r"""einsum\(\s*["'][^"',]*,[^"',]*,""": "opt_einsum",  # for three operands or more
    r"pytree": "optree",
    r"datapipes": "dill",
}


def would_use(script: str, info: EnvironmentInfo) -> list[str]:
    """The packages that torch would run this script through, and that this environment lacks."""
    used = (module for pattern, module in _USED_IF_INSTALLED.items() if re.search(pattern, script))
    return [module for module in used if package_of(module) not in info.packages]


def package_of(module: str) -> str:
    """The package that provides a top-level module."""
    return _OTHER_NAMES.get(module, module.lower().replace("_", "-"))


def asked_for(outcome: Outcome, info: EnvironmentInfo | None) -> str | None:
    """The package that torch itself ended this run, or one of its tests, for want of."""
    for raised in outcome.raised, *(test.raised for test in outcome.tests or ()):
        if raised and info and any(frame.is_torchs for frame in raised.frames):
            said = f"{raised.message}\n{raised.during.message if raised.during else ''}"
            for names in re.findall(messages.MISSING_PACKAGE.pattern, said):
                if (module := "".join(names).lower()) in _OPTIONAL and package_of(module) not in info.packages:
                    return package_of(module)
    return None


def shipped_apart(outcome: Outcome, info: EnvironmentInfo, version: str) -> str | None:
    """functorch, if the run ended for want of it on a release for which it was a package of its own."""
    is_missed = outcome.raised is not None and outcome.raised.message == "No module named 'functorch'"
    is_apart = version.startswith(("1.11.", "1.12.")) and "functorch" not in info.packages
    return "functorch" if is_missed and is_apart else None
