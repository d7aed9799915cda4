"""Splits on categorical columns: a branch for each value, or two groups of values that behave alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.train.id3.level import Level, Offers
from treegen.train.id3.samples import Samples, batches, flatten
from treegen.train.id3.scan import TIE, Scanner, information, n_log_n
from treegen.train.runs import Floats, Indexes, Runs, narrow

_POWER_ITERATIONS = 4


@dataclass(frozen=True)
class _Tally:
    """The class counts that are not zero, by line of codes, then node, then code."""

    classes: Indexes
    counts: Floats
    weights: Floats
    cells: Runs
    """Gathers the counts of one code."""
    codes: Indexes
    """The code of each cell."""
    splits: Runs
    """Gathers the cells of one line and node."""


@dataclass(frozen=True)
class _Division:
    gain: Floats
    split_information: Floats
    cost: Floats
    ways: Indexes
    """The child that each cell goes to."""


class CategorySplits:
    def __init__(self, samples: Samples, features: Indexes, grouped: bool) -> None:
        self._samples, self._grouped = samples, grouped
        self._features = features
        self._codes = narrow(samples.values[self._features], samples.code_counts.max())

    def offer(self, level: Level, least: float, offers: Offers) -> None:
        """Enter each column's best split of each node."""
        for lines in batches(len(self._features), len(level.rows)):
            features = self._features[lines]
            codes = self._codes[lines].take(level.rows, axis=1)
            tally = self._tally(codes, self._samples.code_counts[features].max(), level)
            division = self._divide(tally, level, least)
            offers["gain"][features] = division.gain.reshape(len(features), -1)
            offers["split_information"][features] = division.split_information.reshape(len(features), -1)
            offers["cost"][features] = division.cost.reshape(len(features), -1)

    def routes(self, level: Level, codes: Indexes, tables: Runs, least: float, fallback: bool) -> Indexes:
        """Fill each node's table of the child for each code, given its rows' codes in its chosen column.

        A code with no rows goes to the largest child or, with `fallback`, to a last child of its own.
        """
        tally = self._tally(codes[None], tables.sizes.max(), level)
        ways = self._divide(tally, level, least).ways
        arities = np.maximum.reduceat(ways, tally.splits.firsts) + 1
        children = Runs(arities)
        sizes = np.bincount(tally.splits.spread(children.firsts) + ways, tally.cells.sums(tally.counts))
        routes = tables.spread(arities if fallback else children.largest(sizes) - children.firsts)
        routes[tally.splits.spread(tables.firsts) + tally.codes] = ways
        return routes

    def _tally(self, codes: NDArray[Any], code_count: int, level: Level) -> _Tally:
        samples = self._samples
        class_bits = (samples.class_count - 1).bit_length()
        code_bits = int(code_count - 1).bit_length()
        line_size = len(level.nodes) << code_bits + class_bits
        keys = np.left_shift(codes, class_bits, dtype=np.intp)
        keys += level.nodes.spread(np.arange(len(level.nodes)) << code_bits + class_bits)
        keys += level.classes
        repeats = samples.repeats_of(level.rows, len(codes))
        keys, counts = _count(flatten(keys, line_size).ravel(), repeats, line_size * len(codes))

        classes = keys & (1 << class_bits) - 1
        weights = counts if samples.class_weights is None else counts * samples.class_weights[classes]
        cells = Runs.of_equal(keys >> class_bits)
        cell_keys = keys[cells.firsts] >> class_bits
        splits = Runs.of_equal(cell_keys >> code_bits)
        return _Tally(classes, counts, weights, cells, cell_keys & (1 << code_bits) - 1, splits)

    def _divide(self, tally: _Tally, level: Level, least: float) -> _Division:
        counts = self._samples.weigh(level.counts)
        if self._grouped:
            return _in_two(tally, counts, self._samples.class_weights, least)
        return _by_value(tally, counts, least)


def _count(keys: Indexes, repeats: Floats | None, key_count: int) -> tuple[Indexes, Floats]:
    """Return the distinct keys in order, and the rows of each."""
    if key_count > 16 * len(keys):  # a table of all keys would be mostly empty
        distinct, places = np.unique(keys, return_inverse=True)
        return distinct, np.bincount(places, repeats).astype(np.float64)
    counts = np.bincount(keys, repeats)
    distinct = np.flatnonzero(counts > 0)
    return distinct, counts[distinct].astype(np.float64)


def _by_value(tally: _Tally, node_weights: Floats, least: float) -> _Division:
    cells, splits = tally.cells, tally.splits
    lines = len(splits) // len(node_weights)
    cell_terms = splits.sums(n_log_n(cells.sums(tally.weights)))
    remaining = cell_terms - np.add.reduceat(n_log_n(tally.weights), cells.firsts[splits.firsts])
    allowed = splits.sizes > 1
    if least:
        allowed &= np.minimum.reduceat(cells.sums(tally.counts), splits.firsts) >= least - TIE
    gain = np.where(allowed, np.tile(information(node_weights), lines) - remaining, -np.inf)
    split_information = np.tile(n_log_n(node_weights.sum(axis=1)), lines) - cell_terms
    return _Division(gain, split_information, np.zeros(len(splits)), splits.places)


def _in_two(tally: _Tally, node_weights: Floats, class_weights: Floats | None, least: float) -> _Division:
    """Put each node's values in order of their mix of classes, and cut that order as if it were a number."""
    cells, splits = tally.cells, tally.splits
    order = np.lexsort((_mix(tally, node_weights).round(9), splits.owners))
    moved = Runs(cells.sizes[order])
    items = moved.spread(cells.firsts[order]) + moved.places
    classes = narrow(tally.classes[items], node_weights.shape[1])
    tied = np.ones(len(items), dtype=np.bool_)
    tied[moved.lasts] = False
    scanner = Scanner(Runs(splits.sums(cells.sizes)), classes, class_weights, least)
    cuts = scanner.best(classes[None], tally.counts[items][None], tied[None])

    goes_right = np.empty(len(cells), dtype=np.bool_)
    goes_right[order] = moved.lasts > splits.spread(cuts.last_left[0])
    ways = goes_right != splits.spread(goes_right[splits.firsts])  # the first value goes to the first child
    values = np.maximum(splits.sizes, 2)
    cost = values - 1 + np.log2(1 - 0.5 ** (values - 1))  # k values can be parted in 2^(k-1) - 1 ways
    return _Division(cuts.gain[0], cuts.split_information[0], cost, ways.astype(np.intp))


def _mix(tally: _Tally, node_weights: Floats) -> Floats:
    """Place each cell along the first principal component of the class fractions in its split.

    With two classes that is the fraction of one of them, and the best grouping is a cut through that order.
    """
    cells, splits = tally.cells, tally.splits
    class_count = node_weights.shape[1]
    sizes = cells.sums(tally.weights)
    owners = cells.spread(splits.owners)
    commonest = np.tile(node_weights.argmax(axis=1), len(splits) // len(node_weights))
    places: Floats = cells.sums(tally.weights * (tally.classes == commonest[owners])) / sizes
    if class_count == 2:
        return places
    places += 1e-3 * cells.sums(tally.weights * np.sqrt(tally.classes)) / sizes  # in case all are equal
    axes = owners * class_count + tally.classes
    for _ in range(_POWER_ITERATIONS):
        places -= splits.spread(splits.sums(places * sizes) / splits.sums(sizes))
        direction = np.bincount(axes, tally.weights * cells.spread(places))
        places = cells.sums(tally.weights * direction[axes]) / sizes
        places /= splits.spread(np.maximum.reduceat(np.abs(places), splits.firsts)) + TIE
    return places
