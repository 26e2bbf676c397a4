"""PyTorch's side of the benchmark, on Gloo. It takes distributed_bench.cpp's arguments."""

import os
import sys
import time
from collections.abc import Callable
from statistics import median

import torch
from torch import Tensor, nn
from torch import distributed as dist
from torch.nn import functional

VOCABULARY, CONTEXT, WIDTH, HEADS, LAYERS = 4096, 128, 256, 4, 6
UNTIMED = 2


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.qkv = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH)
        self.projection = nn.Linear(WIDTH, WIDTH)
        widen, narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.LayerNorm(WIDTH), widen, nn.GELU(), narrow)

    def forward(self, x: Tensor) -> Tensor:
        parts = self.qkv(self.norm(x)).split(WIDTH, 2)
        query, key, value = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.projection(mixed.transpose(1, 2).flatten(2))
        return torch.add(x, self.mlp(x))


class Gpt(nn.Module):
    """That of examples/train_gpt."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))
        for parameter in self.parameters():
            if parameter.dim() == 2:
                nn.init.normal_(parameter, 0, 0.02)

    def forward(self, tokens: Tensor) -> Tensor:
        x = self.tokens(tokens) + self.positions(torch.arange(tokens.size(1)))
        return functional.linear(self.blocks(x), self.tokens.weight)


def median_seconds(count: int, work: Callable[[], object]) -> float:
    def time_once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return median([time_once() for _ in range(UNTIMED + count)][UNTIMED:])


def time_all_reduce(size: int, calls: int) -> float:
    values = torch.zeros(size // 4)
    return median_seconds(calls, lambda: dist.all_reduce(values))


def time_step(batch: int, steps: int) -> float:
    model: nn.Module = Gpt()
    if dist.get_world_size() > 1:
        model = nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    tokens = torch.randint(VOCABULARY, (batch, CONTEXT))

    def step() -> None:
        optimizer.zero_grad()
        loss = functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
        torch.autograd.backward(loss)
        optimizer.step()

    return median_seconds(steps, step)


def main() -> None:
    meeting_file, workload, size, count = sys.argv[1:]
    torch.set_num_threads(1)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    rank, ranks = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
    dist.init_process_group("gloo", f"file://{meeting_file}", rank=rank, world_size=ranks)
    seconds = (time_step if workload == "step" else time_all_reduce)(int(size), int(count))
    if rank == 0:
        print(seconds)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
