"""Compares compile time, the cost of a small call and library size with libtorch's."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

import torch
from torch.utils.cpp_extension import include_paths, library_paths

from bench.report import BUILD, Table, print_setting

SOURCES = Path(__file__).parent
COMPILER = (os.environ.get("CXX", "g++"), "-std=c++20", "-O2")


@dataclass(frozen=True)
class Library:
    name: str
    flags: Sequence[str]
    files: Sequence[Path]


def install_rushlight(prefix: Path) -> Library:
    install = ("cmake", "--install", str(BUILD), "--prefix", str(prefix))
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    return Library("Rushlight", [f"-I{prefix}/include"], [prefix / "lib" / "librushlight.so"])


def find_libtorch() -> Library:
    flags = ["-DUSE_LIBTORCH", *(f"-isystem{folder}" for folder in include_paths())]
    flags.append(f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}")
    folder = Path(library_paths()[0])
    files = [(folder / name).resolve() for name in ("libtorch_cpu.so", "libc10.so")]
    return Library("libtorch", flags, files)


def compile_seconds(library: Library) -> float:
    command = [*COMPILER, *library.flags, "-c", str(SOURCES / "user_program.cpp"), "-o", os.devnull]
    start = time.perf_counter()
    subprocess.run(command, check=True, env=os.environ | {"CCACHE_DISABLE": "1"})
    return time.perf_counter() - start


def add_nanoseconds(folder: Path, library: Library) -> float:
    program = folder / f"small_add_{library.name}"
    if not program.exists():
        link = [*map(str, library.files), f"-Wl,-rpath,{library.files[0].parent}"]
        # libtorch's own dependencies are found at run time, and may be newer than the system's.
        link.append("-Wl,--allow-shlib-undefined")
        source = str(SOURCES / "small_add.cpp")
        subprocess.run([*COMPILER, *library.flags, source, *link, "-o", str(program)], check=True)
    return float(subprocess.check_output([program]))


def stripped_megabytes(folder: Path, library: Library) -> float:
    stripped, total = folder / "stripped.so", 0
    for file in library.files:
        subprocess.run(["strip", "-o", stripped, file], check=True)
        total += stripped.stat().st_size
    return total / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.lightness", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help="of compiling; adding has 5 for each")
    rounds = parser.parse_args().rounds

    print_setting("torch")
    table = Table(["measure", "Rushlight", "libtorch", "libtorch / Rushlight"], first_width=30)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        libraries = install_rushlight(folder), find_libtorch()

        def compare(title: str, measure: Callable[[Library], float], rounds: int) -> None:
            turns = [[measure(library) for library in libraries] for _ in range(rounds)]
            ours, theirs = map(median, zip(*turns, strict=True))
            table.row(title, f"{ours:.1f}", f"{theirs:.1f}", f"{theirs / ours:.1f}x")

        compare("compile a 20-line program (s)", compile_seconds, rounds)
        compare("add two 4x4 tensors (ns)", partial(add_nanoseconds, folder), 5 * rounds)
        compare("stripped library (MB)", partial(stripped_megabytes, folder), 1)


if __name__ == "__main__":
    main()
