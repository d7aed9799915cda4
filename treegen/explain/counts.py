"""The training rows behind each node as they really were, whatever weights their classes were given."""

from dataclasses import replace

import numpy as np

from treegen.model import Leaf, Model, Tree
from treegen.model.wording import printable
from treegen.train.feature_importance import holds_fractions, node_sums
from treegen.train.runs import Floats

_MOST_NAMED = 6


def node_counts(model: Model, tree: Tree) -> tuple[Floats | None, Floats | None]:
    """Return each node's rows, and each class's share of them. Either is None if the tree does not say."""
    rows = np.array(tree.weights) if tree.counts_rows else None
    if not holds_fractions(model, tree):
        return rows, None
    real = [real_shares(model, tree, leaf) if is_reweighted(model) else leaf.values for leaf in tree.leaves]
    if any(own is None for own in real):
        return rows, None
    shares = iter(np.array(real).tolist())
    nodes = (
        Leaf(tuple(next(shares)), node.weight) if isinstance(node, Leaf) else node for node in tree.nodes
    )
    weights, sums = node_sums(replace(tree, nodes=tuple(nodes)))
    return rows, sums / np.maximum(weights, 1e-300)[:, None]


def weighting(model: Model) -> str | None:
    """Say how the classes were weighted, if they were."""
    if not is_reweighted(model):
        return None
    heaviest = sorted(zip(model.class_weights, model.classes, strict=True), key=lambda pair: -pair[0])
    factors = ", ".join(f"{printable(label)} x{weight:.3g}" for weight, label in heaviest[:_MOST_NAMED])
    return (
        f"The classes were weighted in training ({factors}{', ...' * (len(heaviest) > _MOST_NAMED)}), so the "
        "model's probabilities are reweighted, and are not shares of real rows."
    )


def is_reweighted(model: Model) -> bool:
    return len(set(model.class_weights)) > 1


def real_shares(model: Model, tree: Tree, leaf: Leaf) -> Floats | None:
    """Undo the class weights. Unless that leaves whole rows of each class, there were other weights too."""
    weights = np.array(model.class_weights or 1.0)
    shares = leaf.values / np.where(weights > 0, weights, np.inf)  # a class of no weight was never counted
    shares /= max(shares.sum(), 1e-300)
    if not tree.counts_rows:
        return None if is_reweighted(model) else shares
    counts = shares * leaf.weight
    return shares if np.abs(counts - counts.round()).max() < 1e-3 + 1e-7 * leaf.weight else None
