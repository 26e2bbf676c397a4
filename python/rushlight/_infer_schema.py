"""An operator's schema, from the annotations of a Python function."""

import inspect
import string
import types
import typing
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from . import _C

_TYPES: dict[Any, str] = {
    _C.Tensor: "Tensor",
    _C.dtype: "ScalarType",
    _C.device: "Device",
    _C.Generator: "Generator",
    bool: "bool",
    int: "SymInt",
    float: "float",
    complex: "Scalar",
    str: "str",
}


def _schema_type(annotation: Any, what: str) -> str:
    origin, items = typing.get_origin(annotation), set(typing.get_args(annotation))
    if origin in (typing.Union, types.UnionType):
        present = items - {type(None)}
        optional = "?" if present != items else ""
        if len(present) == 1:
            return _schema_type(present.pop(), what) + optional
        if present <= {bool, int, float, complex}:
            return "Scalar" + optional
    elif origin in (list, Sequence) and len(items) == 1:
        return _schema_type(items.pop(), what) + "[]"
    elif annotation in _TYPES:
        return _TYPES[annotation]
    known = ", ".join(each.__name__ for each in _TYPES)
    raise ValueError(f"{what} must be annotated as one of {known}, or a list or optional of one")


def _default(parameter: inspect.Parameter) -> str:
    value = parameter.default
    if value is parameter.empty:
        return ""
    if isinstance(value, str) and '"' not in value:
        return f'="{value}"'
    if isinstance(value, list | tuple) and all(type(item) is int for item in value):
        return f"={list(value)}"
    if value is None or isinstance(value, int | float):
        return f"={value}"
    raise ValueError(f"a schema cannot hold the default of {parameter.name!r}. Make it None.")


def _results(annotation: Any) -> str:
    if annotation is type(None):
        return "()"
    if typing.get_origin(annotation) is tuple:
        return (
            f"({', '.join(_schema_type(item, 'a result') for item in typing.get_args(annotation))})"
        )
    return _schema_type(annotation, "the result")


def infer_schema(
    prototype_function: Callable[..., Any],
    /,
    *,
    mutates_args: Iterable[str],
    op_name: str | None = None,
) -> str:
    """Such as "(Tensor x, float factor=2.0) -> Tensor". "unknown" says that all may be mutated."""
    hints = typing.get_type_hints(prototype_function)
    parameters = inspect.signature(prototype_function).parameters
    kinds = {name: _schema_type(hints.get(name), f"argument {name!r}") for name in parameters}
    tensors = [name for name, kind in kinds.items() if kind.startswith("Tensor")]
    mutated = tensors if mutates_args == "unknown" else list(mutates_args)
    if strangers := [name for name in mutated if name not in tensors]:
        raise ValueError(f"mutates_args must list tensor arguments, but has {strangers[0]!r}")

    parts: list[str] = []
    for name, parameter in parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise ValueError("a schema has no *args or **kwargs. Take a list instead.")
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        kind = kinds[name]
        if name in mutated:
            kind = kind.replace("Tensor", f"Tensor({string.ascii_letters[mutated.index(name)]}!)")
        parts.append(f"{kind} {name}{_default(parameter)}")
    return f"{op_name or ''}({', '.join(parts)}) -> {_results(hints.get('return'))}"
