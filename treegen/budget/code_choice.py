"""Holding a model that is already trained to a budget. Only its code may change, never its answers."""

from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from treegen.budget.sizing import UNITS, Meter, Size, densest
from treegen.errors import CheckError
from treegen.layouts import UnfitLayoutError
from treegen.model import Budget, Model, Rows
from treegen.targets import GOALS

_TRIES = 3
_LEAST_SPARE = 64  # bytes


def budget_that_fits(model: Model, budget: Budget, rows: Rows | None = None) -> tuple[Budget, list[str]]:
    """Return the budget with the options of the fastest code that fits, for `Model.budget`, and notes."""
    rows = np.empty((0, len(model.features))) if rows is None else rows
    if not (found := fastest_code(model, budget, rows)):
        meter = Meter(budget if budget.options.optimize == "speed" else densest(budget), rows)
        raise CheckError(f"{_excess(_size(model, meter), budget)} {_advice(model, meter)}")
    tuned, size = found
    form = f"tuned for {tuned.optimize}" if tuned.options.layout in (None, "branches") else "as a table"
    form += " with its busiest parts as branches" * bool(tuned.options.branch_flash)
    share = f"{size.flash:,} of the {budget.flash:,} bytes on {budget.measured_on}"
    return tuned, [f"The whole model, {form}, takes {share}.", *size.doubts(tuned)]


def fastest_code(model: Model, budget: Budget, rows: Rows) -> tuple[Budget, Size] | None:
    """Go down the curve from branches to the densest table, and spend what a table leaves on branches."""

    def first(*choices: Budget) -> tuple[Budget, Size] | None:
        for tuned in choices:
            with suppress(UnfitLayoutError):
                if (size := _size(model, Meter(tuned, rows))).load(tuned) <= 1:
                    return tuned, size
        return None

    smallest = budget.tuned("size"), densest(budget)
    if budget.optimize:
        return first(*smallest) if budget.optimize == "size" else first(budget)
    if found := first(budget.tuned("speed"), budget.tuned("size", "branches")):
        return found
    tables = list[tuple[Budget, Size]]()
    with suppress(UnfitLayoutError):
        tables = [own for goal in GOALS for own in _filling(model, budget.tuned(goal, "table"), rows)]
    fit = (own for own in tables if own[1].load(budget) <= 1)
    return min(fit, key=lambda own: own[1].mean, default=None) or first(*smallest)


def _filling(model: Model, budget: Budget, rows: Rows) -> Iterator[tuple[Budget, Size]]:
    """Yield a table, and then a few that close in on the limit, since branches are priced by an estimate."""
    size = bare = _size(model, Meter(budget, rows))
    yield budget, size
    spare, tried = budget.flash - bare.needs()["flash"], [0]
    while spare >= _LEAST_SPARE and len(tried) <= _TRIES and not 0.97 < size.loads(budget)["flash"] <= 1:
        grown = size.flash - bare.flash
        tried.append(round((1 - 0.02 * len(tried)) * spare * (tried[-1] / grown if grown > 0 else 1)))
        tuned = budget.tuned(budget.options.optimize, "table", tried[-1])
        yield tuned, (size := _size(model, Meter(tuned, rows)))


def _size(model: Model, meter: Meter) -> Size:
    size = meter.estimate(model)
    return meter.measure(model) if size.load(meter.budget) < 2 else size  # compiling far too much takes long


def _excess(size: Size, budget: Budget) -> str:
    if budget.cycles and size.why_no_bound:
        return f"`cycles` cannot be promised. {size.why_no_bound}"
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
