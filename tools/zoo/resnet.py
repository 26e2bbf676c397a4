"""The residual networks of He et al. (2016) and Xie et al. (2017).

Parameters have the names that timm's and torchvision's checkpoints use, and activations and
residual sums are in place, as they are in those libraries.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor, nn


@dataclass(frozen=True)
class Design:
    """The defaults give ResNet-18."""

    depths: Sequence[int] = (2, 2, 2, 2)
    stem_width: int = 64
    classes: int = 1000
    # A bottleneck's inner width, as a multiple of its stage's width. 0 gives basic blocks.
    bottleneck: int = 0
    groups: int = 1


class Block(nn.Module):
    """Convolutions conv1, conv2, ..., each followed by its batch norm, beside a shortcut."""

    def __init__(self, convolutions: Sequence[nn.Conv2d], stride: int) -> None:
        super().__init__()
        self.depth = len(convolutions)
        for number, convolution in enumerate(convolutions, start=1):
            self.add_module(f"conv{number}", convolution)
            self.add_module(f"bn{number}", nn.BatchNorm2d(convolution.out_channels))
        inputs, self.width = convolutions[0].in_channels, convolutions[-1].out_channels
        self.downsample = nn.Sequential()
        if stride != 1 or inputs != self.width:
            self.downsample.append(make_convolution(inputs, self.width, 1, stride))
            self.downsample.append(nn.BatchNorm2d(self.width))

    def forward(self, x: Tensor) -> Tensor:
        y = x
        for number in range(1, self.depth + 1):
            y = self.get_submodule(f"bn{number}")(self.get_submodule(f"conv{number}")(y))
            if number == self.depth:
                y += self.downsample(x)
            y = y.relu_()
        return y


def make_convolution(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1
) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)


def make_block(design: Design, inputs: int, width: int, stride: int) -> Block:
    if not design.bottleneck:
        first = make_convolution(inputs, width, 3, stride)
        return Block([first, make_convolution(width, width, 3)], stride)
    inner = width * design.bottleneck
    convolutions = [
        make_convolution(inputs, inner, 1),
        make_convolution(inner, inner, 3, stride, design.groups),
        make_convolution(inner, width * 4, 1),
    ]
    return Block(convolutions, stride)


class ResNet(nn.Module):
    def __init__(self, design: Design) -> None:
        super().__init__()
        channels = design.stem_width
        self.conv1 = make_convolution(3, channels, 7, 2)
        self.bn1 = nn.BatchNorm2d(channels)
        self.relu = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        for stage, depth in enumerate(design.depths):
            blocks = nn.Sequential()
            for index in range(depth):
                stride = 2 if stage > 0 and index == 0 else 1
                block = make_block(design, channels, design.stem_width << stage, stride)
                blocks.append(block)
                channels = block.width
            self.add_module(f"layer{stage + 1}", blocks)
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.flatten = nn.Flatten()
        self.fc = nn.Linear(channels, design.classes)

    def forward(self, pixel_values: Tensor) -> Tensor:
        x = pixel_values
        for layer in self.children():
            x = layer(x)
        return x
