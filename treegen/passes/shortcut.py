"""One small tree that answers for a whole ensemble wherever the answer can be proved.

Most readings lie far from any boundary, and a few comparisons place them in a region where no
combination of the leaves still in reach could elect another class. The rows only suggest which
regions to try. The proof looks at the trees alone, so it holds for every input.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from treegen.model import Leaf, Model, Node, Rows, Split, Switch, Threshold, Tree
from treegen.model.rows import blank_missing
from treegen.passes.proof import Prover
from treegen.passes.region import Region, Span, divide
from treegen.passes.simplify import simplify

UNDECIDED = -1
"""The value of a leaf that leaves the answer to the ensemble. The others hold a class."""

_MOST_TESTS = 600_000  # rows are sampled down to this many tests met on their paths
_MOST_LEAF_VALUES = 1_000_000
_LEAST_SAVING = 0.0008  # of the ensemble's time, for each split that the shortcut adds
_LEAST_ROWS_SAVED = 1.5  # a region that fits only a row or two will rarely be met again
_LEAST_TOTAL_SAVING = 0.1
_MOST_NEGATIVE = 0.01  # of an unsigned feature's rows
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Shortcut:
    tree: Tree
    unsigned: frozenset[int]
    """Floats whose negative values may go the way of missing ones, so that one comparison rules out both."""


@dataclass(frozen=True)
class _Tests:
    """Each split that a row meets, and how much its other branches could harm the row's class."""

    row: NDArray[np.intp]
    walk: NDArray[np.intp]
    """Numbers the pairs of a row and a tree."""
    feature: NDArray[np.intp]
    limit: NDArray[np.float64]
    harm: NDArray[np.float64]

    def __getitem__(self, chosen: NDArray[np.bool_]) -> "_Tests":
        return _Tests(*(column[chosen] for column in vars(self).values()))


@dataclass
class _Branch:
    region: Region
    rows: NDArray[np.intp]
    depth: int
    node: Node = field(default_factory=lambda: Leaf((UNDECIDED,)))
    children: list["_Branch"] = field(default_factory=list)
    saving: float = 0.0


def find_shortcut(model: Model, rows: Rows) -> Shortcut | None:
    """Grow a shortcut for a classifier with whole-number leaves, or return None if none would pay."""
    if model.leaf_count * (len(model.classes) + len(model.used_features)) > _MOST_LEAF_VALUES:
        return None
    tests_a_row = sum(tree.mean_depth + 1 for tree in model.trees)
    rows = _present(model, rows)[:: math.ceil(len(rows) * tests_a_row / _MOST_TESTS)]
    if not len(rows):
        return None
    prover, classes = Prover(model), model.decide(model.scores(rows))
    additions = sum(
        np.count_nonzero([leaf.values for leaf in tree.leaves], axis=1).mean() for tree in model.trees
    )
    full_cost = 0.6 * (tests_a_row + additions)  # in comparisons; an early exit skips the rest
    price = full_cost * max(_LEAST_SAVING * len(rows), _LEAST_ROWS_SAVED)

    root = _Branch({}, np.arange(len(rows)), 0)
    grown, pending = [], [(root, _tests_met(model, rows, classes, prover), prover.all_leaves)]
    while pending:
        branch, tests, in_reach = pending.pop()
        grown.append(branch)
        if len(branch.rows) * (full_cost - branch.depth) <= price:
            continue
        likeliest = int(classes[branch.rows[0]])
        if (classes[branch.rows] == likeliest).all() and prover.proves(likeliest, in_reach):
            branch.node, branch.saving = Leaf((likeliest,)), len(branch.rows) * full_cost
        elif split := _best_split(model, rows, branch, tests):
            branch.node = split
            ways = _ways(split, rows)
            for way, part in enumerate(divide(branch.region, split, model.features)):
                region = _without_missing(part or {}, split.feature)
                child = _Branch(region, branch.rows[ways[branch.rows] == way], branch.depth + 1)
                branch.children.append(child)
                if len(child.rows):
                    open_tests = tests[(ways[tests.row] == way) & ~_settled(tests, split, way)]
                    pending.append((child, open_tests, prover.narrow(in_reach, split.feature, region)))

    for branch in reversed(grown):
        if branch.children:
            cost = len(branch.rows) * (1 + _needs_presence_test(model, branch) / 2) + price
            branch.saving = sum(child.saving for child in branch.children) - cost
            if branch.saving <= 0:
                branch.node, branch.children, branch.saving = Leaf((UNDECIDED,)), [], 0.0
    if root.saving < _LEAST_TOTAL_SAVING * full_cost * len(rows):
        return None
    unsigned = _unsigned(model, rows, (branch.node for branch in grown))
    return Shortcut(simplify(_as_tree(model, root, unsigned), model.features), unsigned)


def _present(model: Model, rows: Rows) -> Rows:
    """Keep the rows that miss no value that the model reads. The others are left to the ensemble."""
    blanked = blank_missing(rows, model.features)
    return rows[~np.isnan(blanked[:, list(model.used_features)]).any(axis=1)]


def _tests_met(model: Model, rows: Rows, classes: NDArray[np.intp], prover: Prover) -> _Tests:
    columns = []
    for number, (tree, reached) in enumerate(zip(model.trees, model.leaves(rows).T, strict=True)):
        worst = prover.worst_support(tree)
        parents = np.zeros(len(tree.nodes), dtype=np.intp)
        worst_sibling = np.zeros_like(worst)
        for position, children in enumerate(tree.children):
            for child in children:
                parents[child] = position
                other = children[child == children[0]] if len(children) == 2 else position
                worst_sibling[child] = worst[other]
        features = np.array([getattr(node, "feature", 0) for node in tree.nodes])
        limits = np.array([getattr(node, "limit", math.nan) for node in tree.nodes])
        row, node = np.arange(len(rows)), reached
        while (climbing := node > 0).any():
            row, node = row[climbing], node[climbing]
            harm = worst[reached[row], classes[row]] - worst_sibling[node, classes[row]]
            node = parents[node]
            columns.append((row, row * len(model.trees) + number, features[node], limits[node], harm))
    empty = np.empty(0, dtype=np.intp)
    tests = _Tests(*map(np.concatenate, zip(*columns or [(empty,) * 5], strict=True)))
    return tests[tests.harm > 0]


def _best_split(model: Model, rows: Rows, branch: _Branch, tests: _Tests) -> Split | None:
    """Choose the split that settles the most harm, favouring trees that have few open tests left."""
    _, walks, open_counts = np.unique(tests.walk, return_inverse=True, return_counts=True)
    worth = tests.harm / open_counts[walks]
    best: Split | None = None
    most = 0.0
    for index in np.unique(tests.feature).tolist():
        own = tests.feature == index
        split: Split
        if model.features[index].is_category:
            seen = np.unique(rows[branch.rows, index]).astype(int).tolist()
            others = len(seen) < model.features[index].code_count
            places = {code: place for place, code in enumerate(seen, start=others)}
            routes = tuple(places.get(code, 0) for code in range(model.features[index].code_count))
            gain, split = float(worth[own].sum()), Switch(index, routes)
        else:
            # A cut anywhere between a row's value and a test's limit settles that test for that row.
            limits, test_place = np.unique(tests.limit[own], return_inverse=True)
            row_place = np.searchsorted(limits, rows[tests.row[own], index])
            first, last = np.minimum(row_place, test_place), np.maximum(row_place - 1, test_place)
            starts, ends = (np.bincount(at, worth[own], len(limits) + 1) for at in (first, last + 1))
            gains = np.cumsum(starts - ends)[:-1]
            gain, split = float(gains.max()), Threshold(index, float(limits[gains.argmax()]), False)
        if gain > most:
            best, most = split, gain
    return best


def _ways(split: Split, rows: Rows) -> NDArray[np.intp]:
    x = rows[:, split.feature]
    if isinstance(split, Switch):
        return np.array(split.routes)[x.astype(np.intp)]
    return (x > split.limit).astype(np.intp)


def _settled(tests: _Tests, split: Split, way: int) -> NDArray[np.bool_]:
    same_feature: NDArray[np.bool_] = tests.feature == split.feature
    if isinstance(split, Switch):
        return same_feature
    return same_feature & (tests.limit <= split.limit if way else tests.limit >= split.limit)


def _without_missing(region: Region, feature: int) -> Region:
    span = region.get(feature)
    return region | {feature: span._replace(missing=False)} if isinstance(span, Span) else region


def _needs_presence_test(model: Model, branch: _Branch) -> bool:
    node = branch.node
    first_use = isinstance(node, Threshold) and node.feature not in branch.region
    return first_use and isinstance(node, Threshold) and model.features[node.feature].can_be_missing


def _unsigned(model: Model, rows: Rows, splits: Iterable[Node]) -> frozenset[int]:
    signed = {s.feature for s in splits if isinstance(s, Threshold) and not 0 <= s.limit < _LARGEST_FLOAT}
    floats = (
        i for i, feature in enumerate(model.features) if feature.type == "float32" and not feature.missing
    )
    return frozenset(i for i in floats if i not in signed and np.signbit(rows[:, i]).mean() < _MOST_NEGATIVE)


def _as_tree(model: Model, root: _Branch, unsigned: frozenset[int]) -> Tree:
    """Send missing values to the ensemble, as the proofs assumed.

    A number is checked before its first use. An unsigned one is checked only if it is above every limit.
    """
    nobody = _Branch({}, np.empty(0, dtype=np.intp), 0)

    def expand(state: tuple[_Branch, frozenset[int]]) -> tuple[Node, list[tuple[_Branch, frozenset[int]]]]:
        branch, present = state
        node = branch.node
        tested = {node.feature} if isinstance(node, Threshold) else set()
        used = {index for index, part in branch.region.items() if isinstance(part, Span)}
        for index in (used - tested | tested - unsigned) - present:
            if model.features[index].can_be_missing:
                check = Threshold(index, _LARGEST_FLOAT if index in unsigned else math.inf, False)
                return check, [(branch, present | {index}), (nobody, present)]
        if isinstance(node, Leaf):
            return Leaf(node.values, len(branch.rows)), []
        first, *others = branch.children
        return node, [(first, present | tested), *((child, present) for child in others)]

    return Tree.unfold((root, frozenset[int]()), expand)
