"""Reading files for a model that exists: its columns, as its training read them."""

import re
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from treegen.errors import InputError
from treegen.model import INTEGER_TYPES, Feature, Label, Model
from treegen.model.dtypes import numeric_type
from treegen.model.wording import counted, listed
from treegen.tables.clocks import read_clock
from treegen.tables.column_names import Reference, locate, loosely, numbered, resolve, suggestion
from treegen.tables.column_types import match_categories, numeric_categories
from treegen.tables.dialect import Dialect, Expected
from treegen.tables.file_classes import known_classes
from treegen.tables.formats import Data, is_frame, read_sheets
from treegen.tables.label_column import file_labels, means_files
from treegen.tables.leakage import leak
from treegen.tables.notation import gist, is_gap, is_number
from treegen.tables.numbers import as_integers, is_whole, parse_numbers, stack_numbers
from treegen.tables.sheet import Column, Sheet, matches, notes_of, stack
from treegen.tables.structure import with_structure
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
    sheets = read_sheets(data, dialect, _expectations(model, reading))
    notes = notes_of(sheets)
    paths = [sheet.origin.path for sheet in sheets]
    is_by_file = means_files(label, sheets[0])
    label = None if is_by_file else str(label) if is_frame(data) and label is not None else label
    found = [_find_columns(model, reading, sheet, label, notes) for sheet in sheets]

    def column(index: int, is_text: bool) -> Column:
        parts = [columns[index] for columns in found]
        # A model from Python knows its categories as they are written.
        is_as_written = is_text and not reading.columns
        return stack(parts) if is_as_written else stack_numbers(parts, dialect.decimal, reading.decimal)

    features = {}
    for index, feature in enumerate(model.features):
        source = column(index, feature.is_category and not feature.has_numeric_categories)
        if feature.name in reading.clocks and not parse_numbers(source, dialect.missing).is_numeric:
            features[feature.name] = read_clock(source, reading.clocks[feature.name][1], dialect.missing)
        elif feature.is_category:
            values = features[feature.name] = _categories(source, feature.categories, dialect, notes)
            _report_unseen(source, values, feature, None if given.encoding else reading.encoding, notes)
        else:
            unit = reading.units.get(feature.name, "")
            features[feature.name] = _numbers(source, feature.type, dialect, notes, unit=unit)

    labels = None
    if all(len(columns) > len(features) for columns in found):
        labels = _labels(column(-1, any(isinstance(label, str) for label in model.classes)), model, dialect)
    elif (reading.label_is_file_name or is_by_file) and (classes := known_classes(paths, model.classes)):
        labels = file_labels(sheets, classes, model.target)
    table = Table(pd.DataFrame(features, copy=False), labels, notes=tuple(notes), reading=dict(model.reading))
    return with_structure(
        table, sheets, msgspec.structs.replace(reading, missing=dialect.missing), model.classes
    )


def read_like(table: Table, data: Data, *, dialect: Dialect | None = None) -> Table:
    """Read test files as `table` was read, before any model exists. Rows with no label are left out."""
    features = (
        Feature(str(name), "category", tuple(column.cat.categories.tolist()))
        if column.dtype == "category"
        else Feature(str(name), numeric_type(column.dtype))
        for name, column in table.features.items()
    )
    outline = Model(tuple(features), trees=(), base=(), reading=table.reading)
    if table.label is None:
        return read_for(outline, data, dialect=dialect)
    classes = tuple(table.label.cat.categories.tolist()) if table.label.dtype == "category" else ()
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


def _expectations(model: Model, reading: Reading) -> Expected:
    labels = [*model.classes, *(label for feature in model.features for label in feature.categories)]
    return Expected(
        names=frozenset(map(loosely, _sources(model, reading) if model.named else [])),
        categories=frozenset(gist(label) for label in labels if isinstance(label, str)),
        width=len(model.features),
    )


def _find_columns(
    model: Model, reading: Reading, sheet: Sheet, label: Reference | None, notes: list[str]
) -> list[Column]:
    """Return a column for each feature, and then the label's if the file has one."""
    names, path = sheet.names, sheet.origin.path
    target = model.target if label is None else resolve(label, names, "`label`")
    if not sheet.has_header:
        return _by_place(model, reading, sheet, None if label is None else target)

    wanted = _sources(model, reading, present=locate(reading.clocks, names))
    asked = [*wanted, target] if target and target not in wanted else wanted
    places = locate(asked, names)
    absent = [name for name in wanted if name not in places]
    if not absent:
        return [sheet.columns[places[name]] for name in asked if name in places]
    had_header = not reading.columns or list(reading.columns) != numbered(len(reading.columns))
    if model.named and had_header:
        taken = set(places.values())
        spare = [name for at, name in enumerate(names) if at not in taken] or names
        raise InputError(
            f"{path} has no column {listed(absent)}, which the model reads. {suggestion(absent[0], spare)}"
        )
    notes.append(f"The model has no column names, so the columns of {path} are taken in their order.")
    return _by_place(model, reading, sheet, names[places[target]] if target in places else None)


def _sources(model: Model, reading: Reading, present: Container[str] = ()) -> list[str]:
    """Name each feature's column. One made from a timestamp comes from that, unless `present` itself."""
    stamps = {name: source for name, (source, _) in reading.clocks.items() if name not in present}
    return [stamps.get(feature.name, feature.name) for feature in model.features]


def _by_place(model: Model, reading: Reading, sheet: Sheet, label: str | None) -> list[Column]:
    """Take the columns as the training file had them, or as the features alone, with or without the label."""
    wanted = _sources(model, reading)
    labels = [column for column in sheet.columns if column.name == label]
    columns = [column for column in sheet.columns if column.name != label]
    target = model.target if model.target not in wanted else ""
    orders = [[name for name in reading.columns if name != target], wanted]
    if not labels:
        orders += [list(reading.columns), [*wanted, target]]
    if len(columns) > len(wanted) and not reading.columns:
        columns = [column for at, column in enumerate(columns) if not _is_leaky(column, is_first=at == 0)]

    choices = []
    for order in dict.fromkeys(map(tuple, orders)):
        if len(order) == len(columns) and set(order) >= set(wanted):
            by_name = dict(zip(order, columns, strict=True))
            choices.append([by_name[name] for name in [*wanted, target] if name in by_name] + labels)
    first = choices[0] if choices else None
    if len(choices) > 1:
        choices = [choice for choice in choices if _fits(model, reading, choice)]
    # The file that the model was trained on must be readable, though its label could also pass for a feature.
    is_as_trained = not labels and len(columns) == len(reading.columns)
    if len(choices) == 1 or (is_as_trained and choices and choices[0] is first):
        return choices[0]
    raise InputError(
        f"The model reads {counted(len(wanted), 'column')} ({listed(wanted)}), and {sheet.origin.path} has "
        f"{len(sheet.columns)} that cannot be matched to them for sure. Add a header with those names, "
        "or give only the features, in that order."
    )


def _fits(model: Model, reading: Reading, columns: Sequence[Column]) -> bool:
    """Tell whether the first values of these columns are of the kinds that the model knows."""
    kinds = [*(feature.categories for feature in model.features), model.classes]
    names = [*(feature.name for feature in model.features), model.target]
    for name, labels, column in zip(names, kinds, columns, strict=False):
        known = {gist(str(label)) for label in labels}
        cells = [cell for cell in column.text[:100].to_pylist() if not is_gap(cell)]
        fitting = [gist(cell) in known if known else bool(is_number(cell)) for cell in cells]
        if cells and name not in reading.clocks and np.mean(fitting) < 0.5:
            return False
    return True


def _is_leaky(column: Column, is_first: bool) -> bool:
    numbers = parse_numbers(column)
    values = pd.Series(numbers.values) if numbers.is_numeric else column.text.to_pandas()
    return bool(leak(column.name, values, is_first))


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
