"""Compares compile time, the cost of a small call and library size with libtorch's."""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from bench.libraries import Library, find_libtorch, install_rushlight
from bench.report import ROOT, Table, print_setting

SOURCES = Path(__file__).parent


def compile_seconds(source: Path, library: Library) -> float:
    return library.compile_seconds(source)


def add_nanoseconds(folder: Path, library: Library) -> float:
    return float(subprocess.check_output([library.build(SOURCES / "small_add.cpp", folder)]))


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

        short, example = SOURCES / "user_program.cpp", ROOT / "examples/train_cnn/main.cpp"
        compare("compile a 20-line program (s)", partial(compile_seconds, short), rounds)
        compare("compile the CNN example (s)", partial(compile_seconds, example), rounds)
        compare("add two 4x4 tensors (ns)", partial(add_nanoseconds, folder), 5 * rounds)
        compare("stripped library (MB)", partial(stripped_megabytes, folder), 1)


if __name__ == "__main__":
    main()
