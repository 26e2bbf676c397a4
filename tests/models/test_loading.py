"""Archives with several models, archives in memory, and running node by node."""

import json

import pytest
import rushlight
import torch
from torch import nn
from torch.export.pt2_archive._package import package_pt2

import harness
from comparing import Wired, assert_same
from tools.zoo.matching import assert_outputs_match

x = torch.linspace(-1, 1, 6).view(2, 3)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    modules = {"encoder": nn.Linear(3, 2), "decoder": Wired(lambda x, f: [f(x)], nn.Linear(3, 5))}
    path = tmp_path_factory.mktemp("models") / "pair.pt2"
    programs = {name: torch.export.export(module, (x,)) for name, module in modules.items()}
    package_pt2(str(path), exported_programs=programs)
    return path, modules


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_model_is_chosen_by_name(pair, in_memory):
    path, modules = pair
    source = path.read_bytes() if in_memory else path
    assert rushlight.list_models(source) == ["decoder", "encoder"]
    for name, module in modules.items():
        assert_same(rushlight.load_model(source, model_name=name), module, x)
    for name in ("", "absent"):
        with pytest.raises(OSError, match='"decoder", "encoder"'):
            rushlight.load_model(source, model_name=name)


def test_the_command_line_lists_and_chooses(pair):
    path, modules = pair
    listing = json.loads(harness.rushlight("inspect", path, "--json").stdout)
    assert listing == {"kind": "models", "models": ["decoder", "encoder"]}
    assert "[2, 5]" in harness.rushlight("inspect", path, "--model", "decoder").stdout
    assert_outputs_match(harness.run(path, options=["--model", "encoder"]), modules["encoder"](x))
    assert "--model" in harness.refusal(path)


def test_inspect_refuses_what_run_would(pair):
    arguments = ["inspect", pair[0], "--model", "encoder"]
    assert "vulkan" in harness.rushlight(*arguments, "--device", "vulkan:99", status=1).stderr
    harness.rushlight(*arguments, "--device", "cpu", "--precision", "fp32")


def test_every_node_is_reported_under_its_name(export):
    def function(x):
        with torch.no_grad():
            y = x.cos()
        return tuple(y.relu_().max(1))

    seen = {}

    def note(name, target, values):
        seen[name] = target, {key: value.numpy().copy() for key, value in values.items()}

    outputs = rushlight._C.trace_nodes(export(function, x=x * 3), [x * 3], note)
    assert [target for target, _ in seen.values()] == [
        "aten.cos.default",
        "aten.relu_.default",
        "aten.max.dim",
    ]
    torch.testing.assert_close(seen["cos/cos"][1]["cos"], (x * 3).cos().numpy())
    assert [name.startswith("getitem") for name in seen["max_1"][1]] == [True, True]
    assert outputs[1].numpy().tolist() == [2, 0]


def test_lazily_conjugated_values_go_in_and_come_out_plain(load):
    def function(z):
        turned = (z * (1 + 2j)).conj()
        return turned, turned.imag, turned * torch.tensor([1j]).conj(), torch.fft.ifft(z.real)

    z = torch.randn(4, dtype=torch.complex64)
    model = load(function, z=z)
    lazy = rushlight.ops.aten.conj.default(z.conj().resolve_conj())
    for given in (z, lazy):
        torch.testing.assert_close([torch.from_dlpack(y) for y in model(given)], function(z))
