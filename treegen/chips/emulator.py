"""Running firmware for Cortex-M and RISC-V in Unicorn."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import unicorn
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv

from treegen.chips.building import TIMED
from treegen.chips.failures import ProgramError
from treegen.chips.image import Image
from treegen.chips.outcome import STEP_LIMIT, Outcome
from treegen.chips.protocol import Adapter
from treegen.chips.timing import block_price

_MEGABYTE = 2**20
_FLASH, _RAM = 0x0001_0000, 0x2000_0000  # as in harness-emulated.ld
_STACK, _ROWS, _ANSWERS = 0x2100_0000, 0x2200_0000, 0x2300_0000
_EXIT = _FLASH + 16 * _MEGABYTE
_PAINT, _PAINTED = b"\xa5", 2**16

# Unicorn has no M0+. Its M0 has the same instructions, and faults on the same unaligned accesses.
_ARM_MODELS = {
    "cortex-m0plus": arm.UC_CPU_ARM_CORTEX_M0,
    "cortex-m3": arm.UC_CPU_ARM_CORTEX_M3,
    "cortex-m4f": arm.UC_CPU_ARM_CORTEX_M4,
}


class _Core:
    """One emulated core with an image loaded. Flash is read-only, and all else that is unused unmapped."""

    def __init__(self, chip: str, image: Image) -> None:
        self.chip, self.image = chip, image
        self.thumb = chip in _ARM_MODELS
        self.cpu: Any
        if self.thumb:
            # With UC_MODE_MCLASS, Unicorn would ignore the model and run a Cortex-M33.
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB, _ARM_MODELS[chip])
            self.sp, self.link, self.first_argument = arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR, arm.UC_ARM_REG_R0
        else:
            model = riscv.UC_CPU_RISCV32_SIFIVE_E31
            self.cpu = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32, model)
            self.sp, self.link = riscv.UC_RISCV_REG_SP, riscv.UC_RISCV_REG_RA
            self.first_argument = riscv.UC_RISCV_REG_A0
        self.cpu.ctl_set_tcg_buffer_size(128 * _MEGABYTE)  # it would reserve a gigabyte
        self.cpu.mem_map(_FLASH, 17 * _MEGABYTE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        for region in (_RAM, _STACK, _ROWS, _ANSWERS):
            self.cpu.mem_map(region, _MEGABYTE, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        for address, data in image.contents:
            self.cpu.mem_write(address, data)
        self.fault = ""
        self.reset = self.cpu.context_save()

    def answer_all(self, spec: Adapter, rows: bytes) -> bytes:
        """Run in spells of STEP_LIMIT instructions, each from the first unanswered row.

        So Ctrl-C is heard, and a spell that answers no row is a hang, however busy the machine is.
        """
        batch = 1 if spec.has_state else _MEGABYTE // max(spec.row_bytes, spec.answer_bytes)
        answers, row = [], 0
        while waiting := rows[row * spec.row_bytes : (row + batch) * spec.row_bytes]:
            done = self._spell(waiting, len(waiting) // spec.row_bytes)
            row += done
            if self.fault or not done:
                raise ProgramError(
                    f"The code faulted: {self.fault}." if self.fault else "The code hung.", row
                )
            answers.append(self.cpu.mem_read(_ANSWERS, done * spec.answer_bytes))
        return b"".join(answers)

    def _spell(self, rows: bytes, count: int) -> int:
        counter = self.image.symbols["treegen_harness_done"]
        self.cpu.context_restore(self.reset)
        self.cpu.mem_write(_ROWS, rows)
        self.cpu.mem_write(counter, bytes(4))
        for offset, argument in enumerate((_ROWS, count, _ANSWERS)):
            self.cpu.reg_write(self.first_argument + offset, argument)
        self.cpu.reg_write(self.sp, _STACK + _MEGABYTE)
        self.cpu.reg_write(self.link, _EXIT | self.thumb)
        try:
            self.cpu.emu_start(self.image.symbols["treegen_harness_start"], _EXIT, count=STEP_LIMIT)
        except unicorn.UcError as error:
            # Stray addresses and unknown instructions have errors of their own.
            is_unaligned = self.chip == "cortex-m0plus" and error.errno == unicorn.UC_ERR_EXCEPTION
            self.fault = "unaligned access" if is_unaligned else str(error).partition(" (")[0].lower()
        return int.from_bytes(self.cpu.mem_read(counter, 4), "little")


def run_emulated(image: Image, spec: Adapter, rows: bytes, chip: str) -> bytes:
    return _Core(chip, image).answer_all(spec, rows)


def time_emulated(image: Image, spec: Adapter, rows: bytes, chip: str) -> Outcome:
    """Price each timed call. Python sees every basic block, so this suits hundreds of rows."""
    answers = run_emulated(image, spec, rows, chip)  # finds any hang at full speed
    core = _Core(chip, image)
    calls: list[tuple[int, int]] = []
    core.cpu.hook_add(unicorn.UC_HOOK_BLOCK, _stopwatch(core, chip, calls.append))
    for start in range(0, len(rows), spec.row_bytes):  # singly, so that no spell ends within a call
        core.answer_all(spec, rows[start : start + spec.row_bytes])
    costs, stacks = np.array(calls, np.uint32).reshape(-1, 2).T
    return Outcome(answers, costs, stacks)


def _stopwatch(core: _Core, chip: str, record: Callable[[tuple[int, int]], None]) -> Callable[..., None]:
    """Make the hook that records the cost and the stack of each timed call."""
    entry = core.image.symbols[TIMED] & ~1
    blocks: list[tuple[int, int]] = []
    caller = top = 0

    @cache
    def cost(address: int, size: int, following: int) -> int:
        block = block_price(chip, bytes(core.cpu.mem_read(address, size)))
        return block.straight if following == address + size else block.jumping

    def on_block(cpu: Any, address: int, size: int, _: object) -> None:
        nonlocal caller, top
        if address == caller:
            following = [start for start, _ in blocks[1:]] + [caller]
            total = sum(cost(*block, after) for block, after in zip(blocks, following, strict=True))
            record((total, len(cpu.mem_read(top - _PAINTED, _PAINTED).lstrip(_PAINT))))
            blocks.clear()
            caller = 0
        elif address == entry and not caller:
            caller, top = cpu.reg_read(core.link) & ~1, cpu.reg_read(core.sp)
            cpu.mem_write(top - _PAINTED, _PAINT * _PAINTED)
        if caller:
            blocks.append((address, size))

    return on_block
