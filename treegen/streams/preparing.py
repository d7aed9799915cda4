"""Settling what is learnt from: the window and hop, the trigger, and the bank measured on every window."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.limits import LIMITS, require_within
from treegen.model import Stream, column_names
from treegen.model.stream import Levels
from treegen.streams.bank import Bank, channels_of, measure_bank
from treegen.streams.learning import Learning
from treegen.streams.recordings import Recordings, split_recordings
from treegen.streams.trigger import learn_trigger
from treegen.streams.windows import Windows, cut_windows, levels_at
from treegen.tables import Table
from treegen.train import Progress, Settings, plan_job
from treegen.train.holdout import numbered
from treegen.train.job import Job

_SHORTEST_WINDOW = 4
_MOST_CHANNELS, _MOST_CLASSES = 128, 100
_FEWEST_BURSTS = 4
_LENGTHS_TRIED = 6
_AS_GOOD = 0.01  # of accuracy, which a shorter window is worth


@dataclass(frozen=True)
class Prepared:
    recordings: Recordings
    levels: Levels
    """By sample and channel."""
    windows: Windows
    bank: Bank
    job: Job
    notes: tuple[str, ...] = ()
    """Choices that were made for the user."""

    @property
    def cautions(self) -> tuple[str, ...]:
        """What is amiss with the recordings."""
        return (*self.recordings.notes, *self.windows.notes)


def prepare(
    table: Table,
    window: int | str,
    hop: int | str | None,
    settings: Settings,
    rate: float | None,
    from_file: bool = False,
    progress: Progress | None = None,
) -> Prepared:
    """With `from_file`, the table's types were read from text, and its label may change as it goes."""
    recordings = split_recordings(table, rate)
    label = table.label
    # A quantity that moves all the time does not part recordings. A window then takes its last value.
    is_moving = label is not None and from_file and np.median(recordings.lengths) < _SHORTEST_WINDOW
    job = plan_job(label if label is None or is_moving else label.iloc[recordings.bounds[:-1]], settings)
    if job.regression and is_moving:
        recordings = split_recordings(table, rate, by_label=False)
    for count, most, what in (
        (table.features.shape[1], _MOST_CHANNELS, "channels"),
        (len(job.classes), _MOST_CLASSES, "classes"),
    ):
        if count > most:
            raise InputError(
                f"The recordings have {count:,} {what}, and a stream may have {most}. "
                "Check that each row is one sample, and that the label is the right column."
            )
    blank = Stream(
        channels_of(table, from_file), 1, 1, named=bool(column_names(table.features)), rate=recordings.rate
    )
    hop = None if hop is None else recordings.samples("hop", hop)
    if window != "auto":
        return _prepare(recordings, blank, recordings.samples("window", window), hop, job)

    lengths, merits = _lengths(recordings, hop), {}
    for number, length in enumerate(lengths if lengths[1:] and settings.model != "anomaly" else ()):
        own = _prepare(recordings, blank, length, hop, job)
        rows = np.arange(len(own.windows.starts))
        merits[length] = Learning(own.bank, own.windows.label, job).choose(rows, own.windows.structure)[1]
        if progress:
            progress((number + 1) / (len(lengths) + 1))
    good = [length for length, merit in merits.items() if merit >= max(merits.values()) - _AS_GOOD]
    length = min(good, default=lengths[len(lengths) // 2])
    why = f", the shortest that did about as well as any of {', '.join(map(str, merits))}" if merits else ""
    chosen = _prepare(recordings, blank, length, hop, job)
    return replace(chosen, notes=(f"Chose a window of {length:,} samples{why}.", *chosen.notes))


def _lengths(recordings: Recordings, hop: int | None) -> list[int]:
    """Try powers of two that nearly all recordings hold, or the whole of those that are short and alike."""
    lengths, total = recordings.lengths, recordings.bounds[-1]
    usual = int(np.quantile(lengths, 0.1, method="lower"))
    if len(lengths) >= 4 * _FEWEST_BURSTS and np.quantile(lengths, 0.9) < 1.5 * usual < 768:
        return [usual]
    longest = min(
        int(np.quantile(lengths[lengths >= min(16, lengths.max())], 0.05)), total // 40, LIMITS["samples"]
    )
    if (label := recordings.table.label) is not None and len(lengths) > 1:
        longest = min(
            longest, pd.Series(lengths).groupby(numbered(label)[recordings.bounds[:-1]]).max().min()
        )
    # Where the rate is known, an answer should not take much over ten seconds.
    longest = min(longest, max(128, round(13 * recordings.rate)) if recordings.rate else 2048)
    powers = [2**power for power in range(4, 15) if (hop or 1) <= 2**power <= longest]
    return powers[-_LENGTHS_TRIED:] or [max(longest, _SHORTEST_WINDOW, hop or 1)]


def _prepare(recordings: Recordings, blank: Stream, window: int, hop: int | None, job: Job) -> Prepared:
    require_within("samples", window, "`window`", "Use a shorter one, or sample more slowly.")
    if window < _SHORTEST_WINDOW or (hop is not None and hop < 1):
        raise InputError(f"`window` must be {_SHORTEST_WINDOW} samples or more, and `hop` 1 or more.")
    if hop is not None and hop > window:
        raise InputError(
            f"`hop` is {hop:,} samples and `window` is {window:,}, so some samples would never be read. "
            "Give a hop no longer than the window, and ignore the answers that you do not need."
        )
    lengths, label = recordings.lengths, recordings.table.label
    whole = np.flatnonzero(lengths >= window)
    are_bursts = len(whole) >= _FEWEST_BURSTS and np.mean(lengths[whole] < 1.5 * window) >= 0.8
    hop = hop or (window if are_bursts else window // 2)
    patience = 1 if are_bursts else min(math.ceil(window / hop) + 1, 255)  # so two windows share no sample
    stream = replace(blank, window=window, hop=hop, patience=patience)
    levels = stream.levels(recordings.table.features)
    if are_bursts:
        firsts = recordings.bounds[whole]
        classes = (
            np.zeros(len(firsts), np.intp)
            if label is None or job.regression
            else numbered(label.iloc[firsts])
        )
        stream = replace(stream, trigger=learn_trigger(stream, levels_at(levels, firsts, window), classes))
    windows = cut_windows(recordings, stream, levels, not job.regression)
    return Prepared(recordings, levels, windows, measure_bank(stream, windows.levels, bool(are_bursts)), job)
