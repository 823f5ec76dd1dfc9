"""The packages that a script needs beside torch."""

import ast
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping

from harness.errors import UsageError
from harness.knowledge.packages import COMPANIONS
from harness.repro.reach import sure_to_run
from harness.repro.syntax import at_line, dotted, parse

# In the standard library of some Python from 3.6 on, or installed with torch.
PROVIDED = sys.stdlib_module_names | {
    *("__main__", "annotationlib", "compression", "distutils", "imp", "tomllib"),
    *("torch", "caffe2", "functorch", "torchgen", "triton", "numpy", "setuptools", "pkg_resources"),
    *("filelock", "fsspec", "jinja2", "markupsafe", "mpmath", "networkx", "sympy", "typing_extensions"),
}
_SAME_NAME = """accelerate dill einops expecttest h5py hypothesis matplotlib numba onnx onnxruntime onnxscript packaging
    pandas parameterized psutil pytest safetensors scipy six tensorboard timm torchaudio torchmetrics torchvision tqdm
    transformers lightning datasets diffusers peft tokenizers sentencepiece kornia opacus gpytorch torchinfo torchtext
    torchdata torchao tensordict torchviz jax cloudpickle joblib seaborn tabulate rich requests pydantic omegaconf
    librosa soundfile pyarrow"""
# The only packages that are ever installed without being asked for, by the module that they provide.
_WELL_KNOWN = {name: name for name in _SAME_NAME.split()} | {
    "PIL": "pillow",
    "cv2": "opencv-python-headless",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
    "skimage": "scikit-image",
    "pytorch_lightning": "pytorch-lightning",
    "lightning_fabric": "lightning-fabric",
    "torch_geometric": "torch-geometric",
    "opt_einsum": "opt-einsum",
    "ml_dtypes": "ml-dtypes",
    "pyro": "pyro-ppl",
    "torch.testing._internal": "expecttest",
    "torch.utils.tensorboard": "tensorboard",
}


def requirements(texts: Iterable[str], changes: list[str]) -> dict[str, str]:
    """Each requirement but torch, in a spelling that an installer can only read as a name, with its package."""
    checked: dict[str, str] = {}
    for text in texts:
        if text == "torch":
            continue
        from packaging.requirements import InvalidRequirement, Requirement
        from packaging.utils import canonicalize_name

        try:
            requirement = Requirement(text.strip())
        except InvalidRequirement:
            raise UsageError(f"{text!r} is not a requirement, such as 'scipy' or 'einops>=0.4'") from None
        requirement.name = canonicalize_name(requirement.name)
        if requirement.name == "torch":
            changes.append(f"Ignored the requirement {text!r}: each run has its own release of torch.")
        elif requirement.url:
            raise UsageError(f"{text!r} names an address; packages come only from the index, so give its name")
        else:
            checked[str(requirement)] = requirement.name
    return checked


def imported(node: ast.AST) -> Iterator[str]:
    """The absolute names of the modules that a statement may load."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and not node.level:
        yield from (f"{node.module}.{alias.name}" for alias in node.names)


def undeclared(
    sources: Mapping[str, str], declared: Collection[str], local: Collection[str], changes: list[str]
) -> list[str]:
    """The well-known packages that these files import and nobody declared. The script's own key is ""."""
    added: dict[str, None] = {}
    accounted = set()
    missing = []
    for file, source in sources.items():
        tree = parse(source)
        nodes = list(ast.walk(tree))
        optional = {inner for node in nodes if isinstance(node, ast.Try) and node.handlers for inner in node.body}
        extends_path = any(isinstance(node, ast.Attribute) and dotted(node) == "sys.path" for node in nodes)
        sure = set() if extends_path else set(sure_to_run(tree))
        for node in nodes:
            for module in imported(node):
                top = module.partition(".")[0]
                known = _WELL_KNOWN.get(top) or _WELL_KNOWN.get(".".join(module.split(".")[:3]))
                own = top.lower().replace("_", "-")
                if providers := {name for name in declared if name in (known, own) or _is_opencv(name, top)}:
                    accounted |= providers
                elif top in local or node in optional:
                    continue
                elif known:
                    added[known] = None
                elif top not in PROVIDED and node in sure:
                    missing.append((file, getattr(node, "lineno", 1), top))
    # A declared package that matches no import may provide a module under another name.
    if missing and accounted >= set(declared):
        file, line, module = missing[0]
        problem = f"nothing provides the module {module!r}. Name its package with --with, or put it beside the script"
        raise UsageError(f"{file}{', ' if file else ''}{at_line(sources[file], line, problem)}")
    if added:
        changes.append(f"Added {', '.join(added)} to the dependencies, for the script's imports.")
    return list(added)


def as_reported(names: Iterable[str], opening: str, changes: list[str]) -> list[str]:
    """A release that a report opens on, as in "with scipy==1.4.0", is part of its bug. A companion's follows torch."""
    pinned = []
    for name in names:
        found = None if name in COMPANIONS else re.search(rf"(?i)\b{re.escape(name)}(==\d+(\.\d+)+)\b", opening)
        pinned.append(name + (found[1] if found else ""))
        changes += [f"It runs with {pinned[-1]}, as the report says."] if found else []
    return pinned


def well_known(modules: Collection[str], declared: Collection[str], changes: list[str]) -> list[str]:
    """The well-known packages behind these top-level modules that nobody declared."""
    provided = {module for module in modules for name in declared if _is_opencv(name, module)}
    added = sorted({_WELL_KNOWN[module] for module in ({*modules} - provided) & _WELL_KNOWN.keys()} - {*declared})
    if added:
        changes.append(f"Added {', '.join(added)} to the dependencies, for the project's imports.")
    return added


def _is_opencv(package: str, module: str) -> bool:
    """OpenCV comes under several names, which must not be installed together."""
    return module == "cv2" and package.startswith("opencv-")
