"""Runs a graph that `torch.compile` captured, by exporting it and loading the result."""

import contextlib
import functools
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.export import Dim, ExportedProgram
from torch.fx import GraphModule, Node
from torch.utils.dlpack import from_dlpack

from . import _C
from ._model import Model, load_model


@dataclass(frozen=True)
class _Number:
    """A size of the graph's argument at `position`; with no `dim`, that argument itself."""

    position: int
    dim: int | None = None

    def read(self, arguments: Any) -> Any:
        argument = arguments[self.position]
        return argument if self.dim is None else argument.shape[self.dim]


@dataclass(frozen=True)
class _NodeByNode:
    """Runs the graph as it was exported. Optimising it assumes that no written input is shared."""

    archive: bytes

    def run(self, inputs: list[Any], /) -> list[Any]:
        return _C.trace_nodes(self.archive, inputs, lambda *_: None)


@dataclass(frozen=True)
class _Variant:
    """One export of the graph, which serves while each number is within its range."""

    model: Model
    ranges: dict[_Number, tuple[Any, Any]]
    written: list[int]
    # Only if the graph writes to an argument.
    unoptimised: _NodeByNode | None

    def serves(self, arguments: Sequence[Any]) -> bool:
        return all(low <= n.read(arguments) <= high for n, (low, high) in self.ranges.items())


def _placeholders(module: GraphModule) -> list[Node]:
    return list(module.graph.find_nodes(op="placeholder"))


def _enter_autocast(*settings: Any) -> Any:
    region: Any = torch.autocast(*settings)
    region.__enter__()
    return region


def _exit_autocast(region: Any) -> None:
    region.__exit__(None, None, None)


def _use_plain_autocast(module: GraphModule) -> None:
    """Export records Dynamo's own calls without turning autocast on, and so with wrong dtypes."""
    replacements = {each.__name__: each for each in (_enter_autocast, _exit_autocast)}
    for part in (each for each in module.modules() if isinstance(each, GraphModule)):
        for node in part.graph.nodes:
            node.target = replacements.get(getattr(node.target, "__name__", ""), node.target)
        part.recompile()


def _sizes_among(examples: Sequence[Any]) -> dict[int, _Number]:
    """Finds the arguments that only repeat a tensor's size, which export must see as that size."""
    sizes = {
        str(size): _Number(position, dim)
        for position, example in enumerate(examples)
        if isinstance(example, torch.Tensor)
        for dim, size in enumerate(example.shape)
    }
    return {
        position: sizes[str(example)]
        for position, example in enumerate(examples)
        if isinstance(example, torch.SymInt) and str(example) in sizes
    }


def _dynamic_shape(example: Any) -> Any:
    if isinstance(example, torch.Tensor):
        return [Dim.AUTO if isinstance(n, torch.SymInt) else Dim.STATIC for n in example.shape]
    return Dim.AUTO if isinstance(example, torch.SymInt) else None


def _written_placeholders(program: ExportedProgram) -> set[str]:
    def storages(node: Node) -> set[int]:
        value = node.meta.get("val")
        return {value.untyped_storage()._cdata} if isinstance(value, torch.Tensor) else set()

    written: set[int] = set()
    modules = [each for each in program.graph_module.modules() if isinstance(each, GraphModule)]
    for node in (node for module in modules for node in module.graph.nodes):
        arguments = getattr(getattr(node.target, "_schema", None), "arguments", ())
        for index, argument in enumerate(arguments):
            if argument.is_write:
                given = (
                    node.args[index] if index < len(node.args) else node.kwargs.get(argument.name)
                )
                torch.fx.map_arg(given, lambda target: written.update(storages(target)))
    return {node.name for node in _placeholders(program.graph_module) if storages(node) & written}


def _range_of(program: ExportedProgram, exported: Any, given: int) -> tuple[Any, Any]:
    """A number that export fixed has only the given value."""
    if not isinstance(exported, torch.SymInt) or exported.node.expr.is_number:
        return given, given
    bounds = program.range_constraints.get(exported.node.expr)
    if bounds is None:
        return given, given
    return min(float(bounds.lower), given), float(bounds.upper)


class _Exportable(torch.nn.Module):
    """Takes the arguments that vary from call to call, and supplies the others."""

    def __init__(self, graph: "CompiledGraph", arguments: Sequence[Any]) -> None:
        super().__init__()
        self.body = graph.module
        self.count, self.passed, self.sizes = len(arguments), graph.passed, graph.sizes
        # Export records an autocast region only if it begins inside the module.
        self.autocast: Any = contextlib.nullcontext
        if torch.is_autocast_enabled("cpu"):
            self.autocast = functools.partial(
                torch.autocast, "cpu", torch.get_autocast_dtype("cpu")
            )
        self.frozen = torch.nn.ParameterDict({str(i): arguments[i] for i in graph.frozen})

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        known = dict(zip(self.passed, inputs, strict=True))
        known |= {int(position): parameter for position, parameter in self.frozen.items()}
        known |= {position: size.read(known) for position, size in self.sizes.items()}
        with self.autocast():
            return tuple(self.body(*(known.get(position) for position in range(self.count))))


class _WithoutBackward(torch.autograd.Function):
    """Lets the forward pass run with gradients on, and fails only if they are asked for."""

    @staticmethod
    def forward(context: Any, run: Callable[[], Any], needs: list[bool], *sources: Any) -> Any:
        results = run()
        pairs = zip(results, needs, strict=True)
        context.mark_non_differentiable(
            *(r for r, need in pairs if torch.is_tensor(r) and not need)
        )
        return results

    @staticmethod
    def backward(context: Any, *gradients: Any) -> Any:
        raise NotImplementedError(
            'torch.compile(backend="rushlight") is for inference, and computes no gradients. '
            "Train with another back end."
        )


def _span_of(tensor: torch.Tensor) -> range:
    """Views that came out of an earlier graph have storages of their own over one memory."""
    storage = tensor.untyped_storage()
    return range(storage.data_ptr(), storage.data_ptr() + storage.nbytes())


def _to_rushlight(argument: Any) -> Any:
    if not isinstance(argument, torch.Tensor):
        return argument
    return _C.from_dlpack(argument.detach().resolve_conj())


def _to_torch(result: Any, example: Any) -> Any:
    if result is None:
        return None
    if not isinstance(example, torch.Tensor):
        return result.item() if isinstance(result, _C.Tensor) else result
    return from_dlpack(result.resolve_conj().resolve_neg())


class CompiledGraph:
    """Dynamo passes parameters, buffers and symbolic sizes as arguments, and guards them all."""

    def __init__(
        self, module: GraphModule, inputs: Sequence[Any], freezing: bool = False, threads: int = 0
    ) -> None:
        _use_plain_autocast(module)
        self.module, self._threads = module, threads
        nodes = _placeholders(module)
        examples = [n.meta.get("example_value", x) for n, x in zip(nodes, inputs, strict=True)]
        self.frozen = [
            position
            for position, value in enumerate(inputs)
            if freezing and isinstance(value, torch.nn.Parameter) and not value.is_inference()
        ]
        self.sizes = _sizes_among(examples)
        self.passed = [
            position
            for position, node in enumerate(nodes)
            if (node.users or isinstance(examples[position], torch.Tensor))
            and position not in (*self.frozen, *self.sizes)
        ]
        self._dynamic_shapes = tuple(_dynamic_shape(examples[i]) for i in self.passed)
        returned: Any = module.graph.output_node().args[0]
        self._results = [
            result.meta.get("example_value") if isinstance(result, Node) else result
            for result in returned
        ]
        # By the frozen parameters' identities: those, their state, and the exports made of them.
        self._variants: dict[tuple[int, ...], tuple[list[Any], list[Any], list[_Variant]]] = {}

    def __call__(self, *arguments: Any) -> tuple[Any, ...]:
        needs = [getattr(result, "requires_grad", False) for result in self._results]
        if not (torch.is_grad_enabled() and any(needs)):
            return self._run(arguments)
        sources = [each for each in arguments if getattr(each, "requires_grad", False)]
        return _WithoutBackward.apply(lambda: self._run(arguments), needs, *sources)

    def _run(self, arguments: Sequence[Any]) -> tuple[Any, ...]:
        variant = self._variant_for(arguments)
        inputs = tuple(_to_rushlight(arguments[i]) for i in self.passed)
        if variant.unoptimised and self._shares_memory(arguments, variant.written):
            results = variant.model._signature.call(variant.unoptimised, inputs, {})
        else:
            results = variant.model(*inputs)
        for position in variant.written:
            torch.autograd.graph.increment_version(arguments[position])
        return tuple(map(_to_torch, results, self._results))

    def _shares_memory(self, arguments: Sequence[Any], written: list[int]) -> bool:
        """After a graph break, a tensor and its views arrive as separate arguments."""
        spans = {i: _span_of(arguments[i]) for i in self.passed if torch.is_tensor(arguments[i])}
        return any(
            other != position
            and span.start < spans[position].stop
            and spans[position].start < span.stop
            for position in written
            for other, span in spans.items()
        )

    def _variant_for(self, arguments: Sequence[Any]) -> _Variant:
        parameters = [arguments[position] for position in self.frozen]
        key = tuple(map(id, parameters))
        state = [(parameter.data_ptr(), parameter._version) for parameter in parameters]
        if key not in self._variants or self._variants[key][1] != state:
            self._variants[key] = parameters, state, []
        variants = self._variants[key][2]
        variant = next((each for each in variants if each.serves(arguments)), None)
        if variant is None:
            variants.append(variant := self._export(arguments))
        return variant

    def _export(self, arguments: Sequence[Any]) -> _Variant:
        inputs = [arguments[position] for position in self.passed]
        module = _Exportable(self, arguments)
        with torch.no_grad(), torch.autocast("cpu", enabled=False):
            program = torch.export.export(
                module,
                tuple(each.detach() if torch.is_tensor(each) else each for each in inputs),
                dynamic_shapes=(self._dynamic_shapes,) if inputs else None,
                strict=False,
            )
        written = _written_placeholders(program)
        if written & program.graph_signature.inputs_to_parameters.keys():
            raise RuntimeError("the graph writes to a parameter. Turn the option freezing off.")
        placeholders = _placeholders(program.graph_module)
        nodes = dict(zip(self.passed, placeholders[len(placeholders) - len(inputs) :], strict=True))
        ranges = self._ranges(
            program, {i: node.meta["val"] for i, node in nodes.items()}, arguments
        )

        archive = io.BytesIO()
        program.example_inputs = None
        torch.export.save(program, archive)
        model = load_model(archive.getvalue(), threads=self._threads)
        positions = [i for i, node in nodes.items() if node.name in written]
        unoptimised = _NodeByNode(archive.getvalue()) if positions else None
        return _Variant(model, ranges, positions, unoptimised)

    def _ranges(
        self, program: ExportedProgram, exported: dict[int, Any], arguments: Sequence[Any]
    ) -> dict[_Number, tuple[Any, Any]]:
        numbers = []
        for position, shape in zip(self.passed, self._dynamic_shapes, strict=True):
            if isinstance(shape, list):
                numbers += [_Number(position, dim) for dim, n in enumerate(shape) if n is Dim.AUTO]
            elif shape:
                numbers.append(_Number(position))
        return {n: _range_of(program, n.read(exported), n.read(arguments)) for n in numbers}
