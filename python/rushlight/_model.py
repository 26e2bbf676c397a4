"""Exported models, called as the module that was exported."""

import copy
import io
import json
import os
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from . import _C
from ._nesting import Nest
from .ops import aten

# An archive's path, or its bytes.
Source = str | os.PathLike[str] | bytes

# In place of a constant: an input that the caller chooses.
_FREE = object()
_NUMBER_DTYPES = {bool: _C.dtype.bool, int: _C.dtype.int64, float: _C.dtype.float64}


@dataclass(frozen=True)
class _Parameter:
    """An argument of `forward`, with the value that export fixed for each leaf, or `_FREE`."""

    name: str
    nest: Nest
    constants: list[Any]

    @property
    def is_constant(self) -> bool:
        return not any(constant is _FREE for constant in self.constants)

    def inputs_in(self, argument: Any) -> list[Any]:
        inputs = []
        leaves = self.nest.flatten(argument, self.name)
        for (path, leaf), constant in zip(leaves, self.constants, strict=True):
            if constant is _FREE:
                inputs.append(_as_input(path, leaf))
            elif not _is_same_constant(leaf, constant):
                raise ValueError(
                    f"{path} was fixed as {constant!r} at export, but got {leaf!r}. "
                    "Export the model again with that value."
                )
        return inputs


def _is_same_constant(given: Any, constant: Any) -> bool:
    if hasattr(given, "__dlpack__"):
        return False
    return bool(given == constant or (given != given and constant != constant))


def _as_input(path: str, leaf: Any) -> Any:
    if hasattr(leaf, "__dlpack__"):
        return leaf
    number = leaf.item() if hasattr(leaf, "item") else leaf
    if type(number) not in _NUMBER_DTYPES:
        raise TypeError(f"{path} must be a tensor, an array or a number, not {type(leaf).__name__}")
    return aten.scalar_tensor.default(number, dtype=_NUMBER_DTYPES[type(number)])


def _constant_of(graph_input: dict[str, Any]) -> Any:
    ((kind, literal),) = graph_input.items()
    if kind in ("as_bool", "as_int", "as_string"):
        return literal
    if kind == "as_float":
        return float(literal)  # The archive writes "Infinity" and "NaN" as strings.
    return None if kind == "as_none" else _FREE


def read_graph_module(source: Source, model_name: str) -> Any:
    with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
        names = [name for name in archive.namelist() if name.endswith(".json")]
        programs = [name for name in names if "/models/" in f"/{name}"]
        programs = programs or [n for n in names if n.endswith("serialized_exported_program.json")]
        wanted = f"/models/{model_name or 'model'}.json"
        name = min(programs, key=lambda name: not f"/{name}".endswith(wanted))
        return json.loads(archive.read(name))["graph_module"]


def _read_parameters(module: Any, call: Any, named_tuples: Any) -> list[_Parameter]:
    positional, keyword = Nest.parse(call["in_spec"], named_tuples).children
    known = call.get("forward_arg_names") or []
    names = [known[i] if i < len(known) else f"args_{i}" for i in range(len(positional.children))]
    inputs = zip(module["signature"]["input_specs"], module["graph"]["inputs"], strict=True)
    constants = (
        _constant_of(value)
        for spec, value in inputs
        if spec.keys() & {"user_input", "constant_input"}
    )
    return [
        _Parameter(name, nest, [next(constants) for _ in range(nest.count_leaves())])
        for name, nest in zip(
            [*names, *(keyword.keys or ())], positional.children + keyword.children, strict=True
        )
    ]


class _Runner(Protocol):
    def run(self, inputs: list[Any], /) -> list[Any]: ...


class Signature:
    """Passes `forward`'s arguments to a graph with flat inputs, and nests its outputs."""

    def __init__(self, graph_module: Any) -> None:
        call = graph_module["module_call_graph"][0]["signature"]
        named_tuples = graph_module.get("treespec_namedtuple_fields") or {}
        self._parameters = _read_parameters(graph_module, call, named_tuples)
        self._results = Nest.parse(call["out_spec"], named_tuples)

    def call(self, runner: _Runner, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arguments = self._bind(args, kwargs)
        inputs = [
            leaf
            for parameter in self._parameters
            if parameter.name in arguments
            for leaf in parameter.inputs_in(arguments[parameter.name])
        ]
        return self._results.fill(iter(runner.run(inputs)))

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        names = [parameter.name for parameter in self._parameters]
        needed = [parameter.name for parameter in self._parameters if not parameter.is_constant]
        usage = f"the model takes ({', '.join(names)})"
        if unknown := [name for name in kwargs if name not in names]:
            raise TypeError(f"there is no argument {unknown[0]!r}: {usage}")
        if len(args) > len(names):
            raise TypeError(f"got {len(args)} arguments, but {usage}")
        # Positions count the constants too, unless just the needed arguments are given.
        unnamed = [name for name in needed if name not in kwargs]
        arguments = dict(zip(needed if len(args) == len(unnamed) else names, args, strict=False))
        if twice := [name for name in kwargs if name in arguments]:
            raise TypeError(f"argument {twice[0]!r} is given twice: {usage}")
        arguments |= kwargs
        if missing := [name for name in needed if name not in arguments]:
            raise TypeError(f"argument {missing[0]!r} is missing: {usage}")
        return arguments


class WeightInfo(NamedTuple):
    """A tensor that an archive brings with its model."""

    name: str
    role: str  # "parameter", "buffer" or "constant"
    dtype: _C.dtype
    shape: tuple[int, ...]
    in_state_dict: bool


class Model:
    """What `load_model` returns. Any number of threads may call it at once.

    Each call starts from the exported buffers; a `Session` keeps what calls write to them.
    """

    def __init__(self, flat_model: _C.FlatModel, graph_module: Any) -> None:
        self._flat_model = flat_model
        self._signature = Signature(graph_module)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Takes and returns what `forward` did. Arguments that export fixed may be left out."""
        return self._signature.call(self._flat_model, args, kwargs)

    def weights(self) -> list[WeightInfo]:
        """The parameters, buffers and constants."""
        return [WeightInfo(*each) for each in self._flat_model.weights()]

    def weight(self, name: str, *, inactive: bool = False) -> _C.Tensor:
        """A copy of one, on the CPU. One that is folded, packed or unused needs `keep_weights`."""
        return self._flat_model.weight(name, inactive)

    def update_weights(
        self,
        weights: Mapping[str, Any] | Iterable[tuple[str, Any]],
        *,
        inactive: bool = False,
        borrow: bool = False,
        require_all: bool = False,
    ) -> None:
        """Replaces weights, as from a state dict, while other threads go on calling the model.

        `inactive` prepares them for `swap_weights`. `borrow` uses the tensors where they are, so
        do not write to them. `require_all` refuses an update that lacks part of the state dict.
        """
        pairs = list(weights.items() if isinstance(weights, Mapping) else weights)
        tensors = [each.detach() if hasattr(each, "detach") else each for _, each in pairs]
        names = [name for name, _ in pairs]
        self._flat_model.update_weights(names, tensors, inactive, borrow, require_all)

    def swap_weights(self) -> None:
        """Makes the inactive set of weights the active one, and the reverse."""
        self._flat_model.swap_weights()

    def free_inactive_weights(self) -> None:
        """Returns once no call uses them."""
        self._flat_model.free_inactive_weights()


class Session:
    """Keeps what a model writes to its own buffers, such as a KV cache, from call to call.

    It shares the model's weights. Different sessions run at once; calls on one take turns.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._flat_session = _C.FlatSession(model._flat_model)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """As a call of the model, but it updates this session's state in place."""
        return self._model._signature.call(self._flat_session, args, kwargs)

    run = __call__

    def reset(self) -> None:
        """Returns to the state that the model's active weights have."""
        self._flat_session.reset()

    def clone(self) -> "Session":
        """A session that goes on from a copy of this one's state."""
        other = copy.copy(self)
        other._flat_session = self._flat_session.clone()
        return other

    @property
    def state_names(self) -> list[str]:
        """The buffers and constants that the model writes to, named as in its state dict."""
        return self._flat_session.state_names()

    def state(self, name: str) -> _C.Tensor:
        """A copy of one of `state_names`."""
        return self._flat_session.state(name)

    def set_state(self, name: str, value: Any) -> None:
        """Copies a tensor or array of the same dtype and shape into one of `state_names`."""
        self._flat_session.set_state(name, value)


def load_model(
    path: Source,
    *,
    device: str | _C.device = "cpu",
    threads: int = 0,
    precision: str | None = None,
    model_name: str = "",
    allow_cpu_fallback: bool = False,
    keep_weights: bool = False,
) -> Model:
    """Loads what `torch.export.save` wrote, from a file or from bytes.

    `threads` bounds one run; 0 is all that we may use. `model_name` chooses among several models.
    `precision` is "fp32", "bf16", "fp16", "int8" or "int4"; by default it is as exported.
    `allow_cpu_fallback` lets the steps that a Vulkan device has no kernel for run on the CPU.
    `keep_weights` lets any weight be read, and updated without the others.
    """
    flat_model = _C.load_flat_model(
        path, str(device), threads, model_name, precision, allow_cpu_fallback, keep_weights
    )
    return Model(flat_model, read_graph_module(path, model_name))


def list_models(path: Source) -> list[str]:
    """The sorted names of the models in an archive. `torch.export.save` writes one, "model"."""
    return _C.list_models(path)
