"""What a model's statistics and thresholds show of its training values.

A float32 ends after 24 bits, and a sum of some ends soon after. A decimal in float64 fills all 53.
Round numbers, such as 3 or 2.25, are both, and show nothing.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treegen.importers.common.rounding import Floats
from treegen.importers.pipelines.predictor import Predictor
from treegen.importers.pipelines.tracing import Usage
from treegen.model import Threshold

Verdict: TypeAlias = bool | None
"""True for float32, False for float64, and None where nothing shows."""

_NODES_CONSULTED = 30_000
_LIMITS_A_COLUMN = 100
_TRAINING_VALUES = ("data_min_", "data_max_", "max_abs_", "center_")  # or, for a median, a midpoint of two
_NEAR_PAIR_BITS, _FAR_PAIR_BITS, _SUM_BITS = 26, 36, 44  # by which the sum of two float32s, or of all, ends
_LIGHTGBM_ZERO = 1e-30


def shallow_limits(predictor: Predictor) -> dict[int, Floats]:
    """Sample the thresholds that feel rounding. Near the root, they lie between close training values."""
    felt = {column for column in range(len(predictor.columns)) if predictor.feels_rounding(column)}
    found: list[tuple[int, int, float]] = []
    for tree in predictor.fitted.model.trees if felt else ():
        found += (
            (depth, node.feature, node.limit)
            for depth, node in zip(tree.depths, tree.nodes, strict=True)
            if isinstance(node, Threshold) and node.feature in felt and abs(node.limit) < 1e38
        )
        if len(found) > _NODES_CONSULTED:
            break
    limits: dict[int, dict[float, None]] = {}
    for _, column, limit in sorted(found, key=lambda entry: entry[0]):
        limits.setdefault(column, {})[limit] = None
    return {column: np.array(list(own)[:_LIMITS_A_COLUMN]) for column, own in limits.items()}


def computed_in_float32(usage: Usage) -> Verdict:
    """Every scaler but StandardScaler keeps its statistics in the dtype that it computed in."""
    for step, _ in usage.statistics:
        dtypes = [np.asarray(values).dtype for values in _training_values(step)]
        if dtypes := dtypes or ([step._fit_dtype] if hasattr(step, "_fit_dtype") else []):
            return bool(dtypes[0] == np.float32)
    return None


def were_made_from_float32(midpoints: Floats) -> Verdict:
    """Judge float64 numbers that are each a training value, or halfway between two."""
    values = midpoints[np.isfinite(midpoints) & (np.abs(midpoints) > _LIGHTGBM_ZERO)]
    is_round = _is_round(values)
    narrow = ~is_round & _ends_within(values, _FAR_PAIR_BITS)
    wide = ~narrow & ~_ends_within(values, _NEAR_PAIR_BITS)
    return bool(narrow.sum() > wide.sum()) if (narrow | wide).any() else None


def summarises_float32(usage: Usage) -> Verdict:
    """Judge an input's values by what its scaler kept of them."""
    for step, place in usage.statistics:
        if kept := _training_values(step):
            return were_made_from_float32(np.array([values[place] for values in kept], np.float64))
        if getattr(step, "var_", None) is not None:
            count = np.broadcast_to(step.n_samples_seen_, step.mean_.shape)[place]
            verdict = _sums_float32(step.mean_[place], np.sqrt(step.var_[place]), count)
            is_filled = step is not usage.statistics[0][0]  # an imputer's mean is no float32
            return None if is_filled and not verdict else verdict
    return None


def _sums_float32(mean: float, deviation: float, count: float) -> Verdict:
    total = mean * count
    if not (deviation > 0 and abs(total) > deviation * 1e-4):  # a centred column sums to noise
        return None
    if _ends_within(total, _SUM_BITS):
        return None if _is_round(total) else True
    # The smallest value decides where a sum of float32s ends. In a long column, that may be past 53 bits.
    smallest = max(abs(mean) - 4 * deviation, deviation / count)
    return False if abs(total) / smallest < 2.0 ** (_SUM_BITS - 24) or _is_round(total) else None


def _training_values(step: Any) -> list[Any]:
    return [values for name in _TRAINING_VALUES if (values := getattr(step, name, None)) is not None]


def _ends_within(values: Floats | float, bits: int) -> NDArray[np.bool_]:
    """Allow for the last bit, which LightGBM adds to a threshold and a mean loses."""
    digits = np.frexp(values)[0] * 2.0**bits
    return np.asarray(np.abs(digits - np.round(digits)) <= 2.0 ** (bits - 53))


def _is_round(values: Floats | float) -> NDArray[np.bool_]:
    return np.asarray(np.isclose(values, np.round(values, 4), rtol=1e-14, atol=0))
