"""Times bfloat16 in Rushlight and in OpenVINO, and gives each one's error against float32."""

import argparse
import itertools
from pathlib import Path
from statistics import geometric_mean

from bench.report import Table, print_setting
from bench.turns import Runtime, time_in_turns
from tools.zoo.peer_exports import onnx_file
from tools.zoo.pretrained import MODELS, Pretrained

DEFAULT_MODELS = ("resnet50", "vit", "minilm", "bert", "gpt2", "whisper")


def has_bfloat16() -> bool:
    return "avx512_bf16" in Path("/proc/cpuinfo").read_text()


def compare(model: Pretrained, batch: int, threads: int, rounds: int, table: Table) -> float:
    """Adds a row, and returns OpenVINO's time over ours."""
    with (
        Runtime.rushlight() as floats,
        Runtime.rushlight() as ours,
        Runtime.peer("OpenVINO") as peer,
    ):
        inputs = model.inputs_file(batch)
        exact = floats.load(model.archive(batch), inputs, threads)["output_0"]

        def error(runtime: Runtime, source: Path) -> str:
            difference = runtime.load(source, inputs, threads, "bf16")["output_0"] - exact
            return f"{float(difference.norm() / exact.norm()):.2%}"

        errors = [error(ours, model.archive(batch)), error(peer, onnx_file(model, batch))]
        times = time_in_turns([floats, ours, peer], rounds)
    speedup = times[2] / times[1]
    cells = [f"{time:.1f}" for time in times]
    table.row(model.name, batch, threads, *cells, f"{speedup:.2f}x", *errors)
    return speedup


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.bfloat16", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=DEFAULT_MODELS)
    parser.add_argument("--batches", nargs="+", type=int, default=[1])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=6)
    options = parser.parse_args()
    if not has_bfloat16():
        print("This CPU cannot multiply bfloat16, so there is nothing to compare.")
        return

    print_setting("openvino")
    times = ["float32 ms", "bf16 ms", "OpenVINO ms", "vs OpenVINO"]
    table = Table(["model", "batch", "threads", *times, "error", "OpenVINO's error"], 15)
    cases = itertools.product(options.models, options.batches, options.threads)
    speedups = [
        compare(MODELS[name], batch, threads, options.rounds, table)
        for name, batch, threads in cases
    ]
    table.row("geometric mean", *[""] * 5, f"{geometric_mean(speedups):.2f}x", "", "")
    print("\nAn error is the distance from the first float32 output, over that output's norm.")


if __name__ == "__main__":
    main()
