"""What a stream remembers between samples: the totals of each part of a window, and a few recent values."""

from collections.abc import Sequence
from functools import cached_property

from treegen.layouts.parts import narrowest
from treegen.loops import ArrayOf, Struct
from treegen.model import Measure, Stream
from treegen.model.measures import SATURATING, Kind
from treegen.model.stream_units import measure_name, signal_name

Field = tuple[str, str | ArrayOf | Struct, str]
Signal = tuple[int, int]
"""A channel, and an octave of it."""

STEPPED: tuple[Kind, ...] = ("change", "peak change", "rises", "agreement", "lead")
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
    return {"mean": "int32", "peak change": "uint16"}.get(measure.kind, "int16")


class State:
    """Names here are keys. `labels` has the words for each, from which a language makes an identifier."""

    def __init__(self, stream: Stream, features: Sequence[str]) -> None:
        self.stream, self.labels = stream, dict[str, str]()
        self._keys: dict[object, str] = {}
        self.totals = sorted(
            dict.fromkeys(total for measure in stream.measures for total in totals_of(measure)),
            key=lambda own: (own.octave, own.channel),
        )
        self.features = Struct(
            "Features", tuple((f"#{place}", "uint8", "") for place in range(len(features)))
        )

    def name(self, signal: Signal, role: str) -> str:
        return self._key((signal, role), f"{signal_name(self.stream, *signal)} {role}")

    def field(self, total: Measure) -> str:
        return self._key(total, measure_name(self.stream, total))

    def needing(self, *kinds: Kind) -> list[Signal]:
        return sorted({signal for own in self.totals if own.kind in kinds for signal in signals_of(own)})

    @cached_property
    def tops(self) -> dict[int, int]:
        """The highest octave of each channel that is read."""
        return dict(sorted(signal for own in self.totals for signal in signals_of(own)))

    @cached_property
    def frames(self) -> list[tuple[Signal, int]]:
        return sorted({(signals_of(own)[0], own.frame) for own in self.totals if own.kind == "band"})

    @cached_property
    def part(self) -> Struct:
        fields = ((self.field(own), total_type(own, self.stream.part), "") for own in self.totals)
        return Struct("Part", _even(sorted(fields, key=lambda own: -_size(own[1]))))

    @cached_property
    def struct(self) -> Struct:
        """What every sample touches comes first, where short instructions reach it."""
        stream, earlier = self.stream, len(self.stream.parts) - 1
        averaged = {(channel, octave) for channel, top in self.tops.items() for octave in range(top)}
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
        fields = list(_even(fields))
        fields += (
            (self.name(own, "last"), "int16", "") for own in sorted({*averaged, *self.needing(*STEPPED)})
        )
        fields.append(("now", self.part, ""))
        fields += ((self.name(own, f"frame {size}"), ArrayOf("int16", size), "") for own, size in self.frames)
        if earlier:
            fields.append(("earlier", ArrayOf(self.part, earlier), "the oldest first"))
        if stream.keeps_samples:
            fields.append(("samples", ArrayOf(ArrayOf("int16", len(self.tops)), stream.window), "a ring"))
        return Struct("Stream", (*fields, ("features", self.features, "of the last whole window")))

    @property
    def size(self) -> int:
        """The bytes that a stream takes, before padding."""
        return _size(self.struct)

    def _key(self, thing: object, words: str) -> str:
        key = self._keys.setdefault(thing, f"${len(self._keys)}")
        self.labels[key] = words
        return key


def _even(fields: Sequence[Field]) -> tuple[Field, ...]:
    """Pad as a 32-bit chip would. Rust for AVR once misread a 16-bit field at offset 63."""
    return (*fields, *[("spare", "uint8", "")] * (sum(_size(own) for _, own, _ in fields) % 2))


def _size(type: str | ArrayOf | Struct) -> int:
    if isinstance(type, Struct):
        return sum(_size(own) for _, own, _ in type.fields)
    return type.length * _size(type.element) if isinstance(type, ArrayOf) else int(type.split("int")[1]) // 8
