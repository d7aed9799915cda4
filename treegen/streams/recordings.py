"""Raw samples as unbroken recordings, and the windows that may be cut from them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_numeric_dtype

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model import as_frame, column_names
from treegen.model.wording import counted, listed
from treegen.tables import Table

Indexes = NDArray[np.intp]

_TIME = re.compile(r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*(ms|s|min)\s*")
_SECONDS = {"ms": 1e-3, "s": 1.0, "min": 60.0}
_GAP = 5  # usual steps of the clock
_OTHER_RATE, _FEWEST_TICKS = 1.5, 10
_UNEVEN = 0.05  # of the steps, or of the rate


@dataclass(frozen=True)
class Recordings:
    table: Table
    """A row for each sample."""
    bounds: Indexes
    """Where each recording starts, and where the last ends."""
    rate: float | None
    notes: tuple[str, ...]

    @property
    def lengths(self) -> Indexes:
        return np.diff(self.bounds)

    def owners(self, samples: Indexes) -> Indexes:
        return np.searchsorted(self.bounds, samples, side="right") - 1

    def starts(self, window: int, stride: int) -> Indexes:
        """Return the first sample of every window."""
        spans = pairwise(self.bounds.tolist())
        return np.concatenate([np.arange(start, end - window + 1, stride) for start, end in spans])

    def places(self, starts: Indexes, window: int) -> Indexes:
        """Return the samples of each window. One that outlasts its recording repeats the last sample."""
        lasts = self.bounds[self.owners(starts) + 1] - 1
        return np.asarray(np.minimum(starts[:, None] + np.arange(window), lasts[:, None]))

    def samples(self, name: str, length: int | str) -> int:
        """Read a length that is a number of samples, or a time such as "2s"."""
        if isinstance(length, Integral) or (isinstance(length, str) and length.strip().isdecimal()):
            return int(length)
        if not (isinstance(length, str) and (time := _TIME.fullmatch(length))):
            raise InputError(
                f"`{name}` is {length!r}. Give a number of samples, or a time such as 2s or 250ms."
            )
        if not self.rate:
            raise InputError(
                f"`{name}` is a time, but the recordings have no clock. Give `rate`, or a number of samples."
            )
        return round(float(time[1]) * _SECONDS[time[2]] * self.rate)


def split_recordings(table: Table, rate: float | None = None, by_label: bool = True) -> Recordings:
    """Part a table's rows wherever its recording, group or label changes, or its clock has a gap."""
    if table.features.empty:
        raise InputError("There are no samples, or no channels. Give some recordings.")
    if texts := [str(name) for name, column in table.features.items() if not is_numeric_dtype(column)]:
        raise InputError(
            f"A window is measured on numbers, and {listed(texts)} holds text. Leave it out with `drop`."
        )
    if rate is not None and not 0 < rate < math.inf:
        raise InputError(f"`rate` is {rate!r}. Give the samples a second, above 0.")
    breaks = np.zeros(len(table.features) - 1, dtype=np.bool_)
    for column in (table.recordings, table.groups, table.label if by_label else None):
        if column is not None:
            breaks |= np.diff(pd.factorize(column)[0]) != 0
    notes: list[str] = []
    if table.times is not None:
        gaps, found = _read_clock(np.where(breaks, np.nan, np.diff(table.times)), notes)
        breaks, rate = breaks | gaps, rate or found
    bounds = np.concatenate([[0], np.flatnonzero(breaks) + 1, [len(breaks) + 1]])
    return Recordings(table, bounds, rate, tuple(notes))


def _read_clock(steps: NDArray[np.float64], notes: list[str]) -> tuple[NDArray[np.bool_], float | None]:
    """Return where the gaps are, and the rate. A coarse clock stands still for some samples."""
    if not (steps > 0).any():
        return steps < 0, None
    _require_one_rate(steps)
    usual = float(np.median(steps[steps > 0]))
    gaps = (steps > _GAP * usual) | (steps < 0)
    kept = steps[~gaps & ~np.isnan(steps)]
    rate = float(f"{1 / kept.mean():.4g}")
    if gaps.any():
        notes.append(f"The clock has {counted(int(gaps.sum()), 'gap')}. No window crosses one.")
    # Means of 20 steps, so that a clock's own rounding is not taken for jitter.
    span = min(len(kept), 20 * math.ceil(usual * rate))
    rates = span / np.maximum(kept[: len(kept) // span * span].reshape(-1, span).sum(axis=1), 1e-12)
    slow, fast = np.quantile(rates, [_UNEVEN, 1 - _UNEVEN])
    if fast - slow > 2 * _UNEVEN * rate:
        notes.append(
            f"The rate is uneven, from {slow:.3g} to {fast:.3g} samples a second. Windows are counted in "
            f"samples, so sample at {rate:g} Hz on the device."
        )
    return gaps, rate


def _require_one_rate(steps: NDArray[np.float64]) -> None:
    """Recordings are parted by NaN. Only those whose clock has moved enough times can tell their rate."""
    owners, clock = np.cumsum(np.isnan(steps)) + 1, pd.Series(steps)
    moves = clock.where(clock > 0).groupby(owners)
    kept = clock.where((clock >= 0) & (clock <= _GAP * moves.transform("median")))
    rates = (1 / kept.groupby(owners).mean())[moves.count() >= _FEWEST_TICKS]
    if len(rates) and rates.max() > _OTHER_RATE * rates.min():
        raise InputError(
            f"Recording {rates.idxmin()} has {rates.min():.3g} samples a second, and recording "
            f"{rates.idxmax()} has {rates.max():.3g}. A model needs one rate, so leave out the odd ones."
        )


def join_recordings(recordings: Sequence[Any], labels: Any, groups: Any) -> Table:
    """Lay arrays or frames of samples end to end. Each has one label and one group."""
    if isinstance(recordings, str) or hasattr(recordings, "columns") or not len(recordings):
        raise InputError("Give `recordings` as a list of arrays or frames, each samples by channels.")
    frames = [as_frame(np.reshape(own, (-1, 1)) if np.ndim(own) == 1 else own) for own in recordings]
    require_within("rows", sum(map(len, frames)), "The recordings", "Train on fewer.")
    first = frames[0].columns
    for number, frame in enumerate(frames, start=1):
        if frame.columns.has_duplicates or set(frame.columns) != set(first):
            own, wanted = (listed([*map(str, names)]) for names in (frame.columns, first))
            raise InputError(
                f"Recording {number} has the channels {own}, and the first has {wanted}. "
                "Give each the same channels, once each, as samples by channels."
            )
    owners = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])

    def spread(name: str, values: Any) -> "pd.Series[Any] | None":
        if values is None:
            return None
        if np.shape(values) != (len(frames),) or pd.isna(pd.Series(values)).any():
            raise InputError(
                f"There are {counted(len(frames), 'recording')}. Give `{name}` one value for each."
            )
        return pd.Series(values).iloc[owners].reset_index(drop=True)

    features = pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)
    features = features if column_names(features) else features.set_axis(range(len(first)), axis=1)
    return Table(features, spread("labels", labels), groups=spread("groups", groups), recordings=owners)
