"""Exports models, runs them through the command line and compares the results with PyTorch's."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import devices
from tools.zoo.matching import as_tensor, assert_outputs_match

ROOT = Path(__file__).resolve().parent.parent
CLI = Path(os.environ.get("RUSHLIGHT_CLI", ROOT / "build/release/bin/rushlight")).resolve()
TIMEOUT_SECONDS = 600


def rushlight(*arguments, status=0, env=None, cwd=None):
    """Runs the program, asserts its exit status, and returns the finished process."""
    process = subprocess.run(
        [CLI, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=TIMEOUT_SECONDS,
    )
    assert process.returncode == status, process.stderr
    return process


class Function(torch.nn.Module):
    """A module whose `forward` is the given function, with that function's argument names."""

    def __init__(self, function):
        super().__init__()
        self.forward = function


def export(model, path, args=(), kwargs=None, dynamic_shapes=None):
    """Saves a module or a function as a user would, with no decompositions. Returns `path`."""
    module = model if isinstance(model, torch.nn.Module) else Function(model)
    program = torch.export.export(module, args, kwargs, dynamic_shapes=dynamic_shapes)
    torch.export.save(program, path)
    return path


def input_arguments(inputs, folder):
    """Saves tensors and numbers, keyed by name, and returns the arguments that pass them."""
    if inputs is None:
        return []
    path = Path(folder) / "inputs.safetensors"
    save_file({name: as_tensor(value).contiguous().clone() for name, value in inputs.items()}, path)
    return [path]


def _options_of_tested_device(options):
    device = devices.tested_device()
    if device != "vulkan":
        return "--device", device
    if "int8" in options:
        pytest.skip("Vulkan has no int8 kernels.")
    return "--device", device, "--allow-cpu-fallback"


def run(archive, inputs=None, *, options=(), env=None):
    """Returns the outputs, keyed output_0, ... With no inputs, the archive's examples are used."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "outputs.safetensors"
        if "--device" not in options:
            options = (*options, *_options_of_tested_device(options))
        rushlight("run", archive, *input_arguments(inputs, folder), "-o", output, *options, env=env)
        return {name: tensor.clone() for name, tensor in load_file(output).items()}


def refusal(archive, inputs=None):
    """Asserts that the run fails cleanly and writes nothing. Returns the message."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "outputs.safetensors"
        process = rushlight(
            "run", archive, *input_arguments(inputs, folder), "-o", output, status=1
        )
        assert not output.exists()
        return process.stderr


def assert_runs_like(model, archive, inputs, *, options=(), env=None):
    """Asserts that the archive gives what `model(**inputs)` gives in PyTorch."""
    actual = run(archive, inputs, options=options, env=env)
    with torch.no_grad():
        assert_outputs_match(actual, model(**inputs))
