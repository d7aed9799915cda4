"""The limits that a model was fitted to. It carries them, so that they hold for all its code."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

from treegen.errors import InputError
from treegen.targets import ChipName, Goal, InputForm, Language, LayoutName, Options

_AMOUNT = re.compile(r"\s*(\d{1,12}(?:\.\d+)?)\s*(?:([km])i?)?(?:b|bytes)?\s*", re.IGNORECASE)


@dataclass(frozen=True, init=False)
class Budget:
    """Limits on what `predict` adds to a program. They hold for code generated with `options` and no data."""

    flash: int
    ram: int | None
    cycles: int | None
    optimize: Goal | None
    """As it was asked for."""
    options: Options
    languages: tuple[Language, ...]
    """Those that are sized."""

    def __init__(
        self,
        flash: int | str,
        chip: ChipName = "generic",
        ram: int | str | None = None,
        cycles: int | None = None,
        optimize: Goal | None = None,
        inputs: InputForm | None = None,
        layout: LayoutName | None = None,
        languages: Sequence[Language] = ("c", "cpp"),
        branch_flash: int = 0,
    ) -> None:
        if cycles is not None and not _is_count(cycles):
            raise InputError(f"The limit on cycles is {cycles!r}. Give a whole number above 0, such as 500.")
        options = Options(chip, optimize or ("speed" if cycles else "size"), layout, inputs, branch_flash)
        object.__setattr__(self, "flash", _bytes("flash", flash))
        object.__setattr__(self, "ram", None if ram is None else _bytes("RAM", ram))
        object.__setattr__(self, "cycles", cycles and int(cycles))
        object.__setattr__(self, "optimize", optimize)
        object.__setattr__(self, "options", options)
        object.__setattr__(self, "languages", tuple(languages))

    def tuned(self, goal: Goal, layout: LayoutName | None = None, branch_flash: int = 0) -> "Budget":
        """Return the same limits, for other code."""
        return Budget(
            self.flash,
            self.chip,
            self.ram,
            self.cycles,
            goal,
            self.options.inputs,
            layout,
            self.languages,
            branch_flash,
        )

    @property
    def chip(self) -> ChipName:
        return self.options.chip

    @property
    def measured_on(self) -> ChipName:
        return "cortex-m0plus" if self.chip == "generic" else self.chip


def _is_count(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and float(value) > 0 == float(value) % 1


def _bytes(what: str, amount: int | str) -> int:
    count = amount
    if isinstance(amount, str) and (match := _AMOUNT.fullmatch(amount)):
        count = int(float(match[1]) * {"": 1, "k": 2**10, "m": 2**20}[(match[2] or "").lower()])
    if not _is_count(count):
        raise InputError(
            f"The {what} budget is {amount!r}. Give a number of bytes above 0, such as 2048 or 2k."
        )
    return int(count)
