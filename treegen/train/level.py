"""The nodes of one depth that are still to be split, and what each column offers them."""

from dataclasses import dataclass

import numpy as np

from treegen.train.samples import Floats, Indexes, Mask, Runs


@dataclass(frozen=True)
class Level:
    rows: Indexes
    """The rows of the first node, then those of the second, and so on."""
    nodes: Runs
    counts: Floats
    """The rows of each node and class."""

    def only(self, chosen: Mask) -> "Level":
        return Level(
            self.rows[self.nodes.spread(chosen)], Runs(self.nodes.sizes[chosen]), self.counts[chosen]
        )


@dataclass(frozen=True)
class Offers:
    """Each feature's best split of each node. Amounts of information are in bits, over all the node's rows."""

    gain: Floats
    """Minus infinity where the feature cannot split the node."""
    split_information: Floats
    cost: Floats
    """The bits needed to say which of the feature's possible splits this is."""
    margin: Floats
    """How far apart the sides lie, as a share of the rows of the whole table."""
    low: Floats
    """For a number, the last value before the cut."""
    high: Floats
    """The first value after it, which is NaN if the cut parts the missing values from the rest."""
    missing_left: Floats

    @classmethod
    def none(cls, feature_count: int, node_count: int) -> "Offers":
        shape = (feature_count, node_count)
        return cls(np.full(shape, -np.inf), *np.zeros((6, *shape)))
