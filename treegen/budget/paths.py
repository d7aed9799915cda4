"""One line of the search: models of one kind at many sizes, up to the largest that fits."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from treegen.budget.optimizer import Optimizer
from treegen.budget.problem import Problem
from treegen.budget.recipes import Recipe, Survey, start
from treegen.budget.sizing import Meter, Size
from treegen.budget.snapshot import Snapshot
from treegen.model import Budget, Model

_MOST_SPLITS = 4000
_BYTES_A_SPLIT = {"size": 1.5, "speed": 6}  # at the very least
_SWEEPS_WHEN_FULL = 4
_SWEEPS_TO_SETTLE = 6
_MOST_SWEEPS = 40
_FEW_ROWS = 500
_SHARE_OF_TIME = 0.9  # that new trees may fill, since all will grow deeper yet
_SHRINK = 0.7  # of the price of a split, from one sweep to the next


@dataclass(frozen=True)
class Candidate:
    snapshot: Snapshot
    price: float
    """What a split had to earn."""
    size: Size
    error: float
    """The mean on the validation rows."""
    demerit: float
    """What the choice goes by."""
    budget: Budget
    """With the options of the code that it was sized as."""

    @classmethod
    def judged(
        cls, snapshot: Snapshot, price: float, model: Model, size: Size, validation: Problem, budget: Budget
    ) -> "Candidate":
        """Counting the mistakes in a few rows is mostly luck, so there the probabilities count too."""
        error, doubt = validation.mean_errors(model)
        return cls(snapshot, price, size, error, error + doubt * min(1, _FEW_ROWS / len(validation)), budget)


def follow(
    recipe: Recipe, fit: Problem, validation: Problem, found: Survey, meter: Meter, seed: int
) -> list[Candidate]:
    """Return the recipe's models that fit the budget."""
    budget, path = meter.budget, []
    steps = _boosted if recipe.kind == "boosted trees" else _pruned
    for optimizer, price, model, size in steps(recipe, fit, found, meter, seed):
        if size.load(budget) > 1:
            break
        path.append(Candidate.judged(optimizer.snapshot, price, model, size, validation, budget))
        best = min(path, key=lambda candidate: candidate.demerit)
        if optimizer.snapshot.is_boosted and optimizer.splits > 4 * best.snapshot.splits + 20 * len(
            model.base
        ):
            break
    return path


def squeeze(optimizer: Optimizer, meter: Meter, exactly: bool = False) -> tuple[Model, Size, float | None]:
    """Shed splits until the model fits, if it can. Also return what the last was worth, if any went."""
    worth = None
    while True:
        size = meter.estimate(model := optimizer.model())
        if exactly and size.load(meter.budget) <= 1:
            size = meter.measure(model)
        if (load := size.load(meter.budget)) <= 1 or optimizer.splits <= 1:
            return model, size, worth
        can_fell = optimizer.snapshot.is_boosted and optimizer.trees > len(model.base)
        if can_fell and size.time_load(meter.budget) == load:
            optimizer.fell(max(len(model.base), math.floor(optimizer.trees / min(load, 3))))
            continue
        # Some bytes do not go with the splits, so this nears the limit from above.
        worth = optimizer.shed(max(1, math.floor(optimizer.splits / min(1.003 * load, 3))))


def _boosted(
    recipe: Recipe, fit: Problem, found: Survey, meter: Meter, seed: int
) -> Iterator[tuple[Optimizer, float, Model, Size]]:
    """Lower the price of a split until the budget is full, and then trade weak splits for better ones."""
    snapshot = start(recipe, fit, found, 0, seed)
    optimizer, price = Optimizer(snapshot, fit, seed), len(fit) / 30 / math.sqrt(len(snapshot.base))
    most, full_sweeps, last = _most_splits(fit), 0, 0
    for sweeps_left in reversed(range(_MOST_SWEEPS)):
        optimizer.sweep(price, 1.1 * most)
        grown = optimizer.splits
        is_last = not sweeps_left or price < (0.02 if fit.class_count else 1e-9 * len(fit))
        # Sizing a model takes longer than a sweep of a small table, so one much like the last is passed over.
        if grown > min(1.3 * last, most) or is_last:
            optimizer.shed(most)
            model, size, _ = squeeze(optimizer, meter)
            yield optimizer, price, model, size
            last, full_sweeps = optimizer.splits, full_sweeps + (optimizer.splits < grown)
            if late := size.time_load(meter.budget):
                optimizer.most_trees = max(
                    len(model.base), math.floor(_SHARE_OF_TIME * optimizer.trees / late)
                )
            most = min(_most_splits(fit), math.ceil(last / max(size.loads(meter.budget)["flash"], 0.01)))
            most = most if optimizer.splits < grown else min(_most_splits(fit), max(2 * most, 10))
        if is_last or full_sweeps == _SWEEPS_WHEN_FULL:
            return
        if optimizer.splits == grown:
            price *= math.sqrt(_SHRINK) if full_sweeps else _SHRINK if grown else _SHRINK**3
        elif optimizer.splits < 0.85 * grown:
            price /= math.sqrt(_SHRINK)


def _most_splits(fit: Problem) -> int:
    return min(_MOST_SPLITS, 30 + len(fit) // 2)


def _pruned(
    recipe: Recipe, fit: Problem, found: Survey, meter: Meter, seed: int
) -> Iterator[tuple[Optimizer, float, Model, Size]]:
    """Grow too much, prune to the budget, and go on pruning, since a smaller model may do better."""
    budget = meter.budget
    splits = min(_most_splits(fit), round(1.5 * budget.flash / _BYTES_A_SPLIT[budget.options.optimize]))
    optimizer = Optimizer(start(recipe, fit, found, splits, seed), fit, seed)
    while budget.cycles and recipe.deepest > 1:
        # Time goes with depth, which shedding the weakest splits would be slow to lower.
        if (load := meter.measure(model := optimizer.model()).loads(budget)["cycles"]) <= 1:
            break
        depth = max(max(tree.depths) for tree in model.trees)
        recipe = replace(recipe, deepest=max(1, min(depth - 1, math.ceil(depth / load))))
        optimizer = Optimizer(start(recipe, fit, found, splits, seed), fit, seed)

    least_price = 0.2 if fit.class_count else 1e-7 * len(fit)
    price, most = max(least_price, 0.6 * (squeeze(optimizer, meter)[2] or 0)), optimizer.splits
    for _ in range(_SWEEPS_TO_SETTLE):
        optimizer.sweep(price)
        if optimizer.splits > 1.5 * most:
            price /= _SHRINK
        elif optimizer.splits <= most:
            price = max(least_price, _SHRINK * price)
        optimizer.shed(round(1.1 * most))
    while True:
        model, size, _ = squeeze(optimizer, meter)
        yield optimizer, price, model, size
        if optimizer.splits <= recipe.trees:
            return
        most = math.floor(0.6 * optimizer.splits)
        price = max(price, 0.6 * optimizer.shed(most))
        optimizer.sweep(price)
        optimizer.shed(most)
