"""Reads an operator table. docs/adding-an-operator.md describes the format."""

import re
import string
from dataclasses import dataclass, replace
from pathlib import Path

from .cpp_types import OPTIONS_GROUP, Parameter, parameters_of
from .schema import Argument, Schema, parse_schema

KINDS = {"view", "primitive", "composite", "fused", "dynamic"}
TRAITS = ("pointwise", "random", "may_alias")
OPTIONS = {
    *TRAITS,
    *("method", "inplace", "out", "rule", "mixed_devices", "no_defaults", "name"),
    *("complex", "any_dtype", "distinct_out", "casts_out"),
}


class TableError(Exception):
    pass


@dataclass(frozen=True)
class Operator:
    """A line of a table, or the in-place or `out=` form that follows from one."""

    schema: Schema
    kind: str
    options: dict[str, str]
    form: str = "declared"
    functional: "Operator | None" = None

    @property
    def symbol(self) -> str:
        """Names the operator's record and its kernel slot: `add_Tensor`."""
        schema = self.schema
        prefix = "" if schema.namespace in ("aten", "rush") else f"{schema.namespace}_"
        return prefix + schema.name + (f"_{schema.overload}" if schema.overload else "")

    @property
    def family(self) -> str:
        """Names the header, which all overloads and forms share: `add`."""
        if self.functional:
            return self.functional.family
        return self.cpp_name if self.cpp_name.endswith("__") else self.cpp_name.rstrip("_")

    @property
    def cpp_name(self) -> str:
        if self.functional:
            return self.functional.cpp_name + ("_" if self.form == "inplace" else "_out")
        schema = self.schema
        prefix = "" if schema.namespace in ("aten", "rush") else f"{schema.namespace}_"
        return self.options.get("name", prefix + schema.name)

    @property
    def is_public(self) -> bool:
        return self.schema.namespace == "aten"

    @property
    def is_method(self) -> bool:
        return "method" in self.options and self.form != "out"

    @property
    def has_kernel(self) -> bool:
        return self.form == "declared" and self.kind in ("primitive", "fused", "dynamic")

    @property
    def reads_elements(self) -> bool:
        return (self.functional or self).has_kernel

    @property
    def has_composite(self) -> bool:
        return self.kind in ("composite", "fused") or self.options.get("complex") == "composite"

    @property
    def parameters(self) -> list[Parameter]:
        """In the schema's order."""
        return parameters_of(self.schema)

    @property
    def written(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.argument.is_written]

    @property
    def only_writes(self) -> bool:
        """It returns nothing new: at most the arguments that it writes."""
        return bool(self.written) and all(result.is_written for result in self.schema.returns)

    @property
    def returned_arguments(self) -> list[Parameter]:
        letters = {result.annotation for result in self.schema.returns}
        return [p for p in self.written if p.argument.annotation in letters]

    @property
    def cpp_parameters(self) -> list[Parameter]:
        """As in libtorch, an `_out` function takes its outputs first."""
        outputs = self.returned_arguments if self.form == "out" else []
        return sorted(self.parameters, key=lambda p: p not in outputs)


def _inplace_form(operator: Operator) -> Operator:
    schema = operator.schema
    first, *rest = schema.arguments
    inplace = replace(
        schema,
        name=schema.name + "_",
        overload=operator.options["inplace"] or schema.overload,
        arguments=(replace(first, annotation="a!"), *rest),
        returns=(Argument("Tensor", "a!"),),
    )
    return replace(operator, schema=inplace, form="inplace", functional=operator)


def _out_form(operator: Operator) -> Operator:
    schema = operator.schema
    taken = {argument.annotation[:1] for argument in schema.arguments if argument.is_written}
    letters = (letter for letter in string.ascii_lowercase if letter not in taken)
    returns = tuple(replace(result, annotation=f"{next(letters)}!") for result in schema.returns)
    # The output tensor stands for a factory's options.
    has_options = any(parameter.is_options for parameter in operator.parameters)
    kept = tuple(a for a in schema.arguments if not (has_options and a.name in OPTIONS_GROUP))
    overload, *names = re.findall(r"\w+", operator.options["out"]) or [""]
    names = names or [
        result.name or f"out{i if len(returns) > 1 else ''}" for i, result in enumerate(returns)
    ]
    outputs = tuple(
        replace(result, name=name, keyword_only=True)
        for result, name in zip(returns, names, strict=True)
    )
    usual = "out" if schema.overload in ("", "Tensor") else f"{schema.overload}_out"
    out = replace(
        schema,
        overload=overload or usual,
        arguments=kept + outputs,
        returns=returns,
    )
    return replace(operator, schema=out, form="out", functional=operator)


def _parse_entry(entry: str) -> list[Operator]:
    schema, separator, tail = entry.rpartition(" | ")
    kind, *words = re.findall(r"\w+(?:=\w+(?:\([^)]*\))?)?", tail) or [""]
    if not separator or kind not in KINDS:
        raise ValueError(f"expected 'schema | kind options', with a kind among {sorted(KINDS)}")
    options = {word.partition("=")[0]: word.partition("=")[2] for word in words}
    if unknown := options.keys() - OPTIONS:
        raise ValueError(f"unknown options {sorted(unknown)}; there are {sorted(OPTIONS)}")

    operator = Operator(parse_schema(schema.strip()), kind, options)
    parameters_of(operator.schema)  # Reports an unknown type while the line is known.
    forms = {"inplace": _inplace_form, "out": _out_form}
    return [operator, *(derive(operator) for name, derive in forms.items() if name in options)]


def read_table(path: Path) -> list[Operator]:
    """An entry is one line, and the indented lines that follow it."""
    entries: list[tuple[int, str]] = []
    for number, line in enumerate(path.read_text("utf-8").splitlines(), start=1):
        text = line.partition("#")[0].strip()
        if text and line[0].isspace() and entries:
            entries[-1] = (entries[-1][0], f"{entries[-1][1]} {text}")
        elif text:
            entries.append((number, text))

    operators = []
    for number, entry in entries:
        try:
            operators += _parse_entry(entry)
        except ValueError as error:
            raise TableError(f"{path}:{number}: {error}") from None
    return operators
