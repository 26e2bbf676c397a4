"""Gives `Tensor` its operators' methods, and those that are Python's own."""

from __future__ import annotations

import builtins
import copy
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from . import _C, _creation, _pickling, _wrappers
from ._callables import overridable_method, set_names
from ._methods import OperatorMethods
from ._tensor_autograd import AutogradMethods
from .ops import aten

if TYPE_CHECKING:
    from numpy.typing import DTypeLike, NDArray

_NOT_IN_NUMPY = ("bfloat16", "complex32", "float8", "qint", "quint")


def _cast(name: str, dtype: _C.dtype) -> Callable[..., _C.Tensor]:
    def cast(self: _C.Tensor, *, memory_format: _C.memory_format | None = None) -> _C.Tensor:
        return aten.to.dtype(self, dtype, memory_format=memory_format)

    cast.__name__ = name
    return overridable_method(cast)


def _method_for(name: str, body: Callable[..., Any]) -> Callable[..., Any]:
    return set_names(_C.Method(body), "rushlight", f"Tensor.{name}")


def _with_class(result: Any, cls: type[_C.Tensor]) -> Any:
    if isinstance(result, _C.Tensor):
        return result if isinstance(result, cls) else result.as_subclass(cls)
    if not isinstance(result, list | tuple):
        return result
    return getattr(result, "_make", type(result))(_with_class(item, cls) for item in result)


class TensorMethods:
    """Its members are copied to `Tensor`."""

    def __new__(cls: Any, data: Any) -> Any:
        """A view of a tensor or an array, or a float32 tensor with the numbers of a sequence."""
        if isinstance(data, _C.Tensor):
            return data.as_subclass(cls)
        if hasattr(data, "__dlpack__"):
            return _C.from_dlpack(data).as_subclass(cls)
        if isinstance(data, builtins.int | builtins.float):
            raise TypeError("Tensor takes a tensor or a sequence. Use rushlight.empty for sizes.")
        return _creation.tensor(data, dtype=_C.dtype.float32).as_subclass(cls)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    @classmethod
    def __rushlight_function__(
        cls: Any,
        func: Callable[..., Any],
        types: tuple[builtins.type, ...],
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        """Calls `func` as for plain tensors, and makes its results instances of this class."""
        if not all(issubclass(cls, other) for other in types):
            return NotImplemented
        were_enabled = _C.enable_overrides(False)
        try:
            result = func(*args, **(kwargs or {}))
            return result if func is _C.Tensor.tolist else _with_class(result, cls)
        finally:
            _C.enable_overrides(were_enabled)

    __getitem__: Callable[[Any, Any], _C.Tensor] = _method_for("__getitem__", _C.get_item)
    __setitem__: Callable[[Any, Any, Any], None] = _method_for("__setitem__", _C.set_item)
    __hash__ = object.__hash__

    def __iter__(self: Any) -> Iterator[_C.Tensor]:
        if self.ndim == 0:
            raise TypeError("a 0-d tensor cannot be iterated over")
        return (self[index] for index in range(len(self)))

    def __reversed__(self: Any) -> _C.Tensor:
        return self.flip(0) if self.ndim > 0 else self

    def __contains__(self: Any, element: object) -> builtins.bool:
        return builtins.bool(self.eq(element).any())

    def __bool__(self: Any) -> builtins.bool:
        if self.numel() != 1:
            raise RuntimeError(f"a tensor of {self.numel()} elements is neither true nor false")
        return builtins.bool(self.item())

    def __int__(self: Any) -> builtins.int:
        return builtins.int(self._as_number(real=True))

    def __float__(self: Any) -> builtins.float:
        return builtins.float(self._as_number(real=True))

    def __complex__(self: Any) -> complex:
        return complex(self._as_number(real=False))

    def __index__(self: Any) -> builtins.int:
        if self.numel() != 1 or self.is_floating_point() or self.is_complex():
            raise TypeError("only an integer tensor of one element can be an index")
        return builtins.int(self.item())

    def _as_number(self: Any, real: builtins.bool) -> Any:
        if self.numel() != 1:
            raise ValueError(f"a tensor of {self.numel()} elements is not a number")
        number = self.item()
        if real and number.imag != 0:
            raise RuntimeError(f"{number} has an imaginary part. Take .real first.")
        return number.real if real else number

    def __repr__(self: Any) -> str:
        text = _C.to_text(self)
        if builtins.type(self) is _C.Tensor:
            return text
        name = builtins.type(self).__name__
        text = text.replace("\n" + " " * len("tensor"), "\n" + " " * len(name))
        return name + text.removeprefix("tensor")

    def __format__(self: Any, spec: str) -> str:
        is_number = self.ndim == 0 and not self.is_meta
        return format(self.item(), spec) if is_number else object.__format__(self, spec)

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return _pickling.reduce(self)

    def __copy__(self: Any) -> Any:
        twin = _pickling.as_leaf(self, builtins.type(self), self.requires_grad)
        getattr(twin, "__dict__", {}).update(getattr(self, "__dict__", {}))
        return twin

    def __deepcopy__(self: Any, memo: dict[builtins.int, Any]) -> Any:
        if not self.is_leaf:
            raise RuntimeError("only a leaf can be deep-copied. Call detach() for one.")
        elements = aten.clone.default(self.as_subclass(_C.Tensor))
        twin = memo[id(self)] = _pickling.as_leaf(elements, builtins.type(self), self.requires_grad)
        if self.grad_dtype != self.dtype:
            twin.grad_dtype = self.grad_dtype
        if self.grad is not None:
            twin.grad = copy.deepcopy(self.grad, memo)
        getattr(twin, "__dict__", {}).update(copy.deepcopy(getattr(self, "__dict__", {}), memo))
        return twin

    @overridable_method
    def tolist(self: Any) -> Any:
        """Nested lists of Python's numbers; for a 0-d tensor, a number."""
        return _C.to_lists(self)

    @overridable_method
    def numpy(self: Any, *, force: builtins.bool = False) -> NDArray[Any]:
        """An array over the same memory. With `force`, a copy where there can be none such."""
        import numpy

        if self.requires_grad:
            if _C.is_grad_enabled() and not force:
                raise RuntimeError("this tensor requires gradients. Call detach().numpy().")
            self = self.detach()
        if (self.is_cuda or self.is_vulkan) and not force:
            raise TypeError(f"NumPy cannot share memory on {self.device}. Call cpu() first.")
        if self.is_nested:
            raise RuntimeError("NumPy has no nested tensors. Unbind or pad this one first.")
        if self.dtype.name.startswith(_NOT_IN_NUMPY):
            remedy = "Dequantize" if self.is_quantized else "Convert to a wider dtype"
            raise TypeError(f"NumPy has no {self.dtype.name}. {remedy} first.")
        if not (self.is_conj() or self.is_neg() or self._is_zerotensor()):
            return numpy.from_dlpack(self.cpu() if force else self)
        if not force:
            raise RuntimeError(
                "a conjugated, negated or zero tensor does not hold its values, so NumPy cannot "
                "share them. Call numpy(force=True) for a copy."
            )
        return numpy.from_dlpack(aten._to_copy.default(self, device="cpu"))

    def __array__(
        self: Any, dtype: DTypeLike | None = None, copy: builtins.bool | None = None
    ) -> NDArray[Any]:
        import numpy

        # NumPy 1 passes no `copy`, and would refuse one.
        if copy is None:
            return numpy.asarray(self.numpy(), dtype)
        return numpy.array(self.numpy(), dtype, copy=copy)

    @overridable_method
    def to(self: Any, *args: Any, **kwargs: Any) -> _C.Tensor:
        """Converts to a dtype, a device, both, or those of another tensor."""
        if args and (isinstance(args[0], str) or builtins.type(args[0]).__name__ == "device"):
            names = ("device", "dtype", "non_blocking", "copy")
            if len(args) > len(names):
                raise TypeError(f"to: expected at most {len(names)} positional arguments")
            return aten.to.dtype_layout(self, **dict(zip(names, args, strict=False)), **kwargs)
        return aten.to(self, *args, **kwargs)

    @overridable_method
    def type(self: Any, dtype: _C.dtype) -> _C.Tensor:
        return aten.to.dtype(self, dtype)

    @overridable_method
    def cpu(self: Any) -> _C.Tensor:
        return aten.to.dtype_layout(self, device="cpu")

    @overridable_method
    def cuda(
        self: Any,
        device: Any = None,
        non_blocking: builtins.bool = False,
        memory_format: _C.memory_format | None = None,
    ) -> _C.Tensor:
        return aten.to.dtype_layout(
            self,
            device=f"cuda:{_C.cuda_device_index(device)}",
            non_blocking=non_blocking,
            memory_format=memory_format,
        )

    @overridable_method
    def pin_memory(self: Any) -> _C.Tensor:
        return self if _C.is_pinned(self) else _C.pin_memory(self)

    @overridable_method
    def is_pinned(self: Any) -> builtins.bool:
        return _C.is_pinned(self)

    @overridable_method
    def record_stream(self: Any, stream: _C.Stream) -> None:
        """Keeps the memory, once it is freed, until `stream` has done the work that uses it."""
        _C.record_stream(self, stream)

    @overridable_method
    def get_device(self: Any) -> builtins.int:
        return -1 if self.device.index is None else builtins.int(self.device.index)

    @overridable_method
    def new_tensor(
        self: Any,
        data: Any,
        *,
        dtype: _C.dtype | None = None,
        device: Any = None,
        requires_grad: builtins.bool = False,
    ) -> _C.Tensor:
        dtype = self.dtype if dtype is None else dtype
        return _creation.tensor(
            data, dtype=dtype, device=device or self.device, requires_grad=requires_grad
        )

    def ndimension(self: Any) -> builtins.int:
        return self.ndim

    def nelement(self: Any) -> builtins.int:
        return self.numel()

    nonzero = _method_for("nonzero", _wrappers.nonzero)
    norm = _method_for("norm", _wrappers.norm)
    stft = _method_for("stft", _wrappers.stft)
    unique = _method_for("unique", _wrappers.unique)
    unique_consecutive = _method_for("unique_consecutive", _wrappers.unique_consecutive)

    bfloat16 = _cast("bfloat16", _C.dtype.bfloat16)
    bool = _cast("bool", _C.dtype.bool)
    byte = _cast("byte", _C.dtype.uint8)
    cdouble = _cast("cdouble", _C.dtype.complex128)
    cfloat = _cast("cfloat", _C.dtype.complex64)
    chalf = _cast("chalf", _C.dtype.complex32)
    char = _cast("char", _C.dtype.int8)
    double = _cast("double", _C.dtype.float64)
    float = _cast("float", _C.dtype.float32)
    half = _cast("half", _C.dtype.float16)
    int = _cast("int", _C.dtype.int32)
    long = _cast("long", _C.dtype.int64)
    short = _cast("short", _C.dtype.int16)


def install_methods() -> None:
    for name, member in (
        vars(OperatorMethods) | vars(TensorMethods) | vars(AutogradMethods)
    ).items():
        if callable(member) or isinstance(member, classmethod | property):
            setattr(_C.Tensor, name, member)
    grad = vars(_C.Tensor)["grad"]
    setattr(_C.Tensor, "grad", grad.deleter(lambda self: grad.fset(self, None)))  # noqa: B010
    _C.Tensor.__module__ = "rushlight"
    # NumPy then leaves `array + tensor` to us.
    _C.Tensor.__array_priority__ = 1000
