"""Turning a timestamp that the user keeps into a number that firmware can supply.

The moment itself would be useless: every later row lies beyond all that training saw, and a float32
holds today's Unix time only to two minutes. What comes round again is the hour, or else the day.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.tables.sheet import Column, matches
from treegen.tables.spelling import NO_TEXT

MEANINGS = {"hour": "the hour of the day, from 0 to 24 (13:30 is 13.5)", "day": "the day of the year, from 1"}

_CLOCK = r"(?i)(?P<h>\d+):(?P<m>\d\d)(?::(?P<s>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"


def clock_part(column: Column) -> Literal["hour", "day"]:
    """Choose between the keys of MEANINGS."""
    hours = _hours(column.distinct[0])
    return "hour" if len(np.unique(hours[~np.isnan(hours)])) > 1 else "day"


def read_clock(column: Column, part: str, missing: Sequence[str]) -> NDArray[np.float64]:
    texts, places = column.distinct
    values = _hours(texts) if part == "hour" else _days(texts)
    absent = np.asarray(pc.is_in(texts, pa.array([*NO_TEXT, *missing])))
    if (unread := np.isnan(values) & ~absent).any():
        raise InputError(
            f"{column.first(unread[places])}, from which the {part} cannot be told for sure. "
            "Write timestamps as 2025-03-31 14:30:00."
        )
    return values[places]


def _hours(texts: pa.Array) -> NDArray[np.float64]:
    found = pc.extract_regex(texts, _CLOCK)
    hour, minute, second = (
        pc.utf8_lpad(pc.struct_field(found, name), 1, "0").cast(pa.float64()).to_numpy(zero_copy_only=False)
        for name in "hms"
    )
    half = pc.struct_field(found, "half").fill_null("")
    hour = np.where(matches(half, ""), hour, hour % 12 + 12 * matches(half, "pm"))
    hours = hour + minute / 60 + second / 3600
    is_midnight = matches(texts, r"\d{4}-\d\d-\d\d")  # as workbooks give it
    return np.asarray(np.where(is_midnight, 0, hours), dtype=np.float64)


def _days(texts: pa.Array) -> NDArray[np.float64]:
    """Read only dates that start with the year, since 01/02/2025 is two different days."""
    dates = pc.replace_substring_regex(texts, r"^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?).*", r"\1-\2-\3")
    days = pd.to_datetime(dates.to_pylist(), format="%Y-%m-%d", errors="coerce").day_of_year
    return np.asarray(days, dtype=np.float64)
