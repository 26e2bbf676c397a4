"""Turns a `*.derivatives` table into C++. docs/adding-an-operator.md describes the format."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .cpp_types import Parameter
from .headers import function_header_path
from .table import Operator, TableError

_FORMULA = re.compile(r"(\w+(?:, \w+)*): (.*)")
_VARIABLE = re.compile(r"(?<![\w.\"])(?<!::)(?<!->)[A-Za-z_]\w*\b(?!\s*\(|::)")
_FUNCTION = re.compile(r"(?<![\w.])(\w+)\(")
_MEASURES = (
    "sizes|size|strides|stride|storage_offset|dim|numel|dtype|scalar_type|device|options|defined"
    "|is_complex|is_floating_point|suggest_memory_format|new_zeros|new_ones|new_empty|new_full"
)


@dataclass
class Formula:
    targets: list[str]
    expression: str


@dataclass
class Entry:
    operator: Operator
    formulas: list[Formula] = field(default_factory=list)


@dataclass(frozen=True)
class Variable:
    """A name that a formula may use. For a tensor, `slot` says which one to save."""

    declaration: str
    slot: int | None = None
    gradient_of: int | None = None


def read_derivatives(path: Path, operators: Mapping[str, Operator]) -> list[Entry]:
    entries: list[Entry] = []
    for number, line in enumerate(path.read_text("utf-8").splitlines(), start=1):
        text = line.partition("#")[0].strip()
        if text and not line[0].isspace():
            name, _, text = text.partition(" ")
            found = [operators.get(prefix + name) for prefix in ("aten::", "rush::", "")]
            operator = next(filter(None, found), None)
            if operator is None or operator.form == "out":
                raise TableError(f"{path}:{number}: no table has a line for {name}")
            entries.append(Entry(operator))
        if formula := _FORMULA.fullmatch(text.strip()):
            targets = formula[1].split(", ")
            tensors = [p.name for p in entries[-1].operator.parameters if p.holds_tensors]
            if not set(targets) <= set(tensors):
                raise TableError(f"{path}:{number}: expected some of {tensors}, but got {targets}")
            entries[-1].formulas.append(Formula(targets, formula[2]))
        elif text and entries and entries[-1].formulas:
            entries[-1].formulas[-1].expression += f" {text}"
        elif text:
            raise TableError(f"{path}:{number}: expected 'argument: formula'")
    return entries


def _saved_tensor(name: str, slot: int, *, is_list: bool) -> Variable:
    spelling, getter = ("std::vector<Tensor>", "tensors") if is_list else ("Tensor", "tensor")
    return Variable(f"const {spelling} {name} = call.{getter}({slot}, AS_OUTLINE);", slot)


def _argument(parameter: Parameter) -> Variable:
    if parameter.holds_tensors:
        is_list = parameter.type.composite == "TensorList"
        return _saved_tensor(parameter.name, parameter.position, is_list=is_list)
    value = parameter.type.public_from_boxed.format(f"call[{parameter.position}]")
    return Variable(f"{parameter.type.composite} {parameter.name} = {value};")


def _variables(operator: Operator) -> dict[str, Variable]:
    variables = {"grads": Variable("const auto grads = call.gradients();", gradient_of=0)}
    for index, result in enumerate(operator.schema.returns):
        slot = len(operator.schema.arguments) + index
        for suffix in ("", "0") if index == 0 else (str(index),):
            name, gradient = f"result{suffix}", f"grad{suffix}"
            variables[name] = _saved_tensor(name, slot, is_list=result.type == "Tensor[]")
            declaration = f"const Tensor& {gradient} = call.gradient({index});"
            variables[gradient] = Variable(declaration, gradient_of=index)
    return variables | {parameter.name: _argument(parameter) for parameter in operator.parameters}


def _used(expression: str, operator: Operator) -> dict[str, Variable]:
    names = set(_VARIABLE.findall(expression))
    return {name: variable for name, variable in _variables(operator).items() if name in names}


def _bits(positions: list[int]) -> str:
    return hex(sum(1 << position for position in set(positions)))


def _formula(formula: Formula, operator: Operator) -> str:
    """The initialiser of an `autograd::Formula`."""
    expression = formula.expression
    read = _used(re.sub(rf"\boutline\(\w+\)|\b\w+\.({_MEASURES})\(", "", expression), operator)
    lines: list[str] = []
    values: list[int] = []
    outlines: list[int] = []
    for name, variable in _used(expression, operator).items():
        lines.append(variable.declaration.replace("AS_OUTLINE", str(name not in read).lower()))
        if variable.slot is not None:
            (values if name in read else outlines).append(variable.slot)

    position_of = {parameter.name: parameter.position for parameter in operator.parameters}
    targets = [position_of[target] for target in formula.targets]
    if "wanted" in _VARIABLE.findall(expression):
        wants = ", ".join(f"call.wants({target})" for target in targets)
        lines.append(f"const std::array<bool, {len(targets)}> wanted{{{wants}}};")
    if len(targets) == 1:
        lines.append(f"call.give({targets[0]}, {expression});")
    else:
        lines.append(f"auto found = {expression};")
        lines += [
            f"call.give({t}, std::move(std::get<{i}>(found)));" for i, t in enumerate(targets)
        ]
    body = "".join(f"    {line}\n" for line in lines)
    masks = ", ".join(map(_bits, (targets, values, outlines)))
    return f"  {{{masks}, [](autograd::BackwardCall& call) {{\n{body}  }}}},\n"


def _definitions(entry: Entry) -> tuple[str, str]:
    """The entry's formulas, and its `autograd::Derivative`."""
    operator = entry.operator
    if not entry.formulas:
        return "", f"  {{&operators::{operator.symbol}, {{}}, 0}},\n"
    formulas = "".join(_formula(formula, operator) for formula in entry.formulas)
    used = [v for f in entry.formulas for v in _used(f.expression, operator).values()]
    results = [v.gradient_of for v in used if v.gradient_of is not None] or [0]
    array = f"formulas_of_{operator.symbol}"
    return (
        f"// {operator.schema}\nconstexpr autograd::Formula {array}[] = {{\n{formulas}}};\n\n",
        f"  {{&operators::{operator.symbol}, {array}, {_bits(results)}}},\n",
    )


def table_name(path: Path) -> str:
    return f"{path.parent.name}_{path.stem}_derivatives"


def source(path: Path, entries: list[Entry], operators: Mapping[str, Operator]) -> str:
    expressions = " ".join(f.expression for entry in entries for f in entry.formulas)
    called = set(_FUNCTION.findall(expressions))
    paths = {function_header_path(op) for op in operators.values() if op.cpp_name in called}
    paths |= {f"ops/{path.parent.name}/{h.name}" for h in path.parent.glob("*gradients.h")}
    paths |= {"autograd/derivative.h", "ops/glue.h", "ops/gradient_tools.h"}
    includes = "".join(f'#include "{include}"\n' for include in sorted(paths))
    records = "".join(f"extern const Operator {entry.operator.symbol};\n" for entry in entries)
    formulas, rows = map("".join, zip(*map(_definitions, entries), strict=True))
    return (
        f"{includes}\nnamespace rush::operators {{\n{records}}}\n\n"
        f"namespace rush::gradients {{\nnamespace {{\n\n{formulas}"
        f"constexpr autograd::Derivative kTable[] = {{\n{rows}}};\n\n}}\n\n"
        f"ArrayRef<autograd::Derivative> {table_name(path)}() {{ return kTable; }}\n\n}}\n"
    )


def registry(paths: list[Path]) -> str:
    names = list(map(table_name, paths))
    declarations = "".join(f"ArrayRef<autograd::Derivative> {name}();\n" for name in names)
    calls = "".join(f"    gradients::{name}(),\n" for name in names)
    return (
        f'#include "autograd/derivative.h"\n\nnamespace rush {{\n\n'
        f"namespace gradients {{\n{declarations}}}\n\n"
        "std::vector<ArrayRef<autograd::Derivative>> autograd::all_derivatives() {\n"
        f"  return {{\n{calls}  }};\n}}\n\n}}\n"
    )


def all_sources(root: Path, operators: Mapping[str, Operator]) -> dict[str, str]:
    paths = sorted(root.glob("src/ops/**/*.derivatives"))
    files = {"src/all_derivatives.cpp": registry(paths)}
    seen: dict[str, Path] = {}
    for path in paths:
        entries = read_derivatives(path, operators)
        for name in (entry.operator.schema.full_name for entry in entries):
            if name in seen:
                raise TableError(f"{name} has derivatives in both {seen[name]} and {path}")
            seen[name] = path
        files[f"src/{table_name(path)}.cpp"] = source(path, entries, operators)
    return files
