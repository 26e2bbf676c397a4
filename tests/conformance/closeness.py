"""When two results count as equal, and when they differ only by rounding."""

import re

import torch
from torch.testing._comparison import default_tolerances

# The error of a sum of products grows with its terms, however much of them cancels.
_SUMS_OF_PRODUCTS = re.compile(r"(mm|mv|dot|matmul|einsum|inner)_?$|^(bi)?linear$|conv|attention")
# How many times the error of PyTorch's gradient may ours have, and still count as rounded.
_ROOM = 4


def is_inexact(dtype):
    return dtype.is_floating_point or dtype.is_complex


def is_close(actual, expected, own_tolerances):
    """By element: within `assert_close`'s defaults, or the (rtol, atol) given for the dtype."""
    if not is_inexact(actual.dtype):
        return actual == expected
    own = own_tolerances.get(actual.dtype, (0, 0))
    rtol, atol = map(max, default_tolerances(actual.dtype), own)
    wide = torch.complex128 if actual.is_complex() else torch.float64
    return torch.isclose(actual.to(wide), expected.to(wide), rtol, atol, equal_nan=True)


def differs_by_rounding(actual, expected, exact, operator_name):
    """By element: whether `exact`, PyTorch's result in a wider type, shows ours to be sound."""
    if actual.dtype.itemsize == 1:
        return torch.zeros_like(actual, dtype=torch.bool)
    error = (actual - exact).abs()
    is_sound = is_close(actual, exact, {}) | (error <= (expected - exact).abs())
    if _SUMS_OF_PRODUCTS.search(operator_name):
        # Half types sum in float32 too, so they get no more room than it does.
        rtol, atol = default_tolerances(torch.promote_types(actual.dtype, torch.float32))
        is_sound |= error <= atol + rtol * exact.nan_to_num(0, 0, 0).abs().max()
    return is_sound & expected.isfinite()


def gradient_differs_by_rounding(actual, expected, exact):
    """By element: whether ours is about as near to `exact` as PyTorch's gradient is.

    A gradient is a sum of products over several rounded steps, which two sound formulas take in
    different orders. So its error is measured against the whole tensor.
    """
    wide = torch.complex128 if actual.is_complex() else torch.float64
    exact = exact.to(wide)

    def largest(values):
        return values.abs().nan_to_num(0, 0, 0).max()

    rtol, atol = default_tolerances(actual.dtype)
    allowed = max(atol + rtol * largest(exact), _ROOM * largest(expected.to(wide) - exact))
    return ((actual.to(wide) - exact).abs() <= allowed) & expected.isfinite()
