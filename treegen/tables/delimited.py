"""CSV and its relatives. Arrow splits the lines, and this file chooses the separator."""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treegen.errors import InputError
from treegen.tables.grid import Grid
from treegen.tables.header import lower_part, usual_width
from treegen.tables.notation import PADDING, is_gap, is_number
from treegen.tables.sheet import require_size

# Commas come late, since they are also found inside the numbers and texts that the others separate.
_MARKS = "\t;|,，"
_LONGEST_ROW = 2**23


def choose_separator(sample: Sequence[str]) -> str:
    """Take the mark that cuts the most lines into the same number of fields."""
    if len(sample) > 1 and "," not in sample[0] and all(is_number(line.strip()) for line in sample[1:]):
        return ";"  # one column, whose commas are decimal marks
    sample = lower_part(sample)
    even = {mark: _even_rows(sample, mark) for mark in _MARKS + " "}
    best = max(_MARKS, key=lambda mark: len(even[mark]))
    if 2 * len(even[" "]) <= len(sample):
        return best if even[best] else ","
    if 2 * len(even[best]) < len(sample):
        return " "
    # Spaces stand inside dates and names too, so they win only by turning words into numbers.
    words, cells = _words(even[" "][-1]), len(even[" "][-1])
    return " " if 2 * words < cells and words < _words(even[best][-1]) else best


def split_lines(path: Path, lines: Sequence[str], sample: Sequence[str], separator: str) -> Grid:
    width = usual_width([_fields(line, separator) for line in sample or [""]]) or 1
    require_size(path, columns=width)
    mark, names = separator if separator.isascii() else "\x1f", list(map(str, range(width)))
    odd: dict[int, str] = {}

    def keep(row: pyarrow.csv.InvalidRow) -> str:
        odd[row.number - 1] = row.text
        return "skip"

    text = _strict(lines, separator).replace(separator, mark)
    is_padded = any(space in text for space in {*PADDING, '"'} - {mark, "\n"})
    source = pa.BufferReader(text.encode())
    del text
    try:
        table = pyarrow.csv.read_csv(
            source,
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_LONGEST_ROW),
            pyarrow.csv.ParseOptions(
                delimiter=mark, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=keep
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        raise _runs_on(path, next((at for at, line in enumerate(lines) if line.count('"') % 2), 0)) from None

    # Arrow counts rows, and a quoted value may hold several lines.
    spans = np.ones(len(table) + len(odd), dtype=np.int64)
    even = np.delete(np.arange(len(spans)), list(odd))
    if len(spans) < len(lines):
        spans[list(odd)] += np.array([row.count("\n") for row in odd.values()], dtype=np.int64)
        spans[even] += sum(pc.count_substring(column, "\n").to_numpy() for column in table.columns)
    starts = np.cumsum(spans) - spans
    for start, span in zip(starts[spans > 1], spans[spans > 1], strict=True):
        quoted = (line.partition('"')[0] for line in lines[start + 1 : start + span])
        if any(part.count(separator) >= max(1, width - 1) for part in quoted):  # a whole row
            raise _runs_on(path, start)
    return Grid(
        [pc.utf8_trim(column, PADDING) if is_padded else column for column in table.columns],
        starts[even] + 1,
        [(int(starts[at]) + 1, _fields(row, mark)) for at, row in odd.items()],
        blank={number for number, line in enumerate(lines, start=1) if not line},
    )


def _strict(lines: Iterable[str], separator: str) -> str:
    """Take out the spaces that Arrow would read as empty fields, or as hiding a quote."""
    text = "\n".join([*((" ".join(line.split()) for line in lines) if separator == " " else lines), ""])
    return re.sub(rf'(?m)(^|{re.escape(separator)}) +(?="[^"])', r"\1", text) if '"' in text else text


def _fields(line: str, separator: str) -> list[str]:
    """Split one line, whatever its number of fields, which Arrow must know beforehand."""
    row = [line]
    with suppress(csv.Error):  # a field of over 128 KB
        row = next(csv.reader([_strict([line], separator)], delimiter=separator))
    return [cell.strip(PADDING) for cell in row]


def _even_rows(sample: Sequence[str], separator: str) -> list[list[str]]:
    rows = [row for line in sample if len(row := _fields(line, separator)) > 1]
    width = usual_width(rows) if rows else 0
    return [row for row in rows if len(row) == width]


def _words(row: Sequence[str]) -> int:
    return sum(not (is_number(cell) or is_gap(cell)) for cell in row)


def _runs_on(path: Path, at: int) -> InputError:
    return InputError(
        f'{path}, line {at + 1}: a value runs on and on. Close or remove the quote (") that opens it.'
    )
