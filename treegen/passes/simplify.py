"""Removing the splits of a tree that cannot change its answer."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from treegen.model import Feature, Leaf, Node, Switch, Threshold, Tree
from treegen.passes.region import Region, divide


def simplify(tree: Tree, features: Sequence[Feature]) -> Tree:
    return merge_equal(drop_decided(tree, features))


def relabel(tree: Tree, values: Iterable[tuple[float, ...]]) -> Tree:
    """Give the leaves new values, from left to right."""
    fresh = iter(values)
    nodes = (Leaf(next(fresh), node.weight) if isinstance(node, Leaf) else node for node in tree.nodes)
    return replace(tree, nodes=tuple(nodes))


def drop_decided(tree: Tree, features: Sequence[Feature]) -> Tree:
    """Remove every branch that no input can take, given the path to it and the feature's type."""

    def expand(state: tuple[int, Region]) -> tuple[Node, list[tuple[int, Region]]]:
        position, region = state
        while not isinstance(node := tree.nodes[position], Leaf):
            parts = zip(tree.children[position], divide(region, node, features), strict=True)
            live = {child: part for child, part in parts if part is not None}
            if len(live) > 1:
                if isinstance(node, Switch):
                    node = _rerouted(node, tree.children[position], list(live))
                return node, list(live.items())
            (position,) = live
        return node, []

    everything: Region = {}
    return Tree.unfold((0, everything), expand, tree.first_score)


def merge_equal(tree: Tree) -> Tree:
    """Join the branches of a split that answer alike, and neighbouring intervals that do."""
    shapes = _Shapes()
    built: list[tuple[int, float]] = []
    for node in reversed(tree.nodes):
        if isinstance(node, Leaf):
            built.append((shapes.number(Leaf(node.values), ()), node.weight))
        else:
            children, weights = zip(*(built.pop() for _ in range(node.arity)), strict=True)
            built.append((shapes.merged(node, children, weights), sum(weights)))

    def expand(state: tuple[int, float]) -> tuple[Node, list[tuple[int, float]]]:
        shape, weight = state
        node, children = shapes.parts[shape]
        if isinstance(node, Leaf):
            return Leaf(node.values, weight), []
        shares = shapes.weights[shape]
        scale = weight / sum(shares) if any(shares) else 0.0
        return node, [(child, share * scale) for child, share in zip(children, shares, strict=True)]

    return Tree.unfold(built[0], expand, tree.first_score)


class _Shapes:
    """Numbers subtrees so that equal ones get the same number."""

    def __init__(self) -> None:
        self.parts: list[tuple[Node, tuple[int, ...]]] = []
        self.weights: list[Sequence[float]] = []
        self._numbers: dict[tuple[Node, tuple[int, ...]], int] = {}

    def number(self, node: Node, children: tuple[int, ...], weights: Sequence[float] = ()) -> int:
        number = self._numbers.setdefault((node, children), len(self.parts))
        if number == len(self.parts):
            self.parts.append((node, children))
            self.weights.append(weights)
        return number

    def merged(self, split: Threshold | Switch, children: tuple[int, ...], weights: Sequence[float]) -> int:
        totals = dict.fromkeys(children, 0.0)
        for child, weight in zip(children, weights, strict=True):
            totals[child] += weight
        if len(totals) == 1:
            return children[0]
        if isinstance(split, Switch):
            return self.number(_rerouted(split, children, list(totals)), tuple(totals), list(totals.values()))
        for side in (0, 1):
            if (joined := self._absorbed(split, children, weights, side)) is not None:
                return joined
        return self.number(split, children, weights)

    def _absorbed(
        self, outer: Threshold, children: tuple[int, ...], weights: Sequence[float], side: int
    ) -> int | None:
        """Turn `x <= a ? A : (x <= b ? A : B)` into `x <= b ? A : B`, or its mirror image for side 1."""
        inner, grandchildren = self.parts[children[1 - side]]
        if not isinstance(inner, Threshold) or inner.feature != outer.feature:
            return None
        if grandchildren[side] != children[side]:
            return None
        if side == 0:
            limit, missing_left = max(outer.limit, inner.limit), outer.missing_left or inner.missing_left
        else:
            limit, missing_left = min(outer.limit, inner.limit), outer.missing_left and inner.missing_left
        shares = list(self.weights[children[1 - side]])
        shares[side] += weights[side]
        return self.number(Threshold(outer.feature, limit, missing_left), grandchildren, shares)


def _rerouted(split: Switch, children: Sequence[int], kept: Sequence[int]) -> Switch:
    """Route to `kept`, a selection of `children`. A code whose child is gone cannot occur."""
    places = {child: place for place, child in enumerate(kept)}
    return Switch(split.feature, tuple(places.get(children[route], 0) for route in split.routes))
