"""Fixtures for tests that export a few lines of PyTorch and run the archive."""

import copy
import itertools

import pytest
import torch

import harness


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
