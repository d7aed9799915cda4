"""Using representative rows to put the common case first."""

from dataclasses import replace

import numpy as np

from treegen.model import Leaf, Model, Rows, Tree


def reweigh(model: Model, rows: Rows) -> Model:
    """Weigh each leaf by the rows that reach it."""

    def weighed(tree: Tree, counts: list[int]) -> Tree:
        pairs = zip(tree.nodes, counts, strict=True)
        return replace(tree, nodes=tuple(Leaf(n.values, c) if isinstance(n, Leaf) else n for n, c in pairs))

    trees = (
        weighed(tree, np.bincount(reached, minlength=len(tree.nodes)).tolist())
        for tree, reached in zip(model.trees, model.leaves(rows).T, strict=True)
    )
    return replace(model, trees=tuple(trees))


def decisive_first(model: Model) -> Model:
    """Put first the trees that can move the sum most for the splits they cost, so that a vote ends soonest.

    Only for whole-number leaves, whose sum does not depend on the order.
    """

    def worth(tree: Tree) -> float:
        return max(max(leaf.values) for leaf in tree.leaves) / (1 + tree.mean_depth)

    return replace(model, trees=tuple(sorted(model.trees, key=worth, reverse=True)))
