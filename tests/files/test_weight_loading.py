"""Weights that are large and many enough for threads to prepare them side by side."""

import pytest
import torch

import harness
from harness import rushlight


class Stack(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table = torch.nn.Embedding(2000, 512)
        self.layers = torch.nn.ModuleList(torch.nn.Linear(512, 512) for _ in range(20))
        self.scale = torch.nn.Parameter(torch.randn(64, 512))
        self.unused = torch.nn.Parameter(torch.randn(64, 512))

    def forward(self, ids):
        x = self.table(ids)
        for layer in self.layers:
            x = x + layer(x).tanh()
        return x * self.scale.exp().sum(0)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    torch.manual_seed(0)
    module, ids = Stack(), torch.tensor([0, 7, 1999])
    return module, ids, harness.export(module, tmp_path_factory.mktemp("stack") / "a.pt2", (ids,))


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_any_number_of_threads_prepares_the_weights(stack, threads):
    module, ids, archive = stack
    harness.assert_runs_like(module, archive, {"ids": ids}, options=["--threads", threads])


@pytest.mark.parametrize(
    "name", ["table.weight", "layers.19.weight", "layers.3.bias", "scale", "unused"]
)
def test_damage_is_found_whatever_becomes_of_the_weight(stack, name, tmp_path):
    module, _, archive = stack
    data = bytearray(archive.read_bytes())
    data[data.index(module.get_parameter(name).detach().numpy().tobytes()[-64:])] ^= 1
    (tmp_path / "damaged.pt2").write_bytes(data)
    message = rushlight("run", tmp_path / "damaged.pt2", "--threads", 2, status=1).stderr
    assert f'tensor "{name}"' in message
    assert "checksum" in message
