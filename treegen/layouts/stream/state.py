"""What a stream remembers between samples: the totals of each part of a window, and a few recent values."""

from collections.abc import Sequence
from functools import cached_property

from treegen.layouts.parts import narrowest
from treegen.loops import ArrayOf, Struct
from treegen.model import Measure, Stream
from treegen.model.measures import BANDS, SATURATING, STEPPED, Kind
from treegen.model.stream_units import measure_name, signal_name

Field = tuple[str, str | ArrayOf | Struct, str]
Signal = tuple[int, int]
"""A channel, and an octave of it."""

PAIRED: tuple[Kind, ...] = ("agreement", "lead")
EXTREMES: dict[Kind, tuple[Kind, ...]] = {
    "minimum": ("minimum",),
    "maximum": ("maximum",),
    "range": ("minimum", "maximum"),
    "peak time": ("maximum",),
    "trough time": ("minimum",),
}
"""The extremes that each kind of measure needs."""


def signals_of(measure: Measure) -> list[Signal]:
    channels = (measure.channel, measure.at) if measure.kind in PAIRED else (measure.channel,)
    return [(channel, measure.octave) for channel in channels]


def totals_of(measure: Measure) -> list[Measure]:
    """Return what is kept for a measure. Measures that need one extreme share it."""
    extremes = [Measure(kind, measure.channel, measure.octave) for kind in EXTREMES.get(measure.kind, ())]
    return extremes + [measure] * (measure.kind not in ("minimum", "maximum", "range"))


def total_type(measure: Measure, part: int) -> str:
    terms = measure.terms(part)
    if measure.kind in SATURATING:
        return narrowest(0, measure.ceiling(part))
    if measure.kind in PAIRED:
        return narrowest(-2 * terms, 2 * terms)
    if measure.kind in ("rises", "peak time", "trough time"):
        return narrowest(0, terms)
    return {"mean": "int32", "peak change": "uint16", "peak band": "uint16"}.get(measure.kind, "int16")


class State:
    """Names here are keys. `labels` has the words for each, from which a language makes an identifier."""

    def __init__(self, stream: Stream, feature_count: int) -> None:
        self.stream, self.labels = stream, dict[str, str]()
        self._keys: dict[object, str] = {}
        self.totals = sorted(
            dict.fromkeys(total for measure in stream.measures for total in totals_of(measure)),
            key=lambda own: (own.octave, own.channel),
        )
        self.features = Struct(
            "Features", tuple((f"#{place}", "uint8", "") for place in range(feature_count))
        )

    def name(self, signal: Signal, role: str) -> str:
        return self._key((signal, role), f"{signal_name(self.stream, *signal)} {role}")

    def field(self, total: Measure) -> str:
        return self._key(total, measure_name(self.stream, total))

    def needing(self, *kinds: Kind) -> list[Signal]:
        return sorted({signal for own in self.totals if own.kind in kinds for signal in signals_of(own)})

    @cached_property
    def pairings(self) -> dict[int, int]:
        """For each channel that is read, how many of its octaves are taken in pairs."""
        needs = (
            (channel, octave + (own.kind in STEPPED))
            for own in self.totals
            for channel, octave in signals_of(own)
        )
        return dict(sorted(needs))

    def takes_pairs(self, total: Measure) -> bool:
        """An amplitude is cheaper two terms at a time, if all its values are paired anyway."""
        is_even = not any(length >> total.octave & 1 for length in self.stream.parts)
        is_paired = total.kind == "amplitude" and is_even and self.pairings[total.channel] > total.octave
        return is_paired or total.kind in STEPPED

    @cached_property
    def frames(self) -> list[tuple[Signal, int]]:
        return sorted({(signals_of(own)[0], own.frame) for own in self.totals if own.kind in BANDS})

    @cached_property
    def part(self) -> Struct:
        fields = sorted(
            ((self.field(own), total_type(own, self.stream.part), "") for own in self.totals),
            key=lambda own: size_of(own[1]),
        )
        small, large = (
            [own for own in fields if (size_of(own[1]) > 1) == is_large] for is_large in (False, True)
        )
        return Struct("Part", (*_even(small), *large))

    @cached_property
    def struct(self) -> Struct:
        """What every sample touches comes first, where short instructions reach it."""
        stream, earlier = self.stream, len(self.stream.parts) - 1
        paired = sorted(
            (octave, channel) for channel, count in self.pairings.items() for octave in range(count)
        )
        firsts = [(self.name((channel, octave), "first"), "int16", "") for octave, channel in paired]
        busiest = sum(not octave for octave, _ in paired)
        counter = narrowest(0, stream.part)
        fields: list[Field] = [("count", counter, "samples in this part")]
        if stream.keeps_samples:
            fields = [
                ("count", counter, "towards the next answer"),
                ("oldest", counter, "a place in `samples`"),
            ]
        if earlier:
            fields.append(("filled", "uint8", "how many of `earlier` hold a part"))
        fields += ((self.name(own, "last direction"), "int8", "") for own in self.needing("lead"))
        fields = [*_even(fields), *firsts[:busiest], ("now", self.part, ""), *firsts[busiest:]]
        fields += ((self.name(own, f"frame {size}"), ArrayOf("int16", size), "") for own, size in self.frames)
        if earlier:
            fields.append(("earlier", ArrayOf(self.part, earlier), "the oldest first"))
        if stream.keeps_samples:
            fields.append(("samples", ArrayOf(ArrayOf("int16", len(self.pairings)), stream.window), "a ring"))
        return Struct("Stream", (*fields, ("features", self.features, "of the last whole window")))

    def _key(self, thing: object, words: str) -> str:
        key = self._keys.setdefault(thing, f"${len(self._keys)}")
        self.labels[key] = words
        return key


def _even(fields: Sequence[Field]) -> tuple[Field, ...]:
    """Pad as a 32-bit chip would. Rust for AVR once misread a 16-bit field at offset 63."""
    return (*fields, *[("spare", "uint8", "")] * (sum(size_of(own) for _, own, _ in fields) % 2))


def size_of(type: str | ArrayOf | Struct) -> int:
    if isinstance(type, Struct):
        return sum(size_of(own) for _, own, _ in type.fields)
    return (
        type.length * size_of(type.element) if isinstance(type, ArrayOf) else int(type.split("int")[1]) // 8
    )
