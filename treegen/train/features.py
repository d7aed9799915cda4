"""From the columns of a frame to typed features."""

import math
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model import Feature
from treegen.model.dtypes import numeric_type

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "empty")


class _CellError(InputError, TypeError):
    """scikit-learn expects a TypeError for a cell of the wrong type."""


def text_as_categories(frame: pd.DataFrame) -> pd.DataFrame:
    """Look each text cell up once, here, rather than in every later step."""
    try:
        texts = [
            name
            for name, column in frame.items()
            if column.dtype.kind in "OSU" and not _holds_numbers(column)
        ]
        return frame.astype(dict.fromkeys(texts, "category")) if texts else frame
    except TypeError as error:
        raise _unusable("The table") from error


def feature_of(name: str, column: "pd.Series[Any]", categorical: bool) -> Feature:
    """A number's type comes from the dtype, never from the values seen: a later reading could be larger."""
    if column.dtype.kind in "mMc":
        raise InputError(
            f"Column {name!r} is of type {column.dtype}, which a chip cannot be given. "
            "Leave it out, or turn it into a plain number such as the hour of the day."
        )
    if _holds_numbers(column) and not categorical:
        return Feature(name, numeric_type(column.dtype))

    column = column.astype("category")
    seen = np.bincount(column.cat.codes.to_numpy(np.intp) + 1, minlength=len(column.cat.categories) + 1) > 0
    labels = [plain(label) for label in column.cat.categories[seen[1:]].tolist()]
    require_within("categories", len(labels), f"Column {name!r}", "Leave it out, or merge its values.")
    if not all(isinstance(x, str) or (isinstance(x, int | float) and math.isfinite(x)) for x in labels):
        raise _unusable(f"Column {name!r}")
    return Feature(name, "category", (*labels, None) if seen[0] else tuple(labels))


def plain(label: Any) -> Any:
    """Turn a NumPy scalar into Python's own."""
    return label.item() if isinstance(label, np.generic) else label


def _holds_numbers(column: "pd.Series[Any]") -> bool:
    return is_numeric_dtype(column) or (column.dtype == object and infer_dtype(column) in _NUMBERS)


def _unusable(subject: str) -> InputError:
    return _CellError(
        f"{subject} cannot be used: each cell of the argument must be a string or a finite number. "
        "Convert or leave out whatever holds other things."
    )
