"""One line of the search: models of one kind at many sizes, up to the largest that fits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from treegen.budget.draft import Draft
from treegen.budget.ensemble import Ensemble
from treegen.budget.problem import Problem
from treegen.budget.recipes import Recipe, Survey, start
from treegen.budget.room import Budget, Meter, Size
from treegen.model import Model

_MOST_SPLITS = 4000
_BYTES_A_SPLIT = {"size": 1.5, "speed": 6}  # at the very least
_SWEEPS_WHEN_FULL = 4
_MOST_SWEEPS = 40
_SHRINK = 0.7  # of a boosted model's price, or of a pruned model's splits, from one candidate to the next


@dataclass(frozen=True)
class Candidate:
    draft: Draft
    price: float
    """What a split had to earn."""
    size: Size
    error: float
    """The mean on the validation rows."""


def follow(
    recipe: Recipe, fit: Problem, validation: Problem, found: Survey, budget: Budget, seed: int
) -> list[Candidate]:
    """Return the recipe's models that fit the budget."""
    meter, path = Meter(budget, fit.rows), []
    steps = _boosted if recipe.kind == "boosted trees" else _pruned
    for ensemble, price, model, size in steps(recipe, fit, found, meter, seed):
        if size.load(budget) > 1:
            break
        path.append(Candidate(ensemble.draft, price, size, float(validation.errors(model).mean())))
        best = min(path, key=lambda candidate: candidate.error)
        if recipe.kind == "boosted trees" and ensemble.splits > 4 * best.draft.splits + 100:
            break
    return path


def squeeze(ensemble: Ensemble, meter: Meter, exactly: bool = False) -> tuple[Model, Size, float | None]:
    """Shed splits until the model fits, if it can. Also return what the last was worth, if any went."""
    worth = None
    while True:
        size = meter.estimate(model := ensemble.model())
        if exactly and size.load(meter.budget) <= 1:
            size = meter.measure(model)
        if (load := size.load(meter.budget)) <= 1 or ensemble.splits <= 1:
            return model, size, worth
        # Some bytes do not go with the splits, so a little more than the excess is shed.
        worth = ensemble.shed(max(1, math.floor(ensemble.splits / min(load, 3) ** 1.25)))


def _boosted(
    recipe: Recipe, fit: Problem, found: Survey, meter: Meter, seed: int
) -> Iterator[tuple[Ensemble, float, Model, Size]]:
    """Lower the price of a split until the budget is full, and then trade weak splits for better ones."""
    draft = start(recipe, fit, found, 0, seed)
    ensemble, price = Ensemble(draft, fit, seed), len(fit) / 30 / math.sqrt(len(draft.base))
    most, full_sweeps = math.inf, 0
    for _ in range(_MOST_SWEEPS):
        ensemble.sweep(price, 1.1 * most)
        if not (grown := ensemble.splits):
            price /= 4
            continue
        ensemble.shed(_MOST_SPLITS)
        model, size, _ = squeeze(ensemble, meter)
        yield ensemble, price, model, size
        most = min(_MOST_SPLITS, 10 + ensemble.splits / max(size.loads(meter.budget)["flash"], 0.01) ** 1.25)
        full_sweeps += ensemble.splits < grown
        if full_sweeps == _SWEEPS_WHEN_FULL or (fit.class_count and price < 0.01):
            return
        if ensemble.splits == grown:
            price *= _SHRINK if grown < 0.8 * most else math.sqrt(_SHRINK)
        elif ensemble.splits < 0.85 * grown:
            price /= math.sqrt(_SHRINK)


def _pruned(
    recipe: Recipe, fit: Problem, found: Survey, meter: Meter, seed: int
) -> Iterator[tuple[Ensemble, float, Model, Size]]:
    """Grow too much, prune to the budget, and go on pruning, since a smaller model may do better."""
    budget = meter.budget
    splits = round(
        min(_MOST_SPLITS, len(fit) / 4 + 30, 1.5 * budget.flash / _BYTES_A_SPLIT[budget.options.optimize])
    )
    ensemble = Ensemble(start(recipe, fit, found, splits, seed), fit, seed)
    while budget.cycles and recipe.deepest > 1:
        # Time goes with depth, which shedding the weakest splits would be slow to lower.
        if (load := meter.measure(model := ensemble.model()).loads(budget)["cycles"]) <= 1:
            break
        depth = max(max(tree.depths) for tree in model.trees)
        recipe = replace(recipe, deepest=max(1, min(depth - 1, math.ceil(depth / load))))
        ensemble = Ensemble(start(recipe, fit, found, splits, seed), fit, seed)

    least_price = 0.2 if fit.class_count else 1e-7 * len(fit)
    price = max(least_price, squeeze(ensemble, meter)[2] or 0)
    for _ in range(_SWEEPS_WHEN_FULL - 1):
        ensemble.sweep(0.8 * price)
    while True:
        most = ensemble.splits
        ensemble.sweep(0.8 * price)
        ensemble.shed(most)
        model, size, _ = squeeze(ensemble, meter)
        yield ensemble, 0.8 * price, model, size
        if ensemble.splits <= recipe.trees:
            return
        price = max(price, ensemble.shed(math.floor(_SHRINK * ensemble.splits)))
