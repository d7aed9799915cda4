"""Storing limits that lie midway between decimal readings, which most do, in fewer bits.

Such a limit is a whole number of steps, give or take the rounding of its last bit. The walker gets
the float back by long division. The codes take the keys above infinity's, which no float has.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treegen.model.floats import rank

_INFINITY = rank(math.inf)
_STEP_BITS = 21  # with two for the rounding, any more would be no shorter than the float
_NUDGES = 4
_CODE_BITS = 600  # of the function that decodes them


@dataclass(frozen=True)
class Decimals:
    digits: int
    is_mixed: bool
    """Whether some limits are stored as they are."""
    is_signed: bool

    @property
    def steps(self) -> int:
        """In 1. Twice the readings' own, for the points between them."""
        return 2 * int(10**self.digits)

    @property
    def divisor(self) -> int:
        """`steps`, scaled to exceed every count of steps."""
        return self.steps << _STEP_BITS + 1 - self.steps.bit_length()

    @property
    def start(self) -> int:
        """What the division starts from: the exponent that undoes that scaling, and the least nudge."""
        return (126 + _STEP_BITS + 1 - self.steps.bit_length() << 23) - 1


def as_decimals(
    keys: NDArray[np.int64], is_float: NDArray[np.bool_]
) -> tuple[Decimals, NDArray[np.int64]] | None:
    """Recode the limits' keys with the number of digits that saves most, if any is likely to save enough."""
    sizes = np.abs(keys)
    if (sizes > _INFINITY).any():  # a huge integer limit would be taken for a code
        return None
    values = np.where(is_float & (sizes < _INFINITY), sizes, 0).astype(np.uint32).view(np.float32)
    trailing_zeros = np.frexp(sizes & -sizes)[1] - 1
    best, most_saved = None, _CODE_BITS
    for digits in range(1, 7):
        steps = 2 * 10**digits
        counts = np.minimum(np.round(values.astype(np.float64) * steps), 2**_STEP_BITS)
        quotients = (counts / steps).astype(np.float32)
        truncated = quotients.view(np.uint32) - (quotients > counts / steps).astype(np.int64)
        nudges = sizes - truncated + 1
        fits = (counts > 0) & (counts < 2**_STEP_BITS) & (nudges >= 0) & (nudges < _NUDGES)
        saved = int((_STEP_BITS + 1 - np.frexp(counts)[1] - trailing_zeros)[fits].sum())
        if saved > most_saved:
            codes = np.sign(keys) * (_INFINITY + counts.astype(np.int64) * _NUDGES + nudges)
            found = Decimals(digits, not fits.all(), bool((keys < 0).any()))
            best, most_saved = (found, np.where(fits, codes, keys)), saved
    return best
