"""Small modules, and comparisons of a loaded model with them inside this process."""

import torch
from torch import nn
from torch.utils._pytree import tree_leaves

from tools.zoo.matching import assert_outputs_match


class Wired(nn.Module):
    """Layers, and a function of the input and those layers that connects them."""

    def __init__(self, wiring, *layers):
        super().__init__()
        self.wiring, self.layers = wiring, nn.ModuleList(layers)

    def forward(self, x):
        return self.wiring(x, *self.layers)


def as_outputs(result):
    """What a loaded model returned, as `assert_outputs_match` takes it."""
    leaves = enumerate(tree_leaves(result))
    return {f"output_{i}": torch.from_dlpack(leaf) for i, leaf in leaves if leaf is not None}


def assert_same(model, reference, *inputs):
    """Both get copies of the inputs, and must give the same and leave those copies the same."""
    ours, theirs = [x.clone() for x in inputs], [x.clone() for x in inputs]
    # Control flow then runs as plain Python, and is not compiled first.
    with torch.no_grad(), torch.compiler.set_stance("force_eager"):
        assert_outputs_match(as_outputs(model(*ours)), reference(*theirs))
    assert_outputs_match(as_outputs(ours), theirs)
