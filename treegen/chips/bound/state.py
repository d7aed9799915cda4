"""What is known of a chip's registers and memory at one point of a program, whatever its input was."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

WORD = 0xFFFF_FFFF


class NoBoundError(Exception):
    """The message completes "There is no bound, since"."""


class Unknown:
    """A number from 0 to `most` that depends on the input. One object always stands for one number."""

    __slots__ = ("difference", "most", "source")

    def __init__(self, most: int = WORD, source: Any = None) -> None:
        self.most = most
        self.source = source
        """What it was worked out from, which leads from a jump table's entry back to its index."""
        self.difference: tuple[Value, Value] | None = None


Value: TypeAlias = int | Unknown
Test: TypeAlias = int | tuple[Any, ...]
"""0, 1, or a question about unknowns, such as ("<", x, 5). Equal questions get one answer on a path."""


class Undecided(Exception):
    """An instruction needs the answer to a Test. It has changed nothing yet."""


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


def equal(a: Value, b: Value) -> Test:
    return int(a == b) if a is b or (isinstance(a, int) and isinstance(b, int)) else ("=", a, b)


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
    return 0 if b == 0 else 1 if isinstance(b, int) and a.most < b else ("<", a, b)


def most(value: Value) -> int:
    return value if isinstance(value, int) else value.most


def apply(operation: Callable[[int, int], int], a: Value, b: Value = 0, top: int = WORD) -> Value:
    if isinstance(a, int):
        return operation(a, b) & top if isinstance(b, int) else Unknown(top, b)
    return Unknown(top, a)


class State:
    """`registers` ends with the flags, as Tests. A cell of `memory` is (size, value, is_pushed)."""

    __slots__ = ("answers", "cost", "facts", "flash", "memory", "pc", "registers")

    def __init__(self, registers: list[Any], flash: Callable[[int, int], int | None]) -> None:
        self.registers, self.flash = registers, flash
        self.memory: dict[int, tuple[int, Value, bool]] = {}
        self.facts: dict[Any, int] = {}
        """The answer that this path gave to a Test, and the most that this leaves an Unknown."""
        self.answers: tuple[int, ...] = ()
        """What to give to the next Tests that are not among the facts."""
        self.pc: Value = 0
        self.cost = 0

    def copy(self) -> "State":
        twin = State(self.registers.copy(), self.flash)
        twin.memory, twin.facts = self.memory.copy(), self.facts.copy()
        twin.pc, twin.cost = self.pc, self.cost
        return twin

    def holds(self, test: Test) -> int:
        if isinstance(test, int):
            return test
        if test[0] == "not":
            return 1 - self.holds(test[1])
        if test not in self.facts:
            if not self.answers:
                raise Undecided
            self._assume(test, self.answers[0])
            self.answers = self.answers[1:]
        return self.facts[test]

    def _assume(self, test: Test, answer: int) -> None:
        if isinstance(test, int):
            return
        self.facts[test] = answer
        match test if answer else ():
            case ("<", Unknown() as value, int(limit)):
                self.facts[value] = min(limit - 1, self.most(value))
            case ("borrow", Unknown() as high, 0, low_is_less):  # two bytes are below a small number
                self.facts[high] = 0
                self._assume(low_is_less, 1)
            case ("and", first, second):
                self._assume(first, 1)
                self._assume(second, 1)

    def most(self, value: Value) -> int:
        return value if isinstance(value, int) else self.facts.get(value, value.most)

    def masked(self, value: Value, mask: Value, most_bits: int = 1) -> Value:
        """AND two values. If one bit is left, the path splits on it, so that truth values are known."""
        if isinstance(value, int):
            return value & mask if isinstance(mask, int) else self.masked(mask, value, most_bits)
        if not isinstance(mask, int):
            return value if value is mask else Unknown(min(value.most, mask.most), value)
        possible = (1 << value.most.bit_length()) - 1
        if (mask := mask & possible).bit_count() > most_bits:
            return value if mask == possible else Unknown(min(value.most, mask), value)
        return sum(self.holds(bit(value, place)) << place for place in range(32) if mask >> place & 1)

    def shifted(self, kind: str, value: Value, count: Value, bits: int = 32) -> Value:
        """Shift by "lsl", "lsr" or "asr"."""
        top = (1 << bits) - 1
        if not isinstance(count, int):
            return Unknown(most(value) if kind == "lsr" else top, count)
        if not isinstance(value, int):
            if not count:
                return value
            kept = top >> count if kind == "lsl" else top << min(count, bits - (kind == "asr")) & top
            value = self.masked(value, kept, 1)
        if not isinstance(value, int):
            return Unknown(
                min(top, {"lsl": value.most << count, "lsr": value.most >> count}.get(kind, top)), value
            )
        return (
            value << count if kind == "lsl" else (signed(value, bits) if kind == "asr" else value) >> count
        ) & top

    def load(self, address: Value, size: int) -> Value:
        top = (1 << 8 * size) - 1
        if not isinstance(address, int):
            return Unknown(top, address)
        if (cell := self.memory.get(address)) and cell[0] == size:
            return cell[1]
        if (constant := self.flash(address, size)) is not None:
            return constant
        if not (cells := self._overlapping(address, size)):
            self.memory[address] = (size, value := Unknown(top), False)  # so that a second load agrees
            return value
        known = {at: byte for start in cells for at, byte in self._bytes(start)}
        if all(at in known for at in range(address, address + size)):
            return sum(known[address + place] << 8 * place for place in range(size))
        return Unknown(top)

    def store(self, address: Value, size: int, value: Value, is_pushed: bool = False) -> None:
        if not isinstance(address, int):  # it lies in some array, and saved registers lie in none
            self.memory = {at: cell for at, cell in self.memory.items() if cell[2]}
            return
        if (cell := self.memory.get(address)) is None or cell[0] != size:
            for start in self._overlapping(address, size):
                rest = [(at, byte) for at, byte in self._bytes(start) if not 0 <= at - address < size]
                del self.memory[start]
                self.memory.update((at, (1, byte, False)) for at, byte in rest)
        self.memory[address] = (size, self.masked(value, (1 << 8 * size) - 1, 0), is_pushed)

    def _overlapping(self, address: int, size: int) -> list[int]:
        memory = self.memory
        return [
            at for at in range(address - 3, address + size) if at in memory and at + memory[at][0] > address
        ]

    def _bytes(self, start: int) -> list[tuple[int, int]]:
        size, value, _ = self.memory[start]
        return list(enumerate(value.to_bytes(size, "little"), start)) if isinstance(value, int) else []

    def known(self) -> tuple[Any, ...]:
        """Return a key that is equal for states which know the same numbers."""
        cells = frozenset([(at, cell[1]) for at, cell in self.memory.items() if type(cell[1]) is int])
        return cells, *[value if type(value) is int else None for value in self.registers]

    def sharpened(self, earlier: "State") -> "State":
        """Put in the numbers that unknowns have been found to equal since then."""
        state = self
        for test in self.facts.keys() - earlier.facts.keys():
            match test:
                case ("=", Unknown() as value, int(number)) if self.facts[test]:
                    state = state.given(value, number)
        return state

    def given(self, unknown: Unknown, number: int) -> "State":
        """Return a copy in which the unknown is this number."""
        twin = self.copy()
        twin.registers = [number if value is unknown else value for value in self.registers]
        twin.memory |= {
            at: (cell[0], number, cell[2]) for at, cell in self.memory.items() if cell[1] is unknown
        }
        return twin


def merged(states: Sequence[State], first_flag: int) -> State:
    """Reduce the first state to what holds in all of them, at the highest of their costs."""
    state = states[0]
    registers = state.registers
    for other in states[1:]:
        if registers != other.registers:
            for index, (a, b) in enumerate(zip(registers, other.registers, strict=True)):
                if a != b:
                    registers[index] = (
                        Unknown(max(state.most(a), other.most(b))) if index < first_flag else any_test()
                    )
        if state.memory != other.memory:
            state.memory = {
                at: a if a == b else (a[0], Unknown(max(state.most(a[1]), other.most(b[1]))), False)
                for at, a in state.memory.items()
                if (b := other.memory.get(at)) and a[0] == b[0]
            }
        state.facts = dict(state.facts.items() & other.facts.items())
        state.cost = max(state.cost, other.cost)
    return state
