"""What a thin environment leaves out, and the least kind of environment that has it. Pure."""

import re
from collections.abc import Sequence

from packaging.utils import canonicalize_name

from harness.values.builds import KINDS, Kind

# NVIDIA's libraries and MAGMA, which is built on them; but not the driver's, which no package brings.
NVIDIA_LIBRARY = re.compile(
    r"lib(cu(dart|blas|dnn|fft|file|pti|rand|solver|sparse)|nv(?!idia|fuser)|nccl|magma)[^/]*\.so.*"
)
_SMALL_NVIDIA_LIBRARY = re.compile(r"lib(cudart|nvToolsExt)\b.*")
_TORCH_GPU_LIBRARY = re.compile(r"lib(torch_cuda\w*|torch_nvshmem|caffe2_gpu)\.so")
_CAFFE2_LIBRARY = re.compile(r"libcaffe2_(\w+_ops_gpu|module_test\w*)\.so")

# Folders for building against torch, for testing its C++, and for Caffe2.
_UNUSED_FOLDER = re.compile(r"(torch/(lib/)?include|torch/(share|test)|caffe2)(?=/)")
_USED_ALL_THE_SAME = re.compile(r"torch/bin/torch_shm_manager|.*/TH(CU)?NN/generic/[^/]*\.h")
_GPU_REQUIREMENT = re.compile(r"(?:pytorch-)?(nvidia|cuda|triton)(?:-.*)?")


def unused_part(member: str) -> str | None:
    """The folder, program or static library, left out of both thin kinds, to which a member belongs."""
    if _USED_ALL_THE_SAME.fullmatch(member):
        return None
    if folder := _UNUSED_FOLDER.match(member):
        return folder[0]
    return member if member.endswith(".a") or member.startswith("torch/bin/") else None


def least_kind(member: str) -> Kind:
    name = member.rpartition("/")[2]
    if unused_part(member) or _CAFFE2_LIBRARY.fullmatch(name):
        return "full"
    if NVIDIA_LIBRARY.fullmatch(name) and not _SMALL_NVIDIA_LIBRARY.fullmatch(name):
        return "full"
    return "thin-cuda" if _TORCH_GPU_LIBRARY.fullmatch(name) else "thin"


def can_be_gained(omission: str) -> bool:
    """Whether it is a part of the wheel that works without NVIDIA's libraries, such as the headers."""
    return omission.startswith("torch/")


def is_kept(member: str, kind: Kind, parts: Sequence[str] = ()) -> bool:
    gained = any(f"{member}/".startswith(f"{part}/") for part in parts)
    return gained or KINDS.index(least_kind(member)) <= KINDS.index(kind)


def gpu_module(requirement: str) -> str | None:
    """The top-level module of a requirement that only a GPU has a use for."""
    match = _GPU_REQUIREMENT.fullmatch(canonicalize_name(requirement))
    return match[1] if match else None


def is_library(name: str) -> bool:
    return re.search(r"\.so(\.[0-9]+)*$", name) is not None
