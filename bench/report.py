"""What all benchmarks print: the machine, the versions and a table."""

import os
import platform
import subprocess
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "release"


def cpu_name() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def setting(*peers: str) -> list[str]:
    """Names the CPU, and the versions of Rushlight and of the given Python packages."""
    ours = subprocess.check_output([BUILD / "bin" / "rushlight", "--version"], text=True).strip()
    versions = ", ".join([ours, *(f"{peer} {version(peer)}" for peer in peers)])
    return [f"{cpu_name()}, {len(os.sched_getaffinity(0))} CPUs", versions]


def print_setting(*peers: str) -> None:
    print(*setting(*peers), sep="\n", end="\n\n")


class Table:
    """A Markdown table whose rows appear as they are measured."""

    def __init__(self, headings: Sequence[str], first_width: int = 14) -> None:
        self.widths = [first_width, *map(len, headings[1:])]
        self.text = ""
        self.row(*headings)
        self.add("|".join(["", *("-" * (width + 2) for width in self.widths), ""]))

    def add(self, line: str) -> None:
        self.text += line + "\n"
        print(line, flush=True)

    def row(self, *cells: object) -> None:
        first, *others = map(str, cells)
        padded = [first.ljust(self.widths[0]), *map(str.rjust, others, self.widths[1:])]
        self.add(f"| {' | '.join(padded)} |")
