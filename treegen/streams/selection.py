"""Choosing measures one at a time, by what each adds on held-out groups against what it costs.

The judge is a linear discriminant. Adding a measure changes it by a known amount, so every candidate is
tried at each step without fitting anything again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.model.stream import Codes
from treegen.streams.recordings import Indexes
from treegen.train import RowStructure
from treegen.train.holdout import Partition

Floats: TypeAlias = NDArray[np.floating[Any]]
Prices: TypeAlias = Callable[[Sequence[int]], Floats]
"""Given the measures chosen, says what each other one would add, in nats for a window. It may be infinite."""

MOST_MEASURES = 24
_MOST_CANDIDATES = 1000
_JUDGED_WINDOWS, _FITTED_WINDOWS = 1600, 2500
_RIDGE = 0.02  # of a measure's variance within a class
_GROUP_RIDGE = 0.5  # of its variance between groups, since a new group will differ again
_TEMPERING = 0.6  # a discriminant is too sure of itself
_LEAST_CHANCE = 0.03  # so that a few hopeless windows do not steer the choice


@dataclass(frozen=True)
class Classes:
    """What a discriminant knows of some windows."""

    means: Floats
    residuals: Floats
    ridge: Floats
    log_priors: Floats

    @classmethod
    def of(cls, values: Floats, labels: Indexes, groups: Indexes, count: int, balanced: bool) -> "Classes":
        sizes = np.bincount(labels, minlength=count)
        means = _means(values, labels, count)
        means[sizes == 0] = values.mean(axis=0)
        residuals = values - means[labels]
        cells = np.unique(groups * count + labels, return_inverse=True)[1]
        # A group of a few windows says little of how groups differ.
        shares = (np.bincount(cells) - 1) / len(cells)
        between = shares @ _means(residuals, cells, len(shares)) ** 2
        ridge = (
            _RIDGE * (residuals**2).mean(axis=0) + _GROUP_RIDGE * between + 1e-3 * values.var(axis=0) + 1e-2
        )
        log_priors = np.log(np.where(sizes, 1 if balanced else sizes / sizes.mean(), 1e-3))
        return cls(means, residuals, ridge.astype(values.dtype), log_priors)

    def discriminant(self) -> tuple[Floats, Floats]:
        """Return the weights, by class and measure, and the biases of the classes' log-odds."""
        covariance = self.residuals.T @ self.residuals / len(self.residuals) + np.diag(self.ridge)
        weights = np.linalg.solve(covariance, self.means.T).T
        return weights, self.log_priors - (weights * self.means).sum(axis=1) / 2


class _Trial:
    """One fold. Every candidate is kept net of what the chosen measures already say of it."""

    def __init__(self, classes: Classes, values: Floats, labels: Indexes, weights: Floats) -> None:
        self._residuals = classes.residuals[:: 1 + len(classes.residuals) // _FITTED_WINDOWS]
        self._variances = (self._residuals**2).mean(axis=0) + classes.ridge
        self._means, self._values, self._labels, self._weights = classes.means, values, labels, weights
        self._scores = np.repeat(classes.log_priors[:, None], len(values), axis=1).astype(np.float32)
        self._factors: list[Floats] = []

    def losses(self) -> Floats:
        """Return the held-out loss with each candidate added."""
        scores = self._values - self._means[:, None] / 2
        scores *= (_TEMPERING * self._means / self._variances)[:, None]
        scores += _TEMPERING * self._scores[:, :, None]
        scores -= scores.max(axis=0)
        powers = np.exp(scores, out=scores)
        chances = powers[self._labels, np.arange(len(self._labels))] / powers.sum(axis=0)
        return np.asarray(self._weights @ -np.log((chances + _LEAST_CHANCE) / (1 + _LEAST_CHANCE)))

    def add(self, chosen: int) -> None:
        means, values, variance = self._means[:, chosen], self._values[:, chosen], self._variances[chosen]
        self._scores += (means / variance)[:, None] * (values - means[:, None] / 2)
        shared = self._residuals[:, chosen] @ self._residuals / len(self._residuals)
        shared -= sum(factor * factor[chosen] for factor in self._factors)
        self._factors.append(shared / np.sqrt(variance))
        self._variances = np.maximum(self._variances - shared**2 / variance, 1e-3)
        self._means = self._means - np.outer(means, shared / variance)
        self._values = self._values - np.outer(values, shared / variance)

    @property
    def accuracy(self) -> float:
        return float(self._weights @ (self._scores.argmax(axis=0) == self._labels))


def choose_measures(
    codes: Codes, labels: Indexes, structure: RowStructure, prices: Prices, balanced: bool, seed: int
) -> tuple[list[int], float]:
    """Return the columns that earn their price, best first, and the held-out accuracy that they reached."""
    values, count = codes.astype(np.float32) - codes.mean(axis=0, dtype=np.float32), int(labels.max()) + 1
    groups = np.arange(len(labels)) if structure.groups is None else structure.groups
    separation = np.bincount(labels) @ _means(values, labels, count) ** 2 / (values.var(axis=0) + 1e-9)
    pool = np.sort(np.argsort(-separation, kind="stable")[:_MOST_CANDIDATES])
    values, everything = values[:, pool], np.arange(len(labels))

    folds = structure.split("folds", seed=seed).folds if len(np.unique(groups)) > 1 else ()
    weights = 1 / np.bincount(labels)[labels] if balanced else np.ones(len(labels))
    judged = np.random.default_rng(seed).random(len(labels)) < _JUDGED_WINDOWS * weights / weights.sum()
    weights = np.maximum(weights / weights.sum(), 1 / _JUDGED_WINDOWS)
    weights = (weights / weights[judged].sum()).astype(np.float32)
    trials = []
    for fold in folds or [Partition(everything, everything)]:
        classes = Classes.of(values[fold.fit], labels[fold.fit], groups[fold.fit], count, balanced)
        rows = fold.test[judged[fold.test]]
        trials.append(_Trial(classes, values[rows], labels[rows], weights[rows]))

    chosen: list[int] = []
    loss = np.inf
    while len(chosen) < min(MOST_MEASURES, len(pool)):
        losses = np.sum([trial.losses() for trial in trials], axis=0)
        totals = losses + prices(pool[chosen].tolist())[pool]
        totals[chosen] = np.inf
        best = int(totals.round(5).argmin())
        if chosen and totals[best] >= loss:
            break
        chosen.append(best)
        loss = losses[best]
        for trial in trials:
            trial.add(best)
    return pool[chosen].tolist(), sum(trial.accuracy for trial in trials)


def _means(values: Floats, owners: Indexes, count: int) -> Floats:
    from scipy.sparse import csr_array

    shares = (1 / np.bincount(owners)[owners]).astype(values.dtype)
    return np.asarray(csr_array((shares, (owners, np.arange(len(owners)))), (count, len(owners))) @ values)
