"""scikit-learn's trees and forests."""

import warnings
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import InputError
from treegen.model import (
    Feature,
    Leaf,
    Model,
    Node,
    Rows,
    Threshold,
    Tree,
    as_frame,
    at_most,
    column_names,
    load,
    validate,
)
from treegen.model.dtypes import numeric_type


def convert(source: Any, data: Any = None, *, voting: str = "soft") -> Model:
    if isinstance(source, Model):
        return source
    if isinstance(getattr(source, "model_", None), Model):
        return validate(source.model_)
    members = getattr(source, "estimators_", [source])
    if not all(hasattr(member, "tree_") for member in members):
        raise InputError(f"treegen cannot convert a {type(source).__name__}. Pass a fitted tree or forest.")
    names = list(getattr(source, "feature_names_in_", ()))
    types = ["float32"] * source.n_features_in_
    if data is not None:
        frame = as_frame(data)
        frame = frame[names] if names and column_names(frame) else frame
        names, types = names or column_names(frame) or [], [numeric_type(dtype) for dtype in frame.dtypes]
    features = tuple(Feature(names[i] if names else f"x{i}", kind) for i, kind in enumerate(types))  # type: ignore[arg-type]
    trees = tuple(_tree(member.tree_) for member in members)
    classes = tuple(source.classes_.tolist()) if hasattr(source, "classes_") else ()
    base = (0.0,) * len(trees[0].leaves[0].values)
    kind = "scikit-learn random forest" if hasattr(source, "estimators_") else "scikit-learn decision tree"
    return validate(Model(features, trees, base, classes, float(len(trees)), named=bool(names), source=kind))


def _tree(tree: Any) -> Tree:
    left, right, feature = tree.children_left.tolist(), tree.children_right.tolist(), tree.feature.tolist()
    threshold, missing = tree.threshold.tolist(), tree.missing_go_to_left.tolist()
    values, rows = tree.value.reshape(len(left), -1).tolist(), tree.n_node_samples.tolist()

    def expand(i: int) -> tuple[Node, tuple[int, ...]]:
        if left[i] < 0:
            return Leaf(tuple(values[i]), float(rows[i])), ()
        return Threshold(feature[i], at_most(threshold[i]), bool(missing[i])), (left[i], right[i])

    return Tree.unfold(0, expand)


def is_model_file(path: str | PathLike[str]) -> bool:
    return Path(path).suffix == ".json"


def open_source(path: str | PathLike[str], *, allow_pickle: bool = False) -> Any:
    return load(path)


@dataclass(frozen=True)
class Answers:
    classes: NDArray[np.intp] | None
    outputs: NDArray[np.float64]
    rounding: float = 0.0


@dataclass(frozen=True)
class Oracle:
    source: Any
    model: Model

    def accepts(self, rows: Rows) -> NDArray[np.bool_]:
        return np.asarray(~np.isinf(rows).any(axis=1) | (not hasattr(self.source, "n_outputs_")))

    def ask_data(self, data: Any) -> Answers:
        return self.ask_rows(self.model.encode(data))

    def ask_rows(self, rows: Rows) -> Answers:
        if not hasattr(self.source, "n_outputs_"):
            scores = self.model.scores(rows)
            return Answers(
                self.model.decide(scores) if self.model.classes else None, self.model.outputs(scores)
            )
        with warnings.catch_warnings(action="ignore"):
            if not self.model.classes:
                return Answers(None, self.source.predict(rows).reshape(len(rows), -1))
            outputs = self.source.predict_proba(rows)
        return Answers(outputs.argmax(axis=1), outputs)


def oracle(source: Any, model: Model, data: Any = None) -> Oracle:
    return Oracle(source, model)
