"""The information gain of every cut through sorted rows, at a cost that does not grow with the classes.

With f(n) = n log2 n, a set of n rows holds f(n) - sum(f(class count)) bits. Moving one row across a cut
changes only its own class's terms. So the changes are worked out class by class, put back in the order
of the rows, and added up.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.train.id3.samples import flatten, take_along
from treegen.train.runs import Floats, Indexes, Mask, Runs

TIE = 1e-7
"""Gains within this many bits, over all of a node's rows, differ only by rounding."""


def n_log_n(counts: Floats) -> Floats:
    return counts * np.log2(np.maximum(counts, 1e-300))


def information(counts: Floats) -> Floats:
    """Return the entropy, times the number of rows, of class counts along the last axis."""
    return np.asarray(n_log_n(counts.sum(axis=-1)) - n_log_n(counts).sum(axis=-1))


@dataclass(frozen=True)
class BestCuts:
    """The best cut of each line and run. Amounts of information are in bits, over all the run's rows."""

    gain: Floats
    """Minus infinity where no cut is allowed."""
    split_information: Floats
    last_left: Indexes
    """The place in the line of the last item before the cut."""


@dataclass(frozen=True)
class Scanner:
    """Finds the best cut in each run of lines that hold the same items, each line in its own order."""

    runs: Runs
    classes: NDArray[Any]
    """The items' classes, in the order of any one line."""
    class_weights: Floats | None
    least: float
    """The fewest rows that a cut may leave on a side."""

    def best(self, classes: NDArray[Any], repeats: Floats | None, tied: Mask | None) -> BestCuts:
        """Scan lines of items. No cut may follow an item that is `tied` with the next."""
        by_class = np.argsort(classes, axis=1, kind="stable")
        if repeats is None and self.class_weights is None:
            steps, split_information, barred = self._unweighted
        else:
            repeats = np.ones(classes.shape) if repeats is None else repeats
            weights = repeats if self.class_weights is None else repeats * self.class_weights[classes]
            steps, split_information, barred = self._terms(repeats, weights, take_along(weights, by_class))

        gains = np.empty(classes.shape)
        gains.ravel()[flatten(by_class, classes.shape[1])] = steps
        np.cumsum(gains, axis=1, out=gains)
        drift = gains[:, self.runs.lasts]  # a run's steps add up to zero, but for rounding
        gains += barred
        if tied is not None:
            gains -= tied * _BAR
        most = np.maximum.reduceat(gains, self.runs.firsts, axis=1)

        reached = np.flatnonzero(gains >= self.runs.spread(most - TIE))
        line_starts = classes.shape[1] * np.arange(len(classes))[:, None]
        places = reached[np.searchsorted(reached, line_starts + self.runs.firsts)] - line_starts
        shared = len(split_information) == 1
        at_cut = split_information[0, places] if shared else take_along(split_information, places)
        return BestCuts(np.where(most > -_BAR / 2, most - drift, -np.inf), at_cut, places)

    def _terms(self, repeats: Floats, weights: Floats, by_class: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the class terms' steps, the split information, and the same with small sides barred."""
        steps = -np.diff(_split_information(by_class, self._class_runs), prepend=0)
        split_information = _split_information(weights, self.runs)
        too_small = np.zeros(repeats.shape, dtype=np.bool_)
        if self.least:
            too_small = np.minimum(*self.runs.around(repeats)) < self.least - TIE
        too_small[:, self.runs.lasts] = True
        return steps, split_information, split_information - too_small * _BAR

    @cached_property
    def _unweighted(self) -> tuple[Floats, Floats, Floats]:
        """Where all rows weigh the same, the terms depend only on places, and serve for every line."""
        ones = np.ones((1, len(self.classes)))
        return self._terms(ones, ones, ones)

    @cached_property
    def _class_runs(self) -> Runs:
        order = np.argsort(self.classes, kind="stable")
        return Runs.of_equal(self.classes[order].astype(np.intp) * len(self.runs) + self.runs.owners[order])


_BAR = 1e200  # subtracting it rules a cut out, several times as fast as a masked assignment


def _split_information(weights: Floats, runs: Runs) -> Floats:
    """Return the bits needed to say, of each row in a run, on which side of each cut it lies."""
    left, right = runs.around(weights)
    whole = runs.spread(n_log_n(left[:, runs.lasts]))
    return np.asarray(whole - n_log_n(left) - n_log_n(right))
