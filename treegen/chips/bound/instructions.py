"""What the search needs to know of an instruction, and of the core that runs it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from treegen.chips.bound.machine_state import MachineState

Step: TypeAlias = Callable[[MachineState], None]
"""An instruction's effect. `pc` is past the block already, and a taken branch adds what it costs extra."""
Flow: TypeAlias = Literal["on", "branch", "jump", "call"]


class Instruction(NamedTuple):
    size: int
    cost: int
    steps: tuple[Step, ...]
    flow: Flow = "on"
    """A branch may go on, a jump never does, and a call does once it returns."""
    target: int | None = None
    """None if a register holds it."""
    shifts: int | None = None
    """The register that it doubles, or shifts by a constant."""
    uses_memory: bool = False
    """Other than a constant or a local at a fixed place."""


@dataclass(frozen=True)
class Core:
    decode: Callable[[bytes, int], Instruction]
    """Takes the code from an address on, and that address. Raises LookupError or ValueError if it cannot."""
    bits: int
    """Of a register."""
    registers: int
    flags: int
    stack_pointer: int
    ram: int
    """An address that is not flash, with room on both sides."""
    call: Callable[[MachineState, int], None]
    """Leaves a return address where a call would."""
    arguments: tuple[tuple[int, ...], ...]
    """The registers of a function's first two pointers, lowest first. The answer comes back in the first."""
    return_code: bytes
    flash_address: int = 0
    """What a load adds to an address of code, where flash has its own address space."""
    jumps_by_calls: bool = False
