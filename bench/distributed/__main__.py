"""Times all-reduce and a data-parallel step beside PyTorch on Gloo, with one thread a rank."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from bench.report import BUILD, ROOT, Table, print_setting
from tools.mpirun import mpirun

BATCH = 8
ALL_REDUCES = {"4 kB": (4_000, 500), "64 MB": (64_000_000, 10)}
STEPS = 5


def seconds_of(command: Sequence[str | Path]) -> float:
    return float(subprocess.check_output(command, cwd=ROOT))


def ours(ranks: int, *workload: object, transport: str = "shared") -> float:
    return seconds_of(mpirun(ranks, BUILD / "bin" / "distributed_bench", *workload, via=transport))


def gloo(ranks: int, *workload: object) -> float:
    """Its ranks are not bound to cores, as under torchrun: each has a thread for its sockets."""
    with tempfile.TemporaryDirectory() as folder:
        script = (sys.executable, "-m", "bench.distributed.gloo_rank", Path(folder, "meeting"))
        return seconds_of(mpirun(ranks, "--bind-to", "none", *script, *workload))


def medians(rounds: Sequence[Sequence[float]]) -> list[float]:
    return [median(column) for column in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.distributed", description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ranks, rounds = options.ranks, range(options.rounds)
    print_setting("torch")

    table = Table(
        [f"{ranks} ranks", "Rushlight ms", "over TCP ms", "Gloo ms", "vs Gloo", "over TCP"], 22
    )
    workloads = {
        f"all-reduce of {name}": ("all_reduce", *each) for name, each in ALL_REDUCES.items()
    }
    for name, workload in (workloads | {"step of the GPT": ("step", BATCH, STEPS)}).items():
        shared, tcp, peer = medians(
            [
                (
                    ours(ranks, *workload),
                    ours(ranks, *workload, transport="tcp"),
                    gloo(ranks, *workload),
                )
                for _ in rounds
            ]
        )
        times = (f"{1e3 * each:.4g}" for each in (shared, tcp, peer))
        table.row(name, *times, f"{peer / shared:.2f}x", f"{peer / tcp:.2f}x")

    alone, together = medians(
        [[ours(count, "step", BATCH, STEPS) for count in (1, ranks)] for _ in rounds]
    )
    print(
        f"\nA step takes {1e3 * alone:.0f} ms on one rank, and {1e3 * together:.0f} ms on {ranks}:"
    )
    print(f"they reach {alone / together:.0%} of {ranks} times its throughput.")


if __name__ == "__main__":
    main()
