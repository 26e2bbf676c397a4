"""Embedding bags with all four results, on tables large enough for several threads."""

import pytest
import torch

from conformance.compare import assert_same_call
from conformance.direct import call_ours

aten = torch.ops.aten


@pytest.mark.parametrize("mode", [0, 1, 2])
@pytest.mark.parametrize("include_last_offset", [False, True])
@pytest.mark.parametrize("padding_idx", [-1, 4])
@pytest.mark.parametrize("integer", [torch.int64, torch.int32])
def test_bags(mode, include_last_offset, padding_idx, integer):
    indices = torch.randint(50, (900,), dtype=integer)
    offsets = torch.tensor([0, 0, *sorted(torch.randint(900, (200,)).tolist()), 900], dtype=integer)
    for weight in (torch.randn(50, 67), torch.randn(67, 50).T, torch.randn(50, 3).double()):
        factors = torch.rand(900, dtype=weight.dtype) if mode == 0 else None
        arguments = (weight, indices, offsets, False, mode, False, factors, include_last_offset)
        assert_same_call(aten._embedding_bag.default, *arguments, padding_idx)
        assert_same_call(aten._embedding_bag_forward_only.default, *arguments, padding_idx)
        assert_same_call(aten.embedding_bag.default, *arguments)


@pytest.mark.parametrize(
    ("indices", "offsets", "message"),
    [
        ([0, 5], [0], "index 5 is out of range"),
        ([0, -1], [0], "index -1 is out of range"),
        ([0, 1], [1], "first offset"),
        ([0, 1], [0, 3], "last offset"),
        ([0, 1], [0, 2, 1], "must not decrease"),
    ],
)
def test_indices_and_offsets_are_checked(indices, offsets, message):
    arguments = (torch.randn(5, 3), torch.tensor(indices), torch.tensor(offsets))
    with pytest.raises(RuntimeError, match=message):
        call_ours(aten._embedding_bag.default, *arguments)
