import pytest
import torch

import harness


class Affine(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 3)

    def forward(self, x, Shift):
        y = self.linear(x) + Shift
        return {"scores": y, "nothing": None, "best": y.argmax(1)}


@pytest.fixture(scope="session")
def affine(tmp_path_factory):
    """A module, its example inputs by name, and its archive, for batches of up to 50."""
    torch.manual_seed(0)
    module = Affine()
    inputs = {"x": torch.randn(5, 4), "Shift": torch.randn(3)}
    shapes = ({0: torch.export.Dim("batch", max=50)}, None)
    path = tmp_path_factory.mktemp("affine") / "affine.pt2"
    return module, inputs, harness.export(module, path, tuple(inputs.values()), None, shapes)
