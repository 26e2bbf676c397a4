"""PyTorch's samples on a Vulkan device, with the validation layers on."""

import os
import subprocess
import sys

import pytest
import torch

import harness
from conformance.gpu_calls import is_listed_fallback
from vulkan_device import needs_device

LESSER_DEVICE = {"LP_NATIVE_VECTOR_WIDTH": "128", "RUSH_VULKAN_RESTRICT": "limits,unified_memory"}


def assert_conforms(*arguments, environment=()):
    paths = os.pathsep.join([os.environ.get("PYTHONPATH", ""), str(harness.ROOT / "tests")])
    jobs = min(len(os.sched_getaffinity(0)), 8)
    process = subprocess.run(
        [sys.executable, "-m", "conformance", "--device=vulkan", f"--jobs={jobs}", *arguments],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": paths} | dict(environment),
    )
    complaints = [line for line in process.stdout.splitlines() if not line.startswith("ok")]
    assert process.returncode == 0, "\n".join([*complaints, process.stderr])


def test_no_core_operator_may_use_the_cpu():
    packets = [getattr(torch.ops.aten, name) for name in dir(torch.ops.aten)]
    core = {
        overload._opname
        for packet in packets
        if isinstance(packet, torch._ops.OpOverloadPacket)
        for overload in (getattr(packet, name) for name in packet.overloads())
        if torch.Tag.core in overload.tags
    }
    assert len(core) > 100
    assert [name for name in core if is_listed_fallback(name)] == []


@needs_device
def test_a_few_entries():
    entries = ["add", "conv2d", "index_put", "softmax", "topk", "linalg.det"]
    assert_conforms(*entries, "--dtypes=float32", "--forms=plain", "--samples=4")


@needs_device
@pytest.mark.full
def test_every_sample():
    assert_conforms("--dtypes=float32,float16", "--forms=plain,errors")


@needs_device
@pytest.mark.full
def test_a_slice_of_the_complex_samples():
    assert_conforms("--dtypes=complex64", "--forms=plain,inplace", "--samples=4")


@needs_device
@pytest.mark.full
def test_every_sample_with_other_subgroups_and_the_least_limits():
    assert_conforms("--dtypes=float32,float16", "--forms=plain", environment=LESSER_DEVICE)


@needs_device
@pytest.mark.full
def test_a_slice_of_the_gradients():
    assert_conforms("--gradients", "--forms=plain", "--samples=4")
