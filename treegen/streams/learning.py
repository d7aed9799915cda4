"""From a bank of measures to a model: choose a few, score them linearly, and fit trees to both."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.budget.binning import Grid, NumberBins, make_grid
from treegen.budget.optimizer import Optimizer
from treegen.budget.problem import Problem
from treegen.budget.snapshot import Member, Snapshot
from treegen.layouts.stream import Price, overhead, pieces, weight_price
from treegen.model import Discriminants, Model, Rows, Stream, validate, with_stream
from treegen.model.measures import LARGEST_CODE, LOGARITHMIC
from treegen.model.stream import EVEN, HIGHEST_LEVEL, Codes
from treegen.model.stream_units import stream_features
from treegen.streams.bank import Bank
from treegen.streams.recordings import Indexes
from treegen.streams.selection import MOST_MEASURES, Classes, Floats, choose_measures
from treegen.tables import Table
from treegen.train import RowStructure, learner
from treegen.train.evaluation import class_numbers, regression_labels
from treegen.train.job import Job

UNLIMITED = Price(math.inf, math.inf, math.inf)
_WORTH = 0.03  # nats for a window, that a whole allowance of time, RAM or flash must earn
_SPLIT_WORTH = 0.002
_SPLIT_PRICE = Price(6, 0, 12)
_TREES_SHARE = 0.25  # of a limit, which the measures leave for the trees
_MOST_SPLITS = 300
_CODES_A_NAT = 8
_MARGINS = EVEN - 1 + np.array([-64.0, -40, -24, -16, -8, 0, 8, 16, 24, 40])
_QUANTILES = 6  # classes that stand in for a quantity, while measures are chosen
_FAMILIAR_MARGIN = 0.15


@dataclass(frozen=True)
class Learning:
    bank: Bank
    label: "pd.Series[Any] | None"
    job: Job
    limits: Price = UNLIMITED

    def fit(self, rows: Indexes, structure: RowStructure) -> Model:
        """Fit a whole stream model to these windows."""
        settings, stream = self.job.settings, self.choose(rows, structure)[0]
        features = self.features(stream, rows)
        sizes = settings.trees, settings.max_leaves, settings.min_samples_leaf
        if settings.model == "boosting" and not any(sizes):
            model = self._boost(stream, features, rows)
        else:
            names = [feature.name for feature in stream_features(stream, self.job.classes)]
            label = None if self.label is None else self.label.iloc[rows].reset_index(drop=True)
            table = Table(pd.DataFrame(features.astype(np.uint8), columns=names), label)
            model = learner(table, self.job)(np.arange(len(rows)), structure, lambda done: None).model
        return validate(with_stream(model, stream))

    def choose(self, rows: Indexes, structure: RowStructure) -> tuple[Stream, float]:
        """Return the stream whose measures earn their price, and how well it told held-out windows apart."""
        settings, classes = self.job.settings, self._classes[rows]
        if settings.model == "anomaly":
            chosen, merit, rows = self._survey(), 0.0, rows[classes == 0]
        else:
            balanced = settings.class_weight == "balanced"
            chosen, merit = choose_measures(
                self.bank.codes[rows], classes, structure, self._prices, balanced, settings.seed
            )
        # The resemblance check needs one measure of strength, or it would pass a dead sensor.
        is_strength = np.array([own.kind in LOGARITHMIC for own in self.bank.stream.measures])
        prices = np.where(is_strength, self._prices(chosen), np.inf)
        if self._score_count and not is_strength[chosen].any() and np.isfinite(prices.min()):
            chosen.append(int(prices.argmin()))
        chosen.sort()
        codes = self.bank.codes[rows][:, chosen]
        stream = replace(
            self.bank.stream,
            measures=tuple(self.bank.stream.measures[index] for index in chosen),
            discriminants=self._discriminants(codes, rows, structure) if self._score_count else None,
            familiar=_familiar(codes, self._classes[rows] * (not self.job.regression)),
        )
        return stream, merit

    def features(self, stream: Stream, rows: Indexes) -> Rows:
        codes = self.bank.codes[rows][:, [self.bank.stream.measures.index(own) for own in stream.measures]]
        return stream.with_scores(codes)

    @cached_property
    def _targets(self) -> NDArray[Any]:
        if self.label is None:
            return np.zeros(len(self.bank.codes), dtype=np.intp)
        return (
            regression_labels(self.label)
            if self.job.regression
            else class_numbers(self.label, self.job.classes)[0]
        )

    @cached_property
    def _classes(self) -> Indexes:
        if not self.job.regression:
            return self._targets
        shares = pd.Series(self._targets).rank(pct=True).to_numpy()
        return np.unique(np.ceil(shares * _QUANTILES), return_inverse=True)[1]

    @property
    def _score_count(self) -> int:
        """A lone tree is to be read, so it gets only the measures."""
        return 0 if self.job.settings.model in ("tree", "anomaly") else len(self.job.classes) or 1

    @cached_property
    def _pieces(self) -> tuple[Any, Floats]:
        """Which pieces of work each measure needs, and the price of each piece."""
        from scipy.sparse import csr_array

        stream = self.bank.stream
        needs = [
            pieces(stream, own) | {("weight", own): weight_price(self._score_count)}
            for own in stream.measures
        ]
        prices = {key: price for own in needs for key, price in own.items()}
        numbers = {key: number for number, key in enumerate(prices)}
        cells = [(row, numbers[key]) for row, own in enumerate(needs) for key in own]
        return csr_array((np.ones(len(cells)), np.transpose(cells))), np.array(list(prices.values()))

    def _spending(self, chosen: Sequence[int]) -> tuple[Floats, Floats]:
        """Return what these measures cost, and what each other one would add."""
        needs, prices = self._pieces
        is_paid = needs[list(chosen)].sum(axis=0) > 0
        return is_paid @ prices + overhead(self.bank.stream, self._score_count), needs @ (
            prices * ~is_paid[:, None]
        )

    def _prices(self, chosen: Sequence[int]) -> Floats:
        stream, limits = self.bank.stream, np.array(self.limits)
        # Without limits, half the time of plain statistics on every channel, and a corner of an Uno.
        usual = np.array([stream.window * (15 * len(stream.channels) + 4), 200, 4400])
        spent, added = self._spending(chosen)
        loads = ((spent + added) / limits).max(axis=1)
        fits = loads <= max(1 - _TREES_SHARE, loads.min() * (not chosen))
        return np.where(fits, _WORTH * added @ (1 / np.where(np.isinf(limits), usual, limits)), np.inf)

    def _survey(self) -> list[int]:
        """With nothing to tell apart, watch each channel's level, range and change in every octave."""
        order = {"mean": 0, "range": 1, "change": 2}
        ranks = {
            index: (order[own.kind] + own.octave % 2 * 100 + own.octave, own.channel)
            for index, own in enumerate(self.bank.stream.measures)
            if own.kind == "change" or (own.kind in order and not own.octave)
        }
        chosen: list[int] = []
        for index in sorted(ranks, key=ranks.__getitem__):
            if len(chosen) < MOST_MEASURES and np.isfinite(self._prices(chosen)[index]):
                chosen.append(index)
        return chosen or [0]

    def _discriminants(self, codes: Codes, rows: Indexes, structure: RowStructure) -> Discriminants:
        centre = codes.mean(axis=0)
        values, targets = codes - centre, self._targets[rows]
        if self.job.regression:
            ridge = np.diag(1e-3 * values.var(axis=0) + 0.1)
            weights = np.linalg.solve(
                values.T @ values / len(values) + ridge, targets @ values / len(values)
            )[None]
            step = 1.2 * float(np.ptp(targets) or 1) / LARGEST_CODE
            origin = float(targets.min() + targets.max()) / 2 - EVEN * step
            return _quantised(
                weights / step, np.array([targets.mean() - origin]) / step, centre, origin, step
            )
        groups = rows if structure.groups is None else structure.groups
        balanced = self.job.settings.class_weight == "balanced"
        weights, biases = Classes.of(values, targets, groups, self._score_count, balanced).discriminant()
        weights -= (weights.max(axis=0) + weights.min(axis=0)) / 2  # only differences between classes count
        step = 1 / _CODES_A_NAT
        return _quantised(weights / step, (biases - biases.mean()) / step, centre, -EVEN * step, step)

    def _boost(self, stream: Stream, features: Rows, rows: Indexes) -> Model:
        """Start from trees that answer as the linear scores do, and add the splits that earn their place."""
        job, count, targets = self.job, len(stream.measures), self._targets[rows]
        blank = Model(stream_features(stream, job.classes), (), (), job.classes)
        metric: Any = (
            "rmse" if job.regression else "balanced_accuracy" if job.settings.class_weight else "accuracy"
        )
        problem = Problem(blank, metric, features, targets, np.ones(len(rows)))
        columns, deepest = make_grid(problem, range(count), 3.3).columns, job.settings.max_depth or 4
        price = max(_SPLIT_WORTH * len(rows), 1.0)
        if job.regression:
            assert stream.discriminants
            misses = stream.discriminants.origin + stream.discriminants.step * features[:, count] - targets
            price *= max(float(misses.std() / problem.spread) ** 2, 1e-3)
            grid, step = Grid([*make_grid(problem, [count], 6).columns, *columns]), problem.spread / 64
            step = 2.0 ** round(math.log2(step))
            start = Snapshot(
                "boosted trees", grid, (), (round(targets.mean() / step) * step,), deepest, 1 / 4, 16
            )
        else:
            scores = range(count + (len(job.classes) == 2), features.shape[1])
            grid = Grid([*(NumberBins(score, _MARGINS, False) for score in scores), *columns])
            even = _MARGINS.tolist().index(EVEN - 1)
            stumps = [
                Member([int(grid.starts[own]) + even, ~0, ~4], own, 0.5, 12) for own in range(len(scores))
            ]
            start = Snapshot("boosted trees", grid, stumps, (-1.0,) * len(scores), deepest, 0.5, 12)

        chosen = [self.bank.stream.measures.index(own) for own in stream.measures]
        room = (np.array(self.limits) - self._spending(chosen)[0])[::2] / _SPLIT_PRICE[::2]
        most = int(np.clip(room.min(), 1, _MOST_SPLITS))
        optimizer = Optimizer(start, problem, job.settings.seed)
        for _ in range(3):
            optimizer.sweep(price, most)
        optimizer.shed(most)
        return optimizer.model()


def _quantised(weights: Floats, biases: Floats, centre: Floats, origin: float, step: float) -> Discriminants:
    """Round weights to bytes. Biases are for codes less `centre`, where rounding then changes nothing."""
    while True:
        shift = int(np.clip(np.log2(127 / (np.abs(weights).max() + 1e-9)), 0, 14))
        whole = np.round(weights * 2**shift).astype(int)
        offsets = np.round(biases * 2**shift - whole @ centre).astype(int)
        found = Discriminants(tuple(map(tuple, whole.tolist())), tuple(offsets.tolist()), shift, origin, step)
        if np.abs(whole).max() <= 127 and found.reach >> shift < HIGHEST_LEVEL:
            return found
        weights, biases, origin, step = weights / 2, biases / 2 + EVEN / 2, origin - EVEN * step, 2 * step


def _familiar(codes: Codes, classes: Indexes) -> tuple[tuple[tuple[int, int], ...], ...]:
    boxes = []
    for own in np.unique(classes):
        mine = codes[classes == own]
        low, high = np.quantile(mine, [0.001, 0.999], axis=0)
        # The fewer the windows, the less of the class they have shown.
        margin = (_FAMILIAR_MARGIN + 5 / len(mine)) * (high - low) + 2
        ends = np.clip([np.floor(low - margin), np.ceil(high + margin)], 0, LARGEST_CODE).astype(int)
        boxes.append(tuple(zip(*ends.tolist(), strict=True)))
    return tuple(boxes)
