"""Choosing the layout that best serves the goal on the chip."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treegen.layouts.branches import Branches
from treegen.layouts.conditions import WAYS
from treegen.layouts.costs import PRICES
from treegen.layouts.entry_points import EntryPoint, entry_points
from treegen.layouts.inputs import Inputs, choose_inputs, readers
from treegen.layouts.lone_tree import LoneTree
from treegen.layouts.lookup import MOST_CELLS
from treegen.layouts.many_trees import ManyTrees
from treegen.layouts.parts import Array, Routine, UnfitLayoutError
from treegen.layouts.program import Program
from treegen.layouts.stream import StreamProgram, plan_stream
from treegen.layouts.table import DENSEST, QUICK, Thrift
from treegen.model import Model, Rows
from treegen.targets import LayoutName, Options

_MOST_TUNING_ROWS = 20_000
_MOST_GROWTH = 1.2  # over a table, of quicker code that may still be chosen for size
_FRAME = 64  # bytes of saved registers and return addresses, roughly
_SUPPORT_NEEDS = {
    **{way: {"load"} for way in WAYS if way != "integer"},
    "magnitude": {"is_nan"},
    "is_nan": {"load"},
    "is_extreme": {"load"},
    "is_unusual": {"load"},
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
    stream: StreamProgram | None = None
    """What makes the features from samples, where the model has a stream."""

    @property
    def flash(self) -> int:
        """An estimate, in bytes, of what calling `predict` adds to a program."""
        features = self.stream.price.flash * (1 + self.options.traits.is_8_bit) if self.stream else 0
        return round(features + self.program.cost.flash + sum(reader.cost.flash for reader in self.readers))

    @property
    def cycles(self) -> int:
        """An estimate of the mean cost of `predict`."""
        return round(self.program.cost.cycles + sum(reader.cost.cycles for reader in self.readers))

    @property
    def stack(self) -> int:
        """An estimate, in bytes, of the RAM that `predict` takes. All of it is stack."""
        ensemble, kept = self.program.ensemble, []
        if ensemble:
            kept = [ensemble.type] * len(ensemble.base) + [own.type for own in ensemble.prepared.values()]
        keys = len(self.model.used_features) if self.layout in ("table", "packed") else 0
        return _FRAME + 4 * keys + sum(np.dtype(own).itemsize for own in kept)

    @cached_property
    def entry_points(self) -> tuple[EntryPoint, ...]:
        return entry_points(self.model)

    @property
    def outputs(self) -> EntryPoint:
        """The entry point that answers as `Model.outputs` does."""
        return next(entry for entry in self.entry_points if entry.gives_outputs)

    @property
    def arrays(self) -> list[Array]:
        own = [array for routine in self.program.routines for array in routine.arrays]
        return own + ([self.program.rule_outputs] if self.program.rule_outputs else [])

    @property
    def reads_tables(self) -> bool:
        return any(own.arrays for own in (*self.program.routines, self.stream) if own)

    @property
    def helpers(self) -> list[Routine]:
        """The routines that stand between a raw input and the trees."""
        return [*self.readers, *self.program.searches, *filter(None, [self.program.busy])]

    @property
    def cast_categories(self) -> list[int]:
        return [index for index in self.model.used_features if self.inputs.access(index) == "cast"]

    @cached_property
    def calls(self) -> frozenset[str]:
        """The names of the fixed functions that the routines call."""
        names = {name for routine in (*self.readers, *self.program.routines) for name in routine.support}
        names |= {self.model.link} if self.program.ensemble and self.model.link == "signed_square" else set()
        return frozenset(names | (self.program.ensemble.support if self.program.ensemble else set()))

    @cached_property
    def support(self) -> frozenset[str]:
        """Those, and the functions that they call in turn."""
        names = set(self.calls)
        for name, needs in _SUPPORT_NEEDS.items():  # each comes before what it needs
            names |= needs if name in names else set()
        return frozenset(names)

    @property
    def output_form(self) -> str:
        """How an ensemble's sums become its outputs."""
        model, ensemble = self.model, self.program.ensemble
        if ensemble and ensemble.has_cutoff and model.has_probabilities:
            return "two shares" if ensemble.total else "odds"
        if model.link == "softmax":
            return "softmax"
        return "alike" if model.has_probabilities else "each" if len(model.base) > 1 else "one"

    @property
    def adds_by_call(self) -> bool:
        """Only Rust does. For AVR, LLVM loses the carry where it knows just the low half of an addend."""
        terms = self.program.ensemble.terms if self.program.ensemble else ()
        return self.options.traits.is_8_bit and any(term.form == "adds" for term in terms)

    @cached_property
    def ways(self) -> dict[str, str]:
        return {way: purpose for way, purpose in WAYS.items() if way in self.calls}

    @cached_property
    def remarks(self) -> list[str]:
        """For each feature, anything that the firmware's author should know."""
        features = range(len(self.model.features))
        read = features if self.stream else self.model.used_features  # linear scores read what trees do not
        return [self.inputs.remark(index, index in read) for index in features]


def plan(model: Model, options: Options, rows: Rows | None = None) -> Plan:
    """Decide everything about the code. `rows` show what is common, and never change an answer."""
    fingerprint = model.fingerprint
    stream = plan_stream(model, options)  # if there is one, `inputs` is about its samples
    model, inputs = choose_inputs(model, replace(options, inputs="struct") if stream else options)
    rows = rows[:: len(rows) // _MOST_TUNING_ROWS + 1] if rows is not None and len(rows) else None
    layouts = (LoneTree if len(model.trees) == 1 else ManyTrees)(model, inputs, options, rows)

    layout = options.layout
    if layout:
        program = _build(layouts, layout, options)
    else:
        layout, program = _best(layouts, options)
    return Plan(model, options, layout, fingerprint, inputs, readers(model, inputs, options), program, stream)


def _build(layouts: LoneTree | ManyTrees, layout: LayoutName, options: Options) -> Program:
    match layout:
        case "table":
            return layouts.table(Thrift.small(options.chip) if options.optimize == "size" else QUICK)
        case "packed":
            return layouts.table(DENSEST)
        case "lookup":
            return layouts.lookup(MOST_CELLS)
    return layouts.plain() if layout == "plain" else layouts.branches()


def _best(layouts: LoneTree | ManyTrees, options: Options) -> tuple[LayoutName, Program]:
    branches = layouts.branches()
    most_flash = PRICES[options.chip].most_flash
    found: dict[LayoutName, Program] = {"branches": branches}

    def consider(layout: LayoutName, build: Callable[[], Program]) -> None:
        with suppress(UnfitLayoutError):
            found[layout] = build()

    consider("lookup", lambda: layouts.lookup(min(MOST_CELLS, round(8 * branches.cost.flash))))
    if options.optimize == "size":
        thrift = Thrift.small(options.chip)
        found["table"] = layouts.table(thrift)
        best = thrift._replace(most_growth=_MOST_GROWTH).choose(list(found.values()))
        return next(pair for pair in found.items() if pair[1] is best)
    if branches.cost.flash > most_flash:
        del found["branches"]
        found["table"] = layouts.table(QUICK)
        if options.traits.is_8_bit and not any(own.cost.flash <= most_flash for own in found.values()):
            return "packed", layouts.table(DENSEST)
        return min(found.items(), key=lambda pair: pair[1].cost.cycles)

    # Branches can be read, so a lookup must be clearly faster, the more so the larger it is.
    if lookup := found.get("lookup"):
        handicap = 1.5 * max(1, lookup.cost.flash / branches.cost.flash)
        if lookup.cost.cycles * handicap < branches.cost.cycles:
            return "lookup", lookup
    return "branches", branches
