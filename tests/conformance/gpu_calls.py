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
}
_LINES = Path(__file__).with_name("vulkan_fallbacks.txt").read_text().splitlines()
FALLBACKS = [name for line in _LINES if not line.startswith("#") for name in line.split()]


def is_listed_fallback(name):
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in FALLBACKS)


def _has_other_dtype(value):
    dtype = value if isinstance(value, torch.dtype) else getattr(value, "dtype", None)
    return isinstance(value, complex) or dtype not in (None, *DTYPES_OF_VULKAN)


def may_fall_back(names, arguments):
    return any(map(is_listed_fallback, names)) or any(map(_has_other_dtype, tree_leaves(arguments)))


@contextlib.contextmanager
def finished_on(device, names, arguments):
    if device == "vulkan":
        rushlight.vulkan.allow_cpu_fallback(may_fall_back(names, arguments))
    try:
        yield
    finally:
        if device in GPUS:
            getattr(rushlight, device).synchronize()  # A kernel's error shows at the next wait.
