"""An upper bound on the time of a call, from its machine code. docs/verifying.md gives the assumptions."""

from collections.abc import Sequence

from treegen.chips.bound.graph import Program
from treegen.chips.bound.instructions import Core
from treegen.chips.bound.search import Search
from treegen.chips.bound.state import NoBoundError, State, Unknown, any_test
from treegen.chips.building import TIMED
from treegen.chips.facts import AVR_PARTS, Target
from treegen.chips.image import Image

__all__ = ["NoBoundError", "upper_bound"]

_TAKE = 2  # the address of a stand-in for the harness's `take`. No call reaches an interrupt vector


def upper_bound(image: Image, target: Target, highest_codes: Sequence[int | None] = ()) -> int:
    """Return a cost that the timed call exceeds for no input, or raise NoBoundError.

    `highest_codes` has an entry for each field of the input, if some are enums that hold no higher number.
    """
    entry = image.symbols[TIMED] & ~1
    search = Search(Program(image, _core(target)), exit=entry)
    core = search.core
    state = _calling(search, core.ram + 0x100, core.ram + 0x2000)
    if any(highest_codes):
        loaded = _load(search, image, highest_codes)
        start = _argument(loaded, core, 0)
        state = _calling(search, start, core.ram + 0x2000)
        for at, (size, code, _) in loaded.memory.items():
            if isinstance(code, int) and 0 <= at - start < 4 * len(highest_codes):
                state.store(at, size, Unknown(code))
    return max(end.cost for end in search.returns(state, entry))


def _core(target: Target) -> Core:
    if target.chip == "avr":
        from treegen.chips.bound.avr_core import avr

        return avr(AVR_PARTS[str(target.part)].flash)
    from treegen.chips.bound import riscv_core, thumb_core  # Capstone is optional

    return riscv_core.RV32 if target.chip == "rv32imac" else thumb_core.thumb(target.chip)


def _calling(search: Search, *arguments: int) -> State:
    core = search.core
    registers = [*(Unknown() for _ in range(core.registers)), *(any_test() for _ in range(core.flags))]
    state = State(registers, search.program.constant)
    state.registers[core.stack_pointer] = core.ram
    core.call(state, search.exit)
    for own, value in zip(core.arguments, arguments, strict=False):
        for place, register in enumerate(own):
            state.registers[register] = value >> place * core.bits & 2**core.bits - 1
    return state


def _argument(state: State, core: Core, index: int) -> int:
    return sum(
        state.registers[register] << place * core.bits for place, register in enumerate(core.arguments[index])
    )


def _load(search: Search, image: Image, highest_codes: Sequence[int | None]) -> State:
    """Run the harness's loader on these codes, which shows where the compiler has put each enum."""
    core, codes = search.core, iter(highest_codes)

    def take(state: State) -> None:
        to, size, code = _argument(state, core, 0), _argument(state, core, 1), next(codes)
        for place in range(size):
            state.store(to + place, 1, Unknown(255) if code is None else code >> 8 * place & 255)

    back = core.decode(core.return_code, _TAKE)
    search.program.instructions[_TAKE] = back._replace(steps=(take, *back.steps))
    pointer = _TAKE // 2 if core.flash_address else _TAKE
    return search.returns(_calling(search, pointer), image.symbols["treegen_harness_load"] & ~1)[0]
