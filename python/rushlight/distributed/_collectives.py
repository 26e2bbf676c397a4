"""The collectives. A tensor is ours, or anything that speaks DLPack, and is written in place."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._groups import get_global_rank, native

ReduceOp = native.ReduceOp
Work = native.Work
Tensors = Sequence[Any]


def _run(collective: Any, *arguments: Any, group: Any, async_op: bool) -> Any:
    work = collective(*arguments, native.CallOptions(group, bool(async_op)))
    return work if async_op else None


def peer(
    name: str, rank: int | None, group_rank: int | None, group: Any, default: int | None = None
) -> int:
    """A rank of the world, from either of the two ways to give one."""
    if rank is not None and group_rank is not None:
        raise ValueError(f"give {name} or group_{name}, but not both")
    if group_rank is not None:
        return get_global_rank(group, group_rank)
    if (chosen := default if rank is None else rank) is None:
        raise ValueError(f"give {name} or group_{name}")
    return chosen


def all_reduce(
    tensor: Any, op: Any = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Any:
    return _run(native.all_reduce, tensor, op, group=group, async_op=async_op)


def reduce(
    tensor: Any,
    dst: int | None = None,
    op: Any = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    root = peer("dst", dst, group_dst, group)
    return _run(native.reduce, tensor, root, op, group=group, async_op=async_op)


def broadcast(
    tensor: Any,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    root = peer("src", src, group_src, group)
    return _run(native.broadcast, tensor, root, group=group, async_op=async_op)


def barrier(group: Any = None, async_op: bool = False) -> Any:
    return _run(native.barrier, group=group, async_op=async_op)


def all_gather(tensor_list: Tensors, tensor: Any, group: Any = None, async_op: bool = False) -> Any:
    return _run(native.all_gather, tensor_list, tensor, group=group, async_op=async_op)


def all_gather_into_tensor(
    output_tensor: Any, input_tensor: Any, group: Any = None, async_op: bool = False
) -> Any:
    tensors = output_tensor, input_tensor
    return _run(native.all_gather_into_tensor, *tensors, group=group, async_op=async_op)


def reduce_scatter(
    output: Any,
    input_list: Tensors,
    op: Any = ReduceOp.SUM,
    group: Any = None,
    async_op: bool = False,
) -> Any:
    return _run(native.reduce_scatter, output, input_list, op, group=group, async_op=async_op)


def reduce_scatter_tensor(
    output: Any, input: Any, op: Any = ReduceOp.SUM, group: Any = None, async_op: bool = False
) -> Any:
    return _run(native.reduce_scatter_tensor, output, input, op, group=group, async_op=async_op)


def gather(
    tensor: Any,
    gather_list: Tensors | None = None,
    dst: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Any:
    root = peer("dst", dst, group_dst, group, default=0)
    return _run(native.gather, tensor, gather_list or [], root, group=group, async_op=async_op)


def scatter(
    tensor: Any,
    scatter_list: Tensors | None = None,
    src: int | None = None,
    group: Any = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Any:
    root = peer("src", src, group_src, group, default=0)
    return _run(native.scatter, tensor, scatter_list or [], root, group=group, async_op=async_op)


def all_to_all(
    output_tensor_list: Tensors,
    input_tensor_list: Tensors,
    group: Any = None,
    async_op: bool = False,
) -> Any:
    lists = output_tensor_list, input_tensor_list
    return _run(native.all_to_all, *lists, group=group, async_op=async_op)


def all_to_all_single(
    output: Any,
    input: Any,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: Any = None,
    async_op: bool = False,
) -> Any:
    splits = list(output_split_sizes or ()), list(input_split_sizes or ())
    return _run(native.all_to_all_single, output, input, *splits, group=group, async_op=async_op)


def send(
    tensor: Any,
    dst: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> None:
    native.send(tensor, peer("dst", dst, group_dst, group), native.MessageOptions(group, tag))


def isend(
    tensor: Any,
    dst: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> Any:
    return native.isend(
        tensor, peer("dst", dst, group_dst, group), native.MessageOptions(group, tag)
    )


def recv(
    tensor: Any,
    src: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_src: int | None = None,
) -> int:
    """Returns the sender, which with no `src` may be any member."""
    sender = src if group_src is None else peer("src", src, group_src, group)
    return int(native.recv(tensor, sender, native.MessageOptions(group, tag)))


def irecv(
    tensor: Any,
    src: int | None = None,
    group: Any = None,
    tag: int = 0,
    group_src: int | None = None,
) -> Any:
    sender = src if group_src is None else peer("src", src, group_src, group)
    return native.irecv(tensor, sender, native.MessageOptions(group, tag))


@dataclass(frozen=True)
class P2POp:
    """`op` is `isend` or `irecv`."""

    op: Any
    tensor: Any
    peer: int
    group: Any = None
    tag: int = 0


def batch_isend_irecv(p2p_op_list: Sequence[P2POp]) -> list[Any]:
    return [each.op(each.tensor, each.peer, each.group, each.tag) for each in p2p_op_list]
