"""From the records of a text file or a worksheet to columns."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model.wording import counted, quote
from treegen.tables.dialect import Dialect
from treegen.tables.header import Expected, Record, find_header, usual_width
from treegen.tables.names import distinct_names, numbered
from treegen.tables.sheet import Column, Origin, Sheet
from treegen.tables.spelling import PADDING, decimal_mark, is_number

_HEAD_ROWS = 300
_HEAD_CELLS = 100_000
_CELLS_AT_ONCE = 2**16
_FEWEST_ROWS_AT_ONCE = 200
_TOTALS = re.compile(r"((grand )?totals?|sum|summe|合计|总计|合計):?", re.IGNORECASE)


def require_size(subject: Path | str, rows: int = 0, columns: int = 0) -> None:
    require_within("rows", rows, str(subject), "Use a sample of the rows.")
    require_within("columns", columns, str(subject), "Keep fewer columns, with one row for each sample.")


def to_sheet(
    path: Path, records: Iterator[Record], dialect: Dialect, expected: Expected, unit: str = "line"
) -> Sheet:
    empty: list[Record] = []
    head = _head(path, records, empty)
    if not head:
        raise InputError(f"{path} is empty. It needs one row for each sample.")
    header_at, start = find_header(path, head, dialect.header, expected)
    if start == len(head):
        raise InputError(f"{path} has column names and no rows. It needs one row for each sample.")
    body = [row for _, row in head[start:]]
    header = None if header_at is None else head[header_at][1]
    names, widths = _shape(header, body)

    skipped: dict[str, list[int]] = defaultdict(list)
    for at, (line, _) in enumerate(head[:start]):
        if at != header_at:
            skipped["above the table" if header_at is None or at < header_at else "of units"].append(line)
    rows = _data_rows(path, chain(head[start:], records), header, widths, dialect, skipped, empty)
    cells, lines = _transpose(path, rows, len(names))
    if not lines:
        raise InputError(f"{path} has no rows of data. It needs one row for each sample.")

    if len(lines) > 2 and _ends_with_totals(cells):
        skipped["of totals"].append(lines.pop())
        cells = [column[:-1] for column in cells]

    origin = Origin(path, np.array(lines), unit)
    notes = [
        f"{path}: skipped {counted(len(found), unit)} {why} ({unit} {found[0]}{', ...' * (len(found) > 1)})."
        for why, found in skipped.items()
    ]
    # The margins of a worksheet, and a separator that ends every line, are not columns.
    used = [at for at, name in enumerate(names) if name or pc.any(pc.not_equal(cells[at], "")).as_py()]
    if header is None:
        used = list(range(len(names) if len(names) == expected.width else max(used) + 1))
        notes.append(f"{path} has no header, so columns go by number. If it has one, pass --header.")
    titles = numbered(len(used)) if header is None else distinct_names([names[at] for at in used])
    top = head[start - 1][0] if start else 0
    return Sheet(
        origin,
        tuple(Column(title, cells[at], (origin,)) for title, at in zip(titles, used, strict=True)),
        has_header=header is not None,
        decimal=decimal_mark(chain.from_iterable(body)),
        empty_lines=tuple(line for line, row in empty if len(row) in widths and top < line < lines[-1]),
        breaks=tuple(sorted([*(line for line, _ in empty), *skipped.get("repeating the header", ())])),
        notes=tuple(notes),
    )


def _head(path: Path, records: Iterator[Record], empty: list[Record]) -> list[Record]:
    """Take the first records that hold anything, trimmed, and enter the others in `empty`."""
    head, cells = [], 0
    for line, row in records:
        require_size(path, columns=len(row))
        if any(trimmed := [cell.strip(PADDING) for cell in row]):
            head.append((line, trimmed))
            cells += len(row)
        else:
            empty.append((line, row))
        if len(head) == _HEAD_ROWS or (cells > _HEAD_CELLS and len(head) > 10):
            break
    return head


def _shape(header: list[str] | None, body: Sequence[list[str]]) -> tuple[list[str], range]:
    """Return the columns' names, blank where unknown, and the numbers of fields that a row may have."""
    width = usual_width(body)
    usual = [row for row in body if len(row) == width]
    filled = max(map(_extent, usual))
    if header is None:
        return [""] * width, range(max(filled, width - 1), width + 1)
    # NumPy's savetxt writes the names as a comment.
    names = [header[0].removeprefix("# "), *header[1:]]
    if filled == len(names) + 1 and len({row[0] for row in usual}) == len(usual) > 1:
        names.insert(0, "")  # R gives the column of row names no name
    all_lack_last = width == _extent(names) - 1 and len(usual) == len(body)
    fewest = width if all_lack_last else _extent(names)
    return names, range(max(fewest, min(filled, len(names))), len(names) + 1)


def _data_rows(
    path: Path,
    records: Iterable[Record],
    header: list[str] | None,
    widths: range,
    dialect: Dialect,
    skipped: dict[str, list[int]],
    empty: list[Record],
) -> Iterator[Record]:
    """Give every row of data at full width, and enter what else there is in `skipped` or `empty`."""
    width = widths[-1]
    suspect = {"", header[0] if header else ""}
    short: Record | None = None
    for record in records:
        line, row = record
        if len(row) == width and not short and row[0].strip(PADDING) not in suspect:
            yield record
            continue
        row = [cell.strip(PADDING) for cell in row]
        if not any(row):
            empty.append(record)
        elif header and row[: _extent(row)] == header[: _extent(header)]:
            skipped["repeating the header"].append(line)
        elif len(row) < widths[0] and _is_remark(row, width):
            skipped["of text between the rows"].append(line)
        elif short:
            raise _ragged(path, short, width)
        elif len(row) >= widths[0] and _extent(row) <= width:
            yield line, (row + [""] * width)[:width]
        elif dialect.skip_bad_lines:
            skipped["with too few or too many fields"].append(line)
        elif len(row) < width:
            short = line, row  # forgiven if nothing follows it
        else:
            raise _ragged(path, record, width)
    if short:
        skipped["cut off at the end"].append(short[0])


def _is_remark(row: Sequence[str], width: int) -> bool:
    is_words = len(row) == 1 and width > 2 and not is_number(row[0]) and not row[0][0].isdigit()
    return is_words or row[0].startswith(("#", "//", "```"))


def _ragged(path: Path, record: Record, width: int) -> InputError:
    line, row = record
    return InputError(
        f"{path}, line {line} has {counted(len(row), 'field')} where {width} are expected: "
        f"{quote(' | '.join(row))}. Mend it, putting quotes round any value that holds the separator, "
        "or pass --skip-bad-lines. If the columns are split wrongly, pass --separator."
    )


def _transpose(path: Path, rows: Iterator[Record], width: int) -> tuple[list[pa.ChunkedArray], "array[int]"]:
    """Move the cells to Arrow a batch at a time: as Python strings they take eight times the room."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines = array("q")
    batch_size = max(_CELLS_AT_ONCE, _FEWEST_ROWS_AT_ONCE * width)
    while True:
        batch: list[str] = []
        for line, row in rows:
            lines.append(line)
            batch += row
            if len(batch) >= batch_size:
                break
        if not batch:
            return [pa.chunked_array(parts, pa.string()) for parts in chunks], lines
        require_size(f"The start of {path}", rows=len(lines))
        cells = pc.utf8_trim(pa.array(batch, pa.string()), PADDING)
        for index, parts in enumerate(chunks):
            parts.append(cells.take(np.arange(index, len(batch), width)))


def _ends_with_totals(cells: Sequence[pa.ChunkedArray]) -> bool:
    column = next(column for column in cells if column[-1].as_py())
    title = column[-1].as_py()
    return bool(_TOTALS.fullmatch(title)) and pc.index(column, title).as_py() == len(column) - 1


def _extent(row: Sequence[str]) -> int:
    """Count the fields up to the last that holds something."""
    return next((at + 1 for at in reversed(range(len(row))) if row[at]), 0)
