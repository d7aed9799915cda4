"""Grow a tree level by level: each NumPy call serves every node of one depth."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treegen.limits import require_within
from treegen.model import INTEGER_TYPES
from treegen.train.cut_points import cheap_limits, middle_limits
from treegen.train.id3.category_groups import CategorySplits
from treegen.train.id3.criterion import choose
from treegen.train.id3.few_values import FewValues
from treegen.train.id3.flat_tree import SPLIT, FlatTree
from treegen.train.id3.level import OFFER, Level, Offers
from treegen.train.id3.samples import Samples
from treegen.train.id3.scan import TIE, information
from treegen.train.id3.sorted_numbers import SortedNumbers
from treegen.train.runs import Floats, Indexes, Mask, Runs, narrow
from treegen.train.settings import Criterion, Progress

_PATIENCE = 6
"""How many splits in a row may gain less than they cost. One under them may repay all, as in XOR."""
_GROW_LESS = "Limit its depth, raise the rows in a leaf, or use fewer classes and categories."


@dataclass(frozen=True)
class Growth:
    """How to grow. The defaults are textbook ID3."""

    criterion: Criterion = "gain"
    max_depth: int | None = None
    min_samples_leaf: float = 0
    grouped: bool = False
    """Part a column's categories into two groups, instead of giving each a branch."""
    wary: bool = False
    """Charge splits for their choices, and send categories that have no rows to the largest child."""
    cheap_cuts: bool = False


def grow(samples: Samples, growth: Growth, progress: Progress | None = None) -> FlatTree:
    splitter, level = _Splitter(samples, growth), _root(samples)
    nodes = losses = np.zeros(1, dtype=np.intp)
    counts, node_count, disorder = [level.counts], 1, information(level.counts).sum()
    grown: list[tuple[Indexes, NDArray[np.void]]] = []

    while len(grown) != growth.max_depth:
        splits, ways = splitter.split(level, may_lose=losses < _PATIENCE)
        families = Runs(splits["arity"])
        splits["first_child"] = node_count + families.firsts
        grown.append((nodes, splits))

        # The rows of a node that stays a leaf go to a spare child, which is dropped.
        spare = len(families.owners)
        children = level.nodes.spread(np.where(families.sizes > 0, families.firsts, spare)) + ways
        first_child, node_count = node_count, node_count + spare
        require_within("nodes", node_count, "The tree", _GROW_LESS)
        _require_savable(node_count * samples.class_count)
        counts.append(samples.tally(level.rows, children, spare + 1)[:-1])
        goes_on = np.append(np.count_nonzero(counts[-1], axis=1) > 1, False).take(children)
        if not goes_on.any():
            break

        # A stable sort by the way taken keeps each child's rows together, and in order.
        last = families.sizes.max()
        keys = narrow(np.where(goes_on, ways, last), last)
        moves = np.argsort(keys, kind="stable")[: np.count_nonzero(goes_on)]
        splitter.sorted_numbers.descend(level, keys, len(moves))
        runs = Runs.of_equal(children.take(moves))
        opened = children[moves[runs.firsts]]
        level = Level(level.rows.take(moves), runs, counts[-1][opened], level.classes.take(moves))
        nodes = first_child + opened
        losses = np.where(splits["surplus"] < -TIE, losses + 1, 0)[families.owners[opened]]
        if progress:
            progress(max(0.0, float(1 - information(level.counts).sum() / disorder)))

    splits = np.zeros(node_count, dtype=SPLIT)
    for nodes, level_splits in grown:
        splits[nodes] = level_splits
    return FlatTree(samples, splits, np.concatenate(splitter.routes), np.concatenate(counts))


def root_offers(samples: Samples) -> Offers:
    """Return what textbook ID3 sees when it looks at all the rows."""
    return _Splitter(samples, Growth()).offers(_root(samples))


def _require_savable(numbers: int) -> None:
    """Stop before memory runs out on class counts or routes, each of which takes about two bytes to save."""
    require_within("bytes in a model file", 2 * numbers, "The tree", _GROW_LESS)


def _root(samples: Samples) -> Level:
    rows = np.arange(len(samples.classes))
    return Level(
        rows, Runs(np.array([len(rows)])), samples.tally(rows, np.zeros_like(rows), 1), samples.classes
    )


class _Splitter:
    def __init__(self, samples: Samples, growth: Growth) -> None:
        self._samples, self._growth = samples, growth
        self._is_whole = np.array([feature.type in INTEGER_TYPES for feature in samples.features])
        numbers, categories = np.flatnonzero(~samples.is_category), np.flatnonzero(samples.is_category)
        self._few = (
            FewValues(samples, numbers),
            FewValues(samples, categories[:0] if growth.grouped else categories),
        )
        self.sorted_numbers = SortedNumbers(samples, np.setdiff1d(numbers, self._few[0].features))
        self._categories = CategorySplits(
            samples, np.setdiff1d(categories, self._few[1].features), growth.grouped
        )
        self.routes = [np.zeros(0, dtype=np.intp)]
        """The routes of the categorical splits so far."""

    def offers(self, level: Level) -> Offers:
        offers = np.zeros((len(self._samples.features), len(level.nodes)), dtype=OFFER)
        offers["gain"] = -np.inf
        for columns in (*self._few, self.sorted_numbers, self._categories):
            columns.offer(level, self._growth.min_samples_leaf, offers)
        return offers

    def split(self, level: Level, may_lose: Mask) -> tuple[NDArray[np.void], Indexes]:
        """Return each node's split, and the child that each of the level's rows goes to."""
        growth, offers = self._growth, self.offers(level)
        weights = self._samples.weigh(level.counts).sum(axis=1)
        features = choose(offers, weights, growth.criterion, growth.wary)
        taken = offers[features, np.arange(len(features))]
        splits, ways = np.zeros(len(features), dtype=SPLIT), np.zeros(len(level.rows), dtype=np.intp)
        splits["feature"], splits["surplus"] = features, taken["gain"] - growth.wary * taken["cost"]
        wanted = (features >= 0) & (may_lose | (splits["surplus"] >= -TIE))
        wanted &= np.count_nonzero(level.counts, axis=1) > 1

        is_category = self._samples.is_category[features]
        for chosen, fill in (
            (wanted & is_category, self._switches),
            (wanted & ~is_category, self._thresholds),
        ):
            if chosen.any():
                part, filled = level.only(chosen), splits[chosen]
                values = self._samples.cells(part.nodes.spread(features[chosen]), part.rows)
                ways[level.nodes.spread(chosen)] = fill(part, values, taken[chosen], filled)
                splits[chosen] = filled
        return splits, ways

    def _switches(self, level: Level, codes: Floats, offers: Offers, splits: NDArray[np.void]) -> Indexes:
        growth, whole_codes = self._growth, codes.astype(np.intp)
        tables = Runs(self._samples.code_counts[splits["feature"]])
        earlier = sum(map(len, self.routes))
        _require_savable(earlier + int(tables.sizes.sum()))
        routes = self._categories.routes(level, whole_codes, tables, growth.min_samples_leaf, not growth.wary)
        splits["first_route"] = earlier + tables.firsts
        splits["arity"] = np.maximum.reduceat(routes, tables.firsts) + 1
        self.routes.append(routes)
        return np.asarray(routes.take(level.nodes.spread(tables.firsts) + whole_codes))

    def _thresholds(self, level: Level, values: Floats, offers: Offers, splits: NDArray[np.void]) -> Indexes:
        place = cheap_limits if self._growth.cheap_cuts else middle_limits
        splits["limit"] = place(offers["low"], offers["high"], self._is_whole[splits["feature"]])
        splits["arity"] = 2
        right, missing = values > level.nodes.spread(splits["limit"]), np.isnan(values)

        # Where training saw no missing value, the larger child is the likelier one.
        repeats = self._samples.repeats_of(level.rows)
        rows_right = level.nodes.sums(right * (1.0 if repeats is None else repeats))
        left_is_larger = 2 * rows_right <= level.counts.sum(axis=1) + TIE
        saw_missing = np.logical_or.reduceat(missing, level.nodes.firsts)
        splits["missing_left"] = np.where(saw_missing, offers["missing_left"], left_is_larger)
        return np.asarray(right | missing & ~level.nodes.spread(splits["missing_left"]), dtype=np.intp)
