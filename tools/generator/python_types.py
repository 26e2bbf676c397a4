"""How a schema is spelled in a Python stub."""

import enum
import keyword
from dataclasses import replace

from .schema import Argument, Schema

# Qualified, since operators are named `bool`, `complex` and `Tensor`.
_TYPES = {
    "Tensor": "_C.Tensor",
    "Scalar": "builtins.complex",
    "bool": "builtins.bool",
    "int": "builtins.int",
    "float": "builtins.float",
    "str": "builtins.str",
    "ScalarType": "_C.dtype",
    "Device": "_C.device",
    "Layout": "_C.layout",
    "MemoryFormat": "_C.memory_format",
    "Generator": "_C.Generator",
}
_ARGUMENT_TYPES = _TYPES | {"Tensor": "_C.SupportsDLPack", "Device": "_C.device | builtins.str"}


class Style(enum.Enum):
    FUNCTION = enum.auto()
    METHOD = enum.auto()
    OVERLOAD = enum.auto()


def annotation(argument: Argument, is_result: bool = False) -> str:
    item, is_list, rest = argument.type.partition("[]")
    text = (_TYPES if is_result else _ARGUMENT_TYPES).get(item.rstrip("?"), "Any")
    if is_result and item == "Scalar":
        text = "Any"
    if item.endswith("?"):
        text += " | None"
    if not is_list:
        return text
    takes_one = item == "int" and "[]" not in argument.suffix and not is_result
    container = "builtins.list" if is_result else "Sequence"
    return f"{container}[{text}]" + f" | {text}" * takes_one + " | None" * (rest == "?")


def _result(schema: Schema, style: Style) -> str:
    results = [annotation(result, is_result=True) for result in schema.returns]
    if len(results) == 1 and style is not Style.OVERLOAD and "list[" in results[0]:
        return results[0].replace("builtins.list[", "tuple[").removesuffix("]") + ", ...]"
    if len(results) < 2:
        return results[0] if results else "None"
    if schema.returns[0].name and style is not Style.OVERLOAD:
        return f"return_types.{schema.name}"
    return f"tuple[{', '.join(results)}]"


def _parameter(argument: Argument, style: Style) -> str:
    name = "input" if argument.name == "self" and style is Style.FUNCTION else argument.name
    default = "" if argument.default is None else " = ..."
    return f"{name}{'_' * keyword.iskeyword(name)}: {annotation(argument)}{default}"


def _keywords(schema: Schema, style: Style) -> list[str]:
    named = [argument for argument in schema.arguments if argument.keyword_only]
    outputs = [argument for argument in named if argument.is_written]
    if style is Style.OVERLOAD:
        return [_parameter(argument, style) for argument in named]
    keywords = [_parameter(argument, style) for argument in named if argument not in outputs]
    if any(argument.name == "pin_memory" for argument in named):
        keywords.append("requires_grad: builtins.bool = ...")
    types = ", ".join(map(annotation, outputs))
    return keywords + [f"out: {types if len(outputs) == 1 else f'tuple[{types}]'}"] * bool(outputs)


def _parameter_lists(schema: Schema, style: Style) -> list[list[str]]:
    """A second one takes sizes as separate arguments, as in `x.view(2, 3)`."""
    positional = [argument for argument in schema.arguments if not argument.keyword_only]
    if style is Style.METHOD:
        positional = [argument for argument in positional if argument.name != "self"]
    # Python allows no default before an argument that has none.
    required = max((i for i, each in enumerate(positional) if each.default is None), default=0)
    positional[:required] = [replace(argument, default=None) for argument in positional[:required]]

    receiver = {Style.FUNCTION: [], Style.METHOD: ["self"], Style.OVERLOAD: ["packet", "/"]}[style]
    keywords = _keywords(schema, style)
    parameters = [_parameter(argument, style) for argument in positional]
    lists = [[*receiver, *parameters, *["*"] * bool(keywords), *keywords]]
    if style is not Style.OVERLOAD and [each.type for each in positional] == ["int[]"]:
        lists.append([*receiver, f"*{positional[0].name}: builtins.int", *keywords])
    return lists


def signatures(name: str, family: list[Schema], style: Style) -> str:
    definitions = [
        f"def {name}{'_' * keyword.iskeyword(name)}({', '.join(parameters)})"
        f" -> {_result(schema, style)}: ..."
        for schema in family
        for parameters in _parameter_lists(schema, style)
    ]
    decorator = "@overload\n" if len(definitions) > 1 else ""
    return "\n".join(decorator + definition for definition in definitions)
