"""The comparison that all model tests rely on can fail."""

import pytest
import torch

from tools.zoo.matching import assert_outputs_match, mismatch

NAN, INFINITY = float("nan"), float("inf")
EXPECTED = [100.0, 0.0, NAN, -INFINITY]


def test_an_error_within_the_rule_matches():
    assert mismatch(torch.tensor([100.0, 0.019, NAN, -INFINITY]), torch.tensor(EXPECTED)) is None


@pytest.mark.parametrize(("index", "value"), [(1, 0.021), (1, NAN), (2, 0.0), (3, INFINITY)])
def test_one_wrong_element_is_a_mismatch(index, value):
    actual = torch.tensor(EXPECTED)
    actual[index] = value
    assert mismatch(actual, torch.tensor(EXPECTED))


def test_integers_dtypes_and_shapes_must_be_equal():
    assert mismatch(torch.tensor([10**6 + 1]), torch.tensor([10**6]))
    assert mismatch(torch.zeros(2).double(), torch.zeros(2))
    assert mismatch(torch.zeros(1, 2), torch.zeros(2))


def test_a_missing_output_is_a_mismatch():
    with pytest.raises(AssertionError, match="output_1"):
        assert_outputs_match({"output_0": torch.zeros(1)}, (torch.zeros(1), torch.zeros(1)))
