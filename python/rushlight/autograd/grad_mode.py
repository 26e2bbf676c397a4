"""Switches for what autograd records on this thread."""

from collections.abc import Callable
from typing import Any

from .. import _C
from .._mode import LastingMode, Mode

__all__ = ["enable_grad", "inference_mode", "no_grad", "set_grad_enabled"]


class _GradMode(Mode):
    _enabled: bool

    def _enter(self) -> bool:
        outer = _C.is_grad_enabled()
        _C.set_grad_enabled(self._enabled)
        return outer

    def _leave(self, outer: bool) -> None:
        _C.set_grad_enabled(outer)


class _BareDecorator(Mode):
    """A mode that decorates with or without parentheses."""

    def __new__(cls, mode: bool | Callable[..., Any] = True) -> Any:
        return cls()(mode) if callable(mode) else super().__new__(cls)


class no_grad(_GradMode, _BareDecorator):
    """Operators record no history, so their results do not require gradients."""

    _enabled = False


class enable_grad(_GradMode, _BareDecorator):
    """Undoes a `no_grad` around it."""

    _enabled = True


class set_grad_enabled(_GradMode, LastingMode):
    """Turns recording on or off: for good, or as a context manager or decorator."""

    def __init__(self, mode: bool) -> None:
        self._enabled = mode
        super().__init__()


class inference_mode(_BareDecorator):
    """As `no_grad`, and tensors made meanwhile can later be neither written nor saved."""

    def __init__(self, mode: bool = True) -> None:
        super().__init__()
        self._enabled = mode

    def _enter(self) -> None:
        _C.push_inference_mode(self._enabled)

    def _leave(self, outer: None) -> None:
        _C.pop_inference_mode()
