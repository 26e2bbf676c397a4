"""PyTorch's side of `rushlight.verify`: a run that keeps each node's value, and what matches it."""

from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind, TensorArgument
from torch.fx import GraphModule, Interpreter, Node
from torch.utils.dlpack import from_dlpack

from . import _C

# Relative to a value's largest magnitude. That of the half types is four of their rounding steps.
_TOLERANCES = {torch.float16: 2**-8, torch.complex32: 2**-8, torch.bfloat16: 2**-5}
_TOLERANCE = 2e-4
_ABSOLUTE_TOLERANCE = 1e-6
_REGIONS = ("wrap_with_set_grad_enabled", "wrap_with_autocast")


def as_tensor(value: Any) -> torch.Tensor:
    """A number becomes the 0-d tensor that carries it in and out of a model."""
    if isinstance(value, _C.Tensor):
        return from_dlpack(value.clone())
    if isinstance(value, torch.Tensor):
        return value.detach()
    return torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)


def difference(ours: Any, theirs: Any) -> str | None:
    """Says how our value departs from PyTorch's, or returns None if it matches."""
    if not isinstance(theirs, torch.Tensor | bool | int | float):
        return None
    if ours is None:
        return "Rushlight gave None"
    actual, expected = as_tensor(ours), as_tensor(theirs)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return (
            f"Rushlight gave {actual.dtype} {list(actual.shape)}, "
            f"but PyTorch {expected.dtype} {list(expected.shape)}"
        )
    if expected.is_floating_point() or expected.is_complex():
        tolerance = _TOLERANCES.get(expected.dtype, _TOLERANCE)
        wide = torch.complex128 if expected.is_complex() else torch.float64
        actual, expected = actual.to(wide), expected.to(wide)
        finite = expected[expected.isfinite()].abs()
        limit = tolerance * float(finite.max() if len(finite) else 0) + _ABSOLUTE_TOLERANCE
        wrong = ~actual.isclose(expected, rtol=0, atol=limit, equal_nan=True)
    else:
        wrong = actual != expected
    if not wrong.any():
        return None
    place = tuple(wrong.nonzero()[0].tolist())
    return (
        f"{int(wrong.sum())} of {wrong.numel()} elements; at {list(place)} Rushlight gave "
        f"{actual[place].item():.8g}, and PyTorch {expected[place].item():.8g}"
    )


def user_inputs(program: ExportedProgram) -> list[Any]:
    specs = program.graph_signature.input_specs
    return [spec.arg for spec in specs if spec.kind == InputKind.USER_INPUT]


class _Recorder(Interpreter):
    def __init__(self, module: GraphModule, values: dict[str, Any], region: str = "") -> None:
        super().__init__(module)
        self._values, self._region = values, region
        # The storages of `empty` and its kin, whose contents need not agree. They are kept alive.
        self._undefined: dict[int, Any] = {}

    def run_node(self, node: Node) -> Any:
        name = getattr(node.target, "__name__", "")
        if name in _REGIONS:
            return self._run_region(node)
        value = super().run_node(node)
        if node.op != "call_function":
            return value
        if isinstance(value, torch.Tensor):
            storage = value.untyped_storage()
            if name.removeprefix("new_").startswith("empty"):
                self._undefined[storage._cdata] = storage
            if storage._cdata not in self._undefined:
                self._values[self._region + node.name] = value.clone()
        elif isinstance(value, bool | int | float):
            self._values[self._region + node.name] = value
        return value

    def _run_region(self, node: Node) -> Any:
        def recorded(argument: Any) -> Any:
            if not isinstance(argument, GraphModule):
                return argument
            return _Recorder(argument, self._values, f"{self._region}{node.name}/").run

        arguments, keywords = self.fetch_args_kwargs_from_env(node)
        return self.call_function(node.target, tuple(map(recorded, arguments)), keywords)


class Reference:
    """Runs `program` on copies of `inputs`.

    `values` holds what each node gave, and `results` the outputs and what became of the inputs.
    """

    def __init__(self, program: ExportedProgram, inputs: dict[str, Any]) -> None:
        copies = {name: as_tensor(value).clone() for name, value in inputs.items()}
        weights = {**program.state_dict, **program.constants}

        def argument(spec: Any) -> Any:
            if spec.kind != InputKind.USER_INPUT:
                return weights[spec.target].detach()
            if isinstance(spec.arg, ConstantArgument):
                return spec.arg.value
            value = copies[spec.arg.name]
            return value if isinstance(spec.arg, TensorArgument) else value.item()

        signature = program.graph_signature
        self.values: dict[str, Any] = {}
        with torch.no_grad():
            recorder = _Recorder(program.graph_module, self.values)
            outputs = recorder.run(
                *map(argument, signature.input_specs), enable_io_processing=False
            )

        self.results: dict[str, Any] = {}
        for spec, value in zip(signature.output_specs, outputs, strict=True):
            if spec.kind == OutputKind.USER_OUTPUT:
                self.results[f"output {len(self.results)}"] = value
            elif spec.kind == OutputKind.USER_INPUT_MUTATION:
                copies[str(spec.target)] = value
        self.results |= {f"input {name!r} after the run": value for name, value in copies.items()}
