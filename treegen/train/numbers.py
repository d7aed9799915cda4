"""Thresholds on numeric columns. Each column is sorted once, and stays sorted within each node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.train.level import Level, Offers
from treegen.train.samples import Floats, Indexes, Samples, batches, narrow, take_along
from treegen.train.scan import TIE, Scanner


class SortedNumbers:
    """One line of row numbers for each numeric column, with missing values last.

    A column that has missing values gets a second line, with them first. So both sides are tried for them.
    """

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        numeric = np.flatnonzero(~samples.is_category)
        gappy = numeric[np.isnan(samples.values).any(axis=1)[numeric]]
        self._features = np.concatenate([numeric, gappy])
        self._missing_first = np.arange(len(self._features)) >= len(numeric)
        shape = (len(self._features), len(samples.classes))
        self._orders = np.empty(shape, dtype=np.intp)
        self._ranks = np.empty(shape, dtype=np.min_scalar_type(shape[1]))
        self._has_ties = np.empty(shape[0], dtype=np.bool_)
        for line, feature in enumerate(self._features):
            self._sort(line, samples.values[feature])

    def _sort(self, line: int, values: NDArray[Any]) -> None:
        order = np.argsort(values)
        missing = int(np.isnan(values).sum())
        ordered = values[order]
        rises = (ordered[1:] != ordered[:-1]) & ~np.isnan(ordered[:-1])
        ranks = np.concatenate([[0], np.cumsum(rises)])
        if self._missing_first[line]:
            # The other line offers the cut that parts missing values from the rest.
            order, ranks = np.roll(order, missing), np.roll(ranks, missing)
            ranks[:missing] = 0
        self._orders[line], self._ranks[line, order], self._has_ties[line] = order, ranks, not rises.all()

    def offer(self, level: Level, least: Floats, offers: Offers) -> None:
        """Enter each column's best threshold for each node."""
        samples, row_count = self._samples, len(level.rows)
        scanner = Scanner(level.nodes, samples.classes[level.rows], samples.class_weights, least)
        for lines in batches(len(self._features), row_count):
            orders = self._orders[lines, :row_count]
            tied, choices = None, level.nodes.sizes - 1
            if self._has_ties[lines].any():
                ranks = take_along(self._ranks[lines], orders)
                tied = np.ones(orders.shape, dtype=np.bool_)
                np.equal(ranks[:, 1:], ranks[:, :-1], out=tied[:, :-1])
                tied[:, level.nodes.lasts] = True
                choices = level.nodes.sizes - np.add.reduceat(
                    tied, level.nodes.firsts, axis=1, dtype=np.int32
                )
            repeats = None if samples.repeats is None else samples.repeats.take(orders)
            cuts = scanner.best(samples.classes.take(orders), repeats, tied)

            line, node = np.nonzero(cuts.gain > -np.inf)
            place = cuts.last_left[line, node]
            before, after = orders[line, place], orders[line, place + 1]
            cost = np.log2(np.broadcast_to(choices, cuts.gain.shape)[line, node])
            gain, split_information = cuts.gain[line, node], cuts.split_information[line, node]
            line += lines.start
            for missing_first in np.unique(self._missing_first[lines]):
                feature = self._features[line]
                wins = (self._missing_first[line] == missing_first) & (
                    gain > offers.gain[feature, node] + TIE
                )
                at = feature[wins], node[wins]
                offers.gain[at], offers.split_information[at] = gain[wins], split_information[wins]
                offers.cost[at], offers.missing_left[at] = cost[wins], missing_first
                offers.low[at] = samples.values[at[0], before[wins]]
                offers.high[at] = samples.values[at[0], after[wins]]

    def descend(self, level: Level, ways: Indexes, kept: int) -> None:
        """Regroup each line by the way that each of the level's rows goes, and keep the first rows."""
        way_of_row = narrow(np.zeros(len(self._samples.classes)), ways.max())
        way_of_row[level.rows] = ways
        for lines in batches(len(self._features), len(level.rows)):
            orders = self._orders[lines]
            moves = np.argsort(way_of_row.take(orders[:, : len(level.rows)]), axis=1, kind="stable")
            orders[:, :kept] = take_along(orders, moves[:, :kept])
