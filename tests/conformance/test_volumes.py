"""Convolution, pooling and resampling in three dimensions, at sizes that PyTorch's samples lack."""

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from conformance.compare import Comparison, assert_same_call

aten = torch.ops.aten
FORMATS = [torch.contiguous_format, torch.channels_last_3d]
quick = settings(max_examples=60, derandomize=True, deadline=None)


def triples(low, high):
    return st.lists(st.integers(low, high), min_size=3, max_size=3)


def small_integers(*sizes, dtype=torch.float32):
    """Their sums are exact in any order, and they often tie."""
    return torch.randint(-4, 5, sizes).to(dtype)


@quick
@given(
    sizes=triples(1, 9),
    kernel=triples(1, 3),
    stride=triples(1, 3),
    padding=triples(0, 2),
    dilation=triples(1, 2),
    channels=st.sampled_from([(1, 3, 5), (1, 17, 70), (3, 2, 3), (19, 1, 1)]),
    transposed=st.booleans(),
    memory_format=st.sampled_from(FORMATS),
    dtype=st.sampled_from([torch.float32, torch.float64]),
)
def test_convolution(
    sizes, kernel, stride, padding, dilation, channels, transposed, memory_format, dtype
):
    for size, taps, step, border, gap in zip(sizes, kernel, stride, padding, dilation, strict=True):
        reach = (taps - 1) * gap + 1
        assume((size - 1) * step + reach > 2 * border if transposed else size + 2 * border >= reach)
    groups, inputs, outputs = channels
    x = small_integers(2, groups * inputs, *sizes, dtype=dtype)
    pair = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    weight = small_integers(*pair, *kernel, dtype=dtype)
    bias = small_integers(groups * outputs, dtype=dtype)
    extra = [step - 1 if transposed else 0 for step in stride]
    x = x.contiguous(memory_format=memory_format)
    window = stride, padding, dilation, transposed, extra, groups
    assert_same_call(aten.convolution.default, x, weight, bias, *window)


@pytest.mark.parametrize("memory_format", FORMATS)
@pytest.mark.parametrize(
    ("sizes", "kernel", "padding"),
    [
        ((37, 3, 2, 14, 14), (2, 14, 14), 0),  # One window for each image.
        ((5, 3, 1, 2, 2), (3, 4, 4), 1),
        ((16, 20, 3, 5, 7), (1, 1, 1), 0),  # A matrix product.
        ((2, 16, 3, 40, 37), (3, 3, 3), 1),  # Several bands.
    ],
)
def test_each_method_of_convolution(memory_format, sizes, kernel, padding):
    x = small_integers(*sizes).contiguous(memory_format=memory_format)
    weight, bias = small_integers(33, sizes[1], *kernel), small_integers(33)
    assert_same_call(aten.conv3d.default, x, weight, bias, [1], [padding])


def test_a_transposed_convolution_is_empty_only_where_pytorch_allows_it():
    x, weight = torch.randn(2, 3, 1, 5), torch.randn(3, 4, 2, 2)
    assert assert_same_call(aten.conv_transpose2d.input, x, weight, None, [1], [1]).numel() == 0
    with pytest.raises(RuntimeError):
        Comparison().call(aten.conv_transpose2d.input, x.double(), weight.double(), None, [1], [1])


@quick
@given(
    sizes=triples(5, 20),
    kernel=triples(2, 3),
    stride=triples(1, 3),
    padding=triples(0, 1),
    dilation=triples(1, 2),
    flags=st.tuples(st.booleans(), st.booleans()),
    divisor=st.sampled_from([None, -7]),
    channels=st.sampled_from([2, 19]),
    memory_format=st.sampled_from(FORMATS),
    dtype=st.sampled_from([torch.float32, torch.int64]),
)
def test_pooling(
    sizes, kernel, stride, padding, dilation, flags, divisor, channels, memory_format, dtype
):
    x = small_integers(2, channels, *sizes, dtype=dtype).contiguous(memory_format=memory_format)
    assert_same_call(aten.avg_pool3d.default, x, kernel, stride, padding, *flags, divisor)
    if dtype.is_floating_point:
        x[torch.rand(x.shape) < 0.02] = torch.nan
        assert_same_call(aten.adaptive_max_pool3d.default, x, [4, 7, 3])
        assert_same_call(aten._adaptive_avg_pool3d.default, x, [4, 7, 3])
    for pool in (aten.max_pool3d, aten.max_pool3d_with_indices):
        assert_same_call(pool.default, x, kernel, stride, padding, dilation, flags[0])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_fractional_pooling_places_its_windows_as_pytorch_does(dtype):
    x, samples = small_integers(2, 5, 9, 23, 31, dtype=dtype), torch.rand(2, 5, 3).to(dtype) * 0.9
    assert_same_call(aten.fractional_max_pool3d.default, x, [2, 3, 2], [5, 1, 22], samples)
    assert_same_call(
        aten.fractional_max_pool2d.default, x[:, :, 0], [3, 2], [17, 9], samples[..., :2]
    )


@pytest.mark.parametrize("memory_format", FORMATS)
@pytest.mark.parametrize("channels", [2, 5])
@pytest.mark.parametrize("scales", [(2.0, 2.0, 2.0), (1.0, 0.43, 1.7), (1.1, 2.05, 0.5)])
def test_resampling(memory_format, channels, scales):
    x = torch.randn(2, channels, 5, 11, 19).contiguous(memory_format=memory_format)
    for nearest in (aten.upsample_nearest3d, aten._upsample_nearest_exact3d):
        assert_same_call(nearest.vec, x, None, scales)
        assert_same_call(nearest.default, x, [3, 13, 8])
    for align_corners in (False, True):
        assert_same_call(aten.upsample_trilinear3d.vec, x, None, align_corners, scales)
        assert_same_call(aten.upsample_trilinear3d.default, x, [3, 13, 8], align_corners)
