"""Gradients of reductions, indexing and padding at ties, zeros and sizes that OpInfo leaves out."""

import pytest
import rushlight
import torch
from torch.nn import functional

from .direct import assert_finite_differences, assert_same_gradients, call_ours
from .mirror import to_rushlight, to_torch

aten = torch.ops.aten


def variable(*sizes, dtype=torch.float64):
    return torch.randn(sizes, dtype=dtype).requires_grad_()


def with_ties(*sizes, dtype=torch.float64):
    """Of three values, one of which is zero."""
    return (torch.randint(3, sizes) * 0.75).to(dtype).requires_grad_()


@pytest.mark.parametrize("function", [torch.prod, torch.cumprod])
@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize("dim", [0, 1])
def test_products_with_any_number_of_zeros(function, dtype, dim):
    x = with_ties(5, 4, dtype=dtype)
    assert_same_gradients(function, x, dim)
    assert_finite_differences(function, x, dim)


def test_cumprod_in_place():
    assert_same_gradients(lambda x: x.clone().cumprod_(1), with_ties(6, 5))


def test_logcumsumexp_over_a_wide_range():
    x = (torch.randn(300, 70, dtype=torch.float64) * 500).requires_grad_()
    assert_same_gradients(torch.logcumsumexp, x, 0)


@pytest.mark.parametrize("function", [torch.amax, torch.min, torch.median, torch.nanmedian])
def test_ties_share_the_gradient(function):
    assert_same_gradients(function, with_ties(7, 3))


@pytest.mark.parametrize("function", [torch.max, torch.median, torch.nanmedian])
def test_a_nan_that_is_the_result_gets_the_gradient(function):
    assert_same_gradients(function, torch.tensor([1, torch.nan, 2, torch.nan], requires_grad=True))


def test_a_deviation_of_zero_has_a_gradient_of_zero():
    assert_same_gradients(torch.std_mean, torch.ones(3, 4, requires_grad=True), 1)


@pytest.mark.parametrize("reduce", ["sum", "prod", "mean", "amax", "amin"])
@pytest.mark.parametrize("include_self", [False, True])
def test_scattered_reductions_with_ties_and_zeros(reduce, include_self):
    arguments = with_ties(5, 6), 0, torch.randint(5, (7, 6)), with_ties(7, 6), reduce
    assert_same_gradients(torch.scatter_reduce, *arguments, include_self=include_self)
    if reduce == "prod":
        assert_finite_differences(torch.scatter_reduce, *arguments, include_self=include_self)


@pytest.mark.parametrize("reduce", ["sum", "prod"])
def test_a_source_may_be_larger_than_its_index(reduce):
    """PyTorch's own backward pass refuses this."""
    x, index, source = torch.randn(3, 4), torch.randint(3, (2, 3)), torch.randn(4, 5)
    ours = to_rushlight(source).requires_grad_()
    to_rushlight(x).scatter_reduce(0, to_rushlight(index), ours, reduce).sum().backward()
    x.scatter_reduce(0, index, source.requires_grad_()[:2, :3], reduce).sum().backward()
    torch.testing.assert_close(to_torch(ours.grad), source.grad)


def test_a_slice_that_is_named_twice_is_filled_once():
    assert_same_gradients(torch.index_fill, variable(3, 5), 1, torch.tensor([4, 0, 4]), variable())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("options", [{}, {"padding_idx": 3}, {"scale_grad_by_freq": True}])
@pytest.mark.parametrize("rows", [7, 3000])
def test_embedding(dtype, options, rows):
    indices = torch.randint(rows, (50, 12)).t()
    assert_same_gradients(functional.embedding, indices, variable(rows, 37, dtype=dtype), **options)


def test_embedding_with_a_largest_norm():
    def look_up(weight):
        return functional.embedding(torch.tensor([4, 1, 4]), weight.clone(), max_norm=0.5)

    assert_same_gradients(look_up, variable(6, 5))


def test_an_embeddings_gradient_is_the_same_on_any_number_of_threads():
    arguments = torch.randn(4000, 33), torch.randint(50, (4000,)), 50, -1, False
    gradients, before = [], rushlight.get_num_threads()
    try:
        for threads in (1, 3):
            rushlight.set_num_threads(threads)
            gradients += call_ours(aten.embedding_dense_backward.default, *arguments)
    finally:
        rushlight.set_num_threads(before)
    assert torch.equal(*gradients)


@pytest.mark.parametrize("index", [-1, 5])
def test_an_embeddings_gradient_refuses_an_index_out_of_range(index):
    with pytest.raises(IndexError, match="out of range"):
        call_ours(
            aten.embedding_dense_backward.default,
            torch.ones(1, 2),
            torch.tensor([index]),
            5,
            -1,
            False,
        )


def test_embedding_to_the_second_order():
    indices = torch.randint(4, (9,), dtype=torch.int32)
    assert_finite_differences(
        lambda weight: functional.embedding(indices, weight) ** 2, variable(5, 3)
    )


@pytest.mark.parametrize("mode", ["sum", "mean", "max"])
@pytest.mark.parametrize("padding_idx", [None, 2])
@pytest.mark.parametrize("include_last_offset", [False, True])
def test_bags_some_of_which_are_empty(mode, padding_idx, include_last_offset):
    assert_same_gradients(
        functional.embedding_bag,
        torch.randint(9, (60,)),
        variable(11, 5),
        torch.tensor([0, 0, 7, 8, 8, 41, 60]),
        mode=mode,
        per_sample_weights=variable(60) if mode == "sum" else None,
        include_last_offset=include_last_offset,
        padding_idx=padding_idx,
    )


def test_bags_scale_by_frequency_as_embedding_does():
    indices, weight = torch.randint(6, (20,)), variable(7, 3)
    ours = to_rushlight(weight.detach()).requires_grad_()
    offsets = to_rushlight(torch.tensor([0, 9]))
    bags = rushlight.ops.aten.embedding_bag.default(ours, to_rushlight(indices), offsets, True)
    bags[0].sum().backward()
    functional.embedding(indices, weight, scale_grad_by_freq=True).sum().backward()
    torch.testing.assert_close(to_torch(ours.grad), weight.grad)


def test_weighted_bags_to_the_second_order():
    indices, offsets = torch.randint(4, (8,)), torch.tensor([0, 3, 3])

    def bags(weight, factors):
        return functional.embedding_bag(
            indices, weight, offsets, mode="sum", per_sample_weights=factors
        )

    assert_finite_differences(bags, variable(5, 2), variable(8))


@pytest.mark.parametrize("mode", ["constant", "reflect", "replicate", "circular"])
@pytest.mark.parametrize("pad", [(3, 4, 0, 0), (-2, 2, 3, -1), (0, -1, 1, 1)])
def test_padding_that_also_crops(mode, pad):
    assert_same_gradients(functional.pad, variable(2, 3, 6, 5), pad, mode)


def test_joining_with_a_placeholder_and_mixed_dtypes():
    parts = variable(2, 3), variable(0), variable(2, 1, dtype=torch.float32)
    assert_same_gradients(lambda *parts: torch.cat(parts, -1), *parts)


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("side", ["left", "right"])
def test_padded_sequences(batch_first, side):
    def batch(*sequences):
        return aten.pad_sequence(sequences, batch_first, 0.5, side)

    assert_same_gradients(batch, variable(2, 3), variable(5, 3), variable(0, 3))
