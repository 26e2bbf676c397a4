"""Indexing and padding in combinations that PyTorch's own samples leave out."""

import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from .compare import assert_same_call

aten = torch.ops.aten
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def counting(sizes):
    return torch.arange(float(torch.Size(sizes).numel())).view(sizes)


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
            indices.append(torch.randint(-size, size, shape, dtype=kind, generator=generator))
    assume(any(index is not None for index in indices))
    return counting(sizes), indices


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
