"""Fused steps, concatenation in place and layouts give PyTorch's results, with no stray copy."""

import json

import pytest
import torch
from torch import nn
from torch.nn import functional

import harness
from architectures import well_conditioned
from comparing import Wired

UNFUSED = ("--disable", "fuse_loops")


def steps_of(archive):
    printed = harness.rushlight("bench", archive, "--profile", "--json", "--runs", 1).stdout
    return [step["operator"] for step in json.loads(printed)["steps"]]


def assert_fusion_changes_no_bit(archive, env=None):
    fused, unfused = harness.run(archive, env=env), harness.run(archive, options=UNFUSED, env=env)
    torch.testing.assert_close(fused, unfused, rtol=0, atol=0, equal_nan=True)


def pointwise_runs(x, y):
    """Kernels that choose their loop by their arguments, each between two other steps."""
    wide = x.float()
    functions = [
        lambda a: a.pow(0),
        lambda a: a.pow(1),
        lambda a: a.pow(2),
        lambda a: a.pow(3),
        lambda a: a * 0.1,
        lambda a: a / y,
        lambda a: a.div(y, rounding_mode="trunc"),
        lambda a: a.div(3, rounding_mode="floor"),
        lambda a: a.remainder(y),
        lambda a: torch.sub(y, a, alpha=2),
        lambda a: a.clamp(min=-1),
        lambda a: a.clamp(max=y),
        lambda a: a.nan_to_num(),
        lambda a: a.masked_fill(a >= y, 7),
        lambda a: torch.where(a.logical_and(a < 1), a, wide),
        lambda a: a.addcmul(y, y, value=3),
        lambda a: a.double().sqrt(),
        lambda a: a.int() << 2,
        lambda a: a.bool().any(-1, keepdim=True) + a,
        lambda a: a - a.amin(-1, keepdim=True),
        lambda a: a.sum(-1, dtype=torch.float64),
    ]
    return [function(x + i).neg() for i, function in enumerate(functions, -8)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int8], ids=str)
def test_every_kind_of_pointwise_kernel_in_a_run(export, dtype):
    x = torch.randint(-6, 7, (3, 70, 19)).to(dtype)
    y = torch.randint(1, 5, (19,)).to(dtype)
    archive = export(pointwise_runs, x=x, y=y)
    expected = {f"output_{i}": value for i, value in enumerate(pointwise_runs(x, y))}
    torch.testing.assert_close(harness.run(archive), expected, equal_nan=True)
    assert_fusion_changes_no_bit(archive)


def rows_by_hand(x):
    exponentials = (x - x.amax(-1, keepdim=True)).exp()
    softmax = exponentials / exponentials.sum(-1).unsqueeze(-1)
    spread = softmax.std(-1, keepdim=True)
    return (softmax - softmax.mean(-1, keepdim=True)) / (spread + 0.01), spread.log()


@pytest.mark.parametrize("length", [7, 8, 100, 4096, 4097])
def test_reductions_of_rows_in_a_run(export, length):
    x = torch.randn(2, 37, length)
    x[0, 3, 2], x[1, 5, 0] = torch.nan, -torch.inf
    archive = export(rows_by_hand, x=x)
    harness.assert_runs_like(rows_by_hand, archive, {"x": x})
    for capability, threads in [("default", "1"), ("avx2", "3"), ("avx512", "2")]:
        env = {"RUSH_CPU_CAPABILITY": capability, "RUSH_NUM_THREADS": threads}
        assert_fusion_changes_no_bit(archive, env)


def test_what_depends_on_sizes_follows_them(load):
    def masked(x):
        positions = torch.arange(x.shape[0])
        return x.masked_fill(positions[:, None] < positions, 0) + positions.cumsum(0), positions

    length = torch.export.Dim("length", max=1000)
    model = load(masked, ({0: length, 1: length},), x=torch.randn(5, 5))
    for size in (5, 9, 5, 600, 9, 600):
        x = torch.randn(size, size)
        actual = [torch.from_dlpack(output) for output in model(x)]
        torch.testing.assert_close(actual, list(masked(x)))
        actual[1].zero_()


def u_net(x, first, down, up, last):
    skip = first(x).relu()
    low = down(functional.max_pool2d(skip, 2))
    smooth = functional.interpolate(low, scale_factor=2, mode="bilinear")
    return last(torch.cat([skip, up(low), smooth], 1)).mean((2, 3))


def dense_block(x, first, norm, grow, norm_more, grow_more, last):
    features = [functional.avg_pool2d(first(x), 2)]
    for before, layer in ((norm, grow), (norm_more, grow_more)):
        features.append(layer(before(torch.cat(features, 1)).relu()))
    return last(torch.cat(features, 1)).mean((2, 3))


def split_and_pyramid(x, first, inner, last):
    parts = list(first(x).chunk(2, 1))
    parts.append(inner(parts[-1]).sigmoid() * parts[-1])
    parts.append(functional.max_pool2d(parts[-1], 5, 1, 2))
    return last(torch.cat([torch.cat(parts[:2], 1), *parts[2:]], 1)).mean((2, 3))


def inverted_block(x, first, expand, depthwise, project, last):
    y = first(x)
    narrow = project(depthwise(expand(y).relu()).relu())
    padded = expand(functional.pad(y, (0, 1, 0, 1)))[..., :-1, :-1].tanh()
    return last(torch.cat([narrow, y, padded], 1)).mean((2, 3))


def tokens_and_back(x, first, norm, linear, last):
    y = first(x)
    tokens = linear(norm(y.flatten(2).transpose(1, 2)))
    y = tokens.transpose(1, 2).contiguous().view(y.shape)
    return last(functional.instance_norm(y)).mean((2, 3))


def convolution(inputs, outputs, window=3):
    return nn.Conv2d(inputs, outputs, window, padding=window // 2)


WITHOUT_COPIES = {
    u_net: lambda: [
        *(convolution(3, 16), convolution(16, 24)),
        *(nn.ConvTranspose2d(24, 20, 2, 2), convolution(60, 8)),
    ],
    dense_block: lambda: [
        *(convolution(3, 16), nn.BatchNorm2d(16), convolution(16, 17)),
        *(nn.BatchNorm2d(33), convolution(33, 16, 1), convolution(49, 8, 1)),
    ],
    inverted_block: lambda: [
        *(convolution(3, 16), convolution(16, 48, 1), nn.Conv2d(48, 48, 3, 1, 1, groups=48)),
        *(convolution(48, 19, 1), convolution(83, 8)),
    ],
    split_and_pyramid: lambda: [convolution(3, 32), convolution(16, 16), convolution(64, 8, 1)],
    tokens_and_back: lambda: [
        *(convolution(3, 16), nn.LayerNorm(16)),
        *(nn.Linear(16, 16), convolution(16, 8)),
    ],
}


@pytest.mark.parametrize("wiring", WITHOUT_COPIES, ids=lambda wiring: wiring.__name__)
def test_images_are_never_copied(export, wiring):
    model, x = Wired(wiring, *WITHOUT_COPIES[wiring]()), torch.randn(2, 3, 12, 10)
    model = well_conditioned(model, {"x": x}).eval()
    archive = export(model, x=x)
    harness.assert_runs_like(model, archive, {"x": x})
    assert [step for step in steps_of(archive) if "cat" in step or "copy_" in step] == []


def shuffled(x):
    batch, channels, *size = x.shape
    return x.view(batch, 2, channels // 2, *size).transpose(1, 2).contiguous().view(x.shape)


def writes_to_a_contiguous_copy(x, first, last):
    y = first(x)
    return last(y.contiguous().mul_(2)) + y


LAYOUT_WIRINGS = {
    "shuffle": lambda x, first, last: last(shuffled(first(x))),
    "shuffle_is_returned": lambda x, first, last: (last(y := shuffled(first(x))), y),
    "joined_with_the_input": lambda x, first, last: last(torch.cat([first(x)[:, 2:], x[:, :2]], 1)),
    "joined_along_pixels": lambda x, first, last: last(torch.cat([first(x), x], -1)),
    "joined_batches": lambda x, first, last: last(torch.cat([x, first(x), torch.empty(0)])),
    "pixels_regrouped": lambda x, first, last: last(first(x).transpose(1, -1).reshape(x.shape)),
    "padded": lambda x, first, last: last(functional.pad(first(x), (2, -1), value=0.5)),
    "group_norm": lambda x, first, last: last(functional.group_norm(first(x), 2)),
    "instance_norm": lambda x, first, last: last(functional.instance_norm(first(x), eps=0.1)),
    "strides_observed": lambda x, first, last: last(
        first(x).contiguous().as_strided(x.shape, x.stride())
    ),
    "written": writes_to_a_contiguous_copy,
}


@pytest.mark.parametrize(("layer", "size"), [(nn.Conv1d, (9,)), (nn.Conv2d, (5, 7))])
def test_what_lies_between_convolutions(check, layer, size):
    def all_wirings(x, first, last):
        return [wiring(x + i, first, last) for i, wiring in enumerate(LAYOUT_WIRINGS.values())]

    layers = layer(6, 6, 3, padding=1), layer(6, 6, 3, padding=1)
    check(Wired(all_wirings, *layers), x=torch.randn(2, 6, *size))
