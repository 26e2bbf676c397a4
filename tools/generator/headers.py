"""A header per operator: one for callers, and one for the back ends' kernels."""

from collections import defaultdict
from dataclasses import replace

from .cpp_types import Parameter, declare, result_type
from .table import Operator


def method_parameters(operator: Operator) -> list[Parameter]:
    return [parameter for parameter in operator.parameters if parameter.name != "self"]


def kernel_outputs(operator: Operator) -> list[str]:
    """The results that a kernel is given to fill."""
    if operator.kind == "dynamic" or operator.only_writes:
        return []
    return [f"result{i}" for i in range(len(operator.schema.returns))]


def kernel_parameters(operator: Operator) -> str:
    outputs = [f"const TensorBase& {name}" for name in kernel_outputs(operator)]
    return ", ".join(filter(None, [declare(operator.parameters, "kernel"), *outputs]))


def kernel_signature(operator: Operator) -> str:
    result = "void"
    if operator.kind == "dynamic":
        count = len(operator.schema.returns)
        result = result_type(operator.schema).replace("Tensor", "TensorBase")
        result = f"std::array<TensorBase, {count}>" if count > 1 else result
    return f"{result}({kernel_parameters(operator)})"


def slot_type(operator: Operator) -> str:
    if operator.kind == "fused":
        condition = f"bool({declare(operator.parameters, 'kernel')})"
        return f"KernelSlot<{kernel_signature(operator)}, {condition}>"
    return f"KernelSlot<{kernel_signature(operator)}>"


def function_header_path(operator: Operator) -> str:
    return f"{'rushlight/ops' if operator.is_public else 'internal_ops'}/{operator.family}.h"


def _declaration(operator: Operator, parameters: list[Parameter], suffix: str = "") -> str:
    required = operator.options.get("no_defaults")
    parameters = [replace(p, default=None) if p.name == required else p for p in parameters]
    listed = declare(parameters, "public", defaults=required != "")
    result = result_type(operator.schema)
    return f"/// {operator.schema}\n{result} {operator.cpp_name}({listed}){suffix};\n"


def _header(include: str, namespace: str, body: str) -> str:
    return f"#pragma once\n\n#include {include}\n\nnamespace {namespace} {{\n\n{body}\n}}\n"


def all_headers(operators: list[Operator]) -> dict[str, str]:
    functions: dict[str, str] = defaultdict(str)
    slots: dict[str, str] = defaultdict(str)
    methods = ""
    for operator in operators:
        folder = "include" if operator.is_public else "internal"
        path = f"{folder}/{function_header_path(operator)}"
        functions[path] += _declaration(operator, operator.cpp_parameters)
        if operator.is_method:
            methods += _declaration(operator, method_parameters(operator), " const")
        if operator.has_kernel:
            slot = f"extern {slot_type(operator)} {operator.symbol};\n"
            slots[f"internal/kernels/{operator.family}.h"] += slot

    files = {path: _header("<rushlight/tensor.h>", "rush", b) for path, b in functions.items()}
    for path, body in slots.items():
        files[path] = _header('"dispatch/kernel_slot.h"', "rush::kernels", body)
    public = sorted({function_header_path(op) for op in operators if op.is_public})
    includes = "".join(f"#include <{path}>\n" for path in public)
    files["include/rushlight/functions.h"] = f"#pragma once\n\n{includes}"
    files["include/rushlight/detail/tensor_methods.inc"] = methods
    return files
