"""The "rushlight" back end of `torch.compile`. This file imports no PyTorch until it is called."""

import sys
from collections.abc import Callable, Sequence
from typing import Any


def backend(
    graph_module: Any,
    example_inputs: Sequence[Any],
    *,
    options: dict[str, Any] | None = None,
    mode: str | None = None,
) -> Callable[..., Any]:
    """`mode` tunes PyTorch's own compiler, and makes no difference here."""
    from ._compile import CompiledGraph

    settings = dict(options or {})
    if unknown := settings.keys() - {"freezing", "threads"}:
        raise ValueError(
            f"the rushlight back end has the options freezing and threads, not {unknown}"
        )
    return CompiledGraph(graph_module, example_inputs, **settings).__call__


def register_backend() -> None:
    """PyTorch finds the package's entry point by itself, but looks only once."""
    registry = sys.modules.get("torch._dynamo.backends.registry")
    if registry is not None and "rushlight" not in getattr(registry, "_BACKENDS", ["rushlight"]):
        registry.register_backend(backend, "rushlight")
