"""From a bank of measures to a model: choose a few, score them linearly, and fit trees to both."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.layouts.stream import Price
from treegen.model import Discriminants, Model, Rows, Stream, validate, with_stream
from treegen.model.measures import LARGEST_CODE, LOGARITHMIC
from treegen.model.stream import EVEN, HIGHEST_LEVEL, Codes
from treegen.model.stream_units import stream_features
from treegen.streams.anomalies import guarded_forest
from treegen.streams.bank import Bank
from treegen.streams.boosting import boost, loss
from treegen.streams.pricing import UNLIMITED, Pricing
from treegen.streams.recordings import Indexes
from treegen.streams.selection import MOST_MEASURES, Classes, Floats, choose_measures, held_out_folds
from treegen.tables import Table
from treegen.train import RowStructure, learner
from treegen.train.evaluation import class_numbers, regression_labels
from treegen.train.job import Job

_MOST_SPLITS = 300
_ISOLATING_SPLITS = 40  # in one tree of an isolation forest, roughly
_CODES_A_NAT = 8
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
        sizes = settings.trees, settings.max_depth, settings.max_leaves, settings.min_samples_leaf
        if settings.model == "boosting" and not any(sizes):
            model = self._boost(stream, rows, structure)
        elif settings.model == "anomaly":
            normal = np.flatnonzero(self._classes[rows] == 0)
            rows, structure = rows[normal], structure.take(normal)
            model = guarded_forest(
                lambda part: self._fit_stock(stream, rows[part], structure.take(part)),
                self.features(stream, rows),
                held_out_folds(structure, settings.seed),
                settings.false_alarms,
            )
        else:
            model = self._fit_stock(stream, rows, structure)
        return validate(with_stream(model, stream))

    def _fit_stock(self, stream: Stream, rows: Indexes, structure: RowStructure) -> Model:
        """Fit the trees that a table would get."""
        names = [feature.name for feature in stream_features(stream, self.job.classes)]
        label = None if self.label is None else self.label.iloc[rows].reset_index(drop=True)
        table = Table(pd.DataFrame(self.features(stream, rows).astype(np.uint8), columns=names), label)
        return learner(table, self._sized(stream))(np.arange(len(rows)), structure, lambda done: None).model

    def choose(self, rows: Indexes, structure: RowStructure) -> tuple[Stream, float]:
        """Return the stream whose measures earn their price, and how well it told held-out windows apart."""
        settings, classes = self.job.settings, self._classes[rows]
        if settings.model == "anomaly":
            chosen, merit, rows = self._survey(), 0.0, rows[classes == 0]
        else:
            balanced = settings.class_weight == "balanced"
            chosen, merit = choose_measures(
                self.bank.codes[rows],
                classes,
                structure,
                self._families,
                self._pricing.to_add,
                balanced,
                settings.seed,
            )
        # The resemblance check needs one measure of strength, or it would pass a dead sensor.
        is_strength = np.array([own.kind in LOGARITHMIC for own in self.bank.stream.measures])
        prices = np.where(is_strength, self._pricing.to_add(chosen), np.inf)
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
        return stream.with_scores(self._codes(stream, rows))

    def _codes(self, stream: Stream, rows: Indexes) -> Codes:
        return self.bank.codes[:, [self.bank.stream.measures.index(own) for own in stream.measures]][rows]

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
    def _pricing(self) -> Pricing:
        return Pricing(self.bank.stream, self._score_count, self.limits)

    @cached_property
    def _families(self) -> list[list[int]]:
        """Each plain measure of strength, on every one of a few channels."""
        found, count = defaultdict(list), len(self.bank.stream.channels)
        for index, own in enumerate(self.bank.stream.measures):
            if own.kind in ("amplitude", "change"):
                found[own.kind, own.octave].append(index)
        return [own for own in found.values() if 1 < len(own) == count <= MOST_MEASURES // 2]

    def _sized(self, stream: Stream) -> Job:
        """Return the job with scikit-learn's or ID3's trees small enough for the limits."""
        settings, room = self.job.settings, self._pricing.splits_left(stream)
        if math.isinf(room):
            return self.job
        if settings.model == "anomaly":
            trees = max(1, min(settings.trees or 25, int(room / _ISOLATING_SPLITS)))
            return replace(self.job, settings=replace(settings, trees=trees))
        trees = 1 if settings.model == "tree" else settings.trees or 10
        leaves = max(2, min(settings.max_leaves or _MOST_SPLITS, int(room / trees)))
        return replace(self.job, settings=replace(settings, max_leaves=leaves))

    def _survey(self) -> list[int]:
        """With nothing to tell apart, watch each channel's level, range and change in every octave."""
        order = {"mean": 0, "range": 1, "change": 2}
        ranks = {  # the even octaves of all channels come before the odd ones
            index: (order[own.kind] + own.octave % 2 * 100 + own.octave, own.channel)
            for index, own in enumerate(self.bank.stream.measures)
            if own.kind == "change" or (own.kind in order and not own.octave)
        }
        chosen: list[int] = []
        most = max(MOST_MEASURES, 2 * len(self.bank.stream.channels))
        for index in sorted(ranks, key=ranks.__getitem__):
            if len(chosen) < most and np.isfinite(self._pricing.to_add(chosen)[index]):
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

    def _boost(self, stream: Stream, rows: Indexes, structure: RowStructure) -> Model:
        """Keep as many rounds of trees as earn their price on held-out groups."""
        job, targets, weights = self.job, self._targets[rows], np.ones(len(rows))
        blank = Model(stream_features(stream, job.classes), (), (), job.classes, source="boosted ensemble")
        if job.settings.class_weight:
            sizes = np.bincount(targets, minlength=len(job.classes))
            factors = np.where(sizes, sizes[sizes > 0].mean() / np.maximum(sizes, 1), 1)
            blank, weights = replace(blank, class_weights=tuple(factors.tolist())), factors[targets]
        most, codes = int(min(self._pricing.splits_left(stream), _MOST_SPLITS)), self._codes(stream, rows)

        def rounds(own: Stream, part: Indexes) -> list[Model]:
            features = own.with_scores(codes[part])
            return [*boost(replace(blank, stream=own), features, targets[part], weights[part], most)]

        models = rounds(stream, np.arange(len(rows)))
        losses = np.array([self._pricing.to_earn(model) for model in models])
        for fold in held_out_folds(structure, job.settings.seed):
            linear = self._discriminants(codes[fold.fit], rows[fold.fit], structure.take(fold.fit))
            own, shares = replace(stream, discriminants=linear), weights[fold.test] / weights.sum()
            tested = own.with_scores(codes[fold.test]), targets[fold.test]
            losses += [shares @ loss(model, *tested) for model in rounds(own, fold.fit)]
        return models[int(losses.round(6).argmin())]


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
