"""What `predict` costs on each chip, over rows like those that it will meet."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from treegen import chips
from treegen.chips import CannotRun, Target
from treegen.emit import Code, generate
from treegen.errors import InputError
from treegen.layouts import Options
from treegen.model import Leaf, Model, Rows
from treegen.targets import LAYOUTS, ChipName, Goal, Language, LayoutName
from treegen.verification.checking import Progress
from treegen.verification.edges import rows_reaching
from treegen.verification.stream_costs import measure_stream

_MOST_ROWS, _LEAST_ROWS = 300, 20
_TIMED_CYCLES = 2_000_000  # about a second, since Python prices every branch that the emulator takes
_DEEP_ROWS = 10


@dataclass(frozen=True)
class MeasuredCost:
    """Simulated figures for `predict` alone. Where one is None, `reason` says why."""

    target: str
    language: Language
    layout: str
    flash: int | None = None
    ram: int | None = None
    """Static data and the deepest stack seen."""
    mean: float | None = None
    worst: int | None = None
    """The slowest seen, among the rows behind `mean` and rows made to take the deepest paths."""
    bound: int | None = None
    """What no input can exceed, by an analysis of the machine code."""
    sample_bound: int | None = None
    """For a stream, the same for one `push`, with the `predict` that may follow it."""
    why_no_bound: str = ""
    unit: str | None = None
    """What `mean`, `worst` and `bound` count: "cycles" or "instructions"."""
    rows: int = 0
    """How many rows are behind `mean`."""
    reason: str = ""
    install: str = ""
    too_large: bool = False


def longest_path(model: Model) -> int:
    """Count the splits that a row meets if it takes the deepest path of every tree."""
    return sum(max(tree.depths) for tree in model.trees)


def costs_of(
    jobs: Sequence[tuple[Code, Target | str]],
    rows: Rows | None = None,
    progress: Progress | None = None,
    data: Any = None,
) -> list[MeasuredCost]:
    """Measure each Code, all of one model, on its chip. Without `rows`, some are made up.

    A stream is timed from one answer to the next, and `data` gives it its samples.
    """
    if not jobs:
        return []
    typical, deep = _timing_rows(jobs[0][0].plan.model, rows)

    def cost(job: tuple[Code, Target | str]) -> MeasuredCost:
        code, target = job[0], chips.as_target(job[1])
        if progress:
            progress(f"Measuring {code.backend.title} on {target.chip}")
        return _measure(code, target, typical, deep, data)

    return chips.in_parallel(cost, jobs)


def bench(
    model: Model,
    data: Any = None,
    chip_names: Sequence[ChipName] = (),
    languages: Sequence[Language] = ("c",),
    layouts: Sequence[LayoutName] = LAYOUTS,
    optimize: Goal = "speed",
    progress: Progress | None = None,
) -> list[MeasuredCost]:
    """Measure each layout, tuned for each chip. A layout that cannot hold the model gets a `reason`."""
    rows = None if data is None else model.encode(data)
    jobs, costs = {}, {}
    for key in product(chip_names or chips.SIMULATED, languages, layouts):
        chip, language, layout = key
        if progress:
            progress(f"Generating the {layout} layout for {chip}")
        costs[key] = MeasuredCost(*key)
        options = Options(chip, optimize, layout)
        try:
            jobs[key] = generate(model, language=language, options=options, rows=rows), chip
        except InputError as error:
            costs[key] = MeasuredCost(*key, reason=str(error))
    costs.update(zip(jobs, costs_of(list(jobs.values()), rows, progress, data), strict=True))
    return list(costs.values())


def _measure(code: Code, target: Target, typical: Rows, deep: Rows, data: Any) -> MeasuredCost:
    cost = MeasuredCost(target.chip, code.language, code.plan.layout)
    typical = typical[: max(_TIMED_CYCLES // max(code.plan.cycles, 1), _LEAST_ROWS)]
    rows = np.vstack([typical, deep])
    try:
        found = (
            measure_stream(code, rows, target, data)
            if code.plan.stream
            else chips.measure(code, rows, target)
        )
    except CannotRun as error:
        too_large = isinstance(error, chips.TooLarge)
        cost = replace(cost, reason=error.reason, install=error.install, too_large=too_large)
        if not too_large:
            with suppress(CannotRun):  # the size needs only a compiler
                return replace(cost, flash=chips.flash_size(code, target))
        return cost
    mean = float(found.costs[: len(typical)].mean())
    return replace(
        cost,
        flash=found.flash,
        ram=found.ram,
        mean=mean,
        worst=found.worst,
        bound=found.hop_bound or found.bound,
        sample_bound=found.hop_bound and found.bound,
        why_no_bound=found.why_no_bound,
        unit=found.unit,
        rows=len(typical),
    )


def _timing_rows(model: Model, rows: Rows | None) -> tuple[Rows, Rows]:
    """Return the rows to take a mean over, and rows that go to the deepest leaves."""
    random = np.random.default_rng(0)
    if rows is None or not len(rows):
        rows = _likely_rows(model, _MOST_ROWS, random)
    typical = rows[random.permutation(len(rows))[:_MOST_ROWS]]
    tree = max(model.trees, key=lambda tree: max(tree.depths))
    deepest = np.argsort(tree.depths, kind="stable")[-_DEEP_ROWS:].tolist()
    return typical, rows_reaching(model, tree, deepest, typical[0])


def _likely_rows(model: Model, count: int, random: np.random.Generator) -> Rows:
    """Make rows that reach the first tree's leaves as often as its training rows did."""
    tree, start = model.trees[0], np.zeros(len(model.features))
    leaves = [position for position, node in enumerate(tree.nodes) if isinstance(node, Leaf)]
    shares = np.array([leaf.weight for leaf in tree.leaves]) / tree.weights[0] if tree.weights[0] else None
    rows = rows_reaching(model, tree, random.choice(leaves, count, p=shares).tolist(), start)
    return rows if len(rows) else start[np.newaxis]
