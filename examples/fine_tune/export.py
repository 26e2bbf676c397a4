"""Exports a pretrained ResNet-18 with a new last layer. Needs torch and timm."""

import argparse
from pathlib import Path

import timm
import torch
from torch import Tensor, nn


class Classifier(nn.Module):
    """Takes RGB values from 0 to 1, so that the C++ side needs no constants of the model."""

    def __init__(self, classes: int, *, pretrained: bool) -> None:
        super().__init__()
        self.network = timm.create_model("resnet18.a1_in1k", pretrained, num_classes=classes)
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.network((images - self.mean) / self.deviation)
        return logits


def export(model: nn.Module, side: int, path: Path) -> None:
    # In eval mode batch norm keeps its statistics, so one file serves for training and for use.
    batch = torch.export.Dim("batch", min=1, max=1024)
    example = torch.rand(2, 3, side, side)
    program = torch.export.export(model.eval(), (example,), dynamic_shapes=({0: batch},))
    torch.export.save(program, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path, help="the .pt2 file to write")
    parser.add_argument("--classes", type=int, required=True)
    parser.add_argument("--side", type=int, default=224, help="of the images, in pixels")
    options = parser.parse_args()
    export(Classifier(options.classes, pretrained=True), options.side, options.path)


if __name__ == "__main__":
    main()
