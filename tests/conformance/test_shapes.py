"""The shape operators that PyTorch's own samples do not reach, and the moving of every dtype."""

import pytest
import rushlight
import torch

from .compare import Comparison, assert_same_call

aten = torch.ops.aten


def counting(*sizes):
    return torch.arange(float(torch.Size(sizes).numel())).view(sizes)


CUBE = counting(2, 4, 6).transpose(0, 1)
WAVES = torch.complex(CUBE, -CUBE)
RANKS = [counting(), counting(3), counting(2, 3), CUBE]
IDS = torch.tensor([1, 0, 1])
CALLS = [
    (aten.detach_copy.default, CUBE),
    (aten.view_copy.dtype, CUBE, torch.int16),
    (aten._reshape_copy.default, CUBE, [-1, 3]),
    (aten._reshape_alias.default, counting(6), [2, 3], [3, 1]),
    (aten._reshape_alias_copy.default, counting(6), [2, 3], [1, 2]),
    (aten.select_copy.int, CUBE, 1, -1),
    (aten.slice_copy.Tensor, CUBE, 2, 1, None, 2),
    (aten.squeeze_copy.dims, CUBE[:1, :1], [0, 1]),
    (aten.split_copy.Tensor, CUBE, 4, 2),
    (aten.view_as_real_copy.default, WAVES),
    (aten.view_as_complex_copy.default, CUBE[..., :2]),
    (aten._conj_copy.default, WAVES),
    (aten._neg_view_copy.default, CUBE),
    (aten.adjoint.default, WAVES),
    (aten.unsafe_split_with_sizes.default, CUBE, [1, 3]),
    (aten.atleast_1d.Sequence, RANKS),
    (aten.atleast_2d.Sequence, RANKS),
    (aten.atleast_3d.Sequence, RANKS),
    (aten.resize.default, counting(2, 6), [3, 3]),
    (aten.resize_as.default, counting(2, 6), counting(5)),
    (aten.native_channel_shuffle.default, counting(2, 6, 3, 2), 3),
    (aten.combinations.default, counting(9), 4),
    (aten.combinations.default, counting(5), 6, True),
    (aten.combinations.default, counting(3), 4),
    (aten.pad_sequence.default, [counting(2, 3), counting(5, 3), counting(0, 3)]),
    (aten.pad_sequence.default, [counting(4), counting(1)], True, -1.0, "left"),
    (aten.as_strided_scatter.default, counting(5, 6)[1:4], counting(2, 2), [2, 2], [7, 2], 11),
    (aten._pad_circular.default, CUBE, [2, -1]),
    (aten._unsafe_index.Tensor, CUBE, [None, IDS]),
    (aten.meshgrid.default, RANKS[:2]),
    (aten.movedim.int, CUBE, -1, 0),
    (aten.repeat_interleave.Tensor, IDS * 3),
    (aten.scatter_.value, counting(3), 0, IDS, 9),
    (aten.where.default, CUBE % 5 == 0),
    (aten.is_same_size.default, CUBE, WAVES),
    (aten.is_set_to.default, CUBE, CUBE.detach()),
    (aten.is_set_to.default, CUBE, CUBE[1:]),
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0].name())
def test_calls(call):
    assert_same_call(*call)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        *((name, [[CUBE, -CUBE]]) for name in ("concat", "concatenate", "row_stack")),
        ("im2col", [CUBE, [2, 3], [1, 2], [1, 0], [1, 1]]),
        *(
            (f"{mode}_pad{dims}d", [counting(2, 2, *[4] * dims), [1, 3] * dims])
            for mode in ("reflection", "replication")
            for dims in (1, 2, 3)
        ),
    ],
)
def test_calls_with_and_without_an_output(name, args):
    assert_same_call(getattr(aten, name).default, *args)
    assert_same_call(getattr(aten, name).out, *args, out=torch.empty(0))


def test_indices_and_truths_are_written_to_outputs():
    def empty(dtype=torch.float32):
        return torch.empty(0, dtype=dtype)

    assert_same_call(aten.argsort.stable_out, CUBE % 3, stable=True, out=empty(torch.int64))
    assert_same_call(aten.index.Tensor_out, CUBE, [IDS], out=empty())
    assert_same_call(aten.isin.Scalar_Tensor_out, 3, CUBE, out=empty(torch.bool))
    assert_same_call(aten.isin.Tensor_Scalar_out, CUBE, 3, out=empty(torch.bool))
    assert_same_call(aten.nonzero_static.out, IDS, size=3, out=empty(torch.int64))
    assert_same_call(aten.scatter.value_out, counting(3), 0, IDS, 9, out=empty())
    for overload in (aten.median.dim_values, aten.nanmedian.dim_values):
        assert_same_call(overload, CUBE, 2, values=empty(), indices=empty(torch.int64))


def test_views_are_copied_into_outputs():
    for overload, *args in [
        (aten.select_copy.int_out, 1, -1),
        (aten.slice_copy.Tensor_out, 2, 1),
        (aten.squeeze_copy.dims_out, [0]),
    ]:
        assert_same_call(overload, CUBE, *args, out=torch.empty(0))
    halves = [torch.zeros(4, 2, 3), torch.zeros(4, 2, 3)]
    assert_same_call(aten.split_copy.Tensor_out, CUBE, 3, 2, out=halves)
    with pytest.raises(RuntimeError):
        Comparison().call(aten.split_copy.Tensor_out, CUBE, 2, 2, out=halves)


def test_dimensions_are_swapped_in_place():
    assert_same_call(aten.swapaxes_.default, counting(2, 3, 4), 0, 2)
    assert_same_call(aten.swapdims_.default, counting(2, 3, 4), 1, -1)


def test_set_gives_a_tensor_the_memory_of_another():
    ours = rushlight.ops.aten
    tensor, source = ours.ones.default([300]), ours.arange.default(12.0)
    old_view = ours.slice.Tensor(tensor, 0, 298)
    ours.set_.source_Tensor_storage_offset(tensor, source, 2, [2, 2], [4, 1])
    ours.neg_.default(source)
    del source
    assert torch.from_dlpack(tensor).tolist() == [[-2, -3], [-6, -7]]
    with pytest.raises(RuntimeError, match="storage has"):
        ours.set_.source_Tensor_storage_offset(tensor, old_view, 0, [3])
    assert tensor.shape == (2, 2)
    ours.set_.source_Tensor(tensor, old_view)
    del old_view
    assert torch.from_dlpack(tensor).tolist() == [1, 1]
    assert ours.set_.default(tensor).shape == (0,)


def test_too_many_combinations_are_refused():
    with pytest.raises(RuntimeError, match="too many ways"):
        rushlight.ops.aten.combinations.default(rushlight.ops.aten.zeros.default([200]), 100)


@pytest.mark.parametrize(
    "dtype", [torch.uint8, torch.float16, torch.float32, torch.complex64, torch.complex128]
)
@pytest.mark.parametrize("transposed", [False, True])
def test_elements_of_every_size_are_moved(dtype, transposed):
    torch.manual_seed(0)
    table = (torch.rand(131, 603, dtype=torch.promote_types(dtype, torch.float32)) * 200).to(dtype)
    table = table.t().contiguous().t() if transposed else table
    mask = torch.rand(table.shape) < 0.3
    for dim, size in enumerate(table.shape):
        assert_same_call(aten.flip.default, table, [dim])
        assert_same_call(aten.cat.default, [table, table], dim)
        assert_same_call(aten.gather.default, table, dim, torch.randint(size, (100, 333)))
        assert_same_call(aten.index_select.default, table, dim, torch.randint(size, (77,)))
    assert_same_call(aten.masked_scatter.default, table, mask, table.flip(0))
    assert_same_call(aten.triu.default, table, 7)


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.uint16, torch.uint64])
def test_storage_dtypes_are_moved(dtype):
    ours = rushlight.ops.aten
    table = ours.view.default(ours.arange.default(6.0), [2, 3])
    stored = ours.to.dtype(table, getattr(rushlight, str(dtype).removeprefix("torch.")))
    for move in (
        lambda x: ours.cat.default([x, x], 1),
        lambda x: ours.flip.default(x, [1]),
        lambda x: ours.index_select.default(x, 1, ours.arange.default(2)),
        lambda x: ours.constant_pad_nd.default(x, [1, 2], 3),
    ):
        assert ours.equal.default(ours.to.dtype(move(stored), rushlight.float32), move(table))
