"""Where to put a limit in the gap between two neighbouring values. Any place splits them alike.

Where the value above the gap is NaN, the limit is infinity, which parts missing values from all others.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.model.floats import from_ranks, ranks
from treegen.train.runs import Floats

_LARGEST = float(np.finfo(np.float32).max)


def cheap_limits(low: ArrayLike, high: ArrayLike, whole: ArrayLike = False, slack: float = 0.125) -> Floats:
    """Return limits with `low <= limit < high` that end in as many zero bits as they can.

    Each is at most `slack` times the gap from the middle. It is a float32, or a whole number where `whole`.
    Such limits pack into narrow fields, and an 8-bit chip can often compare them by their first bytes.
    """
    low, high = np.asarray(low, dtype=np.float64), np.asarray(high, dtype=np.float64)
    start, end = _finite(low), _finite(high)
    middle, reach = (start + end) / 2, (end - start) * slack
    first, last = middle - reach, middle + reach

    floats = from_ranks(_roundest(ranks(first), ranks(last)))
    # A whole limit n really cuts at n + 1/2.
    integers = _roundest(*(np.floor(np.where(whole, x, 0)).astype(np.int64) for x in (first, last)))
    return _within(np.where(whole, integers, floats), low, high)


def middle_limits(low: ArrayLike, high: ArrayLike, whole: ArrayLike = False) -> Floats:
    """Return the textbook's limits: halfway between the values as they were written in decimal."""
    low, high = np.asarray(low, dtype=np.float64), np.asarray(high, dtype=np.float64)
    start, end = _finite(low), _finite(high)
    written = sum(x.astype(np.float32).astype(str).astype(np.float64) for x in (start, end))
    return _within(np.where(whole, np.floor((start + end) / 2), np.float32(written / 2)), low, high)


def _finite(values: Floats) -> Floats:
    return np.asarray(np.fmax(np.fmin(values, _LARGEST), -_LARGEST))


def _within(limits: NDArray[Any], low: Floats, high: Floats) -> Floats:
    """Fall back on `low` where rounding has left the gap, as it can between adjacent float32 values."""
    return np.where(np.isnan(high), np.inf, np.where((low <= limits) & (limits < high), limits, low))


def _roundest(first: NDArray[np.int64], last: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the integer from `first` to `last` that ends in the most zero bits."""
    near, far = np.minimum(abs(first), abs(last)), np.maximum(abs(first), abs(last))
    free_bits = np.frexp((near - 1) ^ far)[1] - 1  # those below the highest bit that changes in the range
    return np.where((first <= 0) & (last >= 0), 0, np.sign(last) * (far >> free_bits << free_bits))
