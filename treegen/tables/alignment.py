"""Putting each name over its column, where a header does not line up with the rows below it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from treegen.errors import InputError
from treegen.model.wording import counted, quote
from treegen.tables.column_names import may_name_a_label
from treegen.tables.dialect import Dialect, Expected
from treegen.tables.header import Record, extent, find_header, is_mostly_numbers, usual_width
from treegen.tables.leakage import advances, names_the_row
from treegen.tables.notation import is_gap, is_number, looks_like_time, plain_numbers, starts_as_number

_NAME_GAPS = (r"\s*[,;|\t]\s*", r"\s{2,}", r"\s+(?![(\[])")
_SENTENCE = re.compile(
    r".*[.!:]|.*\b(is|was|of|the|this|and|for|with|to|from|ready|ok|done|found|start\w*|init\w*)\b.*", re.I
)


class CellShape(NamedTuple):
    """What the first rows of a file say about all of it."""

    names: list[str]
    """One for each field of a full row, blank where unknown."""
    fewest: int
    """How many fields a row must have."""
    top: int
    """The last line above the data."""
    header: list[str]
    """The header as it is written, by which it is known when it comes again."""
    is_mostly_numbers: bool
    units: dict[int, str]
    skipped: dict[str, list[int]]
    notes: list[str]


def find_shape(path: Path, head: Sequence[Record], dialect: Dialect, expected: Expected) -> CellShape:
    at, start = find_header(path, head, dialect.header, expected)
    if start == len(head):
        raise InputError(f"{path} has column names and no rows. It needs one row for each sample.")
    width = usual_width([row for _, row in head[start:]])
    usual = [row for _, row in head[start:] if len(row) == width]
    filled = max(map(extent, usual))
    if at is None and dialect.header is None:  # a row of units may stand between
        at = next((at for at in range(start)[:-3:-1] if _split_again(head[at][1], filled)), None)
    line, header = head[at] if at is not None else (0, [])
    names = [header[0].removeprefix("# "), *header[1:]] if header else []  # as NumPy's savetxt writes them
    notes = []
    # Rows for a model may go without the label that ends their header.
    may_lack_last = expected.width > 0 and len(usual) == len(head) - start
    is_misfit = len(names) < filled or extent(names) > width + may_lack_last
    if header and is_misfit and not any(len(row) == len(names) > width for _, row in head[start:]):
        if again := _split_again(header, filled):
            names = again
        elif len(names) == filled - 1 and (side := _unnamed_side(names, usual, filled)):
            names = ["", *names] if side == "first" else [*names, ""]
            notes.append(f"{path} has one name too few. Took its {side} column as the one without.")
        elif dialect.skip_bad_lines:
            names, at = [], None
        else:
            raise InputError(
                f"{path}, line {line} has {counted(extent(names), 'name')} for rows of {filled} values: "
                f"{quote(' | '.join(header))}. Give it one name for each column, or pass "
                "`skip_bad_lines=True` to leave it out and number the columns."
            )
    least = extent(names) if names else width - 1
    least -= may_lack_last and least == width + 1
    above = [line for line, _ in head[: start if at is None else at]]
    below = head[at + 1 : start] if at is not None else []
    units = next((row for _, row in below if len(row) > 1), [])
    return CellShape(
        names or [""] * width,
        fewest=max(least, min(filled, len(names or usual[0]))),
        top=head[start - 1][0] if start else 0,
        header=header,
        is_mostly_numbers=is_mostly_numbers(usual[-1]),
        units={place: cell.strip("()[]-=: ") for place, cell in enumerate(units)},
        skipped={"above the table": above, "of units": [line for line, _ in below]},
        notes=notes,
    )


def _split_again(row: Sequence[str], width: int) -> list[str] | None:
    """Find the names in a line that parts them otherwise than the rows part their values."""
    text = " ".join(row).lstrip("#%/ ").rstrip(",;| ")
    for gap in _NAME_GAPS:
        names = re.split(gap, text)
        if len(names) == len(set(names)) == width > 1 and all(name[:1].isalpha() for name in names):
            # Spaces part the words of a greeting too, and of names that were split rightly.
            is_doubtful = _SENTENCE.fullmatch(text) or 1 < extent(row) < width
            return None if gap == _NAME_GAPS[-1] and is_doubtful else names
    return None


def _unnamed_side(names: Sequence[str], rows: Sequence[Sequence[str]], width: int) -> str | None:
    """Tell whether a clock or a row's name was put before the named columns, or a label after them."""
    first, second, last = ([row[at] for row in rows] for at in (0, 1, width - 1))
    has_its_name = names_the_row(names[0]) and not all(map(looks_like_time, second))
    if _tells_the_row(first) and not has_its_name:
        return "first"
    if may_name_a_label(names[-1]):
        is_row_name = len(set(first)) == len(first) >= 30 and all(map(str.isdecimal, first))
        return "first" if is_row_name and not has_its_name else None
    kinds = {cell for cell in last if not is_gap(cell)}
    are_codes = len(kinds) <= min(10, len(last) / 3) and all(map(str.isdecimal, kinds))
    return "last" if are_codes or not any(map(starts_as_number, kinds)) else None


def _tells_the_row(cells: Sequence[str]) -> bool:
    if not any(map(is_number, cells)):
        return all(map(looks_like_time, cells)) or len(set(cells)) == len(cells) > 1
    values = np.array(plain_numbers(cell.replace(",", ".") for cell in cells))
    steps = np.diff(values[np.isfinite(values)])
    if len(values) < 8:
        return bool(len(steps) and (steps == 1).all())
    return advances(steps) and bool((steps > 0).mean() >= 0.9)
