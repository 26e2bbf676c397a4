"""Exported models with three-dimensional layers, grid sampling and torchvision's operators."""

import pytest
import torch
import torchvision
from torch import nn
from torch.nn import functional

from architectures import well_conditioned


class VideoBlock(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv3d(3, 16, (3, 5, 5), (1, 2, 2), (1, 2, 2))
        self.spatial = nn.Conv3d(16, 16, 3, padding="same", bias=False)
        self.norm = nn.BatchNorm3d(16)
        self.depthwise = nn.Conv3d(16, 16, 3, padding=1, groups=16, padding_mode="replicate")
        self.up = nn.ConvTranspose3d(16, 16, (2, 3, 2), 2, (0, 1, 0), (0, 1, 0))
        self.whole = nn.Conv3d(16, 5, (2, 3, 3))

    def forward(self, x):
        x = self.stem(x).relu()
        x = self.depthwise((self.norm(self.spatial(x)) + x).relu())
        y = self.up(functional.max_pool3d(x, 2)) + x
        summary = self.whole(functional.adaptive_avg_pool3d(y, (2, 3, 3))).tanh()
        return functional.interpolate(y, scale_factor=1.5, mode="trilinear"), summary.view(-1)


class DetectionHead(nn.Module):
    def __init__(self):
        super().__init__()
        self.offsets = nn.Conv2d(4, 18, 3, padding=1)
        self.deform = torchvision.ops.DeformConv2d(4, 8, 3, padding=1)

    def forward(self, x, theta, boxes, scores):
        grid = functional.affine_grid(theta, x.shape, align_corners=False)
        x = functional.grid_sample(x, grid, align_corners=False)
        x = self.deform(x, self.offsets(x))
        kept = torchvision.ops.nms(boxes, scores, 0.4)
        return torchvision.ops.roi_align(x, functional.pad(boxes[kept], (1, 0)), 3), kept


@pytest.mark.parametrize("batch", [1, 3])
def test_video_block(check, batch):
    x = torch.randn(batch, 3, 4, 12, 16)
    check(well_conditioned(VideoBlock(), {"x": x}), x=x)


@pytest.mark.full
def test_detection_head(check):
    boxes = torchvision.ops.box_convert(torch.rand(20, 4) * 5 + 1, "xywh", "xyxy")
    x, theta = torch.randn(1, 4, 10, 12), torch.randn(1, 2, 3)
    check(DetectionHead(), x=x, theta=theta, boxes=boxes, scores=torch.rand(20))
