"""How conditions, values and names are put into words, wherever they are shown to a person."""

import math
from collections.abc import Collection, Sequence

from treegen.model.feature import UNKNOWN, Feature
from treegen.model.floats import shortest
from treegen.model.tree import Split, Switch


def describe(feature: Feature, split: Split, child: int, *, missing: bool = True) -> str:
    """Say which values a split sends to this child. `missing=False` leaves a number's missing side unsaid."""
    if isinstance(split, Switch):
        return describe_codes(feature, [code for code, route in enumerate(split.routes) if route == child])
    low, high = (None, split.limit) if child == 0 else (split.limit, None)
    takes_missing = split.missing_left == (child == 0)
    return describe_range(feature, low, high, takes_missing and (missing or split.limit == math.inf))


def describe_range(feature: Feature, low: float | None, high: float | None, missing: bool) -> str:
    """Word `low < x <= high`, where None is no bound."""
    name, missing = printable(feature.name), missing and feature.can_be_missing
    top = math.inf if high is None else high
    if low is not None and low >= top:
        return f"{name} is missing" if missing else f"{name} has no possible value"
    if low is None and top == math.inf:
        return f"{name} is anything" if missing else f"{name} is not missing"
    if low is None:
        words = f"{name} <= {number(top)}"
    elif top == math.inf:
        words = f"{name} > {number(low)}"
    else:
        words = f"{number(low)} < {name} <= {number(top)}"
    return f"{words} or missing" if missing else words


def describe_codes(feature: Feature, codes: Collection[int]) -> str:
    """Word a set of category codes. "Unknown" is any value that the feature does not list."""
    name = printable(feature.name)
    labels = [feature.categories[code - 1] for code in sorted(codes) if code != UNKNOWN]
    listed = [printable(label) for label in labels if label is not None]
    others = " or ".join(["missing"] * (None in labels) + ["unknown"] * (UNKNOWN in codes))
    if not listed:
        return f"{name} is {others}" if others else f"{name} has no possible value"
    words = f"{name} = {listed[0]}" if len(listed) == 1 else f"{name} in {', '.join(listed)}"
    return f"{words} or {others}" if others else words


def number(value: float) -> str:
    """Spell a limit or an input with the fewest digits that name it exactly."""
    return str(int(value)) if abs(value) <= 2**32 and value % 1 == 0 else repr(shortest(value))


def printable(label: object) -> str:
    """Escape what a terminal would obey or hide: control characters, line breaks, direction marks."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(label)) or '""'


def quote(text: str, most: int = 60) -> str:
    return repr(text if len(text) <= most else text[:most] + "...")


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quote, names[:most])) + more


def counted(count: float, one: str, many: str = "") -> str:
    return f"{count:,.0f} {one if round(count) == 1 else many or one + 's'}"


def category(feature: Feature, code: int) -> str:
    label = ("unknown", *feature.categories)[code]
    return "missing" if label is None else printable(label)
