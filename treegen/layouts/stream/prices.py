"""What measures cost on a chip, roughly. They share work, so each is priced as the pieces that it needs."""

import math
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from treegen.model import Measure, Stream


class Price(NamedTuple):
    instructions: float
    """Of a 32-bit core, between two answers."""
    ram: float
    flash: float


_STEPPED = ("change", "peak change", "rises", "agreement", "lead")
_A_TERM = {"mean": 3, "amplitude": 8, "change": 8, "peak change": 5, "rises": 4, "agreement": 4, "lead": 6}
_EXTREMES = {
    "maximum": ("range", "maximum", "peak time"),
    "minimum": ("range", "minimum", "trough time"),
}


def pieces(stream: Stream, measure: Measure) -> dict[Hashable, Price]:
    kind, octave, parts = measure.kind, measure.octave, len(stream.parts)
    values = stream.part >> octave
    found: dict[Hashable, Price] = {("code", measure): Price(20, 1, 24)}
    for channel in {measure.channel, measure.at if kind in ("agreement", "lead") else measure.channel}:
        own = stream.channels[channel]
        reading = 30 if own.type == "float32" else 6 if own.type.endswith("32") else 1
        found["level", channel] = Price(
            reading * stream.hop, 2 * stream.window * stream.keeps_samples, 4 + reading / 2
        )
        for lower in range(octave):
            found["pair", lower] = Price(2 * (stream.part >> lower), 0, 8)
            found["average", channel, lower] = Price(2 * (stream.part >> lower), 0, 12)
            found["last", channel, lower] = Price(0, 2, 0)
        if kind in _STEPPED:
            found["step", channel, octave] = Price(3 * values, 0, 12)
            found["last", channel, octave] = Price(0, 2, 0)
        if kind in ("agreement", "lead"):
            found["direction", channel, octave] = Price(3 * values, 0, 12)
        if kind == "lead":
            found["last direction", channel, octave] = Price(2 * values, 1, 8)

    signal = measure.channel, octave
    if kind == "band":
        frame, frames = measure.frame, values // measure.frame
        period = frame // math.gcd(frame, measure.at)
        found["frame", signal] = Price(5 * values, 3 * frame, 40 + 3 * frame)
        for size in (frame >> halvings for halvings in range((frame // period).bit_length() - 1)):
            found["fold", signal, size] = Price(frames * size / 2, 0, 2 * size)
        found["odd fold", signal, period] = Price(frames * period, 0, 3 * period)
        found[measure] = Price(frames * (14 + 0.8 * period), 2 * parts, 44 + 2.5 * period)
    elif kind in _A_TERM:
        found[measure] = Price(_A_TERM[kind] * values, (4 if kind == "mean" else 2) * parts, 24)
    elif kind not in ("range", "maximum", "minimum"):
        found[measure] = Price(2 * values if kind == "value" else values / 2, 2 * parts, 16)
    for extreme, kinds in _EXTREMES.items():
        if kind in kinds:
            found[extreme, signal] = Price(3 * values, 2 * parts, 20)
    return found


def overhead(stream: Stream, scores: int) -> Price:
    """Price what is there with no measure: the calls, the counters and the linear scores."""
    return Price(
        10 * stream.hop + 5 * stream.part * stream.keeps_samples + 100 + 25 * scores, 40 + 3 * scores, 300
    )


def weight_price(scores: int) -> Price:
    """Price what each measure adds to the linear scores."""
    return Price(3 * scores, 0, (8 + scores) * bool(scores))


def total(prices: Iterable[Price]) -> Price:
    return Price(*map(sum, zip(*prices, strict=True)))


def stream_price(stream: Stream) -> Price:
    scores = len(stream.discriminants.weights) if stream.discriminants else 0
    shared = {key: price for measure in stream.measures for key, price in pieces(stream, measure).items()}
    return total([overhead(stream, scores), *shared.values(), *[weight_price(scores)] * len(stream.measures)])
