"""Trees that start by following the linear scores, and then mend them in small steps.

Few groups bear out little that is not linear. So unlike a search within a budget, this never refits a tree.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeRegressor

from treegen.model import Leaf, Model, Node, Rows, Threshold, Tree
from treegen.model.stream import EVEN

_TRUST = 0.6  # in a linear score's log-odds
_STAIRS = (1.0, 2.5, 5.0)  # nats behind the best class
_ESTIMATE_STAIRS = 32
_TREES, _LEAVES, _STEP = 60, 4, 0.3
_RIDGE = 10.0
_LEAST_GAIN = 0.0005  # nats for a window, that a split must earn
_SHARPNESS = 4
_GRAIN = 1 / 8  # of a leaf, so that sums are narrow


def boost(
    blank: Model, rows: Rows, targets: NDArray[Any], weights: NDArray[np.float64], most_splits: int
) -> Iterator[Model]:
    """Give the model at the start and after each round. `blank` has linear scores, and no trees."""
    start = (
        _from_leads(blank, most_splits)
        if blank.classes
        else _from_estimate(blank, rows, targets, most_splits)
    )
    trees = [
        _with_weights(tree, reached) for tree, reached in zip(start.trees, start.leaves(rows).T, strict=True)
    ]
    scores = start.scores(rows)
    # A quantity is counted in the errors that the estimate leaves, so that its gains are in nats too.
    unit = 1.0 if blank.classes else 2.0 ** round(math.log2(np.std(targets - scores[:, 0]) + 1e-30))
    wanted = (
        targets[:, None] == np.arange(len(blank.classes))[-scores.shape[1] :]
        if blank.classes
        else targets[:, None]
    )
    left, count = most_splits - sum(len(tree.leaves) - 1 for tree in trees), scores.shape[1]
    values = rows.astype(np.float32)
    for number in range(max(_TREES // count, 1) * count):
        if not (score := number % count):
            yield replace(start, trees=tuple(trees))
        if left < 1:
            continue
        given = start.outputs(scores)[:, -count:][:, score]
        curvatures = weights * (given * (1 - given) + 1e-6 if blank.classes else 1)
        slopes = weights * (wanted[:, score] - given) / unit
        learner = DecisionTreeRegressor(
            max_leaf_nodes=min(_LEAVES, left + 1),
            min_weight_fraction_leaf=min(0.5, _RIDGE / 5 / curvatures.sum()),
            min_impurity_decrease=2 * max(_LEAST_GAIN * len(rows), 2) / curvatures.sum(),
            random_state=0,
        ).fit(values, np.clip(slopes / curvatures, -8, 8), curvatures)
        reached = learner.apply(values)
        steps = _STEP * np.bincount(reached, slopes) / (np.bincount(reached, curvatures) + _RIDGE)
        amounts = np.round(steps / _GRAIN) * _GRAIN * unit
        if np.ptp(amounts[reached]):
            scores[:, score] += amounts[reached]
            trees.append(_as_tree(learner.tree_, amounts, np.bincount(reached), score))
            left -= learner.get_n_leaves() - 1
    yield replace(start, trees=tuple(trees))


def loss(model: Model, rows: Rows, targets: NDArray[Any]) -> NDArray[np.float64]:
    """Return each window's loss, in about nats. It counts mistakes, since mere confidence is no gain."""
    scores = model.scores(rows)
    if model.classes:
        return np.asarray(2 * (1 - model.outputs(_SHARPNESS * scores)[np.arange(len(rows)), targets]))
    return np.full(len(rows), np.log(np.mean((scores[:, 0] - targets) ** 2) + 1e-60) / 2)


def _from_leads(blank: Model, most_splits: int) -> Model:
    """A class starts as far behind as its linear score is."""
    assert blank.stream and blank.stream.discriminants
    first, count = len(blank.stream.measures), len(blank.classes)
    nats = np.array([0.0, *_STAIRS[: max(0, most_splits // count // 2 - 1)]])
    middles = np.round(_TRUST * (nats + np.append(nats[1:], 2 * nats[-1] + 1)) / 2 / _GRAIN) * _GRAIN
    behind = np.round(nats / blank.stream.discriminants.step)
    limits, amounts = (EVEN - 1 - behind[::-1]).tolist(), (-middles[::-1]).tolist()
    if count == 2:
        stairs = _stairs(
            first + 1, [*limits, *(EVEN - 1 + behind[1:]).tolist()], [*amounts, *middles.tolist()], 0
        )
        return replace(blank, trees=(stairs,), base=(0.0,), link="sigmoid")
    trees = tuple(_stairs(first + own, limits, [*amounts, 0.0], own) for own in range(count))
    return replace(blank, trees=trees, base=(0.0,) * count, link="softmax")


def _from_estimate(blank: Model, rows: Rows, targets: NDArray[Any], most_splits: int) -> Model:
    """Each stair gives the mean of its windows, which also straightens a bent estimate."""
    place = rows.shape[1] - 1
    count = max(2, min(_ESTIMATE_STAIRS, most_splits // 2, len(rows) // 8))
    learner = DecisionTreeRegressor(max_leaf_nodes=count, min_samples_leaf=min(4, len(rows) // 2)).fit(
        rows[:, place:], targets
    )
    tree = _as_tree(learner.tree_, learner.tree_.value[:, 0, 0], learner.tree_.n_node_samples, 0, place)
    return replace(blank, trees=(tree,), base=(0.0,))


def _stairs(feature: int, limits: Sequence[float], amounts: Sequence[float], score: int) -> Tree:
    """Most classes are far behind, so the lowest stair is tried first."""
    pairs = (
        (Threshold(feature, limit, False), Leaf((amount,)))
        for limit, amount in zip(limits, amounts, strict=False)
    )
    return Tree((*(node for pair in pairs for node in pair), Leaf((amounts[-1],))), score)


def _as_tree(fitted: Any, amounts: NDArray[Any], counts: NDArray[Any], score: int, first: int = 0) -> Tree:
    def expand(node: int) -> tuple[Node, Sequence[int]]:
        if (left := fitted.children_left[node]) < 0:
            return Leaf((float(amounts[node]),), float(counts[node])), ()
        split = Threshold(first + int(fitted.feature[node]), float(math.floor(fitted.threshold[node])), False)
        return split, (left, fitted.children_right[node])

    return Tree.unfold(0, expand, score)


def _with_weights(tree: Tree, reached: NDArray[np.intp]) -> Tree:
    counts = np.bincount(reached, minlength=len(tree.nodes)).tolist()
    nodes = (
        Leaf(node.values, float(count)) if isinstance(node, Leaf) else node
        for node, count in zip(tree.nodes, counts, strict=True)
    )
    return replace(tree, nodes=tuple(nodes))
