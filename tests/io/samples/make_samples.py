"""Writes the small files that the C++ tests damage and that seed the fuzzer."""

import argparse
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

HERE = Path(__file__).parent


class Sample(torch.nn.Module):
    """Has a little of everything that the reader handles."""

    def __init__(self):
        super().__init__()
        self.first = torch.nn.Linear(4, 4, bias=False)
        self.second = torch.nn.Linear(4, 4, bias=False)
        self.second.weight = self.first.weight
        self.register_buffer("scale", torch.ones(4), persistent=False)
        self.table = torch.arange(20.0).view(4, 5).t()[1:]

    def forward(self, x, factor):
        if x.shape[0] % 2 == 0:
            with torch.no_grad():
                x = x * self.scale
        y = self.second(self.first(x)) + self.table[0]
        return {"y": y.view(x.shape[0] * 2, 2).split(1, dim=1)[0] * factor, "none": None}


def save_state_dicts():
    """Of the module that the checkpoint tests and make_libtorch_samples.cpp build too."""
    net = torch.nn.ModuleDict({"fc": torch.nn.Linear(3, 2), "norm": torch.nn.BatchNorm1d(2)})
    for number, tensor in enumerate(net.state_dict().values()):
        tensor.copy_(10 * number + torch.arange(tensor.numel()).view(tensor.shape))
    torch.save(net.state_dict(), HERE / "state_dict.pt")
    wrapped = {f"module.{name}": tensor for name, tensor in net.state_dict().items()}
    settings = argparse.Namespace(rate=0.5)
    checkpoint = {"epoch": 3, "model": wrapped, "settings": settings, "betas": (0.9, 0.5)}
    torch.save(checkpoint, HERE / "checkpoint.pt")


def main():
    save_state_dicts()
    torch.manual_seed(0)
    shapes = ({0: torch.export.Dim.AUTO(max=64)}, None)
    program = torch.export.export(Sample(), (torch.ones(6, 4), 3), dynamic_shapes=shapes)
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            for key in ("stack_trace", "nn_module_stack", "torch_fn"):
                node.meta.pop(key, None)
    torch.export.save(program, HERE / "model.pt2")

    grid = torch.arange(6.0).view(2, 3)
    nested = {"a": {"grid": grid, "column": grid[:, 1]}, "b": [grid > 2, 7]}
    torch.save(nested, HERE / "zipped.pt")
    torch.save(nested, HERE / "legacy.pt", _use_new_zipfile_serialization=False)
    np.save(HERE / "fortran.npy", np.asfortranarray(grid.numpy().astype(">f4")))
    np.savez_compressed(HERE / "deflated.npz", grid=grid.numpy(), mask=grid.numpy() > 2)
    safetensors.torch.save_file({"grid": grid, "mask": grid > 2}, HERE / "plain.safetensors")


if __name__ == "__main__":
    main()
