"""Training rows in the form that the grower reads, and the part of them that is still being split."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.model import Feature

Floats: TypeAlias = NDArray[np.float64]
Indexes: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

_CELLS_AT_ONCE = 2**16  # small enough to stay in the processor's cache


@dataclass(frozen=True)
class Samples:
    features: Sequence[Feature]
    values: NDArray[np.floating[Any]]
    """The encoded rows, transposed: one line a feature."""
    classes: NDArray[np.unsignedinteger[Any]]
    """Each row's class, in the narrowest type, which NumPy sorts by radix."""
    class_count: int
    repeats: Floats | None = None
    """How many rows each row stands for, if not one."""
    class_weights: Floats | None = None

    @classmethod
    def of(
        cls,
        features: Sequence[Feature],
        columns: Iterable[Floats],
        classes: Indexes,
        class_count: int,
        repeats: Floats | None = None,
        class_weights: Floats | None = None,
    ) -> "Samples":
        """Gather encoded columns. They come one at a time, which spares a float64 copy of the table."""
        wide = any(feature.type in ("int32", "uint32") for feature in features)
        values = np.empty((len(features), len(classes)), dtype=np.float64 if wide else np.float32)
        for line, column in zip(values, columns, strict=True):
            line[:] = column
        return cls(features, values, narrow(classes, class_count), class_count, repeats, class_weights)

    @cached_property
    def code_counts(self) -> Indexes:
        return np.array([feature.code_count for feature in self.features])

    @cached_property
    def is_category(self) -> Mask:
        return np.array([feature.is_category for feature in self.features])

    def cells(self, features: Indexes, rows: Indexes) -> NDArray[Any]:
        """Return one feature's value for each row."""
        return self.values.ravel().take(features * len(self.classes) + rows)

    def repeats_of(self, rows: Indexes, times: int = 1) -> Floats | None:
        return None if self.repeats is None else np.tile(self.repeats.take(rows), times)

    def tally(self, rows: Indexes, owners: Indexes, owner_count: int) -> Floats:
        """Count the rows of each owner and class."""
        keys = owners * self.class_count + self.classes.take(rows)
        counts = np.bincount(keys, self.repeats_of(rows), minlength=owner_count * self.class_count)
        return counts.reshape(owner_count, self.class_count).astype(np.float64)

    def weigh(self, counts: Floats) -> Floats:
        """Apply the class weights to counts that have one column a class."""
        return counts if self.class_weights is None else counts * self.class_weights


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


def batches(line_count: int, line_length: int) -> Iterator[slice]:
    """Take long lines one at a time, and short ones together, which saves calls."""
    step = max(1, _CELLS_AT_ONCE // max(1, line_length))
    return (slice(start, start + step) for start in range(0, line_count, step))


def take_along(lines: NDArray[Any], places: Indexes) -> NDArray[Any]:
    """Do as `np.take_along_axis` does on the last axis of a matrix, several times as fast."""
    return lines.ravel().take(flatten(places, lines.shape[1]))


def flatten(places: Indexes, line_length: int) -> Indexes:
    """Turn places within the lines of a matrix into places within the whole."""
    return places if len(places) == 1 else places + line_length * np.arange(len(places))[:, None]
