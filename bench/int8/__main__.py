"""Times int8 in Rushlight and in ONNX Runtime, and gives each one's error against float32."""

import argparse
import tempfile
from pathlib import Path

import torch
from safetensors.torch import save_file

from bench.int8.onnx_quantization import quantized_onnx_file
from bench.int8.real_inputs import real_inputs
from bench.report import Table, print_setting
from bench.turns import Runtime, time_in_turns
from tools.zoo.pretrained import MODELS, Pretrained

NAMES = ("resnet18", "resnet50", "vit", "minilm", "bert", "gpt2")


def first_outputs(
    runtime: Runtime, source: Path, precision: str, inputs: list[Path]
) -> torch.Tensor:
    return torch.cat([runtime.load(source, path, 1, precision)["output_0"] for path in inputs])


def compare(model: Pretrained, options: argparse.Namespace, table: Table) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Runtime.rushlight() as floats,
        Runtime.rushlight() as ours,
        Runtime.peer("ONNX Runtime") as peer,
    ):
        inputs = []
        for index, tensors in enumerate(real_inputs(model)):
            inputs.append(Path(folder) / f"{index}.safetensors")
            save_file(tensors, inputs[-1])
        exact = first_outputs(floats, model.archive(), "fp32", inputs)

        def error(runtime: Runtime, source: Path) -> float:
            difference = first_outputs(runtime, source, "int8", inputs) - exact
            return float(difference.norm() / exact.norm())

        peer_file = quantized_onnx_file(model)
        errors = [f"{error(ours, model.archive()):.1%}", f"{error(peer, peer_file):.1%}"]
        for threads in options.threads:
            floats.load(model.archive(), inputs[0], threads)
            ours.load(model.archive(), inputs[0], threads, "int8")
            peer.load(peer_file, inputs[0], threads, "int8")
            times = time_in_turns([floats, ours, peer], options.rounds)
            cells = [f"{time:.1f}" for time in times]
            table.row(model.name, threads, *cells, f"{times[2] / times[1]:.2f}x", *errors)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.int8", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=NAMES, default=["resnet50", "bert"])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=6)
    options = parser.parse_args()

    torch.set_num_threads(1)  # No thread of this process is left to spin.
    print_setting("onnxruntime")
    times = ["float32 ms", "int8 ms", "ONNX Runtime ms", "vs ONNX Runtime"]
    table = Table(["model", "threads", *times, "error", "ONNX Runtime's error"])
    for name in options.models:
        compare(MODELS[name], options, table)
    print("\nAn error is the distance from the first float32 output, over that output's norm.")


if __name__ == "__main__":
    main()
