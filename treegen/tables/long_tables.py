"""Tables with a row for each reading, as `time,sensor,value`, which need a column for each sensor."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.tables.column_names import distinct_names, loosely, words_of
from treegen.tables.dialect import Expected
from treegen.tables.leakage import names_the_row
from treegen.tables.notation import is_timestamp
from treegen.tables.sheet import Column, Sheet, require_size

_KEY = re.compile(r"(sensor|entity|variable|parameter|metric|field|topic|channel|signal|key|tag)( \w+)?|name")
_VALUE = re.compile(r"(sensor )?(value|val|state|reading|payload)")


def widened(sheet: Sheet, expected: Expected) -> Sheet:
    """Return the sheet as it is, unless each row holds one named reading and nothing else of its own."""
    keys, values = ([c for c in sheet.columns if name.fullmatch(words_of(c.name))] for name in (_KEY, _VALUE))
    if not (keys and len(values) == 1) or expected.names & {loosely(c.name) for c in (*keys, *values)}:
        return sheet
    key, value, path = max(keys, key=lambda column: len(column.distinct[0])), values[0], sheet.origin.path
    sensors, codes = key.distinct
    others = [column for column in sheet.columns if column not in (key, value)]
    clocks = [c for c in others if names_the_row(c.name) or is_timestamp(c.text[0].as_py())]
    if not (clocks and key.is_text and 1 < len(sensors) <= len(sheet) / 3):
        return sheet
    # Readings make a row by sharing a time, or else by taking turns.
    moments = max((c.distinct[1] for c in clocks), key=lambda own: own.max() * (2 * own.max() < len(own)))
    if 0 < 2 * moments.max() < len(sheet):
        repeats = pd.Series(codes).groupby([moments, codes]).cumcount().to_numpy()
        rows = pd.factorize(moments * np.int64(len(sheet)) + repeats)[0]
    else:
        rows = np.cumsum(np.diff(codes, prepend=len(sensors)) <= 0) - 1
    # A unit goes with its sensor and a label with its row. Anything else is a reading, so the table is wide.
    shared = [column for column in others if column in clocks or not _follows(column, codes)]
    if not all(column in clocks or _follows(column, rows) for column in shared):
        return sheet
    firsts = np.unique(rows, return_index=True)[1]
    if 3 * len(sheet) < 2 * len(firsts) * len(sensors):
        raise InputError(
            f"{path} has a row for each reading, named in {key.name!r}, and the readings share no times. "
            f'Save it with a column for each, or pass `label="{value.name}"` to learn from it as it is.'
        )
    require_size(path, columns=len(sensors))
    places = np.full((len(sensors), len(firsts)), -1)
    places[codes, rows] = np.arange(len(sheet))
    cells = [value.text.take(pa.array(own, mask=own < 0)).fill_null("") for own in places]
    cells += [column.cells.take(firsts) for column in shared]
    names = distinct_names([*sensors.to_pylist(), *(column.name for column in shared)])
    origin = replace(sheet.origin, lines=sheet.origin.lines[firsts])
    columns = [Column(name, own, (origin,)) for name, own in zip(names, cells, strict=True)]
    columns.sort(key=lambda column: column.name not in [clock.name for clock in clocks])
    note = f"{path}: made a column of each {key.name!r}. `keep` with that name reads the table as it is."
    return Sheet(tuple(columns), breaks=sheet.breaks, notes=(*sheet.notes, note))


def _follows(column: Column, groups: NDArray[np.integer]) -> bool:
    return bool(pd.Series(column.distinct[1]).groupby(groups).nunique().max() == 1)
