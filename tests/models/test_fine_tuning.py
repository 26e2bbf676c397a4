"""`load_module` trains as `torch.export.load(path).module()` does, and saves for both."""

from collections.abc import Mapping

import pytest
import rushlight
import torch
from torch import nn
from torch._higher_order_ops import scan
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves

import harness
from architectures import IMAGE_MODELS, image_model, images, text_dimensions, text_model, tokens
from comparing import Wired


def as_torch(tensor):
    return None if tensor is None else torch.from_dlpack(tensor.detach())


def loss_of(result):
    result = dict(result) if isinstance(result, Mapping) else result
    return sum(output.sin().sum() for output in tree_leaves(result) if output is not None)


def assert_near(actual, expected, name, scale=None):
    scale = float(expected.abs().max()) if scale is None else scale
    assert_close(actual, expected, rtol=0, atol=5e-4 * scale + 1e-6, msg=lambda m: f"{name}: {m}")


def assert_trains_alike(path, inputs, original=None):
    """Compares the loss, gradients and buffers of one step."""
    ours, theirs = rushlight.load_module(path), original or torch.export.load(path).module()
    rushlight.manual_seed(1)
    torch.manual_seed(1)
    with torch.compiler.set_stance("force_eager"):
        losses = loss_of(ours(**inputs)), loss_of(theirs(**inputs))
        for loss in losses:
            loss.backward()
    assert_close(as_torch(losses[0]), losses[1].detach(), rtol=1e-4, atol=1e-3)

    # PyTorch loads a tied weight as two parameters over one memory.
    expected = {}
    for parameter in theirs.parameters():
        if parameter.grad is not None:
            expected[parameter.data_ptr()] = expected.get(parameter.data_ptr(), 0) + parameter.grad
    largest = max(float(gradient.abs().max()) for gradient in expected.values())
    assert largest > 1e-3
    for name, parameter in ours.named_parameters():
        gradient = expected.get(theirs.get_parameter(name).data_ptr())
        if gradient is None or parameter.grad is None:
            # PyTorch's cond gives zeros to the branch that was not taken.
            assert parameter.grad is None and (gradient is None or not gradient.any()), name
        else:
            # A gradient that cancels to nothing, as a key's bias has, is only rounding.
            scale = max(float(gradient.abs().max()), 1e-3 * largest)
            assert_near(as_torch(parameter.grad), gradient, name, scale)
    for name, tensor in ours.state_dict().items():
        assert_near(as_torch(tensor), theirs.state_dict()[name], name)


def full(*names):
    return [pytest.param(name, marks=pytest.mark.full) for name in names]


@pytest.mark.parametrize("name", ["wide_resnet", *full("resnext", "convnext", "vit")])
def test_image_models_in_training_mode(export, name):
    inputs = images(4, IMAGE_MODELS[name][1])
    assert_trains_alike(export(image_model(name).train(), **inputs), inputs)


@pytest.mark.parametrize("name", full("gpt2", "bert", "llama", "roberta"))
def test_text_models_at_other_sizes(export, name):
    path = export(text_model(name), text_dimensions(), **tokens([7, 7]))
    assert_trains_alike(path, tokens([11, 5, 9]))


def frozen(x, first, second):
    with torch.no_grad():
        fixed = first(x)
    return fixed * second(x) + second(x).detach() * first(x)


def nested_regions(x, first, second):
    with torch.no_grad():
        fixed = first(x)
        with torch.enable_grad():
            thawed = second(x)
    return fixed * thawed


def writes(x, first, second):
    y = first(x)
    y[:, 1:3] = second(x)[:, :2]
    return nn.functional.dropout(y.relu_(), 0.5)


def branches(x, first, second):
    return torch.cond(x.sum() > 0, first, second, (x,))


def loops(x, first, second):
    def step(state, row):
        state = (first(state) + second(row)).tanh()
        return state, state.clone()

    return scan(step, torch.zeros(4), x)


def masks(x, first, second):
    return second(first(x)[x[:, 0] > 0])


@pytest.mark.parametrize("wiring", [frozen, writes, branches, masks, *full(loops)])
def test_what_a_graph_may_hold(export, wiring):
    path = export(Wired(wiring, nn.Linear(4, 4), nn.Linear(4, 4)), x=torch.randn(6, 4))
    x = torch.randn(6, 4)
    for sign in (1, -1):
        assert_trains_alike(path, {"x": sign * x})


def test_nested_regions_which_pytorch_cannot_load_again(export):
    model, x = Wired(nested_regions, nn.Linear(4, 4), nn.Linear(4, 4)), torch.randn(6, 4)
    assert_trains_alike(export(model, x=x), {"x": x}, model)


def test_a_functional_graph_updates_its_buffers(tmp_path):
    # In float32, batch norm over six rows magnifies rounding beyond an operator's tolerance.
    model = nn.Sequential(nn.Linear(4, 5), nn.BatchNorm1d(5), nn.Linear(5, 2)).double()
    inputs = {"input": torch.randn(6, 4, dtype=torch.float64)}
    path = tmp_path / "model.pt2"
    torch.export.save(torch.export.export(model, (), inputs).run_decompositions(), path)
    ours = rushlight.load_module(path)
    for _ in range(2):
        loss_of(ours(**inputs)).backward()
        loss_of(model(**inputs)).backward()
    assert_close({k: as_torch(v) for k, v in ours.state_dict().items()}, dict(model.state_dict()))
    assert_close(
        [as_torch(p.grad) for p in ours.parameters()], [p.grad for p in model.parameters()]
    )


def test_autocast_regions_hold_whatever_the_caller_sets(export):
    def mixed(x, first, second):
        with torch.autocast("cpu", torch.float16):
            half = first(x)
        with torch.autocast("cpu", enabled=False):
            exact = second(x.float())
        return half, exact, second(x).float(), second(x)

    model, x = Wired(mixed, nn.Linear(4, 4), nn.Linear(4, 4)), torch.randn(3, 4)
    ours = rushlight.load_module(export(model, x=x))
    with rushlight.autocast("cpu"), torch.autocast("cpu"):
        actual, expected = ours(x), model(x)
    assert_close([as_torch(output) for output in actual], [output.detach() for output in expected])
    actual[0].sum().backward()
    assert_close(as_torch(next(ours.parameters()).grad), x.half().sum(0).float().expand(4, 4))


def test_gradients_reach_inputs_of_any_layout(export):
    model = nn.Linear(4, 2)
    ours = rushlight.load_module(export(model, input=torch.randn(4, 4)))
    for view in (lambda x: x, lambda x: x.t()):
        theirs = torch.randn(4, 4, requires_grad=True)
        x = rushlight.from_dlpack(theirs.detach().clone()).requires_grad_()
        loss_of(ours(view(x))).backward()
        loss_of(model(view(theirs))).backward()
        assert_close(as_torch(x.grad), theirs.grad)


class Stateful(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(7, 4), nn.Linear(4, 7)
        self.head.weight = self.embedding.weight
        self.head.bias.requires_grad_(False)
        self.norm = nn.BatchNorm1d(4)
        self.register_buffer("scale", torch.rand(4), persistent=False)
        self.register_buffer("nothing", torch.empty(0, 3))
        self.table = torch.randn(4, 9).t()[2:]

    def forward(self, ids):
        return {"logits": self.head(self.norm(self.embedding(ids) * self.scale + self.table[0]))}


def test_a_trained_model_is_saved_over_its_file_for_both(tmp_path):
    model, ids, path = Stateful(), torch.tensor([1, 4, 2]), tmp_path / "model.pt2"
    program = torch.export.export(model, (ids,), dynamic_shapes=({0: torch.export.Dim.AUTO},))
    torch.export.save(program, path, extra_files={"labels.txt": "cat"})
    ours = rushlight.load_module(path)
    assert list(ours.state_dict()) == list(model.state_dict())
    for module, no_grad in ((ours, rushlight.no_grad), (model, torch.no_grad)):
        loss_of(module(ids)).backward()
        with no_grad():
            for parameter in module.parameters():
                if parameter.requires_grad:
                    parameter.sub_(0.1 * parameter.grad)
    ours.save(path)

    extra = {"labels.txt": ""}
    saved = torch.export.load(path, extra_files=extra)
    assert extra == {"labels.txt": "cat"}
    assert_close(saved.example_inputs[0], (ids,))
    assert_close(dict(saved.state_dict), dict(model.state_dict()))
    assert not saved.state_dict["head.bias"].requires_grad
    ids = torch.tensor([6, 0, 3, 3, 5])
    assert_close(saved.module()(ids), model(ids))
    assert_close(as_torch(rushlight.load_model(path)(ids)["logits"]), model(ids)["logits"].detach())
    assert len(list(rushlight.load_module(path).parameters())) == len(list(model.parameters()))


def test_a_state_dict_from_pytorch_loads(export):
    ours = rushlight.load_module(export(nn.Linear(4, 2), input=torch.randn(3, 4)))
    other = nn.Linear(4, 2).state_dict()
    assert ours.load_state_dict({"weight": other["weight"]}, strict=False).missing_keys == ["bias"]
    assert_close(as_torch(ours.state_dict()["weight"]), other["weight"])


def test_an_archive_of_several_models_is_not_overwritten(tmp_path):
    program = torch.export.export(nn.Linear(2, 2), (torch.ones(2),))
    path = tmp_path / "both.pt2"
    package = torch.export.pt2_archive._package.package_pt2
    package(path, exported_programs={"first": program, "second": program})
    module = rushlight.load_module(path, model_name="second")
    with pytest.raises(OSError, match="several models"):
        module.save(path)
    module.save(tmp_path / "one.pt2")
    assert_close(dict(torch.export.load(tmp_path / "one.pt2").state_dict), dict(program.state_dict))


def test_a_model_that_writes_to_a_saved_input_is_noticed(tmp_path):
    path = harness.export(lambda x: x.add_(1).sum(), tmp_path / "model.pt2", (torch.ones(3),))
    x, weight = rushlight.ones(3), rushlight.ones(3, requires_grad=True)
    loss = (x * weight).sum()
    rushlight.load_model(path)(x)
    with pytest.raises(RuntimeError, match=r"in.place"):
        loss.backward()
