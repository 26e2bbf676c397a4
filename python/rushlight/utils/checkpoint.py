"""Activation checkpointing, which trades computation for memory."""

from collections.abc import Callable
from typing import Any, TypeVar

from .. import _C

__all__ = ["checkpoint"]

_Result = TypeVar("_Result")


def checkpoint(
    function: Callable[..., _Result],
    *args: Any,
    use_reentrant: bool | None = None,
    preserve_rng_state: bool = True,
    **kwargs: Any,
) -> _Result:
    """Returns `function(*args, **kwargs)`, but saves only the arguments for the backward pass.

    That calls `function` again, with the same default random numbers and autocast setting, so
    `preserve_rng_state` makes no difference. Nor does `use_reentrant`: this is PyTorch's False.
    """
    # The library keeps the tensors, to check that they stay as they are and to free them early.
    classes = {place: type(each) for place, each in enumerate(args) if isinstance(each, _C.Tensor)}
    others = [None if place in classes else each for place, each in enumerate(args)]
    first_call: list[tuple[Any, ...]] = [args]
    returned: list[_Result] = []

    def region(tensors: tuple[_C.Tensor, ...]) -> tuple[()]:
        if first_call:
            returned.append(function(*first_call.pop(), **kwargs))
            return ()
        arguments = others.copy()
        for (place, cls), tensor in zip(classes.items(), tensors, strict=True):
            arguments[place] = tensor if cls is _C.Tensor else tensor.as_subclass(cls)
        function(*arguments, **kwargs)
        return ()

    _C.checkpoint(region, [args[place] for place in classes])
    return returned.pop()
