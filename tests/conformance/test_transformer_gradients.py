"""Gradients of products, attention, row norms, losses and RNNs, in cases that OpInfo lacks."""

import pytest
import rushlight
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_sequence

from conformance.compare import assert_same_call
from conformance.direct import assert_finite_differences, assert_same_gradients, assert_same_values
from conformance.mirror import to_rushlight

aten = torch.ops.aten


def leaf(*sizes, dtype=torch.float32):
    return torch.randn(sizes, dtype=dtype).requires_grad_()


def check_both_ways(function, *tensors):
    """Against PyTorch as they are, and against finite differences in float64."""
    assert_same_gradients(function, *tensors)
    wide = [x.detach().double().requires_grad_() if x.requires_grad else x for x in tensors]
    assert_finite_differences(function, *wide)


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
@pytest.mark.parametrize("batch", [(), (0,), (7,), (2, 3)])
def test_linear(batch, dtype):
    x = leaf(*batch, 5, dtype=dtype)
    assert_same_gradients(functional.linear, x, leaf(4, 5, dtype=dtype), leaf(4, dtype=dtype))
    assert_same_gradients(functional.linear, x, leaf(5, dtype=dtype))


@pytest.mark.parametrize("product", [rushlight.ops.aten.linear, lambda x, w: x @ w.t()])
def test_a_weight_gets_its_gradient_in_its_own_layout(product):
    x = to_rushlight(torch.randn(2, 3, 5))
    for values in (torch.randn(4, 5), torch.randn(5, 4).t()):
        weight = to_rushlight(values).requires_grad_()
        (gradient,) = rushlight.autograd.grad(product(x, weight).sum(), weight)
        assert gradient.stride() == weight.stride()


@pytest.mark.parametrize(
    ("left", "right"),
    [((8, 12), (3, 12, 4)), ((3, 4, 12), (12, 8)), ((4, 8), (8, 4)), ((3, 4, 8), (3, 8, 4))],
)
def test_grouped_products(left, right):
    ends = None if len(left) + len(right) == 6 else torch.tensor([4, 4, 8], dtype=torch.int32)
    factors = leaf(*left, dtype=torch.float64), leaf(*right, dtype=torch.float64)
    ours = [to_rushlight(each.detach()).requires_grad_() for each in factors]
    offsets = None if ends is None else to_rushlight(ends)
    for check in (rushlight.autograd.gradcheck, rushlight.autograd.gradgradcheck):
        assert check(
            lambda a, b: rushlight.ops.aten._grouped_mm(a, b, offsets), ours, fast_mode=True
        )


@pytest.mark.parametrize("length", [1, 17, 64, 150])
@pytest.mark.parametrize("is_causal", [False, True])
def test_attention_on_the_heads_of_one_projection(length, is_causal):
    def attend(projection):
        heads = projection.view(2, length, 3, 3, 24).permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(*heads.unbind(), is_causal=is_causal)

    assert_same_gradients(attend, leaf(2, length, 216))


@pytest.mark.parametrize("mask", ["none", "bool", "float", "learned"])
def test_attention_with_grouped_heads_and_masks(mask):
    seen = torch.rand(2, 1, 19, 80) > 0.5
    seen[0, 0, 3] = False
    masks = {"none": None, "bool": seen, "float": torch.randn(19, 80), "learned": leaf(4, 19, 80)}
    assert_same_gradients(
        functional.scaled_dot_product_attention,
        *(leaf(2, 4, 19, 8), leaf(2, 2, 80, 8), leaf(2, 2, 80, 8), masks[mask]),
        enable_gqa=True,
    )


def test_the_second_derivative_of_tiled_attention():
    values = torch.randn(3, 1, 2, 9, 4)

    def curvature(dtype):
        x = to_rushlight(values.to(dtype)).requires_grad_()
        result = rushlight.ops.aten.scaled_dot_product_attention(*x.unbind(), is_causal=True)
        (slope,) = rushlight.autograd.grad(result.square().sum(), x, create_graph=True)
        return torch.tensor(rushlight.autograd.grad(slope.square().sum(), x)[0].tolist())

    torch.testing.assert_close(
        curvature(torch.float32), curvature(torch.float64), rtol=1e-4, atol=1e-4
    )


def test_flash_attention():
    forward = aten._scaled_dot_product_flash_attention_for_cpu.default
    operands = leaf(2, 3, 20, 8), leaf(2, 3, 30, 8), leaf(2, 3, 30, 8)
    assert_same_gradients(forward, *operands, 0.0, True, attn_mask=torch.randn(20, 30), scale=0.3)
    operands = [each.detach() for each in operands]
    backward = aten._scaled_dot_product_flash_attention_for_cpu_backward.default
    assert_same_values(
        backward, torch.randn(2, 3, 20, 8), *operands, *forward(*operands), 0.0, False
    )


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("smoothing", [0.0, 0.2])
@pytest.mark.parametrize("classes", [3, 37, 5000])
def test_cross_entropy(reduction, smoothing, classes):
    target = torch.tensor([0, 2, 1, classes - 1, 1])
    for weight, ignored in ((None, -100), (torch.rand(classes), 1)):
        assert_same_gradients(
            functional.cross_entropy,
            *(leaf(5, classes), target, weight),
            ignore_index=ignored,
            reduction=reduction,
            label_smoothing=smoothing,
        )


@pytest.mark.parametrize("loss", [functional.cross_entropy, functional.nll_loss])
def test_a_batch_of_only_ignored_targets(loss):
    assert_same_gradients(loss, leaf(2, 3), torch.tensor([-100, -100]))


def test_binary_cross_entropy_of_certain_predictions():
    predictions = torch.tensor([0.0, 0.0, 1.0, 1.0, 0.5], requires_grad=True)
    target = torch.tensor([0.0, 1.0, 0.0, 1.0, 1.0])
    assert_same_gradients(functional.binary_cross_entropy, predictions, target)


@pytest.mark.parametrize("zero_infinity", [False, True])
def test_ctc_with_repeated_empty_and_impossible_targets(zero_infinity):
    targets = torch.tensor([[1, 1, 2], [3, 2, 1], [1, 1, 1], [2, 2, 2]])

    def loss(logits):
        lengths = [9, 7, 5, 4], [3, 2, 0, 3]
        return functional.ctc_loss(
            logits.log_softmax(2), targets, *lengths, zero_infinity=zero_infinity
        )

    assert_same_gradients(loss, leaf(9, 4, 5))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("sizes", [(3, 1), (300, 130), (2, 4100)])
def test_row_norms(sizes, dtype):
    x, weight = leaf(*sizes, dtype=dtype), leaf(sizes[1], dtype=dtype)
    assert_same_gradients(functional.layer_norm, x, sizes[1:], weight, leaf(sizes[1], dtype=dtype))
    assert_same_gradients(functional.rms_norm, x, sizes[1:], weight, 1e-5)


@pytest.mark.parametrize(
    ("dim", "lengths"), [(0, (3, 1, 1)), (1, (4, 1)), (2, (1, 1, 5)), (-1, ())]
)
def test_weight_norm(dim, lengths):
    check_both_ways(lambda v, g: torch._weight_norm(v, g, dim), leaf(3, 4, 5), leaf(*lengths))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("dim", [0, 1])
def test_the_backward_operator_of_weight_norm(dim, dtype):
    v, gradient = torch.randn(2, 70, 130).to(dtype)
    g = torch.randn_like(torch.norm_except_dim(v, 2, dim))
    norms = aten._weight_norm_interface(v, g, dim)[1]
    assert_same_call(aten._weight_norm_interface_backward.default, gradient, v, g, norms, dim)


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize(
    ("kind", "projection"), [("rnn_tanh", 0), ("rnn_relu", 0), ("gru", 0), ("lstm", 0), ("lstm", 3)]
)
@pytest.mark.parametrize(
    ("is_packed", "layers", "directions", "check"),
    [
        (False, 2, 2, assert_same_gradients),
        (True, 2, 2, assert_same_gradients),
        (True, 1, 1, check_both_ways),
    ],
)
def test_recurrent_networks(kind, projection, is_packed, layers, directions, check):
    cells, is_both_ways = layers * directions, directions == 2
    options = {"proj_size": projection} if kind == "lstm" else {}
    module = {"gru": nn.GRU, "lstm": nn.LSTM}.get(kind, nn.RNN)
    params = list(module(5, 19, layers, bidirectional=is_both_ways, **options).parameters())
    states = [leaf(cells, 3, projection or 19), leaf(cells, 3, 19)][: 2 if kind == "lstm" else 1]
    data, rows, *_ = pack_sequence([torch.randn(length, 5) for length in (4, 2, 1)])

    def run(x, *tensors):
        hx = list(tensors[:2]) if kind == "lstm" else tensors[0]
        rest = hx, list(tensors[len(states) :]), True, layers, 0.0, True, is_both_ways
        network = getattr(aten, kind)
        return network.data(x, rows, *rest) if is_packed else network.input(x, *rest, True)

    check(run, data.requires_grad_() if is_packed else leaf(3, 4, 5), *states, *params)


def test_complex_cells():
    def cell(function, gates, hx):
        weights = (leaf(gates * 3, size, dtype=torch.complex128) for size in (2, 3))
        assert_same_gradients(function, leaf(4, 2, dtype=torch.complex128), hx, *weights)

    cell(aten.gru_cell.default, 3, leaf(4, 3, dtype=torch.complex128))
    cell(aten.lstm_cell.default, 4, [leaf(4, 3, dtype=torch.complex128) for _ in range(2)])


def test_packing_and_padding():
    def there_and_back(x):
        packed = aten._pack_padded_sequence(x, torch.tensor([3, 2, 2]), True)
        return aten._pad_packed_sequence(*packed, False, 1.5, 5)[0]

    check_both_ways(there_and_back, leaf(3, 4, 2))
