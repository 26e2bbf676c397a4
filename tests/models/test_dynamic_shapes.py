"""Symbolic sizes, their ranges, and the guards that export records."""

import pytest
import torch
from torch.export import Dim

import harness


def test_sizes_that_the_graph_computes_follow_the_input(export):
    def model(x):
        rows, columns = x.shape
        ramp = torch.arange(rows * columns).view(columns, rows).t()
        return x / columns + ramp, x[:, : columns // 2], torch.ones(rows + 1, 2 * columns), rows

    archive = export(model, {"x": {0: Dim.AUTO, 1: Dim.AUTO}}, x=torch.randn(4, 10))
    for shape in [(4, 10), (3, 7), (17, 33)]:
        harness.assert_runs_like(model, archive, {"x": torch.randn(shape)})


def test_a_dynamic_dimension_may_be_one(export):
    model = torch.nn.Linear(5, 3)
    archive = export(model, {"input": {0: Dim("batch")}}, input=torch.randn(4, 5))
    harness.assert_runs_like(model, archive, {"input": torch.randn(1, 5)})


def test_an_empty_batch_gives_an_empty_output(export):
    model = torch.nn.Sequential(torch.nn.Conv2d(2, 3, 3), torch.nn.ReLU(), torch.nn.Linear(4, 2))
    archive = export(model, {"input": {0: Dim("batch")}}, input=torch.randn(4, 2, 6, 6))
    harness.assert_runs_like(model, archive, {"input": torch.randn(0, 2, 6, 6)})


@pytest.mark.parametrize("size", [3, 10])
def test_a_size_outside_the_range_is_refused(export, size):
    archive = export(lambda x: x + 1, {"x": {0: Dim("n", min=4, max=9)}}, x=torch.randn(6))
    message = harness.refusal(archive, {"x": torch.randn(size)})
    assert '"x"' in message and f"is {size}" in message and "9" in message


def test_inputs_that_share_a_dimension_must_agree(export):
    n = Dim("n")
    archive = export(lambda a, b: a + b, [{0: n}, {0: n}], a=torch.randn(6), b=torch.randn(6))
    # One element would broadcast, so only a check of the inputs can notice.
    assert '"b"' in harness.refusal(archive, {"a": torch.randn(7), "b": torch.randn(1)})


def test_a_derived_dimension_is_solved_and_checked(export):
    def model(long, short):
        return long[1::2] + short

    n = Dim("n", max=50)
    archive = export(model, [{0: 2 * n + 1}, {0: n}], long=torch.randn(9), short=torch.randn(4))
    harness.assert_runs_like(model, archive, {"long": torch.randn(23), "short": torch.randn(11)})
    assert "22" in harness.refusal(archive, {"long": torch.randn(22), "short": torch.randn(11)})


def test_a_dimension_that_only_appears_multiplied_is_solved(export):
    def model(x):
        return x.view(-1, 3).sum(1)

    archive = export(model, {"x": {0: 3 * Dim("n", min=2, max=50)}}, x=torch.randn(12))
    harness.assert_runs_like(model, archive, {"x": torch.randn(21)})
    assert "20" in harness.refusal(archive, {"x": torch.randn(20)})


@pytest.mark.parametrize(
    ("condition", "same_branch", "other_branch"),
    [
        (lambda rows, columns: rows % 3 == 0, (9, 4), (7, 4)),
        (lambda rows, columns: rows > columns, (11, 10), (5, 5)),
        (lambda rows, columns: rows * columns != 35, (5, 8), (5, 7)),
    ],
)
def test_a_branch_on_a_shape_is_guarded(export, condition, same_branch, other_branch):
    def model(x):
        return x + 1 if condition(*x.shape) else x - 1

    archive = export(model, {"x": {0: Dim.AUTO, 1: Dim.AUTO}}, x=torch.randn(6, 4))
    harness.assert_runs_like(model, archive, {"x": torch.randn(same_branch)})
    assert "x" in harness.refusal(archive, {"x": torch.randn(other_branch)})


def test_an_integer_input_may_be_dynamic(export):
    def model(x, count):
        return x.expand(count, -1) * count, count + 1

    archive = export(model, {"x": None, "count": Dim.DYNAMIC}, x=torch.randn(3), count=4)
    harness.assert_runs_like(model, archive, {"x": torch.randn(3), "count": 7})
