"""Adding one sample to the totals. Each octave runs half as often as the one before."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import groupby
from operator import add

from treegen.layouts.stream.arithmetic import SATURATING_ADDS, absolute, direction
from treegen.layouts.stream.state import STEPPED, Signal, State, signals_of
from treegen.loops import Builder, Expr, Function
from treegen.model import Measure
from treegen.model.measures import waves

Spectra = Mapping[tuple[Signal, int], Function]
"""The function that finds the bands of each signal and size of frame."""


def last_period(state: State) -> int:
    """Return how many samples pass between two runs of the rarest step."""
    return max([1 << max(state.tops.values()), *(size << octave for (_, octave), size in state.frames)])


def take_sample(
    f: Builder,
    state: State,
    stream: Expr,
    n: Expr,
    read: Callable[[str, int], Expr],
    leave: Callable[[], None],
    spectra: Spectra,
) -> None:
    """Write the statements for sample `n` of a part. `read` names a channel's level, and `leave` returns."""
    values = {channel: read(state.name((channel, 0), "level"), channel) for channel in state.tops}
    lasts: dict[int, Expr] = {}
    passed = 1
    for octave in range(last_period(state).bit_length()):
        period, signals = 1 << octave, [(own, octave) for own, top in state.tops.items() if top >= octave]
        due = [function for ((_, own), size), function in spectra.items() if size << own == period]
        if octave and (signals or due):
            bits = period - passed
            with f.when((n & bits).eq(0) if bits == passed else (n & bits).ne(bits)):
                for channel, _ in signals:
                    if channel not in lasts:
                        f.set(stream[state.name((channel, octave - 1), "last")], values[channel].to("int16"))
                leave()
            f.comment()
            f.comment(f"Every {period} samples.")
            passed = period
            for channel, _ in signals:
                last = (
                    lasts[channel] if channel in lasts else stream[state.name((channel, octave - 1), "last")]
                )
                values[channel] = f.let(state.name((channel, octave), "level"), (values[channel] + last) >> 1)
        lasts = _Octave(f, state, stream, n, {signal: values[signal[0]] for signal in signals}).write(octave)
        for function in due:
            f.run(function(stream))


class _Octave:
    def __init__(
        self, f: Builder, state: State, stream: Expr, n: Expr, values: Mapping[Signal, Expr]
    ) -> None:
        self.f, self.state, self.stream, self.n, self.values = f, state, stream, n, values
        self.steps: dict[Signal, Expr] = {}
        self.directions: dict[Signal, Expr] = {}

    def write(self, octave: int) -> dict[int, Expr]:
        """Return the value before this one, for the channels that have taken it from the stream."""
        f, state, stream = self.f, self.state, self.stream
        totals, lasts = [own for own in state.totals if own.octave == octave], {}
        stepped = [signal for signal in state.needing(*STEPPED) if signal in self.values]
        with f.when(self.n.eq((1 << octave) - 1), "the first of a part, which has no step into it"):
            for signal in stepped:
                f.set(stream[state.name(signal, "last")], self.values[signal].to("int16"))
            for own in totals:
                if own.kind in ("minimum", "maximum"):
                    f.set(self._total(own), self.values[own.channel, octave].to("int16"))
        for signal, value in self.values.items():
            if signal in stepped:
                kept = stream[state.name(signal, "last")]
                lasts[signal[0]] = last = f.let(state.name(signal, "before"), kept.to("int32"))
                f.set(kept, value.to("int16"))
                self.steps[signal] = step = f.let(state.name(signal, "step"), value - last)
                self.directions[signal] = f.let(state.name(signal, "direction"), direction(step))
            for size in (size for own, size in state.frames if own == signal):
                f.set(
                    stream[state.name(signal, f"frame {size}")][(self.n >> octave) & (size - 1)],
                    value.to("int16"),
                )
            for own in totals:
                if max(signals_of(own)) == signal:
                    self._update(own, totals)
        for signal in state.needing("lead"):
            if signal in self.values:
                f.set(stream[state.name(signal, "last direction")], self.directions[signal].to("int8"))
        return lasts

    def _total(self, measure: Measure) -> Expr:
        return self.stream["now"][self.state.field(measure)]

    def _update(self, measure: Measure, totals: Sequence[Measure]) -> None:
        f, total, signal = self.f, self._total(measure), (measure.channel, measure.octave)
        value, part = self.values[signal], self.state.stream.part
        match measure.kind:
            case "minimum" | "maximum":
                time = "trough time" if measure.kind == "minimum" else "peak time"
                with f.when(value < total if measure.kind == "minimum" else value > total):
                    f.set(total, value.to("int16"))
                    for own in totals:
                        if (own.kind, own.channel) == (time, measure.channel):
                            f.set(self._total(own), (self.n >> measure.octave).to(self._total(own).type))
            case "value":
                with f.when(self.n.eq((measure.at % measure.terms(part) + 1 << measure.octave) - 1)):
                    f.set(total, value.to("int16"))
            case "peak change":
                with f.when(absolute(self.steps[signal]) > total):
                    f.set(total, absolute(self.steps[signal]).to("uint16"))
            case "amplitude" | "change":
                term = self.steps[signal] if measure.kind == "change" else value - measure.at
                _add_term(f, total, measure, part, absolute(term), abs(term).span[1])
            case "mean":
                f.add(total, value)
            case "rises":
                f.add(total, (self.steps[signal] > 0).to(total.type))
            case "agreement" | "lead":
                f.set(total, (total + self._relation(measure)).to(total.type))

    def _relation(self, measure: Measure) -> Expr:
        a, b = signals_of(measure)
        if measure.kind == "agreement":
            return self.directions[a] * self.directions[b]
        earlier = {own: self.stream[self.state.name(own, "last direction")] for own in (a, b)}
        follows = earlier[a] * self.directions[b]
        return follows if a == b else follows - earlier[b] * self.directions[a]


def _add_term(f: Builder, total: Expr, measure: Measure, part: int, term: Expr, largest: int) -> None:
    term, ceiling = term >> measure.term_shift, measure.ceiling(part)
    if (largest >> measure.term_shift) * measure.terms(part) <= ceiling:
        f.set(total, (total + term).to(total.type))
    else:
        f.set(total, SATURATING_ADDS[ceiling](total, term))


def spectrum(state: State, signal: Signal, size: int) -> Function:
    """Find a frame's bands. Folding it by the waves' symmetries first, as an FFT does, changes no sum."""
    purpose = (
        "Adds a full frame's bands to the totals. The frame is first folded as the waves repeat and mirror."
    )
    f = Builder(state.name(signal, f"bands {size}"), purpose)
    stream = f.parameter("stream", state.struct)
    bands = [
        own
        for own in state.totals
        if own.kind == "band" and (signals_of(own)[0], own.frame) == (signal, size)
    ]
    values = [stream[state.name(signal, f"frame {size}")][place].to("int32") for place in range(size)]
    while (period := len(values)) > 1:
        half, quarter = period // 2, period // 4
        sums, cosines, sines = dict[int, Expr](), dict[int, Expr](), dict[int, Expr]()
        for place in range(quarter + 1):
            odd = {}
            for own in sorted({place, (half - place) % half}):
                sums[own] = f.let(f"sum{half}_{own}", values[own] + values[own + half])
                odd[own] = f.let(f"odd{half}_{own}", values[own] - values[own + half])
            if len(odd) == 1:
                (sines if place else cosines)[place] = odd[place]
            else:
                cosines[place] = f.let(f"cos{half}_{place}", odd[place] - odd[half - place])
                sines[place] = f.let(f"sin{half}_{place}", odd[place] + odd[half - place])
        for band in bands:
            if size // math.gcd(size, band.at) == period:
                parts = [
                    _weighted(*own)
                    for own in zip((cosines, sines), waves(size, band.at), strict=True)
                    if own[0]
                ]
                names = (f"{name}_{band.at}" for name in ("real", "imaginary"))
                sizes = [absolute(f.let(name, own)) for name, own in zip(names, parts, strict=False)]
                total = stream["now"][state.field(band)]
                _add_term(f, total, band, state.stream.part, reduce(add, sizes), 2**24)
        values = [sums[place] for place in range(half)]
    return f.finish()


def _weighted(values: Mapping[int, Expr], weights: Sequence[int]) -> Expr:
    """Return a dot product, or its negative, with one multiplication for each size of weight."""
    places = sorted((place for place in values if weights[place]), key=lambda place: -abs(weights[place]))
    groups = []
    for size, own in groupby(places, lambda place: abs(weights[place])):
        terms = [(weights[place], values[place]) for place in own]
        groups.append((terms[0][0], _signed_sum(terms) * size))
    return _signed_sum(groups)


def _signed_sum(terms: Sequence[tuple[int, Expr]]) -> Expr:
    """Add the terms whose sign is the first one's, and subtract the others."""
    (first, total), *rest = terms
    for sign, term in rest:
        total = total + term if sign * first > 0 else total - term
    return total
