"""LightGBM's boosters and wrappers, read from the text that it saves."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.importers.common.data_columns import categorical_columns, is_sparse
from treegen.importers.common.fitted_trees import (
    FittedTrees,
    Reply,
    blank_features,
    link_nodes,
    plain_labels,
    require,
    require_few_classes,
    require_few_nodes,
    stated_weights,
)
from treegen.importers.common.rounding import before_cast
from treegen.model import Feature, Leaf, Link, Model, Node, Switch, Threshold, Tree

_LINKS: dict[str, Link] = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile", "mape"), "identity"),
    **dict.fromkeys(("lambdarank", "rank_xendcg", "custom"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "exp"),
    **dict.fromkeys(("binary", "multiclassova", "cross_entropy"), "sigmoid"),
    "multiclass": "softmax",
}
_ZERO = float(np.float32(1e-35))  # kZeroThreshold: magnitudes up to this count as zero
_IS_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # bits of decision_type; the two above them say what is missing
_NOTHING_MISSING, _ZERO_MISSING = 0, 1

Fields = dict[str, str]


@dataclass(frozen=True)
class ModelText:
    """The parts of a saved model that bear on its answers."""

    header: Fields
    trees: list[Fields]
    declared: list[int]
    """The columns that training was told are categorical."""
    labels: list[list[Any]]
    """The categories of each pandas categorical column, in column order."""
    positive_weight: float


def parse(text: str) -> ModelText:
    body, ending, rest = text.partition("\nend of trees")
    require(ending, "it ends before its last tree")
    header, *trees = (
        {key: value for key, _, value in (line.partition("=") for line in block.split("\n") if line)}
        for block in re.split(r"\nTree=\d+\n", body)
    )
    declared = re.search(r"^\[categorical_feature: ([\d,]+)\]$", rest, re.MULTILINE)
    labels = re.search(r"^pandas_categorical:(.*)", rest, re.MULTILINE)
    columns = [int(column) for column in declared[1].split(",")] if declared else []
    weight = re.search(r"^\[scale_pos_weight: (.+)\]$", rest, re.MULTILINE)
    categories = (json.loads(labels[1]) if labels else None) or []
    return ModelText(header, trees, columns, categories, float(weight[1]) if weight else 1.0)


def read_booster(booster: Any, given: Any) -> FittedTrees:
    return _read(booster, given, None, lambda table: booster.predict(table, num_threads=1))


def read_wrapper(wrapper: Any, given: Any) -> FittedTrees:
    if wrapper.get_params().get("pred_early_stop"):
        raise InputError("With pred_early_stop, LightGBM skips trees for some rows. Turn it off.")
    if not hasattr(wrapper, "predict_proba"):
        return _read(wrapper.booster_, given, (), lambda table: wrapper.predict(table, num_threads=1))
    classes = plain_labels(wrapper.classes_)
    return _read(wrapper.booster_, given, classes, partial(wrapper.predict_proba, num_threads=1), wrapper)


def _read(
    booster: Any,
    given: Any,
    classes: tuple[Any, ...] | None,
    predict: Callable[[Any], Any],
    wrapper: Any = None,
) -> FittedTrees:
    text = parse(booster.model_to_string())  # which stops at the best iteration, as `predict` does
    features, dtypes = _labelled(code_features(text), text, given)
    trees, scores = read_trees(text, features, given), int(text.header["num_tree_per_iteration"])
    model = Model(
        tuple(features),
        tuple(trees),
        (0.0,) * scores,
        divisor=float(len(trees) // scores) if "average_output" in text.header else 1.0,
        named=_is_named(features),
        source="LightGBM model",
        **meaning(text.header.get("objective") or "custom", scores, classes),
    )
    model = replace(model, class_weights=stated_weights(wrapper, model.classes, text.positive_weight))

    def ask(table: Any) -> Reply:
        outputs = predict(table.astype(np.float32) if _is_cast(given) else table)
        if not model.is_classifier:
            return None, outputs
        outputs = np.column_stack([1 - outputs, outputs]) if outputs.ndim == 1 else outputs
        return np.array(model.classes, dtype=object)[outputs.argmax(axis=1)], outputs

    return FittedTrees(model, ask, dtypes, compares_float64=True)


def _is_cast(given: Any) -> bool:
    """`_np2d_to_np1d` casts a matrix of integers to float32. Anything else is compared as float64."""
    return isinstance(given, np.ndarray) and given.dtype.kind in "iu"


def _is_named(features: Sequence[Feature]) -> bool:
    return any(feature.name not in (f"Column_{index}", str(index)) for index, feature in enumerate(features))


def meaning(objective: str, scores: int, classes: tuple[Any, ...] | None) -> dict[str, Any]:
    """Return the Model's link and classes. A bare booster has None, and its objective decides."""
    name, *words = objective.split()
    options = {key: value for key, _, value in (word.partition(":") for word in words)}
    link = _LINKS.get(name)
    if classes is None:
        classes = tuple(range(max(2, scores))) if name in ("binary", "multiclass", "multiclassova") else ()
    is_known = link and set(options) <= {"sigmoid", "num_class", "sqrt"}
    if not is_known or (classes and link not in ("sigmoid", "softmax")):
        raise InputError(
            f"treegen cannot convert a LightGBM {'classifier' if classes else 'model'} with the objective "
            f"{objective!r}. Fit it with a usual objective; a custom one converts from its booster, as raw "
            "scores."
        )
    link = "signed_square" if "sqrt" in options else link
    return {"link": link, "link_scale": float(options.get("sigmoid", 1)), "classes": classes}


def code_features(text: ModelText) -> list[Feature]:
    """Return the features as the trees know them: a category is a code, which is truncated."""
    features = blank_features(
        int(text.header["max_feature_idx"]) + 1, text.header["feature_names"].split(" ")
    )
    require_few_nodes(sum(2 * int(tree["num_leaves"]) - 1 for tree in text.trees))
    zero_is_missing: dict[int, set[bool]] = {}
    listed: dict[int, set[int]] = {}
    for tree in text.trees:
        lists = _lists(tree)
        for column, kind, threshold in _splits(tree):
            require(0 <= column < len(features), "a split reads a column that does not exist")
            zero_is_missing.setdefault(column, set()).add(kind >> 2 == _ZERO_MISSING)
            if kind & _IS_CATEGORICAL:
                listed.setdefault(column, set()).update(lists[threshold])
    # A number's summary is [lowest:highest], a category's is its codes, and an unused column's is "none".
    summaries = text.header["feature_infos"].split(" ")
    for index, (feature, summary) in enumerate(zip(features, summaries, strict=True)):
        if not summary.startswith("[") and (summary != "none" or index in text.declared):
            codes = {int(code) for code in summary.split(":") if code != "none"}
            codes |= listed.get(index, set())  # after more training on other rows, the summary lacks some
            features[index] = Feature(feature.name, "category", tuple(sorted(codes - {-1})), "truncate")
        elif len(zero_is_missing.get(index, ())) > 1:
            raise InputError(
                f"Only some of the trees take a zero in {feature.name!r} as missing. "
                "Train every round with the same zero_as_missing."
            )
        elif True in zero_is_missing.get(index, ()):
            features[index] = replace(feature, missing=(-_ZERO, _ZERO))
    return features


def _labelled(
    features: list[Feature], text: ModelText, given: Any
) -> tuple[list[Feature], dict[int, pd.CategoricalDtype]]:
    """Give pandas' categorical columns their labels. LightGBM saves them, but not whose they are."""
    if not text.labels:
        return features, {}
    names = [feature.name for feature in features] if _is_named(features) else []
    in_data = set(categorical_columns(given, len(features), names))
    declared = {index for index, feature in enumerate(features) if feature.is_category}
    columns = next(
        (found for found in (in_data, declared, in_data | declared) if len(found) == len(text.labels)), None
    )
    if columns is None:
        raise InputError(
            "This LightGBM model does not record which of its columns were pandas categories. "
            "Pass the training frame as data."
        )
    labels = dict(zip(sorted(columns), text.labels, strict=True))
    labelled = [
        Feature(f.name, "category", plain_labels(labels[i])) if i in labels else f
        for i, f in enumerate(features)
    ]
    return labelled, {index: pd.CategoricalDtype(known) for index, known in labels.items()}


def read_trees(text: ModelText, features: Sequence[Feature], given: Any = None) -> list[Tree]:
    scores = int(text.header["num_tree_per_iteration"])
    require_few_classes(scores)
    require(
        scores > 0 and text.trees and len(text.trees) % scores == 0, "it does not have a tree for each score"
    )
    return [_tree(tree, features, index % scores, given) for index, tree in enumerate(text.trees)]


def _whole(tree: Fields, key: str) -> list[int]:
    return [int(word) for word in tree.get(key, "").split()]


def _splits(tree: Fields) -> list[tuple[int, int, float]]:
    """Return each split's column, decision type and threshold."""
    thresholds = map(float, tree.get("threshold", "").split())
    return list(zip(_whole(tree, "split_feature"), _whole(tree, "decision_type"), thresholds, strict=True))


def _lists(tree: Fields) -> dict[float, set[int]]:
    """Return the codes that each categorical split sends left. Its threshold is the number of its list."""
    words, lists = _whole(tree, "cat_threshold"), {}
    for number, (start, end) in enumerate(pairwise(_whole(tree, "cat_boundaries"))):
        bits = np.unpackbits(np.array(words[start:end], "<u4").view(np.uint8), bitorder="little")
        lists[float(number)] = set(np.flatnonzero(bits).tolist())
    return lists


def _tree(tree: Fields, features: Sequence[Feature], score: int, given: Any) -> Tree:
    if tree.get("is_linear", "0") != "0":
        raise InputError(
            "This LightGBM model has linear trees, whose leaves are formulas. Fit with linear_tree=False."
        )
    values = [float(word) for word in tree["leaf_value"].split()]
    counts = _whole(tree, "leaf_count") or [0] * len(values)
    leaves = [Leaf((value,), float(count)) for value, count in zip(values, counts, strict=True)]
    records, lists = _splits(tree), _lists(tree)
    require(len(leaves) == int(tree["num_leaves"]) == len(records) + 1, "a tree's arrays differ in length")
    limits = np.array([threshold for _, _, threshold in records])
    if not is_sparse(given):  # in a dense table, the whole band around zero goes the way of zero
        near_zero = np.abs(limits) <= _ZERO
        limits[near_zero] = np.where(limits[near_zero] < 0, np.nextafter(-_ZERO, -1), _ZERO)
    limits = before_cast(limits) if _is_cast(given) else limits
    splits = [
        _category_split(features[column], column, lists[threshold])
        if kind & _IS_CATEGORICAL
        else _number_split(features[column], column, kind, limit)
        for (column, kind, threshold), limit in zip(records, limits.tolist(), strict=True)
    ]
    children = np.array([_whole(tree, "left_child"), _whole(tree, "right_child")], np.int64)
    require((children < len(splits)).all(), "a node's child does not exist")
    left, right = np.where(children < 0, len(splits) + ~children, children).tolist()
    return link_nodes([*splits, *leaves], left + [-1] * len(leaves), right + [-1] * len(leaves), score)


def _category_split(feature: Feature, column: int, listed: set[int]) -> Node:
    """Follow `Tree::CategoricalDecision`: whatever is not listed goes right, missing values included."""
    require(feature.is_category, "a split is of the wrong kind for its column")
    codes = feature.categories if feature.rounding == "truncate" else range(len(feature.categories))
    return Switch(column, (1, *(int(code not in listed) for code in codes)))


def _number_split(feature: Feature, column: int, kind: int, limit: float) -> Node:
    """Follow `Tree::NumericalDecision`: where training saw nothing missing, NaN counts as zero."""
    missing_left = limit >= 0 if kind >> 2 == _NOTHING_MISSING else bool(kind & _DEFAULT_LEFT)
    if not feature.is_category:
        return Threshold(column, limit, missing_left)
    # The codes of an ordered pandas category are split as numbers.
    require(feature.rounding == "none", "a split is of the wrong kind for its column")
    routes = [int(code > limit) for code in range(len(feature.categories))]
    if kind >> 2 == _ZERO_MISSING:
        routes[0] = int(not missing_left)
    return Switch(column, (int(not missing_left), *routes))
