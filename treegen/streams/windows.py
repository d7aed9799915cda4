"""The windows that training sees, and which of them must stay on one side of a split."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.model import Stream
from treegen.model.stream import Levels
from treegen.model.wording import counted, listed
from treegen.streams.recordings import Indexes, Recordings
from treegen.train import RowStructure
from treegen.train.holdout import numbered

_ENOUGH_WINDOWS, _MOST_WINDOWS = 2000, 12_000
_MOST_LEVELS = 16_000_000
_MOST_OF_A_CLASS = 0.7  # in one recording. Holding out more would leave too little to learn from
_BLOCKS = 4


@dataclass(frozen=True)
class Windows:
    levels: Levels
    """By window, channel and sample."""
    starts: Indexes
    label: "pd.Series[Any] | None"
    structure: RowStructure
    notes: tuple[str, ...]


def cut_windows(recordings: Recordings, stream: Stream, levels: Levels, has_classes: bool) -> Windows:
    """Cut windows for training. No sample is in two windows that a split may part."""
    table, window = recordings.table, stream.window
    classes = (
        numbered(table.label) if has_classes and table.label is not None else np.zeros(len(levels), np.intp)
    )
    notes = _require_windows(recordings, window, classes)
    starts = recordings.starts(window, _stride(recordings, stream))
    if stream.trigger:  # the device starts a window where the trigger fires
        activities = (stream.trigger.activity(own.T) for own in levels_at(levels, starts, window))
        starts = np.union1d(
            starts, starts + [np.argmax(own >= stream.trigger.threshold) for own in activities]
        )
    starts = starts[_thinned(classes[starts], min(_MOST_WINDOWS, _MOST_LEVELS // window // levels.shape[1]))]

    units, words = recordings.owners(starts), "recordings"
    most = _MOST_OF_A_CLASS
    if table.groups is not None and len(np.unique(groups := numbered(table.groups)[starts])) > 1:
        units, words = groups, "groups" if table.groups.name is None else f"groups of {table.groups.name!r}"
        most = np.where(pd.Series(classes[starts]).groupby(units).transform("nunique") == 1, 0.999, 1)  # type: ignore[assignment]
    cells = pd.Series(starts).groupby([units, classes[starts]])
    sizes = cells.transform("size").to_numpy()
    is_cut = sizes > most * np.bincount(classes[starts])[classes[starts]]
    blocks = cells.cumcount().to_numpy() * _BLOCKS // sizes * is_cut
    units = numbered(units * _BLOCKS + blocks)
    if is_cut.any():
        words += " or quarters of one"
        whose = "the data" if table.label is None or not has_classes else None
        whose = whose or listed([*map(str, pd.unique(np.asarray(table.label)[starts[is_cut]]))])
        notes.append(
            f"Most of {whose} is one recording, so parts of it are held out. The score cannot show how "
            "another take would do. Record a few more."
        )
    kept = _apart(starts, units, recordings.places(starts, window)[:, -1])
    starts, units = starts[kept], units[kept]
    if len(np.unique(units)) < 2:
        raise InputError(
            f"The recordings give only one window of {window:,} samples. Record more, or shorten `window`."
        )

    places = recordings.places(starts, window)
    own = np.ascontiguousarray(levels[places].transpose(0, 2, 1))
    firsts: dict[int, int] = {}
    copies = np.array([firsts.setdefault(hash(each.tobytes()), place) for place, each in enumerate(own)])
    is_silent = ~np.ptp(own, axis=2).any(axis=1)  # which recurs by itself, and so is no copy
    copies = np.where(is_silent, np.arange(len(own)), copies)
    structure = RowStructure(numbered(classes[starts]), copies, False, units, words)
    label = None if table.label is None else table.label.iloc[places[:, -1]].reset_index(drop=True)
    return Windows(own, starts, label, structure, tuple(notes))


def levels_at(levels: Levels, starts: Indexes, window: int) -> Levels:
    return np.lib.stride_tricks.sliding_window_view(levels, window, axis=0)[starts]


def _require_windows(recordings: Recordings, window: int, classes: Indexes) -> list[str]:
    lengths, label = recordings.lengths, recordings.table.label
    longest = pd.Series(lengths).groupby(classes[recordings.bounds[:-1]]).max()
    if (length := longest.min()) < window:
        whose = (
            f" of {str(label.iloc[np.argmax(classes == longest.idxmin())])!r}"
            if label is not None and classes.any()
            else ""
        )
        raise InputError(
            f"The longest recording{whose} has {counted(length, 'sample')}, and `window` is {window:,}. "
            "Shorten the window, or record for longer."
        )
    return short_recordings(recordings, window)


def short_recordings(recordings: Recordings, window: int, noun: str = "recordings") -> list[str]:
    short = int((recordings.lengths < window).sum())
    share = f"{short:,} of the {len(recordings.lengths):,} {noun}"
    return [f"Left out {share}, for being shorter than the window of {window:,} samples."] * bool(short)


def _stride(recordings: Recordings, stream: Stream) -> int:
    """A window may start anywhere in the field, so scarce recordings are cut more finely than the hop."""
    spare = int(np.maximum(recordings.lengths - stream.window, 0).sum())
    if stream.trigger:
        return stream.window
    return max(1, stream.window // 8, min(max(stream.hop, stream.window // 2), spare // _ENOUGH_WINDOWS))


def _thinned(classes: Indexes, most: int) -> NDArray[np.bool_]:
    """Keep an even share of each class, so that scores hold for all the data, and spare rare classes."""
    share = np.maximum(most / len(classes), min(50, most // 8) / np.bincount(classes).clip(1))[classes]
    places = pd.Series(classes).groupby(classes).cumcount().to_numpy()
    return np.asarray(np.floor(places * share) > np.floor((places - 1) * share))


def _apart(starts: Indexes, units: Indexes, lasts: Indexes) -> NDArray[np.bool_]:
    """Leave out each window that overlaps an earlier one of another unit."""
    kept, free, last = np.ones(len(starts), dtype=np.bool_), 0, -1
    for place, (start, unit) in enumerate(zip(starts.tolist(), units.tolist(), strict=True)):
        if unit != last and start < free:
            kept[place] = False
        else:
            free, last = lasts[place] + 1, unit
    return kept
