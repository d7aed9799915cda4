"""scikit-learn's GradientBoosting, HistGradientBoosting and AdaBoost."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.multioutput import MultiOutputRegressor

from tests.support.agreement import assert_agrees
from tests.support.sources import (
    both,
    cycles,
    fit,
    grade,
    lgbm,
    readings,
    small,
    source,
    state,
    wear,
    worn,
    xgb,
)
from treegen import ID3Classifier, InputError, convert


@pytest.mark.parametrize(
    ("kind", "options", "target"),
    [
        ("GradientBoostingClassifier", {}, worn),
        ("GradientBoostingClassifier", {"init": "zero", "learning_rate": 0.7}, state),
        ("GradientBoostingRegressor", {"loss": "huber"}, wear),
        ("GradientBoostingRegressor", {"loss": "quantile", "n_iter_no_change": 1, "tol": 1}, wear),
        ("HistGradientBoostingClassifier", {}, worn),
        ("HistGradientBoostingClassifier", {}, lambda frame: ["only"] * len(frame)),
        ("HistGradientBoostingRegressor", {"loss": "gamma"}, cycles),
        ("HistGradientBoostingRegressor", {"loss": "absolute_error"}, wear),
        ("AdaBoostClassifier", {"learning_rate": 0.3}, lambda frame: grade(frame, 5)),
        ("AdaBoostClassifier", {"estimator": ID3Classifier(max_depth=2)}, state),
        ("AdaBoostClassifier", {}, lambda frame: ["only"] * len(frame)),
    ],
)
def test_each_loss_and_start_agrees(kind, options, target):
    assert_agrees(*fit(small(kind, **options), target))


def test_a_start_that_is_not_constant_is_refused():
    with pytest.raises(InputError, match="starts from a LinearRegression"):
        convert(*fit(small("GradientBoostingRegressor", init=LinearRegression()), wear))


@pytest.mark.parametrize(
    ("kind", "label"), [("GradientBoostingClassifier", 1), ("HistGradientBoostingClassifier", 0)]
)
def test_a_score_of_exactly_zero_goes_where_the_source_sends_it(kind, label):
    estimator = small(kind).fit(np.zeros((4, 1)), [0, 1, 0, 1])
    assert estimator.decision_function([[0]]) == 0
    assert convert(estimator).predict([[0]]) == estimator.predict([[0]]) == label


def test_histogram_categories_keep_their_columns_and_labels():
    model = convert(source("histogram").estimator)
    assert [feature.categories for feature in model.features[2:]] == [
        (),
        ("boost", "eco", "idle", "off"),
        (10, 20, 30),
    ]


def test_histogram_categories_may_be_negative_fractional_or_unseen():
    random = np.random.default_rng(0)
    matrix = np.column_stack([random.normal(size=400), random.choice([-1, 0.1, 2, np.nan], 400)])
    target = matrix[:, 0] + 3 * (matrix[:, 1] == 0.1) - 3 * np.isnan(matrix[:, 1])
    estimator = small("HistGradientBoostingRegressor", categorical_features=[1]).fit(matrix, target)
    model = assert_agrees(estimator, matrix)
    strange = np.array([[0, 0.1], [0, 7], [0, -0.5], [0, np.nan]])
    assert_array_equal(model.predict(strange), estimator.predict(strange))


def test_histogram_categories_past_the_first_word_of_the_bitset():
    codes = np.arange(2000)[:, None] % 100
    estimator = small("HistGradientBoostingRegressor", categorical_features=[0], max_depth=2)
    assert_agrees(estimator.fit(codes, codes[:, 0] % 7), codes)


def test_none_as_a_histogram_category_is_refused():
    frame = readings(categories="object")
    frame.loc[::5, "mode"] = None
    estimator = small("HistGradientBoostingRegressor", categorical_features=["mode"]).fit(frame, wear(frame))
    with pytest.raises(InputError, match="None in column 'mode'"):
        convert(estimator)


def test_adaboost_that_stopped_early_has_more_weights_than_trees():
    estimator, frame = fit(small("AdaBoostClassifier"), lambda frame: frame["load"] > 0)
    assert len(assert_agrees(estimator, frame).trees) == 1 < len(estimator.estimator_weights_)


def test_adaboost_regression_is_refused_for_its_median():
    with pytest.raises(InputError, match="AdaBoostRegressor answers with a weighted median"):
        convert(*fit(small("AdaBoostRegressor"), wear))


@pytest.mark.parametrize(
    "member",
    [small("HistGradientBoostingRegressor"), lgbm("Regressor"), xgb("Regressor", enable_categorical=True)],
)
def test_one_booster_for_each_output(member):
    assert_agrees(*fit(MultiOutputRegressor(member), both, gaps=True, categories="category"))
