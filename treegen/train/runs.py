"""Arrays that are divided into consecutive runs, so that one NumPy call serves every run."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indexes: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True)
class Runs:
    """A line of items, divided into consecutive runs. None is empty."""

    sizes: Indexes

    @classmethod
    def of_equal(cls, keys: NDArray[Any]) -> "Runs":
        ends = np.append(np.flatnonzero(keys[1:] != keys[:-1]) + 1, len(keys))
        return cls(np.diff(ends, prepend=0))

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def lasts(self) -> Indexes:
        return np.cumsum(self.sizes) - 1

    @cached_property
    def firsts(self) -> Indexes:
        return self.lasts + 1 - self.sizes

    @cached_property
    def owners(self) -> Indexes:
        """The run of each item."""
        return self.spread(np.arange(len(self)))

    @property
    def places(self) -> Indexes:
        """Each item's place in its run."""
        return np.asarray(np.arange(self.sizes.sum()) - self.spread(self.firsts))

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Give each item its run's value."""
        return np.repeat(values, self.sizes, axis=-1)

    def sums(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.add.reduceat(values, self.firsts, axis=-1)

    def largest(self, values: NDArray[Any]) -> Indexes:
        """Return the first item of each run that has its largest value."""
        reached = np.flatnonzero(values == self.spread(np.maximum.reduceat(values, self.firsts)))
        return reached[np.searchsorted(reached, self.firsts)]

    def around(self, values: NDArray[Any]) -> tuple[Floats, Floats]:
        """For each item, sum its run up to and with it, and after it."""
        running = np.cumsum(values, axis=-1)
        ends = running[..., self.lasts]
        starts = np.concatenate([np.zeros_like(ends[..., :1]), ends[..., :-1]], axis=-1)
        return running - self.spread(starts), self.spread(ends) - running


def narrow(values: NDArray[Any], count: int) -> NDArray[np.unsignedinteger[Any]]:
    """Store whole numbers from 0 to `count` in the narrowest type."""
    return values.astype(np.min_scalar_type(count))
