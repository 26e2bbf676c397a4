"""Folding, fusion and layout choices change no result, also where they almost apply."""

import pytest
import torch
from torch import nn
from torch.nn import functional

from architectures import well_conditioned
from comparing import Wired


def check_wired(check, shape, wiring, *layers):
    x = torch.randn(shape)
    check(well_conditioned(Wired(wiring, *layers), {"x": x + 0.5}), x=x)


CONVOLUTION_WIRINGS = {
    "output_read_before_norm": lambda x, conv, norm: (y := conv(x), norm(y)),
    "weight_shared_with_unnormed_call": lambda x, conv, norm: norm(conv(x)) + conv(x * 2),
    "activation_before_norm": lambda x, conv, norm: norm(conv(x).relu()),
    "norm_first": lambda x, conv, norm: conv(norm(x)),
    "residual_then_activation": lambda x, conv, norm: (norm(conv(x)) + x).relu(),
    "activation_then_residual": lambda x, conv, norm: norm(conv(x)).relu() + x,
    "scaled_residual": lambda x, conv, norm: torch.add(x, conv(x), alpha=0.5),
    "broadcast_residual": lambda x, conv, norm: conv(x) + x.mean((2, 3), keepdim=True),
    "residual_of_itself": lambda x, conv, norm: (y := conv(x)) + y,
    "residual_made_later": lambda x, conv, norm: conv(x) + norm(x).tanh(),
    "residual_that_promotes": lambda x, conv, norm: conv(x) + x.double(),
    "concatenated": lambda x, conv, norm: conv(torch.cat([conv(x)[:, :2], x[:, 2:]], 1)),
    "unbatched": lambda x, conv, norm: conv(x[0]).relu(),
    "computed_weight": lambda x, conv, norm: functional.conv2d(x, conv.weight * x.mean()),
}


@pytest.mark.parametrize("name", CONVOLUTION_WIRINGS)
def test_convolution_and_its_neighbours(check, name):
    layers = nn.Conv2d(6, 6, 3, padding=1), nn.BatchNorm2d(6)
    check_wired(check, (2, 6, 9, 7), CONVOLUTION_WIRINGS[name], *layers)


LINEAR_WIRINGS = {
    "output_read_before_activation": lambda x, a, b: (y := a(x), functional.gelu(y)),
    "two_activations": lambda x, a, b: functional.silu(a(x).tanh()),
    "tanh_gelu": lambda x, a, b: functional.gelu(a(x), approximate="tanh"),
    "nearly_tanh_gelu": lambda x, a, b: (
        0.5 * (y := a(x)) * (1 + torch.tanh(0.7978845608028654 * (y + 0.1 * y.pow(3))))
    ),
    "same_input": lambda x, a, b: (a(x), b(x).relu(), a(x).view(-1)),
    "gate": lambda x, a, b: functional.silu(a(x)) * b(x),
    "sum_of_two": lambda x, a, b: a(x) + b(x),
    "residual_is_input": lambda x, a, b: b(y := a(x)) + y,
    "larger_residual": lambda x, a, b: a(x[:1]) + x,
    "transposed_input": lambda x, a, b: a(x.transpose(0, 1)),
    "scaled_addmm": lambda x, a, b: torch.addmm(a.bias, x[0], a.weight, beta=0.5, alpha=2),
    "matmul_with_weight": lambda x, a, b: x @ a.weight.t() + b.bias,
    "vector_input": lambda x, a, b: a(x[0, 0]).relu(),
    "weight_also_returned": lambda x, a, b: (a(x), a.weight * 1),
}


@pytest.mark.parametrize("name", LINEAR_WIRINGS)
def test_linear_and_its_neighbours(check, name):
    check_wired(check, (3, 5, 21), LINEAR_WIRINGS[name], nn.Linear(21, 21), nn.Linear(21, 21))


@pytest.mark.parametrize(
    ("convolution", "norm", "shape"),
    [
        (lambda: nn.Conv1d(4, 6, 5, stride=2, dilation=2), nn.BatchNorm1d, (2, 4, 31)),
        (lambda: nn.Conv2d(6, 6, 3, groups=6, padding="same"), nn.BatchNorm2d, (2, 6, 9, 7)),
        (lambda: nn.ConvTranspose2d(6, 6, 3, stride=2, groups=2), nn.BatchNorm2d, (2, 6, 5, 4)),
        (lambda: nn.ConvTranspose1d(4, 6, 4, stride=3), nn.BatchNorm1d, (2, 4, 9)),
        # The norm's channels are not the linear layer's outputs.
        (lambda: nn.Linear(6, 6), nn.BatchNorm1d, (2, 6, 6)),
    ],
    ids=["1d", "depthwise", "transposed", "transposed_1d", "linear"],
)
def test_batch_norm_after_each_kind_of_layer(check, convolution, norm, shape):
    norm = norm(6, eps=0.1)
    norm.running_mean.normal_()
    norm.running_var.uniform_(0.5, 2)
    check(nn.Sequential(convolution(), norm, nn.ReLU6()), input=torch.randn(shape))


def test_pytorchs_own_transformer_layer(check):
    layer = nn.TransformerEncoderLayer(24, 4, 37, batch_first=True)
    check_wired(check, (2, 7, 24), lambda x, layer: layer(x), layer)


def test_a_region_without_gradients_is_inlined(check):
    def model(x):
        with torch.no_grad():
            y = x.cos() * 2
        return x + y

    check(model, x=torch.randn(5))
