"""Reading data to learn from: giving each column its role."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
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
from treegen.tables.column_types import typed
from treegen.tables.dialect import Dialect
from treegen.tables.file_classes import class_names, folder_groups
from treegen.tables.formats import Data, is_frame, read_sheets
from treegen.tables.groups import (
    GROUP,
    RECORDING,
    group_columns,
    may_group,
    number_recordings,
    recording_columns,
)
from treegen.tables.header import Expected
from treegen.tables.label_column import choose_label, file_labels, find_answers, usable_labels
from treegen.tables.leakage import TIMESTAMP, leak
from treegen.tables.nominal import as_names
from treegen.tables.numbers import with_points
from treegen.tables.sheet import Column, Sheet, notes_of, require_size, stack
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
    timestamps: list[Column] = field(default_factory=list)
    made: dict[str, tuple[str, clocks.Part]] = field(default_factory=dict)
    """For `Reading.clocks`."""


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
    named = [loosely(label)] if isinstance(label, str) else []
    sheets = _aligned(read_sheets(data, dialect, Expected(names=frozenset(named))))
    names, paths, notes = sheets[0].names, [sheet.origin.path for sheet in sheets], notes_of(sheets)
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

    columns = {
        name: stack([with_points(sheet.columns[at], sheet.decimal, dialect.decimal) for sheet in sheets])
        if name not in choices.dropped
        else stack([sheet.columns[at] for sheet in sheets])
        for at, name in enumerate(names)
    }
    labels, labelled, label_unit = None, np.ones(sum(map(len, sheets)), dtype=np.bool_), ""
    if target is not None:
        source = columns.pop(target)
        labels, label_unit = typed(
            source, dialect, notes, target in nominal, dtypes.get(target), is_label=True
        )
        labels, labelled = usable_labels(source, labels, sheets, label is not None or not has_label, notes)
        columns = {name: column.rows(labelled) for name, column in columns.items()}
    elif has_label:
        classes = class_names(paths, None if label is None else str(label))
        labels = file_labels(sheets, classes, distinct_names([*names, "class"])[-1])
        if label is None:
            found = listed(list(dict.fromkeys(classes)))
            notes.append(
                f"The files' names give the classes: {found}. If a column is the label, pass `label`."
            )
    by_file = has_label and target is None

    groups, takes = _find_keys(columns, choices, dialect, notes)
    roles = (
        dict.fromkeys(answers, "perhaps the label")
        | dict.fromkeys(takes, RECORDING)
        | dict.fromkeys(groups, GROUP)
    )
    features = _read_features(columns, names[0], roles, choices, dialect, notes)
    if not features.values:
        raise _no_features(sheets[0], target, features.left_out)
    subjects = next(iter(groups.values()), None)
    if subjects is None and (folders := folder_groups(paths)) and not (by_file and folders == classes):
        subjects = file_labels(sheets, folders, "folder")[labelled].reset_index(drop=True)

    cuts = choices.recordings or list(takes)
    times = clocks.row_times(sheets, features.timestamps, labelled)
    stated = {column.name: column.unit or unit_in(column.name) for column in sheets[0].columns}
    units = stated | features.units | ({target: label_unit} if target and label_unit else {})
    reading = Reading(
        columns=tuple(names),
        clocks=features.made,
        label_is_file_name=by_file,
        group=next(iter(groups), None),
        recording=tuple(cuts),
        timestamps=tuple(column.name for column in features.timestamps),
        units=features.units,
        encoding=dialect.encoding,
        separator=dialect.separator,
        decimal=dialect.decimal or sheets[0].decimal,
        missing=tuple(dialect.missing),
    )
    return Table(
        pd.DataFrame(features.values, copy=False),
        labels,
        features.left_out,
        ordered=bool(features.timestamps or by_file or takes or times is not None),
        notes=tuple(notes),
        reading=reading.to_strings(),
        groups=subjects,
        recordings=number_recordings(sheets, [takes[name] for name in cuts], labelled),
        times=times,
        units={name: unit for name, unit in units.items() if unit and name not in features.left_out},
    )


def _aligned(sheets: Sequence[Sheet]) -> list[Sheet]:
    """Give every file the columns of the first that has a header, under its names and in its order."""
    require_size("The data", rows=sum(map(len, sheets)))
    lead = next((sheet for sheet in sheets if sheet.has_header), sheets[0])
    names, aligned = lead.names, []
    for sheet in sheets:
        places = (
            locate(names, sheet.names) if sheet.has_header else {name: at for at, name in enumerate(names)}
        )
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
    for option, names in (
        ("drop", choices.dropped),
        ("group", choices.groups),
        ("recording", choices.recordings),
    ):
        if target in names:
            raise InputError(
                f"Column {target!r} is the label, so `{option}` cannot take it. Choose another `label`."
            )
    if both := sorted(choices.dropped & choices.kept):
        raise InputError(
            f"`drop` leaves out {listed(both)}, which another option keeps. Remove one of the two."
        )
    if both := sorted(choices.nominal & choices.dtypes.keys()):
        raise InputError(f"Both `categorical` and `types` name {listed(both)}. Remove one of the two.")
    for name, dtype in choices.dtypes.items():
        if dtype not in (*INTEGER_TYPES, *_FLOAT_TYPES):
            raise InputError(
                f"`types` makes {name!r} {dtype}: choose from {', '.join(INTEGER_TYPES)} and float32."
            )


def _find_keys(
    columns: Mapping[str, Column], choices: _Choices, dialect: Dialect, notes: list[str]
) -> tuple[dict[str, "pd.Series[Any]"], dict[str, "pd.Series[Any]"]]:
    """Return the columns that name groups, of which the first is held out, and those that name recordings."""
    free = [name for name in columns if may_group(name) and name not in choices.dropped | choices.kept]
    wanted = dict.fromkeys([*choices.groups, *choices.recordings, *free])
    keys = pd.DataFrame({name: as_names(columns[name], dialect.missing) for name in wanted})
    if (found := group_columns(keys[free])) and not choices.groups:
        notes.append(
            f"Column {found[0]!r} is the group: scores are for one that the model has not seen. "
            "`keep` makes it a feature."
        )
    takes = [*choices.recordings, *recording_columns(keys[free])]
    return {name: keys[name] for name in (*choices.groups, *found)}, {name: keys[name] for name in takes}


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
        if name in choices.dropped:
            features.left_out[name] = "dropped"
            with suppress(InputError):  # a column is often dropped because it cannot be read
                column = with_points(column, None, dialect.decimal)
                if leak(name, typed(column, dialect, [])[0], name == first) == TIMESTAMP:
                    features.timestamps.append(column)
            continue
        if name in roles and name not in choices.kept:
            features.left_out[name] = roles[name]
            continue
        remarks: list[str] = []
        values, unit = typed(column, dialect, remarks, name in choices.nominal, choices.dtypes.get(name))
        reason = "empty" if values.isna().all() else leak(name, values, name == first, is_alone)
        if reason == TIMESTAMP:
            features.timestamps.append(column)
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


def _no_features(sheet: Sheet, target: str | None, left_out: Mapping[str, str]) -> InputError:
    if not left_out:
        return InputError(
            f"{sheet.origin.path} has only one column, {target!r}, and training needs a label and a feature. "
            "If its columns were not split, pass `separator`."
        )
    reasons = "; ".join(f"{name!r} is {reason}" for name, reason in list(left_out.items())[:8])
    advice = "`keep` keeps one." if set(left_out.values()) - {"empty", "dropped"} else "Add a feature."
    return InputError(f"{sheet.origin.path} has no column left to learn from: {reasons}. {advice}")
