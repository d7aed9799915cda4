"""Numbers that take a side of their own, which is neither their neighbours' nor NaN's.

XGBoost sends a sparse matrix's zeros to each split's default side, while an imputer before it has sent NaN
elsewhere. No one Threshold says that, so such a hole is cut out with splits of its own.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Literal, TypeAlias

from treegen.importers.common.fitted_trees import require_few_nodes
from treegen.model import Node, Threshold, Tree, below

Hole: TypeAlias = tuple[float, float]
"""A closed range of float32 values."""
Region: TypeAlias = Literal["below", "inside", "not above", "above or missing"]
State: TypeAlias = tuple[int, Mapping[int, Region]]
"""A position, and where the splits above it have placed each feature beside its hole."""


class Holed(Threshold, frozen=True):
    hole_left: bool


def cut_out(trees: Sequence[Tree], holes: Mapping[int, Hole]) -> list[Tree]:
    """Replace every Holed split with plain ones."""
    made = count(1)
    return [_without_holes(tree, holes, made) for tree in trees]


def _without_holes(tree: Tree, holes: Mapping[int, Hole], made: Iterator[int]) -> Tree:
    def expand(state: State) -> tuple[Node, Sequence[State]]:
        require_few_nodes(next(made))
        position, regions = state
        while isinstance(node := tree.nodes[position], Holed):
            low, high = holes[node.feature]
            region = regions.get(node.feature)
            if (child := _decided(node, region, low, high)) is not None:
                position = tree.children[position][child]
                continue
            is_harmless = high <= node.limit if node.hole_left else node.limit < low
            if is_harmless or region in ("below", "above or missing"):
                node = Threshold(node.feature, node.limit, node.missing_left)
                break
            parts: tuple[Region, Region]
            if region == "not above":
                limit, parts = below(low), ("below", "inside")
            else:
                limit, parts = high, ("inside" if low == -math.inf else "not above", "above or missing")
            halves = [(position, {**regions, node.feature: part}) for part in parts]
            return Threshold(node.feature, limit, False), halves
        return node, [(child, regions) for child in tree.children[position]]

    root: State = (0, {})
    return Tree.unfold(root, expand, tree.first_score)


def _decided(node: Holed, region: Region | None, low: float, high: float) -> int | None:
    """Return the child that the whole region takes, if there is one."""
    if region == "inside":
        return int(not node.hole_left)
    if region == "below" and below(low) <= node.limit:
        return 0
    if region == "above or missing" and node.limit <= high and not node.missing_left:
        return 1
    return None
