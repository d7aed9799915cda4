"""Finding rows that are copies of each other, exact or nearly so. A model that has seen one knows the rest.

Not all equal rows are copies. A table of a few switches has only so many rows to give, and the field will
give the same ones again.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype
from scipy.sparse import coo_array, csgraph
from scipy.spatial import KDTree, distance

from treegen.train.runs import Floats, Indexes, Mask

Values: TypeAlias = NDArray[np.float32]
"""One line a column."""

_FEW_VALUES = 32
_DIMENSIONS = 12  # a projection to so many keeps near copies near, and a k-d tree quick
_RADII = 2.0 ** np.arange(-20, 1, 0.25)  # in spreads of a column; four steps double the radius
_MOST_DISTANCES = 20_000_000
_MOST_COMPARED = 16  # columns
_FEWEST_SOURCES = 12
_MANY_SOURCES = 100
_STALL = 0.74  # of the dimension at both smaller and larger radii


class Matrix(NamedTuple):
    """A table as numbers."""

    values: Values
    is_number: Mask
    """False for a column that holds the codes of categories."""

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Matrix":
        is_number = np.array([is_numeric_dtype(dtype) for dtype in frame.dtypes])
        values = np.empty(frame.shape[::-1], dtype=np.float32)
        for line, (_, column), numeric in zip(values, frame.items(), is_number, strict=True):
            with np.errstate(over="ignore"):
                line[:] = column.to_numpy(np.float64, na_value=np.nan) if numeric else pd.factorize(column)[0]
        values[~np.isfinite(values)] = np.nan
        return cls(values, is_number)

    @property
    def is_measured(self) -> Mask:
        return np.asarray(self.is_number & [len(pd.unique(line)) > _FEW_VALUES for line in self.values])

    def take(self, rows: Indexes) -> "Matrix":
        return Matrix(self.values.take(rows, axis=1), self.is_number)


def exact_copies(matrix: Matrix, classes: Indexes) -> Indexes:
    """Give each row the position of the first row that it is a copy of, which may be its own."""
    patterns, own = _patterns(matrix.values), np.arange(len(classes))
    counts = np.bincount(patterns)
    if len(counts) == len(own) or (len(counts) <= _FEW_VALUES and not (matrix.values % 1 > 0).any()):
        return own
    is_copy = counts[patterns] > 1
    if np.gcd.reduce(counts) == 1 or len(counts) <= _FEW_VALUES:  # else the whole table was repeated
        if _repeat_by_chance(matrix, patterns):
            return own
        for label in np.unique(classes[is_copy]):
            rows = np.flatnonzero(classes == label)
            is_copy[rows] &= not _repeat_by_chance(matrix.take(rows), patterns[rows])
    return _firsts(patterns, is_copy & ~_common_states(patterns, classes))


def near_copies(matrix: Matrix, classes: Indexes) -> Indexes:
    """Do as `exact_copies` does for rows that share most of their readings, or that jitter has moved."""
    if not len(measured := matrix.values[matrix.is_measured]):
        return np.arange(len(classes))
    # Rows with the very same readings would hide the clusters that they lie in.
    _, firsts, patterns = np.unique(_patterns(measured), return_index=True, return_inverse=True)
    pairs = _sharing_readings(measured, classes)
    if (clustered := firsts[_clustered(points(measured[:, firsts]), classes[firsts])]).size:
        pairs = np.hstack([pairs, clustered, [np.arange(len(classes)), firsts[patterns]]])
    links = coo_array((np.ones(pairs.shape[1]), tuple(pairs)), (len(classes),) * 2)
    clusters = csgraph.connected_components(links, directed=False)[1]
    return _firsts(clusters, ~_common_states(clusters, classes))


def _sharing_readings(values: Values, classes: Indexes) -> Indexes:
    """Pair rows that are equal in most of the cells that both fill. The rarer a value, the more it counts."""
    codes = np.array([pd.factorize(line)[0] for line in values[:_MOST_COMPARED]])
    rarity = np.log([len(line) / np.bincount(line + 1)[line + 1] for line in codes], dtype=np.float32)
    rarity *= rarity > np.log(_FEW_VALUES)  # common values agree by nature, and in several columns at once
    found = []
    for line, other in zip(codes, np.roll(codes, 1, axis=0), strict=True):
        order = np.argsort(line * (codes.shape[1] + 1) + other)
        pairs = np.array([order[:-1], order[1:]])[:, (np.diff(line[order]) == 0) & (line[order[1:]] >= 0)]
        own, theirs = codes[:, pairs[0]], codes[:, pairs[1]]
        filled = rarity[:, pairs[0]] * ((own >= 0) & (theirs >= 0))
        equal = (filled * (own == theirs)).sum(axis=0)
        found.append(pairs[:, equal > np.maximum(np.log(10 * len(line)), 0.6 * filled.sum(axis=0))])
    # Columns that depend on each other make such pairs in any table, but not of most of a class.
    is_paired = np.bincount((pairs := np.hstack(found)).ravel(), minlength=len(classes)) > 0
    return pairs[:, (2 * np.bincount(classes, is_paired) > np.bincount(classes))[classes[pairs[0]]]]


def _clustered(places: Floats, classes: Indexes) -> Indexes:
    """Pair each row with others of its cluster, if there are many clusters with thin space round each."""
    places = np.column_stack([places, 4 * _RADII[-1] * classes])  # other classes would fill that space
    radius, is_empty = _gap(places, fewest=max(_FEWEST_SOURCES, 3 * len(np.unique(classes))))
    if not radius:
        return np.empty((2, 0), dtype=np.intp)
    distances, near = KDTree(places).query(places, k=8, distance_upper_bound=radius)
    if not is_empty:  # clusters that touch would be chained, so a row follows only its densest neighbour
        spread = np.append(np.minimum(distances, radius).sum(axis=1), np.inf)
        near = np.take_along_axis(near, spread[near].argmin(axis=1, keepdims=True), axis=1)
    starts, ranks = np.nonzero(near < len(places))
    return np.array([starts, near[starts, ranks]])


def seen_before(test: pd.DataFrame, training: pd.DataFrame, copies: Indexes) -> Mask:
    """Mark the test rows that are training rows, or near copies of them, unless chance explains it.

    `copies` numbers the training rows, as `exact_copies` does.
    """
    matrix, count = Matrix.of(pd.concat([training, test], ignore_index=True)), len(training)
    patterns, one_class = _patterns(matrix.values), np.zeros(count + len(test), dtype=np.intp)
    seen = np.isin(patterns[count:], patterns[:count])

    # A new row repeats a training row as often as those repeat each other by chance.
    chance = np.mean(np.bincount(patterns[:count])[patterns[:count]] > np.bincount(copies)[copies])
    is_same_table = np.array_equal(np.sort(patterns[count:]), np.sort(patterns[:count]))
    if not is_same_table and seen.mean() <= chance + 3 * np.sqrt(chance * (1 - chance) / len(test)):
        seen[:] = False

    sources = near_copies(matrix, one_class)
    return seen | (sources[count:] < count) if are_many(sources) else seen


def are_many(copies: Indexes) -> bool:
    """Tell whether sets of copies outnumber a machine's steady states, which the field will repeat."""
    return bool(np.count_nonzero(np.bincount(copies) > 1) >= _MANY_SOURCES)


def _patterns(values: Values) -> Indexes:
    """Number the distinct rows."""
    return pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(values.T + 0, copy=False), index=False))[0]


def _firsts(sets: Indexes, joined: Mask) -> Indexes:
    """Give each joined row the position of the first such row of its set, and any other its own."""
    firsts = np.arange(len(sets))
    _, places, owners = np.unique(sets[joined], return_index=True, return_inverse=True)
    firsts[joined] = firsts[joined][places[owners]]
    return firsts


def _repeat_by_chance(matrix: Matrix, patterns: Indexes) -> bool:
    """Tell whether rows would repeat about as much if each column were drawn on its own."""
    if matrix.is_measured.any():
        return False  # keeping such rows together costs nothing, as a tree answers between its readings too
    drawn = _patterns(np.random.default_rng(0).permuted(matrix.values, axis=1)).max() + 1
    distinct, rows = len(np.unique(patterns)), len(patterns)
    return bool(distinct >= 0.75 * drawn and rows - drawn >= 0.5 * (rows - distinct))


def _common_states(sets: Indexes, classes: Indexes) -> Mask:
    """Mark the rows of any set that is much of its class, such as a machine at rest. It will be met again."""
    owners = pd.factorize(sets * (classes.max() + 1) + classes)[0]
    sizes, class_sizes = np.bincount(owners)[owners], np.bincount(classes)[classes]
    set_counts = np.bincount(classes, 1 / sizes)[classes]
    return np.asarray((sizes > class_sizes * np.maximum(0.1, 5 / set_counts)) | (set_counts < 2.5))


def points(values: Values) -> Floats:
    """Return the rows, scaled so that each column's bulk spans 1.

    Each is moved at random within its columns' resolution, as the space between whole numbers is no gap.
    """
    random, places = np.random.default_rng(0), np.zeros(values.shape[::-1])
    for place, line in enumerate(values):
        known = np.sort(line[~np.isnan(line)][:: 1 + len(line) // 20_000]).astype(np.float64)
        if len(steps := np.diff(np.unique(known))):
            low, middle, high = np.quantile(known, [0.05, 0.5, 0.95])
            moved = np.nan_to_num(line - middle) + steps.min() * random.random(len(line))
            places[:, place] = moved / (high - low or np.ptp(known))
    if len(values) > _DIMENSIONS:
        places = places @ random.normal(size=(len(values), _DIMENSIONS)) / len(values) ** 0.5
    return np.asarray(places)


def _gap(points: Floats, fewest: int) -> tuple[float, bool]:
    """Return a radius that takes in a row's near copies and little else, or 0, and whether a void follows it.

    Among rows that were measured one by one, neighbours grow as a power of the radius: the data's dimension,
    which is at least 1. Where the copies end, that growth stalls before it picks up again.
    """
    probes = np.random.default_rng(0).permutation(points)[: np.clip(_MOST_DISTANCES // len(points), 30, 800)]
    within = np.empty((len(probes), len(_RADII)))
    for counts, probe in zip(within, probes, strict=True):
        distances = distance.cdist(probe[None], points)[0]
        counts[:] = np.searchsorted(np.sort(distances[distances < _RADII[-1]]), _RADII) - 1
    neighbours = within.mean(axis=0)
    growth = np.log2(np.maximum(neighbours, 1e-9))
    dimension = np.append(growth[4:] - growth[:-4], [np.inf] * 4)
    is_shared = (within > 0).sum(axis=0) >= max(20, 0.1 * len(probes))
    sources = len(points) / (neighbours + 1)
    if (is_empty := is_shared & (sources >= fewest) & (dimension < 0.25)).any():
        return float(_RADII[is_empty].max()), True
    # Many small sets cost little to keep together, so there a stall is enough.
    local = np.append(2 * (growth[2:] - growth[:-2]), [np.inf] * 2)
    sure = np.where(is_shared & np.isfinite(local), local, 0)
    earlier, later = np.maximum.accumulate(sure), np.maximum.accumulate(sure[::-1])[::-1]
    stalls = is_shared & ((within > 0).mean(axis=0) >= 0.5) & (sources >= max(fewest, _MANY_SOURCES))
    stalls &= local < _STALL * np.minimum(earlier, later)
    return float(1.5 * _RADII[np.where(stalls, local, np.inf).argmin()]) if stalls.any() else 0.0, False
