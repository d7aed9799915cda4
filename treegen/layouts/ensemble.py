"""Adding up an ensemble's trees, stopping once the class is certain, and turning sums into outputs."""

import math
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from treegen.layouts.branches import Branches, LeafAction
from treegen.layouts.parts import Routine, Signature, leader, narrowest, native_bits, vote_weight
from treegen.layouts.prepared import PreparedReading
from treegen.model import Leaf, Model, Tree
from treegen.passes import Sums
from treegen.targets import Options

# Nodes. Inlined trees share their loads, but one huge function compiles slowly, to long jumps and spills.
_LARGEST_INLINED_TREE, _LARGEST_INLINED_MODEL = 160, 4000
# GCC skips the tests that an inlined tree has settled for the next, by copying code. Past a pair of trees,
# the copies grow far faster than the saving.
_TREES_FUSED = 2
_COLD_TRAFFIC = 0.3  # trees that a smaller share of the samples reach are kept small
_MOST_EXITS = 16
_POWER_POINT = 24  # the chip's exponent has this many fractional bits
# A least-squares fit to 2**-x on [0, 1), highest power first, with a relative error of 5e-9.
_POWER_OF_A_HALF = (238509, 2750960, 20586693, 119173814, 515879905, 1488522153, 2**31)


@dataclass(frozen=True)
class Exit:
    """A check, after a tree, that the trees still to come cannot change the class."""

    kind: Literal["bounds", "majority"]
    above: int | None = None
    """The second class, or the class just voted for, has won if it is above this."""
    at_most: int | None = None
    """A lone score at most this can no longer pass the cutoff."""


@dataclass(frozen=True)
class Term:
    routine: Routine
    form: Literal["amount", "vote", "adds"]
    """The routine returns what to add to `score`; or the class that gets `weight`; or adds by itself."""
    score: int = 0
    weight: int = 1
    exit: Exit | None = None
    forgets: bool = False
    """Whether the compiler is first made to forget what the trees before have shown about the readings."""

    @property
    def names_class(self) -> bool:
        """Whether the class that the routine returns is used."""
        is_checked = self.exit is not None and self.exit.kind == "majority"
        return self.form == "vote" or (is_checked and not self.routine.signature.may_stop)


@dataclass(frozen=True)
class Power:
    """`e ** (gain * sum)` is `2 ** ((sum * multiplier >> shift) / 2**24)`, for a sum of either sign."""

    multiplier: int
    shift: int
    is_falling: bool
    coefficients: tuple[int, ...] = _POWER_OF_A_HALF


@dataclass(frozen=True)
class Ensemble:
    type: str
    base: tuple[int, ...]
    has_cutoff: bool
    cutoff: int
    terms: Sequence[Term]
    total: int
    """What the two probabilities add up to, where one sum stands for both; else 0."""
    scalings: Sequence[tuple[int, float]]
    """For each score of a linear model, its output is `sum * 2**exponent / denominator`."""
    headroom: int
    """Leading bits that are zero in the magnitude of every sum."""
    power: Power | None
    starts_as_block: bool
    """Whether the sums are all set at once, which is smaller and, for a few, slower."""
    units: Sequence[float]
    """For each score, the sum that stands for 1."""
    has_shares: bool
    """Whether that 1 is a tree's whole vote, shared among the classes. If not, it is a score of 1."""
    casts_to_float: bool
    """Whether a sum becomes a float by a cast. If not, integer arithmetic spares the chip soft-float."""
    prepared: Mapping[int, PreparedReading] = field(default_factory=dict)
    """By feature."""

    @property
    def support(self) -> set[str]:
        """The names of the fixed functions that it calls."""
        needs = {
            "from_bits": bool(self.power) or not self.casts_to_float,
            "power": bool(self.power),
            "scaled": not (self.power or self.casts_to_float),
            "magnitude": any(not own.search for own in self.prepared.values()),
        }
        return {"class_at", *(name for name, is_needed in needs.items() if is_needed)}

    @property
    def common_base(self) -> int | None:
        """The value that the block is set to, if it is."""
        ((base, count),) = Counter(self.base).most_common(1)
        return base if self.starts_as_block and count > 2 else None

    @property
    def other_bases(self) -> list[tuple[int, int]]:
        """Each score that starts at another value, with that value."""
        common = self.common_base
        return [(score, base) for score, base in enumerate(self.base) if base != common]

    @property
    def in_full(self) -> "Ensemble":
        """As the outputs need it: every tree is added."""
        return replace(self, terms=[replace(term, exit=None) for term in self.terms])

    @property
    def stops_early(self) -> bool:
        return any(term.exit for term in self.terms)

    @property
    def names_classes(self) -> bool:
        """Whether adding up the trees ever holds on to a class."""
        return any(term.names_class for term in self.terms)

    @property
    def is_signed(self) -> bool:
        return not self.type.startswith("u")

    @property
    def magnitude_bits(self) -> int:
        return max(32, np.dtype(self.type).itemsize * 8)


def reach(model: Model) -> NDArray[np.int64]:
    """For each tree and score, the most that the tree can add."""
    most = np.zeros((len(model.trees), len(model.base)), dtype=np.int64)
    for row, tree in zip(most, model.trees, strict=True):
        own = np.max(list({id(leaf.values): leaf.values for leaf in tree.leaves}.values()), axis=0)
        row[tree.first_score : tree.first_score + len(own)] = own
    return most


def frame(sums: Sums, options: Options) -> Ensemble:
    """Plan all of an ensemble that does not depend on its layout."""
    model, base = sums.model, tuple(map(int, sums.model.base))
    most, link = reach(model), model.link
    low, high = min(base), int((base + most.sum(axis=0)).max())
    cutoff = min(max(int(model.cutoff), low - 1), high) if model.uses_cutoff else 0
    total = round(1 / sums.gains[0]) if sums.whole_vote and model.uses_cutoff else 0
    low, high = min(low, cutoff, 0), max(high, cutoff + 1, total, int(most.max()), max(base) - low)
    sum_type = narrowest(low, high)
    is_linear = link in ("identity", "signed_square")
    if sum_type == "uint64" and not is_linear:  # the exponential takes an int64, and no sum passes 50 bits
        sum_type = "int64"
    return Ensemble(
        sum_type,
        base,
        model.uses_cutoff,
        cutoff,
        terms=(),
        total=total,
        scalings=[_scaling(gain) for gain in sums.gains] if is_linear else (),
        headroom=max(32, np.dtype(sum_type).itemsize * 8) - max(high, -low).bit_length(),
        power=None if is_linear else _power(sums.gains[0] * (-1 if link == "sigmoid" else 1), high - low),
        starts_as_block=options.optimize == "size" or len(base) > 16,
        units=[sums.whole_vote or model.link_scale / gain for gain in sums.gains],
        has_shares=bool(sums.whole_vote),
        casts_to_float=options.is_plain or (options.traits.has_fpu and np.dtype(sum_type).itemsize <= 4),
    )


def _scaling(gain: float) -> tuple[int, float]:
    """A forest's shares are divided, not multiplied, so that a unanimous vote gives exactly 1."""
    exponent = round(math.log2(abs(gain)))
    return (exponent, math.copysign(1, gain)) if math.isclose(abs(gain), 2.0**exponent) else (0, 1 / gain)


def _power(gain: float, widest: int) -> Power:
    per_unit = min(abs(gain) * math.log2(math.e), 128) * 2**_POWER_POINT
    shift = min(max(0, 31 - math.ceil(math.log2(per_unit))), 63)
    multiplier = round(per_unit * 2**shift)
    while shift and multiplier % 2 == 0:
        multiplier, shift = multiplier // 2, shift - 1
    assert multiplier * widest < 2**64, "integer_sums leaves a wide sum only with a power of two as its gain"
    return Power(multiplier, shift, gain < 0)


def tree_terms(model: Model, ensemble: Ensemble, options: Options, traffic: float) -> list[Term]:
    """Make each tree a function. `traffic` is the share of samples that get as far as the trees."""
    terms, prepared = [], {feature: own.test for feature, own in ensemble.prepared.items()}
    branches = partial(Branches, features=model.features, options=options, traffic=traffic, prepared=prepared)
    is_cold = traffic <= _COLD_TRAFFIC
    is_worth_inlining = (
        not is_cold and model.node_count <= _LARGEST_INLINED_MODEL and options.optimize == "speed"
    )
    largest_inlined = _LARGEST_INLINED_TREE if is_worth_inlining else _LARGEST_INLINED_TREE / 10
    may_stop = model.is_classifier and not options.is_plain
    for number, tree in enumerate(model.trees):
        width, stays_apart = (
            len(tree.leaves[0].values),
            len(tree.nodes) > largest_inlined and not options.is_plain,
        )
        signature = partial(
            Signature,
            f"tree_{number}",
            reads=_reads(tree, prepared),
            stays_apart=stays_apart,
            is_cold=is_cold,
        )
        term = partial(
            Term, forgets=bool(prepared) and not stays_apart and number > 0 and number % _TREES_FUSED == 0
        )
        is_ballot = model.is_classifier and width == len(model.classes)
        if width == 1:
            own_type = narrowest(
                0, int(max(leaf.values[0] for leaf in tree.leaves)), native_bits(options.chip)
            )
            terms.append(term(branches(signature("number", type=own_type), tree), "amount", tree.first_score))
        elif is_ballot and (weight := vote_weight(tree)):
            terms.append(term(branches(signature("class"), tree, action=_vote), "vote", weight=weight))
        else:
            adding = signature("class" if is_ballot and may_stop else "nothing", adds=True)
            terms.append(term(branches(adding, tree, action=partial(_additions, tree.first_score)), "adds"))
    if not may_stop:
        return terms
    return [replace(term, exit=own) for term, own in zip(terms, _exits(model, ensemble, terms), strict=True)]


def _reads(tree: Tree, prepared: Container[int]) -> tuple[Literal["sample", "prepared"], ...]:
    are_prepared = {split.feature in prepared for split in tree.splits}
    if not any(are_prepared):
        return ("sample",)
    return ("prepared",) if all(are_prepared) else ("sample", "prepared")


def _vote(leaf: Leaf) -> LeafAction:
    return LeafAction(leader(leaf))


def _additions(first_score: int, leaf: Leaf) -> LeafAction:
    return LeafAction(
        leader(leaf), tuple((score, int(v)) for score, v in enumerate(leaf.values, first_score) if v)
    )


def _exits(model: Model, ensemble: Ensemble, terms: Sequence[Term]) -> list[Exit | None]:
    """Check after a tree only if the check can succeed there, and in a long ensemble only now and then."""
    most = reach(model)
    highest = ensemble.base + np.cumsum(most, axis=0)
    to_come = most.sum(axis=0) - np.cumsum(most, axis=0)
    exits: dict[int, Exit] = {}
    if model.uses_cutoff:
        for place in range(len(terms) - 1):
            lost = ensemble.cutoff - int(to_come[place, 0])
            above = ensemble.cutoff if highest[place, 0] > ensemble.cutoff else None
            at_most = lost if lost >= ensemble.base[0] else None
            if (above, at_most) != (None, None):
                exits[place] = Exit("bounds", above, at_most)
    elif all(term.routine.signature.returns == "class" for term in terms):
        half = _half(model, ensemble)
        exits = {place: Exit("majority", half) for place in range(len(terms)) if highest[place].max() > half}
    kept = list(exits)[:: max(1, math.ceil(len(exits) / _MOST_EXITS))]
    return [exits[place] if place in kept else None for place in range(len(terms))]


def _half(model: Model, ensemble: Ensemble) -> int:
    """Counted from the least base, no score is negative, so one with over half of it all has won."""
    floor = min(ensemble.base)
    cast = sum(int(max(sum(leaf.values) for leaf in tree.leaves)) for tree in model.trees)
    return floor + (sum(base - floor for base in ensemble.base) + cast) // 2


def settling(model: Model, ensemble: Ensemble) -> Exit | None:
    """Return the one check that suits every tree of a table, if it can ever succeed."""
    if not model.is_classifier:
        return None
    highest = int((ensemble.base + reach(model).sum(axis=0)).max())
    if model.uses_cutoff:
        return (
            Exit("bounds", at_most=ensemble.cutoff) if ensemble.base[0] <= ensemble.cutoff < highest else None
        )
    return Exit("majority", half) if highest > (half := _half(model, ensemble)) else None
