"""How much room there is, and how much of it a model takes."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real

from treegen.chips import CannotRun, TooLarge, flash_size
from treegen.emit import generate_all
from treegen.errors import InputError
from treegen.layouts import Options, Plan, plan
from treegen.model import Model, Rows
from treegen.targets import ChipName, Goal, Inputs, Language, LayoutName
from treegen.verification import costs_of, longest_path

UNITS = {"flash": "bytes of flash", "ram": "bytes of RAM", "cycles": "cycles"}
_AMOUNT = re.compile(r"\s*(\d{1,12}(?:\.\d+)?)\s*(?:([km])i?)?(?:b|bytes)?\s*", re.IGNORECASE)
_CALLER = 8  # bytes, since a program's alignment and its way of calling move the size a little
_UNCOMPILED = 0.8  # of the budget, which is all that a mere estimate may fill
_FRAME = 64  # bytes of stack, roughly, besides the sums and the keys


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
        inputs: Inputs | None = None,
        layout: LayoutName | None = None,
        languages: Sequence[Language] = ("c", "cpp"),
    ) -> None:
        if cycles is not None and not _is_count(cycles):
            raise InputError(f"The limit on cycles is {cycles!r}. Give a whole number above 0, such as 500.")
        # A packed table takes thousands of cycles, so a limit on them asks for code tuned for speed.
        options = Options(chip, optimize or ("speed" if cycles else "size"), layout, inputs)
        object.__setattr__(self, "flash", _bytes("flash", flash))
        object.__setattr__(self, "ram", None if ram is None else _bytes("RAM", ram))
        object.__setattr__(self, "cycles", cycles and int(cycles))
        object.__setattr__(self, "optimize", optimize)
        object.__setattr__(self, "options", options)
        object.__setattr__(self, "languages", tuple(languages))

    def tuned(self, goal: Goal, layout: LayoutName | None = None) -> "Budget":
        """Return the same limits, for other code."""
        return Budget(
            self.flash, self.chip, self.ram, self.cycles, goal, self.options.inputs, layout, self.languages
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


@dataclass(frozen=True)
class Size:
    flash: int
    """The largest of the languages that are sized."""
    ram: int | None = None
    cycles: int | None = None
    """The slowest call seen. Like `ram`, it is found only if the budget limits one of the two."""
    compiled: bool = False
    """False where `flash` is an estimate."""
    simulated: bool = False
    """False where `ram` and `cycles` are estimates."""

    def needs(self) -> dict[str, int]:
        """Return the least budget that this fits."""
        flash = self.flash + _CALLER if self.compiled else math.ceil(self.flash / _UNCOMPILED)
        others = {"ram": self.ram or 0, "cycles": self.cycles or 0}
        return {"flash": flash} | {
            name: used if self.simulated else math.ceil(used / _UNCOMPILED) for name, used in others.items()
        }

    def loads(self, budget: Budget) -> dict[str, float]:
        """Return the share of each limit that is taken."""
        return {name: need / (getattr(budget, name) or math.inf) for name, need in self.needs().items()}

    def load(self, budget: Budget) -> float:
        return max(self.loads(budget).values())

    def doubts(self, budget: Budget) -> list[str]:
        """Say what could not be confirmed."""
        spare = f"{1 - _UNCOMPILED:.0%} of the budget was left spare. `treegen doctor` says what to install."
        if not self.compiled:
            return [
                f"No compiler for {budget.measured_on} is at hand, so the size is an estimate, and {spare}"
            ]
        if (budget.ram or budget.cycles) and not self.simulated:
            return [
                f"Code for {budget.measured_on} cannot run here, so RAM and cycles are estimates, and {spare}"
            ]
        return []


class Meter:
    """Sizes one model as it changes: by compiling it, or quickly, by how its plan has changed since then."""

    def __init__(self, budget: Budget, rows: Rows) -> None:
        self.budget, self._rows = budget, rows
        self._is_timed = bool(budget.ram or budget.cycles)
        self._known: dict[LayoutName, tuple[Size, Size]] = {}
        """For each layout, the last size that was found, after the one that its plan gave."""

    def estimate(self, model: Model) -> Size:
        """Compile only a model that is near a limit, and unlike the last one compiled."""
        planned = plan(model, self.budget.options, language=self.budget.languages[0])
        size = guess = self._guess(planned)
        before, found = self._known.get(planned.layout, (None, None))
        if before and found:
            cycles = guess.cycles and round(guess.cycles * (found.cycles or 0) / (before.cycles or 1))
            # A table's bytes are known, and only its walker's are guessed. Branches are all guesswork.
            scale = found.flash / max(before.flash, 1) if planned.layout == "branches" else 1
            flash = max(0, round(found.flash + (guess.flash - before.flash) * scale))
            size = replace(found, flash=flash, cycles=cycles)
        is_stale = not (before and before.flash / 1.5 <= guess.flash <= before.flash * 1.5)
        is_near = size.load(self.budget) > 0.75 and size.flash < 2 * self.budget.flash
        return self.measure(model, self.budget.languages[:1]) if is_stale and is_near else size

    def measure(self, model: Model, languages: Sequence[Language] = ()) -> Size:
        """Compile the model, and run it if its RAM or its time matters. With no tools for that, estimate."""
        chip = self.budget.measured_on
        codes = generate_all(model, "model", languages or self.budget.languages, self.budget.options)
        size = guess = self._guess(codes[0].plan)
        try:
            size = replace(guess, flash=max(flash_size(code, chip) for code in codes), compiled=True)
        except TooLarge:  # the budget is more than any such chip has
            return replace(guess, flash=max(guess.flash, round(1.2 * self.budget.flash)), compiled=True)
        except CannotRun:
            pass
        if size.compiled and self._is_timed:
            costs = costs_of([(code, chip) for code in codes], self._rows)
            if all(cost.worst is not None for cost in costs):
                ram, cycles = max(cost.ram or 0 for cost in costs), max(cost.worst or 0 for cost in costs)
                size = replace(size, ram=ram, cycles=cycles, simulated=True)
        self._known[codes[0].plan.layout] = guess, size
        return size

    def _guess(self, planned: Plan) -> Size:
        if not self._is_timed:
            return Size(planned.flash)
        model = planned.model
        stretch = (longest_path(model) + 1) / (sum(tree.mean_depth for tree in model.trees) + 1)
        sums = len(model.base) if len(model.trees) > 1 else 0
        keys = len(model.used_features) if planned.layout == "table" else 0
        return Size(planned.flash, _FRAME + 4 * (sums + keys), math.ceil(planned.cycles * stretch))
