"""Times kernels that memory bounds, as a share of the bandwidth that a plain copy reaches."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import rushlight
import torch

from bench.cuda.timing import begin, median_milliseconds, parser_for
from bench.report import Table

# Queued together, so that launching overlaps with running.
CALLS_PER_RUN = 10
RUNS = 10


@dataclass(frozen=True)
class Kernel:
    name: str
    width: int
    # Takes a library's operators, two matrices and a row.
    call: Callable[[Any, Any, Any, Any], object]
    # How many matrices it reads and writes.
    passes: int = 2


def softmax(aten: Any, x: Any, *_: Any) -> object:
    return aten._softmax.default(x, -1, False)


def layer_norm(aten: Any, x: Any, _: Any, row: Any) -> object:
    return aten.layer_norm.default(x, [x.shape[-1]], row, row)


KERNELS = (
    *(Kernel("softmax", width, softmax) for width in (128, 1024, 8192)),
    *(Kernel("layer norm", width, layer_norm) for width in (768, 4096)),
    Kernel("gelu", 1024, lambda aten, x, *_: aten.gelu.default(x)),
    Kernel("add", 1024, lambda aten, x, y, _: aten.add.Tensor(x, y), passes=3),
    Kernel("multiply by a row", 1024, lambda aten, x, _, row: aten.mul.Tensor(x, row)),
)


def gigabytes_per_second(call: Callable[[], object], moved_bytes: int, device: str) -> float:
    def run() -> None:
        for _ in range(CALLS_PER_RUN):
            call()

    return CALLS_PER_RUN * moved_bytes / median_milliseconds(run, device, RUNS) / 1e6


def main() -> None:
    parser = parser_for("bandwidth", __doc__)
    parser.add_argument("--megabytes", type=int, default=256, help="of a matrix: well above L2")
    options = parser.parse_args()
    device, size = options.device, options.megabytes << 20

    begin(device)
    source = torch.zeros(size, dtype=torch.uint8, device=device)
    peak = gigabytes_per_second(partial(source.clone().copy_, source), 2 * size, device)
    print(f"A copy moves {peak:.0f} GB/s, counting bytes read and written.\n")
    headings = ["Rushlight (GB/s)", "of the copy", "PyTorch (GB/s)", "of the copy"]
    table = Table(["kernel", *headings], first_width=36)
    for dtype in (torch.float32, torch.bfloat16):
        for kernel in KERNELS:
            x = torch.randn(size // dtype.itemsize // kernel.width, kernel.width).to(dtype)
            operands = (x, x.flip(0), x[0].clone())
            ours = [rushlight.from_dlpack(each).to(device) for each in operands]
            theirs = [each.to(device) for each in operands]
            cells = []
            for aten, tensors in ((rushlight.ops.aten, ours), (torch.ops.aten, theirs)):
                call = partial(kernel.call, aten, *tensors)
                rate = gigabytes_per_second(call, kernel.passes * x.nbytes, device)
                cells += [f"{rate:.0f}", f"{rate / peak:.0%}"]
            table.row(f"{kernel.name}, {kernel.width}, {str(dtype).removeprefix('torch.')}", *cells)


if __name__ == "__main__":
    main()
