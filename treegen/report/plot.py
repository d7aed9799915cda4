"""Where a budget search's models fall on a plot of score against bytes. Places are percentages."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from treegen.budget import Fit

_MARGIN = 0.07


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    kind: str
    is_chosen: bool
    words: str


@dataclass(frozen=True)
class Plot:
    dots: list[Dot]
    kinds: list[str]
    budget_x: float
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def plot(fit: "Fit") -> Plot:
    """Bytes run on a log scale. The chosen model comes last, so that it is drawn on top."""
    points = sorted(
        (point for point in fit.points if math.isfinite(point.score)), key=lambda point: point.chosen
    )
    sizes = [max(point.flash, 1) for point in points]
    left, right = _padded([math.log2(size) for size in (*sizes, fit.budget.flash)], least=1)
    low, high = _padded([point.score for point in points] or [0], least=1e-3)
    is_share = "accuracy" in fit.metric

    def x(size: float) -> float:
        return round(100 * (math.log2(size) - left) / (right - left), 2)

    def y(score: float) -> float:
        return round(100 * (high - score) / (high - low), 2)

    def spelled(score: float) -> str:
        return f"{100 * score:.4g}%" if is_share else f"{score:.4g}"

    dots = [
        Dot(x(size), y(each.score), each.kind, each.chosen, f"{each.flash:,} bytes, {spelled(each.score)}")
        for each, size in zip(points, sizes, strict=True)
    ]
    powers = range(max(math.ceil(left), 0), math.floor(right) + 1, math.ceil((right - left) / 7))
    return Plot(
        dots,
        sorted({point.kind for point in points}),
        x(fit.budget.flash),
        [(x(2**power), f"{2**power} B" if power < 10 else f"{2 ** (power - 10):,} KB") for power in powers],
        [(y(tick), spelled(tick)) for tick in _round_numbers(low, high) if tick <= 1 or not is_share],
    )


def _padded(values: list[float], least: float) -> tuple[float, float]:
    low, high = min(values), max(values)
    margin = max(_MARGIN * (high - low), (least - (high - low)) / 2)
    return low - margin, high + margin


def _round_numbers(low: float, high: float) -> list[float]:
    rough = (high - low) / 6
    step = min(
        size for size in np.array([1, 2, 5, 10]) * 10.0 ** math.floor(math.log10(rough)) if size >= rough
    )
    return [round(count * step, 12) for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
