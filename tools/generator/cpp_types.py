"""How each type of a schema is spelled, passed and unboxed in C++."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from .schema import Argument, Schema


@dataclass(frozen=True)
class CppType:
    """Three spellings: for users, for composites, and for rules and kernels, which see no `Tensor`.

    The expressions have `{}` for the value.
    """

    public: str
    composite: str
    kernel: str
    public_from_boxed: str
    kernel_from_boxed: str
    composite_from_public: str = "{}"
    kernel_from_public: str = "{}"


def _plain(spelling: str, getter: str) -> CppType:
    return CppType(spelling, spelling, spelling, f"{{}}.{getter}()", f"{{}}.{getter}()")


def _optional(spelling: str, getter: str) -> CppType:
    unbox = f"glue::to_optional<&IValue::{getter}>({{}})"
    return CppType(spelling, spelling, spelling, unbox, unbox)


_VALUES = {
    "bool": ("bool", "to_bool"),
    "int": ("int64_t", "to_int"),
    "float": ("double", "to_double"),
    "str": ("std::string_view", "to_string"),
    "float[]": ("ArrayRef<double>", "to_double_list"),
    "ScalarType": ("ScalarType", "to_dtype"),
    "Device": ("Device", "to_device"),
    "Layout": ("Layout", "to_layout"),
    "MemoryFormat": ("MemoryFormat", "to_memory_format"),
    "Generator": ("Generator", "to_generator"),
}
_TENSOR_LIST = CppType(
    "TensorList",
    "TensorList",
    "ArrayRef<TensorBase>",
    "glue::to_tensors({})",
    "{}.to_tensor_list()",
    kernel_from_public="glue::bases({})",
)
_OPTIONS = CppType(
    "TensorOptions",
    "TensorOptions",
    "TensorOptions",
    "glue::to_options(&{})",
    "glue::to_options(&{})",
)
_TYPES = {
    **{name: _plain(spelling, getter) for name, (spelling, getter) in _VALUES.items()},
    **{
        f"{name}?": _optional(f"std::optional<{spelling}>", getter)
        for name, (spelling, getter) in _VALUES.items()
    },
    "int[]": _plain("IntArrayRef", "to_int_list"),
    "int[]?": _optional("OptionalIntArrayRef", "to_int_list"),
    "Scalar[]": _plain("ArrayRef<double>", "to_double_list"),
    "Scalar": _plain("const Scalar&", "to_scalar"),
    "Scalar?": _optional("const std::optional<Scalar>&", "to_scalar"),
    "Tensor": CppType(
        "const Tensor&",
        "const Tensor&",
        "const TensorBase&",
        "Tensor({}.to_tensor())",
        "{}.to_tensor()",
    ),
    "Tensor?": CppType(
        "const std::optional<Tensor>&",
        "const Tensor&",
        "const TensorBase&",
        "glue::to_optional_tensor({})",
        "{}.to_tensor()",
        composite_from_public="glue::or_undefined({})",
        kernel_from_public="glue::or_undefined({})",
    ),
    "Tensor[]": _TENSOR_LIST,
    "Tensor?[]": _TENSOR_LIST,
}
_RESULTS = {
    "Tensor": "Tensor",
    "Tensor[]": "std::vector<Tensor>",
    "Scalar": "Scalar",
    "bool": "bool",
    "int": "int64_t",
    "int[]": "std::vector<int64_t>",
    "float": "double",
    "ScalarType": "ScalarType",
}
_DEFAULTS = {
    "None": "std::nullopt",
    "True": "true",
    "False": "false",
    "contiguous_format": "MemoryFormat::Contiguous",
    "long": "kLong",
    "Mean": "1",
}
OPTIONS_GROUP = ("dtype", "layout", "device", "pin_memory")


@dataclass(frozen=True)
class Parameter:
    """A C++ parameter: one argument, or the four that make a `TensorOptions`."""

    name: str
    type: CppType
    default: str | None
    argument: Argument
    position: int

    @property
    def holds_tensors(self) -> bool:
        return self.argument.base == "Tensor"

    @property
    def brings_dtype(self) -> bool:
        return self.argument.base in ("Tensor", "ScalarType") or self.argument.type in (
            "Scalar",
            "Scalar?",
        )

    @property
    def is_options(self) -> bool:
        return self.type is _OPTIONS

    @property
    def for_composite(self) -> str:
        return self.type.composite_from_public.format(self.name)

    @property
    def for_kernel(self) -> str:
        return self.type.kernel_from_public.format(self.name)


def _cpp_type(argument: Argument) -> CppType | None:
    if argument.type != "bool[]":
        return _TYPES.get(argument.type)
    length = int(argument.suffix[1:-1])
    spelling, unbox = f"std::array<bool, {length}>", f"glue::to_flags<{length}>({{}})"
    return CppType(spelling, spelling, spelling, unbox, unbox)


def _cpp_default(argument: Argument) -> str | None:
    text = argument.default
    if text is None:
        return None
    length = re.search(r"\[(\d+)\]", argument.suffix)
    if length and re.fullmatch(r"-?\d+", text):
        text = f"[{', '.join([text] * int(length[1]))}]"
    if text.startswith("["):
        return f"{{{text[1:-1].lower()}}}"
    return _DEFAULTS.get(text, text.replace("'", '"'))


def parameters_of(schema: Schema) -> list[Parameter]:
    parameters: list[Parameter] = []
    position = 0
    while position < len(schema.arguments):
        argument, *_ = group = schema.arguments[position : position + len(OPTIONS_GROUP)]
        if tuple(member.name for member in group) == OPTIONS_GROUP:
            parameters.append(Parameter("options", _OPTIONS, "{}", argument, position))
            position += len(group)
        elif cpp_type := _cpp_type(argument):
            default = _cpp_default(argument)
            parameters.append(Parameter(argument.name, cpp_type, default, argument, position))
            position += 1
        else:
            raise ValueError(f"the type {argument.type} is not supported")
    return parameters


def result_type(schema: Schema) -> str:
    types = ["Tensor&" if result.is_written else _RESULTS[result.type] for result in schema.returns]
    if len(types) > 1:
        return f"std::tuple<{', '.join(types)}>"
    return types[0] if types else "void"


def unboxed_result(result: Argument, boxed: str) -> str:
    value = _TYPES[result.type].public_from_boxed.format(boxed)
    return f"{value}.vec()" if result.type == "int[]" else value


def declare(parameters: Sequence[Parameter], spelling: str, *, defaults: bool = False) -> str:
    """A parameter list in one of `CppType`'s spellings. C++ allows only trailing defaults."""
    declarations: list[str] = []
    for parameter in reversed(parameters):
        defaults = defaults and parameter.default is not None
        text = f"{getattr(parameter.type, spelling)} {parameter.name}"
        declarations.append(f"{text} = {parameter.default}" if defaults else text)
    return ", ".join(reversed(declarations))
