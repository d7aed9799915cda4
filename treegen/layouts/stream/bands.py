"""The bands of a full frame. Folding it by the waves' symmetries first, as an FFT does, changes no sum."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, reduce
from itertools import groupby
from operator import add

from treegen.layouts.stream.arithmetic import absolute
from treegen.layouts.stream.state import Signal, State, signals_of
from treegen.layouts.stream.totals import Totals
from treegen.loops import Builder, Expr, Function
from treegen.model import Measure
from treegen.model.measures import BANDS, FRAMES, waves


def band_functions(state: State, signal: Signal, size: int) -> Iterator[Function]:
    """In a long frame, odd and even bands share only their loads, and apart they need half the stack."""
    bands = [
        own for own in state.totals if own.kind in BANDS and (signals_of(own), own.frame) == ([signal], size)
    ]
    kinds = {"odd ": [own for own in bands if own.at % 2], "even ": [own for own in bands if not own.at % 2]}
    for kind, own in (kinds if size == max(FRAMES) else {"": bands}).items():
        if own:
            yield _find(state, signal, state.name(signal, f"{kind}bands {size}"), own)


def _find(state: State, signal: Signal, name: str, bands: Sequence[Measure]) -> Function:
    f = Builder(
        name, "Adds a full frame's bands to the totals. It is first folded, as the waves repeat and mirror."
    )
    stream, size = f.parameter("stream", state.struct), bands[0].frame
    frame, totals = stream[state.name(signal, f"frame {size}")], Totals(f, state, stream)

    @cache
    def folded(length: int, place: int) -> tuple[Expr, Expr]:
        """Return a place of the frame folded to this length: for waves that repeat, and that change sign."""
        a, b = (
            frame[own].to("int32") if 2 * length == size else folded(2 * length, own)[0]
            for own in (place, place + length)
        )
        return f.let(f"sum{length}_{place}", a + b), f.let(f"odd{length}_{place}", a - b)

    def period(band: Measure) -> int:
        return size // math.gcd(size, band.at)

    for length, alike in groupby(
        sorted(bands, key=lambda own: (-period(own), own.at)), lambda own: period(own) // 2
    ):
        cosines, sines = {0: folded(length, 0)[1]}, {}
        for place in range(1, length // 2):
            a, b = folded(length, place)[1], folded(length, length - place)[1]
            cosines[place], sines[place] = (
                f.let(f"cos{length}_{place}", a - b),
                f.let(f"sin{length}_{place}", a + b),
            )
        if length > 1:
            sines[length // 2] = folded(length, length // 2)[1]
        for cycles, measures in groupby(alike, lambda own: own.at):
            halves = zip(("real", "imaginary"), (cosines, sines), waves(size, cycles), strict=True)
            parts = [
                f.let(f"{half}_{cycles}", _weighted(values, wave)) for half, values, wave in halves if values
            ]
            band = f.let(f"band_{cycles}", reduce(add, map(absolute, parts)))
            for measure in measures:
                totals.take_size(measure, 2**23, band)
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
