"""Statements, and the functions that they make up."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from treegen.loops.expressions import Expr, Operand, Type, typed


@dataclass(frozen=True)
class Statement:
    """What `parts` holds depends on the kind.

    let: a variable and its value, or an array and its elements (one for all, or none to leave them unset)
    set: a place and its new value
    if, while: the condition
    for: a counter, its start and its stop
    return: the value, if any
    run: a call
    """

    kind: Literal["let", "set", "if", "while", "for", "return", "run", "break", "continue", "comment"]
    parts: tuple[Expr, ...] = ()
    body: tuple["Statement", ...] = ()
    otherwise: tuple["Statement", ...] = ()
    remark: str = ""
    """Never users' text, unless it has been made safe for a comment."""
    trips: int = 0
    """The most times that a loop's body runs each time the loop is reached."""
    usual: float = 0.0
    """For estimates: the mean number of times that the body of a loop or an `if` runs."""

    @cached_property
    def expressions(self) -> tuple[Expr, ...]:
        """All that it evaluates or writes to, down to the last operand, but not those of its blocks."""
        return tuple(inner for part in self.parts[self.kind == "let" :] for inner in part.walk())

    def walk(self) -> Iterator["Statement"]:
        yield self
        for inner in self.body + self.otherwise:
            yield from inner.walk()


@dataclass(frozen=True)
class Function:
    name: str
    purpose: str
    parameters: tuple[Expr, ...]
    """Structs and arrays are passed by reference."""
    returns: Type | None
    body: tuple[Statement, ...]
    changed: frozenset[str]
    """The names of the parameters and variables that it writes to."""

    def __call__(self, *arguments: Operand) -> Expr:
        passed = []
        for argument, own in zip(arguments, self.parameters, strict=True):
            value = typed(argument, own.type)
            is_changed = own.name in self.changed and not isinstance(own.type, str)
            passed.append(Expr(own.type, "changed", (value,)) if is_changed else value)
        return Expr(self.returns or "nothing", "call", tuple(passed), self.name)

    @property
    def statements(self) -> Iterator[Statement]:
        return (inner for statement in self.body for inner in statement.walk())

    @cached_property
    def mentions(self) -> frozenset[str]:
        """The names of the variables, tables and functions that it uses."""
        kinds = ("variable", "table", "call", "bits")
        return frozenset(
            inner.name for own in self.statements for inner in own.expressions if inner.op in kinds
        )
