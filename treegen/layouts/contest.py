"""Finding the class of boosted trees, each of which adds to one class, without running most of them.

One tree of each class names a favourite, whose whole sum sets the bar. Any other class starts from the
most that it could reach. Each of its trees takes off what it falls short by, until it is below the bar.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treegen.layouts.branches import Branches
from treegen.layouts.ensemble import Ensemble, Term
from treegen.layouts.parts import Signature
from treegen.model import Model
from treegen.passes import relabel

_MOST_CHECKS = 16  # for each class


@dataclass(frozen=True)
class Contender:
    score: int
    opening: Term | None
    """The tree that is always run. None if the class has no tree."""
    rest: Sequence[Term]
    """Each returns how far its leaf falls short of the tree's highest."""
    to_come: int
    """The most that those can add."""
    signature: Signature
    """Of the function that runs them."""

    @property
    def stride(self) -> int:
        """The number of trees from one look at the bar to the next."""
        return math.ceil(len(self.rest) / _MOST_CHECKS)


def suits_contest(model: Model, ensemble: Ensemble) -> bool:
    """Tell whether each tree adds to just one of several classes, and all that a class adds fits a sum."""
    most: dict[int, float] = defaultdict(float)
    for tree in model.trees:
        if len(tree.leaves[0].values) > 1:
            return False
        most[tree.first_score] += max(leaf.values[0] for leaf in tree.leaves)
    has_rounds = model.is_classifier and 1 < len(model.base) < len(model.trees)
    return has_rounds and max(most.values()) <= np.iinfo(ensemble.type).max


def contenders(trees: Sequence[Branches], ensemble: Ensemble) -> list[Contender]:
    """Group the trees by class, keeping their order."""
    groups: list[list[Branches]] = [[] for _ in ensemble.base]
    for routine in trees:
        groups[routine.tree.first_score].append(routine)
    found = []
    for score, group in enumerate(groups):
        reads = tuple(sorted({part for own in group[1:] for part in own.signature.reads}, reverse=True))
        found.append(
            Contender(
                score,
                Term(group[0], "amount", score) if group else None,
                [Term(_as_shortfalls(own), "amount", score) for own in group[1:]],
                sum(map(_highest, group[1:])),
                Signature(
                    f"rest_{score}", "number", "", ensemble.type, reads=reads, stays_apart=True, is_cold=True
                ),
            )
        )
    return found


def _highest(routine: Branches) -> int:
    return int(max(leaf.values[0] for leaf in routine.tree.leaves))


def _as_shortfalls(routine: Branches) -> Branches:
    highest, purpose = _highest(routine), "How far the leaf falls short of this tree's highest."
    tree = relabel(routine.tree, ((highest - leaf.values[0],) for leaf in routine.tree.leaves))
    signature = replace(routine.signature, purpose=purpose, stays_apart=False, is_inlined=True)
    return replace(routine, tree=tree, signature=signature)
