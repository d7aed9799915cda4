"""Finding a source's columns in the user's data."""

from collections.abc import Container, Sequence
from typing import Any

import pandas as pd

from treegen.errors import InputError
from treegen.model import as_frame, column_names


def find_columns(
    data: Any, count: int, names: Sequence[str] = (), optional: Container[int] = ()
) -> "dict[int, pd.Series[Any]]":
    """Return the data's column for each of the source's: by name where both have names, else by position."""
    if data is None:
        return {}
    frame = as_frame(data)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The data has two columns named {twice!r}. Rename one.")
    if not (names and (present := column_names(frame))):
        if frame.shape[1] != count:
            raise InputError(
                f"The model reads {count} columns, and the data has {frame.shape[1]}. "
                "Pass the columns that it was fitted on, in order, without the label."
            )
        return {index: column for index, (_, column) in enumerate(frame.items())}
    # LightGBM writes a space in a name as an underscore.
    spellings = {name.replace(" ", "_"): name for name in present} | {name: name for name in present}
    for index, name in enumerate(names):
        if name not in spellings and index not in optional:
            raise InputError(
                f"The data has no column {name!r}, which the model reads. Add it, or rename yours."
            )
    return {index: frame[spellings[name]] for index, name in enumerate(names) if name in spellings}


def categorical_columns(data: Any, count: int, names: Sequence[str]) -> dict[int, pd.CategoricalDtype]:
    """Return the dtype of each of the source's columns that the data holds as pandas categories."""
    columns = find_columns(data, count, names) if hasattr(data, "columns") else {}
    return {i: column.dtype for i, column in columns.items() if isinstance(column.dtype, pd.CategoricalDtype)}


def is_sparse(table: Any) -> bool:
    return hasattr(table, "tocsr")
