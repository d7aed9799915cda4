"""Typed integer expressions, written with Python's operators.

An operation has the type of its wider operand, and a Python int takes the type of the other. The author
promises that the result fits that type: widen first with `to`, or say `wrapping`.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

INTEGERS = {
    f"{'u' * (not signed)}int{bits}": (-signed << bits - 1, (1 << bits - signed) - 1)
    for bits in (8, 16, 32, 64)
    for signed in (False, True)
}
"""The lowest and highest value of each type, the narrowest first."""
COMPARISONS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
"""Each with its opposite."""
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv, "%": operator.mod},
    **{"<<": operator.lshift, ">>": operator.rshift, "min": min, "max": max},
    **{"&": operator.and_, "|": operator.or_, "^": operator.xor},
}
_NEUTRAL = {"+": 0, "-": 0, "*": 1, "/": 1, "<<": 0, ">>": 0, "|": 0, "^": 0}


@dataclass(frozen=True)
class ArrayOf:
    element: "Type"
    length: int
    padding: int = 0
    """Of its elements, the last few are only ever read as `array[i + k]`, where `i` is before them."""


@dataclass(frozen=True)
class Struct:
    name: str
    fields: tuple[tuple[str, "Type", str], ...] = ()
    """Each field's name, its type and a remark, which may be empty."""


Type: TypeAlias = str | ArrayOf | Struct
"""A string is one of `INTEGERS`, "bool", or a type that is only passed on or converted, as "float32" is."""
Operand: TypeAlias = "Expr | int"


def width(type: Type) -> int:
    low, high = INTEGERS[str(type)]
    return (high - low).bit_length()


def is_signed(type: Type) -> bool:
    return str(type).startswith("int")


def holds(type: Type, span: tuple[int, int]) -> bool:
    low, high = INTEGERS[str(type)]
    return low <= span[0] and span[1] <= high


def _operator(op: str, reflected: bool = False) -> Callable[["Expr", Operand], "Expr"]:
    return lambda own, other: _binary(op, other, own) if reflected else _binary(op, own, other)


@dataclass(frozen=True)
class Expr:
    """`&`, `|` and `~` are also the logic of bools. `==` compares trees, so use `eq` and `ne`."""

    type: Type
    op: str
    operands: tuple["Expr", ...] = ()
    name: str = ""
    """Of a variable, table, field, part or called function."""
    known: tuple[int, int] | None = None
    """Its lowest and highest value, where more is known than the type tells."""

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __floordiv__, __mod__ = _operator("/"), _operator("%")
    __lshift__, __rshift__ = _operator("<<"), _operator(">>")
    __and__, __or__, __xor__ = _operator("&"), _operator("|"), _operator("^")
    __lt__, __le__, __gt__, __ge__ = _operator("<"), _operator("<="), _operator(">"), _operator(">=")
    eq, ne = _operator("=="), _operator("!=")

    @property
    def span(self) -> tuple[int, int]:
        return self.known or INTEGERS.get(str(self.type), (0, 1 if self.type == "bool" else 2**64))

    @property
    def value(self) -> int | None:
        """Of a constant."""
        return self.span[0] if self.op == "constant" else None

    @property
    def root(self) -> "Expr":
        """The variable that a field or an element belongs to."""
        return self.operands[0].root if self.op in ("field", "element") else self

    def walk(self) -> Iterator["Expr"]:
        yield self
        for operand in self.operands:
            yield from operand.walk()

    def to(self, type: Type) -> "Expr":
        """Convert. A value that does not fit keeps its low bits."""
        if type == self.type:
            return self
        if self.value is not None:
            low = INTEGERS[str(type)][0]
            return constant((self.value - low) % 2 ** width(type) + low, type)
        if self.op == "cast" and holds(self.type, self.operands[0].span):
            return self.operands[0].to(type)
        return Expr(type, "cast", (self,), known=self.span if holds(type, self.span) else None)

    def __getitem__(self, key: "Operand | str") -> "Expr":
        """Return a struct's field or an array's element. The index must be in range."""
        if isinstance(self.type, Struct) and isinstance(key, str):
            return Expr({name: type for name, type, _ in self.type.fields}[key], "field", (self,), key)
        if isinstance(self.type, ArrayOf) and not isinstance(key, str):
            return Expr(self.type.element, "element", (self, typed(key)))
        raise TypeError(f"{self.type} has no part {key}")

    def __neg__(self) -> "Expr":
        if not is_signed(self.type):
            raise TypeError(f"{self.type} has no negative values")
        return Expr(self.type, "negate", (self,)) if self.value is None else constant(-self.value, self.type)

    def __abs__(self) -> "Expr":
        """The result is unsigned, so the lowest value has one too."""
        if not is_signed(self.type):
            return self
        unsigned, most = f"u{self.type}", max(map(abs, self.span))
        if self.value is not None:
            return constant(most, unsigned)
        return self.to(unsigned) if self.span[0] >= 0 else Expr(unsigned, "abs", (self,), known=(0, most))

    def __invert__(self) -> "Expr":
        if self.type != "bool":
            raise TypeError("`~` negates a bool. For bits, use `^`.")
        if self.value is not None:
            return constant(not self.value, "bool")
        if self.op in COMPARISONS:
            return Expr("bool", COMPARISONS[self.op], self.operands)
        return self.operands[0] if self.op == "not" else Expr("bool", "not", (self,))

    def __bool__(self) -> bool:
        raise TypeError("An expression has no value until the chip runs it. Use &, |, ~ or Builder.when.")


def variable(name: str, type: Type, known: tuple[int, int] | None = None) -> Expr:
    return Expr(type, "variable", name=name, known=known)


def constant(value: int, type: Type) -> Expr:
    if type != "bool" and not holds(type, (value, value)):
        raise TypeError(f"{value} does not fit {type}")
    return Expr(type, "constant", known=(int(value), int(value)))


def table(name: str, type: str, length: int, padding: int = 0) -> Expr:
    """Constants in flash, which the file defines under this name."""
    return Expr(ArrayOf(type, length, padding), "table", name=name)


def call(name: str, returns: Type, *arguments: Expr) -> Expr:
    """Call a function that changes nothing, and that a template defines. A `Function` is called directly."""
    return Expr(returns, "call", arguments, name)


def part(whole: Expr, name: str, type: str) -> Expr:
    """Read something from a variable in a way that only the printer's `names` can spell."""
    return Expr(type, "part", (whole,), name)


def bits_of(place: Expr) -> Expr:
    """Read a "float32" as its bits. In C, the file must define `load` for that."""
    return Expr("uint32", "bits", (place,), "load")


def minimum(a: Operand, b: Operand) -> Expr:
    return _binary("min", a, b)


def maximum(a: Operand, b: Operand) -> Expr:
    return _binary("max", a, b)


def select(condition: Expr, a: Operand, b: Operand) -> Expr:
    a, b = _alike(a, b)
    if condition.value is not None:
        return a if condition.value else b
    span = min(a.span[0], b.span[0]), max(a.span[1], b.span[1])
    return Expr(a.type, "select", (condition, a, b), known=span)


def wrapping(a: Operand, op: str, b: Operand) -> Expr:
    """Return `a op b` modulo the size of its type, for "+", "-", "*" or "<<"."""
    a, b = (typed(a), typed(b)) if op == "<<" else _alike(a, b)
    if a.value is not None and b.value is not None:
        return constant(_ARITHMETIC[op](a.value, b.value) % 2**64, "uint64").to(a.type)
    return a if b.value == _NEUTRAL[op] else Expr(a.type, "wrapping", (a, b), op)


def typed(value: Operand, type: Type | None = None) -> Expr:
    """Return the value as an expression, and of this type if one is given. It never narrows."""
    if not isinstance(value, Expr):
        own = "bool" if isinstance(value, bool) else next(t for t in INTEGERS if holds(t, (value, value)))
        return constant(value, type or own)
    if type is None or type == value.type:
        return value
    if value.type not in INTEGERS or type not in INTEGERS or not holds(type, value.span):
        raise TypeError(f"{value.type} may not fit {type}. Convert it with `to`.")
    return value.to(type)


def _alike(a: Operand, b: Operand) -> tuple[Expr, Expr]:
    types = [own.type for own in (a, b) if isinstance(own, Expr)] or [typed(a).type, typed(b).type]
    if len(set(types)) > 1:
        types = [own for own in types if all(holds(own, INTEGERS[str(other)]) for other in types)] or types
    return typed(a, types[0]), typed(b, types[0])


def _binary(op: str, a: Operand, b: Operand) -> Expr:
    a, b = (typed(a), typed(b)) if op in ("<<", ">>") else _alike(a, b)
    if op in COMPARISONS:
        return _comparison(op, a, b)
    if a.type == "bool":
        return _logic({"&": "&&", "|": "||"}[op], a, b)
    if op in ("/", "%") and min(a.span[0], b.span[0]) < 0:
        raise TypeError("Languages round a negative quotient differently. Divide unsigned numbers.")
    if a.value is not None and b.value is not None:
        return constant(_ARITHMETIC[op](a.value, b.value), a.type)
    if a.value is not None and op in ("+", "*", "&", "|", "^", "min", "max"):
        a, b = b, a
    if b.value is not None:
        if b.value == _NEUTRAL.get(op) or (op == "&" and b.value in (-1, 2 ** width(a.type) - 1)):
            return a
        if (op, b.value) in (("*", 0), ("&", 0), ("%", 1)):
            return constant(0, a.type)
        if op in ("+", "-") and b.value < 0 and holds(a.type, (0, -b.value)):
            return _binary("-" if op == "+" else "+", a, -b.value)
    if op in ("min", "max") and (a.span[1] <= b.span[0] or b.span[1] <= a.span[0]):
        return a if (a.span[1] <= b.span[0]) == (op == "min") else b
    return Expr(a.type, op, (a, b), known=_span(op, a, b))


def _span(op: str, a: Expr, b: Expr) -> tuple[int, int] | None:
    if op == "&":
        masks = [own.span[1] for own in (a, b) if own.span[0] >= 0]
        return (0, min(masks)) if masks else None
    if op == "%":
        return 0, b.span[1] - 1
    if op in ("|", "^"):
        return (0, 2 ** (a.span[1] | b.span[1]).bit_length() - 1) if min(a.span + b.span) >= 0 else None
    seconds = b.span
    if op in ("/", "<<", ">>"):
        seconds = max(b.span[0], int(op == "/")), b.span[1] if op == "/" else min(b.span[1], 63)
    corners = [_ARITHMETIC[op](x, y) for x in a.span for y in seconds]
    return (min(corners), max(corners)) if holds(a.type, (min(corners), max(corners))) else None


def _comparison(op: str, a: Expr, b: Expr) -> Expr:
    """Compilers warn of a comparison whose answer the types settle, so it becomes that answer."""
    low, high = a.span[0] - b.span[1], a.span[1] - b.span[0]
    signs = {"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}, "==": {0}, "!=": {-1, 1}}[op]
    possible = {sign for sign, can in ((-1, low < 0), (0, low <= 0 <= high), (1, high > 0)) if can}
    if possible <= signs or not possible & signs:
        return constant(possible <= signs, "bool")
    if possible & signs == {0} or possible - signs == {0}:
        op = "==" if 0 in signs else "!="
    if (
        a.op == "cast"
        and b.value is not None
        and (inner := a.operands[0]).span == a.span
        and inner.type != "bool"
    ):
        return _comparison(op, inner, b.to(inner.type))
    return Expr("bool", op, (a, b))


def _logic(op: str, a: Expr, b: Expr) -> Expr:
    for own, other in ((a, b), (b, a)):
        if own.value is not None:
            return other if own.value == (op == "&&") else own
    return Expr("bool", op, (a, b))
