"""Naming columns, and finding the one that a user or a model means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TypeAlias

from treegen.errors import InputError
from treegen.model.wording import listed
from treegen.tables.notation import is_unit

Reference: TypeAlias = str | int
"""A column's name, or its number from 1."""

_LABEL_NAME = re.compile(r"(class)?(label|class|target|gesture|activity)(name)?|标签|类别")
_ANSWER_NAME = re.compile(
    r"(.* )?(labels?|class|target|faulty?|failure|anomaly|anomalous|abnormal|outlier|attack|defect)( .*)?"
    r"|state|status|condition|result|outcome|diagnosis|category|y"
)


def loosely(name: str) -> str:
    """Reduce a name to what stays the same when someone types it again."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def words_of(name: str) -> str:
    """Spell `sampleID`, `sample_id` and `Sample ID.` alike. Signs alone, such as `#`, give no words."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def names_a_label(name: str) -> bool:
    return bool(_LABEL_NAME.fullmatch(loosely(name)))


def may_name_a_label(name: str) -> bool:
    return names_a_label(name) or bool(_ANSWER_NAME.fullmatch(words_of(name)))


def unit_in(name: str) -> str:
    """Return the unit that ends a name such as `A_X [mg]` or `Temp(C)`."""
    found = re.search(r"\[([^\[\]]{1,12})\]$|\(([^()]{1,12})\)$", name)
    unit = (found[1] or found[2]).strip() if found else ""
    return unit if is_unit(unit) or (name.endswith("]") and not unit.isdecimal()) else ""


def numbered(count: int) -> list[str]:
    """Name the columns of a file that has no header."""
    return [f"column_{number}" for number in range(1, count + 1)]


def distinct_names(header: Sequence[str]) -> list[str]:
    """Name blank cells after their place, and number any repeats."""
    names = [
        unicodedata.normalize("NFC", name) or f"unnamed_{place}" for place, name in enumerate(header, start=1)
    ]
    taken, copies = set(names), dict.fromkeys(names, 0)
    for index, name in enumerate(names):
        copies[name] += 1
        if copies[name] > 1:
            while f"{name}_{copies[name]}" in taken:
                copies[name] += 1
            names[index] = f"{name}_{copies[name]}"
    return names


def locate(wanted: Iterable[str], names: Sequence[str]) -> dict[str, int]:
    """Find each wanted name exactly, or else loosely among the columns that are left, if only one fits."""
    free = {name: index for index, name in enumerate(names)}
    places = {name: free.pop(name, None) for name in dict.fromkeys(wanted)}
    alike = defaultdict(list)
    for name, index in free.items():
        alike[loosely(name)].append(index)
    for name, place in places.items():
        if place is None and len(alike[loosely(name)]) == 1:
            places[name] = alike[loosely(name)].pop()
    return {name: place for name, place in places.items() if place is not None}


def resolve(reference: Reference, names: Sequence[str], option: str) -> str:
    """Return the column that an option means. Text that is both a name and a number means the name."""
    if isinstance(reference, str) and (found := locate([reference], names)):
        return names[found[reference]]
    if re.fullmatch(r"-?\d{1,9}", str(reference)):
        if 1 <= int(reference) <= len(names):
            return names[int(reference) - 1]
        raise InputError(f"{option}: there is no column {reference}. Give a number from 1 to {len(names)}.")
    raise InputError(f"{option}: there is no column {reference!r}. {suggestion(str(reference), names)}")


def suggestion(mistyped: str, names: Sequence[str]) -> str:
    by_key = {loosely(name): name for name in names}
    close = get_close_matches(loosely(mistyped), by_key, n=1)
    return f"Did you mean {by_key[close[0]]!r}?" if close else f"The columns are {listed(names)}."
