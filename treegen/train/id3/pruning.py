"""Cutting a grown tree back."""

import heapq
from dataclasses import replace

import numpy as np
from scipy.special import betaincinv

from treegen.train.id3.flat_tree import FlatTree
from treegen.train.id3.scan import TIE, information

_LEAST_SAVING = 0.1  # errors, as in C4.5


def prune(flat: FlatTree, confidence: float) -> tuple[FlatTree, float]:
    """Keep the subtrees that are expected to save errors, and that gain more bits than they cost.

    A leaf's errors are estimated as C4.5 does, by the upper confidence limit of its error rate. Each leaf
    added to a node of n rows costs log2(n) / 2 bits, as in the Bayesian information criterion.
    Return the tree, and the bits that it has to spare.
    """
    weights = flat.samples.weigh(flat.counts)
    total, right = weights.sum(axis=1), weights.max(axis=1)
    errors = total * betaincinv(total - right + 1, right, 1 - confidence)
    splits, surplus = flat.splits.copy(), np.zeros(len(errors))
    for nodes in reversed(flat.levels()):
        children, families = flat.children(nodes)
        errors_below = families.sums(errors[children])
        surplus_below = splits["surplus"][nodes] + families.sums(surplus[children])
        surplus_below -= (families.sizes - 1) * np.log2(np.maximum(total[nodes], 1)) / 2
        kept = (errors_below + _LEAST_SAVING < errors[nodes]) & (surplus_below >= -TIE)
        errors[nodes[kept]], surplus[nodes[kept]] = errors_below[kept], surplus_below[kept]
        splits["arity"][nodes[~kept]] = 0
    return replace(flat, splits=splits), float(surplus[0])


def limit_leaves(flat: FlatTree, most: int) -> FlatTree:
    """Take splits from the root down, the most valuable first, for as long as leaves are to spare."""
    arities, first_children = flat.splits["arity"], flat.splits["first_child"]
    bits = information(flat.samples.weigh(flat.counts))
    # A split is worth the bits that it gains for each leaf it adds, together with any better ones under it.
    worth, gained, added = np.zeros((3, len(bits)))
    for nodes in reversed(flat.levels()):
        children, families = flat.children(nodes)
        gain, leaves = bits[nodes] - families.sums(bits[children]), arities[nodes] - 1.0
        better = worth[children] > families.spread(gain / leaves)
        gained[nodes] = gain + families.sums(gained[children] * better)
        added[nodes] = leaves + families.sums(added[children] * better)
        worth[nodes] = gained[nodes] / added[nodes]

    splits = flat.splits.copy()
    splits["arity"] = 0
    spare, waiting = most - 1, [(0.0, 0)]
    while waiting and spare:
        node = heapq.heappop(waiting)[1]
        if 0 < arities[node] <= spare + 1:
            splits["arity"][node] = arities[node]
            spare -= arities[node] - 1
            for child in range(first_children[node], first_children[node] + arities[node]):
                heapq.heappush(waiting, (-worth[child], child))
    return replace(flat, splits=splits)
