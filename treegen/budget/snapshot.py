"""A model while it is searched for, and the `Model` that it stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from treegen.budget.binning import Bins
from treegen.budget.moves import Binned, Nodes, reached
from treegen.budget.problem import Problem
from treegen.model import Leaf, Model, Node, Tree

Kind: TypeAlias = Literal["tree", "forest", "boosted trees"]

_SOURCES = {"tree": "decision tree", "forest": "forest", "boosted trees": "boosted ensemble"}


@dataclass(frozen=True)
class Member:
    nodes: Nodes
    score: int | None
    """A leaf adds `step` times its answer to this score or, with None, `step` to the class that it names."""
    step: float
    levels: int
    """How many answers a leaf can give."""

    @property
    def splits(self) -> int:
        return len(self.nodes) // 2


@dataclass(frozen=True)
class Snapshot:
    kind: Kind
    grid: Bins
    members: Sequence[Member]
    base: tuple[float, ...]
    deepest: int
    """The most splits on a path."""
    step: float = 1.0
    """Of the trees that boosting adds: in log-odds or, in a regression, as a share of the error left."""
    levels: int = 1

    @property
    def splits(self) -> int:
        return sum(member.splits for member in self.members)

    @property
    def is_boosted(self) -> bool:
        return self.kind == "boosted trees"

    def model(self, problem: Problem, data: Binned) -> Model:
        """Every step is a power of two or a few times one, so the chip stores the leaves exactly."""
        members = self.members or [Member([~0], 0, 1.0, 1)]
        trees = tuple(Tree(tuple(self._nodes(own, problem, data)), own.score or 0) for own in members)
        model = replace(problem.blank, trees=trees, base=self.base, source=_SOURCES[self.kind])
        if not model.is_classifier:
            return model
        model = replace(model, class_weights=problem.class_factors)
        if self.is_boosted:
            return replace(model, link="softmax" if len(self.base) > 1 else "sigmoid")
        return replace(model, divisor=sum(member.step for member in members))

    def _nodes(self, member: Member, problem: Problem, data: Binned) -> Iterator[Node]:
        for node, rows in zip(member.nodes, reached(member.nodes, data), strict=True):
            if node >= 0:
                yield self.grid.split(node)
                continue
            values = np.array([float(~node)])
            if member.score is None:
                values = (np.arange(len(self.base)) == ~node) * 1.0
            if member.score is None and self.kind == "tree" and len(rows):
                # `predict` stores only a lone tree's classes, so real probabilities cost it nothing.
                shares = np.bincount(problem.labels[rows], problem.weights[rows], len(self.base))
                values = shares / shares.sum()
            yield Leaf(tuple((member.step * values).tolist()), float(problem.repeats[rows].sum()))
