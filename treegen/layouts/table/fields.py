"""Numbers as bit fields, lowest bit first: how Python writes them, and how the walker reads them back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen import loops
from treegen.layouts.parts import narrowest
from treegen.loops import Builder, Expr, Function
from treegen.targets import Traits

Numbers: TypeAlias = NDArray[np.int64]


def bit_length(values: ArrayLike) -> Numbers:
    return np.frexp(values)[1].astype(np.int64)


@dataclass(frozen=True)
class Grain:
    """Where records may start, and so what the walker's positions count."""

    unit: int
    """1 for any bit, or 8 for whole bytes."""
    word: int
    """The bits in each element of the array."""
    traits: Traits

    @property
    def window(self) -> int:
        """The most bits that one read gives: from two words, or from four bytes."""
        return 32 if self.unit == 8 else 25 if self.word == 8 else min(32, self.word + 1)

    def units(self, bits: int) -> int:
        return -(-bits // self.unit)

    def type(self, most: int) -> str:
        """Name the cheapest type that counts this far."""
        return narrowest(0, most, self.traits.word_bits)


def grains(traits: Traits) -> list[Grain]:
    return [
        Grain(8, 8, traits),
        *(Grain(1, word, traits) for word in ((8,) if traits.is_8_bit else (32, 16))),
    ]


class Field(NamedTuple):
    name: str
    start: int
    width: int
    first_bit: int = 0
    """Of the number. One that is wider than a read is stored as several fields."""

    @property
    def end(self) -> int:
        return self.start + self.width

    def of(self, word: Expr, is_last: bool, grain: Grain) -> Expr:
        """Take the field from a word. If it is the last there, the bits above it are left as they are."""
        whole = (
            self.start // 8 * 8 * grain.traits.is_8_bit
        )  # such a chip shifts bytes for free, and bits slowly
        value = (word >> whole).to(grain.type(2 ** (self.end - whole) - 1)) >> self.start - whole
        return (value if is_last else value & 2**self.width - 1).to(grain.type(2**self.width - 1))


class BitRecord:
    """Rows of named numbers. A column that never varies takes no bits."""

    def __init__(self, grain: Grain, columns: Mapping[str, Numbers], open_ended: str = "") -> None:
        """The `open_ended` column comes last, and in each row takes only as many bits as the caller says."""
        self._grain, self._columns, self._open_ended = grain, columns, open_ended
        self.most = {name: int(own.max(initial=0)) for name, own in columns.items()}
        fields = [
            Field(name, 0, min(most.bit_length() - first_bit, grain.window), first_bit)
            for name, most in self.most.items()
            if name == open_ended or (columns[name] != most).any()
            for first_bit in range(0, most.bit_length(), grain.window)
        ]
        self.fields = _in_bytes(fields) if grain.unit == 8 else _in_turn(fields)
        ends = (own.start if own.name == open_ended else own.end for own in self.fields)
        self.length = grain.units(max(ends, default=0))
        """In the grain's units, without the open-ended column."""

    def __str__(self) -> str:
        return describe(self.fields, self._open_ended)

    def rows(self) -> NDArray[np.object_]:
        """Return each row's bits, as a Python int."""
        rows = np.zeros(len(next(iter(self._columns.values()))), dtype=object)
        for own in self.fields:
            rows |= (self._columns[own.name] >> own.first_bit & 2**own.width - 1).astype(object) << own.start
        return rows

    def read(
        self, f: Builder, stream: "BitStream", at: Expr, label: str, advance: bool = False
    ) -> dict[str, Expr]:
        """Return each column of the row at this position. The open-ended one has other bits above it."""
        grain, pending, passed = self._grain, self.fields, 0
        found = {name: loops.constant(most, grain.type(most)) for name, most in self.most.items()}
        while pending:
            start = pending[0].start // grain.unit
            moved = (own._replace(start=own.start - start * grain.unit) for own in pending)
            taken = [own for own in moved if own.end <= grain.window]
            if advance:
                f.add(at, start - passed)
                passed = start
            value, is_clean = stream.read(at + (start - passed), taken[-1].end)
            value = f.let(
                f"{taken[0].name}_bits{taken[0].first_bit or ''}" if start else f"{label}_bits", value
            )
            for own in taken:
                part = own.of(value, own.name == self._open_ended or (is_clean and own is taken[-1]), grain)
                higher = part.to(grain.type(self.most[own.name])) << own.first_bit
                found[own.name] = found[own.name] | higher if own.first_bit else part
            pending = pending[len(taken) :]
        if advance:
            f.add(at, self.length - passed)
        return found


def describe(fields: Sequence[Field], open_ended: str = "") -> str:
    """Say which bits each field takes."""
    ends = ("" if own.name == open_ended else own.end - 1 for own in fields)
    places = (
        own.start if own.start == end else f"{own.start}..{end}"
        for own, end in zip(fields, ends, strict=True)
    )
    return ", ".join(f"{own.name} {place}" for own, place in zip(fields, places, strict=True))


def _in_turn(fields: Sequence[Field]) -> list[Field]:
    starts = accumulate((own.width for own in fields), initial=0)
    return [own._replace(start=start) for own, start in zip(fields, starts, strict=False)]


def _in_bytes(fields: Sequence[Field]) -> list[Field]:
    """Start each field on a byte, unless it fits in what a wider one has left of a byte."""
    placed, ends = [], list[int]()
    for own in sorted(fields, key=lambda own: (own.first_bit, -own.width)):
        fitting = (place for place, end in enumerate(ends) if own.width <= -end % 8 and not own.first_bit)
        if (place := next(fitting, len(ends))) == len(ends):
            ends.append(-(-max(ends, default=0) // 8) * 8)
        placed.append(own._replace(start=ends[place]))
        ends[place] += own.width
    return sorted(placed, key=lambda own: own.start)


def low_bits(value: Expr, count: Expr) -> Expr:
    """Keep the lowest `count` bits, which are fewer than 32."""
    return value & ((loops.constant(1, "uint32") << count) - 1).to(value.type)


class BitStream:
    """The array of all the records, as the walker sees it."""

    def __init__(self, name: str, grain: Grain, length: int) -> None:
        self.name, self.grain = name, grain
        self.type = f"uint{grain.word}"
        padding = 3 if grain.word == 8 else 1  # a read of the last field may run past it
        self.count = (length * grain.unit - 1) // grain.word + 1 + padding
        self.size = self.count * grain.word // 8
        self.position_type = narrowest(0, length + 64, max(16, grain.traits.word_bits))
        self._array = loops.table(name, self.type, self.count, padding)
        self.peek = self._peek() if grain.unit == 1 else None

    def read(self, at: Expr, bits: int) -> tuple[Expr, bool]:
        """Return a number that starts with these bits, and whether it has only zeros above them."""
        if self.peek:
            return self.peek(at).to(self.grain.type(2**bits - 1)), False
        count = -(-bits // 8)
        return self._bytes(at, count), count != 3 or not self.grain.traits.needs_progmem

    def pack(self, pieces: Sequence[tuple[int, int]]) -> NDArray[Any]:
        """Join numbers, each given with its length in the grain's units."""
        digits = "".join(f"{value:0{length * self.grain.unit}b}" for value, length in pieces[::-1] if length)
        dtype = np.dtype(self.type).newbyteorder("<")
        joined = int(digits or "0", 2).to_bytes(self.count * dtype.itemsize, "little")
        return np.frombuffer(joined, dtype).astype(self.type)

    def _bytes(self, at: Expr, count: int) -> Expr:
        type = self.grain.type(256**count - 1)
        if count == 1:
            return self._array[at].to(type)
        if (
            self.grain.traits.needs_progmem
        ):  # its compiler is slow to join bytes, so a template reads them at once
            return loops.call(f"{self.name}_{type}_at", type, at.to("uint32"))
        return loops.call(f"{self.name}_{count}_bytes", type, at)

    def functions(self) -> Iterator[Function]:
        """Those that a read may call."""
        if self.peek:
            yield self.peek
            return
        for count in (2, 3, 4):
            f = Builder(f"{self.name}_{count}_bytes", returns="uint32")
            at = f.parameter("at", self.position_type)
            value = f.var("value", self._array[at], "uint32")
            for place in range(1, count):
                f.set(value, value | self._array[at + place].to("uint32") << 8 * place)
            f.return_(value)
            yield f.finish()

    def _peek(self) -> Function:
        f = Builder(
            f"{self.name}_peek", f"At least {self.grain.window} bits from this position on.", "uint32"
        )
        at = f.parameter("at", self.position_type)
        if self.grain.word == 8:
            f.return_(self._bytes(at >> 3, 4) >> (at & 7))
            return f.finish()
        word, used = f.let("first", at // self.grain.word), f.let("used", at % self.grain.word)
        if self.grain.word == 16:
            f.return_((self._array[word].to("uint32") | self._array[word + 1].to("uint32") << 16) >> used)
        else:
            high = f.let(
                "high", loops.wrapping(self._array[word + 1], "<<", 31 - used), remark="32 would be too far"
            )
            f.return_(self._array[word] >> used | loops.wrapping(high, "<<", 1))
        return f.finish()
