"""scikit-learn's GradientBoosting, HistGradientBoosting and AdaBoost."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.errors import InputError
from treegen.importers.common.fitted_trees import (
    FittedTrees,
    link_nodes,
    midpoint,
    plain_labels,
    require_few_nodes,
    stated_weights,
)
from treegen.importers.common.library import Reader
from treegen.importers.common.members import pool
from treegen.importers.common.recognition import known_class
from treegen.importers.libraries.sklearn.forests import (
    features_of,
    fitted_trees,
    read_member,
    read_tree,
    require_known_fields,
    require_small_members,
    shared_values,
    with_categories,
    with_leaves,
)
from treegen.model import Feature, Leaf, Model, Node, Switch, Threshold, Tree

_LINKS: dict[str, dict[str, Any]] = {
    "IdentityLink": {},
    "LogLink": {"link": "exp"},
    "LogitLink": {"link": "sigmoid"},
    "HalfLogitLink": {"link": "sigmoid", "link_scale": 2.0},
    "MultinomialLogit": {"link": "softmax"},
}
_HISTOGRAM_FIELDS = {
    *("value", "count", "feature_idx", "num_threshold", "missing_go_to_left", "left", "right"),
    *("gain", "depth", "is_leaf", "bin_threshold", "is_categorical", "bitset_idx"),
}


def _link(estimator: Any) -> dict[str, Any]:
    name = known_class(estimator._loss.link, _LINKS)
    if not name:
        raise InputError(
            f"treegen does not know the link {type(estimator._loss.link).__name__}. Use a stock loss."
        )
    return _LINKS[name]


def _read_gradient_boosting(estimator: Any, _given: Any) -> FittedTrees:
    start = estimator.init_
    is_dummy = known_class(start, {"DummyClassifier", "DummyRegressor"})
    if start != "zero" and not (is_dummy and start.strategy != "stratified"):
        raise InputError(
            f"This {type(estimator).__name__} starts from a {type(start).__name__}, whose answer is not "
            "constant. Fit it with the default init."
        )
    require_small_members(estimator.estimators_.ravel())
    unpack, rate = shared_values(), estimator.learning_rate
    trees = [
        replace(read_tree(member, unpack, rate * member.tree_.value), first_score=score)
        for stage in estimator.estimators_
        for score, member in enumerate(stage)
    ]
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))
    return fitted_trees(
        estimator,
        trees,
        "scikit-learn gradient boosting model",
        base=tuple(base[0].tolist()),
        cutoff=-math.ulp(0.0),  # `predict` gives a score of exactly 0 to the second class
        **_link(estimator),
    )


def _read_histogram_boosting(estimator: Any, _given: Any) -> FittedTrees:
    require_few_nodes(sum(len(predictor.nodes) for stage in estimator._predictors for predictor in stage))
    features = list(features_of(estimator))
    places = list(range(len(features)))
    if estimator._preprocessor is not None:
        # `_preprocess_X` moves the categorical columns to the front, and numbers their categories.
        places.sort(key=lambda place: not estimator.is_categorical_[place])
        encoder = estimator._preprocessor.named_transformers_["encoder"]
        for place, labels in zip(places, encoder.categories_, strict=False):
            features[place] = with_categories(features[place], labels)
    trees = [
        _histogram_tree(predictor, places, features, score)
        for stage in estimator._predictors
        for score, predictor in enumerate(stage)
    ]
    fitted = fitted_trees(
        estimator,
        trees,
        "scikit-learn histogram gradient boosting model",
        features=tuple(features),
        # `fit` numbers the classes before `_finalize_sample_weight` looks them up.
        class_weights=stated_weights(estimator, range(len(getattr(estimator, "classes_", ())))),
        base=tuple(np.ravel(estimator._baseline_prediction).tolist()),
        **_link(estimator),
    )
    return replace(fitted, compares_float64=True, limit_between=midpoint)


def _histogram_tree(predictor: Any, places: Sequence[int], features: Sequence[Feature], score: int) -> Tree:
    records = predictor.nodes
    require_known_fields(records, _HISTOGRAM_FIELDS)
    columns = {name: records[name].tolist() for name in records.dtype.names}
    place_of = dict(enumerate(places))

    def node(index: int) -> Node:
        if columns["is_leaf"][index]:
            return Leaf((columns["value"][index],), float(columns["count"][index]))
        place = place_of[columns["feature_idx"][index]]
        missing_left = bool(columns["missing_go_to_left"][index])
        if not columns["is_categorical"][index]:
            return Threshold(place, columns["num_threshold"][index], missing_left)
        words = predictor.raw_left_cat_bitsets[columns["bitset_idx"][index]].tolist()
        routes = (1 - (words[code // 32] >> code % 32 & 1) for code in range(len(features[place].categories)))
        return Switch(place, (int(not missing_left), *routes))

    left = np.where(records["is_leaf"], -1, records["left"].astype(np.int64))
    return link_nodes([node(index) for index in range(len(records))], left, records["right"], score)


def _read_adaboost(estimator: Any, _given: Any) -> FittedTrees:
    """Follow `AdaBoostClassifier.decision_function`: each tree casts its weight for one class."""
    require_small_members(estimator.estimators_)
    unpack, features = shared_values(), features_of(estimator)
    members = [read_member(member, unpack) for member in estimator.estimators_]
    features, pooled = pool(features, [(member, range(len(features))) for member in members])
    classes = plain_labels(estimator.classes_)
    others = max(1, len(classes) - 1)

    def voting(tree: Tree, member: Model, weight: float) -> Tree:
        def vote(shares: tuple[float, ...]) -> tuple[float, ...]:
            winner = member.classes[shares.index(max(shares))]
            votes = tuple(weight if label == winner else -1 / others * weight for label in classes)
            return (votes[1] - votes[0],) if len(classes) == 2 else votes

        return with_leaves(tree, vote)

    weights = estimator.estimator_weights_.tolist()  # after an early stop there are more of these than trees
    return fitted_trees(
        estimator,
        [
            voting(tree, member, weight)
            for (tree,), member, weight in zip(pooled, members, weights, strict=False)
        ],
        "scikit-learn AdaBoost ensemble",
        features=features,
        divisor=float(estimator.estimator_weights_.sum()),
        link="sigmoid" if len(classes) == 2 else "softmax",
        link_scale=1 / others,
    )


READERS: dict[str, Reader] = {
    "GradientBoostingClassifier": _read_gradient_boosting,
    "GradientBoostingRegressor": _read_gradient_boosting,
    "HistGradientBoostingClassifier": _read_histogram_boosting,
    "HistGradientBoostingRegressor": _read_histogram_boosting,
    "AdaBoostClassifier": _read_adaboost,
}
