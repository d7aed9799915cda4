"""Holding a model that is already trained to a budget. Only its code may change, never its answers."""

from bisect import bisect_right
from contextlib import suppress
from dataclasses import replace

import numpy as np

from treegen.budget.sizing import UNITS, Meter, Size
from treegen.errors import CheckError
from treegen.layouts import UnfitLayoutError
from treegen.model import Budget, Model, Rows


def budget_that_fits(model: Model, budget: Budget, rows: Rows | None = None) -> tuple[Budget, list[str]]:
    """Return the budget with the options of the fastest code that fits, for `Model.budget`, and notes."""
    rows = np.empty((0, len(model.features))) if rows is None else rows
    faster = None if budget.optimize else faster_code(model, budget, rows)
    meter = Meter(budget.tuned(budget.optimize or "size"), rows)
    if not faster and meter.budget.optimize == "size" and _size(model, meter).load(budget) > 1:
        meter = Meter(budget.tuned("size", "packed"), rows)
    tuned, size = faster or (meter.budget, _size(model, meter))
    if size.load(tuned) > 1:
        raise CheckError(f"{_excess(size, budget)} {_advice(model, meter)}")
    form = "as a table" if tuned.options.layout else f"tuned for {tuned.optimize}"
    share = f"{size.flash:,} of the {budget.flash:,} bytes on {budget.measured_on}"
    return tuned, [f"The whole model, {form}, takes {share}.", *size.doubts(tuned)]


def faster_code(model: Model, budget: Budget, rows: Rows) -> tuple[Budget, Size] | None:
    """Try code tuned for speed, and then a table, which is still many times faster than the smallest."""
    for tuned in (budget.tuned("speed"), budget.tuned("speed", "table")):
        with suppress(UnfitLayoutError):
            if (size := _size(model, Meter(tuned, rows))).load(tuned) <= 1:
                return tuned, size
    return None


def _size(model: Model, meter: Meter) -> Size:
    size = meter.estimate(model)
    return meter.measure(model) if size.load(meter.budget) < 2 else size  # compiling far too much takes long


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
        f"{fewer}Train a smaller model, or pass the table alone with `flash`, and treegen searches for one."
    )
