"""Times six models at batch 1, beside PyTorch: eager, and compiled with CUDA graphs."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

from bench.cuda.timing import begin, median_milliseconds, parser_for, rushlight_program
from bench.report import Table
from tools.zoo.random_weights import ARCHITECTURES, build

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


def time_model(name: str, dtype: torch.dtype, device: str, runs: int) -> list[float]:
    """Milliseconds of Rushlight, of eager PyTorch and of compiled PyTorch."""
    model, inputs = build(name)
    model.to(dtype)
    inputs = {key: x.to(dtype) if x.is_floating_point() else x for key, x in inputs.items()}
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder) / "model.pt2"
        torch.export.save(torch.export.export(model, (), inputs), archive)
        report = rushlight_program(
            "bench", archive, "--json", f"--device={device}", f"--runs={runs}"
        )

    @torch.inference_mode()
    def time_peer(forward: Callable[..., object]) -> float:
        return median_milliseconds(lambda: forward(**inputs), device, runs)

    model.to(device)
    inputs = {key: x.to(device) for key, x in inputs.items()}
    eager = time_peer(model)
    if any(x.dim() == 4 for x in inputs.values()):
        # Images go in whichever memory format is faster. The compiler chooses for itself.
        for parameter in model.parameters():
            if parameter.dim() == 4:
                parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
        eager = min(eager, time_peer(model))
    torch.compiler.reset()
    compiled = time_peer(torch.compile(model, mode="reduce-overhead"))
    return [json.loads(report)["median_ms"], eager, compiled]


def main() -> None:
    parser = parser_for("latency", __doc__)
    parser.add_argument("--models", nargs="+", choices=ARCHITECTURES, default=ARCHITECTURES)
    parser.add_argument("--precision", choices=DTYPES, default="fp32")
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()

    begin(options.device)
    times = ["Rushlight (ms)", "eager (ms)", "reduce-overhead (ms)"]
    table = Table([options.precision, *times, "eager / Rushlight", "reduce-overhead / Rushlight"])
    for name in options.models:
        ours, *peers = time_model(name, DTYPES[options.precision], options.device, options.runs)
        ratios = (f"{peer / ours:.2f}x" for peer in peers)
        table.row(name, *(f"{each:.3f}" for each in (ours, *peers)), *ratios)


if __name__ == "__main__":
    main()
