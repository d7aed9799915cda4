"""From the files that people really have to a typed table."""

from treegen.tables.dialect import Dialect
from treegen.tables.for_model import read_for, read_like
from treegen.tables.for_training import read_table
from treegen.tables.groups import group_columns, recording_columns
from treegen.tables.leakage import leaky_columns
from treegen.tables.table import Table

__all__ = [
    "Dialect",
    "Table",
    "group_columns",
    "leaky_columns",
    "read_for",
    "read_like",
    "read_table",
    "recording_columns",
]
