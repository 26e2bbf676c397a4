"""Checks derivatives against finite differences."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .. import _C
from ..ops import aten
from ._passes import grad

__all__ = ["GradcheckError", "gradcheck", "gradgradcheck"]

_DOUBLE = _C.dtype.float64


class GradcheckError(RuntimeError):
    """A derivative differs from finite differences."""


def _is_inexact(value: Any) -> bool:
    return isinstance(value, _C.Tensor) and (value.is_floating_point() or value.is_complex())


def _as_tuple(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _to_vector(tensor: _C.Tensor) -> _C.Tensor:
    """A copy as float64, with two elements for a complex one."""
    tensor = tensor.detach().clone()
    return (aten.view_as_real(tensor) if tensor.is_complex() else tensor).reshape(-1).double()


def _from_vector(vector: _C.Tensor, like: _C.Tensor) -> _C.Tensor:
    if like.is_complex():
        vector = aten.complex(*vector.reshape(-1, 2).unbind(1))
    return vector.reshape(like.shape).to(like.dtype)


@dataclass
class _Check:
    """Compares the Jacobian from backward passes with that from central differences.

    Both are taken between some directions of a result and some of an input: every axis, or in the
    fast mode one random direction each.
    """

    eps: float
    atol: float
    rtol: float
    fast_mode: bool

    def __post_init__(self) -> None:
        self._generator = _C.Generator().manual_seed(0)

    def random_like(self, tensor: _C.Tensor) -> _C.Tensor:
        count = tensor.numel() * (2 if tensor.is_complex() else 1)
        vector = aten.rand([count], generator=self._generator, dtype=_DOUBLE)
        return _from_vector(vector.mul(2).sub(1), tensor)

    def _directions(self, tensor: _C.Tensor) -> _C.Tensor:
        if self.fast_mode:
            return _to_vector(self.random_like(tensor))[None]
        return aten.eye(len(_to_vector(tensor)), dtype=_DOUBLE)

    def _differences(
        self, call: Callable[[], list[_C.Tensor]], source: _C.Tensor, direction: _C.Tensor
    ) -> list[_C.Tensor]:
        # The input itself moves, as the function may also reach it by another way.
        first, step = source.detach().clone(), _from_vector(direction.mul(self.eps), source)
        sides = []
        try:
            for moved in first + step, first - step:
                source.data.copy_(moved)
                sides.append([_to_vector(result) for result in call()])
        finally:
            source.data.copy_(first)
        # A result that stays infinite does not move.
        pairs = zip(*sides, strict=True)
        return [(a - b).masked_fill(a == b, 0) / (2 * self.eps) for a, b in pairs]

    def _rows(
        self, result: _C.Tensor, directions: _C.Tensor, sources: list[_C.Tensor]
    ) -> list[_C.Tensor]:
        """For each source, its gradient for each direction of the result."""
        rows = [
            grad(result, sources, _from_vector(each, result), True, materialize_grads=True)
            if result.requires_grad
            else [aten.zeros_like(source) for source in sources]
            for each in directions
        ]
        return [aten.stack(list(map(_to_vector, column))) for column in zip(*rows, strict=True)]

    def run(self, function: Callable[..., Any], inputs: tuple[Any, ...], every: bool) -> None:
        """A result that requires no gradient is passed over, unless `every` or all are such."""
        sources = {
            index: each
            for index, each in enumerate(inputs)
            if isinstance(each, _C.Tensor) and each.requires_grad and each.numel() > 0
        }
        outputs = _as_tuple(function(*inputs))
        results = {i: each for i, each in enumerate(outputs) if _is_inexact(each) and each.numel()}
        if not every and any(each.requires_grad for each in results.values()):
            results = {index: each for index, each in results.items() if each.requires_grad}
        if not sources or not results:
            return

        def call() -> list[_C.Tensor]:
            outputs = _as_tuple(function(*inputs))
            return [outputs[index] for index in results]

        seeds = [self._directions(result) for result in results.values()]
        gradients = [
            self._rows(result, directions, list(sources.values()))
            for result, directions in zip(results.values(), seeds, strict=True)
        ]
        for place, (input_index, source) in enumerate(sources.items()):
            steps = self._directions(source)
            moves = zip(*(self._differences(call, source, step) for step in steps), strict=True)
            for index, seed, rows, moved in zip(results, seeds, gradients, moves, strict=True):
                analytical, numerical = rows[place], aten.stack(moved, 1)
                if self.fast_mode:
                    # `atol` is meant for directions of length 1, as the axes are.
                    lengths = seed.norm() * steps.norm()
                    analytical, numerical = (
                        analytical @ steps.T / lengths,
                        seed @ numerical / lengths,
                    )
                self._compare(analytical, numerical, f"result {index} by input {input_index}")

    def _compare(self, analytical: _C.Tensor, numerical: _C.Tensor, what: str) -> None:
        wrong = ~aten.isclose(analytical, numerical, self.rtol, self.atol)
        if wrong.any():
            at = tuple(wrong.nonzero()[0].tolist())
            where = "in a random direction" if self.fast_mode else f"at {list(at)} of the Jacobian"
            raise GradcheckError(
                f"the derivative of {what} is {analytical[at].item()} {where}, but finite "
                f"differences give {numerical[at].item()}"
            )


def _checked_inputs(inputs: Any) -> tuple[Any, ...]:
    sources = [each for each in _as_tuple(inputs) if _is_inexact(each) and each.requires_grad]
    if not sources:
        raise ValueError("no input requires gradients, so there is nothing to check")
    if any(each.dtype not in (_DOUBLE, _C.dtype.complex128) for each in sources):
        warnings.warn("finite differences need float64 or complex128 inputs", stacklevel=3)
    return _as_tuple(inputs)


def _verdict(run: Callable[[], None], raise_exception: bool) -> bool:
    try:
        run()
    except GradcheckError:
        if raise_exception:
            raise
        return False
    return True


def gradcheck(
    func: Callable[..., Any],
    inputs: _C.Tensor | Sequence[Any],
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    fast_mode: bool = False,
) -> bool:
    """Checks the gradients of `func(*inputs)` for the inputs that require them.

    `fast_mode` checks one random direction of each input and result, and not the whole Jacobian.
    """
    check, arguments = _Check(eps, atol, rtol, fast_mode), _checked_inputs(inputs)
    return _verdict(lambda: check.run(func, arguments, every=False), raise_exception)


def gradgradcheck(
    func: Callable[..., Any],
    inputs: _C.Tensor | Sequence[Any],
    grad_outputs: _C.Tensor | Sequence[_C.Tensor] | None = None,
    *,
    eps: float = 1e-6,
    atol: float = 1e-5,
    rtol: float = 1e-3,
    raise_exception: bool = True,
    fast_mode: bool = False,
) -> bool:
    """As `gradcheck`, for the gradients as functions of the inputs and of `grad_outputs`.

    Those are one for each result that requires gradients, and by default random.
    """
    check, arguments = _Check(eps, atol, rtol, fast_mode), _checked_inputs(inputs)

    def requiring(values: Any) -> list[_C.Tensor]:
        return [each for each in _as_tuple(values) if _is_inexact(each) and each.requires_grad]

    if grad_outputs is None:
        results = requiring(func(*arguments))
        grad_outputs = [check.random_like(each).detach().requires_grad_() for each in results]
    seeds = _as_tuple(grad_outputs)

    def gradients(*values: Any) -> tuple[_C.Tensor, ...]:
        results, sources = requiring(func(*arguments)), requiring(arguments)
        if not results:
            return ()
        return grad(results, sources, seeds, create_graph=True, materialize_grads=True)

    return _verdict(lambda: check.run(gradients, arguments + seeds, every=True), raise_exception)
