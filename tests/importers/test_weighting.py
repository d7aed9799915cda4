"""A leaf's weight is its real rows, and the model says what each class counted for."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.class_weight import compute_class_weight

from tests.support.sources import fit, lgbm, readings, small, tree, wear, worn, xgb
from treegen import convert
from treegen.importers import open_source


def rare(frame):
    return np.array(["worn", "good", "failing"])[np.digitize(wear(frame), [-1, 2])]


def test_a_weighted_trees_leaves_count_the_rows_that_reach_them():
    estimator, frame = fit(tree(class_weight={"failing": 12}), rare)
    model = convert(estimator)
    _, reached = np.unique(estimator.apply(frame), return_counts=True)
    assert [leaf.weight for leaf in model.trees[0].leaves] == reached.tolist()
    assert model.class_weights == (12, 1, 1)


@pytest.mark.parametrize(
    ("estimator", "error"),
    [
        (tree(class_weight="balanced"), 1e-8),
        (small("RandomForestClassifier", class_weight="balanced"), 0.2),  # exact from scikit-learn 1.9
        (small("RandomForestClassifier", class_weight="balanced_subsample", n_estimators=20), 0.2),
        (small("ExtraTreesClassifier", class_weight="balanced"), 1e-8),
    ],
)
def test_what_balanced_came_to_is_worked_out(estimator, error):
    estimator, frame = fit(estimator, rare)
    model = convert(estimator)
    factors = compute_class_weight("balanced", classes=estimator.classes_, y=rare(frame))
    assert_allclose(model.class_weights, factors, rtol=error)
    is_resampled = getattr(estimator, "bootstrap", False)  # by weight, which leaves no real count
    assert model.trees[0].weights[0] == pytest.approx(1 if is_resampled else len(frame))


@pytest.mark.parametrize(
    "kind", ["RandomForestClassifier", "AdaBoostClassifier", "GradientBoostingClassifier"]
)
def test_each_tree_of_an_unweighted_ensemble_has_every_row(kind):
    model = convert(fit(small(kind), worn)[0])
    assert {each.weights[0] for each in model.trees} == {len(readings())}
    assert model.class_weights == ()


@pytest.mark.parametrize(
    "estimator",
    [
        xgb("Classifier", scale_pos_weight=5),
        lgbm("Classifier", scale_pos_weight=5),
        lgbm("Classifier", class_weight={1: 5}),
        small("HistGradientBoostingClassifier", class_weight={0: 1, 1: 5}),
    ],
)
def test_boosting_keeps_the_factors_that_it_was_given(estimator):
    assert convert(fit(estimator, worn)[0]).class_weights == (1, 5)


def test_histogram_boosting_looks_its_factors_up_by_place():
    estimator = small("HistGradientBoostingClassifier", class_weight={0: 9, 1: 1, 2: 2})
    assert convert(fit(estimator, rare)[0]).class_weights == (9, 1, 2)


def test_a_lightgbm_file_keeps_its_factor(tmp_path):
    fit(lgbm("Classifier", scale_pos_weight=5), worn)[0].booster_.save_model(tmp_path / "m.txt")
    assert convert(open_source(tmp_path / "m.txt")).class_weights == (1, 5)


def test_xgboosts_cover_is_never_taken_for_rows():
    assert convert(fit(xgb("Regressor"), wear)[0]).trees[0].weights[0] == pytest.approx(1)
    assert convert(fit(xgb("Classifier"), worn)[0]).trees[0].weights[0] == pytest.approx(1)
