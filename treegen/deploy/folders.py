"""Keeping a folder up to date without touching what the user may have edited."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from treegen.files import write_files


def update(
    generated: Mapping[Path, str], starters: Mapping[Path, str], obsolete: Iterable[Path]
) -> tuple[Path, ...]:
    """Write the generated files, and those starters that are missing. Return what was written."""
    files = {**generated, **{path: text for path, text in starters.items() if not path.exists()}}
    write_files(files, obsolete)
    return tuple(files)
