"""What each column would gain as the next split: the table that textbooks work out by hand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treegen.model import INTEGER_TYPES, Feature, Rows
from treegen.train.cut_points import middle_limits
from treegen.train.id3.grower import root_offers
from treegen.train.id3.samples import Samples
from treegen.train.id3.scan import information
from treegen.train.runs import Floats, Indexes


@dataclass(frozen=True)
class ColumnGain:
    name: str
    gain: float
    """Bits of entropy for each row or, for regression, variance."""
    ratio: float | None = None
    """The gain over the entropy of the split itself."""
    cut: float | None = None
    """For a number, the best limit."""


def entropy_gains(
    features: Sequence[Feature], rows: Rows, classes: Indexes
) -> tuple[float, list[ColumnGain]]:
    """Return the rows' entropy and each column's gain, just as the grower sees them."""
    offers = root_offers(Samples.of(features, rows.T, classes, int(classes.max()) + 1))
    columns = []
    for feature, offer in zip(features, offers[:, 0], strict=True):
        if offer["gain"] == -np.inf:
            columns.append(ColumnGain(feature.name, 0.0))
            continue
        gain = max(0.0, float(offer["gain"]))
        ratio = gain / float(offer["split_information"])
        cut = _cut(feature, offer["low"], offer["high"])
        columns.append(ColumnGain(feature.name, gain / len(rows), ratio, cut))
    return float(information(np.bincount(classes).astype(np.float64))) / len(rows), columns


def variance_gains(features: Sequence[Feature], rows: Rows, values: Floats) -> tuple[float, list[ColumnGain]]:
    """Return the values' variance, and how much of it each column explains. Missing numbers count as high."""
    columns = []
    for feature, column in zip(features, rows.T, strict=True):
        distinct, groups, sizes = np.unique(column, return_inverse=True, return_counts=True)
        sums = np.bincount(groups, values - values.mean())
        if feature.is_category or len(distinct) == 1:
            columns.append(ColumnGain(feature.name, float((sums**2 / sizes).sum()) / len(rows)))
            continue
        left = np.cumsum(sizes)[:-1]
        explained = np.cumsum(sums)[:-1] ** 2 / (left * (len(rows) - left))
        best = explained.argmax()
        cut = _cut(feature, distinct[best], distinct[best + 1])
        columns.append(ColumnGain(feature.name, float(explained[best]), cut=cut))
    return float(values.var()), columns


def _cut(feature: Feature, low: float, high: float) -> float | None:
    return None if feature.is_category else float(middle_limits(low, high, feature.type in INTEGER_TYPES))
