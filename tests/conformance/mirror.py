"""Copies of PyTorch tensors that lie in their storage, and share it, as the originals do."""

import rushlight
import torch
from rushlight.ops import aten

from .closeness import is_inexact


class Missing(Exception):
    """Rushlight has no such overload, dtype or kind of tensor."""


def leaves(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def map_leaves(function, value):
    if isinstance(value, dict):
        return {key: map_leaves(function, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_leaves(function, item) for item in value]
    return function(value)


def short_name(dtype):
    """The name that `torch.float32` and `rushlight.float32` share."""
    return str(dtype).rpartition(".")[2]


def check_supported(value):
    if isinstance(value, torch.Tensor):
        if value.is_nested or value.is_quantized:
            raise Missing("nested and quantized arguments")
        check_supported(value.dtype)
        check_supported(value.layout)
    elif isinstance(value, torch.dtype | torch.layout):
        if not hasattr(rushlight, short_name(value)):
            raise Missing(short_name(value))
    elif isinstance(value, torch.Generator | torch.UntypedStorage):
        raise Missing(f"{type(value).__name__} arguments")


def whole_storage(tensor):
    return torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())


def _with_signs_of(original, view, operators):
    view = operators._conj.default(view) if original.is_conj() else view
    return operators._neg_view.default(view) if original.is_neg() else view


def to_torch(tensor):
    if tensor.requires_grad:
        tensor = tensor.detach()
    if tensor.device.type != "cpu":
        tensor = aten._to_copy.default(tensor, device="cpu")
    if tensor.is_conj() or tensor.is_neg() or tensor._is_zerotensor():
        tensor = aten.clone.default(tensor)
    return torch.from_dlpack(tensor)


def to_rushlight(tensor, device="cpu"):
    """A copy with the same strides and offset."""
    return Mirror(tensor, device).ours(tensor)


class Mirror:
    """Rushlight's twins of the tensors in `arguments`, made before PyTorch can write to them."""

    def __init__(self, arguments, device):
        self.device = device
        self.storages = {}  # By storage and dtype: PyTorch's, its first contents, and ours.
        self._twins = {}
        self.tensors = []
        for value in leaves(arguments):
            check_supported(value)
            if isinstance(value, torch.Tensor) and id(value) not in self._twins:
                self._add(value)

    def _add(self, tensor):
        key = (tensor.untyped_storage()._cdata, tensor.dtype)
        if key not in self.storages:
            theirs = whole_storage(tensor)
            ours = aten.empty.memory_format(theirs.shape, dtype=theirs.dtype, device=self.device)
            aten.copy_.default(ours, rushlight.from_dlpack(theirs))
            self.storages[key] = (theirs, theirs.clone(), ours)
        view = (tensor.shape, tensor.stride(), tensor.storage_offset())
        twin = aten.as_strided.default(self.storages[key][2], *view)
        twin = _with_signs_of(tensor, twin, aten)
        self._twins[id(tensor)] = (twin, key, view)
        self.tensors.append(tensor)

    def ours(self, arguments):
        def convert(value):
            if isinstance(value, torch.device) and value.type == "cpu":
                return self.device
            return self._twins[id(value)][0] if isinstance(value, torch.Tensor) else value

        return map_leaves(convert, arguments)

    def widened(self, arguments):
        """The arguments as they first were, in the next wider floating type; and their storages."""
        has_halves = any(dtype in (torch.float16, torch.bfloat16) for _, dtype in self.storages)
        wide = torch.float32 if has_halves else torch.float64

        def widen(dtype):
            can_widen = is_inexact(dtype) and dtype.itemsize > 1
            return torch.promote_types(dtype, wide) if can_widen else dtype

        return self._rebuilt(arguments, widen)

    def as_first_given(self, arguments):
        return self._rebuilt(arguments, lambda dtype: dtype)[0]

    def _rebuilt(self, arguments, change_dtype):
        storages = {
            key: first.to(change_dtype(first.dtype), copy=True)
            for key, (_, first, _) in self.storages.items()
        }

        def convert(value):
            if isinstance(value, torch.Tensor):
                _, key, view = self._twins[id(value)]
                return _with_signs_of(value, storages[key].as_strided(*view), torch.ops.aten)
            return change_dtype(value) if isinstance(value, torch.dtype) else value

        return map_leaves(convert, arguments), storages
