"""Adding one sample to the totals. Each octave runs half as often as the one before."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from treegen.layouts.stream.arithmetic import level_of
from treegen.layouts.stream.bands import band_functions
from treegen.layouts.stream.state import State
from treegen.layouts.stream.totals import Totals
from treegen.loops import ArrayOf, Builder, Expr, Function, Struct, constant
from treegen.model import Channel


@dataclass(frozen=True)
class Intake:
    state: State
    sample: Struct | ArrayOf
    channels: Mapping[int, tuple[int | str, Channel]]
    """For each of the stream's channels, where a sample has it, and in what form."""

    def level(self, f: Builder, sample: Expr, channel: int) -> Expr:
        place, form = self.channels[channel]
        return level_of(f, self.state.name((channel, 0), "level"), form, sample[place])

    @cached_property
    def seldom(self) -> list[tuple[int, Function]]:
        """The functions that only some samples call, each after the samples between two calls."""
        found = [(2, self._take_pair())] if any(self.state.pairings.values()) else []
        for signal, size in self.state.frames:
            found += ((size << signal[1], own) for own in band_functions(self.state, signal, size))
        return sorted(found, key=lambda own: own[0])

    def take(
        self, f: Builder, stream: Expr, sample: Expr, n: Expr, quiet: int = 1, ends: Expr | None = None
    ) -> None:
        """Write the statements for sample `n` of a part. A window ends only at a multiple of `quiet`."""
        state, totals = self.state, Totals(f, self.state, stream)
        levels = {}
        for channel in sorted(
            {own.channel for own in state.totals if not own.octave and not state.takes_pairs(own)}
        ):
            levels[channel] = self.level(f, sample, channel)
            totals.take_value((channel, 0), levels[channel], n)
        for period in sorted({period for period, _ in self.seldom}):
            with f.when((n & (period - 1)).ne(period - 1)):
                if period == 2:
                    for channel in (own for own, count in state.pairings.items() if count):
                        level = levels[channel] if channel in levels else self.level(f, sample, channel)
                        self._keep(f, stream, {channel: level}, 0)
                if not quiet % period:
                    f.return_(False)
            with f.otherwise() if quiet % period else f.when(constant(True, "bool")):
                due = [
                    own(stream, sample, n) if period == 2 else own(stream)
                    for every, own in self.seldom
                    if every == period
                ]
                if ends is not None and not quiet % period and period == self.seldom[-1][0]:
                    with f.when(~ends, "asked first, so that no register must outlive a call"):
                        for call in due:
                            f.run(call)
                        f.return_(False)
                for call in due:
                    f.run(call)

    def _keep(self, f: Builder, stream: Expr, values: Mapping[int, Expr], octave: int) -> None:
        for channel, value in values.items():
            if self.state.pairings[channel] > octave:
                f.set(stream[self.state.name((channel, octave), "first")], value.to("int16"))

    def _take_pair(self) -> Function:
        state, f = (
            self.state,
            Builder("take_pair", "Takes the second sample of a pair. Their mean is the next octave's."),
        )
        stream, sample = f.parameter("stream", state.struct), f.parameter("sample", self.sample)
        n, totals = f.parameter("n", "uint16"), Totals(f, state, stream)
        values: dict[int, Expr] = {}
        for octave in range(max(state.pairings.values())):
            if octave:
                with f.when((n & 1 << octave).eq(0)):
                    self._keep(f, stream, values, octave)
                    f.return_()
                f.comment()
                f.comment(f"Every {2 << octave} samples.")
            for channel in (own for own, count in state.pairings.items() if count > octave):
                first = stream[state.name((channel, octave), "first")]
                second = values[channel] if octave else self.level(f, sample, channel)
                totals.take_pair((channel, octave), first, second)
                values[channel] = f.let(state.name((channel, octave + 1), "level"), (second + first) >> 1)
                totals.take_value((channel, octave + 1), values[channel], n)
            totals.keep_directions(octave)
        return f.finish()
