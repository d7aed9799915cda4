"""Choosing a shortcut's next split: the one that settles most of what could overturn its rows' classes."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treegen.model import Model, Rows, Split, Switch, Threshold
from treegen.passes.proof import Prover

_FINALISTS = 32
_PARTING_BONUS, _SCATTERING_PENALTY = 0.5, 0.7  # for each bit of entropy


@dataclass(frozen=True)
class Tests:
    """Each split that a row meets, and how much its other branches could harm the row's class."""

    row: NDArray[np.intp]
    walk: NDArray[np.intp]
    """Numbers the pairs of a row and a tree. The tests of a walk lie together."""
    cut: NDArray[np.intp]
    first: NDArray[np.intp]
    last: NDArray[np.intp]
    """The cuts from `first` to `last` lie between the row's value and the limit, and so settle the test."""
    harm: NDArray[np.float64]

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> "Tests":
        return Tests(*(column[chosen] for column in vars(self).values()))


class CutPoints:
    """Numbers the model's limits, feature by feature and in order. A category has one cut, at infinity."""

    def __init__(self, model: Model, rows: Rows, classes: NDArray[np.intp]) -> None:
        self._model, self._rows, self._classes = model, rows, classes
        found = {(s.feature, getattr(s, "limit", math.inf)) for tree in model.trees for s in tree.splits}
        self._numbers = {cut: number for number, cut in enumerate(sorted(found))}
        self._features = np.array([feature for feature, _ in self._numbers], dtype=np.intp)
        self._limits = np.array([limit for _, limit in self._numbers])
        self._places = np.zeros(rows.shape, dtype=np.intp)  # the first cut that sends each value left
        for index in model.used_features:
            above = np.searchsorted(self.limits(index), rows[:, index])
            self._places[:, index] = np.searchsorted(self._features, index) + above

    def limits(self, feature: int) -> NDArray[np.float64]:
        return self._limits[slice(*np.searchsorted(self._features, [feature, feature + 1]))]

    def tests_met(self, prover: Prover) -> Tests:
        model, classes, columns = self._model, self._classes, []
        for number, (tree, reached) in enumerate(zip(model.trees, model.leaves(self._rows).T, strict=True)):
            worst = prover.worst_support(tree)
            parents, cuts = np.zeros((2, len(tree.nodes)), dtype=np.intp)
            worst_sibling = np.zeros_like(worst)
            for position, (split, children) in enumerate(zip(tree.nodes, tree.children, strict=True)):
                for child in children:
                    parents[child] = position
                    cuts[child] = self._numbers[
                        getattr(split, "feature", 0), getattr(split, "limit", math.inf)
                    ]
                    other = children[child == children[0]] if len(children) == 2 else position
                    worst_sibling[child] = worst[other]
            row, node = np.arange(len(reached)), reached
            while (climbing := node > 0).any():
                row, node = row[climbing], node[climbing]
                harm = worst[reached[row], classes[row]] - worst_sibling[node, classes[row]]
                columns.append((row, row * len(model.trees) + number, cuts[node], harm))
                node = parents[node]
        row, walk, cut, harm = map(
            np.concatenate, zip(*columns or [(np.empty(0, np.intp),) * 4], strict=True)
        )
        place = self._places[row, self._features[cut]]
        tests = Tests(row, walk, cut, np.minimum(place, cut), np.maximum(place - 1, cut), harm)[harm > 0]
        return tests[np.argsort(tests.walk, kind="stable")]

    def best(self, rows: NDArray[np.intp], tests: Tests) -> int:
        """Favour trees that have few open tests left, and cuts that part classes but keep each together."""
        walks = np.cumsum(np.diff(tests.walk, prepend=-1) > 0)
        worth, count = tests.harm / np.bincount(walks)[walks], len(self._limits) + 1
        gains = np.cumsum(np.bincount(tests.first, worth, count) - np.bincount(tests.last + 1, worth, count))
        open_cuts = np.flatnonzero(np.bincount(tests.cut))
        cuts = open_cuts[np.argsort(-gains[open_cuts], kind="stable")[:_FINALISTS]]

        are_right = self._places[np.ix_(rows, self._features[cuts])] > cuts
        _, classes, sizes = np.unique(self._classes[rows], return_inverse=True, return_counts=True)
        right = np.add.reduceat(are_right[np.argsort(classes)], np.cumsum(sizes) - sizes, dtype=np.intp).T
        parted = _entropy(right.sum(axis=1), len(rows))
        scattered = _entropy(right, sizes) @ sizes / len(rows)
        bonus = _PARTING_BONUS * (parted - scattered) - _SCATTERING_PENALTY * scattered
        return int(cuts[np.argmax(gains[cuts] * np.exp(bonus))])

    def split(self, cut: int, rows: NDArray[np.intp]) -> Split:
        """Each category that the rows hold gets a child of its own."""
        index = int(self._features[cut])
        if not (feature := self._model.features[index]).is_category:
            return Threshold(index, float(self._limits[cut]), False)
        seen = np.unique(self._rows[rows, index]).astype(int).tolist()
        places = {code: place for place, code in enumerate(seen, start=len(seen) < feature.code_count)}
        return Switch(index, tuple(places.get(code, 0) for code in range(feature.code_count)))

    def ways(self, split: Split, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        x: NDArray[np.float64] = self._rows[rows, split.feature]
        if isinstance(split, Switch):
            return np.array(split.routes)[x.astype(np.intp)]
        return (x > split.limit).astype(np.intp)


def _entropy(part: NDArray[np.intp], whole: NDArray[np.intp] | int) -> NDArray[np.float64]:
    share = np.clip(part / whole, 1e-9, 1 - 1e-9)
    return np.asarray(-share * np.log2(share) - (1 - share) * np.log2(1 - share))
