"""What measures cost on a chip, roughly. They share work, so each is priced as the pieces that it needs."""

import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from treegen.layouts.stream.state import PAIRED, signals_of, size_of, total_type, totals_of
from treegen.model import Measure, Stream
from treegen.model.measures import BANDS, STEPPED


class Price(NamedTuple):
    cycles: float
    """Of a Cortex-M0+, from one answer to the next."""
    ram: float
    flash: float


_A_TERM = {
    **{"mean": 6, "minimum": 8, "maximum": 8, "amplitude": 13, "value": 4, "peak time": 1, "trough time": 1},
    **{"change": 12, "peak change": 9, "rises": 8, "agreement": 9, "lead": 14, "band": 12, "peak band": 6},
}


def pieces(stream: Stream, measure: Measure) -> dict[Hashable, Price]:
    kind, octave, parts, terms = measure.kind, measure.octave, len(stream.parts), measure.terms(stream.part)
    found: dict[Hashable, Price] = {("code", measure): Price(35, 1, 16)}
    for total in totals_of(measure):
        size = size_of(total_type(total, stream.part))
        found[total] = Price(_A_TERM[total.kind] * terms + 6 * parts, size * parts, 20 + 6 * parts)
    for channel, _ in signals_of(measure):
        type = stream.channels[channel].type
        reading = 50 if type == "float32" else 10 if type.endswith("32") else 2
        found["level", channel] = Price(reading * stream.hop, 2 * stream.window * stream.keeps_samples, 8)
        for lower in range(octave + (kind in STEPPED)):
            found["pairing", lower] = Price((4 if lower else 10) * (stream.part >> lower), 0, 10)
            found["pair", channel, lower] = Price(5 * (stream.part >> lower), 2 + 2 * (not lower), 14)
        if kind in PAIRED:
            found["direction", channel, octave] = Price(7 * terms, 0, 12)
        if kind == "lead":
            found["last direction", channel, octave] = Price(3 * terms, 1, 6)
    if kind in BANDS:
        frame, signal = measure.frame, (measure.channel, octave)
        period = frame // math.gcd(frame, measure.at)
        found["frame", signal] = Price(6 * terms * frame, 2 * frame, 20)
        found["folding"] = Price(0, 20, 0)
        found["loads", signal, period == frame] = Price(terms * (20 + 4 * frame), 0, 20 + 5 * frame)
        found["fold", signal, period] = Price(terms * 3 * period, 0, 4 * period)
        found["band", signal, measure.at] = Price(terms * (8 + 1.8 * period), 0, 16 + 2.5 * period)
    return found


def overhead(stream: Stream, scores: int) -> Price:
    """Price what is there with no measure: the calls, the counters and the linear scores."""
    replay = 20 * stream.window * stream.keeps_samples
    return Price(22 * stream.hop + replay + 100 + 75 * scores, 68 + 3 * scores, 300 + 8 * scores)


def weight_price(scores: int) -> Price:
    """Price what each measure adds to the linear scores."""
    return Price(7 * scores, 0, (10 + scores) * bool(scores))


def total(prices: Iterable[Price]) -> Price:
    return Price(*map(sum, zip(*prices, strict=True)))


def stream_price(stream: Stream) -> Price:
    scores = len(stream.discriminants.weights) if stream.discriminants else 0
    shared = {key: price for measure in stream.measures for key, price in pieces(stream, measure).items()}
    return total([overhead(stream, scores), *shared.values(), *[weight_price(scores)] * len(stream.measures)])
