"""What can be measured on a window of samples, in the integer arithmetic that the chip does.

A window is taken in parts, one for each hop, and no term reaches from one part into the next. So the chip
keeps a few totals for each part instead of the samples, and an answer depends on its own window alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Kind: TypeAlias = Literal[
    "mean", "minimum", "maximum", "range", "amplitude", "change", "peak change", "band",
    "peak band", "rises", "agreement", "lead", "value", "peak time", "trough time",
]  # fmt: skip
Integers: TypeAlias = NDArray[np.signedinteger[Any]]

LOGARITHMIC: tuple[Kind, ...] = ("range", "amplitude", "change", "peak change", "band", "peak band")
SATURATING: tuple[Kind, ...] = ("amplitude", "change", "band")
STEPPED: tuple[Kind, ...] = ("change", "peak change", "rises", "agreement", "lead")
"""These read the step within each pair of values, which the chip has at hand as it averages the pair."""
BANDS: tuple[Kind, ...] = ("band", "peak band")
LARGEST_CODE = 255
FRAMES = (8, 16, 32)
BAND_GAIN = 4
"""The height of a band's waves. Rounding them leaks less than cutting the frame does."""
_MOST_NARROW_TERMS = 256


@dataclass(frozen=True)
class Measure:
    kind: Kind
    channel: int
    octave: int = 0
    """The channel is first averaged in pairs this many times."""
    at: int = 0
    """An amplitude's centre, a band's cycles in a frame, a value's place, or a relation's other channel."""
    frame: int = 0
    """How many values a band is found from at a time."""
    term_shift: int = 0
    """Each term of a saturating sum loses this many bits, so that the sum seldom saturates."""
    low: int = 0
    shift: int = 0
    """The code is `(total - low) >> shift`, or the logarithm of that, in one byte."""

    def terms(self, samples: int) -> int:
        """Return how many terms a part of this many samples gives."""
        values = samples >> self.octave
        return values // (self.frame or (2 if self.kind in STEPPED else 1))

    def ceiling(self, part: int) -> int:
        """Return where one part's sum saturates."""
        return 2**16 - 1 if self.terms(part) <= _MOST_NARROW_TERMS else 2**24 - 1

    def codes(self, totals: Integers) -> NDArray[np.uint8]:
        scaled = np.maximum(totals - self.low, 0) >> self.shift
        if self.kind in LOGARITHMIC:  # 16 steps to the octave, as in a float with four bits of fraction
            exponents = np.maximum(np.frexp(scaled)[1] - 5, 0)
            scaled = 16 * exponents + (scaled >> exponents)
        return np.asarray(np.minimum(scaled, LARGEST_CODE), dtype=np.uint8)

    def least_total(self, code: int) -> int:
        """Return the smallest total that has this code."""
        exponent = max(code // 16 - 1, 0) if self.kind in LOGARITHMIC else 0
        return ((code - 16 * exponent) << exponent << self.shift) + self.low


@cache
def waves(frame: int, cycles: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the cosine and the sine that a band multiplies each frame by."""
    angles = [2 * math.pi * cycles * place / frame for place in range(frame)]
    cosine, sine = (tuple(round(BAND_GAIN * wave(a)) for a in angles) for wave in (math.cos, math.sin))
    return cosine, sine


class Signals:
    """Some windows, as 16-bit levels by window, channel and sample, and what their measures share."""

    def __init__(self, levels: Integers, part: int) -> None:
        self._levels, self.part = levels, part
        self._values, self._steps, self._signs = map(cache, (self._averaged, self._stepped, self._signed))

    def totals(self, measure: Measure) -> Integers:
        """Return a measure of each window, before it is made a code."""
        channel, octave = measure.channel, measure.octave
        values = self._values(channel, octave)
        match measure.kind:
            case "amplitude" | "change" | "band":
                ceiling = measure.ceiling(self.part)
                return np.asarray(np.minimum(self.part_sums(measure), ceiling).sum(axis=0))
            case "peak change" | "peak band":
                return np.asarray(np.minimum(_joined(self._sizes(measure)).max(axis=1), 2**16 - 1), np.int64)
            case "rises":
                return _sum([own > 0 for own in self._signs(channel, octave)])
            case "agreement" | "lead":
                pairs = zip(self._signs(channel, octave), self._signs(measure.at, octave), strict=True)
                if measure.kind == "agreement":
                    return _sum([a * b for a, b in pairs])
                if measure.at == channel:
                    return _sum([a[:, :-1] * b[:, 1:] for a, b in pairs])
                return _sum([a[:, :-1] * b[:, 1:] - b[:, :-1] * a[:, 1:] for a, b in pairs])
            case "value":
                return _joined(values)[:, measure.at].astype(np.int64)
        return np.asarray(_OF_VALUES[measure.kind](_joined(values), axis=1), dtype=np.int64)

    def part_sums(self, measure: Measure) -> Integers:
        """Return a saturating measure's sum in each part and window, before it saturates."""
        return np.array([own.sum(axis=1, dtype=np.int64) for own in self._sizes(measure)])

    def _sizes(self, measure: Measure) -> list[Integers]:
        values = self._values(measure.channel, measure.octave)
        if measure.kind in BANDS:
            # Exact, since no sum reaches 2**24, and many times quicker than in integers.
            both, frame = np.array(waves(measure.frame, measure.at), dtype=np.float32).T, measure.frame
            whole = (own[:, : own.shape[1] // frame * frame].astype(np.float32) for own in values)
            sizes = (np.abs(own.reshape(-1, frame) @ both).astype(np.int32) for own in whole)
            terms = [(own[:, 0] + own[:, 1]).reshape(len(self._levels), -1) for own in sizes]
        elif measure.kind in STEPPED:
            terms = [np.abs(own) for own in self._steps(measure.channel, measure.octave)]
        else:
            terms = [np.abs(own - measure.at) for own in values]
        return [own >> measure.term_shift for own in terms]

    def _averaged(self, channel: int, octave: int) -> list[Integers]:
        if octave:
            return [(own[:, :-1:2] + own[:, 1::2]) >> 1 for own in self._values(channel, octave - 1)]
        samples = self._levels[:, channel].astype(np.int32)
        return [samples[:, start : start + self.part] for start in range(0, samples.shape[1], self.part)]

    def _stepped(self, channel: int, octave: int) -> list[Integers]:
        return [own[:, 1::2] - own[:, :-1:2] for own in self._values(channel, octave)]

    def _signed(self, channel: int, octave: int) -> list[Integers]:
        return [np.sign(own).astype(np.int8) for own in self._steps(channel, octave)]


_OF_VALUES: dict[Kind, Any] = {
    "mean": np.sum,
    "minimum": np.min,
    "maximum": np.max,
    "range": np.ptp,
    "peak time": np.argmax,
    "trough time": np.argmin,
}


def _joined(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(parts, axis=1)


def _sum(parts: Sequence[NDArray[Any]]) -> Integers:
    return np.asarray(_joined(parts).sum(axis=1, dtype=np.int64))
