"""Setting rows aside, so that a model is measured on rows that it has not seen."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from treegen.errors import InputError
from treegen.train.runs import Indexes, Mask, Runs, narrow
from treegen.train.settings import HoldOut

_FOLDS = 10
_GROUP_FOLDS = 5
_BLOCK_FOLDS = 4
# With fewer than these, a quarter would give a figure that owes much to luck.
_FEW_ROWS = 1000
_FEW_GROUPS = 100


@dataclass(frozen=True)
class Partition:
    """Row positions, in table order."""

    fit: Indexes
    test: Indexes


@dataclass(frozen=True)
class HeldOut:
    folds: tuple[Partition, ...]
    """One, unless this is cross-validation. No row is tested twice."""
    method: str
    """How the rows were held out, in words."""
    units: Indexes
    """Rows of one number were kept on one side."""


@dataclass(frozen=True)
class RowStructure:
    """What ties a table's rows to each other, and so how they may be parted. Each array numbers the rows."""

    classes: Indexes
    """Each class is split alike. All 0 for a quantity."""
    copies: Indexes
    """Copies and near copies of a row have its number. The numbers rise in recorded order."""
    ordered: bool = False
    """Whether neighbours are too alike to be parted."""
    groups: Indexes | None = None
    group_words: str = "groups"

    def take(self, rows: Indexes) -> "RowStructure":
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, classes=self.classes[rows], copies=self.copies[rows], groups=groups)

    def split_once(self, share: float = 0.25, seed: int = 0) -> HeldOut:
        """Split without cross-validating, unless the rows are too few for that."""
        return self.split("blocks" if self.ordered and self.groups is None else "shuffle", share, seed)

    def split(self, how: HoldOut = "auto", share: float = 0.25, seed: int = 0) -> HeldOut:
        """Part the rows into some to fit on and some to test on. Groups and copies stay whole."""
        if len(self.classes) < 2:
            raise InputError("The table has 1 usable row, and none can be held out. Give it more rows.")
        groups = self._separable_groups()
        units = pd.factorize(self.copies if groups is None else groups, sort=groups is None)[0]
        units = units if units.any() else np.arange(len(units))
        is_log = groups is None and (self.ordered or self.groups is not None)
        in_blocks = how == "blocks" or (is_log and how != "shuffle")

        strata, count = self._rarest_classes(units), int(units.max()) + 1
        order = np.arange(count) if in_blocks else np.random.default_rng(seed).permutation(count)
        order = order[np.argsort(narrow(strata[order], strata.max()), kind="stable")]
        runs = Runs.of_equal(strata[order])
        sizes = runs.spread(runs.sizes)
        # Of a class's two groups, one is held out, though a quarter of two rounds to none.
        most_kept = sizes if groups is None else sizes - 1
        held = runs.places >= np.maximum(1, np.minimum(np.round(sizes * (1 - share)), most_kept))

        def partition(tested: Mask) -> Partition:
            rows = np.isin(units, order[tested], kind="table")
            return Partition(np.flatnonzero(~rows), np.flatnonzero(rows))

        are_few = count < _FEW_ROWS if groups is None else count < _FEW_GROUPS or len(units) < _FEW_ROWS
        if how == "folds" or (how == "auto" and are_few) or not held.any():
            fold_count = min(_BLOCK_FOLDS if in_blocks else _FOLDS if groups is None else _GROUP_FOLDS, count)
            numbers = np.arange(count) % fold_count
            if in_blocks:
                numbers = np.where(sizes < fold_count, numbers, runs.places * fold_count // sizes)
            folds = tuple(partition(numbers == number) for number in np.unique(numbers))
            manner = "in contiguous blocks" if in_blocks else "on shuffled rows"
            method = f"{len(folds)}-fold cross-validation"
            method += f" {manner}" if groups is None else f" on whole {self.group_words}"
        else:
            folds = (partition(held),)
            whole = "each class" if self.classes.any() else "the rows"
            whole = whole if groups is None else f"the {self.group_words}"
            method = f"the last {share:.0%} of {whole}, in recorded order"
            method = method if in_blocks else f"a random {share:.0%} of {whole}"

        if groups is None and count < len(units):
            method += ", keeping copies and near copies together"
            method += f" ({len(units):,} rows count as {count:,})" * (2 * count < len(units))
        elif groups is not None and groups is not self.groups:
            method += ", and on blocks of any class that has only one"
        return HeldOut(folds, method, units)

    def _separable_groups(self) -> Indexes | None:
        """Cut a group that is the whole of a class into blocks. Return None if all would be cut."""
        if self.groups is None:
            return None
        classes, groups = pd.Series(self.classes), pd.Series(self.groups)
        is_whole_class = (groups.groupby(classes).transform("nunique") == 1) & (
            classes.groupby(groups).transform("nunique") == 1
        )
        if is_whole_class.all() or groups.nunique() < 2:
            return None
        if not is_whole_class.any():
            return self.groups
        members = pd.Series(self.copies).groupby(groups)
        blocks = (members.rank(method="min").astype(int) - 1) * _GROUP_FOLDS // members.transform("size")
        return np.asarray(groups * _GROUP_FOLDS + blocks * is_whole_class)

    def _rarest_classes(self, units: Indexes) -> Indexes:
        """Splitting units by the rarest class that each holds spreads that class over the folds."""
        rows = np.argsort(-np.bincount(self.classes)[self.classes], kind="stable")
        rarest = np.empty(units.max() + 1, dtype=np.intp)
        rarest[units[rows]] = self.classes[rows]
        return rarest


def hold_out(
    labels: ArrayLike,
    *,
    stratify: bool = True,
    ordered: bool = False,
    groups: ArrayLike | None = None,
    how: HoldOut = "auto",
    share: float = 0.25,
    seed: int = 0,
) -> HeldOut:
    """Split rows into some to fit on and some to test on. With `stratify`, each class is split alike.

    Neighbours in `ordered` rows are near copies of each other, so those are held out in contiguous blocks.
    """
    classes, owners = numbered(labels) * stratify, None if groups is None else numbered(groups)
    return RowStructure(classes, np.arange(len(classes)), ordered, owners).split(how, share, seed)


def numbered(values: ArrayLike) -> Indexes:
    """Number values as they first appear. Missing ones share a number."""
    return pd.factorize(pd.Series(values), use_na_sentinel=False)[0]
