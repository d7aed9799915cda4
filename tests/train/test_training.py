import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from treegen import ID3Classifier, InputError, convert
from treegen.tables import Table
from treegen.train import Settings, evaluate, hold_out, infer_task, train


def pumps(count=1200, seed=0, quantity=False):
    """A table with text, missing values, an integer type and an empty column."""
    rng = np.random.default_rng(seed)
    features = pd.DataFrame(
        {
            "heat": np.where(rng.random(count) < 0.05, np.nan, rng.normal(50, 10, count)),
            "mode": pd.Categorical(rng.choice(["eco", "boost", "idle", None], count)),
            "gear": pd.Categorical(rng.choice([30.0, 10.0, 20.0, np.nan], count)),
            "speed": rng.integers(0, 100, count).astype(np.uint8),
            "spare": np.full(count, np.nan),
        }
    )
    wear = features["heat"].fillna(50) + 15 * (features["mode"] == "boost")
    label = wear if quantity else pd.Series(pd.Categorical(np.where(wear > 65, "worn", "fine")))
    return Table(features, label.rename("state"))


@pytest.mark.parametrize("model", ["tree", "forest", "boosting"])
@pytest.mark.parametrize("quantity", [False, True])
def test_each_kind_of_model_learns_and_converts(model, quantity):
    training = train(pumps(quantity=quantity), Settings(model=model))
    scores = json.loads(json.dumps(training.evaluation.as_json(), allow_nan=False))
    assert scores["r2" if quantity else "accuracy"] > 0.9
    assert scores["rows"] == 300
    assert training.fitted_on == "all 1,200 rows"
    fresh = pumps(100, seed=1).features
    fresh["mode"] = fresh["mode"].cat.rename_categories({"idle": "unseen"})
    ours, theirs = convert(training.estimator, fresh).predict(fresh), training.estimator.predict(fresh)
    assert ours.tolist() == (pytest.approx(theirs, rel=1e-5) if quantity else theirs.tolist())


def test_anomalies_need_no_label():
    training = train(Table(pumps().features), Settings(model="anomaly", false_alarms=0.05))
    assert 0.01 < training.evaluation.flagged < 0.1
    fresh = pumps(100, seed=1).features
    assert (convert(training.estimator, fresh).predict(fresh) == training.estimator.predict(fresh)).all()


def test_with_a_label_anomalies_are_learnt_from_the_commonest_class_alone():
    faulty = np.arange(1200) % 10 == 0
    features = pd.DataFrame(
        np.random.default_rng(0).normal(size=(1200, 2)) + 9 * faulty[:, None], columns=["a", "b"]
    )
    training = train(Table(features, pd.Series(np.where(faulty, "fault", "ok"))), Settings(model="anomaly"))
    assert training.fitted_on == "all 1,080 normal rows"
    assert training.evaluation.balanced_accuracy > 0.95
    assert "'ok'" in training.notes[0]


def test_accuracy_is_never_that_of_the_training_rows():
    table = replace(pumps(), label=pd.Series(np.random.default_rng(1).integers(0, 2, 1200)))
    training = train(table, Settings(prune=False))
    assert training.estimator.score(table.features, table.label) > 0.99
    assert training.evaluation.accuracy < 0.6


def test_a_tiny_table_is_cross_validated():
    told = []
    evaluation = train(pumps(40), progress=told.append).evaluation
    assert (evaluation.rows, evaluation.method) == (40, "10-fold cross-validation on shuffled rows")
    assert told == sorted(told)
    assert told[-1] == 1


def test_without_a_refit_the_measured_model_is_shipped():
    training = train(pumps(100), Settings(refit=False))
    rest = 100 - training.evaluation.rows
    assert training.fitted_on == f"the {rest} rows that were not held out"
    assert training.estimator.model_.trees[0].weights[0] == rest


def test_the_users_own_test_rows_are_used_and_may_hold_a_new_class():
    test = pumps(50, seed=1)
    test = Table(test.features.iloc[:, ::-1], pd.Series(["seized", *test.label[1:]]))
    evaluation = train(pumps(200), test=test).evaluation
    assert evaluation.rows == 50
    assert (evaluation.classes[-1].label, evaluation.classes[-1].recall) == ("seized", 0)


def test_fractions_can_be_classes():
    table = pumps(60)
    table = replace(table, label=pd.Series(np.where(table.features["speed"] > 50, 0.5, 1.5)))
    assert train(table).evaluation.accuracy > 0.9


@pytest.mark.parametrize(
    ("values", "task"),
    [
        (["a", "b", "c"], "classification"),
        ([0.5, 1.5], "classification"),
        (list(range(10)) * 5, "classification"),
        (list(range(10)), "regression"),
        (list(range(100)) * 5, "regression"),
        ([0.1, 0.2, 0.3] * 9, "regression"),
    ],
)
def test_the_task_follows_from_the_label(values, task):
    assert infer_task(pd.Series(values)) == task


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("count", [2, 3, 14, 2000])
def test_folds_test_no_row_that_they_fit_on_and_none_twice(count, ordered):
    held = hold_out(np.arange(count) % 3, ordered=ordered)
    for fold in held.folds:
        assert len(fold.fit) and len(fold.test)
        assert sorted([*fold.fit, *fold.test]) == list(range(count))
    tested = np.concatenate([fold.test for fold in held.folds])
    assert len(set(tested)) == len(tested)


def test_blocks_are_the_end_of_each_class_and_a_lone_row_is_kept_for_fitting():
    (fold,) = hold_out(list("aaaaaaaabbbbc"), how="blocks").folds
    assert fold.test.tolist() == [6, 7, 11]


def test_scores_agree_with_scikit_learns():
    table, test = pumps(60), pumps(300, seed=1)
    model = ID3Classifier(max_depth=1).fit(table.features, table.label).model_
    scores, answers = evaluate(model, test.features, test.label), model.predict(test.features)
    precision, recall, _, _ = metrics.precision_recall_fscore_support(test.label, answers)
    assert np.array_equal(scores.confusion, metrics.confusion_matrix(test.label, answers))
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(test.label, answers))
    np.testing.assert_allclose([(c.precision, c.recall) for c in scores.classes], np.c_[precision, recall])

    table, test = pumps(60, quantity=True), pumps(300, seed=1, quantity=True)
    model = convert(train(table, Settings(max_leaves=4)).estimator)
    scores, pair = evaluate(model, test.features, test.label), (test.label, model.predict(test.features))
    expected = (
        metrics.r2_score(*pair),
        metrics.mean_absolute_error(*pair),
        metrics.root_mean_squared_error(*pair),
    )
    assert (scores.r2, scores.mae, scores.rmse) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"label": pd.Series(["ok"] * 40)}, {}, "only one class, 'ok'"),
        ({"label": None}, {}, "no label"),
        ({}, {"task": "regression"}, "needs finite numbers"),
        ({"features": pd.DataFrame({"a": [np.inf] * 40})}, {"model": "forest"}, "'a' holds an infinite"),
        ({}, {"model": "forrest"}, "one of tree, forest"),
        ({}, {"max_depth": 0}, "`max_depth` is 0"),
        ({}, {"trees": 5}, "`trees` does not apply to the tree model"),
    ],
)
def test_what_cannot_be_trained_is_refused_clearly(change, options, message):
    with pytest.raises(InputError, match=message):
        train(replace(pumps(40), **change), Settings(**options))


@pytest.mark.parametrize("model", ["tree", "forest", "boosting"])
def test_the_model_is_finished_and_is_what_converting_the_estimator_gives(model):
    table = replace(pumps(), reading={"separator": '";"'})
    training = train(table, Settings(model=model))
    converted = convert(training.estimator, data=table.features)
    assert training.model == replace(converted, target="state", reading=table.reading)


def test_boosting_does_not_part_numbers_that_the_chip_holds_as_one():
    hidden = np.arange(200) % 2
    features = pd.DataFrame({"count": 1e9 + 4096 * (np.arange(200) // 2) + hidden})
    training = train(Table(features, pd.Series(hidden)), Settings(model="boosting", trees=3))
    assert (training.model.predict(features) == training.estimator.predict(features)).all()


@pytest.mark.parametrize("model", ["tree", "forest", "boosting"])
def test_classes_get_the_numbers_that_were_asked_for(model):
    table = pumps()
    plain, fixed = (train(table, Settings(model=model, classes=own)) for own in (None, "worn,seized,fine"))
    assert (
        fixed.model.classes
        == tuple(own.label for own in fixed.evaluation.classes)
        == ("worn", "seized", "fine")
    )
    assert (fixed.model.predict(table.features) == plain.model.predict(table.features)).all()
    with pytest.raises(InputError, match=r"lacks .fine."):
        train(table, Settings(model=model, classes=["worn"]))


@pytest.mark.parametrize("model", ["tree", "forest", "boosting"])
def test_class_weights_are_recorded_and_rows_stay_real(model):
    table = pumps()
    trained = train(table, Settings(model=model, class_weight="balanced")).model
    assert trained.class_weights == pytest.approx((600 / table.label.value_counts(sort=False)).tolist())
    # A weighted forest draws its rows unevenly, so it keeps only their shares.
    assert trained.trees[0].weights[0] == pytest.approx(1 if model == "forest" else len(table.label))


@pytest.mark.parametrize("model", ["forest", "boosting"])
def test_a_fold_may_be_left_with_one_class(model):
    table = replace(pumps(12), label=pd.Series(["odd", *["usual"] * 11]))
    assert train(table, Settings(model=model, trees=2)).evaluation.classes[0].recall == 0
