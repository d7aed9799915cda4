"""Opening a file with the library that knows its format."""

import gzip
import io
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from treegen.errors import InputError
from treegen.limits import LIMITS
from treegen.model.wording import listed
from treegen.tables.delimited import read_delimited
from treegen.tables.dialect import Dialect
from treegen.tables.grid import require_size, to_sheet
from treegen.tables.header import Expected
from treegen.tables.names import distinct_names, locate
from treegen.tables.sheet import Column, Origin, Sheet
from treegen.tables.spelling import EITHER_NUMBER, PADDING


class Frame(Protocol):
    """A data frame of pandas, Polars or Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | pd.DataFrame | Frame

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_FORMATS = "treegen reads CSV and other delimited text, Excel and OpenDocument workbooks, Parquet and ARFF."
_reads_both_ways = re.compile(EITHER_NUMBER).fullmatch


def is_frame(data: Data) -> bool:
    return hasattr(data, "columns")


def read_sheets(data: Data, dialect: Dialect, expected: Expected) -> list[Sheet]:
    if is_frame(data):
        return [_read_frame(data)]
    paths: Any = data
    files = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    if not files:
        raise InputError("No data file was given. Name at least one.")
    return [_read_sheet(path, dialect, expected) for path in files]


def _read_sheet(path: Path, dialect: Dialect, expected: Expected) -> Sheet:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the files in it, as in {path / '*.csv'}.")
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            start = file.peek(4)[:4]
            if start == b"PAR1":
                return _read_parquet(path, file)
            if start in _WORKBOOK_MAGIC:
                return _read_workbook(path, file, dialect, expected)
            if path.suffix.lower() in (".json", ".jsonl", ".xml", ".html", ".pdf", ".npy", ".pkl"):
                raise InputError(f"{path} is not a table. {_FORMATS}")
            # Counting lines is far quicker than reading them. Gzip packs up to a thousand bytes into one.
            if path.stat().st_size * (1032 if isinstance(file, gzip.GzipFile) else 1) > LIMITS["rows"]:
                blocks = iter(lambda: file.read(2**20), b"")
                require_size(path, rows=sum(block.count(b"\n") or block.count(b"\r") for block in blocks) - 1)
                file.seek(0)
            with io.TextIOWrapper(file, dialect.encoding or json.detect_encoding(start), newline="") as text:
                if ".arff" in map(str.lower, path.suffixes):
                    return _read_arff(path, _lines(path, text))
                return read_delimited(path, _lines(path, text), dialect, expected)
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the name and the folder.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _lines(path: Path, text: io.TextIOWrapper) -> Iterator[str]:
    count = 0
    try:
        for count, line in enumerate(text, start=1):
            yield line.removeprefix("\ufeff") if count == 1 else line
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            count += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{path}, line {count + 1} is not {text.encoding.upper()} text. Save the file as UTF-8, or name "
            "its encoding, as in --encoding cp1252 (Western Windows), gbk (Chinese) or cp932 (Japanese)."
        ) from None


def _read_workbook(path: Path, file: Any, dialect: Dialect, expected: Expected) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(file)
        if dialect.sheet is None:
            shown = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
        else:
            shown = [_sheet_name(path, str(dialect.sheet), book.sheet_names)]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
        filled = [sheet for sheet in sheets if sheet.height]
    except CalamineError as error:
        raise InputError(f"{path} cannot be opened as a workbook: {error}. {_FORMATS}") from error
    if not filled:
        raise InputError(f"{path} is empty. It needs one row for each sample.")
    # Sheets of notes and summaries are small beside the data.
    largest = max(sheet.height * sheet.width for sheet in filled)
    chosen, *rivals = [sheet for sheet in filled if 4 * sheet.height * sheet.width > largest]
    if rivals:
        names = listed([sheet.name for sheet in (chosen, *rivals)])
        raise InputError(f"{path} has tables on the sheets {names}. Choose one with --sheet.")
    require_size(path, chosen.height, chosen.width)
    margin = chosen.start[1] if chosen.start else 0
    rows = ([_cell_text(value) for value in row[margin:]] for row in chosen.to_python(skip_empty_area=False))
    sheet = to_sheet(path, enumerate(rows, start=1), dialect, expected, unit="row")
    notes = [f"{path}: read the sheet {chosen.name!r}. --sheet chooses another."] * (len(filled) > 1)
    return replace(sheet, notes=(*notes, *sheet.notes))


def _sheet_name(path: Path, wanted: str, names: Sequence[str]) -> str:
    if found := locate([wanted], names):
        return names[found[wanted]]
    if wanted in map(str, range(1, len(names) + 1)):
        return names[int(wanted) - 1]
    raise InputError(f"{path} has no sheet {wanted!r}. Give --sheet one of {listed(names)}.")


def _cell_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    text = repr(value).removesuffix(".0")
    return text + "0" if _reads_both_ways(text) else text  # 1.234 could pass for a thousand; 1.2340 cannot


def _read_parquet(path: Path, file: Any) -> Sheet:
    from pyarrow.parquet import ParquetFile

    try:
        parquet = ParquetFile(file)
        require_size(path, parquet.metadata.num_rows, len(parquet.schema_arrow))
        table = parquet.read()
    except pa.ArrowException as error:
        raise InputError(f"{path} cannot be opened as Parquet: {error}. Save it again.") from error
    # pandas stores its index last, where the label is looked for.
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    columns = sorted(
        zip(table.column_names, table.columns, strict=True), key=lambda pair: pair[0] not in index
    )
    return _typed_sheet(
        path, [(re.sub(r"^__index_level_\d+__$", "", name), cells) for name, cells in columns]
    )


def _read_frame(frame: Any) -> Sheet:
    path = Path("The data frame")
    require_size(path, *frame.shape)
    if not isinstance(frame, pd.DataFrame):
        table = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
        return _typed_sheet(path, list(zip(table.column_names, table.columns, strict=True)))
    if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        frame = frame.reset_index(names=frame.index.name or "timestamp", allow_duplicates=True)
    return _typed_sheet(path, [(str(name), _arrow_column(column)) for name, column in frame.items()])


def _arrow_column(column: "pd.Series[Any]") -> pa.ChunkedArray:
    """Spell booleans, and columns of mixed types, as `to_csv` would."""
    with suppress(pa.ArrowException):
        if not pa.types.is_boolean((cells := pa.chunked_array(pa.array(column))).type):
            return cells
    return pa.chunked_array(pa.array(column.astype("string")))


def _read_arff(path: Path, lines: Iterator[str]) -> Sheet:
    import arff

    # The library knows no date type, and the dates' text is all that is needed.
    date = re.compile(r"""^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)date\b.*""", re.IGNORECASE)
    try:
        content = arff.load(date.sub(r"\1string", line) for line in lines)
    except InputError:
        raise
    except (arff.ArffException, ValueError) as error:
        # The library's own message is a format string that holds the user's line.
        where = f", line {line}" if (line := getattr(error, "line", -1)) > 0 else ""
        fault = re.sub(r"(?<=.)(?=[A-Z])", " ", type(error).__name__).lower()
        raise InputError(f"{path}{where} is not valid ARFF ({fault}). Mend it, or save it as CSV.") from error
    require_size(path, len(content["data"]), len(content["attributes"]))
    columns = []
    for index, (name, kind) in enumerate(content["attributes"]):
        cells = pa.chunked_array([pa.array([row[index] for row in content["data"]])])
        columns.append((name, cells.dictionary_encode() if isinstance(kind, list) else cells))
    return _typed_sheet(path, columns)


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_duration(cells.type):  # as a time of day, which says that it is a clock
        cells = cells.cast(pa.duration("ns")).cast(pa.int64()).cast(pa.timestamp("ns"))
    return cells.cast(pa.string())


def _typed_sheet(path: Path, typed: Sequence[tuple[str, pa.ChunkedArray]]) -> Sheet:
    """Keep numbers as they are stored, and turn everything else to text."""
    if not typed or not len(typed[0][1]):
        raise InputError(f"{path} has no rows of data. It needs one row for each sample.")
    origin = Origin(path, np.arange(1, len(typed[0][1]) + 1), "row")
    names = distinct_names([name.strip(PADDING) for name, _ in typed])
    columns, notes = [], []
    for name, (_, stored) in zip(names, typed, strict=True):
        try:
            is_number = pa.types.is_integer(stored.type) or pa.types.is_floating(stored.type)
            cells = stored if is_number else pc.utf8_trim(_as_text(stored), PADDING).fill_null("")
        except pa.ArrowException:
            notes.append(
                f"{path}: skipped column {name!r}, whose {stored.type} is neither a number nor text."
            )
        else:
            columns.append(Column(name, cells, (origin,), is_nominal=pa.types.is_dictionary(stored.type)))
    if not columns:
        raise InputError(f"{path} has no column of numbers or text. Save it with one value in each cell.")
    return Sheet(origin, tuple(columns), decimal=".", notes=tuple(notes))
