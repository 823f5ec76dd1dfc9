"""Names that a script uses and never defines: the usual ones are imported, and the rest are errors."""

import ast
import difflib
import re
import sys

from pyflakes import messages
from pyflakes.checker import Checker

from harness.repro.reach import sure_to_run
from harness.repro.statements import calls
from harness.repro.syntax import at_line, dotted, first_line, last_line, parse, parse_any, rewrite

# For a name used as `name.something`.
_MODULES = {
    **{name: f"import {name}" for name in ("torch", "numpy", "torchvision", "pytest", "scipy")},
    **{name: f"import {name}" for name in ("onnx", "onnxruntime", "einops", "torchaudio", "transformers", "jax")},
    **{name: f"from torch import {name}" for name in ("nn", "optim", "autograd", "jit", "fx", "distributions")},
    **{name: f"from torchvision import {name}" for name in ("transforms", "models")},
    **{name: f"import logging as {name}" for name in ("log", "logger")},
    "F": "import torch.nn.functional as F",
    "np": "import numpy as np",
    "th": "import torch as th",
    "init": "from torch.nn import init",
    "cudnn": "from torch.backends import cudnn",
    "dist": "import torch.distributed as dist",
    "td": "import torch.distributions as td",
    "mp": "import torch.multiprocessing as mp",
    "ort": "import onnxruntime as ort",
    "pd": "import pandas as pd",
    "plt": "import matplotlib.pyplot as plt",
    "Image": "from PIL import Image",
}
_STANDARD = """abc argparse collections contextlib copy ctypes dataclasses enum functools gc inspect io itertools json
    logging math multiprocessing operator os pathlib pickle random re shutil subprocess sys tempfile threading time
    timeit traceback typing unittest warnings weakref"""
_MODULES |= {name: f"import {name}" for name in _STANDARD.split()}

_LAYERS_BY_DIMENSION = """AdaptiveAvgPool AdaptiveMaxPool AvgPool BatchNorm ConstantPad Conv ConvTranspose Dropout
    InstanceNorm LazyBatchNorm LazyConv MaxPool MaxUnpool ReflectionPad ReplicationPad"""
_LAYERS = """BCELoss BCEWithLogitsLoss Bilinear CTCLoss CrossEntropyLoss Dropout Embedding EmbeddingBag Flatten GELU GRU
    GroupNorm Identity KLDivLoss L1Loss LSTM LayerNorm LazyLinear Linear MSELoss ModuleDict ModuleList
    MultiheadAttention NLLLoss ParameterDict ParameterList RNN ReLU Sequential Softmax TransformerDecoder
    TransformerDecoderLayer TransformerEncoder TransformerEncoderLayer Upsample"""
_LAYERS += "".join(f" {layer}{dimensions}d" for layer in _LAYERS_BY_DIMENSION.split() for dimensions in (1, 2, 3))

_MEMBERS_BY_MODULE = {
    "torch": "Tensor tensor FloatTensor LongTensor",
    "torch.nn": f"Module Parameter {_LAYERS}",
    "torch.optim": "Adagrad Adam AdamW LBFGS RMSprop SGD",
    "torch.optim.lr_scheduler": """ChainedScheduler ConstantLR CosineAnnealingLR CosineAnnealingWarmRestarts CyclicLR
        ExponentialLR LambdaLR LinearLR MultiStepLR OneCycleLR PolynomialLR ReduceLROnPlateau SequentialLR StepLR""",
    "torch.nested": "nested_tensor",
    "torch.distributions": """Bernoulli Beta Binomial Categorical Cauchy Dirichlet Exponential Gamma Gumbel Independent
        Laplace LogNormal LowRankMultivariateNormal MixtureSameFamily Multinomial MultivariateNormal NegativeBinomial
        Normal OneHotCategorical Poisson StudentT TransformedDistribution Uniform VonMises Wishart kl_divergence""",
    "torch._dynamo.testing": "CompileCounter",
    "torch.export": "Dim export",
    "torch.func": "functional_call jacfwd jacrev vmap",
    "torch.fx": "GraphModule symbolic_trace",
    "torch.fx.experimental.proxy_tensor": "make_fx",
    "torch._subclasses.fake_tensor": "FakeTensorMode",
    "torch.autograd": "Variable Function gradcheck gradgradcheck",
    "torch.utils.data": """BatchSampler ConcatDataset DataLoader Dataset DistributedSampler IterableDataset
        RandomSampler Sampler SequentialSampler Subset TensorDataset WeightedRandomSampler random_split""",
    "torch.utils.data.dataloader": "default_collate",
    "torch.nn.utils": "clip_grad_norm_ clip_grad_value_ parameters_to_vector spectral_norm weight_norm",
    "torch.nn.utils.parametrize": "register_parametrization remove_parametrizations",
    "torch.utils.checkpoint": "checkpoint",
    "torch.nn.utils.rnn": "pack_padded_sequence pack_sequence pad_packed_sequence pad_sequence",
    "typing": "Any Callable Dict Iterable Iterator List NamedTuple Optional Sequence Set Tuple Type TypeVar Union",
    "collections": "OrderedDict defaultdict namedtuple",
    "abc": "ABC abstractmethod",
    "contextlib": "contextmanager nullcontext",
    "copy": "deepcopy",
    "datetime": "timedelta",
    "dataclasses": "dataclass",
    "enum": "Enum",
    "functools": "lru_cache partial wraps",
    "io": "BytesIO",
    "math": "inf nan",
    "pathlib": "Path",
    "sys": "displayhook",
    "time": "perf_counter",
}
_MEMBERS = {
    name: f"from {module} import {name}" for module, names in _MEMBERS_BY_MODULE.items() for name in names.split()
}
_MEMBERS["display"] = "from sys import displayhook as display"

# An undefined name that has one of these, and no other usual meaning, is the reporter's own for torch.
_ONLY_IN_TORCH = {"randn", "tensor", "Tensor", "FloatTensor", "LongTensor", "from_numpy", "no_grad", "autograd", "jit"}
_LONGEST_ALIAS = 3  # a longer name is more likely a typo, or an object of the reporter's

# `dist` is also usual for torch.distributions, whose names are nearly all classes.
_OF_DISTRIBUTED = re.compile(
    r"dist\.(?!kl\b|kl_|transform|constraint|biject)([a-z_]|\w*(Store|Op|Backend|Group|Mesh)\b)"
)
_LOADED_LATE = {"torch.fft", "torch.fx", "torch._dynamo", "torch._inductor", "torch.distributed.rpc"}

# Unlike unittest's, its assertEqual compares tensors.
IMPORT_TEST_CASE = "from torch.testing._internal.common_utils import TestCase as _Case"
NEW_TEST_CASE = "_Case('id')"  # torch 1.5's needs the name of a method that it has

# With one of these, a script can define names in ways that can't be seen from outside.
_DYNAMIC = {"exec", "globals", "locals", "vars", "builtins", "__builtins__"}
_NEWER_BUILTINS = {"ExceptionGroup", "BaseExceptionGroup"} if sys.version_info < (3, 11) else set()


def undefined(tree: ast.Module) -> list[ast.Name]:
    """Each use of a name that nothing defines, in order. After `import *`, each that may be one."""
    places = {
        (message.lineno, message.col, message.message_args[0])
        for message in Checker(tree, builtins=_NEWER_BUILTINS).messages
        if isinstance(message, messages.UndefinedName | messages.ImportStarUsage)
    }
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    uses = [name for name in names if (name.lineno, name.col_offset, name.id) in places]
    return sorted(uses, key=lambda name: (name.lineno, name.col_offset))


def usual_imports(tree: ast.Module) -> dict[str, str]:
    """The import for each undefined name that has a usual meaning."""
    chains = {dotted(node) for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    with_attributes = {chain.partition(".")[0] for chain in chains}
    whole = (node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.names[0].name == "*")
    there = {name for module in whole for name in _MEMBERS_BY_MODULE.get(module or "", "").split()}
    imports = {}
    for name in dict.fromkeys(use.id for use in undefined(tree) if use.id not in there):
        if statement := (_MODULES.get(name) if name in with_attributes else None) or _MEMBERS.get(name):
            imports[name] = statement
        elif len(name) <= _LONGEST_ALIAS and any(f"{name}.{member}" in chains for member in _ONLY_IN_TORCH):
            imports[name] = f"import torch as {name}"
    if "dist" in imports and not any(map(_OF_DISTRIBUTED.match, chains)):
        imports["dist"] = "import torch.distributions as dist"
    if "self" in with_attributes and _only_asserts(tree):
        imports["self"] = f"{IMPORT_TEST_CASE}; self = {NEW_TEST_CASE}"
    if "torch" in imports:
        # `import torch` loads few of these, and which ones depends on the release.
        utilities = sorted(chain for chain in chains if chain.startswith("torch.utils.") and chain.count(".") == 2)
        imports |= {chain: f"import {chain}" for chain in [*utilities, *late_modules(tree)]}
    return imports


def late_modules(tree: ast.Module) -> list[str]:
    """Those that it uses and that `import torch` has loaded only since some releases after they came."""
    used = {dotted(node.value) for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    return sorted(used & _LOADED_LATE)


def _only_asserts(tree: ast.Module) -> bool:
    """Whether `self` is undefined, and only ever the test case from which the code was cut."""
    uses = {use for use in undefined(tree) if use.id == "self"}
    asserting = {node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute) and "assert" in node.attr}
    return bool(uses) and uses <= asserting


def unknown(tree: ast.Module) -> list[ast.Name]:
    """The uses of undefined names that no usual import explains."""
    nodes = list(ast.walk(tree))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    if used & _DYNAMIC or any(isinstance(node, ast.alias) and node.name == "*" for node in nodes):
        return []
    explained = {*usual_imports(tree), *(["_"] if "displayhook" in used else [])}
    return [use for use in undefined(tree) if use.id not in explained]


def complete(script: str, changes: list[str], *, stops_at: int | None = None) -> str:
    """Adds the usual missing imports, and refuses a script that is sure to raise NameError.

    A name after `stops_at`, the line by which the script is reported to have failed, may never be reached. Neither
    may one in a function that it only hands to torch, or in a last line that only prints.
    """
    tree, needs_stand_ins = parse_any(script)
    missing = [] if needs_stand_ins else unknown(tree)
    sure = set(sure_to_run(tree)) if missing else set()
    for use in [use for use in missing if use in sure][:1]:
        if stops_at is None or not (use.lineno >= stops_at or _is_only_handed_over(use, tree) or _ends_it(use, tree)):
            raise at_line(script, use.lineno, f"the name {use.id!r} is not defined{_suggestion(use.id, tree)}")
        changes.append(f"Line {use.lineno} uses {use.id!r}, which is not defined. The symptom may come before it.")
    imports = sorted(usual_imports(tree).values(), key=lambda line: (line != "import torch", line))
    if not imports:
        return script
    changes.append(f"Added the missing {'; '.join(imports)}.")
    return insert(script, "; ".join(imports), changes)


def _is_only_handed_over(use: ast.Name, tree: ast.Module) -> bool:
    called = set(calls(tree))
    functions = (node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name not in called)
    return any(use in ast.walk(function) for function in functions)


def _ends_it(use: ast.Name, tree: ast.Module) -> bool:
    return calls(tree.body[-1]) == ["print"] and use in ast.walk(tree.body[-1])


def _suggestion(name: str, tree: ast.Module) -> str:
    defined = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    defined |= {node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    close = difflib.get_close_matches(name, sorted({*defined, "torch", "print"} - {name}), n=1, cutoff=0.7)
    return f"; did you mean {close[0]!r}?" if close else ""


def insert(script: str, added: str, changes: list[str]) -> str:
    """Puts a line of code before the first statement that may follow it, moving no line if that can be helped."""
    tree = parse(script)
    statements = tree.body[1:] if ast.get_docstring(tree) is not None else tree.body
    first = next(node for node in statements if getattr(node, "module", "") != "__future__")
    start = first_line(first)
    after = max((last_line(node) for node in tree.body[: tree.body.index(first)]), default=0)
    lines = script.split("\n")
    blank = next((index for index in reversed(range(after, start - 1)) if not lines[index].strip()), None)
    if blank is not None:
        lines[blank] = added
    elif not hasattr(first, "body") and not isinstance(first, ast.Match):
        return rewrite(script, [first], lambda _, text: f"{added}; {text}")
    else:
        lines.insert(start - 1, added)
        changes.append("What was added took a new line, so later lines are numbered one higher than in the file.")
    return "\n".join(lines)
