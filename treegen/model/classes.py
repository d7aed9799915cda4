"""Giving the classes other numbers. Firmware logs and sends those numbers, so users may need to fix them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treegen.errors import InputError
from treegen.model.feature import Label
from treegen.model.model import Model
from treegen.model.tree import Leaf, Tree
from treegen.model.wording import listed

_NEVER = 30.0  # this far below every other score, a softmax gives a class less than 1e-13


def renumber(model: Model, names: Sequence[Label]) -> Model:
    """Return the model with its classes in this order. A class that it lacks gets a number, and never wins.

    In an ensemble, a draw goes to the class that is now first. A lone tree keeps every answer.
    """
    classes = _labels(model, names)
    if classes == model.classes:
        return model
    if model.uses_cutoff and len(classes) == 2:
        return _swapped(model)
    if model.uses_cutoff:
        model = _with_two_scores(model)
    places = [classes.index(label) for label in model.classes]

    def spread(values: Sequence[float], others: float) -> tuple[float, ...]:
        placed = dict(zip(places, values, strict=True))
        return tuple(placed.get(place, others) for place in range(len(classes)))

    if len(model.trees) == 1:
        model = _without_draws(model)
    leasts = (min(0, *(min(leaf.values) for leaf in tree.leaves)) for tree in model.trees)
    lowest = min(model.base) + sum(leasts)
    never = lowest - _NEVER * model.divisor / model.link_scale if model.link == "softmax" else min(lowest, 0)
    return replace(
        model,
        classes=classes,
        trees=tuple(_moved(tree, places) for tree in model.trees),
        base=spread(model.base, never),
        class_weights=model.class_weights and spread(model.class_weights, 1.0),
    )


def _labels(model: Model, names: Sequence[Label]) -> tuple[Label, ...]:
    """Match names by their spelling, since a command line gives only text."""
    if not model.is_classifier:
        raise InputError(f"This {model.source} predicts a number, so it has no classes to put in order.")
    own, spelt = {str(label): label for label in model.classes}, [str(name) for name in names]
    if twice := [name for name, count in Counter(spelt).items() if count > 1]:
        raise InputError(f"The list of classes has {listed(twice)} twice. Name each once.")
    if absent := [name for name in own if name not in spelt]:
        raise InputError(f"The list of classes lacks {listed(absent)}. Add every class, new ones at the end.")
    are_whole = all(type(label) is int for label in model.classes)
    whole = {name: int(name) for name in spelt if are_whole and name.removeprefix("-").isdecimal()}
    return tuple((whole | own).get(name, name) for name in spelt)


def _swapped(model: Model) -> Model:
    trees = tuple(_with_values(tree, [(-leaf.values[0],) for leaf in tree.leaves]) for tree in model.trees)
    # A score that lies on the cutoff went to the first class, which is now the second.
    cutoff = float(np.nextafter(-model.cutoff, -np.inf))
    return replace(
        model,
        classes=model.classes[::-1],
        class_weights=model.class_weights[::-1],
        trees=trees,
        base=(-model.base[0],),
        cutoff=cutoff,
        link_scale=model.link_scale if model.has_probabilities else -model.link_scale,
    )


def _with_two_scores(model: Model) -> Model:
    """A sigmoid of s is the softmax of 0 and s."""
    if not model.has_probabilities or model.cutoff or model.link_scale < 0:
        raise InputError(f"This {model.source} can tell only {listed([*map(str, model.classes)])} apart.")
    trees = tuple(replace(tree, first_score=1) for tree in model.trees)
    return replace(model, trees=trees, base=(0.0, *model.base), link="softmax")


def _without_draws(model: Model) -> Model:
    """Lift each leaf's winner clear of any class that draws with it, by far less than a float32 shows."""
    (tree,) = model.trees
    values = np.array([leaf.values for leaf in tree.leaves], dtype=np.float64)
    untouched = tree.first_score, len(model.base) - tree.first_score - values.shape[1]
    values = np.pad(values, [(0, 0), untouched])
    scores = values + model.base
    best = scores.max(axis=1)
    (drawn,) = np.nonzero((scores == best[:, None]).sum(axis=1) > 1)
    values[drawn, scores[drawn].argmax(axis=1)] += 1e-12 * np.maximum(np.abs(best[drawn]), 1)
    return replace(model, trees=(replace(_with_values(tree, values.tolist()), first_score=0),))


def _moved(tree: Tree, places: Sequence[int]) -> Tree:
    own = np.array(places[tree.first_score : tree.first_score + len(tree.leaves[0].values)])
    values = np.zeros((len(tree.leaves), np.ptp(own) + 1))
    values[:, own - own.min()] = [leaf.values for leaf in tree.leaves]
    return replace(_with_values(tree, values.tolist()), first_score=int(own.min()))


def _with_values(tree: Tree, values: Sequence[Sequence[float]]) -> Tree:
    own = iter(values)
    nodes = (Leaf(tuple(next(own)), node.weight) if isinstance(node, Leaf) else node for node in tree.nodes)
    return replace(tree, nodes=tuple(nodes))
