"""What goes into a model and comes out of it, and what happens when the wrong thing goes in."""

import pytest
import torch
from torch import nn

import harness
from tools.zoo.matching import assert_outputs_match


def test_keyword_inputs_bind_by_name_whatever_order_export_saw(check):
    check(lambda a, b, c: a - 2 * b + 3 * c, c=torch.randn(3), a=torch.randn(3), b=torch.randn(3))


def test_inputs_keep_the_names_that_export_mangles(check):
    check(lambda Q, K: Q @ K.t(), Q=torch.randn(2, 3), K=torch.randn(2, 3))


def test_constants_fixed_at_export_are_not_passed(export):
    def model(scale, x, mode, bias, flag):
        return x * scale if mode == "scale" and bias is None and flag else x

    x = torch.randn(4)
    archive = export(model, scale=2.5, x=x, mode="scale", bias=None, flag=True)
    assert_outputs_match(harness.run(archive, {"x": x}), x * 2.5)
    assert_outputs_match(harness.run(archive), x * 2.5)


def test_nested_inputs_run_from_the_stored_examples(export):
    def model(pair, table):
        return pair[0] * pair[1] - table["bias"]

    inputs = {"pair": (torch.randn(3), torch.randn(3)), "table": {"bias": torch.randn(1)}}
    assert_outputs_match(harness.run(export(model, **inputs)), model(**inputs))


def test_outputs_may_be_none_numbers_duplicates_inputs_and_constants(check):
    def model(x):
        y = x + 1
        return y, None, 3, {"again": y, "input": x, "nested": [2.5, True]}, torch.arange(3)

    check(model, x=torch.randn(2, 3))


def test_outputs_may_be_views(check):
    check(lambda x: ((x + 1).t(), x[1:, ::2], x[0, 0].expand(2, 2)), x=torch.randn(3, 5))


def test_an_unused_input_is_accepted(check):
    check(lambda x, unused: x + 1, x=torch.randn(3), unused=torch.randn(2))


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_inputs_may_be_zero_dimensional_or_empty(check, shape):
    check(lambda x: (x * 2, x.sum()), x=torch.randn(shape))


def test_a_model_exported_channels_last_accepts_a_contiguous_input(check):
    def model(x):
        return x.permute(0, 2, 3, 1).view(-1, 3) * 2  # Only channels-last strides allow the view.

    check(model, x=torch.randn(2, 3, 4, 5).contiguous(memory_format=torch.channels_last))


def test_a_convolutions_output_can_be_viewed_as_in_pytorch(check):
    class Flattened(nn.Module):
        def __init__(self):
            super().__init__()
            self.convolution = nn.Conv2d(4, 6, 3)

        def forward(self, x):
            y = self.convolution(x)
            return y.view(2, -1), y.view(2, 2, 3, 5, 5).transpose(1, 2).reshape(2, 6, 5, 5)

    check(Flattened(), x=torch.randn(2, 4, 7, 7))


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"image": torch.zeros(2, 3, dtype=torch.float64)}, ["image", "float32", "float64"]),
        ({"image": torch.zeros(2, 17)}, ["image", "17", "3"]),
        ({"image": torch.zeros(2, 3, 1)}, ["image", "2", "3"]),
        ({"picture": torch.zeros(2, 3)}, ["image"]),
        ({"image": torch.zeros(2, 3), "extra": torch.zeros(1)}, ["extra", "image"]),
    ],
    ids=["dtype", "size", "rank", "name", "surplus"],
)
def test_a_wrong_input_is_named_with_what_was_expected_and_what_came(export, inputs, words):
    archive = export(lambda image: image + 1, image=torch.zeros(2, 3))
    message = harness.refusal(archive, inputs).replace(str(archive), "")
    assert all(word in message for word in words), message


def test_all_missing_operators_are_listed_at_once(export):
    @torch.library.custom_op("tests::first_unknown", mutates_args=())
    def first(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    @torch.library.custom_op("tests::second_unknown", mutates_args=())
    def second(x: torch.Tensor) -> torch.Tensor:
        return x + 2

    for operator in (first, second):
        operator.register_fake(torch.empty_like)
    message = harness.refusal(export(lambda x: second(first(x).relu()), x=torch.zeros(3)))
    assert "first_unknown" in message and "second_unknown" in message
