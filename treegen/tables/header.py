"""Finding the column names and the first row of data among a file's first rows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import filterfalse, pairwise, takewhile, zip_longest
from pathlib import Path
from statistics import median_high
from typing import NamedTuple, TypeAlias, TypeVar

from treegen.errors import InputError
from treegen.model.wording import quote
from treegen.tables.column_names import loosely, names_a_label
from treegen.tables.dialect import Expected
from treegen.tables.notation import (
    gist,
    is_gap,
    is_number,
    is_timestamp,
    looks_like_time,
    plain_numbers,
    starts_as_number,
    unit_of,
)

Record: TypeAlias = tuple[int, list[str]]
"""A line's number and its fields."""

_Row = TypeVar("_Row")
_MOST_COLUMNS_JUDGED = 60
_MOST_UNIT_ROWS = 2  # a logger may put `Avg` or `Max` under the unit
_UNIT = re.compile(r"[(\[].*[)\]]|[-=:]*")  # or a line ruled under the names


class _Evidence(NamedTuple):
    """One row's cells, counted by how they compare with the rest of their columns."""

    readings: int
    words_over_readings: int
    familiar: int
    strange: int


def find_header(
    path: Path, head: Sequence[Record], has_header: bool | None, expected: Expected
) -> tuple[int | None, int]:
    """Return the places in `head` of the header, if there is one, and of the first row of data."""
    rows = [row for _, row in head]
    width = usual_width(rows)
    profile = _Profile(rows, width, expected)
    usual_fill = median_high(_filled(row) for row in rows[len(rows) // 2 :])
    wide = [at for at, row in enumerate(rows) if len(row) >= width - 1 and 2 * _filled(row) > usual_fill]
    # A terminal that joins in mid-line gets the end of a row, whose units stand over the wrong columns.
    wide = [at for at in wide if extent(rows[at]) >= usual_fill or not is_mostly_numbers(rows[at])]
    if not wide:
        return None, 0
    known = [at for at in wide if _has_names(rows[at], expected.names)]

    candidates: list[int] = []
    for at in wide:
        if profile.is_names(rows[at], is_first=not candidates):
            candidates.append(at)
        elif _filled(rows[at]) >= usual_fill:
            break

    def merit(at: int) -> tuple[int, int, bool]:
        """Titles, group names and units have not one name for each column. Details end with a blank line."""
        names = len({cell for cell in rows[at] if not _UNIT.fullmatch(cell)})
        return -abs(width - names), names, at + 1 < len(head) and head[at + 1][0] == head[at][0] + 1

    if has_header is False or not (known or candidates or has_header):
        if has_header is None and profile.is_doubtful(rows[wide[0]]):
            raise InputError(
                f"{path}, line {head[wide[0]][0]}: {quote(', '.join(rows[wide[0]]))} could be column names "
                "or data. Pass `header=True` or `header=False`."
            )
        rest = (at for at, row in enumerate(rows) if len(row) >= width and not profile.is_title(row))
        start = next(rest, 0)
        above = rows[start - 1] if start and head[start - 1][0] + 1 == head[start][0] else []
        # Names that are too few for their rows mean that values were split, which must not pass unseen.
        is_names = len(above) > 1 and all(cell[:1].isalpha() for cell in above)
        if is_names and has_header is None and not profile.weigh(above).familiar:
            return start - 1, start
        return None, start
    header = max(known or candidates, key=merit, default=wide[0])
    below = rows[header + 1 : -1][:_MOST_UNIT_ROWS]
    return header, header + 1 + len(list(takewhile(profile.is_units, below)))


def lower_part(rows: Sequence[_Row]) -> Sequence[_Row]:
    """Leave out the upper half of many rows, where an instrument's settings may outnumber the data."""
    return rows[-max(12, len(rows) // 2) :]


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """Return the commonest number of fields, and of equally common ones the greatest."""
    counts = Counter(map(len, lower_part(rows)))
    return max(counts, key=lambda width: (counts[width], width))


class _Profile:
    """What each column usually holds."""

    def __init__(self, rows: Sequence[list[str]], width: int, expected: Expected) -> None:
        self.rows = rows
        self.expected = expected
        half = _MOST_COLUMNS_JUDGED // 2
        self.values: dict[int, Counter[str]] = {}
        self.readings: dict[int, str | None] = {}
        # A header that comes again after each restart must not pass for familiar data.
        body = list(dict.fromkeys(tuple(row) for row in rows if len(row) >= width - 1))
        for index in {*range(width)[:half], *range(width)[-half:]}:
            cells = [row[index] for row in body if index < len(row)]
            lower = [cell for cell in cells[len(cells) // 3 or len(cells) > 1 :] if not is_gap(cell)]
            unit, count = (Counter(map(_unit, lower)).most_common(1) or [(None, 0)])[0]
            if unit is not None and 2 * count > len(lower):
                self.readings[index] = unit
            else:
                self.values[index] = Counter(map(gist, cells))

    def weigh(self, row: Sequence[str]) -> _Evidence:
        cells = {index: cell for index, cell in enumerate(row) if not is_gap(cell)}
        over_readings = [_unit(cells[at]) in ("", unit) for at, unit in self.readings.items() if at in cells]
        familiar = strange = 0
        for index in self.values.keys() & cells.keys():
            counts, value = self.values[index], gist(cells[index])
            if counts[value] > 1 or value in self.expected.categories:
                familiar += 1
            elif 2 * len(counts) <= counts.total() + 2:
                strange += 1
        return _Evidence(sum(over_readings), over_readings.count(False), familiar, strange)

    def is_names(self, row: Sequence[str], is_first: bool) -> bool:
        readings, words, familiar, strange = self.weigh(row)
        near = ("." in row[at] for at in self.readings if self._lies_far_out(row, at) is False)
        if readings >= words > 0 and (any(near) or all(map(starts_as_number, filterfalse(is_number, row)))):
            return False  # data with a stray word in it, or a garbled unit
        if words:
            return not familiar or words + strange > readings + familiar
        if readings:
            is_named = names_a_label(row[-1]) or (
                strange > 0 and all(self._lies_far_out(row, at) for at in self.readings)
            )
            return is_first and not familiar and (is_named or self._counts_columns(row))
        return strange >= 2 * familiar and (is_first or strange > 1)

    def is_doubtful(self, row: Sequence[str]) -> bool:
        readings, words, familiar, strange = self.weigh(row)
        return not readings and 0 < familiar <= 2 * (strange + words)

    def is_title(self, row: Sequence[str]) -> bool:
        readings, _, familiar, _ = self.weigh(row)
        return len(row) > 1 and _filled(row) == 1 and not readings + familiar

    def is_units(self, row: Sequence[str]) -> bool:
        readings, words, familiar, _ = self.weigh(row)
        bracketed = all(map(_UNIT.fullmatch, row))
        return not readings + familiar and (bracketed or words >= max(1, len(self.readings) / 2))

    def _lies_far_out(self, row: Sequence[str], index: int) -> bool | None:
        """Tell whether a number is nothing like those below it, as a year or a wavelength is."""
        own = plain_numbers(row[index : index + 1])
        below = plain_numbers(other[index] for other in self.rows if other is not row and index < len(other))
        if not own or not below:
            return None
        spread = max(below) - min(below) or abs(below[0])
        return not min(below) - 10 * spread <= own[0] <= max(below) + 10 * spread

    def _counts_columns(self, row: Sequence[str]) -> bool:
        """Tell whether a row of numbers is 0, 1, 2, ... as pandas names columns, or a spectrum's bins."""
        if not _is_even_run(row) or sum(map(_is_even_run, self.rows)) > 1:
            return False
        columns = zip_longest(*self.rows, fillvalue="")
        return len(row) > 5 or any("." in cell for column in columns for cell in column)


def _unit(cell: str) -> str | None:
    """Return the unit of a reading, which is blank for a bare number or a time, or None for a word."""
    cell = unicodedata.normalize("NFKC", cell)
    is_time = (looks_like_time(cell) and not cell[0].isalpha()) or is_timestamp(cell)
    return "" if is_number(cell) or is_time else unit_of(cell)


def _is_even_run(row: Sequence[str]) -> bool:
    digits = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 10]
    if len(digits) < max(3, len(row) - 2) or any(is_number(cell) and not cell.isdecimal() for cell in row):
        return False
    steps = {after - before for before, after in pairwise(digits)}
    return len(steps) == 1 and min(steps) > 0 and (len(digits) > 5 or digits[:2] == [0, 1])


def _has_names(row: Sequence[str], names: frozenset[str]) -> bool:
    found = names.intersection(map(loosely, row)) if names else names
    words = [name for name in found if not is_number(name)]
    return 2 * len(words) > min(len(names), len(row)) or len(found) == len(names) > 2


def is_mostly_numbers(row: Sequence[str]) -> bool:
    return 2 * sum(map(bool, map(starts_as_number, row))) >= extent(row)


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def extent(row: Sequence[str]) -> int:
    """Count the fields up to the last that holds something."""
    return next((at + 1 for at in reversed(range(len(row))) if row[at]), 0)
