"""What each layout costs on each chip, in figures fitted to GCC's output for the simulated chips.

They only have to rank the layouts and guide a search. Reports use measured figures.
"""

from dataclasses import dataclass

from treegen.targets import ChipName


@dataclass(frozen=True)
class Cost:
    flash: float
    cycles: float

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.flash + other.flash, self.cycles + other.cycles)

    def __mul__(self, count: int) -> "Cost":
        return Cost(self.flash * count, self.cycles * count)


@dataclass(frozen=True)
class Prices:
    float_test: Cost
    integer_test: Cost
    switch: Cost
    answer: Cost
    addition: Cost
    walker: float
    """Bytes of the simplest table walker."""
    walker_part: float
    """Bytes of each thing that a walker may do besides."""
    table_step: float
    """Cycles to take one split of a table."""
    field_read: float
    """Cycles to read one field of a packed stream."""
    most_flash: int
    """Bytes above which even code tuned for speed is packed: few such chips have more to spare."""
    rare: float = 0.04
    """A test that a smaller share of the samples reach is made small rather than fast."""


_AVR = Prices(
    Cost(30, 14), Cost(10, 7), Cost(20, 14), Cost(4, 3), Cost(22, 18), 240, 62, 120, 280, 120_000, 0.12
)
_M0PLUS = Prices(Cost(15, 8), Cost(8, 5), Cost(16, 10), Cost(3, 2), Cost(10, 6), 134, 24, 40, 42, 1_000_000)
_THUMB2 = Prices(Cost(14, 5), Cost(7, 3), Cost(14, 6), Cost(3, 1), Cost(10, 4), 120, 24, 18, 24, 1_000_000)
_RISCV = Prices(Cost(17, 5), Cost(10, 3), Cost(20, 7), Cost(3, 1), Cost(10, 4), 160, 30, 22, 28, 1_000_000)

PRICES: dict[ChipName, Prices] = {
    "generic": _M0PLUS,
    "avr": _AVR,
    "cortex-m0plus": _M0PLUS,
    "cortex-m3": _THUMB2,
    "cortex-m4f": _THUMB2,
    "rv32imac": _RISCV,
    "xtensa": _RISCV,
}
