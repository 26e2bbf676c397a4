"""A tensor is pickled as its own elements, in its order of dimensions, and any attributes."""

from typing import Any

from . import _C
from .ops import aten


def reduce(tensor: _C.Tensor) -> tuple[Any, ...]:
    plain = tensor.as_subclass(_C.Tensor)
    if plain.is_nested or plain.is_quantized:
        raise TypeError("a nested or quantized tensor cannot be pickled. Pad or dequantize it.")
    order = sorted(range(plain.ndim), key=lambda dim: -plain.stride()[dim])
    permuted = aten.permute.default(plain, order)
    elements = None if plain.is_meta else _C.to_bytes(permuted)
    arguments = (type(tensor), plain.dtype.name, permuted.shape, order, elements)
    options: tuple[Any, ...] = (True,) if plain.requires_grad else ()
    if plain.is_cuda:
        options = (plain.requires_grad, str(plain.device))
    return rebuild, arguments + options, getattr(tensor, "__dict__", None) or None


def rebuild(
    cls: type[_C.Tensor],
    dtype: str,
    sizes: list[int],
    order: list[int],
    elements: bytes | None,
    requires_grad: bool = False,
    device: str = "cpu",
) -> _C.Tensor:
    """Existing pickles name this function, and give it these arguments."""
    permuted = aten.empty.memory_format(sizes, dtype=_C.dtype[dtype], device="meta")
    if elements is not None:
        permuted = aten.to.dtype_layout(_C.from_bytes(elements, permuted), device=device)
    inverse = sorted(range(len(order)), key=order.__getitem__)
    return as_leaf(aten.permute.default(permuted, inverse), cls, requires_grad)


def as_leaf(tensor: _C.Tensor, cls: type[_C.Tensor], requires_grad: bool) -> _C.Tensor:
    """An instance of `cls` over the same elements, with no history."""
    leaf = tensor.as_subclass(_C.Tensor)
    leaf = (leaf.detach() if leaf.requires_grad else leaf).as_subclass(cls)
    return leaf.requires_grad_() if requires_grad else leaf
