"""Keeping a folder up to date without touching what the user may have edited."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from treegen.errors import CheckError
from treegen.files import is_replaceable, write_files


def update(
    generated: Mapping[Path, str], starters: Mapping[Path, str], obsolete: Iterable[Path]
) -> tuple[Path, ...]:
    """Write the generated files, and those starters that are missing. Return what was written.

    An `obsolete` file is removed if treegen wrote it once and does not write it now.
    """
    files = {**generated, **{path: text for path, text in starters.items() if not path.exists()}}
    write_files(files)
    for path in obsolete:
        if path not in files and path.is_file() and is_replaceable(path):
            path.unlink()
    return tuple(files)


def require_current(files: Mapping[Path, str]) -> None:
    """Fail unless every file already holds its text. Line endings may differ, since Git may change them."""
    faults = [
        f"{path} is {'out of date' if path.is_file() else 'missing'}"
        for path, text in files.items()
        if not path.is_file() or path.read_text(encoding="utf-8", errors="replace") != text
    ]
    if faults:
        raise CheckError(f"{'; '.join(faults)}. Run the same command without --check.")
