"""What the benchmark of models measures, and its rows in a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from bench.report import Table

OURS = "Rushlight"


@dataclass(frozen=True)
class Result:
    model: str
    batch: int
    threads: int
    # By runtime, ours first.
    milliseconds: dict[str, float]
    # What the model's products and convolutions would take at the FMA peak, by their definitions.
    milliseconds_at_peak: float

    @property
    def speedup(self) -> float:
        """Over the fastest peer."""
        ours, *peers = self.milliseconds.values()
        return min(peers) / ours


def start_table(peers: Sequence[str]) -> Table:
    times = [f"{name} ms" for name in (OURS, *peers)]
    return Table(["model", "batch", "threads", *times, "vs fastest", "of peak"], first_width=15)


def add_row(table: Table, result: Result) -> None:
    times = (f"{each:.1f}" for each in result.milliseconds.values())
    share = result.milliseconds_at_peak / result.milliseconds[OURS]
    table.row(
        result.model, result.batch, result.threads, *times, f"{result.speedup:.2f}x", f"{share:.0%}"
    )


def add_means(table: Table, results: Sequence[Result]) -> None:
    """Each runtime's time over ours."""
    ratios = (
        geometric_mean(each.milliseconds[name] / each.milliseconds[OURS] for each in results)
        for name in results[0].milliseconds
    )
    speedup = geometric_mean(each.speedup for each in results)
    table.row("geometric mean", "", "", *(f"{each:.2f}x" for each in (*ratios, speedup)), "")
