"""Reading files for a model that exists: its columns, as its training read them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from treegen.errors import InputError
from treegen.model import INTEGER_TYPES, Feature, Label, Model
from treegen.model.dtypes import numeric_type
from treegen.model.wording import counted
from treegen.tables.clocks import read_clock, row_times
from treegen.tables.column_names import Reference, locate
from treegen.tables.dialect import Dialect
from treegen.tables.file_classes import FILE_NAME, FOLDER_NAME, folder_groups, known_classes
from treegen.tables.formats import Data, is_frame, read_sheets
from treegen.tables.groups import number_recordings
from treegen.tables.label_column import file_labels
from treegen.tables.matching import expectations, find_columns
from treegen.tables.nominal import as_names, match_categories, numeric_categories
from treegen.tables.notation import gist
from treegen.tables.numbers import as_integers, is_whole, parse_numbers, with_points
from treegen.tables.sheet import Column, Sheet, matches, notes_of, stack
from treegen.tables.table import Reading, Table

_LOST_LABELS = (
    ". The model knows this column's categories only by number. If it was fitted on text and saved without "
    "the labels, as by XGBoost before 3.1, restore them in Python with "
    'treegen.convert(model, data=training_frame).save("labelled.json")'
)


def read_for(
    model: Model, data: Data, *, label: Reference | None = None, dialect: Dialect | None = None
) -> Table:
    """Read the model's features, with one row for each row of data, and the label if the files have it.

    A row with no label stays, with NaN. `label` names the label column where the model does not know it.
    """
    reading = Reading.from_strings(model.reading)
    given = dialect or Dialect()
    dialect = replace(
        given,
        encoding=given.encoding or reading.encoding,
        separator=given.separator or reading.separator,
        missing=(*given.missing, *reading.missing),
    )
    sheets = read_sheets(data, dialect, expectations(model, reading))
    # Where a file holds nothing but the features, a row of bare separators is a sample with none known.
    sheets = [
        sheet.with_empty_lines() if len(sheet.columns) == len(model.features) else sheet for sheet in sheets
    ]
    notes = notes_of(sheets)
    notes += [
        f"{sheet.origin.path}: skipped {counted(len(sheet.empty_lines), 'empty row')} inside the table."
        for sheet in sheets
        if sheet.empty_lines
    ]
    paths = [sheet.origin.path for sheet in sheets]
    is_by_file = label in (FILE_NAME, FOLDER_NAME) and not locate([str(label)], sheets[0].names)
    label = None if is_by_file else str(label) if is_frame(data) and label is not None else label
    found = [find_columns(model, reading, sheet, label, notes) for sheet in sheets]

    def column(index: int, is_text: bool) -> Column:
        parts = [columns[index] for columns in found]
        if is_text and not reading.columns:  # a model from Python knows its categories as they are written
            return stack(parts)
        return stack(
            [
                with_points(part, sheet.decimal, dialect.decimal, reading.decimal)
                for part, sheet in zip(parts, sheets, strict=True)
            ]
        )

    features = {}
    for index, feature in enumerate(model.features):
        source = column(index, feature.is_category and not feature.has_numeric_categories)
        if feature.name in reading.clocks and not parse_numbers(source, dialect.missing).is_numeric:
            features[feature.name] = read_clock(source, reading.clocks[feature.name][1], dialect.missing)
        elif feature.is_category:
            values = features[feature.name] = _categories(source, feature.categories, dialect, notes)
            _report_unseen(source, values, feature, None if given.encoding else reading.encoding, notes)
        else:
            features[feature.name] = _numbers(
                source, feature.type, dialect, notes, unit=reading.units.get(feature.name, "")
            )

    labels = None
    if all(len(columns) > len(features) for columns in found):
        labels = _labels(column(-1, any(isinstance(label, str) for label in model.classes)), model, dialect)
    elif (reading.label_is_file_name or is_by_file) and (classes := known_classes(paths, model.classes)):
        labels = file_labels(sheets, classes, model.target)
    table = Table(pd.DataFrame(features, copy=False), labels, notes=tuple(notes), reading=dict(model.reading))
    return _with_structure(table, sheets, model, reading, dialect)


def _with_structure(
    table: Table, sheets: Sequence[Sheet], model: Model, reading: Reading, dialect: Dialect
) -> Table:
    """Add the groups, recordings and times, from the columns that gave them in training."""
    wanted = filter(None, (reading.group, *reading.recording, *reading.timestamps))
    columns = {name: column for name in wanted if (column := _as_in_training(name, sheets, reading))}
    groups, folders = None, folder_groups([sheet.origin.path for sheet in sheets])
    if reading.group in columns:
        groups = as_names(columns[reading.group], dialect.missing)
    elif folders and not set(folders) <= set(model.classes):
        groups = file_labels(sheets, folders, "folder")
    takes = [as_names(columns[name], dialect.missing) for name in reading.recording if name in columns]
    times = row_times(sheets, [columns[name] for name in reading.timestamps if name in columns])
    return replace(table, groups=groups, recordings=number_recordings(sheets, takes), times=times)


def _as_in_training(name: str, sheets: Sequence[Sheet], reading: Reading) -> Column | None:
    """Find a column that the training files had beside the features, if every file has it."""
    parts = []
    for sheet in sheets:
        is_as_trained = not sheet.has_header and len(sheet.columns) == len(reading.columns)
        if not (found := locate([name], reading.columns if is_as_trained else sheet.names)):
            return None
        parts.append(
            with_points(
                replace(sheet.columns[found[name]], name=name), sheet.decimal, None, reading.decimal or "."
            )
        )
    return stack(parts)


def read_like(table: Table, data: Data, *, dialect: Dialect | None = None) -> Table:
    """Read test files as `table` was read, before any model exists. Rows with no label are left out."""
    features = (
        Feature(str(name), "category", _categories_of(column))
        if column.dtype == "category"
        else Feature(str(name), numeric_type(column.dtype))
        for name, column in table.features.items()
    )
    outline = Model(tuple(features), trees=(), base=(), reading=table.reading)
    if table.label is None:
        return read_for(outline, data, dialect=dialect)
    classes = _categories_of(table.label) if table.label.dtype == "category" else ()
    test = read_for(replace(outline, classes=classes, target=str(table.label.name)), data, dialect=dialect)
    if test.label is None or test.label.isna().all():
        raise InputError(
            f"The test data has no {table.label.name!r} to check answers against. Add that column."
        )
    known = test.label.notna()
    if known.all():
        return test
    note = f"Left out {counted(int((~known).sum()), 'test row')} with no {table.label.name!r}."
    labels = test.label[known].reset_index(drop=True)
    if table.label.dtype == np.int64 and is_whole(labels.to_numpy()):
        labels = labels.astype(np.int64)
    return replace(test.rows(known.to_numpy()), label=labels, notes=(*test.notes, note))


def _categories_of(column: "pd.Series[Any]") -> tuple[Label, ...]:
    return tuple(column.cat.categories.tolist())


def _numbers(
    column: Column, dtype: str, dialect: Dialect, notes: list[str], mend: str = "", unit: str = ""
) -> Any:
    numbers = parse_numbers(column, dialect.missing)
    if unit and numbers.unit and _bare(unit) != _bare(numbers.unit):
        raise InputError(
            f"{column.first(~np.isnan(numbers.values))}, and the model learnt from {unit}. Convert it."
        )
    if numbers.words.any():  # a model from Python takes a column of booleans as 0 and 1
        texts, places = column.distinct
        truths = matches(texts, "true|false")[places]
        values = np.where(truths, matches(texts, "true")[places], numbers.values)
        numbers = replace(numbers, values=values, words=numbers.words & ~truths)
    values = numbers.checked(notes, mend)
    if dtype in INTEGER_TYPES:
        as_integers(column, values, dtype)
    return values.astype(np.float32) if column.cells.type == pa.float32() else values


def _bare(unit: str) -> str:
    """Spell °C, *C and degC alike."""
    return re.sub(r"deg(rees)?|[\s°º*^]", "", gist(unit))


def _categories(column: Column, known: Sequence[Label | None], dialect: Dialect, notes: list[str]) -> Any:
    if any(isinstance(label, str | bool) for label in known):
        return match_categories(column, known, dialect.missing)
    return numeric_categories(_numbers(column, "float32", dialect, notes, _LOST_LABELS))


def _report_unseen(
    column: Column, values: Any, feature: Feature, recalled_encoding: str | None, notes: list[str]
) -> None:
    known = set(feature.categories)
    unseen = [label for label in values.categories if label not in known]
    if not unseen or feature.rounding != "none":
        return
    if recalled_encoding and (foreign := [label for label in unseen if not str(label).isascii()]):
        raise InputError(
            f"{column.first(values.isin(foreign))}, which the model does not know. The file was read as "
            f"{recalled_encoding}, like the training file. "
            "Pass `encoding` to confirm that, or to name another."
        )
    rows = values.isin(unseen)
    notes.append(
        f"{column.first(rows)}, a category that the model does not know ({counted(rows.sum(), 'row')})."
    )


def _labels(column: Column, model: Model, dialect: Dialect) -> "pd.Series[Any]":
    """Never refuse a label: predicting does not need it."""
    if any(isinstance(label, str | bool) for label in model.classes):
        return pd.Series(match_categories(column, model.classes, dialect.missing), name=column.name)
    values = parse_numbers(column, dialect.missing).values
    return pd.Series(values.astype(np.int64) if is_whole(values) else values, name=column.name)
