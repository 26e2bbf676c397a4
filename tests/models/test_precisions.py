"""Whole models at every precision, and models that were exported in a half type."""

import copy

import pytest
import rushlight
import torch
from torch import nn
from torch.nn import functional

import harness
from comparing import Wired

# The root mean square of a weight's error, over that of the weights. For the half types it is under
# half of their largest rounding error. Groups span about 4 deviations, in 255 or 15 steps.
WEIGHT_ERRORS = {"fp16": 2**-12, "bf16": 2**-9, "int8": 4 / 255 / 12**0.5, "int4": 4 / 15 / 12**0.5}


class Decoder(nn.Module):
    """Two products, attention over a cache and a tied head, with sizes that fill no group."""

    def __init__(self, width=72, tokens=101):
        super().__init__()
        self.embedding = nn.Embedding(tokens, width)
        self.norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, 3 * width)
        self.down = nn.Linear(width, width)
        self.head = nn.Linear(width, tokens, bias=False)
        self.head.weight = self.embedding.weight
        self.keys = nn.Buffer(torch.zeros(1, 1, 80, width))

    def forward(self, ids):
        x = self.embedding(ids)
        query, key, gate = self.up(self.norm(x)).chunk(3, -1)
        self.keys[0, 0, : ids.size(0)] = key
        mixed = functional.scaled_dot_product_attention(query[None, None], self.keys, self.keys)
        return self.head(x + self.down(mixed[0, 0] + functional.gelu(gate)))


def error_of(actual, expected):
    return ((torch.from_dlpack(actual).double() - expected).norm() / expected.norm()).item()


def operators(path, *options):
    return harness.rushlight("inspect", path, "--graph", "optimised", *options).stdout


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    torch.manual_seed(0)
    model = Decoder().eval()
    path = tmp_path_factory.mktemp("precisions") / "decoder.pt2"
    sizes = ({0: torch.export.Dim("length", max=79)},)
    return model, harness.export(copy.deepcopy(model), path, (torch.arange(5),), None, sizes)


@pytest.mark.parametrize("precision", WEIGHT_ERRORS)
def test_a_decoder_is_as_near_as_its_weights_allow(decoder, precision):
    model, path = decoder
    loaded = rushlight.load_model(path, precision=precision)
    for length in (2, 30, 70):
        ids = torch.randint(101, (length,))
        with torch.no_grad():
            error = error_of(loaded(ids), copy.deepcopy(model)(ids))
        # Four weights and three inputs are rounded, and their errors add as squares.
        assert WEIGHT_ERRORS[precision] / 20 < error < 7**0.5 * WEIGHT_ERRORS[precision]
    listing = operators(path, "--precision", precision)
    assert listing.count("_narrow_linear") == 3
    assert "_narrow_embedding" in listing


def test_nothing_is_narrowed_unless_asked_for(decoder):
    path = decoder[1]
    assert "_narrow" not in operators(path) + operators(path, "--precision", "fp32")
    assert "_narrow" not in operators(path, "--precision", "int4", "--disable", "narrow_weights")


def test_int8_is_grouped_only_for_a_model_with_state(export):
    path = export(nn.Linear(64, 64), input=torch.randn(2, 64))
    assert "_narrow" not in operators(path, "--precision", "int8")


def test_a_bad_index_into_a_narrow_table_is_an_error(decoder):
    with pytest.raises(IndexError, match="index 101 is out of range"):
        rushlight.load_model(decoder[1], precision="int4")(torch.tensor([0, 101]))


def test_an_unknown_precision_is_refused(decoder):
    with pytest.raises(ValueError, match=r'int4, but got "fp8"'):
        rushlight.load_model(decoder[1], precision="fp8")


@pytest.mark.parametrize("command", ["run", "inspect"])
def test_a_float64_model_refuses_a_precision_by_name(export, command):
    path = export(nn.Linear(4, 4).double(), input=torch.randn(2, 4).double())
    message = harness.rushlight(command, path, "--precision", "int4", status=1).stderr
    assert "float64" in message
    assert "int4" in message


@pytest.mark.parametrize("precision", ["fp16", "bf16", "int4"])
def test_strided_operands_and_a_table_of_its_own(export, precision):
    def wiring(x, table, layer):
        rows = table((x[..., 0].abs() * 1000).long() % 4096)
        return (layer(x.transpose(0, 1)) + x.transpose(0, 1)).tanh(), rows

    model = Wired(wiring, nn.Embedding(4096, 40), nn.Linear(40, 40))
    x = torch.randn(3, 5, 40)
    path = export(model, x=x)
    outputs = rushlight.load_model(path, precision=precision)(x=x)
    for actual, expected in zip(outputs, model(x), strict=True):
        assert 0 < error_of(actual, expected) < 2 * WEIGHT_ERRORS[precision]


@pytest.mark.parametrize(("precision", "narrowed"), [("bf16", 3), ("fp16", 1), ("int4", 0)])
def test_convolutions_with_their_norms_and_residuals(export, precision, narrowed):
    def wiring(x, stem, wide, norm, strided, depthwise, point):
        y = stem(x)
        y = (norm(wide(y)) + y).relu()
        return point(depthwise(strided(y)))

    norm = nn.BatchNorm2d(180)
    norm.running_var.uniform_(0.5, 2)
    layers = nn.Conv2d(3, 180, 3), nn.Conv2d(180, 180, 3, padding=1), norm
    more = nn.Conv2d(180, 20, 3, 2), nn.Conv2d(20, 20, 1, groups=20), nn.Conv2d(20, 7, 1)
    model = Wired(wiring, *layers, *more).eval()
    x = torch.randn(2, 3, 9, 8)
    path = export(model, x=x)
    assert operators(path, "--precision", precision).count("_narrow_convolution") == narrowed
    error = error_of(rushlight.load_model(path, precision=precision)(x=x), model(x))
    assert error < (6**0.5 * WEIGHT_ERRORS[precision] if narrowed else 1e-5)


def test_weights_beyond_float16_stay_finite(export):
    model = nn.Linear(40, 8, bias=False)
    model.weight.data *= torch.logspace(-12, 12, 8)[:, None]
    x = torch.randn(3, 40)
    actual = rushlight.load_model(export(model, input=x), precision="fp16")(input=x)
    bound = 2**-11 * (x.abs() @ model.weight.abs().T)
    assert ((torch.from_dlpack(actual) - model(x)).abs() <= bound).all()


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_a_half_model_takes_every_precision_and_keeps_its_dtypes(export, dtype):
    model = Decoder().eval().to(dtype)
    ids = torch.randint(101, (9,))
    path = export(model, ids=ids)
    with torch.no_grad():
        exact = copy.deepcopy(model).float()(ids)
        pytorchs_error = error_of(copy.deepcopy(model)(ids), exact)
    for precision in (None, "fp32", *WEIGHT_ERRORS):
        session = rushlight.Session(rushlight.load_model(path, precision=precision))
        actual = torch.from_dlpack(session(ids=ids))
        assert actual.dtype == torch.from_dlpack(session.state("keys")).dtype == dtype
        allowed = 2 * pytorchs_error + 7**0.5 * WEIGHT_ERRORS.get(precision, 0)
        assert error_of(actual, exact) < allowed
    assert operators(path).count("_narrow_linear") == 3
    assert operators(path, "--precision", "fp32").count("_packed_linear") == 3
    assert "_narrow" not in operators(path, "--disable", "widen_halves")


def test_a_half_model_keeps_what_depends_on_its_type(check):
    def wiring(x, layer):
        y = layer(x)
        y[0] += 1
        return (layer(x) / 0).nan_to_num(), (layer(x) * 1).view(torch.int16), y

    layer = nn.Linear(4, 4).half()
    for parameter in layer.parameters():
        parameter.data = torch.randint(1, 9, parameter.shape).half()
    check(Wired(wiring, layer), x=torch.randint(1, 9, (3, 4)).half())


def test_a_float32_model_that_stores_half_weights_is_not_rounded(check):
    def wiring(x, layer):
        return functional.linear(x, layer.weight.float() * 1.001), x.bfloat16().float()

    check(Wired(wiring, nn.Linear(64, 8).bfloat16()), x=torch.randn(3, 64))
