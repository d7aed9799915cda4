"""How an ensemble's leaves are stored in the packed layout."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from treegen.layouts.packed.records import Field, LeafCode
from treegen.layouts.parts import UnfitLayoutError, leader, vote_weight
from treegen.model import Leaf, Tree
from treegen.passes import Sums, merge_equal, relabel

_LARGEST_COUNT = 2**30  # the chip's long division doubles a remainder in 32 bits
_WEIGHING_CODE_BITS = 160


@dataclass(frozen=True)
class Addends:
    form: Literal["amount", "vote", "vector"]
    """A leaf's value is what it adds to one score; or the score that gets one vote; or the total of the
    parts that follow it, each of which is a score and what is added to it."""
    trees: Sequence[Tree]
    leaves: Sequence[Sequence[LeafCode]]
    weights: Sequence[int]
    """For each tree, what its leaves are multiplied by."""
    part_score_width: int = 0
    share_bits: int = 0
    """If not 0, parts are counts of training rows, and each stands for `part / total * 2**share_bits`."""
    starts: Sequence[int] = ()
    """What is added to each score before any tree. With many scores, this is shorter than code."""

    @property
    def are_vectors(self) -> bool:
        return self.form == "vector"

    @property
    def score_steps(self) -> list[int]:
        """How far each tree's first score lies past that of the tree before it."""
        return [
            later - earlier for earlier, later in pairwise([0, *(tree.first_score for tree in self.trees)])
        ]

    @property
    def score_width(self) -> int:
        return max(self.score_steps).bit_length()

    @property
    def start_width(self) -> int:
        return max(self.starts, default=0).bit_length()

    @property
    def weight_width(self) -> int:
        return max(self.weights).bit_length() if max(self.weights) > 1 else 0

    @property
    def headers(self) -> list[list[Field]]:
        widths = self.score_width, self.weight_width
        return [
            list(zip(pair, widths, strict=True)) for pair in zip(self.score_steps, self.weights, strict=True)
        ]


def addends(sums: Sums) -> Addends:
    trees: Sequence[Tree] = sorted(sums.model.trees, key=lambda tree: tree.first_score)
    width = max(len(tree.leaves[0].values) for tree in trees)
    weights = [vote_weight(tree) for tree in trees]
    if all(0 < weight < 2**32 for weight in weights):
        votes = [[LeafCode(leader(leaf)) for leaf in tree.leaves] for tree in trees]
        return Addends("vote", trees, votes, weights)

    score_width, share_bits = (width - 1).bit_length(), sums.whole_vote.bit_length() - 1
    if width > 1 and 0 < share_bits < 31:
        counts = [[_counts(leaf, share_bits) for leaf in tree.leaves] for tree in trees]
        if all(map(all, counts)):
            leaves = [[_vector(parts, score_width) for parts in own] for own in counts]
            return Addends("vector", trees, leaves, [1] * len(trees), score_width, share_bits)

    weighed = [part for tree in trees for part in _narrowed(tree, 32 - score_width)]
    if len(weighed) == len(trees):
        weighed = _with_common_factors(trees)
    trees, weights = [tree for tree, _ in weighed], [weight for _, weight in weighed]
    if width == 1:
        return Addends(
            "amount", trees, [[LeafCode(int(n.values[0])) for n in t.leaves] for t in trees], weights
        )
    leaves = [[_vector(leaf.values, score_width) for leaf in tree.leaves] for tree in trees]
    return Addends("vector", trees, leaves, weights, score_width)


def _counts(leaf: Leaf, share_bits: int) -> list[int]:
    """Recover the rows of each class that gave these rounded shares, or return [] if none are found."""
    for total in (1, round(leaf.weight)):
        counts = [round(value * total / 2**share_bits) for value in leaf.values]
        if 0 < total == sum(counts) < _LARGEST_COUNT:
            shares = [((count << share_bits + 1) // total + 1) // 2 for count in counts]
            if shares == list(leaf.values):
                return counts
    return []


def _vector(parts: Sequence[float], score_width: int) -> LeafCode:
    """Largest first, since a part can exceed neither the one before it nor what is left of the total."""
    total = left = most = int(sum(parts))
    fields: list[Field] = []
    for part, score in sorted(((int(part), score) for score, part in enumerate(parts) if part), reverse=True):
        fields += (score, score_width), (part - 1, (most - 1).bit_length())
        left -= part
        most = min(left, part)
    return LeafCode(total, fields)


def _narrowed(tree: Tree, most_bits: int) -> Iterator[tuple[Tree, int]]:
    """Yield the tree with a weight of 1 or, if its values are too wide for a field, as two digits."""
    excess = int(max(max(leaf.values) for leaf in tree.leaves)).bit_length() - most_bits
    if excess <= 0:
        yield tree, 1
        return
    if excess > min(most_bits, 31):
        raise UnfitLayoutError(
            'This model\'s leaves span too many magnitudes to be packed. Use layout "branches".'
        )
    for digit, weight in ((0, 2**excess), (1, 1)):
        digits = (tuple(divmod(value, 2**excess)[digit] for value in leaf.values) for leaf in tree.leaves)
        yield merge_equal(relabel(tree, digits)), weight


def _with_common_factors(trees: Sequence[Tree]) -> list[tuple[Tree, int]]:
    """Make what divides all of a tree's leaves its weight, if that saves more bits than the weights take."""
    factors = [math.gcd(*(int(v) for leaf in tree.leaves for v in leaf.values if v)) or 1 for tree in trees]
    saved = sum(len(tree.leaves) * math.log2(factor) for tree, factor in zip(trees, factors, strict=True))
    if saved <= len(trees) * max(factors).bit_length() + _WEIGHING_CODE_BITS:
        return [(tree, 1) for tree in trees]
    return [
        (relabel(tree, (tuple(value // factor for value in leaf.values) for leaf in tree.leaves)), factor)
        for tree, factor in zip(trees, factors, strict=True)
    ]
