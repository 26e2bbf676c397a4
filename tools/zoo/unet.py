"""A U-Net of the size that is usual for segmenting medical images."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

WIDTHS = (32, 64, 128, 256, 512)
# From a number of channels.
Norm = Callable[[int], nn.Module]


def block_with(norm: Norm, before: int, after: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in (before, after):
        convolution = nn.Conv2d(channels, after, 3, padding=1, bias=False)
        layers += [convolution, norm(after), nn.ReLU()]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    def __init__(self, classes: int = 2, norm: Norm = nn.BatchNorm2d) -> None:
        super().__init__()
        block = partial(block_with, norm)
        rising = WIDTHS[-2::-1]
        self.down = nn.ModuleList(map(block, (3, *WIDTHS), WIDTHS))
        self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * width, width, 2, 2) for width in rising)
        self.up = nn.ModuleList(block(2 * width, width) for width in rising)
        self.head = nn.Conv2d(WIDTHS[0], classes, 1)

    def forward(self, pixel_values: Tensor) -> Tensor:
        first, *others = self.down
        skipped = [first(pixel_values)]
        for down in others:
            skipped.append(down(nn.functional.max_pool2d(skipped[-1], 2)))
        x = skipped.pop()
        for grow, up in zip(self.grow, self.up, strict=True):
            x = up(torch.cat([grow(x), skipped.pop()], 1))
        logits: Tensor = self.head(x)
        return logits
