"""For tests of single calls: on nested or quantized tensors, and of gradients."""

import pytest
import rushlight
import torch
from rushlight.ops import aten

from .compare import our_overload
from .gradients import DifferentiableCall, DrawsOtherNumbers
from .mirror import leaves, map_leaves, to_rushlight, to_torch


def _ours(value):
    if not isinstance(value, torch.Tensor):
        return value
    if value.is_nested:
        layout = (
            value._nested_tensor_size(),
            value._nested_tensor_strides(),
            value._nested_tensor_storage_offsets(),
        )
        buffer = torch.empty(0, dtype=value.dtype).set_(value.untyped_storage())
        return aten._nested_view_from_buffer.default(*map(to_rushlight, (buffer, *layout)))
    if not value.is_quantized:
        return to_rushlight(value)
    levels = to_rushlight(value.int_repr())
    if value.qscheme() == torch.per_tensor_affine:
        make = aten._make_per_tensor_quantized_tensor.default
        return make(levels, value.q_scale(), value.q_zero_point())
    parameters = map(
        to_rushlight, (value.q_per_channel_scales(), value.q_per_channel_zero_points())
    )
    make = aten._make_per_channel_quantized_tensor.default
    return make(levels, *parameters, value.q_per_channel_axis())


def _plain(value, operators, convert):
    """A nested result as its parts, and a quantized one as its levels and values."""
    if not isinstance(value, torch.Tensor | rushlight.Tensor):
        return value
    if value.is_nested:
        return {"parts": [convert(part) for part in operators.unbind.int(value)]}
    if value.is_quantized:
        levels, values = operators.int_repr.default(value), operators.dequantize.self(value)
        return {"levels": convert(levels), "values": convert(values)}
    return convert(value)


def call_ours(overload, /, *args, **kwargs):
    """Calls Rushlight's twin of PyTorch's `overload`. Returns the list of its results."""
    results = our_overload(overload)(*map_leaves(_ours, args), **map_leaves(_ours, kwargs))
    return [_plain(result, aten, to_torch) for result in leaves(results)]


def assert_same_values(overload, /, *args, **kwargs):
    """Like `assert_same_call`, for any kind of tensor, but blind to strides and aliasing."""
    actual = call_ours(overload, *args, **kwargs)
    results = leaves(overload(*args, **kwargs))
    expected = [_plain(result, torch.ops.aten, lambda tensor: tensor) for result in results]
    torch.testing.assert_close(actual, expected, equal_nan=True)


def assert_same_gradients(function, /, *args, **kwargs):
    """Compares the gradients of the arguments that require them, for random output gradients.

    `function` is an overload, or any function made of PyTorch's operators. A difference by rounding
    alone passes.
    """
    call = DifferentiableCall(function, args, kwargs)
    assert call.has_inputs, "no argument requires gradients"
    try:
        call.compare_with_pytorch({})
    except DrawsOtherNumbers as reason:
        pytest.skip(str(reason))


def assert_finite_differences(function, /, *args, **kwargs):
    """Checks the first and second order for such a call, on float64 or complex128 tensors.

    Returns the overloads whose derivatives it checked.
    """
    call = DifferentiableCall(function, args, kwargs, device="cpu")
    assert call.has_inputs, "no argument requires gradients"
    return call.check_finite_differences(2)
