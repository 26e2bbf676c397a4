"""Functions with a derivative of your own."""

import functools
import inspect
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .. import _C
from .grad_mode import no_grad

__all__ = ["Function", "FunctionCtx", "once_differentiable"]


@dataclass
class _Outcome:
    """What the library needs to know of a call of `forward`."""

    results: Sequence[_C.Tensor] = ()
    saved: Sequence[_C.Tensor | None] = ()
    dirty: Sequence[_C.Tensor] = ()
    non_differentiable: Sequence[_C.Tensor] = ()
    materialize_grads: bool = True


def _only_tensors(values: tuple[Any, ...], method: str) -> tuple[_C.Tensor, ...]:
    for value in values:
        if not isinstance(value, _C.Tensor):
            raise TypeError(f"{method} takes only tensors, but got this {type(value).__name__}")
    return values


class FunctionCtx:
    """What `forward` leaves for `backward`. Anything but tensors is kept as an attribute."""

    def __init__(self, arguments: Sequence[Any]) -> None:
        self.needs_input_grad = tuple(
            isinstance(each, _C.Tensor) and each.requires_grad for each in arguments
        )
        self._outcome: _Outcome | None = _Outcome()
        # By thread, as several may run a retained graph at once.
        self._unpacked: dict[int, tuple[Any, ...]] = {}

    def _in_forward(self) -> _Outcome:
        if self._outcome is None:
            raise RuntimeError("this can be called only in forward or setup_context")
        return self._outcome

    def save_for_backward(self, *tensors: _C.Tensor | None) -> None:
        """Unlike an attribute, this notices if a tensor is written before the backward pass."""
        _only_tensors(tuple(each for each in tensors if each is not None), "save_for_backward")
        self._in_forward().saved = tensors

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        if threading.get_ident() not in self._unpacked:
            raise RuntimeError("saved_tensors can be read only in backward")
        return self._unpacked[threading.get_ident()]

    def mark_dirty(self, *tensors: _C.Tensor) -> None:
        """Declares the inputs that `forward` wrote to. It must return them."""
        self._in_forward().dirty = _only_tensors(tensors, "mark_dirty")

    def mark_non_differentiable(self, *tensors: _C.Tensor) -> None:
        self._in_forward().non_differentiable = _only_tensors(tensors, "mark_non_differentiable")

    def set_materialize_grads(self, value: bool) -> None:
        """Whether `backward` gets zeros, as by default, or None for an unused result."""
        self._in_forward().materialize_grads = bool(value)


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


class _Derivative:
    """Calls a function's `backward`. The graph keeps it, so it holds no tensor."""

    def __init__(self, backward: Callable[..., Any], ctx: FunctionCtx) -> None:
        self.backward, self.ctx = backward, ctx
        self.argument_count = len(ctx.needs_input_grad)
        self.is_tensor: list[bool] = []

    def __call__(self, saved: tuple[Any, ...], gradients: tuple[Any, ...]) -> tuple[Any, ...]:
        remaining = iter(gradients)
        arguments = [next(remaining) if is_tensor else None for is_tensor in self.is_tensor]
        self.ctx._unpacked[threading.get_ident()] = saved
        try:
            found = _as_tuple(self.backward(self.ctx, *arguments))
        finally:
            self.ctx._unpacked.pop(threading.get_ident(), None)
        # There may be a None for each optional argument that the call left out.
        count = self.argument_count
        return found[:count] if all(each is None for each in found[count:]) else found


class Function:
    """Subclass it with a static `forward` and `backward`, and call `apply`.

    `forward` takes a `FunctionCtx` first, unless there is a `setup_context(ctx, inputs, output)`.
    `backward` takes that and a gradient for each result, and returns one for each argument.
    """

    @staticmethod
    def forward(*args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError("a Function needs a static method called forward")

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> Any:
        raise NotImplementedError("this Function has no setup_context")

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Any) -> Any:
        raise NotImplementedError("a Function needs a static method called backward")

    @classmethod
    def apply(cls, *args: Any, **kwargs: Any) -> Any:
        sets_up_apart = cls.setup_context is not Function.setup_context
        if sets_up_apart or kwargs:
            skipped = () if sets_up_apart else (None,)
            bound = inspect.signature(cls.forward).bind(*skipped, *args, **kwargs)
            if sets_up_apart:
                bound.apply_defaults()
            args, kwargs = bound.args[len(skipped) :], bound.kwargs
        ctx = FunctionCtx(args)
        derivative = _Derivative(cls.backward, ctx)
        output: Any = None

        def forward() -> _Outcome:
            nonlocal output
            if sets_up_apart:
                output = cls.forward(*args, **kwargs)
                cls.setup_context(ctx, args, output)
            else:
                output = cls.forward(ctx, *args, **kwargs)
            outcome, ctx._outcome = ctx._in_forward(), None
            derivative.is_tensor = [isinstance(each, _C.Tensor) for each in _as_tuple(output)]
            outcome.results = [each for each in _as_tuple(output) if isinstance(each, _C.Tensor)]
            return outcome

        tensors = iter(_C.apply_function(f"{cls.__name__}Backward", args, forward, derivative))
        results = [
            next(tensors) if isinstance(each, _C.Tensor) else each for each in _as_tuple(output)
        ]
        if not isinstance(output, tuple):
            return results[0]
        return getattr(output, "_make", tuple)(results)


class _Undifferentiable(Function):
    @staticmethod
    def forward(ctx: FunctionCtx, values: tuple[Any, ...], *sources: Any) -> Any:
        return values

    @staticmethod
    def backward(ctx: FunctionCtx, *gradients: Any) -> Any:
        raise RuntimeError("a backward that is marked once_differentiable has no derivative")


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    """Marks a `backward` that autograd cannot follow, so that a second order is an error."""

    @functools.wraps(backward)
    def guarded(ctx: FunctionCtx, *gradients: Any) -> Any:
        with no_grad():
            found = backward(ctx, *gradients)
        return _Undifferentiable.apply(_as_tuple(found), *gradients)

    return guarded
