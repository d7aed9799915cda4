"""How leaves are stored, passed over and added up.

A leaf is a list of parts, each a score and an amount. Most have one part, and most parts need no score.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treegen.layouts.parts import vote_weight
from treegen.layouts.table.fields import BitRecord, BitStream, Grain, Numbers
from treegen.layouts.table.ranges import RangeCode
from treegen.loops import Builder, Expr, Function
from treegen.model import Leaf, Tree

_LARGEST_COUNT = 2**30  # the chip's long division doubles a remainder in 32 bits


@dataclass(frozen=True)
class Parts:
    """Of all the leaves in pre-order, and within each leaf the largest last."""

    counts: Numbers
    """For each leaf."""
    scores: Numbers
    amounts: Numbers
    weights: Sequence[int] = ()
    """If all trees vote, what each one's vote adds. The amounts are then 1."""
    share_bits: int = 0
    """If not 0, amounts are counts of training rows, and each stands for `rows / total * 2**share_bits`."""

    @classmethod
    def of_answers(cls, numbers: Sequence[int]) -> "Parts":
        amounts = np.array(numbers, dtype=np.int64)
        return cls(np.ones_like(amounts), np.zeros_like(amounts), amounts)


def ensemble_parts(trees: Sequence[Tree], whole_vote: int) -> list[Parts]:
    """List the ways to store what the leaves add. For a forest's probabilities, counts may be shorter."""
    leaves = [leaf for tree in trees for leaf in tree.leaves]
    distinct = {id(leaf.values): leaf for leaf in leaves}  # equal leaves share a tuple

    def parts(amounts: dict[int, list[int]], weights: Sequence[int] = (), share_bits: int = 0) -> Parts:
        listed = {
            key: sorted((amount, score) for score, amount in enumerate(own) if amount) or [(0, 0)]
            for key, own in amounts.items()
        }
        each = [listed[id(leaf.values)] for leaf in leaves]
        flat = np.array([part for own in each for part in own], dtype=np.int64)
        return Parts(np.array(list(map(len, each))), flat[:, 1], flat[:, 0], weights, share_bits)

    if all(weights := [vote_weight(tree) for tree in trees]):
        return [
            parts({key: [int(own > 0) for own in leaf.values] for key, leaf in distinct.items()}, weights)
        ]
    found = [parts({key: list(map(int, leaf.values)) for key, leaf in distinct.items()})]
    if whole_vote.bit_count() == 1 and 1 < whole_vote < 2**31 and len(leaves[0].values) > 1:
        share_bits = whole_vote.bit_length() - 1
        known = {leaf.values: rows for leaf in set(leaves) if (rows := _rows(leaf, share_bits))}
        if all(leaf.values in known for leaf in distinct.values()):
            found.append(parts({key: known[leaf.values] for key, leaf in distinct.items()}, (), share_bits))
    return found


def _rows(leaf: Leaf, share_bits: int) -> list[int]:
    """Recover the fewest rows of each class that give these rounded shares, or return []."""
    for total in (1, round(leaf.weight)):
        rows = [round(value * total / 2**share_bits) for value in leaf.values]
        if 0 < total == sum(rows) < _LARGEST_COUNT:
            shares = [((own << share_bits + 1) // total + 1) // 2 for own in rows]
            if shares == list(leaf.values):
                return [own // math.gcd(*rows) for own in rows]
    return []


class LeafPart(NamedTuple):
    score: Expr
    amount: Expr
    length: Expr
    more: Expr
    """Whether the leaf has another."""


@dataclass(frozen=True)
class Leaves:
    parts: Parts
    code: RangeCode
    """Of the amounts."""
    grain: Grain

    @cached_property
    def _firsts(self) -> Numbers:
        return np.cumsum(self.parts.counts) - self.parts.counts

    @cached_property
    def record(self) -> BitRecord:
        more = np.ones_like(self.parts.scores)
        more[self._firsts + self.parts.counts - 1] = 0
        return self.code.record(self.grain, {"more": more, "score": self.parts.scores})

    @cached_property
    def lengths(self) -> Numbers:
        return np.add.reduceat(self.record.length + self.code.extra_bits, self._firsts)

    @property
    def total_type(self) -> str:
        """Holds twice the rows of any leaf."""
        return self.grain.type(2 * int(np.add.reduceat(self.parts.amounts, self._firsts).max()))

    def rows(self) -> list[int]:
        lengths = (self.record.length + self.code.extra_bits) * self.grain.unit
        starts = np.cumsum(lengths) - lengths
        starts -= np.repeat(starts[self._firsts], self.parts.counts)
        return list(np.add.reduceat(self.record.rows() << starts.astype(object), self._firsts))

    def read(self, f: Builder, name: str, stream: BitStream, at: Expr) -> LeafPart:
        row = self.record.read(f, stream, at, "part")
        type = self.grain.type(int(self.parts.amounts.max()))
        decoded = self.code.decode(f, self.grain, f"{name}_leaf", row, type)
        return LeafPart(
            row["score"], decoded.value, decoded.width.to(at.type) + self.record.length, row["more"].ne(0)
        )

    def share(self, name: str) -> Function:
        bits, type = self.parts.share_bits, self.total_type
        f = Builder(f"{name}_share", f"Divides `rows` by `total`, to the nearest 2**-{bits}.", "uint32")
        rows, total = f.parameter("rows", type), f.parameter("total", type)
        with f.when(rows.eq(total), chance=float((self.parts.counts == 1).sum() / len(self.parts.amounts))):
            f.return_(2**bits)
        share = f.var("share", 1, "uint32", "this bit marks the end as it moves up")
        with f.while_(share < 2 ** (bits + 1), trips=bits + 1):
            f.set(share, share << 1)
            f.set(rows, rows << 1)
            with f.when(rows >= total):
                f.set(rows, rows - total)
                f.add(share, 1)
        f.return_(share - (2 ** (bits + 1) - 1) >> 1)
        return f.finish()
