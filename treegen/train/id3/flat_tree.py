"""A tree while it is grown and pruned: flat arrays, so that a whole level is handled at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.model import Leaf, Switch, Threshold, Tree
from treegen.train.id3.samples import Samples
from treegen.train.runs import Floats, Indexes, Runs

SPLIT = np.dtype(
    [
        ("feature", np.intp),
        ("limit", np.float64),
        ("missing_left", np.bool_),
        ("surplus", np.float64),  # the bits that the split gains, less what it costs to describe
        ("first_route", np.intp),
        ("first_child", np.intp),
        ("arity", np.intp),  # 0 for a leaf, whose other fields mean nothing
    ],
    align=True,
)


@dataclass(frozen=True)
class FlatTree:
    """Node 0 is the root, and siblings are neighbours. Pruning leaves nodes behind that nothing leads to."""

    samples: Samples
    splits: NDArray[np.void]
    routes: Indexes
    """The child for each code of each categorical split, end to end."""
    counts: Floats
    """The rows of each node and class."""

    def children(self, nodes: Indexes) -> tuple[Indexes, Runs]:
        """Return the children of these splits, and whose they are."""
        families = Runs(self.splits["arity"][nodes])
        return families.spread(self.splits["first_child"][nodes]) + families.places, families

    def levels(self) -> list[Indexes]:
        """List the splits of each depth, from the root down."""
        levels, nodes = [], np.zeros(1, dtype=np.intp)
        while len(nodes := nodes[self.splits["arity"][nodes] > 0]):
            levels.append(nodes)
            nodes = self.children(nodes)[0]
        return levels

    def tree(self) -> Tree:
        """Lay the nodes out in pre-order. A leaf with no rows answers as its parent would."""
        levels = [(nodes, *self.children(nodes)) for nodes in self.levels()]
        sizes = np.ones(len(self.splits), dtype=np.intp)
        for nodes, children, families in reversed(levels):
            sizes[nodes] += families.sums(sizes[children])
        positions = np.zeros(len(self.splits), dtype=np.intp)
        order, speakers = np.zeros((2, sizes[0]), dtype=np.intp)
        weights = self.counts.sum(axis=1)
        for nodes, children, families in levels:
            elder_siblings = families.around(sizes[children])[0] - sizes[children]
            positions[children] = places = families.spread(positions[nodes]) + 1 + elder_siblings
            order[places] = children
            speakers[places] = np.where(weights[children] > 0, children, families.spread(nodes))

        splits = self.splits[order]
        is_leaf = splits["arity"] == 0
        fractions = self.samples.weigh(self.counts[speakers[is_leaf]])
        fractions /= fractions.sum(axis=1, keepdims=True)
        leaves = map(Leaf, zip(*fractions.T.tolist(), strict=True), weights[order[is_leaf]].tolist())
        inner = iter(self._splits(splits[~is_leaf]))
        return Tree(tuple([next(leaves) if leaf else next(inner) for leaf in is_leaf.tolist()]))

    def _splits(self, splits: NDArray[Any]) -> list[Threshold | Switch]:
        features, routes = self.samples.features, tuple(self.routes.tolist())
        code_counts = [feature.is_category * feature.code_count for feature in features]
        return [
            Switch(feature, routes[start : start + code_counts[feature]])
            if code_counts[feature]
            else Threshold(feature, limit, missing_left)
            for feature, limit, missing_left, _, start, _, _ in splits.tolist()
        ]
