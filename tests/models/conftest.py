"""Fixtures for tests that export a few lines of PyTorch and run the archive."""

import copy
import io
import itertools

import pytest
import torch

import harness
import on_device


@pytest.fixture
def export(tmp_path):
    """export(model, dynamic_shapes=None, **example_inputs) returns the archive's path."""
    numbers = itertools.count()

    def export_model(model, dynamic_shapes=None, **inputs):
        # Exporting runs the model, which may write to its inputs and to itself.
        model, inputs = copy.deepcopy((model, inputs))
        path = tmp_path / f"model{next(numbers)}.pt2"
        return harness.export(model, path, (), inputs, dynamic_shapes)

    return export_model


@pytest.fixture
def check(export):
    """check(model, **inputs) exports for these inputs, and compares a run on them with PyTorch."""

    def check_model(model, **inputs):
        if isinstance(model, torch.nn.Module):
            model.eval()
        harness.assert_runs_like(model, export(model, **inputs), inputs)

    return check_model


@pytest.fixture
def load():
    """load(model, dynamic_shapes=None, **example_inputs) exports, and returns the loaded model.

    `decompose` is True for the default table of decompositions, or a table.
    """

    def load_model(model, dynamic_shapes=None, *, decompose=False, strict=False, **inputs):
        module = model.eval() if isinstance(model, torch.nn.Module) else harness.Function(model)
        module, inputs = copy.deepcopy((module, inputs))
        program = torch.export.export(
            module, (), inputs, dynamic_shapes=dynamic_shapes, strict=strict
        )
        if decompose is not False:
            program = program.run_decompositions(None if decompose is True else decompose)
        archive = io.BytesIO()
        torch.export.save(program, archive)
        return on_device.load_model(archive.getvalue())

    return load_model
