"""Every operator, called as in `torch.ops`: `rushlight.ops.aten.add.Tensor(x, y, alpha=2)`."""

from . import _C

__all__ = ["aten"]


class _Operator:
    """The overloads of one operator, as attributes. The one with no name is `default`."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def overloads(self) -> list[str]:
        return [name for name, value in vars(self).items() if isinstance(value, _C.OpOverload)]

    def __getattr__(self, overload: str) -> _C.OpOverload:
        if overload.startswith("__"):
            raise AttributeError(overload)
        known = ", ".join(self.overloads())
        raise AttributeError(f"aten.{self.__name__} has no overload {overload!r}; it has {known}")


class _Namespace:
    """Operators, as attributes."""

    def __init__(self) -> None:
        for full_name, overload in _C.overloads().items():
            name, _, overload_name = full_name.removeprefix("aten::").partition(".")
            operator = vars(self).setdefault(name, _Operator(name))
            setattr(operator, overload_name or "default", overload)

    def __getattr__(self, name: str) -> _Operator:
        raise AttributeError(f"Rushlight has no operator aten.{name}")


aten = _Namespace()
