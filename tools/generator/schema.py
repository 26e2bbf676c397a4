"""ATen's notation for an operator's signature."""

import re
from dataclasses import dataclass

_SCHEMA = re.compile(r"(?:(\w+)::)?(\w+)(?:\.(\w+))?\((.*)\) -> ((?:\(|\w).*)")
_ARGUMENT = re.compile(r"(\w+)(?:\(([^)]*)\))?([\[\]\d?]*)(?: (\w+))?(?:=(.+))?")
# A comma that is not inside the brackets of a default such as [0, 1].
_SEPARATOR = re.compile(r",\s*(?![^\[\]]*\])")


@dataclass(frozen=True)
class Argument:
    """An argument or a result."""

    base: str
    annotation: str = ""
    suffix: str = ""
    name: str = ""
    default: str | None = None
    keyword_only: bool = False

    @property
    def type(self) -> str:
        """The type without what makes no difference to C++: `SymInt[2]?` is `int[]?`."""
        base = {"SymInt": "int", "SymBool": "bool"}.get(self.base, self.base)
        return base + re.sub(r"\d", "", self.suffix)

    @property
    def is_written(self) -> bool:
        return "!" in self.annotation

    def __str__(self) -> str:
        annotation = f"({self.annotation})" if self.annotation else ""
        default = "" if self.default is None else f"={self.default}"
        return f"{self.base}{annotation}{self.suffix} {self.name}{default}".rstrip()


@dataclass(frozen=True)
class Schema:
    namespace: str
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    returns: tuple[Argument, ...]

    @property
    def full_name(self) -> str:
        return f"{self.namespace}::{self.name}" + (f".{self.overload}" if self.overload else "")

    def __str__(self) -> str:
        parts = [str(argument) for argument in self.arguments if not argument.keyword_only]
        if keywords := [str(argument) for argument in self.arguments if argument.keyword_only]:
            parts += ["*", *keywords]
        returns = ", ".join(map(str, self.returns))
        if len(self.returns) != 1:
            returns = f"({returns})"
        return f"{self.full_name}({', '.join(parts)}) -> {returns}"


def _parse_arguments(text: str) -> tuple[Argument, ...]:
    arguments = []
    keyword_only = False
    for part in filter(None, _SEPARATOR.split(text)):
        if part == "*":
            keyword_only = True
        elif match := _ARGUMENT.fullmatch(part):
            base, annotation, suffix, name, default = match.groups()
            arguments.append(
                Argument(base, annotation or "", suffix, name or "", default, keyword_only)
            )
        else:
            raise ValueError(f"cannot read the argument {part!r}")
    return tuple(arguments)


def parse_schema(text: str) -> Schema:
    match = _SCHEMA.fullmatch(text)
    if not match:
        raise ValueError("expected a schema such as name.overload(Tensor self) -> Tensor")
    namespace, name, overload, arguments, returns = match.groups()
    if returns.startswith("("):
        returns = returns[1:-1]
    return Schema(
        namespace or "aten",
        name,
        overload or "",
        _parse_arguments(arguments),
        _parse_arguments(returns),
    )
