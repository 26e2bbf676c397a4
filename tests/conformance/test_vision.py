"""Grid sampling, and torchvision's operators with torchvision for the oracle."""

import pytest
import rushlight
import torch
import torchvision

from conformance.compare import assert_same_call
from conformance.mirror import to_rushlight
from conformance.test_schemas import normal_form

aten, vision = torch.ops.aten, torch.ops.torchvision
DTYPES = [torch.float32, torch.float64]


def boxes(count, reach, dtype):
    """Some are empty, and some stick out of an image of side `reach`."""
    corners = torch.rand(count, 4, dtype=dtype) * reach
    corners[:, :2] -= reach / 8
    corners[::7, 2:] = 0
    return torchvision.ops.box_convert(corners, "xywh", "xyxy")


def regions(count, dtype):
    return torch.cat([torch.randint(2, (count, 1)), boxes(count, 40, dtype)], 1)


@pytest.mark.parametrize("padding", range(3))
@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("sizes", [(7, 12), (1, 1), (3, 1, 6)])
def test_grid_sampling_over_several_blocks(padding, align_corners, sizes):
    rank = len(sizes)
    x = torch.randn(2, 5, *sizes, dtype=torch.float64)
    grid = torch.randn(2, *[3, 11, 13][-rank:], rank, dtype=torch.float64) * 2
    for interpolation in range(3 if rank == 2 else 2):
        assert_same_call(aten.grid_sampler.default, x, grid, interpolation, padding, align_corners)


@pytest.mark.parametrize("padding", range(3))
@pytest.mark.parametrize("interpolation", range(3))
def test_grid_sampling_survives_any_coordinate(padding, interpolation):
    x = torch.arange(1.0, 10).view(1, 1, 3, 3)
    wild = torch.tensor([torch.nan, torch.inf, -torch.inf, 1e6, -1e6, 0])
    grid = torch.cartesian_prod(wild, wild).view(1, 6, 6, 2)
    assert_same_call(aten.grid_sampler_2d.default, x, grid, interpolation, padding, True)


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("size", [[2, 3, 5, 8], [1, 1, 1, 4], [2, 1, 3, 4, 5]])
def test_affine_grids(align_corners, size):
    theta = torch.randn(size[0], len(size) - 2, len(size) - 1)
    assert_same_call(aten.affine_grid_generator.default, theta, size, align_corners)


@pytest.mark.parametrize("name", ["nms", "roi_align", "roi_pool", "deform_conv2d"])
def test_schemas_equal_torchvisions(name):
    ours = getattr(rushlight.ops.torchvision, name).default._schema
    theirs = getattr(vision, name).default._schema
    assert normal_form(torch._C.parse_schema(str(ours))) == normal_form(theirs)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("count", [0, 1, 500])
@pytest.mark.parametrize("threshold", [0.0, 0.3, 0.7])
def test_nms_keeps_the_first_of_equal_scores(dtype, count, threshold):
    scores = torch.randint(50, (count,)).to(dtype)
    assert_same_call(vision.nms.default, boxes(count, 100, dtype), scores, threshold)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("count", [0, 40])
def test_pooling_of_regions(dtype, count):
    x, rois = torch.rand(2, 7, 17, 21, dtype=dtype), regions(count, dtype)
    assert_same_call(vision.roi_pool.default, x, rois, 0.5, 3, 5)
    for ratio in (-1, 1, 3):
        for aligned in (False, True):
            assert_same_call(vision.roi_align.default, x, rois, 0.5, 3, 5, ratio, aligned)


@pytest.mark.parametrize(
    ("roi", "message"),
    [
        ([2, 0, 0, 1, 1], "batch has 2"),
        ([-1, 0, 0, 1, 1], "batch has 2"),
        ([0, 0, 0, 1e20, 1], "limit"),
        ([0, torch.nan, 0, 1, 1], "limit"),
    ],
)
def test_a_region_that_is_nowhere_is_refused(roi, message):
    x, rois = to_rushlight(torch.ones(2, 1, 4, 4)), to_rushlight(torch.tensor([roi]).float())
    with pytest.raises(RuntimeError, match=message):
        rushlight.ops.torchvision.roi_align.default(x, rois, 1.0, 2, 2, -1, False)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("use_mask", [False, True])
@pytest.mark.parametrize(("batch", "groups", "offset_groups"), [(2, 1, 1), (3, 2, 3), (0, 1, 1)])
def test_deformable_convolution(dtype, use_mask, batch, groups, offset_groups):
    x = torch.randn(batch, 6, 9, 8, dtype=dtype)
    weight, bias = torch.randn(4, 6 // groups, 3, 2, dtype=dtype) / 4, torch.randn(4, dtype=dtype)
    offset = torch.randn(batch, offset_groups * 12, 5, 6, dtype=dtype) * 2
    mask = torch.rand((batch, offset_groups * 6, 5, 6) if use_mask else (batch, 1), dtype=dtype)
    options = 2, 1, 1, 0, 1, 2, groups, offset_groups, use_mask
    assert_same_call(vision.deform_conv2d.default, x, weight, offset, mask, bias, *options)
