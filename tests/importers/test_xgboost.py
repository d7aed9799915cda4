"""XGBoost's wrappers and boosters."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from tests.support.agreement import assert_agrees
from tests.support.sources import both, cycles, fit, grade, readings, source, wear, worn, xgb
from treegen import InputError, convert
from treegen.importers.libraries.xgboost.category_labels import stored_dtype


@pytest.mark.parametrize(
    ("kind", "options", "target"),
    [
        ("Classifier", {"base_score": 0.31}, worn),
        ("Classifier", {"objective": "binary:logitraw"}, worn),
        ("Classifier", {"objective": "binary:hinge"}, worn),
        ("Classifier", {"objective": "multi:softmax"}, grade),
        ("Classifier", {"objective": "multi:softprob", "num_class": 2}, worn),
        ("Classifier", {"num_parallel_tree": 2, "subsample": 0.7}, grade),
        ("Classifier", {"multi_strategy": "multi_output_tree"}, grade),
        ("Classifier", {"booster": "dart", "rate_drop": 0.5}, lambda frame: grade(frame, 4).clip(max=2)),
        ("RFClassifier", {}, grade),
        ("Regressor", {"tree_method": "exact", "gamma": 20, "max_depth": 5}, wear),
        ("Regressor", {"objective": "reg:logistic"}, worn),
        ("Regressor", {"objective": "reg:absoluteerror"}, wear),
        ("Regressor", {"objective": "reg:pseudohubererror"}, wear),
        ("Regressor", {"objective": "reg:squaredlogerror"}, cycles),
        ("Regressor", {"objective": "reg:quantileerror", "quantile_alpha": np.array([0.1, 0.9])}, wear),
        ("Regressor", {"objective": "count:poisson"}, cycles),
        ("Regressor", {"objective": "reg:gamma"}, cycles),
        ("Regressor", {"objective": "reg:tweedie"}, cycles),
        ("Regressor", {"objective": "survival:cox"}, cycles),
        ("Regressor", {"objective": lambda y, score: (score - y, np.ones(len(y)))}, wear),
        ("Regressor", {}, both),
        ("Regressor", {"multi_strategy": "multi_output_tree"}, both),
        ("Regressor", {"booster": "dart", "rate_drop": 0.5}, lambda frame: both(frame) + 1000),
    ],
)
def test_each_objective_and_kind_of_tree_agrees_as_wrapper_and_as_booster(kind, options, target):
    estimator, frame = fit(xgb(kind, n_estimators=3, **options), target, gaps=True, rows=150)
    assert_agrees(estimator, frame)
    assert_agrees(estimator.get_booster(), frame)


@pytest.mark.parametrize("objective", ["rank:pairwise", "rank:ndcg", "rank:map", "survival:aft"])
def test_ranking_and_survival_give_their_scores(objective):
    frame = readings(100)
    bounds = {"label_lower_bound": cycles(frame), "label_upper_bound": cycles(frame) + 1}
    matrix = xgboost.DMatrix(frame, worn(frame), group=[50, 50], **bounds)
    assert_agrees(xgboost.train({"objective": objective, "max_depth": 2}, matrix, 2), frame)


@pytest.mark.parametrize("booster", ["gbtree", "dart"])
def test_adding_the_leaves_in_float32_gives_xgboosts_own_margin(booster):
    estimator, frame = fit(xgb("Classifier", booster=booster, base_score=0.37), worn)
    for thing, margins in (
        (estimator, estimator.predict(frame, output_margin=True)),
        (
            estimator.get_booster(),
            estimator.get_booster().predict(xgboost.DMatrix(frame), output_margin=True),
        ),
    ):
        model = convert(thing)
        sums = np.full(len(frame), model.base[0], np.float32)
        for tree, positions in zip(model.trees, model.leaves(model.encode(frame)).T, strict=True):
            sums += np.float32([tree.nodes[position].values[0] for position in positions])
        assert_allclose(sums, margins, rtol=0, atol=0 if booster == "gbtree" else 2e-7)


@pytest.mark.parametrize(("margin", "label"), [(8e-8, 0), (1e-7, 1)])
def test_a_margin_whose_probability_rounds_to_a_half_is_class_zero(margin, label):
    estimator, frame = fit(xgb("Classifier", n_estimators=1, learning_rate=0, base_score=0.5), worn)
    assert estimator.predict(frame[:1], base_margin=[margin]) == label
    assert convert(estimator).decide(np.array([[margin]])) == label


def test_the_wrapper_stops_at_the_best_iteration_and_the_booster_does_not():
    frame, held_out = readings(), readings(seed=1)
    estimator = xgb("Classifier", n_estimators=30, learning_rate=1, early_stopping_rounds=2)
    estimator.fit(frame, grade(frame), eval_set=[(held_out, grade(held_out))], verbose=False)
    assert len(assert_agrees(estimator, frame).trees) == 3 * (estimator.best_iteration + 1)
    assert len(assert_agrees(estimator.get_booster(), frame).trees) == 3 * (estimator.best_iteration + 3)


def test_categories_are_published_in_training_order():
    frame = readings(gaps=True, categories="category")
    frame["mode"] = frame["mode"].cat.reorder_categories(["off", "eco", "idle", "boost"])
    frame["gear"] = frame["gear"].astype("int16").astype("category")
    estimator = xgb("Regressor", enable_categorical=True, max_cat_to_onehot=1).fit(frame, wear(frame))
    for thing in estimator, estimator.get_booster():
        assert assert_agrees(thing, frame).features[3].categories == ("off", "eco", "idle", "boost", None)


def test_codes_round_down_and_unlisted_ones_differ_from_missing():
    codes = np.resize([0, 1, 2, 3, 5, np.nan], (120, 1))
    estimator = xgb("Regressor", feature_types=["c"], enable_categorical=True, max_cat_to_onehot=1)
    estimator.fit(codes, np.resize([5, 0, 3, 0, 1, 5], 120))
    strange = np.array([[-0.5], [-1], [0.9], [2.5], [4], [77], [np.nan]])
    assert_allclose(assert_agrees(estimator, codes).predict(strange), estimator.predict(strange), atol=1e-6)


def test_data_with_too_few_categories_cannot_name_a_models_codes():
    frame = pd.DataFrame({"mode": np.arange(100) % 5})
    estimator = xgb("Regressor", feature_types=["c"], enable_categorical=True)
    estimator.fit(frame.to_numpy(), frame["mode"] % 2 - 3 * (frame["mode"] == 4))
    with pytest.raises(InputError, match="knows more categories"):
        convert(estimator, pd.DataFrame({"mode": pd.Categorical(["eco"])}))


def test_non_ascii_categories_come_from_the_data():
    frame = readings(categories="category")
    target = wear(frame)
    frame["mode"] = frame["mode"].cat.rename_categories({"off": "éteint"})
    estimator = xgb("Regressor", enable_categorical=True).fit(frame, target)
    assert "éteint" in assert_agrees(estimator, frame).features[3].categories


def test_labels_that_xgboost_cut_to_the_same_bytes_are_refused():
    cut = {"offsets": [0, 1, 2, 3, 4], "values": list("高高".encode()[:4])}
    with pytest.raises(InputError, match="garbled the non-ASCII categories of 'mode'"):
        stored_dtype(cut, pd.CategoricalDtype(["高", "髙", "低", "中"]), "mode")


def test_a_sentinel_is_missing_and_so_is_nan():
    case = source("xgboost-sentinel")
    model = convert(case.estimator)
    assert model.features[0].missing == (-999, -999)
    assert_array_equal(model.predict(readings(gaps=True)), case.estimator.predict(case.data))


@pytest.mark.parametrize(("dtype", "kind"), [("int16", "int16"), ("int32", "float32"), ("uint8", "uint8")])
def test_integers_may_have_a_sentinel(dtype, kind):
    frame = readings(gaps=True).abs().fillna(3).astype(dtype)
    model = assert_agrees(xgb("Regressor", missing=3).fit(frame, wear(readings(gaps=True))), frame)
    assert (model.features[0].type, model.features[0].missing) == (kind, (3, 3))


def test_infinity_may_be_the_sentinel():
    frame = readings(gaps=True).fillna(np.inf)
    assert_agrees(xgb("Regressor", missing=np.inf).fit(frame, wear(readings(gaps=True))), frame)


def test_what_a_sparse_matrix_leaves_out_is_missing():
    matrix = sparse.csr_matrix(readings(gaps=True).fillna(0).to_numpy())
    model = assert_agrees(xgb("Regressor").fit(matrix, wear(readings(gaps=True))), matrix)
    assert model.features[0].missing == (0, 0)


def test_a_frame_with_numbered_columns_has_no_names():
    frame = pd.DataFrame(readings().to_numpy())
    assert not assert_agrees(xgb("Regressor").fit(frame, wear(readings())), frame).named


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "target", "words"),
    [
        (xgb("Regressor", booster="gblinear"), wear, "gblinear"),
        (xgb("Classifier"), lambda frame: both(frame) > [0, 10], "several labels"),
        (xgb("Regressor", objective="binary:hinge"), worn, "binary:hinge"),
        (xgb("Classifier", objective="count:poisson"), worn, "count:poisson"),
    ],
)
def test_what_is_not_a_sum_of_trees_and_a_known_link_is_refused(estimator, target, words):
    with pytest.raises(InputError, match=words):
        convert(*fit(estimator, target))


@pytest.mark.parametrize("thing", [xgboost.XGBClassifier(), xgboost.Booster()])
def test_an_unfitted_model_is_refused(thing):
    with pytest.raises(InputError, match="not fitted"):
        convert(thing)
