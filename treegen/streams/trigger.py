"""Learning what starts a burst, so that a board at rest gives no answer."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from treegen.model import Stream, Trigger
from treegen.model.stream import HIGHEST_LEVEL, LOWEST_LEVEL, Levels
from treegen.streams.recordings import Indexes

_CLEARANCE = 1.3  # of a threshold over a level at rest
_CHANGE_CLEARANCE = 3


def learn_trigger(stream: Stream, bursts: Levels, classes: Indexes) -> Trigger | None:
    """`bursts` is by recording, channel and sample. Return None if they have no rest to be told from."""
    changes = Trigger(_weights(stream, range(len(stream.channels)), bursts), (), 1)
    motion = np.array([changes.activity(burst.T) for burst in bursts])[:, 1:]
    peaks = np.array([np.median(motion[classes == own].max(axis=1)) for own in range(classes.max() + 1)])
    is_event = (peaks > np.median(peaks[classes]) / 4)[classes]  # a class such as "idle" is rest
    if not is_event.any():
        return None
    is_still = motion <= np.quantile(motion, 0.15)

    # A logger that waited for a level has left its threshold in every first sample.
    found = []
    zeros = tuple(int(np.clip(-own.offset, LOWEST_LEVEL, HIGHEST_LEVEL)) for own in stream.channels)
    for channels in _sensors(len(stream.channels)):
        trigger = Trigger(_weights(stream, channels), zeros, 1)
        activity = np.array([trigger.activity(burst.T) for burst in bursts])
        firsts, still = activity[is_event, 0], activity[:, 1:][is_still]
        least = int(np.quantile(firsts, 0.02, method="lower"))
        if least > _CLEARANCE * np.quantile(still, 0.9):
            found.append((least / np.median(firsts), len(channels), replace(trigger, threshold=least)))
    if found:
        return max(found, key=lambda own: own[:2])[2]

    # Otherwise take the start of movement, which needs no knowledge of how the board lies.
    rest = np.quantile(motion[is_still], 0.9) + 1
    onset = np.quantile(motion[is_event, : max(1, motion.shape[1] // 2)].max(axis=1), 0.02)
    if onset < 2 * _CHANGE_CLEARANCE * rest:
        return None
    return replace(changes, threshold=round(max(_CHANGE_CLEARANCE * rest, onset / 2)))


def _sensors(count: int) -> Iterator[range]:
    """Channels mostly come in threes."""
    yield from (range(first, first + 3) for first in range(0, count - 2, 3))
    yield from (range(first, first + 1) for first in range(count))
    yield range(count)


def _weights(stream: Stream, channels: range, bursts: Levels | None = None) -> tuple[int, ...]:
    """Weigh channels so that their own units count alike or, given bursts, so that their movements do."""
    sizes = 2.0 ** np.array([own.gain for own in stream.channels])
    if bursts is not None:
        sizes = np.abs(np.diff(bursts.astype(np.int32))).mean(axis=(0, 2)) + 1
    ratios = np.minimum(np.round(sizes[channels].max() / sizes), 2**15 // len(sizes))
    return tuple(int(ratio) * (channel in channels) for channel, ratio in enumerate(ratios))
