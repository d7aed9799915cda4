"""Improving one tree, given what each of a few answers would cost on each row.

A tree here is its nodes in pre-order: a cut of the grid for a split, and `~answer` for a leaf. Each
move lowers `cost of the rows + price * size of the splits`, so a split stays only if it earns its bits.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from treegen.budget.binning import Bins
from treegen.train.runs import Floats, Indexes

Nodes: TypeAlias = list[int]
Answers: TypeAlias = NDArray[np.uint8]
Costs: TypeAlias = NDArray[np.float32]
"""A line for each row, and a column for each answer."""

MOST_ANSWERS = 256
_HEADER = 1.0  # what a tree takes before its first split, in numeric splits


@dataclass(frozen=True)
class Binned:
    grid: Bins
    bins: NDArray[np.int16]

    @cached_property
    def columns(self) -> NDArray[np.int16]:
        return np.ascontiguousarray(self.bins.T)

    def part(self, rows: Indexes) -> "Binned":
        return Binned(self.grid, self.bins.take(rows, axis=0))

    def goes_right(self, cut: int, rows: Indexes | None = None) -> NDArray[np.bool_]:
        column = self.columns[self.grid.owners[cut]]
        return np.asarray((column if rows is None else column.take(rows)) > cut)

    def left_sums(self, rows: Indexes, amounts: NDArray[Any]) -> Floats:
        """Add up each column of the rows' amounts to the left of each cut. The last cut has the total."""
        width, cuts = self.bins.shape[1], len(self.grid.owners)
        bins = self.bins.take(rows, axis=0).ravel()
        if amounts.ndim == 1:
            sums = np.bincount(bins, amounts.repeat(width), cuts)
        else:
            firsts = np.arange(0, len(bins) + 1, width, dtype=np.int32)
            members = csc_array(
                (np.ones(len(bins), np.float32), bins.astype(np.int32), firsts), (cuts, len(rows))
            )
            sums = np.ascontiguousarray((members @ amounts).T, dtype=np.float64)
        # Taking each column's total from the next one's first bin lets one running sum serve them all.
        starts = self.grid.starts
        sums[..., starts[1:]] -= np.add.reduceat(sums, starts, axis=-1)[..., :-1]
        return np.asarray(sums.cumsum(axis=-1), dtype=np.float64)


def earns_its_place(nodes: Nodes, data: Binned, costs: Costs, price: float) -> bool:
    """Whether a tree saves enough, against one answer for all rows, to pay for its splits and its header."""
    saving = costs.sum(axis=0, dtype=np.float64).min() - costs[
        np.arange(len(costs)), answers(nodes, data)
    ].sum(dtype=np.float64)
    return bool(saving > price * (_HEADER + sum(data.grid.sizes[node] for node in nodes if node >= 0)))


def subtree_ends(nodes: Nodes) -> list[int]:
    """Return the place after each node's subtree. A split's second child starts where its first one ends."""
    ends = list(range(1, len(nodes) + 1))
    for place in reversed(range(len(nodes))):
        if nodes[place] >= 0:
            ends[place] = ends[ends[place + 1]]
    return ends


def answers(nodes: Nodes, data: Binned) -> Answers:
    return _subtree_answers(nodes, subtree_ends(nodes), data)[0]


def _subtree_answers(nodes: Nodes, ends: list[int], data: Binned) -> list[Answers]:
    """Return what each subtree would answer for every row. Whole lines of bytes are quicker than walks."""
    found: list[Any] = [None] * len(nodes)
    constant = {node: np.full(len(data.bins), ~node, dtype=np.uint8) for node in set(nodes) if node < 0}
    for place in reversed(range(len(nodes))):
        if nodes[place] < 0:
            found[place] = constant[nodes[place]]
        else:
            left, right = found[place + 1], found[ends[place + 1]]
            found[place] = left + (right - left) * data.goes_right(nodes[place]).view(np.uint8)
    return found


def reached(nodes: Nodes, data: Binned) -> Iterator[Indexes]:
    """Yield the rows that reach each node."""
    pending = [np.arange(len(data.bins))]
    for node in nodes:
        yield (rows := pending.pop())
        if node >= 0:
            right = data.goes_right(node, rows)
            pending += rows.compress(right), rows.compress(~right)


def _regrets(costs: Costs, rows: Indexes, left: Answers, right: Answers) -> Costs:
    """Return how much more each row costs on the left than on the right."""
    starts, flat = rows * costs.shape[1], costs.ravel()
    return np.asarray(flat.take(starts + left.take(rows)) - flat.take(starts + right.take(rows)))


def recut(nodes: Nodes, data: Binned, costs: Costs, price: float) -> Nodes:
    """From the root down, give each split the best cut for the subtrees under it, or drop it and a leaf."""
    ends, fees = subtree_ends(nodes), price * data.grid.sizes
    below = _subtree_answers(nodes, ends, data)
    result, pending = [], [(0, np.arange(len(costs)))]
    while pending:
        place, rows = pending.pop()
        if (cut := nodes[place]) < 0:
            result.append(cut)
            continue
        left, right = place + 1, ends[place + 1]
        regrets = _regrets(costs, rows, below[left], below[right])
        caring = np.flatnonzero(regrets)
        sums = data.left_sums(rows.take(caring), regrets.take(caring))
        straight, crossed = sums + fees, sums[-1] - sums + fees
        if straight.min() < straight[cut] - price / 100:
            cut = _middle_least(straight)
        least = straight[cut]
        if crossed.min() < least - price / 100:
            cut, left, right, least = _middle_least(crossed), right, left, crossed.min()
        only = {place + 1: sums[-1], ends[place + 1]: 0.0}
        spared = [
            kept for kept, lost in ((left, right), (right, left)) if nodes[lost] < 0 and only[kept] <= least
        ]
        if spared:
            pending.append((min(spared, key=only.__getitem__), rows))
            continue
        result.append(cut)
        goes_right = data.goes_right(cut, rows)
        pending += (right, rows.compress(goes_right)), (left, rows.compress(~goes_right))
    return result


def _middle_least(values: Floats) -> int:
    """Neighbouring cuts tie where no row lies between them, and the middle one is the safest."""
    first = int(values.argmin())
    return first + int((values[first:] > values[first] + 1e-9).argmax()) // 2


def relabel(nodes: Nodes, data: Binned, costs: Costs) -> Nodes:
    """Give each leaf the answer that costs its rows the least."""
    return [
        ~int(costs.take(rows, axis=0).sum(axis=0).argmin()) if node < 0 and len(rows) else node
        for node, rows in zip(nodes, reached(nodes, data), strict=True)
    ]


class _Regrown(NamedTuple):
    """A subtree as it was, and the best that it can become."""

    left: Floats
    """What each answer would cost its rows to the left of each cut."""
    present: Floats
    """What they cost now."""
    fee: float
    height: int
    least: float
    best: Nodes


def regrow(nodes: Nodes, data: Binned, costs: Costs, price: float, deepest: int) -> Nodes:
    """From the leaves up, keep each subtree, make it a leaf or one split, or carve a new leaf out of it."""
    ends, fees = subtree_ends(nodes), price * data.grid.sizes
    depths = [0] * len(nodes)
    for place, node in enumerate(nodes):
        if node >= 0:
            depths[place + 1] = depths[ends[place + 1]] = depths[place] + 1
    done: list[_Regrown] = []
    for place, rows in reversed(list(enumerate(reached(nodes, data)))):
        if (node := nodes[place]) < 0:
            left = data.left_sums(rows, costs.take(rows, axis=0))
            present, fee, height = left[~node], 0.0, 0
            options = [(present[-1], [node])]
        else:
            first, second = done.pop(), done.pop()
            left, present = first.left + second.left, first.present + second.present
            fee, height = first.fee + second.fee + fees[node], 1 + max(first.height, second.height)
            options = [(first.least + second.least + fees[node], [node, *first.best, *second.best])]
        right = left[:, -1:] - left
        on_left, on_right = left.min(axis=0) + fees, right.min(axis=0)
        options.append((left[:, -1].min(), [~int(left[:, -1].argmin())]))
        if depths[place] < deepest:
            cut = _middle_least(totals := on_left + on_right)
            options.append((totals[cut], [cut, ~int(left[:, cut].argmin()), ~int(right[:, cut].argmin())]))
        if 0 < height < deepest - depths[place]:
            old = nodes[place : ends[place]]
            cut = _middle_least(totals := on_left + present[-1] - present)
            options.append((totals[cut] + fee, [cut, ~int(left[:, cut].argmin()), *old]))
            cut = _middle_least(totals := on_right + present + fees)
            options.append((totals[cut] + fee, [cut, *old, ~int(right[:, cut].argmin())]))
        done.append(_Regrown(left, present, fee, height, *min(options, key=lambda option: option[0])))
    return done[0].best


def prune(nodes: Nodes, data: Binned, costs: Costs, bar: float, most: int) -> tuple[Nodes, list[float]]:
    """Remove up to `most` splits that are worth at most `bar`, each with a leaf under it.

    Also return the worth, for its size, of each such split that stays.
    """
    ends = subtree_ends(nodes)
    below, rows = _subtree_answers(nodes, ends, data), list(reached(nodes, data))
    removals = []
    for place, cut in enumerate(nodes):
        if cut >= 0:
            left, right = place + 1, ends[place + 1]
            losses = [
                (float(_regrets(costs, rows[lost], below[kept], below[lost]).sum()), lost)
                for kept, lost in ((left, right), (right, left))
                if nodes[lost] < 0
            ]
            removals += [
                (loss / (data.grid.sizes[cut] + _HEADER * (len(nodes) == 3)), place, lost)
                for loss, lost in sorted(losses)[:1]
            ]
    gone, touched, worths = set[int](), np.zeros(len(nodes), dtype=bool), []
    for worth, place, lost in sorted(removals):
        # One removal changes the worth of those above and below it.
        if worth <= bar and len(gone) < 2 * most and not touched[place : ends[place]].any():
            gone |= {place, lost}
            touched[place : ends[place]] = True
        else:
            worths.append(worth)
    return [node for place, node in enumerate(nodes) if place not in gone], worths
