"""Splits on columns with few values, such as flags and levels. A plain table of counts is quickest there."""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.train.id3.level import Level, Offers
from treegen.train.id3.samples import Samples, batches
from treegen.train.id3.scan import TIE, information, n_log_n
from treegen.train.runs import Floats, Indexes

_MOST_CELLS = 128  # values times classes
_FIRST_LOOK = 1024  # rows, which are enough to rule most columns out

_Counts: TypeAlias = NDArray[Any]
"""Rows by class, value, column and node. With the long axes last, NumPy's inner loops are long."""


class FewValues:
    """Serves numeric columns with thresholds, or else categorical ones with a branch for each value."""

    def __init__(self, samples: Samples, candidates: Indexes) -> None:
        self._samples = samples
        found = {feature: few for feature in candidates if (few := _few_values(samples, feature)) is not None}
        self.features = np.array(list(found), dtype=np.intp)
        """The candidates that are served here."""
        self._sizes = np.array([len(few) for few in found.values()], dtype=np.intp)
        self._values = np.zeros((len(found), self._sizes.max(initial=2)))
        self._cells = np.empty((len(found), len(samples.classes)), dtype=np.uint8)
        for line, (feature, few) in enumerate(found.items()):
            self._values[line, : len(few)] = few
            ranks = sum((samples.values[feature] > value).view(np.uint8) for value in few)
            self._cells[line] = samples.classes * self._values.shape[1] + ranks

    def offer(self, level: Level, least: float, offers: Offers) -> None:
        """Enter each column's best split of each node."""
        if not len(self.features):
            return
        shape = (len(level.nodes), self._samples.class_count, self._values.shape[1])
        starts = level.nodes.spread(np.arange(shape[0]) * shape[1] * shape[2])
        repeats, size = self._samples.repeats_of(level.rows), int(np.prod(shape))
        before = information(self._samples.weigh(level.counts))
        divide = self._by_value if self._samples.is_category[self.features[0]] else self._by_threshold
        for lines in batches(len(self.features), size):
            tables = [
                np.bincount(starts + cells.take(level.rows), repeats, size) for cells in self._cells[lines]
            ]
            counts = np.ascontiguousarray(np.reshape(tables, (-1, *shape)).transpose(2, 3, 0, 1))
            found = np.zeros(counts.shape[2:], dtype=offers.dtype)
            found["gain"] = before - divide(counts, lines, least, found)
            offers[self.features[lines]] = found

    def _by_value(self, counts: _Counts, lines: slice, least: float, found: Offers) -> Floats:
        """Fill in offers but for their gain, and return the bits that they leave, or infinity."""
        sizes, weights = counts.sum(axis=0), self._weighed(counts)
        allowed = (np.count_nonzero(sizes, axis=0) > 1) & ((sizes == 0) | (sizes >= least - TIE)).all(axis=0)
        found["split_information"] = self._information(weights.sum(axis=0))
        return np.where(allowed, self._information(weights).sum(axis=0), np.inf)

    def _by_threshold(self, counts: _Counts, lines: slice, least: float, found: Offers) -> Floats:
        """Do as `_by_value` does."""
        values_left = _running((counts.sum(axis=0) > 0).astype(np.uint8))
        left = _running(counts.swapaxes(0, 1)).swapaxes(0, 1)
        sides = np.stack([left[:, :-1], left[:, -1:] - left[:, :-1]], axis=1)
        allowed = (values_left[:-1] > 0) & (values_left[:-1] < values_left[-1])
        if least:
            allowed &= sides.sum(axis=0).min(axis=0) >= least - TIE
        weights = self._weighed(sides)
        remaining = np.where(allowed, self._information(weights).sum(axis=0), np.inf)

        low = np.argmax(remaining <= remaining.min(axis=0) + TIE, axis=0)
        line, node = np.indices(low.shape, sparse=True)
        high = np.argmax(values_left > values_left[low, line, node], axis=0)
        found["split_information"] = self._information(weights.sum(axis=0)[:, low, line, node])
        found["cost"] = np.log2(np.maximum(values_left[-1] - 1.0, 1))
        found["low"], found["high"] = self._values[lines][line, low], self._values[lines][line, high]
        found["margin"] = (high - low) / np.maximum(self._sizes[lines, None] - 1, 1)
        return np.asarray(remaining[low, line, node])

    def _weighed(self, counts: _Counts) -> _Counts:
        return self._samples.weigh(counts.T).T

    def _information(self, counts: _Counts) -> Floats:
        """Do as `information` does, along the first axis. Whole counts are looked up, to save logarithms."""
        if counts.dtype.kind == "f":
            return information(counts.T).T
        return np.asarray(self._n_log_n.take(counts.sum(axis=0)) - self._n_log_n.take(counts).sum(axis=0))

    @cached_property
    def _n_log_n(self) -> Floats:
        return n_log_n(np.arange(len(self._samples.classes) + 1.0))


def _few_values(samples: Samples, feature: int) -> NDArray[Any] | None:
    """Return a column's distinct values in order, unless they are many or some are missing."""
    most = _MOST_CELLS // samples.class_count
    if samples.is_category[feature]:
        codes = np.arange(
            samples.values[feature].min(), samples.code_counts[feature], dtype=samples.values.dtype
        )
        return codes if max(2, len(codes)) <= most else None
    for values in (samples.values[feature, :_FIRST_LOOK], samples.values[feature]):
        distinct = np.unique(values)
        if max(2, len(distinct)) > most or np.isnan(distinct[-1]):
            return None
    return distinct


def _running(counts: _Counts) -> _Counts:
    """Sum along the first axis in place, which for a short axis is far quicker than `np.cumsum`."""
    for place in range(1, len(counts)):
        counts[place] += counts[place - 1]
    return counts
