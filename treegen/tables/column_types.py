"""Deciding whether a column holds numbers or categories."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treegen.limits import LIMITS
from treegen.model import INTEGER_TYPES
from treegen.model.wording import quote
from treegen.tables.dialect import Dialect
from treegen.tables.nominal import learn_categories, numeric_categories
from treegen.tables.numbers import Numbers, as_integers, parse_numbers
from treegen.tables.sheet import Column

_MOST_CLASSES = 30


def typed(
    column: Column,
    dialect: Dialect,
    notes: list[str],
    is_nominal: bool = False,
    dtype: str | None = None,
    is_label: bool = False,
) -> tuple["pd.Series[Any]", str]:
    """Return a column's values, and the unit that was written beside them."""
    numbers, unit = parse_numbers(column, dialect.missing), ""
    values: Any
    if is_nominal or (column.is_nominal and not dtype):
        if numbers.are_codes:
            values = numeric_categories(numbers.values)
        else:
            values = learn_categories(column, dialect.missing, notes, as_written=True)
    elif dtype or (_is_numeric_label(numbers, notes) if is_label else numbers.is_numeric):
        advice = "" if dtype else ". If the column holds categories, pass `categorical`"
        values, unit = numbers.checked(notes, advice), numbers.unit
        if not dtype and str(column.cells.type) in INTEGER_TYPES and not np.isnan(values).any():
            dtype = str(column.cells.type)
        if dtype in INTEGER_TYPES:
            values = as_integers(column, values, dtype)
    elif len(column.distinct[0]) > 2 * LIMITS["categories"]:  # bound to be left out or refused
        texts, places = column.distinct
        values = pd.Categorical.from_codes(places, pd.Index(texts.to_pandas()))
    else:
        values = learn_categories(column, dialect.missing, notes)
    return pd.Series(values, name=column.name, copy=False), unit


def _is_numeric_label(numbers: Numbers, notes: list[str]) -> bool:
    # Beside the classes 0 and 1, ERR is a third class and not a reading that failed.
    if not replace(numbers, words=numbers.words | numbers.failed).is_numeric:
        return False
    if numbers.unit:
        return numbers.is_measured  # 12V and 24V are classes
    column = numbers.column
    if not column.is_text:
        return True
    # Measurements from two loggers may be written to different places. One writer's 1.1 and 1.10 are codes.
    kinds, rows = len(column.distinct[0]), len(column.cells)
    most = max(
        min(_MOST_CLASSES, 0.75 * rows), min(rows / 10, LIMITS["classes"]) * (len(column.origins) == 1)
    )
    if kinds > most or not (twins := numbers.twins()):
        return True
    notes.append(
        f"Column {column.name!r} has both {quote(twins[0])} and {quote(twins[1])}, so it holds classes. "
        "If they are one number, give it the type float32 in `types`."
    )
    return False
