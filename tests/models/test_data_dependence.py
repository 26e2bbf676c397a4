"""Sizes and numbers that come from data, which cut a graph into planned segments."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

from comparing import Wired, assert_same


def writes_through_views(x):
    y = x * 2
    row, column = y[1], y[:, 2]
    row.add_(x[x > 0].sum())
    column.mul_(x.max().item())
    return y, row + 1, y.as_strided((3,), (2,), 1)


def slices_by_a_count(x):
    count = (x[:, 0] > 0).sum().item()
    torch._check(count >= 0)
    torch._check(count <= 4)
    return x[:count].exp(), torch.arange(count), count + 1


FUNCTIONS = {
    "mask": lambda x: (x[x > 0].sqrt() + x.sum(), x.cos()),
    "nonzero": lambda x: (x.relu().nonzero().float() @ x[:2], x.t()),
    "masked_select": lambda x: torch.cat([x.masked_select(x < 0), x[0]]).softmax(0),
    "float_item": lambda x: (x * x.max().item()).tanh() @ x.t(),
    "repeats": lambda x: x.repeat_interleave((x[:, 0] > 0) + 1, dim=0) * 2,
    "masked_write": lambda x: x.index_put_((x > 0,), x[x > 0] * -3) + 1,
    "unique": lambda x: x.round().unique(return_inverse=True, return_counts=True),
    "count": slices_by_a_count,
    "views": writes_through_views,
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_results_follow_the_data(load, name):
    model = load(FUNCTIONS[name], x=torch.randn(4, 5))
    # What varies is interpreted at first, and planned when its sizes come again.
    for x in [torch.randn(4, 5), torch.rand(4, 5), -torch.rand(4, 5)] * 3:
        assert_same(model, FUNCTIONS[name], x)


def route_to_experts(x, router, *experts):
    chosen = router(x).argmax(1)
    result = torch.zeros_like(x)
    for number, expert in enumerate(experts):
        (rows,) = torch.where(chosen == number)
        result.index_add_(0, rows, expert(x[rows]).relu())
    return router(result)


@pytest.mark.parametrize("decompose", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_mixture_of_experts_runs_on_several_threads(load, decompose):
    module = Wired(route_to_experts, nn.Linear(6, 3), *(nn.Linear(6, 6) for _ in range(3)))
    sizes = {"x": {0: torch.export.Dim("tokens")}}
    model = load(module, sizes, decompose=decompose, x=torch.randn(5, 6))
    inputs = [torch.randn(tokens, 6) for tokens in (1, 2, 9, 9)] * 6
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model, inputs))
    for x, result in zip(inputs, results, strict=True):
        assert_same(lambda _, result=result: result, module, x)


def test_a_failed_check_is_an_error_and_the_model_goes_on(load):
    def function(x):
        count = x.item()
        torch._check(count >= 1)
        torch._check(count <= 5)
        return torch.ones(count)

    model = load(function, x=torch.tensor(3))
    for count in (9, 9, 9, 0):
        with pytest.raises(RuntimeError, match="u0"):
            model(torch.tensor(count))
        assert_same(model, function, torch.tensor(2))
