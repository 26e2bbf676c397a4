"""The members of the package's enumerations, under the names that PyTorch gives them."""

from . import _C

bool = _C.dtype.bool
uint8 = _C.dtype.uint8
int8 = _C.dtype.int8
int16 = short = _C.dtype.int16
int32 = int = _C.dtype.int32
int64 = long = _C.dtype.int64
float16 = half = _C.dtype.float16
bfloat16 = _C.dtype.bfloat16
float32 = float = _C.dtype.float32
float64 = double = _C.dtype.float64
complex32 = chalf = _C.dtype.complex32
complex64 = cfloat = _C.dtype.complex64
complex128 = cdouble = _C.dtype.complex128
uint16 = _C.dtype.uint16
uint32 = _C.dtype.uint32
uint64 = _C.dtype.uint64
float8_e4m3fn = _C.dtype.float8_e4m3fn
float8_e4m3fnuz = _C.dtype.float8_e4m3fnuz
float8_e5m2 = _C.dtype.float8_e5m2
float8_e5m2fnuz = _C.dtype.float8_e5m2fnuz
float8_e8m0fnu = _C.dtype.float8_e8m0fnu
qint8 = _C.dtype.qint8
quint8 = _C.dtype.quint8
qint32 = _C.dtype.qint32

strided = _C.layout.strided

contiguous_format = _C.memory_format.contiguous_format
preserve_format = _C.memory_format.preserve_format
channels_last = _C.memory_format.channels_last
channels_last_3d = _C.memory_format.channels_last_3d
