"""What treegen knows of one library: its objects, its files, and its newest release."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

from treegen.importers.common.fitted_trees import FittedTrees

Reader: TypeAlias = Callable[[Any, Any], FittedTrees]
"""Takes an estimator, and a table of the kind that it is given, or None."""


@dataclass(frozen=True)
class FileFormat:
    signature: bytes | None
    """A pattern for the first bytes. The suffix decides only where no format's signature matches."""
    suffixes: tuple[str, ...]
    open: Callable[[Path, bool], Any]
    """Takes the path, and whether the file may run code."""


@dataclass(frozen=True)
class Library:
    package: str
    newest_tested: tuple[int, int]
    readers: Mapping[str, Reader]
    """By the name of the class."""
    formats: Sequence[FileFormat]
