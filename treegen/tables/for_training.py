"""Reading data to learn from: giving each column its role."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model import INTEGER_TYPES
from treegen.model.wording import listed
from treegen.tables import clocks
from treegen.tables.column_names import Reference, distinct_names, locate, loosely, resolve, unit_in
from treegen.tables.column_types import as_names, typed
from treegen.tables.dialect import Dialect, Expected
from treegen.tables.file_classes import class_names
from treegen.tables.formats import Data, is_frame, read_sheets
from treegen.tables.group_evidence import evident_group
from treegen.tables.groups import GROUP, RECORDING, drifts, group_columns, may_group, recording_columns
from treegen.tables.label_column import choose_label, file_labels, find_answers, usable_labels
from treegen.tables.leakage import IDENTIFIER, ROW_NUMBER, TIMESTAMP, leak, may_order
from treegen.tables.numbers import stack_numbers
from treegen.tables.sheet import Column, Sheet, notes_of, parts_of, require_size
from treegen.tables.structure import with_structure
from treegen.tables.table import Reading, Table

_FLOAT_TYPES = ("float", "float32")


@dataclass(frozen=True)
class _Choices:
    """What the caller said about columns, by their names in the data."""

    dropped: set[str]
    kept: set[str]
    nominal: set[str]
    dtypes: dict[str, str]
    groups: list[str]
    recordings: list[str]


@dataclass
class _Features:
    values: dict[str, "pd.Series[Any]"] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    """What is written beside the numbers."""
    timestamps: list[str] = field(default_factory=list)
    made: dict[str, tuple[str, clocks.Part]] = field(default_factory=dict)
    """For `Reading.clocks`."""
    orders: dict[str | None, "pd.Series[Any]"] = field(default_factory=dict)
    """The first numbers that may tell the rows' order, by the kind of leak that they are, if any."""


def read_table(
    data: Data,
    label: Reference | None = None,
    *,
    drop: Iterable[Reference] = (),
    keep: Iterable[Reference] = (),
    categorical: Iterable[Reference] = (),
    types: Mapping[Any, str] | None = None,
    group: Reference | None = None,
    recording: Reference | None = None,
    dialect: Dialect | None = None,
    needs_label: bool = True,
) -> Table:
    """Read files, folders or a data frame for training. Columns are given by name, or by number from 1.

    The label is the last column or, for several files with no label column, each file's name.
    Without `needs_label`, as for anomaly detection, there is one only if a column evidently is.
    """
    dialect = dialect or Dialect()
    keep = [keep] if isinstance(keep, str | int) else list(keep)
    named = [loosely(name) for name in (label, group, *keep) if isinstance(name, str)]
    sheets = _aligned(read_sheets(data, dialect, Expected(names=frozenset(named))))
    names, notes = sheets[0].names, notes_of(sheets)
    # A frame's columns may be named by numbers, and text means a name before it means a place.
    label = str(label) if is_frame(data) and label is not None else label

    def find(given: Reference | Iterable[Reference] | None, option: str) -> list[str]:
        several = () if given is None else [given] if isinstance(given, str | int) else given
        return [resolve(str(one) if is_frame(data) else one, names, f"`{option}`") for one in several]

    nominal = set(find(categorical, "categorical"))
    dtypes = dict(zip(find(types, "types"), (types or {}).values(), strict=True))
    kept = {*find(keep, "keep"), *nominal, *dtypes}
    choices = _Choices(
        set(find(drop, "drop")), kept, nominal, dtypes, find(group, "group"), find(recording, "recording")
    )
    taken = {*choices.dropped, *choices.groups, *choices.recordings}
    if has_label := needs_label or label is not None:
        target, answers = choose_label(sheets, label, taken, notes), list[str]()
    else:
        target, answers = find_answers(sheets, taken | kept, notes)
    _require_agreement(target, choices)

    labels, classes, units = None, list[str](), {}
    if target is not None:
        source = stack_numbers(parts_of(sheets, target), dialect.decimal)
        labels, units[target] = typed(
            source, dialect, notes, target in nominal, dtypes.get(target), is_label=True
        )
        labels, labelled = usable_labels(source, labels, sheets, label is not None or not has_label, notes)
        if not labelled.all():
            wanted = np.split(labelled, np.cumsum([len(sheet) for sheet in sheets])[:-1])
            sheets = [sheet.rows(rows) for sheet, rows in zip(sheets, wanted, strict=True) if rows.any()]
    elif has_label:
        classes = class_names([sheet.origin.path for sheet in sheets], None if label is None else str(label))
        labels = file_labels(sheets, classes, distinct_names([*names, "class"])[-1])
        if label is None:
            found = listed(list(dict.fromkeys(classes)))
            notes.append(f"The files' names give the classes: {found}. If it is a column, pass `label`.")

    # A column that is dropped need not be readable, so any decimal mark will do for it.
    marks = {name: dialect.decimal or ("." if name in choices.dropped else None) for name in names}
    columns = {name: stack_numbers(parts_of(sheets, name), marks[name]) for name in names if name != target}
    groups, takes = _find_keys(columns, choices, dialect)
    roles = dict.fromkeys(answers, "perhaps the label") | dict.fromkeys(takes, RECORDING)
    roles |= dict.fromkeys(groups, GROUP)
    features = _read_features(columns, names[0], roles, choices, dialect, notes)
    if not groups:
        groups = _take_evident_group(features, columns, labels, choices, dialect)
    if groups and not choices.groups:
        notes.append(
            f"Column {groups[0]!r} is the group: scores are for one that the model has not seen. "
            "`keep` makes it a feature."
        )
    if not features.values:
        raise _no_features(sheets[0], target, features.left_out)
    reading = Reading(
        columns=tuple(names),
        clocks=features.made,
        label_is_file_name=bool(classes),
        group=next(iter(groups), None),
        recording=tuple(choices.recordings or takes),
        timestamps=tuple(features.timestamps),
        units=features.units,
        encoding=dialect.encoding,
        separator=dialect.separator,
        decimal=dialect.decimal or sheets[0].origin.decimal,
        missing=tuple(dialect.missing),
    )
    units = {
        name: unit
        for name, column in sheets[0].by_name.items()
        if name not in features.left_out
        and (unit := features.units.get(name) or units.get(name) or column.unit or unit_in(name))
    }
    frame = pd.DataFrame(features.values, copy=False)
    table = Table(frame, labels, features.left_out, False, tuple(notes), reading.to_strings(), units=units)
    table = with_structure(table, sheets, reading, classes)
    orders = [features.orders[kind] for kind in (TIMESTAMP, ROW_NUMBER, None) if kind in features.orders]
    if table.times is None and orders:
        table = replace(table, sequence=orders[0].to_numpy(np.float64))
    return replace(table, ordered=bool(features.timestamps or classes or takes or table.times is not None))


def _aligned(sheets: Sequence[Sheet]) -> list[Sheet]:
    """Give every file the columns of the first that has a header, under its names and in its order."""
    require_size("The data", rows=sum(map(len, sheets)))
    lead = next((sheet for sheet in sheets if sheet.has_header), sheets[0])
    names, aligned = lead.names, []
    for sheet in sheets:
        places = locate(names, sheet.names if sheet.has_header else names)
        if not len(places) == len(names) == len(sheet.columns):
            raise InputError(
                f"{lead.origin.path} has the columns {listed(names)}, and {sheet.origin.path} has "
                f"{listed(sheet.names)}. Files that are read together need the same columns."
            )
        columns = tuple(replace(sheet.columns[places[name]], name=name) for name in names)
        for first, column in zip(lead.columns, columns, strict=True):
            # The type of a WAV file's samples is their scale.
            ours, theirs = (
                one.unit or str(one.cells.type) * sheet.is_signal * lead.is_signal for one in (first, column)
            )
            if ours and theirs and ours != theirs:
                raise InputError(
                    f"{lead.origin.path} has {first.name!r} in {ours}, and {sheet.origin.path} in "
                    f"{theirs}. Save both alike."
                )
        aligned.append(replace(sheet, columns=columns))
    return aligned


def _require_agreement(target: str | None, choices: _Choices) -> None:
    others = {"drop": choices.dropped, "group": choices.groups, "recording": choices.recordings}
    if option := next((option for option, names in others.items() if target in names), None):
        raise InputError(f"Column {target!r} is the label, so `{option}` cannot take it. Change `label`.")
    if both := sorted(choices.dropped & choices.kept):
        raise InputError(f"`drop` leaves out {listed(both)}, which another option keeps. Remove one.")
    if both := sorted(choices.nominal & choices.dtypes.keys()):
        raise InputError(f"Both `categorical` and `types` name {listed(both)}. Remove one of the two.")
    for name, dtype in choices.dtypes.items():
        if dtype not in (*INTEGER_TYPES, *_FLOAT_TYPES):
            raise InputError(
                f"`types` makes {name!r} {dtype}: choose from {', '.join(INTEGER_TYPES)} and float32."
            )


def _find_keys(
    columns: Mapping[str, Column], choices: _Choices, dialect: Dialect
) -> tuple[list[str], list[str]]:
    """Return the columns that name groups, of which the first is held out, and those that name recordings."""
    free = [name for name in columns if may_group(name) and name not in choices.kept]
    keys = pd.DataFrame({name: as_names(columns[name], dialect.missing) for name in free})
    takes = [name for name in recording_columns(keys) if name not in choices.dropped]
    return [*choices.groups, *group_columns(keys)], [*choices.recordings, *takes]


def _read_features(
    columns: Mapping[str, Column],
    first: str,
    roles: Mapping[str, str],
    choices: _Choices,
    dialect: Dialect,
    notes: list[str],
) -> _Features:
    features = _Features()
    is_alone = len(columns.keys() - choices.dropped) == 1
    for name, column in columns.items():
        is_dropped, remarks = name in choices.dropped, list[str]()
        if name in roles and name not in choices.kept:
            features.left_out[name] = "dropped" if is_dropped else roles[name]
            continue
        try:
            values, unit = typed(column, dialect, remarks, name in choices.nominal, choices.dtypes.get(name))
        except InputError:
            if not is_dropped:  # a column is often dropped because it cannot be read
                raise
            values, unit = pd.Series([]), ""
        reason = (
            "empty" if values.isna().all() else leak(name, values, name == first, is_alone and not is_dropped)
        )
        if reason == TIMESTAMP:
            features.timestamps.append(name)
        if values.dtype.kind in "iuf" and (reason in (TIMESTAMP, ROW_NUMBER) or may_order(name, values)):
            features.orders.setdefault(reason, values)
        reason = "dropped" if is_dropped else reason
        if reason and name not in choices.kept:
            features.left_out[name] = reason
        elif reason == TIMESTAMP and values.dtype == "category" and name not in choices.nominal:
            part = clocks.clock_part(column)
            made = distinct_names([*columns, f"{name}_{part}"])[-1]
            features.values[made] = pd.Series(clocks.read_clock(column, part, dialect.missing))
            features.made[made] = (name, part)
            notes.append(f"Column {name!r} is kept as {made!r}: {clocks.MEANINGS[part]}.")
        else:
            if values.dtype == "category":
                count = len(values.cat.categories)
                require_within("categories", count, f"Column {name!r}", "Leave it out with `drop`.")
            features.values[name] = values
            features.units |= {name: unit} if unit else {}
            notes += remarks
    return features


def _take_evident_group(
    features: _Features,
    columns: Mapping[str, Column],
    labels: "pd.Series[Any] | None",
    choices: _Choices,
    dialect: Dialect,
) -> list[str]:
    """Move a column out of the features if its values, rather than its name, show it to be the group."""
    spare = [name for name, why in features.left_out.items() if why in ("dropped", IDENTIFIER)]
    others = {name: as_names(columns[name], dialect.missing) for name in spare}
    frame = pd.DataFrame(features.values, copy=False)
    name = evident_group(frame, others, labels, choices.kept) if features.values else None
    if not name or name not in columns or (name in frame and drifts(frame[name])):
        return []
    features.values.pop(name, None)
    features.left_out[name] = "dropped" if name in choices.dropped else GROUP
    return [name]


def _no_features(sheet: Sheet, target: str | None, left_out: Mapping[str, str]) -> InputError:
    if not left_out:
        return InputError(
            f"{sheet.origin.path} has only one column, {target!r}, and training needs a label and a feature. "
            "If its columns were not split, pass `separator`."
        )
    reasons = "; ".join(f"{name!r} is {reason}" for name, reason in list(left_out.items())[:8])
    advice = "`keep` keeps one." if set(left_out.values()) - {"empty", "dropped"} else "Add a feature."
    return InputError(f"{sheet.origin.path} has no column left to learn from: {reasons}. {advice}")
