"""Runs what `torch.export` saved, and PyTorch's operators, without PyTorch."""

from . import ops
from ._C import LinAlgError, Tensor, device, dtype, from_dlpack, layout, manual_seed, memory_format
from ._model import Model, Session, list_models, load_model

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
complex32 = dtype.complex32
complex64 = dtype.complex64
complex128 = dtype.complex128
uint16 = dtype.uint16
uint32 = dtype.uint32
uint64 = dtype.uint64
float8_e4m3fn = dtype.float8_e4m3fn
float8_e4m3fnuz = dtype.float8_e4m3fnuz
float8_e5m2 = dtype.float8_e5m2
float8_e5m2fnuz = dtype.float8_e5m2fnuz
float8_e8m0fnu = dtype.float8_e8m0fnu
qint8 = dtype.qint8
quint8 = dtype.quint8
qint32 = dtype.qint32

strided = layout.strided

contiguous_format = memory_format.contiguous_format
preserve_format = memory_format.preserve_format
channels_last = memory_format.channels_last
channels_last_3d = memory_format.channels_last_3d

__all__ = [
    "LinAlgError",
    "Model",
    "Session",
    "Tensor",
    "device",
    "dtype",
    "from_dlpack",
    "layout",
    "list_models",
    "load_model",
    "manual_seed",
    "memory_format",
    "ops",
]
