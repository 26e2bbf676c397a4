"""Special functions over wide ranges, across the places where one formula gives way to another."""

import math

import mpmath
import pytest
import rushlight
import torch

from conformance.compare import assert_same_call

aten = torch.ops.aten
POSITIVE = torch.cat(
    [
        torch.logspace(-300, 300, 121, dtype=torch.float64),
        torch.linspace(0.013, 40.7, 1500, dtype=torch.float64),
    ]
)
REAL = torch.cat([POSITIVE, -POSITIVE])
MODERATE = REAL[REAL.abs() < 700]
FRACTIONS = torch.cat([POSITIVE[POSITIVE < 1], torch.linspace(0, 1, 1001, dtype=torch.float64)])
EDGES = torch.tensor([0.0, -0.0, 1, -1, 2, math.inf, -math.inf, math.nan], dtype=torch.float64)
POLYNOMIALS = [name for name in dir(torch.special) if "polynomial" in name]


def evaluate(name, *args):
    return torch.from_dlpack(getattr(rushlight.ops.aten, name).default(*args))


def assert_digits(name, *args, rtol=1e-13, atol=1e-300):
    expected = getattr(aten, name)(*args)
    torch.testing.assert_close(
        evaluate(name, *args), expected, rtol=rtol, atol=atol, equal_nan=True
    )


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("erfinv", torch.cat([FRACTIONS, FRACTIONS - 1])),
        ("special_ndtri", FRACTIONS),
        ("special_erfcx", REAL),
        ("special_log_ndtr", REAL),
        ("special_entr", REAL),
        ("i0", MODERATE),
        ("special_i1", MODERATE),
        ("special_i0e", REAL),
        ("special_i1e", REAL),
        ("special_modified_bessel_k0", REAL),
        ("special_modified_bessel_k1", REAL),
        ("special_scaled_modified_bessel_k0", REAL),
        ("special_scaled_modified_bessel_k1", REAL),
        ("special_spherical_bessel_j0", REAL),
    ],
)
def test_thirteen_digits(name, points):
    assert_digits(name, torch.cat([points, EDGES]))


@pytest.mark.parametrize("name", ["lgamma", "digamma"])
def test_functions_with_roots_and_poles(name):
    assert_digits(name, torch.cat([REAL, EDGES]), atol=1e-13)


def test_airy_function_solves_its_equation():
    """PyTorch's has too few digits to be the oracle. With Ai(0), y'' = x y and decay define it."""
    x, step = torch.linspace(-30, 30, 1201, dtype=torch.float64), 2.0**-8
    y = [evaluate("special_airy_ai", x + k * step) for k in range(-2, 3)]
    curvature = (16 * (y[1] + y[3]) - 30 * y[2] - y[0] - y[4]) / (12 * step**2)
    error = (curvature - x * y[2]).abs()
    assert (error <= torch.where(x < 0, 2e-6, 1e-6 * y[2])).all()
    at_zero = evaluate("special_airy_ai", torch.zeros((), dtype=torch.float64))
    assert at_zero.item() == pytest.approx(3 ** (-2 / 3) / math.gamma(2 / 3), rel=1e-15)


@pytest.mark.parametrize("order", [1, 2, 3, 10])
def test_polygamma_is_a_zeta_function(order):
    x = MODERATE[MODERATE.frac() != 0]
    expected = -((-1) ** order) * math.factorial(order) * torch.special.zeta(order + 1, x)
    torch.testing.assert_close(evaluate("polygamma", order, x), expected, rtol=1e-10, atol=0)


def test_zeta():
    s = torch.tensor([0.5, 1, 1.001, 1.5, 2, 3, 7.5, 20, 150], dtype=torch.float64)
    q = torch.tensor([-7.3, -2, -0.4, 0, 1e-3, 0.7, 1, 9.9, 25, 1e4], dtype=torch.float64)
    assert_digits("special_zeta", s[:, None], q)


def test_zeta_is_quick_far_below_zero():
    """The sum over all whole numbers is pi^2 / sin^2(pi q)."""
    result = evaluate("special_zeta", *torch.tensor([2, 0.5 - 2.0**50], dtype=torch.float64))
    assert result.item() == pytest.approx(math.pi**2)


@pytest.mark.parametrize("a", [1e-3, 0.5, 1, 4, 9.9, 10.1, 300.5, 19000.5, 21000.5])
def test_incomplete_gamma(a):
    """PyTorch's has only nine digits for large shapes, so mpmath is the oracle."""
    for deviations in (-5, -1, -0.2, 0, 0.01, 0.9, 1.1, 6):
        x = abs(a + deviations * math.sqrt(a + 1))
        with mpmath.workdps(40):
            lower = mpmath.gammainc(a, 0, x, regularized=True)
            expected = {"igamma": float(lower), "igammac": float(1 - lower)}
        for name, ratio in expected.items():
            result = evaluate(name, *torch.tensor([a, x], dtype=torch.float64))
            assert result.item() == pytest.approx(ratio, rel=1e-11, abs=0)


@pytest.mark.parametrize("name", ["igamma", "igammac"])
def test_incomplete_gamma_at_the_edges(name):
    assert_digits(name, EDGES[:, None], EDGES)


@pytest.mark.parametrize("deviations", [-5, -0.25, 0, 4.5])
def test_incomplete_gamma_of_a_huge_shape(deviations):
    """PyTorch's is wrong in the tails here. The cube root of such a variable is normal."""
    a = torch.tensor(1e12, dtype=torch.float64)
    x = a + deviations * a.sqrt()
    z = (torch.expm1(torch.log1p((x - a) / a) / 3) + 1 / (9 * a)) * (9 * a).sqrt()
    for name, sign in (("igamma", -1), ("igammac", 1)):
        expected = math.erfc(sign * z.item() / math.sqrt(2)) / 2
        assert evaluate(name, a, x).item() == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("name", POLYNOMIALS)
def test_polynomials(name):
    function = getattr(aten, f"special_{name}")
    x = torch.linspace(-1.25, 1.25, 21, dtype=torch.float64)
    degrees = torch.tensor([-1, -0.5, 0, 1, 2.9, 7, 32, 33, 50, math.nan], dtype=torch.float64)
    assert_same_call(function.default, x[:, None], degrees)
    assert_same_call(function.x_scalar, 0.3, degrees)
    assert_same_call(function.n_scalar, x, 5)
    assert_same_call(function.x_scalar_out, 0.3, degrees, out=x.new_empty(0))
    assert_same_call(function.n_scalar_out, x, 5, out=x.new_empty(0))


def test_an_endless_recurrence_is_refused():
    with pytest.raises(RuntimeError, match="the degree may be at most"):
        evaluate("special_legendre_polynomial_p", torch.tensor(0.5), torch.tensor(2**60))


@pytest.mark.parametrize("name", ["special_xlogy", "special_xlog1py", "special_zeta"])
def test_a_number_for_either_tensor(name):
    function, x = getattr(aten, name), torch.rand(5) + 1.5
    assert_same_call(function.self_scalar, 2.5, x)
    assert_same_call(function.other_scalar, x, 2)
    assert_same_call(function.self_scalar_out, 2.5, x, out=torch.empty(0))
    assert_same_call(function.other_scalar_out, x, 2, out=torch.empty(0))


@pytest.mark.parametrize(
    ("names", "arguments"),
    [
        ("digamma psi gammaln erf erfc erfinv exp2 expm1 expit log1p sinc i0 round logit", ()),
        ("gammainc gammaincc xlogy", (torch.full((4,), 0.7),)),
        ("multigammaln", (1,)),
        ("logsumexp", ([1],)),
        ("softmax log_softmax", (0,)),
    ],
)
def test_synonyms(names, arguments):
    x = torch.linspace(0.1, 0.9, 12).view(3, 4)
    for name in names.split():
        function = getattr(aten, f"special_{name}")
        assert_same_call(function.default, x, *arguments)
        if "out" in function.overloads():
            assert_same_call(function.out, x, *arguments, out=torch.empty(0))
