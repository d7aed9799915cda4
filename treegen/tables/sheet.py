"""A file's cells, by column, before anything has decided what they mean."""

import heapq
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model.wording import counted, quote
from treegen.tables.column_names import distinct_names
from treegen.tables.notation import NO_TEXT, PADDING, decimal_mark


@dataclass(frozen=True, eq=False)
class Origin:
    """Where each row of one file stands, for messages."""

    path: Path
    lines: NDArray[np.int64]
    unit: str = "line"
    decimal: str | None = None
    """The decimal mark, where the file's first rows show it."""


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.ChunkedArray
    """Trimmed text with "" for nothing, or numbers where the file stores them as such."""
    origins: tuple[Origin, ...]
    is_nominal: bool = False
    """Whether the file itself declares the column to be categories."""
    unit: str = ""
    """What the file states apart from the cells, as in a row of units."""

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.cells.type))

    @property
    def is_empty(self) -> bool:
        gaps = pa.array([*NO_TEXT, "null"])
        parts = (self.cells[:100], self.cells)  # the start nearly always settles it
        return all(pc.all(pc.is_in(part.cast(pa.string()).fill_null(""), gaps)).as_py() for part in parts)

    @cached_property
    def text(self) -> pa.ChunkedArray:
        return self.cells if self.is_text else self.cells.cast(pa.string()).fill_null("")

    @cached_property
    def distinct(self) -> tuple[pa.Array, NDArray[np.int32]]:
        """The different texts, in order of appearance, and each row's place among them."""
        encoded = pc.dictionary_encode(self.text).combine_chunks()
        return encoded.dictionary, encoded.indices.to_numpy()

    def place(self, row: int) -> str:
        for origin in self.origins:
            if row < len(origin.lines):
                break
            row -= len(origin.lines)
        return f"{origin.path}, {origin.unit} {origin.lines[row]}"

    def first(self, rows: NDArray[np.bool_]) -> str:
        """Begin a message about the first of these rows."""
        row = int(rows.argmax())
        return f"{self.place(row)}: column {self.name!r} has {quote(self.text[row].as_py())}"


@dataclass(frozen=True, eq=False)
class Sheet:
    columns: tuple[Column, ...]
    has_header: bool = True
    ends_mid_line: bool = False
    breaks: Sequence[int] = ()
    """The blank lines and repeated headers, each of which ends a recording."""
    times: NDArray[np.float64] | None = None
    """Each row's time in seconds, where the file gives it apart from the columns."""
    is_signal: bool = False
    """Whether the format holds nothing but channels, as WAV does."""
    notes: tuple[str, ...] = ()

    @property
    def origin(self) -> Origin:
        return self.columns[0].origins[0]

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @property
    def names(self) -> list[str]:
        return list(self.by_name)

    def __len__(self) -> int:
        return len(self.origin.lines)

    def starts(self) -> NDArray[np.bool_]:
        """Tell which rows begin a recording. Blank lines after most rows are only double spacing."""
        starts: NDArray[np.bool_] = np.diff(np.searchsorted(self.breaks, self.origin.lines), prepend=-1) != 0
        return starts if 2 * starts.sum() <= len(self) else np.arange(len(self)) == 0

    def rows(self, wanted: NDArray[np.bool_]) -> "Sheet":
        origins = (replace(self.origin, lines=self.origin.lines[wanted]),)
        columns = tuple(replace(old, cells=old.cells.filter(wanted), origins=origins) for old in self.columns)
        return replace(self, columns=columns, times=None if self.times is None else self.times[wanted])


def parts_of(sheets: Sequence[Sheet], name: str) -> list[Column]:
    return [sheet.by_name[name] for sheet in sheets]


def stack(parts: Sequence[Column]) -> Column:
    """Join one column of several files, under the first one's name."""
    if len(parts) == 1:
        return parts[0]
    alike = len({part.cells.type for part in parts}) == 1
    chunks = [chunk for part in parts for chunk in (part.cells if alike else part.text).chunks]
    origins = tuple(origin for part in parts for origin in part.origins)
    return replace(
        parts[0],
        cells=pa.chunked_array(chunks, parts[0].cells.type if alike else pa.string()),
        origins=origins,
    )


def matches(texts: Any, pattern: str) -> NDArray[np.bool_]:
    """Tell which of an Arrow array's texts match the whole pattern, in any letter case."""
    found = pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True)
    return np.asarray(found, dtype=np.bool_)


def require_size(subject: Path | str, rows: int = 0, columns: int = 0) -> None:
    require_within("rows", rows, str(subject), "Use a sample of the rows.")
    require_within("columns", columns, str(subject), "Keep fewer columns, with one row for each sample.")


def skipped_notes(path: Path, skipped: Mapping[str, Sequence[int]], unit: str = "line") -> list[str]:
    return [
        f"{path}: skipped {counted(len(found), unit)} {why} ({unit} {found[0]}{', ...' * (len(found) > 1)})."
        for why, found in skipped.items()
        if found
    ]


def notes_of(sheets: Sequence[Sheet]) -> list[str]:
    """Gather the files' notes, and say once what is said of many."""
    alike = defaultdict(list)
    for sheet in sheets:
        for note in sheet.notes:
            alike[note.removeprefix(str(sheet.origin.path))].append(note)
    return [
        first + f" Likewise in {counted(len(others), 'more file')}." * bool(others)
        for first, *others in alike.values()
    ]


def sheet_of_records(
    path: Path,
    records: Sequence[tuple[int, Mapping[str, str]]],
    skipped: Mapping[str, Sequence[int]] | None = None,
    breaks: Sequence[int] = (),
    notes: Sequence[str] = (),
    unit: str = "line",
) -> Sheet:
    """Make columns of numbered records, in the order of the fullest. What a record lacks is missing."""
    rows = [values for _, values in records]
    names = dict.fromkeys(chain(*heapq.nlargest(1, rows, key=len), *rows))
    require_size(path, len(rows), len(names))
    decimal = decimal_mark(cell for row in rows[:100] for cell in row.values())
    origin = Origin(path, np.array([line for line, _ in records]), unit, decimal)
    if not names:
        raise InputError(f"{path} has no rows of data. It needs one row for each sample.")
    columns = tuple(
        Column(title, pa.chunked_array([[row.get(name, "") for row in rows]]), (origin,))
        for title, name in zip(distinct_names([name.strip(PADDING) for name in names]), names, strict=True)
    )
    return Sheet(columns, breaks=breaks, notes=(*skipped_notes(path, skipped or {}), *notes))


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_duration(cells.type):  # as a time of day, which says that it is a clock
        cells = cells.cast(pa.duration("ns")).cast(pa.int64()).cast(pa.timestamp("ns"))
    return cells.cast(pa.string())


def sheet_of_arrays(path: Path, typed: Sequence[tuple[str, pa.ChunkedArray]], unit: str = "row") -> Sheet:
    """Keep numbers as they are stored, and turn everything else to text."""
    if not typed or not len(typed[0][1]):
        raise InputError(f"{path} has no rows of data. It needs one row for each sample.")
    origin = Origin(path, np.arange(1, len(typed[0][1]) + 1), unit, ".")
    names = distinct_names([name.strip(PADDING) for name, _ in typed])
    columns, notes = [], []
    for name, (_, stored) in zip(names, typed, strict=True):
        try:
            is_number = pa.types.is_integer(stored.type) or pa.types.is_floating(stored.type)
            cells = stored if is_number else pc.utf8_trim(_as_text(stored), PADDING).fill_null("")
        except pa.ArrowException:
            notes.append(f"{path}: skipped column {name!r}, as {stored.type} is no number or text.")
        else:
            columns.append(Column(name, cells, (origin,), is_nominal=pa.types.is_dictionary(stored.type)))
    if not columns:
        raise InputError(f"{path} has no column of numbers or text. Save it with one value in each cell.")
    return Sheet(tuple(columns), notes=tuple(notes))
