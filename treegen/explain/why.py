"""Why one row got its answer."""

import math
from dataclasses import dataclass
from typing import Any

from treegen.errors import InputError
from treegen.explain.outcomes import Verdict, answer, outcome, pick_tree, with_support
from treegen.model import Feature, Leaf, Model, Tree, as_frame
from treegen.model.wording import category, describe, number, printable


@dataclass(frozen=True)
class Decision:
    feature: str
    value: str
    """The row's value, as the chip is given it."""
    condition: str


@dataclass(frozen=True)
class Route:
    """The way through one tree."""

    tree: int
    rule: int
    steps: tuple[Decision, ...]
    outcome: str


@dataclass(frozen=True)
class Why:
    answer: str
    probability: float | None
    share: float | None
    """Where class weights shift the probability, the class's real share of the leaf, if that is known."""
    is_reweighted: bool
    routes: tuple[Route, ...]

    def __str__(self) -> str:
        verdict = Verdict(self.answer, self.probability, self.share, self.is_reweighted)
        lines = [f"Answer: {with_support(verdict, None)}"]
        for route in self.routes:
            heading = f"Tree {route.tree}, rule" if len(self.routes) > 1 else "Rule"
            lines.append(f"{heading} {route.rule}: {route.outcome}")
            lines += (f"  {step.condition} (it is {step.value})" for step in route.steps)
        return "\n".join(lines)


def why(model: Model, data: Any, row: int = 0, tree: int | None = None) -> Why:
    """Follow one row of a table, counted from 0, through every tree or through one."""
    frame = as_frame(data)
    if not 0 <= row < len(frame):
        raise InputError(f"There is no such row: the data has {len(frame):,}. Choose one of those.")
    encoded = model.encode(frame.iloc[[row]])
    values = [
        _value(feature, value) for feature, value in zip(model.features, encoded[0].tolist(), strict=True)
    ]
    reached = model.leaves(encoded)[0].tolist()
    shown = dict(enumerate(model.trees)) if tree is None else {tree: pick_tree(model, tree)}
    routes = tuple(_route(model, place, each, reached[place], values) for place, each in shown.items())
    if len(model.trees) == 1 and isinstance(leaf := model.trees[0].nodes[reached[0]], Leaf):
        return Why(*outcome(model, model.trees[0], leaf), routes)
    return Why(*answer(model, model.scores(encoded)[0]), routes)


def _route(model: Model, number: int, tree: Tree, position: int, values: list[str]) -> Route:
    steps = []
    for split, way in tree.path_to(position):
        feature, value = model.features[split.feature], values[split.feature]
        condition = describe(feature, split, way, missing=value.endswith("missing"))
        steps.append(Decision(printable(feature.name), value, condition))
    leaf = tree.nodes[position]
    assert isinstance(leaf, Leaf)
    words = with_support(outcome(model, tree, leaf), leaf.weight if tree.counts_rows else None)
    return Route(number, tree.leaves_before[position], tuple(steps), words)


def _value(feature: Feature, value: float) -> str:
    if feature.is_category:
        return category(feature, int(value))
    if feature.missing and feature.missing[0] <= value <= feature.missing[1]:
        return f"{number(value)}, which means missing"
    return "missing" if math.isnan(value) else number(value)
