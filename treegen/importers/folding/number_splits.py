"""Folding the splits on a numeric input: a limit, a side for NaN, and a side for its hole, if it has one."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.importers.common.rounding import Floats, step
from treegen.importers.folding.bisection import Cuts, find_cuts, look
from treegen.importers.folding.folds import Fold, Folds, Splits, ways
from treegen.importers.folding.holes import Hole, Holed
from treegen.importers.pipelines.predictor import Predictor
from treegen.importers.pipelines.raw_inputs import Input
from treegen.model import INTEGER_TYPES, Threshold
from treegen.model.floats import nearest

_LARGEST_END = 1.7e38  # of a Feature's range of missing values


class _Sides(NamedTuple):
    """For each split on a column, its limit and the child that each kind of input takes."""

    limits: Floats
    low: NDArray[np.intp]
    high: NDArray[np.intp]
    missing: NDArray[np.intp]
    hole: NDArray[np.intp]


def fold_numbers(
    predictor: Predictor, splits: Splits, places: Mapping[int, int]
) -> tuple[Folds, dict[int, Hole], dict[int, Hole]]:
    """Return the folds, the holes that act as NaN does (by input), and those that do not (by place)."""
    origins = {column: predictor.columns[column].origin for column in splits}
    continuous = [column for column in splits if predictor.columns[column].kind != "discrete"]
    holes = _find_holes(predictor, continuous, set(origins.values()))
    thresholds = {c: np.array([s.limit for s in splits[c] if isinstance(s, Threshold)]) for c in continuous}
    cuts = find_cuts(predictor, thresholds)
    seen = look(predictor, {c: _probes(predictor.input_of(c), holes.get(origins[c])) for c in splits})
    sides = {c: _sides(predictor, c, splits, seen[c], cuts.get(c), origins[c] in holes) for c in splits}

    awkward = {origins[c] for c, side in sides.items() if (side.hole != side.missing).any()}
    awkward |= {index for index, hole in holes.items() if max(map(abs, hole)) > _LARGEST_END}
    folds: Folds = {}
    for c, side in sides.items():
        place, is_awkward = places[origins[c]], origins[c] in awkward
        for split, limit, low, high, missing, hole in zip(
            splits[c], *(a.tolist() for a in side), strict=True
        ):
            node = (
                Holed(place, limit, missing == low, hole == low)
                if is_awkward
                else Threshold(place, limit, missing == low)
            )
            folds[split] = Fold(None, (low,)) if low == high else Fold(node, (low, high))
    ranges = {index: hole for index, hole in holes.items() if index not in awkward}
    return folds, ranges, {places[index]: holes[index] for index in awkward}


def _probes(each: Input, hole: Hole | None) -> Floats:
    """Return a value that is present, one that is missing, and the ends of the hole."""
    present = min({0, 1, 2}.difference(each.usage.sentinels))
    ends = each.stands_for(np.array(hole)) if hole else np.array([present, present])
    takes_nan = each.feature.type == "float32" and not each.usage.refuses_nan
    return np.array([present, np.nan if takes_nan else ends[0], *ends])


def _sides(
    predictor: Predictor, column: int, splits: Splits, seen: Floats, cuts: Cuts | None, has_hole: bool
) -> _Sides:
    if cuts and not has_hole and predictor.input_of(column).feature.type in INTEGER_TYPES:
        seen = np.full_like(seen, np.nan)  # an integer is never missing: keep the source's own side
    present, missing, first, last = ways(splits[column], predictor.fitted.model.features[column], seen).T
    if (first != last).any():
        _refuse_holes(predictor.input_of(column))
    hole = first if has_hole else missing
    if cuts:
        high = cuts.low_left.astype(np.intp)
        return _Sides(cuts.limits, 1 - high, high, missing, hole)
    # The column only says whether the input is missing.
    return _Sides(
        np.full(len(present), np.inf), present, np.where(missing == present, hole, missing), missing, hole
    )


def _find_holes(predictor: Predictor, continuous: Sequence[int], used: set[int]) -> dict[int, Hole]:
    """Return, for each input that has one, the range that an imputer or the estimator takes as missing."""
    inputs, columns = predictor.intake.inputs, predictor.fitted.model.features
    found = {
        index: {(nearest(value), nearest(value)) for value in inputs[index].usage.sentinels} for index in used
    }
    bands = {c: band for c in continuous if (band := columns[c].missing)}
    edges = {c: np.array([np.nextafter(low, -np.inf), high]) for c, (low, high) in bands.items()}
    for column, cuts in find_cuts(predictor, edges).items():
        found[predictor.columns[column].origin].update(_between(cuts))
    holes = {}
    for index, ranges in found.items():
        held = {hole for low, high in ranges if (hole := _held(inputs[index], low, high))}
        if len(held) > 1:
            _refuse_holes(inputs[index])
        if held:
            holes[index] = held.pop()
    return holes


def _between(cuts: Cuts) -> list[Hole]:
    """Return the inputs that go right at the first cut and left at the second: one range, or none."""
    ends = np.unique([*cuts.limits, np.inf])
    starts = [-np.inf, *step(ends[:-1], np.inf)]
    goes_left = (ends[:, None] <= cuts.limits) == cuts.low_left
    return [(float(starts[i]), float(ends[i])) for i in np.flatnonzero(~goes_left[:, 0] & goes_left[:, 1])]


def _held(each: Input, low: float, high: float) -> Hole | None:
    """Narrow a range to the values that an input's type can hold."""
    if bounds := INTEGER_TYPES.get(each.feature.type):
        low, high = float(np.ceil(max(low, bounds[0])) + 0.0), float(np.floor(min(high, bounds[1])))
    return (low, high) if low <= high else None


def _refuse_holes(each: Input) -> NoReturn:
    raise InputError(
        f"The model takes more than one range of {each.feature.name!r} to mean missing. Use one value for "
        "that. XGBoost also takes a sparse matrix's zeros as missing: "
        "ColumnTransformer(sparse_threshold=0) avoids that."
    )
