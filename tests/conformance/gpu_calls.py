"""What surrounds a call on a GPU: the wait for its errors, and leave to run it on the CPU."""

import contextlib
import fnmatch
from pathlib import Path

import rushlight
import torch
from torch.utils._pytree import tree_leaves

GPUS = ("cuda", "vulkan")
DTYPES_OF_VULKAN = {
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64),
    *(torch.complex64, torch.complex128),
}
_LINES = Path(__file__).with_name("vulkan_fallbacks.txt").read_text().splitlines()
_LISTS = [line.split() for line in _LINES if line and not line.startswith("#")]


def is_listed_fallback(name, kinds=("always:",)):
    patterns = [pattern for kind, *listed in _LISTS if kind in kinds for pattern in listed]
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def _dtype_of(value):
    if isinstance(value, complex):
        return torch.complex128
    return value if isinstance(value, torch.dtype) else getattr(value, "dtype", None)


def may_fall_back(names, arguments):
    dtypes = set(map(_dtype_of, tree_leaves(arguments))) - {None}
    if not dtypes <= DTYPES_OF_VULKAN:
        return True
    kinds = ("always:", "complex:") if any(each.is_complex for each in dtypes) else ("always:",)
    return any(is_listed_fallback(name, kinds) for name in names)


@contextlib.contextmanager
def finished_on(device, names, arguments):
    if device == "vulkan":
        rushlight.vulkan.allow_cpu_fallback(may_fall_back(names, arguments))
    try:
        yield
    finally:
        if device in GPUS:
            getattr(rushlight, device).synchronize()  # A kernel's error shows at the next wait.
