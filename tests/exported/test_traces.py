"""Modules that were written and traced in C++ do the same in PyTorch, and when loaded again."""

import subprocess

import pytest
import rushlight
import torch
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

import harness

NAMES = ["assorted", "recurrent", "convolutional", "transformer"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("traces")
    subprocess.run([harness.CLI.parent / "write_traces", path], check=True)
    return path


@pytest.mark.parametrize("name", NAMES)
def test_pytorch_gives_the_same_outputs_gradients_and_buffers(folder, name):
    expected = torch.load(folder / f"{name}.pt", weights_only=True)
    module = torch.export.load(folder / f"{name}.pt2").module()
    torch.manual_seed(1)
    outputs = tree_leaves(module(*expected["inputs"]))
    sum(output.sin().sum() for output in outputs).backward()
    assert_close(outputs, expected["outputs"])
    assert_close(dict(module.state_dict()), expected["state"])
    gradients = {name: tensor.grad for name, tensor in module.named_parameters() if name != "tied"}
    assert_close(gradients, {name: expected["gradients"][name] for name in gradients})


@pytest.mark.parametrize("name", NAMES)
def test_load_model_gives_the_same_outputs(folder, name):
    expected = torch.load(folder / f"{name}.pt", weights_only=True)
    model = rushlight.load_model(folder / f"{name}.pt2")
    rushlight.manual_seed(1)
    outputs = [torch.from_dlpack(output) for output in tree_leaves(model(*expected["inputs"]))]
    assert_close(outputs, expected["outputs"])


@pytest.mark.full
def test_pytorch_can_decompose_a_trace(folder):
    expected = torch.load(folder / "convolutional.pt", weights_only=True)
    program = torch.export.load(folder / "convolutional.pt2").run_decompositions()
    assert_close([program.module()(*expected["inputs"])], expected["outputs"])
