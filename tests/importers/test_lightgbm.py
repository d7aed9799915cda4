"""LightGBM's wrappers and boosters."""

import lightgbm
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from tests.support.agreement import assert_agrees
from tests.support.sources import NUMBERS, cycles, fit, grade, lgbm, readings, source, state, wear, worn
from treegen import InputError, convert

RANDOM_FOREST = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}
QUIET = {"verbose": -1, "num_leaves": 5, "num_threads": 1}


def squared_error(y, score):
    return score - y, np.ones(len(y))


@pytest.mark.parametrize(
    ("kind", "options", "target"),
    [
        ("Classifier", {"sigmoid": 0.7}, worn),
        ("Classifier", {"objective": "cross_entropy"}, worn),
        ("Classifier", {"objective": "multiclassova"}, state),
        ("Classifier", {"boosting_type": "dart", "drop_rate": 0.5}, state),
        ("Classifier", RANDOM_FOREST, state),
        ("Classifier", {}, lambda frame: ["only"] * len(frame)),
        ("Regressor", RANDOM_FOREST, wear),
        ("Regressor", {"use_missing": False}, wear),
        ("Regressor", {"zero_as_missing": True}, wear),
        ("Regressor", {"min_child_samples": 1000}, wear),
        ("Regressor", {"objective": "quantile", "reg_sqrt": True}, wear),
        ("Regressor", {"objective": squared_error}, wear),
        *[("Regressor", {"objective": name}, wear) for name in ("l1", "huber", "fair", "mape")],
        *[("Regressor", {"objective": name}, cycles) for name in ("poisson", "gamma", "tweedie")],
    ],
)
def test_each_objective_and_mode_agrees_as_wrapper_and_as_booster(kind, options, target):
    estimator, frame = fit(lgbm(kind, n_estimators=3, **options), target, gaps=True)
    assert_agrees(estimator, frame)
    assert_agrees(estimator.booster_, frame)


def test_a_ranker_gives_its_scores():
    frame = readings()
    assert_agrees(lgbm("Ranker").fit(frame, grade(frame), group=[150, 150]), frame)


def test_nan_is_zero_where_training_saw_nothing_missing():
    estimator, _ = fit(lgbm("Regressor"), wear)
    gappy = readings(gaps=True)
    assert_allclose(convert(estimator, gappy).predict(gappy), estimator.predict(gappy.fillna(0)))


@pytest.mark.parametrize("zero_as_missing", [False, True])
def test_tiny_magnitudes_go_the_way_of_zero(zero_as_missing):
    values = np.resize([-1.0, 0.0, 1.0], (90, 1))
    estimator = lgbm("Regressor", zero_as_missing=zero_as_missing).fit(values, np.resize([1, 9, 4], 90))
    tiny = np.float32([1e-45, 1e-36, 1e-35, 1.0000001e-35, 1e-34])
    rows = np.concatenate([-tiny, tiny])[:, None]
    assert len(set(estimator.predict(rows))) == 3
    assert_allclose(convert(estimator).predict(rows), estimator.predict(rows))


def test_a_sparse_matrix_keeps_its_tiny_magnitudes():
    values = sparse.csr_matrix(np.resize([-1.0, 0.0, 1.0], (90, 1)))
    estimator = lgbm("Regressor").fit(values, np.resize([1, 9, 4], 90))
    rows = sparse.csr_matrix([[-1.0000001e-35], [-1e-35], [-1e-36], [1e-35]])
    assert_allclose(assert_agrees(estimator, values).predict(rows), estimator.predict(rows))


def test_trees_that_differ_about_zero_are_refused():
    frame = readings()
    first = lightgbm.train(QUIET, lightgbm.Dataset(frame, wear(frame)), 2)
    more = lightgbm.train(
        QUIET | {"zero_as_missing": True}, lightgbm.Dataset(frame, wear(frame)), 2, init_model=first
    )
    with pytest.raises(InputError, match="same zero_as_missing"):
        convert(more)


def test_codes_truncate_and_anything_unlisted_goes_right():
    codes = np.resize([0, 1, 2, 3, 70, np.nan], (300, 1))
    estimator = lgbm("Regressor").fit(codes, np.resize([9, 0, 3, 0, 8, 5], 300), categorical_feature=[0])
    strange = np.array([[-0.5], [-1], [0.9], [2.5], [4], [70.2], [1e6], [np.nan]])
    assert_allclose(assert_agrees(estimator, codes).predict(strange), estimator.predict(strange))


def test_labels_are_carried_without_data_and_names_get_their_spaces_back_with_it():
    case = source("lightgbm")
    bare = convert(case.estimator)
    assert bare.features[3].categories == ("boost", "eco", "idle", "off")
    assert bare.features[2].name == "air_temp"
    assert [feature.name for feature in convert(case.estimator, case.data).features[:3]] == NUMBERS


def test_text_columns_serve_for_pandas_categories():
    assert_agrees(source("lightgbm").estimator, readings(gaps=True, categories="object"))


def test_ordered_categories_are_split_as_numbers_and_only_the_data_can_place_them():
    frame = readings(gaps=True, categories="category")
    frame["mode"] = frame["mode"].cat.as_ordered()
    estimator = lgbm("Regressor").fit(frame, wear(frame))
    assert 3 in assert_agrees(estimator, frame).used_features
    with pytest.raises(InputError, match="Pass the training frame"):
        convert(estimator)


def test_a_constant_category_column_keeps_its_place():
    frame = readings(categories="category").assign(site="a").astype({"site": "category"}).iloc[:, ::-1]
    assert_agrees(lgbm("Regressor").fit(frame, wear(frame)), None, rows_from=frame.to_numpy())


def test_early_stopping_keeps_the_best_iteration():
    frame, held_out = readings(), readings(seed=1)
    booster = lightgbm.train(
        QUIET | {"learning_rate": 1},
        lightgbm.Dataset(frame, wear(frame)),
        50,
        valid_sets=[lightgbm.Dataset(held_out, wear(held_out))],
        callbacks=[lightgbm.early_stopping(2, verbose=False)],
        keep_training_booster=True,
    )
    assert len(assert_agrees(booster, frame).trees) == booster.best_iteration < booster.num_trees()


@pytest.mark.parametrize(
    ("estimator", "target", "words"),
    [
        (lgbm("Regressor", linear_tree=True), wear, "linear trees"),
        (lgbm("Regressor", objective="cross_entropy_lambda"), worn, "cross_entropy_lambda"),
        (lgbm("Classifier", objective=squared_error), worn, "from its booster, as raw scores"),
        (lgbm("Classifier", pred_early_stop=True), worn, "pred_early_stop"),
    ],
)
def test_what_is_not_a_sum_of_trees_and_a_known_link_is_refused(estimator, target, words):
    with pytest.raises(InputError, match=words):
        convert(*fit(estimator, target))


def test_an_unfitted_model_is_refused():
    with pytest.raises(InputError, match="LGBMRegressor is not fitted"):
        convert(lightgbm.LGBMRegressor())
