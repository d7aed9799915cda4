"""Tables of raw samples: telling one from a table of cases, and cutting one into a stream model's windows."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from treegen.errors import InputError
from treegen.model import Stream
from treegen.model.wording import counted
from treegen.streams.recordings import Indexes, Recordings, split_recordings
from treegen.tables import Table

_MOST_READINGS = 2**24  # of windows that are kept to tune for and to check on
_SHORTEST_RECORDING, _LONGEST_BURST, _SLOWEST_RATE = 30, 256, 2.0
_LEAST_LIKENESS, _LEAST_CROSSINGS = 0.3, 0.03
_MOST_JUDGED = 50_000


def window_advice(table: Table) -> str | None:
    """Return the `window` to try, if the rows are samples of signals that swing within each recording."""
    try:
        found = split_recordings(table.rows(np.arange(len(table.features)) < _MOST_JUDGED))
    except InputError:  # text among the columns
        return None
    length = int(np.median(found.lengths))
    if length < _SHORTEST_RECORDING or (found.rate or np.inf) < _SLOWEST_RATE:
        return None
    # With no clock and one stretch for each class, this may as well be a table that is sorted.
    is_sorted = table.label is not None and len(found.lengths) <= table.label.nunique()
    if is_sorted and not found.rate and table.recordings is None:
        return None
    frame = found.table.features.astype(np.float64)
    swings = frame - frame.groupby(found.owners(np.arange(len(frame)))).transform("mean")
    with np.errstate(all="ignore"):  # a constant column has no likeness
        # Sound and muscle signals look like noise, but their strength follows from sample to sample.
        level, strength = (
            own.corrwith(own.shift()).abs() > _LEAST_LIKENESS for own in (swings, swings.abs())
        )
    crossings = (swings * swings.shift() < 0).mean()
    if ((level | strength) & (crossings > _LEAST_CROSSINGS)).mean() < 0.5:
        return None
    are_bursts = (
        len(found.lengths) > 4 and length <= _LONGEST_BURST and np.mean(found.lengths == length) > 0.8
    )
    return str(length) if are_bursts else "auto"


def recordings_for(stream: Stream, table: Table) -> tuple[Recordings, list[str]]:
    """Part the rows as the firmware would meet them: it knows no label, so only a break in the log counts."""
    found = split_recordings(table, by_label=False)
    if (longest := int(found.lengths.max())) < stream.window:
        raise InputError(
            f"The longest recording has {longest:,} samples, and the model's window takes {stream.window:,}. "
            "Give a longer recording."
        )
    notes = list(found.notes)
    if short := int((found.lengths < stream.window).sum()):
        notes.append(f"Shorter than the window, and so given no answer: {counted(short, 'recording')}.")
    if found.rate and stream.rate and not 0.9 < found.rate / stream.rate < 1.1:
        notes.append(f"These samples are at {found.rate:g} Hz, and the model learnt from {stream.rate:g} Hz.")
    return found, notes


def each_recording(stream: Stream, found: Recordings) -> list[pd.DataFrame]:
    spans = pairwise(found.bounds.tolist())
    return [found.table.features[start:end] for start, end in spans if end - start >= stream.window]


def some_windows(stream: Stream, found: Recordings) -> tuple[np.ndarray, "pd.Series[Any] | None"]:
    """Return windows, by window, sample and channel, and the label at the end of each."""
    starts: Indexes = found.starts(stream.window, stream.hop)
    starts = starts[:: 1 + len(starts) * stream.window * len(stream.channels) // _MOST_READINGS]
    windows = sliding_window_view(stream.readings(found.table.features), stream.window, axis=0)[starts]
    label = found.table.label
    ends = None if label is None else label.iloc[starts + stream.window - 1].reset_index(drop=True)
    return windows.transpose(0, 2, 1), ends
