"""Reading a column as numbers, each the float64 nearest to its text."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.model import INTEGER_TYPES
from treegen.model.wording import counted
from treegen.tables import notation
from treegen.tables.sheet import Column, matches, stack

_MOST_CODES = 12
"""More different numbers than this are measurements, not the codes of categories."""
_CELLS_JUDGED = 50
_WORDED = re.compile(r"(?P<before>[^\W\d]\D{0,30}?)[-+]?\d+\.\d+(?P<after>\D{0,20})")


@dataclass(frozen=True, eq=False)
class Numbers:
    column: Column
    values: NDArray[np.float64]
    """NaN wherever a cell is not a number."""
    words: NDArray[np.bool_]
    """The cells that are neither numbers nor known ways to leave one out."""
    failed: NDArray[np.bool_]
    """The cells such as `ovf`, which are missing, and worth a note."""
    unit: str = ""
    """What was written beside every number."""

    @property
    def is_measured(self) -> bool:
        kinds = np.unique(self.values[~np.isnan(self.values)])
        return len(kinds) > _MOST_CODES or (len(kinds) > 2 and not is_whole(kinds))

    @property
    def is_numeric(self) -> bool:
        """Tell measurements with a few stray words from categories of which some are digits."""
        words, found = int(self.words.sum()), self.values[~np.isnan(self.values)]
        if not len(found) or not words:
            return len(found) > 0
        kinds = len(np.unique(found))
        if 50 * words <= len(found) or (words == 1 and (kinds > 4 or len(found) >= 20)):
            return True
        texts, places = self.column.distinct
        strays = texts.take(np.unique(places[self.words]))
        if notation.is_unit(self.unit) and all(map(_has_unit, strays[:20].to_pylist())):
            return len(texts) > _MOST_CODES or 2 * len(texts) > len(places)  # readings in several units
        return self.is_measured and (9 * words <= len(found) or 3 * len(strays) <= kinds)

    @property
    def are_codes(self) -> bool:
        """Tell whether the numbers can stand for the cells as categories: 1.1 cannot, beside 1.10."""
        return not (self.unit or (self.words | self.failed).any() or self.twins())

    def twins(self) -> tuple[str, str] | None:
        """Find two cells that are one number and different names, such as 01 and 1. Not so 1 and 1.0."""
        if not self.column.is_text:
            return None
        texts, places = self.column.distinct
        values = np.full(len(texts), np.nan)
        values[places] = self.values
        first: dict[float, str] = {}
        for text, value in zip(texts.to_pylist(), values.tolist(), strict=True):
            other = first.setdefault(value, text)
            if len({notation.gist(cell.lstrip("+-")) for cell in (text, other)}) > 1:
                return other, text
        return None

    def checked(self, notes: list[str], mend: str) -> NDArray[np.float64]:
        """Return the values, unless a word stands among them."""
        failed = self.failed
        if self.words.any():
            texts, places = self.column.distinct
            # Among categories these are values. Among measurements they can only be gaps.
            harmless = matches(texts, "none|error")[places]
            failed = failed | (self.words & harmless)
            if (strays := self.words & ~harmless).any():
                others = f" (one of {strays.sum():,} such cells)" if strays.sum() > 1 else ""
                fault = f"which is not a number{others}. Mend it, or name it in `missing` if it is a gap"
                if self.unit and _has_unit(self.column.text[strays.argmax()].as_py()):
                    fault = f"where others are in {self.unit}. Write all in one unit"
                raise InputError(f"{self.column.first(strays)}, {fault}{mend}.")
        if failed.any():
            notes.append(
                f"{self.column.first(failed)}. Took {counted(failed.sum(), 'such cell')} as missing."
            )
        if self.unit:
            notes.append(f"Column {self.column.name!r}: read the numbers without their {self.unit!r}.")
        return self.values


def parse_numbers(column: Column, missing: Sequence[str] = ()) -> Numbers:
    nowhere = np.zeros(len(column.cells), dtype=np.bool_)
    values = _cast(column)
    numbers = _parse_each(column, missing) if values is None else Numbers(column, values, nowhere, nowhere)
    if sentinels := [float(text) for text in missing if re.fullmatch(notation.PLAIN_NUMBER, text)]:
        return replace(numbers, values=np.where(np.isin(numbers.values, sentinels), np.nan, numbers.values))
    return numbers


def stack_numbers(parts: Sequence[Column], chosen: str | None, recalled: str | None = None) -> Column:
    """Join one column of several files, each of which has its own decimal mark."""
    return stack([_with_points(part, part.origins[0].decimal, chosen, recalled) for part in parts])


def _with_points(column: Column, shown: str | None, chosen: str | None, recalled: str | None) -> Column:
    """Spell the numbers of one file's column with a decimal point and nothing between thousands.

    1,234 reads both ways. The mark that the user has `chosen` settles it, or else the column's other
    numbers, the mark `shown` elsewhere in the file, or the one `recalled` from training, in that order.
    """
    if not column.is_text or column.is_nominal:
        return column
    points = [b"."] if "," in (shown, chosen, recalled) else []
    if not _holds(column, b",", b" ", b"'", b"\xa0", b"\xe2\x80", *points):
        return column
    if (chosen or shown) == "," and not _holds(column, b"."):
        pointed = replace(column, cells=pc.replace_substring(column.cells, ",", "."))
        if _cast(pointed) is not None:
            return pointed
    written, places = column.distinct
    texts, before, after = _without_unit(written)
    either = matches(texts, notation.EITHER_NUMBER)
    point = matches(texts, notation.POINT_NUMBER) & ~either
    comma = matches(texts, notation.COMMA_NUMBER) & ~either & ~point
    if either.any():
        dotted = np.asarray(pc.match_substring(texts, "."))
        has_points, has_commas = (point & dotted).any(), comma.any()
        # One comma typed among 126.201 and its like must not make thousands of them all.
        is_mixed = has_commas and (has_points or 10 * comma.sum() < (either & dotted).sum())
        mark = chosen or (
            None if is_mixed else "." if has_points else "," if has_commas else shown or recalled
        )
        if mark is None and (doubtful := either & (is_mixed | ~dotted)).any():
            raise InputError(
                f"{column.first(doubtful[places])}, whose mark could stand before decimals or thousands. "
                'Pass `decimal=","` for decimal commas, or `decimal="."` for decimal points.'
            )
        comma, point = (comma | either, point) if mark == "," else (comma, point | either)
    for wanted, between in ((point, ","), (comma, r"\.")):
        if wanted.any():
            bare = pc.replace_substring_regex(texts, f"{between}|{notation.GAP}", "")
            texts = pc.if_else(wanted, pc.replace_substring(bare, ",", "."), texts)
    if before or after:
        texts = pc.if_else(point | comma, pc.binary_join_element_wise(before, texts, after, ""), written)
    return replace(column, cells=pa.chunked_array([texts.take(places)]))


def as_integers(column: Column, values: NDArray[np.float64], dtype: str) -> NDArray[Any]:
    low, high = INTEGER_TYPES[dtype]
    if (unfit := ~((values >= low) & (values <= high) & (values == np.floor(values)))).any():
        raise InputError(
            f"{column.first(unfit)}, and {dtype} holds only whole numbers from {low} to {high}, "
            "with none missing. Mend the value, or give the column another type in `types`."
        )
    return values.astype(dtype)


def is_whole(values: NDArray[np.float64]) -> bool:
    """Tell whether int64 holds every value exactly."""
    return bool(np.all((values == np.floor(values)) & (np.abs(values) < 2.0**63)))


def _has_unit(text: str) -> bool:
    return bool(notation.is_unit(notation.unit_of(text) or ""))


def _holds(column: Column, *marks: bytes) -> bool:
    """Search the column's bytes at once, which is many times faster than matching each cell."""
    texts = (chunk.buffers()[2].to_pybytes() for chunk in column.cells.chunks if chunk.buffers()[2])
    return any(mark in text for text in texts for mark in marks)


def _cast(column: Column) -> NDArray[np.float64] | None:
    """Convert a column that holds only plain numbers and empty cells."""
    cells = column.cells
    with suppress(pa.ArrowInvalid):
        if column.is_text:
            cells = pc.if_else(pc.equal(cells, ""), None, cells)
            cells[:100].cast(pa.float64())  # a cast goes on to the end after a failure, and slowly
        return np.array(cells.cast(pa.float64(), safe=False).to_numpy())  # a copy, so that it is writable
    return None


def _parse_each(column: Column, missing: Sequence[str]) -> Numbers:
    written, places = column.distinct
    texts = written
    if not pc.all(pc.string_is_ascii(texts)).as_py():  # full-width digits, a typographer's minus
        texts = pc.replace_substring_regex(texts, "−", "-")
        wide = matches(texts, "[-+.0-9－＋．０-９]+")
        texts = pc.if_else(wide, pc.utf8_normalize(texts, "NFKC"), texts)
    texts, before, after = _without_unit(texts)
    absent = matches(texts, notation.NO_NUMBER)
    for spelled in (written, texts):
        absent = absent | np.asarray(pc.is_in(spelled, pa.array(missing, pa.string())))
    failed = matches(texts, notation.FAILED_READING) & ~absent
    plain = matches(texts, notation.PLAIN_NUMBER) & ~absent
    values = np.array(pc.if_else(plain, texts, None).cast(pa.float64()))
    if not plain.any() and (hexadecimal := matches(texts, "0x[0-9a-f]{1,8}")).sum() > _MOST_CODES:
        plain = hexadecimal & ~absent
        values[plain] = [int(text, 16) for text in texts.filter(plain).to_pylist()]
    unit = before.strip() + after.strip()
    return Numbers(column, values[places], ~(plain | absent | failed)[places], failed[places], unit)


def _without_unit(texts: pa.Array) -> tuple[pa.Array, str, str]:
    """Strip what usually stands before or after the numbers, as in `21.5 °C` or `aX:0.3`, and return it."""
    cells = [cell for cell in texts[:_CELLS_JUDGED].to_pylist() if not notation.is_gap(cell)]
    # A bare word before the number may be part of a name, as in v1.2, unless the numbers are many.
    patterns = [notation.QUANTITY, _WORDED] if len(cells) > _MOST_CODES else [notation.QUANTITY]
    found = [next(filter(None, (pattern.fullmatch(cell) for pattern in patterns)), None) for cell in cells]
    sides = [(match["before"] or "", match["after"] or "") for match in found if match]
    (before, after), count = (Counter(filter(any, sides)).most_common(1) or [(("", ""), 0)])[0]
    # Beside 2 and 4, 5more is a category.
    if not (notation.is_unit(after.strip()) or 2 * count > len(cells)):
        return texts, "", ""
    pattern = f"^{re.escape(before.strip())}\\pZ?(.*?)\\pZ?{re.escape(after.strip())}$"
    return pc.replace_substring_regex(texts, pattern, r"\1"), before, after
