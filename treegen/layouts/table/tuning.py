"""Choosing how to store a table, by what each way costs in flash and in time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from treegen.layouts.costs import PRICES, Cost
from treegen.layouts.inputs import Inputs
from treegen.layouts.parts import Array, Signature, as_numbers
from treegen.layouts.table.fields import describe, grains
from treegen.layouts.table.keys import choose_keys, two_way
from treegen.layouts.table.leaves import Leaves, Parts, ensemble_parts
from treegen.layouts.table.ranges import range_codes
from treegen.layouts.table.records import Records, Shape
from treegen.layouts.table.table_costs import code_cost
from treegen.layouts.table.walker import Tally, adding, answering, find_leaf, leaf_end
from treegen.loops import Function
from treegen.model import Tree
from treegen.targets import TRAITS, ChipName

_LEAST_SAVING = 8  # bytes
_MOST_PRICED = 4


class Priced(Protocol):
    @property
    def cost(self) -> Cost: ...


_Choice = TypeVar("_Choice", bound=Priced)


class Thrift(NamedTuple):
    """How flash is weighed against time."""

    worth_of_time: float
    """1% of the time is worth this many percent of the flash."""
    most_growth: float = math.inf
    """No choice may be larger than the smallest by more than this factor."""
    scans: tuple[int, ...] = ()
    """The settings of `Records.longest_scan` to try."""
    patience: float = 1
    """Cycles that are added to each time, so that a time well below this hardly counts."""

    @classmethod
    def small(cls, chip: ChipName) -> "Thrift":
        return cls(PRICES[chip].worth_of_time, 1.35)

    def choose(self, choices: Sequence[_Choice]) -> _Choice:
        most = self.most_growth * min(own.cost.flash + 1 for own in choices)
        fit = (own for own in choices if own.cost.flash <= most)
        return min(
            fit,
            key=lambda own: (
                math.log1p(own.cost.flash) + self.worth_of_time * math.log(own.cost.cycles + self.patience)
            ),
        )


QUICK, DENSEST = Thrift(2), Thrift(0.15, 1.1, scans=(3, 15, 63), patience=15_000)


@dataclass(frozen=True)
class TableWalker:
    kind: ClassVar[str] = "table"

    signature: Signature
    records: Records
    chip: ChipName
    tally: Tally | None = None
    lowest_answer: int = 0
    busy: tuple[Signature, int] | None = None
    """Branches that go first, and the least number of theirs that is a position in the table."""

    @cached_property
    def functions(self) -> list[Function]:
        """Each before those that call it."""
        records, name, find = self.records, self.records.name, find_leaf(self.records)
        used = [
            adding(records, find, self.signature, self.tally)
            if self.tally
            else answering(records, find, self.busy)
        ]
        share = records.leaves.share(name) if records.leaves.parts.share_bits else None
        for own in (
            find,
            leaf_end(records),
            share,
            *records.keys.functions(name),
            *records.stream.functions(),
        ):
            if own and any(own.name in user.mentions for user in used):
                used.insert(0, own)
        return used

    @cached_property
    def arrays(self) -> tuple[Array, ...]:
        records, unit = self.records, "byte" if self.records.grain.unit > 1 else "bit"
        kinds = {"tree": records.head, "split": records.split, "leaf": records.leaves.record}
        lines = [f"Records that start at any {unit}, with fields at these bits."]
        lines += (f"A {kind}: {own}." for kind, own in kinds.items() if own.fields)
        nodes = "nodes", "\n".join(lines), records.array()
        return tuple(
            replace(
                Array.for_chip(
                    self.chip, f"{records.name}_{name}", purpose, values, 12 if values.itemsize == 1 else 8
                ),
                is_opaque=True,
            )
            for name, purpose, values in (nodes, *self._small_arrays())
            if self._mentions(f"{self.records.name}_{name}")
        )

    @property
    def wide_reads(self) -> list[tuple[Array, str]]:
        """The types that are read at once from any byte of an array."""
        types = ("uint16", "uint32")
        return [
            (array, own) for array in self.arrays for own in types if self._mentions(f"{array.name}_{own}_at")
        ]

    @property
    def support(self) -> frozenset[str]:
        answers = {"class": {"class_at"}, "value": {"from_bits"}}.get(self.signature.returns, set())
        return frozenset(answers | ({"load"} if self._mentions("load") else set()))

    @cached_property
    def size(self) -> int:
        """Of the arrays, in bytes."""
        return self.records.stream.size + sum(values.nbytes for *_, values in self._small_arrays())

    @cached_property
    def cost(self) -> Cost:
        return Cost(self.size, 0) + code_cost(self.functions, PRICES[self.chip], TRAITS[self.chip].word_bits)

    def _mentions(self, start: str) -> bool:
        return any(name.startswith(start) for own in self.functions for name in own.mentions)

    def _small_arrays(self) -> Iterator[tuple[str, str, NDArray[Any]]]:
        for noun, code in (("limit", self.records.limits), ("leaf", self.records.leaves.code)):
            for name, (fields, values) in code.arrays.items():
                yield (
                    f"{noun}_{name}",
                    f"For each {noun}'s tag, fields at these bits: {describe(fields)}.",
                    values,
                )
        if (sets := self.records.keys.sets) is not None:
            yield "sets", "For each set of categories, a bit for each code that goes right.", sets


def as_table(
    signature: Signature,
    trees: Sequence[Tree],
    inputs: Inputs,
    chip: ChipName,
    thrift: Thrift,
    tally: Tally | None = None,
) -> TableWalker:
    """Without a tally, the leaves are the answers. Some tree must have a split."""
    spare = next(split for tree in trees for split in tree.splits)  # for a tree that is only a leaf
    trees = [own if own.nodes[1:] else replace(own, nodes=(spare, *own.nodes * spare.arity)) for own in trees]
    shape = Shape(
        [two_way(tree, inputs.features) for tree in sorted(trees, key=lambda tree: tree.first_score)]
    )
    all_keys, reaches, lowest = list(choose_keys(shape.trees, inputs, TRAITS[chip])), [], 0
    if tally:
        signature, all_parts = (
            replace(signature, may_stop=tally.may_stop),
            ensemble_parts(shape.trees, tally.whole_vote),
        )
        reaches = [
            int(max(leaf.values[0] for leaf in tree.leaves)) * (tally.cutoff is not None)
            for tree in shape.trees
        ]
    else:
        numbers, lowest = as_numbers(
            signature, [leaf.values[0] for tree in shape.trees for leaf in tree.leaves]
        )
        all_parts = [Parts.of_answers(numbers)]

    found = []
    for grain in grains(TRAITS[chip]):
        splits: list[dict[str, Any]] = [
            {"keys": keys, "limits": code}
            for keys in all_keys
            for code in range_codes(keys.roles, keys.limits, grain, 2 + keys.can_be_missing)
        ]
        leaves: list[dict[str, Any]] = [
            {"leaves": Leaves(parts, code, grain)}
            for parts in all_parts
            for code in range_codes(
                np.zeros_like(parts.amounts), parts.amounts, grain, 1 + int(parts.scores.max()).bit_length()
            )
        ]
        scans: list[dict[str, Any]] = [
            {"longest_scan": own} for own in (0, *thrift.scans * (grain.unit == 1))
        ]
        plainest = Records(signature.name, shape, grain, reaches, **splits[0], **leaves[0], longest_scan=0)
        best = TableWalker(signature, plainest, chip, tally, lowest)
        for choices in (splits, leaves, scans):  # each in turn, since they hardly bear on one another
            others = [replace(best, records=replace(best.records, **own)) for own in choices[1:]]
            # Pricing the code takes time, so only the likely are priced: the plain, and the shortest.
            shorter = sorted(
                (own for own in others[1:] if own.size < best.size - _LEAST_SAVING), key=lambda own: own.size
            )
            best = thrift.choose([best, *others[:1], *shorter[:_MOST_PRICED]])
        found.append(best)
    return thrift.choose(found)
