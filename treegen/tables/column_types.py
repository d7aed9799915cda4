"""Reading a column as numbers or as categories, of which each has one spelling."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.limits import LIMITS
from treegen.model import INTEGER_TYPES, Label
from treegen.model.wording import listed, quote
from treegen.tables.dialect import Dialect
from treegen.tables.groups import drifts
from treegen.tables.notation import NO_TEXT, gist, tidy
from treegen.tables.numbers import Numbers, as_integers, is_whole, parse_numbers
from treegen.tables.sheet import Column, matches

_MOST_CLASSES = 30
_REGIONS = frozenset(["EU", "EMEA", "APAC", "LATAM", "ASIA", "AS", "SA", "AF", "OC", "OCE", "EUW"])
_SHORT_WORDS = frozenset(["no", "on", "ok", "up", "y", "n"])


def typed(
    column: Column,
    dialect: Dialect,
    notes: list[str],
    is_nominal: bool = False,
    dtype: str | None = None,
    is_label: bool = False,
) -> tuple["pd.Series[Any]", str]:
    """Return a column's values, and the unit that was written beside them."""
    numbers, unit = parse_numbers(column, dialect.missing), ""
    values: Any
    if is_nominal or (column.is_nominal and not dtype):
        values = as_names(column, dialect.missing)
    elif dtype or (_is_numeric_label(numbers, notes) if is_label else numbers.is_numeric):
        advice = "" if dtype else ". If the column holds categories, pass `categorical`"
        values, unit = numbers.checked(notes, advice), numbers.unit
        if not dtype and str(column.cells.type) in INTEGER_TYPES and not np.isnan(values).any():
            dtype = str(column.cells.type)
        if dtype in INTEGER_TYPES:
            values = as_integers(column, values, dtype)
    elif len(column.distinct[0]) > 2 * LIMITS["categories"]:  # bound to be left out or refused
        texts, places = column.distinct
        values = pd.Categorical.from_codes(places, pd.Index(texts.to_pandas()))
    else:
        if not is_label:
            _refuse_hexadecimal(column)
        values = learn_categories(column, dialect.missing, notes)
    return pd.Series(values, name=column.name, copy=False), unit


def _refuse_hexadecimal(column: Column) -> None:
    """Stop at readings such as 03EE. No guess is safe, since a later file's 0011 would pass for eleven."""
    texts, places = column.distinct
    are_many = _MOST_CLASSES < len(texts) < 0.9 * len(places)  # hashes all differ, and are identifiers
    padded = matches(texts, "(0|ffff)[0-9]*[a-f][0-9a-f]*")
    if are_many and padded.any() and matches(texts, "[0-9a-f]{0,8}").mean() > 0.95:
        raise InputError(
            f"{column.first(padded[places])}, which looks hexadecimal. Print readings in decimal. "
            "If these are codes, pass `categorical`, or leave them out with `drop`."
        )


def _is_numeric_label(numbers: Numbers, notes: list[str]) -> bool:
    # Beside the classes 0 and 1, ERR is a third class and not a reading that failed.
    if not replace(numbers, words=numbers.words | numbers.failed).is_numeric:
        return False
    if numbers.unit:
        return numbers.is_measured  # 12V and 24V are classes
    column = numbers.column
    if not column.is_text:
        return True
    # Measurements from two loggers may be written to different places. One writer's 1.1 and 1.10 are codes.
    kinds, rows = len(column.distinct[0]), len(column.cells)
    most = max(
        min(_MOST_CLASSES, 0.75 * rows), min(rows / 10, LIMITS["classes"]) * (len(column.origins) == 1)
    )
    if kinds > most or not (twins := numbers.twins()):
        return True
    if all(len(text.partition(".")[2]) > 2 for text in twins) or drifts(pd.Series(numbers.values)):
        return True
    notes.append(
        f"Column {column.name!r} has both {quote(twins[0])} and {quote(twins[1])}, so it holds classes. "
        "If they are one number, give it the type float32 in `types`."
    )
    return False


def learn_categories(
    column: Column, missing: Sequence[str], notes: list[str], as_written: bool = False
) -> "pd.Categorical[Any]":
    """Give spellings that differ only in case, width or a final stop the commonest of them."""
    written, places = column.distinct
    texts = [tidy(text) for text in written.to_pylist()]
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(places).tolist(), strict=True):
        counts[text] += count
    absent = {"", "?", *missing} if as_written else {*NO_TEXT, *missing}
    if "NA" in counts and not as_written and "NA" not in missing and _are_places(counts.keys() - absent):
        absent.remove("NA")
        notes.append(
            f"Column {column.name!r}: took 'NA' as a value. If it means missing, name it in `missing`."
        )
    meanings = {text: text for text in counts if text not in absent}
    if not as_written:
        meanings |= _merges(column.name, {text: counts[text] for text in meanings}, notes)
    return categorical([meanings.get(text) for text in texts], places)


def as_names(column: Column, missing: Sequence[str]) -> "pd.Series[Any]":
    """Read a column that is known to hold names or codes, each as it is written."""
    numbers = parse_numbers(column, missing)
    if numbers.are_codes:
        return pd.Series(numeric_categories(numbers.values), name=column.name)
    return pd.Series(learn_categories(column, missing, [], as_written=True), name=column.name)


def match_categories(
    column: Column, known: Sequence[Label | None], missing: Sequence[str]
) -> "pd.Categorical[Any]":
    """Spell each cell as the model does. A category that the model never saw stays as it is."""
    labels = [label for label in known if label is not None]
    exact: dict[str, Label | None] = dict.fromkeys([*NO_TEXT, *missing])
    exact |= {tidy(str(label)): label for label in labels} | {str(label): label for label in labels}
    alike = defaultdict(list)
    for label in labels:
        alike[gist(str(label))].append(label)
        if isinstance(label, bool):
            alike[str(int(label))].append(label)

    def meaning(text: str) -> Label | None:
        if text in exact:
            return exact[text]
        fits = alike.get(gist(text), [])
        return fits[0] if len(fits) == 1 else text

    written, places = column.distinct
    return categorical([meaning(tidy(text)) for text in written.to_pylist()], places)


def numeric_categories(values: NDArray[np.float64]) -> "pd.Categorical[Any]":
    kinds, places = np.unique(values, return_inverse=True)
    whole = is_whole(kinds[np.isfinite(kinds)])
    labels = [(int(kind) if whole else kind) if np.isfinite(kind) else None for kind in kinds.tolist()]
    return categorical(labels, places)


def categorical(meanings: Sequence[Label | None], places: NDArray[Any]) -> "pd.Categorical[Any]":
    """Build a column from what each distinct cell means, with its categories in sorted order."""
    labels = sorted({label for label in meanings if label is not None}, key=lambda x: (isinstance(x, str), x))
    codes: dict[Label | None, int] = {label: code for code, label in enumerate(labels)}
    by_place = np.array([codes.get(label, -1) for label in meanings], dtype=np.int32)
    return pd.Categorical.from_codes(by_place[places], pd.Index(labels))


def _are_places(texts: set[str]) -> bool:
    """Tell whether `NA` among these would be North America or Namibia."""
    are_countries = len(texts) > 2 and all(re.fullmatch("[A-Z]{2}", text) for text in texts)
    return are_countries or bool(texts & _REGIONS)


def _merges(name: str, counts: dict[str, int], notes: list[str]) -> dict[str, str]:
    groups = defaultdict(list)
    for text in sorted(counts, key=lambda text: -counts[text]):
        groups[gist(text)].append(text)
    merges, apart = {}, []
    for usual, *others in groups.values():
        for other in others:
            # In symbols, such as a and A or mW and MW, case has meaning. A slip is rare beside its twin.
            is_symbol = max(len(usual), len(other)) <= 2 and gist(usual) not in _SHORT_WORDS
            if is_symbol and counts[other] > 1 and 5 * counts[other] > counts[usual]:
                apart += [usual, other]
            else:
                merges[other] = usual
    if apart:  # case has meaning here, so it has for the rare symbols too
        merges = {other: usual for other, usual in merges.items() if len(other) > 2}
        notes.append(f"Column {name!r}: kept {listed(list(dict.fromkeys(apart)))} apart, as case may matter.")
    if merges:
        some = ", ".join(f"{quote(other)} as {quote(usual)}" for other, usual in list(merges.items())[:3])
        notes.append(
            f"Column {name!r}: read {some}{', ...' * (len(merges) > 3)}. "
            "`categorical` keeps each spelling apart."
        )
    return merges
