"""Times square float32 products in Rushlight and libtorch, taking turns, beside the FMA peak."""

import argparse
import json
import subprocess
import time
from statistics import median

import torch

from bench.report import BUILD, Table, print_setting

# libtorch gets the method of gemm_bench.cpp: the best call of a turn this long.
TURN_SECONDS = 0.4
MIN_CALLS_PER_TURN = 6
# Longer than OpenMP's threads spin after their last job.
SETTLING_SECONDS = 0.25


def rushlight_turn(size: int, threads: int) -> dict[str, float]:
    command = [str(BUILD / "bin" / "gemm_bench"), "--json", "--threads", str(threads), str(size)]
    return dict(json.loads(subprocess.check_output(command)))


def libtorch_turn(size: int, threads: int) -> dict[str, float]:
    torch.set_num_threads(threads)
    left, right = torch.rand(2, size, size) * 2 - 1
    seconds: list[float] = []
    while len(seconds) < MIN_CALLS_PER_TURN or sum(seconds) < TURN_SECONDS:
        start = time.perf_counter()
        torch.mm(left, right)
        seconds.append(time.perf_counter() - start)
    time.sleep(SETTLING_SECONDS)
    return {"libtorch_gflops": 2 * size**3 / min(seconds) / 1e9}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.gemm", description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[256, 1024, 2048])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    print_setting("torch")
    columns = ["FMA peak", "libtorch", "Rushlight", "vs libtorch", "of peak", "packed", "of peak"]
    table = Table(["size", "threads", *columns], first_width=5)
    for threads in options.threads:
        for size in options.sizes:
            rounds = [
                rushlight_turn(size, threads) | libtorch_turn(size, threads)
                for _ in range(options.rounds)
            ]
            peak, theirs, ours, packed = (
                median(each[key] for each in rounds)
                for key in ("peak_gflops", "libtorch_gflops", "gflops", "packed_gflops")
            )
            rates = [f"{rate:.1f}" for rate in (peak, theirs, ours)]
            ratios = f"{ours / theirs:.2f}x", f"{ours / peak:.0%}"
            table.row(size, threads, *rates, *ratios, f"{packed:.1f}", f"{packed / peak:.0%}")
    print("\nRates are in GFLOP/s. `packed` has its right side packed beforehand, as in a model.")


if __name__ == "__main__":
    main()
