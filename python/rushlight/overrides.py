"""For classes that take over Rushlight's functions with `__rushlight_function__`."""

import contextlib
from collections.abc import Iterator

from . import _C
from ._callables import overridable

__all__ = ["disabled", "overridable"]


@contextlib.contextmanager
def disabled() -> Iterator[None]:
    """Within it, this thread treats instances of `Tensor`'s subclasses as plain tensors."""
    were_enabled = _C.enable_overrides(False)
    try:
        yield
    finally:
        _C.enable_overrides(were_enabled)
