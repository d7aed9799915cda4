"""Sending many rows through many trees at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from treegen.model.feature import Feature
from treegen.model.rows import Rows, blank_missing
from treegen.model.tree import Switch, Threshold, Tree

_WALKS_AT_ONCE = 2**16  # small enough to stay in the processor's cache


class Walker:
    """Trees as flat arrays, so that one NumPy step moves every row down one level of every tree."""

    def __init__(self, trees: Sequence[Tree], features: Sequence[Feature]) -> None:
        self._features = features
        self._roots = np.cumsum([0, *(len(tree.nodes) for tree in trees)])[:-1]
        records: list[tuple[int, float, bool, bool, int]] = []
        exits: list[int] = []
        for root, tree in zip(self._roots.tolist(), trees, strict=True):
            for node, children in zip(tree.nodes, tree.children, strict=True):
                if isinstance(node, Threshold):
                    records.append((node.feature, node.limit, node.missing_left, False, len(exits)))
                    exits += root + children[0], root + children[1]
                elif isinstance(node, Switch):
                    records.append((node.feature, 0.0, False, True, len(exits)))
                    exits += (root + children[route] for route in node.routes)
                else:
                    records.append((-1, 0.0, False, False, 0))
        columns = map(np.array, zip(*records, strict=True))
        self._feature, self._limit, self._missing_left, self._is_switch, self._first_exit = columns
        self._exits = np.array(exits, dtype=np.intp)

    def leaves(self, rows: Rows) -> NDArray[np.intp]:
        """Return, for each row and tree, the position in that tree of the leaf that the row reaches."""
        found = np.empty((len(rows), len(self._roots)), dtype=np.intp)
        step = max(1, _WALKS_AT_ONCE // len(self._roots))
        for start in range(0, len(rows), step):
            found[start : start + step] = self._walk(
                blank_missing(rows[start : start + step], self._features)
            )
        return found

    def _walk(self, rows: Rows) -> NDArray[np.intp]:
        cells, has_nan, has_switch = rows.ravel(), np.isnan(rows).any(), self._is_switch.any()
        ends = np.tile(self._roots, len(rows))
        walks = np.flatnonzero(self._feature[ends] >= 0)
        nodes, row_starts = ends[walks], walks // len(self._roots) * rows.shape[1]
        while len(walks):
            x = cells[row_starts + self._feature[nodes]]
            way = x > self._limit[nodes]
            if has_nan:
                way |= np.isnan(x) & ~self._missing_left[nodes]
            if has_switch:
                way = np.where(self._is_switch[nodes], x, way).astype(np.intp)
            nodes = self._exits[self._first_exit[nodes] + way]
            going = self._feature[nodes] >= 0
            if not going.all():
                ends[walks] = nodes
                walks, nodes, row_starts = walks[going], nodes[going], row_starts[going]
        return np.asarray(ends.reshape(len(rows), -1) - self._roots)
