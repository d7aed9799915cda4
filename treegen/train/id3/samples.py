"""Training rows in the form that the grower reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.model import Feature
from treegen.train.runs import Floats, Indexes, Mask, narrow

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
