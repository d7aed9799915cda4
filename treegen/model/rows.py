"""Between a user's table and the numbers that a model reads."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.model.feature import INTEGER_TYPES, UNKNOWN, Feature
from treegen.model.wording import listed

Rows: TypeAlias = NDArray[np.float64]
"""One column a feature, holding what the chip is given: a float32, an integer or a category's code."""


def column_names(data: Any) -> list[str] | None:
    """Return the names of a table's columns, or None if it has only positions."""
    names = list(getattr(data, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def as_frame(data: Any) -> pd.DataFrame:
    """View a pandas or Polars frame, a matrix, or a list of rows or of dictionaries as a pandas frame."""
    if isinstance(data, pd.DataFrame):
        return data
    if hasattr(data, "columns"):
        return pd.DataFrame({name: data[name].to_numpy() for name in data.columns})
    if hasattr(data, "toarray"):
        data = data.toarray()
    is_rows = isinstance(data, list | tuple) and all(
        np.ndim(row) or isinstance(row, dict) for row in data[:1]
    )
    if not is_rows and np.ndim(data) != 2:
        raise InputError("The data must be a table, with one row a sample. Pass a single sample as [sample].")
    return pd.DataFrame(data if is_rows else np.asarray(data))


def encode(data: Any, features: Sequence[Feature], named: bool) -> Rows:
    """Match columns by name where both sides have names, and by position otherwise."""
    frame = as_frame(data)
    if named and (names := column_names(frame)):
        # Some libraries keep a name's spaces only as underscores.
        columns = {name.replace(" ", "_"): name for name in names} | {name: name for name in names}
        if absent := [feature.name for feature in features if feature.name not in columns]:
            raise InputError(
                f"The data has no column {listed(absent)}, which the model reads. It has {listed(names)}."
            )
        frame = frame[[columns[feature.name] for feature in features]]
    if frame.shape[1] != len(features):
        raise InputError(
            f"The model reads {len(features)} columns, and the data has {frame.shape[1]}. "
            "Pass each feature once, without the label."
        )
    rows = np.empty(frame.shape)
    for index, (feature, (_, column)) in enumerate(zip(features, frame.items(), strict=True)):
        rows[:, index] = _codes(column, feature) if feature.is_category else _numbers(column, feature)
    return rows


def blank_missing(rows: Rows, features: Sequence[Feature]) -> Rows:
    """Return a copy that has NaN for every number that means "missing"."""
    rows = rows.copy()
    for column, feature in zip(rows.T, features, strict=True):
        if feature.missing:
            column[(column >= feature.missing[0]) & (column <= feature.missing[1])] = np.nan
    return rows


def _codes(column: "pd.Series[Any]", feature: Feature) -> NDArray[np.intp]:
    codes = {label: code for code, label in enumerate(feature.categories, start=1)}
    places, distinct = pd.factorize(column)  # a missing cell gets place -1
    labels = np.asarray(distinct)
    if feature.rounding != "none" and labels.dtype.kind == "f":
        labels = np.floor(labels) if feature.rounding == "floor" else np.trunc(labels)
    return np.array([codes.get(label, UNKNOWN) for label in [*labels.tolist(), None]])[places]


def _numbers(column: "pd.Series[Any]", feature: Feature) -> NDArray[Any]:
    try:
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"Column {feature.name!r} must hold numbers: {error}.") from error
    if feature.type == "float32":
        with np.errstate(over="ignore", under="ignore"):
            return values.astype(np.float32)
    low, high = INTEGER_TYPES[feature.type]
    fits = (values >= low) & (values <= high) & (values == np.floor(values))
    if not fits.all():
        row = int(fits.argmin())
        raise InputError(
            f"Column {feature.name!r} is {feature.type}, which cannot hold {values[row]:g} (row {row + 1}). "
            "Mend the value, or give the column a wider type."
        )
    return values
