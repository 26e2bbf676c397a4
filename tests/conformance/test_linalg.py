"""Linear algebra at sizes that reach the blocked code, its errors, and life without LAPACK."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import rushlight
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import devices
from conformance.compare import assert_same_call, assert_same_refusal
from conformance.invariants import CANONICAL_FORMS
from conformance.mirror import to_rushlight

aten = torch.ops.aten
seeded = settings(max_examples=15, deadline=None, derandomize=True, database=None)
# Around the orders at which elimination halves its problem and changes its precision.
orders = st.sampled_from([1, 2, 8, 9, 17, 31, 32, 70])
wide = st.sampled_from([torch.float64, torch.complex128])
batches = st.sampled_from([(), (3,), (2, 1)])
flags = st.booleans()


def well_conditioned(*shape, dtype):
    """Its rows are shuffled, so that pivoting has work to do."""
    order = shape[-1]
    matrices = torch.randn(shape, dtype=dtype) / order**0.5 + 3 * torch.eye(order)
    return matrices[..., torch.randperm(order), :]


def positive_definite(*shape, dtype):
    root = well_conditioned(*shape, dtype=dtype)
    return root @ root.mH


@seeded
@given(batches, orders, orders, wide)
def test_lu_of_any_shape(batch, rows, columns, dtype):
    matrices = torch.randn(*batch, rows, columns, dtype=dtype)
    assert_same_call(aten.linalg_lu_factor_ex.default, matrices)
    assert_same_call(aten.linalg_lu.default, matrices)


@seeded
@given(batches, orders, st.sampled_from([1, 9, 1100]), wide, flags, flags)
def test_solvers_broadcast_their_factors(batch, order, count, dtype, left, other_flag):
    matrices = well_conditioned(*batch, order, order, dtype=dtype)
    sides = torch.randn(2, 3, *((order, count) if left else (count, order)), dtype=dtype)
    lu, pivots = torch.linalg.lu_factor(matrices)
    assert_same_call(aten.linalg_lu_solve.default, lu, pivots, sides, left=left, adjoint=other_flag)
    assert_same_call(aten._linalg_solve_ex.default, matrices, sides, left=left)
    assert_same_call(aten.linalg_solve_triangular.default, lu, sides, upper=other_flag, left=left)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.complex64])
@pytest.mark.parametrize("order", [9, 45, pytest.param(430, marks=pytest.mark.full)])
def test_elimination_in_each_precision(order, dtype):
    matrix = well_conditioned(order, order, dtype=dtype)
    assert_same_call(aten.linalg_inv_ex.default, matrix)
    assert_same_call(aten.linalg_matrix_exp.default, matrix / 8)
    square = positive_definite(order, order, dtype=dtype)
    for upper in (False, True):
        factor, _ = assert_same_call(aten.linalg_cholesky_ex.default, square, upper=upper)
        assert_same_call(aten.cholesky_inverse.default, factor, upper)


@seeded
@given(batches, orders, orders, wide, flags)
def test_decompositions_of_any_shape(batch, rows, columns, dtype, full):
    matrices = torch.randn(*batch, rows, columns, dtype=dtype)
    assert_same_call(aten._linalg_svd.default, matrices, full)
    assert_same_call(aten._linalg_svd.default, matrices, full, False)
    assert_same_call(aten.linalg_qr.default, matrices, "complete" if full else "reduced")
    assert_same_call(aten.linalg_pinv.default, matrices, 0.3)
    sides = torch.randn(*batch, rows, 2, dtype=dtype)
    assert_same_call(aten.linalg_lstsq.default, matrices, sides, driver="gelsd")


@seeded
@given(batches, orders, wide, flags)
def test_decompositions_of_squares(batch, order, dtype, flag):
    matrices = torch.randn(*batch, order, order, dtype=dtype)
    assert_same_call(aten.linalg_eig.default, matrices)
    assert_same_call(aten._linalg_eigvals.default, matrices)
    assert_same_call(aten._linalg_eigh.default, matrices, "U" if flag else "L")
    assert_same_call(aten._linalg_det.default, matrices.mT if flag else matrices)
    assert_same_call(aten._linalg_slogdet.default, matrices)
    if flag and dtype.is_complex and devices.tested_device() == "cuda":
        return  # cuSOLVER has no LDL for Hermitian matrices.
    indefinite = matrices + (matrices.mH if flag else matrices.mT)
    ld, pivots, _ = assert_same_call(aten.linalg_ldl_factor_ex.default, indefinite, hermitian=flag)
    assert_same_call(aten.linalg_ldl_solve.default, ld, pivots, matrices, hermitian=flag)


@pytest.mark.parametrize("name", ["linalg_svd", "linalg_eigh", "linalg_eig"])
def test_invariants_ignore_signs_but_not_wrong_vectors(name):
    matrix = positive_definite(4, 4, dtype=torch.float64)
    results = list(getattr(aten, name)(matrix))

    def assert_same_form(change):
        changed = [change(result) if result.dim() == 2 else result for result in results]
        forms = [CANONICAL_FORMS[name](each, {"A": matrix}) for each in (changed, results)]
        torch.testing.assert_close(*forms)

    assert_same_form(torch.neg)
    with pytest.raises(AssertionError):
        assert_same_form(lambda vectors: vectors.roll(1, -1))


def test_a_failed_factorisation_tells_where():
    matrices = positive_definite(3, 40, 40, dtype=torch.float64)
    matrices[1, 25], matrices[1, :, 25] = 0, 0
    ours = to_rushlight(matrices)
    for name in ("linalg_cholesky_ex", "linalg_inv_ex", "linalg_lu_factor_ex"):
        info = getattr(rushlight.ops.aten, name).default(ours)[-1]
        assert torch.from_dlpack(info).tolist() == [0, 26, 0]
    with pytest.raises(rushlight.LinAlgError, match=r"matrix 1 of the batch .* order 26"):
        rushlight.ops.aten.linalg_cholesky.default(ours)
    assert_same_refusal(RuntimeError, aten.linalg_inv.default, matrices)
    assert_same_refusal(RuntimeError, aten.linalg_solve.default, matrices, matrices)
    assert_same_refusal(RuntimeError, aten.cholesky_inverse.default, matrices)
    info = torch.tensor([0, 3], dtype=torch.int32)
    assert_same_refusal(
        RuntimeError, aten._linalg_check_errors.default, info, "linalg.inv", is_matrix=False
    )


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
@pytest.mark.parametrize("name", ["linalg_svdvals", "linalg_eigvals", "linalg_eigh", "pinverse"])
def test_iterations_refuse_what_is_not_finite(name, bad):
    matrix = torch.eye(5)
    matrix[3, 1] = bad
    with pytest.raises(rushlight.LinAlgError, match="must be finite"):
        getattr(rushlight.ops.aten, name).default(to_rushlight(matrix))


def test_eigh_reads_only_its_triangle():
    matrix = positive_definite(5, 5, dtype=torch.float64)
    matrix[3, 1] = float("nan")
    assert_same_call(aten.linalg_eigvalsh.default, matrix, "U")


@pytest.mark.parametrize("pivots", [[1, 2, 4], [0, 2, 3], [1, 2, -3], [-2, -3, 3]])
@pytest.mark.parametrize("name", ["linalg_lu_solve", "linalg_ldl_solve", "lu_unpack"])
def test_wrong_pivots_are_refused(name, pivots):
    matrix = to_rushlight(torch.eye(3))
    pivots = to_rushlight(torch.tensor(pivots, dtype=torch.int32))
    sides = [] if name == "lu_unpack" else [matrix]
    with pytest.raises(RuntimeError, match="pivots must"):
        getattr(rushlight.ops.aten, name).default(matrix, pivots, *sides)


def test_a_matrix_too_large_for_lapack_is_refused_before_it_is_copied():
    huge = to_rushlight(torch.ones(1, 1).expand(1 << 25, 2))
    with pytest.raises(RuntimeError, match="too large for LAPACK"):
        rushlight.ops.aten.geqrf.default(huge)


def test_without_lapack_elimination_works_and_the_rest_says_why(tmp_path):
    script = """
import rushlight
aten = rushlight.ops.aten
matrix = aten.mul.Scalar(aten.eye.default(3), 2)
print(aten.item.default(aten.linalg_det.default(aten.linalg_inv.default(matrix))))
aten.linalg_svdvals.default(matrix)
"""
    environment = os.environ | {
        "RUSH_LAPACK": str(tmp_path / "liblapack.so"),
        "PYTHONPATH": str(Path(rushlight.__file__).parent.parent),
    }
    run = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=False
    )
    assert run.stdout == "0.125\n"
    assert "RUSH_LAPACK" in run.stderr
    assert "cannot load the library" in run.stderr


@pytest.mark.parametrize("p", [0, 0.5, 1, 2, 3, float("inf")])
@pytest.mark.parametrize("length", [0, 5, 16, 37])
def test_distances_between_rows(p, length):
    x1, x2 = torch.randn(2, 1, 30, length), torch.randn(3, length, 7).mT
    for mode in (None, 1, 2):
        assert_same_call(aten._cdist_forward.default, x1.double(), x2.double(), p, mode)
    assert_same_call(aten._pdist_forward.default, x1[0, 0], p)


def test_a_half_norm_does_not_overflow_on_the_way():
    assert_same_call(aten.linalg_vector_norm.default, torch.full((3, 5000), 300.0).half(), 2, [1])


def test_older_and_internal_names():
    a, b = torch.randn(2, 4, 4, dtype=torch.float64)
    assert_same_call(aten.inverse.default, a)
    assert_same_call(aten.det.default, a)
    assert_same_call(aten.slogdet.default, a)
    assert_same_call(aten.matrix_power.default, a, -3)
    assert_same_call(aten.orgqr.default, *torch.geqrf(a))
    assert_same_call(aten.ger.default, a[0], b[0])
    assert_same_call(aten.linalg_matmul.default, a, b)
    assert_same_call(aten.chain_matmul.default, [a, b[:, :1], a[:1], b])
    assert_same_call(aten.vander.default, a[0], 3)
    assert_same_call(aten.vander.default, torch.arange(4, dtype=torch.int32), None, True)
    assert_same_call(aten.frobenius_norm.dim, a, [0, 1], True)
    assert_same_call(aten.nuclear_norm.default, a, True)
    assert_same_call(aten.linalg_cond.p_str, a, "nuc")
    assert_same_call(aten.linalg_cond.default, a * 0, 1)
    assert_same_call(aten.linalg_matrix_rank.default, a, 1.0)
    assert_same_call(aten.linalg_matrix_rank.tol_tensor, a, torch.tensor(1.0))
    assert_same_call(aten.linalg_pinv.rcond_tensor, a, torch.tensor(0.3))
    assert_same_call(aten._euclidean_dist.default, a, b)
    assert_same_call(aten._addmm_activation.default, a, a, b, use_gelu=True)
    assert_same_call(aten._trilinear.default, a, b, a, [2], [0], [1], [1, 2])


def test_wrong_orders_raise_what_pytorch_raises():
    assert_same_refusal(RuntimeError, aten.linalg_matrix_norm.default, torch.eye(2), 3)
    assert_same_refusal(RuntimeError, aten.linalg_matrix_norm.str_ord, torch.eye(2), "max")
    with pytest.raises(ValueError, match="invalid norm type"):
        assert_same_call(aten.linalg_cond.p_str, torch.eye(2), "max")


def test_products_of_bytes_are_exact():
    left = torch.randint(-128, -100, (5, 3000), dtype=torch.int8)
    assert_same_call(aten._int_mm.default, left, left.t())


@pytest.mark.parametrize("out_dtype", [torch.float32, torch.float8_e4m3fn])
def test_scaled_products(out_dtype):
    left, right = torch.randint(-3, 4, (2, 16, 16)).to(torch.float8_e4m3fn)
    scales = torch.tensor(0.5), torch.tensor(4.0)
    assert_same_call(
        aten._scaled_mm.default, left, right.t(), *scales, None, torch.tensor(2.0), out_dtype
    )


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(("left", "right"), [((), (3,)), ((3,), ()), ((), ()), ((3,), (3,))])
def test_grouped_products(left, right, dtype):
    a, b = (torch.randint(-3, 4, (*batch, 24, 24)).to(dtype) for batch in (left, right))
    ends = None if left and right else torch.tensor([8, 8, 24], dtype=torch.int32)
    assert_same_call(aten._grouped_mm.default, a, b.mT, ends)


@pytest.mark.parametrize("ends", [[-1, 4], [3, 2], [2, 5]])
def test_groups_must_lie_in_order_inside_the_matrix(ends):
    arguments = torch.ones(4, 4), torch.ones(2, 4, 4), torch.tensor(ends, dtype=torch.int32)
    with pytest.raises(RuntimeError, match="offs must not"):
        rushlight.ops.aten._grouped_mm.default(*map(to_rushlight, arguments))
