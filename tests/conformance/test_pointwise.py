"""Pointwise operators and factories, on what OpInfo's samples leave out."""

import itertools
import math

import pytest
import rushlight
import torch

from .compare import assert_same_call
from .mirror import Mirror, leaves, short_name, to_rushlight, to_torch

aten = torch.ops.aten

COMPLEX = [torch.complex64, torch.complex128]
FLOATING = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_operands_of_any_layout_and_dtype_span_many_tiles(dtype):
    z = torch.randn(131, 301, dtype=dtype)
    others = [
        torch.randn(131, 301, dtype=dtype),
        torch.randn(301, 131, dtype=torch.complex64).T,
        torch.randn(301, dtype=torch.float64),
        torch.randint(1, 5, (131, 1)),
        torch.tensor(2 - 1j),
    ]
    for other in others:
        for overload in (aten.add.Tensor, aten.mul.Tensor, aten.div.Tensor, aten.eq.Tensor):
            assert_same_call(overload, z, other)
        assert_same_call(aten.where.self, z.real > 0, other, z)
        assert_same_call(aten.mul_.Tensor, z.clone(), other)


@pytest.mark.parametrize("dtype", [*COMPLEX, torch.float32, torch.int64], ids=str)
def test_complex_numbers_as_arguments(dtype):
    x = (torch.rand(5, 3) * 3 + 1).to(dtype)
    for name in ("add", "sub", "rsub", "mul", "div", "eq", "ne"):
        assert_same_call(getattr(aten, name).Scalar, x, 2 - 1j)
    assert_same_call(aten.pow.Tensor_Scalar, x, 0.5j)
    assert_same_call(aten.pow.Scalar, 1 + 1j, x)
    assert_same_call(aten.where.ScalarOther, x.abs() > 2, x, 1j)


@pytest.mark.parametrize("dtype", COMPLEX, ids=str)
def test_complex_constants(dtype):
    a, b, c = torch.randn(3, 40, dtype=dtype)
    assert_same_call(aten.sub.Tensor, a, b, alpha=1 + 2j)
    assert_same_call(aten.addcmul.default, a, b, c, value=2j)
    assert_same_call(aten.addcdiv.default, a, b, c, value=2j)
    assert_same_call(aten.masked_fill.Scalar, a, b.real > 0, 1 - 1j)
    for number in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.7, 0.2j):
        assert_same_call(aten.pow.Tensor_Scalar, a, number)
        assert_same_call(aten.lerp.Scalar, a, b, number)
    parts = [0, 1, math.inf, -math.inf, math.nan]
    special = torch.tensor(
        [complex(*pair) for pair in itertools.product(parts, parts)], dtype=dtype
    )
    for name in ("nan_to_num", "isnan", "isinf", "isfinite", "isreal", "abs", "angle"):
        assert_same_call(getattr(aten, name).default, special)


@pytest.mark.parametrize("name", ["log1p", "expm1"])
def test_small_complex_arguments_keep_their_digits(name):
    z = torch.randn(50, dtype=torch.complex128) * 1e-12
    actual = to_torch(getattr(rushlight.ops.aten, name).default(to_rushlight(z)))
    torch.testing.assert_close(actual, getattr(z, name)(), rtol=1e-14, atol=0)


def edges_of(dtype):
    info = torch.finfo(dtype)
    values = torch.tensor(
        [0, info.tiny * info.eps, info.tiny, 1, 3, info.max, math.inf], dtype=dtype
    )
    return torch.cat([values, -values, values.new_tensor([math.nan])])


def assert_identical(name, *args):
    """The tolerance would hide the last digit and the smallest numbers."""
    actual = getattr(rushlight.ops.aten, name)(*map(to_rushlight, args))
    for ours, theirs in zip(leaves(actual), leaves(getattr(aten, name)(*args)), strict=True):
        torch.testing.assert_close(to_torch(ours), theirs, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("dtype", FLOATING, ids=str)
def test_digits_and_exponents_at_the_edges(dtype):
    x = edges_of(dtype)
    assert_identical("nextafter", x[:, None], x)
    assert_identical("frexp", x)
    assert_identical("ldexp", x[:, None], torch.tensor([-2000, -259, -20, 0, 1, 140, 257, 2000]))


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int8, torch.int32, torch.int64], ids=str)
def test_divisors_and_multiples(dtype):
    x = torch.tensor([0, 1, -1, 6, -9, 120, 35, torch.iinfo(dtype).max]).to(dtype)
    assert_same_call(aten.gcd.default, x[:, None], x)
    assert_same_call(aten.lcm.default, x[:, None], x)


def test_gelu_of_infinity():
    for dtype in (torch.float32, torch.float64):
        x = torch.tensor([math.inf, -math.inf], dtype=dtype)
        assert_same_call(aten.gelu.default, x, approximate="tanh")
    assert_same_call(aten.gelu.default, x)


BACKWARD = {
    "threshold": [0.5],
    "hardtanh": [-1, 2],
    "leaky_relu": [0.1, False],
    "hardshrink": [1],
    "softshrink": [1],
    "softplus": [2, 5],
    "logit": [0.1],
    **{
        name: [] for name in ("hardsigmoid", "hardswish", "gelu", "sigmoid", "tanh", "silu", "mish")
    },
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16], ids=str)
def test_gradients_of_activations(dtype):
    x = torch.cat([torch.randn(53) * 3, torch.arange(-3, 4)]).to(dtype).view(6, 10)
    gradient = torch.randn_like(x)
    for name, constants in BACKWARD.items():
        assert_same_call(getattr(aten, f"{name}_backward").default, gradient, x, *constants)
    assert_same_call(aten.logit_backward.default, gradient, x / 7)
    assert_same_call(aten.gelu_backward.default, gradient, x, approximate="tanh")
    for is_result in (False, True):
        assert_same_call(aten.elu_backward.default, gradient, 1.5, 2, 0.5, is_result, x)
    _, buffer = assert_same_call(aten.log_sigmoid_forward.default, x)
    assert_same_call(aten.log_sigmoid_backward.default, gradient, x, buffer)
    assert_same_call(aten._prelu_kernel_backward.default, gradient, x, x[0])
    assert_same_call(aten.glu_backward.default, gradient[:3], x, 0)


@pytest.mark.parametrize("overload", [aten.tril_indices.default, aten.triu_indices.default])
def test_indices_of_every_small_triangle(overload):
    for rows, columns, offset in itertools.product(range(5), range(5), range(-6, 7)):
        assert_same_call(overload, rows, columns, offset)
    assert_same_call(overload, 300, 170, -40, dtype=torch.int32)


def test_a_triangle_too_large_to_count_is_refused():
    with pytest.raises(RuntimeError, match="too many"):
        rushlight.ops.aten.tril_indices(2**62, 2**62, 2**63 - 1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, *COMPLEX], ids=str)
def test_long_ranges(dtype):
    end = 2 + 1j if dtype.is_complex else 2
    assert_same_call(aten.linspace.default, -1, end, 70001, dtype=dtype)
    assert_same_call(aten.logspace.default, -1, end, 70001, 3.0, dtype=dtype)


def test_questions_about_dtypes():
    half, single = torch.ones(2, dtype=torch.float16), torch.tensor(1j)
    for name, *args in [
        ("result_type", half, single),
        ("result_type", half, 2),
        ("result_type", 2.5, half.long()),
        ("result_type", True, 1j),
        ("promote_types", torch.uint8, torch.int8),
    ]:
        actual = getattr(rushlight.ops.aten, name)(*Mirror(args, "cpu").ours(args))
        assert short_name(actual) == short_name(getattr(torch, name)(*args))
    assert assert_same_call(aten.can_cast.default, torch.int64, torch.complex64)
    assert not assert_same_call(aten.can_cast.default, torch.complex64, torch.float64)


def test_sym_is_contiguous():
    x = torch.ones(2, 3, 4, 5).to(memory_format=torch.channels_last)
    assert not assert_same_call(aten.sym_is_contiguous.default, x)
    assert assert_same_call(aten.sym_is_contiguous.default, x, torch.channels_last)
