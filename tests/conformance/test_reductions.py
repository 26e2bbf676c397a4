"""Reductions, scans and orderings at sizes that reach the tiled, grouped and threaded loops."""

import pytest
import rushlight
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from .compare import assert_same_call, assert_same_refusal

aten = torch.ops.aten
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=30)
NAN, INF = float("nan"), float("inf")
ORDERED = [torch.float32, torch.float64, torch.bfloat16, torch.int64, torch.uint8]
# Around the lengths at which a loop changes its algorithm, or starts another tile.
SIZES = [(1,), (63,), (4101,), (3, 64), (37, 130), (300, 17), (2, 4099), (5, 33, 19)]


@st.composite
def tensors_and_dims(draw, dtypes=ORDERED, specials=(NAN, INF, -INF, -0.0)):
    """Small whole numbers, so with many ties, in any order of dimensions."""
    sizes, dtype = draw(st.sampled_from(SIZES)), draw(st.sampled_from(dtypes))
    torch.manual_seed(draw(st.integers(0, 99)))
    spread = draw(st.sampled_from([2, 100]))
    tensor = torch.randint(-spread, spread + 1, sizes).to(dtype)
    if dtype.is_complex:
        tensor += 1j * torch.randint(-spread, spread + 1, sizes)
    if dtype.is_floating_point and specials:
        for value in draw(st.lists(st.sampled_from(specials), max_size=4)):
            tensor.view(-1)[torch.randint(tensor.numel(), (3,))] = value
    order = draw(st.permutations(range(len(sizes))))
    return tensor.permute(order), draw(st.integers(-len(sizes), len(sizes) - 1))


@seeded
@given(tensors_and_dims(), st.booleans())
def test_a_stable_sort_orders_ties_and_nans(case, descending):
    tensor, dim = case
    assert_same_call(aten.sort.stable, tensor, stable=True, dim=dim, descending=descending)


@seeded
@given(tensors_and_dims(), st.sampled_from([0, 0.001, 0.015, 0.5, 1]), st.booleans())
def test_topk_by_heap_and_by_partition(case, share, largest):
    tensor, dim = case
    assert_same_call(aten.topk.default, tensor, round(share * tensor.size(dim)), dim, largest)


@seeded
@given(tensors_and_dims(), st.booleans())
def test_medians_and_running_extremes(case, keepdim):
    tensor, dim = case
    assert_same_call(aten.median.dim, tensor, dim, keepdim)
    assert_same_call(aten.nanmedian.dim, tensor, dim, keepdim)
    assert_same_call(aten.kthvalue.default, tensor, 1 + tensor.size(dim) // 3, dim, keepdim)
    assert_same_call(aten.cummax.default, tensor, dim)
    assert_same_call(aten.cummin.default, tensor, dim)


@seeded
@given(tensors_and_dims(specials=()))
def test_mode_and_unique(case):
    tensor, dim = case
    assert_same_call(aten.mode.default, tensor, dim)
    assert_same_call(aten._unique.default, tensor, True, True)
    assert_same_call(aten._unique2.default, tensor, True, True, True)
    assert_same_call(aten.unique_dim.default, tensor, dim, True, True, True)
    assert_same_call(aten.unique_dim_consecutive.default, tensor, dim, True, True)


@seeded
@given(tensors_and_dims([torch.float32, torch.float64, torch.int32, torch.complex128]))
def test_sums_and_products_along_any_dimension(case):
    tensor, dim = case
    assert_same_call(aten.cumsum.default, tensor, dim)
    assert_same_call(aten.sum.dim_IntList, tensor, [dim])
    units = tensor.sgn() + (tensor == 0)
    assert_same_call(aten.cumprod.default, units, dim)
    assert_same_call(aten.prod.dim_int, units, dim)


@seeded
@given(tensors_and_dims([torch.float32, torch.float64]))
def test_logcumsumexp_neither_overflows_nor_loses_infinities(case):
    tensor, dim = case
    assert_same_call(aten.logcumsumexp.default, tensor * 10, dim)
    assert_same_call(aten._logcumsumexp.default, tensor, dim)


def test_an_output_of_another_dtype_is_honoured():
    small = torch.full((300, 2), 100, dtype=torch.int8)
    for dtype in (torch.int32, torch.float64):
        for overload, *args in [
            (aten.sum.IntList_out, small, [0]),
            (aten.prod.int_out, small, 1),
            (aten.cumsum.out, small, 0),
            (aten.cat.out, [small, small]),
            (aten.stack.out, [small, small]),
        ]:
            assert_same_call(overload, *args, out=torch.empty(0, dtype=dtype))
    assert_same_refusal(
        RuntimeError, aten.sum.IntList_out, small, [0], dtype=torch.int64, out=small[0]
    )


def test_real_elements_add_up_in_a_complex_dtype():
    tensor = torch.randn(5, 7)
    for overload, dim in [(aten.sum.dim_IntList, [0]), (aten.cumsum.default, 1)]:
        assert_same_call(overload, tensor, dim, dtype=torch.complex64)


@seeded
@given(tensors_and_dims(specials=(INF, -0.0)))
def test_hashes(case):
    tensor, dim = case
    assert_same_call(aten.hash_tensor.default, tensor, [dim])


@seeded
@given(
    tensors_and_dims([torch.float64], specials=(NAN,)),
    st.sampled_from(["linear", "lower", "higher", "midpoint", "nearest"]),
)
def test_quantiles_with_nans(case, method):
    tensor, dim = case
    fractions = torch.tensor([0, 0.25, 0.61, 1], dtype=tensor.dtype)
    for packet in (aten.quantile, aten.nanquantile):
        assert_same_call(packet.default, tensor, fractions, dim, interpolation=method)
        assert_same_call(packet.scalar, tensor, 0.3, None, True, interpolation=method)


@seeded
@given(tensors_and_dims(), st.booleans())
def test_searches(case, flag):
    tensor, _ = case
    tensor = tensor.contiguous()
    lines = tensor.nan_to_num().sort().values
    assert_same_call(aten.searchsorted.Tensor, lines, tensor, right=flag)
    assert_same_call(aten.isin.Tensor_Tensor, tensor, tensor.flatten()[::7], invert=flag)


def test_searches_for_a_number():
    line, index = torch.arange(9), torch.tensor(0)
    for number in (3, 3.5, NAN):
        assert_same_call(aten.searchsorted.Scalar, line, number, side="right", out_int32=True)
        assert_same_call(aten.searchsorted.Scalar_out, line, number, out=index)
        assert_same_call(aten.bucketize.Scalar, number, line)
        assert_same_call(aten.isin.Tensor_Scalar, line, number)
        assert_same_call(aten.isin.Scalar_Tensor, number, line, invert=True)


def test_histograms_leave_out_what_is_not_in_range():
    points = torch.randn(3000, 2, dtype=torch.float64)
    weight = torch.rand(3000, dtype=torch.float64)
    edges = assert_same_call(aten._histogramdd_bin_edges.default, points, [4, 7])
    assert_same_call(aten._histogramdd_from_bin_cts.default, points, [4, 7], weight=weight)
    points[:3, 0] = torch.tensor([NAN, INF, -INF])
    assert_same_call(aten._histogramdd_from_bin_tensors.default, points, edges, density=True)
    assert_same_call(aten.histogramdd.int_bins, points, 5, [-1.0, 1.0, 0.0, 2.0], weight)
    assert_same_call(aten.histogram.bin_ct, points, 9, range=[-1.0, 2.0])
    assert_same_call(aten.histc.default, points, 11, -1, 2)


def test_gradients_by_every_kind_of_spacing():
    samples = torch.randn(6, 7, dtype=torch.float64)
    rows, columns = (torch.rand(size, dtype=torch.float64).cumsum(0) for size in samples.shape)
    for order in (1, 2):
        for overload, kwargs in [
            (aten.gradient.array, {"dim": [1, 0]}),
            (aten.gradient.scalararray, {"spacing": 0.3, "dim": [-1]}),
            (aten.gradient.tensorarrayint, {"spacing": [rows, columns]}),
            (aten.gradient.tensorarray, {"spacing": [columns], "dim": [1]}),
        ]:
            assert_same_call(overload, samples, edge_order=order, **kwargs)


@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max", "min"])
def test_empty_segments_without_an_initial_value(reduce):
    data, lengths = torch.randn(9, 3), torch.tensor([0, 4, 0, 5, 0])
    assert_same_call(aten.segment_reduce.default, data, reduce, lengths=lengths)


def test_truth_of_a_whole_mask():
    for mask in (torch.ones(3, 2), torch.eye(3), torch.zeros(0)):
        assert_same_call(aten._is_all_true.default, mask.bool())
        assert_same_call(aten._is_any_true.default, mask.bool())


def test_bad_arguments_are_refused_as_in_pytorch():
    x, ids = torch.rand(4), torch.tensor([0, 2, 1, 4])
    assert_same_refusal(IndexError, aten.median.dim, torch.empty(2, 0), 1)
    assert_same_refusal(IndexError, aten.mode.default, torch.empty(2, 0))
    for overload, *args in [
        (aten.kthvalue.default, x, 0),
        (aten.quantile.default, x, x + 1),
        (aten.quantile.scalar, x, NAN),
        (aten.quantile.scalar, x[:0], 0.5),
        (aten.bincount.default, -ids),
        (aten.bincount.default, ids, x[:3]),
        (aten.histc.default, x, 0),
        (aten.histc.default, x, 4, 2, 1),
        (aten.histc.default, x / 0),
        (aten.searchsorted.Tensor, x.view(2, 2), x.view(4, 1)),
        (aten.unique_dim.default, torch.empty(2, 0), 0),
    ]:
        assert_same_refusal(RuntimeError, overload, *args)
    assert_same_refusal(RuntimeError, aten.searchsorted.Tensor, x, x, sorter=ids)
    assert_same_refusal(RuntimeError, aten.segment_reduce.default, x, "sum", lengths=ids)


def test_more_bins_than_can_be_counted_are_refused():
    points = rushlight.ops.aten.zeros.default([1, 8])
    with pytest.raises(RuntimeError, match="overflow"):
        rushlight.ops.aten.histogramdd.int_bins(points, 1000)
