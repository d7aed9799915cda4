"""Every measure that a model may choose from, scaled to suit the training data."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from treegen.model import INTEGER_TYPES, Channel, FeatureType, Measure, Stream, column_names
from treegen.model.measures import BANDS, FRAMES, LOGARITHMIC, SATURATING, Kind, Signals
from treegen.model.stream import HIGHEST_LEVEL, MOST_GAIN, MOST_OFFSET, Codes, Levels
from treegen.tables import Table

_HEADROOM = 4  # times the training data's reach, before a level saturates
_FINE_OCTAVES = 4  # past these, a level or an extreme says little that is new
_NEIGHBOURS = 7  # channels that each one is related to
_OF_LEVELS: tuple[Kind, ...] = ("mean", "minimum", "maximum", "range")


@dataclass(frozen=True)
class Bank:
    stream: Stream
    """Its measures are all the candidates."""
    codes: Codes
    """By window and measure."""


def channels_of(table: Table, whole_as_integers: bool) -> tuple[Channel, ...]:
    """A file does not say what type its numbers have, so there whole numbers are taken for counts."""
    frame, names = table.features, column_names(table.features)
    columns = [column for _, column in frame.items()]
    types = [_type_of(column, whole_as_integers) for column in columns]
    if not names and len(set(types)) > 1:  # they are passed as one array
        types = ["float32" if "float32" in types else "int32"] * len(types)
    names = names or [f"x{place}" for place in range(len(columns))]
    return tuple(
        _scaled(Channel(name, type, unit=table.units.get(name, "")), column)
        for name, type, column in zip(names, types, columns, strict=True)
    )


def _type_of(column: "pd.Series[Any]", whole_as_integers: bool) -> FeatureType:
    if column.isna().any():
        return "float32"
    values = column.to_numpy(np.float64)
    if column.dtype.kind == "f" and not (whole_as_integers and (values == np.floor(values)).all()):
        return "float32"
    types: tuple[Any, ...] = (str(column.dtype).lower(), "int16", "int32", "uint32")
    limits = ((type, *INTEGER_TYPES[type]) for type in types if type in INTEGER_TYPES)
    return next(
        (type for type, low, high in limits if low <= values.min() and values.max() <= high), "float32"
    )


def _scaled(channel: Channel, column: "pd.Series[Any]") -> Channel:
    if channel.type in ("int8", "uint8", "int16", "uint16"):  # every reading has a level of its own
        return replace(channel, offset=2**15 * (channel.type == "uint16"))
    values = column.to_numpy(np.float64, na_value=np.nan)
    if not len(values := values[np.abs(values) <= np.finfo(np.float32).max]):
        return channel
    # A stray spike should saturate, rather than take the resolution from all other samples.
    low, middle, high = np.quantile(values, [0.0005, 0.5, 0.9995]).tolist()
    low, high = (low, high) if low < high else (float(values.min()), float(values.max()))
    middle *= not low <= 0 <= high
    reach = max(high - middle, middle - low) or abs(middle) or 1.0
    gain = math.floor(math.log2(HIGHEST_LEVEL / _HEADROOM / reach))
    if channel.type != "float32":
        return replace(channel, gain=min(gain, 0), offset=math.floor(math.ldexp(middle, min(gain, 0))))
    gain = min(gain, MOST_GAIN, math.floor(math.log2(MOST_OFFSET / abs(middle))) if middle else gain)
    gain = max(gain, -MOST_GAIN)
    return replace(
        channel, gain=gain, offset=int(np.clip(math.ldexp(middle, gain), -MOST_OFFSET, MOST_OFFSET))
    )


def measure_bank(stream: Stream, windows: Levels, has_shape: bool) -> Bank:
    """With `has_shape`, windows start where an event does, so a place in the window means something."""
    signals = Signals(windows, stream.part)
    found = [_calibrated(measure, signals) for measure in _candidates(stream, windows, has_shape)]
    found = [(measure, codes) for measure, codes in found if np.ptp(codes)] or found[:1]
    measures, columns = zip(*found, strict=True)
    return Bank(replace(stream, measures=measures), np.stack(columns, axis=1))


def _candidates(stream: Stream, windows: Levels, has_shape: bool) -> Iterator[Measure]:
    count = len(stream.channels)
    for channel in range(count):
        centre = _centre(stream.channels[channel], windows[:, channel])
        for octave in range(stream.part.bit_length()):
            values = stream.part >> octave

            def own(kind: Kind, at: int = 0, frame: int = 0) -> Measure:
                return Measure(kind, channel, octave, at, frame)  # noqa: B023

            if octave < _FINE_OCTAVES:
                yield from map(own, _OF_LEVELS)
                yield own("amplitude", centre)
            if values >= 2:
                yield from (own("change"), own("peak change"))
            if values >= 8:
                frame = max(size for size in FRAMES if size <= values)
                kinds = BANDS if stream.window >> octave >= 4 * frame else BANDS[:1]
                yield from (own(kind, cycles, frame) for kind in kinds for cycles in range(1, frame // 2 + 1))
                yield from (own("rises"), own("lead", channel))
                for other in range(channel + 1, min(count, channel + 1 + _NEIGHBOURS) * (octave < 3)):
                    yield from (own("agreement", other), own("lead", other))
            if has_shape and values >= 4 and octave < _FINE_OCTAVES:
                yield from (own("peak time"), own("trough time"))
            if has_shape and 2 <= (places := sum(part >> octave for part in stream.parts)) <= 16:
                yield from (own("value", place) for place in range(places))


def _centre(channel: Channel, levels: Levels) -> int:
    """An amplitude is taken about zero, which a sensor worn upside down keeps, unless that is far off."""
    middle, zero = int(np.median(levels)), -channel.offset
    return zero if abs(middle - zero) < 3 * levels.std() and abs(zero) <= HIGHEST_LEVEL else middle


def _calibrated(measure: Measure, signals: Signals) -> tuple[Measure, Codes]:
    if measure.kind in SATURATING:
        top, ceiling = 2 * int(np.quantile(signals.part_sums(measure), 0.999)), measure.ceiling(signals.part)
        spare = ceiling.bit_length() - 16  # which a wide sum gives up once, for the window
        measure = replace(measure, term_shift=max(0, top.bit_length() - ceiling.bit_length()))
        measure = replace(measure, shift=min(spare, max(0, top.bit_length() - 16)))
    if measure.kind == "peak band":
        most = 2 * int(np.quantile(signals.totals(replace(measure, term_shift=8)), 0.999)) << 8
        measure = replace(measure, term_shift=max(0, most.bit_length() - 16))
    totals = signals.totals(measure)
    if measure.kind not in LOGARITHMIC:
        low, high = np.quantile(totals, [0.002, 0.998]).astype(int).tolist()
        shift = max(0, int(1.1 * (high - low)).bit_length() - 8)
        lowest = 0 if low >= 0 and 1.1 * high < 256 << shift else (low + high) // 2 - (128 << shift)
        measure = replace(measure, shift=shift, low=int(np.clip(lowest, -(2**30), 2**30)))
    return measure, measure.codes(totals)
