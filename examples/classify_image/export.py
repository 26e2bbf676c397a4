"""Downloads ResNet-50 and writes resnet50.pt2 and labels.txt. Needs torch and transformers."""

import argparse
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import ResNetForImageClassification


class Classifier(nn.Module):
    """Takes RGB values from 0 to 1, so that the C++ side needs no constants of the model."""

    def __init__(self) -> None:
        super().__init__()
        self.network = ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
        self.mean = nn.Buffer(torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.deviation = nn.Buffer(torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        logits: Tensor = self.network((image - self.mean) / self.deviation).logits
        return logits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the two files")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    model = Classifier().eval()
    program = torch.export.export(model, (torch.rand(1, 3, 224, 224),))
    torch.export.save(program, folder / "resnet50.pt2")
    labels = model.network.config.id2label
    (folder / "labels.txt").write_text("".join(f"{labels[i]}\n" for i in range(len(labels))))


if __name__ == "__main__":
    main()
