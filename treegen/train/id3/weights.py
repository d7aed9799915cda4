"""The labels and weights given to the classifier, checked as scikit-learn checks them."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, column_or_1d

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.train.runs import Floats, Indexes

ClassWeight: TypeAlias = Literal["balanced"] | Mapping[Any, float] | None


def read_labels(y: Any) -> tuple[Indexes, NDArray[Any]]:
    """Return each row's class, and the labels of the classes in order."""
    classes, labels = pd.factorize(column_or_1d(y, warn=True), sort=True)
    if (classes < 0).any():
        raise InputError(f"Row {classes.argmin() + 1} has no label: y contains NaN. Leave out such rows.")
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise InputError("y contains infinity, which cannot be a class. Leave out such rows.")
    require_within("classes", len(labels), "The label", "Merge classes, or treat the label as a number.")
    if labels.dtype == object and infer_dtype(labels) == "boolean":
        labels = labels.astype(np.bool_)
    check_classification_targets(np.tile(labels, 3))  # tiled, as it warns where most labels differ
    return classes, labels


def read_weights(
    classes: Indexes, labels: NDArray[Any], sample_weight: Any, class_weight: ClassWeight
) -> tuple[Floats | None, Floats | None]:
    """Return how many rows each row stands for, and the class weights, which average 1 over the rows."""
    if sample_weight is None and class_weight is None:
        return None, None
    repeats = _check_sample_weight(sample_weight, classes, dtype=np.float64)
    sizes = np.bincount(classes, repeats)
    if class_weight == "balanced":
        class_weights = 1 / np.where(sizes > 0, sizes, np.inf)
    else:
        class_weights = compute_class_weight(class_weight, classes=labels, y=labels)
    if repeats.min() < 0 or class_weights.min() < 0 or not 0 < sizes @ class_weights < np.inf:
        raise InputError("Weights must be finite and not negative, and not all weights may be zero.")

    repeats = repeats * (class_weights[classes] > 0)
    class_weights *= repeats.sum() / (sizes @ class_weights)
    repeats /= min(1.0, repeats[repeats > 0].mean())  # boosting passes weights that add up to 1
    return None if (repeats == 1).all() else repeats, None if class_weight is None else class_weights
