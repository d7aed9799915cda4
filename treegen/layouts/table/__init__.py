"""Trees as records in one array, and one small loop that walks them. docs/layouts.md gives the format."""

from treegen.layouts.table.busy import with_busy_paths
from treegen.layouts.table.tuning import DENSEST, QUICK, TableWalker, Thrift, as_table
from treegen.layouts.table.walker import Tally

__all__ = ["DENSEST", "QUICK", "TableWalker", "Tally", "Thrift", "as_table", "with_busy_paths"]
