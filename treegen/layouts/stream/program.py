"""A stream's types and functions, from `push` to the features of a window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from treegen.errors import InputError
from treegen.layouts.parts import Array
from treegen.layouts.stream import pushing
from treegen.layouts.stream.arithmetic import EACH_SAMPLE, FUNCTIONS
from treegen.layouts.stream.intake import Intake
from treegen.layouts.stream.prices import Price, stream_price
from treegen.layouts.stream.state import State, size_of
from treegen.layouts.stream.window import Constants, measure_window, resemblance, score_window
from treegen.loops import ArrayOf, Function, Struct
from treegen.model import Model, Stream
from treegen.targets import Options

Hint = Literal["apart", "inline"]


@dataclass(frozen=True)
class StreamProgram:
    stream: Stream
    is_array: bool
    """Whether a sample is one."""
    channels_read: frozenset[int]
    structs: Sequence[tuple[Struct, str]]
    """Each with what it is for."""
    functions: Sequence[Function]
    """Each before those that call it."""
    hints: Mapping[str, Hint]
    """Functions that seldom run stay apart, or their stack frames would slow every call of `push`."""
    arrays: Sequence[Array]
    labels: Mapping[str, str]
    """The words for each name that comes from the user's channels."""
    size: int
    """Of a stream, in bytes, before padding."""

    @property
    def reads_floats(self) -> bool:
        return any(function.name == "float_level" for function in self.functions)

    @property
    def price(self) -> Price:
        return stream_price(self.stream)


def plan_stream(model: Model, options: Options) -> StreamProgram | None:
    if not (stream := model.stream):
        return None
    state, constants = State(stream, len(model.features)), Constants(options)
    intake, start = _intake(state, options), pushing.start_part(state)
    measure, scoring = measure_window(state), score_window(state, constants)
    push_into = pushing.push_into_ring if stream.keeps_samples else pushing.push_into_totals
    *seldom, push = push_into(intake, [measure, *scoring[-1:]], start)
    reset = pushing.reset(state, start)
    own = [measure, *scoring, start, *seldom, push, reset, *resemblance(state, constants)]
    structs = [
        (state.part, "The totals of one part of a window."),
        (
            state.struct,
            "All that a stream remembers. All zeros is the start. Leave its fields to the functions.",
        ),
    ]
    read = set(state.pairings)
    if stream.trigger:
        own.append(pushing.push_burst(intake, stream.trigger, reset, push))
        memory = own[-1].parameters[1].type
        assert isinstance(memory, Struct)
        structs.append((memory, "What a trigger remembers. All zeros is the start."))
        read |= {channel for channel, weight in enumerate(stream.trigger.weights) if weight}

    hints: dict[str, Hint] = {function.name: "apart" for function in (*seldom, *scoring[:-1])}
    if options.traits.is_8_bit:  # across so much inlined code, LLVM 14 for AVR can lose a spilt register
        hints |= {function.name: "apart" for function in (measure, *scoring)}
    hints |= {function.name: "inline" for function in EACH_SAMPLE if options.optimize == "speed"}
    called = {name for function in own for name in function.mentions}
    functions = [*(function for function in FUNCTIONS if function.name in called), *own]
    is_array, size = isinstance(intake.sample, ArrayOf), size_of(state.struct)
    return StreamProgram(
        stream, is_array, frozenset(read), structs, functions, hints, constants.arrays, state.labels, size
    )


def _intake(state: State, options: Options) -> Intake:
    channels = dict(enumerate(state.stream.channels))
    if (options.inputs or ("struct" if state.stream.named else "array")) == "struct":
        sample = Struct("Sample", tuple((f"@{place}", own.type, "") for place, own in channels.items()))
        return Intake(state, sample, {place: (f"@{place}", own) for place, own in channels.items()})
    if len({own.type for own in channels.values()}) > 1:
        raise InputError('These channels differ in type, so no array holds them. Use `inputs="struct"`.')
    return Intake(
        state,
        ArrayOf(channels[0].type, len(channels)),
        {place: (place, own) for place, own in channels.items()},
    )
