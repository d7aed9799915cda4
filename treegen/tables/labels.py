"""Where the label comes from: a column, or the names of the files."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.model.wording import listed
from treegen.tables.categories import categorical
from treegen.tables.names import Reference, locate, names_a_label, resolve
from treegen.tables.sheet import Sheet, stack
from treegen.tables.spelling import is_gap, is_number, is_timestamp, tidy

FILE_NAME = "filename"
"""What `--label` takes to mean the names of the files."""

_MOST_CODED_CLASSES = 10


def choose_label(
    sheets: Sequence[Sheet], label: Reference | None, dropped: set[str], notes: list[str]
) -> str | None:
    """Return the label column's name, or None where each file is a class."""
    names = sheets[0].names
    if label is not None:
        is_file_name = label == FILE_NAME and not locate([FILE_NAME], names)
        return None if is_file_name else resolve(label, names, "--label")
    last = next((name for name in reversed(names) if name not in dropped), names[-1])
    declared = [name for name in names if names_a_label(name) and name not in dropped]
    if len(sheets) == 1:
        if declared and last not in declared:
            notes.append(f"The label is the last column, {last!r}. If it is {declared[-1]!r}, pass --label.")
        return last

    parts = [sheet.columns[names.index(last)] for sheet in sheets]
    texts = stack(parts).distinct[0]
    values = [text for text in texts[:1000].to_pylist() if not is_gap(text)]
    are_words = not any(is_number(text) or is_timestamp(text) for text in values)
    are_codes = len(values) <= _MOST_CODED_CLASSES and all(text.lstrip("-").isdecimal() for text in values)
    could_be_label = (are_words or are_codes) and 1 < len(values) <= sum(map(len, sheets)) / 3
    if declared or (could_be_label and all(len(part.distinct[0]) == 1 for part in parts)):
        target = declared[-1] if declared else last
        notes.append(f"Joined {len(sheets)} files, with {target!r} as the label. --label chooses another.")
        return target
    if could_be_label:
        raise InputError(
            f"The label could be the last column, {last!r}, or the name of each file. "
            f"Pass --label {last!r} or --label {FILE_NAME}."
        )
    classes = list(dict.fromkeys(class_names(sheets)))
    notes.append(f"Each file is a class: {listed(classes)}. If a column is the label, pass --label.")
    return None


def class_names(sheets: Sequence[Sheet]) -> list[str]:
    """Name each file's class after the file or, where all files have one name, after its folder."""
    paths = [sheet.origin.path.absolute() for sheet in sheets]
    stems = [path.with_suffix("").stem if path.suffix.lower() == ".gz" else path.stem for path in paths]
    by_folder = len(paths) > 1 and len(set(stems)) == 1
    return [tidy(path.parent.name if by_folder else stem) for path, stem in zip(paths, stems, strict=True)]


def file_labels(sheets: Sequence[Sheet], name: str) -> "pd.Series[Any]":
    files = np.repeat(np.arange(len(sheets)), [len(sheet) for sheet in sheets])
    return pd.Series(categorical(class_names(sheets), files), name=name)


def is_cut_off(labels: "pd.Series[Any]", row: int) -> bool:
    """Tell whether a row's label stands nowhere else, and is the beginning of a common one."""
    text = labels[row]
    if not isinstance(text, str):
        return False
    counts = labels.value_counts()
    return counts[text] == 1 and any(str(other).startswith(text) for other in counts.index[counts >= 5])
