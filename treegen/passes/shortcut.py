"""One small tree that answers for a whole ensemble wherever the answer can be proved.

Most readings lie far from any boundary, and a few comparisons place them in a region where no
combination of the leaves still in reach could elect another class. The rows only suggest which
regions to try. The proof looks at the trees alone, so it holds for every input.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from treegen.model import Leaf, Model, Node, Rows, Threshold, Tree
from treegen.model.rows import blank_missing
from treegen.passes.region import Span
from treegen.passes.rival_search import RivalSearch, SearchBranch
from treegen.passes.simplify import simplify

_MOST_TESTS = 1_200_000  # rows are sampled down to this many tests met on their paths
_MOST_LEAF_VALUES = 1_000_000
_MOST_NEGATIVE = 0.01  # of an unsigned feature's rows
HUGE = 2.0**127
"""The limit that sends an unsigned feature's missing and negative values to the ensemble."""


@dataclass(frozen=True)
class Shortcut:
    tree: Tree
    unsigned: frozenset[int]
    """Floats whose negative values may go the way of missing ones, so that one comparison rules out both."""


def find_shortcut(model: Model, rows: Rows, time: float = 1.0, size: float = 1.0) -> Shortcut | None:
    """Grow a shortcut for a classifier with whole-number leaves, or return None if none would pay.

    `time` and `size` compare the ensemble behind it with if/else trees that are all run.
    """
    if model.leaf_count * (len(model.classes) + len(model.used_features)) > _MOST_LEAF_VALUES:
        return None
    tests_a_row = sum(tree.mean_depth + 1 for tree in model.trees)
    rows = _present(model, rows)[:: math.ceil(len(rows) * tests_a_row / _MOST_TESTS)]
    if not len(rows):
        return None
    search = RivalSearch(model, rows, time, size)
    root = search.grow()
    if not search.prune(root):
        return None
    search.widen(root)
    unsigned = _unsigned(model, rows, (branch.node for branch in root.below()))
    return Shortcut(simplify(_as_tree(model, root, unsigned), model.features), unsigned)


def _present(model: Model, rows: Rows) -> Rows:
    """Keep the rows that miss no value that the model reads. The others are left to the ensemble."""
    blanked = blank_missing(rows, model.features)
    return rows[~np.isnan(blanked[:, list(model.used_features)]).any(axis=1)]


def _unsigned(model: Model, rows: Rows, splits: Iterable[Node]) -> frozenset[int]:
    signed = {s.feature for s in splits if isinstance(s, Threshold) and not 0 <= s.limit < HUGE}
    floats = (
        i for i, feature in enumerate(model.features) if feature.type == "float32" and not feature.missing
    )
    return frozenset(i for i in floats if i not in signed and np.signbit(rows[:, i]).mean() < _MOST_NEGATIVE)


def _as_tree(model: Model, root: SearchBranch, unsigned: frozenset[int]) -> Tree:
    """Send missing values to the ensemble, as the proofs assumed.

    A number is checked before its first use. An unsigned one is checked only if it is above every limit.
    """
    nobody = SearchBranch({}, np.empty(0, dtype=np.intp))

    def expand(
        state: tuple[SearchBranch, frozenset[int]],
    ) -> tuple[Node, list[tuple[SearchBranch, frozenset[int]]]]:
        branch, present = state
        node = branch.node
        tested = {node.feature} if isinstance(node, Threshold) else set()
        used = {index for index, part in branch.region.items() if isinstance(part, Span)}
        for index in (used - tested | tested - unsigned) - present:
            if model.features[index].can_be_missing:
                check = Threshold(index, HUGE if index in unsigned else math.inf, False)
                return check, [(branch, present | {index}), (nobody, present)]
        if isinstance(node, Leaf):
            return Leaf(node.values, len(branch.rows)), []
        first, *others = branch.children
        return node, [(first, present | tested), *((child, present) for child in others)]

    return Tree.unfold((root, frozenset[int]()), expand)
