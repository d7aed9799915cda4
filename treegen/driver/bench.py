"""Measuring each layout of a model on simulated chips."""

from dataclasses import dataclass
from typing import Any

from treegen import verification
from treegen.chips import with_install
from treegen.driver.arguments import BenchOptions
from treegen.driver.log import Log
from treegen.driver.sources import open_model
from treegen.targets import LAYOUTS
from treegen.verification.measuring import MeasuredCost


@dataclass(frozen=True)
class Benchmark:
    longest_path: int
    """In splits."""
    costs: list[MeasuredCost]


def bench(source: Any, data: Any, options: BenchOptions, log: Log) -> Benchmark:
    opened = open_model(source, data, options, log)
    costs = verification.bench(
        opened.model,
        opened.data,
        options.chip or (),
        options.lang or ["c"],
        options.layout or LAYOUTS,
        options.optimize or "speed",
        log.progress,
    )
    gaps: dict[str, list[str]] = {}
    for cost in costs:
        if cost.reason:
            gaps.setdefault(with_install(cost.reason, cost.install), []).append(
                f"{cost.layout} on {cost.target}"
            )
    log.note(*(f"{', '.join(dict.fromkeys(places))}: {why}" for why, places in gaps.items()))
    return Benchmark(verification.longest_path(opened.model), costs)
