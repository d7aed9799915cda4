"""Reading clocks: as seconds, by which windows are cut, and as a number that firmware can supply.

As a feature the moment itself would be useless: every later row lies beyond all that training saw, and a
float32 holds today's Unix time only to two minutes. What comes round again is the hour, or else the day.
"""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.tables.column_names import words_of
from treegen.tables.notation import NO_TEXT
from treegen.tables.numbers import parse_numbers
from treegen.tables.sheet import Column, matches

Part: TypeAlias = Literal["hour", "day"]
MEANINGS = {"hour": "the hour of the day, from 0 to 24 (13:30 is 13.5)", "day": "the day of the year, from 1"}

_CLOCK = r"(?i)(?P<h>\d+):(?P<m>\d\d?)(?::(?P<s>\d\d?)(?:[.,:](?P<part>\d+))?)? ?(?P<half>[ap]m)?"
_COMPACT = r"^((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[T_ -]?(\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
_DAY = 86_400
_SECONDS = {
    "ns|nanos(econds)?": 1e-9,
    "[uµμ]s(ec)?|micros(econds)?": 1e-6,
    "ms(ecs?)?|millis(econds)?": 1e-3,
    "s|secs?|seconds": 1.0,
    "min|minutes": 60.0,
    "h|hours": 3600.0,
}


def text_seconds(texts: Any) -> NDArray[np.float64] | None:
    """Read dates and times, or a board's milliseconds, as seconds. Give None where most are neither."""
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    for kind, ticks in ((pa.int64(), 1e3), (pa.timestamp("ns"), 1e9), (pa.timestamp("ns", "UTC"), 1e9)):
        with suppress(pa.ArrowInvalid):
            texts[:100].cast(kind)  # a cast goes on to the end after a failure, and slowly
            counts = texts.cast(kind).cast(pa.int64())
            return _floats(pc.subtract(counts, pc.min(counts))) / ticks
    texts = _spelled_out(texts.fill_null(""))
    times = 3600 * _hours(texts)
    dates = pc.dictionary_encode(
        pc.replace_substring_regex(texts, f"T?{_CLOCK.removeprefix('(?i)')}(?i:[ap]m)?", " ")
    )
    days = _day_numbers(dates.dictionary.to_pylist())[dates.indices.to_numpy()]
    if 2 * np.isnan(days).sum() < len(days):
        times = _DAY * (days - np.nanmin(days)) + (0 if np.isnan(times).all() else times)
    elif matches(texts[:100], r".*:\d+:.*").any():  # 12:30 alone could be minutes and seconds
        known = ~np.isnan(times)
        times[known] += _DAY * np.cumsum(np.diff(times[known], prepend=0) < -0.9 * _DAY)  # past midnight
    else:
        return None
    return times - np.nanmin(times) if 2 * np.isnan(times).sum() < len(times) else None


def unix_unit(values: NDArray[np.float64], first: float = 1e9, last: float = 4e9) -> float | None:
    """Return the unit, in seconds, in which these are all Unix times: by default, from 2001 to 2096."""
    low, high = np.nanmin(values), np.nanmax(values)
    return next((unit for unit in (1, 1e-3, 1e-6, 1e-9) if first <= low * unit <= high * unit <= last), None)


def are_compact_times(values: NDArray[np.float64]) -> bool:
    """Tell whether numbers are dates such as 20240506, with or without a time such as 180031."""
    pattern = r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d[0-5]\d([0-5]\d)?)?"
    return all(re.fullmatch(pattern, f"{value:.0f}") for value in values[:: 1 + len(values) // 50])


def clock_part(column: Column) -> Part:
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


def seconds(column: Column) -> NDArray[np.float64] | None:
    """Read a clock as seconds, if its unit is known."""
    if column.is_text and ":" in "".join(column.cells[:10].to_pylist()):
        return text_seconds(column.cells.combine_chunks())
    numbers = parse_numbers(column)
    values = numbers.values
    if not numbers.is_numeric:
        return text_seconds(column.text.combine_chunks())
    if are_compact_times(values):
        return text_seconds(_spelled_out(column.text.combine_chunks())) if values[0] > 1e13 else None
    words = words_of(f"{column.name} {column.unit} {numbers.unit}").split()
    stated = [unit for name, unit in _SECONDS.items() if any(re.fullmatch(name, word) for word in words)]
    # Edge Impulse's CSV counts milliseconds from 0 under this name, at a sensor's rate.
    is_edge_impulse = column.name == "timestamp" and values[0] == 0 and 1 < np.nanmedian(np.diff(values)) < 60
    # A count since boot passes for a Unix time too, so only the years 2011 to 2036 are believed.
    unit = stated[0] if stated else 1e-3 if is_edge_impulse else unix_unit(values, 1.3e9, 2.1e9)
    return None if unit is None else (values - np.nanmin(values)) * unit


def _spelled_out(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, _COMPACT, r"\1-\2-\3 \4:\5:\6")


def _floats(numbers: Any) -> NDArray[np.float64]:
    return np.asarray(numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), dtype=np.float64)


def _hours(texts: pa.Array) -> NDArray[np.float64]:
    found = pc.extract_regex(_spelled_out(texts), _CLOCK)
    hour, minute, second, part = (
        _floats(pc.binary_join_element_wise(prefix, pc.struct_field(found, name), ""))
        for prefix, name in (("0", "h"), ("0", "m"), ("0", "s"), ("0.", "part"))
    )
    half = pc.struct_field(found, "half").fill_null("")
    hour = np.where(matches(half, ""), hour, hour % 12 + 12 * matches(half, "pm"))
    hours = hour + minute / 60 + (second + part) / 3600
    is_midnight = matches(texts, r"\d{4}-\d\d-\d\d")  # as workbooks give it
    return np.asarray(np.where(is_midnight, 0, hours), dtype=np.float64)


def _day_numbers(dates: list[str]) -> NDArray[np.float64]:
    """Count days from 1970. Of day first and month first, take what makes the log shorter."""
    readings = []
    texts = [date.strip(" ,_-") if re.search(r"\d\D+\d", date) else "" for date in dates]
    for is_day_first in (False, True):
        with warnings.catch_warnings(action="ignore"):  # of the guesses that are weighed here
            read = pd.to_datetime(texts, dayfirst=is_day_first, errors="coerce", utc=True)
        readings.append(np.asarray((read - pd.Timestamp(0, tz="UTC")).days, dtype=np.float64))
    return min(readings, key=lambda days: (np.isnan(days).sum(), np.nansum(np.abs(np.diff(days)))))


def _days(texts: pa.Array) -> NDArray[np.float64]:
    """Read only dates that start with the year, since 01/02/2025 is two different days."""
    dates = pc.replace_substring_regex(texts, r"^(\d{4})[-/.年](\d\d?)[-/.月](\d\d?).*", r"\1-\2-\3")
    days = pd.to_datetime(dates.to_pylist(), format="%Y-%m-%d", errors="coerce").day_of_year
    return np.asarray(days, dtype=np.float64)
