"""Holding a model that is already trained to a budget. Only its code may change, never its answers."""

from bisect import bisect_right
from dataclasses import replace

import numpy as np

from treegen.budget.room import UNITS, Budget, Meter, Size
from treegen.errors import CheckError
from treegen.layouts import Options
from treegen.model import Model, Rows
from treegen.targets import Goal


def options_that_fit(model: Model, budget: Budget, rows: Rows | None) -> tuple[Options, list[str]]:
    """Return the options for the fastest code that fits, and notes on it. They hold with no rows."""
    goals: list[Goal] = [budget.optimize] if budget.optimize else ["speed", "size"]
    for goal in goals:
        tuned = Budget(budget.flash, budget.chip, budget.ram, budget.cycles, goal, budget.options.inputs)
        meter = Meter(tuned, np.empty((0, len(model.features))) if rows is None else rows)
        size = meter.estimate(model)
        if size.load(tuned) < 2:  # compiling what is far too large would only take long
            size = meter.measure(model)
        if size.load(tuned) <= 1:
            share = f"{size.flash:,} of the {budget.flash:,} bytes on {budget.measured_on}"
            return tuned.options, [f"The whole model, tuned for {goal}, takes {share}.", *size.doubts(tuned)]
    raise CheckError(f"{_excess(size, budget)} {_advice(model, meter)}")


def _excess(size: Size, budget: Budget) -> str:
    loads = size.loads(budget)
    worst = max(loads, key=loads.__getitem__)
    return (
        f"The model needs {'' if size.compiled else 'about '}{size.needs()[worst]:,} {UNITS[worst]} on "
        f"{budget.measured_on}, and the budget is {getattr(budget, worst):,}."
    )


def _advice(model: Model, meter: Meter) -> str:
    def load(count: int) -> float:
        return meter.estimate(replace(model, trees=model.trees[:count])).load(meter.budget)

    a_round = len({tree.first_score for tree in model.trees})
    count = a_round * bisect_right(range(a_round, len(model.trees), a_round), 1.0, key=load)
    fewer = f"About {count:,} of its {len(model.trees):,} trees would fit. " if count else ""
    return (
        f"{fewer}Train a smaller model, or pass the table alone with --flash, and treegen searches for one."
    )
