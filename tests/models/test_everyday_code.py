"""What people write in `forward`, exported whole and after `run_decompositions()`."""

import copy
import io

import pytest
import rushlight
import torch
import torch.nn.functional as F
import torchvision
from torch import nn
from torch._export.db.case import SupportLevel
from torch._export.db.examples import filter_examples_by_support_level
from torch._higher_order_ops.out_dtype import out_dtype
from torch.nn.utils import parametrizations

from comparing import Wired, as_outputs, assert_same
from tools.zoo.matching import assert_outputs_match


def assigns_through_masks(x):
    y = x.clone()
    y[y > 0.5] = 1.0
    y[y < -1] *= 2
    y[:, 1][x[:, 0] > 0] = x.mean()
    y[[0, 1], [2, 3]] += 5
    y[..., ::2] = x[..., 1::2]
    return y


def reads_numbers(x):
    first, second = (x[:2, 0] > 0).long().add(2).tolist()
    parts = x.split([first, second, x.shape[1] - first - second], dim=1)
    return parts[1].sum(1) * x[0, 0].item() + x[0, 1].long().item(), first / second, x.max().item()


def holds_constants(x):
    table = torch.tensor([[1.0, 2.0], [3.0, 4.0]])
    table[0, 0] = x.sum()
    size = torch.tensor(x.shape[0]) + torch.as_tensor([x.shape[0], 2])
    return x[:, :2] @ table, size, x.new_tensor([1, 2]), torch.Tensor([0.5]) * x


def pads_to_a_multiple(x):
    rows = x.shape[0]
    padded = F.pad(x, (0, 0, 0, (4 - rows % 4) % 4), value=-1.0)
    mirrored = F.pad(x.t()[None], (1, rows - 1), mode="reflect")
    return padded.sum(1), mirrored, F.pad(x.t()[None], (2, 1), mode="circular")


def computes_with_sizes(x):
    rows = x.shape[0]
    scales = rows**-0.5, torch.sym_int(rows / 3), torch.sym_min(rows, 5), -(-rows // 4)
    return sum(x * scale for scale in scales), torch.arange(rows) / rows


def switches_gradients_off(x):
    with torch.no_grad():
        scale = x.abs().amax(1, keepdim=True)
    with torch.inference_mode():
        shift = x.mean()
    with torch.enable_grad(), torch.profiler.record_function("block"):
        y = x / scale + shift
    return y.detach().requires_grad_(False).cpu()


def prints_and_asserts(x):
    assert x.dim() == 2
    torch._assert(x.shape[1] == 8, "eight features")
    torch._assert_async(x.isfinite().all(), "not finite")
    torch._check((x.abs().max() < 100).item())
    torch.ops.aten._print("in forward")
    torch._higher_order_ops.print("the sum is {} of {rows}", x.sum(), rows=x.shape[0])
    return x + 1


def rotates_by_complex_numbers(x):
    angles = torch.outer(torch.arange(x.shape[0]).float(), 100 ** -torch.linspace(0, 1, 4))
    pairs = torch.view_as_complex(x.reshape(-1, 4, 2))
    turned = pairs * torch.polar(torch.ones_like(angles), angles)
    return torch.view_as_real(turned).flatten(1), (pairs.conj() * (1j * angles).exp()).imag


def makes_a_spectrogram(x):
    window = torch.hann_window(16)
    spectrum = torch.stft(x.flatten(), 16, 4, window=window, return_complex=True)
    restored = torch.istft(spectrum * 0.5, 16, 4, window=window)
    return spectrum.abs().square().clamp(min=1e-3).log10(), restored


def detects(x):
    corners = x[:, :2].abs() * 3
    boxes = torch.cat([corners, corners + 2 + x[:, 2:4].abs()], 1)
    boxes = torchvision.ops.clip_boxes_to_image(boxes, (8, 8))
    kept = boxes[torchvision.ops.nms(boxes, x[:, 4], 0.2)]
    image = (x.t() @ x)[None, None]
    return torchvision.ops.roi_align(image, [kept], 2), torchvision.ops.box_iou(kept, boxes)


def multiplies_integers(x):
    codes = (x * 20).to(torch.int8)
    wide = out_dtype(torch.ops.aten.mm.default, torch.int32, codes, codes.t())
    return wide, out_dtype(torch.ops.aten.mul.Scalar, torch.int32, codes, 100)


def samples_from_distributions(x):
    normal = torch.distributions.Normal(x, x.exp(), validate_args=False)
    classes = torch.distributions.Categorical(logits=x, validate_args=False)
    return normal.log_prob(x * 2), normal.cdf(x + 1), classes.entropy()


def finds_neighbours(x):
    distances = (x[:, None] - x).norm(dim=-1).to_dense().fill_diagonal_(float("inf"))
    return distances.argmin(1), distances.neg().softmax(1) @ x


def in_turn(x, *layers):
    return nn.Sequential(*layers)(x[..., None])


def reparametrised():
    return Wired(
        in_turn,
        parametrizations.weight_norm(nn.Conv1d(8, 6, 3, padding="same")),
        nn.Flatten(),
        parametrizations.spectral_norm(nn.Linear(6, 5)),
        parametrizations.orthogonal(nn.Linear(5, 5)),
        parametrizations.orthogonal(nn.Linear(5, 3)),
    )


def checkpoints(x, layer):
    return torch.utils.checkpoint.checkpoint(layer, x, use_reentrant=False)


class Straight(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x.round()

    @staticmethod
    def backward(context, gradient):
        return gradient


FUNCTIONS = [
    assigns_through_masks,
    reads_numbers,
    holds_constants,
    pads_to_a_multiple,
    computes_with_sizes,
    switches_gradients_off,
    prints_and_asserts,
    rotates_by_complex_numbers,
    makes_a_spectrogram,
    detects,
    finds_neighbours,
    multiplies_integers,
    samples_from_distributions,
]
MODELS = {function.__name__: lambda function=function: function for function in FUNCTIONS} | {
    "reparametrised": reparametrised,
    "checkpoints": lambda: Wired(checkpoints, nn.Linear(8, 3)),
    "own_gradient": lambda: lambda x: Straight.apply(x * 3),
}
QUICK = {"assigns_through_masks", "finds_neighbours", "multiplies_integers", "prints_and_asserts"}
# PyTorch fixes the number of rows when it traces `torch.tensor` of a size, or `fill_diagonal_`.
FIXED_SIZE = {"holds_constants", "finds_neighbours"}
EXAMPLES = filter_examples_by_support_level(SupportLevel.SUPPORTED)


@pytest.mark.parametrize("decompose", [False, pytest.param(True, marks=pytest.mark.full)])
@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.full) for name in MODELS],
)
def test_everyday_code(load, name, decompose):
    reference = MODELS[name]()
    sizes = {"x": {0: torch.export.Dim.AUTO}}
    model = load(reference, sizes, decompose=decompose, x=torch.randn(6, 8))
    for rows in (6, 6 if name in FIXED_SIZE else 9):
        assert_same(model, reference, torch.randn(rows, 8))


def test_a_model_prints_nothing(load, capfd):
    model = load(prints_and_asserts, x=torch.randn(6, 8))
    capfd.readouterr()
    model(torch.randn(6, 8))
    assert capfd.readouterr() == ("", "")


@pytest.mark.full
@pytest.mark.parametrize("decompose", [False, True])
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_from_pytorchs_manual(name, decompose):
    example = EXAMPLES[name]
    module, args, kwargs = copy.deepcopy(
        (example.model, example.example_args, example.example_kwargs)
    )
    program = torch.export.export(module, args, kwargs, dynamic_shapes=example.dynamic_shapes)
    archive = io.BytesIO()
    torch.export.save(program.run_decompositions() if decompose else program, archive)
    ours = copy.deepcopy((args, kwargs))
    actual = rushlight.load_model(archive.getvalue())(*ours[0], **ours[1])
    with torch.compiler.set_stance("force_eager"):
        assert_outputs_match(as_outputs(actual), copy.deepcopy(example.model)(*args, **kwargs))
