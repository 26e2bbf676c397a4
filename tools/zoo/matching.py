"""What it means for a model's outputs to match PyTorch's."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

RELATIVE_TOLERANCE = 2e-4
ABSOLUTE_TOLERANCE = 1e-6


def as_tensor(value: Any) -> Tensor:
    """A number becomes the 0-d tensor that carries it in and out of a model."""
    if isinstance(value, Tensor):
        return value.detach()
    return torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None)


def flat_outputs(result: Any) -> dict[str, Tensor]:
    """What a module returned, keyed as `rushlight run -o` saves it: None is left out."""
    leaves = enumerate(tree_leaves(result))
    return {f"output_{index}": as_tensor(leaf) for index, leaf in leaves if leaf is not None}


def mismatch(actual: Tensor, expected: Tensor) -> str | None:
    """Says how `actual` differs from PyTorch's output, or returns None if it matches."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"expected {expected.dtype} {expected.shape}, got {actual.dtype} {actual.shape}"
    if expected.is_complex():
        return mismatch(*(torch.view_as_real(each.resolve_conj()) for each in (actual, expected)))
    if not expected.is_floating_point():
        return None if torch.equal(actual, expected) else f"expected {expected}, got {actual}"

    finite = expected.isfinite()
    if not torch.allclose(actual[~finite], expected[~finite], equal_nan=True):
        return "NaNs or infinities differ"
    if not finite.any():
        return None
    ours, theirs = actual[finite].double(), expected[finite].double()
    error = float((ours - theirs).abs().max())
    limit = RELATIVE_TOLERANCE * float(theirs.abs().max()) + ABSOLUTE_TOLERANCE
    return None if error <= limit else f"the largest error is {error:.3g}, the limit {limit:.3g}"


def assert_outputs_match(actual: Mapping[str, Tensor], result: Any) -> None:
    """Compares saved outputs with `result`, which PyTorch's module returned."""
    expected = flat_outputs(result)
    if actual.keys() != expected.keys():
        raise AssertionError(f"expected the outputs {sorted(expected)}, got {sorted(actual)}")
    for name, tensor in expected.items():
        if problem := mismatch(actual[name], tensor):
            raise AssertionError(f"{name}: {problem}")
