"""The recorded graph, and what it saves."""

from collections.abc import Callable
from typing import Any

from .. import _C
from .._C import Node
from .._mode import Mode

__all__ = ["Node", "saved_tensors_hooks"]


class saved_tensors_hooks(Mode):
    """Keeps `pack_hook(tensor)` for each saved tensor, which `unpack_hook` turns back."""

    def __init__(
        self, pack_hook: Callable[[_C.Tensor], Any], unpack_hook: Callable[[Any], _C.Tensor]
    ) -> None:
        super().__init__()
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def _enter(self) -> None:
        _C.push_saved_tensor_hooks(self.pack_hook, self.unpack_hook)

    def _leave(self, outer: None) -> None:
        _C.pop_saved_tensor_hooks()
