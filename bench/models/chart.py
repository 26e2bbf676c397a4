"""Draws each model's speed over the fastest peer's, as bars in an SVG file."""

import math
from collections.abc import Iterator, Sequence
from html import escape

from bench.models.results import Result

WIDTH, HEIGHT = 960, 380
LEFT, RIGHT, TOP, BOTTOM = 50, 940, 95, 345
COLOURS = ("#f2c078", "#e08a1e", "#8fb8de", "#2f6fad", "#a3c9a8", "#3d7a4a")
TICK = 0.5


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    sizes = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {sizes} fill="{colour}"/>'


def elements(results: Sequence[Result], setting: Sequence[str]) -> Iterator[str]:
    models = list(dict.fromkeys(each.model for each in results))
    series = sorted({(each.batch, each.threads) for each in results})
    colours = {key: COLOURS[index % len(COLOURS)] for index, key in enumerate(series)}
    ticks = math.ceil(max(1, *(each.speedup for each in results)) / TICK)
    slot = (RIGHT - LEFT) / len(models)
    bar = slot / (len(series) + 1)

    def level(speedup: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * speedup / (ticks * TICK)

    yield box(0, 0, WIDTH, HEIGHT, "white")
    yield text(LEFT, 24, "Rushlight's speed over the fastest peer's, in float32", 'font-size="16"')
    yield text(LEFT, 44, "; ".join(setting), 'fill="#666"')
    for index, (batch, threads) in enumerate(series):
        yield box(LEFT + 160 * index, 60, 12, 12, colours[batch, threads])
        label = f"batch {batch}, {threads} thread{'s' * (threads > 1)}"
        yield text(LEFT + 160 * index + 18, 70, label)
    for tick in range(ticks + 1):
        yield box(LEFT, level(tick * TICK), RIGHT - LEFT, 1, "#ddd")
        yield text(LEFT - 6, level(tick * TICK) + 4, f"{tick * TICK:.1f}x", 'text-anchor="end"')
    for each in results:
        key = each.batch, each.threads
        x = LEFT + slot * models.index(each.model) + bar * (series.index(key) + 0.5)
        yield box(x, level(each.speedup), bar - 1, BOTTOM - level(each.speedup), colours[key])
    yield box(LEFT, level(1), RIGHT - LEFT, 1, "black")
    for index, model in enumerate(models):
        yield text(LEFT + slot * (index + 0.5), BOTTOM + 18, model, 'text-anchor="middle"')


def chart(results: Sequence[Result], setting: Sequence[str]) -> str:
    start = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"'
        ' font-family="sans-serif" font-size="12">'
    )
    return "\n".join([start, *elements(results, setting), "</svg>\n"])
