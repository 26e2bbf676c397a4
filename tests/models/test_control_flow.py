"""`cond`, `while_loop`, `map` and `scan`, whose nested graphs are planned like the outer one."""

import pytest
import torch
from torch import nn
from torch._higher_order_ops import associative_scan, scan, while_loop
from torch._higher_order_ops.map import map as map_rows
from torch.export import Dim

from comparing import Wired, assert_same

ROWS = {"x": {0: Dim("rows")}}


def test_each_branch_has_its_own_weights_and_sizes(load):
    def wiring(x, a, b, shared):
        def gate(t):
            return shared(a(t).relu()), t.sum(0)

        def skip(t):
            return b(shared(t[:1])) + 1, t.amax(1)

        y, z = torch.cond(x.sum() > 0, gate, skip, (x,))
        return shared(y).tanh(), z

    module = Wired(wiring, nn.Linear(5, 5), nn.Linear(5, 5), nn.Linear(5, 5))
    model = load(module, ROWS, x=torch.randn(3, 5))
    for rows, sign in [(3, 1), (3, -1), (6, -1), (6, 1), (3, 1), (3, 1)]:
        assert_same(model, module, sign * torch.rand(rows, 5))


@pytest.mark.full
def test_a_branch_on_a_size_takes_and_gives_numbers(load):
    def function(x):
        twice = x.shape[0] * 2
        y, count = torch.cond(
            x.shape[0] > 4, lambda t: (t + twice, 5), lambda t: (t - twice, 3), (x,)
        )
        return y * count, count

    model = load(function, ROWS, x=torch.randn(3, 2))
    for rows in (3, 7, 4, 5):
        assert_same(model, function, torch.randn(rows, 2))


def test_a_branch_gets_a_channels_last_result_and_may_see_its_strides(load):
    def wiring(x, conv, norm):
        def strided(t):
            return t.as_strided((6,), (5,)) * 1

        return torch.cond(
            x.mean() > 0, strided, lambda t: norm(conv(t)).view(-1)[:6] * 1, (conv(x),)
        )

    module = Wired(wiring, nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4))
    model = load(module, x=torch.randn(1, 4, 5, 5))
    for sign in (1, -1):
        assert_same(model, module, sign * torch.rand(1, 4, 5, 5))


@pytest.mark.parametrize("decompose", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_loop_runs_until_its_condition_fails(load, decompose):
    def wiring(x, layer):
        def step(i, t):
            grown = torch.cond(i % 2 == 0, lambda s: layer(s).tanh(), lambda s: s * 2, (t,))
            return i + 1, grown

        limit = x[0, 0].long()
        return while_loop(lambda i, t: i < limit, step, (torch.tensor(0), x))

    module = Wired(wiring, nn.Linear(4, 4))
    model = load(module, decompose=decompose, x=torch.ones(2, 4))
    for steps in (0.0, 1.0, 7.0):
        x = torch.randn(2, 4)
        x[0, 0] = steps
        assert_same(model, module, x)
    x = torch.zeros(2, 4)
    assert model(x)[1].data_ptr() != x.data_ptr()


def test_a_scan_carries_and_stacks(load):
    def wiring(x, cell):
        def step(carry, row):
            hidden = (cell(carry) + row).tanh()
            return hidden, (hidden * 2, row.sum())

        if torch.compiler.is_exporting():
            return scan(step, torch.zeros(4), x, reverse=True)
        carry, steps = torch.zeros(4), []
        for row in x.flip(0):
            carry, results = step(carry, row)
            steps.insert(0, results)
        return carry, [torch.stack(results) for results in zip(*steps, strict=True)]

    module = Wired(wiring, nn.Linear(4, 4))
    model = load(module, ROWS, x=torch.randn(3, 4))
    for rows in (3, 1, 40):
        assert_same(model, module, torch.randn(rows, 4))
    last, (stacked, sums) = model(torch.randn(0, 4))
    assert (last.numpy().tolist(), stacked.shape, sums.shape) == ([0] * 4, (0, 4), (0,))


def test_a_map_holds_a_scan_and_a_size_that_depends_on_data(load):
    def wiring(x, layer):
        def per_matrix(matrix, scale):
            total, _ = scan(lambda c, row: (c + layer(row), c.clone()), torch.zeros(3), matrix)
            return total * scale, matrix[matrix > 0].sum()

        return map_rows(per_matrix, x, x.mean())

    module = Wired(wiring, nn.Linear(3, 3))
    model = load(module, x=torch.randn(4, 2, 3))
    for _ in range(3):
        assert_same(model, module, torch.randn(4, 2, 3))


@pytest.mark.parametrize("mode", ["pointwise", pytest.param("generic", marks=pytest.mark.full)])
def test_an_associative_scan_combines_several_tensors(load, mode):
    def function(a, b):
        return associative_scan(
            lambda p, q: (p[0] * q[0], q[0] * p[1] + q[1]), (a, b), dim=1, combine_mode=mode
        )

    a, b = torch.rand(2, 9), torch.randn(2, 9)
    state, expected = torch.zeros(2), []
    for i in range(9):
        state = a[:, i] * state + b[:, i]
        expected.append(state)
    model = load(function, a=a, b=b)
    assert_same(model, lambda a, b: (a.cumprod(1), torch.stack(expected, 1)), a, b)


def test_vmap_nests(load):
    def wiring(x, layer):
        def per_column(column):
            sums = torch.vmap(lambda a, b: a + b, in_dims=(0, None))(layer(column), column)
            return sums, column.sum()

        return torch.vmap(per_column)(x.t())

    module = Wired(wiring, nn.Linear(3, 3))
    model = load(module, {"x": {1: Dim("columns")}}, x=torch.randn(3, 4))
    for columns in (4, 2):
        assert_same(model, module, torch.randn(3, columns))


@pytest.mark.full
def test_a_region_that_is_compiled_once_is_inlined(load):
    @torch.compiler.nested_compile_region
    def block(t):
        return t.sin() + 1

    def function(x):
        return block(block(x))

    assert_same(load(Wired(function), strict=True, x=torch.randn(3)), function, torch.randn(3))


@pytest.mark.cpu_only
def test_an_error_names_the_node_inside_the_branch(load):
    def function(x, index):
        return torch.cond(x.sum() > 0, lambda t: t[index], lambda t: t[:1] * 1, (x,))

    model = load(function, x=torch.ones(3), index=torch.tensor([1]))
    assert_same(model, function, -torch.ones(3), torch.tensor([7]))
    with pytest.raises(IndexError, match='node "cond": node "index'):
        model(torch.ones(3), torch.tensor([7]))
