"""What each layout costs on each chip, in figures fitted to GCC's output for the simulated chips.

They only have to rank the layouts and guide a search. Reports use measured figures.
"""

from dataclasses import dataclass

from treegen.targets import TRAITS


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
    plain_test: Cost
    """Comparing floats by a call to the compiler's library."""
    integer_test: Cost
    switch: Cost
    answer: Cost
    addition: Cost
    magnitude: Cost
    """Preparing a reading as its magnitude."""
    search_step: float
    """Cycles to halve the bins that a reading may be in."""
    magnitude_test: Cost
    bin_test: Cost
    operation: Cost
    """In a table's walker, on one word."""
    table_read: Cost
    call: Cost
    frame: float
    """Bytes to set an ensemble's sums and to answer from them."""
    worth_of_time: float
    """In code tuned for size, 1% of the time is worth this many percent of the flash."""
    most_flash: int
    """Bytes above which even code tuned for speed is packed: few such chips have more to spare."""
    rare: float = 0.04
    """A test that a smaller share of the samples reach is made small rather than fast."""


_AVR = Prices(
    float_test=Cost(30, 18),
    plain_test=Cost(24, 62),
    integer_test=Cost(10, 7),
    switch=Cost(20, 14),
    answer=Cost(4, 3),
    addition=Cost(22, 18),
    magnitude=Cost(70, 35),
    search_step=13,
    magnitude_test=Cost(24, 16),
    bin_test=Cost(7, 5.5),
    operation=Cost(2.9, 1.9),
    table_read=Cost(32, 10.5),
    call=Cost(4, 4),
    frame=110,
    worth_of_time=0.42,
    most_flash=120_000,
    rare=0.12,
)
_M0PLUS = Prices(
    float_test=Cost(15, 7),
    plain_test=Cost(16, 70),
    integer_test=Cost(8, 5),
    switch=Cost(16, 10),
    answer=Cost(3, 2),
    addition=Cost(10, 6),
    magnitude=Cost(28, 8),
    search_step=4.5,
    magnitude_test=Cost(11, 6),
    bin_test=Cost(6, 4.5),
    operation=Cost(2.65, 1.3),
    table_read=Cost(2, 1),
    call=Cost(10, 14),
    frame=60,
    worth_of_time=0.15,
    most_flash=1_000_000,
)
_THUMB2 = Prices(
    float_test=Cost(14, 3.9),
    plain_test=Cost(14, 32),
    integer_test=Cost(7, 3),
    switch=Cost(14, 6),
    answer=Cost(3, 1),
    addition=Cost(10, 4),
    magnitude=Cost(28, 4.5),
    search_step=3,
    magnitude_test=Cost(10, 3.4),
    bin_test=Cost(6, 2.6),
    operation=Cost(2.5, 0.63),
    table_read=Cost(1, 0.5),
    call=Cost(10, 6),
    frame=60,
    worth_of_time=0.36,
    most_flash=1_000_000,
)
_RISCV = Prices(
    float_test=Cost(17, 4),
    plain_test=Cost(20, 28),
    integer_test=Cost(10, 3),
    switch=Cost(20, 7),
    answer=Cost(3, 1),
    addition=Cost(10, 4),
    magnitude=Cost(28, 4),
    search_step=3,
    magnitude_test=Cost(13, 3.5),
    bin_test=Cost(8, 2.6),
    operation=Cost(3.2, 0.66),
    table_read=Cost(2, 0.5),
    call=Cost(12, 11),
    frame=64,
    worth_of_time=0.25,
    most_flash=1_000_000,
)

_BY_CORE = {"8-bit": _AVR, "thumb": _M0PLUS, "thumb-2": _THUMB2, "risc": _RISCV}
PRICES = {chip: _BY_CORE[traits.core] for chip, traits in TRAITS.items()}
