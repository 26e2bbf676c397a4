"""Compiles one C++ source against Rushlight, as installed, or against libtorch."""

import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch.utils.cpp_extension import include_paths, library_paths

from bench.report import BUILD

COMPILER = (os.environ.get("CXX", "g++"), "-std=c++20", "-O2")


@dataclass(frozen=True)
class Library:
    name: str
    flags: Sequence[str]
    files: Sequence[Path]

    def compile_seconds(self, source: Path) -> float:
        command = [*COMPILER, *self.flags, "-c", str(source), "-o", os.devnull]
        start = time.perf_counter()
        subprocess.run(command, check=True, env=os.environ | {"CCACHE_DISABLE": "1"})
        return time.perf_counter() - start

    def build(self, source: Path, folder: Path) -> Path:
        """Returns the program, which it compiles unless `folder` has it already."""
        program = folder / f"{source.stem}_{self.name}"
        if not program.exists():
            link = [*map(str, self.files), f"-Wl,-rpath,{self.files[0].parent}"]
            # libtorch's own dependencies are found at run time, and may be newer than the system's.
            link.append("-Wl,--allow-shlib-undefined")
            subprocess.run([*COMPILER, *self.flags, source, *link, "-o", program], check=True)
        return program


def install_rushlight(prefix: Path) -> Library:
    install = ("cmake", "--install", str(BUILD), "--prefix", str(prefix))
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    flags = [f"-I{prefix}/include", f"-I{prefix}/include/rushlight/compat"]
    return Library("Rushlight", flags, [prefix / "lib" / "librushlight.so"])


def find_libtorch() -> Library:
    flags = ["-DUSE_LIBTORCH", *(f"-isystem{folder}" for folder in include_paths())]
    flags.append(f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}")
    folder = Path(library_paths()[0])
    files = [(folder / name).resolve() for name in ("libtorch_cpu.so", "libc10.so")]
    return Library("libtorch", flags, files)
