"""What folding makes of one split, and how a split treats a value."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.importers.common.rounding import Floats
from treegen.model import UNKNOWN, Feature, Split, Switch


class Fold(NamedTuple):
    split: Split | None
    """None where every input takes the same child."""
    children: tuple[int, ...]
    """Which of the old split's children it has, in its own order."""


Folds: TypeAlias = dict[Split, Fold]
Splits: TypeAlias = Mapping[int, Sequence[Split]]
"""The distinct splits on each column."""


def ways(splits: Sequence[Split], column: Feature, seen: Floats) -> NDArray[np.intp]:
    """Return, for each split on a column, the child that each value takes."""
    if column.is_category:
        codes = np.nan_to_num(seen, nan=UNKNOWN).astype(np.intp)
        return np.array([split.routes for split in splits if isinstance(split, Switch)])[:, codes]
    tests = np.array([(split.limit, split.missing_left) for split in splits if not isinstance(split, Switch)])
    low, high = column.missing or (np.inf, -np.inf)
    is_missing = np.isnan(seen) | ((seen >= low) & (seen <= high))
    return np.where(is_missing, 1 - tests[:, 1:], seen > tests[:, :1]).astype(np.intp)
