"""Makes the package's functions and methods, all of which honour `__rushlight_function__`."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import _C

_Callable = TypeVar("_Callable", bound=Callable[..., Any])


def set_names(target: _Callable, module: str, qualified_name: str) -> _Callable:
    vars(target).update(
        __module__=module, __qualname__=qualified_name, __name__=qualified_name.rpartition(".")[2]
    )
    return target


def function(module: str, name: str, operator: str) -> _C.Function:
    return set_names(_C.Function(f"aten::{operator}", _C.Convention.function), module, name)


def method(name: str, operator: str, convention: str) -> _C.Method:
    made = _C.Method(f"aten::{operator}", _C.Convention[convention])
    return set_names(made, "rushlight", f"Tensor.{name}")


def overridable(body: _Callable) -> _Callable:
    """Lets a `__rushlight_function__` among the arguments take over calls of `body`."""
    return cast(_Callable, functools.update_wrapper(_C.Function(body), body))


def overridable_method(body: _Callable) -> _Callable:
    made = functools.update_wrapper(_C.Method(body), body)
    return cast(_Callable, set_names(made, "rushlight", f"Tensor.{body.__name__}"))
