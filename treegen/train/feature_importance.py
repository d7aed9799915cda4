"""How much each feature matters to a model, judged from its trees alone."""

import numpy as np

from treegen.model import Leaf, Model, Tree
from treegen.train.id3.scan import information
from treegen.train.runs import Floats


def importances(model: Model) -> dict[str, float]:
    """Return each feature's share of what the splits achieve. The shares add up to 1, or are all 0.

    A split achieves the entropy that it removes where leaves hold class fractions, and otherwise the variance
    of the leaf values that it explains.
    """
    totals = np.zeros(len(model.features))
    for tree in model.trees:
        weights, sums = node_sums(tree)
        if holds_fractions(model, tree):
            disorder = information(sums)
        else:
            centred = sums - weights[:, None] * sums[0] / weights[0]
            disorder = -(centred**2).sum(axis=1) / np.maximum(weights, 1e-300)
        left = disorder.tolist()
        for node, children, before in zip(tree.nodes, tree.children, left, strict=True):
            if not isinstance(node, Leaf):
                totals[node.feature] += max(0.0, before - sum(left[child] for child in children))
    shares = totals / (totals.sum() or 1.0)
    return {feature.name: share for feature, share in zip(model.features, shares.tolist(), strict=True)}


def holds_fractions(model: Model, tree: Tree) -> bool:
    """Whether each leaf of this tree gives a share of its vote to every class."""
    leaves = tree.leaves
    per_class = model.link == "identity" and len(leaves[0].values) == len(model.classes)
    return per_class and all(min(leaf.values) >= 0 for leaf in leaves)


def node_sums(tree: Tree) -> tuple[Floats, Floats]:
    """Return each node's weight, and the weighted sum of its leaves' values. With no weights, each is 1."""
    weights = (
        np.array([leaf.weight for leaf in tree.leaves]) if tree.weights[0] else np.ones(len(tree.leaves))
    )
    values = np.array([leaf.values for leaf in tree.leaves]) * weights[:, None]
    running = np.cumsum(np.pad(np.column_stack([weights, values]), ((1, 0), (0, 0))), axis=0)
    leaves_before = np.array(tree.leaves_before)
    starts = np.arange(len(tree.nodes))
    sums = running[leaves_before[starts + np.array(tree.sizes)]] - running[leaves_before[starts]]
    return sums[:, 0], sums[:, 1:]
