"""Collectives of Python objects. They travel as pickles, so the ranks must trust each other."""

import pickle
from collections.abc import Iterable
from typing import Any

from .. import _dtypes
from .._creation import tensor
from ._collectives import all_gather, broadcast, peer
from ._groups import get_rank, get_world_size


def _packed(value: Any) -> Any:
    return tensor(list(pickle.dumps(value)), dtype=_dtypes.uint8)


def _unpacked(content: Any) -> Any:
    return pickle.loads(bytes(content.tolist()))


def _rooms(like: Any, lengths: Iterable[int]) -> list[Any]:
    return [like.new_empty([length]) for length in lengths]


def all_gather_object(object_list: list[Any], obj: Any, group: Any = None) -> None:
    if get_rank(group) < 0:
        return
    own = _packed(obj)
    length = tensor([own.numel()])
    lengths = _rooms(length, [1] * get_world_size(group))
    all_gather(lengths, length, group)
    contents = _rooms(own, map(int, lengths))
    all_gather(contents, own, group)
    object_list[: len(contents)] = map(_unpacked, contents)


def broadcast_object_list(
    object_list: list[Any], src: int | None = None, group: Any = None, group_src: int | None = None
) -> None:
    if get_rank(group) < 0:
        return
    root = peer("src", src, group_src, group, default=0)
    is_root = root == get_rank()
    content = _packed(object_list if is_root else None)
    length = tensor([content.numel()])
    broadcast(length, root, group)
    if not is_root:
        content = content.new_empty([int(length)])
    broadcast(content, root, group)
    if not is_root:
        object_list[:] = _unpacked(content)
