"""A seed gives PyTorch's numbers, and leaves the generator where PyTorch leaves it."""

import pytest
import rushlight
import torch

REAL_DTYPES = [torch.float32, torch.float64, torch.float16, torch.bfloat16]


def assert_same_draws(name, overload, *args, **kwargs):
    ours = getattr(getattr(rushlight.ops.aten, name), overload)
    theirs = getattr(getattr(torch.ops.aten, name), overload)
    rushlight.manual_seed(2**40 + 5)
    torch.manual_seed(2**40 + 5)
    for _ in range(3):
        result = torch.from_dlpack(ours(*args, **kwargs))
        torch.testing.assert_close(result, theirs(*args, **kwargs))


@pytest.mark.parametrize("dtype", REAL_DTYPES)
@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 1000])
def test_real_numbers(count, dtype):
    assert_same_draws("rand", "default", [count], dtype=dtype)
    assert_same_draws("uniform", "default", torch.empty(count, dtype=dtype), -3.0, 5.0)
    assert_same_draws("randn", "default", [count], dtype=dtype)
    assert_same_draws("normal", "float_float", 2.0, 0.5, [count], dtype=dtype)


def test_strided_tensors():
    transposed = torch.empty(7, 9).t()
    assert_same_draws("rand_like", "default", transposed)
    assert_same_draws("randn_like", "default", transposed)
    assert_same_draws("normal", "Tensor_Tensor", torch.arange(5.0), torch.ones(4, 1))


@pytest.mark.parametrize("high", [1, 100, 2**28 - 4, 2**28 + 1, 2**32 + 1, 2**63 - 1])
def test_integers(high):
    assert_same_draws("randint", "low", -3, high, [50])


@pytest.mark.parametrize("count", [0, 1, 2, 1000])
def test_permutations(count):
    assert_same_draws("randperm", "default", count)


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_bernoulli(dtype):
    assert_same_draws("bernoulli", "default", torch.linspace(0, 1, 100, dtype=dtype))
