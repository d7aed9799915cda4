"""A stream's types and functions, from `push` to the features of a window."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from treegen.errors import InputError
from treegen.layouts.parts import Array
from treegen.layouts.stream.arithmetic import EACH_SAMPLE, FUNCTIONS, absolute, level_of
from treegen.layouts.stream.intake import Spectra, last_period, spectrum, take_sample
from treegen.layouts.stream.prices import Price, stream_price
from treegen.layouts.stream.state import State
from treegen.layouts.stream.window import Constants, measure_window, resemblance, score_window
from treegen.loops import ArrayOf, Builder, Expr, Function, Struct, constant, select
from treegen.model import Model, Stream, Trigger
from treegen.targets import Options


@dataclass(frozen=True)
class StreamProgram:
    stream: Stream
    sample: Struct | ArrayOf
    channels_read: frozenset[int]
    structs: Sequence[tuple[Struct, str]]
    """Each with what it is for."""
    functions: Sequence[Function]
    """Each before those that call it."""
    hints: Mapping[str, Literal["apart", "inline"]]
    """Functions that seldom run stay apart, or their stack frames would slow every call of `push`."""
    arrays: Sequence[Array]
    labels: Mapping[str, str]
    """The words for each name that comes from the user's channels."""
    size: int
    """Of a stream, in bytes, before padding."""

    @property
    def is_array(self) -> bool:
        return isinstance(self.sample, ArrayOf)

    @property
    def reads_floats(self) -> bool:
        return any(function.name == "float_level" for function in self.functions)

    @property
    def price(self) -> Price:
        return stream_price(self.stream)


def plan_stream(model: Model, options: Options) -> StreamProgram | None:
    if not (stream := model.stream):
        return None
    state, constants = State(stream, [feature.name for feature in model.features]), Constants(options)
    sample = _sample_type(stream, options)
    spectra = {frame: spectrum(state, *frame) for frame in state.frames}
    finishing = [measure_window(state), *filter(None, [score_window(state, constants)])]
    clear = _clear(state)
    if stream.keeps_samples:
        pushing = _push_into_ring(state, sample, spectra, finishing, clear)
    else:
        pushing = _push_into_totals(state, sample, spectra, finishing, clear)
    reset = _reset(state, clear)
    structs = [
        (state.part, "The totals of one part of a window."),
        (
            state.struct,
            "All that a stream remembers. All zeros is the start. Leave its fields to the functions.",
        ),
    ]
    extras, read = list(filter(None, [resemblance(state, constants)])), set(state.tops)
    if trigger := stream.trigger:
        watched = [channel for channel, weight in enumerate(trigger.weights) if weight]
        memory = (("last", ArrayOf("int16", len(watched)), ""), ("has_last", "bool", "")) * (not trigger.rest)
        structs.append(
            (
                Struct("Trigger", (*memory, ("has_fired", "bool", ""))),
                "What a trigger remembers. All zeros is the start.",
            )
        )
        extras.append(_push_burst(state, trigger, structs[-1][0], sample, reset, pushing[-1]))
        read.update(watched)
    own = [*spectra.values(), *finishing, clear, *pushing, reset, *extras]
    called = {name for function in own for name in function.mentions}
    hints: dict[str, Literal["apart", "inline"]] = dict.fromkeys(["end_part", "replay"], "apart")
    hints |= {function.name: "apart" for function in spectra.values()}
    if options.optimize == "speed":
        hints |= {function.name: "inline" for function in EACH_SAMPLE}
    functions = [*(function for function in FUNCTIONS if function.name in called), *own]
    return StreamProgram(
        stream, sample, frozenset(read), structs, functions, hints, constants.arrays, state.labels, state.size
    )


def _sample_type(stream: Stream, options: Options) -> Struct | ArrayOf:
    types = [channel.type for channel in stream.channels]
    if (options.inputs or ("struct" if stream.named else "array")) == "struct":
        return Struct("Sample", tuple((f"@{place}", type, "") for place, type in enumerate(types)))
    if len(set(types)) > 1:
        raise InputError('These channels differ in type, so no array holds them. Use `inputs="struct"`.')
    return ArrayOf(types[0], len(types))


def _reader(f: Builder, state: State, sample: Expr) -> Callable[[str, int], Expr]:
    def read(name: str, channel: int) -> Expr:
        reading = sample[channel if isinstance(sample.type, ArrayOf) else f"@{channel}"]
        return level_of(f, name, state.stream.channels[channel], reading)

    return read


def _clear(state: State) -> Function:
    f = Builder(
        "start_part", "Extremes and values need no clearing, since a part's own samples replace them."
    )
    stream = f.parameter("stream", state.struct)
    for total in state.totals:
        if total.kind not in ("minimum", "maximum", "value"):
            f.set(stream["now"][state.field(total)], 0)
    f.set(stream["count"], state.stream.window - state.stream.hop if state.stream.keeps_samples else 0)
    return f.finish()


def _reset(state: State, clear: Function) -> Function:
    f = Builder("reset")
    stream = f.parameter("stream", state.struct)
    f.run(clear(stream))
    if state.stream.keeps_samples:
        f.set(stream["count"], 0)
    if state.stream.parts[1:]:
        f.set(stream["filled"], 0)
    return f.finish()


def _finish(f: Builder, stream: Expr, finishing: Sequence[Function]) -> None:
    for function in finishing:
        f.run(function(stream if function.name == "measure_window" else stream["features"]))


def _push_into_totals(
    state: State, sample: Struct | ArrayOf, spectra: Spectra, finishing: Sequence[Function], clear: Function
) -> list[Function]:
    hop, (*earlier, last) = state.stream.hop, state.stream.parts
    f = Builder("end_part", "Called where a window or a part ends. Returns whether a window did.", "bool")
    stream = f.parameter("stream", state.struct)
    is_whole = stream["filled"].eq(len(earlier)) if earlier else constant(True, "bool")
    is_ready = is_whole & stream["count"].eq(last) if last != hop else is_whole
    is_ready = f.let("is_ready", is_ready) if earlier else is_ready
    with f.when(is_ready):
        _finish(f, stream, finishing)
    with f.when(stream["count"].eq(hop) if last != hop else constant(True, "bool")):
        for place in range(len(earlier)):
            f.set(
                stream["earlier"][place],
                stream["earlier"][place + 1] if earlier[place + 1 :] else stream["now"],
            )
        with f.when(~is_whole):
            f.add(stream["filled"], 1) if earlier else None
        f.run(clear(stream))
    f.return_(is_ready)
    end_part = f.finish()

    # Where a part can end only as the rarest step runs, most samples need not ask whether it does.
    is_aligned = math.gcd(hop, last) % last_period(state) == 0
    f = (
        Builder("push", returns="bool")
        if is_aligned
        else Builder("take_sample", "Adds a sample to the totals.")
    )
    stream, own = f.parameter("stream", state.struct), f.parameter("sample", sample)
    n = f.let("n", stream["count"].to("uint32" if hop > 255 else "uint16"))
    f.set(stream["count"], (n + 1).to(stream["count"].type))
    take_sample(
        f, state, stream, n, _reader(f, state, own), lambda: f.return_(False if is_aligned else None), spectra
    )
    found = [end_part]
    if not is_aligned:
        found.append(f.finish())
        f = Builder("push", returns="bool")
        stream = f.parameter("stream", state.struct)
        f.run(found[-1](stream, f.parameter("sample", sample)))
    count, extra = (n, -1) if is_aligned else (stream["count"], 0)
    ends = count.eq(hop + extra) | count.eq(last + extra) if last != hop else count.eq(hop + extra)
    f.return_(ends & end_part(stream))
    return [*found, f.finish()]


def _push_into_ring(
    state: State, sample: Struct | ArrayOf, spectra: Spectra, finishing: Sequence[Function], clear: Function
) -> list[Function]:
    window, columns = state.stream.window, {channel: place for place, channel in enumerate(state.tops)}

    def advance(f: Builder, stream: Expr) -> None:
        f.set(stream["oldest"], select(stream["oldest"] < window - 1, stream["oldest"] + 1, 0))

    f = Builder("take_sample", "Adds the oldest sample to the totals.")
    stream, n = f.parameter("stream", state.struct), f.parameter("n", "uint16")
    oldest = stream["samples"][stream["oldest"]]
    take_sample(
        f,
        state,
        stream,
        n,
        lambda name, own: f.let(name, oldest[columns[own]].to("int32")),
        f.return_,
        spectra,
    )
    take = f.finish()

    f = Builder(
        "replay", "Hops this short would need more totals than samples, so the window is measured afresh."
    )
    stream = f.parameter("stream", state.struct)
    f.run(clear(stream))
    with f.count("n", window, "uint16") as n:
        f.run(take(stream, n))
        advance(f, stream)
    _finish(f, stream, finishing)
    replay = f.finish()

    f = Builder("push", returns="bool")
    stream = f.parameter("stream", state.struct)
    read = _reader(f, state, f.parameter("sample", sample))
    for channel, column in columns.items():
        level = read(state.name((channel, 0), "level"), channel)
        f.set(stream["samples"][stream["oldest"]][column], level.to("int16"))
    advance(f, stream)
    f.add(stream["count"], 1)
    with f.when(stream["count"] < window):
        f.return_(False)
    f.run(replay(stream))
    f.return_(True)
    return [take, replay, f.finish()]


def _push_burst(
    state: State, trigger: Trigger, memory: Struct, sample: Struct | ArrayOf, reset: Function, push: Function
) -> Function:
    f = Builder("push_burst", returns="bool")
    stream, own = f.parameter("stream", state.struct), f.parameter("trigger", memory)
    readings, activity = f.parameter("sample", sample), f.var("activity", 0, "uint32")
    for place, channel in enumerate(channel for channel, weight in enumerate(trigger.weights) if weight):
        level = _reader(f, state, readings)(state.name((channel, 0), "level"), channel)
        distance = absolute(level - (trigger.rest[channel] if trigger.rest else own["last"][place]))
        f.add(activity, distance * trigger.weights[channel])
        if not trigger.rest:
            f.set(own["last"][place], level.to("int16"))
    fires = ~own["has_fired"] & (activity >= trigger.threshold)
    with f.when(fires if trigger.rest else own["has_last"] & fires):
        f.run(reset(stream))
        f.set(own["has_fired"], True)
    if not trigger.rest:
        f.set(own["has_last"], True)
    is_over = f.let("is_over", own["has_fired"] & push(stream, readings))
    with f.when(is_over):
        f.set(own["has_fired"], False)
    f.return_(is_over)
    return f.finish()
