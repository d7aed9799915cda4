"""Trees that are trained together: each in turn is improved while the others stand still.

Leaves hold one of a few answers from the start, so nothing is lost to rounding at the end.
"""

import math
from dataclasses import replace

import numpy as np

from treegen.budget.moves import Binned, Costs, answers, earns_its_place, prune, recut, regrow, relabel
from treegen.budget.problem import Problem
from treegen.budget.snapshot import Member, Snapshot
from treegen.model import Model
from treegen.train.runs import Floats

_NEW_TREES = 12  # in a sweep, at most, unless there are more classes than that
_NEW_TREE_PASSES = 3
_MOST_REGROWTH = 20_000_000  # sums, for one tree; past this, a tree is only pruned and adjusted
_SURE_COST = 0.1  # a row that could cost this much is never left out of a tree's sample
_FINEST_ERROR = 1e-3  # of the labels' spread


class Optimizer:
    """Improves a snapshot, and keeps its sums on some rows."""

    def __init__(self, snapshot: Snapshot, problem: Problem, seed: int) -> None:
        self._start, self._problem = snapshot, problem
        self._data = Binned(snapshot.grid, snapshot.grid.bins(problem.rows))
        self._random = np.random.default_rng(seed)
        self._members, self._base = list(snapshot.members), np.array(snapshot.base)
        self._sums = np.repeat(self._base[:, None], len(problem), axis=1)
        self.most_trees = math.inf
        """Boosting adds no more than this."""
        self._rivals: tuple[int, Floats] | None = None
        for member in self._members:
            self._add(member, 1)

    @property
    def snapshot(self) -> Snapshot:
        return replace(self._start, members=tuple(self._members), base=tuple(self._base.tolist()))

    @property
    def splits(self) -> int:
        return sum(member.splits for member in self._members)

    @property
    def trees(self) -> int:
        return len(self._members)

    def model(self) -> Model:
        return self.snapshot.model(self._problem, self._data)

    def sweep(self, price: float, most: float = math.inf) -> None:
        """Improve every tree once. Boosting also adds trees, while there are fewer splits than `most`."""
        splits, old, self._members = self.splits, self._members, []
        if not self._start.is_boosted:
            for member in old:
                self._improve(member, price)
            return
        spare = self.most_trees - len(old)
        for score in range(len(self._base)):
            for member in old:
                if member.score == score:
                    splits += self._improve(member, price) - member.splits
            for _ in range(
                math.ceil(min(spare / (len(self._base) - score), max(1, _NEW_TREES // len(self._base))))
            ):
                if splits >= most or not (
                    added := self._improve(self._new_tree(score), price, _NEW_TREE_PASSES)
                ):
                    break
                splits, spare = splits + added, spare - 1

    def shed(self, most: int) -> float:
        """Remove the least useful splits until `most` are left. Return about what the last was worth."""
        bar = -math.inf
        while self.splits > most:
            excess, worths = self.splits - most, []
            for number, member in enumerate(self._members):
                if excess and member.splits:
                    self._add(member, -1)
                    nodes, own = prune(member.nodes, *self._costs(member), bar, excess)
                    self._members[number] = replace(member, nodes=nodes)
                    self._add(self._members[number], 1)
                    excess -= member.splits - self._members[number].splits
                    worths += own
            if excess and worths:
                # Removals uncover others that may be worth less, so the bar rises by stages.
                bar = max(bar, sorted(worths)[min(excess - 1, len(worths) // 2)])
        return max(bar, 0.0)

    def fell(self, most: int) -> None:
        """Remove the least useful boosted trees until `most` are left. That saves more time than shedding."""

        def worth(member: Member) -> tuple[float, int]:
            """Also return the best constant to take its place."""
            self._add(member, -1)
            data, costs = self._costs(member)
            self._add(member, 1)
            totals, own = costs.sum(axis=0), costs[np.arange(len(costs)), answers(member.nodes, data)].sum()
            return float(totals.min() - own), int(totals.argmin())

        ranked = sorted(((worth(member), member) for member in self._members), key=lambda own: own[0])
        for (_, constant), member in ranked[: len(ranked) - most]:
            self._add(member, -1)
            self._add(replace(member, nodes=[~constant]), 1)
            self._base[member.score] += member.step * constant
            self._members.remove(member)
        self.most_trees = most

    def _new_tree(self, score: int) -> Member:
        step, problem = self._start.step, self._problem
        if not problem.class_count:
            error = math.sqrt(np.mean((problem.labels - self._sums[0]) ** 2))
            step = 2.0 ** round(math.log2(step * max(error, _FINEST_ERROR * problem.spread)))
        return Member([~0], score, step, self._start.levels)

    def _improve(self, member: Member, price: float, passes: int = 1) -> int:
        """Put a better form of a member, which is in the sums, on the list. Return how many splits it has."""
        self._add(member, -1)
        if self._start.is_boosted:
            member = self._centred(member)
        (data, costs), nodes = self._costs(member), member.nodes
        for _ in range(passes):
            nodes = recut(nodes, data, costs, price)
            if self._start.is_boosted or len(nodes) * len(data.grid.owners) * member.levels < _MOST_REGROWTH:
                nodes = regrow(nodes, data, costs, price, self._start.deepest)
            else:
                nodes = relabel(nodes, data, costs)
            if len(nodes) == 1:
                break
        if self._start.is_boosted and len(nodes) > 1 and not earns_its_place(nodes, data, costs, price):
            nodes = relabel([~0], data, costs)
        member = replace(member, nodes=nodes)
        self._add(member, 1)
        if self._start.is_boosted and not member.splits:
            self._base[member.score] += member.step * ~nodes[0]
        else:
            self._members.append(member)
        return member.splits

    def _centred(self, member: Member) -> Member:
        """Let the leaves both rise and fall. The base makes up the difference."""
        given = [~node for node in member.nodes if node < 0]
        rise = (member.levels - min(given) - max(given) - int(self._random.integers(2))) // 2
        self._base[member.score] -= rise * member.step
        self._sums[member.score] -= rise * member.step
        return replace(member, nodes=[node - rise * (node < 0) for node in member.nodes])

    def _add(self, member: Member, sign: int) -> None:
        given = answers(member.nodes, self._data)
        if member.score is None:
            self._sums[given, np.arange(len(given))] += sign * member.step
        else:
            self._sums[member.score] += sign * member.step * given
        if self._rivals and self._rivals[0] != member.score:
            self._rivals = None

    def _costs(self, member: Member) -> tuple[Binned, Costs]:
        """For a member that is not in the sums, return the rows that matter and what each answer costs."""
        problem, weights = self._problem, self._problem.weights.astype(np.float32)
        if member.score is None:
            powers = np.exp(self._sums).T.astype(np.float32, order="C")
            costs = np.log1p(powers / powers.sum(axis=1, keepdims=True) * math.expm1(member.step))
            costs -= np.float32(member.step) * (problem.labels[:, None] == np.arange(member.levels))
            return self._data, costs * weights[:, None]
        amounts = member.step * np.arange(member.levels)
        if problem.class_count:
            return self._log_losses(member.score, amounts.astype(np.float32), weights)
        wanted = ((problem.labels - self._sums[0]) / problem.spread).astype(np.float32)
        misses = np.abs(wanted[:, None] - (amounts / problem.spread).astype(np.float32))
        return self._data, (misses if problem.metric == "mae" else misses**2) * weights[:, None]

    def _log_losses(self, score: int, amounts: Costs, weights: Costs) -> tuple[Binned, Costs]:
        is_own = self._problem.labels == (score if len(self._base) > 1 else 1)
        signs = np.where(is_own, np.float32(-1), np.float32(1))
        odds = (self._sums[score] - self._others(score)).astype(np.float32)
        # Most rows are far from this class's border. A few of those, weighed up, stand for them all.
        chances = np.exp(np.minimum(signs * odds + ~is_own * amounts[-1], 0)) * weights / _SURE_COST
        rows = np.flatnonzero(self._random.random(len(odds), dtype=np.float32) < chances)
        wrongness = np.minimum(signs[rows] * (odds[rows] + amounts[:, None]), 80)
        costs = np.log1p(np.exp(wrongness)) * (weights[rows] / np.minimum(chances[rows], 1))
        return self._data.part(rows), np.ascontiguousarray(costs.T)

    def _others(self, score: int) -> Floats | float:
        """Return the log of the summed powers of all other scores."""
        if len(self._base) == 1:
            return 0.0
        if not self._rivals:
            others = np.delete(self._sums, score, axis=0).astype(np.float32)
            top = others.max(axis=0)
            self._rivals = score, top + np.log(np.exp(others - top).sum(axis=0))
        return self._rivals[1]
