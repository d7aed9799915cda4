"""Numbers that are known or not, and the questions that code asks about them."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

WORD = 0xFFFF_FFFF


class Unknown:
    """A number from 0 to `most` that depends on the input. One object always stands for one number."""

    __slots__ = ("blame", "is_nonzero", "line", "most", "source")

    def __init__(self, most: int = WORD, source: Any = None) -> None:
        self.most, self.is_nonzero = most, False
        self.source = source
        """What it was worked out from, which leads from a jump table's entry back to its index."""
        self.blame: Any = source.blame if isinstance(source, Unknown) else None
        """The loops whose merging of known numbers made it unknown, if that is how it began."""
        self.line: tuple[Unknown, int, int] | None = None
        """(x, a, b) if it is a * x + b. Compilers count loops by such numbers, and turn tests into 0 or 1."""

    def sources(self) -> list["Unknown"]:
        """Return this, the unknown that it came from, and so on."""
        found = [self]
        while isinstance(found[-1].source, Unknown):
            found.append(found[-1].source)
        return found


Value: TypeAlias = int | Unknown
Test: TypeAlias = int | tuple[Any, ...]
"""0, 1, or a question about unknowns, such as ("<", x, 5). Equal questions get one answer on a path."""


def negated(test: Test) -> Test:
    if isinstance(test, int):
        return 1 - test
    return test[1] if test[0] == "not" else ("not", test)


def any_test() -> Test:
    return ("?", Unknown())


def signed(value: int, bits: int = 32) -> int:
    return value - (value >> bits - 1 << bits)


def sign_extended(value: Value, bits: int) -> Value:
    if isinstance(value, int):
        return signed(value, bits) & WORD
    return Unknown(WORD, value) if bits < 32 and value.most >> bits - 1 else value


def bit(value: Value, place: int) -> Test:
    if isinstance(value, int):
        return value >> place & 1
    return ("bit", value, place) if value.most >> place else 0


def total(a: Value, b: Value, sign: int = 1) -> Value:
    """Return a + sign * b in 32 bits."""
    if isinstance(a, int) and isinstance(b, int):
        return a + sign * b & WORD
    (x, slope_a, start_a), (y, slope_b, start_b) = (
        (None, 0, own) if isinstance(own, int) else own.line or (own, 1, 0) for own in (a, b)
    )
    result, root = Unknown(WORD, b if isinstance(a, int) else a), x or y
    if root and (y or root) is root:
        result.line = root, slope_a + sign * slope_b & WORD, start_a + sign * start_b & WORD
        return result.line[2] if not result.line[1] else root if result.line[1:] == (1, 0) else result
    return result


def ored(a: Value, b: Value, top: int = WORD) -> Value:
    """Compilers join tests in this way, and one that is known to fail settles them all."""
    if isinstance(result := apply(operator.or_, a, b, top), Unknown):
        result.is_nonzero = equal(a, 0) == 0 or equal(b, 0) == 0
    return result


def equal(a: Value, b: Value) -> Test:
    if isinstance(a, int) != isinstance(b, int):
        return 0 if b == 0 and isinstance(a, Unknown) and a.is_nonzero else ("=", a, b)
    return int(not gap) if isinstance(gap := total(a, b, -1), int) else ("=", a, b)


def less(a: Value, b: Value, sign: int = 0) -> Test:
    """Compare, as signed numbers if `sign` is the value of their sign bit."""
    if isinstance(a, int):
        if isinstance(b, int):
            return int(a ^ sign < b ^ sign)
        top = 2 * sign - 1 if sign else WORD
        return 0 if a ^ sign == top else negated(less(b, a + 1 & top, sign))
    if sign and b == 0:
        return bit(a, sign.bit_length() - 1)
    if sign and max(a.most, most(b)) >= sign:
        return ("signed <", a, b)
    return (
        0 if b == 0 or (b == 1 and a.is_nonzero) else 1 if isinstance(b, int) and a.most < b else ("<", a, b)
    )


def most(value: Value) -> int:
    return value if isinstance(value, int) else value.most


def apply(operation: Callable[[int, int], int], a: Value, b: Value = 0, top: int = WORD) -> Value:
    if isinstance(a, int):
        return operation(a, b) & top if isinstance(b, int) else Unknown(top, b)
    return Unknown(top, a)
