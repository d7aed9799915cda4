"""Exact steps among float32 values, which the model holds as Python floats."""

import math
import struct

import numpy as np
from numpy.typing import ArrayLike, NDArray


def nearest(value: float) -> float:
    """Round to float32. A value past its range becomes infinite."""
    if abs(value) >= 2.0**128 - 2.0**103:
        return math.copysign(math.inf, value)
    return float(np.float32(value))


def at_most(threshold: float) -> float:
    """Round down to float32. No float32 lies between the two, so `x <= threshold` is unchanged."""
    rounded = nearest(threshold)
    return rounded if rounded <= threshold else below(rounded)


def below(value: float) -> float:
    """Return the float32 just below this one."""
    return -above(-value)


def above(value: float) -> float:
    """Return the float32 just above this one."""
    with np.errstate(over="ignore", under="ignore"):
        return float(np.nextafter(np.float32(value), np.float32(math.inf)))


def shortest(value: float) -> float:
    """Return the float with the fewest decimal digits that rounds to this float32."""
    return float(str(np.float32(value)))


def bits(value: float) -> int:
    """Return the bit pattern of this float32."""
    return int.from_bytes(struct.pack("<f", value), "little")


def rank(value: float) -> int:
    """Number the float32 values in order, so that neighbours differ by one and both zeros are 0."""
    pattern = bits(value)
    return pattern if pattern < 2**31 else 2**31 - pattern


def from_rank(place: int) -> float:
    (magnitude,) = struct.unpack("<f", abs(place).to_bytes(4, "little"))
    return math.copysign(magnitude, place)


def ranks(values: ArrayLike) -> NDArray[np.int64]:
    """`rank`, for many values at once."""
    patterns = np.asarray(values, dtype=np.float32).view(np.uint32).astype(np.int64)
    return np.where(patterns < 2**31, patterns, 2**31 - patterns)


def from_ranks(places: NDArray[np.int64]) -> NDArray[np.float32]:
    return np.where(places < 0, 2**31 - places, places).astype(np.uint32).view(np.float32)
