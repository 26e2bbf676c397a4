"""`--precision int8` on float32 models, and exported quantized models on integer kernels."""

import re
from collections import Counter

import pytest
import torch
import torch.ao.quantization.fx._decomposed  # Defines `torch.ops.quantized_decomposed`.
from torch import nn
from torch.nn import functional

import harness
from architectures import well_conditioned
from comparing import Wired

decomposed = torch.ops.quantized_decomposed
INT8 = ("--precision", "int8")
SIGNED, UNSIGNED = (-128, 127, torch.int8), (0, 255, torch.uint8)


def steps(archive, *options, env=None):
    """How often the optimised graph calls each operator."""
    listing = harness.rushlight(
        "inspect", archive, "--graph", "optimised", *options, env=env
    ).stdout
    return Counter(re.findall(r"= \w+\.(\w+)", listing))


def relative_error(model, archive, x):
    actual = harness.run(archive, {"x": x}, options=INT8)["output_0"]
    with torch.no_grad():
        expected = model(x)
    return float((actual - expected).norm() / expected.norm())


def bottleneck(x, stem, narrow, window, norm, depthwise, widen):
    x = stem(x).relu()
    return (widen(depthwise(norm(window(narrow(x).relu())).relu())) + x).relu()


def test_convolutions_with_their_epilogues(export):
    x = torch.randn(2, 3, 13, 11)
    layers = (
        nn.Conv2d(3, 96, 5),
        nn.Conv2d(96, 64, 1),
        nn.Conv2d(64, 64, 3, padding=1),
        nn.BatchNorm2d(64),
        nn.Conv2d(64, 64, 3, padding=1, groups=64),
        nn.Conv2d(64, 96, 1),
    )
    model = well_conditioned(Wired(bottleneck, *layers), {"x": x})
    archive = export(model, x=x)
    assert steps(archive, *INT8)["_int8_convolution"] == 3
    assert 1e-4 < relative_error(model, archive, x) < 0.03
    assert steps(archive)["_int8_convolution"] == 0
    options = (*INT8, "--disable", "quantize_to_int8")
    harness.assert_runs_like(model, archive, {"x": x}, options=options)


def test_a_window_over_large_images(export):
    """It stays float32 on a CPU where Winograd's algorithm is quicker, which AVX2 is not."""
    model, x = Wired(lambda x, conv: conv(x), nn.Conv2d(48, 48, 3)), torch.randn(1, 48, 24, 24)
    archive = export(model, x=x)
    assert relative_error(model, archive, x) < 0.03
    assert steps(archive, *INT8, env={"RUSH_CPU_CAPABILITY": "avx2"})["_int8_convolution"] == 1


def test_threads_change_no_bit(export):
    model, x = (
        Wired(lambda x, a, b: b(y := a(x)) + y, *[nn.Linear(256, 256)] * 2),
        torch.randn(9, 256),
    )
    archive = export(Wired(lambda x, inner: inner(x).sin(), model), x=x)
    one, three = (harness.run(archive, options=(*INT8, "--threads", n)) for n in (1, 3))
    assert torch.equal(one["output_0"], three["output_0"])
    assert torch.allclose(one["output_0"], model(x).sin(), atol=0.1)


def test_results_may_lie_in_a_concatenation_or_on_their_residual(export):
    def wiring(x, first, left, right, join):
        x = first(x)
        return (join(torch.cat([left(x), right(x).relu()], 1)) + x).tanh()

    layers = [nn.Conv2d(*sizes, 1) for sizes in ((70, 70), (70, 75), (70, 67), (142, 70))]
    archive = export(Wired(wiring, *layers), x=torch.randn(2, 70, 5, 7))
    assert steps(archive, *INT8)["_int8_convolution"] == 4
    apart = ("--disable", "concatenate_in_place", "--disable", "reuse_buffers")
    ours, plain = (harness.run(archive, options=(*INT8, *more)) for more in ((), apart))
    assert torch.equal(ours["output_0"], plain["output_0"])


def language_model(x, table, up, down):
    hidden = table(x)
    hidden = hidden + functional.gelu(up(hidden)) @ down.weight.t()
    return functional.linear(hidden, table.weight)


def test_a_tied_embedding_shares_the_int8_weight(export):
    layers = nn.Embedding(77, 72), nn.Linear(72, 100), nn.Linear(100, 72, bias=False)
    model = Wired(language_model, *layers)
    archive = export(model, ({1: torch.export.Dim("length")},), x=torch.randint(77, (2, 5)))
    counts = steps(archive, *INT8)
    assert (counts["_int8_linear"], counts["_int8_embedding"]) == (3, 1)
    assert 1e-4 < relative_error(model, archive, torch.randint(77, (2, 19))) < 0.04


def test_small_layers_stay_float32(export):
    model, x = nn.Sequential(nn.Linear(8, 200), nn.Linear(200, 2)), torch.randn(3, 8)
    harness.assert_runs_like(model, export(model, input=x), {"input": x}, options=INT8)


def test_a_weight_only_product_keeps_its_levels(export):
    weight = Holding(levels=levels_of((40, 64), SIGNED), scales=torch.rand(40))
    model = Wired(lambda x, w: torch._weight_int8pack_mm(x, w.levels, w.scales), weight)
    x = torch.randn(5, 64)
    archive = export(model, x=x)
    assert steps(archive, *INT8)["_int8_linear"] == 1
    assert relative_error(model, archive, x) < 0.01
    harness.assert_runs_like(model, archive, {"x": x})


class Holding(nn.Module):
    def __init__(self, **tensors):
        super().__init__()
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor)


def levels_of(shape, kind):
    return torch.randint(kind[0], kind[1] + 1, shape, dtype=kind[2])


class Weight(Holding):
    """Its scales are powers of two, so float32 sums are exact and no rounding can differ."""

    def __init__(self, *shape, axis=0, kind=SIGNED, zero_points=torch.long):
        super().__init__(
            levels=levels_of(shape, kind),
            scales=2.0 ** torch.randint(-10, -7, (shape[axis],)),
            zero_points=(levels_of((shape[axis],), kind) // 2).to(zero_points),
            bias=torch.randint(-99, 99, shape[:1]) / 64,
        )
        self.axis, self.kind = axis, kind

    def forward(self):
        parameters = self.scales, self.zero_points, self.axis
        return decomposed.dequantize_per_channel(self.levels, *parameters, *self.kind)


def rounded(x, scale=2**-5, zero_point=120, kind=UNSIGNED):
    levels = decomposed.quantize_per_tensor(x, scale, zero_point, *kind)
    return decomposed.dequantize_per_tensor(levels, scale, zero_point, *kind)


def rounded_dynamically(x):
    chosen = decomposed.choose_qparams.tensor(x, -128, 127, 1e-7, torch.int8)
    levels = decomposed.quantize_per_tensor.tensor(x, *chosen, *SIGNED)
    return decomposed.dequantize_per_tensor.tensor(levels, *chosen, *SIGNED)


def rounded_per_token(x):
    chosen = decomposed.choose_qparams_per_token_asymmetric(x, torch.int8)
    levels = decomposed.quantize_per_token(x, *chosen, *SIGNED)
    return decomposed.dequantize_per_token(levels, *chosen, *SIGNED, torch.float32)


def static_network(x, first, second, head):
    x = rounded(functional.conv2d(rounded(x), first(), first.bias, 2, 1).relu(), 2**-4, 0)
    x = (functional.conv2d(x, second()) + x).relu()
    x = rounded(x, 2**-3, -128, SIGNED).flatten(1)
    return rounded(functional.linear(x, head(), head.bias), 2, 3, SIGNED)


@pytest.mark.parametrize("decompose", [False, True])
def test_a_static_network_stays_in_integers(tmp_path, decompose):
    layers = Weight(10, 3, 3, 3), Weight(10, 10, 1, 1, kind=UNSIGNED), Weight(7, 120)
    model, x = Wired(static_network, *layers), torch.randn(2, 3, 8, 6) * 3
    program, archive = torch.export.export(model, (x,)), tmp_path / "model.pt2"
    torch.export.save(program.run_decompositions() if decompose else program, archive)
    assert torch.equal(harness.run(archive)["output_0"], model(x))
    counts = steps(archive)
    assert (counts["_int8_convolution"], counts["_int8_linear"]) == (2, 1)
    # Only the input is rounded by a step of its own.
    assert counts["quantize_per_tensor"] == 1


def overwritten(x, weight):
    levels = decomposed.quantize_per_tensor(x, 0.05, 3, *SIGNED)
    values = decomposed.dequantize_per_tensor(levels, 0.05, 3, *SIGNED)
    levels[0].zero_()
    return functional.linear(values, weight()), levels


def per_tensor_weight(x, weight):
    return rounded(x) @ decomposed.dequantize_per_tensor(weight.levels, 0.01, 5, *SIGNED)


def linear_of(round_input):
    return lambda x, weight: functional.linear(round_input(x), weight(), weight.bias)


# The wiring, the weight's options, and whether the product runs on integers.
PRODUCTS = {
    "dynamic": (linear_of(rounded_dynamically), {}, True),
    "per_token": (linear_of(rounded_per_token), {}, True),
    "transposed_input": (linear_of(lambda x: rounded(x).transpose(1, 2)), {}, True),
    "per_tensor_weight": (per_tensor_weight, {}, True),
    "matmul": (lambda x, weight: rounded(x) @ weight(), {"axis": 1}, True),
    "int_mm": (lambda x, w: torch._int_mm((x[0] * 40).to(torch.int8), w.levels.t()), {}, True),
    "float_input": (linear_of(lambda x: x), {}, False),
    "scales_along_the_depth": (linear_of(rounded), {"axis": 1}, False),
    "transposed_tokens": (linear_of(lambda x: rounded_per_token(x).transpose(1, 2)), {}, False),
    "zero_points_that_wrap": (linear_of(rounded), {"zero_points": torch.int8}, False),
    "wide_levels": (linear_of(lambda x: rounded(x, 0.01, 0, (-999, 999, torch.int16))), {}, False),
    "levels_overwritten": (overwritten, {}, False),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_exported_product(export, name):
    wiring, options, on_integers = PRODUCTS[name]
    model, x = Wired(wiring, Weight(24, 24, **options)), torch.randn(2, 24, 24)
    archive = export(model, x=x)
    harness.assert_runs_like(model, archive, {"x": x})
    assert steps(archive)["_int8_linear"] == on_integers


def test_a_batch_norm_joins_the_exported_scales(export):
    def wiring(x, weight, norm):
        return norm(functional.conv1d(rounded(x), weight(), padding=2, dilation=2))

    x = torch.randn(2, 5, 17)
    model = well_conditioned(Wired(wiring, Weight(6, 5, 3), nn.BatchNorm1d(6)), {"x": x})
    archive = export(model, x=x)
    harness.assert_runs_like(model, archive, {"x": x})
    assert steps(archive)["_int8_convolution"] == 1
