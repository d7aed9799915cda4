"""Columns that tell which row this is, rather than anything about it.

A tree can learn the label from them perfectly, and the device can never supply them. That all of a
column's numbers differ, or that they only rise, proves nothing: so do those of a drifting sensor.
"""

import datetime
import re
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.tables.clocks import are_compact_times, unix_unit
from treegen.tables.column_names import words_of
from treegen.tables.notation import CLOCK, is_timestamp, looks_like_time
from treegen.tables.numbers import is_whole

ROW_NUMBER = "a row number"
IDENTIFIER = "an identifier"
TIMESTAMP = "a timestamp"

_ID_NAME = re.compile(r"(.* )?(id|uid|udi|uuid|guid)|id .*|serial( no| number)?|.*(编号|編號|序号|番号)")
_INDEX_NAME = re.compile(r"unnamed( \d+)?|index|idx|level 0|row ?(names?|no|num|number|index)?|")
_COUNTER_NAME = re.compile(
    r"(.* )?(no|nr|num|number|index|seq|sequence|counter)|n|i|sample|record|line|frame|packet|obs|day|case"
)
_STAMP_NAME = re.compile(r"(.* )?(time ?stamp|unix( ?time)?|date ?time)( .*)?|millis|micros|时间戳")
_TIME_NAME = re.compile(
    r"((elapsed|log|sample|run|rel|relative|system) )?"
    r"(time|uptime|elapsed|date|epoch|ts|ticks?|ms|us|secs?|(milli|micro|nano)?seconds|zeit|时间)"
    r"( (in )?([mµμun]?s|m?secs?|(milli)?seconds|min|minutes|h|hours|utc|elapsed))?|t [mµμun]?s"
)
_TIMELY_NAME = re.compile(
    r"(.* )?(\w*time|clock|stamp|ticks?|elapsed|millis|micros|rtc|[mµμun]s|m?secs?|\w*seconds|zeit\w*"
    r"|se[ckg][ou]nd\w*|temps|tiempo|tempo|tijd|czas|waktu|время|\w*(时间|時間|時刻)|시간)( .*)?|.+ s|t"
)
"""A duration may have such a name too, so the numbers must also tick as a clock's do."""
_NO_NAME = re.compile(r"(column|unnamed) \d+")

_FEWEST_ROWS = 8
"""In a shorter table, values that all differ or that count up are no surprise."""
_MANY_TICKS = 20


def leaky_columns(frame: pd.DataFrame) -> dict[Any, str]:
    """Return the row numbers, identifiers and timestamps among a frame's columns, each with the reason."""
    reasons = {
        name: leak(str(name), column, is_first=place == 0, is_alone=frame.shape[1] == 1)
        for place, (name, column) in enumerate(frame.items())
    }
    return {name: reason for name, reason in reasons.items() if reason}


def leak(name: str, column: "pd.Series[Any]", is_first: bool = False, is_alone: bool = False) -> str | None:
    """Judge one column. The only feature of a table gets the benefit of any doubt."""
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return TIMESTAMP
    if column.dtype.kind in "iuf":
        values = column.to_numpy(dtype=np.float64, na_value=np.nan)
        return _numeric_leak(name, values[np.isfinite(values)], is_first, is_alone)
    if column.dtype.kind in "bcm":
        return None
    present = column.dropna()
    sample = present.iloc[:: max(1, len(present) // 200)].tolist()
    if not all(isinstance(value, str | datetime.date | datetime.time) for value in sample):
        are_numbers = not isinstance(column.dtype, pd.CategoricalDtype) and all(
            isinstance(value, int | float) for value in sample
        )
        return (
            leak(name, pd.to_numeric(present, errors="coerce"), is_first, is_alone) if are_numbers else None
        )
    return _text_leak(words_of(name), present, [str(value) for value in sample], is_alone)


def names_the_row(name: str) -> bool:
    """Tell whether a name is that of a clock, a counter or an identifier."""
    patterns = (_ID_NAME, _INDEX_NAME, _COUNTER_NAME, _STAMP_NAME, _TIME_NAME, _TIMELY_NAME)
    return any(pattern.fullmatch(words_of(name)) for pattern in patterns)


def may_order(name: str, column: "pd.Series[Any]") -> bool:
    """Tell whether numbers in no order are named as a clock's or a counter's, as in a shuffled log."""
    is_named = _TIME_NAME.fullmatch(words_of(name)) or words_of(name) in ("seq", "sequence")
    return bool(is_named) and _are_mostly_distinct(column.to_numpy())


def advances(steps: NDArray[Any]) -> bool:
    """Counters and clocks rise, but start again where a board restarted or two logs were joined."""
    rises = int((steps > 0).sum())
    return rises >= 2 and 10 * int((steps < 0).sum()) <= rises


def _text_leak(words: str, present: "pd.Series[Any]", sample: list[str], is_alone: bool) -> str | None:
    rows, kinds = len(present), present.nunique()
    if sample and sum(bool(is_timestamp(text)) for text in sample) >= 0.9 * len(sample):
        are_slots = kinds <= min(24, rows / 3) and all(re.fullmatch(CLOCK, text) for text in sample)
        return None if are_slots else TIMESTAMP
    if _runs_like_a_clock([str(value) for value in present.iloc[:200].tolist()]):
        return TIMESTAMP
    is_named = any(pattern.fullmatch(words) for pattern in (_ID_NAME, _INDEX_NAME, _COUNTER_NAME))
    is_unique = kinds >= 0.9 * rows or kinds > max(100, rows / 2)
    if not is_unique or rows < (3 if is_named else _FEWEST_ROWS) or (is_alone and not is_named):
        return None
    return TIMESTAMP if _STAMP_NAME.fullmatch(words) or _TIME_NAME.fullmatch(words) else IDENTIFIER


def _numeric_leak(name: str, values: NDArray[np.float64], is_first: bool, is_alone: bool) -> str | None:
    rows, words = len(values), words_of(name)
    if rows < 3:
        return None
    with np.errstate(over="ignore"):
        steps = np.diff(values)
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    counts_up = (steps == 1).mean() >= 0.9 and is_whole(values)
    rising = advances(steps)
    retreats = falls >= _FEWEST_ROWS and not rises

    if _STAMP_NAME.fullmatch(words) and (rises > 2 * falls or _are_mostly_distinct(values)):
        return TIMESTAMP
    # A table sorted by a duration with a few settings rises too, but only a few times.
    if _TIME_NAME.fullmatch(words) and (rising or retreats) and rises + falls > min(_MANY_TICKS, rows / 2):
        return TIMESTAMP
    if rising and rows >= _FEWEST_ROWS and (unix_unit(values) or are_compact_times(values)):
        return TIMESTAMP
    # A GPS writes 11:42:59 as 114259, which shows in the seconds 60 to 99 never coming.
    ends = np.unique(values % 100 // 1) if rising and 100 < values.max() - values.min() < 240_000 else [0]
    if len(ends) > 30 and ends[-1] < 60:
        return TIMESTAMP
    if _INDEX_NAME.fullmatch(words) and (counts_up or (is_whole(values) and _are_mostly_distinct(values))):
        return ROW_NUMBER
    if _ID_NAME.fullmatch(words) and is_whole(values) and (counts_up or _are_mostly_distinct(values)):
        return IDENTIFIER
    if _COUNTER_NAME.fullmatch(words) and (
        counts_up or (is_first and rises == rows - 1 and is_whole(values))
    ):
        return ROW_NUMBER
    if is_alone or rows < _FEWEST_ROWS:
        return None
    if counts_up and values[0] in (0, 1) and ((is_first and not falls) or rises == rows - 1 >= 100):
        return ROW_NUMBER
    # A column that a table is sorted by has ties, and a header gives it a name.
    is_prefix = is_first and _NO_NAME.fullmatch(words) and rising and rises >= 0.95 * len(steps)
    if is_prefix and (words.startswith("unnamed") or (is_whole(values) and rows >= _MANY_TICKS)):
        return TIMESTAMP
    if not rising or not _tick_evenly(steps):
        return None
    # A sweep or a ramp ticks too, so a name that tells of something else is believed.
    is_nameless = _NO_NAME.fullmatch(words) and is_first + is_whole(values) + (rows >= _MANY_TICKS) >= 2
    is_beyond_float32 = values.min() > 2**24 and is_whole(values)
    is_timely = _TIMELY_NAME.fullmatch(words) and name != "T"
    return TIMESTAMP if is_nameless or is_beyond_float32 or is_timely else None


def _runs_like_a_clock(texts: list[str]) -> bool:
    """Know a clock in any spelling: it is several numbers, of which the first to change goes up."""
    numbers = [
        [int(part[:30]) for part in re.findall(r"[0-9]+", text)] for text in texts if looks_like_time(text)
    ]
    steps = np.array([(after > before) - (after < before) for before, after in pairwise(numbers)])
    return len(numbers) >= 0.9 * len(texts) and (steps > 0).sum() >= _FEWEST_ROWS and advances(steps)


def _are_mostly_distinct(values: NDArray[np.float64]) -> bool:
    return len(np.unique(values)) >= 0.9 * len(values)


def _tick_evenly(steps: NDArray[np.float64]) -> bool:
    """Allow for jitter and for pauses. Of the gaps in a sorted column, under half are so near the median."""
    usual = np.median(steps)
    return bool(usual > 0 and ((steps >= usual / 2) & (steps <= 2 * usual)).mean() >= 0.85)
