"""The lookup layout: every answer worked out in advance, for models that tell few inputs apart.

Each feature falls into one of a few bins, within which no split tells values apart. The bins of all
the features together name one cell of an array.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from treegen.layouts.branches import Branches, interval_tree
from treegen.layouts.costs import PRICES, Cost
from treegen.layouts.parts import Array, Signature, UnfitLayoutError, as_numbers, narrowest, native_bits
from treegen.model import Feature, Leaf, Model, Split, Switch, Threshold, Tree
from treegen.model.floats import from_rank
from treegen.passes import limit_rank, simplify, whole_span
from treegen.targets import ChipName, Options

MOST_CELLS = 2**16


@dataclass(frozen=True)
class Lookup:
    kind: ClassVar[str] = "lookup"

    signature: Signature
    bins: Sequence[Branches]
    """Their answers add up to the number of the cell."""
    array: Array
    width: int
    """Bits in a cell: a power of two, so that none lies across two elements."""
    lowest_answer: int
    cost: Cost

    @property
    def cells_an_element(self) -> int:
        return int(self.array.values.itemsize) * 8 // self.width

    @property
    def arrays(self) -> tuple[Array, ...]:
        return (self.array,)

    @property
    def support(self) -> frozenset[str]:
        own = {"value": ["from_bits"], "class": ["class_at"]}.get(self.signature.returns, [])
        return frozenset(own).union(*(routine.support for routine in self.bins))


@dataclass(frozen=True)
class _Bins:
    samples: Sequence[float]
    """A value from each bin."""
    tree: Callable[[int], Tree]
    """Given a stride, the tree that answers with that many times the bin's number."""


def require_one_output(model: Model) -> None:
    if len(model.base) > 1 and not model.is_classifier:
        raise UnfitLayoutError('A lookup holds one output, and this model has several. Use layout "table".')


def as_lookup(
    signature: Signature,
    model: Model,
    answers: Callable[[NDArray[np.float64]], NDArray[Any]],
    options: Options,
    most_cells: int,
) -> Lookup:
    """`answers` turns the model's scores into what the routine returns."""
    chip = options.chip
    splits: dict[int, set[Split]] = {index: set() for index in model.used_features}
    for tree in model.trees:
        for split in tree.splits:
            splits[split.feature].add(split)
    bins: dict[int, _Bins] = {}
    for index, own in splits.items():
        feature = model.features[index]
        bins[index] = _category_bins(index, own) if feature.is_category else _number_bins(index, feature, own)
        if math.prod(len(found.samples) for found in bins.values()) > most_cells:
            raise UnfitLayoutError(
                f"This model tells more than {most_cells:,} kinds of input apart, too many for a lookup. "
                'Use layout "table" or "branches".'
            )

    rows, routines = np.zeros((1, len(model.features))), []
    for index, found in bins.items():
        purpose = f"What {model.features[index].name} adds to the number of the cell."
        own_signature = Signature(
            f"bin_{index}", "number", purpose, narrowest(0, MOST_CELLS - 1, native_bits(chip))
        )
        routines.append(
            Branches(own_signature, simplify(found.tree(len(rows)), model.features), model.features, options)
        )
        rows = np.tile(rows, (len(found.samples), 1))
        rows[:, index] = np.repeat(found.samples, len(rows) // len(found.samples))

    numbers, lowest = as_numbers(signature, answers(model.scores(rows)).tolist())
    if max(numbers) >= 2**32:
        raise UnfitLayoutError(
            'This model\'s sums are too wide for a lookup. Use layout "table" or "branches".'
        )
    width = 1 << (max(1, max(numbers).bit_length()) - 1).bit_length()
    array = Array.for_chip(
        chip, "cells", f"The answer in each cell, in {width}-bit fields.", _packed(numbers, width, chip)
    )
    reading = Cost(array.values.nbytes + PRICES[chip].frame, 20 * PRICES[chip].operation.cycles)
    return Lookup(
        signature,
        routines,
        replace(array, is_opaque=True),
        width,
        lowest,
        sum((r.cost for r in routines), reading),
    )


def _category_bins(index: int, splits: set[Split]) -> _Bins:
    kinds = list(zip(*(split.routes for split in splits if isinstance(split, Switch)), strict=True))
    firsts: dict[tuple[int, ...], int] = {}
    for code, kind in enumerate(kinds):
        firsts.setdefault(kind, code)
    numbers = {kind: number for number, kind in enumerate(firsts)}
    switch = Switch(index, tuple(numbers[kind] for kind in kinds))
    return _Bins(
        list(firsts.values()), lambda stride: Tree((switch, *(Leaf((n * stride,)) for n in numbers.values())))
    )


def _number_bins(index: int, feature: Feature, splits: set[Split]) -> _Bins:
    thresholds = [split for split in splits if isinstance(split, Threshold)]
    low, high, _ = whole_span(feature)
    tops = sorted({limit_rank(split, feature) for split in thresholds} - {low - 1} | {high})
    value = from_rank if feature.type == "float32" else float
    cuts = [value(top) for top in tops[:-1]]
    samples = [
        _present(value(bottom + 1), value(top), feature)
        for bottom, top in zip([low - 1, *tops], tops, strict=False)
    ]

    # A missing value shares a bin with numbers if some number takes its side at every split.
    floor = max((limit_rank(s, feature) for s in thresholds if not s.missing_left), default=low - 1)
    ceiling = min((limit_rank(s, feature) for s in thresholds if s.missing_left), default=high)
    alike = (n for n, top in enumerate(tops) if floor < top <= ceiling)
    when_missing = next(alike, len(tops)) if feature.can_be_missing else 0
    samples += [math.nan] * (when_missing == len(tops))
    return _Bins(
        samples,
        lambda stride: interval_tree(
            index, cuts, range(0, len(tops) * stride, stride), when_missing * stride
        ),
    )


def _present(bottom: float, top: float, feature: Feature) -> float:
    """Pick an end of a bin that does not stand for a missing value, if there is one."""
    return bottom if feature.missing and feature.missing[0] <= top <= feature.missing[1] else top


def _packed(numbers: list[int], width: int, chip: ChipName) -> NDArray[Any]:
    unit = np.dtype("<u1" if native_bits(chip) == 8 and width <= 8 else "<u4")
    cells = np.pad(numbers, (0, -len(numbers) % (32 // width))).reshape(-1, 32 // width)
    return np.asarray((cells << np.arange(0, 32, width)).sum(axis=1).astype("<u4").view(unit))
