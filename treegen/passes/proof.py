"""Proving that an ensemble elects one class throughout a region."""

import numpy as np
from numpy.typing import NDArray

from treegen.model import Leaf, Model, Tree
from treegen.passes.duel import Duel
from treegen.passes.region import Region, Span, divide, whole_span

_MOST_STEPS = 150  # of one search
_MOST_SEARCHED_LEAVES = 4000  # among more, a search takes long and seldom ends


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
        self._duels: dict[tuple[int, int], Duel] = {}
        self._overlaps: dict[int, NDArray[np.intp]] = {}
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
        """Tell whether the class is sure to win. Most rivals lose even if each tree takes its worst leaf."""
        values = self._values[leaves]
        starts = np.flatnonzero(np.diff(self._trees[leaves], prepend=-1))
        worst = np.minimum.reduceat(values[:, [winner]] - values, starts)
        leads = self._base[winner] - self._base + worst.sum(axis=0)
        leads[:winner] -= 1  # a tie goes to the first
        rivals = np.argsort(leads, kind="stable")[: np.count_nonzero(leads < 0)].tolist()
        if len(self.all_leaves) > _MOST_SEARCHED_LEAVES:
            return not rivals
        return all(self._duel(winner, rival).is_won(leaves, _MOST_STEPS) for rival in rivals)

    def _duel(self, winner: int, rival: int) -> Duel:
        if (winner, rival) not in self._duels:
            lead = int(self._base[winner] - self._base[rival]) - (rival < winner)
            gains = (self._values[:, rival] - self._values[:, winner]).astype(np.int64)
            self._duels[winner, rival] = Duel(lead, gains, self._trees, self._overlapping)
        return self._duels[winner, rival]

    def _overlapping(self, leaf: int) -> NDArray[np.intp]:
        if leaf not in self._overlaps:
            leaves = self.all_leaves
            for feature in self._regions[leaf]:
                leaves = self.narrow(leaves, feature, self._regions[leaf])
            self._overlaps[leaf] = leaves
        return self._overlaps[leaf]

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
