"""The source file of a table: each operator's function, method, boxed entry and record."""

from .bodies import body, composite_body, handwritten_declarations, return_written
from .cpp_types import declare, result_type, unboxed_result
from .headers import (
    function_header_path,
    kernel_outputs,
    kernel_parameters,
    kernel_signature,
    method_parameters,
    slot_type,
)
from .table import TRAITS, Operator


def _function(head: str, lines: list[str], tail: str = "") -> str:
    return "\n".join([f"{head} {{", *(f"  {line}" for line in lines), f"}}{tail}\n"])


def _names(operator: Operator) -> str:
    return ", ".join(parameter.name for parameter in operator.parameters)


def _record_name(operator: Operator) -> str:
    return f"operators::{operator.symbol}"


def _is_launched(operator: Operator) -> bool:
    return operator.has_kernel and operator.kind != "dynamic"


def _is_fused(operator: Operator) -> bool:
    return operator.has_kernel and operator.kind == "fused"


def _launcher(operator: Operator) -> str:
    outputs = kernel_outputs(operator)
    everything = ", ".join(filter(None, [_names(operator), *outputs]))
    boxed = f"{_record_name(operator)}, on, {{{_names(operator)}}}, {{{', '.join(outputs)}}}"
    launch = "launch_across_devices" if "mixed_devices" in operator.options else "launch_off_cpu"
    return _function(
        f"static void launch_{operator.symbol}(Device on, {kernel_parameters(operator)})",
        [
            f"if (!on.is_cpu()) return glue::{launch}({boxed});",
            f"kernels::{operator.symbol}.get(kCPU)({everything});",
        ],
    )


def _boxed_kernel(operator: Operator) -> str:
    arguments = [
        parameter.type.kernel_from_boxed.format(f"arguments[{parameter.position}]")
        for parameter in operator.parameters
    ]
    arguments += [f"outputs[{i}]" for i in range(len(kernel_outputs(operator)))]
    return _function(
        f"static void boxed_kernel_{operator.symbol}(AnyKernelSlot::Function kernel, "
        "const IValue* arguments, [[maybe_unused]] const TensorBase* outputs)",
        [
            f"using Kernel = {kernel_signature(operator)};",
            f"reinterpret_cast<Kernel*>(kernel)({', '.join(arguments)});",
        ],
    )


def _runner(operator: Operator, name: str, lines: list[str]) -> str:
    parameters = declare(operator.parameters, "public")
    return _function(
        f"static {result_type(operator.schema)} {name}_{operator.symbol}({parameters}) try",
        lines,
        f" catch (...) {{\n  glue::rethrow_from({_record_name(operator)});\n}}",
    )


def _boxed_runner(operator: Operator, name: str) -> str:
    arguments = ", ".join(
        parameter.type.public_from_boxed.format(f"arguments[{parameter.position}]")
        for parameter in operator.parameters
    )
    call = f"{name}_{operator.symbol}({arguments})"
    returns = operator.schema.returns
    return _function(
        f"[[gnu::cold]] static Stack boxed_{name}_{operator.symbol}(const Operator&, "
        "[[maybe_unused]] const IValue* arguments)",
        [f"return glue::box({{{call}}});"] if returns else [f"{call};", "return {};"],
    )


def _public_function(operator: Operator) -> str:
    layers = [f"glue::layers_of({p.for_kernel})" for p in operator.parameters if p.holds_tensors]
    is_direct = f"active_layers({' | '.join(layers) or 0}) == 0"
    returns = operator.schema.returns
    results = [unboxed_result(result, f"call[{i}]") for i, result in enumerate(returns)]
    before = []
    if any(parameter.is_options for parameter in operator.parameters):
        is_direct += " && glue::is_plain(options)"
        results = ["glue::finish_factory(call[0], options)"]
        if any(parameter.name == "memory_format" for parameter in operator.parameters):
            before = ["if (!memory_format) memory_format = options.memory_format_opt();"]
    finish = [f"return {{{', '.join(results)}}};"] if returns else []
    parameters = declare(operator.cpp_parameters, "public")
    return _function(
        f"{result_type(operator.schema)} {operator.cpp_name}({parameters})",
        [
            f"if ({is_direct}) [[likely]] {{",
            f"  return run_{operator.symbol}({_names(operator)});",
            "}",
            *before,
            f"const glue::InterceptedCall call({_record_name(operator)}, {{{_names(operator)}}});",
            *(return_written(operator) if operator.only_writes else finish),
        ],
    )


def _method(operator: Operator) -> str:
    parameters = declare(method_parameters(operator), "public")
    arguments = ", ".join("*this" if p.name == "self" else p.name for p in operator.parameters)
    return _function(
        f"{result_type(operator.schema)} Tensor::{operator.cpp_name}({parameters}) const",
        [f"return rush::{operator.cpp_name}({arguments});"],
    )


def _record(operator: Operator) -> str:
    names = [trait for trait in TRAITS if trait in operator.options]
    names += ["reads_elements"] if operator.reads_elements else []
    traits = ", ".join(f".{name} = true" for name in names)
    fields = [
        f'.declaration = R"schema({operator.schema})schema",',
        f".traits = {{{traits}}},",
        f".run = boxed_run_{operator.symbol},",
    ]
    if _is_launched(operator):
        fields.append(f".kernels = &kernels::{operator.symbol},")
        fields.append(f".run_kernel = boxed_kernel_{operator.symbol},")
    if operator.functional and operator.form == "inplace":
        fields.append(f".functional = &{_record_name(operator.functional)},")
    if _is_fused(operator):
        fields.append(f".run_composite = boxed_compose_{operator.symbol},")
    return _function(f"constinit const Operator {_record_name(operator)}", fields, ";")


def _definitions(operator: Operator) -> str:
    parts = [f"// {operator.schema}"]
    if not operator.functional:
        parts += handwritten_declarations(operator)
    if operator.has_kernel:
        parts.append(f"namespace kernels {{ constinit {slot_type(operator)} {operator.symbol}; }}")
    if _is_launched(operator):
        parts += [_launcher(operator), _boxed_kernel(operator)]
    if _is_fused(operator):
        parts.append(_runner(operator, "compose", composite_body(operator)))
        parts.append(_boxed_runner(operator, "compose"))
    parts += [_runner(operator, "run", body(operator)), _boxed_runner(operator, "run")]
    parts += [_record(operator), _public_function(operator)]
    if operator.is_method:
        parts.append(_method(operator))
    return "\n".join(parts)


def _declare_records(operators: list[Operator]) -> str:
    records = "".join(f"extern const Operator {operator.symbol};\n" for operator in operators)
    return f"namespace operators {{\n{records}}}\n"


def source(table: list[Operator]) -> str:
    paths = sorted({function_header_path(operator) for operator in table} | {"ops/glue.h"})
    if any(operator.has_kernel for operator in table):
        paths.append("ops/device_launch.h")
    if any("distinct_out" in operator.options for operator in table):
        paths.append("ops/distinct_out.h")
    includes = "".join(f'#include "{path}"\n' for path in paths)
    definitions = "\n".join(map(_definitions, table))
    return f"{includes}\nnamespace rush {{\n\n{_declare_records(table)}\n{definitions}\n}}\n"


def registry(ordered: list[Operator]) -> str:
    entries = "".join(f"    &{_record_name(operator)},\n" for operator in ordered)
    return (
        f'#include "dispatch/operator.h"\n\nnamespace rush {{\n\n{_declare_records(ordered)}\n'
        f"static const std::array<const Operator*, {len(ordered)}> kOperators{{\n{entries}}};\n\n"
        "ArrayRef<const Operator*> all_operators() { return kOperators; }\n\n}\n"
    )
