import pytest

import harness
from tools.zoo.large_graphs import FORMS, write_large_graph
from tools.zoo.matching import assert_outputs_match


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("nodes", [1_000, pytest.param(50_000, marks=pytest.mark.full)])
def test_a_large_graph_gives_what_pytorch_does(form, nodes, tmp_path):
    expected = write_large_graph(form, nodes, tmp_path / "large.pt2")
    assert_outputs_match(harness.run(tmp_path / "large.pt2"), expected)
