"""A seed gives PyTorch's numbers, and leaves the generator where PyTorch leaves it."""

import pytest
import rushlight
import torch

pytestmark = pytest.mark.cpu_only

REAL_DTYPES = [torch.float32, torch.float64, torch.float16, torch.bfloat16]
WHOLE_DTYPES = [
    *(torch.bool, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.uint8, torch.uint16, torch.uint32, torch.uint64),
]


def assert_same_draws(name, overload, *args, **kwargs):
    ours = getattr(getattr(rushlight.ops.aten, name), overload)
    theirs = getattr(getattr(torch.ops.aten, name), overload)
    rushlight.manual_seed(2**40 + 5)
    torch.manual_seed(2**40 + 5)
    for _ in range(3):
        result = torch.from_dlpack(ours(*args, **kwargs))
        expected = theirs(*args, **kwargs)
        exactly = {"rtol": 0, "atol": 0} if name in ("rand", "randint", "random") else {}
        torch.testing.assert_close(result, expected, **exactly)


@pytest.mark.parametrize("dtype", [*REAL_DTYPES, torch.complex64, torch.complex128])
@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 1000, 40001])
def test_real_numbers(count, dtype):
    assert_same_draws("rand", "default", [count], dtype=dtype)
    assert_same_draws("uniform", "default", torch.empty(count, dtype=dtype), -3.0, 5.0)
    assert_same_draws("randn", "default", [count], dtype=dtype)
    assert_same_draws("normal", "float_float", 2.0, 0.5, [count], dtype=dtype)


def test_strided_tensors():
    transposed = torch.empty(7, 9).t()
    assert_same_draws("rand_like", "default", transposed)
    assert_same_draws("randn_like", "default", transposed)
    assert_same_draws("randint_like", "default", transposed, 50)
    assert_same_draws("randint_like", "Tensor", transposed, torch.tensor(50))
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


@pytest.mark.parametrize("dtype", [*REAL_DTYPES, *WHOLE_DTYPES])
def test_whole_numbers_of_every_dtype(dtype):
    model = torch.empty(100, dtype=dtype)
    assert_same_draws("randint", "default", 2, [100], dtype=dtype)
    assert_same_draws("random", "to", model, 2)
    if dtype not in (torch.uint16, torch.uint32, torch.uint64):  # PyTorch has no kernels for these.
        assert_same_draws("random", "from", model, 0, None)
        assert_same_draws("random", "default", model)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("bound", [1000, 2051, 4100, 60000])
def test_bounds_that_a_dtype_rounds(bound, dtype):
    bound *= 2**14 + 1 if dtype == torch.float32 else 1
    assert_same_draws("randint", "low", -bound - 3, bound, [500], dtype=dtype)


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_distributions_of_fixed_parameters(dtype):
    model = torch.empty(5, 21, dtype=dtype)
    assert_same_draws("exponential", "default", model, 2.5)
    assert_same_draws("cauchy", "default", model, 1.0, 0.5)
    assert_same_draws("log_normal", "default", model, 0.5, 0.25)
    assert_same_draws("geometric", "default", model, 0.1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_distributions_of_a_parameter_for_each_element(dtype):
    sizes = torch.tensor([0, 0.01, 0.5, 1, 3, 9, 10, 45, 1000], dtype=dtype).repeat(60, 1)
    chances = torch.linspace(0, 1, 60, dtype=dtype)[:, None]
    assert_same_draws("poisson", "default", sizes)
    assert_same_draws("binomial", "default", sizes.round(), chances)
    assert_same_draws("_standard_gamma", "default", sizes)
    assert_same_draws("_sample_dirichlet", "default", sizes)
    assert_same_draws("bernoulli", "Tensor", sizes, chances)


@pytest.mark.parametrize(("count", "replacement"), [(1, False), (1, True), (9, False), (40, True)])
def test_multinomial(count, replacement):
    weights = (torch.arange(150.0) % 7).view(3, 50)
    assert_same_draws("multinomial", "default", weights, count, replacement)
    assert_same_draws("multinomial", "default", weights[0].double(), count, replacement)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_rrelu_draws_only_for_what_is_not_positive(dtype):
    x = torch.arange(3000, dtype=dtype).sin()
    assert_same_draws("rrelu", "default", x, 0.1, 0.5, True)
