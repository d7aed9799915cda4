"""Proving that an ensemble elects one class throughout a region."""

import numpy as np
from numpy.typing import NDArray

from treegen.model import Leaf, Model, Tree
from treegen.passes.region import Region, Span, divide, whole_span


class Prover:
    """Holds each leaf's region and values. Leaves are numbered through all the trees.

    The model's leaves must be whole numbers, so that the sums here are exact.
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self._regions = [region for tree in model.trees for region in self._leaf_regions(tree)]
        self._values = np.concatenate([self._by_class(tree) for tree in model.trees])
        self._trees = np.repeat(np.arange(len(model.trees)), [len(tree.leaves) for tree in model.trees])
        self._base = np.array([model.cutoff, *model.base] if model.uses_cutoff else model.base)
        self._spans: dict[int, NDArray[np.int64]] = {}
        self.all_leaves = np.arange(len(self._regions))

    def narrow(self, leaves: NDArray[np.intp], feature: int, region: Region) -> NDArray[np.intp]:
        """Keep the leaves that some input can reach whose `feature` lies in the region."""
        known = region[feature]
        if not isinstance(known, Span):
            return leaves[[not known.isdisjoint(self._regions[leaf].get(feature, known)) for leaf in leaves]]
        if feature not in self._spans:
            whole = whole_span(self._model.features[feature])
            self._spans[feature] = np.array([leaf.get(feature, whole) for leaf in self._regions], np.int64)
        low, high, missing = self._spans[feature][leaves].T
        overlaps = np.maximum(low, known.low) <= np.minimum(high, known.high)
        return np.asarray(leaves[overlaps | (known.missing & (missing > 0))])

    def proves(self, winner: int, leaves: NDArray[np.intp]) -> bool:
        """Tell whether the class wins even if each tree takes, against each rival, its worst leaf."""
        values = self._values[leaves]
        starts = np.flatnonzero(np.diff(self._trees[leaves], prepend=-1))
        worst = np.minimum.reduceat(values[:, [winner]] - values, starts)
        leads = self._base[winner] - self._base + worst.sum(axis=0)
        return bool((leads[:winner] > 0).all() and (leads[winner:] >= 0).all())  # a tie goes to the first

    def worst_support(self, tree: Tree) -> NDArray[np.float64]:
        """For each node and class, the least that a leaf below adds to the class's lead over any rival."""
        values = self._by_class(tree)
        second, first = np.partition(values, -2, axis=1)[:, -2:].T[:, :, None]
        worst = np.empty((len(tree.nodes), values.shape[1]))
        worst[[isinstance(node, Leaf) for node in tree.nodes]] = values - np.where(
            values < first, first, second
        )
        for position in reversed(range(len(tree.nodes))):
            if children := tree.children[position]:
                worst[position] = worst[list(children)].min(axis=0)
        return worst

    def _by_class(self, tree: Tree) -> NDArray[np.float64]:
        values = np.array([leaf.values for leaf in tree.leaves], dtype=np.float64)
        first = tree.first_score + self._model.uses_cutoff
        return np.pad(values, [(0, 0), (first, len(self._model.classes) - first - values.shape[1])])

    def _leaf_regions(self, tree: Tree) -> list[Region]:
        regions: dict[int, Region] = {0: {}}
        for position, node in enumerate(tree.nodes):
            if not isinstance(node, Leaf):
                region = regions.pop(position)
                parts = divide(region, node, self._model.features)
                regions |= {c: part or region for c, part in zip(tree.children[position], parts, strict=True)}
        return [regions[position] for position in sorted(regions)]
