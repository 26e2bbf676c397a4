"""Tensors that all ranks of one host can address. Here a rank is one of the tensor's group."""

from collections.abc import Sequence
from typing import Any

from ..ops import aten
from ._groups import native

__all__ = ["barrier", "empty", "get_buffer", "one_shot_all_reduce", "reduce"]


def _as_op(op: Any) -> Any:
    if not isinstance(op, str):
        return op
    if op.upper() not in native.ReduceOp.__members__:
        raise ValueError(f"there is no operation {op!r}. Use one of ReduceOp's, such as 'sum'.")
    return native.ReduceOp[op.upper()]


def empty(
    *size: int | Sequence[int], dtype: Any = None, device: Any = None, group: Any = None
) -> Any:
    """Every member calls it with the same size and dtype, and gets a tensor of its own."""
    sizes = size[0] if len(size) == 1 and isinstance(size[0], Sequence) else size
    model = aten.empty.memory_format([0], dtype=dtype, device=device)
    return native.symmetric_empty(list(sizes), model, group)


def get_buffer(tensor: Any, rank: int) -> Any:
    """What `tensor` is on `rank`."""
    return native.symmetric_buffer(tensor, rank)


def barrier(tensor: Any) -> None:
    """Returns once all members have called it. Each then sees what the others wrote before."""
    native.symmetric_barrier(tensor)


def reduce(input: Any, op: Any, root: int, out: Any) -> Any:
    """`root` alone combines all members' inputs into `out`. Ranks may name different roots."""
    native.symmetric_reduce(input, _as_op(op), root, out)
    return out


def one_shot_all_reduce(input: Any, op: Any = "sum") -> Any:
    """`reduce`, with each rank as its own root."""
    return native.one_shot_all_reduce(input, _as_op(op))
