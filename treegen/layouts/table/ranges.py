"""A short code for the numbers in a table.

The numbers of each role (a key's limits, or the leaves) fall into a few ranges. A record names its range
with a tag, and then needs only its offset within it. A range of one number needs no offset, so a limit that
repeats is stored once.
"""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen import loops
from treegen.layouts.parts import narrowest
from treegen.layouts.table.fields import BitRecord, Field, Grain, Numbers, bit_length, low_bits
from treegen.loops import Builder, Expr

_MOST_RANGES = 512
_ENTRY_BITS = 32  # what a range is taken to cost while their number is chosen


class Decoded(NamedTuple):
    role: Expr
    value: Expr
    width: Expr
    """Of an offset whose width varies; otherwise 0."""


@dataclass(frozen=True)
class RangeCode:
    """A range holds `lowest + base + (offset << shift)`, for offsets of `width` bits."""

    tags: Numbers
    offsets: Numbers
    """One for each number that is coded, as are the tags. The rest have one for each range."""
    roles: Numbers
    bases: Numbers
    widths: Numbers
    shifts: Numbers
    lowest: int
    is_bytewise: bool = False
    """Whether the chip shifts so slowly that a base must start on a byte, and lose only whole bytes."""

    @cached_property
    def is_ragged(self) -> bool:
        return bool(np.ptp(self.widths))

    @property
    def extra_bits(self) -> Numbers:
        """For each number, the bits that its offset takes beyond its record's fixed length."""
        return self.widths[self.tags] * self.is_ragged

    def record(self, grain: Grain, before: Mapping[str, Numbers]) -> BitRecord:
        return BitRecord(
            grain, {**before, "tag": self.tags, "offset": self.offsets}, "offset" * self.is_ragged
        )

    @cached_property
    def arrays(self) -> dict[str, tuple[list[Field], NDArray[Any]]]:
        """What describes the ranges, as far as they differ. Bases share that word, unless smaller alone."""
        columns = {"width": self.widths, "shift": self.shifts, "role": self.roles, "base": self.bases}
        columns = {name: own for name, own in columns.items() if np.ptp(own)}
        if (self.roles == np.arange(len(self.roles))).all():
            columns.pop("role", None)
        ways = [{"ranges": columns}]
        if "base" in columns:
            ways.append(
                {
                    "ranges": {name: own for name, own in columns.items() if name != "base"},
                    "bases": {"base": self.bases},
                }
            )
        built = ({name: _words(own, self.is_bytewise) for name, own in way.items() if own} for way in ways)
        fit = (way for way in built if all(words.itemsize <= 4 for _, words in way.values()))
        return min(fit, key=lambda way: sum(words.itemsize for _, words in way.values()))

    @cached_property
    def bits(self) -> int:
        """Of all the tags, offsets and ranges."""
        tags = len(self.tags) * (len(self.bases) - 1).bit_length()
        return (
            tags
            + int(self.widths[self.tags].sum())
            + 8 * sum(words.nbytes for _, words in self.arrays.values())
        )

    def decode(self, f: Builder, grain: Grain, name: str, row: Mapping[str, Expr], type: str) -> Decoded:
        """Look up a record's tag in the arrays that start with this name. `type` is unsigned."""
        firsts = {"width": self.widths, "shift": self.shifts, "base": self.bases, "role": self.roles}
        known = {key: loops.constant(int(own[0]), grain.type(int(own[0]))) for key, own in firsts.items()}
        known["role"] = row["tag"] if np.ptp(self.roles) else known["role"]
        tag = f.let("tag", row["tag"]) if len(self.arrays) > 1 else row["tag"]
        for key, (fields, words) in self.arrays.items():
            word = loops.table(f"{name}_{key}", words.dtype.name, len(words))[tag]
            word = f.let("range", word.to(grain.type(int(words.max())))) if fields[1:] else word
            for own in fields:
                value = own.of(word, own is fields[-1], grain)
                known[own.name] = value.to(type) << own.first_bit if own.name == "base" else value
        width = f.let("width", known["width"]) if self.is_ragged else loops.constant(0, "uint8")
        offset = low_bits(row["offset"], width) if self.is_ragged else row["offset"]
        base, offset = (
            f.let(label, own) if self.arrays and own.operands else own
            for label, own in (("base", known["base"].to(type)), ("offset", offset))
        )
        value = base + (offset.to(type) << known["shift"])
        lowest = loops.constant(self.lowest, "int64").to(type)
        return Decoded(known["role"], loops.wrapping(value, "+", lowest), width)


def _words(columns: Mapping[str, Numbers], is_bytewise: bool) -> tuple[list[Field], NDArray[Any]]:
    """Join columns into words. A base, which comes last, sheds no more trailing zeros than it must."""
    fields, used = [], 0
    for name, own in columns.items():
        length = int(own.max()).bit_length()
        zeros = _trailing_zeros(own) if name == "base" else 0
        if is_bytewise and name == "base":
            used, zeros = -(-used // 8) * 8, min(zeros, length - 1) // 8 * 8
        room = np.dtype(narrowest(0, 2 ** (used + length - zeros) - 1)).itemsize * 8
        zeros = 0 if used + length <= room else used if used <= zeros and length <= room else zeros
        fields.append(Field(name, used, length - zeros, zeros))
        used += length - zeros
    words = np.sum([columns[own.name] >> own.first_bit << own.start for own in fields], axis=0)
    return fields, words.astype(narrowest(0, 2**used - 1))


def range_codes(roles: Numbers, values: Numbers, grain: Grain, spare: int) -> list[RangeCode]:
    """Return the plain codes, whose tag is the role, and the best of each cleverer kind.

    `spare` bits of the record come before the tag.
    """
    lowest, span = int(values.min()), int(np.ptp(values))
    found = [_plain(roles, values, lowest)]
    if span == 0 or span >= 2**32 or values.max() >= 2**32:
        return found
    if lowest > 0 or span >= 2**30:  # so that the walker need not add the lowest back
        values, lowest = values % 2**32, 0
        found.append(_plain(roles, values, 0))
    places, inverse, counts = np.unique(
        roles << 33 | values - lowest, return_inverse=True, return_counts=True
    )
    distinct = _Distinct(places >> 33, places & 2**33 - 1, counts, inverse, lowest, grain.traits.is_8_bit)
    clever = [*distinct.even(grain), *(distinct.ragged(grain, spare) if grain.unit == 1 else ())]
    return found + [own for own in clever if own.bits < found[0].bits + len(values) * (grain.unit - 1)]


def _plain(roles: Numbers, values: Numbers, lowest: int) -> RangeCode:
    shift, zeros = _trailing_zeros(values - lowest), np.zeros(roles.max() + 1, dtype=np.int64)
    offsets: Numbers = values - lowest >> shift
    widths = zeros + bit_length(offsets.max())
    return RangeCode(roles, offsets, np.arange(len(zeros)), zeros, widths, zeros + shift, lowest)


@dataclass(frozen=True)
class _Distinct:
    """The different numbers, in order of role and then value."""

    roles: Numbers
    values: Numbers
    counts: Numbers
    inverse: Numbers
    lowest: int
    is_bytewise: bool

    def even(self, grain: Grain) -> Iterator[RangeCode]:
        """RangeCode of one width, so that records have one length. A width of 0 makes a dictionary."""
        found = []
        for width in range(int(self.values.max()).bit_length()):
            starts = np.flatnonzero(np.diff(self.roles << 33 | self.values >> width, prepend=-1))
            tag = (len(starts) - 1).bit_length()
            estimate = (tag + width) * len(self.inverse) + len(starts) * (16 if width else 40)
            found.append((estimate, width, starts))
        for _, width, starts in [
            found[0],
            *sorted(found[1:], key=lambda own: own[0])[: 2 if grain.unit == 1 else 12],
        ]:
            yield self._ranges(starts, width, is_even=True)

    def ragged(self, grain: Grain, spare: int) -> Iterator[RangeCode]:
        """The shortest codes without shifts and with them, and the shortest that one read takes in whole."""
        top = int(self.values.max()).bit_length()
        roles, widest = np.flatnonzero(np.diff(self.roles, prepend=-1)).tolist(), min(31, grain.window)
        found = list(self._refined(roles, _MOST_RANGES))
        for tag in range((len(roles) - 1).bit_length(), 8):
            width = grain.window - spare - tag
            if width < top and len(starts := self._covering(2**width - 2 ** max(0, top - 22))) <= 2**tag:
                found += self._refined(starts, 2**tag)
        found = sorted((own for own in found if own.widths.max() <= widest), key=lambda own: own.bits)
        kinds: dict[tuple[bool, bool], RangeCode] = {}
        for own in found:
            is_one_read = spare + (len(own.bases) - 1).bit_length() + own.widths.max() <= grain.window
            kinds.setdefault((bool(np.ptp(own.shifts)), bool(is_one_read)), own)
        yield from kinds.values()

    def _covering(self, span: int) -> list[int]:
        """Return the starts of the fewest ranges that each span less than this."""
        places, starts = self.roles << 34 | self.values, [0]
        while starts[-1] < len(places) and len(starts) <= _MOST_RANGES:
            starts.append(int(np.searchsorted(places, places[starts[-1]] + span)))
        return starts[:-1]

    def _refined(self, starts: list[int], most: int) -> Iterator[RangeCode]:
        """Cut the ranges in two, the most rewarding first, and stop where the tag would need another bit."""
        fewest, starts, ends = len(starts), list(starts), [*starts[1:], len(self.roles)]
        pending = [self._best_cut(*own) for own in zip(starts, ends, strict=True) if own[1] - own[0] > 1]
        heapq.heapify(pending)
        bits = [0]
        while pending and len(starts) < min(most, fewest + 4 + len(self.inverse) // 6):
            loss, start, cut, end = heapq.heappop(pending)
            starts.append(cut)
            bits.append(bits[-1] + loss + _ENTRY_BITS)
            for own in ((start, cut), (cut, end)):
                if own[1] - own[0] > 1:
                    heapq.heappush(pending, self._best_cut(*own))
        tags = range((fewest - 1).bit_length(), (len(starts) - 1).bit_length() + 1)
        counts = [fewest + int(np.argmin(bits[: 2**tag - fewest + 1])) for tag in tags]
        counts.sort(key=lambda count: bits[count - fewest] + (count - 1).bit_length() * len(self.inverse))
        top = int(self.values.max()).bit_length()
        for count, has_shifts in product(dict.fromkeys(counts[:2]), (False, True)):
            others = int(self.roles.max()).bit_length() + min(top, 31).bit_length() * (1 + has_shifts)
            for coarse in {0, *(max(0, top - word + others) for word in (16, 32) if word > others)}:
                yield self._ranges(np.sort(starts[:count]), coarse, has_shifts=has_shifts)

    def _best_cut(self, start: int, end: int) -> tuple[int, int, int, int]:
        """Return what the best cut adds to the offsets' bits, and then the three ends of its two parts."""

        def lengths(steps: Numbers, counts: Numbers) -> Numbers:
            union = np.bitwise_or.accumulate(steps)
            return bit_length(np.cumsum(steps) // np.maximum(union & -union, 1)) * np.cumsum(counts)

        steps, counts = np.diff(self.values[start:end]), self.counts[start:end]
        left, right = lengths(np.append(0, steps), counts), lengths(np.append(0, steps[::-1]), counts[::-1])
        totals = left[:-1] + right[-2::-1]
        return int(totals.min() - left[-1]), start, start + int(totals.argmin()) + 1, end

    def _ranges(
        self, starts: Numbers, coarse: int, is_even: bool = False, has_shifts: bool = False
    ) -> RangeCode:
        """Bases lose their `coarse` lowest bits, which makes them shorter and their offsets longer."""
        bases = self.values[starts] >> coarse << coarse
        tags = np.searchsorted(starts, np.arange(len(self.values)), side="right") - 1
        offsets: Numbers = self.values - bases[tags]
        unions = np.bitwise_or.reduceat(offsets, starts)
        shifts = np.maximum(bit_length(unions & -unions) - 1, 0)
        shifts = shifts if has_shifts else np.full_like(shifts, _trailing_zeros(unions))
        widths = bit_length(unions >> shifts)
        widths = np.full_like(widths, widths.max()) if is_even else widths
        stored = (offsets >> shifts[tags])[self.inverse]
        return RangeCode(
            tags[self.inverse],
            stored,
            self.roles[starts],
            bases,
            widths,
            shifts,
            self.lowest,
            self.is_bytewise,
        )


def _trailing_zeros(values: Numbers) -> int:
    union = int(np.bitwise_or.reduce(values))
    return max((union & -union).bit_length() - 1, 0)
