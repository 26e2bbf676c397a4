"""Nested tensors, beside the strided layout of `torch.nested`."""

import pytest
import rushlight
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.direct import assert_same_values, call_ours
from conformance.mirror import to_rushlight, to_torch

aten, ours = torch.ops.aten, rushlight.ops.aten
pytestmark = pytest.mark.filterwarnings("ignore:.*nested tensors")
LENGTHS = (3, 1, 18, 4)


def parts(*tail, lengths=LENGTHS):
    return [torch.randn(length, *tail) for length in lengths]


def nested(*tail, lengths=LENGTHS):
    return torch.nested.nested_tensor(parts(*tail, lengths=lengths))


def heads(lengths=LENGTHS):
    return nested(2, 8, lengths=lengths).transpose(1, 2)


def our_nested(tensors):
    return ours._nested_tensor_from_tensor_list.default([*map(to_rushlight, tensors)])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    sizes=st.lists(st.tuples(st.integers(1, 5), st.integers(1, 4)), min_size=1, max_size=4),
    margin=st.integers(0, 2),
)
def test_to_padded_and_back(sizes, margin):
    tensors = [torch.randn(size) for size in sizes]
    assert_same_values(aten._nested_tensor_from_tensor_list.default, tensors, torch.float64)
    x = torch.nested.nested_tensor(tensors)
    wider = [len(sizes), *(max(each) + margin for each in zip(*sizes, strict=True))]
    assert_same_values(aten.to_padded_tensor.default, x, -1.5)
    assert_same_values(aten.nested_to_padded_tensor.default, x, 2.0, wider)
    padded = x.to_padded_tensor(0, wider)
    assert_same_values(aten._nested_from_padded.default, padded, x._nested_tensor_size())
    [back] = call_ours(aten._nested_from_padded_and_nested_example.default, padded, x)
    torch.testing.assert_close(back["parts"], tensors)


def test_from_padded_heads():
    sizes = nested(16)._nested_tensor_size()
    assert_same_values(aten._nested_from_padded.default, torch.randn(4, 2, 20, 8), sizes, True)


def test_from_a_mask():
    padded, mask = torch.randn(3, 6, 4), torch.arange(6) < torch.tensor([[2], [0], [5]])
    for _ in range(2):
        assert_same_values(aten._nested_tensor_from_mask.default, padded, mask, False)
        assert_same_values(aten._nested_tensor_from_mask_left_aligned.default, padded, mask)
        mask[0, 4] = True
    with pytest.raises(RuntimeError, match="must come first"):
        call_ours(aten._nested_tensor_from_mask.default, padded, mask)


def test_a_ragged_size_is_minus_one():
    x = our_nested(parts(6))
    assert (x.is_nested, x.shape, ours.sym_numel.default(x)) == (True, (4, -1, 6), sum(LENGTHS) * 6)


def test_printing_shows_each_part():
    text = repr(our_nested([torch.arange(2), torch.arange(3)]))
    assert text == "nested_tensor([\ntensor([0, 1]),\ntensor([0, 1, 2]),\n])"


# Each makes its arguments when the test runs, so that they are seeded.
CALLS = [
    (aten._nested_tensor_size.default, lambda: [heads()]),
    (aten._nested_tensor_strides.default, lambda: [heads()]),
    (aten._nested_tensor_storage_offsets.default, lambda: [nested(6)]),
    (aten.unbind.int, lambda: [heads()]),
    (aten.select.int, lambda: [nested(6), 0, -2]),
    (aten.select.int, lambda: [nested(6), 2, 1]),
    (aten.clone.default, lambda: [heads()]),
    (aten.contiguous.default, lambda: [heads()]),
    (aten.to.dtype, lambda: [nested(6), torch.float16]),
    (aten.zeros_like.default, lambda: [nested(6)]),
    (aten.gelu.default, lambda: [nested(6)]),
    (aten.relu_.default, lambda: [nested(6)]),
    (aten.add.Tensor, lambda: [nested(6), nested(6)]),
    (aten.add_.Tensor, lambda: [nested(6), nested(6)]),
    (aten.mul.Tensor, lambda: [heads(), heads()]),
    (aten.mul.Scalar, lambda: [nested(), 3]),
    (aten.masked_fill.Scalar, lambda: [nested(6), nested(6) > 0, 2.0]),
    (aten.dropout.default, lambda: [nested(6), 0.5, False]),
    (aten.linear.default, lambda: [nested(6), torch.randn(9, 6), torch.randn(9)]),
    (aten.layer_norm.default, lambda: [nested(2, 6), [2, 6], *torch.randn(2, 2, 6)]),
    (aten.embedding.default, lambda: [torch.randn(2, 5), (nested() > 0).long()]),
    (aten.softmax.int, lambda: [nested(6), 1]),
    (aten._softmax.default, lambda: [heads(), -1, False]),
    (aten.sum.dim_IntList, lambda: [nested(6), [-1], True]),
    (aten.matmul.default, lambda: [heads(), heads((2, 5, 1, 7)).transpose(-1, -2)]),
    (aten.bmm.default, lambda: [nested(6).transpose(1, 2), nested(5)]),
    (aten.transpose.int, lambda: [nested(6), -1, 1]),
    (aten.unsqueeze.default, lambda: [nested(6), -1]),
    (aten.squeeze.dim, lambda: [nested(1, 6), 2]),
    (aten.view.default, lambda: [nested(6), [4, -1, 2, 3]]),
    (aten.reshape.default, lambda: [heads().contiguous().transpose(1, 2), [4, -1, 16]]),
    (aten.chunk.default, lambda: [nested(6), 3, -1]),
    (aten.cat.default, lambda: [[nested(6), nested(2)], -1]),
    (
        aten.scaled_dot_product_attention.default,
        lambda: [heads(each).contiguous() for each in ((2, 9, 1, 5), LENGTHS, LENGTHS)],
    ),
]


@pytest.mark.parametrize(("overload", "make"), CALLS, ids=[call[0].name() for call in CALLS])
def test_operators(overload, make):
    assert_same_values(overload, *make())


@pytest.mark.parametrize("sizes", [(6,), (1, 1, 6), (4, 1, 6), (4, 1, 1)])
def test_a_plain_tensor_broadcasts(sizes):
    x, plain = nested(6), torch.randn(sizes)
    [result] = call_ours(aten.sub.Tensor, plain, x)
    expected = [row - part for row, part in zip(plain.expand(4, 1, 6), x.unbind(), strict=True)]
    torch.testing.assert_close(result["parts"], expected)


def test_causal_attention_sees_each_sequence_alone():
    attend, operands = aten.scaled_dot_product_attention.default, [heads() for _ in range(3)]
    [result] = call_ours(attend, *operands, None, 0.0, True)
    each = zip(*(operand.unbind() for operand in operands), strict=True)
    torch.testing.assert_close(result["parts"], [attend(*qkv, None, 0.0, True) for qkv in each])


def test_views_share_memory_and_copies_do_not():
    tensors = parts(6)
    x = our_nested(tensors)
    copy = ours.clone.default(x)
    ours.zero_.default(ours.narrow.default(ours.transpose.int(x, 1, 2), 1, 0, 2))
    torch.testing.assert_close([*map(to_torch, ours.unbind.int(copy))], tensors)
    for tensor in tensors:
        tensor[:, :2] = 0
    torch.testing.assert_close([*map(to_torch, ours.unbind.int(x))], tensors)


def test_anything_else_is_a_clear_error():
    x = nested(6)
    for overload, arguments, message in [
        (aten.cumsum.default, (x, 1), "cumsum: nested tensors do not support"),
        (aten.sum.default, (x,), "along all dimensions"),
        (aten.softmax.int, (x, 0), "along dimension 0"),
        (aten.add.Tensor, (x, nested(6, lengths=(1, 2))), "number of parts"),
        (aten.add.Tensor, (x, nested(6, lengths=(2, 2, 2, 2))), "broadcast"),
        (aten.add_.Tensor, (torch.ones(6), x), "plain tensor"),
        (aten.linear.default, (x.transpose(1, 2), torch.ones(2, 3)), "same in all parts"),
        (aten.view.default, (x, [2, -1, 6]), "number of parts"),
        (aten.to_padded_tensor.default, (x, 0.0, [4, 17, 6]), "at least"),
        (aten.to_padded_tensor.default, (torch.ones(2), 0.0), "expected a nested"),
        (aten._nested_from_padded.default, (torch.ones(1, 2), torch.tensor([[3]])), "not fit"),
        (aten._nested_tensor_from_tensor_list.default, ([],), "at least one part"),
        (aten._nested_tensor_from_tensor_list.default, ([torch.ones(2), x[0]],), "one rank"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call_ours(overload, *arguments)
