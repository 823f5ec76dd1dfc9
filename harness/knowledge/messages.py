"""What torch and the libraries under it say, and what it means. Each fact has a sample, which a test matches."""

import re

from msgspec import Struct

# Classes whose names don't say that they are errors.
ODD_ERROR_NAME = (
    r"(?:Unsupported|BackendCompilerFailed|GuardOnDataDependentSymNode|SpeculationLogDivergence|StopIteration)"
)
# Classes that were split off another, which earlier releases raise in their place. InductorError came in 2.7.
FORMER_ERROR_NAMES = {"InductorError": "BackendCompilerFailed"}
# What torch's log puts between a line's level (W or E) and its text: the time, process, place and compiled frame.
LOG_STAMP = r"\d{4} [\d:.]+ \d+ \S*torch/\S+\] (?:\[[\d/_]+\] )?"


class Message(Struct, frozen=True):
    pattern: str
    sample: str

    def found_in(self, text: str) -> bool:
        return re.search(self.pattern, text) is not None


MISSING_NAME = Message(
    r"(?<!'NoneType') (object )?has no attribute|^No such operator|is not a valid member",
    "module 'torch' has no attribute 'square'",
)
BAD_CALL = Message(
    r"unexpected keyword argument|invalid combination of arguments|takes no (keyword )?arguments"
    r"|takes .* (positional )?arguments? (but|\()|missing \d+ required|got multiple values for"
    r"|argument '\w+'( \(position \d+\))? must be|is an invalid keyword argument"
    r"|unsupported operand type|bad operand type|object is not (callable|subscriptable|iterable)"
    r"|incompatible (function|constructor) arguments|cannot create '[\w.]+' instances",
    "__init__() got an unexpected keyword argument 'bias'",
)
MISSING_CASE = Message(
    r"(?i)not (yet )?implemented|not (yet |currently )?supported|(does ?n[o']t|do not) (yet )?support|only supports?"
    r"|unsupported (d?type|scalar ?type|layout|device|backend|tensor (type|layout))"
    r"|Could not run '[\w:.]+' with arguments|can't convert np\.ndarray|Didn't find kernel to dispatch"
    r"|Expected object of (scalar )?type|expected (backend|device) \w+ and dtype|expected type torch\."
    r"|Unknown builtin op|Cannot access data pointer of Tensor|No function is registered for schema"
    r"|Cannot register complex types|Expected tensor for argument .{1,40} to have scalar type"
    r"|device type at start of device string|are valid device types",
    "\"add_cpu\" not implemented for 'Half'",
)
NO_CPU_KERNEL = Message(r'"\w+_cpu\w*" not implemented for', "\"add_cpu\" not implemented for 'Half'")
INTERNAL_ASSERT = Message(
    r"INTERNAL ASSERT|ASSERT FAILED at",  # the second up to 1.1
    'false INTERNAL ASSERT FAILED at "../aten/src/ATen/native/Pool.h":118, please report a bug to PyTorch.',
)
CPP_MISHAP = Message(  # what a wild size or index ends in, where no check has caught it
    r"^\W*(std::(bad_alloc|bad_array_new_length|length_error)|vector::_M_\w+|cannot create std::vector larger)"
    r"|alloc_cpu\(\) seems to have been called with negative number|Torch: invalid memory size",
    "std::bad_alloc",
)
NO_CUDA = Message(
    r"no NVIDIA driver|not compiled with CUDA|No CUDA GPUs|no CUDA-capable device|CUDA driver version is insufficient"
    r"|Cannot (initialize|get|use) .*CUDA|libcuda\.so|torch\.cuda\.is_available\(\) is False",
    "Found no NVIDIA driver on your system.",
)
OUT_OF_MEMORY = Message(
    r"can't allocate memory|Cannot allocate memory|not enough memory: you tried to allocate",
    "DefaultCPUAllocator: can't allocate memory: you tried to allocate 4398046511104 bytes.",
)
OUT_OF_ROOM = Message(
    rf"No space left on device|Disk quota exceeded|{OUT_OF_MEMORY.pattern}", "[Errno 28] No space left on device"
)
ABOUT_THE_MACHINE = Message(
    r"NVIDIA driver|CUDA initialization|NVML|Failed to initialize NumPy|CUDA is not available|No CUDA runtime"
    r"|NNPACK|cpuinfo|worker processes in total|no accelerator is found|pkg_resources|ResourceWarning"
    r"|[Tt]riton not found",
    "UserWarning: CUDA initialization: Found no NVIDIA driver on your system.",
)
WARNING_ORIGIN = Message(
    r"\s*\((Triggered internally at|function \w+\)).*",
    "Sparse support is in beta state. (Triggered internally at ../aten/src/ATen/SparseCsrTensorImpl.cpp:54.)",
)
WARNING_LINE = Message(
    r"(?m)^(?:.*:\d+: (?=\w*Warning: )|\[W[^\]]*\] (?=Warning: )|(?=Warning: )"
    rf"|(?:\[rank\d+\]:)?[WE]{LOG_STAMP}|(?:WARNING|ERROR):torch[\w.]*:)(.*)",
    "[W TensorImpl.h:1463] Warning: Named tensors and all their associated APIs are an experimental feature",
)
REMOVED = Message(
    r"(?i)(is now|has been|have been|was|were) removed|removed in |no longer (supported|available)",
    "This function was deprecated since version 1.9 and is now removed. Please use `torch.linalg.solve` instead.",
)
MISSING_PACKAGE = Message(
    r"No module named '(\w+)'|Module (\w+) is not installed|(?i:(ninja)) is required to load|Need (\w+) installed"
    r"|local variable '(\w+)'",  # up to 2.0, fx goes on after it has failed to import tabulate
    "Module onnx is not installed!",
)
NEEDS_LAUNCHER = Message(
    r"env:// rendezvous: environment variable \w+ expected|^'(LOCAL_RANK|RANK|WORLD_SIZE|MASTER_ADDR|MASTER_PORT)'$",
    "Error initializing torch.distributed using env:// rendezvous: environment variable RANK expected, but not set",
)
MISSING_FOLDER = Message(
    r"Parent directory .* does not exist|The provided filename .* does not exist",
    "Parent directory checkpoints does not exist.",
)
CHILD_CRASHED = Message(
    r"is killed by signal|terminated with signal SIG|\(pid\(s\) [\d, ]+\) exited unexpectedly",
    "DataLoader worker (pid 4321) is killed by signal: Segmentation fault.",
)
RANK_RAISED = Message(
    r"^\s*-- Process \d+ terminated with the following error:",
    "\n\n-- Process 1 terminated with the following error:\nTraceback (most recent call last):",
)
BACKEND_RAISED = Message(
    r"^backend='\w+' raised:\s*", "backend='inductor' raised:\nIndexError: tuple index out of range"
)
SCRIPT_FAILED = Message(
    r"The following operation failed in the TorchScript interpreter\.",
    "The following operation failed in the TorchScript interpreter.",
)
SCRIPT_RAISED = Message(
    rf"(?s)\A\s*{SCRIPT_FAILED.pattern}.*\n[\w.]*(?:Error|Exception): (?=\S)",
    "The following operation failed in the TorchScript interpreter.\n  ~~~ <--- HERE\nRuntimeError: division by zero",
)
RANK_KILLED = Message(r"process \d+ terminated with signal (SIG\w+)", "process 0 terminated with signal SIGFPE")
CANNOT_COMPILE_ON_PYTHON = Message(
    r"Python 3\.\d+\+? not yet supported for torch\.compile|(Dynamo|torch\.compile) is not supported on Python",
    "Python 3.11+ not yet supported for torch.compile",
)
BUILT_FOR_ANOTHER_TORCH = Message(
    r"Couldn't load custom C\+\+ ops|undefined symbol|operator torch\w+::\w+ does not exist"
    r"|No such operator (image|torch)|binary is not compatible with the PyTorch installation",
    "Couldn't load custom C++ ops. This can happen if your PyTorch and torchvision versions are incompatible",
)
NO_COMPILER = Message(
    r"No working C\+\+ compiler found|Compiler: \S+ is not found|No such file or directory: '(g|c|clang)\+\+'"
    r"|Command '\['which', '(g|c)\+\+'\]'",
    "InvalidCxxCompiler: No working C++ compiler found in torch._inductor.config.cpp.cxx: (None, 'g++')",
)
NO_PYTHON_HEADERS = Message(
    r"Python\.h(: No such file|' file not found)", "main.cpp:9:10: fatal error: Python.h: No such file or directory"
)
# Before 1.2, comparisons gave bytes.
BYTE_MASK = Message(r"tensor\(([\[\]01,\s]+), dtype=torch\.uint8\)", "tensor([1, 0], dtype=torch.uint8)")
