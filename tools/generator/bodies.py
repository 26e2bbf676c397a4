"""What each kind and form of operator does once no layer intercepts it, as C++ statements."""

import re

from .cpp_types import Parameter, declare, result_type
from .headers import kernel_outputs
from .table import Operator


def _call(function: str, *arguments: str) -> str:
    return f"{function}({', '.join(arguments)})"


def _kernel_arguments(operator: Operator) -> list[str]:
    return [parameter.for_kernel for parameter in operator.parameters]


def _rule(operator: Operator) -> tuple[str, list[Parameter]]:
    """The rule's name and parameters: `rule=name(a, b)` shares one that needs only some."""
    name, *chosen = re.findall(r"\w+", operator.options.get("rule", operator.cpp_name))
    by_name = {parameter.name: parameter for parameter in operator.parameters}
    return name, [by_name[wanted] for wanted in chosen] or operator.parameters


def _rule_call(operator: Operator) -> str:
    name, parameters = _rule(operator)
    return _call(f"rules::{name}", *(parameter.for_kernel for parameter in parameters))


def handwritten_declarations(operator: Operator) -> list[str]:
    """Declares the rule, view or composite that the operator's family defines."""
    declarations = []
    if operator.kind == "view":
        parameters = declare(operator.parameters, "kernel")
        declarations.append(f"namespace views {{ ViewSpec {operator.cpp_name}({parameters}); }}")
    if operator.has_composite:
        result = "void" if operator.only_writes else result_type(operator.schema)
        function = _call(operator.cpp_name, declare(operator.parameters, "composite"))
        declarations.append(f"namespace composite {{ {result} {function}; }}")
    if operator.has_kernel:
        count = len(kernel_outputs(operator))
        result = {0: "void", 1: "TensorSpec"}.get(count, f"std::array<TensorSpec, {count}>")
        name, chosen = _rule(operator)
        declarations.append(f"namespace rules {{ {result} {name}({declare(chosen, 'kernel')}); }}")
    return declarations


def _find_device(operator: Operator) -> str:
    mixed = "true" if "mixed_devices" in operator.options else "false"
    tensors = "".join(f".add({p.for_kernel})" for p in operator.parameters if p.holds_tensors)
    device = f"glue::CommonDevice({mixed}){tensors}.get()"
    if any(parameter.is_options for parameter in operator.parameters):
        device = f"options.device_opt().value_or({device})"
    return f"const Device on = {device};"


def _specs(operator: Operator) -> tuple[str, list[str]]:
    """The statement that runs the rule, and the spec of each result."""
    count = len(kernel_outputs(operator))
    if count == 0:
        return f"{_rule_call(operator)};", []
    specs = ["spec"] if count == 1 else [f"spec[{i}]" for i in range(count)]
    return f"const auto spec = {_rule_call(operator)};", specs


def _return(values: list[str]) -> list[str]:
    if len(values) > 1:
        return [f"return {{{', '.join(values)}}};"]
    return [f"return {value};" for value in values]


def return_written(operator: Operator) -> list[str]:
    return _return([f"const_cast<Tensor&>({p.name})" for p in operator.returned_arguments])


def _launch(operator: Operator, outputs: list[str]) -> str:
    return _call(f"launch_{operator.symbol}", "on", *_kernel_arguments(operator), *outputs) + ";"


def _composite_call(operator: Operator) -> str:
    arguments = (parameter.for_composite for parameter in operator.parameters)
    return _call(f"composite::{operator.cpp_name}", *arguments)


def _admit_dtypes(operator: Operator, as_composite: list[str]) -> list[str]:
    """Keeps unusual dtypes from the kernel: they are refused, or take the given statements."""
    if "any_dtype" in operator.options and "complex" not in operator.options:
        return []
    given = [f"glue::dtypes_of({p.for_kernel})" for p in operator.parameters if p.brings_dtype]
    lines = [f"const DtypeSet dtypes = {' | '.join(given) or 0};"]
    usual = "kOrdinaryDtypes"
    if operator.options.get("complex") == "":
        usual = "(kOrdinaryDtypes | kComplexDtypes)"
    if operator.has_composite:
        diverted = f"~{usual}" if operator.kind == "fused" else "kComplexDtypes"
        lines += [f"if ((dtypes & {diverted}) != 0) [[unlikely]] {{", *as_composite, "}"]
    if operator.kind != "fused" and "any_dtype" not in operator.options:
        lines.append(f"glue::require_dtypes(dtypes, {usual});")
    return lines


def _view(operator: Operator) -> list[str]:
    spec = _call(f"views::{operator.cpp_name}", *_kernel_arguments(operator))
    return [f"return glue::view_of({operator.parameters[0].name}, {spec});"]


def composite_body(operator: Operator) -> list[str]:
    if operator.only_writes:
        return [f"{_composite_call(operator)};", *(return_written(operator) or ["return;"])]
    return [f"return {_composite_call(operator)};"]


def _primitive(operator: Operator) -> list[str]:
    run_rule, specs = _specs(operator)
    results = kernel_outputs(operator)
    lines = [*_admit_dtypes(operator, composite_body(operator)), _find_device(operator), run_rule]
    if operator.kind == "fused":
        slot = f"kernels::{operator.symbol}"
        accepts = _call(f"{slot}.accepts", "glue::kernel_device(on)", *_kernel_arguments(operator))
        lines += [f"if (!{accepts}) {{", *composite_body(operator), "}"]
    lines += [f"begin_write({parameter.for_kernel}, on);" for parameter in operator.written]
    for result, spec in zip(results, specs, strict=True):
        lines.append(f"Tensor {result} = glue::allocate_result({spec}, on);")
    return [*lines, _launch(operator, results), *(_return(results) or return_written(operator))]


def _dynamic(operator: Operator) -> list[str]:
    may_mix = sum(parameter.holds_tensors for parameter in operator.parameters) > 1
    arguments = [
        f"moved_to({p.for_kernel}, on)" if may_mix and p.holds_tensors else p.for_kernel
        for p in operator.parameters
    ]
    call = _call(f"kernels::{operator.symbol}.get(on.type())", *arguments)
    lines = _admit_dtypes(operator, composite_body(operator))
    lines += [_find_device(operator), f"{_rule_call(operator)};", "glue::require_data(on);"]
    lines.append("const DeviceScope scope(on);")
    count = len(operator.schema.returns)
    if count > 1:
        results = [f"Tensor(results[{i}])" for i in range(count)]
        return [*lines, f"const auto results = {call};", *_return(results)]
    return [*lines, f"return {result_type(operator.schema)}({call});"]


def _write_mode(operator: Operator, *, casts: bool = False) -> str:
    casts = "pointwise" in operator.options or casts
    flags = (operator.form == "inplace", casts)
    return f"WriteMode{{{', '.join(str(flag).lower() for flag in flags)}}}"


def _compute_then_copy(
    operator: Operator, functional: Operator, *, casts: bool = False
) -> list[str]:
    targets = operator.returned_arguments
    options = f"{targets[0].name}.options()"
    arguments = (options if p.is_options else p.name for p in functional.parameters)
    lines = [f"const auto results = {_call(f'run_{functional.symbol}', *arguments)};"]
    for i, target in enumerate(targets):
        result = f"std::get<{i}>(results)" if len(targets) > 1 else "results"
        mode = _write_mode(operator, casts=casts)
        lines.append(f"write_result({target.name}, {result}, {mode});")
    return lines + return_written(operator)


def _derived_form(operator: Operator, functional: Operator) -> list[str]:
    targets = [parameter.name for parameter in operator.returned_arguments]
    inputs = ", ".join(p.for_kernel for p in functional.parameters if p.holds_tensors)
    lines = []
    if operator.form == "out" and "distinct_out" in operator.options:
        lines += [f"check_distinct({target}, {{{inputs}}});" for target in targets]
    casts = operator.form == "out" and "casts_out" in operator.options
    if casts and any(parameter.name == "dtype" for parameter in functional.parameters):
        lines.append(f"if (!dtype) dtype = {targets[0]}.dtype();")
        casts = False
    is_factory = any(parameter.is_options for parameter in functional.parameters)
    if functional.kind != "primitive" or is_factory or functional.written:
        return lines + _compute_then_copy(operator, functional, casts=casts)
    run_rule, specs = _specs(functional)
    lines += _admit_dtypes(functional, _compute_then_copy(operator, functional))
    lines += [_find_device(operator), run_rule]
    if casts:
        cast_copy = _compute_then_copy(operator, functional, casts=True)
        lines += [f"if ({specs[0]}.dtype != {targets[0]}.dtype()) {{", *cast_copy, "}"]
    for target, spec in zip(targets, specs, strict=True):
        arguments = f"{target}, {spec}, on, {_write_mode(operator)}, {{{inputs}}}"
        lines.append(f"const Destination to_{target}({arguments});")
    lines.append(_launch(functional, [f"to_{target}.tensor()" for target in targets]))
    lines += [f"to_{target}.finish();" for target in targets]
    return lines + return_written(operator)


def body(operator: Operator) -> list[str]:
    if operator.functional:
        return _derived_form(operator, operator.functional)
    by_kind = {"view": _view, "composite": composite_body, "dynamic": _dynamic}
    return by_kind.get(operator.kind, _primitive)(operator)
