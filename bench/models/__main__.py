"""Times float32 models in Rushlight and its peers, taking turns."""

import argparse
import itertools
import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from bench.models.chart import chart
from bench.models.results import OURS, Result, add_means, add_row, start_table
from bench.report import BUILD, setting
from bench.turns import Runtime, time_in_turns
from tools.zoo.matching import assert_outputs_match
from tools.zoo.peer_exports import aot_inductor_file, onnx_file
from tools.zoo.pretrained import MODELS, Pretrained

DEFAULT_MODELS = (
    *("resnet50", "mobilenet_v2", "efficientnet_b0", "convnext_tiny", "unet"),
    *("vit", "minilm", "bert", "gpt2", "whisper"),
)
# What each runtime loads, for a model and a batch. Making it may take minutes.
SOURCES: dict[str, Callable[[Pretrained, int], object]] = {
    OURS: lambda model, batch: model.archive(batch),
    "eager": lambda model, _: model.name,
    "AOTInductor": aot_inductor_file,
    "ONNX Runtime": onnx_file,
    "OpenVINO": onnx_file,
}
PEERS = [name for name in SOURCES if name != OURS]


def peak_gflops(threads: int) -> float:
    command = [str(BUILD / "bin" / "gemm_bench"), "--json", "--threads", str(threads), "64"]
    return float(json.loads(subprocess.check_output(command))["peak_gflops"])


def reference(model: Pretrained, batch: int) -> tuple[object, int]:
    """PyTorch's outputs, and its count of the arithmetic, which it knows for plain attention."""
    module, inputs = model.load().requires_grad_(False), load_file(model.inputs_file(batch))
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        return module(**inputs), counter.get_total_flops()


def measure(runtimes: Sequence[Runtime], options: argparse.Namespace) -> Iterator[Result]:
    for name, batch in itertools.product(options.models, options.batches):
        model = MODELS[name]
        expected, flops = reference(model, batch)
        for threads in options.threads:
            for runtime in runtimes:
                source = SOURCES[runtime.name](model, batch)
                outputs = runtime.load(source, model.inputs_file(batch), threads)
                try:
                    assert_outputs_match(outputs, expected)
                except AssertionError as error:
                    sys.exit(f"{name} in {runtime.name} does not match PyTorch: {error}")
            medians = time_in_turns(runtimes, options.rounds)
            times = {runtime.name: time for runtime, time in zip(runtimes, medians, strict=True)}
            yield Result(name, batch, threads, times, flops / peak_gflops(threads) / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.models", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=DEFAULT_MODELS)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--batches", nargs="+", type=int, default=[1, 8])
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument(
        "--output", type=Path, default=BUILD, help="the folder for models.md and models.svg"
    )
    options = parser.parse_args()

    # Export first, so that the table is printed in one piece.
    for name, batch in itertools.product(options.models, options.batches):
        for runtime in (OURS, *options.peers):
            SOURCES[runtime](MODELS[name], batch)
    torch.set_num_threads(1)  # No thread of this process is left to spin.
    machine = setting("torch", "onnxruntime", "openvino")
    print(*machine, sep="\n", end="\n\n")

    table, results = start_table(options.peers), []
    with ExitStack() as stack:
        runtimes = [Runtime.rushlight(), *map(Runtime.peer, options.peers)]
        for result in measure([stack.enter_context(each) for each in runtimes], options):
            add_row(table, result)
            results.append(result)
    add_means(table, results)
    print(f"\nA ratio above 1 means that {OURS} is faster. All outputs match PyTorch's.")
    (options.output / "models.md").write_text(f"{'; '.join(machine)}\n\n{table.text}")
    (options.output / "models.svg").write_text(chart(results, machine))


if __name__ == "__main__":
    main()
