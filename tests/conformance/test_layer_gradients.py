"""The backward operators of convolution, pooling and the norms, which have no OpInfo entries."""

import pytest
import torch

from conformance.compare import Comparison, assert_same_call

aten = torch.ops.aten
FORMATS = [torch.contiguous_format, torch.channels_last]
DTYPES = [torch.float32, torch.float64]
MASKS = [[True, True, True], [True, False, False], [False, True, True]]


def images(*sizes, dtype=torch.float32, memory_format=torch.contiguous_format):
    return torch.randn(sizes, dtype=dtype).contiguous(memory_format=memory_format)


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(
    ("batch", "stride", "padding", "dilation", "groups"),
    [(2, 1, 0, 1, 1), (3, 3, 1, 1, 2), (2, 2, 2, 3, 4), (0, 2, 1, 1, 2)],
)
def test_convolution(mask, transposed, rank, batch, stride, padding, dilation, groups):
    x = images(batch, 4, *[9, 7, 8][:rank], dtype=torch.float64)
    pair = (4, 8 // groups) if transposed else (8, 4 // groups)
    weight = images(*pair, *[3, 2, 1][:rank], dtype=torch.float64)
    extra = max(stride, dilation) - 1 if transposed else 0
    window = (
        [stride] * rank,
        [padding] * rank,
        [dilation] * rank,
        transposed,
        [extra] * rank,
        groups,
    )
    gradient = torch.randn_like(aten.convolution(x, weight, None, *window))
    assert_same_call(aten.convolution_backward.default, gradient, x, weight, [8], *window, mask)


def test_convolution_keeps_channels_last():
    x, weight = images(2, 3, 5, 6, memory_format=torch.channels_last), images(4, 3, 2, 2)
    window = [1, 1], [0, 0], [1, 1], False, [0, 0], 1
    backward = aten.convolution_backward.default
    assert_same_call(backward, images(2, 4, 4, 5), x, weight, [4], *window, MASKS[0])
    with pytest.raises(RuntimeError):
        Comparison().call(backward, images(2, 4, 5), x, weight, [4], *window, MASKS[0])


@pytest.mark.parametrize("memory_format", FORMATS)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("ceil_mode", [False, True])
def test_pooling(memory_format, dtype, ceil_mode):
    x = images(2, 5, 12, 19, dtype=dtype, memory_format=memory_format)
    window = [3, 4], [2, 3], [1, 2]
    for options in ((True, None), (False, None), (True, -5)):
        gradient = torch.randn_like(aten.avg_pool2d(x, *window, ceil_mode, *options))
        assert_same_call(
            aten.avg_pool2d_backward.default, gradient, x, *window, ceil_mode, *options
        )
    values, indices = aten.max_pool2d_with_indices(x, *window, [2, 1], ceil_mode)
    backward = aten.max_pool2d_with_indices_backward.default
    assert_same_call(backward, values, x, *window, [2, 1], ceil_mode, indices)
    for sizes in ((5, 7), (15, 1)):
        gradient = images(2, 5, *sizes, dtype=dtype)
        assert_same_call(aten._adaptive_avg_pool2d_backward.default, gradient, x)


@pytest.mark.parametrize("memory_format", FORMATS)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("mask", MASKS)
def test_norms(memory_format, dtype, mask):
    x, gradient = (images(3, 6, 5, 4, dtype=dtype, memory_format=memory_format) for _ in range(2))
    weight, bias = images(2, 5, 4, dtype=dtype)
    _, *statistics = aten.native_layer_norm(x, [5, 4], weight, bias, 1e-5)
    backward = aten.native_layer_norm_backward.default
    assert_same_call(backward, gradient, x, [5, 4], *statistics, weight, bias, mask)

    weight, running = images(6, dtype=dtype), torch.rand(2, 6, dtype=dtype) + 0.5
    _, *statistics = aten.native_group_norm(x, weight, None, 3, 6, 20, 2, 1e-5)
    backward = aten.native_group_norm_backward.default
    assert_same_call(backward, gradient, x, *statistics, weight, 3, 6, 20, 2, mask)

    for training in (False, True):
        _, *saved = aten.native_batch_norm(x, weight, None, *running, training, 0.1, 1e-5)
        backward = aten.native_batch_norm_backward.default
        assert_same_call(backward, gradient, x, weight, *running, *saved, training, 1e-5, mask)
