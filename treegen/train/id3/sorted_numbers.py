"""Thresholds on numeric columns. Each column is sorted once, and stays sorted within each node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.train.id3.level import Level, Offers
from treegen.train.id3.samples import Samples, batches, take_along
from treegen.train.id3.scan import TIE, BestCuts, Scanner
from treegen.train.runs import Indexes, Mask


class SortedNumbers:
    """One line of row numbers for each column, with missing values last.

    A column that has missing values gets a second line, with them first. So both sides are tried for them.
    """

    def __init__(self, samples: Samples, features: Indexes) -> None:
        self._samples = samples
        gappy = features[np.isnan(samples.values).any(axis=1)[features]]
        self._features = np.concatenate([features, gappy])
        self._missing_first = np.arange(len(self._features)) >= len(features)
        shape = (len(self._features), len(samples.classes))
        self._orders = np.empty(shape, dtype=np.intp)
        self._ranks = np.empty(shape, dtype=np.min_scalar_type(shape[1]))
        for line, feature in enumerate(self._features):
            self._sort(line, samples.values[feature])
        self._top_ranks = self._ranks.max(axis=1)

    def offer(self, level: Level, least: float, offers: Offers) -> None:
        """Enter each column's best threshold for each node."""
        samples = self._samples
        scanner = Scanner(level.nodes, level.classes, samples.class_weights, least)
        for lines in batches(len(self._features), len(level.rows)):
            orders = self._orders[lines, : len(level.rows)]
            tied, choices = self._ties(lines, orders, level)
            repeats = None if samples.repeats is None else samples.repeats.take(orders)
            cuts = scanner.best(samples.classes.take(orders), repeats, tied)
            for missing_first in set(self._missing_first[lines].tolist()):
                self._enter(lines, missing_first, cuts, choices, offers)

    def descend(self, level: Level, ways: NDArray[Any], kept: int) -> None:
        """Regroup each line by the way that each of the level's rows goes, and keep the first rows."""
        if not len(self._features):
            return
        way_of_row = np.empty(len(self._samples.classes), dtype=ways.dtype)
        way_of_row[level.rows] = ways
        for lines in batches(len(self._features), len(level.rows)):
            orders = np.ascontiguousarray(self._orders[lines, : len(level.rows)])
            moves = np.argsort(way_of_row.take(orders), axis=1, kind="stable")
            self._orders[lines, :kept] = take_along(orders, moves[:, :kept])

    def _sort(self, line: int, values: NDArray[Any]) -> None:
        order = np.argsort(values)
        ordered = values[order]
        missing = np.isnan(ordered)
        rises = (ordered[1:] != ordered[:-1]) & ~missing[:-1]
        self._ranks[line, order] = np.concatenate([[0], np.cumsum(rises)])
        self._orders[line] = np.roll(order, missing.sum()) if self._missing_first[line] else order

    def _ties(self, lines: slice, orders: Indexes, level: Level) -> tuple[Mask | None, Indexes]:
        """Mark the rows whose value equals the next one's, and count the cuts that this leaves."""
        nodes = level.nodes
        if (self._top_ranks[lines] == self._ranks.shape[1] - 1).all():
            return None, np.tile(nodes.sizes - 1, (len(orders), 1))
        ranks = take_along(self._ranks[lines], orders)
        tied = np.empty(orders.shape, dtype=np.bool_)
        np.equal(ranks[:, 1:], ranks[:, :-1], out=tied[:, :-1])
        tied[:, nodes.lasts] = True
        return tied, nodes.sizes - np.add.reduceat(tied, nodes.firsts, axis=1, dtype=np.int32)

    def _enter(
        self, lines: slice, missing_first: bool, cuts: BestCuts, choices: Indexes, offers: Offers
    ) -> None:
        """Enter the cuts of the lines of one kind, where they beat those of the column's other line."""
        better = cuts.gain > offers["gain"][self._features[lines]] + TIE
        won = np.nonzero(better & (self._missing_first[lines, None] == missing_first))
        line, place = lines.start + won[0], cuts.last_left[won]
        feature = self._features[line]
        before, after = self._orders[line, place], self._orders[line, place + 1]
        low, high = self._samples.values[feature, before], self._samples.values[feature, after]
        gap = self._ranks[line, after].astype(np.float32) - self._ranks[line, before]

        found = np.empty(len(line), dtype=offers.dtype)
        found["gain"], found["split_information"] = cuts.gain[won], cuts.split_information[won]
        found["cost"], found["low"], found["high"] = np.log2(choices[won]), low, high
        found["margin"] = np.where(np.isnan(high), 0, gap / self._top_ranks[line])
        found["missing_left"] = missing_first
        sound = ~np.isnan(low)  # parting the missing values from the rest is for the line that has them last
        offers[feature[sound], won[1][sound]] = found[sound]
