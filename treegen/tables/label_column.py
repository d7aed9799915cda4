"""Where the label comes from, and which rows have one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model.wording import counted, listed
from treegen.tables.column_names import Reference, locate, may_name_a_label, names_a_label, resolve
from treegen.tables.column_types import categorical
from treegen.tables.file_classes import FILE_NAME, FOLDER_NAME
from treegen.tables.groups import may_group
from treegen.tables.leakage import TIMESTAMP, leak, names_the_row
from treegen.tables.notation import is_gap, is_number, is_timestamp, plain_numbers, unit_of
from treegen.tables.numbers import is_whole
from treegen.tables.sheet import Column, Sheet, parts_of, stack

_MOST_CODED_CLASSES = 10


def choose_label(
    sheets: Sequence[Sheet], label: Reference | None, taken: set[str], notes: list[str]
) -> str | None:
    """Return the label column's name, or None where each file is a class."""
    names = sheets[0].names
    if label is not None:
        return None if means_files(label, sheets[0]) else resolve(label, names, "`label`")
    if all(sheet.is_signal for sheet in sheets):
        return None
    free = [name for name in names if name not in taken] or names
    declared = [name for name in free if names_a_label(name)]
    last = _last_filled(sheets, free)
    if len(sheets) == 1:
        if declared and (may_group(last) or names_the_row(last)):
            return declared[-1]
        if declared and last not in declared:
            notes.append(f"The label is the last column, {last!r}. If it is {declared[-1]!r}, pass `label`.")
        return last

    parts = parts_of(sheets, last)
    could_be_label = not may_group(last) and 1 < _count_classes(stack(parts)) <= sum(map(len, sheets)) / 3
    if declared or (could_be_label and all(len(part.distinct[0]) == 1 for part in parts)):
        target = declared[-1] if declared else last
        notes.append(f"Joined {len(sheets)} files, with {target!r} as the label. `label` chooses another.")
        return target
    if could_be_label:
        raise InputError(
            f"The label could be the last column, {last!r}, or the name of each file. "
            f'Pass `label="{last}"` or `label="{FILE_NAME}"`.'
        )
    return None


def means_files(label: Reference | None, sheet: Sheet) -> bool:
    return label in (FILE_NAME, FOLDER_NAME) and not locate([str(label)], sheet.names)


def find_answers(sheets: Sequence[Sheet], taken: set[str], notes: list[str]) -> tuple[str | None, list[str]]:
    """Where no label is needed, return the column that evidently is one, and any others that may be.

    The device has none of them. One that only may be the label cannot say which rows are normal.
    """
    free = [name for name in sheets[0].names if name not in taken and not may_group(name)]
    if len(free) < 2:
        return None, []
    last = _last_filled(sheets, free)
    suspects = [name for name in free if may_name_a_label(name) or name == last]
    classes = {name: _count_classes(stack(parts_of(sheets, name))) for name in suspects}
    rows = sum(map(len, sheets))
    answers = [name for name in suspects if 0 < classes[name] <= rows / 2 or names_a_label(name)]
    named = [name for name in answers if classes[name] > 1 and may_name_a_label(name)]
    target = max(reversed(named), key=names_a_label, default=None)
    if target:
        notes.append(f"Column {target!r} is the label, and no input. If the device has it, pass `keep`.")
    if others := [name for name in answers if name != target]:
        notes.append(
            f"Left out {listed(others)}, which may be the answer. Pass it as `label` if so, or as `keep`."
        )
    return target, others


def file_labels(sheets: Sequence[Sheet], classes: Sequence[str], name: str) -> "pd.Series[Any]":
    """Give every row what is given for its file."""
    files = np.repeat(np.arange(len(sheets)), [len(sheet) for sheet in sheets])
    return pd.Series(categorical(classes, files), name=name)


def usable_labels(
    source: Column, labels: "pd.Series[Any]", sheets: Sequence[Sheet], is_chosen: bool, notes: list[str]
) -> tuple["pd.Series[Any]", NDArray[np.bool_]]:
    """Return the labels that can be learnt from, and which rows have them."""
    labelled = np.array(labels.notna() if labels.dtype == "category" else np.isfinite(labels))
    if not labelled.any():
        raise InputError(f"The label column {source.name!r} is empty. Choose another with `label`.")
    if not is_chosen and labelled.mean() < 0.5:
        raise InputError(f"The last column, {source.name!r}, is mostly empty. Name the label with `label`.")
    if not labelled.all():
        rows, first = counted(int((~labelled).sum()), "row"), source.place(int(labelled.argmin()))
        notes.append(f"Left out {rows} with no {source.name!r} (the first is {first}).")
    for sheet, end in zip(sheets, np.cumsum([len(sheet) for sheet in sheets]).tolist(), strict=True):
        if sheet.ends_mid_line and source.name == sheet.names[-1] and _is_cut_off(labels, end - 1):
            labelled[end - 1] = False
            notes.append(f"Left out {source.place(end - 1)}, which is cut off at {labels[end - 1]!r}.")
    labels = labels[labelled].reset_index(drop=True)
    is_text = labels.dtype == "category"
    reason = None if is_chosen else leak(source.name, labels)
    if reason == TIMESTAMP or (reason and is_text and len(labels) > 50):
        raise InputError(f"The last column, {source.name!r}, is {reason}. Name the label with `label`.")
    if not is_text:
        return labels.astype(np.int64) if is_whole(labels.to_numpy(np.float64)) else labels, labelled
    labels = labels.cat.remove_unused_categories()
    advice = "Choose another column with `label`."
    require_within("classes", len(labels.cat.categories), f"Column {source.name!r}", advice)
    return labels, labelled


def _last_filled(sheets: Sequence[Sheet], names: Sequence[str]) -> str:
    """Pass over the empty columns and dates that end an export. An empty `label` is an error."""
    for name in reversed(names[1:]):
        column = stack(parts_of(sheets, name))
        start = column.cells[:100].cast("string").to_pylist()
        are_dates = 2 * len(set(start)) > len(start) and all(is_timestamp(text or "") for text in start)
        if names_a_label(name) or not (column.is_empty or are_dates):
            return name
    return names[-1]


def _count_classes(column: Column) -> int:
    """Count a column's values if they are words or a few codes. Give 0 for measurements and times."""
    values = [text for text in column.distinct[0][:1000].to_pylist() if not is_gap(text)]
    are_words = not any(is_number(text) or is_timestamp(text) or unit_of(text) for text in values)
    are_whole = all(text.lstrip("-").removesuffix(".0").isdecimal() for text in values)
    has_twins = len(set(numbers := plain_numbers(values))) < len(numbers)  # 1.1 and 1.10
    return (
        len(values) if are_words or ((are_whole or has_twins) and len(values) <= _MOST_CODED_CLASSES) else 0
    )


def _is_cut_off(labels: "pd.Series[Any]", row: int) -> bool:
    """Tell whether a row's label stands nowhere else, and is the beginning of a common one."""
    text = labels[row]
    if not isinstance(text, str):
        return False
    counts = labels.value_counts()
    return counts[text] == 1 and any(str(other).startswith(text) for other in counts.index[counts >= 5])
