"""What the benchmarks of a GPU share: their options, their heading and their clock."""

import argparse
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import torch

from bench.report import BUILD, print_setting

WARM_UP_CALLS = 5


def parser_for(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m bench.cuda.{name}", description=description)
    parser.add_argument("--device", default="cuda", help="cpu tries the script out without a GPU")
    return parser


def begin(device: str) -> None:
    """Gives PyTorch the precision that is Rushlight's default, and names the hardware."""
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
    if device != "cpu":
        print(torch.cuda.get_device_name(device))
    print_setting("torch")


def rushlight_program(*arguments: str | Path) -> str:
    return subprocess.check_output([BUILD / "bin" / "rushlight", *arguments], text=True)


def median_milliseconds(work: Callable[[], object], device: str, runs: int) -> float:
    """Each run lasts until the device has finished, whichever library gave it the work."""

    def time_once() -> float:
        start = time.perf_counter()
        work()
        if device != "cpu":
            torch.cuda.synchronize(device)
        return 1e3 * (time.perf_counter() - start)

    return median([time_once() for _ in range(WARM_UP_CALLS + runs)][WARM_UP_CALLS:])
