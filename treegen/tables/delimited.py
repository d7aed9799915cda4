"""CSV and its relatives. Arrow and the `csv` module split the lines; this file chooses the separator."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treegen.errors import InputError
from treegen.tables.grid import HEAD_ROWS, Block, block_of
from treegen.tables.header import lower_part
from treegen.tables.notation import is_gap, is_number

# Commas come late, since they are also found inside the numbers and texts that the others separate.
_MARKS = "\t;|,，"
_BLOCK_SIZE = 2**21


def split_lines(path: Path, lines: Iterator[str], separator: str, line_size: int) -> Iterator[Block]:
    """Cut lines into fields, a block at a time. Neither library pads a short line, or hides a blank one."""
    first, widest = 1, 2
    while block := list(islice(lines, max(HEAD_ROWS, _BLOCK_SIZE // line_size))):
        if '"' not in "".join(block):
            texts = pc.utf8_trim(pa.array(block), "\r\n\t " if separator == " " else "\r\n")
            texts = pc.if_else(pc.equal(texts, ""), None, texts)
            rows = (
                pc.ascii_split_whitespace(texts) if separator == " " else pc.split_pattern(texts, separator)
            )
            yield Block(rows, np.arange(first, first + len(block)))
            first += len(block)
            continue
        # A quoted value may run on past the end of the block.
        reader, records, done = _reader(chain(block, lines), separator), [], 0
        try:
            while done < len(block):
                row = next(reader)
                widest = max(widest, len(row)) if first + done < HEAD_ROWS else widest
                if reader.line_num > done + 1 and _holds_a_row(row, separator, max(widest, len(row))):
                    raise csv.Error
                records.append((first + done, row))
                done = reader.line_num
        except csv.Error:
            raise InputError(
                f"{path}, line {first + done}: a value runs on and on. "
                'Close or remove the quote (") that opens it.'
            ) from None
        yield block_of(records)
        first += done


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


def _reader(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _holds_a_row(row: Sequence[str], separator: str, width: int) -> bool:
    """Tell a quote that was never closed, and so swallowed whole rows, from a text of several lines."""
    parts = row if separator == " " else [part for cell in row for part in cell.splitlines()[1:]]
    return any(part.count(separator) >= width - 1 for part in parts)


def _even_rows(sample: Sequence[str], separator: str) -> list[list[str]]:
    try:
        rows = [row for row in _reader(sample, separator) if len(row) > 1]
    except csv.Error:
        return []
    widths = Counter(map(len, rows)).most_common(1)
    return [row for row in rows if len(row) == widths[0][0]]


def _words(row: Sequence[str]) -> int:
    return sum(not (is_number(cell) or is_gap(cell)) for cell in map(str.strip, row))
