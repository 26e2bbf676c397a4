"""Storage dtypes, lazy views and zero tensors, beside PyTorch's."""

import math
import subprocess
import sys
from pathlib import Path

import pytest
import rushlight
import torch

from .mirror import short_name, to_rushlight, to_torch

aten = torch.ops.aten
ours = rushlight.ops.aten

FLOAT8 = [
    getattr(torch, f"float8_{name}")
    for name in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu")
]
UNSIGNED = [torch.uint16, torch.uint32, torch.uint64]
FLOATING = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGRAL = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]


def assert_equal(actual, expected):
    assert short_name(actual.dtype) == short_name(expected.dtype)
    actual = to_torch(ours.clone(actual))
    if expected.dtype in FLOAT8:
        actual, expected = actual.float(), expected.float()
    torch.testing.assert_close(actual, expected.clone(), rtol=0, atol=0, equal_nan=True)
    if expected.is_floating_point():
        assert (actual.signbit() == expected.signbit())[~expected.isnan()].all()


def assert_casts_alike(source, dtype):
    assert_equal(ours._to_copy(to_rushlight(source), dtype=dtype), source.to(dtype))


def every_value(dtype):
    return torch.arange(256, dtype=torch.uint8).view(dtype)


@pytest.mark.parametrize("dtype", FLOAT8, ids=str)
def test_every_float8_converts(dtype):
    for target in [*FLOATING, *FLOAT8, torch.bool, torch.complex64]:
        assert_casts_alike(every_value(dtype), target)
    values = every_value(dtype).float()
    assert_casts_alike(values[values.abs() < 2**31].to(dtype), torch.int32)


@pytest.mark.parametrize("dtype", FLOAT8, ids=str)
def test_float8_rounds_alike_at_and_beside_every_tie(dtype):
    # The upper halves of all float32s hold every tie; the lower half steps to either side.
    upper = torch.arange(-(2**15), 2**15, dtype=torch.int32) << 16
    assert_casts_alike(torch.cat([upper - 1, upper, upper + 1]).view(torch.float32), dtype)
    assert_casts_alike((upper >> 16).short().view(torch.float16), dtype)
    assert_casts_alike(torch.arange(-600, 600), dtype)
    assert_casts_alike(torch.tensor([1e-300, 1e300, 1.0625 + 1e-12], dtype=torch.float64), dtype)


@pytest.mark.parametrize("dtype", UNSIGNED, ids=str)
def test_wide_unsigned_casts(dtype):
    powers = torch.tensor([1 << shift for shift in range(63)])
    integers = torch.cat([powers - 1, powers + 1, -powers, -powers * 2])
    assert_casts_alike(integers, dtype)
    for other in [*INTEGRAL, *UNSIGNED, *FLOATING, torch.complex128]:
        assert_casts_alike(integers.to(dtype), other)
    for other in [*INTEGRAL, *FLOATING]:
        assert_casts_alike(torch.tensor([0, 0.9, 1, 2.5, 127]).to(other), dtype)
    largest = torch.iinfo(dtype).max
    assert_casts_alike(torch.tensor([largest * 0.75], dtype=torch.float64), dtype)
    assert ours.item(ours.full([1], largest, dtype=dtype)) == largest


@pytest.mark.parametrize("dtype", [*FLOAT8, *UNSIGNED], ids=str)
def test_what_storage_dtypes_compute(dtype):
    torch.manual_seed(0)
    a = every_value(dtype) if dtype in FLOAT8 else torch.arange(-128, 128).to(dtype)
    b = torch.where(torch.rand(256) < 0.5, a, torch.full((), 2).to(dtype))
    calls = [("eq", a, b), ("ne", a, b), ("mul", a, b), ("where", torch.rand(256) < 0.5, a, b)]
    if dtype in UNSIGNED:
        calls += [(f"bitwise_{name}", a, b) for name in ("and", "or", "xor")]
    for name, *args in calls:
        assert_equal(getattr(ours, name)(*map(to_rushlight, args)), getattr(aten, name)(*args))
    assert_equal(ours.fill_(to_rushlight(a), 4), a.clone().fill_(4))
    for name in ("add", "lt", "maximum"):
        with pytest.raises(NotImplementedError, match=short_name(dtype)):
            getattr(ours, name)(to_rushlight(a), to_rushlight(b))


def test_complex_half_computes_in_complex64():
    a, b = torch.randn(2, 3000, dtype=torch.complex64).to(torch.complex32)
    for name in ("add", "mul", "div"):
        result = getattr(ours, name)(to_rushlight(a), to_rushlight(b))
        assert result.dtype == rushlight.complex32
        expected = getattr(aten, name)(a.cfloat(), b.cfloat())
        actual = to_torch(ours._to_copy(result, dtype=torch.complex64))
        torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)


def test_complex_half_warns_once():
    script = (
        "import rushlight as r\nfor _ in range(3): r.ops.aten.eye.default(2, dtype=r.complex32)"
    )
    process = subprocess.run(
        [sys.executable, "-W", "always", "-c", script],
        cwd=Path(rushlight.__file__).parent.parent,
        capture_output=True,
        text=True,
        check=True,
    )
    assert process.stderr.count("experimental") == 1


LAZY_VIEWS = {
    "conj": lambda ops, z: ops.conj(z),
    "neg": lambda ops, z: ops._neg_view(z),
    "both": lambda ops, z: ops._neg_view(ops.conj(z)),
    "twice": lambda ops, z: ops.conj(ops.conj(z)),
    "slice": lambda ops, z: ops.slice(ops.t(ops.conj(z)), 0, 1, 4, 2),
    "imag": lambda ops, z: ops.imag(ops.conj(z)),
    "real": lambda ops, z: ops.real(ops.conj(z)),
}
USES = {
    "mul": lambda ops, view: ops.mul(view, view),
    "abs": lambda ops, view: ops.abs(view),
    "cat": lambda ops, view: ops.cat([view, view]),
    "resolve": lambda ops, view: ops.resolve_neg(ops.resolve_conj(view)),
    "add_": lambda ops, view: ops.add_(view, ops.clone(view)),
    "fill_": lambda ops, view: ops.fill_(view, 2 + 3j if "complex" in str(view.dtype) else 2),
    "copy_": lambda ops, view: ops.copy_(view, ops.select(ops.neg(view), 0, 0)),
    "out": lambda ops, view: ops.neg.out(ops.clone(view), out=view),
}


@pytest.mark.parametrize("use", USES)
def test_reading_and_writing_through_lazy_views(use):
    for make_view in LAZY_VIEWS.values():
        z = torch.complex(torch.arange(1, 13.0), torch.arange(12.0) - 20).view(3, 4)
        twin = to_rushlight(z)
        actual, expected = (
            USES[use](ops, make_view(ops, base)) for ops, base in ((ours, twin), (aten, z))
        )
        torch.testing.assert_close(to_torch(ours.clone(actual)), expected.clone())
        assert_equal(twin, z)


def is_zero_tensor(tensor):
    try:
        ours.fill_(tensor, 0)
    except RuntimeError as error:
        assert "immutable" in str(error)
        return True
    return False


def test_a_zero_tensor_holds_no_memory_and_is_immutable():
    vast = ours._efficientzerotensor([2**30, 2**30])
    assert is_zero_tensor(vast)
    assert is_zero_tensor(ours.mul(vast, vast))
    corner = ours.slice(ours.select(vast, 0, 5), 0, 0, 3)
    assert is_zero_tensor(corner)
    assert_equal(corner, torch.zeros(3))
    assert not is_zero_tensor(ours.clone(corner))
    with pytest.raises(RuntimeError, match="immutable"):
        ours.add.out(corner, corner, out=corner)


@pytest.mark.parametrize("name", ["add", "sub", "mul", "div"])
@pytest.mark.parametrize("dtype", [torch.int64, torch.float32, torch.float64], ids=str)
def test_arithmetic_on_zero_tensors(name, dtype):
    x = torch.tensor([[-2.0], [0], [math.inf], [math.nan]])
    zero = aten._efficientzerotensor([3], dtype=dtype), ours._efficientzerotensor([3], dtype=dtype)
    plain = x, to_rushlight(x)
    for left, right in ((zero, plain), (plain, zero), (zero, zero)):
        expected = getattr(aten, name)(left[0], right[0])
        actual = getattr(ours, name)(left[1], right[1])
        torch.testing.assert_close(to_torch(ours.clone(actual)), expected.clone(), equal_nan=True)
        assert is_zero_tensor(actual) == expected._is_zerotensor()
