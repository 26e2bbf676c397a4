"""Makes the kernel that records the calls of a custom operator."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _C
from .autograd.function import Function


def _flatten(values: Sequence[Any], model: Sequence[Any]) -> tuple[Any, ...]:
    """Spreads each value whose counterpart in `model` is a list, for which None may stand."""
    if len(values) != len(model):
        raise RuntimeError(f"backward must return {len(model)} gradients, but gave {len(values)}")
    flat: list[Any] = []
    for value, like in zip(values, model, strict=True):
        if not isinstance(like, list):
            flat.append(value)
        elif value is None or (isinstance(value, list | tuple) and len(value) == len(like)):
            flat += [None] * len(like) if value is None else value
        else:
            raise RuntimeError(
                f"backward must return a list of gradients for a list of {len(like)}"
            )
    return tuple(flat)


def _group(flat: Iterable[Any], model: Sequence[Any]) -> tuple[Any, ...]:
    items = iter(flat)
    return tuple([next(items) for _ in e] if isinstance(e, list) else next(items) for e in model)


def _blank(values: Sequence[Any]) -> list[Any]:
    """The same lists without their tensors, which the graph must not keep."""
    return [[None] * len(each) if isinstance(each, list) else None for each in values]


@dataclass
class _Call:
    keywords: dict[str, Any]
    inputs: list[Any]
    outputs: Sequence[Any] = ()


def autograd_kernel(
    operator: _C.Function, backward: Callable[..., Any], setup_context: Callable[..., Any] | None
) -> Callable[..., Any]:
    class Recorded(Function):
        @staticmethod
        def forward(ctx: Any, call: _Call, *flat: Any) -> Any:
            inputs = _group(flat, call.inputs)
            output = operator(*inputs, **call.keywords)
            outputs = output if isinstance(output, tuple) else (output,)
            call.outputs = _blank(outputs)
            ctx._call = call
            ctx.needs_input_grad = _group(ctx.needs_input_grad[1:], call.inputs)
            if setup_context is not None:
                more = {"keyword_only_inputs": call.keywords} if call.keywords else {}
                setup_context(ctx=ctx, inputs=inputs, output=output, **more)
            return _flatten(outputs, outputs)

        @staticmethod
        def backward(ctx: Any, *flat: Any) -> Any:
            found = backward(ctx, *_group(flat, ctx._call.outputs))
            return None, *_flatten(
                found if isinstance(found, tuple) else (found,), ctx._call.inputs
            )

    Recorded.__name__ = operator.__qualname__.removesuffix(".default")

    def kernel(*args: Any, **kwargs: Any) -> Any:
        if any(isinstance(each, _C.Tensor) and each.requires_grad for each in kwargs.values()):
            raise NotImplementedError("a keyword-only tensor cannot have a gradient. Detach it.")
        call = _Call(kwargs, _blank(args))
        flat = Recorded.apply(call, *_flatten(args, args))
        outputs = _group(flat, call.outputs)
        return outputs[0] if len(outputs) == 1 else outputs

    return kernel
