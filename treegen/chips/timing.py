"""What a run of instructions costs: cycles on a Cortex-M0+, and one each on the other emulated cores."""

from collections.abc import Callable
from dataclasses import dataclass

import capstone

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
    """Follow the core's Technical Reference Manual, for no wait states and the one-cycle multiplier."""
    if "{" in operands:  # PUSH, POP, LDM and STM: 1 + N, and 3 + N for a POP of N registers and the PC
        registers = operands.partition("{")[2].rstrip("}").split(", ")
        return 1 + len(registers) + ("pc" in registers)
    if name == "bl":
        return 3
    refills_pipeline = name in ("b", "bx", "blx") or operands.startswith("pc,")
    return 2 if refills_pipeline or name.startswith(("ldr", "str")) else 1
