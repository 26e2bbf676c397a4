"""The demo works, and a project of its own can use the installed package."""

import re
import sys

import pytest
import torch
from PIL import Image

import harness
import hosts
from examples.fashion_mnist import train
from hosts import BUILD, DEMO_MODEL, output_of
from tools.zoo.samples import photograph_path

EXAMPLES = harness.ROOT / "examples"


def test_the_demo_has_pytorchs_accuracy():
    images, labels = train.read_split(train.DATA, "t10k")
    model = torch.export.load(DEMO_MODEL).module()
    with torch.no_grad():
        guesses = torch.cat([model(batch).argmax(1) for batch in images.chunk(40)])
    expected = 100 * (guesses == labels).double().mean()

    report = output_of(BUILD / "bin" / "fashion_mnist", DEMO_MODEL)
    assert expected > 90
    assert f"accuracy: {expected:.2f}%" in report


def test_the_demo_model_is_small_and_names_no_source_file():
    data = DEMO_MODEL.read_bytes()
    assert len(data) < 500_000
    assert not re.search(rb"/\w+\.py\b", data)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was moved afterwards, as a tarball's is."""
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_project(name, prefix, build):
    hosts.build_project(EXAMPLES / name, build, f"-DCMAKE_PREFIX_PATH={prefix}")
    return build / name


@pytest.fixture(scope="module")
def classify_image(prefix, tmp_path_factory):
    return build_project("classify_image", prefix, tmp_path_factory.mktemp("classify_image"))


def test_a_libtorch_project_builds_on_the_installed_package(prefix, tmp_path):
    program = build_project("train_cnn", prefix, tmp_path)
    files = ["--checkpoint", tmp_path / "net.pt", "--curve", tmp_path / "loss.svg"]
    assert "test accuracy" in output_of(program, "--images", 128, "--epochs", 1, *files)
    assert not (prefix / "include" / "torch").exists(), "it would hide libtorch's own headers"


def test_the_installed_program_runs_on_the_installed_library(prefix):
    program = prefix / "bin" / "rushlight"
    assert "images" in output_of(program, "inspect", DEMO_MODEL)
    assert re.search(rf"librushlight\S* => {re.escape(str(prefix))}", output_of("ldd", program))


def test_another_project_finds_the_package_and_runs_a_model(classify_image, tmp_path):
    def strongest_channel(image):
        return 10 * image.mean((2, 3))

    archive = harness.export(strongest_channel, tmp_path / "m.pt2", (torch.rand(1, 3, 224, 224),))
    (tmp_path / "labels.txt").write_text("red\ngreen\nblue\n")
    Image.new("RGB", (300, 257), (100, 220, 20)).save(tmp_path / "green.jpg")
    report = output_of(classify_image, archive, tmp_path / "labels.txt", tmp_path / "green.jpg")
    assert report.split()[1::2] == ["green", "red", "blue"]


@pytest.mark.full
def test_resnet50_names_the_objects_in_photographs(classify_image, tmp_path):
    output_of(sys.executable, EXAMPLES / "classify_image" / "export.py", tmp_path)
    model = tmp_path / "resnet50.pt2", tmp_path / "labels.txt"
    for name, label in [("chelsea.png", "cat"), ("coffee.png", "espresso")]:
        Image.open(photograph_path(name)).convert("RGB").save(tmp_path / "photograph.jpg")
        report = output_of(classify_image, *model, tmp_path / "photograph.jpg")
        assert label in report.splitlines()[0]
