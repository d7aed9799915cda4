"""Opening a file with the library that knows its format."""

import gzip
import io
import json
import os
import re
import struct
import warnings
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from treegen.errors import InputError
from treegen.limits import LIMITS
from treegen.model.wording import listed
from treegen.tables.column_names import locate
from treegen.tables.dialect import Dialect, Expected
from treegen.tables.grid import Grid, to_sheet
from treegen.tables.json_files import read_json
from treegen.tables.long_tables import widened
from treegen.tables.notation import EITHER_NUMBER, PADDING
from treegen.tables.sheet import Sheet, require_size, sheet_of_arrays
from treegen.tables.signatures import FORMATS, refuse_binary, refuse_other_kinds
from treegen.tables.text_logs import read_text


class Frame(Protocol):
    """A data frame of pandas, Polars or Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Data: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | pd.DataFrame | Frame

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DATA_FILE = re.compile(
    r"(?![.~]|readme|licen[cs]e|changelog).*\.(csv|tsv|txt|log|dat|data|(nd)?jsonl?|wav|xls[xmb]?|ods|parquet|arff)(\.gz)?",
    re.IGNORECASE,
)
_START_SIZE = 4096
_reads_both_ways = re.compile(EITHER_NUMBER).fullmatch


def is_frame(data: Data) -> bool:
    return hasattr(data, "columns")


def read_sheets(data: Data, dialect: Dialect, expected: Expected) -> list[Sheet]:
    if is_frame(data):
        return [widened(_read_frame(data), expected)]
    paths: Any = [data] if isinstance(data, str | os.PathLike) else data
    files = [file for path in map(Path, paths) for file in (_files_in(path) if path.is_dir() else [path])]
    if not files:
        raise InputError("No data file was given. Name at least one.")
    if not expected.width and (twice := Counter(map(Path.resolve, files)).most_common(1)[0])[1] > 1:
        raise InputError(f"{twice[0]} is given twice. Name each file once.")
    return [widened(_read_sheet(path, dialect, expected), expected) for path in files]


def _files_in(folder: Path) -> list[Path]:
    """List the data files at any depth, with take 2 before take 10."""
    files = [
        path
        for path in folder.rglob("*")
        if _DATA_FILE.fullmatch(path.name)
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        and not path.is_dir()
    ]
    if not files:
        raise InputError(f"{folder} is a folder with no data files. {FORMATS}")
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def _read_sheet(path: Path, dialect: Dialect, expected: Expected) -> Sheet:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            start = file.peek(_START_SIZE)[:_START_SIZE]
            refuse_other_kinds(path, start)
            if start.startswith(b"PAR1"):
                return _read_parquet(path, file)
            if start.startswith(_WORKBOOK_MAGIC):
                return _read_workbook(path, file, dialect, expected)
            if start[8:12] == b"WAVE":
                return _read_wav(path, file)
            # Counting lines is far quicker than reading them. Gzip packs up to a thousand bytes into one.
            if path.stat().st_size * (1032 if isinstance(file, gzip.GzipFile) else 1) > LIMITS["rows"]:
                blocks = iter(lambda: file.read(2**20), b"")
                require_size(path, rows=sum(block.count(b"\n") or block.count(b"\r") for block in blocks) - 1)
                file.seek(0)
            return _read_text(path, file, start, dialect, expected)
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the name and the folder.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', None) or error}.") from error


def _read_text(path: Path, file: Any, start: bytes, dialect: Dialect, expected: Expected) -> Sheet:
    encoding = dialect.encoding or json.detect_encoding(start)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with io.TextIOWrapper(file, encoding) as text:
        try:
            if suffix == ".arff" or re.search(rb"(?im)^@relation\s", start):
                return _read_arff(path, text.read().removeprefix("\ufeff"))
            if suffix == ".json":
                content = text.read().removeprefix("\ufeff")
                return read_json(path, content) or read_text(path, io.StringIO(content), dialect, expected)
            return read_text(path, text, dialect, expected)
        except UnicodeError:
            refuse_binary(path, start)
            where = str(path)
            if file.seekable():
                file.seek(0)
                sound = file.read().decode(encoding, "replace").partition("\ufffd")[0]
                where += f", line {len((sound + '.').splitlines())}"
            raise InputError(
                f"{where} is not {encoding.upper()} text. Save the file as UTF-8, or name its encoding, "
                'as in `encoding="cp1252"` (Western Windows), gbk (Chinese) or cp932 (Japanese).'
            ) from None


def _read_wav(path: Path, file: Any) -> Sheet:
    from scipy.io import wavfile

    try:
        with warnings.catch_warnings(action="ignore"):  # of tags, and the like
            rate, samples = wavfile.read(io.BytesIO(file.read()))
    except (ValueError, struct.error, ZeroDivisionError, UnboundLocalError) as error:
        raise InputError(f"{path} cannot be opened as WAV: {error}. Save it as 16-bit PCM.") from error
    require_size(path, len(samples))
    channels = np.atleast_2d(samples.T).astype(samples.dtype.newbyteorder("="))
    names = ["audio"] if len(channels) == 1 else [f"audio_{at + 1}" for at in range(len(channels))]
    arrays = [(name, pa.chunked_array([channel])) for name, channel in zip(names, channels, strict=True)]
    sheet = sheet_of_arrays(path, arrays, "sample")
    return replace(sheet, times=np.arange(len(sheet)) / rate if rate else None, is_signal=True)


def _read_workbook(path: Path, file: Any, dialect: Dialect, expected: Expected) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(file)
        shown = [tab.name for tab in book.sheets_metadata if tab.visible == SheetVisibleEnum.Visible]
        if dialect.sheet is not None:
            shown = [_sheet_name(path, str(dialect.sheet), book.sheet_names)]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
        filled = [sheet for sheet in sheets if sheet.height]
    except CalamineError as error:
        raise InputError(f"{path} cannot be opened as a workbook: {error}. {FORMATS}") from error
    if not filled:
        raise InputError(f"{path} is empty. It needs one row for each sample.")
    # Sheets of notes and summaries are small beside the data.
    largest = max(sheet.height * sheet.width for sheet in filled)
    chosen, *rivals = [sheet for sheet in filled if 4 * sheet.height * sheet.width > largest]
    if rivals:
        names = listed([sheet.name for sheet in (chosen, *rivals)])
        raise InputError(f"{path} has tables on the sheets {names}. Choose one with `sheet`.")
    require_size(path, chosen.height, chosen.width)
    columns = [list(map(_cell_text, cells)) for cells in zip(*chosen.to_python(), strict=True)]
    lines = np.arange(len(columns[0])) + (chosen.start or (0, 0))[0] + 1
    grid = Grid([pa.chunked_array([cells]) for cells in columns], lines)
    sheet = to_sheet(path, grid, dialect, expected, unit="row")
    notes = [f"{path}: read the sheet {chosen.name!r}. `sheet` chooses another."] * (len(filled) > 1)
    return replace(sheet, notes=(*notes, *sheet.notes))


def _sheet_name(path: Path, wanted: str, names: Sequence[str]) -> str:
    if found := locate([wanted], names):
        return names[found[wanted]]
    if wanted in map(str, range(1, len(names) + 1)):
        return names[int(wanted) - 1]
    raise InputError(f"{path} has no sheet {wanted!r}. Give `sheet` one of {listed(names)}.")


def _cell_text(value: object) -> str:
    if not isinstance(value, float):
        return str(value).strip(PADDING)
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
    names = [re.sub(r"^__index_level_\d+__$", "", name) for name in table.column_names]
    order = sorted(range(len(names)), key=lambda at: table.column_names[at] not in index)
    return sheet_of_arrays(path, [(names[at], table.column(at)) for at in order])


def _read_frame(frame: Any) -> Sheet:
    path = Path("The data frame")
    require_size(path, *frame.shape)
    if not isinstance(frame, pd.DataFrame):
        table = frame.to_arrow() if hasattr(frame, "to_arrow") else pa.table(frame)
        return sheet_of_arrays(path, list(zip(table.column_names, table.columns, strict=True)))
    if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        frame = frame.reset_index(names=frame.index.name or "timestamp", allow_duplicates=True)
    return sheet_of_arrays(path, [(str(name), _arrow_column(column)) for name, column in frame.items()])


def _arrow_column(column: "pd.Series[Any]") -> pa.ChunkedArray:
    """Spell booleans, and columns of mixed types, as `to_csv` would."""
    with suppress(pa.ArrowException):
        if not pa.types.is_boolean((cells := pa.chunked_array(pa.array(column))).type):
            return cells
    return pa.chunked_array(pa.array(column.astype("string")))


def _read_arff(path: Path, text: str) -> Sheet:
    import arff

    if not re.search(r"(?im)^\s*@attribute", text):
        raise InputError(
            f"{path} has no ARFF header (@relation, @attribute and @data). Add one, or rename it to .csv."
        )
    # The library knows no date type, whose text is all that is needed, and it cuts an integer's 1.7 to 1.
    attribute = r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
    text = re.sub(attribute + r"integer\b.*", r"\1real", re.sub(attribute + r"date\b.*", r"\1string", text))
    try:
        content = arff.loads(text)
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
    return sheet_of_arrays(path, columns)
