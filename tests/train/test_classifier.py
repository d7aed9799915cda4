import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from treegen import ID3Classifier, InputError
from treegen.model import Switch, Threshold, validate


def machines(count=600, seed=0, noise=0.1):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(
        {
            "heat": np.where(rng.random(count) < 0.1, np.nan, rng.normal(50, 10, count)),
            "mode": rng.choice(["eco", "idle", "boost", "test", "purge", None], count),
            "gear": rng.integers(0, 5, count).astype(np.int16),
            "load": rng.random(count),
        }
    )
    y = np.where(x["mode"].isin(["boost", "purge"]), "worn", np.where(x["heat"] > 55, "hot", "fine"))
    return x, np.where(rng.random(count) < noise, rng.choice(["worn", "hot", "fine"], count), y)


@parametrize_with_checks([ID3Classifier()])
def test_scikit_learns_own_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # without it, one check skips itself
    check(estimator)


def test_column_names_are_checked_as_scikit_learn_expects():
    check_dataframe_column_names_consistency("ID3Classifier", ID3Classifier())


def test_it_works_in_a_searched_pipeline_and_under_boosting():
    x, y = load_wine(return_X_y=True)
    grid = {"id3classifier__max_leaves": [2, None]}
    search = GridSearchCV(make_pipeline(StandardScaler(), ID3Classifier()), grid, cv=3).fit(x, y)
    assert search.best_params_ == {"id3classifier__max_leaves": None}
    assert AdaBoostClassifier(ID3Classifier(max_depth=1), n_estimators=10).fit(x, y).score(x, y) > 0.9


def test_pandas_polars_lists_and_pickles_give_the_same_tree():
    x, y = machines()
    cells = x.astype(object).where(x.notna(), None)
    tree = ID3Classifier().fit(x, y)
    polars = pl.DataFrame(cells.to_dict("list"), schema_overrides={"gear": pl.Int16, "mode": pl.Categorical})
    assert ID3Classifier().fit(polars, pl.Series(y)).model_ == tree.model_
    assert pickle.loads(pickle.dumps(tree)).model_ == tree.model_
    assert (tree.predict(polars) == tree.predict(x)).all()
    rows = cells.to_numpy().tolist()
    assert (ID3Classifier().fit(rows, y).predict(rows) == tree.predict(x)).all()


def test_feature_types_come_from_dtypes_and_never_from_values():
    dtypes = ["int8", "uint32", "bool", "int64", "float64", "Int16", "str", "category"]
    x = pd.DataFrame({dtype: pd.Series([0, 1, 1, 0]).astype(dtype) for dtype in dtypes})
    types = [feature.type for feature in ID3Classifier().fit(x, [0, 1, 1, 0]).model_.features]
    assert types == ["int8", "uint32", "uint8", "float32", "float32", "float32", "category", "category"]


def test_a_matrix_has_unnamed_features_which_can_be_declared_categorical():
    model = ID3Classifier(categorical=[1]).fit(np.array([[1.0, 7], [2, 9]]), [0, 1]).model_
    assert not model.named
    assert [(feature.name, feature.categories) for feature in model.features] == [("x0", ()), ("x1", (7, 9))]


def test_32_bit_integers_are_told_apart_where_float32_could_not():
    x = np.repeat(np.array([[2**31 - 2], [2**31 - 1]], dtype=np.int32), 5, axis=0)
    y = np.repeat([0, 1], 5)
    assert ID3Classifier().fit(x, y).score(x, y) == 1


def test_pruning_finds_the_rule_under_the_noise():
    tree = ID3Classifier().fit(*machines(2000))
    assert tree.score(*machines(seed=1, noise=0)) > 0.99
    assert tree.get_n_leaves() < 10 < ID3Classifier(prune=False).fit(*machines(2000)).get_n_leaves()
    assert tree.feature_importances_[:2].sum() > 0.95


def test_the_defaults_keep_up_with_scikit_learn_on_many_classes():
    x, y = load_digits(return_X_y=True)
    ours = ID3Classifier().fit(x[::2], y[::2])
    theirs = DecisionTreeClassifier(criterion="entropy", random_state=0).fit(x[::2], y[::2])
    assert ours.score(x[1::2], y[1::2]) > theirs.score(x[1::2], y[1::2]) - 0.01


def test_a_split_that_only_pays_further_down_is_kept():
    x = np.random.default_rng(0).normal(size=(2000, 2))
    y = (x[:, 0] > 0) ^ (x[:, 1] > 0)
    assert ID3Classifier().fit(x[:1000], y[:1000]).score(x[1000:], y[1000:]) > 0.97


def test_categories_that_behave_alike_share_a_branch_of_one_split():
    codes = np.arange(1200) % 12
    tree = ID3Classifier().fit(pd.DataFrame({"part": [f"p{code:02}" for code in codes]}), codes % 3)
    (split,) = tree.model_.trees[0].splits
    assert isinstance(split, Switch)
    assert split.routes[1:] == (0, 1, 2) * 4


def test_gain_ratio_resists_a_column_with_many_values():
    y = np.arange(40) % 2
    x = pd.DataFrame(
        {"batch": [f"b{row % 20}" for row in range(40)], "sign": y.astype(str), "idle": ["a"] * 40}
    )
    assert ID3Classifier("gain", prune=False).fit(x, y).model_.used_features == (0,)
    assert ID3Classifier("gain_ratio", prune=False).fit(x, y).model_.used_features == (1,)


@pytest.mark.parametrize("missing_class", [0, 1])
def test_missing_values_go_to_the_side_whose_class_they_share(missing_class):
    x = np.array([*range(20), *[np.nan] * 4])[:, None]
    tree = ID3Classifier().fit(x, [0] * 5 + [1] * 15 + [missing_class] * 4)
    assert tree.get_n_leaves() == 2
    assert tree.predict([[np.nan]]) == missing_class


def test_being_missing_can_be_the_whole_rule():
    tree = ID3Classifier().fit(np.array([*range(10), *[np.nan] * 10])[:, None], [0] * 10 + [1] * 10)
    assert tree.predict([[-np.inf], [np.inf], [np.nan]]).tolist() == [0, 0, 1]


@pytest.mark.parametrize("low_rows", [5, 15])
def test_with_no_missing_value_in_training_one_goes_to_the_larger_child(low_rows):
    tree = ID3Classifier().fit(np.arange(20.0)[:, None], np.arange(20) >= low_rows)
    assert tree.predict([[np.nan]]) == (low_rows < 10)


def test_the_default_cut_is_a_round_number():
    x, y = np.repeat([[1.9], [3.0]], 5, axis=0), np.repeat([0, 1], 5)
    assert ID3Classifier().fit(x, y).model_.trees[0].nodes[0] == Threshold(0, 2.5, True)
    assert ID3Classifier(cuts="middle").fit(x, y).model_.trees[0].nodes[0].limit == np.float32(2.45)


@pytest.mark.parametrize("prune", [True, False])
def test_size_limits_hold(prune):
    x, y = machines(noise=0.5)

    def grown(**limit):
        return validate(ID3Classifier(prune=prune, **limit).fit(x, y).model_).trees[0]

    assert max(grown(max_depth=2).depths) == 2
    assert min(leaf.weight for leaf in grown(min_samples_leaf=25).leaves if leaf.weight) >= 25
    assert len(grown(max_leaves=1).leaves) == 1
    assert 2 < len(grown(max_leaves=9).leaves) <= 9


@pytest.mark.parametrize("prune", [True, False])
def test_a_weight_counts_as_that_many_rows(prune):
    x, y = machines(200, noise=0.3)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    repeated = np.repeat(np.arange(len(y)), weights)
    tree = ID3Classifier(prune=prune, class_weight="balanced", min_samples_leaf=3)
    weighted, plain = tree.fit(x, y, weights).model_, tree.fit(x.iloc[repeated], y[repeated]).model_
    assert weighted.leaf_count == plain.leaf_count
    assert (weighted.predict_proba(x) == plain.predict_proba(x)).all()
    assert weighted.trees[0].weights[0] == np.count_nonzero(weights)


def test_balanced_classes_raise_the_recall_of_a_rare_one():
    rng = np.random.default_rng(0)
    y = rng.random(6000) < 0.03
    x = rng.normal(size=(6000, 2)) + y[:, None]
    plain, balanced = (
        ID3Classifier(class_weight=weights, max_depth=3).fit(x[:3000], y[:3000])
        for weights in (None, "balanced")
    )
    rare = x[3000:][y[3000:]]
    assert plain.predict(rare).mean() < 0.3 < 0.5 < balanced.predict(rare).mean()
    assert balanced.model_.trees[0].weights[0] == 3000


def test_a_row_number_is_left_out_with_a_warning_unless_kept():
    x, y = machines(60)
    numbered = x.assign(id=range(60))
    with pytest.warns(UserWarning, match="'id'.*`keep`"):
        tree = ID3Classifier().fit(numbered, y)
    assert list(tree.left_out_) == ["id"]
    assert tree.feature_importances_[-1] == 0
    assert (tree.predict(numbered) == tree.predict(x)).all()
    assert len(ID3Classifier(keep=["id"]).fit(numbered, y).model_.features) == 5


def test_progress_rises_to_one():
    told = []
    ID3Classifier().fit(*machines(), progress=told.append)
    assert len(told) > 3
    assert told == sorted(told)
    assert told[-1] == 1


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        (pd.DataFrame({"a": [1, 2]}), ["x", None], {}, "Row 2 has no label"),
        (pd.DataFrame({"a": [1, 2]}), [0, 1], {"keep": ["b"]}, "names 'b'"),
        (pd.DataFrame({"a": [[1], [2]]}), [0, 1], {}, "must be a string"),
        (pd.DataFrame({"a": pd.to_datetime([1, 2])}), [0, 1], {}, "No column is left"),
        (pd.DataFrame({"a": pd.to_datetime([1, 2])}), [0, 1], {"keep": "all"}, "plain number"),
        (pd.DataFrame({"a": []}), [], {}, "at least one row"),
        (np.arange(10_001)[:, None], np.arange(10_001) % 2, {"categorical": "all"}, "10,001 categories"),
    ],
)
def test_unusable_input_gets_a_clear_message(x, y, options, message):
    with pytest.raises(InputError, match=message):
        ID3Classifier(**options).fit(x, y)


def test_jupyter_shows_the_tree_once_there_is_one():
    tree = ID3Classifier()
    assert "ID3Classifier" in tree._repr_mimebundle_()["text/html"]
    assert tree.fit(*machines())._repr_mimebundle_()["text/html"] == tree.model_._repr_html_()
