"""Runs of samples to push through a stream: the user's own, and signals at the edges of its arithmetic."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.chips import Step
from treegen.model import INTEGER_TYPES, Channel, Rows, Stream
from treegen.model.measures import FRAMES, LARGEST_CODE
from treegen.model.stream import HIGHEST_LEVEL, LOWEST_LEVEL
from treegen.verification.edge_values import ODD_NANS

_WINDOWS_A_RUN = 6  # few, so that a sample of the runs meets every class
_BURSTS_OF_DATA = 12
_PAST_8_BITS, _PAST_16_BITS = 2**8 + 8, 2**16 + 8
_MOST_READINGS = 2**23  # of all the windows of a long run
_LARGEST_FLOAT = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Run:
    """Samples that a stream takes one after another, from its start."""

    origin: str
    step: Step
    readings: Rows
    ends: NDArray[np.intp]
    """How many of them it has taken as each window ends."""
    lateness: float = 1.0
    """How much less likely than the others it is to be in a sample."""

    def features(self, stream: Stream) -> Rows:
        return stream.encode(self.readings[np.add.outer(self.ends, np.arange(-stream.window, 0))])


def data_runs(stream: Stream, data: Any) -> list[Run]:
    """Return runs whose windows are, in order, those of `stream.encode(data)`."""
    window, hop = stream.window, stream.hop
    pieces = (
        recording[start : start + window + (_WINDOWS_A_RUN - 1) * hop + hop // 2]
        for recording in _recordings(stream, data)
        for start in range(0, len(recording) - window + 1, _WINDOWS_A_RUN * hop)
    )
    steps = cycle([Step.PUSH, Step.PUSH, Step.PUSH_BLOCK])
    return [_run(stream, "the data", step, piece) for piece, step in zip(pieces, steps, strict=False)]


def edge_runs(stream: Stream, given: list[Run]) -> list[Run]:
    """`given` are the user's runs, from which some bursts are made."""
    random, window, hop = np.random.default_rng(0), stream.window, stream.hop
    length = window + min(len(stream.parts), 2) * hop + hop // 2
    steps = cycle([Step.PUSH, Step.PUSH_BLOCK, Step.PUSH])
    signals = zip(_edge_signals(stream, length, random), steps, strict=False)
    runs = [_run(stream, name, step, signal) for (name, signal), step in signals]

    most = window + hop * (_MOST_READINGS // window // len(stream.channels))
    for name, step, samples, lateness in (
        ("mixed signals", Step.PUSH, window + 3 * hop, 0.0),
        ("mixed signals", Step.PUSH_BLOCK, window + 2 * hop, 0.0),
        ("mixed signals", Step.PUSH, window + 12 * hop, 0.3),
        ("a long run", Step.PUSH, min(window + _PAST_16_BITS, most), 1e6),
    ):
        runs.append(_run(stream, name, step, mixed_signals(stream, samples, random), lateness))
    if stream.trigger:
        for lateness, (name, signal) in enumerate(_bursts(stream, given, random)):
            ends = np.array(stream.bursts(signal), np.intp) + window
            runs += [Run(name, Step.PUSH_BURST, signal, ends, lateness / 4)] * bool(len(ends))
    return runs


def edge_features(stream: Stream, rows: Rows) -> Rows:
    """Return features on both sides of each limit of the resemblance check, and repeats to debounce."""
    random, found = np.random.default_rng(0), [rows[:0]]
    if stream.patience > 1:
        repeats = [*random.integers(1, stream.patience + 2, _PAST_8_BITS // 4), _PAST_8_BITS]
        found.append(np.repeat(random.choice(rows, len(repeats)), repeats, axis=0))
    for lows, highs in (np.transpose(ranges) for ranges in stream.familiar):
        for limits in (lows - 1, lows, highs, highs + 1):
            found.append(np.tile(rows[0], (len(lows), 1)))
            found[-1][:, : len(lows)] = np.where(np.eye(len(lows)), limits, (lows + highs) // 2)
    return np.vstack(found).clip(0, LARGEST_CODE)


def at_rest(stream: Stream) -> Rows:
    """Return one sample that the trigger, if there is one, takes for rest."""
    rest = stream.trigger.rest if stream.trigger else ()
    return _from_levels(stream, np.array([rest or [0] * len(stream.channels)]))


def mixed_signals(stream: Stream, count: int, random: np.random.Generator) -> Rows:
    """Give each channel stretches of noise of every size, and of extremes that are held or taken in turn."""
    columns = []
    for channel in stream.channels:
        lengths = random.integers(1, 2 * stream.window + count // 200, 1 + count // stream.window * 2)
        stretch = np.resize(np.repeat(np.arange(len(lengths)), lengths), count)
        sizes, middles = 2 ** random.uniform(0, 16, (2, len(lengths)))
        noise = random.normal((middles * random.uniform(-0.5, 0.5, len(lengths)))[stretch], sizes[stretch])
        extremes = random.choice(_extremes(channel), (len(lengths), 3))
        odd = extremes[stretch, np.arange(count) % random.integers(1, 4, len(lengths))[stretch]]
        columns.append(
            np.where((random.random(len(lengths)) < 0.25)[stretch], odd, _readings(channel, noise))
        )
    return np.stack(columns, axis=1)


def _run(stream: Stream, origin: str, step: Step, readings: Rows, lateness: float = 1.0) -> Run:
    return Run(origin, step, readings, np.arange(stream.window, len(readings) + 1, stream.hop), lateness)


def _recordings(stream: Stream, data: Any) -> list[Rows]:
    """Join ready-cut windows wherever one follows another by a hop."""
    if np.ndim(data) != 3:
        return [stream.readings(data)]
    windows = stream.readings(np.reshape(data, (-1, np.shape(data)[2]))).reshape(len(data), stream.window, -1)
    shared = stream.window - stream.hop
    later, earlier = windows[1:, :shared], windows[:-1, stream.hop :]
    follows = ((later == earlier) | (np.isnan(later) & np.isnan(earlier))).all(axis=(1, 2))
    chains = np.split(windows, np.flatnonzero(~follows) + 1)
    return [np.vstack([chain[0], *chain[1:, shared:]]) for chain in chains]


def _edge_signals(stream: Stream, length: int, random: np.random.Generator) -> Iterator[tuple[str, Rows]]:
    count, time = len(stream.channels), np.arange(length)[:, np.newaxis]
    extremes: Rows = np.array([np.resize(_extremes(channel), 16) for channel in stream.channels]).T
    low, high = extremes[0], extremes[1]
    for values in np.unique(extremes.view(np.uint64), axis=0).view(np.float64):
        yield "a constant", np.tile(values, (length, 1))
    yield "the extremes in turn", np.resize(extremes[:15], (length, count))
    octaves = {measure.octave for measure in stream.measures}
    periods: set[float] = {own << octave for own in (2, *FRAMES) for octave in octaves}
    periods |= {(m.frame << m.octave) / m.at for m in stream.measures if m.kind == "band"}
    for period in sorted(periods | {2, 2 * stream.hop}):
        for lag in {0, period / 2 * (count > 1)}:  # so that the channels agree, and disagree
            is_high = (time + lag * np.arange(count)) % period < period / 2
            yield f"a full-scale square wave of {period:.3g} samples", np.where(is_high, high, low)
    for first, last in ((LOWEST_LEVEL, HIGHEST_LEVEL), (HIGHEST_LEVEL, LOWEST_LEVEL)):
        yield "a ramp", _from_levels(stream, np.linspace([first] * count, last, length))
    for place in (0, stream.hop - 1, stream.window - 1):
        yield "a spike", np.where(time == place, high, low)
    for size in (1, 8, 64, 512, 4096, 32768):
        yield "noise", _from_levels(stream, random.normal(0, size, (length, count)))


def _bursts(stream: Stream, given: list[Run], random: np.random.Generator) -> Iterator[tuple[str, Rows]]:
    """Put rest, and then activity just short of the threshold, before each burst."""
    assert stream.trigger
    trigger, window = stream.trigger, stream.window
    rest = np.array(trigger.rest or [0] * len(stream.channels))
    finest = min(filter(None, trigger.weights))
    short, enough = (_stirred(trigger.weights, rest, trigger.threshold + own) for own in (-1, finest - 1))
    calm = _from_levels(stream, np.array([rest, rest, short, rest, rest]))
    start, noise = _from_levels(stream, enough[np.newaxis]), mixed_signals(stream, 5 * window, random)
    yield "bursts at the trigger's threshold", np.vstack([calm, start, noise[:window], calm, start, noise])
    for run in given[:: 1 + len(given) // _BURSTS_OF_DATA]:
        yield "bursts of the data", np.vstack([calm, run.readings[: 2 * window], *[calm[:1]] * window])


def _stirred(weights: tuple[int, ...], rest: NDArray[np.intp], activity: int) -> NDArray[np.intp]:
    """Return levels whose activity is as near to this as it can be without passing it."""
    levels = rest.copy()
    for place in sorted(np.flatnonzero(weights).tolist(), key=lambda place: -weights[place]):
        distance = min(activity // weights[place], HIGHEST_LEVEL + abs(int(rest[place])))
        levels[place] += distance if rest[place] <= 0 else -distance
        activity -= distance * weights[place]
    return levels


def _extremes(channel: Channel) -> list[float]:
    """List the ends of the type first, then the readings about the ends of the levels, then odd floats."""
    ends = _readings(channel, np.add.outer([LOWEST_LEVEL, HIGHEST_LEVEL], [-1, 0, 1]).ravel()).tolist()
    if channel.type != "float32":
        return [*map(float, INTEGER_TYPES[channel.type]), 0.0, *ends]
    return [-np.inf, np.inf, 0.0, *ends, -0.0, 2.0**-149, -_LARGEST_FLOAT, np.nan, *ODD_NANS[:3]]


def _from_levels(stream: Stream, levels: NDArray[Any]) -> Rows:
    return np.stack([_readings(*own) for own in zip(stream.channels, levels.T, strict=True)], axis=1)


def _readings(channel: Channel, levels: NDArray[Any]) -> NDArray[np.float64]:
    """Return the nearest that the channel's type can hold to readings of these levels."""
    low, high = INTEGER_TYPES.get(channel.type, (-_LARGEST_FLOAT, _LARGEST_FLOAT))
    wanted = np.ldexp(np.add(levels, channel.offset, dtype=np.float64), -channel.gain)
    return np.asarray(wanted.clip(low, high).astype(channel.type), np.float64)
