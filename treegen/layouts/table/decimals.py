"""Shorter keys for readings that have few decimals, as most sensors' do.

A limit learned from them lies on one reading or midway between two, give or take the rounding of its last
bit. So a float's key counts the half steps up to it, and up to each of its two neighbours. That sum rises by
one at each of the three floats around a half step, and nowhere else.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from treegen import loops
from treegen.layouts.table.fields import Numbers, bit_length
from treegen.loops import Builder, Expr, Function

_LEAST_SAVING = 400  # bits, which is about what the function takes
_Mantissa = TypeVar("_Mantissa", Expr, Numbers)


@dataclass(frozen=True)
class Decimals:
    digits: int

    @property
    def _spare(self) -> int:
        """The bits of a mantissa that are multiplied apart, so that each product fits 32."""
        return 0 if self.digits <= 3 else 8

    @property
    def _exponents(self) -> range:
        """Smaller floats have the key 0, and larger ones keep the key that they had."""
        point = 149 - self.digits - self._spare
        return range(point - 31, point - 3)

    def _product(self, mantissa: _Mantissa) -> _Mantissa:
        factor, spare = int(5**self.digits), self._spare
        product: _Mantissa = (mantissa >> spare) * factor + ((mantissa & (1 << spare) - 1) * factor >> spare)
        return product

    def keys(self, ranks: Numbers) -> Numbers:
        """Return what `function` does for the floats of these ranks. A larger float never has a lower key."""
        sizes, exponents = np.abs(ranks), self._exponents
        shifts = exponents.start + 31 - (sizes >> 23)
        counts = sum(
            self._product((sizes & 0x7FFFFF) + 0x7FFFFF + n) >> np.clip(shifts, 0, 63) for n in range(3)
        )
        keys = np.select([sizes >> 23 < exponents.start, sizes >> 23 >= exponents.stop], [0, sizes], counts)
        return np.asarray(np.sign(ranks) * keys)

    def function(self, name: str, has_negative_limits: bool) -> Function:
        step = f"{0.5 / 10**self.digits:.{self.digits + 1}f}"
        purpose = f"Counts the steps of {step} up to a float, and up to each of its two neighbours."
        f = Builder(name, purpose, "int32")
        key, exponents = f.parameter("key", "int32"), self._exponents
        size = f.let("size", abs(key) if has_negative_limits else key.to("uint32"))
        exponent = f.let("exponent", size >> 23)
        with f.when(exponent >= exponents.stop, "beyond every limit, or missing", chance=0):
            f.return_(key)
        steps, below = f.var("steps", 0, "int32"), f.let("below", (size & 0x7FFFFF) + 0x7FFFFF)
        with (
            f.when(exponent >= exponents.start, chance=1),
            f.count("mantissa", below + 3, start=below, trips=3) as own,
        ):
            f.add(steps, (self._product(own) >> exponents.start + 31 - exponent).to("int32"))
        f.return_(loops.select(key < 0, -steps, steps) if has_negative_limits else steps)
        return f.finish()


def find_decimals(ranks: Numbers) -> tuple[Decimals, NDArray[np.bool_]] | None:
    """Choose the digits that shorten these limits most, and tell which of the limits keep their meaning."""
    best, most = None, _LEAST_SAVING
    needed = 24 - np.clip(bit_length(ranks & -ranks), 1, 24)  # of the mantissa's bits
    for decimals in map(Decimals, range(1, 6)):
        keys = decimals.keys(ranks)
        fit = (keys < decimals.keys(ranks + 1)) & (keys != ranks)
        if (saving := int((needed + 1 - bit_length(keys))[fit].sum())) > most:
            best, most = (decimals, fit), saving
    return best
