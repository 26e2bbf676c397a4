"""Runs python_api.py in a process of its own, since a process loads one back end for good."""

import os
import subprocess
import sys

import pytest
import rushlight

import devices


@pytest.mark.parametrize("device", ["simulated", "cuda"])
def test_the_python_api(device):
    if device == "simulated" and not devices.SIMULATED_BACK_END.exists():
        pytest.skip("the simulator is built only where the CUDA toolkit is installed")
    if device == "cuda" and not rushlight.cuda.is_available():
        pytest.skip("there is no GPU")
    process = subprocess.run(
        [sys.executable, devices.ROOT / "tests/cuda/python_api.py", device],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    assert process.returncode == 0, process.stderr
