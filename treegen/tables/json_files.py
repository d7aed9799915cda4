"""JSON that holds samples: an object on each line, a list of objects, or Edge Impulse's format."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from treegen.errors import InputError
from treegen.tables.dialect import Dialect
from treegen.tables.notation import PADDING, looks_like_time
from treegen.tables.sheet import Sheet, require_size, sheet_of_arrays, sheet_of_records

_OBJECT = re.compile(r'([^{"]*)(\{\s*".*)', re.DOTALL)
_DEEPEST = 8
# Numbers stay as they are written, so that the labels 1.1 and 1.10 stay apart.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


class _Sensor(msgspec.Struct):
    name: str
    units: str = ""


class _Payload(msgspec.Struct):
    interval_ms: float
    sensors: list[_Sensor]
    values: list[list[float | None] | float]


def are_json_lines(sample: Sequence[str]) -> bool:
    return 2 * sum(bool(_OBJECT.match(line)) and "}" in line for line in sample) > len(sample)


def read_json_lines(path: Path, lines: Iterable[str], dialect: Dialect) -> Sheet:
    records, blank, broken, skipped = [], [], [], defaultdict(list)
    for number, line in enumerate(lines, start=1):
        if found := _OBJECT.match(line):
            try:
                values = dict(_flatten(_DECODER.raw_decode(found[2])[0]))
            except (ValueError, RecursionError):
                broken.append(number)
            else:
                stamp = found[1].strip(PADDING + ",;:-")  # or else it is an MQTT topic
                records.append((number, {"timestamp": stamp, **values} if looks_like_time(stamp) else values))
        elif line.strip(PADDING):
            skipped["of text between the rows"].append(number)
        else:
            blank.append(number)
    inside = [number for number in broken if not records or number < records[-1][0]]
    if inside and not (dialect.skip_bad_lines and records):
        skip = ", or pass `skip_bad_lines=True`" * (len(records) >= len(inside))
        raise InputError(f"{path}, line {inside[0]} is not valid JSON. Mend it{skip}.")
    return sheet_of_records(path, records, {**skipped, "of broken JSON": broken}, blank)


def read_json(path: Path, text: str) -> Sheet | None:
    """Read a file that is one JSON value. Return None where more follows, as in JSON lines."""
    try:
        content = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        if are_json_lines(text[:100_000].splitlines()) or "Extra data" in str(error):
            return None
        raise InputError(f"{path} is not valid JSON: {error}. Mend it, or save it again.") from None
    if isinstance(content, dict):
        if isinstance(payload := content.get("payload", content), dict) and "interval_ms" in payload:
            return _read_edge_impulse(path, payload)
        tables = [value for value in content.values() if _is_table(value)]
        # A long list inside one object is a recording, in a form of its writer's own.
        is_record = not tables and not _has_long_list(content)
        content = tables[0] if len(tables) == 1 else [content] if is_record else None
    if not _is_table(content):
        raise InputError(f"{path} is JSON, but not a table. It needs a list with one object for each sample.")
    records = [(number, dict(_flatten(record))) for number, record in enumerate(content, start=1)]
    return sheet_of_records(path, records, unit="record")


def _is_table(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _has_long_list(record: dict[str, Any]) -> bool:
    return any(
        _has_long_list(value)
        if isinstance(value, dict)
        else isinstance(value, list) and len(value) > _DEEPEST
        for value in record.values()
    )


def _flatten(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    """Name the values inside others by their paths: acc_x, or acc_1."""
    if not isinstance(value, dict | list):
        yield name, "" if value is None else str(value).strip(PADDING)
    elif depth < _DEEPEST:
        for key, part in value.items() if isinstance(value, dict) else enumerate(value, start=1):
            yield from _flatten(part, f"{name}_{key}" if name else str(key), depth + 1)


def _read_edge_impulse(path: Path, content: object) -> Sheet:
    try:
        payload = msgspec.convert(content, _Payload, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not in Edge Impulse's format: {error}. Export it again.") from None
    require_size(path, len(payload.values), len(payload.sensors))
    rows = [row if isinstance(row, list) else [row] for row in payload.values]
    if any(len(row) != len(payload.sensors) for row in rows):
        raise InputError(f"{path} has a row without one value for each sensor. Export it again.")
    samples = np.array(rows, dtype=np.float64).reshape(len(rows), len(payload.sensors))
    arrays = [(sensor.name, pa.chunked_array([samples[:, at]])) for at, sensor in enumerate(payload.sensors)]
    sheet = sheet_of_arrays(path, arrays, "sample")
    columns = tuple(
        replace(column, unit=sensor.units.removeprefix("N/A"))
        for column, sensor in zip(sheet.columns, payload.sensors, strict=True)
    )
    times = np.arange(len(sheet)) * payload.interval_ms / 1000 if payload.interval_ms > 0 else None
    return replace(sheet, columns=columns, times=times, is_signal=True)
