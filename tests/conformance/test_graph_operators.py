"""Operators that exported graphs call, but no OpInfo entry does."""

import pytest
import torch

from .compare import assert_same_call

aten, prims = torch.ops.aten, torch.ops.prims
CPU = torch.device("cpu")


@pytest.mark.parametrize("wrap", [False, True])
@pytest.mark.parametrize("sizes", [(4, 4), (2, 5), (3, 2), (7, 2), (9, 1), (3, 3, 3), (0, 3)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64, torch.complex64])
def test_fill_diagonal(dtype, sizes, wrap):
    assert_same_call(aten.fill_diagonal_.default, torch.zeros(sizes, dtype=dtype), 3, wrap)


def test_fill_diagonal_of_a_view():
    assert_same_call(aten.fill_diagonal_.default, torch.randn(6, 7)[1:, ::2].t(), -1.5)


@pytest.mark.parametrize("ends", [(0, 3), (0, 1, 0.3), (5, -1, -2), (2, 2), (0.5, 2.5, 0.5)])
@pytest.mark.parametrize("dtype", [None, torch.float64])
def test_range_includes_its_end(ends, dtype):
    assert_same_call(aten.range.step, *ends, dtype=dtype)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize(("sizes", "dim"), [((5,), 0), *(((3, 4, 5), d) for d in (-1, 0, 1, 2))])
def test_norm_except_dim(sizes, dim, power):
    assert_same_call(aten.norm_except_dim.default, torch.randn(sizes), power, dim)


@pytest.mark.parametrize("dim", [0, 2])
def test_weight_norm_gives_its_norms(dim):
    v = torch.randn(3, 4, 5)
    g = torch.rand_like(torch.norm_except_dim(v, 2, dim))
    assert_same_call(aten._weight_norm_interface.default, v, g, dim)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_a_product_with_a_weight_of_bytes(dtype):
    weight = torch.randint(-128, 128, (7, 32), dtype=torch.int8)
    x, scales = torch.randn(5, 32).to(dtype), (torch.rand(7) / 128).to(dtype)
    assert_same_call(aten._weight_int8pack_mm.default, x, weight, scales)


def test_conversions_and_counts():
    x = torch.randn(3, 4).t()
    assert_same_call(aten.to_dense.default, x)
    assert_same_call(aten.to_dense.default, x, torch.float64)
    assert_same_call(aten._dim_arange.default, x, -1)
    assert_same_call(prims.convert_element_type.default, x, torch.int32)
    assert_same_call(prims.scalar_tensor.default, 2.5, dtype=torch.float64, device=CPU)
    assert_same_call(prims.broadcast_in_dim.default, x[:, None], [2, 4, 5, 1, 3], [1, 2, 4])
    counting = {"start": 7, "step": -2, "dtype": torch.int32, "requires_grad": False}
    assert_same_call(prims.iota.default, 5, device=CPU, **counting)


@pytest.mark.parametrize(
    ("overload", "args"),
    [
        (aten.fill_diagonal_.default, (torch.ones(3), 0)),
        (aten.fill_diagonal_.default, (torch.ones(2, 2, 3), 0)),
        (aten.range.step, (0, 3, 0)),
        (aten.range.step, (0, 3, -1)),
        (aten._weight_int8pack_mm.default, (torch.ones(2, 8), torch.ones(3, 8), torch.ones(3))),
    ],
)
def test_both_refuse(overload, args):
    with pytest.raises(RuntimeError):
        assert_same_call(overload, *args)
