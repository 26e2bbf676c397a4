"""Gradients of convolution, pooling and channel norms, at sizes that reach the tuned kernels."""

import pytest
import rushlight
import torch
from torch.nn import functional

from conformance.direct import assert_finite_differences, assert_same_gradients, call_ours

aten = torch.ops.aten
FORMATS = [torch.contiguous_format, torch.channels_last]


def leaf(*sizes, dtype=torch.float32, memory_format=torch.contiguous_format):
    return torch.randn(sizes, dtype=dtype).contiguous(memory_format=memory_format).requires_grad_()


def convolution_results(call, x, weight, bias, gradient, window):
    results = call(aten.convolution.default, x, weight, bias, *window)
    backward = aten.convolution_backward.default
    return [*results, *call(backward, gradient, x, weight, bias.shape, *window, [True] * 3)]


def call_pytorch(overload, *args):
    results = overload(*args)
    return results if isinstance(results, tuple) else [results]


@pytest.fixture
def restored_threads():
    count = rushlight.get_num_threads()
    yield
    rushlight.set_num_threads(count)


# The input's sizes, the outputs, the window's size, stride and padding, the groups, and transposed.
CONVOLUTIONS = {
    "tiles in blocks": ((3, 32, 27, 70), 48, 3, 1, 1, 1, False),
    "tiles in panels": ((9, 144, 7, 7), 80, 3, 1, 1, 1, False),
    "tiles with long sums": ((2, 256, 24, 24), 32, 3, 1, 1, 1, False),
    "tiles of 4 in panels": ((12, 320, 7, 7), 128, 3, 1, 1, 1, False),
    "tiles of 2": ((40, 96, 2, 2), 128, 3, 1, 1, 1, False),
    "tiles with much padding": ((2, 48, 19, 18), 64, 3, 1, 3, 1, False),
    "transposed tiles": ((2, 48, 21, 18), 64, 3, 1, 0, 1, True),
    "one pixel": ((9, 70, 1, 1), 67, 3, 1, 1, 1, False),
    "down to one pixel": ((9, 40, 2, 2), 67, 3, 2, 1, 1, False),
    "stem": ((2, 3, 75, 68), 20, 7, 2, 3, 1, False),
    "stride 2": ((5, 37, 29, 30), 130, 3, 2, 1, 1, False),
    "large weight": ((40, 130, 11, 12), 140, 3, 2, 1, 1, False),
    "shortcut": ((3, 20, 40, 37), 33, 1, 2, 0, 1, False),
    "pointwise": ((3, 70, 13, 11), 33, 1, 1, 0, 1, False),
    "grey": ((7, 1, 28, 28), 10, 5, 1, 0, 1, False),
    "long rows": ((1, 4, 2, 2500), 5, 3, 1, 1, 1, False),
    "depthwise": ((3, 75, 23, 20), 75, 3, 2, 1, 75, False),
    "grouped": ((3, 12, 23, 20), 21, 3, 1, 1, 3, False),
    "narrow groups": ((2, 40, 13, 20), 40, 3, 1, 1, 10, False),
    "upsampling in bands": ((1, 16, 90, 70), 24, 3, 2, 1, 1, True),
    "upsampling": ((3, 12, 23, 20), 3, 4, 2, 1, 1, True),
}


@pytest.mark.usefixtures("restored_threads")
@pytest.mark.parametrize("memory_format", FORMATS)
@pytest.mark.parametrize("case", CONVOLUTIONS)
def test_convolution_is_accurate_and_alike_on_any_threads(case, memory_format):
    sizes, outputs, size, stride, padding, groups, transposed = CONVOLUTIONS[case]
    pair = (sizes[1], outputs // groups) if transposed else (outputs, sizes[1] // groups)
    x = torch.randn(sizes).contiguous(memory_format=memory_format)
    weight, bias = torch.randn(*pair, size, size), torch.randn(outputs)
    window = [stride] * 2, [padding] * 2, [1, 1], transposed, [0, 0], groups
    tensors = x, weight, bias, torch.randn_like(aten.convolution(x, weight, bias, *window))
    exact = convolution_results(call_pytorch, *(t.double() for t in tensors), window)
    rushlight.set_num_threads(1)
    results = convolution_results(call_ours, *tensors, window)
    for ours, theirs in zip(results, exact, strict=True):
        assert ours.is_contiguous() == theirs.is_contiguous()
        # What closeness.py allows every sum of products.
        assert (ours - theirs).abs().max() <= 1e-5 + 1.3e-6 * theirs.abs().max()
    for threads in (2, 7):
        rushlight.set_num_threads(threads)
        again = convolution_results(call_ours, *tensors, window)
        torch.testing.assert_close(again, results, rtol=0, atol=0)


def test_a_nan_reaches_only_what_its_windows_do():
    x, weight, bias = torch.randn(2, 48, 24, 24), torch.randn(64, 48, 3, 3), torch.randn(64)
    gradient = torch.randn(2, 64, 24, 24)
    x[0, 5, 0, 0] = gradient[1, 7, 9, 9] = torch.nan
    arguments = x, weight, bias, gradient, ([1, 1], [1, 1], [1, 1], False, [0, 0], 1)
    expected = convolution_results(call_pytorch, *arguments)
    for ours, theirs in zip(convolution_results(call_ours, *arguments), expected, strict=True):
        assert torch.equal(ours.isnan(), theirs.isnan())


@pytest.mark.parametrize("memory_format", FORMATS)
@pytest.mark.parametrize("width", [3, 32, 71])
@pytest.mark.parametrize("window", [(2, 2, 0), (3, 2, 1), (3, 1, 1), (3, 3, 0), (2, 1, 1, 2)])
def test_max_pooling_breaks_ties_as_pytorch_does(memory_format, width, window):
    x = torch.randint(-2, 2, (2, 19, 8, width)).float()
    x[0, 0], x[0, 1, ::2, ::3] = -torch.inf, torch.nan
    x = x.contiguous(memory_format=memory_format).requires_grad_()
    for ceil_mode in (False, True):
        pairs = [[value] * 2 for value in window]
        assert_same_gradients(aten.max_pool2d.default, x, *pairs, ceil_mode=ceil_mode)


@pytest.mark.parametrize("memory_format", FORMATS)
@pytest.mark.parametrize("width", [12, 13])
def test_average_pooling_by_halves(memory_format, width):
    x = leaf(2, 5, 9, width, memory_format=memory_format)
    assert_same_gradients(functional.avg_pool2d, x, 2, ceil_mode=True)


@pytest.mark.parametrize("memory_format", FORMATS)
@pytest.mark.parametrize("sizes", [(3, 6, 70, 67), (40, 300, 3, 2), (300, 270, 1, 1)])
def test_norms(memory_format, sizes):
    x = leaf(*sizes, dtype=torch.float64, memory_format=memory_format)
    weight, bias = (leaf(sizes[1], dtype=torch.float64) for _ in range(2))
    running = torch.rand(2, sizes[1], dtype=torch.float64) + 0.5
    for training in (False, True):
        assert_same_gradients(functional.batch_norm, x, *running.clone(), weight, bias, training)
    assert_same_gradients(functional.group_norm, x, 3, weight, bias)


def test_second_order():
    x, weight = leaf(2, 4, 5, 4, dtype=torch.float64), leaf(4, 2, 3, 2, dtype=torch.float64)
    scale, bias = leaf(4, dtype=torch.float64), leaf(4, dtype=torch.float64)
    assert_finite_differences(functional.conv2d, x, weight, bias, 2, 1, 1, 2)
    assert_finite_differences(functional.batch_norm, x, None, None, scale, bias, True)
    assert_finite_differences(functional.group_norm, x, 2, scale, bias)
    assert_finite_differences(functional.max_pool2d, x, 2)


def test_running_statistics_may_change_before_the_backward_pass():
    x = torch.randn(4, 3, 5)

    def gradient(library, input, statistics):
        def norm(training):
            return library.batch_norm(input, None, None, *statistics, training, 0.5, 1e-5, False)

        first = norm(False)
        second = norm(True) * norm(True)
        (first * first + second * input).sum().backward()
        return input.grad

    theirs = x.clone().requires_grad_()
    first = functional.batch_norm(theirs, torch.zeros(3), torch.ones(3))
    second = functional.batch_norm(theirs, None, None, training=True) ** 2
    (first * first + second * theirs).sum().backward()
    ours = rushlight.from_dlpack(x).requires_grad_()
    actual = gradient(rushlight, ours, (rushlight.zeros(3), rushlight.ones(3)))
    torch.testing.assert_close(torch.from_dlpack(actual), theirs.grad)
