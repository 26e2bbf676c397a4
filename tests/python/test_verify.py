"""`python -m rushlight.verify`. A user's wrong kernel stands in for a fault."""

import numpy
import pytest
import rushlight
import torch
from rushlight import verify

import harness


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(4, 4)

    def forward(self, x, count, *, mode):
        scratch = torch.empty(3, 4)
        scratch[:] = self.linear(x).tanh()
        with torch.no_grad():
            peaks = scratch.cos().max(1).values
        count += 1
        return {"peaks": peaks.exp(), "rows": x.shape[0], "nothing": None}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    arguments = torch.randn(3, 4), torch.zeros((), dtype=torch.int64)
    path = tmp_path_factory.mktemp("verify") / "model.pt2"
    return str(harness.export(Network(), path, arguments, {"mode": "fast"}))


def test_a_model_that_matches(archive, capsys):
    assert verify.main([archive]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "The outputs match; 7 values of nodes were compared."
    ]


@pytest.mark.parametrize(
    ("name", "kernel", "report"),
    [
        ("tanh", lambda x: x.tanh() + 0.5, "node 'tanh' (aten.tanh.default) differs: 12 of 12"),
        ("cos", lambda x: x.sin(), "/cos' (aten.cos.default) differs"),
        ("exp", lambda x: x.exp().double(), "gave torch.float64 [3], but PyTorch torch.float32"),
        ("exp", lambda x: x.view(7), "(aten.add_.Tensor), the run failed: view"),
        ("add_.Tensor", lambda x, y, alpha: x, "input 'count' after the run differs"),
    ],
)
def test_the_first_node_that_differs_is_named(archive, capsys, name, kernel, report):
    with rushlight.library.Library("aten", "IMPL") as library:
        library.impl(name, kernel, "CPU")
        assert verify.main([archive]) == 1
    text = capsys.readouterr().out
    assert text.startswith("First difference") and report in text


def test_a_fault_of_the_optimised_run_alone_is_told_apart(archive, capsys):
    shifts = iter([0, 1])
    with rushlight.library.Library("aten", "IMPL") as library:
        library.impl("exp", lambda x: x.exp() + next(shifts), "CPU")
        assert verify.main([archive]) == 1
    assert "Only the optimised run differs" in capsys.readouterr().out


def test_inputs_come_from_files(archive, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = {"x": numpy.ones((3, 4), numpy.float32), "count": numpy.array(5)}
    numpy.savez("all.npz", **inputs)
    for name, array in inputs.items():
        numpy.save(f"{name}.npy", array)
    assert verify.main([archive, "all.npz"]) == 0
    assert verify.main([archive, "x.npy", "count=count.npy"]) == 0
    assert verify.main([archive, "x.npy"]) == verify.main(["absent.pt2"]) == 1
    missing_input, missing_model = capsys.readouterr().err.splitlines()
    assert "['x', 'count']" in missing_input and "absent.pt2" in missing_model
