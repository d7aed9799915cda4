"""What a run of instructions costs: cycles on a Cortex-M0+, and one each on the other emulated cores."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import capstone

_JUMPS = frozenset(["b", "bl", "blx", "bx"])
_CONDITIONS = "eq ne cs hs cc lo mi pl vs vc hi ls ge lt gt le"
_CONDITIONAL_BRANCHES = frozenset(f"b{condition}" for condition in _CONDITIONS.split())


@dataclass(frozen=True)
class BlockCost:
    straight: int
    """The cost if execution goes on at the block's end."""
    jumping: int


def block_pricer(chip: str) -> Callable[[bytes], BlockCost]:
    """Return a function that prices the machine code of one basic block."""
    if chip == "rv32imac":
        decoder = capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC)
    else:
        decoder = capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)

    def price(block: bytes) -> BlockCost:
        instructions = [(name, operands) for _, _, name, operands in decoder.disasm_lite(block, 0)]
        if chip != "cortex-m0plus":
            return BlockCost(len(instructions), len(instructions))
        cycles = sum(_m0plus_cycles(*instruction) for instruction in instructions)
        return BlockCost(cycles, cycles + (instructions[-1][0] in _CONDITIONAL_BRANCHES))

    return price


def _m0plus_cycles(name: str, operands: str) -> int:
    """Follow the core's Technical Reference Manual, for no wait states and the one-cycle multiplier.

    An instruction takes a cycle for each of its halfwords, one for each register that it moves to or
    from memory, and one to refill the pipeline if it always jumps.
    """
    listed = re.findall(r"\w+", operands.partition("{")[2])  # by PUSH, POP, LDM and STM
    halfwords = 2 if name == "bl" else 1
    transfers = 1 if name[:3] in ("ldr", "str") else len(listed)
    written = listed or operands.split(",")[:1]
    jumps = name in _JUMPS or "pc" in written
    return halfwords + transfers + int(jumps)
