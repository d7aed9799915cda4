"""Options, declared once as the fields of nested dataclasses. Importing this is instant, so `--help` can.

Messages name an option as Python does, in backticks: `max_depth=3`. `as_flags` respells those.
"""

import ast
import csv
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import MISSING, dataclass, fields, is_dataclass
from typing import Any, NamedTuple, TypeVar, get_args

from treegen.errors import InputError

Group = TypeVar("Group")


class Help(NamedTuple):
    """Annotates a dataclass field. The field's name is Python's argument and, with dashes, the flag."""

    metavar: str | None
    """None for a switch, or to list the choices."""
    words: str
    flags: str = ""
    """The flag's spellings, where they are not just the name."""


@dataclass(frozen=True)
class Option:
    name: str
    type: Any
    default: Any
    help: Help
    heading: str | None

    @property
    def is_required(self) -> bool:
        return self.default is MISSING

    @property
    def flags(self) -> list[str]:
        return self.help.flags.split() or [f"--{self.name.replace('_', '-')}"]

    def spelled(self, value: Any) -> list[str]:
        """Return the command-line words that give it this value."""
        flag = self.flags[-1]
        if isinstance(value, bool):
            return [flag if value else f"--no-{flag[2:]}"]
        values = [str(each) for each in as_list(value)]
        if self.is_one_list:
            quoted = (
                '"{}"'.format(each.replace('"', '""')) if {",", '"'} & set(each) else each for each in values
            )
            values = [",".join(quoted)]
        return [f"{flag}={each}" for each in values]

    def split(self, text: str) -> list[str]:
        return next(csv.reader([text], skipinitialspace=True)) if self.is_one_list else [text]

    @property
    def is_one_list(self) -> bool:
        """Whether the flag takes several values at once, with commas, rather than being repeated."""
        return "," in (self.help.metavar or "")


def declared(group: Any) -> Iterator[Option]:
    """List the options of a group, and of the groups in it."""
    for field in fields(group):
        if is_dataclass(field.type):
            yield from declared(field.type)
        else:
            kind, words = get_args(field.type)
            yield Option(field.name, kind, field.default, words, getattr(group, "heading", None))


def assemble(group: type[Group], values: Mapping[str, Any]) -> Group:
    """Make a group, and the groups in it, from options given by name. Some imply defaults for others."""
    values = {name: value for name, value in values.items() if value is not None}
    if implied := getattr(group, "implied", None):
        values = implied(values) | values
    own: dict[str, Any] = {}
    for field in fields(group):  # type: ignore[arg-type]
        if isinstance(field.type, type) and is_dataclass(field.type):
            own[field.name] = assemble(field.type, values)
        elif field.name in values:
            own[field.name] = values[field.name]
    return group(**own)


def given(*groups: Any) -> dict[str, Any]:
    """Return the options that the user set."""
    values = ((field, getattr(group, field.name)) for group in groups for field in fields(group))
    return {
        field.name: value
        for field, value in values
        if value is not None and (field.default is None or value != field.default)  # a frame has no `!=`
    }


def refuse(names: Iterable[str], subject: str, but: Collection[str] = ()) -> None:
    """Stop at an option that would silently do nothing."""
    if idle := [name for name in names if name not in but]:
        raise InputError(f"`{idle[0]}` does not apply to {subject}. Leave it out.")


def as_list(value: Any) -> list[Any]:
    """Take one value, several, or a mapping as KEY=VALUE."""
    if isinstance(value, Mapping):
        return [f"{key}={each}" for key, each in value.items()]
    return list(value) if isinstance(value, list | tuple | set) else [value]


def as_flags(message: str, options: Mapping[str, Option]) -> str:
    """Respell each option that a message names."""

    def respelled(found: re.Match[str]) -> str:
        if not (option := options.get(found[1])):
            return found[0]
        if not (value := found[2]):
            return option.flags[-1]
        with suppress(ValueError, SyntaxError):  # it may be a placeholder, such as COLUMN
            value = ast.literal_eval(value)
        words = (word.split("=", 1) for word in option.spelled(value))
        return " ".join(shlex.join(parts) for parts in words)

    return re.sub(r"`(\w+)(?:=([^`]+))?`", respelled, message)
