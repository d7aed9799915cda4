"""What every reader returns, and the parts from which they build it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from treegen.errors import InputError
from treegen.limits import require_within
from treegen.model import Feature, Label, Model, Node, Switch, Tree

Floats: TypeAlias = NDArray[np.float64]
Reply: TypeAlias = tuple[NDArray[Any] | None, NDArray[Any]]
"""A library's own labels (None for a regressor), and what it gives in place of `Model.outputs`."""


@dataclass(frozen=True)
class Draft:
    model: Model
    """Its features are the estimator's own columns. Limits and missing ranges apply to float64 values."""
    ask: Callable[[Any], Reply]
    """Has the library predict, from a table as the estimator takes it."""
    category_dtypes: dict[int, pd.CategoricalDtype] = field(default_factory=dict)
    """The columns that the estimator takes only as pandas categories."""
    sums_in_float32: bool = False


def blank_features(count: int, names: Sequence[str] = ()) -> list[Feature]:
    require_within("columns", count, "The model", "Train on fewer columns.")
    require(not names or len(names) == count, "it does not have one name for each column")
    return [Feature(str(names[index]) if names else f"x{index}") for index in range(count)]


def plain_labels(values: Iterable[Any]) -> tuple[Label, ...]:
    """Return classes or categories as Python's own values, which can be saved."""
    labels = tuple(
        value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value for value in values
    )
    for label in labels:
        if not isinstance(label, Label):
            raise InputError(
                f"The label {label!r} is a {type(label).__name__}. Fit the model with text or numbers as "
                "labels."
            )
    return labels


def require(sound: object, fault: str) -> None:
    if not sound:
        raise InputError(f"The model is damaged: {fault}. Save it again from its source.")


def summary(error: Exception) -> str:
    """Put another library's error on one short line. XGBoost's come with a native stack trace."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:200]}"


def require_few_nodes(count: int) -> None:
    require_within("nodes", count, "The model", "Train fewer or smaller trees.")


def link_nodes(nodes: Sequence[Node], left: ArrayLike, right: ArrayLike, first_score: int = 0) -> Tree:
    """Arrange nodes that refer to their children by index. The root is first; a leaf has -1 on its left."""
    lefts, rights = np.asarray(left), np.asarray(right)
    require(len(nodes) == len(lefts) == len(rights) > 0, "a tree's arrays differ in length")
    children = np.concatenate([lefts[lefts != -1], rights[lefts != -1]])
    require(((children > 0) & (children < len(nodes))).all(), "a node's child does not exist")
    # With no way back to the root, a cycle would need a node with two parents.
    require(np.bincount(children, minlength=1).max() <= 1, "a tree's nodes form a cycle or share a child")
    sides = lefts.tolist(), rights.tolist()
    ordered, pending = [], [0]
    while pending:
        index = pending.pop()
        node = nodes[index]
        if isinstance(node, Switch) and len(set(node.routes)) == 1:
            pending.append(sides[node.routes[0]][index])
            continue
        ordered.append(node)
        if sides[0][index] != -1:
            pending += sides[1][index], sides[0][index]
    return Tree(tuple(ordered), first_score)


def round_down(values: ArrayLike) -> Floats:
    """Return the largest float32 that is at most each value."""
    with np.errstate(over="ignore", under="ignore"):
        nearest = np.asarray(values).astype(np.float32).astype(np.float64)
    return np.where(nearest <= np.asarray(values), nearest, step(nearest, -np.inf))


def step(values: ArrayLike, towards: float) -> Floats:
    """Return the next float32 after each value."""
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(np.nextafter(np.asarray(values, np.float32), np.float32(towards)), np.float64)


def before_cast(thresholds: ArrayLike) -> Floats:
    """Restate `float32(x) <= threshold` as `x <= result`, for a library that casts what it is given."""
    last = round_down(thresholds)
    # Rounding turns halfway to the next float32, and it treats infinity as 2^128.
    halfway = (np.maximum(last, -(2.0**128)) + np.minimum(step(last, np.inf), 2.0**128)) / 2
    with np.errstate(over="ignore", under="ignore"):
        rounds_down = halfway.astype(np.float32) == last
    return np.asarray(np.where(rounds_down, halfway, np.nextafter(halfway, -np.inf)))
