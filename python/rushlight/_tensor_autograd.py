"""The methods of `Tensor` that concern gradients. Its attributes for them are native."""

import weakref
from collections.abc import Callable
from typing import Any

from . import _C
from ._callables import overridable_method
from .autograd._passes import Tensors, backward
from .utils.hooks import RemovableHandle


def _check_callable(hook: object) -> None:
    if not callable(hook):
        raise TypeError(f"a hook must be callable, but got this {type(hook).__name__}")


class AutogradMethods:
    """Its members are copied to `Tensor`."""

    @overridable_method
    def requires_grad_(self: Any, requires_grad: bool = True) -> _C.Tensor:
        _C.set_requires_grad(self, requires_grad)
        return self

    @overridable_method
    def backward(
        self: Any,
        gradient: _C.Tensor | None = None,
        retain_graph: bool | None = None,
        create_graph: bool = False,
        inputs: Tensors | None = None,
    ) -> None:
        """Adds its gradient to the `grad` of each leaf that it came from, or only of `inputs`."""
        backward(self, gradient, retain_graph, create_graph, inputs=inputs)

    def register_hook(self: Any, hook: Callable[[_C.Tensor], Any]) -> RemovableHandle:
        """`hook` sees each gradient of this tensor, and may return another to use in its place."""
        _check_callable(hook)
        return RemovableHandle(self, hook, _C.register_hook)

    def register_post_accumulate_grad_hook(
        self: Any, hook: Callable[[_C.Tensor], object]
    ) -> RemovableHandle:
        """Calls `hook` with this leaf each time that a backward pass has updated its `grad`."""
        _check_callable(hook)
        # The very object, since a hook may use it as a key.
        reference = weakref.ref(self)

        def call(leaf: _C.Tensor) -> None:
            original = reference()
            if hook(leaf if original is None else original) is not None:
                raise RuntimeError("this kind of hook must return None. Write to grad instead.")

        return RemovableHandle(self, call, _C.register_post_accumulate_grad_hook)
