"""Indexing and padding in combinations that PyTorch's own samples leave out."""

import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from .compare import Comparison, assert_same_call

aten = torch.ops.aten
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def counting(sizes):
    return torch.arange(float(torch.Size(sizes).numel())).view(sizes)


def in_any_order(draw, tensor):
    order = draw(st.permutations(range(tensor.dim())))
    return torch.empty_permuted(tensor.shape, order, dtype=tensor.dtype).copy_(tensor)


@st.composite
def indexed_tensors(draw):
    """A tensor, and for some of its dimensions an integer index or a mask, which broadcast."""
    sizes = draw(st.lists(st.integers(1, 4), min_size=1, max_size=4))
    generator = torch.Generator().manual_seed(draw(st.integers(0, 99)))
    indices = []
    for size in sizes[: draw(st.integers(1, len(sizes)))]:
        kind = draw(st.sampled_from([None, torch.int64, torch.int32, torch.bool]))
        if kind is None:
            indices.append(None)
        elif kind == torch.bool:
            indices.append(torch.arange(size) == draw(st.integers(0, size - 1)))
        else:
            shape = draw(st.sampled_from([(), (1,), (3,), (2, 1), (2, 3)]))
            index = torch.randint(-size, size, shape, dtype=kind, generator=generator)
            indices.append(in_any_order(draw, index))
    assume(any(index is not None for index in indices))
    return in_any_order(draw, counting(sizes)), indices


@seeded
@given(indexed_tensors())
def test_any_mix_of_indices(case):
    tensor, indices = case
    picked = assert_same_call(aten.index.Tensor, tensor, indices)
    assert_same_call(aten.index_put.default, tensor, indices, picked + 1, True)
    assert_same_call(aten.index_put.default, tensor, indices, torch.tensor(-1.0))


@seeded
@given(
    st.sampled_from(["constant", "reflect", "replicate", "circular"]),
    st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2)), min_size=1, max_size=3),
)
def test_padding_mixed_with_cropping(mode, pairs):
    tensor = counting([2, 2, *[5, 6, 7][: len(pairs)]])
    assert_same_call(aten.pad.default, tensor, [amount for pair in pairs for amount in pair], mode)


def test_the_forms_of_index_put_that_compilers_use():
    indices, values = [None, torch.tensor([2, 0, 2])], counting([4, 3])
    assert_same_call(aten._unsafe_index_put.default, counting([4, 5]), indices, values, True)
    assert_same_call(aten._index_put_impl_.default, counting([4, 5]), indices, values, True)


@pytest.mark.parametrize("scales", [False, True])
@pytest.mark.parametrize("padding", [-1, 2])
def test_the_gradient_of_an_embedding(padding, scales):
    ids = torch.tensor([[2, 0, 5], [5, 5, 2]])
    assert_same_call(
        aten.embedding_dense_backward.default, counting([2, 3, 4]), ids, 7, padding, scales
    )


@pytest.mark.parametrize("order", [1.0, 2.0, float("inf")])
def test_only_long_rows_of_an_embedding_are_shortened(order):
    ids = torch.tensor([[0, 4], [4, -3]])
    assert_same_call(aten.embedding_renorm.default, counting([6, 3]), ids, 4.0, order)


@pytest.mark.parametrize("size", [0, 5000, 20000])
def test_nonzero_static_stops_or_fills_across_blocks(size):
    mask = counting([150, 200]) % 3 == 0
    assert_same_call(aten.nonzero_static.default, mask, size=size, fill_value=-7)


@pytest.mark.parametrize("bad", [4, -5])
def test_an_index_out_of_range_raises_what_pytorch_does(bad):
    x, ids = counting([4, 4]), torch.tensor([0, 1, bad, 3])
    for error, overload, *args in [
        (RuntimeError, aten.gather.default, 0, ids[None]),
        (RuntimeError, aten.gather.default, 1, ids[None]),
        (RuntimeError, aten.scatter_reduce.two, 1, ids[None], x, "amax"),
        (IndexError, aten.index_select.default, 0, ids),
        (IndexError, aten.embedding.default, ids),
        (IndexError, aten.index_copy.default, 0, ids, x),
        (IndexError, aten.index_fill.int_Scalar, 0, ids, 1),
        (IndexError, aten.put.default, ids * 4, x[0]),
    ]:
        with pytest.raises(error):
            Comparison().call(overload, x, *args)


def test_writes_to_a_transposed_tensor_give_pytorchs_strides():
    x, ids = counting([4, 4]).t(), torch.tensor([3, 0, 1, 1])
    assert_same_call(aten.scatter.value, x, 0, ids[None], 1)
    assert_same_call(aten.scatter_add.default, x, 0, ids[None], x)
    assert_same_call(aten.scatter_reduce.two, x, 1, ids[None], x, "mean")
    assert_same_call(aten.index_add.default, x, 0, ids, x)
    assert_same_call(aten.index_copy.default, x, 1, ids[:3], x[:, :3])
    assert_same_call(aten.index_reduce.default, x, 0, ids, x, "amin")
    assert_same_call(aten.index_fill.int_Scalar, x, 0, ids, 1)
