"""Cutting a grown tree back."""

from dataclasses import replace

import numpy as np
from scipy.special import betaincinv

from treegen.train.samples import Floats
from treegen.train.sapling import Sapling


def expected_errors(weights: Floats, confidence: float) -> Floats:
    """Return C4.5's pessimistic errors for leaves: the upper confidence limit of the rate, times the rows."""
    total, right = weights.sum(axis=-1), weights.max(axis=-1)
    return np.asarray(total * betaincinv(total - right + 1, np.maximum(right, 1e-9), 1 - confidence))


def prune(sapling: Sapling, confidence: float) -> tuple[Sapling, float]:
    errors = expected_errors(sapling.samples.weigh(sapling.counts), confidence)
    splits = sapling.splits.copy()
    for nodes in reversed(sapling.levels()):
        children, families = sapling.children(nodes)
        below = families.sums(errors[children])
        splits["arity"][nodes[errors[nodes] <= below + 0.1]] = 0
        errors[nodes] = np.where(errors[nodes] <= below + 0.1, errors[nodes], below)
    return replace(sapling, splits=splits), errors[0]


def limit_leaves(sapling: Sapling, most: int) -> Sapling:
    """Keep the splits that remove the most entropy for the leaves that they add, up to `most` leaves."""
    import heapq

    from treegen.train.scan import information

    bits = information(sapling.samples.weigh(sapling.counts))
    arities, first_children = sapling.splits["arity"], sapling.splits["first_child"]
    # A split is worth what it gains, or what it leads to: the best gain a leaf along any path from it.
    worth, gained, added = np.zeros((3, len(bits)))
    for nodes in reversed(sapling.levels()):
        children, families = sapling.children(nodes)
        gain, leaves = bits[nodes] - families.sums(bits[children]), arities[nodes] - 1.0
        helps = worth[children] > families.spread(gain / leaves)
        gained[nodes] = gain + families.sums(gained[children] * helps)
        added[nodes] = leaves + families.sums(added[children] * helps)
        worth[nodes] = gained[nodes] / added[nodes]

    splits = sapling.splits.copy()
    splits["arity"] = 0
    room, waiting = most - 1, [(0.0, 0)]
    while waiting and room:
        node = heapq.heappop(waiting)[1]
        if 0 < arities[node] <= room + 1:
            splits["arity"][node] = arities[node]
            room -= arities[node] - 1
            for child in range(first_children[node], first_children[node] + arities[node]):
                heapq.heappush(waiting, (-worth[child], child))
    return replace(sapling, splits=splits)
