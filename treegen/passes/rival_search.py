"""Growing a shortcut's splits, cutting back those that do not pay, and widening the regions that are left."""

import heapq
import itertools
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from treegen.model import Leaf, Model, Node, Rows, Split, Threshold
from treegen.model.floats import from_rank, rank
from treegen.passes.cuts import CutPoints
from treegen.passes.proof import Prover
from treegen.passes.region import Region, Span, divide

UNDECIDED = -1
"""The value of a leaf that leaves the answer to the ensemble. The others hold a class."""

_WORTH_OF_FLASH = 0.6  # 1% more code must save this many percent of the time
_LEAST_ROWS_SAVED = 0.5  # by each split; a region that fits only a row or two will rarely be met again
_LEAST_TOTAL_SAVING = 0.05
_LEAST_SPLITS = 1.5  # what an open branch takes, at best, to be settled
_SIZE_OF_AN_ADDITION = 0.4  # in splits
_MOST_BRANCHES = 2500
_MOST_PROOFS = 3000  # tried while widening
_PRICINGS = 4
_HALF = 2**16


@dataclass
class SearchBranch:
    region: Region
    rows: NDArray[np.intp]
    node: Node = field(default_factory=lambda: Leaf((UNDECIDED,)))
    children: list["SearchBranch"] = field(default_factory=list)
    saving: float = 0.0

    @property
    def defers(self) -> bool:
        return isinstance(self.node, Leaf) and self.node.values[0] == UNDECIDED

    def below(self) -> list["SearchBranch"]:
        """List it and the branches under it, each before its children."""
        found = [self]
        for branch in found:
            found += branch.children
        return found


class RivalSearch:
    """Time is counted in comparisons, over all the rows, and size in splits."""

    def __init__(self, model: Model, rows: Rows, time: float, size: float) -> None:
        self._model, self._count, self._prover = model, len(rows), Prover(model)
        self._proofs_left = _MOST_PROOFS
        self._classes = model.decide(model.scores(rows))
        self._cuts = CutPoints(model, rows, self._classes)
        amounts = [np.array([leaf.values for leaf in tree.leaves]) for tree in model.trees]
        steps = sum(
            t.mean_depth + 1 + (own > 0).sum(axis=1).mean()
            for t, own in zip(model.trees, amounts, strict=True)
        )
        self._vote = time * float(steps)
        additions = sum(int((own > 1).sum()) for own in amounts)  # a whole vote takes none
        self._size = size * (model.leaf_count + _SIZE_OF_AN_ADDITION * additions)

    def _price(self, time: float, splits: int) -> float:
        """Return the time that one more split must save."""
        return max(_WORTH_OF_FLASH * time / (self._size + splits), _LEAST_ROWS_SAVED * self._vote)

    def grow(self) -> SearchBranch:
        """Split the busiest branch that is still open, until none has rows enough to pay."""
        root, time, turns = (
            SearchBranch({}, np.arange(self._count)),
            self._count * self._vote,
            itertools.count(),
        )
        if self._settle(root, self._prover.all_leaves):
            return root
        pending = [(0, 0, root, self._cuts.tests_met(self._prover), self._prover.all_leaves)]
        for _ in range(_MOST_BRANCHES):
            if not pending or len(pending[0][2].rows) * self._vote <= _LEAST_SPLITS * self._price(time, 0):
                break
            *_, branch, tests, in_reach = heapq.heappop(pending)
            if not len(tests.row):
                continue
            cut = self._cuts.best(branch.rows, tests)
            split = branch.node = self._cuts.split(cut, branch.rows)
            tests = tests[(cut < tests.first) | (cut > tests.last)]
            ways, test_ways = self._cuts.ways(split, branch.rows), self._cuts.ways(split, tests.row)
            time += len(branch.rows)
            for way, (region, leaves) in enumerate(self._parts(split, branch.region, in_reach)):
                branch.children.append(child := SearchBranch(region, branch.rows[ways == way]))
                if self._settle(child, leaves):
                    time -= len(child.rows) * self._vote
                else:
                    heapq.heappush(
                        pending, (-len(child.rows), next(turns), child, tests[test_ways == way], leaves)
                    )
        return root

    def _settle(self, branch: SearchBranch, in_reach: NDArray[np.intp]) -> bool:
        classes = self._classes[branch.rows]
        if len(classes) and (classes == classes[0]).all() and self._prover.proves(classes[0], in_reach):
            branch.node = Leaf((int(classes[0]),))
        return not branch.defers

    def prune(self, root: SearchBranch) -> bool:
        """Cut back what saves too little for its size, and tell whether enough is left."""
        branches, whole = root.below(), self._count * self._vote
        price = self._price(0, 0)
        for _ in range(_PRICINGS):  # the price follows from the time and the size, and they from it
            for branch in reversed(branches):
                branch.saving = 0.0 if branch.defers else len(branch.rows) * self._vote
                if branch.children:
                    cost = len(branch.rows) * (1 + _needs_presence_test(self._model, branch) / 2) + price
                    branch.saving = sum(child.saving for child in branch.children) - cost
                    if branch.saving <= 0:
                        branch.node, branch.children, branch.saving = Leaf((UNDECIDED,)), [], 0.0
            saving, splits = root.saving, sum(bool(branch.children) for branch in root.below())
            price = self._price(whole - saving - splits * price, splits)
        return saving > _LEAST_TOTAL_SAVING * whole

    def widen(self, root: SearchBranch) -> None:
        """Drop each split that only turns inputs away, or move it as far out as the proofs under it allow."""
        turns = itertools.count()
        pending = [(0, 0, root, self._prover.all_leaves)]
        while pending:
            *_, branch, in_reach = heapq.heappop(pending)
            while isinstance(split := branch.node, Threshold) and any(own.defers for own in branch.children):
                way = int(branch.children[0].defers)
                kept = branch.children[way]
                if not self._holds(kept, branch.region, in_reach):
                    branch.node = self._rounded(self._loosest(split, way, branch, in_reach), way, branch.rows)
                    break
                branch.node, branch.children = kept.node, kept.children
            if not isinstance(branch.node, Leaf):
                ways = self._cuts.ways(branch.node, branch.rows)
                for way, (region, leaves) in enumerate(self._parts(branch.node, branch.region, in_reach)):
                    child = branch.children[way]
                    child.region, child.rows = region, branch.rows[ways == way]
                    heapq.heappush(pending, (-len(child.rows), next(turns), child, leaves))

    def _loosest(
        self, split: Threshold, way: int, branch: SearchBranch, in_reach: NDArray[np.intp]
    ) -> Threshold:
        limits = self._cuts.limits(split.feature)
        further = (limits[limits < split.limit][::-1] if way else limits[limits > split.limit]).tolist()
        while further and self._proofs_left > 0:
            middle = len(further) // 2
            trial = Threshold(split.feature, further[middle], False)
            if self._holds(branch.children[way], *self._parts(trial, branch.region, in_reach)[way]):
                split, further = trial, further[middle + 1 :]
            else:
                further = further[:middle]
        return split

    def _rounded(self, split: Threshold, way: int, rows: NDArray[np.intp]) -> Threshold:
        """Move a limit back in to where a float's high half decides the test, unless that loses a row."""
        if self._model.features[split.feature].type != "float32" or not 2**-100 < abs(split.limit) < 2**100:
            return split
        is_positive = split.limit > 0
        halves = (rank(split.limit) + is_positive + way * (_HALF - 1)) // _HALF
        rounded = Threshold(split.feature, from_rank(halves * _HALF - is_positive), False)
        return rounded if (self._cuts.ways(rounded, rows) == self._cuts.ways(split, rows)).all() else split

    def _holds(self, top: SearchBranch, region: Region, in_reach: NDArray[np.intp]) -> bool:
        """Tell whether every answer under a branch is proved, were this its region."""
        pending = [(top, region, in_reach)]
        while pending:
            branch, region, in_reach = pending.pop()
            if not isinstance(branch.node, Leaf):
                parts = zip(branch.children, self._parts(branch.node, region, in_reach), strict=True)
                pending += ((child, *part) for child, part in parts if not child.defers)
                continue
            self._proofs_left -= 1
            if self._proofs_left < 0 or not self._prover.proves(int(branch.node.values[0]), in_reach):
                return False
        return True

    def _parts(
        self, split: Split, region: Region, in_reach: NDArray[np.intp]
    ) -> list[tuple[Region, NDArray[np.intp]]]:
        """Return each child's region and leaves. One that no number reaches is given its parent's."""
        parts = (
            _without_missing(own or region, split.feature)
            for own in divide(region, split, self._model.features)
        )
        return [
            (own, self._prover.narrow(in_reach, split.feature, own) if split.feature in own else in_reach)
            for own in parts
        ]


def _without_missing(region: Region, feature: int) -> Region:
    span = region.get(feature)
    return region | {feature: span._replace(missing=False)} if isinstance(span, Span) else region


def _needs_presence_test(model: Model, branch: SearchBranch) -> bool:
    node = branch.node
    first_use = isinstance(node, Threshold) and node.feature not in branch.region
    return first_use and isinstance(node, Threshold) and model.features[node.feature].can_be_missing
