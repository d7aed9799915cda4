"""A stream's features as an engineer reads them: by name, and in the channels' own units."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from treegen.model.feature import Feature, Label
from treegen.model.floats import nearest
from treegen.model.measures import BAND_GAIN, BANDS, LARGEST_CODE, SATURATING, Measure
from treegen.model.model import Model
from treegen.model.rows import Rows
from treegen.model.stream import Stream
from treegen.model.tree import Node, Threshold

_TIMES = ("peak time", "trough time")
_SHARES = ("rises", "agreement", "lead")


class _Measured(Feature):
    """A feature in its own unit. Every window has a value for it."""

    @property
    def can_be_missing(self) -> bool:
        return False


def stream_features(stream: Stream, classes: Sequence[Label]) -> tuple[Feature, ...]:
    names = [measure_name(stream, measure) for measure in stream.measures]
    if stream.discriminants:
        names += [f"linear score of {label}" for label in classes] or ["linear estimate"]
    return tuple(Feature(name, "uint8") for name in names)


def signal_name(stream: Stream, channel: int, octave: int) -> str:
    return stream.channels[channel].name + f" avg{1 << octave}" * bool(octave)


def measure_name(stream: Stream, measure: Measure) -> str:
    signal = signal_name(stream, measure.channel, measure.octave)
    match measure.kind:
        case "band" | "peak band":
            span = measure.frame << measure.octave
            pitch = f"{stream.rate * measure.at / span:.5g} Hz" if stream.rate else f"{measure.at}/{span}"
            return f"{signal} {measure.kind} {pitch}"
        case "value":
            return f"{signal} at sample {measure.at << measure.octave}"
        case "lead" if measure.at == measure.channel:
            return f"{signal} smoothness"
        case "agreement" | "lead":
            link = "with" if measure.kind == "agreement" else "over"
            return f"{signal} {measure.kind} {link} {stream.channels[measure.at].name}"
    return f"{signal} {measure.kind}"


def unit_of(stream: Stream, feature: int) -> str:
    if feature >= len(stream.measures):
        return "log-odds" if stream.discriminants and stream.discriminants.weights[1:] else ""
    measure = stream.measures[feature]
    if measure.kind in _TIMES:
        return "s" if stream.rate else "samples"
    return "" if measure.kind in _SHARES else stream.channels[measure.channel].unit


def edges(stream: Stream, feature: int) -> NDArray[np.float64]:
    """Return, in the feature's unit, where each code starts and the last one ends."""
    codes = np.arange(LARGEST_CODE + 2)
    if stream.discriminants and feature >= len(stream.measures):
        return stream.discriminants.origin + stream.discriminants.step * codes.astype(np.float64)
    measure = stream.measures[feature]
    channel, terms = stream.channels[measure.channel], max(1, sum(map(measure.terms, stream.parts)))
    totals: NDArray[np.float64] = np.array([measure.least_total(code) for code in codes.tolist()]) - 0.5
    if measure.kind in _TIMES:
        return totals * 2.0**measure.octave / (stream.rate or 1)
    if measure.kind in _SHARES:
        return totals / terms
    totals *= 2**measure.term_shift / (terms if measure.kind in ("mean", *SATURATING) else 1)
    if measure.kind in BANDS:  # as the height of a sine at that frequency, over all its phases
        totals /= BAND_GAIN * measure.frame * 2 / math.pi
    is_level = measure.kind in ("mean", "minimum", "maximum", "value")
    return (totals + channel.offset * is_level) / 2.0**channel.gain


def in_units(model: Model, rows: Rows | None = None) -> tuple[Model, Rows | None]:
    """For showing: return the same trees on features in their own units, and the rows to match."""
    if not (stream := model.stream):
        return model, rows
    scales = [edges(stream, index) for index in range(len(model.features))]
    units = (unit_of(stream, index) for index in range(len(model.features)))
    features = (
        _Measured(own.name + f" ({unit})" * bool(unit))
        for own, unit in zip(model.features, units, strict=True)
    )

    def converted(node: Node) -> Node:
        if not isinstance(node, Threshold):
            return node
        above = int(np.clip(np.floor(node.limit) + 1, 0, LARGEST_CODE + 1))
        return Threshold(node.feature, nearest(float(scales[node.feature][above])), node.missing_left)

    trees = tuple(replace(tree, nodes=tuple(map(converted, tree.nodes))) for tree in model.trees)
    if rows is not None:
        middles = np.array([(own[:-1] + own[1:]) / 2 for own in scales], dtype=np.float32)
        rows = middles[np.arange(len(scales)), rows.astype(np.intp)].astype(np.float64)
    return replace(model, features=tuple(features), trees=trees, stream=None), rows


def with_stream(model: Model, stream: Stream) -> Model:
    """Put a stream in front of a model of its features, less the measures that the model never reads."""
    count, used = len(stream.measures), set(model.used_features) or {0}
    scores = stream.discriminants if max(used) >= count else None
    if scores:
        used |= {*np.flatnonzero(np.any(scores.weights, axis=0)).tolist(), *range(count, len(model.features))}
    kept = [index for index in range(count) if index in used] or [0]
    if scores:
        scores = replace(scores, weights=tuple(tuple(row[index] for index in kept) for row in scores.weights))
    stream = replace(
        stream,
        measures=tuple(stream.measures[index] for index in kept),
        discriminants=scores,
        familiar=tuple(tuple(ranges[index] for index in kept) for ranges in stream.familiar),
    )
    places = {old: new for new, old in enumerate(sorted(used.union(kept)))}

    def moved(node: Node) -> Node:
        return Threshold(places[node.feature], node.limit, False) if isinstance(node, Threshold) else node

    trees = tuple(replace(tree, nodes=tuple(map(moved, tree.nodes))) for tree in model.trees)
    features = stream_features(stream, model.classes)
    return replace(model, features=features, trees=trees, named=True, stream=stream)
