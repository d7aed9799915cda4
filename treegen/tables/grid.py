"""From the rows of a text file or a worksheet to columns, leaving out the lines that are not data."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.model.wording import counted, quote
from treegen.tables.alignment import Shape, extent, find_shape
from treegen.tables.column_names import distinct_names, numbered
from treegen.tables.dialect import Dialect
from treegen.tables.header import Expected, Record
from treegen.tables.notation import PADDING, decimal_mark, starts_as_number
from treegen.tables.sheet import Column, Origin, Sheet, require_size, skipped_notes

HEAD_ROWS = 300
_HEAD_CELLS = 100_000
_TOTALS = re.compile(r"((grand )?totals?|sum|summe|合计|总计|合計):?", re.IGNORECASE)
_BLANK, _EMPTY = "blank", "empty"
_RULE, _HEADER = "ruled between the rows", "repeating the header"
_TEXT, _RAGGED = "of text between the rows", "with too few or too many fields"


class Block(NamedTuple):
    """Some rows of a file, each a list of texts, and the numbers of their lines."""

    rows: pa.ListArray
    lines: NDArray[np.int64]


def block_of(records: Sequence[Record]) -> Block:
    rows = pa.array([row for _, row in records], pa.list_(pa.string()))
    return Block(rows, np.array([line for line, _ in records], dtype=np.int64))


def to_sheet(
    path: Path, blocks: Iterator[Block], dialect: Dialect, expected: Expected, unit: str = "line"
) -> Sheet:
    first = next(blocks, block_of([]))
    head = _head(path, first)
    shape = find_shape(path, head, dialect, expected)
    skipped = defaultdict(list, shape.skipped)
    chunks: list[list[pa.Array]] = [[] for _ in shape.names]
    kept, ragged = [], list[Record]()
    for block in chain([first], blocks):
        kept.append(_take_rows(block, shape, chunks, skipped, ragged))
        require_size(f"The start of {path}", rows=sum(map(len, kept)))
    cells, lines = [pa.chunked_array(parts, pa.string()) for parts in chunks], np.concatenate(kept)

    if ragged and len(lines) and ragged[-1][0] > lines[-1] and len(ragged[-1][1]) < len(cells):
        skipped["cut off at the end"].append(ragged.pop()[0])
    if ragged and not (dialect.skip_bad_lines and len(lines)):
        raise _ragged(path, ragged, len(cells), len(lines))
    if not len(lines):
        raise InputError(f"{path} has no rows of data. It needs one row for each sample.")
    skipped[_RAGGED] += [line for line, _ in ragged]
    if len(lines) > 2 and _ends_with_totals(cells):
        skipped["of totals"].append(lines[-1])
        cells, lines = [column[:-1] for column in cells], lines[:-1]

    blank, empty = skipped.pop(_BLANK, []), skipped.pop(_EMPTY, [])
    notes = [*skipped_notes(path, skipped, unit), *shape.notes]
    # The margins of a worksheet, and a separator that ends every line, are not columns.
    used = [at for at, name in enumerate(shape.names) if name or pc.any(pc.not_equal(cells[at], "")).as_py()]
    if not (has_header := any(shape.names)):
        used = list(range(len(cells) if len(cells) == expected.width else max(used) + 1))
        advice = " If it has one, pass `header=True`." * (dialect.header is None and not shape.header)
        notes.append(f"{path} has no header, so columns go by number.{advice}")
    titles = distinct_names([shape.names[at] for at in used]) if has_header else numbered(len(used))
    origin = Origin(path, lines, unit)
    return Sheet(
        origin,
        tuple(
            Column(title, cells[at], (origin,), unit=shape.units.get(at, ""))
            for title, at in zip(titles, used, strict=True)
        ),
        has_header=has_header,
        decimal=decimal_mark(cell for line, row in head if line > shape.top for cell in row),
        empty_lines=tuple(line for line in empty if line < lines[-1]),
        breaks=tuple(sorted([*blank, *empty, *skipped[_HEADER], *skipped[_RULE]])),
        notes=tuple(notes),
    )


def _head(path: Path, block: Block) -> list[Record]:
    """Take the first rows that hold anything."""
    head, cells = [], 0
    for at, line in enumerate(block.lines):
        require_size(path, columns=len(block.rows[at].values or ()))
        if any(row := _row(block, at)):
            head.append((int(line), row))
            cells += len(row)
        if len(head) == HEAD_ROWS or (cells > _HEAD_CELLS and len(head) > 10):
            break
    if not head:
        raise InputError(f"{path} is empty. It needs one row for each sample.")
    return head


def _row(block: Block, at: int) -> list[str]:
    return [cell.strip(PADDING) for cell in block.rows[at].as_py() or ()]


def _take_rows(
    block: Block,
    shape: Shape,
    chunks: list[list[pa.Array]],
    skipped: dict[str, list[int]],
    ragged: list[Record],
) -> NDArray[np.int64]:
    """Add a block's rows of data to `chunks`, and return their lines. Only odd rows are seen by Python."""
    width, offsets = len(shape.names), block.rows.offsets.to_numpy()
    starts, ends = offsets[:-1], offsets[1:]
    cells = pa.concat_arrays([pc.utf8_trim(block.rows.values, PADDING), pa.array([""])])
    filled = np.concatenate([[0], np.cumsum(np.asarray(pc.not_equal(cells, "")))])

    def column(index: int, rows: NDArray[np.bool_] | slice) -> pa.Array:
        places = starts[rows] + index
        return cells.take(np.where(places < ends[rows], places, len(cells) - 1))

    has_values, is_below = filled[ends] > filled[starts], block.lines > shape.top
    overflows = filled[ends] > filled[np.minimum(starts + width, ends)]
    fits = (ends - starts >= shape.fewest) & ~overflows
    is_data = is_below & has_values & fits
    for why, rows in ((_BLANK, ~fits), (_EMPTY, fits)):
        skipped[why] += block.lines[is_below & ~has_values & rows].tolist()
    odd = ~fits
    if title := next(filter(None, shape.header), None):
        odd |= np.asarray(pc.equal(column(shape.header.index(title), slice(None)), title))
    for at in np.flatnonzero(odd & is_below & has_values).tolist():
        row, line = _row(block, at), int(block.lines[at])
        if row[: extent(row)] == shape.header[: extent(shape.header)]:
            skipped[_HEADER].append(line)
            is_data[at] = False
        elif not fits[at] and (remark := _remark(row, shape)):
            skipped[remark].append(line)
        elif not fits[at]:
            ragged.append((line, row))
    for index, parts in enumerate(chunks):
        parts.append(column(index, is_data))
    return np.compress(is_data, block.lines)


def _remark(row: Sequence[str], shape: Shape) -> str | None:
    """Tell what a line of the wrong width is, unless it could be a damaged row."""
    if re.fullmatch(r"[-=*_~#]{3,}", "".join(row)):
        return _RULE
    is_unlike_data = shape.is_mostly_numbers or (len(row) == 1 and len(shape.names) > 2)
    is_words = is_unlike_data and not any(map(starts_as_number, row))
    return _TEXT if is_words or row[0].startswith(("#", "//", "```")) else None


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
