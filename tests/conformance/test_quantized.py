"""Quantized tensors, fake quantization, and the operators of exported quantized models."""

import pytest
import rushlight
import torch
import torch.ao.quantization.fx._decomposed  # Defines `torch.ops.quantized_decomposed`.
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.compare import assert_same_call
from conformance.direct import assert_same_values, call_ours
from conformance.mirror import to_rushlight

aten, decomposed = torch.ops.aten, torch.ops.quantized_decomposed
QUANTIZED = [torch.quint8, torch.qint8, torch.qint32]
pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")


def values(*sizes):
    """Half of them are ties for a scale of 0.1, and some are beyond 8 bits."""
    ties = (torch.randint(-200, 200, sizes) + 0.5) * 0.1
    return torch.where(torch.rand(sizes) > 0.5, ties, torch.randn(sizes) * 9)


def channels(count, integer=torch.int64):
    return torch.rand(count) / 5 + 0.01, torch.randint(20, (count,), dtype=integer)


def per_tensor():
    return torch.quantize_per_tensor(values(4, 1, 6), 0.1, 3, torch.qint8)


def per_channel():
    return torch.quantize_per_channel(values(4, 5, 6), *channels(5), 1, torch.quint8)


@pytest.mark.parametrize("dtype", QUANTIZED)
def test_quantizing(dtype):
    x, quantize = values(3, 5, 7, 11), aten.quantize_per_tensor
    assert_same_values(quantize.default, x, 0.1, 7, dtype)
    assert_same_values(quantize.tensor_qparams, x.mT, torch.tensor(0.1), torch.tensor(7), dtype)
    assert_same_values(quantize.tensors, [x, x[0]], *channels(2), dtype)
    for axis in (0, 1, 3):
        scales, zero_points = channels(x.size(axis))
        assert_same_values(aten.quantize_per_channel.default, x, scales, zero_points, axis, dtype)


def test_quantizing_with_real_zero_points():
    arguments = (values(5, 40), channels(5)[0], torch.rand(5) * 100, 0, torch.quint8)
    assert_same_values(aten.quantize_per_channel.default, *arguments)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    ends=st.lists(st.floats(-64, 64, width=16), min_size=2, max_size=2),
    dtype=st.sampled_from([torch.quint8, torch.qint8, torch.float16]),
    reduce_range=st.booleans(),
)
def test_choosing_parameters_from_the_values(ends, dtype, reduce_range):
    x = torch.linspace(*ends, 23)
    assert_same_call(aten._choose_qparams_per_tensor.default, x, reduce_range)
    assert_same_values(aten.quantize_per_tensor_dynamic.default, x, dtype, reduce_range)


def test_parameters_can_be_read():
    for name in ("q_scale", "q_zero_point", "int_repr"):
        assert_same_values(getattr(aten, name).default, per_tensor())
    for name in ("scales", "zero_points", "axis"):
        assert_same_values(getattr(aten, f"q_per_channel_{name}").default, per_channel())
    assert_same_values(aten.dequantize.tensors, [per_tensor(), per_channel()])
    assert_same_call(aten.dequantize.self, torch.arange(3))


@pytest.mark.parametrize(
    ("make", "overload", "arguments"),
    [
        (per_tensor, aten.clone.default, ()),
        (per_tensor, aten.view.default, ([3, 8],)),
        (per_tensor, aten.permute.default, ([2, 0, 1],)),
        (per_tensor, aten.expand.default, ([4, 2, 6],)),
        (per_tensor, aten.squeeze.default, ()),
        (per_tensor, aten.chunk.default, (2, -1)),
        (per_channel, aten.clone.default, ()),
        *[(per_channel, aten.unsqueeze.default, (dim,)) for dim in (1, 2, -1)],
        *[(per_channel, aten.select.int, (dim, 2)) for dim in range(2)],
        *[(per_channel, aten.slice.Tensor, (dim, 1, 4, 2)) for dim in range(3)],
    ],
)
def test_views_and_copies(make, overload, arguments):
    assert_same_values(overload, make(), *arguments)


def test_selecting_after_the_channels_keeps_their_axis():
    # PyTorch moves it, and then cannot dequantize.
    x = per_channel()
    [selected] = call_ours(aten.select.int, x, 2, 3)
    torch.testing.assert_close(selected["values"], x.dequantize()[..., 3])


def test_printing_shows_the_values():
    x = rushlight.ops.aten.quantize_per_tensor(
        to_rushlight(torch.tensor([1.4])), 0.5, 3, torch.qint8
    )
    assert repr(x) == "tensor([1.5000], dtype=qint8)"


def test_anything_else_is_a_clear_error():
    for overload, arguments, message in [
        (aten.add.Tensor, (torch.ones(6), per_tensor()), "add: .*Dequantize first"),
        (aten.view.dtype, (per_tensor(), torch.int8), "Dequantize first"),
        (aten.transpose.int, (per_channel(), 0, 1), "per-channel"),
        (aten.q_scale.default, (per_channel(),), "per channel"),
        (aten.int_repr.default, (torch.ones(2),), "plain float32"),
        (aten.quantize_per_tensor.default, (torch.ones(2), 0.1, 256, torch.quint8), "not fit"),
        (aten.quantize_per_tensor.default, (torch.ones(2), 0.1, 0, torch.int8), "qint8"),
        (aten.quantize_per_channel.default, (values(3), *channels(2), 0, torch.qint8), "3 chan"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call_ours(overload, *arguments)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16])
def test_fake_quantization(dtype):
    x, bounds = values(5, 7, 11).to(dtype), (-100, 90)
    scale, zero_point = torch.tensor([0.1]), torch.tensor([3], dtype=torch.int32)
    assert_same_call(aten.fake_quantize_per_tensor_affine.default, x, 0.1, 3, *bounds)
    assert_same_call(aten.fake_quantize_per_tensor_affine_cachemask.default, x, 0.1, 3, *bounds)
    by_tensors = aten.fake_quantize_per_tensor_affine.tensor_qparams
    assert_same_call(by_tensors, x, scale, zero_point, *bounds)
    switchable = aten._fake_quantize_per_tensor_affine_cachemask_tensor_qparams.default
    for enabled in (0, 1):
        assert_same_call(switchable, x, scale, zero_point, torch.tensor([enabled]), *bounds)
    for parameters in (channels(7, torch.int32), (channels(7)[0], torch.rand(7) * 9)):
        for name in ("", "_cachemask"):
            overload = getattr(aten, f"fake_quantize_per_channel_affine{name}").default
            assert_same_call(overload, x, *parameters, 1, *bounds)


@pytest.mark.parametrize(
    ("dtype", "bounds"),
    [
        (torch.uint8, (0, 255)),
        (torch.int8, (-127, 127)),
        (torch.uint16, (0, 65535)),
        (torch.int32, (-(2**31), 2**31 - 1)),
        (torch.float8_e4m3fn, (-448, 448)),
    ],
)
@pytest.mark.parametrize("floating", [torch.float32, torch.bfloat16])
def test_decomposed_per_tensor(dtype, bounds, floating):
    tensors = (torch.tensor([0.1], dtype=torch.float64), torch.tensor([3]))
    for overload, parameters in [
        ("default", (0.1, 3, *bounds)),
        ("tensor", (*tensors, *bounds)),
        ("tensor2", (*tensors, *map(torch.tensor, bounds))),
    ]:
        quantize = getattr(decomposed.quantize_per_tensor, overload)
        levels = assert_same_call(quantize, values(31, 17).to(floating).T, *parameters, dtype)
        dequantize = getattr(decomposed.dequantize_per_tensor, overload)
        assert_same_call(dequantize, levels, *parameters, dtype, out_dtype=floating)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("scale_dtype", [torch.float32, torch.float64])
def test_decomposed_per_channel(axis, scale_dtype):
    x, options = values(5, 7, 11), (axis, -128, 127, torch.int8)
    scales, zero_points = channels(x.size(axis))
    scales = scales.to(scale_dtype)
    quantize = decomposed.quantize_per_channel.default
    levels = assert_same_call(quantize, x, scales, zero_points, *options)
    for offsets in (zero_points, None):
        dequantize = decomposed.dequantize_per_channel.default
        assert_same_call(dequantize, levels, scales, offsets, *options)
    fake = decomposed.fake_quant_per_channel.default
    assert_same_call(fake, x, scales, zero_points, axis % 3, -128, 127)


@pytest.mark.parametrize(
    "chooser",
    [
        "choose_qparams_per_token",
        "choose_qparams_per_token_asymmetric",
        "_choose_qparams_per_token_asymmetric_impl",
    ],
)
def test_decomposed_per_token(chooser):
    x, options = values(3, 9, 33), (-128, 127, torch.int8)
    x[0, 0], x[0, 1] = 0, x[0, 1].abs()
    parameters = assert_same_call(getattr(decomposed, chooser).default, x, torch.int8)
    levels = assert_same_call(decomposed.quantize_per_token.default, x, *parameters, *options)
    dequantize = decomposed.dequantize_per_token.default
    assert_same_call(dequantize, levels, *parameters, *options, torch.float32)


@pytest.mark.parametrize(("group_size", "groups"), [(8, 4), (128, 1)])
def test_decomposed_per_group(group_size, groups):
    scales, zero_points = (each.view(5, groups) for each in channels(5 * groups))
    options = (-8, 7, torch.int8, group_size)
    quantize = decomposed.quantize_per_channel_group.default
    levels = assert_same_call(quantize, torch.randn(5, 32) - 1, scales, zero_points, *options)
    for offsets in (zero_points, None):
        dequantize = decomposed.dequantize_per_channel_group.default
        assert_same_call(dequantize, levels, scales, offsets, *options, torch.float16)


@pytest.mark.parametrize("name", ["choose_qparams", "choose_qparams_symmetric"])
@pytest.mark.parametrize("options", [(0, 255, 1e-7, torch.uint8), (-127, 127, 1e-3, torch.int8)])
def test_decomposed_choice_of_parameters(name, options):
    for x in (values(9, 5), values(9).abs(), torch.zeros(4), values(9).half()):
        assert_same_call(getattr(decomposed, name).tensor, x, *options)


def test_decomposed_conversion():
    assert_same_call(decomposed.convert_element_type.no_fuse, values(3, 4), torch.float16)
