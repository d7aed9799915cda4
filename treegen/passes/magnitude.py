"""How large a model's scores usually are, which sets how finely they must be summed."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.model import INTEGER_TYPES, Model, Rows, Threshold
from treegen.model.floats import from_ranks, ranks

_PROBES = 64


def usual_sizes(model: Model, terms: Sequence[Sequence[NDArray[np.float64]]]) -> list[float]:
    """Estimate from below each score's size before the divisor, given each tree's values for it.

    Leaves can cancel each other, or be out of reach, so no estimate exceeds what some input really gives.
    """
    reached = np.abs(model.scores(_probes(model))).max(axis=0) * model.divisor
    return [
        min(_from_leaves(own), most or math.inf) for own, most in zip(terms, reached.tolist(), strict=True)
    ]


def _from_leaves(terms: Sequence[NDArray[np.float64]]) -> float:
    """Medians keep a few huge leaves from coarsening the rest."""
    middles = [float(np.median(values)) for values in terms]
    gaps = [np.abs(values - middle) for values, middle in zip(terms, middles, strict=True)]
    spreads = (float(np.median(gap[gap > 0])) for gap in gaps if gap.any())
    return abs(sum(middles)) + math.hypot(*spreads)


def _probes(model: Model) -> Rows:
    """Make rows beside the limits. They depend on the model alone, as its answers must."""
    limits: list[list[float]] = [[0.0] for _ in model.features]
    for tree in model.trees:
        for split in tree.splits:
            if isinstance(split, Threshold) and math.isfinite(split.limit):
                limits[split.feature].append(split.limit)
    columns: list[NDArray[Any]] = []
    chance = np.random.RandomState(0)  # NumPy never changes this generator's stream
    for feature, own in zip(model.features, limits, strict=True):
        chosen, step = chance.choice(own, _PROBES), chance.randint(2, size=_PROBES)
        if feature.is_category:
            columns.append(chance.randint(feature.code_count, size=_PROBES))
        elif feature.type == "float32":
            columns.append(from_ranks(ranks(chosen) + step))
        else:
            columns.append(np.clip(np.floor(chosen) + step, *INTEGER_TYPES[feature.type]))
    return np.array(columns, dtype=np.float64).T
