"""From raw samples to a model's features: windows, their measures, and linear scores of those."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.model.feature import Feature, FeatureType
from treegen.model.measures import LARGEST_CODE, Integers, Measure, Signals
from treegen.model.rows import Rows, encode

Levels: TypeAlias = NDArray[np.int16]
Codes: TypeAlias = NDArray[np.uint8]

LOWEST_LEVEL, HIGHEST_LEVEL = -(2**15), 2**15 - 1
MOST_GAIN, MOST_OFFSET = 100, 2**22
"""Of a float channel. Within these, subnormal floats have one level, and every level is a float."""
EVEN = 128
"""The code of a class whose linear score ties with the best of the others."""
MOST_PARTS = 8
_SHORTEST_PART = 8
_LEVELS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Channel:
    """One signal. Measures work on its level, `reading * 2**gain - offset`, which saturates at 16 bits."""

    name: str
    type: FeatureType = "int16"
    gain: int = 0
    offset: int = 0
    unit: str = ""

    def levels(self, readings: NDArray[np.float64]) -> Levels:
        """A float is cut towards zero, and an integer is shifted. NaN has the level 0."""
        scaled = np.ldexp(readings, self.gain)
        whole = np.trunc(scaled) if self.type == "float32" else np.floor(scaled)
        return np.asarray(np.nan_to_num(np.clip(whole - self.offset, LOWEST_LEVEL, HIGHEST_LEVEL)), np.int16)


@dataclass(frozen=True)
class Discriminants:
    """Linear scores of the measures' codes. Most codes are logarithms, so these weigh ratios.

    With a row for each class, a code says how far that class is ahead of the best of the others.
    A single row estimates a value.
    """

    weights: tuple[tuple[int, ...], ...]
    biases: tuple[int, ...]
    shift: int
    origin: float
    step: float
    """A code stands for `origin + code * step`, in log-odds or in the label's unit."""

    @property
    def reach(self) -> int:
        """How far from zero a sum can be."""
        rows = zip(self.weights, self.biases, strict=True)
        return max(LARGEST_CODE * sum(map(abs, row)) + abs(bias) for row, bias in rows)

    def codes(self, measured: Codes) -> Codes:
        scores = (measured @ np.array(self.weights).T + self.biases) >> self.shift
        if len(self.weights) > 1:
            second, best = np.sort(scores, axis=1)[:, -2:].T[:, :, None]
            scores = EVEN + scores - np.where(scores == best, second, best)
        return np.asarray(np.clip(scores, 0, LARGEST_CODE), dtype=np.uint8)


@dataclass(frozen=True)
class Trigger:
    """Starts a burst where the weighted distances of the channels from `rest` add up to `threshold`."""

    weights: tuple[int, ...]
    rest: tuple[int, ...]
    """Each channel's level. If empty, the distance is from the sample before."""
    threshold: int

    def activity(self, levels: Levels) -> Integers:
        wide = levels.astype(np.int64)
        distances = wide - self.rest if self.rest else np.diff(wide, axis=0, prepend=wide[:1])
        return np.asarray(np.abs(distances) @ self.weights)


@dataclass(frozen=True)
class Stream:
    """A model's features are the codes of `measures`, and then those of `discriminants`."""

    channels: tuple[Channel, ...]
    window: int
    hop: int
    measures: tuple[Measure, ...] = ()
    discriminants: Discriminants | None = None
    named: bool = True
    """False where channels have only positions."""
    rate: float | None = None
    """Samples a second, where that is known."""
    trigger: Trigger | None = None
    familiar: tuple[tuple[tuple[int, int], ...], ...] = ()
    """For each class, the lowest and highest code of each measure that is like its training windows."""
    patience: int = 1
    """How many answers in a row must agree before a debounced answer changes."""

    @property
    def keeps_samples(self) -> bool:
        """Whether the chip stores the window, since its hops are too short or too many to keep totals of."""
        return self.hop < self.window and (self.hop < _SHORTEST_PART or self.window > MOST_PARTS * self.hop)

    @property
    def part(self) -> int:
        """The samples in each part of a window. The last part may have fewer."""
        return self.window if self.keeps_samples else self.hop

    @property
    def parts(self) -> list[int]:
        return [min(self.part, self.window - start) for start in range(0, self.window, self.part)]

    @property
    def inputs(self) -> tuple[Feature, ...]:
        return tuple(Feature(channel.name, channel.type) for channel in self.channels)

    def readings(self, recording: Any) -> Rows:
        """Return the samples as the chip is given them, with a column for each channel."""
        is_bare = len(self.channels) == 1 and np.ndim(recording) == 1
        return encode(np.reshape(recording, (-1, 1)) if is_bare else recording, self.inputs, self.named)

    def levels(self, recording: Any) -> Levels:
        columns = zip(self.channels, self.readings(recording).T, strict=True)
        return np.stack([channel.levels(column) for channel, column in columns], axis=1)

    def cut(self, levels: Levels) -> Levels:
        """View every window that `push` completes, by window, channel and sample."""
        if len(levels) < self.window:
            raise InputError(
                f"The recording has {len(levels):,} samples, and the model's window takes {self.window:,}. "
                "Give a longer recording."
            )
        return sliding_window_view(levels, self.window, axis=0)[:: self.hop]

    def encode(self, data: Any) -> Rows:
        """Return the features of each window of a recording, or of an array of ready-cut windows."""
        if np.ndim(data) != 3:
            return self.features(self.cut(self.levels(data)))
        count, samples, channels = np.shape(data)
        if samples != self.window:
            raise InputError(
                f"These windows have {samples:,} samples, and the model's have {self.window:,}. "
                "Pass windows of that length, or one recording as samples by channels."
            )
        levels = self.levels(np.reshape(data, (-1, channels)))
        return self.features(levels.reshape(count, samples, channels).transpose(0, 2, 1))

    def features(self, windows: Levels) -> Rows:
        codes = np.empty((len(windows), len(self.measures)), dtype=np.uint8)
        step = max(1, _LEVELS_AT_ONCE // self.window // len(self.channels))
        for start in range(0, len(windows), step):
            signals = Signals(windows[start : start + step], self.part)
            for column, measure in zip(codes[start : start + step].T, self.measures, strict=True):
                column[:] = measure.codes(signals.totals(measure))
        return self.with_scores(codes)

    def with_scores(self, codes: Codes) -> Rows:
        scores = [self.discriminants.codes(codes)] if self.discriminants else []
        return np.hstack([codes, *scores], dtype=np.float64)

    def is_familiar(self, rows: Rows) -> NDArray[np.bool_]:
        """Return whether each window's features are all like those of some one class in training."""
        codes, found = rows[:, : len(self.measures)], np.zeros(len(rows), dtype=np.bool_)
        for lows, highs in (np.transpose(ranges) for ranges in self.familiar):
            found |= ((codes >= lows) & (codes <= highs)).all(axis=1)
        return found

    def bursts(self, recording: Any) -> list[int]:
        """Return the sample at which each whole burst starts. The trigger sleeps until a burst is over."""
        if not self.trigger:
            raise InputError("This model has no trigger, since its recordings were not bursts.")
        activity = self.trigger.activity(self.levels(recording))
        starts: list[int] = []
        for place in np.flatnonzero(activity >= self.trigger.threshold).tolist():
            if (not starts or place >= starts[-1] + self.window) and place + self.window <= len(activity):
                starts.append(place)
        return starts

    def debounce(self, answers: Sequence[Any] | NDArray[Any]) -> NDArray[Any]:
        """Return the steady answer after each of these. The first is taken at once."""
        given, run = np.asarray(answers), 0
        steady = given.copy()
        for place in range(1, len(given)):
            run = run + 1 if given[place] == given[place - 1] else 1
            steady[place] = given[place] if run >= self.patience else steady[place - 1]
        return steady
