"""What integer inputs would save. treegen never narrows a type by itself: a later reading could wrap."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from treegen.emit import Code, generate
from treegen.errors import InputError
from treegen.model import INTEGER_TYPES, FeatureType, Rows
from treegen.verification import Progress, costs_of
from treegen.verification.measuring import MeasuredCost

_EXACT_IN_FLOAT32 = 2**24


@dataclass(frozen=True)
class IntegerSavings:
    types: dict[str, str]
    """For each float column that is read and held only whole numbers, the least type that holds them."""
    before: MeasuredCost
    after: MeasuredCost


def integer_savings(
    code: Code, rows: Rows, before: MeasuredCost, progress: Progress | None = None
) -> IntegerSavings | None:
    """Measure the trees with narrower inputs, on the chip of `before`. None if they save nothing."""
    model = code.plan.model
    types = {
        index: name
        for index, feature in enumerate(model.features)
        if feature.type == "float32" and not feature.missing and (name := _least_type(rows[:, index]))
    }
    if not code.plan.inputs.is_array:  # an array narrows only if all of it does
        types = {index: types[index] for index in model.used_features if index in types}
    if not types:
        return None
    features = tuple(replace(each, type=types.get(i, each.type)) for i, each in enumerate(model.features))
    try:
        narrow = generate(
            replace(model, features=features), code.name, code.language, code.plan.options, rows
        )
    except InputError:  # no one type holds the array
        return None
    (after,) = costs_of([(narrow, before.target)], rows, progress)
    saves = (after.flash or np.inf) < (before.flash or 0) or (after.mean or np.inf) < (before.mean or 0)
    named = {model.features[index].name: str(name) for index, name in types.items()}
    return IntegerSavings(named, before, after) if saves else None


def _least_type(values: NDArray[np.float64]) -> FeatureType | None:
    if not (len(values) and (np.abs(values) < _EXACT_IN_FLOAT32).all() and (values % 1 == 0).all()):
        return None
    least, most = values.min(), values.max()
    fitting = [name for name, (low, high) in INTEGER_TYPES.items() if low <= least and most <= high]
    return cast(FeatureType, min(fitting, key=lambda name: (np.dtype(name).itemsize, name[0] != "u")))
