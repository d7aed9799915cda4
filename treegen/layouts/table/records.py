"""The trees as one array of records.

A split's record is followed by its left child and then its right, except that a right leaf comes first. Where
both children are splits, the record ends with the left one's length, so that going right takes one addition.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.layouts.table.fields import BitRecord, BitStream, Grain, Numbers
from treegen.layouts.table.keys import Keys
from treegen.layouts.table.leaves import Leaves
from treegen.layouts.table.ranges import RangeCode
from treegen.model import Tree

_REACH_BITS = 5


class Shape:
    """The nodes of two-way trees, all in one pre-order. No tree is a lone leaf."""

    def __init__(self, trees: Sequence[Tree]) -> None:
        self.trees = trees
        self.sizes = np.concatenate([tree.sizes for tree in trees])
        self.shares = np.concatenate([tree.shares for tree in trees])
        self.roots = np.cumsum([0, *(len(tree.nodes) for tree in trees)])
        self.is_leaf = self.sizes == 1
        self.splits = np.flatnonzero(~self.is_leaf)
        self.rights = self.splits + 1 + self.sizes[self.splits + 1]
        self.leaf_sides = self.is_leaf[self.rights] + 2 * self.is_leaf[self.splits + 1]
        """For each split, 1 if its right child is a leaf, and so comes first, plus 2 if its left one is."""
        self.forks = self.splits[self.leaf_sides == 0]
        """The splits whose children are both splits."""


@dataclass(frozen=True)
class Records:
    name: str
    shape: Shape
    grain: Grain
    reaches: Sequence[int]
    """For an ensemble, the most that each tree can add, or 0 if the walker need not know."""
    keys: Keys
    limits: RangeCode
    leaves: Leaves
    longest_scan: int
    """A left subtree with up to this many splits has no length: the walker passes its records one by one."""

    @cached_property
    def split(self) -> BitRecord:
        return self.limits.record(
            self.grain, {"leaves": self.shape.leaf_sides, "missing": self.keys.missing_right}
        )

    @cached_property
    def are_skipped(self) -> NDArray[np.bool_]:
        """For each fork, whether it has a length."""
        return np.asarray(self.shape.sizes[self.shape.forks + 1] // 2 > self.longest_scan)

    @property
    def scans(self) -> bool:
        return not self.are_skipped.all()

    @cached_property
    def flag_length(self) -> int:
        """A bit tells whether a length follows, unless one always does or none does."""
        return int(self.scans and self.are_skipped.any())

    @cached_property
    def _sized(self) -> tuple[Numbers, BitRecord]:
        """Each node's length, and the forks' skips. The skips' width adds to the lengths that they hold."""
        shape, skipped = self.shape, self.shape.forks[self.are_skipped]
        bare = np.zeros(len(shape.sizes), dtype=np.int64)
        bare[shape.is_leaf], bare[shape.splits] = (
            self.leaves.lengths,
            self.split.length + self.limits.extra_bits,
        )
        bare[shape.forks] += self.flag_length
        width = 0
        while True:
            lengths = bare.copy()
            lengths[skipped] += width
            ends = np.cumsum(lengths)
            skip = BitRecord(self.grain, {"skip": ends[skipped + shape.sizes[skipped + 1]] - ends[skipped]})
            if skip.length <= width:
                skip.length = width
                return lengths, skip
            width = skip.length

    @property
    def skip(self) -> BitRecord:
        return self._sized[1]

    @cached_property
    def reach_shift(self) -> int:
        """Reaches are rounded up, to save bits."""
        shift = max(0, max(self.reaches, default=0).bit_length() - _REACH_BITS)
        return shift // 8 * 8 if self.grain.traits.is_8_bit else shift

    @property
    def rounded_reaches(self) -> Numbers:
        return np.asarray(-(-np.array(self.reaches or [0] * len(self.shape.trees)) >> self.reach_shift))

    @property
    def usual_parts(self) -> float:
        """In the leaf that a sample reaches."""
        return float(np.dot(self.shape.shares[self.shape.is_leaf], self.leaves.parts.counts)) / len(
            self.shape.trees
        )

    @cached_property
    def head(self) -> BitRecord:
        """What comes before each tree of an ensemble."""
        shape = self.shape
        columns = {
            "length": np.add.reduceat(self._sized[0], shape.roots[:-1]) * bool(self.reaches),
            "step": np.diff([tree.first_score for tree in shape.trees], prepend=0),
            "reach": self.rounded_reaches,
            "weight": np.array(self.leaves.parts.weights or [0] * len(shape.trees)),
        }
        return BitRecord(self.grain, columns)

    @cached_property
    def length(self) -> int:
        return int(self._sized[0].sum()) + self.head.length * len(self.shape.trees)

    @property
    def tree_starts(self) -> Numbers:
        lengths = np.add.reduceat(self._sized[0], self.shape.roots[:-1]) + self.head.length
        return np.asarray(np.cumsum(lengths) - lengths)

    @cached_property
    def stream(self) -> BitStream:
        return BitStream(f"{self.name}_nodes", self.grain, self.length)

    def array(self) -> NDArray[Any]:
        shape, unit, lengths = self.shape, self.grain.unit, self._sized[0]
        rows = np.empty(len(lengths), dtype=object)
        rows[shape.is_leaf], rows[shape.splits] = self.leaves.rows(), self.split.rows()
        skipped = shape.forks[self.are_skipped]
        skips = self.skip.rows() << self.flag_length | self.flag_length
        rows[skipped] |= skips << ((lengths[skipped] - self.skip.length - self.flag_length) * unit).astype(
            object
        )
        roots, lengths = shape.roots[:-1], lengths.copy()
        rows[roots] = rows[roots] << self.head.length * unit | self.head.rows()
        lengths[roots] += self.head.length
        order = self._order()
        return self.stream.pack(list(zip(rows[order].tolist(), lengths[order].tolist(), strict=True)))

    @cached_property
    def passed(self) -> Numbers:
        """For each node, the splits that the walker passes one by one to get there from its parent."""
        forks, passed = self.shape.forks[~self.are_skipped], np.zeros(len(self.shape.sizes), dtype=np.int64)
        passed[forks + 1 + self.shape.sizes[forks + 1]] = self.shape.sizes[forks + 1] // 2
        return passed

    @cached_property
    def most_visits(self) -> int:
        """The most splits that one walk reads."""
        changes = np.zeros(len(self.passed) + 1, dtype=np.int64)
        own, places = self.passed + ~self.shape.is_leaf, np.arange(len(self.passed))
        np.add.at(changes, places + self.shape.sizes, -own)
        return int(np.cumsum(changes[:-1] + own).max())

    def _order(self) -> Numbers:
        """Pre-order, except that a right leaf goes before its left sibling."""
        places, early = 2 * np.arange(len(self.shape.sizes)), self.shape.leaf_sides % 2 == 1
        places[self.shape.rights[early]] = 2 * self.shape.splits[early] + 1
        return np.argsort(places)
