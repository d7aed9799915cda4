"""Adding one more term to a measure's total."""

from functools import reduce
from operator import add

from treegen.layouts.stream.arithmetic import SATURATING_ADDS, absolute, direction
from treegen.layouts.stream.state import Signal, State, signals_of
from treegen.loops import Builder, Expr, minimum
from treegen.model import Measure
from treegen.model.measures import SATURATING


class Totals:
    """Writes into one function, in which `n` counts the samples of this part."""

    def __init__(self, f: Builder, state: State, stream: Expr) -> None:
        self._f, self._state, self._stream = f, state, stream
        self._directions: dict[Signal, Expr] = {}

    def take_value(self, signal: Signal, value: Expr, n: Expr) -> None:
        f, state, octave = self._f, self._state, signal[1]
        totals = {
            own: own.kind
            for own in state.totals
            if signals_of(own) == [signal] and not state.takes_pairs(own)
        }
        for size in (size for own, size in state.frames if own == signal):
            f.set(
                self._stream[state.name(signal, f"frame {size}")][(n >> octave) & (size - 1)],
                value.to("int16"),
            )
        with f.when(n.eq((1 << octave) - 1)):
            for measure in (own for own, kind in totals.items() if kind in ("minimum", "maximum")):
                f.set(self._total(measure), value.to("int16"))
        for measure, kind in totals.items():
            total = self._total(measure)
            if kind in ("minimum", "maximum"):
                time = "trough time" if kind == "minimum" else "peak time"
                with f.when(value < total if kind == "minimum" else value > total):
                    f.set(total, value.to("int16"))
                    for own in (self._total(own) for own in totals if own.kind == time):
                        f.set(own, (n >> octave).to(own.type))
            elif kind == "value":
                with f.when(n.eq((measure.at % measure.terms(state.stream.part) + 1 << octave) - 1)):
                    f.set(total, value.to("int16"))
            elif kind == "amplitude":
                self.take_size(measure, 2**16 - 1, absolute(value.to("int32") - measure.at))
            elif kind == "mean":
                f.add(total, value)

    def take_pair(self, signal: Signal, first: Expr, second: Expr) -> None:
        """A relation is updated with the later of its two channels."""
        f, state = self._f, self._state
        step = f.let(state.name(signal, "step"), second - first)
        self._directions[signal] = f.let(state.name(signal, "direction"), direction(step))
        for measure in (
            own for own in state.totals if state.takes_pairs(own) and max(signals_of(own)) == signal
        ):
            total = self._total(measure)
            if measure.kind in ("change", "peak change"):
                self.take_size(measure, 2**16 - 1, absolute(step))
            elif measure.kind == "amplitude":
                distances = (absolute(own.to("int32") - measure.at) for own in (first, second))
                self.take_size(measure, 2**16 - 1, *distances)
            elif measure.kind == "rises":
                f.add(total, (step > 0).to(total.type))
            else:
                f.set(total, (total + self._relation(measure)).to(total.type))

    def keep_directions(self, octave: int) -> None:
        for signal in (own for own in self._state.needing("lead") if own[1] == octave):
            self._f.set(self._last_direction(signal), self._directions[signal].to("int8"))

    def take_size(self, measure: Measure, largest: int, *sizes: Expr) -> None:
        f, total, part = self._f, self._total(measure), self._state.stream.part
        term = reduce(add, (size >> measure.term_shift for size in sizes))
        largest, ceiling = largest >> measure.term_shift, measure.ceiling(part)
        if measure.kind not in SATURATING:
            with f.when(term > total):
                f.set(total, (minimum(term, 2**16 - 1) if largest >> 16 else term).to("uint16"))
        elif largest * measure.terms(part) <= ceiling:
            f.set(total, (total + term).to(total.type))
        else:
            f.set(total, SATURATING_ADDS[ceiling](total, term))

    def _total(self, measure: Measure) -> Expr:
        return self._stream["now"][self._state.field(measure)]

    def _last_direction(self, signal: Signal) -> Expr:
        return self._stream[self._state.name(signal, "last direction")]

    def _relation(self, measure: Measure) -> Expr:
        (a, b), now = signals_of(measure), self._directions
        if measure.kind == "agreement":
            return now[a] * now[b]
        follows = self._last_direction(a) * now[b]
        return follows if a == b else follows - self._last_direction(b) * now[a]
