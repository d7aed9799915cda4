"""Finding a model's features among a file's columns: by name where both have names, else by place."""

from collections.abc import Container, Sequence

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.model import Model
from treegen.model.wording import counted, listed
from treegen.tables.column_names import Reference, locate, loosely, numbered, resolve, suggestion
from treegen.tables.header import Expected
from treegen.tables.leakage import leak
from treegen.tables.notation import gist, is_gap, is_number
from treegen.tables.numbers import parse_numbers
from treegen.tables.sheet import Column, Sheet
from treegen.tables.table import Reading


def expectations(model: Model, reading: Reading) -> Expected:
    labels = [*model.classes, *(label for feature in model.features for label in feature.categories)]
    return Expected(
        names=frozenset(map(loosely, _sources(model, reading) if model.named else [])),
        categories=frozenset(gist(label) for label in labels if isinstance(label, str)),
        width=len(model.features),
    )


def find_columns(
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
