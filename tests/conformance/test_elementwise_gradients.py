"""Gradients at the kinks, limits and singular points that OpInfo's random samples miss."""

import math

import pytest
import rushlight
import torch
import torch.nn.functional as F

from conformance.compare import assert_same_call
from conformance.direct import assert_finite_differences, assert_same_gradients

aten = torch.ops.aten
KINKS = [-30, -6, -3, -1, -0.5, 0, 0.5, 1, 3, 6, 30, 100]


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)
    rushlight.manual_seed(0)


def leaf(values, dtype=torch.float32):
    return torch.as_tensor(values, dtype=dtype).clone().requires_grad_()


def our_gradient(function, values):
    x = rushlight.from_dlpack(values.clone()).requires_grad_()
    function(x).sum().backward()
    return torch.from_dlpack(x.grad)


ACTIVATIONS = {
    "relu": F.relu,
    "relu6": F.relu6,
    "threshold": lambda x, **options: F.threshold(x, 0.5, 2, **options),
    "hardtanh": F.hardtanh,
    "leaky_relu": F.leaky_relu,
    "elu": F.elu,
    "celu": lambda x, **options: F.celu(x, 2, **options),
    "silu": F.silu,
    "mish": F.mish,
    "hardswish": F.hardswish,
    "hardsigmoid": F.hardsigmoid,
}
OTHERS = {
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "softplus": lambda x: F.softplus(x, 2, 6),
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "softshrink": F.softshrink,
    "abs": torch.abs,
    "sinc": torch.sinc,
    "clamp": lambda x: x.clamp(-1, 3),
    "zeroth_power": lambda x: x**0,
    "i1e": torch.special.i1e,
    "fake_quantize": lambda x: torch.fake_quantize_per_tensor_affine(x, 0.5, 2, 0, 8),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", ACTIVATIONS | OTHERS)
def test_functions_of_one_tensor_at_their_kinks_and_across_vectors(name, dtype):
    x = torch.cat([torch.tensor(KINKS), torch.linspace(-12, 12, 1001)])
    assert_same_gradients((ACTIVATIONS | OTHERS)[name], leaf(x, dtype))


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_in_place(name):
    assert_same_gradients(lambda x: ACTIVATIONS[name](x * 1, inplace=True), leaf(KINKS))


@pytest.mark.parametrize("name", ["abs_", "square_", "sinc_", "exp_", "sigmoid_", "sgn_"])
def test_other_functions_in_place(name):
    assert_same_gradients(lambda x: getattr(x * 1, name)(), leaf(KINKS[:-1]))


@pytest.mark.parametrize(
    "name", ["maximum", "minimum", "fmax", "fmin", "atan2", "copysign", "pow", "xlogy", "logaddexp"]
)
def test_functions_of_two_tensors_at_ties_and_zeros(name):
    x, y = torch.cartesian_prod(*[torch.tensor([-1.0, 0, 1, 2])] * 2).unbind(1)
    assert_same_gradients(getattr(torch, name), leaf(x), leaf(y))


def test_clamp_with_tied_and_crossed_bounds():
    operands = torch.cartesian_prod(*[torch.arange(3.0)] * 3).unbind(1)
    assert_same_gradients(torch.clamp, *map(leaf, operands))


@pytest.mark.parametrize("order", [0.5, 1, 1.5, 2, 3, math.inf])
def test_norms_and_distances_at_zeros_and_ties(order):
    points = [[0, 0, 0], [0, 1, -1], [0, 1, -1], [2, 1, 3]]
    assert_same_gradients(torch.linalg.vector_norm, leaf(points), order, 1)
    assert_same_gradients(torch.cdist, leaf(points), leaf(points[:2]), order)
    assert_same_gradients(torch.pdist, leaf(points), order)


@pytest.mark.parametrize("order", [0.0, 1.0, 2.0, 3.0, math.inf])
def test_the_backward_operators_of_distances(order):
    x, y = torch.randn(2, 5, 19), torch.randn(2, 4, 19)
    distances = torch.cdist(x, y, order)
    assert_same_call(aten._cdist_backward.default, torch.randn(2, 5, 4), x, y, order, distances)
    distances = torch.pdist(x[0], order)
    assert_same_call(aten._pdist_backward.default, torch.randn(10), x[0], order, distances)


@pytest.mark.parametrize("name", ["dropout", "dropout_", "feature_dropout", "alpha_dropout"])
def test_dropout_passes_the_gradient_of_what_it_keeps(name):
    def drop(x):
        rushlight.manual_seed(1)
        return getattr(rushlight.ops.aten, name).default(x * 1, 0.3, True)

    ones = torch.ones(9, 7, 11)
    low, high = (torch.from_dlpack(drop(rushlight.from_dlpack(ones * k))) for k in (0, 1))
    torch.testing.assert_close(our_gradient(drop, ones), high - low)


@pytest.mark.parametrize("chance", [0.0, 2.0**-30, 0.3, 1.0])
def test_one_probability_draws_what_a_tensor_of_it_does(chance):
    def draw(overload, p):
        rushlight.manual_seed(2)
        return torch.from_dlpack(overload(torch.empty(3001), p))

    bernoulli = rushlight.ops.aten.bernoulli
    chances = torch.full((3001,), chance, dtype=torch.float64)
    assert draw(bernoulli.p, chance).equal(draw(bernoulli.Tensor, chances))


@pytest.mark.parametrize("shape", [0.05, 1.0, 30.0, 1e4])
def test_the_mean_of_gamma_samples_grows_as_their_shape(shape):
    sample = rushlight.ops.aten._standard_gamma.default
    slopes = our_gradient(sample, torch.full((4000,), shape, dtype=torch.float64))
    assert abs(slopes.mean() - 1) < 4 * slopes.std() / math.sqrt(len(slopes))


@pytest.mark.parametrize(
    ("matrix", "cofactors"),
    [([[1, 2], [2, 4]], [[4, -2], [-2, 1]]), ([[0, 0], [0, 0]],) * 2, ([[0]], [[1]])],
)
def test_a_singular_determinant_has_its_cofactors_as_gradient(matrix, cofactors):
    actual = our_gradient(rushlight.linalg.det, torch.tensor(matrix, dtype=torch.float64))
    torch.testing.assert_close(actual, torch.tensor(cofactors, dtype=torch.float64))


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_repeated_singular_values_leave_smooth_functions_finite(dtype):
    assert_finite_differences(torch.linalg.pinv, leaf(torch.eye(3, 2), dtype))
    assert_finite_differences(
        lambda a, b: torch.linalg.lstsq(a, b, driver="gels")[:2],
        leaf(torch.eye(3, 2), dtype),
        leaf(torch.randn(3, 2), dtype),
    )
    assert_finite_differences(torch.linalg.matrix_exp, leaf(torch.eye(2), dtype))


def test_a_loss_that_depends_on_a_phase_is_refused():
    matrix = torch.randn(3, 3, dtype=torch.complex128)
    with pytest.raises(RuntimeError, match="phases"):
        our_gradient(lambda a: rushlight.linalg.eigh(a)[1].imag, matrix)


@pytest.mark.parametrize("mode", ["r", "complete"])
def test_qr_without_a_gradient_names_the_remedy(mode):
    with pytest.raises(RuntimeError, match="reduced"):
        our_gradient(lambda a: rushlight.linalg.qr(a, mode)[1], torch.randn(3, 2))
