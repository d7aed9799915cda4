"""scikit-learn's trees, forests, bagging and isolation forests."""

import copy
import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeRegressor

from tests.support.agreement import assert_agrees
from tests.support.sources import both, fit, grade, readings, small, source, state, tree, wear, worn
from treegen import ID3Classifier, InputError, convert
from treegen.importers.libraries.sklearn import forests
from treegen.limits import LIMITS
from treegen.model import above


def test_a_threshold_is_rounded_down_to_float32():
    low = float(np.float32(1000.1))
    values = np.array([[low], [above(above(above(low)))]])
    estimator = tree().fit(values, [0, 1])
    beside = np.array([[above(low)], [above(above(low))]])
    assert_array_equal(convert(estimator).predict(beside), [0, 1])
    assert_array_equal(estimator.predict(beside), [0, 1])


def test_nan_has_a_side_even_when_training_had_none():
    estimator, _ = fit(tree(), state)
    gappy = readings(gaps=True)
    assert_array_equal(convert(estimator).predict(gappy), estimator.predict(gappy))


def test_an_infinite_threshold_splits_present_from_missing():
    model = convert(source("infinite-threshold").estimator)
    assert [split.limit for split in model.trees[0].splits] == [np.inf]


def test_a_tied_leaf_gives_the_first_class():
    assert convert(tree().fit([[0], [0]], ["b", "a"])).predict([[0]]).tolist() == ["a"]


@pytest.mark.parametrize("labels", [(10, 20, 30), ("é", "b", "a"), (False, True, True), (1.0, 2.0, 4.0)])
def test_labels_keep_their_values_and_types(labels):
    estimator, _ = fit(tree(), lambda frame: np.array(labels)[grade(frame)])
    assert [(type(label), label) for label in convert(estimator).classes] == [
        (type(label), label) for label in sorted(set(labels))
    ]


def test_labels_that_cannot_be_saved_are_refused():
    estimator, _ = fit(tree(), worn)
    estimator.classes_ = np.array([datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)])
    with pytest.raises(InputError, match="is a date"):
        convert(estimator)


@pytest.mark.parametrize("estimator", [DecisionTreeRegressor(max_depth=3), ExtraTreeRegressor(max_depth=3)])
def test_a_regressor_may_have_several_outputs(estimator):
    assert len(assert_agrees(*fit(estimator, both)).base) == 2


@pytest.mark.parametrize("estimator", [tree(), small("RandomForestClassifier")])
def test_a_classifier_with_several_outputs_is_refused(estimator):
    fit(estimator, lambda frame: np.column_stack([worn(frame), grade(frame)]))
    with pytest.raises(InputError, match="several labels"):
        convert(estimator)


def test_nodes_with_an_unknown_field_are_refused(monkeypatch):
    monkeypatch.setattr(forests, "_NODE_FIELDS", forests._NODE_FIELDS - {"impurity"})
    with pytest.raises(InputError, match="stores impurity"):
        convert(source("tree").estimator)


def test_a_forest_gives_the_same_probabilities_to_the_last_bit():
    estimator, frame = fit(small("RandomForestClassifier", n_estimators=7, min_samples_leaf=5), state)
    assert_array_equal(convert(estimator).predict_proba(frame), estimator.predict_proba(frame))


def test_tied_votes_break_as_the_forest_breaks_them():
    estimator, _ = fit(small("RandomForestClassifier", n_estimators=2), worn)
    fresh = readings(seed=5)
    assert (estimator.predict_proba(fresh)[:, 0] == 0.5).any()
    assert_array_equal(convert(estimator).predict(fresh), estimator.predict(fresh))


def test_leaves_count_their_training_rows():
    assert convert(source("tree").estimator).trees[0].weights[0] == 300


def test_equal_leaves_share_their_values():
    estimator, _ = fit(small("RandomForestClassifier"), lambda frame: grade(frame, 20))
    values = [leaf.values for tree in convert(estimator).trees for leaf in tree.leaves]
    assert len(set(map(id, values))) == len(set(values)) < len(values) / 5


@pytest.mark.parametrize("member", [tree(), ID3Classifier()])
def test_bagging_copes_with_members_that_missed_a_class(member):
    bagging = small("BaggingClassifier", estimator=member, max_samples=6)
    assert_agrees(*fit(bagging, lambda frame: grade(frame, 8)))


def test_bagging_of_members_without_sample_weights_spreads_their_fewer_classes():
    class Unweighted(DecisionTreeClassifier):
        def fit(self, X, y):
            return super().fit(X, y)

    bagging, frame = fit(
        small("BaggingClassifier", estimator=Unweighted(), max_samples=6), lambda f: grade(f, 8)
    )
    assert all(len(member.classes_) < 8 for member in bagging.estimators_)
    assert_agrees(bagging, frame)


def test_bagging_of_other_estimators_is_refused_by_name():
    with pytest.raises(InputError, match="made of LogisticRegression"):
        convert(*fit(small("BaggingClassifier", estimator=LogisticRegression()), worn))


@pytest.mark.parametrize(
    "options", [{}, {"max_features": 2}, {"contamination": 0.25}, {"max_samples": 1}, {"max_samples": 2}]
)
def test_an_isolation_forest_gives_its_labels_and_scores(options):
    estimator, frame = fit(small("IsolationForest", **{"max_samples": 40} | options), worn, rows=101)
    model = assert_agrees(estimator, frame)
    assert model.classes == (-1, 1)
    assert_allclose(model.outputs(model.scores(model.encode(frame)))[:, 0], estimator.score_samples(frame))


def test_an_isolation_forest_follows_its_release_on_a_sparse_matrixs_nan():
    matrix = sparse.csr_matrix(readings(gaps=True).to_numpy())
    assert_agrees(small("IsolationForest", max_samples=40).fit(matrix), matrix)


def test_an_id3_classifier_gives_its_own_model():
    estimator, frame = fit(ID3Classifier(), state)
    assert convert(estimator, frame) is estimator.model_
    assert convert(FrozenEstimator(estimator)) is estimator.model_
    assert convert(estimator.model_, frame) is estimator.model_


@pytest.mark.parametrize(
    "estimator", [tree(), RandomForestClassifier(), ID3Classifier(), GridSearchCV(tree(), {})]
)
def test_an_unfitted_estimator_is_refused_by_name(estimator):
    with pytest.raises(InputError, match=f"{type(estimator).__name__} is not fitted"):
        convert(estimator)


@pytest.mark.parametrize(
    ("thing", "words"),
    [
        (LogisticRegression(), "type LogisticRegression"),
        (None, "type NoneType"),
        ("model.json", "open_source"),
        (pd.DataFrame({"a": [1]}), "type DataFrame"),
        (DecisionTreeClassifier, "is a class"),
        (GridSearchCV(tree(), {}, refit=False), "refit=True"),
    ],
)
def test_anything_else_is_refused_by_name(thing, words):
    with pytest.raises(InputError, match=words):
        convert(thing)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "_validate_X_predict"])
def test_a_subclass_that_answers_its_own_way_is_refused(method):
    estimator = copy.copy(source("tree").estimator)
    estimator.__class__ = type("Cautious", (DecisionTreeClassifier,), {method: lambda self, X: X})
    with pytest.raises(InputError, match=f"Cautious overrides {method}"):
        convert(estimator)


def test_a_method_replaced_on_one_object_is_refused():
    estimator = copy.copy(source("tree").estimator)
    estimator.predict = len
    with pytest.raises(InputError, match="overrides predict"):
        convert(estimator)


def test_too_many_nodes_are_refused_before_they_are_read(monkeypatch):
    estimator, _ = fit(small("RandomForestRegressor"), wear)
    monkeypatch.setitem(LIMITS, "nodes", 100)
    monkeypatch.delattr(forests, "read_tree")
    with pytest.raises(InputError, match="the limit is 100"):
        convert(estimator)


@pytest.mark.parametrize(
    "kind", [DecisionTreeRegressor, ExtraTreeRegressor, RandomForestClassifier, ExtraTreesClassifier]
)
def test_codes_are_categories_where_the_release_can_split_on_them(kind):
    random = np.random.default_rng(0)
    matrix = np.column_stack([random.normal(size=600), random.choice([*range(-5, 140, 2), np.nan], 600)])
    target = (matrix[:, 0] > 1) | (matrix[:, 1] % 3 == 0) | np.isnan(matrix[:, 1])
    estimator = kind(max_depth=5, random_state=0)
    wishes = {"categorical_features": [1], "n_estimators": 3}  # the first came with scikit-learn 1.10
    known = {name: wishes[name] for name in wishes.keys() & estimator.get_params()}
    model = assert_agrees(estimator.set_params(**known).fit(matrix, target), matrix)
    assert model.features[1].is_category == ("categorical_features" in known)
    unseen = np.array([[0, 2], [0, 0.5], [2, 1000]])
    assert_array_equal(model.predict(unseen), estimator.predict(unseen))
