"""Reading a column as categories, so that one thing has one spelling."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.model import Label
from treegen.model.wording import listed, quote
from treegen.tables.notation import NO_TEXT, gist, tidy
from treegen.tables.numbers import is_whole, parse_numbers
from treegen.tables.sheet import Column

_REGIONS = frozenset(["EU", "EMEA", "APAC", "LATAM", "ASIA", "AS", "SA", "AF", "OC", "OCE", "EUW"])
_SHORT_WORDS = frozenset(["no", "on", "ok", "up", "y", "n"])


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
    """Read a column that names groups or recordings, of which there may be any number."""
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
