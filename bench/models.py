"""Times pretrained models in Rushlight, PyTorch eager and ONNX Runtime, taking turns."""

import argparse
import json
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import geometric_mean, median

import torch
from safetensors.torch import load_file

from bench.report import BUILD, ROOT, Table, print_setting
from tools.zoo.matching import assert_outputs_match
from tools.zoo.onnx_export import onnx_file
from tools.zoo.pretrained import MODELS, Pretrained

TURN_MS = 250
MIN_RUNS_PER_TURN = 2


class Runtime:
    """A process that holds one model at a time and times it on request (see model_timer.cpp).

    It is stopped between requests, so its threads cannot spin while another runtime is timed.
    """

    def __init__(
        self, name: str, command: Sequence[str | Path], source: Callable[[Pretrained], object]
    ) -> None:
        self.name, self.source = name, source
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=ROOT
        )

    def request(self, *fields: object) -> list[float]:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(*fields, sep="\t", file=self.process.stdin, flush=True)
        if not (reply := self.process.stdout.readline()):
            sys.exit(f"{self.name} ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        return list(json.loads(reply))

    def load(self, model: Pretrained, threads: int, expected: object) -> None:
        with tempfile.TemporaryDirectory() as folder:
            outputs = Path(folder) / "outputs.safetensors"
            self.request("load", self.source(model), threads, model.inputs_file(), outputs)
            try:
                assert_outputs_match(load_file(outputs), expected)
            except AssertionError as error:
                sys.exit(f"{model.name} in {self.name} does not match PyTorch: {error}")

    def time(self, runs: int) -> list[float]:
        """Milliseconds of each run. One more comes first, to refill the caches."""
        return self.request("time", runs + 1)[1:]

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


def time_in_turns(runtimes: Sequence[Runtime], rounds: int) -> list[float]:
    """The median milliseconds of each runtime. The order rotates from round to round."""
    runs = max(MIN_RUNS_PER_TURN, round(TURN_MS / min(each.time(1)[0] for each in runtimes)))
    times: list[list[float]] = [[] for _ in runtimes]
    for first in range(rounds):
        for turn in range(first, first + len(runtimes)):
            index = turn % len(runtimes)
            times[index] += runtimes[index].time(runs)
    return [median(each) for each in times]


def compare(runtimes: Sequence[Runtime], options: argparse.Namespace) -> None:
    ours, *peers = runtimes
    columns = [f"{each.name} ms" for each in runtimes] + [f"vs {peer.name}" for peer in peers]
    table = Table(["model", "threads", *columns])
    speedups: dict[int, list[list[float]]] = {threads: [] for threads in options.threads}
    for model in (MODELS[name] for name in options.models):
        with torch.no_grad():
            expected = model.load()(**load_file(model.inputs_file()))
        for threads in options.threads:
            for runtime in runtimes:
                runtime.load(model, threads, expected)
            times = time_in_turns(runtimes, options.rounds)
            speedups[threads].append([time / times[0] for time in times[1:]])
            ratios = [f"{ratio:.2f}x" for ratio in speedups[threads][-1]]
            table.row(model.name, threads, *(f"{time:.1f}" for time in times), *ratios)
    for threads, rows in speedups.items():
        means = [f"{geometric_mean(column):.2f}x" for column in zip(*rows, strict=True)]
        table.row("geometric mean", threads, *[""] * len(runtimes), *means)
    print(f"\nA ratio above 1 means that {ours.name} is faster. All outputs match PyTorch's.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.models", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=6)
    options = parser.parse_args()

    for name in options.models:  # Export now, so that the table is printed in one piece.
        MODELS[name].archive()
        onnx_file(MODELS[name])
    torch.set_num_threads(1)  # No thread of this process is left to spin.
    print_setting("torch", "transformers", "onnxruntime")

    peer = [sys.executable, "-m", "bench.peer_timer"]
    with ExitStack() as stack:
        runtimes = [
            Runtime("Rushlight", [BUILD / "bin" / "model_timer"], Pretrained.archive),
            Runtime("eager", [*peer, "eager"], lambda model: model.name),
            Runtime("ONNX Runtime", [*peer, "onnxruntime"], onnx_file),
        ]
        compare([stack.enter_context(closing(runtime)) for runtime in runtimes], options)


if __name__ == "__main__":
    main()
