"""Runs what `torch.export` saved, and PyTorch's operators, without PyTorch."""

from . import ops
from ._C import Tensor, device, dtype, from_dlpack, layout, manual_seed, memory_format
from ._model import Model, load_model

bool = dtype.bool
uint8 = dtype.uint8
int8 = dtype.int8
int16 = dtype.int16
int32 = dtype.int32
int64 = dtype.int64
float16 = dtype.float16
bfloat16 = dtype.bfloat16
float32 = dtype.float32
float64 = dtype.float64

strided = layout.strided

contiguous_format = memory_format.contiguous_format
preserve_format = memory_format.preserve_format
channels_last = memory_format.channels_last
channels_last_3d = memory_format.channels_last_3d

__all__ = [
    "Model",
    "Tensor",
    "device",
    "dtype",
    "from_dlpack",
    "layout",
    "load_model",
    "manual_seed",
    "memory_format",
    "ops",
]
