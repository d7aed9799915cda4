"""CSV and its relatives. The `csv` module splits the lines; this file only chooses the separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from treegen.errors import InputError
from treegen.tables.dialect import Dialect
from treegen.tables.grid import to_sheet
from treegen.tables.header import Expected, Record
from treegen.tables.sheet import Sheet
from treegen.tables.spelling import PADDING, is_gap, is_number

# Commas come late, since they are also found inside the numbers and texts that the others separate.
_MARKS = "\t;|,，"
_SAMPLE_LINES = 200
_SAMPLE_SIZE = 200_000
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[\r\n]*')
_MONITOR_TIME = re.compile(r"^(\d\d:\d\d:\d\d[.:]\d{3}) -> ")


def read_delimited(path: Path, lines: Iterator[str], dialect: Dialect, expected: Expected) -> Sheet:
    head = list(islice(lines, _SAMPLE_LINES))
    separator = dialect.delimiter
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        separator, head[0] = separator or hint[1], "\n"
    last = ""

    def remember(line: str) -> str:
        nonlocal last
        last = line
        return line

    body: Iterable[str] = map(remember, chain(head, lines))
    if any(map(_MONITOR_TIME.match, head)):  # the Arduino serial monitor's "Show timestamp"
        head = [_MONITOR_TIME.sub("", line) for line in head]
        body = (_MONITOR_TIME.sub("", line) for line in body)
    separator = separator or _choose_separator(head)
    sheet = to_sheet(path, _records(path, body, separator), dialect, expected)
    return replace(sheet, ends_mid_line=not last.endswith(("\n", "\r")))


def _split(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _records(path: Path, lines: Iterable[str], separator: str) -> Iterator[Record]:
    reader = _split(lines, separator)
    line, widest = 1, 2
    try:
        for row in reader:
            if reader.line_num == line:
                widest = max(widest, len(row)) if line < _SAMPLE_LINES else widest
            elif any(_holds_a_row(cell, separator, max(widest, len(row))) for cell in row):
                raise csv.Error
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f'{path}, line {line}: a value runs on and on. Close or remove the quote (") that opens it.'
        ) from None


def _holds_a_row(cell: str, separator: str, width: int) -> bool:
    """Tell a quote that was never closed, and so swallowed whole rows, from a text of several lines."""
    parts = [cell] if separator == " " else cell.splitlines()[1:]
    return any(part.count(separator) >= width - 1 for part in parts)


def _choose_separator(head: Sequence[str]) -> str:
    """Take the mark that cuts the most lines into the same number of fields."""
    sample: list[str] = []
    size = 0
    for line in head:
        if line.strip(PADDING) and not line.startswith("#") and (size < _SAMPLE_SIZE or len(sample) < 3):
            sample.append(line)
            size += len(line)
    if len(sample) > 1 and "," not in sample[0] and all(is_number(line.strip()) for line in sample[1:]):
        return ";"  # one column, whose commas are decimal marks
    even = {mark: _even_rows(sample, mark) for mark in _MARKS + " "}
    best = max(_MARKS, key=lambda mark: len(even[mark]))
    if 2 * len(even[" "]) <= len(sample):
        return best if even[best] else ","
    if 2 * len(even[best]) < len(sample):
        return " "
    # Spaces stand inside dates and names too, so they win only by turning words into numbers.
    words, cells = _words(even[" "][-1]), len(even[" "][-1])
    return " " if 2 * words < cells and words < _words(even[best][-1]) else best


def _even_rows(sample: Sequence[str], separator: str) -> list[list[str]]:
    try:
        rows = [row for row in _split(sample, separator) if len(row) > 1]
    except csv.Error:
        return []
    widths = Counter(map(len, rows)).most_common(1)
    return [row for row in rows if len(row) == widths[0][0]]


def _words(row: Sequence[str]) -> int:
    return sum(not (is_number(cell) or is_gap(cell)) for cell in map(str.strip, row))
