"""What the splits above a node have shown about the inputs that reach it."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from treegen.model import INTEGER_TYPES, Feature, Split, Switch, Threshold
from treegen.model.floats import rank

_INFINITY = rank(math.inf)


class Span(NamedTuple):
    """The numbers from `low` to `high`, and perhaps a missing value. Floats are counted by their rank."""

    low: int
    high: int
    missing: bool


Region: TypeAlias = dict[int, Span | frozenset[int]]
"""By feature, a span of numbers or a set of codes. A feature that is not listed can be anything."""


def whole_span(feature: Feature) -> Span:
    return Span(*INTEGER_TYPES.get(feature.type, (-_INFINITY, _INFINITY)), feature.can_be_missing)


def limit_rank(split: Threshold, feature: Feature) -> int:
    """Return the last rank, or integer, that the split sends left."""
    if feature.type == "float32":
        return rank(split.limit)
    low, high = INTEGER_TYPES[feature.type]
    return math.floor(min(max(split.limit, low - 1), high))


def divide(region: Region, split: Split, features: Sequence[Feature]) -> list[Region | None]:
    """Return the part of the region that goes to each child, or None where nothing does."""
    feature, known = features[split.feature], region.get(split.feature)
    if isinstance(split, Switch):
        groups: list[list[int]] = [[] for _ in range(split.arity)]
        for code in known or range(feature.code_count):
            groups[split.routes[code]].append(code)
        return [region | {split.feature: frozenset(codes)} if codes else None for codes in groups]
    low, high, missing = known or whole_span(feature)
    limit = limit_rank(split, feature)
    left = Span(low, min(high, limit), bool(missing) and split.missing_left)
    right = Span(max(low, limit + 1), high, bool(missing) and not split.missing_left)
    return [region | {split.feature: s} if s.low <= s.high or s.missing else None for s in (left, right)]
