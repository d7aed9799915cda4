"""The harness's timed call, made on any input: once for a model, and sample after sample for a stream."""

from collections.abc import Sequence
from itertools import accumulate

from treegen.chips.bound.graph import MachineCode
from treegen.chips.bound.instructions import Core
from treegen.chips.bound.longest_path import PathSearch
from treegen.chips.bound.machine_state import Fixed, MachineState, NoBoundError
from treegen.chips.bound.values import Unknown, any_test
from treegen.chips.building import TIMED
from treegen.chips.facts import AVR_PARTS, Target
from treegen.chips.image import Image

_TAKE = 2  # the address of a stand-in for the harness's `take`, where no function is
_AVR_RAM = 0x80_0000  # what the linker adds to an address there


def upper_bound(image: Image, target: Target, highest_codes: Sequence[int | None] = ()) -> int:
    """Return a cost that the call exceeds for no input, or raise NoBoundError.

    `highest_codes` has an entry for each field of the input, if some are enums that hold no higher number.
    """
    caller = _Caller(image, target)
    state = caller.with_enums(highest_codes) if any(highest_codes) else caller.state()
    return caller.call(state).cost


def stream_bounds(image: Image, target: Target, window: int, hop: int) -> tuple[int, int]:
    """Return the most that a sample can cost, with any answer that it brings, and that `hop` in a row can."""
    try:
        costs = _Caller(image, target).sample_costs(window, hop)
    except NoBoundError:  # looser, since it takes each sample for the slowest
        return (most := upper_bound(image, target)), hop * most
    sums = list(accumulate(costs, initial=0))
    return max(costs), max(after - before for before, after in zip(sums, sums[hop:], strict=False))


class _Caller:
    def __init__(self, image: Image, target: Target) -> None:
        self.image, self.core, self.entry = image, _core(target), image.symbols[TIMED] & ~1
        # It returns to its own entry, which no other jump goes to.
        self.search = PathSearch(MachineCode(image, self.core), exit=self.entry)
        self.fixed = Fixed(self.search.program.constant)

    def state(self, pointer: int | None = None) -> MachineState:
        """Return the state at the start of a call, whose arguments point to unknown bytes."""
        core, top = self.core, 2**self.core.bits - 1
        registers = [*(Unknown(top) for _ in range(core.registers)), *(any_test() for _ in range(core.flags))]
        state = MachineState(registers, self.fixed)
        state.registers[core.stack_pointer] = core.ram
        core.call(state, self.entry)
        for own, value in zip(core.arguments, (pointer or core.ram * 4 // 3, core.ram + 0x10), strict=True):
            for place, register in enumerate(own):
                state.registers[register] = value >> place * core.bits & top
        return state

    def call(self, state: MachineState) -> MachineState:
        return self.search.call(state, self.entry)

    def with_enums(self, highest_codes: Sequence[int | None]) -> MachineState:
        """Run the harness's loader on these codes, which shows where the compiler has put each enum."""
        core, codes = self.core, iter(highest_codes)

        def argument(state: MachineState, index: int) -> int:
            return sum(state.registers[own] << n * core.bits for n, own in enumerate(core.arguments[index]))

        def take(state: MachineState) -> None:
            to, code = argument(state, 0), next(codes, None)
            for place in range(argument(state, 1)):
                state.store(to + place, 1, Unknown(255) if code is None else code >> 8 * place & 255)

        back = core.decode(core.return_code, _TAKE)
        self.search.program.instructions[_TAKE] = back._replace(steps=(take, *back.steps))
        loading = self.state(_TAKE // 2 if core.flash_address else _TAKE)
        frame = range(core.ram - 64 - 8 * len(highest_codes), core.ram)  # a load may pass a narrow local
        loading.memory = dict.fromkeys(frame, (1, 0, False)) | loading.memory
        loaded = self.search.call(loading, self.image.symbols["treegen_harness_load"] & ~1)
        state, cells = self.state(argument(loaded, 0)), self._statics(loaded)
        # Unless each code turns up whole, no cell is limited, which at worst leaves a `match` with no bound.
        if sorted(code for _, code in cells.values() if code) == sorted(filter(None, highest_codes)):
            for at, (size, code) in cells.items():
                state.store(at, size, Unknown(code or 255))
        return state

    def sample_costs(self, window: int, hop: int) -> list[int]:
        """Push unknown samples until the stream's counters come round, and then go on for another hop.

        The counters are among what the first push leaves known. They start at zero, and all else is unknown.
        """
        probe = self.state()
        probe.fixed = Fixed(lambda at, size: 0 if self._is_zeroed(at) else self.fixed.constant(at, size))
        known = {at: (size, 0) for at, (size, _) in self._statics(self.call(probe)).items()}
        self.fixed = self.fixed._replace(counters=frozenset(known))
        costs = []
        while True:
            start = known
            for _ in range(hop):
                state = self.state()
                state.memory |= {at: (*cell, False) for at, cell in known.items()}
                state = self.call(state)
                known = self._statics(state)
                costs.append(state.cost)
            if start.items() <= known.items():
                return costs + costs[-hop:]
            if len(costs) >= window + hop:  # what still changes is a place in a ring
                known = dict(start.items() & known.items())

    def _is_zeroed(self, address: int) -> bool:
        return any(address + _AVR_RAM * bool(self.core.flash_address) in own for own in self.image.zeroed)

    def _statics(self, state: MachineState) -> dict[int, tuple[int, int]]:
        """Return the size and the value of what is known of static data."""
        cells = state.memory.items()
        return {
            at: (size, own) for at, (size, own, _) in cells if isinstance(own, int) and self._is_zeroed(at)
        }


def _core(target: Target) -> Core:
    if target.chip == "avr":
        from treegen.chips.bound.avr_core import avr

        return avr(AVR_PARTS[str(target.part)].flash)
    from treegen.chips.bound import riscv_core, thumb_core  # Capstone is optional

    return riscv_core.RV32 if target.chip == "rv32imac" else thumb_core.thumb(target.chip)
