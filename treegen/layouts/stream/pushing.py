"""Counting samples into parts and windows: `push`, `reset`, and the trigger for bursts."""

import math
from collections.abc import Sequence

from treegen.layouts.stream.arithmetic import absolute
from treegen.layouts.stream.intake import Intake
from treegen.layouts.stream.state import State
from treegen.loops import ArrayOf, Builder, Expr, Function, Struct, constant, select
from treegen.model import Channel, Trigger


def start_part(state: State) -> Function:
    f = Builder(
        "start_part", "Extremes and values need no clearing, since the part's own samples replace them."
    )
    stream = f.parameter("stream", state.struct)
    for total in state.totals:
        if total.kind not in ("minimum", "maximum", "value"):
            f.set(stream["now"][state.field(total)], 0)
    for signal in state.needing("lead"):
        f.set(stream[state.name(signal, "last direction")], 0)
    f.set(stream["count"], (state.stream.window - state.stream.hop) * state.stream.keeps_samples)
    return f.finish()


def reset(state: State, start: Function) -> Function:
    f = Builder("reset")
    stream = f.parameter("stream", state.struct)
    f.run(start(stream))
    if state.stream.keeps_samples or state.stream.parts[1:]:
        f.set(stream["count" if state.stream.keeps_samples else "filled"], 0)
    return f.finish()


def push_into_totals(intake: Intake, finishing: Sequence[Function], start: Function) -> list[Function]:
    """Return `push`, after the functions that it calls."""
    state, always = intake.state, constant(True, "bool")
    hop, (*earlier, last) = state.stream.hop, state.stream.parts
    f = Builder("end_part", "Called where a window or a part ends. Returns whether a window did.", "bool")
    stream = f.parameter("stream", state.struct)
    is_ready = is_full = stream["filled"].eq(len(earlier)) if earlier else always
    if earlier:
        is_ready = f.let("is_ready", is_full & (stream["count"].eq(last) if last != hop else always))
    with f.when(is_ready):
        for function in finishing:
            f.run(function(stream))
    with f.when(stream["count"].eq(hop) if last != hop else always):
        for place in range(len(earlier) - 1):
            f.set(stream["earlier"][place], stream["earlier"][place + 1])
        if earlier:
            for field in map(state.field, state.totals):  # a call to memcpy takes several times as long
                f.set(stream["earlier"][len(earlier) - 1][field], stream["now"][field])
            with f.when(~is_full):
                f.add(stream["filled"], 1)
        f.run(start(stream))
    f.return_(is_ready)
    end_part = f.finish()

    f = Builder("push", returns="bool")
    stream, sample = f.parameter("stream", state.struct), f.parameter("sample", intake.sample)
    n = f.let("n", stream["count"].to("uint16"))
    f.set(stream["count"], (n + 1).to(stream["count"].type))
    ends, quiet = n.eq(hop - 1) | n.eq(last - 1) if last != hop else n.eq(hop - 1), math.gcd(hop, last)
    intake.take(f, stream, sample, n, quiet, ends)
    has_asked = bool(intake.seldom) and not quiet % intake.seldom[-1][0]
    f.return_(end_part(stream) if has_asked else ends & end_part(stream))
    return [*(own for _, own in intake.seldom), end_part, f.finish()]


def push_into_ring(intake: Intake, finishing: Sequence[Function], start: Function) -> list[Function]:
    """The same, for a stream that keeps its samples."""
    state, window = intake.state, intake.state.stream.window
    columns = {channel: (place, Channel("")) for place, channel in enumerate(state.pairings)}
    stored = Intake(state, ArrayOf("int16", len(columns)), columns)
    assert isinstance(stored.sample, ArrayOf)

    def advance(f: Builder, stream: Expr) -> None:
        f.set(stream["oldest"], select(stream["oldest"] < window - 1, stream["oldest"] + 1, 0))

    f = Builder(
        "replay", "Hops this short would need more totals than samples, so the window is measured afresh."
    )
    stream = f.parameter("stream", state.struct)
    f.run(start(stream))
    with f.count("n", window, "uint16") as n:
        oldest = stream["samples"][stream["oldest"]]
        stored.take(
            f, stream, f.array("sample", stored.sample, [oldest[own] for own in range(len(columns))]), n
        )
        advance(f, stream)
    for function in finishing:
        f.run(function(stream))
    replay = f.finish()

    f = Builder("push", returns="bool")
    stream, sample = f.parameter("stream", state.struct), f.parameter("sample", intake.sample)
    for channel, (column, _) in columns.items():
        f.set(stream["samples"][stream["oldest"]][column], intake.level(f, sample, channel).to("int16"))
    advance(f, stream)
    f.add(stream["count"], 1)
    with f.when(stream["count"] < window):
        f.return_(False)
    f.run(replay(stream))
    f.return_(True)
    return [*(own for _, own in stored.seldom), replay, f.finish()]


def push_burst(intake: Intake, trigger: Trigger, restart: Function, push: Function) -> Function:
    watched = [channel for channel, weight in enumerate(trigger.weights) if weight]
    memory = (("last", ArrayOf("int16", len(watched)), ""), ("has_last", "bool", "")) * (not trigger.rest)
    f = Builder("push_burst", returns="bool")
    stream = f.parameter("stream", intake.state.struct)
    own = f.parameter("trigger", Struct("Trigger", (*memory, ("has_fired", "bool", ""))))
    sample, activity = f.parameter("sample", intake.sample), f.var("activity", 0, "uint32")
    for place, channel in enumerate(watched):
        level = intake.level(f, sample, channel)
        distance = absolute(level - (trigger.rest[channel] if trigger.rest else own["last"][place]))
        f.add(activity, distance * trigger.weights[channel])
        if not trigger.rest:
            f.set(own["last"][place], level.to("int16"))
    fires = ~own["has_fired"] & (activity >= trigger.threshold)
    with f.when(fires if trigger.rest else own["has_last"] & fires):
        f.run(restart(stream))
        f.set(own["has_fired"], True)
    if not trigger.rest:
        f.set(own["has_last"], True)
    is_over = f.let("is_over", own["has_fired"] & push(stream, sample))
    with f.when(is_over):
        f.set(own["has_fired"], False)
    f.return_(is_over)
    return f.finish()
