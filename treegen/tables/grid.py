"""From the rows of a text file or a worksheet to columns, leaving out the lines that are not data."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.model.wording import counted, quote
from treegen.tables.alignment import CellShape, find_shape
from treegen.tables.column_names import distinct_names, numbered
from treegen.tables.dialect import Dialect, Expected
from treegen.tables.header import Record, extent
from treegen.tables.notation import decimal_mark, is_unit, starts_as_number
from treegen.tables.sheet import Column, Origin, Sheet, require_size, skipped_notes

_HEAD_ROWS, _HEAD_CELLS = 300, 100_000
_TOTALS = re.compile(r"((grand )?totals?|sum|summe|合计|总计|合計):?", re.IGNORECASE)
_PROSE = re.compile(r"[^\W\d]{3} [^\W\d]{3}")
_DATA, _BLANK, _EMPTY = "data", "blank", "empty"
_RULE, _HEADER = "ruled between the rows", "repeating the header"
_TEXT, _RAGGED = "of text between the rows", "with too few or too many fields"


class Grid(NamedTuple):
    """Trimmed text: the rows of the usual width by column, with their lines, and the other rows."""

    columns: Sequence[pa.ChunkedArray]
    lines: NDArray[np.int64]
    odd: Sequence[Record] = ()
    blank: Collection[int] = ()
    """The lines that have not even a separator."""

    def with_odd(self, rows: NDArray[np.intp]) -> list[Record]:
        """Return these rows and the odd ones, in the file's order."""
        cells = zip(*(column.take(rows).to_pylist() for column in self.columns), strict=True)
        return sorted([*zip(self.lines[rows].tolist(), map(list, cells), strict=True), *self.odd])

    def fills(self, columns: slice) -> NDArray[np.bool_]:
        """Tell which rows hold anything in these columns."""
        filled = (np.asarray(pc.not_equal(column, "")) for column in self.columns[columns])
        return reduce(np.logical_or, filled, np.zeros(len(self.lines), dtype=np.bool_))


def to_sheet(path: Path, grid: Grid, dialect: Dialect, expected: Expected, unit: str = "line") -> Sheet:
    has_values, count = grid.fills(slice(None)), min(_HEAD_ROWS, 10 + _HEAD_CELLS // len(grid.columns))
    head = [record for record in grid.with_odd(np.flatnonzero(has_values)[:count]) if any(record[1])][:count]
    if not head:
        raise InputError(f"{path} is empty. It needs one row for each sample.")
    shape = find_shape(path, head, dialect, expected)
    width = len(shape.names)

    # Only the rows that may be other than data are seen by Python.
    is_plain = has_values & ~grid.fills(slice(width, None)) & (grid.lines > shape.top)
    is_plain &= len(grid.columns) >= shape.fewest
    for title, column in zip(shape.header[:2], grid.columns, strict=False):
        is_plain &= np.asarray(pc.not_equal(column, title)) | (not title)
    kinds = defaultdict[str, list[Record]](list)
    for line, row in grid.with_odd(np.flatnonzero(~is_plain)):
        if line > shape.top:
            kinds[_BLANK if line in grid.blank else _kind(row, shape)].append((line, row))
    data, ragged, lines = kinds.pop(_DATA, []), kinds[_RAGGED], grid.lines[is_plain]
    last = max(lines.max(initial=0), data[-1][0] if data else 0)
    if ragged and 0 < last < ragged[-1][0] and len(ragged[-1][1]) < width:
        kinds["cut off at the end"].append(ragged.pop())
    if ragged and not (dialect.skip_bad_lines and last):
        raise _ragged(path, ragged, width, len(lines) + len(data))
    if not last:
        raise InputError(f"{path} has no rows of data. It needs one row for each sample.")

    notes, empty = list(shape.notes), [record for record in kinds.pop(_EMPTY, []) if record[0] < last]
    # Where a file holds nothing but a model's features, a row of bare separators is a sample with none known.
    if expected.width in (width, sum(map(bool, shape.names)) or width):
        data, empty = data + empty, []
    elif expected.width and empty:
        notes.append(f"{path}: skipped {counted(len(empty), 'empty row')} inside the table.")
    cells, lines = _merged(grid, is_plain, data, width)
    require_size(path, len(lines), width)
    if len(lines) > 2 and _ends_with_totals(cells):
        kinds["of totals"].append((lines[-1], []))
        cells, lines = [column[:-1] for column in cells], lines[:-1]
    breaks = sorted(line for line, _ in (*kinds.pop(_BLANK, []), *empty, *kinds[_HEADER], *kinds[_RULE]))
    skipped = shape.skipped | {why: [line for line, _ in records] for why, records in kinds.items()}

    # The margins of a worksheet, and a separator that ends every line, are not columns.
    used = [at for at, name in enumerate(shape.names) if name or pc.any(pc.not_equal(cells[at], "")).as_py()]
    if not (has_header := any(shape.names)):
        used = list(range(width if width == expected.width else max(used) + 1))
        advice = " If it has one, pass `header=True`." * (dialect.header is None and not shape.header)
        notes.append(f"{path} has no header, so columns go by number.{advice}")
    units = shape.units
    if not has_header and width != expected.width and len(beside := _unit_columns(cells)) > 1:
        used, units = [at for at in used if at not in beside], {at - 1: unit for at, unit in beside.items()}
    titles = distinct_names([shape.names[at] for at in used]) if has_header else numbered(len(used))
    decimal = decimal_mark(cell for line, row in head if line > shape.top for cell in row)
    origin = Origin(path, lines, unit, decimal)
    columns = tuple(
        Column(title, cells[at], (origin,), unit=units.get(at, ""))
        for title, at in zip(titles, used, strict=True)
    )
    return Sheet(columns, has_header, breaks=breaks, notes=(*skipped_notes(path, skipped, unit), *notes))


def _kind(row: list[str], shape: CellShape) -> str:
    fits = len(row) >= shape.fewest and extent(row) <= len(shape.names)
    if not any(row):
        return _EMPTY if fits else _BLANK
    if row[: extent(row)] == shape.header[: extent(shape.header)]:
        return _HEADER
    if fits:
        return _DATA
    if re.fullmatch(r"[-=*_~#]{3,}", "".join(row)):
        return _RULE
    is_unlike_data = shape.is_mostly_numbers or (len(row) == 1 and len(shape.names) > 2)
    is_words = is_unlike_data and all(_PROSE.search(cell) or not starts_as_number(cell) for cell in row)
    return _TEXT if is_words or row[0].startswith(("#", "//", "```")) else _RAGGED


def _merged(
    grid: Grid, wanted: NDArray[np.bool_], others: Sequence[Record], width: int
) -> tuple[list[pa.ChunkedArray], NDArray[np.int64]]:
    """Put the other rows of data in their places among the grid's."""
    lines = np.concatenate([grid.lines, np.array([line for line, _ in others], dtype=np.int64)])
    rows = np.flatnonzero(np.append(wanted, np.ones(len(others), dtype=np.bool_)))
    rows = rows[lines[rows].argsort(kind="stable")]
    is_one_run, columns = (np.diff(rows) == 1).all(), []
    for at in range(width):
        chunks = grid.columns[at].chunks if at < len(grid.columns) else [pa.repeat("", len(grid.lines))]
        column = pa.chunked_array([*chunks, ["".join(row[at : at + 1]) for _, row in others]], pa.string())
        columns.append(column[rows[0] : rows[-1] + 1] if is_one_run else column.take(rows))
    return columns, lines[rows]


def _unit_columns(cells: Sequence[pa.ChunkedArray]) -> dict[int, str]:
    """Find the units that are printed as fields of their own: `0.16,N,23.8,V`."""
    first = [column[0].as_py() for column in cells]
    units = {
        at: text for at, text in enumerate(first) if at and is_unit(text) and first[at - 1][-1:].isdigit()
    }
    return {at: unit for at, unit in units.items() if len(cells[at].unique()) == 1}


def _ragged(path: Path, ragged: Sequence[Record], width: int, sound: int) -> InputError:
    line, row = ragged[0]
    skip = f", or pass `skip_bad_lines=True` to leave out {counted(len(ragged), 'such line')}"
    return InputError(
        f"{path}, line {line} has {counted(len(row), 'field')} where {width} are expected: "
        f"{quote(' | '.join(row))}. Mend it, putting quotes round any value that holds the separator"
        f"{skip * (sound >= len(ragged))}. If the columns are split wrongly, pass `separator`."
    )


def _ends_with_totals(cells: Sequence[pa.ChunkedArray]) -> bool:
    column = next(column for column in cells if column[-1].as_py())
    title = column[-1].as_py()
    return bool(_TOTALS.fullmatch(title)) and pc.index(column, title).as_py() == len(column) - 1
