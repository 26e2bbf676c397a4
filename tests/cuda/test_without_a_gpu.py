"""The CPU library needs no GPU software, and says what is missing."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import rushlight

from harness import CLI, ROOT

LIBRARY = CLI.parent.parent / "lib/librushlight.so.0"
MODEL = ROOT / "examples/fashion_mnist/fashion_mnist.pt2"


@pytest.mark.parametrize(
    "binary", [LIBRARY, CLI, Path(rushlight._C.__file__)], ids=lambda p: p.name
)
def test_no_cuda_library_is_linked(binary):
    needed = subprocess.run(["ldd", binary], capture_output=True, text=True, check=True).stdout
    names = [line.split()[0] for line in needed.splitlines()]
    assert any(name.startswith("libc.so") for name in names)
    assert [name for name in names if re.search(r"cuda|^libcu(?!rl)|^libnv", name)] == []


def test_a_build_without_the_back_end_says_so(tmp_path):
    shutil.copy(LIBRARY, tmp_path)
    environment = os.environ | {"LD_PRELOAD": str(tmp_path / LIBRARY.name), "RUSH_CUDA_LIBRARY": ""}
    process = subprocess.run(
        [CLI, "run", MODEL, "--device", "cuda"], capture_output=True, text=True, env=environment
    )
    assert process.returncode == 1
    assert f'library "{tmp_path}/librushlight_cuda.so" is missing' in process.stderr


def test_python_takes_its_cpu_branch():
    script = """
import rushlight
assert not rushlight.cuda.is_available() and rushlight.cuda.device_count() == 0
rushlight.cuda.manual_seed(1)
rushlight.cuda.empty_cache()
assert not rushlight.ones(1).is_pinned()
rushlight.ones(1).cuda()
"""
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": "", "RUSH_CUDA_LIBRARY": ""}
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment
    )
    last_line = process.stderr.splitlines()[-1]
    assert re.match(r"NotImplementedError: cannot run on the device cuda: .* is missing", last_line)
