"""The groups, recordings and times of a table's rows, found alike for training and for a model."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from treegen.tables.clocks import seconds
from treegen.tables.column_names import locate
from treegen.tables.column_types import as_names
from treegen.tables.file_classes import folder_groups
from treegen.tables.groups import changes
from treegen.tables.label_column import file_labels
from treegen.tables.numbers import stack_numbers
from treegen.tables.sheet import Column, Sheet
from treegen.tables.table import Reading, Table


def with_structure(
    table: Table, sheets: Sequence[Sheet], reading: Reading, classes: Collection[object]
) -> Table:
    """Read the columns that `reading` names for each, where every file has them."""

    def columns(*names: str | None) -> list[Column]:
        found = ([_find(name, sheet, reading) for sheet in sheets] for name in names if name)
        whole = (list(filter(None, parts)) for parts in found if all(parts))
        return [stack_numbers(parts, None, reading.decimal or ".") for parts in whole]

    groups = next((as_names(column, reading.missing) for column in columns(reading.group)), None)
    folders = folder_groups([sheet.origin.path for sheet in sheets])
    if groups is None and folders and not set(folders) <= set(classes):
        groups = file_labels(sheets, folders, "folder")

    starts = np.concatenate([sheet.starts() for sheet in sheets])[1:]
    for column in columns(*reading.recording):
        starts |= changes(as_names(column, reading.missing))
    recordings = np.cumsum(np.concatenate([[0], starts]), dtype=np.intp) if starts.any() else None

    # The finest of the log's clocks is taken, or else the file's own.
    clocks = [times for column in columns(*reading.timestamps) if (times := seconds(column)) is not None]
    if not clocks and len(own := [sheet.times for sheet in sheets if sheet.times is not None]) == len(sheets):
        clocks = [np.concatenate(own)]
    times = max(clocks, key=lambda times: int(np.count_nonzero(np.diff(times) > 0)), default=None)
    return replace(table, groups=groups, recordings=recordings, times=times, sequence=times)


def _find(name: str, sheet: Sheet, reading: Reading) -> Column | None:
    is_as_trained = not sheet.has_header and len(sheet.columns) == len(reading.columns)
    found = locate([name], reading.columns if is_as_trained else sheet.names)
    return replace(sheet.columns[found[name]], name=name) if found else None
