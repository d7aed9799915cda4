"""A tree cut down to what can be looked at. The branches that most rows take are the ones that are kept."""

import heapq
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from treegen.explain import Rule, node_counts, rules
from treegen.model import Leaf, Model, Node, Tree
from treegen.model.wording import describe

_MOST_MIXED = 8
_DEEPEST = 40  # browsers flatten what is nested more than 512 deep, and no screen is so wide


@dataclass(frozen=True)
class DrawnNode:
    """A node as it is drawn. A list of them is in pre-order."""

    depth: int
    condition: str
    rows: float | None
    leaves: int
    mix: tuple[tuple[int, float], ...]
    """The commonest classes of the rows that come here, each with its share. Empty if that is not known."""
    rule: Rule | None
    """Set for a leaf."""
    has_children: bool
    """Whether children are drawn. A node with neither children nor a rule stands for `leaves` leaves."""
    starts_open: bool
    closes: int
    """How many of its ancestors have this node as their last."""

    @property
    def winner(self) -> int:
        return max(self.mix, key=lambda pair: pair[1])[0] if self.mix else 0


def drawn_nodes(model: Model, number: int, most: int, most_open: int = 0) -> list[DrawnNode]:
    """Draw at most `most` nodes of one tree, of which `most_open` show before anything is unfolded."""
    tree = model.trees[number]
    drawn, opened = _unfolded(tree, most), _unfolded(tree, most_open or most)
    counts = node_counts(model, tree)[1]
    conditions = {0: ""}
    for position in drawn:
        split = tree.nodes[position]
        assert not isinstance(split, Leaf)
        for way, child in enumerate(tree.children[position]):
            conditions[child] = describe(model.features[split.feature], split, way)

    positions = sorted(conditions)
    rules_at = _rules_at(model, number, positions)
    next_depths = [*(tree.depths[position] for position in positions[1:]), 0]
    found = []
    for position, next_depth in zip(positions, next_depths, strict=True):
        found.append(
            DrawnNode(
                depth=tree.depths[position],
                condition=conditions[position],
                rows=tree.weights[position] if tree.counts_rows else None,
                leaves=tree.leaves_before[position + tree.sizes[position]] - tree.leaves_before[position],
                mix=() if counts is None else _mix(counts[position]),
                rule=rules_at.get(position),
                has_children=position in drawn,
                starts_open=position in opened,
                closes=max(0, tree.depths[position] - next_depth),
            )
        )
    return found


def busiest_rules(model: Model, most: int) -> list[Rule]:
    """List the first tree's rules that most rows follow, the commonest first."""
    tree = model.trees[0]
    leaves = (position for position, children in enumerate(tree.children) if not children)
    busiest = heapq.nlargest(most, leaves, key=tree.weights.__getitem__)
    rules_at = _rules_at(model, 0, sorted(busiest))
    return [rules_at[position] for position in busiest]


def _rules_at(model: Model, number: int, positions: Sequence[int]) -> dict[int, Rule]:
    """Word the leaves at these sorted positions. Wording all of a large tree would take seconds."""
    tree, ends = model.trees[number], []

    def expand(position: int) -> tuple[Node, Sequence[int]]:
        node, children = tree.nodes[position], tree.children[position]
        end = position + tree.sizes[position]
        leads_to_one = bisect_left(positions, position + 1) < bisect_left(positions, end)
        if leads_to_one:
            return node, children
        ends.append(position)
        return (Leaf(tree.leaves[0].values, tree.weights[position]) if children else node), ()

    trimmed = Tree.unfold(0, expand, tree.first_score)
    found = rules(replace(model, trees=(*model.trees[:number], trimmed, *model.trees[number + 1 :])), number)
    return {
        position: replace(rule, number=tree.leaves_before[position])
        for position, rule in zip(ends, found, strict=True)
        if not tree.children[position]
    }


def _unfolded(tree: Tree, most: int) -> set[int]:
    """Choose the splits whose children are shown. The root's always are."""
    weights = tree.weights if tree.weights[0] else tree.sizes
    unfolded: set[int] = set()
    waiting, count = [(0.0, 0)], 1
    while waiting:
        position = heapq.heappop(waiting)[1]
        children = tree.children[position]
        has_room = count + len(children) <= most and tree.depths[position] < _DEEPEST
        if children and (has_room or position == 0):
            unfolded.add(position)
            count += len(children)
            for child in children:
                heapq.heappush(waiting, (-weights[child], child))
    return unfolded


def _mix(counts: NDArray[np.float64]) -> tuple[tuple[int, float], ...]:
    shares = counts / max(counts.sum(), 1e-9)
    commonest = np.sort(np.argsort(-shares, kind="stable")[:_MOST_MIXED]).tolist()
    least = min(0.01, shares.max())
    return tuple((index, float(shares[index])) for index in commonest if shares[index] >= least > 0)
