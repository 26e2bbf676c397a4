"""Recurrent, recommending and quantized models, and losses, each through a whole archive."""

import pytest
import torch
import torch.ao.quantization.fx._decomposed  # Defines `torch.ops.quantized_decomposed`.
from torch import nn
from torch.nn import functional

import harness

decomposed = torch.ops.quantized_decomposed
pytestmark = pytest.mark.filterwarnings("ignore:The tensor attribute", "ignore:LSTM with proj")


@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.LSTM(6, 9, 2, batch_first=True, bidirectional=True, proj_size=4),
        lambda: nn.GRU(6, 9, 2, bias=False),
    ],
    ids=["lstm", "gru"],
)
def test_recurrent_network(check, make):
    check(make(), input=torch.randn(3, 7, 6))


def test_embedding_bag(check):
    bags = nn.EmbeddingBag(20, 6, mode="max", padding_idx=2)
    check(bags, input=torch.randint(20, (11,)), offsets=torch.tensor([0, 4, 4, 9]))


def losses(scores, target):
    return (
        functional.cross_entropy(scores, target, label_smoothing=0.1),
        functional.multi_margin_loss(scores, target),
    )


def test_a_planned_loss_still_checks_its_target(export):
    inputs = {"scores": torch.randn(8, 5), "target": torch.randint(1, 5, (8,))}
    archive = export(losses, **inputs)
    harness.assert_runs_like(losses, archive, inputs)
    inputs["target"][6] = 5
    assert "out of range for 5 classes" in harness.refusal(archive, inputs)


class QuantizedLinear(nn.Module):
    """Weights per channel, the input per token, and the result per tensor."""

    def __init__(self):
        super().__init__()
        self.weight = nn.Buffer(torch.randint(-127, 128, (5, 16), dtype=torch.int8))
        self.scales = nn.Buffer(torch.rand(5) / 100)

    def forward(self, x):
        int8 = (-128, 127, torch.int8)
        chosen = decomposed.choose_qparams_per_token_asymmetric(x, torch.int8)
        levels = decomposed.quantize_per_token(x, *chosen, *int8)
        x = decomposed.dequantize_per_token(levels, *chosen, *int8, torch.float32)
        weight = decomposed.dequantize_per_channel(self.weight, self.scales, None, 0, *int8)
        levels = decomposed.quantize_per_tensor(functional.linear(x, weight), 0.05, 3, *int8)
        return decomposed.dequantize_per_tensor(levels, 0.05, 3, *int8)


def test_quantized_model(check):
    check(QuantizedLinear(), x=torch.randn(3, 16))
