"""Exported models that can be trained."""

import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from . import _C
from ._model import Signature, Source, read_graph_module
from .ops import aten


class IncompatibleKeys(NamedTuple):
    missing_keys: list[str]
    unexpected_keys: list[str]


class ExportedModule:
    """What `load_module` returns. A call records gradients, and keeps what it writes to buffers.

    Dropout and batch norm stay in the mode that they were exported in.
    """

    def __init__(self, flat_module: _C.FlatModule, graph_module: Any) -> None:
        self._flat_module = flat_module
        self._signature = Signature(graph_module)
        self._parameters = flat_module.parameters()
        self._buffers = flat_module.buffers()

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        """Takes and returns what `forward` did. Arguments that export fixed may be left out."""
        return self._signature.call(self._flat_module, args, kwargs)

    def named_parameters(self) -> Iterator[tuple[str, _C.Tensor]]:
        """A tied parameter comes once, under its first name."""
        return iter(self._parameters.items())

    def named_buffers(self) -> Iterator[tuple[str, _C.Tensor]]:
        return iter(self._buffers.items())

    def parameters(self) -> Iterator[_C.Tensor]:
        return (tensor for _, tensor in self.named_parameters())

    def to(self, device: _C.device | str) -> "ExportedModule":
        """Moves the module itself, with its gradients, and returns it."""
        self._flat_module.to(str(device))
        return self

    def zero_grad(self) -> None:
        for parameter in self.parameters():
            parameter.grad = None

    def state_dict(self) -> dict[str, _C.Tensor]:
        """Detached tensors, which share memory with the parameters and buffers."""
        return {
            name: aten.detach.default(tensor) for name, tensor in self._flat_module.state().items()
        }

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> IncompatibleKeys:
        """Copies tensors or arrays in. A refusal lists the keys, and changes nothing."""
        return IncompatibleKeys(*self._flat_module.load_state(dict(state), strict))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `.pt2` with the present weights. It may replace the one that was loaded."""
        self._flat_module.save(path)


def load_module(path: Source, *, model_name: str = "") -> ExportedModule:
    """Loads what `torch.export.save` wrote, from a file or from bytes, for training."""
    flat_module = _C.load_flat_module(path, model_name)
    return ExportedModule(flat_module, read_graph_module(path, model_name))
