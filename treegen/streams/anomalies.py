"""An isolation forest cannot see past the range that it was fitted on. This adds a guard that can."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from treegen.model import Leaf, Model, Node, Rows, Threshold, Tree
from treegen.model.measures import LARGEST_CODE
from treegen.streams.recordings import Indexes
from treegen.train.holdout import Partition

_LEAST_MARGIN = 0.1  # of a feature's range


def guarded_forest(
    fit: Callable[[Indexes], Model], rows: Rows, folds: Sequence[Partition], false_alarms: float
) -> Model:
    """`rows` are normal windows. The forest and the guard may each flag half the share of held-out ones."""
    scores, excesses = [], []
    for fold in folds:
        forest, tested = fit(fold.fit), rows[fold.test]
        low, high = rows[fold.fit].min(axis=0), rows[fold.fit].max(axis=0)
        scores.append(forest.scores(tested)[:, 0] - forest.cutoff)
        excesses.append((np.maximum(low - tested, tested - high) / (high - low + 2)).max(axis=1))
    forest = fit(np.arange(len(rows)))
    lowered = forest.cutoff + min(0.0, float(np.quantile(np.concatenate(scores), false_alarms / 2)))
    margin = max(_LEAST_MARGIN, float(np.quantile(np.concatenate(excesses), 1 - false_alarms / 2)))

    # A score is a sum of path lengths, and this takes all of it away.
    alarm = Leaf((-sum(max(leaf.values[0] for leaf in tree.leaves) for tree in forest.trees),))
    nodes: list[Node] = []
    closing: list[Node] = []
    for feature, (low, high) in enumerate(zip(rows.min(axis=0), rows.max(axis=0), strict=True)):
        room = np.ceil(margin * (high - low + 2))
        # A code that saturates is out of range, however wide the margin.
        if low > 0:
            nodes += Threshold(feature, float(max(low - room - 1, 0)), False), alarm
        if high < LARGEST_CODE:
            nodes.append(Threshold(feature, float(min(high + room, LARGEST_CODE - 1)), False))
            closing.append(alarm)
    guard = Tree((*nodes, Leaf((0.0,), float(len(rows))), *closing))
    return replace(forest, trees=(guard, *forest.trees), cutoff=lowered)
