"""Choosing the layout that best serves the goal on the chip."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from treegen.layouts.branches import Branches
from treegen.layouts.costs import PRICES
from treegen.layouts.inputs import Inputs, choose_inputs, readers
from treegen.layouts.lookup import MOST_CELLS
from treegen.layouts.options import Options
from treegen.layouts.parts import Array, UnfitLayoutError
from treegen.layouts.programs import LoneTree, ManyTrees, Program
from treegen.model import Model, Rows
from treegen.targets import Language, LayoutName

_MOST_TUNING_ROWS = 20_000
_SUPPORT_NEEDS = {  # each comes before what it needs
    "key": {"is_nan"},
    "at_most": {"number_at_most"},
    "above": {"number_at_most"},
    "number_at_most": {"bits"},
    "positive_at_most": {"bits"},
    "is_nan": {"bits"},
}


@dataclass(frozen=True)
class Plan:
    model: Model
    """As the code reads it: in an array, every number has the array's type."""
    options: Options
    layout: LayoutName
    id: int
    inputs: Inputs
    readers: Sequence[Branches]
    program: Program

    @property
    def flash(self) -> int:
        """An estimate, in bytes, of what calling `predict` adds to a program."""
        return round(self.program.cost.flash + sum(reader.cost.flash for reader in self.readers))

    @property
    def cycles(self) -> int:
        """An estimate of the mean cost of `predict`."""
        return round(self.program.cost.cycles + sum(reader.cost.cycles for reader in self.readers))

    @property
    def arrays(self) -> list[Array]:
        own = [array for routine in self.program.routines for array in routine.arrays]
        return own + ([self.program.rule_outputs] if self.program.rule_outputs else [])

    @cached_property
    def support(self) -> frozenset[str]:
        """The names of the fixed functions that the routines call."""
        names = {name for routine in (*self.readers, *self.program.routines) for name in routine.support}
        if self.program.ensemble:
            names |= {"from_bits", "class_at"}
        for name, needs in _SUPPORT_NEEDS.items():
            names |= needs if name in names else set()
        return frozenset(names)

    @cached_property
    def remarks(self) -> list[str]:
        """For each feature, anything that the firmware's author should know."""
        return [self.inputs.remark(i, i in self.model.used_features) for i in range(len(self.model.features))]


def plan(model: Model, options: Options, rows: Rows | None = None, language: Language = "c") -> Plan:
    """Decide everything about the code. `rows` show what is common, and never change an answer."""
    fingerprint = model.fingerprint
    model, inputs = choose_inputs(model, options)
    rows = rows[:: len(rows) // _MOST_TUNING_ROWS + 1] if rows is not None and len(rows) else None
    layouts = (LoneTree if len(model.trees) == 1 else ManyTrees)(model, inputs, options, rows)

    layout = options.layout
    if language == "rust" and options.chip == "avr":
        if layout not in (None, "branches"):
            raise UnfitLayoutError('Rust keeps tables in RAM on AVR. Use layout "branches", or C.')
        layout = "branches"
    if layout:
        program = layouts.lookup(MOST_CELLS) if layout == "lookup" else getattr(layouts, layout)()
    else:
        layout, program = _best(layouts, options)
    return Plan(model, options, layout, fingerprint, inputs, readers(model, inputs, options.chip), program)


def _best(layouts: LoneTree | ManyTrees, options: Options) -> tuple[LayoutName, Program]:
    branches = layouts.branches()
    fits = branches.cost.flash <= PRICES[options.chip].most_flash

    def others() -> Iterator[tuple[LayoutName, Program]]:
        with suppress(UnfitLayoutError):
            # A lookup may be a little larger than the branches that it replaces, but not a lot.
            yield "lookup", layouts.lookup(min(MOST_CELLS, round(8 * branches.cost.flash)))
        if options.optimize == "size" or not fits:
            with suppress(UnfitLayoutError):
                yield "table", layouts.table()

    def price(choice: tuple[LayoutName, Program]) -> float:
        layout, cost = choice[0], choice[1].cost
        if options.optimize == "size" or not fits:
            return cost.flash
        # Branches can be read, so anything else must be clearly faster to replace them.
        return (
            cost.cycles
            if layout == "branches"
            else 1.5 * cost.cycles * max(1, cost.flash / branches.cost.flash)
        )

    return min([("branches", branches), *others()], key=price)
