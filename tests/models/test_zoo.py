"""Every architecture of the zoo, exported plainly, gives PyTorch's results."""

import pytest

import harness
from tools.zoo.matching import mismatch
from zoo import ZOO


@pytest.mark.full
@pytest.mark.parametrize("name", ZOO)
def test_the_export_matches(name):
    archive, inputs, expected = ZOO[name].exported(name)
    # Any runtime would match outputs that have all but vanished.
    assert 1e-2 < expected["output_0"].abs().max() < 1e4
    actual = harness.run(archive, inputs)
    assert actual.keys() == expected.keys()
    assert not {key: why for key in expected if (why := mismatch(actual[key], expected[key]))}
