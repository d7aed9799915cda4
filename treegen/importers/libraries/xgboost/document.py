"""XGBoost's boosters and wrappers, read from the document that it saves."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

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
from treegen.importers.common.rounding import Floats, before_cast, nearest, step
from treegen.importers.libraries.xgboost import ubjson
from treegen.importers.libraries.xgboost.category_labels import stored_dtype
from treegen.limits import require_within
from treegen.model import Feature, Leaf, Link, Model, Node, Switch, Threshold, Tree

_LINKS: dict[str, Link] = {
    **dict.fromkeys(("reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"), "identity"),
    **dict.fromkeys(
        ("reg:absoluteerror", "reg:quantileerror", "binary:logitraw", "binary:hinge"), "identity"
    ),
    **dict.fromkeys(("rank:pairwise", "rank:ndcg", "rank:map"), "identity"),
    **dict.fromkeys(("reg:logistic", "binary:logistic"), "sigmoid"),
    **dict.fromkeys(("multi:softmax", "multi:softprob"), "softmax"),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), "exp"),
}
_HALF_IN_FLOAT32 = 1.5 * 2.0**-24  # up to this margin the float32 probability is still exactly 0.5


def read_booster(booster: Any, given: Any) -> FittedTrees:
    """`Booster.predict` uses every tree, whatever early stopping found."""
    import xgboost

    try:
        booster.num_features()
    except xgboost.core.XGBoostError as error:
        raise InputError("This Booster is not fitted. Train it, or load a model into it.") from error

    def predict(table: Any, margin: bool) -> Any:
        matrix = xgboost.DMatrix(table, enable_categorical=True, nthread=1)
        return booster.predict(matrix, output_margin=margin, validate_features=False)

    return _read(booster, None, given, predict)


def read_wrapper(wrapper: Any, given: Any) -> FittedTrees:
    def predict(table: Any, margin: bool) -> Any:
        import xgboost

        # The classifier's own method turns probabilities into labels, and the oracle needs both.
        return xgboost.XGBModel.predict(wrapper, table, output_margin=margin, validate_features=False)

    fitted = _read(wrapper.get_booster(), wrapper, given, predict)

    def ask(table: Any) -> Reply:
        labels = wrapper.predict(table, validate_features=False)
        return labels.argmax(axis=1) if labels.ndim == 2 else labels, fitted.ask(table)[1]

    return replace(fitted, ask=ask) if fitted.model.is_classifier else fitted


def _read(booster: Any, wrapper: Any, given: Any, predict: Callable[[Any, bool], Any]) -> FittedTrees:
    learner = ubjson.decode(bytes(booster.save_raw("ubj")))["learner"]
    objective, forest = learner["objective"]["name"], forest_of(learner)
    meaning = _meaning(objective, score_count(learner), wrapper)
    features, dtypes = _features(learner, given, np.nan if wrapper is None else wrapper.missing)
    base = _base_margin(learner)
    trees = read_trees(learner, features)
    if wrapper is not None and "best_iteration" in learner["attributes"]:
        trees = trees[: forest["iteration_indptr"][wrapper.best_iteration + 1]]
    if (weights := dropout_weights(learner)) is not None:
        is_dart = learner["gradient_booster"]["name"] == "dart"
        offsets = base if wrapper is not None and is_dart else np.zeros_like(base)
        trees = [_dropped_out(t, w, offsets[t.first_score]) for t, w in zip(trees, weights, strict=False)]
    names = list(learner["feature_names"])
    positive = float(learner["objective"].get("reg_loss_param", {}).get("scale_pos_weight", 1))
    model = Model(
        tuple(features),
        tuple(trees),
        tuple(base.tolist()),
        named=bool(names) and names != [str(index) for index in range(len(names))],
        source="XGBoost model",
        class_weights=stated_weights(None, meaning["classes"], positive),
        **meaning,
    )

    def ask(table: Any) -> Reply:
        answers = predict(table, False)
        if objective == "multi:softmax":
            from scipy.special import softmax

            return answers, softmax(predict(table, True).astype(np.float64), axis=1)
        if not model.uses_cutoff:
            return answers.argmax(axis=1) if model.is_classifier else None, answers
        outputs = np.column_stack([1 - answers, answers]) if model.has_probabilities else predict(table, True)
        return (answers > 0.5).astype(int), outputs

    return FittedTrees(model, ask, dtypes, sums_in_float32=True, limit_between=_limit_between)


def _limit_between(low: Floats, high: Floats) -> Floats:
    """The exact method takes the midpoint. The others take a training value, which is `low` and `high`."""
    return before_cast(step((nearest(low) + nearest(high)) / 2, -np.inf))


def installed_release() -> tuple[int, ...]:
    import xgboost

    return tuple(map(int, xgboost.__version__.split(".")[:2]))


def forest_of(learner: Any) -> Any:
    booster = learner["gradient_booster"]
    if booster["name"] == "gblinear":
        raise InputError(
            "This XGBoost model is linear (gblinear), and has no trees. Fit it with booster='gbtree'."
        )
    return booster.get("gbtree", booster)["model"]


def score_count(learner: Any) -> int:
    parameters = learner["learner_model_param"]
    count = max(int(parameters["num_class"]), int(parameters.get("num_target", 1)))
    require_few_classes(count)
    return count


def _meaning(objective: str, scores: int, wrapper: Any) -> dict[str, Any]:
    """Return the Model's link, classes and cutoff."""
    link = _LINKS.get(objective)
    classifies = (
        objective.startswith(("binary:", "multi:")) if wrapper is None else hasattr(wrapper, "predict_proba")
    )
    needs_classes = link == "softmax" or objective == "binary:hinge"
    if link is None or (link == "exp" if classifies else needs_classes):
        raise InputError(
            f"treegen cannot convert an XGBoost {'classifier' if classifies else 'regressor'} with the "
            f"objective {objective!r}. Fit it with a usual objective for that task."
        )
    if not classifies or link == "softmax":
        return {"link": link, "classes": tuple(range(scores if classifies else 0))}
    if scores > 1:
        raise InputError("This XGBoost model predicts several labels at once. Fit one classifier for each.")
    # `XGBClassifier.predict` compares whatever the objective gives with 0.5, even a raw margin.
    cutoff = _HALF_IN_FLOAT32 if link == "sigmoid" else 0.0 if objective == "binary:hinge" else 0.5
    return {"link": link, "classes": (0, 1), "cutoff": cutoff}


def _base_margin(learner: Any) -> NDArray[np.float32]:
    """Ask a copy whose one leaf is 0. Only XGBoost's `logf` turns `base_score` into exactly its margin."""
    import xgboost

    leaf = {
        "id": 0,
        "tree_param": {"num_nodes": "1", "num_feature": "1", "num_deleted": "0", "size_leaf_vector": "1"},
        "parents": [2**31 - 1],
        **dict.fromkeys(("left_children", "right_children"), (-1,)),
        **dict.fromkeys(("split_indices", "default_left"), (0,)),
        **dict.fromkeys(("split_conditions", "base_weights", "loss_changes", "sum_hessian"), (0.0,)),
    }
    counts = {"num_parallel_tree": "1", "num_trees": "1"}
    forest = {"gbtree_model_param": counts, "trees": [leaf], "tree_info": [0], "iteration_indptr": [0, 1]}
    bare = {
        "attributes": {},
        "objective": learner["objective"],
        "learner_model_param": learner["learner_model_param"] | {"num_feature": "1"},
        "gradient_booster": {"name": "gbtree", "model": forest},
    }
    document = json.dumps({"learner": bare, "version": [*installed_release(), 0]})
    booster = xgboost.Booster(model_file=bytearray(document.encode()))
    return np.ravel(booster.predict(xgboost.DMatrix(np.zeros((1, 1)), nthread=1), output_margin=True))


def dropout_weights(learner: Any) -> Any:
    """Return each tree's weight, or None. They moved into the forest when gbtree took over dart's work."""
    return learner["gradient_booster"].get("weight_drop", forest_of(learner).get("weight_drop"))


def _dropped_out(tree: Tree, weight: np.float32, offset: np.float32) -> Tree:
    """Scale a dart tree. `Dart::InplacePredict`, which wrappers use, adds the base and takes it off again."""

    def scaled(node: Node) -> Node:
        if not isinstance(node, Leaf):
            return node
        return Leaf(
            tuple(((np.array(node.values, np.float32) + offset - offset) * weight).tolist()), node.weight
        )

    return replace(tree, nodes=tuple(map(scaled, tree.nodes)))


def code_features(learner: Any) -> list[Feature]:
    """Return the features as the trees know them: a category is a code, which is rounded down."""
    features = blank_features(
        int(learner["learner_model_param"]["num_feature"]), learner.get("feature_names", ())
    )
    highest = {index: 0 for index, kind in enumerate(learner.get("feature_types", ())) if kind == "c"}
    for tree in forest_of(learner)["trees"]:
        for node, codes in _listed(tree).items():
            index = int(tree["split_indices"][node])
            highest[index] = max(highest.get(index, 0), *codes)
    for index, code in highest.items():
        require_within("categories", code + 1, f"Column {features[index].name!r}", "Number them from 0.")
        features[index] = Feature(features[index].name, "category", (*range(code + 1), None), "floor")
    return features


def _features(
    learner: Any, given: Any, missing: float
) -> tuple[list[Feature], dict[int, pd.CategoricalDtype]]:
    features = code_features(learner)
    stored = forest_of(learner).get("cats", {}).get("enc", ())
    coded = [index for index, feature in enumerate(features) if feature.is_category]
    in_data = categorical_columns(given, len(features), learner["feature_names"]) if coded else {}
    dtypes = {}
    for index in coded:
        name = features[index].name
        dtype = stored_dtype(stored[index], in_data.get(index), name) if stored else in_data.get(index)
        if dtype is not None:
            if len(dtype.categories) < len(features[index].categories) - 1:
                raise InputError(
                    f"The model knows more categories of {name!r} than the data does, and their labels were "
                    "not saved. Pass the training frame as data."
                )
            dtypes[index] = dtype
            features[index] = Feature(name, "category", (*plain_labels(dtype.categories), None))
        if not np.isnan(missing) and (dtype is None or 0 <= missing < len(dtype.categories)):
            raise InputError(
                f"missing={missing:g} could be a code of the category {name!r}. Fit with NaN for missing."
            )
    band = _missing_band(missing, is_sparse(given))
    if is_sparse(given) and coded:
        raise InputError("XGBoost takes category 0 of a sparse matrix as missing. Fit on a dense table.")
    banded = [feature if feature.is_category else replace(feature, missing=band) for feature in features]
    return banded, dtypes


def _missing_band(missing: float, sparse: bool) -> tuple[float, float] | None:
    """Return the float64 values that XGBoost takes as missing, beside NaN."""
    if np.isnan(missing):
        return (0.0, 0.0) if sparse else None
    if sparse and missing != 0:
        raise InputError(
            f"XGBoost takes both {missing:g} and a sparse matrix's zeros as missing. Fit on a dense table: "
            "ColumnTransformer(sparse_threshold=0) gives one."
        )
    last_below, last = before_cast([step(missing, -np.inf), nearest(missing)]).tolist()
    return float(np.nextafter(last_below, np.inf)), last


def read_trees(learner: Any, features: Sequence[Feature]) -> list[Tree]:
    forest = forest_of(learner)
    require(len(forest["trees"]), "it has no trees")
    require_few_nodes(sum(len(tree["left_children"]) for tree in forest["trees"]))
    scores = map(int, forest["tree_info"])
    return [_tree(t, features, score) for t, score in zip(forest["trees"], scores, strict=True)]


def _listed(tree: Any) -> dict[int, list[int]]:
    """Return the codes that each categorical split sends right."""
    spans = zip(*(tree.get(f"categories_{part}", ()) for part in ("nodes", "segments", "sizes")), strict=True)
    return {
        int(node): [int(code) for code in tree["categories"][start : start + size]]
        for node, start, size in spans
    }


def _tree(tree: Any, features: Sequence[Feature], score: int) -> Tree:
    left, right = np.asarray(tree["left_children"], np.int64), np.asarray(tree["right_children"], np.int64)
    conditions = np.asarray(tree["split_conditions"], np.float32)
    values, width = conditions[:, None], int(tree["tree_param"]["size_leaf_vector"])
    if width > 1 and "leaf_weights" in tree:  # from 3.2 on, a leaf's right child is its row there
        weights = np.asarray(tree["leaf_weights"], np.float32).reshape(-1, width)
        values = weights[np.where(left == -1, right, 0)]
    elif width > 1:
        values = np.asarray(tree["base_weights"], np.float32).reshape(-1, width)
    covers = np.maximum(tree.get("sum_hessian", np.zeros(len(left))), 0).astype(np.float64)
    covers /= (
        covers[:1].sum() or 1
    )  # hessians, which weights scale without a trace, give only shares of the rows
    limits = before_cast(step(conditions, -np.inf)).tolist()  # XGBoost's test is a strict <
    columns, defaults = np.asarray(tree["split_indices"]).tolist(), np.asarray(tree["default_left"]).tolist()
    listed = _listed(tree)

    def node(index: int, is_leaf: bool, leaf: list[float]) -> Node:
        if is_leaf:
            return Leaf(tuple(leaf), float(covers[index]))
        column, default_left = columns[index], bool(defaults[index])
        require(0 <= column < len(features), "a split reads a column that does not exist")
        require(
            features[column].is_category == (index in listed), "a split is of the wrong kind for its column"
        )
        if index not in listed:
            return Threshold(column, limits[index], default_left)
        codes = set(listed[index])
        routes = (int(code in codes) for code in range(len(features[column].categories) - 1))
        return Switch(column, (0, *routes, int(not default_left)))

    nodes = [node(i, *row) for i, row in enumerate(zip((left == -1).tolist(), values.tolist(), strict=True))]
    return link_nodes(nodes, left, right, score)
