"""The command line and the Python package, with a Vulkan device and without one."""

import json
import os
import subprocess
import sys

import pytest
import rushlight
import torch

import harness
from tools.zoo.pretrained import MODELS
from vulkan_device import needs_device

MODEL = harness.ROOT / "examples/fashion_mnist/fashion_mnist.pt2"
VALIDATED = {"RUSH_VULKAN_VALIDATE": "1"}
ON_VULKAN = ("--device", "vulkan")


def inspected(archive):
    return json.loads(harness.rushlight("inspect", archive, *ON_VULKAN, "--json").stdout)["steps"]


def test_nothing_links_the_loader():
    libraries = harness.CLI.parent.parent.glob("lib/librushlight*.so")
    for binary in (*libraries, harness.CLI, rushlight._C.__file__):
        assert "libvulkan" not in subprocess.check_output(["ldd", binary], text=True)


@needs_device
def test_a_missing_driver_is_named_with_its_remedy():
    environment = {"VK_ICD_FILENAMES": "/absent.json"}
    message = harness.rushlight("run", MODEL, *ON_VULKAN, status=1, env=environment).stderr
    assert "Vulkan has no driver" in message and "Install" in message
    assert "Vulkan has no driver" in harness.rushlight("devices", env=environment).stdout


@needs_device
def test_a_missing_loader_is_named(tmp_path):
    for name in ("libvulkan.so.1", "libvulkan.so"):
        (tmp_path / name).write_bytes(b"no library")
    environment = {"LD_LIBRARY_PATH": str(tmp_path)}
    message = harness.rushlight("run", MODEL, *ON_VULKAN, status=1, env=environment).stderr
    assert "loader is missing" in message


@needs_device
def test_pipelines_are_kept_on_disk_and_a_damaged_file_does_no_harm(tmp_path):
    environment = VALIDATED | {"RUSH_VULKAN_CACHE": str(tmp_path)}
    expected = harness.run(MODEL, options=("--device", "cpu"))
    for _ in range(2):
        actual = harness.run(MODEL, options=ON_VULKAN, env=environment)
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)
        [cache] = tmp_path.iterdir()
        assert cache.read_bytes().startswith(b"rushlight pipelines 1 ")
        cache.write_bytes(cache.read_bytes()[:-3])


@needs_device
def test_a_step_on_the_cpu_is_shown_and_needs_leave(tmp_path):
    model = harness.Function(lambda x: torch.linalg.eigvals(x * 2).abs().sum())
    inputs = {"x": torch.randn(3, 3)}
    archive = harness.export(model, tmp_path / "model.pt2", (), inputs)
    assert {step["device"] for step in inspected(archive)} == {"cpu", "vulkan"}
    assert "--allow-cpu-fallback" in harness.rushlight("run", archive, *ON_VULKAN, status=1).stderr
    options = (*ON_VULKAN, "--allow-cpu-fallback")
    harness.assert_runs_like(model, archive, inputs, options=options, env=VALIDATED)


@needs_device
def test_a_trace_has_the_times_of_the_device(tmp_path):
    trace = tmp_path / "trace.json"
    harness.rushlight("bench", MODEL, *ON_VULKAN, "--runs", 2, "--trace", trace, env=VALIDATED)
    events = json.loads(trace.read_text())["traceEvents"]
    times = [event["dur"] for event in events if "_packed_convolution" in event["name"]]
    assert times and min(times) > 0


@needs_device
def test_python_moves_tensors_and_differentiates_there():
    script = """
import rushlight
assert rushlight.vulkan.is_available() and rushlight.vulkan.get_device_properties().name
x = rushlight.arange(4.0).to("vulkan").requires_grad_()
(x * x).sum().backward()
assert x.grad.is_vulkan and x.grad.cpu().tolist() == [0, 2, 4, 6]
assert rushlight.vulkan.memory_stats()["allocated"] > 0
"""
    subprocess.run([sys.executable, "-c", script], check=True, env=os.environ | VALIDATED)


@needs_device
@pytest.mark.full
@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v2", "minilm", "gpt2", "unet_group_norm"])
def test_a_model_matches_with_no_step_on_the_cpu(name):
    """Without leave, such a step would be an error."""
    model = MODELS[name]
    inputs = model.benchmark_inputs()
    harness.assert_runs_like(
        model.load(), model.archive(), inputs, options=ON_VULKAN, env=VALIDATED
    )
