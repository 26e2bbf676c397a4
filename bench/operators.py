"""Times common float32 operators in Rushlight and PyTorch, taking turns in one process.

Both use as many threads as OMP_NUM_THREADS says.
"""

import argparse
import functools
import os
import time
from collections.abc import Callable
from statistics import geometric_mean, median
from typing import Any

# Idle OpenMP threads must sleep as soon as ours do, or they would spin through our turns.
os.environ.update(KMP_BLOCKTIME="1", GOMP_SPINCOUNT="100000")

import rushlight
import torch
from torch import Tensor

from bench.report import Table, print_setting

TURN_SECONDS = 0.02
SETTLING_SECONDS = 0.003
SIZES = {"large": (2048, 1024), "small": (64, 32)}


def image(x: Tensor) -> Tensor:
    """The same elements as 32 channels of squares, which are channels-last if `x` is transposed."""
    side = int((x.numel() // 64) ** 0.5)
    elements = x.flatten()[: 64 * side * side]
    if x.is_contiguous():
        return elements.view(2, 32, side, side)
    return elements.view(2, side, side, 32).permute(0, 3, 1, 2)


def places(x: Tensor, dim: int) -> Tensor:
    return torch.randint(x.size(dim), x.shape)


def per_channel(count: int) -> list[Tensor]:
    return [torch.rand(32) + 0.5 for _ in range(count)]


# Each overload's arguments, from two matrices of one shape and layout.
ARGUMENTS: dict[str, Callable[[Tensor, Tensor], tuple[Any, ...]]] = {
    "add.Tensor": lambda x, y: (x, y.contiguous()),
    "mul.Tensor": lambda x, y: (x, y),
    "div.Tensor": lambda x, y: (x, y[0]),
    "pow.Tensor_Scalar": lambda x, y: (x.abs(), 1.5),
    "gt.Tensor": lambda x, y: (x, y),
    "where.self": lambda x, y: (x > 0, x, y),
    "masked_fill.Scalar": lambda x, y: (x, y > 0, 0.0),
    "clamp": lambda x, y: (x, -1.0, 1.0),
    "exp": lambda x, y: (x,),
    "log": lambda x, y: (x.abs(),),
    "sqrt": lambda x, y: (x.abs(),),
    "sin": lambda x, y: (x,),
    "tanh": lambda x, y: (x,),
    "sigmoid": lambda x, y: (x,),
    "relu": lambda x, y: (x,),
    "gelu": lambda x, y: (x,),
    "sum.dim_IntList": lambda x, y: (x, [0]),
    "mean.dim": lambda x, y: (x, [1]),
    "var.dim": lambda x, y: (x, [1]),
    "amax": lambda x, y: (x, [1]),
    "argmax": lambda x, y: (x, 1),
    "linalg_vector_norm": lambda x, y: (x, 2, [1]),
    "cumsum": lambda x, y: (x, 1),
    "sort": lambda x, y: (x, 1),
    "topk": lambda x, y: (x, 10),
    "softmax.int": lambda x, y: (x, 1),
    "layer_norm": lambda x, y: (x, [x.size(1)], y[0], y[1]),
    "batch_norm": lambda x, y: (image(x), *per_channel(4), False, 0.1, 1e-5, False),
    "cat": lambda x, y: ([x, y], 1),
    "flip": lambda x, y: (x, [1]),
    "constant_pad_nd": lambda x, y: (x, [1, 1, 1, 1]),
    "index_select": lambda x, y: (x, 0, places(x, 0)[:, 0].contiguous()),
    "gather": lambda x, y: (x, 1, places(x, 1)),
    "scatter_add": lambda x, y: (x, 1, places(x, 1), y),
    "nonzero": lambda x, y: (x > 1,),
    "mm": lambda x, y: (x, y[: len(y) // 8].T),
    "conv2d": lambda x, y: (image(x), torch.randn(32, 32, 3, 3), None, [1, 1], [1, 1]),
    "max_pool2d": lambda x, y: (image(x), [3, 3], [2, 2]),
    "upsample_bilinear2d.vec": lambda x, y: (image(x), None, False, [2.0, 2.0]),
    "fft_rfft": lambda x, y: (x,),
}


def their_function(name: str) -> Any:
    """What `torch.add` and the like are: calls through `torch.ops` would cost PyTorch more."""
    modules = (torch, *(getattr(torch._C, each) for each in ("_nn", "_linalg", "_fft")))
    return next(getattr(module, name) for module in modules if hasattr(module, name))


def shared(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [shared(item) for item in value]
    return rushlight.from_dlpack(value) if isinstance(value, Tensor) else value


def best_of_turn(call: Callable[[], object]) -> float:
    time.sleep(SETTLING_SECONDS)
    best, calls, deadline = float("inf"), 0, time.perf_counter() + TURN_SECONDS
    while calls < 2 or time.perf_counter() < deadline:
        start = time.perf_counter()
        call()
        best, calls = min(best, time.perf_counter() - start), calls + 1
    return best


def speedup(overload: str, sizes: tuple[int, int], transposed: bool, rounds: int) -> float:
    x, y = (torch.randn(sizes[::-1]).T if transposed else torch.randn(sizes) for _ in range(2))
    arguments = ARGUMENTS[overload](x, y)
    name, _, variant = overload.partition(".")
    theirs = functools.partial(their_function(name), *arguments)
    ours = getattr(getattr(rushlight.ops.aten, name), variant or "default")
    ours = functools.partial(ours, *shared(arguments))
    return median(best_of_turn(theirs) / best_of_turn(ours) for _ in range(rounds))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.operators", description=__doc__)
    parser.add_argument("--operators", nargs="+", choices=list(ARGUMENTS), default=list(ARGUMENTS))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    print_setting("torch")
    columns = [(size, transposed) for size in SIZES for transposed in (False, True)]
    headings = [size + (", transposed" if transposed else "") for size, transposed in columns]
    table = Table(["operator", *headings], first_width=19)
    rows = []
    for overload in options.operators:
        rows.append([speedup(overload, SIZES[size], t, options.rounds) for size, t in columns])
        table.row(overload.partition(".")[0], *(f"{ratio:.2f}" for ratio in rows[-1]))
    for label, summary in (("geometric mean", geometric_mean), ("worst", min)):
        table.row(label, *(f"{summary(column):.2f}" for column in zip(*rows, strict=True)))
    print(f"\nPyTorch's time over ours, on {torch.get_num_threads()} threads.")


if __name__ == "__main__":
    with torch.inference_mode():
        main()
