"""Choosing measures one at a time, by what each adds, as held-out groups bear out, against its cost.

The judge is a linear discriminant. Adding a measure changes it by a known amount, so every candidate is
tried at each step without fitting anything again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import softmax

from treegen.model.stream import Codes
from treegen.streams.recordings import Indexes
from treegen.train import RowStructure
from treegen.train.holdout import Partition

Floats: TypeAlias = NDArray[np.floating[Any]]
Prices: TypeAlias = Callable[[Sequence[int]], Floats]
"""Given the measures chosen, says what each other one would add, in nats for a window. It may be infinite."""

MOST_MEASURES = 20
_SWEEPS = 2
_CORE_MARKUP = 3  # later measures make up for most of what a cheaper core lacks
_RISK = 0.5  # nats, shared among the groups, for a measure that does nothing but tell them apart
_MOST_CANDIDATES = 1000
_JUDGED_WINDOWS, _FITTED_WINDOWS = 1600, 2500
_RIDGE = 0.02  # of a measure's variance within a class
_GROUP_RIDGE = 0.5  # of its variance between groups, since a new group will differ again
_TEMPERING = 0.6  # a discriminant is too sure of itself
_FEW_WINDOWS = 50  # so many windows earn half that trust, and so a wider margin is sought
_LEAST_CHANCE = 0.03  # so that a few hopeless windows do not steer the choice


@dataclass(frozen=True)
class Classes:
    """What a discriminant knows of some windows."""

    means: Floats
    residuals: Floats
    between: Floats
    """The part of each measure's variance within a class that lies between groups."""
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
        return cls(means, residuals, between, ridge.astype(values.dtype), log_priors)

    def discriminant(self) -> tuple[Floats, Floats]:
        """Return the weights, by class and measure, and the biases of the classes' log-odds."""
        covariance = self.residuals.T @ self.residuals / len(self.residuals) + np.diag(self.ridge)
        weights = np.linalg.solve(covariance, self.means.T).T
        return weights, self.log_priors - (weights * self.means).sum(axis=1) / 2


class _Trial:
    """Some windows to judge on, and a discriminant's knowledge of those that it is fitted to."""

    def __init__(self, classes: Classes, values: Floats, labels: Indexes, weights: Floats) -> None:
        self._classes, self._values, self._labels, self._weights = classes, values, labels, weights
        residuals = classes.residuals[:: 1 + len(classes.residuals) // _FITTED_WINDOWS]
        self._tempering = _TEMPERING * len(classes.residuals) / (len(classes.residuals) + _FEW_WINDOWS)
        self._covariance = residuals.T @ residuals / len(residuals) + np.diag(classes.ridge)

    def losses(self, chosen: Sequence[int]) -> Floats:
        """Return the loss with each candidate added, net of what the chosen ones say of it."""
        known, slopes = self._scores(chosen)
        means, values = (own - own[:, chosen] @ slopes for own in (self._classes.means, self._values))
        variances = self._covariance.diagonal() - (self._covariance[chosen] * slopes).sum(axis=0)
        scores = values - means[:, None] / 2
        scores *= (self._tempering * means / np.maximum(variances, 1e-3))[:, None]
        scores += self._tempering * known[:, :, None]
        scores -= scores.max(axis=0)
        powers = np.exp(np.maximum(scores, -20, out=scores), out=scores)
        chances = powers[self._labels, np.arange(len(self._labels))] / powers.sum(axis=0)
        return np.asarray(self._weights @ -np.log(chances + _LEAST_CHANCE))

    def loss(self, chosen: Sequence[int]) -> float:
        chances = softmax(self._tempering * self._scores(chosen)[0], axis=0)
        return float(
            self._weights @ -np.log(chances[self._labels, np.arange(len(self._labels))] + _LEAST_CHANCE)
        )

    def accuracy(self, chosen: Sequence[int]) -> float:
        return float(self._weights @ (self._scores(chosen)[0].argmax(axis=0) == self._labels))

    def _scores(self, chosen: Sequence[int]) -> tuple[Floats, Floats]:
        """Return the log-odds by class and window, and how each candidate follows the chosen ones."""
        inverse = np.linalg.inv(self._covariance[np.ix_(chosen, chosen)])
        means = self._classes.means[:, chosen]
        weights = means @ inverse
        biases = self._classes.log_priors - (weights * means).sum(axis=1) / 2
        scores = weights @ self._values[:, chosen].T + biases[:, None]
        return scores.astype(np.float32), inverse @ self._covariance[chosen]


def choose_measures(
    codes: Codes,
    labels: Indexes,
    structure: RowStructure,
    families: Sequence[Sequence[int]],
    prices: Prices,
    balanced: bool,
    seed: int,
) -> tuple[list[int], float]:
    """Return the columns that earn their price, and the held-out accuracy that they reached."""
    values, count = codes.astype(np.float32) - codes.mean(axis=0, dtype=np.float32), int(labels.max()) + 1
    groups = np.arange(len(labels)) if structure.groups is None else structure.groups
    separation = np.bincount(labels) @ _means(values, labels, count) ** 2 / (values.var(axis=0) + 1e-9)
    pool = np.sort(np.argsort(-separation, kind="stable")[:_MOST_CANDIDATES])
    values = np.pad(values[:, pool], [(0, 0), (0, 1)])  # the last candidate is to add nothing

    weights = 1 / np.bincount(labels)[labels] if balanced else np.ones(len(labels))
    judged = np.random.default_rng(seed).random(len(labels)) < _JUDGED_WINDOWS * weights / weights.sum()
    weights = np.maximum(weights / weights.sum(), 1 / _JUDGED_WINDOWS)
    weights = (weights / weights[judged].sum()).astype(np.float32)
    trials = []
    for fold in held_out_folds(structure, seed):
        classes = Classes.of(values[fold.fit], labels[fold.fit], groups[fold.fit], count, balanced)
        rows = fold.test[judged[fold.test]]
        trials.append(_Trial(classes, values[rows], labels[rows], weights[rows]))

    # Among few groups, a measure that tells which group it is may pass for one that tells the class.
    whole = Classes.of(values, labels, groups, count, balanced)
    telling = whole.between / ((whole.residuals**2).mean(axis=0) + 1e-9)
    risks = _RISK / len(np.unique(groups)) * np.maximum(telling - np.quantile(telling, 0.75), 0)

    fitted = _Trial(whole, values[judged], labels[judged], weights[judged])

    def extended(chosen: list[int]) -> list[int]:
        held_out, own = np.sum([trial.losses(chosen) for trial in trials], axis=0), fitted.losses(chosen)
        # Of so many candidates, some suit a few held-out groups by luck. So those can only take from a gain.
        losses = np.maximum(held_out - held_out[-1], own - own[-1])
        totals = losses + risks + np.append(prices(pool[chosen].tolist())[pool], 0 if chosen else np.inf)
        totals[chosen] = np.inf
        best = int(totals.round(5).argmin())
        return chosen if best == len(pool) else [*chosen, best]

    def price(chosen: list[int]) -> float:
        return sum(prices(pool[chosen[:place]].tolist())[pool[own]] for place, own in enumerate(chosen))

    # One measure on every channel is a choice among few, so it is seldom luck. It is the core, and stays.
    whole_families = [np.searchsorted(pool, own).tolist() for own in families if np.isin(own, pool).all()]
    core: list[int] = min(
        [[], *whole_families],
        key=lambda own: sum(trial.loss(own) for trial in trials) + _CORE_MARKUP * price(own),
    )
    for own in list(core):
        rest = [other for other in core if other != own]
        core = min(rest, core, key=lambda kept: fitted.loss(kept) + price(kept))

    chosen = core
    for _ in range(_SWEEPS):
        # An early choice was made for much gain, and a cheaper one may do as well beside the later ones.
        for own in chosen[len(core) :]:
            chosen = extended([other for other in chosen if other != own])
        while len(chosen) < MOST_MEASURES and (longer := extended(chosen)) != chosen:
            chosen = longer
    return pool[chosen].tolist(), sum(trial.accuracy(chosen) for trial in trials)


def held_out_folds(structure: RowStructure, seed: int) -> Sequence[Partition]:
    """A lone recording cannot be held out, so it is judged on itself."""
    if structure.groups is not None and len(np.unique(structure.groups)) > 1:
        return structure.split("folds", seed=seed).folds
    return [Partition(np.arange(len(structure.classes)), np.arange(len(structure.classes)))]


def _means(values: Floats, owners: Indexes, count: int) -> Floats:
    shares = (1 / np.bincount(owners)[owners]).astype(values.dtype)
    return np.asarray(csr_array((shares, (owners, np.arange(len(owners)))), (count, len(owners))) @ values)
