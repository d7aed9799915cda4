"""A short code for the values in a table.

The values of each role (a feature's limits, or the leaves) fall into a few ranges. A record names its
range with a tag, and then needs only its offset within it. A range of one value needs no offset at
all, so limits that repeat are stored once.
"""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_MOST_RANGES = 512


@dataclass(frozen=True, order=True)
class Range:
    """Holds the values `base + (offset << shift)`, for offsets of `width` bits."""

    role: int
    first: int
    """The least value that is stored through this range."""
    base: int
    width: int
    shift: int
    count: int = 0
    """Of the records that use it."""


@dataclass(frozen=True)
class _Cluster:
    role: int
    values: NDArray[np.int64]
    counts: NDArray[np.int64]

    def range(self, grain: int) -> Range:
        first = int(self.values[0])
        base = first >> grain << grain
        width, shift = _fit(self.values[-1:] - base, np.bitwise_or.reduce(self.values - base, keepdims=True))
        return Range(self.role, first, base, int(width[0]), int(shift[0]), int(self.counts.sum()))

    def best_cut(self, grain: int) -> tuple[int, int]:
        """Return the bits that the best cut in two saves, and where it falls."""
        values, bases = self.values, self.values >> grain << grain
        fine = values & ((1 << grain) - 1)
        # Trailing zeros are shared by the offsets as far as they are by the values' differences.
        steps = np.diff(values)
        left_bits = np.bitwise_or.accumulate(np.append(fine[0], steps))
        right_bits = np.append(np.bitwise_or.accumulate(steps[::-1])[::-1], 0) | fine
        left = _fit(values - bases[0], left_bits)[0] * np.cumsum(self.counts)
        right = _fit(values[-1] - bases, right_bits)[0] * np.cumsum(self.counts[::-1])[::-1]
        totals = left[:-1] + right[1:]
        return int(left[-1] - totals.min()), int(totals.argmin()) + 1


def _fit(largest: NDArray[np.int64], union: NDArray[np.int64]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the width and shift for offsets up to `largest` whose bits together make `union`."""
    shift = np.maximum(np.frexp(union & -union)[1] - 1, 0).astype(np.int64)
    return np.frexp(largest >> shift)[1].astype(np.int64), shift


class Refinement:
    """Ever finer ways to cover some roles' values with ranges, starting from one range a role.

    Bases are multiples of `2**grain`: a coarse base is shorter, and its offsets longer.
    """

    def __init__(self, values: Mapping[int, NDArray[np.int64]], grain: int) -> None:
        self._grain = grain
        self._clusters = [_Cluster(role, *np.unique(own, return_counts=True)) for role, own in values.items()]
        self._cut: list[int] = []
        self.fewest = len(self._clusters)
        self.offset_bits = [sum(c.range(grain).width * int(c.counts.sum()) for c in self._clusters)]
        """The total length of the offsets, with `fewest` ranges, with one more, and so on."""

        most = min(_MOST_RANGES, 4 + sum(map(len, values.values())) // 4)
        cuts = [cut for number in range(self.fewest) for cut in self._cuts(number)]
        heapq.heapify(cuts)
        while cuts and len(self._cut) < most:
            loss, number, place = heapq.heappop(cuts)
            whole = self._clusters[number]
            self._cut.append(number)
            self.offset_bits.append(self.offset_bits[-1] + loss)
            for half in (slice(place), slice(place, None)):
                self._clusters.append(_Cluster(whole.role, whole.values[half], whole.counts[half]))
                for cut in self._cuts(len(self._clusters) - 1):
                    heapq.heappush(cuts, cut)

    def ranges(self, count: int) -> list[Range]:
        cuts = count - self.fewest
        whole = set(range(self.fewest + 2 * cuts)) - set(self._cut[:cuts])
        return sorted(self._clusters[number].range(self._grain) for number in whole)

    def _cuts(self, number: int) -> Iterator[tuple[int, int, int]]:
        if len(self._clusters[number].values) > 1:
            saving, place = self._clusters[number].best_cut(self._grain)
            yield -saving, number, place
