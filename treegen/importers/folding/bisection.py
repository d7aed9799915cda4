"""Finding the float32 limit on a raw number that stands for a threshold on what the trees read.

Undoing a scaler's formula would be inexact. But a scaler is monotone, so the last input on one side of a
threshold can be found by bisection, with the fitted steps themselves doing the arithmetic.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.importers.common.rounding import Floats, round_down, step
from treegen.importers.pipelines.predictor import Predictor
from treegen.importers.pipelines.raw_inputs import Input
from treegen.model import INTEGER_TYPES
from treegen.model.floats import from_ranks

ByColumn: TypeAlias = Mapping[int, Floats]
Flags: TypeAlias = NDArray[np.bool_]

_LARGEST_RANK = 0x7F7FFFFF  # the bits of the largest finite float32


@dataclass(frozen=True)
class Cuts:
    """For each of a column's thresholds, inputs up to the limit go one way and the rest go the other."""

    limits: Floats
    low_left: Flags
    """Whether it is left that the low inputs go. A negative weight reverses a column."""


def find_cuts(predictor: Predictor, thresholds: ByColumn) -> dict[int, Cuts]:
    scaled = {c: values for c, values in thresholds.items() if predictor.columns[c].kind == "scaled"}
    cuts = {
        c: _unscaled(predictor.input_of(c), values) for c, values in thresholds.items() if c not in scaled
    }
    cuts |= _bisect(predictor, scaled)
    decided = {
        c: cut for c, cut in cuts.items() if predictor.feels_rounding(c) and predictor.input_of(c).is_decimal
    }
    return cuts | _for_decimals(predictor, thresholds, decided)


def look(predictor: Predictor, probes: ByColumn) -> dict[int, Floats]:
    """Return what the trees read in each column, for that column's own probes."""
    by_input: dict[int, list[Floats]] = {}
    starts = {}
    for column, values in probes.items():
        queue = by_input.setdefault(predictor.columns[column].origin, [])
        starts[column] = sum(map(len, queue))
        queue.append(values)
    seen = predictor.seen({origin: np.concatenate(queue) for origin, queue in by_input.items()}, list(probes))
    return {c: seen[c][start : start + len(probes[c])] for c, start in starts.items()}


def _unscaled(each: Input, thresholds: Floats) -> Cuts:
    limits = round_down(thresholds)
    if each.feature.type in INTEGER_TYPES:  # past 2^24 there are whole numbers between float32 values
        whole = np.floor(thresholds)
        limits = np.where((whole > limits) & (np.abs(whole) <= 2.0**32), whole, limits)
    return Cuts(limits, np.ones(len(limits), bool))


def _go_left(predictor: Predictor, probes: ByColumn, thresholds: ByColumn) -> dict[int, Flags]:
    scaled = {
        c: _past_sentinels(predictor.input_of(c), v)
        for c, v in probes.items()
        if predictor.columns[c].kind != "raw"
    }
    seen = {**probes, **look(predictor, scaled)}
    return {column: values <= thresholds[column] for column, values in seen.items()}


def _past_sentinels(each: Input, probes: Floats) -> Floats:
    """Let a neighbour stand in for a value that an imputer would replace."""
    for sentinel in each.usage.sentinels:
        if each.feature.type == "float32":
            neighbour = step(sentinel, -np.inf if sentinel > 0 else np.inf)
            probes = np.where(probes.astype(np.float32) == np.float32(sentinel), neighbour, probes)
        else:
            probes = np.where(probes == sentinel, sentinel + (-1 if sentinel > 0 else 1), probes)
    return probes


def _bisect(predictor: Predictor, thresholds: ByColumn) -> dict[int, Cuts]:
    """Bisect for every threshold at once, over the ranks of each input's values."""
    types = {column: predictor.input_of(column).feature.type for column in thresholds}

    def go_left(ranks: Mapping[int, NDArray[np.int64]]) -> dict[int, Flags]:
        return _go_left(predictor, {c: _value_at(ranks[c], types[c]) for c in ranks}, thresholds)

    ends = {
        column: INTEGER_TYPES.get(kind, (-_LARGEST_RANK, _LARGEST_RANK)) for column, kind in types.items()
    }
    low = {column: np.full(len(thresholds[column]), ends[column][0], np.int64) for column in types}
    high = {column: np.full(len(thresholds[column]), ends[column][1], np.int64) for column in types}
    low_left, high_left = go_left(low), go_left(high)
    while middle := {c: (low[c] + high[c]) // 2 for c in types if (high[c] - low[c] > 1).any()}:
        for column, left in go_left(middle).items():
            is_low = left == low_left[column]
            low[column] = np.where(is_low, middle[column], low[column])
            high[column] = np.where(is_low, high[column], middle[column])
    cuts = {}
    for column, kind in types.items():
        limits = _value_at(low[column], kind)
        if kind in INTEGER_TYPES:
            limits = np.where(np.abs(limits) < 2**23, limits + 0.5, limits)
        is_constant = low_left[column] == high_left[column]  # clipping can leave one side empty
        cuts[column] = Cuts(np.where(is_constant, np.inf, limits), low_left[column])
    return cuts


def _value_at(ranks: NDArray[np.int64], kind: str) -> Floats:
    return (ranks if kind in INTEGER_TYPES else from_ranks(ranks)).astype(np.float64)


def _for_decimals(predictor: Predictor, thresholds: ByColumn, cuts: Mapping[int, Cuts]) -> dict[int, Cuts]:
    """Move a limit by one float32 where the number that one beside it stands for goes the other way."""

    def go_low(values: ByColumn, rank: float = 0.5) -> dict[int, Flags]:
        probes = {c: predictor.input_of(c).stands_for(values[c], rank) for c in cuts}
        return {c: left == cuts[c].low_left for c, left in _go_left(predictor, probes, thresholds).items()}

    def sides(limits: ByColumn) -> tuple[ByColumn, ByColumn]:
        return limits, {column: step(values, np.inf) for column, values in limits.items()}

    at, past = sides({column: cut.limits for column, cut in cuts.items()})
    stays, joins = go_low(at), go_low(past)
    moved = {}
    for c, limits in at.items():
        choices = np.where(joins[c], past[c], np.where(stays[c], limits, step(limits, -np.inf)))
        moved[c] = np.where(np.isfinite(limits), choices, limits)
    at, past = sides(moved)
    stays, joins = go_low(at, rank=1), go_low(past, rank=0)
    torn = {
        predictor.input_of(c).feature.name for c in cuts if (joins[c] | ~stays[c])[np.isfinite(at[c])].any()
    }
    if torn:
        warnings.warn(
            f"The source tells apart values of {', '.join(map(repr, sorted(torn)))} that are equal as "
            "float32, so some rows of the data take another path on the chip. Fit on float32 data to avoid "
            "that.",
            stacklevel=2,
        )
    return {column: Cuts(moved[column], cut.low_left) for column, cut in cuts.items()}
