"""What registering a hook returns."""

import weakref
from collections.abc import Callable
from typing import Any

from .. import _C

__all__ = ["RemovableHandle"]


class RemovableHandle:
    """Removes a hook when asked to, or at the end of a `with` block. It keeps no tensor alive."""

    def __init__(
        self,
        tensor: _C.Tensor,
        hook: Callable[[Any], Any],
        register: Callable[[_C.Tensor, Callable[[Any], Any]], int],
    ) -> None:
        # The graph may outlive the tensor, and then the hook can only be switched off.
        hooks = self._hooks = [hook]
        self._tensor = weakref.ref(tensor)
        self._number = register(tensor, lambda value: hooks[0](value) if hooks else None)

    def remove(self) -> None:
        if self._hooks and (tensor := self._tensor()) is not None:
            _C.remove_hook(tensor, self._number)
        self._hooks.clear()

    def __enter__(self) -> "RemovableHandle":
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()
