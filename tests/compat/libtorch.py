"""Builds a program against the installed libtorch.

`python tests/compat/libtorch.py NAME...` records what `programs/NAME.cpp` then prints.
"""

import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

PROGRAMS = Path(__file__).parent / "programs"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "rushlight/libtorch"


def libtorch_root():
    """conda keeps libtorch in the environment's prefix, and pip inside the package."""
    roots = [Path(sys.prefix), Path(torch.__file__).parent]
    return next(root for root in roots if (root / "lib/libtorch_cpu.so").exists())


def compiler():
    include = libtorch_root() / "include"
    return ["g++", "-std=c++20", "-w", f"-I{include}", f"-I{include}/torch/csrc/api/include"]


def link_flags():
    lib = libtorch_root() / "lib"
    return [f"-L{lib}", f"-Wl,-rpath,{lib}", "-ltorch", "-ltorch_cpu", "-lc10", "-pthread"]


def precompiled_header(folder):
    """Parsing libtorch's headers is most of the time of each program."""
    header = folder / "libtorch.h"
    if not (folder / "libtorch.h.gch").exists():
        header.write_text("#include <torch/torch.h>\n")
        subprocess.run([*compiler(), "-x", "c++-header", header], check=True)
    return header


def build(name):
    source = PROGRAMS / f"{name}.cpp"
    shared = b"".join(path.read_bytes() for path in sorted(PROGRAMS.glob("*.h")))
    folder = CACHE / torch.__version__
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / f"{name}-{hashlib.sha256(shared + source.read_bytes()).hexdigest()[:16]}"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            header = ["-include", precompiled_header(folder)]
            subprocess.run([*compiler(), *header, source, "-o", program, *link_flags()], check=True)
    return program


def output_of(program):
    """Runs it in an empty folder, where it may write files."""
    with tempfile.TemporaryDirectory() as folder:
        result = subprocess.run(
            [program], cwd=folder, capture_output=True, text=True, timeout=600, check=False
        )
    assert result.returncode == 0, f"{result.stdout[-2000:]}\n{result.stderr}"
    return result.stdout


if __name__ == "__main__":
    for name in sys.argv[1:]:
        (PROGRAMS / f"{name}.expected").write_text(output_of(build(name)))
