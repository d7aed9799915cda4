"""Whole-number leaves, whose sum is the same on every chip and in any order."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.model import Leaf, Model, Tree
from treegen.passes.magnitude import usual_sizes
from treegen.passes.simplify import relabel, simplify

_TOLERANCE = 0.49e-6  # two scores can then be misordered only within 1e-6 of each other
_WIDEST_SUM = 50  # bits; float64 still adds these exactly
_ROOM_IN_32_BITS = 0.99 * 2**31  # a little is left for rounding
_EXPONENTIAL = ("sigmoid", "softmax", "exp", "negative_exp")
_STEEPEST = {"sigmoid": 1 / 4, "softmax": 1 / 2}  # how far a probability can move for an error in each score


@dataclass(frozen=True)
class Sums:
    model: Model
    """Decides as the original does. Its leaves are whole and not negative, and its divisor is 1."""
    gains: tuple[float, ...]
    """For each score, what the link is given for a sum of 1."""
    whole_vote: int
    """The sum that stands for a leaf value of 1, where the leaves are probabilities; else 0."""


def integer_sums(model: Model) -> Sums:
    """Round the leaves as coarsely as the promise allows, and not at all where they are already coarse."""
    leaves = [np.array([leaf.values for leaf in tree.leaves], dtype=np.float64) for tree in model.trees]
    are_shares = _are_probabilities(model, leaves)
    if are_shares and len(model.base) == 2:  # one probability implies the other
        leaves = [values[:, 1:] for values in leaves]
        model = replace(model, base=(0.0,), cutoff=len(model.trees) / 2 / model.divisor)
    scales = _scales(model, leaves, are_shares)

    base, trees = np.floor(np.array(model.base) * scales + 0.5), []
    for tree, values in zip(model.trees, leaves, strict=True):
        scores = slice(tree.first_score, tree.first_score + values.shape[1])
        whole = np.floor(values * scales[scores] + 0.5)
        least = np.zeros(1) if are_shares else whole.min(axis=0)
        base[scores] += least
        trees.append(simplify(relabel(tree, _shared_rows(whole - least)), model.features))

    if model.link == "softmax":  # only the differences matter
        base -= base.min()
    adding = tuple(tree for tree in trees if len(tree.nodes) > 1 or any(tree.leaves[0].values))
    summed = replace(
        model,
        trees=adding or (Tree((Leaf((0.0,)),)),),
        base=tuple(base.tolist()),
        divisor=1.0,
        cutoff=float(math.floor(model.cutoff * model.divisor * scales[0])),
    )
    gains = model.link_scale / model.divisor / scales
    return Sums(summed, tuple(gains.tolist()), int(scales[0]) if are_shares else 0)


def _are_probabilities(model: Model, leaves: list[NDArray[np.float64]]) -> bool:
    if not (model.has_probabilities and model.link == "identity" and not any(model.base)):
        return False
    if model.link_scale != 1 or model.divisor != len(model.trees):
        return False
    return all(
        values.shape[1] == len(model.base)
        and values.min() >= 0
        and np.allclose(values.sum(axis=1), 1, 0, 1e-9)
        for values in leaves
    )


def _scales(model: Model, leaves: list[NDArray[np.float64]], are_shares: bool) -> NDArray[np.float64]:
    """Choose what each score's leaves are multiplied by before rounding."""
    parts: list[list[NDArray[np.float64]]] = [[np.array([start])] * bool(start) for start in model.base]
    for tree, values in zip(model.trees, leaves, strict=True):
        for score, column in enumerate(values.T, start=tree.first_score):
            parts[score].append(column)
    parts = [terms or [np.zeros(1)] for terms in parts]
    is_absolute = are_shares or model.link in _EXPONENTIAL
    gain = abs(model.link_scale) / model.divisor
    slope = gain * (_STEEPEST.get(model.link, 1) if model.has_probabilities else 1)
    tolerances = [_TOLERANCE / slope] if is_absolute else _relative_tolerances(model, parts, gain)
    if is_absolute or model.is_classifier:  # scores that are compared with each other must share a scale
        return np.full(len(parts), _scale(model, parts, gain, min(tolerances)))
    return np.array([_scale(model, [own], gain, most) for own, most in zip(parts, tolerances, strict=True)])


def _relative_tolerances(model: Model, parts: list[list[NDArray[np.float64]]], gain: float) -> list[float]:
    sizes = [size or 1.0 for size in usual_sizes(model, parts)]
    if model.is_classifier:
        return [_TOLERANCE * min(size, 1 / gain) for size in sizes]
    # A value is compared with no other, so it may use nearly all of the 1e-6. Squaring doubles an error.
    return [_TOLERANCE * size * (0.5 if model.link == "signed_square" else 1.7) for size in sizes]


def _scale(model: Model, scores: list[list[NDArray[np.float64]]], gain: float, tolerance: float) -> float:
    is_exponential = model.link in _EXPONENTIAL
    largest = max(sum(float(np.abs(values).max()) for values in terms) for terms in scores) or 1.0
    wanted, most = max(map(len, scores)) / 2 / tolerance, 2.0 ** (_WIDEST_SUM - 1) / largest
    needed = min(wanted, most)

    # A factor folded into the leaves here spares the chip a multiplication.
    if is_exponential:
        factor = gain * math.log2(math.e)
        exact = _exact_scale(scores, 1.0, min(needed, 2.0**29 / largest))
    else:
        factor = 1.0 if model.is_classifier else gain
        exact = _exact_scale(scores, factor, needed)
    scale = exact or factor * 2.0 ** math.ceil(math.log2(needed / factor))
    if is_exponential and needed * largest < _ROOM_IN_32_BITS <= scale * largest:
        scale = needed  # that one multiplication costs less than adding every tree in 64 bits
    in_float32 = gain / scale >= 2.0**-126 and gain * largest < 2.0**127
    if not in_float32 or (wanted > most and (is_exponential or model.has_probabilities)):
        raise InputError(
            f"The model's scores, of up to {gain * largest:.0e}, are too extreme to sum exactly. "
            "Rescale the label, or regularise the model, and train again."
        )
    return scale


def _exact_scale(scores: list[list[NDArray[np.float64]]], factor: float, most: float) -> float | None:
    """Return the least `factor * 2**n` that makes every value whole, if it is at most `most`."""
    values = np.concatenate([values for terms in scores for values in terms]) * factor
    mantissas, exponents = np.frexp(values[values != 0])
    whole = np.abs(mantissas * 2.0**53).astype(np.int64)
    lowest_bit = exponents - 53 + np.log2(whole & -whole)
    power = max(-int(lowest_bit.min()), -126) if len(whole) else 0
    return factor * 2.0**power if power <= math.log2(most / factor) else None


def _shared_rows(values: NDArray[np.float64]) -> list[tuple[float, ...]]:
    """Equal rows become one tuple, which keeps a forest with hundreds of classes small."""
    rows: dict[bytes, tuple[float, ...]] = {}
    return [rows.get(key := row.tobytes()) or rows.setdefault(key, tuple(row.tolist())) for row in values]
