"""The splits that a search may use. A short list of round limits takes few bits in a table.

A feature gives one or more columns, each an ordering of its values in bins. A cut is a bin, and sends
that bin and the column's earlier ones left. Bins are numbered through all the columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.budget.problem import Problem
from treegen.model import Rows, Split, Switch, Threshold, floats
from treegen.train.cut_points import cheap_limits
from treegen.train.runs import Floats, Indexes

_MOST_CUTS = 48  # in a column, before those that are asked for by name
_ORDERS = 3  # of a feature's categories: one for each of the commonest classes
_PLAIN_SPLIT = 14  # bits, roughly, for a numeric split and the leaf that it adds


@dataclass(frozen=True)
class NumberBins:
    feature: int
    limits: Floats
    missing_left: bool

    def __len__(self) -> int:
        return len(self.limits) + 1

    def bins(self, rows: Rows) -> Indexes:
        values = rows[:, self.feature]
        return np.where(np.isnan(values) & self.missing_left, 0, np.searchsorted(self.limits, values))

    def split(self, cut: int) -> Split:
        return Threshold(self.feature, float(self.limits[cut]), self.missing_left)

    @property
    def size(self) -> float:
        return 1.0


@dataclass(frozen=True)
class CategoryBins:
    feature: int
    places: Indexes
    """The bin of each code."""

    def __len__(self) -> int:
        return int(self.places.max()) + 1

    def bins(self, rows: Rows) -> Indexes:
        return self.places[rows[:, self.feature].astype(np.intp)]

    def split(self, cut: int) -> Split:
        return Switch(self.feature, tuple((self.places > cut).astype(int).tolist()))

    @property
    def size(self) -> float:
        return 1 + len(self.places) / _PLAIN_SPLIT  # a bit for each code


@dataclass(frozen=True)
class Bins:
    columns: Sequence[NumberBins | CategoryBins]

    @cached_property
    def owners(self) -> Indexes:
        """The column of each cut."""
        return np.repeat(np.arange(len(self.columns)), [len(column) for column in self.columns])

    @cached_property
    def starts(self) -> Indexes:
        """The first cut of each column."""
        return np.searchsorted(self.owners, np.arange(len(self.columns)))

    @cached_property
    def sizes(self) -> Floats:
        """What each cut takes, where a numeric one takes 1. A column's last bin parts nothing."""
        sizes = np.array([column.size for column in self.columns])[self.owners]
        sizes[self.starts - 1] = np.inf
        return sizes

    def bins(self, rows: Rows) -> NDArray[np.int16]:
        """Return each row's bin in each column."""
        bins = np.empty((len(rows), len(self.columns)), dtype=np.int16)
        for place, column in enumerate(self.columns):
            bins[:, place] = column.bins(rows) + self.starts[place]
        return bins

    def split(self, cut: int) -> Split:
        owner = int(self.owners[cut])
        return self.columns[owner].split(cut - int(self.starts[owner]))


def make_grid(
    problem: Problem, features: Sequence[int], detail: float, wanted: Sequence[tuple[int, float]] = ()
) -> Bins:
    """Give each number's bins about `detail` bits of entropy, and a cut near each (feature, value) wanted."""
    weights = problem.weights + problem.class_weights if problem.class_count else problem.weights
    columns: list[NumberBins | CategoryBins] = []
    for index in features:
        feature, values = problem.blank.features[index], problem.rows[:, index]
        if feature.is_category:
            columns += (CategoryBins(index, places) for places in _orders(problem, index))
            continue
        known, whole = ~np.isnan(values), feature.type != "float32"
        distinct, places = np.unique(values[known], return_inverse=True)
        if not len(distinct):
            continue
        limits = _lattice(distinct, np.bincount(places, weights[known]).astype(float), whole, detail)
        gaps = np.searchsorted(distinct, [value for own, value in wanted if own == index], side="right")
        gaps = np.setdiff1d(gaps, [0, len(distinct), *np.searchsorted(distinct, limits, side="right")])
        limits = np.union1d(limits, cheap_limits(distinct[gaps - 1], distinct[gaps], whole))
        if known.all():
            columns.append(NumberBins(index, limits, False))
        else:
            columns += NumberBins(index, np.append(limits, np.inf), False), NumberBins(index, limits, True)
    return Bins([column for column in columns if len(column) > 1] or [NumberBins(0, np.empty(0), False)])


def _lattice(distinct: Floats, weights: Floats, whole: bool, detail: float) -> Floats:
    """Return the limits that end in the most zero bits, and still part the values finely enough."""
    ranks = _ranks(distinct, whole)
    shares = np.cumsum(np.sqrt(weights)) / np.sqrt(weights).sum()  # a value that repeats counts for less
    enough = min(detail, 0.95 * _entropy(shares[:-1]))
    for shift in reversed(range(32)):
        cells = -(-ranks >> shift)
        lasts = np.flatnonzero(np.diff(cells))
        if _entropy(shares[lasts]) >= enough:
            break
    # Where values lie far apart, cut in the middle of the gap.
    finite = np.nan_to_num(distinct.astype(np.float32)).astype(np.float64)
    middles = _ranks((finite[lasts] + finite[lasts + 1]) / 2, whole)
    limits: NDArray[Any] = np.clip(middles >> shift, cells[lasts], cells[lasts + 1] - 1) << shift
    if not whole:
        limits = np.copysign(np.abs(limits).astype(np.int32).view(np.float32), limits)
    if len(limits) > (most := min(_MOST_CUTS, round(2 ** (detail + 1)))):
        spread = shares[lasts] + np.linspace(0, 0.25, len(lasts))  # thin tails keep a few cuts
        limits = np.unique(
            limits[np.searchsorted(spread, np.linspace(spread[0], spread[-1], most + 2)[1:-1])]
        )
    return limits.astype(np.float64)


def _ranks(values: Floats, whole: bool) -> NDArray[np.int64]:
    """Return the integers by which the chip compares these values."""
    return np.floor(values).astype(np.int64) if whole else floats.ranks(values)


def _entropy(shares_below: Floats) -> float:
    parts = np.diff(shares_below, prepend=0, append=1)
    return float(-np.sum(parts[parts > 0] * np.log2(parts[parts > 0])))


def _orders(problem: Problem, index: int) -> Iterator[Indexes]:
    """Put categories that behave alike side by side. Those never seen follow the commonest."""
    codes, count = problem.rows[:, index].astype(np.intp), problem.blank.features[index].code_count
    sizes = np.bincount(codes, minlength=count)
    outcomes = [problem.labels]
    if problem.class_count:
        commonest = np.argsort(-np.bincount(problem.labels), kind="stable")
        outcomes = [problem.labels == label for label in commonest[: min(_ORDERS, problem.class_count - 1)]]
    seen, found = np.flatnonzero(sizes), set()
    for outcome in outcomes:
        leanings = np.bincount(codes, outcome - outcome.mean(), count)[seen] / (sizes[seen] + 5)
        places = np.zeros(count, dtype=np.intp)
        places[seen[np.argsort(leanings, kind="stable")]] = (
            np.arange(len(seen)) * min(len(seen), _MOST_CUTS) // len(seen)
        )
        places[sizes == 0] = places[sizes.argmax()]
        if places.tobytes() not in found:
            found |= {places.tobytes(), (places.max() - places).tobytes()}
            yield places
