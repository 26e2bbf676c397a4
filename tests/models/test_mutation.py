"""In-place operators, which an archive holds without declaring them."""

import torch
from torch import nn

import harness
from tools.zoo.matching import assert_outputs_match


def test_a_write_to_a_view_reaches_its_base(check):
    def model(x):
        y = x * 2
        y[:, 1:3] = 7
        y[0].add_(x[1])
        y.t()[4].mul_(-1)
        y.view(-1)[::5].relu_()
        return y

    check(model, x=torch.randn(3, 5))


def test_a_write_to_the_base_reaches_an_earlier_view(check):
    def model(x):
        y = x + 1
        row, copied = y[1], y[1].clone()
        y.mul_(3)
        return row, copied, row + copied

    check(model, x=torch.randn(3, 5))


def test_a_value_read_before_a_write_keeps_the_old_contents(check):
    def model(x):
        y = x.exp()
        before = y + 1
        y.sub_(5)
        return before * y

    check(model, x=torch.randn(40))


def test_conversions_that_change_nothing_alias_and_others_copy(check):
    def model(x):
        y = x.clone()
        y.to(torch.float32).add_(1)
        y.contiguous().add_(2)
        y.reshape(-1).add_(4)
        nn.functional.dropout(y, training=False).add_(8)
        y.to(torch.float64).add_(16)
        y.t().contiguous().add_(32)
        y.t().reshape(-1).add_(64)
        return y

    check(model, x=torch.randn(3, 5))


def test_a_tensor_made_from_constants_and_then_written_is_not_folded(check):
    def model(x):
        canvas = torch.zeros(4, 6)
        blank = canvas + 1
        canvas[1:3, ::2] = x
        canvas[0] += 2
        return canvas, blank

    check(model, x=torch.randn(2, 3))


def test_a_mask_filled_in_slices_is_right(check):
    def model(x):
        mask = torch.zeros(6, 6)
        for number, part in enumerate([slice(0, 2), slice(2, 5), slice(5, None)]):
            mask[part, part] = number + 1
        return x + mask

    check(model, x=torch.randn(6, 6))


def test_a_written_input_is_seen_by_later_reads(check):
    def model(x):
        before = x * 1
        x[0].add_(10)
        return before, x, x.sum()

    check(model, x=torch.randn(2, 3))


def test_each_run_starts_from_the_exported_buffers(export):
    class Accumulator(nn.Module):
        def __init__(self):
            super().__init__()
            self.total = nn.Buffer(torch.arange(4.0))
            self.calls = nn.Buffer(torch.tensor(0), persistent=False)

        def forward(self, x):
            self.total.add_(x)
            self.calls += 1
            return self.total * self.calls

    inputs = {"x": torch.randn(4)}
    harness.assert_runs_like(Accumulator(), export(Accumulator(), **inputs), inputs)


def test_a_weight_that_is_written_is_not_packed_beforehand(check):
    class Drifting(nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = nn.Buffer(torch.randn(9, 7))

        def forward(self, x):
            before = nn.functional.linear(x, self.weight)
            self.weight[0].add_(x[0])
            return before, nn.functional.linear(x, self.weight)

    check(Drifting(), x=torch.randn(3, 7))


def test_an_in_place_activation_is_not_fused_past_another_reader(check):
    class Forked(nn.Module):
        def __init__(self):
            super().__init__()
            self.convolution = nn.Conv2d(3, 5, 3)

        def forward(self, x):
            y = self.convolution(x)
            view, copied = y.flatten(2), y * 1
            return y.relu_(), view, copied

    check(Forked(), x=torch.randn(1, 3, 7, 7))


def test_an_in_place_sum_keeps_the_dtype_of_its_target(check):
    def model(x, y):
        return x.clone().add_(y)

    check(model, x=torch.randn(5), y=torch.randn(5, dtype=torch.float64))


def test_declared_mutations_of_a_functional_archive_are_not_outputs(tmp_path):
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.total = nn.Buffer(torch.ones(4))

        def forward(self, x):
            self.total.add_(x)
            return self.total * 2

    x = torch.randn(4)
    program = torch.export.export(Counter(), (x,)).run_decompositions({})
    torch.export.save(program, tmp_path / "m.pt2")
    assert_outputs_match(harness.run(tmp_path / "m.pt2", {"x": x}), Counter()(x))
