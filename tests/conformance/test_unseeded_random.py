"""The operators whose numbers differ from PyTorch's for a seed still have its distributions."""

import math

import pytest
import rushlight
import torch

from conformance.compare import assert_same_call

aten = torch.ops.aten


@pytest.fixture(autouse=True)
def seed():
    rushlight.manual_seed(0)
    torch.manual_seed(1)  # With one seed, inputs and noise would be correlated.


def draw(name, *args, overload="default"):
    return torch.from_dlpack(getattr(getattr(rushlight.ops.aten, name), overload)(*args))


def assert_share(events, probability):
    deviation = math.sqrt(probability * (1 - probability) / events.numel())
    assert abs(events.double().mean() - probability) <= 4 * deviation


@pytest.mark.parametrize("probability", [0.0, 0.03, 0.5, 1.0])
def test_bernoulli_of_one_probability(probability):
    assert_share(draw("bernoulli", torch.empty(20000), probability, overload="p"), probability)


def test_dropout_keeps_the_mean():
    result = draw("dropout", torch.ones(20000), 0.2, True)
    assert result.unique().tolist() == [0, 1.25]
    assert_share(result == 0, 0.2)


@pytest.mark.parametrize("rank", [3, 4, 5])
def test_feature_dropout_drops_whole_channels(rank):
    result = draw("feature_dropout", torch.ones(20, 50, *[2] * (rank - 2)), 0.3, True).flatten(2)
    assert (result == result[..., :1]).all()
    assert_share(result[..., 0] == 0, 0.3)


@pytest.mark.parametrize("name", ["alpha_dropout", "feature_alpha_dropout"])
def test_alpha_dropout_keeps_a_standard_mean_and_variance(name):
    variance, mean = torch.var_mean(draw(name, torch.randn(200, 200, 2), 0.3, True))
    assert abs(mean) < 0.02
    assert abs(variance - 1) < 0.03


def test_rrelu_has_uniform_slopes_below_zero():
    x, noise = torch.randn(20000), torch.empty(20000)
    assert draw("rrelu_with_noise", x, noise, 0.1, 0.5, True).equal(x * noise)
    assert (noise[x > 0] == 1).all()
    quantiles = (noise[x <= 0].sort().values - 0.1) / 0.4
    # Kolmogorov's statistic passes 2 once in 1500 times.
    distance = (quantiles - torch.linspace(0, 1, len(quantiles))).abs().max()
    assert distance * math.sqrt(len(quantiles)) < 2


@pytest.mark.parametrize("training", [False, True])
def test_rrelu_forms(training):
    x = torch.randn(3, 4)
    for name in ("rrelu_with_noise", "rrelu_with_noise_", "rrelu_with_noise_functional"):
        assert_same_call(
            getattr(aten, name).default, x.clone(), torch.ones(3, 4), 0.1, 0.5, training
        )


def test_out_forms_take_the_dtype_of_their_output():
    def out():
        return {"out": torch.empty(0, dtype=torch.float64)}

    assert_same_call(aten.rand.out, [2, 3], **out())
    assert_same_call(aten.randint.out, 5, [2, 3], **out())
    assert_same_call(aten.randint.low_out, 2, 5, [2, 3], **out())
    assert_same_call(aten.randperm.out, 5, **out())
    assert_same_call(aten.normal.float_float_out, 1.0, 2.0, [2, 3], **out())
    assert_same_call(aten.normal.float_Tensor_out, 1.0, torch.ones(3).double(), **out())
