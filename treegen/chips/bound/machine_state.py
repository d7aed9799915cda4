"""What is known of a chip's registers and memory at one point of a program, whatever its input was."""

from collections.abc import Callable
from typing import Any, NamedTuple

from treegen.chips.bound.values import Test, Unknown, Value, any_test, bit, most, signed


class NoBoundError(Exception):
    """The message completes "There is no bound, since"."""


class Undecided(Exception):
    """An instruction needs the answer to a Test. It has changed nothing yet."""


class LostAddress(Exception):
    """A load needs a number that was known until a merge. The argument is what that merge gave as `blame`."""


class Fixed(NamedTuple):
    """What holds on every path."""

    constant: Callable[[int, int], int | None]
    """Gives the bytes at an address, if they are in flash."""
    counters: frozenset[int] = frozenset()
    """Addresses of static data that is in no array."""


class MachineState:
    """`registers` ends with the flags, as Tests. A cell of `memory` is (size, value, is_pushed)."""

    __slots__ = ("answers", "cost", "facts", "fixed", "memory", "pc", "registers")

    def __init__(self, registers: list[Any], fixed: Fixed) -> None:
        self.registers, self.fixed = registers, fixed
        self.memory: dict[int, tuple[int, Value, bool]] = {}
        self.facts: dict[Any, int] = {}
        """The answer that this path gave to a Test, and the most that this leaves an Unknown."""
        self.answers: tuple[int, ...] = ()
        """What to give to the next Tests that are not among the facts."""
        self.pc: Value = 0
        self.cost = 0

    def copy(self) -> "MachineState":
        twin = MachineState(self.registers.copy(), self.fixed)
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
            highest = {"lsl": value.most << count, "lsr": value.most >> count}.get(kind, top)
            return Unknown(min(top, highest), value)
        value = signed(value, bits) if kind == "asr" else value
        return (value << count if kind == "lsl" else value >> count) & top

    def load(self, address: Value, size: int) -> Value:
        top = (1 << 8 * size) - 1
        if not isinstance(address, int):
            if address.blame is not None:
                raise LostAddress(address.blame)
            return Unknown(top, address)
        if (cell := self.memory.get(address)) and cell[0] == size:
            return cell[1]
        if (constant := self.fixed.constant(address, size)) is not None:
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
            self.memory = {at: own for at, own in self.memory.items() if own[2] or at in self.fixed.counters}
            return
        if (cell := self.memory.get(address)) is None or cell[0] != size:
            for start in self._overlapping(address, size):
                self._split(start)
            for at in range(address + 1, address + size):
                self.memory.pop(at, None)
        self.memory[address] = (size, self.masked(value, (1 << 8 * size) - 1, 0), is_pushed)

    def _overlapping(self, address: int, size: int) -> list[int]:
        memory = self.memory
        return [
            at for at in range(address - 3, address + size) if at in memory and at + memory[at][0] > address
        ]

    def _split(self, start: int) -> None:
        """Turn a cell into those of its bytes that are known."""
        known = self._bytes(start)
        del self.memory[start]
        self.memory.update((at, (1, byte, False)) for at, byte in known)

    def _bytes(self, start: int) -> list[tuple[int, int]]:
        size, value, _ = self.memory[start]
        return list(enumerate(value.to_bytes(size, "little"), start)) if isinstance(value, int) else []

    def known(self, with_offsets: bool = True) -> tuple[Any, ...]:
        """Return a key that is equal for states which know the same numbers and offsets of unknowns."""
        cells = frozenset([(at, cell[1]) for at, cell in self.memory.items() if type(cell[1]) is int])
        lines = [own.line[1:] for own in self.registers if with_offsets and type(own) is Unknown and own.line]
        return cells, *lines, *[own if type(own) is int else None for own in self.registers]

    def sharpened(self, earlier: "MachineState") -> "MachineState":
        """Put in the numbers that unknowns have been found to equal since then."""
        state = self
        for test in self.facts.keys() - earlier.facts.keys():
            match test:
                case ("=", Unknown() as value, int(number)) if self.facts[test]:
                    state = state.given(value, number)
        return state

    def given(self, unknown: Unknown, number: int) -> "MachineState":
        """Return a copy in which the unknown is this number."""
        twin = self.copy()
        twin.registers = [number if value is unknown else value for value in self.registers]
        twin.memory |= {
            at: (cell[0], number, cell[2]) for at, cell in self.memory.items() if cell[1] is unknown
        }
        return twin

    def absorb(self, other: "MachineState", first_flag: int, blame: object = None) -> None:
        """Keep only what holds in the other state too, at the higher cost."""
        roots: dict[tuple[Unknown, Unknown], Unknown] = {}

        def either(a: Value, b: Value) -> Value:
            result = Unknown(max(self.most(a), other.most(b)))
            if isinstance(a, int) or isinstance(b, int):
                result.blame = blame if isinstance(a, int) and isinstance(b, int) else None
                return result
            (x, *line), (y, *other_line) = a.line or (a, 1, 0), b.line or (b, 1, 0)
            if line == other_line:  # so that numbers which were related in both states still are
                root = x if x is y else roots.setdefault((x, y), Unknown(max(self.most(x), other.most(y))))
                result.line = root, line[0], line[1]
                return root if line == [1, 0] else result
            return result

        for index, (a, b) in enumerate(zip(self.registers, other.registers, strict=True)):
            if a != b:
                self.registers[index] = either(a, b) if index < first_flag else any_test()
        if self.memory != other.memory:
            for at in [at for at, a in self.memory.items() if other.memory.get(at, a)[0] != a[0]]:
                self._split(at)
                other._split(at)
            self.memory = {
                at: a if a == b else (a[0], either(a[1], b[1]), False)
                for at, a in self.memory.items()
                if (b := other.memory.get(at)) and a[0] == b[0]
            }
        self.facts = dict(self.facts.items() & other.facts.items())
        self.cost = max(self.cost, other.cost)
