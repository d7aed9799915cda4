"""What an instruction costs: cycles on a Cortex-M0+, and one on the other emulated cores."""

import re
from typing import Literal, NamedTuple

import capstone

_JUMPS = frozenset(["b", "bl", "blx", "bx"])
_CONDITIONAL_BRANCH = re.compile("b(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)")


class BlockPrice(NamedTuple):
    straight: int
    """The cost if execution goes on at the next instruction."""
    jumping: int


def disassembler(instruction_set: Literal["thumb", "riscv"]) -> capstone.Cs:
    """Return a new one each time, since it keeps state and chips are measured in threads."""
    if instruction_set == "riscv":
        return capstone.Cs(capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC)
    return capstone.Cs(capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS)


def block_price(chip: str, code: bytes) -> BlockPrice:
    """Price the machine code of one basic block."""
    instructions = disassembler("riscv" if chip == "rv32imac" else "thumb").disasm_lite(code, 0)
    *rest, last = (price(chip, name, operands) for _, _, name, operands in instructions)
    before = sum(own.straight for own in rest)
    return BlockPrice(before + last.straight, before + last.jumping)


def price(chip: str, name: str, operands: str) -> BlockPrice:
    """Follow the Cortex-M0+ Technical Reference Manual, for no wait states and the one-cycle multiplier.

    An instruction takes a cycle for each of its halfwords, one for each register that it moves to or
    from memory, and one to refill the pipeline if it jumps.
    """
    if chip != "cortex-m0plus":
        return BlockPrice(1, 1)
    listed = re.findall(r"\w+", operands.partition("{")[2])  # by PUSH, POP, LDM and STM
    halfwords = 2 if name == "bl" else 1
    transfers = 1 if name[:3] in ("ldr", "str") else len(listed)
    written = listed or operands.split(",")[:1]
    cycles = halfwords + transfers + (name in _JUMPS or "pc" in written)
    return BlockPrice(cycles, cycles + bool(_CONDITIONAL_BRANCH.fullmatch(name)))
