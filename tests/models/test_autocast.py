"""Autocast regions, whose casts an archive implies but does not hold."""

import re

import pytest
import torch
from torch import nn
from torch.nn import functional

from comparing import Wired, as_outputs
from harness import ROOT
from tools.zoo.matching import flat_outputs


def nested(x, layer):
    with torch.autocast("cpu"):
        low = layer(x).relu()
        with torch.autocast("cpu", enabled=False):
            full = layer(low.float())
        with torch.autocast("cpu", dtype=torch.float16, cache_enabled=False):
            half = layer(x)
        again = layer(full)
    return low, full, half, again, layer(x)


def each_policy(x, layer):
    with torch.autocast("cpu"), torch.no_grad():
        low = layer(x)
        return (
            low.prod(1),
            functional.mse_loss(low, x),
            torch.cat([low, x]),
            torch.stack([low, low]),
            low + x,
            x.double() @ x.double().t(),
            functional.layer_norm(low, [8], layer.bias),
        )


def composites(x, layer):
    with torch.autocast("cpu"):
        low = layer(x)
        return (
            torch.einsum("ij,kj->ik", x, x),
            torch.einsum("ij,kj->ik", low, x),
            torch.linalg.matmul(x, x.t()),
            functional.pad(low, (1, 1), mode="reflect"),
            torch.einsum("ij,kj->ik", x[x[:, 0] > 0], x),
        )


@pytest.mark.parametrize("wiring", [nested, each_policy, composites])
def test_dtypes_and_values_are_pytorchs(load, wiring):
    module, x = Wired(wiring, nn.Linear(8, 8)), torch.randn(4, 8)
    actual, expected = as_outputs(load(module, x=x)(x)), flat_outputs(module(x))
    # Both round the same arguments, so only a last rounding of a half type may differ.
    torch.testing.assert_close(actual, expected)


def test_the_policy_lists_the_operators_that_pytorch_autocasts():
    source = (ROOT / "src/ops/autocast/policy.cpp").read_text().partition("kMadeOfOthers")[0]
    listed = set(" ".join(re.findall(r'"( [\w ]+)"', source)).split())
    assert listed == {
        name.removeprefix("aten::").split(".")[0]
        for name in torch._C._dispatch_get_all_op_names()
        if name.startswith("aten::")
        and torch._C._dispatch_has_kernel_for_dispatch_key(name, "AutocastCPU")
    }
