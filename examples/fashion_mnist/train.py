"""Trains the demo's classifier and exports it as fashion_mnist.pt2, beside this script.

Needs PyTorch and Debian's dataset-fashion-mnist package. Takes about three minutes on one core.
"""

import argparse
import gzip
from pathlib import Path

import torch
from torch import Tensor, nn

DATA = Path("/usr/share/datasets/fashion-mnist")
EPOCHS = 4
BATCH = 128


def convolution_block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


class Classifier(nn.Module):
    """Maps images (batch x 1 x 28 x 28, from 0 to 1) to ten logits each."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            convolution_block(1, 16),
            nn.MaxPool2d(2),
            convolution_block(16, 32),
            nn.MaxPool2d(2),
            convolution_block(32, 64),
            nn.Flatten(),
            nn.Dropout(0.2),
            nn.Linear(64 * 7 * 7, 10),
        )

    def forward(self, images: Tensor) -> Tensor:
        logits: Tensor = self.layers(images)
        return logits


def read_split(folder: Path, split: str) -> tuple[Tensor, Tensor]:
    def payload(name: str, header_bytes: int) -> Tensor:
        data = bytearray(gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes()))
        return torch.frombuffer(data, dtype=torch.uint8, offset=header_bytes)

    return payload("images-idx3", 16).view(-1, 1, 28, 28) / 255, payload("labels-idx1", 8).long()


def train(model: Classifier, images: Tensor, labels: Tensor) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.02)
    steps = EPOCHS * -(-len(images) // BATCH)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, total_steps=steps)
    for epoch in range(EPOCHS):
        for batch in torch.randperm(len(images)).chunk(steps // EPOCHS):
            loss = nn.functional.cross_entropy(model(images[batch]), labels[batch])
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            optimizer.step()
            schedule.step()
        print(f"epoch {epoch + 1}: last loss {loss.item():.3f}")


def export(model: Classifier, images: Tensor, path: Path) -> None:
    # Cloned, or the archive would hold the whole data set that the example is a view of.
    example = images[:2].clone()
    program = torch.export.export(
        model, (example,), dynamic_shapes={"images": {0: torch.export.Dim("batch")}}
    )
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # It holds paths of the exporting machine.
    torch.export.save(program, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    folder = parser.parse_args().data

    torch.manual_seed(0)
    model = Classifier()
    model.to(memory_format=torch.channels_last)
    train(model, *read_split(folder, "train"))
    model.eval().to(memory_format=torch.contiguous_format)

    images, labels = read_split(folder, "t10k")
    with torch.no_grad():
        guesses = torch.cat([model(batch).argmax(1) for batch in images.chunk(40)])
    print(f"test accuracy: {(guesses == labels).float().mean():.2%}")
    export(model, images, Path(__file__).with_name("fashion_mnist.pt2"))


if __name__ == "__main__":
    main()
