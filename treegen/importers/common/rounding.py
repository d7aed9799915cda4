"""Exact steps among float32 values, for whole arrays of thresholds."""

from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]


def nearest(values: ArrayLike) -> Floats:
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(values).astype(np.float32).astype(np.float64)


def as_typed(values: Floats) -> Floats:
    """Return the shortest decimal that rounds to each float32: 298.4, for 298.399994."""
    return np.asarray(pa.array(nearest(values), pa.float32()).cast(pa.string()).cast(pa.float64()))


def round_down(values: ArrayLike) -> Floats:
    """Return the largest float32 that is at most each value."""
    rounded = nearest(values)
    return np.where(rounded <= np.asarray(values), rounded, step(rounded, -np.inf))


def step(values: ArrayLike, towards: float) -> Floats:
    """Return the next float32 after each value."""
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(np.nextafter(np.asarray(values, np.float32), np.float32(towards)), np.float64)


def before_cast(thresholds: ArrayLike) -> Floats:
    """Restate `float32(x) <= threshold` as `x <= result`, for a library that casts what it is given."""
    last = round_down(thresholds)
    # Rounding turns halfway to the next float32, and it treats infinity as 2^128.
    halfway = (np.maximum(last, -(2.0**128)) + np.minimum(step(last, np.inf), 2.0**128)) / 2
    return np.asarray(np.where(nearest(halfway) == last, halfway, np.nextafter(halfway, -np.inf)))
