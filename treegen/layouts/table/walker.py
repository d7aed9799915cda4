"""The functions that walk a table."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from treegen import loops
from treegen.layouts.parts import Signature, narrowest
from treegen.layouts.table.records import Records
from treegen.loops import ArrayOf, Builder, Expr, Function

_SHARE_OF_VOTES = 0.65  # of a forest's trees, that it takes to settle the class
_SHARE_OF_ROUNDS = 0.9  # and of boosted trees


@dataclass(frozen=True)
class Tally:
    """An ensemble's sums, and when they have settled its class."""

    type: str
    base: tuple[int, ...]
    highest: int
    """That any sum can reach."""
    whole_vote: int
    """The sum that stands for a probability of 1, where the leaves hold those; else 0."""
    cutoff: int | None = None
    """A lone sum has won once it is above this, and lost once it can no longer be."""
    majority: int | None = None
    """A sum above this has won."""

    @property
    def may_stop(self) -> bool:
        return self.cutoff is not None or self.majority is not None


def leaf_end(records: Records) -> Function:
    stream, counts = records.stream, records.leaves.parts.counts
    f = Builder(f"{records.name}_leaf_end", "The position just past this leaf.", stream.position_type)
    at = f.parameter("at", stream.position_type)
    if counts.max() == 1:
        f.return_(at + records.leaves.read(f, records.name, stream, at).length)
        return f.finish()
    with f.while_(True, int(counts.max()), usual=records.usual_parts):
        part = records.leaves.read(f, records.name, stream, at)
        f.add(at, part.length)
        with f.when(~part.more):
            f.return_(at)
    return f.finish()


def find_leaf(records: Records) -> Function:
    keys, shape, stream, small = records.keys, records.shape, records.stream, records.grain.type(1)
    purpose = (
        "Follows the splits from this position, and returns that of the leaf.\n"
        "Bit 0 of `leaves` is set if the right child is a leaf, which comes first, and bit 1 if the left is."
    )
    f = Builder(f"{records.name}_find_leaf", purpose, stream.position_type)
    source = (
        f.parameter("x", keys.sample)
        if keys.in_place
        else f.parameter("keys", ArrayOf(keys.type, len(keys.order)))
    )
    at = f.parameter("at", stream.position_type)
    lengths = records.leaves.lengths
    past_leaf = leaf_end(records)(at) if np.ptp(lengths) else at + int(lengths[0])
    passing = f.var("passing", 0, records.grain.type(records.longest_scan + 1), "subtrees still to pass over")
    steps, passed = shape.shares[shape.splits].sum(), np.dot(shape.shares, records.passed)

    loop = f.while_(True, records.most_visits, usual=(steps + passed) / len(shape.trees))
    with loop if records.most_visits > 1 else nullcontext():
        row = records.split.read(f, stream, at, "split", advance=True)
        leaves = f.let("leaves", row["leaves"]) if row["leaves"].operands else row["leaves"]
        split = records.limits.decode(f, records.grain, f"{records.name}_limit", row, keys.unsigned_type)
        f.add(at, split.width.to(at.type))
        if records.scans:
            with f.when(passing > 0, chance=passed / (steps + passed)):
                f.add(at, leaves.eq(0).to(at.type) * records.flag_length)
                f.add(passing, 1)
                left = f.var("left", leaves)
                with f.while_(left > 0, trips=2, usual=1):
                    f.set(at, past_leaf)
                    f.set(passing, passing - 1)
                    f.set(left, left & left - 1)
                f.continue_()

        limit = f.let("limit", split.value.to(keys.type))
        right = keys.compare(f, records.name, source, split.role, limit, row["missing"].to(small))
        if len(shape.forks):
            with f.when(
                leaves.eq(0), "the left subtree comes first", chance=shape.shares[shape.forks].sum() / steps
            ):
                _pass_subtree(f, records, at, right, passing)
                f.continue_()
        with f.when(right.eq(leaves & 1), "the first child, and a leaf", chance=0.4):
            f.return_(at)
        f.set(at, past_leaf)
        with f.when(leaves.eq(3)):
            f.return_(at)
    return f.finish()


def _pass_subtree(f: Builder, records: Records, at: Expr, right: Expr, passing: Expr) -> None:
    has_length = loops.constant(bool(records.are_skipped.any()), "bool")
    if records.flag_length:
        has_length = f.let("has_length", (records.stream.read(at, 1)[0] & 1).ne(0))
        f.add(at, 1)
    with f.when(has_length):
        with f.when(right.ne(0)):
            f.add(at, records.skip.read(f, records.stream, at, "skip")["skip"].to(at.type))
        f.add(at, records.skip.length)
    with f.otherwise():
        f.set(passing, right)


def answering(records: Records, find: Function, busy: tuple[Signature, int] | None) -> Function:
    f = Builder(f"{records.name}_walk", "The number in the leaf that the sample reaches.", "uint32")
    sample, start = f.parameter("sample", records.keys.sample), loops.constant(0, "uint8")
    if busy:
        found = f.let("found", loops.call(busy[0].name, busy[0].type, sample))
        with f.when(found < busy[1], chance=0):
            f.return_(found)
        start = (found - busy[1]).to(records.stream.position_type)
    source = records.keys.prepare(f, records.name, sample)
    f.return_(records.leaves.read(f, records.name, records.stream, f.let("at", find(source, start))).amount)
    return f.finish()


def adding(records: Records, find: Function, signature: Signature, tally: Tally) -> Function:
    stream, head, count = records.stream, records.head, len(records.shape.trees)
    f = Builder(
        signature.name, signature.purpose + " It may stop once the class is certain." * tally.may_stop
    )
    sample, sums = (
        f.parameter("sample", records.keys.sample),
        f.parameter("sums", ArrayOf(tally.type, len(tally.base))),
    )
    may_stop = f.parameter("may_stop", "bool") if tally.may_stop else loops.constant(False, "bool")
    source = records.keys.prepare(f, records.name, sample)
    first = loops.constant(0, records.grain.type(len(tally.base)))
    first = (
        f.var("first", first, remark="of the scores that the tree adds to") if head.most["step"] else first
    )
    shift, reach = records.reach_shift, int(records.rounded_reaches.sum())
    to_come = f.var(
        "to_come", reach, records.grain.type(reach), f"the most still to add, in units of {2**shift}"
    )
    tree = f.var("tree", 0, stream.position_type)
    share_run = 1 if not tally.may_stop else _SHARE_OF_VOTES if tally.whole_vote else _SHARE_OF_ROUNDS

    with f.while_(tree <= int(records.tree_starts[-1]), count, usual=share_run * count):
        row = head.read(f, stream, tree, "tree", advance=True)
        leaf = f.var("leaf", find(source, tree))
        f.add(tree, row["length"].to(tree.type))
        if head.most["step"]:
            f.add(first, row["step"].to(first.type))
        for total in _add_leaf(f, records, leaf, sums, first, row["weight"]):
            with f.when(may_stop & _is_settled(f, records, tally, total, to_come, row["reach"]), chance=0):
                f.return_()
    return f.finish()


def _is_settled(f: Builder, records: Records, tally: Tally, total: Expr, to_come: Expr, reach: Expr) -> Expr:
    if tally.cutoff is None:
        return loops.constant(False, "bool") if tally.majority is None else total > tally.majority
    f.set(to_come, to_come - reach.to(to_come.type))
    most = int(records.rounded_reaches.sum()) << records.reach_shift
    wide = narrowest(
        min(tally.base[0], 0), max(tally.highest + most - sum(records.reaches), most, total.span[1])
    )
    return (total > tally.cutoff) | (
        total.to(wide) + (to_come.to(wide) << records.reach_shift) <= tally.cutoff
    )


def _add_leaf(
    f: Builder, records: Records, leaf: Expr, sums: Expr, first: Expr, weight: Expr
) -> Iterator[Expr]:
    """Yield the sum that has just grown, at the place where it has."""
    leaves = records.leaves
    most, is_counted = int(leaves.parts.counts.max()), bool(leaves.parts.share_bits)
    rows = (
        f.var("rows", 0, leaves.total_type, "the first pass counts the leaf's training rows")
        if is_counted
        else weight
    )
    with f.count("pass", 2, first.type) if is_counted else nullcontext(first) as turn:
        at = f.var("at", leaf) if is_counted else leaf
        with f.while_(True, most, usual=records.usual_parts) if most > 1 else nullcontext():
            part = leaves.read(f, records.name, records.stream, at)
            amount = weight if leaves.parts.weights else part.amount
            if is_counted:
                amount = f.let("amount", amount.to(rows.type))
                with f.when(turn.eq(0)):
                    f.add(rows, amount)
            with f.otherwise() if is_counted else nullcontext():
                score = first + part.score.to(first.type)
                total = sums[f.let("score", score) if score.operands else score]
                f.add(
                    total, (leaves.share(records.name)(amount, rows) if is_counted else amount).to(total.type)
                )
                yield total
            if most > 1:
                with f.when(~part.more):
                    f.break_()
                f.add(at, part.length)
