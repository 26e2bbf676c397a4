"""Builds and runs programs that use Rushlight, away from the checkout."""

import os
import re
import shutil
import subprocess

import pytest
import torch

from harness import CLI, ROOT

BUILD = CLI.parent.parent
DEMO_MODEL = ROOT / "examples/fashion_mnist/fashion_mnist.pt2"
C_EXAMPLE = ROOT / "examples/c_api/main.c"


def output_of(*command, cwd=None, **variables):
    """It sees none of the checkout's libraries or packages."""
    hidden = ("PYTHONPATH", "LD_LIBRARY_PATH")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    process = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        cwd=cwd,
        env=environment | {name: str(value) for name, value in variables.items()},
    )
    assert process.returncode == 0, (process.stdout + process.stderr)[-5000:]
    return process.stdout


def require(program, purpose):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is missing: run tools/install_packages.sh {purpose}")


def build_project(source, build, *options):
    output_of("cmake", "-S", source, "-B", build, "-GNinja", *options)
    output_of("cmake", "--build", build)


def assert_prints_first_outputs(report, archive=DEMO_MODEL):
    """As examples/c_api prints them."""
    program = torch.export.load(archive)
    args, kwargs = program.example_inputs
    with torch.no_grad():
        expected = torch.utils._pytree.tree_leaves(program.module()(*args, **kwargs))[0]
    printed = re.search(r"\](.*)", report)[1].split()
    torch.testing.assert_close(
        torch.tensor(list(map(float, printed))),
        expected.flatten()[:10],
        rtol=0,
        atol=2e-4 * expected.abs().max() + 1e-6,
    )
