"""Backward passes."""

from collections.abc import Iterable
from typing import Any

from .. import _C
from .._callables import overridable
from ..ops import aten

Tensors = _C.Tensor | Iterable[_C.Tensor]
Gradients = _C.Tensor | Iterable[_C.Tensor | None] | None


def _tensors(given: Tensors, name: str) -> list[_C.Tensor]:
    tensors = [given] if isinstance(given, _C.Tensor) else list(given)
    for each in tensors:
        if not isinstance(each, _C.Tensor):
            raise TypeError(f"{name} must hold tensors, but holds this {type(each).__name__}")
    return tensors


def _inputs(given: Tensors) -> list[_C.Tensor]:
    if tensors := _tensors(given, "inputs"):
        return tensors
    raise RuntimeError("inputs is empty. Name at least one tensor.")


def _gradients(given: Gradients) -> list[Any]:
    if given is None:
        return []
    return [given] if hasattr(given, "__dlpack__") else list(given)


@overridable
def backward(
    tensors: Tensors,
    grad_tensors: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    inputs: Tensors | None = None,
) -> None:
    """Adds the gradients of `tensors` to the `grad` of their leaves, or only of `inputs`."""
    _C.backward(
        _tensors(tensors, "tensors"),
        _gradients(grad_tensors),
        [] if inputs is None else _inputs(inputs),
        bool(create_graph if retain_graph is None else retain_graph),
        bool(create_graph),
    )


@overridable
def grad(
    outputs: Tensors,
    inputs: Tensors,
    grad_outputs: Gradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    *,
    allow_unused: bool | None = None,
    materialize_grads: bool = False,
) -> tuple[Any, ...]:
    """Returns the gradient for each of `inputs`, and changes no `grad`.

    An unused input is an error, or has None with `allow_unused`, or zeros with `materialize_grads`.
    """
    if materialize_grads and allow_unused is False:
        raise ValueError("materialize_grads is for unused inputs, which allow_unused=False forbids")
    inputs = _inputs(inputs)
    gradients = _C.grad(
        _tensors(outputs, "outputs"),
        _gradients(grad_outputs),
        inputs,
        bool(create_graph if retain_graph is None else retain_graph),
        bool(create_graph),
        bool(allow_unused or materialize_grads),
    )
    if not materialize_grads:
        return gradients
    return tuple(
        aten.zeros_like.default(each).requires_grad_(bool(create_graph)) if found is None else found
        for each, found in zip(inputs, gradients, strict=True)
    )
