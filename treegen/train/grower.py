"""Grow a tree level by level: each NumPy call serves every node of one depth."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.limits import require_within
from treegen.model import INTEGER_TYPES
from treegen.train.categories import Categories
from treegen.train.cuts import cheap_limits, middle_limits
from treegen.train.level import Level, Offers
from treegen.train.numbers import SortedNumbers
from treegen.train.samples import Floats, Indexes, Mask, Runs, Samples, narrow
from treegen.train.sapling import SPLIT, Sapling
from treegen.train.scan import TIE, information

Criterion: TypeAlias = Literal["gain", "gain_ratio"]
Progress: TypeAlias = Callable[[float], None]
"""Is told how much of the work is done, from 0 to 1."""


@dataclass(frozen=True)
class Growth:
    """How to grow. The defaults are textbook ID3."""

    criterion: Criterion = "gain"
    max_depth: int | None = None
    min_samples_leaf: float = 0
    grouped: bool = False
    """Part a column's categories into two groups, instead of giving each a branch."""
    wary: bool = False
    """Charge each split for the choices that it had, and send categories with no rows to the largest child."""
    cheap_cuts: bool = False


def grow(samples: Samples, growth: Growth, progress: Progress | None = None) -> Sapling:
    numbers, categories = SortedNumbers(samples), Categories(samples, growth.grouped)
    level, nodes = _root(samples), np.zeros(1, dtype=np.intp)
    counts, node_count, route_count = [level.counts], 1, 0
    grown: list[tuple[Indexes, NDArray[np.void], Indexes]] = []
    disorder = information(level.counts).sum()

    while len(nodes) and len(grown) != growth.max_depth:
        offers = _offers(level, numbers, categories, samples, growth)
        features = _choose(offers, growth)
        splits, routes = _splits(level, features, offers, categories, samples, growth)
        ways = Sapling(samples, splits, routes, level.counts).ways(level.nodes.owners, level.rows)

        # The rows of a node that stays a leaf go to a spare child, which is dropped.
        families = Runs(splits["arity"])
        parents, child_count = families.owners, len(families.owners)
        children = np.where(
            level.nodes.spread(features < 0), child_count, level.nodes.spread(families.firsts) + ways
        )
        child_counts = samples.tally(level.rows, children, child_count + 1)
        child_counts[-1] = 0
        splits["first_child"] = node_count + families.firsts
        splits["first_route"] += route_count
        grown.append((nodes, splits, routes))
        counts.append(child_counts[:-1])

        # A stable sort by the way taken keeps each child's rows together, and in order.
        is_open = np.count_nonzero(child_counts, axis=1) > 1
        ways = np.where(is_open[children], ways, splits["arity"].max())
        moves = np.argsort(narrow(ways, ways.max()), kind="stable")[: np.count_nonzero(is_open[children])]
        numbers.descend(level, ways, len(moves))
        if len(moves):
            runs = Runs.of_equal(children[moves])
            opened = children[moves[runs.firsts]]
            level, nodes = Level(level.rows[moves], runs, child_counts[opened]), node_count + opened
        else:
            nodes = moves
        node_count, route_count = node_count + len(parents), route_count + len(routes)
        require_within("nodes", node_count, "The tree", "Set a greatest depth or a smallest leaf.")
        if progress and len(nodes):
            progress(float(1 - information(level.counts).sum() / disorder))

    splits = np.zeros(node_count, dtype=SPLIT)
    for nodes, level_splits, _ in grown:
        splits[nodes] = level_splits
    return Sapling(samples, splits, np.concatenate([routes for *_, routes in grown]), np.concatenate(counts))


def root_offers(samples: Samples) -> Offers:
    """Return what textbook ID3 sees when it looks at all the rows."""
    return _offers(_root(samples), SortedNumbers(samples), Categories(samples, False), samples, Growth())


def _root(samples: Samples) -> Level:
    rows = np.arange(len(samples.classes))
    return Level(rows, Runs(np.array([len(rows)])), samples.tally(rows, np.zeros_like(rows), 1))


def _offers(
    level: Level, numbers: SortedNumbers, categories: Categories, samples: Samples, growth: Growth
) -> Offers:
    offers = Offers.none(len(samples.features), len(level.nodes))
    numbers.offer(level, np.full(len(level.nodes), growth.min_samples_leaf), offers)
    categories.offer(level, growth.min_samples_leaf, offers)
    offers.gain[:, np.count_nonzero(level.counts, axis=1) < 2] = -np.inf
    return offers


def _choose(offers: Offers, growth: Growth) -> Indexes:
    """Return the feature that each node splits on, or -1. Ties go to the first."""
    merit = offers.gain - offers.cost if growth.wary else offers.gain
    useful = merit >= -TIE
    tie: Floats | float = TIE
    if growth.criterion == "gain_ratio":
        # As in C4.5, only splits of at least average gain compete: a sliver has a high ratio and no use.
        average = np.where(useful, merit, 0).sum(axis=0) / np.maximum(useful.sum(axis=0), 1)
        useful &= merit >= average - TIE
        spread = np.maximum(offers.split_information, TIE)
        merit, tie = merit / spread, TIE / spread
    merit = np.where(useful, merit, -np.inf)
    best = useful & (merit >= merit.max(axis=0) - tie)
    return np.where(useful.any(axis=0), best.argmax(axis=0), -1)


def _splits(
    level: Level, features: Indexes, offers: Offers, categories: Categories, samples: Samples, growth: Growth
) -> tuple[NDArray[np.void], Indexes]:
    """Turn the chosen offers into splits, and their routes."""
    splits = np.zeros(len(features), dtype=SPLIT)
    is_switch: Mask = (features >= 0) & samples.is_category[features]
    is_threshold = (features >= 0) & ~is_switch
    # A leaf reads as a split whose codes all go to child 0.
    routes = np.zeros(max(feature.code_count for feature in samples.features), dtype=np.intp)
    splits["feature"] = np.maximum(features, 0)
    if is_switch.any():
        chosen = features[is_switch]
        tables = Runs(np.array([feature.code_count for feature in samples.features])[chosen])
        found = categories.routes(level.only(is_switch), chosen, growth.min_samples_leaf, not growth.wary)
        splits["first_route"][is_switch] = len(routes) + tables.firsts
        splits["arity"][is_switch] = np.maximum.reduceat(found, tables.firsts) + 1
        routes = np.concatenate([routes, found])
    if is_threshold.any():
        at = features[is_threshold], np.flatnonzero(is_threshold)
        low, high = offers.low[at], offers.high[at]
        whole = np.array([feature.type in INTEGER_TYPES for feature in samples.features])[at[0]]
        place = cheap_limits if growth.cheap_cuts else middle_limits
        limits = place(low, high, whole)

        part = level.only(is_threshold)
        values = samples.values[part.nodes.spread(at[0]), part.rows]
        repeats = np.ones(len(values)) if samples.repeats is None else samples.repeats[part.rows]
        left_is_larger = (
            part.nodes.sums(np.where(values <= part.nodes.spread(limits), repeats, -repeats)) >= 0
        )
        saw_missing = np.logical_or.reduceat(np.isnan(values), part.nodes.firsts)
        splits["missing_left"][is_threshold] = np.where(saw_missing, offers.missing_left[at], left_is_larger)
        splits["limit"][is_threshold], splits["arity"][is_threshold] = limits, 2
    return splits, routes
