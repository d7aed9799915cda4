"""A decision tree, held as its nodes in pre-order.

A split is followed by its subtrees, one after the other. So nodes hold no links, a subtree is a
slice, and no file can describe a cycle.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import TypeAlias, TypeVar

from msgspec import Struct

State = TypeVar("State")


class Leaf(Struct, frozen=True, array_like=True, gc=False, tag="leaf"):
    values: tuple[float, ...]
    weight: float = 0.0
    """The training rows that ended here, or their share. It guides tuning and reports, never an answer."""

    @property
    def arity(self) -> int:
        return 0


class Threshold(Struct, frozen=True, array_like=True, gc=False, tag="threshold"):
    """Sends `x <= limit` to the first child, the left one, and larger values to the second."""

    feature: int
    limit: float
    """A float32 value or, for an integer feature, any whole number too."""
    missing_left: bool

    @property
    def arity(self) -> int:
        return 2


class Switch(Struct, frozen=True, array_like=True, gc=False, tag="switch"):
    """Sends a category's code to child number `routes[code]`. Every child gets at least one code."""

    feature: int
    routes: tuple[int, ...]

    @property
    def arity(self) -> int:
        return max(self.routes) + 1


Split: TypeAlias = Threshold | Switch
Node: TypeAlias = Leaf | Threshold | Switch


@dataclass(frozen=True)
class Tree:
    nodes: tuple[Node, ...]
    first_score: int = 0
    """A leaf's values add to the model's scores from this one on."""

    @classmethod
    def unfold(
        cls, root: State, expand: Callable[[State], tuple[Node, Sequence[State]]], first_score: int = 0
    ) -> "Tree":
        """Build a tree from any other form: `expand` gives a state's node and its children's states."""
        nodes, pending = [], [root]
        while pending:
            node, children = expand(pending.pop())
            nodes.append(node)
            pending.extend(reversed(children))
        return cls(tuple(nodes), first_score)

    @cached_property
    def children(self) -> Sequence[tuple[int, ...]]:
        """The positions of each node's children."""
        children: list[tuple[int, ...]] = [()] * len(self.nodes)
        subtrees: list[int] = []
        for position in reversed(range(len(self.nodes))):
            if arity := self.nodes[position].arity:
                children[position] = tuple(subtrees[: -arity - 1 : -1])
                del subtrees[-arity:]
            subtrees.append(position)
        return children

    @cached_property
    def sizes(self) -> Sequence[int]:
        """The number of nodes in each node's subtree, itself included."""
        sizes = [1] * len(self.nodes)
        for position in reversed(range(len(self.nodes))):
            if children := self.children[position]:
                sizes[position] = children[-1] + sizes[children[-1]] - position
        return sizes

    @cached_property
    def weights(self) -> Sequence[float]:
        """The number of training rows that reached each node."""
        weights = [node.weight if isinstance(node, Leaf) else 0.0 for node in self.nodes]
        for position in reversed(range(len(self.nodes))):
            for child in self.children[position]:
                weights[position] += weights[child]
        return weights

    @property
    def counts_rows(self) -> bool:
        """Whether the weights are rows. A library that keeps no counts gives shares, which sum to 1."""
        return self.weights[0] > 1.5

    @cached_property
    def depths(self) -> Sequence[int]:
        """The number of splits above each node."""
        depths = [0] * len(self.nodes)
        for position, children in enumerate(self.children):
            for child in children:
                depths[child] = depths[position] + 1
        return depths

    @cached_property
    def shares(self) -> Sequence[float]:
        """The share of training rows that reached each node; without weights, its share of the leaves."""
        weights = self.weights if self.weights[0] else [size + 1 for size in self.sizes]
        return [weight / weights[0] for weight in weights]

    @cached_property
    def mean_depth(self) -> float:
        """The number of splits that a row meets."""
        return sum(share for share, children in zip(self.shares, self.children, strict=True) if children)

    @cached_property
    def leaves(self) -> Sequence[Leaf]:
        """The leaves from left to right. A leaf's place here is its rule number."""
        return [node for node in self.nodes if isinstance(node, Leaf)]

    @cached_property
    def leaves_before(self) -> Sequence[int]:
        """The number of leaves before each position, and in all. At a leaf, that is its rule number."""
        return list(accumulate((isinstance(node, Leaf) for node in self.nodes), initial=0))

    @property
    def splits(self) -> Iterator[Split]:
        return (node for node in self.nodes if not isinstance(node, Leaf))

    def path_to(self, position: int) -> list[tuple[Split, int]]:
        """List the splits above a node, from the root down, each with the number of the child taken."""
        path, here = [], 0
        while here != position:
            split = self.nodes[here]
            assert not isinstance(split, Leaf)
            taken = sum(child <= position for child in self.children[here]) - 1
            path.append((split, taken))
            here = self.children[here][taken]
        return path
