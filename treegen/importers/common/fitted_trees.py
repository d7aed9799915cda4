"""What every reader returns, and the parts from which they build it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from treegen.errors import InputError
from treegen.importers.common.rounding import Floats
from treegen.limits import require_within
from treegen.model import Feature, Label, Model, Node, Switch, Tree

Reply: TypeAlias = tuple[NDArray[Any] | None, NDArray[Any]]
"""A library's own labels (None for a regressor), and what it gives in place of `Model.outputs`."""


def midpoint(low: Floats, high: Floats) -> Floats:
    return (low + high) / 2


@dataclass(frozen=True)
class FittedTrees:
    model: Model
    """Its features are the estimator's own columns. Limits and missing ranges apply to float64 values."""
    ask: Callable[[Any], Reply]
    """Has the library predict, from a table as the estimator takes it."""
    category_dtypes: dict[int, pd.CategoricalDtype] = field(default_factory=dict)
    """The columns that the estimator takes only as pandas categories."""
    sums_in_float32: bool = False
    compares_float64: bool = False
    limit_between: Callable[[Floats, Floats], Floats] = midpoint
    """The limit that training puts between two neighbouring values."""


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


def stated_weights(estimator: Any, classes: Sequence[Label], positive: float = 1.0) -> tuple[float, ...]:
    """Return each class's factor, from a dictionary in `class_weight` and from `scale_pos_weight`."""
    stated = getattr(estimator, "class_weight", None)
    factors = [float(stated.get(label, 1) if isinstance(stated, dict) else 1) for label in classes]
    if len(factors) == 2:
        factors[1] *= positive
    return tuple(factors) if len(set(factors)) > 1 else ()


def are_offsets(offsets: Any, total: int) -> bool:
    return bool(offsets[0] == 0 and offsets[-1] == total and (np.diff(offsets) >= 0).all())


def require(sound: object, fault: str) -> None:
    if not sound:
        raise InputError(f"The model is damaged: {fault}. Save it again from its source.")


def summary(error: Exception) -> str:
    """Put another library's error on one short line. XGBoost's come with a native stack trace."""
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:200]}"


def require_few_classes(count: int) -> None:
    require_within("classes", count, "The model", "Merge classes, or treat the label as a number.")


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
