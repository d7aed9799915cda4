"""How much of a budget a model takes."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from treegen.chips import CannotRun, TooLarge, flash_size, measure
from treegen.emit import backend, generate_all
from treegen.layouts import Plan
from treegen.model import Budget, Model, Rows
from treegen.targets import Language, LayoutName
from treegen.verification import costs_of, longest_path

UNITS = {"flash": "bytes of flash", "ram": "bytes of RAM", "cycles": "cycles"}
_CALLER = 8  # bytes, since a program's alignment and its way of calling move the size a little
_LEAST_TO_PACK = 700  # bytes; below this, branches or a simpler walker may be smaller
_TIMED_ROWS = 40
_UNCOMPILED = 0.8  # of the budget, which is all that a mere estimate may fill


@dataclass(frozen=True)
class Size:
    flash: int
    """The largest of the languages that are sized."""
    ram: int | None = None
    cycles: int | None = None
    """The bound on a call. Like `ram`, it is found only if the budget limits one of the two."""
    compiled: bool = False
    """False where `flash` is an estimate."""
    simulated: bool = False
    """False where `ram` and `cycles` are estimates."""
    why_no_bound: str = ""
    mean: float = 0
    """Cycles for a usual call. It is an estimate, unless it is near a limit."""
    slowness: float = 0
    """`mean` as a share of what a search allows, where it sets a limit of its own."""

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
        return max(self.slowness, *self.loads(budget).values())

    def time_load(self, budget: Budget) -> float:
        return max(self.slowness, self.loads(budget)["cycles"])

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


def densest(budget: Budget) -> Budget:
    """Return the limits for the code that holds the most."""
    packed = budget.tuned("size", "packed")
    can_pack = all(backend(own).supports(packed.options) for own in budget.languages)
    return packed if can_pack and budget.flash >= _LEAST_TO_PACK else budget.tuned("size")


class Meter:
    """Sizes one model as it changes: by compiling it, or quickly, by how its plan has changed since then."""

    def __init__(self, budget: Budget, rows: Rows, most_mean: float = math.inf) -> None:
        self.budget, self._rows, self._most_mean = budget, rows, most_mean
        self._is_timed = bool(budget.ram or budget.cycles)
        self._known: dict[LayoutName, tuple[Size, Size]] = {}
        """For each layout, the last size that was found, after the one that its plan gave."""

    def estimate(self, model: Model) -> Size:
        """Compile only a model that is near a limit, and unlike the last one compiled."""
        planned = backend(self.budget.languages[0]).plan(model, self.budget.options)
        size = guess = self._guess(planned)
        before, found = self._known.get(planned.layout, (None, None))
        if before and found:
            cycles = guess.cycles and round(guess.cycles * (found.cycles or 0) / (before.cycles or 1))
            # A table's bytes are known, and only its walker's are guessed. Branches are all guesswork.
            scale = found.flash / max(before.flash, 1) if planned.layout == "branches" else 1
            flash = max(0, round(found.flash + (guess.flash - before.flash) * scale))
            size = self._with_mean(
                replace(found, flash=flash, cycles=cycles), guess.mean * found.mean / before.mean
            )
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
            if all(cost.mean for cost in costs):
                # Code with no bound cannot be promised, so it counts as well over the limit.
                beyond = max(2 * (self.budget.cycles or 0), *(cost.worst or 0 for cost in costs))
                ram, cycles = (
                    max(cost.ram or 0 for cost in costs),
                    max(cost.bound or beyond for cost in costs),
                )
                why = next((cost.why_no_bound for cost in costs if cost.bound is None), "")
                size = replace(size, ram=ram, cycles=cycles, simulated=True, why_no_bound=why)
                size = self._with_mean(size, costs[0].mean or 0)
        elif size.compiled and size.slowness > 0.4:
            with suppress(CannotRun, TooLarge):
                rows = self._rows[:: len(self._rows) // _TIMED_ROWS + 1]
                size = self._with_mean(size, measure(codes[0], rows, chip, needs_bound=False).mean)
        self._known[codes[0].plan.layout] = guess, size
        return size

    def _guess(self, planned: Plan) -> Size:
        size = self._with_mean(Size(planned.flash), planned.cycles + 1)
        if not self._is_timed:
            return size
        model = planned.model
        stretch = (longest_path(model) + 1) / (sum(tree.mean_depth for tree in model.trees) + 1)
        ram, cycles = planned.stack, planned.cycles * stretch
        if planned.stream:  # its price is for 32-bit arithmetic in one instruction
            price, slowness = planned.stream.price, 4 if planned.options.traits.is_8_bit else 1
            ram, cycles = math.ceil(price.ram), cycles + slowness * price.cycles
        return replace(size, ram=ram, cycles=math.ceil(cycles))

    def _with_mean(self, size: Size, mean: float) -> Size:
        return replace(size, mean=mean, slowness=mean / self._most_mean)
