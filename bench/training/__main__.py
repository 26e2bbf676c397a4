"""Times whole training steps, of one source built against Rushlight and against libtorch."""

import argparse
import math
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.libraries import find_libtorch
from bench.report import BUILD, Table, print_setting

SOURCE = Path(__file__).parent / "training_steps.cpp"
STEPS_PER_TURN = {"mlp": 200, "resnet18": 1, "resnet18-32": 1, "gpt": 1, "gpt-small": 1}
# OpenMP's threads spin for 200 ms after their work, which would slow the other side.
PAUSE_SECONDS = 0.25


@dataclass(frozen=True)
class Turn:
    seconds: float
    loss: float
    peak_megabytes: float
    added_megabytes: float


def take_turn(process: subprocess.Popen[str], steps: int) -> Turn:
    assert process.stdin and process.stdout
    time.sleep(PAUSE_SECONDS)
    print(steps, file=process.stdin, flush=True)
    return Turn(*map(float, process.stdout.readline().split()))


def compare(
    programs: list[Path], workload: str, threads: int, rounds: int, device: str, steps: int
) -> list[str]:
    def start(program: Path) -> subprocess.Popen[str]:
        command = [str(program), workload, str(threads), device]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    with start(programs[0]) as ours, start(programs[1]) as theirs:
        # The second loss depends on the first step's gradients and update.
        losses = [take_turn(process, 2).loss for process in (ours, theirs)]
        if not math.isclose(*losses, rel_tol=1e-3):
            raise SystemExit(f"{workload}: the losses differ: {losses}")
        turns = [(take_turn(ours, steps), take_turn(theirs, steps)) for _ in range(rounds)]
    times = [f"{1e3 * median(pair[side].seconds for pair in turns):.4g}" for side in (0, 1)]
    ratio = median(b.seconds / a.seconds for a, b in turns)
    memory = [f"{turn.peak_megabytes:.0f} ({turn.added_megabytes:.0f})" for turn in turns[-1]]
    return [*times, f"{ratio:.2f}x", *memory]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.training", description=__doc__)
    parser.add_argument("workloads", nargs="*", default=STEPS_PER_TURN, help="all by default")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--keep", type=Path, help="a folder that keeps libtorch's program")
    options = parser.parse_args()

    print_setting("torch")
    with tempfile.TemporaryDirectory() as temporary:
        theirs = find_libtorch().build(SOURCE, options.keep or Path(temporary))
        programs = [BUILD / "bin" / SOURCE.stem, theirs]
        times = ["Rushlight (ms)", "libtorch (ms)", "libtorch / Rushlight"]
        table = Table(["step", *times, "Rushlight's MB (added)", "libtorch's MB (added)"])
        for workload in options.workloads:
            steps = STEPS_PER_TURN[workload]
            cells = compare(programs, workload, options.threads, options.rounds, "cpu", steps)
            table.row(workload, *cells)


if __name__ == "__main__":
    main()
