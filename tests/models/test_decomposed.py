"""Archives saved after `run_decompositions()`, with the default table and with an empty one."""

import pytest
import rushlight
import torch
from torch import nn
from torch.nn import functional

from architectures import well_conditioned
from comparing import Wired, assert_same
from on_device import session_of


def convolutions(x, conv, norm, head):
    y = functional.max_pool2d(functional.hardswish(norm(conv(x))) + x, 2)
    return head((y * functional.hardsigmoid(y)).mean((2, 3))), functional.max_pool2d(
        x, 2, return_indices=True
    )


def attention(x, layer, norm, dropout):
    query, key, value = layer(norm(x)).view(2, 5, 3, 2, 4).permute(2, 0, 3, 1, 4)
    # Some rows see nothing at all.
    mask = (x[:, None, :, :5] > 0) & (x[:, None, :, 5:6] > 0)
    attend = functional.scaled_dot_product_attention
    results = (
        attend(query, key, value),
        attend(query, key, value, is_causal=True, scale=0.3),
        attend(query, key[:, :1], value[:, :1], mask, enable_gqa=True),
    )
    return [dropout(result.transpose(1, 2).reshape(2, 5, 8)) + x for result in results]


MODELS = {
    "convolutions": lambda: (
        Wired(convolutions, nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4), nn.Linear(4, 3)),
        (2, 4, 6, 6),
    ),
    "attention": lambda: (
        Wired(attention, nn.Linear(8, 24), nn.LayerNorm(8), nn.Dropout()),
        (2, 5, 8),
    ),
}


@pytest.mark.parametrize(
    "table", [True, pytest.param({}, marks=pytest.mark.full)], ids=["default", "empty"]
)
@pytest.mark.parametrize("name", MODELS)
def test_a_decomposed_model_matches(load, name, table):
    module, shape = MODELS[name]()
    module = well_conditioned(module, {"x": torch.randn(shape)})
    assert_same(load(module, decompose=table, x=torch.randn(shape)), module, torch.randn(shape))


def test_a_call_with_a_token_still_makes_its_check(load):
    def function(x, info):
        torch.ops.aten._linalg_check_errors(info, "solve", is_matrix=True)
        return x + 1

    inputs = {"x": torch.ones(2), "info": torch.tensor(0, dtype=torch.int32)}
    model = load(function, decompose={}, **inputs)
    assert_same(model, function, *inputs.values())
    with pytest.raises(RuntimeError, match="singular"):
        model(torch.ones(2), torch.tensor(1, dtype=torch.int32))


def shuffle(x, others, by, spare):
    x.mul_(by)
    for other in others:
        other.add_(x.sum())
    return x + 1, x - 1


@pytest.mark.cpu_only
@pytest.mark.parametrize("version_2", [True, pytest.param(False, marks=pytest.mark.full)])
def test_a_custom_operator_writes_to_views_buffers_and_inputs(load, version_2):
    schema = (
        "shuffle(Tensor(a!) x, Tensor(b!)[] others, float by, Tensor(c!)? spare)"
        " -> (Tensor, Tensor)"
    )

    class Writer(nn.Module):
        def __init__(self):
            super().__init__()
            self.total = nn.Buffer(torch.zeros(2))

        def forward(self, x):
            y = x * 2
            _, lower = torch.ops.written.shuffle(y[1], [self.total, x], 3.0, None)
            torch.ops.written.shuffle(y[:, 1:3], [x], 0.5, None)
            return y, lower, self.total * 1

    module = Writer()
    with (
        torch.library._scoped_library("written", "DEF") as theirs,
        rushlight.library.Library("written", "DEF") as ours,
        torch._export.config.patch(enable_auto_functionalized_v2_for_export=version_2),
    ):
        theirs.impl(theirs.define(schema), shuffle, "CompositeExplicitAutograd")
        ours.impl(ours.define(schema), shuffle, "CPU")
        session = session_of(load(module, decompose={}, x=torch.randn(3, 4)))
        for _ in range(2):
            assert_same(session, module, torch.randn(3, 4))
