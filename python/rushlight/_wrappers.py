"""The functions that PyTorch's Python calls otherwise than their operators."""

from collections.abc import Sequence
from typing import Any

from . import _C
from ._callables import overridable
from .ops import aten

__all__ = [
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "block_diag",
    "broadcast_tensors",
    "cartesian_prod",
    "cdist",
    "einsum",
    "is_complex",
    "is_floating_point",
    "meshgrid",
    "nonzero",
    "norm",
    "numel",
    "stft",
    "tensordot",
    "unique",
    "unique_consecutive",
]

_CDIST_MODES = {
    "use_mm_for_euclid_dist_if_necessary": None,
    "use_mm_for_euclid_dist": 1,
    "donot_use_mm_for_euclid_dist": 2,
}


def _as_list(tensors: tuple[Any, ...]) -> Sequence[Any]:
    """Tensors may be passed one by one, or as one list."""
    return tensors[0] if len(tensors) == 1 and isinstance(tensors[0], list | tuple) else tensors


def _at_least(operator: Any, tensors: tuple[Any, ...]) -> Any:
    if len(tensors) == 1 and not isinstance(tensors[0], list | tuple):
        return operator.default(tensors[0])
    return tuple(map(operator.default, _as_list(tensors)))


@overridable
def atleast_1d(*tensors: Any) -> Any:
    return _at_least(aten.atleast_1d, tensors)


@overridable
def atleast_2d(*tensors: Any) -> Any:
    return _at_least(aten.atleast_2d, tensors)


@overridable
def atleast_3d(*tensors: Any) -> Any:
    return _at_least(aten.atleast_3d, tensors)


@overridable
def block_diag(*tensors: _C.Tensor) -> _C.Tensor:
    return aten.block_diag.default(tensors)


@overridable
def broadcast_tensors(*tensors: _C.Tensor) -> tuple[_C.Tensor, ...]:
    return tuple(aten.broadcast_tensors.default(tensors))


@overridable
def cartesian_prod(*tensors: _C.Tensor) -> _C.Tensor:
    return aten.cartesian_prod.default(tensors)


@overridable
def einsum(equation: str, *operands: Any) -> _C.Tensor:
    return aten.einsum.default(equation, _as_list(operands))


@overridable
def meshgrid(*tensors: Any, indexing: str = "ij") -> tuple[_C.Tensor, ...]:
    return tuple(aten.meshgrid.indexing(_as_list(tensors), indexing=indexing))


@overridable
def cdist(
    x1: _C.Tensor,
    x2: _C.Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> _C.Tensor:
    if compute_mode not in _CDIST_MODES:
        raise ValueError(f"cdist: compute_mode must be one of {', '.join(_CDIST_MODES)}")
    return aten.cdist.default(x1, x2, p, _CDIST_MODES[compute_mode])


@overridable
def nonzero(input: _C.Tensor, *, as_tuple: bool = False) -> Any:
    if as_tuple:
        return tuple(aten.unbind.int(aten.nonzero.default(aten.atleast_1d.default(input)), 1))
    return aten.nonzero.default(input)


@overridable
def norm(
    input: _C.Tensor,
    p: float | str | None = "fro",
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: _C.dtype | None = None,
) -> _C.Tensor:
    if isinstance(p, str) and p != "fro":
        dims = range(input.ndim) if dim is None else [dim] if isinstance(dim, int) else dim
        return aten.linalg_matrix_norm.str_ord(input, p, list(dims), keepdim, dtype=dtype)
    order = 2 if p is None or isinstance(p, str) else p
    return aten.linalg_vector_norm.default(input, order, dim, keepdim, dtype=dtype)


@overridable
def stft(
    input: _C.Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: _C.Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    return_complex: bool | None = None,
) -> _C.Tensor:
    framing = (n_fft, hop_length, win_length, window, center, pad_mode)
    return aten.stft.center(input, *framing, normalized, onesided, return_complex)


@overridable
def tensordot(a: _C.Tensor, b: _C.Tensor, dims: Any = 2) -> _C.Tensor:
    if isinstance(dims, int):
        if not 0 <= dims <= min(a.ndim, b.ndim):
            raise RuntimeError(f"tensordot: cannot contract {dims} dimensions of these tensors")
        dims = range(-dims, 0), range(dims)
    of_a, of_b = dims
    return aten.tensordot.default(a, b, list(of_a), list(of_b))


def _asked_for(results: tuple[_C.Tensor, ...], inverse: bool, counts: bool) -> Any:
    chosen = tuple(
        each for each, asked in zip(results, (True, inverse, counts), strict=True) if asked
    )
    return chosen if len(chosen) > 1 else chosen[0]


@overridable
def unique(
    input: _C.Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    if dim is None:
        results = aten._unique2.default(input, sorted, return_inverse, return_counts)
    else:
        results = aten.unique_dim.default(input, dim, sorted, return_inverse, return_counts)
    return _asked_for(results, return_inverse, return_counts)


@overridable
def unique_consecutive(
    input: _C.Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    results = aten.unique_consecutive.default(input, return_inverse, return_counts, dim)
    return _asked_for(results, return_inverse, return_counts)


@overridable
def numel(input: _C.Tensor) -> int:
    return input.numel()


@overridable
def is_complex(input: _C.Tensor) -> bool:
    return input.is_complex()


@overridable
def is_floating_point(input: _C.Tensor) -> bool:
    return input.is_floating_point()
