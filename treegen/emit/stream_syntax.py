"""Spelling a stream's types and functions, which the layout has built once for every language."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from textwrap import indent
from typing import Literal, NamedTuple

from treegen.emit.literals import comment
from treegen.emit.names import field_names
from treegen.emit.syntax import Syntax
from treegen.layouts.stream import StreamProgram
from treegen.loops import ArrayOf, CPrinter, RustPrinter, Struct
from treegen.model import Channel
from treegen.model.stream import HIGHEST_LEVEL, LOWEST_LEVEL


class Method(NamedTuple):
    """Something that the firmware may do with a stream."""

    name: str
    about: str
    gives: Literal["nothing", "flag", "class", "float", "floats", "rule"]
    takes: tuple[Literal["trigger", "sample", "block"], ...] = ()
    changes: bool = False


@dataclass(frozen=True)
class StreamSyntax:
    program: StreamProgram
    syntax: Syntax

    @property
    def constants(self) -> list[tuple[str, int, str]]:
        stream = self.program.stream
        rate = f", at {stream.rate:g} a second" if stream.rate else ""
        return [
            ("channel_count", len(stream.channels), "The readings in a sample."),
            ("window", stream.window, f"The samples that an answer is about{rate}."),
            ("hop", stream.hop, "The samples from one answer to the next."),
        ]

    @property
    def methods(self) -> list[Method]:
        stream = self.program.stream
        push = "Takes a sample. Returns true if that ends a window, whose answers hold until the next push."
        block = "Takes samples until a window ends, and moves on past them. Call it until it returns false."
        burst = (
            "Use in place of push. Ignores a sensor at rest, and returns true as each burst's window ends."
        )
        familiar = "Returns whether the window is like some class's in training. If not, distrust the answer."
        return [
            Method("reset", "Starts again, as after a gap in the samples.", "nothing", changes=True),
            Method("push", push, "flag", ("sample",), changes=True),
            Method("push_block", block, "flag", ("block",), changes=True),
            *[Method("push_burst", burst, "flag", ("trigger", "sample"), changes=True)]
            * bool(stream.trigger),
            *(
                Method(own.name, f"Gives {own.noun.replace('a sample', 'the window')}.", own.gives)
                for own in self.syntax.plan.entry_points
            ),
            *[Method("is_familiar", familiar, "flag")] * bool(stream.familiar),
        ]

    @property
    def debounce(self) -> str:
        """What the debounce does, if there is one."""
        patience = self.program.stream.patience
        about = f"Returns the first answer, and then any that has been given {patience} times in a row."
        return about if patience > 1 and self.syntax.model.is_classifier else ""

    @cached_property
    def channels(self) -> list[tuple[str, Channel, str]]:
        """Each with its field, and what the firmware's author should know of it."""
        stream, found = self.program.stream, []
        fields = field_names([channel.name for channel in stream.channels])
        for place, (field, channel) in enumerate(zip(fields, stream.channels, strict=True)):
            is_renamed = stream.named and (field != channel.name or self.program.is_array)
            use = _range(channel) if place in self.program.channels_read else "never read"
            notes = ", ".join(
                filter(None, [channel.name * is_renamed, channel.unit and f"in {channel.unit}", use])
            )
            found.append((field, channel, notes and comment(notes)))
        return found

    def c_printer(self, is_cpp: bool) -> CPrinter:
        prefix, public = f"{self.syntax.name}_", ("Sample", "Features", "Trigger")
        types = {
            own: own if is_cpp and own in public else prefix + own.lower()
            for own in (*public, "Part", "Stream")
        }
        return CPrinter(prefix, {**self._identifiers, **types, "load": f"{prefix}bits_of"}, is_cpp)

    @property
    def rust_printer(self) -> RustPrinter:
        return RustPrinter(self._identifiers)

    def zeros(self, type: str | ArrayOf | Struct) -> str:
        """Spell a Rust constant, which `Default` cannot give."""
        if isinstance(type, Struct):
            names = (self._identifiers.get(f"{type.name}.{key}", key) for key, *_ in type.fields)
            lines = (
                f"{name}: {self.zeros(own)}," for name, (_, own, _) in zip(names, type.fields, strict=True)
            )
            return "\n".join([f"{type.name} {{", indent("\n".join(lines), "    "), "}"])
        if isinstance(type, ArrayOf):
            return f"[{self.zeros(type.element)}; {type.length}]"
        return "false" if type == "bool" else "0"

    @cached_property
    def _identifiers(self) -> Mapping[str, str]:
        program = self.program
        own = dict(zip(program.labels, field_names(list(program.labels.values())), strict=True))
        fields = {
            f"{each.name}.{key}": own[key]
            for each, _ in program.structs
            for key, *_ in each.fields
            if key in own
        }
        fields |= {f"Sample.@{place}": field for place, (field, *_) in enumerate(self.channels)}
        fields |= {f"Features.#{place}": field for place, field in enumerate(self.syntax.names.fields)}
        own |= {
            each.name: self.syntax.private(own[each.name]) for each in program.functions if each.name in own
        }
        return own | fields


def _range(channel: Channel) -> str:
    if not channel.type.endswith("32"):
        return ""
    low, high = ((channel.offset + end) / 2.0**channel.gain for end in (LOWEST_LEVEL, HIGHEST_LEVEL))
    return f"saturates outside {low:.6g} to {high:.6g}"
