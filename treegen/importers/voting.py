"""Whole votes in place of a forest's averaged probabilities: smaller code, and some other answers."""

from dataclasses import dataclass, replace
from functools import cache

from treegen.errors import InputError
from treegen.model import Leaf, Model, Node, Rows, Tree

_MARK = " with hard voting"


@dataclass(frozen=True)
class Disagreement:
    differing: int
    rows: int

    @property
    def share(self) -> float:
        return self.differing / max(1, self.rows)

    def __str__(self) -> str:
        return (
            f"Hard voting changes the class of {self.differing:,} of {self.rows:,} rows ({self.share:.2%})."
        )


def with_hard_voting(model: Model) -> Model:
    """Give each leaf's whole vote to its likeliest class. Probabilities become shares of the vote."""
    width = len(model.classes)
    is_forest = model.link == "identity" and model.divisor == len(model.trees) and not any(model.base)
    if not (is_forest and all(len(tree.leaves[0].values) == width for tree in model.trees)):
        raise InputError(
            f"Hard voting needs trees that vote for classes, as a random forest classifier's do, and those "
            f"of this {model.source} add up numbers. Leave the option out."
        )

    @cache
    def vote(winner: int) -> tuple[float, ...]:
        return tuple(float(index == winner) for index in range(width))

    def voted(node: Node) -> Node:
        if not isinstance(node, Leaf):
            return node
        return Leaf(vote(node.values.index(max(node.values))), node.weight)

    trees = tuple(Tree(tuple(map(voted, tree.nodes))) for tree in model.trees)
    return replace(model, trees=trees, source=model.source.removesuffix(_MARK) + _MARK)


def disagreement(exact: Model, voted: Model, rows: Rows) -> Disagreement:
    """Count the encoded rows to which the two models give different classes."""
    differs = exact.decide(exact.scores(rows)) != voted.decide(voted.scores(rows))
    return Disagreement(int(differs.sum()), len(rows))
