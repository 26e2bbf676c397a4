"""The examples that train learn something, and what they save is what PyTorch reads."""

import re
import subprocess
from xml.etree import ElementTree

import pytest
import torch
from PIL import Image

import harness
from examples.fashion_mnist import train
from examples.fine_tune import export
from vulkan_device import needs_device


def run(name, *arguments, folder):
    folder.mkdir(exist_ok=True)
    command = [harness.CLI.parent / name, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def report_of(name, *arguments, folder):
    process = run(name, *arguments, folder=folder)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def number_after(words, report):
    return float(re.search(rf"{words}: ([\d.]+)", report)[1])


def drawn_heights(path):
    line = ElementTree.parse(path).find("{http://www.w3.org/2000/svg}polyline")
    return [-float(point.split(",")[1]) for point in line.get("points").split()]


@pytest.mark.parametrize(
    ("images", "least_accuracy"), [(2000, 70), pytest.param(60000, 91, marks=pytest.mark.full)]
)
def test_the_cnn_learns_and_resumes_to_the_very_same_weights(images, least_accuracy, tmp_path):
    flags = ["--images", images]
    report = report_of("train_cnn", *flags, folder=tmp_path / "unbroken")
    assert number_after("test accuracy", report) >= least_accuracy
    heights = drawn_heights(tmp_path / "unbroken/train_cnn.svg")
    assert len(heights) == 3 * -(-images // 128)
    assert heights[-1] < heights[0]

    report_of("train_cnn", *flags, "--stop-after", 1, folder=tmp_path / "resumed")
    assert "going on from step" in report_of("train_cnn", *flags, folder=tmp_path / "resumed")
    unbroken, resumed = (
        torch.load(tmp_path / name / "train_cnn.pt", weights_only=True)["net"]
        for name in ("unbroken", "resumed")
    )
    assert "norm2.running_var" in unbroken
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


@needs_device
@pytest.mark.full
def test_the_cnn_has_the_same_losses_on_vulkan(tmp_path, monkeypatch):
    monkeypatch.setenv("RUSH_VULKAN_VALIDATE", "1")
    curves = []
    for device in ("cpu", "vulkan"):
        # Each device would drop other elements.
        flags = ["--images", 256, "--dropout", 0, "--device", device]
        report_of("train_cnn", *flags, folder=tmp_path / device)
        curves.append(torch.load(tmp_path / device / "train_cnn.pt", weights_only=True)["losses"])
    torch.testing.assert_close(*curves, rtol=2e-4, atol=2e-5)


def test_the_gpt_learns_a_text_that_repeats(tmp_path):
    (tmp_path / "text.txt").write_text("abcdefgh\x1b" * 200)
    report = report_of("train_gpt", "text.txt", "--steps", 70, folder=tmp_path)
    assert number_after("loss on held-out text", report) < 0.5
    assert "abcdefgh?" in report
    assert "h.3.mlp.2.weight" in torch.load(tmp_path / "train_gpt.pt", weights_only=True)
    assert len(drawn_heights(tmp_path / "train_gpt.svg")) == 70


def write_image_folders(folder, classes, per_class):
    """Returns the test images and their labels."""
    for split, name in (("train", "train"), ("t10k", "test")):
        images, labels = train.read_split(train.DATA, split)
        chosen = torch.cat([(labels == label).nonzero()[:per_class, 0] for label in range(classes)])
        for index in chosen.tolist():
            path = folder / name / str(labels[index].item()) / f"{index}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray((255 * images[index, 0]).round().byte().numpy()).save(path)
    return images[chosen].expand(-1, 3, -1, -1), labels[chosen]


def small_classifier():
    torch.manual_seed(0)
    layers = [torch.nn.Conv2d(3, 16, 5, 2), torch.nn.BatchNorm2d(16), torch.nn.ReLU()]
    return torch.nn.Sequential(*layers, torch.nn.Flatten(), torch.nn.Linear(16 * 12 * 12, 3))


@pytest.mark.parametrize(
    "make_model",
    [
        small_classifier,
        pytest.param(lambda: export.Classifier(3, pretrained=True), marks=pytest.mark.full),
    ],
    ids=["small", "resnet18"],
)
def test_a_fine_tuned_model_is_as_accurate_in_pytorch(make_model, tmp_path):
    images, labels = write_image_folders(tmp_path / "images", classes=3, per_class=100)
    export.export(make_model(), 28, tmp_path / "model.pt2")
    report = report_of("fine_tune", "model.pt2", "images", "tuned.pt2", folder=tmp_path)

    guesses = torch.export.load(tmp_path / "tuned.pt2").module()(images).argmax(1)
    accuracy = 100 * (guesses == labels).double().mean().item()
    assert accuracy > 80
    assert number_after("test accuracy", report) == pytest.approx(accuracy, abs=0.5)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["train_cnn", "--epochs", "few"], "--epochs needs a number"),
        (["train_cnn", "--data", "nowhere"], "nowhere"),
        (["train_gpt", "nothing.txt"], "cannot read nothing.txt"),
        (["fine_tune", "--help"], "usage: fine_tune"),
    ],
)
def test_a_wrong_command_line_is_explained(command, message, tmp_path):
    process = run(*command, folder=tmp_path)
    assert process.returncode == 1
    assert message in process.stderr
