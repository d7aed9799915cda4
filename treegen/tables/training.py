"""Reading files to learn from: choosing the label and the features, and giving each its type."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.limits import LIMITS, require_within
from treegen.model import INTEGER_TYPES
from treegen.model.wording import counted, listed
from treegen.tables import clocks
from treegen.tables.categories import as_names, learn_categories, numeric_categories
from treegen.tables.dialect import Dialect
from treegen.tables.formats import Data, is_frame, read_sheets
from treegen.tables.grid import require_size
from treegen.tables.groups import (
    GROUP,
    RECORDING,
    group_columns,
    may_group,
    number_recordings,
    recording_columns,
)
from treegen.tables.header import Expected
from treegen.tables.labels import choose_label, file_labels, is_cut_off
from treegen.tables.leakage import TIMESTAMP, leak
from treegen.tables.names import Reference, distinct_names, locate, loosely, resolve
from treegen.tables.numbers import as_integers, is_whole, parse_numbers, with_points
from treegen.tables.sheet import Column, Sheet, stack
from treegen.tables.table import Reading, Table

_FLOAT_TYPES = ("float", "float32")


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
    """Read files, or a data frame, for training. Columns are given by name, or by number from 1.

    The label is the last column or, for several files with no label column, each file's name.
    Without `needs_label`, as for anomaly detection, there is a label only if `label` names one.
    """
    dialect = dialect or Dialect()
    named = [loosely(label)] if isinstance(label, str) else []
    sheets = _aligned(read_sheets(data, dialect, Expected(names=frozenset(named))))
    names = sheets[0].names
    notes = [note for sheet in sheets for note in sheet.notes]

    def find(references: Reference | Iterable[Reference] | None, option: str) -> list[str]:
        several = [references] if isinstance(references, str | int) else references
        # A frame's columns may be named by numbers, and text means a name before it means a place.
        return [
            resolve(str(one) if is_frame(data) else one, names, option)
            for one in (() if several is None else several)
        ]

    label = str(label) if is_frame(data) and label is not None else label
    dropped, nominal = set(find(drop, "--drop")), set(find(categorical, "--categorical"))
    dtypes = dict(zip(find(types, "--type"), (types or {}).values(), strict=True))
    kept = {*find(keep, "--keep"), *nominal, *dtypes}
    groups, takes = find(group, "`group`"), find(recording, "`recording`")
    has_label = needs_label or label is not None
    target = choose_label(sheets, label, {*dropped, *groups, *takes}, notes) if has_label else None
    by_file = has_label and target is None
    _require_agreement(target, dropped, kept, nominal, dtypes)

    def column(index: int) -> Column:
        return stack([with_points(sheet.columns[index], sheet.decimal, dialect.decimal) for sheet in sheets])

    if target is None:
        labels = file_labels(sheets, distinct_names([*names, "class"])[-1]) if by_file else None
        labelled = np.ones(sum(map(len, sheets)), dtype=np.bool_)
    else:
        source = column(names.index(target))
        labels = _typed(source, dialect, target in nominal, dtypes.get(target), notes, is_label=True)
        labels, labelled = _usable_labels(source, labels, sheets, is_chosen=label is not None, notes=notes)

    if target in (*groups, *takes):
        raise InputError(f"Column {target!r} is the label, so it cannot be the `group` or `recording` too.")
    free = [name for name in names if may_group(name) and name not in {*dropped, *kept, target}]
    keys = pd.DataFrame(
        {
            name: as_names(column(names.index(name)).rows(labelled), dialect.missing)
            for name in (*groups, *takes, *free)
        }
    )
    if (found := group_columns(keys[free])) and not groups:
        notes.append(
            f"Column {found[0]!r} is the group: scores are for one that the model has not seen. "
            "`keep` makes it a feature."
        )
    groups += found
    takes = takes or recording_columns(keys[free])
    roles = dict.fromkeys(takes, RECORDING) | dict.fromkeys(groups, GROUP)

    features: dict[str, pd.Series[Any]] = {}
    left_out, clock_columns, has_timestamp = {}, {}, False
    is_alone = len(set(names) - dropped - {target}) == 1
    for index, name in enumerate(names):
        if name in dropped:
            left_out[name] = "dropped with --drop"
            with suppress(InputError):  # a column is often dropped because it cannot be read
                has_timestamp |= leak(name, _typed(column(index), dialect, False, None, [])) == TIMESTAMP
        elif name in roles and name not in kept:
            left_out[name] = roles[name]
        elif name != target:
            source, remarks = column(index).rows(labelled), list[str]()
            values = _typed(source, dialect, name in nominal, dtypes.get(name), remarks)
            reason = "empty" if values.isna().all() else leak(name, values, index == 0, is_alone)
            has_timestamp |= reason == TIMESTAMP
            if reason and name not in kept:
                left_out[name] = reason
            elif reason == TIMESTAMP and values.dtype == "category" and name not in nominal:
                part = clocks.clock_part(source)
                made = distinct_names([*names, f"{name}_{part}"])[-1]
                features[made] = pd.Series(clocks.read_clock(source, part, dialect.missing))
                clock_columns[made] = (name, part)
                notes.append(f"Column {name!r} is kept as {made!r}: {clocks.MEANINGS[part]}.")
            else:
                _require_few("categories", values, "Leave it out with --drop.")
                features[name] = values
                notes += remarks
    if not features:
        raise _no_features(sheets[0], target, left_out)

    reading = Reading(
        columns=tuple(names),
        clocks=clock_columns,
        label_is_file_name=by_file,
        group=groups[0] if groups else None,
        recording=tuple(takes),
        encoding=dialect.encoding,
        separator=dialect.separator,
        decimal=dialect.decimal or sheets[0].decimal,
        missing=tuple(dialect.missing),
    )
    frame = pd.DataFrame(features, copy=False)
    return Table(
        frame,
        labels,
        left_out,
        has_timestamp or by_file or bool(takes),
        tuple(notes),
        reading.to_strings(),
        groups=keys[groups[0]] if groups else None,
        recordings=number_recordings(sheets, [keys[name] for name in takes], labelled),
    )


def _aligned(sheets: Sequence[Sheet]) -> list[Sheet]:
    """Give every file the columns of the first that has a header, under its names and in its order."""
    require_size("The data", rows=sum(map(len, sheets)))
    lead = next((sheet for sheet in sheets if sheet.has_header), sheets[0])
    names, aligned, seen = lead.names, [], set()
    for sheet in sheets:
        if (path := sheet.origin.path.resolve()) in seen:
            raise InputError(f"{sheet.origin.path} is given twice. Name each file once.")
        seen.add(path)
        places = (
            locate(names, sheet.names) if sheet.has_header else {name: at for at, name in enumerate(names)}
        )
        if not len(places) == len(names) == len(sheet.columns):
            raise InputError(
                f"{lead.origin.path} has the columns {listed(names)}, and {sheet.origin.path} has "
                f"{listed(sheet.names)}. Files that are read together need the same columns."
            )
        columns = tuple(replace(sheet.columns[places[name]], name=name) for name in names)
        aligned.append(replace(sheet, columns=columns))
    return aligned


def _require_agreement(
    target: str | None, dropped: set[str], kept: set[str], nominal: set[str], dtypes: Mapping[str, str]
) -> None:
    if target in dropped:
        raise InputError(f"Column {target!r} is the label, so --drop cannot take it. Choose another --label.")
    if both := sorted(dropped & kept):
        raise InputError(
            f"--drop leaves out {listed(both)}, which another option keeps. Remove one of the two."
        )
    if both := sorted(nominal & dtypes.keys()):
        raise InputError(f"Both --categorical and --type name {listed(both)}. Remove one of the two.")
    for name, dtype in dtypes.items():
        if dtype not in (*INTEGER_TYPES, *_FLOAT_TYPES):
            raise InputError(f"--type {name}={dtype}: choose from {', '.join(INTEGER_TYPES)} and float32.")


def _typed(
    column: Column,
    dialect: Dialect,
    is_nominal: bool,
    dtype: str | None,
    notes: list[str],
    is_label: bool = False,
) -> "pd.Series[Any]":
    numbers = parse_numbers(column, dialect.missing)
    # Beside the classes 0 and 1, ERR is a third class and not a reading that failed.
    judged = replace(numbers, words=numbers.words | numbers.failed) if is_label else numbers
    values: Any
    if is_nominal or (column.is_nominal and not dtype):
        if numbers.are_codes:
            values = numeric_categories(numbers.values)
        else:
            values = learn_categories(column, dialect.missing, notes, as_written=True)
    elif dtype or judged.is_numeric:
        values = numbers.checked(
            notes, "" if dtype else ". If the column holds categories, pass --categorical"
        )
        if not dtype and str(column.cells.type) in INTEGER_TYPES and not np.isnan(values).any():
            dtype = str(column.cells.type)
        if dtype in INTEGER_TYPES:
            values = as_integers(column, values, dtype)
    elif len(column.distinct[0]) > 2 * LIMITS["categories"]:  # bound to be left out or refused
        texts, places = column.distinct
        values = pd.Categorical.from_codes(places, pd.Index(texts.to_pandas()))
    else:
        values = learn_categories(column, dialect.missing, notes)
    return pd.Series(values, name=column.name, copy=False)


def _usable_labels(
    source: Column, labels: "pd.Series[Any]", sheets: Sequence[Sheet], is_chosen: bool, notes: list[str]
) -> tuple["pd.Series[Any]", Any]:
    """Return the labels that can be learnt from, and which rows have them."""
    labelled = np.array(labels.notna() if labels.dtype == "category" else np.isfinite(labels))
    if not labelled.any():
        raise InputError(f"The label column {source.name!r} is empty. Choose another with --label.")
    if not is_chosen and labelled.mean() < 0.5:
        raise InputError(f"The last column, {source.name!r}, is mostly empty. Name the label with --label.")
    if not labelled.all():
        rows, first = counted(int((~labelled).sum()), "row"), source.place(int(labelled.argmin()))
        notes.append(f"Left out {rows} with no {source.name!r} (the first is {first}).")
    for sheet, end in zip(sheets, np.cumsum([len(sheet) for sheet in sheets]).tolist(), strict=True):
        if sheet.ends_mid_line and source.name == sheet.names[-1] and is_cut_off(labels, end - 1):
            labelled[end - 1] = False
            notes.append(f"Left out {source.place(end - 1)}, which is cut off at {labels[end - 1]!r}.")
    labels = labels[labelled].reset_index(drop=True)
    if labels.dtype != "category":
        return labels.astype(np.int64) if is_whole(labels.to_numpy(np.float64)) else labels, labelled
    if not is_chosen and len(labels) > 50 and (reason := leak(source.name, labels)):
        raise InputError(f"The last column, {source.name!r}, is {reason}. Name the label with --label.")
    labels = labels.cat.remove_unused_categories()
    _require_few("classes", labels, "Choose another column with --label.")
    return labels, labelled


def _require_few(what: str, values: "pd.Series[Any]", mend: str) -> None:
    if values.dtype == "category":
        require_within(what, len(values.cat.categories), f"Column {values.name!r}", mend)


def _no_features(sheet: Sheet, target: str | None, left_out: Mapping[str, str]) -> InputError:
    if not left_out:
        return InputError(
            f"{sheet.origin.path} has only one column, {target!r}, and training needs a label and a feature. "
            "If its columns were not split, pass --separator."
        )
    reasons = "; ".join(f"{name!r} is {reason}" for name, reason in list(left_out.items())[:8])
    return InputError(f"{sheet.origin.path} has no column left to learn from: {reasons}. --keep keeps one.")
