"""Single inputs: one that lies in a region, and the awkward ones to try at a split."""

import math

from treegen.chips import nan_with_bits
from treegen.model import Feature, Threshold
from treegen.model.floats import from_rank, rank
from treegen.passes import Span, limit_rank, whole_span

# The sign bit, then a signalling NaN next to infinity, then all ones: each fools some comparison of bits.
ODD_NANS = tuple(map(nan_with_bits, (0xFFC00000, 0x7F800001, 0xFF800001, 0x7FFFFFFF, 0xFFFFFFFF)))


def inside(feature: Feature, known: Span | frozenset[int], wish: float) -> float | None:
    """Return the allowed input that is nearest to `wish`, or None if the region holds no input at all."""
    if isinstance(known, frozenset):
        return wish if wish in known else float(max(known))
    is_missing = math.isnan(wish) or _is_hidden(feature, _place(feature, wish))
    if not (is_missing and known.missing):
        start = min(max(0 if math.isnan(wish) else _place(feature, wish), known.low), known.high)
        first, last = _hidden(feature)
        for place in (start, first - 1, last + 1):
            if known.low <= place <= known.high and not _is_hidden(feature, place):
                return _value(feature, place)
    return missing_value(feature) if known.missing else None


def missing_value(feature: Feature) -> float | None:
    if feature.type == "float32":
        return math.nan
    first, last = _hidden(feature)
    return float(first) if first <= last else None


def sides(feature: Feature, split: Threshold) -> list[float]:
    """Return the last input that goes left and the first that goes right, where the type has them."""
    limit = limit_rank(split, feature)
    return _values(feature, [limit, limit + 1])


def extremes(feature: Feature, known: Span) -> list[float]:
    """List the ends of a span, and the negative and missing inputs that a cheap test could let into it."""
    missing = missing_value(feature)
    return _values(feature, [known.low, known.high, -known.high]) + ([] if missing is None else [missing])


def awkward(feature: Feature, split: Threshold, known: Span) -> list[float]:
    """List the rarer inputs that reach this split, given what the splits above it let through."""
    limit, whole = limit_rank(split, feature), whole_span(feature)
    first, last = _hidden(feature)
    # Next to zero lie the subnormals, and next to infinity the largest floats. Mirrors try the sign bit.
    places = {limit - 1, -limit, -limit - 1, -1, 0, 1, whole.low, whole.low + 1, whole.high - 1, whole.high}
    if first <= last:
        places |= {first - 1, first, last, last + 1}
    reaching = [
        place
        for place in sorted(places - {limit, limit + 1})
        if (known.missing if _is_hidden(feature, place) else known.low <= place <= known.high)
    ]
    if feature.type != "float32":
        return _values(feature, reaching)
    has_zero = 0 in reaching or limit in (0, -1)
    return [*_values(feature, reaching), *[-0.0] * has_zero, *ODD_NANS * known.missing]


def _place(feature: Feature, value: float) -> int:
    return rank(value) if feature.type == "float32" else int(value)


def _value(feature: Feature, place: int) -> float:
    return from_rank(place) if feature.type == "float32" else float(place)


def _values(feature: Feature, places: list[int]) -> list[float]:
    low, high, _ = whole_span(feature)
    return [_value(feature, place) for place in places if low <= place <= high]


def _hidden(feature: Feature) -> tuple[int, int]:
    """Return the first and last place of the numbers that mean "missing". With none, the first is higher."""
    if not feature.missing:
        return 1, 0
    first, last = feature.missing
    if feature.type == "float32":
        return rank(first), rank(last)
    low, high, _ = whole_span(feature)
    return max(low, math.ceil(first)), min(high, math.floor(last))


def _is_hidden(feature: Feature, place: int) -> bool:
    first, last = _hidden(feature)
    return first <= place <= last
