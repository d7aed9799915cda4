"""Setting rows aside, so that a model is measured on rows that it has not seen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from treegen.errors import InputError
from treegen.train.samples import Indexes, Mask, Runs, narrow
from treegen.train.settings import HoldOut

_FOLDS = 10
_BLOCK_FOLDS = 4
_FEW_ROWS = 1000  # below this, a quarter of the rows would give a figure that owes much to luck


@dataclass(frozen=True)
class Fold:
    """Row positions, in table order."""

    fit: Indexes
    test: Indexes


@dataclass(frozen=True)
class HeldOut:
    folds: tuple[Fold, ...]
    """One, unless this is cross-validation. No row is tested twice."""
    method: str
    """How the rows were held out, in words."""


def hold_out(
    labels: ArrayLike,
    *,
    stratify: bool = True,
    ordered: bool = False,
    how: HoldOut = "auto",
    share: float = 0.25,
    seed: int = 0,
) -> HeldOut:
    """Split rows into some to fit on and some to test on. With `stratify`, each class is split alike.

    Neighbours in `ordered` rows are near copies of each other, so those are held out in contiguous blocks.
    """
    classes = pd.factorize(np.asarray(labels), use_na_sentinel=False)[0] * stratify
    count = len(classes)
    if count < 2:
        raise InputError(f"The table has {count} usable row, and none can be held out. Give it more rows.")
    in_blocks = how == "blocks" or (ordered and how != "shuffle")
    rows = np.arange(count) if in_blocks else np.random.default_rng(seed).permutation(count)
    rows = rows[np.argsort(narrow(classes[rows], classes.max()), kind="stable")]
    runs = Runs.of_equal(classes[rows])
    sizes = runs.spread(runs.sizes)
    held = runs.places >= np.maximum(1, np.round(sizes * (1 - share)))

    if how == "folds" or (how == "auto" and count < _FEW_ROWS) or not held.any():
        fold_count = min(_BLOCK_FOLDS if in_blocks else _FOLDS, count)
        numbers = np.arange(count) % fold_count
        if in_blocks:
            numbers = np.where(sizes < fold_count, numbers, runs.places * fold_count // sizes)
        folds = tuple(_fold(rows, numbers == number) for number in range(fold_count))
        manner = "in contiguous blocks" if in_blocks else "on shuffled rows"
        return HeldOut(folds, f"{fold_count}-fold cross-validation {manner}")

    if in_blocks:
        method = f"the last {share:.0%} of {'each class' if stratify else 'the rows'}, in recorded order"
    else:
        method = f"a random {share:.0%} of {'each class' if stratify else 'the rows'}"
    return HeldOut((_fold(rows, held),), method)


def _fold(rows: Indexes, held: Mask) -> Fold:
    return Fold(np.sort(rows[~held]), np.sort(rows[held]))
