"""Every operator, called as in `torch.ops`: `rushlight.ops.aten.add.Tensor(x, y, alpha=2)`."""

import os
from typing import TYPE_CHECKING, Any, cast

from . import _C
from ._callables import set_names

if TYPE_CHECKING:
    from ._aten import Aten

__all__ = ["OpOverload", "OpOverloadPacket", "aten", "load_library"]


class OpOverload(_C.Function):
    """One overload of an operator."""

    _full_name: str

    def name(self) -> str:
        """Such as "aten::add.Tensor"."""
        return self._full_name

    @property
    def _schema(self) -> str:
        return _C.schemas(self._full_name.partition(".")[0])[self._full_name]

    def __repr__(self) -> str:
        return f"<OpOverload {self._full_name}>"


class OpOverloadPacket(_C.Function):
    """The overloads of one operator, as attributes; the one with no name is `default`.

    A call goes to the first of them that takes its arguments.
    """

    _qualified_name: str

    def name(self) -> str:
        """Such as "aten::add"."""
        return self._qualified_name

    def overloads(self) -> list[str]:
        return [name.partition(".")[2] or "default" for name in _C.schemas(self._qualified_name)]

    def __getattr__(self, overload: str) -> OpOverload:
        if overload.startswith("__"):
            raise AttributeError(overload)
        if overload not in self.overloads():
            known = ", ".join(self.overloads())
            raise AttributeError(
                f"{self.__qualname__} has no overload {overload!r}; it has {known}"
            )
        full_name = self._qualified_name + ("" if overload == "default" else f".{overload}")
        made = OpOverload(full_name, _C.Convention.overload)
        made._full_name = full_name
        set_names(made, __name__, f"{self.__qualname__}.{overload}")
        made.__name__ = f"{self.__name__}.{overload}"
        return vars(self).setdefault(overload, made)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.overloads()]

    def __repr__(self) -> str:
        return f"<OpOverloadPacket {self._qualified_name}>"


class _Namespace:
    """Operators, as attributes, which are looked up on first use."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __getattr__(self, name: str) -> OpOverloadPacket:
        qualified_name = f"{self.__name__}::{name}"
        if not _C.schemas(qualified_name):
            raise AttributeError(f"Rushlight has no operator {self.__name__}.{name}")
        made = OpOverloadPacket(qualified_name, _C.Convention.packet)
        made._qualified_name = qualified_name
        return vars(self).setdefault(name, set_names(made, __name__, f"{self.__name__}.{name}"))

    def __dir__(self) -> list[str]:
        prefix = f"{self.__name__}::"
        names = (name.removeprefix(prefix) for name in _C.overloads() if name.startswith(prefix))
        return list({name.partition(".")[0] for name in names} | vars(self).keys())


aten = cast("Aten", _Namespace("aten"))
_namespaces: dict[str, Any] = {"aten": aten}


def __getattr__(name: str) -> _Namespace:
    if name.startswith("__"):
        raise AttributeError(name)
    return _namespaces.setdefault(name, _Namespace(name))


def _forget(full_name: str) -> None:
    """Drops what was looked up of an operator that is no longer defined."""
    namespace, _, name = full_name.partition(".")[0].partition("::")
    vars(__getattr__(namespace)).pop(name, None)


def load_library(path: str | os.PathLike[str]) -> None:
    """Loads a plug-in, and so the operators and kernels of its `RUSH_LIBRARY` blocks."""
    _C.load_library(os.fsencode(path))
