"""The nodes of one depth that are still to be split, and what each column offers them."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.train.runs import Floats, Indexes, Mask, Runs

OFFER = np.dtype(
    [
        ("gain", np.float64),  # minus infinity where the feature cannot split the node
        ("split_information", np.float64),
        ("cost", np.float64),  # of saying which of the feature's possible splits this is
        ("low", np.float64),  # for a number, the last value before the cut
        ("high", np.float64),  # the first after it: NaN if the cut parts missing values from the rest
        ("margin", np.float32),  # the share of the column's distinct values that the gap spans
        ("missing_left", np.bool_),
    ],
    align=True,
)
"""A feature's best split of a node. Amounts of information are in bits, over all the node's rows."""

Offers: TypeAlias = NDArray[np.void]
"""One line a feature, and one column a node."""


@dataclass(frozen=True)
class Level:
    rows: Indexes
    """The rows of the first node, then those of the second, and so on."""
    nodes: Runs
    counts: Floats
    """The rows of each node and class."""
    classes: NDArray[Any]
    """The class of each of `rows`."""

    def only(self, chosen: Mask) -> "Level":
        if chosen.all():
            return self
        kept = self.nodes.spread(chosen)
        return Level(self.rows[kept], Runs(self.nodes.sizes[chosen]), self.counts[chosen], self.classes[kept])
