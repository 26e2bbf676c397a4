"""Archives that other versions of PyTorch wrote. Run this file under one to add its archive."""

from pathlib import Path

import pytest
import torch
from torch import nn

from harness import assert_runs_like

SAMPLES = Path(__file__).with_name("samples")


class Mixture(nn.Module):
    """A little of much: buffers, a constant, attention, a branch and a dynamic batch."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU())
        self.norm, self.head = nn.LayerNorm(4), nn.Linear(4, 2)
        self.offset = torch.tensor([0.5, -1.0])
        for parameter in self.parameters():
            parameter.data = waves(*parameter.shape)

    def forward(self, images):
        tokens = self.norm(self.stem(images).flatten(2).mT)
        mixed = nn.functional.scaled_dot_product_attention(tokens, tokens, tokens, is_causal=True)
        scores = self.head(mixed.mean(1)) + self.offset
        return torch.cond(images.sum() > 0, torch.sin, torch.cos, (scores,))


def waves(*sizes):
    """The same under every version, which random numbers need not be."""
    return torch.arange(float(torch.Size(sizes).numel())).sin().view(sizes)


@pytest.mark.parametrize("version", [f"2.{minor}" for minor in range(7, 17)])
def test_an_archive_of_another_pytorch_runs(version):
    for shift in (-1, 1):
        images = waves(3, 3, 5, 6) + shift
        with torch.compiler.set_stance("force_eager"):
            assert_runs_like(Mixture().eval(), SAMPLES / f"torch_{version}.pt2", {"images": images})


if __name__ == "__main__":
    shapes = ({0: torch.export.Dim.AUTO},)
    program = torch.export.export(Mixture().eval(), (waves(2, 3, 5, 6),), dynamic_shapes=shapes)
    for module in program.graph_module.modules():
        for node in module.graph.nodes if isinstance(module, torch.fx.GraphModule) else ():
            for key in ("stack_trace", "nn_module_stack", "source_fn_stack", "torch_fn"):
                node.meta.pop(key, None)
    version = ".".join(torch.__version__.split(".")[:2])
    torch.export.save(program, SAMPLES / f"torch_{version}.pt2")
