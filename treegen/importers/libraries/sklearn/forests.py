"""scikit-learn's trees and the ensembles that average them, with treegen's own ID3 as a member."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from treegen.errors import InputError
from treegen.importers.common.data_columns import is_sparse
from treegen.importers.common.fitted_trees import (
    FittedTrees,
    Reply,
    blank_features,
    link_nodes,
    plain_labels,
    require,
    require_few_nodes,
)
from treegen.importers.common.library import Reader
from treegen.importers.common.members import pool
from treegen.importers.common.recognition import known_class
from treegen.importers.common.rounding import Floats, before_cast, nearest
from treegen.importers.libraries.sklearn.weighting import as_shares, class_weights, draws_evenly, row_counts
from treegen.limits import require_within
from treegen.model import Feature, Leaf, Model, Node, Switch, Threshold, Tree

_TREES = {"DecisionTreeClassifier", "DecisionTreeRegressor"}  # extra trees are subclasses of these
_NODE_FIELDS = {
    *("left_child", "right_child", "feature", "threshold", "missing_go_to_left"),
    *("impurity", "n_node_samples", "weighted_n_node_samples"),
    *("split_kind", "left_cat_bitset"),  # since 1.10
}
_BY_BITSET, _BY_HASH = 1, 2

Unpack = Callable[[bytes], tuple[float, ...]]


def shared_values() -> Unpack:
    """Return a function from packed float64s to a tuple, which equal leaves then share."""
    return cache(lambda packed: tuple(memoryview(packed).cast("d")))


def fitted_trees(estimator: Any, trees: Sequence[Tree], source: str, **meaning: Any) -> FittedTrees:
    """Complete a scikit-learn estimator's trees. `meaning` sets any other fields of the Model."""
    classes = getattr(estimator, "classes_", ())
    if isinstance(classes, list):
        raise InputError(
            f"This {type(estimator).__name__} predicts several labels at once. Fit one classifier for each."
        )
    usual: dict[str, Any] = {
        "features": features_of(estimator),
        "base": (0.0,) * len(trees[0].leaves[0].values),
        "classes": plain_labels(classes),
        "class_weights": class_weights(estimator, plain_labels(classes)),
        "named": hasattr(estimator, "feature_names_in_"),
    }
    model = Model(trees=tuple(trees), source=source, **(usual | meaning))
    quiet = copy.copy(estimator)
    quiet.verbose = 0

    def ask(table: Any) -> Reply:
        if not model.is_classifier:
            return None, quiet.predict(table)
        outputs = quiet.predict_proba if model.has_probabilities else quiet.score_samples
        return quiet.predict(table), outputs(table)

    return FittedTrees(model, ask, limit_between=_limit_between)


def _limit_between(low: Floats, high: Floats) -> Floats:
    return before_cast((nearest(low) + nearest(high)) / 2)


def features_of(estimator: Any) -> tuple[Feature, ...]:
    features = blank_features(estimator.n_features_in_, list(getattr(estimator, "feature_names_in_", ())))
    if encoder := getattr(estimator, "_categorical_encoder", None):
        for place, labels in zip(np.flatnonzero(estimator.is_categorical_), encoder.categories_, strict=True):
            features[place] = with_categories(features[place], labels)
    return tuple(features)


def with_categories(feature: Feature, labels: Any) -> Feature:
    if any(label is None for label in labels):
        raise InputError(
            f"The model takes None in column {feature.name!r} as a category, and NaN as missing. "
            "Replace None with NaN, and fit again."
        )
    return replace(feature, type="category", categories=plain_labels(labels[pd.notna(labels)]))


def read_tree(member: Any, unpack: Unpack, values: Floats | None = None, *, resampled: bool = False) -> Tree:
    """Read a fitted `tree_`. `values` replaces what its nodes hold, one row a node."""
    if not known_class(member, _TREES):
        raise InputError(
            f"This ensemble is made of {type(member).__name__}, and treegen compiles ensembles of single "
            "trees. Fit it with a decision tree as its estimator."
        )
    tree = member.tree_
    require(0 < tree.node_count <= tree.capacity, "a tree counts more nodes than it has")
    records = tree.__getstate__()["nodes"]
    require_known_fields(records, _NODE_FIELDS)
    values = np.asarray(tree.value if values is None else values).reshape(tree.node_count, -1)
    nodes: list[Node] = [
        Leaf(unpack(row.tobytes()), count) if left == -1 else Threshold(column, limit, missing_left)
        for left, column, limit, missing_left, row, count in zip(
            tree.children_left.tolist(),
            tree.feature.tolist(),
            before_cast(tree.threshold).tolist(),
            tree.missing_go_to_left.astype(bool).tolist(),
            values,
            row_counts(member.tree_, resampled).tolist(),
            strict=True,
        )
    ]
    columns = tree.feature[tree.children_left != -1]
    require(
        ((columns >= 0) & (columns < member.n_features_in_)).all(),
        "a split reads a column that does not exist",
    )
    if "split_kind" in records.dtype.names:
        for index in np.flatnonzero((records["split_kind"] > 0) & (tree.children_left != -1)):
            nodes[index] = _switch(records[index], tree._n_categories[tree.feature[index]])
    return link_nodes(nodes, tree.children_left, tree.children_right)


def _switch(record: Any, count: int) -> Switch:
    """Follow `goes_left`. A best split lists its categories, and a random one keeps the seed of a hash."""
    require_within("categories", count, "A column of the model", "Merge its values, and fit again.")
    require(record["split_kind"] in (_BY_BITSET, _BY_HASH), "a split is of an unknown kind")
    codes, words = np.arange(count, dtype=np.uint32), record["left_cat_bitset"]
    if record["split_kind"] == _BY_BITSET:
        bits = words[codes // 32] >> codes % 32
    else:
        bits = codes ^ words[0]
        for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
            bits = (bits ^ bits >> shift) * np.uint32(factor)
    return Switch(int(record["feature"]), (int(not record["missing_go_to_left"]), *(~bits & 1).tolist()))


def require_known_fields(nodes: Any, known: set[str]) -> None:
    """Refuse nodes from a release that has learnt a new kind of split."""
    if new := set(nodes.dtype.names) - known:
        raise InputError(
            f"This release of scikit-learn stores {', '.join(sorted(new))} in its trees, which treegen does "
            "not know. Upgrade treegen."
        )


def is_id3(estimator: Any) -> bool:
    return bool(known_class(estimator, {"ID3Classifier"}, "treegen"))


def read_member(member: Any, unpack: Unpack, *, resampled: bool = False) -> Model:
    """Read one tree of an ensemble that takes any estimator."""
    if is_id3(member):
        return read_id3(member, None).model
    return fitted_trees(member, [read_tree(member, unpack, resampled=resampled)], "decision tree").model


def with_leaves(tree: Tree, change: Callable[[tuple[float, ...]], tuple[float, ...]]) -> Tree:
    change = cache(change)
    return Tree(tuple(Leaf(change(n.values), n.weight) if isinstance(n, Leaf) else n for n in tree.nodes))


def require_small_members(members: Sequence[Any]) -> None:
    require_few_nodes(sum(member.tree_.node_count for member in members if hasattr(member, "tree_")))


def _read_single(estimator: Any, _given: Any) -> FittedTrees:
    require_small_members([estimator])
    return fitted_trees(estimator, [read_tree(estimator, shared_values())], "scikit-learn decision tree")


def read_id3(estimator: Any, _given: Any) -> FittedTrees:
    model: Model = estimator.model_

    def uncast(node: Node) -> Node:
        if isinstance(node, Threshold) and model.features[node.feature].type == "float32":
            return Threshold(node.feature, float(before_cast(node.limit)), node.missing_left)
        return node

    columns = features_of(estimator)  # the model has none of those that training left out
    place_of = {column.name: place for place, column in enumerate(columns)}
    member = replace(model, trees=tuple(Tree(tuple(map(uncast, tree.nodes))) for tree in model.trees))
    features, (trees,) = pool(columns, [(member, [place_of[feature.name] for feature in model.features])])
    return fitted_trees(estimator, trees, model.source, features=features, class_weights=model.class_weights)


def _read_forest(estimator: Any, _given: Any) -> FittedTrees:
    require_small_members(estimator.estimators_)
    unpack = shared_values()
    trees = [read_tree(member, unpack, resampled=draws_evenly(estimator)) for member in estimator.estimators_]
    if estimator.bootstrap and not draws_evenly(estimator):  # such a sample is no picture of the table
        trees = [as_shares(tree) for tree in trees]
    is_extra = known_class(estimator, {"ExtraTreesClassifier", "ExtraTreesRegressor"})
    source = "scikit-learn extra-trees forest" if is_extra else "scikit-learn random forest"
    return fitted_trees(estimator, trees, source, divisor=float(len(trees)))


def _read_bagging(estimator: Any, _given: Any) -> FittedTrees:
    require_small_members(estimator.estimators_)
    unpack = shared_values()
    members = [
        read_member(member, unpack, resampled=draws_evenly(estimator)) for member in estimator.estimators_
    ]
    places = [columns.tolist() for columns in estimator.estimators_features_]
    features, pooled = pool(features_of(estimator), list(zip(members, places, strict=True)))
    width = len(getattr(estimator, "classes_", ()))
    trees = [_with_every_class(tree, member, width) for member, (tree,) in zip(members, pooled, strict=True)]
    return fitted_trees(
        estimator, trees, "scikit-learn bagging ensemble", features=features, divisor=float(len(trees))
    )


def _with_every_class(tree: Tree, member: Model, width: int) -> Tree:
    """A member's classes are indices into the ensemble's, and its sample may have lacked some."""

    def spread(values: tuple[float, ...]) -> tuple[float, ...]:
        shares = dict(zip(member.classes, values, strict=True))
        return tuple(shares.get(index, 0.0) for index in range(width))

    return tree if len(member.classes) == width else with_leaves(tree, spread)


def _read_isolation_forest(estimator: Any, given: Any) -> FittedTrees:
    """Follow `IsolationForest._compute_score_samples`: a leaf is worth the length of the path to it."""
    from sklearn.ensemble._iforest import _average_path_length

    require_small_members(estimator.estimators_)
    features, unpack = features_of(estimator), shared_values()
    members = []
    for member, columns, depths, remainders in zip(
        estimator.estimators_,
        estimator.estimators_features_,
        estimator._decision_path_lengths,
        estimator._average_path_length_per_tree,
        strict=True,
    ):
        tree = read_tree(member, unpack, depths + remainders - 1.0)
        # Before 1.10, `Tree._apply_sparse_csr` sends NaN right, and only this estimator lets it in.
        if is_sparse(given) and not hasattr(member, "categorical_features"):
            tree = Tree(
                tuple(
                    Threshold(n.feature, n.limit, False) if isinstance(n, Threshold) else n
                    for n in tree.nodes
                )
            )
        places = columns.tolist() if estimator._max_features < len(features) else range(len(features))
        members.append((Model(features_of(member), (tree,), (0.0,)), places))
    divisor = len(members) * float(_average_path_length([estimator._max_samples])[0])
    return fitted_trees(
        estimator,
        [tree for (tree,) in pool(features, members)[1]],
        "scikit-learn isolation forest",
        classes=(-1, 1),
        base=(0.0 if divisor else 1.0,),  # fitted on one row, it takes the quotient to be 1
        divisor=divisor or 1.0,
        link="negative_exp",
        link_scale=-math.log(2),
        cutoff=_last_outlier(float(estimator.offset_)),
    )


def _last_outlier(offset: float) -> float:
    """Return the largest score below `offset_`. That is often a training row's own, so rounding counts."""
    guess = -math.log2(-offset)
    nearby = guess + np.arange(-4096, 4097) * math.ulp(guess) / 2
    return float(nearby[-(2**-nearby) < offset].max())


READERS: dict[str, Reader] = {
    "IsolationForest": _read_isolation_forest,
    "DecisionTreeClassifier": _read_single,
    "DecisionTreeRegressor": _read_single,
    "RandomForestClassifier": _read_forest,
    "RandomForestRegressor": _read_forest,
    "ExtraTreesClassifier": _read_forest,
    "ExtraTreesRegressor": _read_forest,
    "BaggingClassifier": _read_bagging,
    "BaggingRegressor": _read_bagging,
}
