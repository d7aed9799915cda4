"""A file's cells, by column, before anything has decided what they mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treegen.model.wording import quote


@dataclass(frozen=True, eq=False)
class Origin:
    """Where each row of one file stands, for messages."""

    path: Path
    lines: NDArray[np.int64]
    unit: str = "line"


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    cells: pa.ChunkedArray
    """Trimmed text with "" for nothing, or numbers where the file stores them as such."""
    origins: tuple[Origin, ...]
    is_nominal: bool = False
    """Whether the file itself declares the column to be categories."""

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_string(self.cells.type))

    @cached_property
    def text(self) -> pa.ChunkedArray:
        return self.cells if self.is_text else self.cells.cast(pa.string()).fill_null("")

    @cached_property
    def distinct(self) -> tuple[pa.Array, NDArray[np.int32]]:
        """The different texts, in order of appearance, and each row's place among them."""
        encoded = pc.dictionary_encode(self.text).combine_chunks()
        return encoded.dictionary, encoded.indices.to_numpy()

    def rows(self, wanted: NDArray[np.bool_]) -> "Column":
        if wanted.all():
            return self
        parts = np.split(wanted, np.cumsum([len(origin.lines) for origin in self.origins])[:-1])
        origins = (replace(old, lines=old.lines[part]) for old, part in zip(self.origins, parts, strict=True))
        return replace(self, cells=self.cells.filter(wanted), origins=tuple(origins))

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
    origin: Origin
    columns: tuple[Column, ...]
    has_header: bool = True
    decimal: str | None = None
    """The decimal mark, where the file's first rows show it."""
    ends_mid_line: bool = False
    empty_lines: tuple[int, ...] = ()
    """The rows inside the table that have every field and no value. The columns leave them out."""
    breaks: tuple[int, ...] = ()
    """The blank lines and repeated headers, each of which ends a recording."""
    notes: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def __len__(self) -> int:
        return len(self.origin.lines)

    def starts(self) -> NDArray[np.bool_]:
        """Tell which rows begin a recording. Blank lines after most rows are only double spacing."""
        starts: NDArray[np.bool_] = np.diff(np.searchsorted(self.breaks, self.origin.lines), prepend=-1) != 0
        return starts if 2 * starts.sum() <= len(self) else np.arange(len(self)) == 0

    def with_empty_lines(self) -> "Sheet":
        if not self.empty_lines:
            return self
        lines = np.concatenate([self.origin.lines, self.empty_lines])
        order = lines.argsort()
        origin, rows = replace(self.origin, lines=lines[order]), pa.array(order, mask=order >= len(self))
        columns = (Column(old.name, old.text.take(rows).fill_null(""), (origin,)) for old in self.columns)
        return replace(self, origin=origin, columns=tuple(columns), empty_lines=())


def stack(parts: Sequence[Column]) -> Column:
    """Join one column of several files, under the first one's name."""
    if len(parts) == 1:
        return parts[0]
    alike = len({part.cells.type for part in parts}) == 1
    chunks = [chunk for part in parts for chunk in (part.cells if alike else part.text).chunks]
    origins = tuple(origin for part in parts for origin in part.origins)
    return replace(parts[0], cells=pa.chunked_array(chunks), origins=origins)


def matches(texts: Any, pattern: str) -> NDArray[np.bool_]:
    """Tell which of an Arrow array's texts match the whole pattern, in any letter case."""
    found = pc.match_substring_regex(texts, f"^(?:{pattern})$", ignore_case=True)
    return np.asarray(found, dtype=np.bool_)
