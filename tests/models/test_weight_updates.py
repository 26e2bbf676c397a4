"""A model with updated weights gives what PyTorch gives after `load_state_dict`."""

import copy
import io

import pytest
import rushlight
import torch
from torch import nn

import architectures
import devices
import harness
import on_device
from tools.zoo.conditioning import well_conditioned
from tools.zoo.matching import flat_outputs, mismatch


def loaded(module, *inputs, **options):
    archive = io.BytesIO()
    harness.export(copy.deepcopy(module.eval()), archive, inputs)
    return on_device.load_model(archive.getvalue(), **options)


def assert_matches(model, module, *inputs):
    with torch.no_grad():
        expected = next(iter(flat_outputs(copy.deepcopy(module)(*inputs)).values()))
    for _ in range(3):  # A GPU replays its third run.
        result = model(*inputs)
        first = next(iter(result.values())) if isinstance(result, dict) else result
        assert not mismatch(torch.from_dlpack(first.cpu()), expected)


def shake(module, names=None):
    """Changes the module's weights, and returns those by name."""
    chosen = {k: v for k, v in module.state_dict().items() if names is None or k in names}
    for tensor in chosen.values():
        if tensor.is_floating_point():
            tensor.mul_(0.7 + 0.6 * torch.rand_like(tensor))
    return {name: tensor.clone() for name, tensor in chosen.items()}


def small_network():
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(32, 5)
    return well_conditioned(nn.Sequential(*layers), {"input": IMAGES})


IMAGES = torch.linspace(-1, 1, 96).view(2, 3, 4, 4)


@pytest.mark.parametrize("name", ["resnet18", "resnext", "bert", "gpt2", "llama"])
@pytest.mark.parametrize("borrow", [False, True])
def test_a_whole_state_dict_needs_no_kept_weights(name, borrow):
    if name in architectures.IMAGE_MODELS:
        module = architectures.image_model(name)
        example = architectures.images(2, architectures.IMAGE_MODELS[name][1])
    else:
        module, example = architectures.text_model(name), architectures.tokens([9, 9])
    example = next(iter(example.values())) if isinstance(example, dict) else example
    model = loaded(module, example)
    assert_matches(model, module, example)
    model.update_weights(shake(module), borrow=borrow, require_all=True)
    assert_matches(model, module, example)


def test_any_one_weight_can_be_updated_and_read_if_all_are_kept():
    module = small_network()
    model = loaded(module, IMAGES, keep_weights=True)
    assert {weight.name for weight in model.weights()} == set(module.state_dict())
    for name, role, dtype, shape, in_state_dict in model.weights():
        model.update_weights(shake(module, [name]))
        assert_matches(model, module, IMAGES)
        value = module.state_dict()[name]
        assert torch.equal(torch.from_dlpack(model.weight(name)), value)
        assert (shape, str(dtype).split(".")[1]) == (value.shape, str(value.dtype).split(".")[1])
        assert in_state_dict and (role == "parameter") == (name in dict(module.named_parameters()))


def test_weights_that_are_folded_together_must_come_together():
    module = small_network()
    model = loaded(module, IMAGES)
    model.update_weights(shake(module, ["4.weight", "4.bias"]))
    assert_matches(model, module, IMAGES)
    with pytest.raises(ValueError, match=r'also needs .*"1.running_var".*keep_weights'):
        model.update_weights({"0.weight": module[0].weight * 2})
    with pytest.raises(ValueError, match=r'"0.weight".*keep_weights'):
        model.weight("0.weight")
    assert_matches(model, module, IMAGES)


@pytest.mark.parametrize("inactive", [False, True])
@pytest.mark.parametrize(
    ("wrong", "error", "message"),
    [
        ([("\x1b[2Jbias", torch.ones(5))], ValueError, r'no weight "\\x1b\[2Jbias".*"4.bias"'),
        ([("4.bias", torch.ones(6))], ValueError, r'"4.bias" has the shape \[5\], but got \[6\]'),
        ([("4.bias", torch.ones(5).double())], TypeError, '"4.bias" is float32, but got float64'),
        ([("4.bias", torch.ones(5))] * 2, ValueError, '"4.bias" is given twice'),
        ([], ValueError, r'lacks "4.bias"'),
    ],
)
def test_a_refused_update_names_the_weight_and_changes_nothing(wrong, error, message, inactive):
    module = small_network()
    model = loaded(module, IMAGES)
    others = shake(copy.deepcopy(module), set(module.state_dict()) - {"4.bias"})
    with pytest.raises(error, match=message):
        model.update_weights([*others.items(), *wrong], inactive=inactive, require_all=True)
    assert_matches(model, module, IMAGES)
    with pytest.raises(ValueError, match="no inactive set"):
        model.swap_weights()


def test_the_inactive_set_gathers_updates_and_starts_afresh_after_a_swap():
    module = small_network()
    model, first = loaded(module, IMAGES, keep_weights=True), copy.deepcopy(module)
    model.update_weights(shake(module, ["0.weight"]), inactive=True)
    model.update_weights(shake(module, ["4.bias"]), inactive=True)
    assert torch.equal(torch.from_dlpack(model.weight("4.bias", inactive=True)), module[4].bias)
    for active in first, module, first:
        assert_matches(model, active, IMAGES)
        model.swap_weights()
    model.update_weights(shake(module, ["1.weight"]), inactive=True)
    model.swap_weights()
    model.free_inactive_weights()
    assert_matches(model, module, IMAGES)


@pytest.mark.cpu_only
def test_a_copy_ignores_later_writes_and_a_borrowed_weight_is_never_written():
    class Shift(nn.Module):
        def __init__(self):
            super().__init__()
            self.shift = nn.Parameter(torch.zeros(3))

        def forward(self, x):
            return self.shift, x + self.shift

    model, x = loaded(Shift(), torch.zeros(3)), torch.zeros(3)
    for borrow in (False, True):
        memory = torch.ones(9)
        model.update_weights({"shift": memory[3:6]}, borrow=borrow)
        torch.from_dlpack(model(x)[0]).zero_()
        assert memory.eq(1).all()
        memory += 1
        assert torch.from_dlpack(model(x)[1]).tolist() == [2 if borrow else 1] * 3


def test_tied_weights_are_one():
    module = nn.Sequential(nn.Embedding(7, 4), nn.Linear(4, 7, bias=False))
    module[1].weight = module[0].weight
    ids = torch.tensor([1, 6, 3])
    model = loaded(module, ids)
    for names in ["0.weight"], ["1.weight"], None:
        model.update_weights(shake(module, names), require_all=True)
        assert_matches(model, module, ids)
    with pytest.raises(ValueError, match=r'"0.weight" and "1.weight" are tied'):
        model.update_weights({"0.weight": torch.ones(7, 4), "1.weight": torch.zeros(7, 4)})


class Views(nn.Module):
    """Its weights overlap, lie transposed or repeat, and some are not in its state dict."""

    def __init__(self):
        super().__init__()
        self.register_buffer("whole", torch.rand(4, 3))
        self.register_buffer("rows", self.whole[1:3])
        self.turned = nn.Parameter(torch.rand(3, 4).t())
        self.register_buffer("scale", torch.rand(3), persistent=False)
        self.repeated = torch.rand(1).expand(3)

    def forward(self, x):
        folded = self.turned.t().view(-1)[:3] * self.scale * self.repeated
        return x * self.whole.sum(0) + self.rows.as_strided((3,), (1,), 2) + self.rows[1] + folded


@pytest.mark.parametrize("keep_weights", [False, True])
def test_weights_keep_the_layout_that_the_graph_counts_on(keep_weights):
    module, x = Views(), torch.rand(3)
    model = loaded(module, x, keep_weights=keep_weights)
    model.update_weights({k: v.contiguous() for k, v in shake(module).items()}, borrow=True)
    assert_matches(model, module, x)
    if keep_weights:
        module.repeated = torch.rand(3)
        model.update_weights(shake(module, ["rows"]) | {"repeated": module.repeated})
        assert_matches(model, module, x)


def test_a_session_keeps_its_state_until_it_is_reset():
    class Total(nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.zeros(40_000))
            self.step = nn.Parameter(torch.ones(()))

        def forward(self, x):
            return self.total.add_(x * self.step)[:1].clone()

    x, start = torch.ones(()), torch.full((40_000,), 100.0)
    model = loaded(Total(), x)
    session = on_device.session_of(model)
    assert session(x).item() == 1
    model.update_weights({"step": torch.tensor(5.0), "total": start}, borrow=True)
    assert (session(x).item(), model(x).item(), model(x).item()) == (6, 105, 105)
    session.reset()
    assert session(x).item() == 105
    assert start.eq(100).all()


@pytest.mark.parametrize("precision", ["bf16", "fp16", "int8", "int4"])
def test_narrow_weights_are_those_of_a_fresh_load(precision):
    if devices.tested_device() != "cpu" and precision.startswith("int"):
        pytest.skip("not every GPU has integer kernels")
    module = nn.Sequential(nn.Linear(64, 96), nn.GELU(), nn.Linear(96, 32))
    x = torch.randn(5, 64)
    model = loaded(module, x, precision=precision)
    model(x)
    model.update_weights(shake(module))
    assert rushlight.equal(model(x), loaded(module, x, precision=precision)(x))


def test_weights_inside_control_flow_and_numbers_from_weights_follow():
    class Branches(nn.Module):
        def __init__(self):
            super().__init__()
            self.left, self.right = nn.Linear(4, 4), nn.Linear(4, 4)
            self.register_buffer("scale", torch.tensor(2.0))

        def forward(self, x):
            return torch.cond(x.sum() > 0, self.left, self.right, (x,)) * self.scale.item()

    module, x = Branches(), torch.ones(2, 4)
    model = loaded(module, x)
    with torch.compiler.set_stance("force_eager"):
        for _ in range(2):
            assert_matches(model, module, x)
            assert_matches(model, module, -x)
            model.update_weights(shake(module))
