"""Tensors from Python's data and NumPy's, and the state of the default generator."""

from typing import Any

from . import _C
from .ops import aten


def tensor(
    data: Any,
    *,
    dtype: _C.dtype | None = None,
    device: _C.device | str | None = None,
    requires_grad: bool = False,
) -> _C.Tensor:
    """Copies a number, nested sequences, an array or a tensor. Python's floats become float32."""
    if hasattr(data, "__dlpack__"):
        made = aten._to_copy.default(_plain(data), dtype=dtype, device=device)
    else:
        made = aten.to.dtype_layout(_C.from_sequences(data, dtype), device=device)
    return made.requires_grad_() if requires_grad else made


def as_tensor(
    data: Any, dtype: _C.dtype | None = None, device: _C.device | str | None = None
) -> _C.Tensor:
    """As `tensor`, but shares the memory of a tensor or an array that needs no conversion."""
    if hasattr(data, "__dlpack__"):
        return aten.to.dtype_layout(data, dtype=dtype, device=device)
    return tensor(data, dtype=dtype, device=device)


def from_numpy(array: Any) -> _C.Tensor:
    """A tensor over the memory of a NumPy array. One that is read-only is copied."""
    if not hasattr(array, "__array_interface__") or not hasattr(array, "__dlpack__"):
        raise TypeError(f"from_numpy: expected a NumPy array, but got this {type(array).__name__}")
    try:
        return _C.from_dlpack(array, copy=False if array.flags.writeable else None)
    except BufferError as error:
        is_numeric = array.dtype.kind in "biufc"
        raise (ValueError if is_numeric else TypeError)(f"from_numpy: {error}") from None


def is_tensor(value: object) -> bool:
    return isinstance(value, _C.Tensor)


def manual_seed(seed: int) -> _C.Generator:
    """Seeds the generators that random operators use when they are given none, on all devices."""
    generator = _C.default_generator.manual_seed(seed)
    _C.cuda_manual_seed_all(generator.initial_seed())
    return generator


def initial_seed() -> int:
    return _C.default_generator.initial_seed()


def seed() -> int:
    """Restarts the default generators from an unpredictable seed, and returns it."""
    return manual_seed(_C.default_generator.seed()).initial_seed()


def get_rng_state() -> _C.Tensor:
    return _C.default_generator.get_state()


def set_rng_state(new_state: _C.Tensor) -> None:
    _C.default_generator.set_state(new_state)


def _plain(data: Any) -> Any:
    if getattr(data, "requires_grad", False):
        data = data.detach()
    return data.as_subclass(_C.Tensor) if isinstance(data, _C.Tensor) else data
