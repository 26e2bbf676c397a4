"""Gradients of interpolation, grid sampling and torchvision's operators."""

import pytest
import torch
import torchvision
from torch.nn import functional

from .direct import assert_finite_differences, assert_same_gradients
from .test_structure_gradients import variable
from .test_vision import regions

aten = torch.ops.aten

FILTERS = [
    {"mode": "nearest"},
    {"mode": "nearest-exact"},
    {"mode": "bilinear"},
    {"mode": "bilinear", "align_corners": True},
    {"mode": "bilinear", "antialias": True},
    {"mode": "bicubic"},
    {"mode": "bicubic", "antialias": True},
]


@pytest.mark.parametrize("options", FILTERS, ids=str)
@pytest.mark.parametrize("size", [(46, 82), (5, 150), (23, 3), (1, 1)])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_interpolation(options, size, layout):
    x = torch.randn(2, 5, 23, 41).contiguous(memory_format=layout).requires_grad_()
    assert_same_gradients(functional.interpolate, x, size, **options)


@pytest.mark.parametrize("mode", ["nearest", "trilinear"])
def test_interpolation_of_volumes_to_the_second_order(mode):
    def squares(x):
        return functional.interpolate(x, scale_factor=(1.7, 0.6, 2), mode=mode) ** 2

    assert_finite_differences(squares, variable(1, 2, 3, 4, 2))


@pytest.mark.parametrize("padding", range(3))
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("sizes", [(7, 12), (1, 1), (3, 1, 6)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_grid_sampling_over_several_blocks(padding, align_corners, sizes, dtype):
    rank = len(sizes)
    x = variable(3, 5, *sizes, dtype=dtype)
    grid = (torch.randn(3, *[3, 31, 43][-rank:], rank, dtype=dtype) * 2).requires_grad_()
    for interpolation in range(3 if rank == 2 else 2):
        assert_same_gradients(
            aten.grid_sampler.default, x, grid, interpolation, padding, align_corners
        )


@pytest.mark.parametrize("padding", range(3))
@pytest.mark.parametrize("rank, interpolation", [(2, 0), (2, 2), (3, 0)])
def test_grid_sampling_to_the_second_order(padding, rank, interpolation):
    x, grid = variable(1, 2, *[3] * rank), variable(1, *[2] * rank, rank)
    assert_finite_differences(aten.grid_sampler.default, x, grid, interpolation, padding, False)


@pytest.mark.parametrize("sampling_ratio", [-1, 2])
@pytest.mark.parametrize("aligned", [False, True])
def test_roi_align(sampling_ratio, aligned):
    align = torch.ops.torchvision.roi_align.default
    options = 0.5, 3, 4, sampling_ratio, aligned
    assert_same_gradients(align, variable(2, 130, 17, 21), regions(15, torch.float64), *options)
    boxes = regions(3, torch.float64) / 8
    assert_finite_differences(lambda x: align(x, boxes, *options) ** 2, variable(1, 2, 3, 3))


def test_roi_pool():
    pool = torch.ops.torchvision.roi_pool.default
    assert_same_gradients(pool, variable(2, 5, 17, 21), regions(15, torch.float64), 0.5, 3, 4)


@pytest.mark.parametrize("reach", [0, 2], ids=["at whole pixels", "between them"])
@pytest.mark.parametrize("masked", [False, True])
def test_deformable_convolution(reach, masked):
    offset = (torch.randn(2, 24, 5, 7, dtype=torch.float64) * reach).requires_grad_()
    assert_same_gradients(
        torchvision.ops.deform_conv2d,
        variable(2, 4, 9, 7),
        offset,
        variable(6, 2, 3, 2),
        variable(6),
        stride=(2, 1),
        padding=1,
        dilation=(1, 2),
        mask=variable(2, 12, 5, 7) if masked else None,
    )
